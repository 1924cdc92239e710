/* The confusion matrix of the test samples. Activating a cell lists its samples. */
#pragma once

#include "ui/model/workspace.h"
#include "ui/widgets/painter-widget.h"

#include <gtk/gtk.h>

#define TW_TYPE_CONFUSION_MATRIX (tw_confusion_matrix_get_type ())
G_DECLARE_FINAL_TYPE (TwConfusionMatrix, tw_confusion_matrix, TW, CONFUSION_MATRIX, GtkWidget)

TwRect tw_confusion_matrix_get_cell_rect (TwConfusionMatrix *self, int64_t true_class, int64_t predicted);
/* Lists the samples of all off-diagonal cells. */
void tw_confusion_matrix_show_misclassified (TwConfusionMatrix *self);
