/* The instance structure of TwViewState, for the files that implement it. */
#pragma once

#include "ui/model/view-state.h"

struct _TwViewState
{
  GObject parent;

  TwNotifier *notifier;
  TwEditor *editor;
  TwSessionProxy *session;

  TwDiagram *diagram;
  char *level;
  GPtrArray *selection;
  GHashTable *selected;
  TwElementRef pinned_element;
  TwElementRef hovered_element;
  TwReceptiveField *receptive_field;
  int64_t batch_sample;
  TwColorScaleMode scaling;
  GHashTable *locked_scales; /* NULL unless the color scales are locked */
  char *selected_variable_name;
};

/* The selected variable follows the selection, and the update steps of a replay. */
void tw_view_state_update_selected_variable (TwViewState *self, TwChange change);
