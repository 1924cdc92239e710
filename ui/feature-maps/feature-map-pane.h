/* The Feature Maps pane: every channel of the active node, zoomable down to the element values. */
#pragma once

#include "ui/model/workspace.h"
#include "ui/render/tensor-slice-view.h"
#include "ui/widgets/painter-widget.h"

#include <gtk/gtk.h>

#define TW_TYPE_FEATURE_MAP_PANE (tw_feature_map_pane_get_type ())
G_DECLARE_FINAL_TYPE (TwFeatureMapPane, tw_feature_map_pane, TW, FEATURE_MAP_PANE, GtkWidget)

/* Returns the rectangle of the tensor element at index, in widget coordinates. It is empty if the element is not
 * shown. */
TwRect tw_feature_map_pane_find_element (TwFeatureMapPane *self, int64_t index);
/* Paints the pane without its usage hint. */
void tw_feature_map_pane_paint_without_hint (TwFeatureMapPane *self, const TwPainter *painter);
/* Returns the displayed slice, or NULL if no node is active. */
const TwTensorSliceView *tw_feature_map_pane_get_slice_view (TwFeatureMapPane *self);
