/* Hover, tooltips, double click and right click on the canvas. A single click begins a drag: see canvas-drag.c. */
#include "engine/core/tensor-literal.h"
#include "ui/canvas/canvas-private.h"

static TwElementRef
pick_element (const TwDiagramNode *diagram_node, TwPoint point)
{
  return diagram_node != NULL
             ? (TwElementRef) { diagram_node->output, tw_diagram_node_pick_element (diagram_node, point) }
             : (TwElementRef) {};
}

static void
set_hovered (TwCanvas *self, const TwDiagramNode *diagram_node)
{
  if (diagram_node != self->hovered)
    gtk_widget_queue_draw (GTK_WIDGET (self));
  self->hovered = diagram_node;
}

static void
on_motion (TwCanvas *self, double x, double y)
{
  const TwPoint point = tw_canvas_to_diagram (self, x, y);
  const TwPortHit port = tw_canvas_pick_port (self, point);
  const TwDiagramNode *const diagram_node =
      port.node != NULL
          ? port.node
          : tw_diagram_pick_node (tw_view_state_get_diagram (tw_workspace_get_view_state (self->workspace)), point);

  if (self->drag.kind != TW_DRAG_NONE || self->pan_zoom.is_space_pressed)
    return;
  set_hovered (self, diagram_node);
  gtk_widget_set_cursor_from_name (GTK_WIDGET (self), port.node != NULL ? "crosshair" : NULL);
  tw_view_state_hover_element (tw_workspace_get_view_state (self->workspace), pick_element (diagram_node, point));
}

static void
on_leave (TwCanvas *self)
{
  set_hovered (self, NULL);
  tw_view_state_hover_element (tw_workspace_get_view_state (self->workspace), (TwElementRef) {});
}

static char *
describe_port (TwPortHit hit)
{
  if (hit.port == TW_CONTROL_PORT)
    return g_strdup (hit.is_input ? _ ("Control edges end here: this node waits for those")
                                  : _ ("Drag a control edge to a node that has to wait for this one"));

  const char *const name =
      g_array_index (hit.is_input ? hit.node->inputs : hit.node->outputs, TwDiagramPort, hit.port).name;
  return g_strdup (name != NULL ? name : hit.is_input ? _ ("input") : _ ("output"));
}

static char *
get_tooltip_text (TwCanvas *self, TwPoint point)
{
  const TwPortHit port = tw_canvas_pick_port (self, point);
  const TwDiagramNode *const diagram_node =
      tw_diagram_pick_node (tw_view_state_get_diagram (tw_workspace_get_view_state (self->workspace)), point);
  const int64_t index = diagram_node != NULL ? tw_diagram_node_pick_element (diagram_node, point) : -1;

  if (port.node != NULL)
    return describe_port (port);
  if (diagram_node == NULL || diagram_node->preview == TW_PREVIEW_NOTE)
    return NULL;
  if (diagram_node->problem != NULL)
    return g_strdup (diagram_node->problem->message);
  if (diagram_node->state == TW_DIAGRAM_NODE_FAILED)
    return g_strdup (
        tw_view_state_get_diagram (tw_workspace_get_view_state (self->workspace))->snapshot != NULL
            ? tw_view_state_get_diagram (tw_workspace_get_view_state (self->workspace))->snapshot->error->message
            : NULL);
  if (index < 0)
    return diagram_node->can_open ? g_strdup_printf (_ ("%s\nDouble-click to see inside"), diagram_node->path)
                                  : g_strdup (diagram_node->path);

  g_autofree char *element_name = tw_format_index (diagram_node->title, &diagram_node->heatmap->tensor->shape, index);
  g_autofree char *value = tw_tensor_element_to_string (diagram_node->heatmap->tensor, index);
  return g_strdup_printf ("%s = %s", element_name, value);
}

static gboolean
on_query_tooltip (TwCanvas *self, int x, int y, gboolean keyboard_mode, GtkTooltip *tooltip)
{
  /* GTK truncates x and y to integers, which can hit a different element than a click would pin. */
  const TwPoint pointer = self->pan_zoom.has_pointer ? self->pan_zoom.pointer : (TwPoint) { x, y };
  g_autofree char *text = keyboard_mode || self->drag.kind != TW_DRAG_NONE
                              ? NULL
                              : get_tooltip_text (self, tw_canvas_to_diagram (self, pointer.x, pointer.y));

  gtk_tooltip_set_text (tooltip, text);
  return text != NULL;
}

static void
on_pressed (TwCanvas *self, int n_press)
{
  const TwViewState *const view = tw_workspace_get_view_state (self->workspace);

  if (n_press == 1)
    {
      g_free (self->previous_selection);
      self->previous_selection =
          g_strdup (tw_view_state_get_selection (view)->len == 1 ? tw_view_state_get_selected_paths (view)[0] : NULL);
    }
}

/* Handled on release, because a popover that opens while the button is pressed disrupts the drag gesture. */
static void
on_released (TwCanvas *self, int n_press, double x, double y)
{
  const TwPoint point = tw_canvas_to_diagram (self, x, y);
  const TwDiagramNode *const diagram_node =
      tw_diagram_pick_node (tw_view_state_get_diagram (tw_workspace_get_view_state (self->workspace)), point);

  if (n_press != 2 || (diagram_node == NULL && !tw_canvas_can_edit (self)))
    return;
  if (diagram_node == NULL)
    {
      if (self->previous_selection != NULL
          && tw_diagram_find_node (tw_view_state_get_diagram (tw_workspace_get_view_state (self->workspace)),
                                   self->previous_selection)
                 != NULL)
        tw_view_state_select_paths (tw_workspace_get_view_state (self->workspace), TW_NAMES (self->previous_selection));
      tw_canvas_show_add_search (self, (TwPoint) { x, y }, &(TwAddRequest) { .has_point = true, .point = point });
    }
  else if (diagram_node->can_open)
    {
      tw_view_state_pin_element (tw_workspace_get_view_state (self->workspace),
                                 (TwElementRef) {}); /* the first click may have pinned an element */
      tw_view_state_enter_scope (tw_workspace_get_view_state (self->workspace), diagram_node->path);
    }
  else if (diagram_node->kind == TW_DIAGRAM_NODE_EXTERNAL)
    tw_view_state_leave_scope (tw_workspace_get_view_state (self->workspace));
}

static gboolean
unparent_popover (gpointer popover)
{
  if (gtk_widget_get_parent (popover) != NULL)
    gtk_widget_unparent (popover);
  return G_SOURCE_REMOVE;
}

/* Deferred, because the selected item is activated after the menu closes. The idle source holds no reference to the
 * popover, because GTK 4.8 would try to show a pending tooltip on a popover that has outlived its window. */
static void
unparent_on_idle (GtkWidget *popover)
{
  g_autoptr (GSource) idle = g_idle_source_new ();

  g_source_set_closure (idle, g_cclosure_new_object (G_CALLBACK (unparent_popover), G_OBJECT (popover)));
  g_source_attach (idle, NULL);
}

void
tw_canvas_show_popover (TwCanvas *self, GtkPopover *popover, TwRect anchor)
{
  /* GTK cannot anchor a popover outside all monitors. */
  anchor.x = CLAMP (anchor.x, 1 - MAX (anchor.width, 1), gtk_widget_get_width (GTK_WIDGET (self)) - 1);
  anchor.y = CLAMP (anchor.y, 1 - MAX (anchor.height, 1), gtk_widget_get_height (GTK_WIDGET (self)) - 1);
  gtk_widget_set_parent (GTK_WIDGET (popover), GTK_WIDGET (self));
  gtk_popover_set_pointing_to (popover, &(GdkRectangle) { (int) anchor.x, (int) anchor.y, MAX ((int) anchor.width, 1),
                                                          MAX ((int) anchor.height, 1) });
  g_signal_connect (popover, "closed", G_CALLBACK (unparent_on_idle), NULL);
  g_signal_connect_swapped (popover, "closed", G_CALLBACK (gtk_widget_grab_focus), self);
  gtk_popover_popup (popover);
}

void
tw_canvas_show_menu (TwCanvas *self, TwPoint point)
{
  if (!tw_canvas_can_edit (self))
    return;

  g_autoptr (GtkBuilder) builder = gtk_builder_new_from_resource (TW_UI_RESOURCE ("canvas/menus.ui"));
  const char *const name = tw_view_state_get_selection (tw_workspace_get_view_state (self->workspace))->len > 0
                               ? "node_menu"
                               : "canvas_menu";
  GtkWidget *menu = gtk_popover_menu_new_from_model (G_MENU_MODEL (gtk_builder_get_object (builder, name)));

  gtk_popover_set_has_arrow (GTK_POPOVER (menu), FALSE);
  gtk_popover_set_position (GTK_POPOVER (menu), GTK_POS_RIGHT);
  tw_canvas_show_popover (self, GTK_POPOVER (menu), (TwRect) { point.x, point.y });
}

static void
on_right_click (TwCanvas *self, int n_press, double x, double y)
{
  const TwDiagramNode *const diagram_node = tw_diagram_pick_node (
      tw_view_state_get_diagram (tw_workspace_get_view_state (self->workspace)), tw_canvas_to_diagram (self, x, y));

  if (diagram_node == NULL
      || !g_hash_table_contains (tw_view_state_get_selected_set (tw_workspace_get_view_state (self->workspace)),
                                 diagram_node->path))
    tw_view_state_select_paths (tw_workspace_get_view_state (self->workspace),
                                diagram_node != NULL ? TW_NAMES (diagram_node->path) : NULL);
  tw_canvas_show_menu (self, (TwPoint) { x, y });
}

void
tw_canvas_init_pointer (TwCanvas *self)
{
  GtkWidget *const widget = GTK_WIDGET (self);
  GtkEventController *motion = gtk_event_controller_motion_new ();
  GtkGesture *click = gtk_gesture_click_new ();
  GtkGesture *right_click = gtk_gesture_click_new ();

  gtk_gesture_single_set_button (GTK_GESTURE_SINGLE (right_click), GDK_BUTTON_SECONDARY);
  g_signal_connect_swapped (motion, "motion", G_CALLBACK (on_motion), self);
  g_signal_connect_swapped (motion, "leave", G_CALLBACK (on_leave), self);
  g_signal_connect_swapped (click, "pressed", G_CALLBACK (on_pressed), self);
  g_signal_connect_swapped (click, "released", G_CALLBACK (on_released), self);
  g_signal_connect_swapped (right_click, "released", G_CALLBACK (on_right_click), self);
  g_signal_connect (self, "query-tooltip", G_CALLBACK (on_query_tooltip), NULL);
  gtk_widget_add_controller (widget, motion);
  gtk_widget_add_controller (widget, GTK_EVENT_CONTROLLER (click));
  gtk_widget_add_controller (widget, GTK_EVENT_CONTROLLER (right_click));
  gtk_widget_set_has_tooltip (widget, TRUE);
}
