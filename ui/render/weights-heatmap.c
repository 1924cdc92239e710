/* Draws a variable as a heatmap. It is redrawn many times per second during training, so the work per frame is
 * bounded. */
#include "ui/render/weights-heatmap.h"

#include "engine/core/tensor-elements.h"

#include <math.h>

constexpr int MAX_FILTERS = 192;
constexpr int MAX_SHOWN_ELEMENTS = 65536;
constexpr int HISTOGRAM_SAMPLES = 20000;
constexpr int TITLE_HEIGHT = 20;
constexpr int MAX_CELL_SIZE = 52;
constexpr int MAX_CELL_WIDTH = 104;
constexpr int LEGEND_WIDTH = 180;
constexpr int MAX_SHORT_VECTOR_LENGTH = 32;

/* A matrix with such a shape would be drawn as a thin line, so it is split by unit. */
constexpr int TALL_MATRIX_ROW_THRESHOLD = 128;
constexpr int TALL_MATRIX_MAX_COLUMNS = 32;
constexpr int MAX_UNIT_MAPS = 512;
constexpr int UNIT_CAPTION_HEIGHT = 13;

void
tw_weights_heatmap_clear (TwWeightsHeatmap *weights_heatmap)
{
  g_clear_pointer (&weights_heatmap->heatmap, tw_heatmap_free);
}

/* Returns the shape of the feature maps that are flattened and multiplied by variable, or NULL if it is used
 * differently. */
static const TwShape *
find_flattened_shape (const TwNode *variable)
{
  const TwNode *node = variable;

  while ((node = tw_graph_get_node (variable->graph, node->id + 1)) != NULL)
    if (tw_node_is (node, "MatMul") && node->phase == TW_PHASE_FORWARD && node->inputs[1].node == variable
        && !tw_attr_bool (node->attrs, "transpose_b") && tw_node_is (node->inputs[0].node, "Reshape"))
      {
        const TwShape *const shape = &tw_output_get_info (node->inputs[0].node->inputs[0])->shape;

        return shape->rank == 4 && shape->dims[1] > 1 && shape->dims[2] > 1 && shape->dims[3] > 0 ? shape : NULL;
      }
  return NULL;
}

/* Arranges each unit's weights like the feature maps that they multiply, which shows the pattern that the unit
 * detects. Without such maps, or with too many, the weights are wrapped into a square. */
static TwTensorGrid
split_into_units (const TwNode *variable, const TwTensor *kernel)
{
  const int64_t unit_count = kernel->shape.dims[1];
  const TwShape *const feature_map_shape = find_flattened_shape (variable);

  if (feature_map_shape != NULL && kernel->size <= MAX_SHOWN_ELEMENTS
      && feature_map_shape->dims[3] * unit_count <= MAX_UNIT_MAPS)
    {
      const TwShape filters =
          TW_SHAPE (feature_map_shape->dims[1], feature_map_shape->dims[2], feature_map_shape->dims[3], unit_count);

      if (tw_shape_size (&filters) == kernel->size)
        return tw_tensor_grid_from_shape (&filters, TW_LAYOUT_FILTERS, 0);
    }

  const TwTensorGrid square =
      tw_tensor_grid_from_shape (&TW_SHAPE (MIN (kernel->size, MAX_SHOWN_ELEMENTS) / unit_count), TW_LAYOUT_FILTERS, 0);
  return (TwTensorGrid) {
    unit_count, square.rows, square.columns, 0, square.end * unit_count, 1, square.columns * unit_count, unit_count
  };
}

static TwTensorGrid
select_grid (const TwTensor *value)
{
  TwTensorGrid grid = tw_tensor_grid_from_shape (&value->shape, TW_LAYOUT_FILTERS, 0);

  /* Numbers are wider than they are high, so a short vector gets more rows than columns. */
  if (value->shape.rank == 1 && value->size <= MAX_SHORT_VECTOR_LENGTH)
    {
      const int64_t columns = llround (sqrt ((double) value->size / 2));

      return (
          TwTensorGrid) { 1, (value->size + columns - 1) / columns, columns, 0, value->size, value->size, columns, 1 };
    }
  if (value->shape.rank != 2 || grid.rows * grid.columns != value->size)
    return grid;
  grid.rows = CLAMP (MAX_SHOWN_ELEMENTS / grid.columns, 1, grid.rows);
  grid.end = grid.rows * grid.columns;

  /* A tall matrix is transposed, because the panel is wider than it is high. */
  if (grid.rows > 2 * grid.columns)
    return (TwTensorGrid) { 1, grid.columns, grid.rows, 0, grid.end, grid.plane_stride, 1, grid.row_stride };
  return grid;
}

void
tw_weights_heatmap_set_value (TwWeightsHeatmap *weights_heatmap, const TwNode *variable, const TwTensor *value)
{
  if (weights_heatmap->heatmap != NULL && weights_heatmap->heatmap->tensor == value)
    return;
  tw_weights_heatmap_clear (weights_heatmap);
  if (value == NULL || value->size == 0)
    return;

  const TwShape *const shape = &value->shape;
  const bool is_tall_matrix =
      shape->rank == 2 && shape->dims[0] > TALL_MATRIX_ROW_THRESHOLD && shape->dims[1] <= TALL_MATRIX_MAX_COLUMNS;
  const TwTensorGrid grid = is_tall_matrix ? split_into_units (variable, value) : select_grid (value);
  weights_heatmap->n_units = is_tall_matrix ? shape->dims[1] : 0;
  weights_heatmap->heatmap = tw_heatmap_new (value, &grid);
}

TwColorScale
tw_weights_heatmap_get_scale (const TwWeightsHeatmap *weights_heatmap, TwColormap colormap)
{
  const TwStatistics range =
      weights_heatmap->heatmap != NULL ? *tw_heatmap_get_statistics (weights_heatmap->heatmap) : (TwStatistics) {};

  return tw_color_scale_from_range (colormap, range.min, range.max);
}

static TwRect
get_body (TwRect area)
{
  return (TwRect) { area.x, area.y + TITLE_HEIGHT, area.width,
                    MAX (area.height - TITLE_HEIGHT - TW_LEGEND_HEIGHT - 6, 1) };
}

static void
paint_frame (const TwPainter *painter, TwRect area, const char *title, const TwColorScale *scale, double legend_width)
{
  const double x = tw_rect_get_center (area).x;

  tw_paint_text (painter, title, x, area.y + 8,
                 (TwTextStyle) { 12, painter->theme->dim_text, TW_ALIGN_CENTER, .width = area.width + 16 });
  if (scale != NULL)
    tw_paint_legend (
        painter,
        (TwRect) { x - legend_width / 2, area.y + area.height - TW_LEGEND_HEIGHT, legend_width, TW_LEGEND_HEIGHT },
        scale, true);
}

static TwTiling
compute_tiling (const TwWeightsHeatmap *weights_heatmap, TwRect body)
{
  const TwTensorGrid *const grid = &weights_heatmap->heatmap->grid;
  const int64_t count = MIN (grid->count, MAX_FILTERS);

  if (weights_heatmap->n_units > 0)
    return tw_tiling_fit_groups (grid, weights_heatmap->n_units, body, UNIT_CAPTION_HEIGHT, MAX_CELL_SIZE);
  if (weights_heatmap->heatmap->tensor->shape.rank > 2)
    return tw_tiling_fit (grid, count, body, count > 32 ? 2 : 5, 0, MAX_CELL_SIZE);

  /* A vector or matrix is not an image, so its cells need not be square. */
  const TwPoint size = { MIN (body.width, (double) grid->columns * MAX_CELL_WIDTH),
                         MIN (body.height, (double) grid->rows * MAX_CELL_SIZE) };
  return (TwTiling) {
    1, 1, { body.x + (body.width - size.x) / 2, body.y + (body.height - size.y) / 2, size.x, size.y }, size
  };
}

static void
paint_unit_captions (const TwPainter *painter, const TwTiling *tiling)
{
  const TwTextStyle style = { 10.5, painter->theme->dim_text, TW_ALIGN_CENTER };
  g_autofree char *longest_caption = g_strdup_printf (_ ("unit %lld"), (long long) tiling->n_groups - 1);
  const bool is_wide = tw_measure_text (longest_caption, style).x + 4 < tiling->group_step.x;

  for (int64_t unit = 0; unit < tiling->n_groups; unit++)
    {
      const TwRect group = tw_tiling_get_group_rect (tiling, unit);
      g_autofree char *caption = g_strdup_printf (is_wide ? _ ("unit %lld") : "%lld", (long long) unit);

      tw_paint_text (painter, caption, tw_rect_get_center (group).x, group.y - UNIT_CAPTION_HEIGHT / 2.0, style);
    }
}

void
tw_paint_weights_heatmap (const TwPainter *painter, TwWeightsHeatmap *weights_heatmap, TwRect area, const char *title,
                          const TwColorScale *scale, const char *hint)
{
  const TwRect body = get_body (area);

  if (weights_heatmap->heatmap == NULL)
    {
      paint_frame (painter, area, title, NULL, 0);
      tw_paint_box (painter, body, 6, painter->theme->empty);
      tw_paint_text (
          painter, hint, tw_rect_get_center (body).x, tw_rect_get_center (body).y - 6,
          (TwTextStyle) { 12, painter->theme->dim_text, TW_ALIGN_CENTER, .width = body.width - 12, .lines = 3 });
      return;
    }

  weights_heatmap->tiling = compute_tiling (weights_heatmap, body);

  const TwTensorGrid *const grid = &weights_heatmap->heatmap->grid;
  const bool is_complete =
      weights_heatmap->tiling.count == grid->count && grid->end == weights_heatmap->heatmap->tensor->size;
  g_autofree char *partial_title = g_strdup_printf (_ ("%s (the first part)"), title);

  paint_frame (painter, area, is_complete ? title : partial_title, scale, MIN (area.width, LEGEND_WIDTH));
  tw_paint_heatmap (painter, weights_heatmap->heatmap, &weights_heatmap->tiling, scale, false);
  if (weights_heatmap->n_units > 0 && weights_heatmap->tiling.first_tile.width > 0)
    paint_unit_captions (painter, &weights_heatmap->tiling);
}

void
tw_paint_weights_histogram (const TwPainter *painter, const TwWeightsHeatmap *weights_heatmap, TwRect area,
                            const TwColorScale *scale)
{
  if (weights_heatmap->heatmap == NULL)
    return;

  const TwTensor *const value = weights_heatmap->heatmap->tensor;
  const int64_t stride = (value->size / HISTOGRAM_SAMPLES) | 1; /* odd, so that it does not sample only a few columns */
  g_autoptr (TwTensor) samples = tw_tensor_new (TW_FLOAT64, TW_SHAPE (value->size / stride), NULL);
  TwRect body = get_body (area);

  for (int64_t i = 0; samples != NULL && i < samples->size; i++)
    ((double *) samples->data)[i] = tw_tensor_get_real (value, i * stride);
  body.height += 3;
  paint_frame (painter, area, _ ("histogram of the values"), scale, area.width);
  if (samples != NULL)
    tw_paint_histogram (painter, body, samples, scale);
}

int64_t
tw_weights_heatmap_pick (const TwWeightsHeatmap *weights_heatmap, TwPoint point)
{
  TwGridPosition position;

  return weights_heatmap->heatmap != NULL
                 && tw_tiling_pick (&weights_heatmap->tiling, &weights_heatmap->heatmap->grid, point, &position)
             ? tw_tensor_grid_get_index (&weights_heatmap->heatmap->grid, position)
             : -1;
}

int64_t
tw_weights_heatmap_offset_index (const TwWeightsHeatmap *weights_heatmap, int64_t index, TwGridPosition offset)
{
  const TwTensorGrid *const grid = weights_heatmap->heatmap != NULL ? &weights_heatmap->heatmap->grid : NULL;
  TwGridPosition position;

  if (grid == NULL)
    return -1;
  if (!tw_tensor_grid_find_position (grid, index, &position))
    return grid->first;

  const int64_t new_index = tw_tensor_grid_get_index (
      grid, (TwGridPosition) { CLAMP (position.plane + offset.plane, 0, grid->count - 1),
                               CLAMP (position.row + offset.row, 0, grid->rows - 1),
                               CLAMP (position.column + offset.column, 0, grid->columns - 1) });
  return new_index >= 0 ? new_index : index;
}
