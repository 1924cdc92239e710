/* Draws the value preview in the body of a diagram node. */
#include "engine/lowering/prediction.h"
#include "ui/render/node-preview.h"

#include <math.h>

static TwTextStyle
make_small_text_style (TwColor color, double width)
{
  return (TwTextStyle) { 11.5, color, TW_ALIGN_CENTER, .width = width };
}

/* The line between the body and the footer. */
static void
paint_summary_line (const TwPainter *painter, const TwDiagramNode *diagram_node, const char *text, TwTextStyle style)
{
  tw_paint_text (painter, text, tw_rect_get_center (diagram_node->box).x,
                 diagram_node->box.y + diagram_node->box.height - TW_DIAGRAM_NODE_FOOTER_HEIGHT - 7, style);
}

static void
paint_bar (const TwPainter *painter, TwRect row, const char *label, double probability, bool is_top_class)
{
  const TwTheme *const theme = painter->theme;
  const bool is_short = g_utf8_strlen (label, -1) <= 2;
  const double indent = is_short ? 16 : 0;
  TwRect bar = { row.x + indent, row.y + (is_short ? 4 : row.height - 5), row.width - indent,
                 is_short ? row.height - 8 : 4 };

  tw_paint_text (painter, label, row.x, row.y + row.height / 2 - (is_short ? 0 : 3),
                 (TwTextStyle) { is_short ? 12 : 10.5, is_top_class ? theme->text : theme->dim_text,
                                 .bold = is_top_class, .width = row.width });
  tw_paint_box (painter, bar, 3, theme->empty);
  bar.width *= isfinite (probability) ? CLAMP (probability, 0, 1) : 0;
  if (bar.width >= 0.5)
    tw_paint_box (painter, bar, 3, is_top_class ? theme->accent : tw_color_mix (theme->accent, theme->node, 0.45));
}

static int
compare_class_indices (gconstpointer a, gconstpointer b)
{
  return (int) (((const TwPrediction *) a)->index - ((const TwPrediction *) b)->index);
}

/* Draws all classes in index order if they fit, and otherwise the most probable ones. */
static void
paint_bars (const TwPainter *painter, const TwDiagram *diagram, const TwDiagramNode *diagram_node,
            const TwTiling *tiling)
{
  const TwSignature *const signature = &diagram->lowering->signature;
  const int64_t score_count = diagram_node->grid.end - diagram_node->grid.first;
  const int rows = (int) MIN (score_count, TW_MAX_BARS);
  g_autoptr (TwTensor) scores =
      diagram_node->heatmap != NULL && score_count == signature->score_count
          ? tw_tensor_new_view (diagram_node->heatmap->tensor, diagram_node->grid.first, TW_SHAPE (score_count))
          : NULL;
  g_autoptr (GArray) top = scores != NULL ? tw_prediction_list_top (signature, scores, 0, rows) : NULL;
  const TwPrediction top_prediction = top != NULL ? g_array_index (top, TwPrediction, 0) : (TwPrediction) { -1 };

  if (top != NULL && score_count == rows)
    g_array_sort (top, compare_class_indices);
  for (int row = 0; row < rows; row++)
    {
      const TwRect rect = { tiling->first_tile.x, tiling->first_tile.y + row * tiling->first_tile.height / rows,
                            tiling->first_tile.width, tiling->first_tile.height / rows };
      const TwPrediction prediction = top != NULL ? g_array_index (top, TwPrediction, row) : (TwPrediction) { row };
      g_autofree char *label = tw_document_get_class_name (diagram->document, prediction.index);

      paint_bar (painter, rect, label, prediction.probability, prediction.index == top_prediction.index);
    }
  if (scores != NULL && isfinite (top_prediction.probability))
    {
      g_autofree char *label = tw_document_get_class_name (diagram->document, top_prediction.index);
      g_autofree char *text = g_utf8_strlen (label, -1) <= 2
                                  ? g_strdup_printf ("%s · %.1f%%", label, 100 * top_prediction.probability)
                                  : g_strdup_printf ("%.1f%%", 100 * top_prediction.probability);

      paint_summary_line (painter, diagram_node, text,
                          (TwTextStyle) { 12.5, painter->theme->accent, TW_ALIGN_CENTER, true });
    }
}

static char *
format_queue_element (const TwQueueView *queue, int64_t element)
{
  GString *text = g_string_new (NULL);

  for (int i = 0; i < queue->n_components; i++)
    {
      const TwTensor *const tensor = queue->tensors->pdata[element * queue->n_components + i];
      g_autofree char *component_text =
          tensor->size == 1 ? tw_format_element (tensor, 0, 4) : tw_tensor_to_string (tensor);

      g_string_append_printf (text, "%s%s", i > 0 ? ", " : "", component_text);
    }
  return g_string_free (text, FALSE);
}

/* The front of the queue is at the top. */
static void
paint_queue (const TwPainter *painter, const TwDiagramNode *diagram_node, const TwTiling *tiling)
{
  const TwQueueView *const queue = diagram_node->queue;

  for (int64_t row = 0; row < tiling->count; row++)
    {
      const TwRect tile = tw_tiling_get_tile_rect (tiling, row);
      const bool is_occupied = queue != NULL && row < queue->size;
      const bool is_overflow = is_occupied && row == tiling->count - 1 && queue->size > tiling->count;

      tw_paint_box (painter, tile, 4,
                    is_occupied ? tw_color_mix (painter->theme->node, painter->theme->accent, 0.25)
                                : painter->theme->empty);
      if (is_occupied)
        {
          g_autofree char *text = is_overflow ? g_strdup_printf ("+%" G_GINT64_FORMAT, queue->size - row)
                                              : format_queue_element (queue, row);

          tw_paint_text (painter, text, tw_rect_get_center (tile).x, tw_rect_get_center (tile).y,
                         make_small_text_style (painter->theme->text, tile.width - 4));
        }
    }
}

static void
paint_missing_value (const TwPainter *painter, const TwDiagramNode *diagram_node, const TwTiling *tiling)
{
  const TwPoint center = { tw_rect_get_center (diagram_node->box).x, tiling->first_tile.y + 10 };
  const char *label = NULL;

  tw_paint_empty_tiles (painter, tiling);
  if (diagram_node->heatmap != NULL)
    label = _ ("empty");
  else if (diagram_node->kind == TW_DIAGRAM_NODE_ITEM && tw_node_is (diagram_node->output.node, "Variable"))
    label = _ ("uninitialized");
  else if (diagram_node->kind == TW_DIAGRAM_NODE_ITEM && tw_node_is (diagram_node->output.node, "Placeholder"))
    label = _ ("not fed");
  if (label != NULL)
    tw_paint_text (painter, label, center.x, center.y,
                   make_small_text_style (painter->theme->dim_text, diagram_node->box.width - 8));
}

void
tw_paint_node_preview (const TwPainter *painter, const TwDiagram *diagram, const TwDiagramNode *diagram_node)
{
  const TwTiling tiling = tw_diagram_node_get_tiling (diagram_node);

  if (diagram_node->preview == TW_PREVIEW_NONE || diagram_node->preview == TW_PREVIEW_NOTE)
    return;
  if (diagram_node->preview == TW_PREVIEW_QUEUE)
    paint_queue (painter, diagram_node, &tiling);
  else if (diagram_node->preview == TW_PREVIEW_BARS)
    paint_bars (painter, diagram, diagram_node, &tiling);
  else if (diagram_node->heatmap == NULL || diagram_node->grid.count == 0)
    paint_missing_value (painter, diagram_node, &tiling);
  else if (diagram_node->preview == TW_PREVIEW_IMAGE)
    tw_paint_image (painter, diagram_node->heatmap, tiling.first_tile);
  else
    {
      const TwColorScale scale = tw_diagram_get_scale (diagram, diagram_node);

      tw_paint_heatmap (painter, diagram_node->heatmap, &tiling, &scale, diagram->scale_mode == TW_COLOR_SCALE_CHANNEL);
    }

  if (diagram_node->preview == TW_PREVIEW_FEATURE_MAPS && diagram_node->grid.count > tiling.count)
    {
      g_autofree char *overflow_text =
          g_strconcat ("+", tw_format_count (diagram_node->grid.count - tiling.count).text, NULL);

      paint_summary_line (painter, diagram_node, overflow_text, make_small_text_style (painter->theme->dim_text, 0));
    }
}
