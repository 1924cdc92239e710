/* The drawing area of the Why This Value pane: selects the element to explain, and handles pointer and keyboard
 * input. */
#pragma once

#include "ui/explanation/breadcrumbs.h"
#include "ui/render/explanation/figure.h"

#define TW_TYPE_EXPLANATION_VIEW (tw_explanation_view_get_type ())
G_DECLARE_FINAL_TYPE (TwExplanationView, tw_explanation_view, TW, EXPLANATION_VIEW, GtkWidget)

/* Sets the breadcrumbs that record operand navigation. They must outlive the view. */
void tw_explanation_view_set_breadcrumbs (TwExplanationView *self, TwExplanationBreadcrumbs *breadcrumbs);

/* Returns the current figure, or NULL. Valid until the "changed" signal. */
const TwExplanationFigure *tw_explanation_view_get_figure (TwExplanationView *self);

/* While is_sliding, the output map is drawn only up to the pinned element, and hover previews are disabled. */
void tw_explanation_view_set_sliding (TwExplanationView *self, bool is_sliding);
