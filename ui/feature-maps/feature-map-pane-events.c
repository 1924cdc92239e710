/* Pointer and keyboard handling of the Feature Maps pane. */
#include "ui/feature-maps/feature-map-pane-private.h"
#include "ui/widgets/debug-menus.h"

/* In pixels. */
constexpr int READABLE_ELEMENT_SIZE = 40;

static TwElementRef
pick_element (TwFeatureMapPane *self, double x, double y)
{
  const TwTiling tiling = tw_feature_map_pane_get_tiling (self);
  const TwPoint point = tw_viewport_to_drawing (&self->pan_zoom.viewport, (TwPoint) { x, y });
  TwGridPosition position;

  if (self->value == NULL || y >= gtk_widget_get_height (GTK_WIDGET (self)) - TW_FEATURE_MAP_FOOTER_HEIGHT
      || !tw_tiling_pick (&tiling, &self->grid, point, &position))
    return (TwElementRef) {};
  return tw_feature_map_pane_get_element_at (self, position);
}

/* GTK repeats the last motion event after each layout. A stationary pointer must not override the arrow keys. */
static void
on_motion (TwFeatureMapPane *self, double x, double y)
{
  if (x == self->pointer.x && y == self->pointer.y)
    return;
  self->pointer = (TwPoint) { x, y };
  tw_view_state_hover_element (tw_workspace_get_view_state (self->workspace), pick_element (self, x, y));
}

static void
on_leave (TwFeatureMapPane *self)
{
  tw_view_state_hover_element (tw_workspace_get_view_state (self->workspace), (TwElementRef) {});
}

/* Zooms in until the values around the pinned element are readable, or back out to all channels. */
static void
toggle_zoom (TwFeatureMapPane *self)
{
  const TwElementRef pinned = tw_view_state_get_pinned_element (tw_workspace_get_view_state (self->workspace));
  const TwRect element = tw_feature_map_pane_find_element (
      self, tw_feature_map_pane_get_slice_index (self, pinned) >= 0 ? pinned.index : -1);
  const TwPoint center = tw_rect_get_center (tw_feature_map_pane_get_content_area (self));

  if (element.width == 0 || element.width >= READABLE_ELEMENT_SIZE - 1)
    {
      tw_feature_map_pane_reset_zoom (self);
      return;
    }

  const TwPoint anchor = tw_viewport_to_drawing (&self->pan_zoom.viewport, tw_rect_get_center (element));
  const double zoom = self->pan_zoom.viewport.zoom * READABLE_ELEMENT_SIZE / element.width;
  tw_pan_zoom_set_viewport (&self->pan_zoom,
                            (TwViewport) { { center.x - anchor.x * zoom, center.y - anchor.y * zoom }, zoom });
}

static void
on_released (TwFeatureMapPane *self, int n_press, double x, double y)
{
  const TwElementRef element = pick_element (self, x, y);

  gtk_widget_grab_focus (GTK_WIDGET (self));
  tw_view_state_pin_element (tw_workspace_get_view_state (self->workspace), element);
  if (n_press == 2)
    toggle_zoom (self);
}

static void
on_context_menu (TwFeatureMapPane *self, int n_press, double x, double y)
{
  if (self->menu == NULL)
    {
      g_autoptr (GMenuModel) changes = tw_debug_load_menu ("changes");
      g_autoptr (GMenuModel) values = tw_debug_load_menu ("values");
      g_autoptr (GMenu) menu = g_menu_new ();

      g_menu_append_section (menu, NULL, changes);
      g_menu_append_section (menu, NULL, values);
      self->menu = GTK_POPOVER (gtk_popover_menu_new_from_model (G_MENU_MODEL (menu)));
      gtk_widget_set_parent (GTK_WIDGET (self->menu), GTK_WIDGET (self));
    }
  tw_view_state_pin_element (tw_workspace_get_view_state (self->workspace), pick_element (self, x, y));
  gtk_popover_set_pointing_to (self->menu, &(GdkRectangle) { (int) x, (int) y, 1, 1 });
  gtk_popover_popup (self->menu);
}

static void
on_drag_begin (TwFeatureMapPane *self)
{
  self->drag_start_viewport = self->pan_zoom.viewport;
}

static void
on_drag_update (GtkGestureDrag *drag, double dx, double dy, TwFeatureMapPane *self)
{
  const TwViewport *const start = &self->drag_start_viewport;

  if (!gtk_drag_check_threshold (GTK_WIDGET (self), 0, 0, (int) dx, (int) dy)
      && gtk_gesture_get_sequence_state (GTK_GESTURE (drag), NULL) != GTK_EVENT_SEQUENCE_CLAIMED)
    return;
  gtk_gesture_set_state (GTK_GESTURE (drag), GTK_EVENT_SEQUENCE_CLAIMED);
  tw_pan_zoom_set_viewport (&self->pan_zoom,
                            (TwViewport) { { start->origin.x + dx, start->origin.y + dy }, start->zoom });
}

static void
move_pin (TwFeatureMapPane *self, TwGridPosition delta)
{
  const TwTensorGrid *const grid = &self->grid;
  const TwTiling tiling = tw_feature_map_pane_get_tiling (self);
  TwGridPosition position = {};

  if (tw_tensor_grid_find_position (
          grid,
          tw_feature_map_pane_get_slice_index (
              self, tw_view_state_get_pinned_element (tw_workspace_get_view_state (self->workspace))),
          &position))
    position = (TwGridPosition) { CLAMP (position.plane + delta.plane, 0, grid->count - 1),
                                  CLAMP (position.row + delta.row, 0, grid->rows - 1),
                                  CLAMP (position.column + delta.column, 0, grid->columns - 1) };
  if (tw_tensor_grid_get_index (grid, position) < 0)
    return;
  tw_view_state_hover_element (tw_workspace_get_view_state (self->workspace), (TwElementRef) {});
  tw_view_state_pin_element (tw_workspace_get_view_state (self->workspace),
                             tw_feature_map_pane_get_element_at (self, position));

  TwRect rect = tw_tiling_get_element_rect (&tiling, grid, position);
  rect.height += TW_FEATURE_MAP_FOOTER_HEIGHT / self->pan_zoom.viewport.zoom;
  tw_pan_zoom_reveal (&self->pan_zoom, rect);
}

static gboolean
on_key_pressed (TwFeatureMapPane *self, guint key, guint keycode, GdkModifierType modifiers)
{
  const int dx = (key == GDK_KEY_Right) - (key == GDK_KEY_Left);
  const int dy = (key == GDK_KEY_Down) - (key == GDK_KEY_Up);

  if (self->value == NULL || self->grid.count == 0 || (modifiers & (GDK_ALT_MASK | GDK_CONTROL_MASK)))
    return FALSE;
  if (dx != 0 || dy != 0)
    move_pin (self, modifiers & GDK_SHIFT_MASK ? (TwGridPosition) { dx + dy } : (TwGridPosition) { 0, dy, dx });
  else if (key == GDK_KEY_Return)
    toggle_zoom (self);
  else if (key == GDK_KEY_Escape && self->pan_zoom.viewport.zoom > 1)
    tw_feature_map_pane_reset_zoom (self);
  else
    return FALSE;
  return TRUE;
}

void
tw_feature_map_pane_add_controllers (TwFeatureMapPane *self)
{
  GtkWidget *const widget = GTK_WIDGET (self);
  GtkEventController *motion = gtk_event_controller_motion_new ();
  GtkEventController *key_controller = gtk_event_controller_key_new ();
  GtkGesture *click = gtk_gesture_click_new ();
  GtkGesture *menu_click = gtk_gesture_click_new ();
  GtkGesture *drag = gtk_gesture_drag_new ();

  g_signal_connect_swapped (motion, "motion", G_CALLBACK (on_motion), self);
  g_signal_connect_swapped (motion, "leave", G_CALLBACK (on_leave), self);
  g_signal_connect_swapped (key_controller, "key-pressed", G_CALLBACK (on_key_pressed), self);
  g_signal_connect_swapped (click, "released", G_CALLBACK (on_released), self);
  gtk_gesture_single_set_button (GTK_GESTURE_SINGLE (menu_click), GDK_BUTTON_SECONDARY);
  g_signal_connect_swapped (menu_click, "released", G_CALLBACK (on_context_menu), self);
  g_signal_connect_swapped (drag, "drag-begin", G_CALLBACK (on_drag_begin), self);
  g_signal_connect (drag, "drag-update", G_CALLBACK (on_drag_update), self);
  gtk_widget_add_controller (widget, motion);
  gtk_widget_add_controller (widget, key_controller);
  gtk_widget_add_controller (widget, GTK_EVENT_CONTROLLER (click));
  gtk_widget_add_controller (widget, GTK_EVENT_CONTROLLER (menu_click));
  gtk_widget_add_controller (widget, GTK_EVENT_CONTROLLER (drag));
}
