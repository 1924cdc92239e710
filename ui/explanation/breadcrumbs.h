/* The history of elements visited while tracing a value back through its operands, as breadcrumb buttons. */
#pragma once

#include "ui/model/workspace.h"

#include <gtk/gtk.h>

#define TW_TYPE_EXPLANATION_BREADCRUMBS (tw_explanation_breadcrumbs_get_type ())
G_DECLARE_FINAL_TYPE (TwExplanationBreadcrumbs, tw_explanation_breadcrumbs, TW, EXPLANATION_BREADCRUMBS, GtkBox)

/* Pins operand, and records consumer as the element that uses it. Pinning an element in any other way clears the
 * history, unless it is in the same tensor as the last entry. */
void tw_explanation_breadcrumbs_push (TwExplanationBreadcrumbs *self, TwElementRef consumer, TwElementRef operand);
/* Returns false if there is no previous entry. */
bool tw_explanation_breadcrumbs_go_back (TwExplanationBreadcrumbs *self);
void tw_explanation_breadcrumbs_clear (TwExplanationBreadcrumbs *self);
