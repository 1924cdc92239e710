/* The Weights pane: one variable as heatmaps and a histogram or, during a training step's update, its old value,
 * gradient, change and new value. */
#pragma once

#include "ui/model/workspace.h"
#include "ui/widgets/painter-widget.h"

#include <gtk/gtk.h>

#define TW_TYPE_WEIGHTS_PANE (tw_weights_pane_get_type ())
G_DECLARE_FINAL_TYPE (TwWeightsPane, tw_weights_pane, TW, WEIGHTS_PANE, GtkBox)

/* Returns the text for the hovered element, or NULL. */
const char *tw_weights_pane_get_readout (TwWeightsPane *self);
