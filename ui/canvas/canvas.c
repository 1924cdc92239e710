/* The canvas widget: draws the diagram and manages the viewport. */
#include "ui/canvas/canvas-private.h"
#include "ui/widgets/workspace-property.h"

#include <math.h>

G_DEFINE_FINAL_TYPE (TwCanvas, tw_canvas, GTK_TYPE_WIDGET)

constexpr double MIN_ZOOM = 0.02;
constexpr int MAX_ZOOM = 24;
constexpr double MAX_FITTED_ZOOM = 1.25;
constexpr double MAX_PRESENTATION_ZOOM = 2.25;
constexpr double MIN_READABLE_ZOOM = 0.55;
constexpr int MARGIN = 10;
constexpr int OVERLAY_BAR_HEIGHT = 26; /* for the breadcrumb and override bars, which overlay the top */
constexpr int DOT_SPACING = 24;

static void
draw_dot_grid (const TwPainter *painter, TwRect area, const TwViewport *viewport)
{
  double spacing = DOT_SPACING * viewport->zoom;

  while (spacing < DOT_SPACING * 0.75)
    spacing *= 2;
  for (int row = 0; row * spacing < area.height + spacing; row++)
    for (int column = 0; column * spacing < area.width + spacing; column++)
      cairo_rectangle (painter->cr, round (fmod (viewport->origin.x, spacing) + column * spacing),
                       round (fmod (viewport->origin.y, spacing) + row * spacing), 2, 2);
  tw_paint_set_color (painter, painter->theme->dots, 0.7);
  cairo_fill (painter->cr);
}

static void
draw_empty_state (const TwPainter *painter, TwRect area)
{
  const TwPoint center = tw_rect_get_center (area);

  tw_paint_text (painter, _ ("Start with an Input"), center.x, center.y - 24,
                 (TwTextStyle) { 22, painter->theme->dim_text, TW_ALIGN_CENTER, true });
  tw_paint_text (
      painter,
      _ ("Click layers on the left, one after another: each connects to the last. Or double-click here to search."),
      center.x, center.y + 10,
      (TwTextStyle) { 14, painter->theme->dim_text, TW_ALIGN_CENTER, .width = MIN (area.width - 40, 420), .lines = 3 });
}

static void
draw_canvas (GtkWidget *widget, const TwPainter *painter)
{
  TwCanvas *const self = TW_CANVAS (widget);
  const TwViewState *const view = tw_workspace_get_view_state (self->workspace);
  const TwRect area = tw_widget_get_area (widget);
  const TwDiagramHighlights highlights = {
    .selected = tw_view_state_get_selected_set (view),
    .hovered = self->hovered,
    .highlighted_edge = self->drag.insertion_edge,
    .hidden_edge = self->drag.has_moved ? self->drag.detached_edge : NULL,
    .shows_control_ports = self->drag.kind == TW_DRAG_EDGE && self->drag.anchor_port.port == TW_CONTROL_PORT,
    .pinned = tw_view_state_get_pinned_element (view),
    .hovered_element = tw_view_state_get_hovered_element (view),
    .receptive_field = tw_view_state_get_receptive_field (view),
  };

  tw_paint_box (painter, area, 0, painter->theme->canvas);
  draw_dot_grid (painter, area, &self->pan_zoom.viewport);
  if (tw_view_state_get_diagram (view)->nodes->len == 0)
    draw_empty_state (painter, area);
  tw_painter_apply_viewport (painter, &self->pan_zoom.viewport);
  tw_paint_diagram (painter, tw_view_state_get_diagram (view), &highlights);
  tw_canvas_paint_drag (self, painter);
}

static void
tw_canvas_snapshot (GtkWidget *widget, GtkSnapshot *snapshot)
{
  tw_widget_snapshot_with_painter (widget, snapshot, draw_canvas);
  GTK_WIDGET_CLASS (tw_canvas_parent_class)->snapshot (widget, snapshot);
}

/* If fitting the entire graph would make it unreadable, shows its beginning instead. */
static TwViewport
compute_fitted_viewport (TwCanvas *self)
{
  const TwRect bounds =
      tw_diagram_get_bounds (tw_view_state_get_diagram (tw_workspace_get_view_state (self->workspace)));
  const double top =
      self->scope[0] != '\0' || tw_debugger_get_config (tw_workspace_get_debugger (self->workspace))->overrides->len > 0
          ? OVERLAY_BAR_HEIGHT
          : 0;
  TwRect area = tw_rect_inflate (tw_widget_get_area (GTK_WIDGET (self)), -MARGIN);

  /* Until the first layout the canvas is smaller than its margins. */
  area = (TwRect) { area.x, area.y + top - MARGIN / 2.0, MAX (area.width, 1), MAX (area.height - top + MARGIN, 1) };

  if (self->visible_rect.width > 0)
    return tw_viewport_fit (self->visible_rect, area, MAX_ZOOM);

  const double max_zoom = tw_lesson_player_is_presenting (tw_workspace_get_lesson_player (self->workspace))
                              ? MAX_PRESENTATION_ZOOM
                              : MAX_FITTED_ZOOM;
  const TwViewport full_view = tw_viewport_fit (
      bounds, area,
      tw_view_state_get_diagram (tw_workspace_get_view_state (self->workspace))->nodes->len > 0 ? max_zoom : 1);
  if (self->is_fit_forced || full_view.zoom >= MIN_READABLE_ZOOM * 0.8)
    return full_view;

  const double zoom = CLAMP (area.height / bounds.height, MIN_READABLE_ZOOM, 0.85);
  const TwRect initial_rect = { bounds.x, bounds.y, MIN (bounds.width, area.width / zoom),
                                MIN (bounds.height, area.height / zoom) };
  return tw_viewport_fit (initial_rect, area, zoom);
}

static void
tw_canvas_size_allocate (GtkWidget *widget, int width, int height, int baseline)
{
  TwCanvas *const self = TW_CANVAS (widget);

  if (!self->pan_zoom.is_user_adjusted && self->drag.kind == TW_DRAG_NONE)
    self->pan_zoom.viewport = compute_fitted_viewport (self);
  tw_canvas_allocate_proxies (self);
  for (GtkWidget *child = gtk_widget_get_first_child (widget); child != NULL;
       child = gtk_widget_get_next_sibling (child))
    if (GTK_IS_POPOVER (child))
      gtk_popover_present (GTK_POPOVER (child));
}

static void
tw_canvas_measure (GtkWidget *widget, GtkOrientation orientation, int for_size, int *minimum, int *natural,
                   int *minimum_baseline, int *natural_baseline)
{
  *minimum = *natural = orientation == GTK_ORIENTATION_VERTICAL ? 290 : 320;
  *minimum_baseline = *natural_baseline = -1;
}

void
tw_canvas_zoom (TwCanvas *self, double factor)
{
  tw_pan_zoom_zoom_at (&self->pan_zoom, tw_rect_get_center (tw_widget_get_area (GTK_WIDGET (self))), factor);
}

void
tw_canvas_zoom_to_fit (TwCanvas *self)
{
  self->is_fit_forced = true;
  tw_canvas_set_visible_rect (self, (TwRect) {});
}

void
tw_canvas_set_visible_rect (TwCanvas *self, TwRect visible_rect)
{
  self->visible_rect = visible_rect;
  tw_pan_zoom_set_viewport (&self->pan_zoom, compute_fitted_viewport (self));
  self->pan_zoom.is_user_adjusted = false;
}

TwRect
tw_canvas_get_visible_rect (TwCanvas *self)
{
  const TwRect area = tw_widget_get_area (GTK_WIDGET (self));

  if (self->pan_zoom.is_user_adjusted)
    return tw_rect_from_corners (tw_canvas_to_diagram (self, 0, 0),
                                 tw_canvas_to_diagram (self, area.width, area.height));
  return self->is_fit_forced && self->visible_rect.width == 0
             ? tw_diagram_get_bounds (tw_view_state_get_diagram (tw_workspace_get_view_state (self->workspace)))
             : self->visible_rect;
}

const TwViewport *
tw_canvas_get_viewport (TwCanvas *self)
{
  return &self->pan_zoom.viewport;
}

TwPoint
tw_canvas_get_insertion_point (TwCanvas *self)
{
  const TwPoint point =
      self->pan_zoom.has_pointer ? self->pan_zoom.pointer : tw_rect_get_center (tw_widget_get_area (GTK_WIDGET (self)));

  return tw_canvas_to_diagram (self, point.x, point.y);
}

/* Saves the previous scope's viewport, and restores that of the new scope. */
static void
switch_scope (TwCanvas *self, bool is_new_document)
{
  if (self->pan_zoom.is_user_adjusted)
    g_hash_table_insert (self->viewports, g_strdup (self->scope),
                         g_memdup2 (&self->pan_zoom.viewport, sizeof (TwViewport)));
  else
    g_hash_table_remove (self->viewports, self->scope);
  if (is_new_document)
    g_hash_table_remove_all (self->viewports);

  g_free (self->scope);
  self->scope = g_strdup (tw_view_state_get_diagram (tw_workspace_get_view_state (self->workspace))->scope);
  self->is_fit_forced = false;
  self->visible_rect = (TwRect) {};

  const TwViewport *const saved_viewport = g_hash_table_lookup (self->viewports, self->scope);
  self->pan_zoom.is_user_adjusted = saved_viewport != NULL;
  self->pan_zoom.viewport = saved_viewport != NULL ? *saved_viewport : compute_fitted_viewport (self);
}

/* Preserves the zoom if the user has zoomed in past MAX_FITTED_ZOOM. Otherwise also zooms out for a node that is too
 * tall. */
static void
reveal_node (TwCanvas *self, const TwDiagramNode *diagram_node)
{
  const TwRect bounds = tw_diagram_node_get_bounds (diagram_node);
  const double fitted_zoom = (gtk_widget_get_height (GTK_WIDGET (self)) - MARGIN) / bounds.height;
  const TwViewport *const viewport = &self->pan_zoom.viewport;

  if (!self->pan_zoom.is_user_adjusted)
    self->pan_zoom.viewport = compute_fitted_viewport (self);
  else if (fitted_zoom < viewport->zoom && fitted_zoom >= MIN_READABLE_ZOOM && viewport->zoom <= MAX_FITTED_ZOOM)
    tw_pan_zoom_zoom_at (&self->pan_zoom, tw_rect_get_center (tw_viewport_to_widget (viewport, bounds)),
                         fitted_zoom / viewport->zoom);
  tw_pan_zoom_reveal (&self->pan_zoom, bounds);
}

static void
on_changed (GtkWidget *widget, TwChange change)
{
  TwCanvas *const self = TW_CANVAS (widget);
  const TwDiagramNode *const active = tw_view_state_get_active_node (tw_workspace_get_view_state (self->workspace));

  if (change & (TW_CHANGE_DOCUMENT | TW_CHANGE_SCOPE))
    {
      self->hovered = NULL;
      self->drag = (TwDrag) { TW_DRAG_NONE };
    }
  if (change & TW_CHANGE_SCOPE)
    switch_scope (self, (change & TW_CHANGE_OPENED) != 0);
  if ((change & TW_CHANGE_REVEAL) && active != NULL)
    reveal_node (self, active);
  if (change & (TW_CHANGE_DIAGRAM | TW_CHANGE_SELECTION | TW_CHANGE_VALUES))
    gtk_widget_queue_allocate (widget);
  gtk_widget_queue_draw (widget);
}

static void
tw_canvas_dispose (GObject *object)
{
  TwCanvas *const self = TW_CANVAS (object);

  g_clear_handle_id (&self->proxy_update_source_id, g_source_remove);
  while (gtk_widget_get_first_child (GTK_WIDGET (self)) != NULL)
    gtk_widget_unparent (gtk_widget_get_first_child (GTK_WIDGET (self)));
  g_clear_pointer (&self->proxies, g_hash_table_unref);
  g_clear_pointer (&self->viewports, g_hash_table_unref);
  g_clear_pointer (&self->scope, g_free);
  g_clear_pointer (&self->previous_selection, g_free);
  G_OBJECT_CLASS (tw_canvas_parent_class)->dispose (object);
}

static void
tw_canvas_class_init (TwCanvasClass *klass)
{
  GtkWidgetClass *const widget_class = GTK_WIDGET_CLASS (klass);

  G_OBJECT_CLASS (klass)->dispose = tw_canvas_dispose;
  widget_class->snapshot = tw_canvas_snapshot;
  widget_class->measure = tw_canvas_measure;
  widget_class->size_allocate = tw_canvas_size_allocate;
  gtk_widget_class_set_css_name (widget_class, "canvas");
  gtk_widget_class_set_accessible_role (widget_class, GTK_ACCESSIBLE_ROLE_GROUP);
  tw_widget_class_install_workspace_property (widget_class, G_STRUCT_OFFSET (TwCanvas, workspace), on_changed);
}

static void
tw_canvas_init (TwCanvas *self)
{
  GtkWidget *const widget = GTK_WIDGET (self);

  self->scope = g_strdup ("");
  self->viewports = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
  self->proxies = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  gtk_widget_set_focusable (widget, TRUE);
  gtk_widget_set_overflow (widget, GTK_OVERFLOW_HIDDEN);
  tw_pan_zoom_attach (&self->pan_zoom, widget, MIN_ZOOM, MAX_ZOOM);
  tw_canvas_init_pointer (self);
  tw_canvas_init_drags (self);
  tw_canvas_init_keys (self);
  tw_widget_subscribe_to_theme (widget);
}
