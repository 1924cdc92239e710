/* The canvas widget: shows the diagram with pan and zoom, and handles pointer and keyboard editing. */
#pragma once

#include "ui/model/workspace.h"
#include "ui/widgets/painter-widget.h"

#include <gtk/gtk.h>

#define TW_TYPE_CANVAS (tw_canvas_get_type ())
G_DECLARE_FINAL_TYPE (TwCanvas, tw_canvas, TW, CANVAS, GtkWidget)

/* Zooms by factor around the center of the widget. */
void tw_canvas_zoom (TwCanvas *self, double factor);
/* Fits all nodes into the view, and keeps them fitted until the user pans or zooms. */
void tw_canvas_zoom_to_fit (TwCanvas *self);

/* The same for visible_rect, in diagram coordinates. A zero width selects automatic fitting, as on entering a scope. */
void tw_canvas_set_visible_rect (TwCanvas *self, TwRect visible_rect);
/* Returns the visible part of the diagram. The width is zero during automatic fitting. */
TwRect tw_canvas_get_visible_rect (TwCanvas *self);

const TwViewport *tw_canvas_get_viewport (TwCanvas *self);
/* Returns the pointer position in diagram coordinates, or the center of the view if the pointer is outside the
 * canvas. */
TwPoint tw_canvas_get_insertion_point (TwCanvas *self);

/* Shows popover pointing at anchor, in widget coordinates, and frees it after it closes. */
void tw_canvas_show_popover (TwCanvas *self, GtkPopover *popover, TwRect anchor);

/* Opens the add-node search at point, in widget coordinates. The selected result completes request. */
void tw_canvas_show_add_search (TwCanvas *self, TwPoint point, const TwAddRequest *request);
