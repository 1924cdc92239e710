/* The most probable classes for the current input, and the selection of the model's output. The pane is hidden for a
 * network built in the editor whose output node already shows every class. */
#pragma once

#include "ui/model/workspace.h"

#include <gtk/gtk.h>

#define TW_TYPE_PREDICTION_PANE (tw_prediction_pane_get_type ())
G_DECLARE_FINAL_TYPE (TwPredictionPane, tw_prediction_pane, TW, PREDICTION_PANE, GtkBox)
