/* Keyboard handling for the canvas. Arrow keys move the selection between nodes; with Shift they extend it, and with
 * Ctrl they move the selected nodes. All other keys are window actions. */
#include "ui/canvas/canvas-private.h"
#include "ui/model/workspace.h"

#include <math.h>

constexpr int NUDGE_DISTANCE = 12;

/* Nodes are top-aligned, so distances are measured between their top-left corners. */
static const TwDiagramNode *
find_neighbor (const TwDiagram *diagram, const TwDiagramNode *from, TwPoint direction)
{
  const TwDiagramNode *nearest = NULL;
  double best_distance = INFINITY;

  for (guint i = 0; i < diagram->nodes->len; i++)
    {
      const TwDiagramNode *const diagram_node = tw_diagram_get_node (diagram, i);
      const TwPoint offset = { diagram_node->box.x - from->box.x, diagram_node->box.y - from->box.y };
      const double projection = offset.x * direction.x + offset.y * direction.y;
      const double distance = projection + 3 * fabs (offset.x * direction.y + offset.y * direction.x);

      if (projection > 1 && distance < best_distance)
        {
          best_distance = distance;
          nearest = diagram_node;
        }
    }
  return nearest;
}

static void
select_neighbor (TwCanvas *self, TwPoint direction, bool is_extending)
{
  const TwViewState *const view = tw_workspace_get_view_state (self->workspace);
  const TwDiagramNode *const active = tw_view_state_get_active_node (view);
  const TwDiagramNode *const next = active != NULL ? find_neighbor (tw_view_state_get_diagram (view), active, direction)
                                                   : tw_diagram_get_node (tw_view_state_get_diagram (view), 0);

  if (next == NULL)
    return;
  if (!is_extending)
    tw_view_state_select_paths (tw_workspace_get_view_state (self->workspace), TW_NAMES (next->path));
  else
    tw_view_state_toggle_selected (
        tw_workspace_get_view_state (self->workspace),
        g_hash_table_contains (tw_view_state_get_selected_set (view), next->path) && active != NULL ? active->path
                                                                                                    : next->path);
  tw_pan_zoom_reveal (&self->pan_zoom, next->box);
}

static void
show_menu (TwCanvas *self)
{
  const TwDiagramNode *const diagram_node =
      tw_view_state_get_active_node (tw_workspace_get_view_state (self->workspace));
  const TwRect rect = diagram_node != NULL ? tw_viewport_to_widget (&self->pan_zoom.viewport, diagram_node->box)
                                           : tw_widget_get_area (GTK_WIDGET (self));

  tw_canvas_show_menu (self, tw_rect_get_center (rect));
}

static gboolean
on_key_pressed (TwCanvas *self, guint keyval, guint keycode, GdkModifierType modifiers)
{
  const TwPoint direction = { (keyval == GDK_KEY_Right) - (keyval == GDK_KEY_Left),
                              (keyval == GDK_KEY_Down) - (keyval == GDK_KEY_Up) };
  const bool is_arrow = (direction.x != 0 || direction.y != 0) && !(modifiers & GDK_ALT_MASK);

  if (!gtk_widget_is_focus (GTK_WIDGET (self)))
    return FALSE; /* a child popover has the focus */
  if (keyval == GDK_KEY_Escape && self->drag.kind != TW_DRAG_NONE)
    tw_canvas_cancel_drag (self);
  else if (keyval == GDK_KEY_Menu || (keyval == GDK_KEY_F10 && (modifiers & GDK_SHIFT_MASK)))
    show_menu (self);
  else if (is_arrow && (modifiers & GDK_CONTROL_MASK) && tw_canvas_can_edit (self))
    tw_diagram_editor_move_selected (tw_workspace_get_diagram_editor (self->workspace),
                                     (TwPoint) { direction.x * NUDGE_DISTANCE, direction.y * NUDGE_DISTANCE });
  else if (is_arrow && tw_view_state_get_diagram (tw_workspace_get_view_state (self->workspace))->nodes->len > 0)
    select_neighbor (self, direction, (modifiers & GDK_SHIFT_MASK) != 0);
  else
    return FALSE;
  return TRUE;
}

void
tw_canvas_init_keys (TwCanvas *self)
{
  GtkEventController *key_controller = gtk_event_controller_key_new ();

  g_signal_connect_swapped (key_controller, "key-pressed", G_CALLBACK (on_key_pressed), self);
  gtk_widget_add_controller (GTK_WIDGET (self), key_controller);
}
