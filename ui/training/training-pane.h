/* The Training pane: the settings, the curves, the confusion matrix and the progress. */
#pragma once

#include "ui/model/workspace.h"
#include "ui/widgets/painter-widget.h"

#include <gtk/gtk.h>

#define TW_TYPE_TRAINING_PANE (tw_training_pane_get_type ())
G_DECLARE_FINAL_TYPE (TwTrainingPane, tw_training_pane, TW, TRAINING_PANE, GtkBox)
