/* Information on the active node's tensor. */
#include "ui/properties/tensor-info-pane.h"
#include "ui/widgets/workspace-property.h"

struct _TwTensorInfoPane
{
  GtkBox parent;

  TwWorkspace *workspace;
  GtkDrawingArea *histogram;
  GtkLabel *heading, *tensor_label, *type_label, *shape_label, *range_label, *mean_label, *warning;
};

G_DEFINE_FINAL_TYPE (TwTensorInfoPane, tw_tensor_info_pane, GTK_TYPE_BOX)

static void
draw_histogram (GtkDrawingArea *area, cairo_t *cr, int width, int height, gpointer data)
{
  const TwDiagramNode *const diagram_node =
      tw_view_state_get_active_node (tw_workspace_get_view_state (TW_TENSOR_INFO_PANE (data)->workspace));
  const TwPainter painter = tw_painter_from_cairo (cr);

  if (diagram_node == NULL || diagram_node->heatmap == NULL)
    {
      tw_paint_text (&painter, _ ("No value yet"), width / 2.0, height / 2.0,
                     (TwTextStyle) { 13, painter.theme->dim_text, TW_ALIGN_CENTER });
      return;
    }

  const TwStatistics *const statistics = tw_heatmap_get_statistics (diagram_node->heatmap);
  const TwColorScale scale = tw_color_scale_from_range (diagram_node->colormap, statistics->min, statistics->max);
  g_autoptr (TwTensor) visible_values =
      tw_tensor_new_view (diagram_node->heatmap->tensor, diagram_node->grid.first,
                          TW_SHAPE (diagram_node->grid.end - diagram_node->grid.first));
  tw_paint_histogram (&painter, (TwRect) { 0, 0, width, height }, visible_values, &scale);
}

static void
show_statistics (TwTensorInfoPane *self, const TwStatistics *statistics, bool is_numeric)
{
  const bool has_range = statistics != NULL && statistics->n_finite > 0;
  const int64_t n_non_finite = statistics != NULL && is_numeric ? statistics->n_not_finite : 0;
  g_autofree char *range = has_range ? g_strdup_printf (_ ("%s to %s"), tw_format_number (statistics->min, 3).text,
                                                        tw_format_number (statistics->max, 3).text)
                                     : NULL;
  g_autofree char *warning = g_strdup_printf (
      g_dngettext (GETTEXT_PACKAGE, "%s value is NaN or infinite.", "%s values are NaN or infinite.", n_non_finite),
      tw_format_count (n_non_finite).text);

  gtk_label_set_text (self->range_label, has_range ? range : "—");
  gtk_label_set_text (self->mean_label, has_range ? tw_format_number (statistics->mean, 3).text : "—");
  gtk_label_set_text (self->warning, warning);
  gtk_widget_set_visible (GTK_WIDGET (self->warning), n_non_finite > 0);
}

static void
on_changed (GtkWidget *widget, TwChange change)
{
  TwTensorInfoPane *const self = TW_TENSOR_INFO_PANE (widget);
  const TwDiagramNode *const diagram_node =
      tw_view_state_get_active_node (tw_workspace_get_view_state (self->workspace));

  if (!(change & (TW_CHANGE_SELECTION | TW_CHANGE_VALUES)))
    return;

  const bool has_tensor = diagram_node != NULL && diagram_node->output.node != NULL
                          && diagram_node->output.index != TW_EFFECT && diagram_node->preview != TW_PREVIEW_QUEUE;
  gtk_widget_set_visible (widget, has_tensor);
  if (!has_tensor)
    return;

  const TwDType dtype = tw_output_get_info (diagram_node->output)->dtype;
  const int64_t size = tw_shape_size (&diagram_node->shape);
  g_autofree char *name = tw_output_name (diagram_node->output);
  g_autofree char *gradient =
      tw_diagram_node_shows_gradient (diagram_node)
          ? tw_explain_format_name (tw_view_state_get_diagram (tw_workspace_get_view_state (self->workspace))->lowering,
                                    diagram_node->output)
          : NULL;
  gtk_label_set_text (self->heading, gradient != NULL ? _ ("Gradient") : _ ("Output"));
  gtk_label_set_text (self->tensor_label, gradient != NULL ? gradient : name);
  gtk_widget_set_tooltip_text (GTK_WIDGET (self->tensor_label), name);
  gtk_label_set_text (self->type_label, tw_dtype_name (dtype));
  gtk_label_set_text (self->shape_label, tw_shape_format (&diagram_node->shape).text);
  show_statistics (self, diagram_node->heatmap != NULL ? tw_heatmap_get_statistics (diagram_node->heatmap) : NULL,
                   dtype != TW_STRING);
  gtk_widget_set_visible (GTK_WIDGET (self->histogram), dtype != TW_STRING && size != 0 && size != 1);
  gtk_widget_queue_draw (GTK_WIDGET (self->histogram));
}

static void
tw_tensor_info_pane_class_init (TwTensorInfoPaneClass *klass)
{
  GtkWidgetClass *const widget_class = GTK_WIDGET_CLASS (klass);

  gtk_widget_class_set_template_from_resource (widget_class, TW_UI_RESOURCE ("properties/tensor-info-pane.ui"));
  gtk_widget_class_bind_template_child (widget_class, TwTensorInfoPane, heading);
  gtk_widget_class_bind_template_child (widget_class, TwTensorInfoPane, histogram);
  gtk_widget_class_bind_template_child (widget_class, TwTensorInfoPane, tensor_label);
  gtk_widget_class_bind_template_child (widget_class, TwTensorInfoPane, type_label);
  gtk_widget_class_bind_template_child (widget_class, TwTensorInfoPane, shape_label);
  gtk_widget_class_bind_template_child (widget_class, TwTensorInfoPane, range_label);
  gtk_widget_class_bind_template_child (widget_class, TwTensorInfoPane, mean_label);
  gtk_widget_class_bind_template_child (widget_class, TwTensorInfoPane, warning);
  tw_widget_class_install_workspace_property (widget_class, G_STRUCT_OFFSET (TwTensorInfoPane, workspace), on_changed);
}

static void
tw_tensor_info_pane_init (TwTensorInfoPane *self)
{
  gtk_widget_init_template (GTK_WIDGET (self));
  gtk_drawing_area_set_draw_func (self->histogram, draw_histogram, self, NULL);
  tw_widget_subscribe_to_theme (GTK_WIDGET (self->histogram));
}
