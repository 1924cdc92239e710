/* Shows the input image, and edits it while Draw is on. The left button and Shift+arrows draw; the right button and
 * Ctrl+arrows erase. */
#pragma once

#include "ui/model/workspace.h"
#include "ui/widgets/painter-widget.h"

#include <gtk/gtk.h>

#define TW_TYPE_DRAWING_PAD (tw_drawing_pad_get_type ())
G_DECLARE_FINAL_TYPE (TwDrawingPad, tw_drawing_pad, TW, DRAWING_PAD, GtkWidget)

/* Returns the image's rectangle in widget coordinates. */
TwRect tw_drawing_pad_get_image_area (TwDrawingPad *self);
