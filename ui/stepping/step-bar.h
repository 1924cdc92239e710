/* The bar along the bottom of the window: the step buttons, the timeline, and the state of the session. */
#pragma once

#include "ui/model/workspace.h"
#include "ui/widgets/painter-widget.h"

#include <gtk/gtk.h>

#define TW_TYPE_STEP_BAR (tw_step_bar_get_type ())
G_DECLARE_FINAL_TYPE (TwStepBar, tw_step_bar, TW, STEP_BAR, GtkBox)
