/* The search popovers of the canvas. */
#include "ui/canvas/search-popover.h"

#include "ui/canvas/canvas-private.h"
#include "ui/model/search-providers.h"
#include "ui/widgets/search-list.h"

constexpr int WIDTH = 290;
constexpr int HEIGHT = 290;
#define REQUEST_KEY "tw-request"

static void
close_popover (TwSearchList *search_list)
{
  gtk_popover_popdown (GTK_POPOVER (gtk_widget_get_ancestor (GTK_WIDGET (search_list), GTK_TYPE_POPOVER)));
}

static TwSearchList *
show_search_popover (TwCanvas *canvas, TwPoint point, GPtrArray *items, const char *placeholder)
{
  TwSearchList *search_list = tw_search_list_new (TW_SEARCH_LIST_STYLE_POPOVER, items, placeholder);

  gtk_widget_set_size_request (GTK_WIDGET (search_list), WIDTH, HEIGHT);
  g_signal_connect (search_list, "chosen", G_CALLBACK (close_popover), NULL);
  g_signal_connect (search_list, "dismissed", G_CALLBACK (close_popover), NULL);
  tw_canvas_show_popover (canvas, g_object_new (GTK_TYPE_POPOVER, "child", search_list, NULL),
                          (TwRect) { point.x, point.y });
  return search_list;
}

static void
on_add_chosen (TwSearchList *search_list, const TwSearchItem *item, TwCanvas *canvas)
{
  TwAddRequest *const request = g_object_get_data (G_OBJECT (search_list), REQUEST_KEY);

  request->type = item->target;
  request->attrs = item->attrs;
  canvas->pan_zoom.is_user_adjusted |=
      request->has_point; /* disables refitting, so that the node stays at the requested position */
  tw_diagram_editor_add_node (tw_workspace_get_diagram_editor (canvas->workspace), request);
}

void
tw_canvas_show_add_search (TwCanvas *self, TwPoint point, const TwAddRequest *request)
{
  TwSearchList *const search_list =
      show_search_popover (self, point,
                           tw_search_items_list_compatible_types (
                               tw_editor_get_lowering (tw_workspace_get_editor (self->workspace)), request),
                           _ ("Add a layer or an op"));

  g_object_set_data_full (G_OBJECT (search_list), REQUEST_KEY, g_memdup2 (request, sizeof *request), g_free);
  g_signal_connect (search_list, "chosen", G_CALLBACK (on_add_chosen), self);
}

void
tw_canvas_show_add_search_at_pointer (TwCanvas *self)
{
  const TwPoint point = tw_canvas_get_insertion_point (self);
  const TwRect anchor = tw_viewport_to_widget (tw_canvas_get_viewport (self), (TwRect) { point.x, point.y });
  const bool uses_pointer_position =
      self->pan_zoom.has_pointer
      && tw_view_state_get_selection (tw_workspace_get_view_state (self->workspace))->len == 0;

  tw_canvas_show_add_search (self, (TwPoint) { anchor.x, anchor.y },
                             &(TwAddRequest) { .has_point = uses_pointer_position, .point = point });
}

/* If the scope is wider than the view, centers the node horizontally, between its producers and consumers. */
static void
on_node_chosen (TwSearchList *search_list, const TwSearchItem *item, TwCanvas *canvas)
{
  const TwViewState *const view = tw_workspace_get_view_state (canvas->workspace);
  const double width = gtk_widget_get_width (GTK_WIDGET (canvas));

  tw_view_state_reveal_node (tw_workspace_get_view_state (canvas->workspace), item->target);

  TwViewport viewport = *tw_canvas_get_viewport (canvas);
  if (tw_view_state_get_active_node (view) == NULL
      || tw_diagram_get_bounds (tw_view_state_get_diagram (view)).width * viewport.zoom <= width)
    return;
  viewport.origin.x = width / 2 - tw_rect_get_center (tw_view_state_get_active_node (view)->box).x * viewport.zoom;
  tw_pan_zoom_set_viewport (&canvas->pan_zoom, viewport);
}

void
tw_canvas_show_node_search (TwCanvas *self)
{
  const TwPoint top = { gtk_widget_get_width (GTK_WIDGET (self)) / 2.0, 0 };
  TwSearchList *const search_list = show_search_popover (
      self, top, tw_search_items_list_nodes (tw_workspace_get_editor (self->workspace)), _ ("Find a node by name"));

  g_signal_connect (search_list, "chosen", G_CALLBACK (on_node_chosen), self);
}
