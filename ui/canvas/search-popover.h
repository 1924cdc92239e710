/* The search popovers of the canvas. */
#pragma once

#include "ui/canvas/canvas.h"

/* Searches for a node to add. It is inserted after the selected node, or under the pointer if nothing is selected. */
void tw_canvas_show_add_search_at_pointer (TwCanvas *self);

/* Searches the document's nodes in all scopes, and navigates to the result. */
void tw_canvas_show_node_search (TwCanvas *self);
