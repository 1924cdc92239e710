/* Shared by feature-map-pane.c (drawing) and feature-map-pane-events.c (pointer and keyboard). */
#pragma once

#include "ui/feature-maps/feature-map-pane.h"
#include "ui/widgets/pan-zoom.h"

/* The height of the status line below the feature maps. */
constexpr int TW_FEATURE_MAP_FOOTER_HEIGHT = 32;

struct _TwFeatureMapPane
{
  GtkWidget parent;

  TwWorkspace *workspace;
  TwPanZoom pan_zoom;
  TwViewport drag_start_viewport;
  TwTensorSliceView *slice_view; /* NULL if no node is active */
  TwTensorGrid grid;             /* the grid of slice_view */
  TwTensor *value;               /* the active node's value, or NULL */
  GtkPopover *menu;
  TwPoint pointer;
  char *readout;
};

TwRect tw_feature_map_pane_get_content_area (TwFeatureMapPane *self);
TwTiling tw_feature_map_pane_get_tiling (TwFeatureMapPane *self);
/* Returns the index of element in slice_view, or -1 if it is not shown. */
int64_t tw_feature_map_pane_get_slice_index (const TwFeatureMapPane *self, TwElementRef element);
TwElementRef tw_feature_map_pane_get_element_at (const TwFeatureMapPane *self, TwGridPosition position);
void tw_feature_map_pane_reset_zoom (TwFeatureMapPane *self);

void tw_feature_map_pane_add_controllers (TwFeatureMapPane *self);

/* Returns the status line: the index and exact value of the hovered or pinned element. */
const char *tw_feature_map_pane_get_readout (TwFeatureMapPane *self);
