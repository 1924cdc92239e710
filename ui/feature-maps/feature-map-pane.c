/* The Feature Maps pane. The channels are tiled to fit the widget, and the viewport zooms into that layout. */
#include "engine/core/tensor-literal.h"
#include "ui/feature-maps/feature-map-pane-private.h"
#include "ui/render/feature-map-grid.h"
#include "ui/widgets/printable.h"
#include "ui/widgets/workspace-property.h"

constexpr int MARGIN = 14;
constexpr int LEGEND_WIDTH = 180;
constexpr double CAPTION_SIZE = 11.5;

/* In pixels. */
constexpr int MAX_ELEMENT_SIZE = 140;

static void init_printable (TwPrintableInterface *iface);

G_DEFINE_FINAL_TYPE_WITH_CODE (TwFeatureMapPane, tw_feature_map_pane, GTK_TYPE_WIDGET,
                               G_IMPLEMENT_INTERFACE (TW_TYPE_PRINTABLE, init_printable))

static const TwDiagramNode *
get_node (const TwFeatureMapPane *self)
{
  const TwDiagramNode *const diagram_node =
      tw_view_state_get_active_node (tw_workspace_get_view_state (self->workspace));

  return diagram_node != NULL && diagram_node->output.node != NULL && diagram_node->output.index != TW_EFFECT
                 && diagram_node->preview != TW_PREVIEW_QUEUE
             ? diagram_node
             : NULL;
}

TwRect
tw_feature_map_pane_get_content_area (TwFeatureMapPane *self)
{
  const TwRect area = tw_widget_get_area (GTK_WIDGET (self));

  return (TwRect) { MARGIN, 3, MAX (area.width - 2 * MARGIN, 1),
                    MAX (area.height - TW_FEATURE_MAP_FOOTER_HEIGHT - 5, 1) };
}

TwTiling
tw_feature_map_pane_get_tiling (TwFeatureMapPane *self)
{
  return tw_feature_map_grid_layout (&self->grid, tw_feature_map_pane_get_content_area (self), CAPTION_SIZE);
}

int64_t
tw_feature_map_pane_get_slice_index (const TwFeatureMapPane *self, TwElementRef element)
{
  const TwDiagramNode *const diagram_node = get_node (self);

  return diagram_node != NULL && self->value != NULL && tw_output_equal (element.output, diagram_node->output)
             ? tw_tensor_slice_view_from_tensor (self->slice_view, element.index)
             : -1;
}

TwElementRef
tw_feature_map_pane_get_element_at (const TwFeatureMapPane *self, TwGridPosition position)
{
  return (TwElementRef) { get_node (self)->output,
                          tw_tensor_slice_view_to_tensor (self->slice_view,
                                                          tw_tensor_grid_get_index (&self->grid, position)) };
}

static void
draw_feature_maps (TwFeatureMapPane *self, const TwPainter *painter, const TwDiagramNode *diagram_node)
{
  const TwViewState *const view = tw_workspace_get_view_state (self->workspace);
  const TwRect area = tw_widget_get_area (GTK_WIDGET (self));
  const TwTiling tiling = tw_feature_map_pane_get_tiling (self);
  const TwViewport *const viewport = &self->pan_zoom.viewport;

  cairo_save (painter->cr);
  cairo_rectangle (painter->cr, 0, 0, area.width, area.height - TW_FEATURE_MAP_FOOTER_HEIGHT);
  cairo_clip (painter->cr);
  tw_painter_apply_viewport (painter, viewport);
  tw_paint_tensor_slice_view (painter, tw_view_state_get_diagram (view), diagram_node, self->slice_view, &tiling,
                              CAPTION_SIZE);
  tw_paint_element_highlight (painter, &tiling, &self->grid,
                              tw_feature_map_pane_get_slice_index (self, tw_view_state_get_hovered_element (view)),
                              false);
  tw_paint_element_highlight (painter, &tiling, &self->grid,
                              tw_feature_map_pane_get_slice_index (self, tw_view_state_get_pinned_element (view)),
                              true);
  cairo_restore (painter->cr);
}

static void
paint_pane (TwFeatureMapPane *self, const TwPainter *painter, bool with_hint)
{
  const TwDiagram *const diagram = tw_view_state_get_diagram (tw_workspace_get_view_state (self->workspace));
  const TwDiagramNode *const diagram_node = get_node (self);
  const TwRect area = tw_widget_get_area (GTK_WIDGET (self));
  const TwTheme *const theme = painter->theme;

  if (diagram_node == NULL || self->slice_view == NULL)
    {
      tw_paint_text (painter, _ ("Select a node to see all of its values here."), area.width / 2, area.height / 2 - 10,
                     (TwTextStyle) { 14, theme->dim_text, TW_ALIGN_CENTER });
      return;
    }
  draw_feature_maps (self, painter, diagram_node);

  const TwColorScale scale = tw_diagram_get_scale (diagram, diagram_node);
  const double y = area.height - TW_FEATURE_MAP_FOOTER_HEIGHT / 2.0;
  const double available_width = area.width - LEGEND_WIDTH - 3 * MARGIN;
  const char *const hint = self->value != NULL
                               ? _ ("Point at an element for its value. Scroll or double-click to zoom.")
                               : _ ("It has not run yet. Press Step or Run.");
  g_autofree char *title = tw_tensor_slice_view_describe (self->slice_view, diagram_node);

  if (self->slice_view->error != NULL)
    tw_paint_text (painter, self->slice_view->error->message, MARGIN, y,
                   (TwTextStyle) { 13, theme->error, .width = available_width });
  else if (self->readout != NULL)
    tw_paint_text (painter, self->readout, MARGIN, y, (TwTextStyle) { 16, theme->text, .width = available_width });
  else
    {
      const double used_width =
          tw_paint_text (painter, title, MARGIN, y,
                         (TwTextStyle) { 13, theme->text, .bold = true, .width = available_width })
              .x
          + 12;

      if (with_hint && available_width - used_width > 120)
        tw_paint_text (painter, hint, MARGIN + used_width, y,
                       (TwTextStyle) { 12, theme->dim_text, .width = available_width - used_width });
    }
  tw_paint_legend (painter, (TwRect) { area.width - MARGIN - LEGEND_WIDTH, y - 12, LEGEND_WIDTH, TW_LEGEND_HEIGHT },
                   &scale, self->value != NULL && diagram->scale_mode != TW_COLOR_SCALE_CHANNEL);
}

void
tw_feature_map_pane_paint_without_hint (TwFeatureMapPane *self, const TwPainter *painter)
{
  paint_pane (self, painter, false);
}

static void
draw_contents (GtkWidget *widget, const TwPainter *painter)
{
  paint_pane (TW_FEATURE_MAP_PANE (widget), painter, true);
}

static void
tw_feature_map_pane_snapshot (GtkWidget *widget, GtkSnapshot *snapshot)
{
  tw_widget_snapshot_with_painter (widget, snapshot, draw_contents);
}

void
tw_feature_map_pane_reset_zoom (TwFeatureMapPane *self)
{
  tw_pan_zoom_set_viewport (&self->pan_zoom, (TwViewport) { .zoom = 1 });
}

static void
tw_feature_map_pane_size_allocate (GtkWidget *widget, int width, int height, int baseline)
{
  TwFeatureMapPane *const self = TW_FEATURE_MAP_PANE (widget);
  const TwTiling tiling = tw_feature_map_pane_get_tiling (self);

  if (self->menu != NULL)
    gtk_popover_present (self->menu);
  self->pan_zoom.max_zoom =
      MAX (2, MAX_ELEMENT_SIZE * (double) self->grid.columns / MAX (tiling.first_tile.width, 0.01));
  if (self->pan_zoom.viewport.zoom <= 1)
    self->pan_zoom.viewport = (TwViewport) { .zoom = 1 }; /* everything is in view, so reset the pan */
}

TwRect
tw_feature_map_pane_find_element (TwFeatureMapPane *self, int64_t index)
{
  const TwTiling tiling = tw_feature_map_pane_get_tiling (self);
  TwGridPosition position;

  if (self->slice_view == NULL
      || !tw_tensor_grid_find_position (&self->grid, tw_tensor_slice_view_from_tensor (self->slice_view, index),
                                        &position))
    return (TwRect) {};
  return tw_viewport_to_widget (&self->pan_zoom.viewport, tw_tiling_get_element_rect (&tiling, &self->grid, position));
}

const TwTensorSliceView *
tw_feature_map_pane_get_slice_view (TwFeatureMapPane *self)
{
  return self->slice_view;
}

const char *
tw_feature_map_pane_get_readout (TwFeatureMapPane *self)
{
  return self->readout;
}

/* Without dataset statistics, channels are sorted by the current value. That value excludes overrides, so that
 * ablating a channel does not move it. */
static TwTensorSliceView *
create_slice_view (const TwWorkspace *workspace, const TwDiagramNode *diagram_node)
{
  const TwDiagram *const diagram = tw_view_state_get_diagram (tw_workspace_get_view_state (workspace));
  const TwAnalysisJob *const analysis =
      tw_feature_map_options_sorts_by_statistics (tw_workspace_get_feature_map_options (workspace))
          ? tw_feature_map_options_get_active_statistics (tw_workspace_get_feature_map_options (workspace))
          : NULL;
  const TwActivationStatistics *const dataset_statistics = analysis != NULL ? analysis->statistics : NULL;
  const TwDebugState *const debug_state = diagram->snapshot != NULL ? diagram->snapshot->debug_state : NULL;
  const TwTensor *const original = debug_state != NULL && diagram_node->heatmap != NULL
                                       ? tw_debug_state_get_original (debug_state, diagram_node->output)
                                       : NULL;
  const TwTensor *const value =
      original != NULL || diagram_node->heatmap == NULL ? original : diagram_node->heatmap->tensor;
  const bool needs_value_statistics =
      tw_feature_map_options_get_sorted (tw_workspace_get_feature_map_options (workspace)) && dataset_statistics == NULL
      && value != NULL && tw_dtype_in (value->dtype, TW_REALS);
  g_autoptr (TwActivationStatistics) value_statistics =
      needs_value_statistics ? tw_activation_statistics_new_for_value (value) : NULL;

  return tw_tensor_slice_view_new (diagram, diagram_node,
                                   tw_feature_map_options_get_slice (tw_workspace_get_feature_map_options (workspace)),
                                   value_statistics != NULL ? value_statistics : dataset_statistics);
}

static void
update_value (TwFeatureMapPane *self, TwChange change)
{
  const TwDiagramNode *const diagram_node = get_node (self);
  const TwTensor *const value =
      diagram_node != NULL && diagram_node->heatmap != NULL ? diagram_node->heatmap->tensor : NULL;

  if (value != NULL && value == self->value && change == TW_CHANGE_VALUES)
    return;
  tw_tensor_replace (&self->value, value);
  g_clear_pointer (&self->slice_view, tw_tensor_slice_view_free);
  self->slice_view = diagram_node != NULL ? create_slice_view (self->workspace, diagram_node) : NULL;

  /* The viewport is preserved while the grid is the same, as from a convolution to its ReLU, so the same elements
   * stay in view. */
  const TwTensorGrid grid = diagram_node != NULL ? self->slice_view->grid : (TwTensorGrid) { 0, 1, 1 };
  if (grid.count != self->grid.count || grid.rows != self->grid.rows || grid.columns != self->grid.columns)
    tw_feature_map_pane_reset_zoom (self);
  self->grid = grid;
}

static void
update_readout (TwFeatureMapPane *self)
{
  const TwViewState *const view = tw_workspace_get_view_state (self->workspace);
  const TwElementRef element = tw_feature_map_pane_get_slice_index (self, tw_view_state_get_hovered_element (view)) >= 0
                                   ? tw_view_state_get_hovered_element (view)
                                   : tw_view_state_get_pinned_element (view);
  const int64_t index = tw_feature_map_pane_get_slice_index (self, element) >= 0 ? element.index : -1;

  g_clear_pointer (&self->readout, g_free);
  if (index >= 0)
    {
      g_autofree char *index_text = tw_format_index (get_node (self)->title, &self->value->shape, index);
      g_autofree char *value = tw_tensor_element_to_string (self->value, index);

      self->readout = g_strdup_printf ("%s = %s", index_text, value);
    }
  gtk_accessible_update_property (GTK_ACCESSIBLE (self), GTK_ACCESSIBLE_PROPERTY_DESCRIPTION,
                                  self->readout != NULL ? self->readout : "", -1);
}

static void
on_changed (GtkWidget *widget, TwChange change)
{
  if (change & TW_CHANGE_VIEW_STATE)
    tw_pan_zoom_set_viewport (&TW_FEATURE_MAP_PANE (widget)->pan_zoom, (TwViewport) { .zoom = 1 });
  if (change & (TW_CHANGE_SELECTION | TW_CHANGE_VALUES | TW_CHANGE_PROBES))
    update_value (TW_FEATURE_MAP_PANE (widget), change);
  update_readout (TW_FEATURE_MAP_PANE (widget));
  gtk_widget_queue_draw (widget);
}

static void
tw_feature_map_pane_dispose (GObject *object)
{
  TwFeatureMapPane *const self = TW_FEATURE_MAP_PANE (object);

  if (self->menu != NULL)
    gtk_widget_unparent (GTK_WIDGET (g_steal_pointer (&self->menu)));
  G_OBJECT_CLASS (tw_feature_map_pane_parent_class)->dispose (object);
}

static void
tw_feature_map_pane_finalize (GObject *object)
{
  g_clear_pointer (&TW_FEATURE_MAP_PANE (object)->slice_view, tw_tensor_slice_view_free);
  tw_tensor_unref (TW_FEATURE_MAP_PANE (object)->value);
  g_free (TW_FEATURE_MAP_PANE (object)->readout);
  G_OBJECT_CLASS (tw_feature_map_pane_parent_class)->finalize (object);
}

static void
tw_feature_map_pane_class_init (TwFeatureMapPaneClass *klass)
{
  GtkWidgetClass *const widget_class = GTK_WIDGET_CLASS (klass);

  G_OBJECT_CLASS (klass)->dispose = tw_feature_map_pane_dispose;
  G_OBJECT_CLASS (klass)->finalize = tw_feature_map_pane_finalize;
  widget_class->snapshot = tw_feature_map_pane_snapshot;
  widget_class->size_allocate = tw_feature_map_pane_size_allocate;
  gtk_widget_class_set_css_name (widget_class, "maps");
  gtk_widget_class_set_accessible_role (widget_class, GTK_ACCESSIBLE_ROLE_GROUP);
  tw_widget_class_install_workspace_property (widget_class, G_STRUCT_OFFSET (TwFeatureMapPane, workspace), on_changed);
}

static void
tw_feature_map_pane_init (TwFeatureMapPane *self)
{
  GtkWidget *const widget = GTK_WIDGET (self);

  self->grid = (TwTensorGrid) { 0, 1, 1 };
  tw_pan_zoom_attach (&self->pan_zoom, widget, 1, 2);
  tw_feature_map_pane_add_controllers (self);
  gtk_widget_set_size_request (widget, -1, 125);
  gtk_widget_set_focusable (widget, TRUE);
  tw_widget_set_accessible_name (widget, _ ("Maps"));
  tw_widget_subscribe_to_theme (widget);
}

static bool
has_printable_figure (GtkWidget *widget)
{
  return tw_feature_map_pane_get_slice_view (TW_FEATURE_MAP_PANE (widget)) != NULL;
}

static void
paint_printable (GtkWidget *widget, const TwPainter *painter)
{
  tw_feature_map_pane_paint_without_hint (TW_FEATURE_MAP_PANE (widget), painter);
}

static void
init_printable (TwPrintableInterface *iface)
{
  iface->has_figure = has_printable_figure;
  iface->paint = paint_printable;
}
