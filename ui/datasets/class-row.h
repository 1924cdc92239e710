/* A list row for one class of a dataset: its name, sample counts and a few samples. */
#pragma once

#include "ui/model/workspace.h"
#include "ui/widgets/painter-widget.h"

#include <gtk/gtk.h>

/* Appends a row for each of the first limit classes. Clicking a thumbnail makes that sample the workspace's input. */
void tw_class_rows_append (GtkListBox *list, TwWorkspace *workspace, int limit);

/* Paints a height × width × channels sample, or a batch of one, scaled to fit area. */
void tw_paint_sample (const TwPainter *painter, const TwTensor *sample, TwRect area);
