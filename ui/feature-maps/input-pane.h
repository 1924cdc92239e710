/* Shows the preprocessed input image, with buttons to select another. Hidden when the graph has no image input. */
#pragma once

#include "ui/model/workspace.h"
#include "ui/widgets/painter-widget.h"

#include <gtk/gtk.h>

#define TW_TYPE_INPUT_PANE (tw_input_pane_get_type ())
G_DECLARE_FINAL_TYPE (TwInputPane, tw_input_pane, TW, INPUT_PANE, GtkBox)
