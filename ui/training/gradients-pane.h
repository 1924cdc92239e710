/* The Gradients pane: the gradient RMS of each layer, and the full gradient of one variable. */
#pragma once

#include "ui/model/workspace.h"
#include "ui/widgets/painter-widget.h"

#include <gtk/gtk.h>

#define TW_TYPE_GRADIENTS_PANE (tw_gradients_pane_get_type ())
G_DECLARE_FINAL_TYPE (TwGradientsPane, tw_gradients_pane, TW, GRADIENTS_PANE, GtkDrawingArea)

/* Returns the root mean square of gradient. */
double tw_compute_gradient_rms (const TwTensor *gradient);
