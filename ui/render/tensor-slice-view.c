/* The view of a node's tensor in the Feature Maps pane. */
#include "ui/render/tensor-slice-view.h"

#include "ui/render/feature-map-grid.h"
#include "ui/render/image-export.h"
#include "ui/render/node-preview.h"

#define SLIDE_SIZE ((TwPoint) { 960, 540 })
constexpr int SLIDE_MARGIN = 36;
constexpr int SLIDE_CAPTION_SIZE = 13;

typedef struct
{
  int64_t plane; /* of the slice */
  double activity;
  bool is_dead;
} ChannelScore;

/* A slice of images or filters keeps that layout as long as its height and width axes are not indexed away. */
static bool
preserves_spatial_axes (const TwTensorSlice *slice, TwTensorGridLayout layout)
{
  const int height_axis = layout == TW_LAYOUT_FILTERS ? 0 : 1;

  return slice->full_shape.rank == 4 && !slice->is_indexed[height_axis] && !slice->is_indexed[height_axis + 1];
}

static bool
has_channels (const TwTensorSliceView *slice_view)
{
  return slice_view->layout == TW_LAYOUT_SAMPLES && preserves_spatial_axes (&slice_view->slice, slice_view->layout);
}

static TwShape
get_view_shape (const TwTensorSlice *slice, TwTensorGridLayout layout)
{
  const TwShape shape = tw_slice_get_shape (slice);

  if (preserves_spatial_axes (slice, layout))
    return slice->sizes;
  /* A rank-4 result would be interpreted as a batch of images. */
  return shape.rank == 4 ? TW_SHAPE (shape.dims[0] * shape.dims[1], shape.dims[2], shape.dims[3]) : shape;
}

static int
compare_channel_scores (gconstpointer a, gconstpointer b)
{
  return (((const ChannelScore *) a)->activity < ((const ChannelScore *) b)->activity)
         - (((const ChannelScore *) a)->activity > ((const ChannelScore *) b)->activity);
}

static void
sort_channels (TwTensorSliceView *slice_view, const TwActivationStatistics *statistics)
{
  const TwTensorSlice *const slice = &slice_view->slice;

  slice_view->channel_scores = g_array_new (FALSE, FALSE, sizeof (ChannelScore));
  slice_view->has_dataset_statistics = statistics->n_samples > 1;
  for (int64_t plane = 0; plane < slice->sizes.dims[3]; plane++)
    {
      const TwChannelStatistics *const channel = &statistics->channels[slice->starts[3] + plane * slice->steps[3]];
      const ChannelScore score = { plane, channel->mean_activation, channel->n_patches == 0 };

      g_array_append_val (slice_view->channel_scores, score);
    }
  g_array_sort (slice_view->channel_scores, compare_channel_scores);
}

static TwTensor *
gather_slice (const TwTensorSliceView *slice_view, const TwTensor *value, TwShape shape, GError **error)
{
  if (slice_view->is_full_tensor)
    return tw_tensor_ref (value);

  TwTensor *sliced = tw_tensor_new (value->dtype, shape, error);
  for (int64_t i = 0; sliced != NULL && i < sliced->size; i++)
    tw_tensor_copy_elements (sliced, i, value, tw_tensor_slice_view_to_tensor (slice_view, i), 1);
  return sliced;
}

TwTensorSliceView *
tw_tensor_slice_view_new (const TwDiagram *diagram, const TwDiagramNode *diagram_node, const char *slice,
                          const TwActivationStatistics *statistics)
{
  TwTensorSliceView *slice_view = g_new0 (TwTensorSliceView, 1);

  slice_view->layout = tw_diagram_node_get_layout (diagram_node);
  slice_view->grid = tw_tensor_grid_from_shape (&diagram_node->shape, slice_view->layout, diagram->sample);
  slice_view->is_full_tensor = true;
  if (diagram_node->heatmap == NULL)
    return slice_view;

  const TwTensor *const value = diagram_node->heatmap->tensor;
  if (!tw_slice_parse (slice, &value->shape, &slice_view->slice, &slice_view->error))
    (void) tw_slice_parse ("", &value->shape, &slice_view->slice, NULL);
  if (statistics != NULL && has_channels (slice_view) && statistics->n_channels == value->shape.dims[3])
    sort_channels (slice_view, statistics);
  slice_view->is_full_tensor =
      slice_view->channel_scores == NULL && tw_shape_equal (&slice_view->slice.sizes, &value->shape);

  const TwShape shape =
      slice_view->is_full_tensor ? value->shape : get_view_shape (&slice_view->slice, slice_view->layout);
  g_autoptr (TwTensor) sliced =
      gather_slice (slice_view, value, shape, slice_view->error == NULL ? &slice_view->error : NULL);
  slice_view->grid = tw_tensor_grid_from_shape (&shape, slice_view->layout, diagram->sample);
  slice_view->heatmap = sliced != NULL ? tw_heatmap_new (sliced, &slice_view->grid) : NULL;
  return slice_view;
}

TwTensorSliceView *
tw_tensor_slice_view_copy (const TwTensorSliceView *slice_view)
{
  TwTensorSliceView *copy = g_memdup2 (slice_view, sizeof *slice_view);

  copy->heatmap = slice_view->heatmap != NULL ? tw_heatmap_new (slice_view->heatmap->tensor, &slice_view->grid) : NULL;
  copy->error = slice_view->error != NULL ? g_error_copy (slice_view->error) : NULL;
  copy->channel_scores = slice_view->channel_scores != NULL ? g_array_ref (slice_view->channel_scores) : NULL;
  return copy;
}

void
tw_tensor_slice_view_free (TwTensorSliceView *slice_view)
{
  g_clear_pointer (&slice_view->heatmap, tw_heatmap_free);
  g_clear_pointer (&slice_view->channel_scores, g_array_unref);
  g_clear_error (&slice_view->error);
  g_free (slice_view);
}

int64_t
tw_tensor_slice_view_to_tensor (const TwTensorSliceView *slice_view, int64_t index)
{
  if (index < 0 || slice_view->is_full_tensor)
    return index;
  if (slice_view->channel_scores != NULL)
    index += g_array_index (slice_view->channel_scores, ChannelScore, index % slice_view->channel_scores->len).plane
             - index % slice_view->channel_scores->len;
  return tw_slice_to_tensor_index (&slice_view->slice, index);
}

int64_t
tw_tensor_slice_view_from_tensor (const TwTensorSliceView *slice_view, int64_t index)
{
  const GArray *const channel_scores = slice_view->channel_scores;

  index = slice_view->heatmap != NULL ? tw_slice_from_tensor_index (&slice_view->slice, index) : -1;
  for (guint rank = 0; index >= 0 && channel_scores != NULL && rank < channel_scores->len; rank++)
    if (g_array_index (channel_scores, ChannelScore, rank).plane == index % channel_scores->len)
      return index - index % channel_scores->len + rank;
  return index;
}

/* A feature map is captioned with its channel, and any other plane with the index of its first element. */
static char *
format_caption (const TwTensorSliceView *slice_view, int64_t plane, bool is_wide)
{
  const int64_t first = tw_tensor_slice_view_to_tensor (
      slice_view, tw_tensor_grid_get_index (&slice_view->grid, (TwGridPosition) { plane }));

  if (!has_channels (slice_view))
    return tw_format_index ("", &slice_view->slice.full_shape, first);
  return g_strdup_printf (is_wide ? _ ("map %lld") : "%lld",
                          (long long) (first % slice_view->slice.full_shape.dims[3]));
}

/* A tile that is too small for label gets a diagonal line instead, or a cross if is_crossed. */
static void
paint_channel_marker (const TwPainter *painter, TwRect tile, const char *label, TwTextStyle style, bool is_crossed)
{
  tw_paint_outline (painter, tile, 0, style.color, 1.5);
  if (tw_measure_text (label, style).x < tile.width)
    {
      /* At the bottom, because the pinned element is often in the center. */
      tw_paint_text (painter, label, tw_rect_get_center (tile).x,
                     MAX (tile.y + tile.height - 0.8 * style.size, tw_rect_get_center (tile).y), style);
      return;
    }
  cairo_move_to (painter->cr, tile.x, tile.y + tile.height);
  cairo_line_to (painter->cr, tile.x + tile.width, tile.y);
  if (is_crossed)
    {
      cairo_move_to (painter->cr, tile.x, tile.y);
      cairo_line_to (painter->cr, tile.x + tile.width, tile.y + tile.height);
    }
  tw_paint_set_color (painter, style.color, 1);
  cairo_set_line_width (painter->cr, 1);
  cairo_stroke (painter->cr);
}

static bool
is_ablated (const TwDiagram *diagram, const TwDiagramNode *diagram_node, const TwTensorSliceView *slice_view,
            int64_t plane)
{
  const TwDebugState *const debug_state = diagram->snapshot != NULL ? diagram->snapshot->debug_state : NULL;
  const int64_t first = tw_tensor_slice_view_to_tensor (
      slice_view, tw_tensor_grid_get_index (&slice_view->grid, (TwGridPosition) { plane }));

  return debug_state != NULL && debug_state->debug_config->display_mode == TW_SHOW_AFTER && first >= 0
         && has_channels (slice_view) && diagram_node->heatmap != NULL && diagram_node->heatmap->tensor->size > 0
         && tw_debug_config_find_zero_override (debug_state->debug_config, diagram_node->output,
                                                tw_index_range_for_channel (diagram_node->heatmap->tensor, first))
                >= 0;
}

void
tw_paint_tensor_slice_view (const TwPainter *painter, const TwDiagram *diagram, const TwDiagramNode *diagram_node,
                            const TwTensorSliceView *slice_view, const TwTiling *tiling, double caption_size)
{
  const TwRect visible = tw_rect_inflate (tw_painter_get_visible_rect (painter), 2 * caption_size);
  const TwColorScale scale = tw_diagram_get_scale (diagram, diagram_node);
  const TwTextStyle ablated_style = { caption_size, painter->theme->warning, TW_ALIGN_CENTER, true };
  const TwTextStyle inactive_style = { caption_size, painter->theme->dim_text, TW_ALIGN_CENTER, true };
  const TwTextStyle dead_style = { caption_size, painter->theme->error, TW_ALIGN_CENTER, true };

  if (slice_view->is_full_tensor || slice_view->heatmap == NULL)
    tw_paint_feature_map_grid (painter, diagram, diagram_node, slice_view->heatmap, tiling, caption_size);
  else
    tw_paint_heatmap (painter, slice_view->heatmap, tiling, &scale, diagram->scale_mode == TW_COLOR_SCALE_CHANNEL);
  for (int64_t plane = 0; slice_view->heatmap != NULL && (!slice_view->is_full_tensor || has_channels (slice_view))
                          && plane < tiling->count;
       plane++)
    {
      const TwRect tile = tw_tiling_get_tile_rect (tiling, plane);

      if (!tw_rect_intersects (tile, visible))
        continue;
      if (!slice_view->is_full_tensor)
        {
          g_autofree char *caption = format_caption (slice_view, plane, tile.width > 4.5 * caption_size);

          tw_paint_feature_map_caption (painter, tiling, plane, caption, caption_size);
        }
      if (is_ablated (diagram, diagram_node, slice_view, plane))
        paint_channel_marker (painter, tile, _ ("ablated"), ablated_style, true);
      else if (slice_view->channel_scores != NULL
               && g_array_index (slice_view->channel_scores, ChannelScore, plane).is_dead)
        paint_channel_marker (painter, tile, slice_view->has_dataset_statistics ? _ ("dead") : _ ("inactive"),
                              slice_view->has_dataset_statistics ? dead_style : inactive_style, false);
    }
}

char *
tw_tensor_slice_view_describe (const TwTensorSliceView *slice_view, const TwDiagramNode *diagram_node)
{
  g_autofree char *size = tw_feature_map_grid_describe (diagram_node);
  const TwShape shape = tw_slice_get_shape (&slice_view->slice);
  long long dead_count = 0;

  if (slice_view->is_full_tensor)
    return g_strdup_printf ("%s · %s", diagram_node->title, size);
  if (slice_view->channel_scores == NULL)
    return g_strdup_printf (_ ("%s · a slice %s of %s"), diagram_node->title, tw_shape_format (&shape).text,
                            tw_shape_format (&slice_view->slice.full_shape).text);
  for (guint i = 0; i < slice_view->channel_scores->len; i++)
    dead_count += g_array_index (slice_view->channel_scores, ChannelScore, i).is_dead;
  return g_strdup_printf (slice_view->has_dataset_statistics ? _ ("%s · most active in the data first · dead: %lld")
                                                             : _ ("%s · most active here first · inactive: %lld"),
                          diagram_node->title, dead_count);
}

typedef struct
{
  const TwDiagram *diagram;
  const TwDiagramNode *node;
  const TwTensorSliceView *slice_view;
} Slide;

static void
draw_slide (const TwPainter *painter, gconstpointer data)
{
  const Slide *const slide = data;
  const TwRect area = { SLIDE_MARGIN, 76, SLIDE_SIZE.x - 2 * SLIDE_MARGIN, SLIDE_SIZE.y - 76 - 2 * SLIDE_MARGIN };
  const TwTiling tiling = tw_feature_map_grid_layout (&slide->slice_view->grid, area, SLIDE_CAPTION_SIZE);
  const TwColorScale scale = tw_diagram_get_scale (slide->diagram, slide->node);
  g_autofree char *title = tw_tensor_slice_view_describe (slide->slice_view, slide->node);

  tw_paint_text (painter, title, area.x, SLIDE_MARGIN + 4,
                 (TwTextStyle) { 26, painter->theme->text, .bold = true, .width = area.width });
  tw_paint_tensor_slice_view (painter, slide->diagram, slide->node, slide->slice_view, &tiling, SLIDE_CAPTION_SIZE);
  tw_paint_legend (painter, (TwRect) { area.x + area.width - 320, area.y + area.height + 24, 320, TW_LEGEND_HEIGHT },
                   &scale, slide->diagram->scale_mode != TW_COLOR_SCALE_CHANNEL);
}

bool
tw_export_tensor_slice_view (const char *path, const TwDiagram *diagram, const TwDiagramNode *diagram_node,
                             const TwTensorSliceView *slice_view, GError **error)
{
  if (slice_view->is_full_tensor)
    return tw_export_feature_map_grid (path, diagram, diagram_node, NULL, error);
  return tw_export_drawing (path, SLIDE_SIZE, draw_slide, &(Slide) { diagram, diagram_node, slice_view }, error);
}
