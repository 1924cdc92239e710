/* The input image as a drawing pad. */
#include "ui/feature-maps/drawing-pad.h"

#include "ui/model/workspace.h"
#include "ui/widgets/workspace-property.h"

constexpr int CORNER_RADIUS = 6;
#define KEY_STEP (1.0 / 28)

struct _TwDrawingPad
{
  GtkWidget parent;

  TwWorkspace *workspace;
  TwPoint pen; /* normalized to [0, 1] on both axes */
  bool is_drawing;
};

G_DEFINE_FINAL_TYPE (TwDrawingPad, tw_drawing_pad, GTK_TYPE_WIDGET)

TwRect
tw_drawing_pad_get_image_area (TwDrawingPad *self)
{
  const TwRect area = tw_widget_get_area (GTK_WIDGET (self));
  const TwTensor *const fed = tw_input_sample_get_feed (tw_workspace_get_input_sample (self->workspace));

  if (fed == NULL)
    return area;

  const TwTensorGrid grid = tw_tensor_grid_from_shape (&fed->shape, TW_LAYOUT_SAMPLES, 0);
  return tw_tiling_fit (&grid, 1, area, 0, 0, area.width).first_tile;
}

static void
draw_contents (GtkWidget *widget, const TwPainter *painter)
{
  TwDrawingPad *const self = TW_DRAWING_PAD (widget);
  const TwTensor *const fed = tw_input_sample_get_feed (tw_workspace_get_input_sample (self->workspace));
  const TwRect rect = tw_drawing_pad_get_image_area (self);

  if (fed == NULL)
    return;

  const TwTensorGrid grid = tw_tensor_grid_from_shape (&fed->shape, TW_LAYOUT_SAMPLES, 0);
  g_autoptr (TwHeatmap) heatmap = tw_heatmap_new (fed, &grid);
  tw_paint_rounded_path (painter, rect, CORNER_RADIUS);
  cairo_clip (painter->cr);
  tw_paint_image (painter, heatmap, rect);
  if (!self->is_drawing)
    return;

  const TwRect tip = { rect.x + self->pen.x * rect.width, rect.y + self->pen.y * rect.height };
  tw_paint_outline (painter, rect, CORNER_RADIUS, painter->theme->accent, 5);
  if (gtk_widget_get_state_flags (widget) & GTK_STATE_FLAG_FOCUS_VISIBLE)
    tw_paint_outline (painter, tw_rect_inflate (tip, 6), 6, painter->theme->pin, 2);
}

static void
tw_drawing_pad_snapshot (GtkWidget *widget, GtkSnapshot *snapshot)
{
  tw_widget_snapshot_with_painter (widget, snapshot, draw_contents);
}

static void
draw_to (TwDrawingPad *self, TwPoint to, bool erases)
{
  const TwPoint from = self->pen;

  self->pen = to;
  tw_input_sample_draw_segment (tw_workspace_get_input_sample (self->workspace), from, to, erases);
}

static TwPoint
widget_to_image (TwDrawingPad *self, double x, double y)
{
  const TwRect rect = tw_drawing_pad_get_image_area (self);

  return (TwPoint) { (x - rect.x) / rect.width, (y - rect.y) / rect.height };
}

static void
on_drag_update (GtkGestureDrag *drag, double dx, double dy, TwDrawingPad *self)
{
  const bool erases = gtk_gesture_single_get_current_button (GTK_GESTURE_SINGLE (drag)) == GDK_BUTTON_SECONDARY;
  double x = 0;
  double y = 0;

  if (self->is_drawing && gtk_gesture_drag_get_start_point (drag, &x, &y))
    draw_to (self, widget_to_image (self, x + dx, y + dy), erases);
}

static void
on_drag_begin (GtkGestureDrag *drag, double x, double y, TwDrawingPad *self)
{
  self->pen = widget_to_image (self, x, y);
  gtk_widget_grab_focus (GTK_WIDGET (self));
  on_drag_update (drag, 0, 0, self);
}

static gboolean
on_key_pressed (TwDrawingPad *self, guint key, guint keycode, GdkModifierType modifiers)
{
  const int dx = (key == GDK_KEY_Right) - (key == GDK_KEY_Left);
  const int dy = (key == GDK_KEY_Down) - (key == GDK_KEY_Up);
  const TwPoint to = { CLAMP (self->pen.x + dx * KEY_STEP, 0, 1), CLAMP (self->pen.y + dy * KEY_STEP, 0, 1) };

  if (key == GDK_KEY_Delete || key == GDK_KEY_BackSpace)
    tw_input_sample_clear_drawing (tw_workspace_get_input_sample (self->workspace));
  else if (key == GDK_KEY_Escape)
    tw_input_sample_set_drawing (tw_workspace_get_input_sample (self->workspace), false);
  else if ((dx == 0 && dy == 0) || (modifiers & GDK_ALT_MASK))
    return FALSE;
  else if (modifiers & (GDK_SHIFT_MASK | GDK_CONTROL_MASK))
    draw_to (self, to, (modifiers & GDK_CONTROL_MASK) != 0);
  else
    self->pen = to;
  gtk_widget_queue_draw (GTK_WIDGET (self));
  return TRUE;
}

static void
on_changed (GtkWidget *widget, TwChange change)
{
  TwDrawingPad *const self = TW_DRAWING_PAD (widget);
  const bool was_drawing = self->is_drawing;

  if (!(change & (TW_CHANGE_INPUT | TW_CHANGE_PROBES)))
    return;
  self->is_drawing = tw_input_sample_is_drawing (tw_workspace_get_input_sample (self->workspace));
  if (!self->is_drawing && gtk_widget_is_focus (widget))
    gtk_widget_child_focus (GTK_WIDGET (gtk_widget_get_root (widget)), GTK_DIR_TAB_FORWARD);
  gtk_widget_set_focusable (widget, self->is_drawing);
  gtk_widget_set_has_tooltip (widget, !self->is_drawing);
  if (self->is_drawing != was_drawing)
    gtk_widget_set_cursor_from_name (widget, self->is_drawing ? "crosshair" : NULL);
  if (self->is_drawing && !was_drawing)
    gtk_widget_grab_focus (widget);
  gtk_widget_queue_draw (widget);
}

static void
tw_drawing_pad_class_init (TwDrawingPadClass *klass)
{
  GTK_WIDGET_CLASS (klass)->snapshot = tw_drawing_pad_snapshot;
  gtk_widget_class_set_accessible_role (GTK_WIDGET_CLASS (klass), GTK_ACCESSIBLE_ROLE_IMG);
  tw_widget_class_install_workspace_property (GTK_WIDGET_CLASS (klass), G_STRUCT_OFFSET (TwDrawingPad, workspace),
                                              on_changed);
}

static void
tw_drawing_pad_init (TwDrawingPad *self)
{
  GtkWidget *const widget = GTK_WIDGET (self);
  GtkEventController *key_controller = gtk_event_controller_key_new ();
  GtkGesture *drag = gtk_gesture_drag_new ();

  self->pen = (TwPoint) { 0.5, 0.5 };
  gtk_gesture_single_set_button (GTK_GESTURE_SINGLE (drag), 0);
  g_signal_connect (drag, "drag-begin", G_CALLBACK (on_drag_begin), self);
  g_signal_connect (drag, "drag-update", G_CALLBACK (on_drag_update), self);
  g_signal_connect_swapped (key_controller, "key-pressed", G_CALLBACK (on_key_pressed), self);
  gtk_widget_add_controller (widget, GTK_EVENT_CONTROLLER (drag));
  gtk_widget_add_controller (widget, key_controller);
  tw_widget_subscribe_to_theme (widget);
}
