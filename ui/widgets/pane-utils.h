/* Helpers shared by the training widgets. */
#pragma once

#include "engine/core/tensor.h"
#include "ui/widgets/painter-widget.h"

/* Makes pane the visible child of its parent GtkStack. */
void tw_pane_set_visible_child (GtkWidget *pane);

/* Draws the image at index of batch, which may be flattened, scaled to fit area. */
void tw_paint_batch_image (const TwPainter *painter, const TwTensor *batch, int64_t index, TwRect area);

/* Draws dim placeholder text in the center of an empty widget. */
void tw_paint_empty_state (const TwPainter *painter, GtkWidget *widget, const char *text);
