/* Test samples as thumbnails in a popover. Clicking one runs the network on it. */
#pragma once

#include "ui/model/workspace.h"

#include <gtk/gtk.h>

/* For both functions, state must have a confusion matrix and popover must have a parent. */

/* Lists the samples of one confusion matrix cell. */
void tw_sample_list_show_cell (GtkPopover *popover, TwWorkspace *workspace, const TwTrainingState *state,
                               int64_t true_class, int64_t predicted);
/* Lists all misclassified samples, each with its label and prediction. */
void tw_sample_list_show_misclassified (GtkPopover *popover, TwWorkspace *workspace, const TwTrainingState *state);

/* Free both results with g_free(). */
char *tw_task_get_class_name (const TwTask *task, int64_t index);
char *tw_describe_confusion_cell (const TwTrainingState *state, int64_t true_class, int64_t predicted);
