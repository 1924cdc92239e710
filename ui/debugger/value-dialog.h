/* A dialog for one line of text that modifies the TwDebugConfig. The text is validated while it is typed. */
#pragma once

#include "ui/model/workspace.h"

#include <gtk/gtk.h>

typedef struct
{
  const char *heading, *body;
  const char *text; /* initial text */
  const char *button_label;

  /* Applies text to debug_config, which is a copy. target is the field below. */
  bool (*apply) (TwDebugConfig *debug_config, const TwWorkspace *workspace, TwElementRef target, const char *text,
                 GError **error);
  void (*commit) (TwWorkspace *workspace, TwDebugConfig *debug_config);
  TwElementRef target;
} TwValueDialogOptions;

void tw_value_dialog_show (GtkWindow *parent, TwWorkspace *workspace, const TwValueDialogOptions *options);
