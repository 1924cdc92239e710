/* The Why This Value pane: a figure of one element's computation, its breadcrumbs, and the Slide animation. */
#pragma once

#include "ui/explanation/explanation-view.h"

#define TW_TYPE_EXPLANATION_PANE (tw_explanation_pane_get_type ())
G_DECLARE_FINAL_TYPE (TwExplanationPane, tw_explanation_pane, TW, EXPLANATION_PANE, GtkBox)
