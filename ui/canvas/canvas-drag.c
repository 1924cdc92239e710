/* Drag gestures on the canvas: rubber-band selection, moving nodes, connecting edges, and drops from the palette.
 * The document is edited only on release, so each gesture is one undo step. */
#include "ui/canvas/canvas-private.h"
#include "ui/model/search-item.h"
#include "ui/model/workspace.h"
#include "ui/render/node-preview.h"

#include <math.h>

/* In pixels. */
constexpr int GRAB_TOLERANCE = 9;
constexpr int SNAP_TOLERANCE = 26;
constexpr int EDGE_TOLERANCE = 14;

static TwDiagram *
get_diagram (const TwCanvas *self)
{
  return tw_view_state_get_diagram (tw_workspace_get_view_state (self->workspace));
}

static double
pixels_to_diagram_units (const TwCanvas *self, double pixels)
{
  return pixels / self->pan_zoom.viewport.zoom;
}

TwPortHit
tw_canvas_pick_port (const TwCanvas *self, TwPoint point)
{
  if (!tw_canvas_can_edit (self) || get_diagram (self)->is_layer || self->pan_zoom.viewport.zoom < TW_MIN_TEXT_ZOOM)
    return (TwPortHit) {};
  return tw_diagram_pick_port (get_diagram (self), point,
                               MAX (pixels_to_diagram_units (self, GRAB_TOLERANCE), TW_PORT_RADIUS),
                               TW_PORT_DIRECTION_INPUT | TW_PORT_DIRECTION_OUTPUT);
}

/* Dragging from a connected input port detaches its edge. */
static void
begin_edge_drag (TwCanvas *self, TwPortHit port)
{
  const GArray *const edges = get_diagram (self)->edges;

  self->drag.kind = TW_DRAG_EDGE;
  self->drag.anchor_port = port;
  for (guint i = 0; port.is_input && i < edges->len; i++)
    {
      const TwDiagramEdge *const edge = &g_array_index (edges, TwDiagramEdge, i);

      if (edge->to == port.node && edge->to_port == port.port)
        {
          self->drag.detached_edge = edge;
          self->drag.anchor_port = (TwPortHit) { edge->from, false, edge->from_port };
        }
    }
}

static bool
extends_selection (GtkGestureDrag *gesture)
{
  return (gtk_event_controller_get_current_event_state (GTK_EVENT_CONTROLLER (gesture))
          & (GDK_SHIFT_MASK | GDK_CONTROL_MASK))
         != 0;
}

static void
on_drag_begin (GtkGestureDrag *gesture, double x, double y, TwCanvas *self)
{
  const TwPoint point = tw_canvas_to_diagram (self, x, y);
  const TwPortHit port = tw_canvas_pick_port (self, point);
  const TwDiagramNode *const diagram_node = tw_diagram_pick_node (get_diagram (self), point);

  gtk_widget_grab_focus (GTK_WIDGET (self));
  self->drag = (TwDrag) { diagram_node != NULL ? TW_DRAG_NODES : TW_DRAG_RUBBER_BAND, .from = point, .to = point };
  if (port.node != NULL)
    begin_edge_drag (self, port);
  else if (diagram_node != NULL && extends_selection (gesture))
    tw_view_state_toggle_selected (tw_workspace_get_view_state (self->workspace), diagram_node->path);
  else if (diagram_node != NULL
           && !g_hash_table_contains (tw_view_state_get_selected_set (tw_workspace_get_view_state (self->workspace)),
                                      diagram_node->path))
    tw_view_state_select_paths (tw_workspace_get_view_state (self->workspace), TW_NAMES (diagram_node->path));
}

/* Returns the nearest port that accepts the dragged edge: one within SNAP_TOLERANCE, or else the first unconnected
 * port of the node under the pointer. */
static TwPortHit
find_snap_port (const TwCanvas *self)
{
  const TwPortHit anchor = self->drag.anchor_port;
  TwPortHit hit =
      tw_diagram_pick_port (get_diagram (self), self->drag.to, pixels_to_diagram_units (self, SNAP_TOLERANCE),
                            anchor.is_input ? TW_PORT_DIRECTION_OUTPUT : TW_PORT_DIRECTION_INPUT);
  TwDiagramNode *const diagram_node =
      hit.node != NULL ? hit.node : tw_diagram_pick_node (get_diagram (self), self->drag.to);

  if (diagram_node == NULL || diagram_node == anchor.node || diagram_node->preview == TW_PREVIEW_NOTE)
    return (TwPortHit) {};
  if (anchor.port == TW_CONTROL_PORT)
    return diagram_node->kind == TW_DIAGRAM_NODE_ITEM ? (TwPortHit) { diagram_node, !anchor.is_input, TW_CONTROL_PORT }
                                                      : (TwPortHit) {};
  if (hit.node != NULL)
    return hit.port != TW_CONTROL_PORT || anchor.node->kind == TW_DIAGRAM_NODE_ITEM ? hit : (TwPortHit) {};

  const GArray *const ports = anchor.is_input ? diagram_node->outputs : diagram_node->inputs;
  hit = (TwPortHit) { ports->len > 0 ? diagram_node : NULL, !anchor.is_input, 0 };
  for (int i = (int) ports->len - 1; hit.is_input && i >= 0; i--)
    hit.port = g_array_index (ports, TwDiagramPort, i).is_connected ? hit.port : i;
  return hit;
}

static void
move_nodes (TwCanvas *self, TwPoint offset)
{
  const TwViewState *const view = tw_workspace_get_view_state (self->workspace);
  const TwDiagramNode *const single_node =
      tw_view_state_get_selection (view)->len == 1 ? tw_view_state_get_active_node (view) : NULL;

  for (guint i = 0; i < tw_view_state_get_selection (view)->len && !tw_view_state_get_diagram (view)->is_layer; i++)
    {
      TwDiagramNode *const diagram_node =
          tw_diagram_find_node (tw_view_state_get_diagram (view), tw_view_state_get_selection (view)->pdata[i]);

      diagram_node->box.x += offset.x;
      diagram_node->box.y += offset.y;
    }
  self->drag.insertion_edge =
      single_node != NULL && tw_diagram_node_can_be_inserted (single_node)
          ? tw_diagram_pick_edge (tw_view_state_get_diagram (view), single_node->box, single_node)
          : NULL;
}

static void
on_drag_update (GtkGestureDrag *gesture, double dx, double dy, TwCanvas *self)
{
  TwDrag *const drag = &self->drag;
  const TwPoint previous_point = drag->to;
  TwPoint start;

  if (drag->kind == TW_DRAG_NONE || !gtk_gesture_drag_get_start_point (gesture, &start.x, &start.y)
      || (!drag->has_moved && hypot (dx, dy) < 4) || (drag->kind == TW_DRAG_NODES && !tw_canvas_can_edit (self)))
    return;
  drag->has_moved = true;
  drag->to = tw_canvas_to_diagram (self, start.x + dx, start.y + dy);
  if (drag->kind == TW_DRAG_NODES)
    move_nodes (self, (TwPoint) { drag->to.x - previous_point.x, drag->to.y - previous_point.y });
  else if (drag->kind == TW_DRAG_EDGE)
    drag->snapped_port = find_snap_port (self);
  gtk_widget_queue_draw (GTK_WIDGET (self));
}

static void
end_rubber_band (TwCanvas *self, const TwDrag *drag, bool is_extending)
{
  const TwViewState *const view = tw_workspace_get_view_state (self->workspace);
  g_autoptr (GPtrArray) paths = g_ptr_array_new_null_terminated (1, NULL, TRUE);

  for (guint i = 0; is_extending && i < tw_view_state_get_selection (view)->len; i++)
    g_ptr_array_add (paths, tw_view_state_get_selection (view)->pdata[i]);
  for (guint i = 0; drag->has_moved && i < tw_view_state_get_diagram (view)->nodes->len; i++)
    if (tw_rect_intersects (tw_diagram_get_node (tw_view_state_get_diagram (view), i)->box,
                            tw_rect_from_corners (drag->from, drag->to)))
      g_ptr_array_add (paths, tw_diagram_get_node (tw_view_state_get_diagram (view), i)->path);
  tw_view_state_select_paths (tw_workspace_get_view_state (self->workspace), (const char *const *) paths->pdata);
}

static void
end_node_drag (TwCanvas *self, const TwDrag *drag, bool is_extending)
{
  const TwDiagramNode *const diagram_node = tw_diagram_pick_node (get_diagram (self), drag->from);

  if (drag->has_moved && !get_diagram (self)->is_layer)
    {
      self->pan_zoom.is_user_adjusted = true; /* otherwise the view would refit under the pointer */
      tw_diagram_editor_commit_positions (tw_workspace_get_diagram_editor (self->workspace), drag->insertion_edge);
    }
  else if (!drag->has_moved && !is_extending && diagram_node != NULL)
    {
      const TwElementRef element = { diagram_node->output, tw_diagram_node_pick_element (diagram_node, drag->from) };

      tw_view_state_select_paths (tw_workspace_get_view_state (self->workspace), TW_NAMES (diagram_node->path));
      if (element.index >= 0)
        tw_view_state_pin_element (tw_workspace_get_view_state (self->workspace), element);
    }
}

static void
end_edge_drag (TwCanvas *self, const TwDrag *drag)
{
  const TwPortHit anchor = drag->anchor_port;
  const TwRect end = tw_viewport_to_widget (&self->pan_zoom.viewport, (TwRect) { drag->to.x, drag->to.y });

  if (!drag->has_moved)
    return;
  if (drag->snapped_port.node != NULL)
    tw_diagram_editor_connect_ports (tw_workspace_get_diagram_editor (self->workspace),
                                     anchor.is_input ? drag->snapped_port : anchor,
                                     anchor.is_input ? anchor : drag->snapped_port, drag->detached_edge);
  else if (drag->detached_edge != NULL)
    tw_diagram_editor_remove_edge (tw_workspace_get_diagram_editor (self->workspace), drag->detached_edge);
  else if (anchor.port != TW_CONTROL_PORT && tw_diagram_pick_node (get_diagram (self), drag->to) == NULL)
    {
      const TwDiagramPort *const port =
          &g_array_index (anchor.is_input ? anchor.node->inputs : anchor.node->outputs, TwDiagramPort, anchor.port);
      TwAddRequest request = { .has_point = true, .point = drag->to };

      request.point.x += (anchor.is_input ? -1 : 1) * TW_DIAGRAM_NODE_WIDTH / 2.0;
      if (anchor.is_input)
        request.before = (TwEdge) { port->item, port->index };
      else
        request.after = (TwEdge) { port->item, port->index };
      tw_canvas_show_add_search (self, (TwPoint) { end.x, end.y }, &request);
    }
}

static void
on_drag_end (GtkGestureDrag *gesture, double dx, double dy, TwCanvas *self)
{
  const TwDrag drag = self->drag;

  self->drag = (TwDrag) { TW_DRAG_NONE };
  if (drag.kind == TW_DRAG_RUBBER_BAND)
    end_rubber_band (self, &drag, extends_selection (gesture));
  else if (drag.kind == TW_DRAG_NODES)
    end_node_drag (self, &drag, extends_selection (gesture));
  else if (drag.kind == TW_DRAG_EDGE)
    end_edge_drag (self, &drag);
  gtk_widget_queue_draw (GTK_WIDGET (self));
}

void
tw_canvas_cancel_drag (TwCanvas *self)
{
  self->drag = (TwDrag) { TW_DRAG_NONE };
  tw_diagram_compute_layout (get_diagram (self));
  gtk_widget_queue_draw (GTK_WIDGET (self));
}

void
tw_canvas_paint_drag (TwCanvas *self, const TwPainter *painter)
{
  const TwDrag *const drag = &self->drag;

  if (drag->has_moved && drag->kind == TW_DRAG_RUBBER_BAND)
    {
      tw_paint_rounded_path (painter, tw_rect_from_corners (drag->from, drag->to), 0);
      tw_paint_set_color (painter, painter->theme->accent, 0.15);
      cairo_fill (painter->cr);
      tw_paint_outline (painter, tw_rect_from_corners (drag->from, drag->to), 0, painter->theme->accent,
                        pixels_to_diagram_units (self, 1));
    }
  else if (drag->has_moved && drag->kind == TW_DRAG_EDGE)
    {
      const TwPortHit snapped = drag->snapped_port;
      const TwPoint anchor = tw_diagram_node_get_port_position (drag->anchor_port.node, drag->anchor_port.is_input,
                                                                drag->anchor_port.port);
      const TwPoint free_end = snapped.node != NULL
                                   ? tw_diagram_node_get_port_position (snapped.node, snapped.is_input, snapped.port)
                                   : drag->to;
      const TwBezier curve = drag->anchor_port.is_input ? tw_bezier_from_endpoints (free_end, anchor)
                                                        : tw_bezier_from_endpoints (anchor, free_end);
      const double radius = snapped.node != NULL ? TW_PORT_RADIUS + 2 : 3;

      tw_paint_curve (painter, &curve, painter->theme->pin,
                      drag->anchor_port.port == TW_CONTROL_PORT
                          || (snapped.node != NULL && snapped.port == TW_CONTROL_PORT));
      tw_paint_box (painter, tw_rect_inflate ((TwRect) { free_end.x, free_end.y }, radius), radius,
                    painter->theme->pin);
    }
}

static const TwDiagramEdge *
pick_edge_at (const TwCanvas *self, double x, double y)
{
  const TwPoint point = tw_canvas_to_diagram (self, x, y);

  return tw_diagram_pick_edge (
      get_diagram (self),
      tw_rect_inflate ((TwRect) { point.x, point.y }, pixels_to_diagram_units (self, EDGE_TOLERANCE)), NULL);
}

static GdkDragAction
on_node_motion (TwCanvas *self, double x, double y)
{
  self->drag.insertion_edge = pick_edge_at (self, x, y);
  gtk_widget_queue_draw (GTK_WIDGET (self));
  return GDK_ACTION_COPY;
}

static void
on_node_leave (TwCanvas *self)
{
  self->drag.insertion_edge = NULL;
  gtk_widget_queue_draw (GTK_WIDGET (self));
}

static gboolean
on_node_drop (TwCanvas *self, const GValue *value, double x, double y)
{
  const TwDiagramEdge *const edge = pick_edge_at (self, x, y);
  const TwSearchItem *const search_item = g_value_get_object (value);
  TwAddRequest request = { search_item->target, search_item->attrs, .has_point = true,
                           .point = tw_canvas_to_diagram (self, x, y) };

  if (edge != NULL)
    request.before = tw_diagram_edge_get_target (edge);
  self->pan_zoom.is_user_adjusted |= edge == NULL;
  gtk_widget_grab_focus (GTK_WIDGET (self));
  tw_diagram_editor_add_node (tw_workspace_get_diagram_editor (self->workspace), &request);
  return TRUE;
}

void
tw_canvas_init_drags (TwCanvas *self)
{
  GtkGesture *drag = gtk_gesture_drag_new ();
  GtkDropTarget *drop = gtk_drop_target_new (TW_TYPE_SEARCH_ITEM, GDK_ACTION_COPY);

  g_signal_connect (drag, "drag-begin", G_CALLBACK (on_drag_begin), self);
  g_signal_connect (drag, "drag-update", G_CALLBACK (on_drag_update), self);
  g_signal_connect (drag, "drag-end", G_CALLBACK (on_drag_end), self);
  g_signal_connect_swapped (drop, "motion", G_CALLBACK (on_node_motion), self);
  g_signal_connect_swapped (drop, "leave", G_CALLBACK (on_node_leave), self);
  g_signal_connect_swapped (drop, "drop", G_CALLBACK (on_node_drop), self);
  gtk_widget_add_controller (GTK_WIDGET (self), GTK_EVENT_CONTROLLER (drag));
  gtk_widget_add_controller (GTK_WIDGET (self), GTK_EVENT_CONTROLLER (drop));
}
