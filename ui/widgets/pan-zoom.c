/* Panning and zooming. */
#include "ui/widgets/pan-zoom.h"

#include <math.h>

constexpr double WHEEL_FACTOR = 1.2;
constexpr int PIXELS_PER_NOTCH = 40;
constexpr int REVEAL_MARGIN = 24;

void
tw_pan_zoom_set_viewport (TwPanZoom *pan_zoom, TwViewport viewport)
{
  pan_zoom->viewport = viewport;
  pan_zoom->is_user_adjusted = true;
  gtk_widget_queue_allocate (pan_zoom->widget);
  gtk_widget_queue_draw (pan_zoom->widget);
}

static void
pan_from (TwPanZoom *pan_zoom, TwViewport from, double dx, double dy)
{
  tw_pan_zoom_set_viewport (pan_zoom, (TwViewport) { { from.origin.x + dx, from.origin.y + dy }, from.zoom });
}

void
tw_pan_zoom_zoom_at (TwPanZoom *pan_zoom, TwPoint point, double factor)
{
  const TwPoint anchor = tw_viewport_to_drawing (&pan_zoom->viewport, point);
  const double zoom =
      CLAMP (pan_zoom->viewport.zoom * factor, MIN (pan_zoom->min_zoom, pan_zoom->viewport.zoom), pan_zoom->max_zoom);

  tw_pan_zoom_set_viewport (pan_zoom, (TwViewport) { { point.x - anchor.x * zoom, point.y - anchor.y * zoom }, zoom });
}

/* Returns the offset that moves [from, to] into [0, extent]. If the range is too long, its start is made visible. */
static double
compute_reveal_offset (double from, double to, double extent)
{
  const double margin = CLAMP ((extent - (to - from)) / 2, 0, REVEAL_MARGIN);

  if (from < 0)
    return margin - from;
  return to > extent ? MAX (extent - margin - to, margin - from) : 0;
}

void
tw_pan_zoom_reveal (TwPanZoom *pan_zoom, TwRect region)
{
  const TwRect widget_rect = tw_viewport_to_widget (&pan_zoom->viewport, region);
  const TwRect area = tw_widget_get_area (pan_zoom->widget);
  const double dx = compute_reveal_offset (widget_rect.x, widget_rect.x + widget_rect.width, area.width);
  const double dy = compute_reveal_offset (widget_rect.y, widget_rect.y + widget_rect.height, area.height);

  if (area.width > 0 && (dx != 0 || dy != 0))
    pan_from (pan_zoom, pan_zoom->viewport, dx, dy);
}

static gboolean
on_scroll (GtkEventControllerScroll *scroll, double dx, double dy, TwPanZoom *pan_zoom)
{
  const GdkModifierType modifiers = gtk_event_controller_get_current_event_state (GTK_EVENT_CONTROLLER (scroll));
  const bool is_wheel = gtk_event_controller_scroll_get_unit (scroll) == GDK_SCROLL_UNIT_WHEEL;
  const double pixels = is_wheel ? PIXELS_PER_NOTCH : 1;

  if ((modifiers & GDK_CONTROL_MASK) || (is_wheel && dx == 0 && !(modifiers & GDK_SHIFT_MASK)))
    tw_pan_zoom_zoom_at (pan_zoom, pan_zoom->pointer, pow (WHEEL_FACTOR, -dy * pixels / PIXELS_PER_NOTCH));
  else if (is_wheel)
    pan_from (pan_zoom, pan_zoom->viewport, -(dx + dy) * pixels, 0);
  else
    pan_from (pan_zoom, pan_zoom->viewport, -dx, -dy);
  return TRUE;
}

static void
on_motion (GtkEventControllerMotion *motion, double x, double y, TwPanZoom *pan_zoom)
{
  pan_zoom->pointer = (TwPoint) { x, y };
  pan_zoom->has_pointer = true;
}

static void
on_leave (TwPanZoom *pan_zoom)
{
  pan_zoom->has_pointer = false;
}

static void
on_drag_begin (GtkGestureDrag *drag, double x, double y, TwPanZoom *pan_zoom)
{
  const guint button = gtk_gesture_single_get_current_button (GTK_GESTURE_SINGLE (drag));
  const bool is_pan = button == GDK_BUTTON_MIDDLE || (button == GDK_BUTTON_PRIMARY && pan_zoom->is_space_pressed);

  pan_zoom->gesture_start_viewport = pan_zoom->viewport;
  gtk_gesture_set_state (GTK_GESTURE (drag), is_pan ? GTK_EVENT_SEQUENCE_CLAIMED : GTK_EVENT_SEQUENCE_DENIED);
}

static void
on_drag_update (GtkGestureDrag *drag, double dx, double dy, TwPanZoom *pan_zoom)
{
  pan_from (pan_zoom, pan_zoom->gesture_start_viewport, dx, dy);
}

static void
on_pinch_begin (TwPanZoom *pan_zoom)
{
  pan_zoom->gesture_start_viewport = pan_zoom->viewport;
}

static void
on_pinch (GtkGestureZoom *pinch, double scale, TwPanZoom *pan_zoom)
{
  TwPoint center = pan_zoom->pointer;

  gtk_gesture_get_bounding_box_center (GTK_GESTURE (pinch), &center.x, &center.y);
  tw_pan_zoom_zoom_at (pan_zoom, center, pan_zoom->gesture_start_viewport.zoom * scale / pan_zoom->viewport.zoom);
}

static void
set_space_pressed (TwPanZoom *pan_zoom, bool is_down)
{
  pan_zoom->is_space_pressed = is_down;
  gtk_widget_set_cursor_from_name (pan_zoom->widget, is_down ? "grab" : NULL);
}

/* Space is handled regardless of the focus, if the pointer is over the widget and no text widget is focused. */
static gboolean
on_key_pressed (GtkEventControllerKey *key_controller, guint keyval, guint keycode, GdkModifierType modifiers,
                GtkWidget *widget)
{
  TwPanZoom *const pan_zoom = g_object_get_data (G_OBJECT (widget), "tw-pan-zoom");
  GtkWidget *const focus = gtk_root_get_focus (gtk_widget_get_root (widget));
  const bool has_focus = focus != NULL && (focus == widget || gtk_widget_is_ancestor (focus, widget));

  if (keyval != GDK_KEY_space || !pan_zoom->has_pointer || GTK_IS_EDITABLE (focus) || GTK_IS_TEXT_VIEW (focus))
    return FALSE;
  set_space_pressed (pan_zoom, true);
  return has_focus;
}

static void
on_key_released (GtkEventControllerKey *key_controller, guint keyval, guint keycode, GdkModifierType modifiers,
                 GtkWidget *widget)
{
  if (keyval == GDK_KEY_space)
    set_space_pressed (g_object_get_data (G_OBJECT (widget), "tw-pan-zoom"), false);
}

static void
on_realize (GtkWidget *widget)
{
  GtkEventController *key_controller = gtk_event_controller_key_new ();

  gtk_event_controller_set_propagation_phase (key_controller, GTK_PHASE_CAPTURE);
  g_signal_connect_object (key_controller, "key-pressed", G_CALLBACK (on_key_pressed), widget, 0);
  g_signal_connect_object (key_controller, "key-released", G_CALLBACK (on_key_released), widget, 0);
  gtk_widget_add_controller (GTK_WIDGET (gtk_widget_get_root (widget)), key_controller);
}

void
tw_pan_zoom_attach (TwPanZoom *pan_zoom, GtkWidget *widget, double min_zoom, double max_zoom)
{
  GtkEventController *scroll = gtk_event_controller_scroll_new (GTK_EVENT_CONTROLLER_SCROLL_BOTH_AXES);
  GtkEventController *motion = gtk_event_controller_motion_new ();
  GtkGesture *drag = gtk_gesture_drag_new ();
  GtkGesture *pinch = gtk_gesture_zoom_new ();

  *pan_zoom = (TwPanZoom) { .viewport.zoom = 1, .min_zoom = min_zoom, .max_zoom = max_zoom, .widget = widget };
  g_object_set_data (G_OBJECT (widget), "tw-pan-zoom", pan_zoom);
  gtk_gesture_single_set_button (GTK_GESTURE_SINGLE (drag), 0);
  gtk_event_controller_set_propagation_phase (GTK_EVENT_CONTROLLER (drag), GTK_PHASE_CAPTURE);
  g_signal_connect (scroll, "scroll", G_CALLBACK (on_scroll), pan_zoom);
  g_signal_connect (motion, "enter", G_CALLBACK (on_motion), pan_zoom);
  g_signal_connect (motion, "motion", G_CALLBACK (on_motion), pan_zoom);
  g_signal_connect_swapped (motion, "leave", G_CALLBACK (on_leave), pan_zoom);
  g_signal_connect (drag, "drag-begin", G_CALLBACK (on_drag_begin), pan_zoom);
  g_signal_connect (drag, "drag-update", G_CALLBACK (on_drag_update), pan_zoom);
  g_signal_connect_swapped (pinch, "begin", G_CALLBACK (on_pinch_begin), pan_zoom);
  g_signal_connect (pinch, "scale-changed", G_CALLBACK (on_pinch), pan_zoom);
  g_signal_connect (widget, "realize", G_CALLBACK (on_realize), NULL);
  gtk_widget_add_controller (widget, scroll);
  gtk_widget_add_controller (widget, motion);
  gtk_widget_add_controller (widget, GTK_EVENT_CONTROLLER (drag));
  gtk_widget_add_controller (widget, GTK_EVENT_CONTROLLER (pinch));
}
