/* Figure components: grids of numbers, and maps with an outlined patch. */
#include "engine/lowering/network.h"
#include "ui/render/explanation/figure-private.h"
#include "ui/render/heatmap.h"

#include <math.h>

constexpr int NUMBER_HEIGHT = 13;
constexpr int MAX_CELL_SIZE = 46;
constexpr int SCALAR_CELL_WIDTH = 76;

/* A larger grid is subsampled, so that the cost is independent of the image size. */
constexpr int MAX_SAMPLES = 160;

static bool
is_weights (TwOutput output)
{
  while (tw_node_is (output.node, "Identity"))
    output = output.node->inputs[0];
  return tw_output_get_info (output)->resource != NULL;
}

TwColormap
tw_figure_select_colormap (const TwExplanationFigure *figure, TwOutput output)
{
  if (output.node->phase == TW_PHASE_BACKWARD)
    return TW_COLORMAP_GRADIENTS;
  if (is_weights (output))
    return TW_COLORMAP_WEIGHTS;
  return tw_output_get_info (output)->shape.rank == 4
                 && tw_output_equal (output, figure->trace->snapshot->lowering->signature.input)
             ? TW_COLORMAP_IMAGE
             : TW_COLORMAP_ACTIVATIONS;
}

static TwTensorGrid
get_operand_grid (TwElementValue operand)
{
  const TwShape *const shape = &operand.tensor->shape;
  const TwOutput output = operand.element.output;
  const TwOutput forward = tw_explain_find_forward (output);
  const bool is_filter = is_weights (output) || (forward.node != NULL && is_weights (forward));
  const int64_t sample = shape->rank == 4 ? operand.element.index / (operand.tensor->size / shape->dims[0]) : 0;

  return tw_tensor_grid_from_shape (shape, is_filter ? TW_LAYOUT_FILTERS : TW_LAYOUT_SAMPLES, sample);
}

TwTensorGrid
tw_figure_get_tensor_grid (const TwExplanationFigure *figure)
{
  return get_operand_grid (figure->trace->subject);
}

TwPatch
tw_figure_locate_element (TwElementValue operand)
{
  const TwTensorGrid grid = get_operand_grid (operand);
  TwGridPosition position = {};

  tw_tensor_grid_find_position (&grid, operand.element.index, &position);
  operand.element.index = tw_tensor_grid_get_index (&grid, (TwGridPosition) { position.plane });
  return (TwPatch) { operand,
                     { position.row, 1, 1, grid.rows, grid.row_stride },
                     { position.column, 1, 1, grid.columns, grid.column_stride } };
}

static TwGridElement
get_from_patch (const void *patch, int64_t row, int64_t column, double *value)
{
  const TwElementValue operand = tw_patch_get (patch, row, column);

  if (operand.tensor == NULL)
    return TW_GRID_PADDING;
  *value = tw_element_value_get (operand);
  return operand.tensor->dtype != TW_STRING ? TW_GRID_VALUE : TW_GRID_EMPTY;
}

TwColorScale
tw_grid_compute_scale (const TwGrid *grid, TwColormap colormap)
{
  double min = 0;
  double max = 0;

  for (int64_t row = 0; row < grid->rows; row += 1 + grid->rows / MAX_SAMPLES)
    for (int64_t column = 0; column < grid->columns; column += 1 + grid->columns / MAX_SAMPLES)
      {
        double value = 0;

        if (grid->get (grid->data, row, column, &value) == TW_GRID_VALUE && isfinite (value))
          {
            min = MIN (min, value);
            max = MAX (max, value);
          }
      }
  return tw_color_scale_from_range (colormap, min, max);
}

TwGrid
tw_figure_make_patch_grid (const TwExplanationFigure *figure, const TwPatch *patch)
{
  const TwPatch map = tw_patch_expand_to_feature_map (patch);
  const TwGrid full_grid = { map.y.count, map.x.count, get_from_patch, &map };

  return (
      TwGrid) { patch->y.count, patch->x.count, get_from_patch, patch,
                tw_grid_compute_scale (&full_grid, tw_figure_select_colormap (figure, patch->corner.element.output)) };
}

static TwRect
get_cell_rect (TwRect rect, const TwGrid *grid, TwGridPosition position)
{
  return tw_tiling_get_element_rect (&(TwTiling) { 1, 1, rect }, &(TwTensorGrid) { 1, grid->rows, grid->columns },
                                     position);
}

static void
paint_image (const TwPainter *painter, TwRect rect, const TwGrid *grid)
{
  const double zoom = tw_painter_get_zoom (painter);
  const int width = (int) MIN (grid->columns, (int64_t) MIN (MAX_SAMPLES, ceil (rect.width * zoom)));
  const int height = (int) MIN (grid->rows, (int64_t) MIN (MAX_SAMPLES, ceil (rect.height * zoom)));
  cairo_surface_t *image = cairo_image_surface_create (CAIRO_FORMAT_RGB24, width, height);
  uint32_t *const pixels = (uint32_t *) cairo_image_surface_get_data (image);

  for (int y = 0; pixels != NULL && y < height; y++)
    for (int x = 0; x < width; x++)
      {
        double value = 0;
        const TwGridElement kind = grid->get (grid->data, y * grid->rows / height, x * grid->columns / width, &value);

        pixels[y * width + x] = kind == TW_GRID_VALUE ? tw_color_scale_get_color (&grid->scale, painter->theme, value)
                                : kind == TW_GRID_PADDING ? painter->theme->border
                                                          : painter->theme->page;
      }
  cairo_surface_mark_dirty (image);
  cairo_save (painter->cr);
  cairo_translate (painter->cr, rect.x, rect.y);
  cairo_scale (painter->cr, rect.width / width, rect.height / height);
  cairo_set_source_surface (painter->cr, image, 0, 0);
  cairo_pattern_set_filter (cairo_get_source (painter->cr), CAIRO_FILTER_NEAREST);
  cairo_pattern_set_extend (cairo_get_source (painter->cr), CAIRO_EXTEND_PAD);
  cairo_rectangle (painter->cr, 0, 0, width, height);
  cairo_fill (painter->cr);
  cairo_restore (painter->cr);
  cairo_surface_destroy (image);
}

static void
paint_padding (const TwPainter *painter, TwRect cell, const char *text, double size)
{
  cairo_t *const cr = painter->cr;

  tw_paint_box (painter, cell, 0, painter->theme->page);
  cairo_save (cr);
  cairo_rectangle (cr, cell.x, cell.y, cell.width, cell.height);
  cairo_clip (cr);
  for (int offset = 0; offset < cell.width + cell.height; offset += 6)
    {
      cairo_move_to (cr, cell.x + offset, cell.y);
      cairo_rel_line_to (cr, -cell.height, cell.height);
    }
  tw_paint_set_color (painter, painter->theme->border, 1);
  cairo_set_line_width (cr, 1);
  cairo_stroke (cr);
  cairo_restore (cr);
  if (text != NULL)
    tw_paint_text (painter, text, tw_rect_get_center (cell).x, tw_rect_get_center (cell).y,
                   (TwTextStyle) { size, painter->theme->dim_text, TW_ALIGN_CENTER });
}

/* Cells fit two decimals, so uniformly tiny or huge numbers are scaled by a common power of ten. */
static double
select_unit (const TwGrid *grid)
{
  const double max_abs = MAX (fabs (grid->scale.low), fabs (grid->scale.high));

  return max_abs < 0.05 || max_abs >= 1e4 ? pow (10, floor (log10 (max_abs))) : 1;
}

static void
paint_numbers (TwExplanationFigure *figure, TwRect rect, const TwGrid *grid, double unit)
{
  const TwPainter *const painter = figure->painter;

  for (TwGridPosition position = {}; position.row < grid->rows; position.row++)
    for (position.column = 0; position.column < grid->columns; position.column++)
      {
        const TwRect cell = get_cell_rect (rect, grid, position);
        const double size = floor (2 * MIN (14, MIN (cell.width / 2.75, cell.height * 0.75))) / 2;
        const int decimals = cell.width >= MAX_CELL_SIZE - 1 ? 3 : 2;
        double value = 0;
        const TwGridElement kind = grid->get (grid->data, position.row, position.column, &value);
        const TwColor color = tw_color_scale_get_color (&grid->scale, painter->theme, value);
        const double rounded = round (value / unit * pow (10, decimals)) / pow (10, decimals);

        if (kind == TW_GRID_PADDING)
          paint_padding (painter, cell, grid->padding_label, size);
        if (kind != TW_GRID_VALUE)
          continue;
        tw_paint_box (painter, cell, 0, color);
        tw_paint_outline (painter, cell, 0, tw_color_mix (color, tw_color_get_contrasting_text (color), 0.12), 1);
        tw_figure_paint_label (figure, tw_format_number (rounded, decimals + (fabs (rounded) >= 1)).text, cell,
                               (TwTextStyle) { size, tw_color_get_contrasting_text (color), TW_ALIGN_CENTER });
      }
}

void
tw_figure_paint_grid (TwExplanationFigure *figure, TwRect rect, const TwGrid *grid, const char *caption)
{
  const TwRect cell = get_cell_rect (rect, grid, (TwGridPosition) {});
  const bool has_numbers = caption != NULL && cell.width >= TW_NUMBER_WIDTH - 2 && cell.height >= NUMBER_HEIGHT;
  const double unit = has_numbers ? select_unit (grid) : 1;

  if (has_numbers)
    paint_numbers (figure, rect, grid, unit);
  else
    paint_image (figure->painter, rect, grid);
  tw_paint_outline (figure->painter, rect, 0, figure->painter->theme->border, 1);
  if (caption != NULL)
    /* Translators: a caption, and the unit that the numbers under it are in, as in “products (× 0.001)”. */
    tw_figure_paint_caption (
        figure, rect, unit == 1 ? caption : tw_derivation_printf (&figure->derivation, _ ("%s (× %g)"), caption, unit));
}

static void
paint_highlight (const TwPainter *painter, TwRect rect, TwColor color)
{
  tw_paint_outline (painter, rect, 0, painter->theme->page, 3.5);
  tw_paint_outline (painter, rect, 0, color, 2);
}

void
tw_figure_outline_operand (TwExplanationFigure *figure, TwRect rect, const TwPatch *patch, TwElementValue operand,
                           TwColor color)
{
  const TwGrid grid = { patch->y.count, patch->x.count };

  for (TwGridPosition position = {}; operand.tensor != NULL && position.row < grid.rows; position.row++)
    for (position.column = 0; position.column < grid.columns; position.column++)
      if (tw_element_ref_equal (tw_patch_get (patch, position.row, position.column).element, operand.element))
        paint_highlight (figure->painter, get_cell_rect (rect, &grid, position), color);
}

double
tw_figure_measure_window (const TwPatch *patch, double height)
{
  const double columns = (double) patch->x.count;

  return columns <= 8 ? MAX (columns * MAX (TW_NUMBER_WIDTH, MIN (height / (double) patch->y.count, 60)), 80) : height;
}

static TwPoint
compute_map_size (const TwPatch *patch, double height)
{
  const double rows = (double) patch->y.size;
  const double columns = (double) patch->x.size;
  const double cell = MIN (MAX_CELL_SIZE, height / rows);

  if (rows * columns == 1)
    return (TwPoint) { SCALAR_CELL_WIDTH, MIN (height, 40) };
  if (columns <= 4 && cell >= NUMBER_HEIGHT)
    return (TwPoint) { columns * MAX (cell, TW_NUMBER_WIDTH + 2), rows * MIN (cell, 40) };
  if (columns * cell <= 1.6 * height)
    return (TwPoint) { MAX (columns * cell, 0.3 * height), rows * cell };
  return (TwPoint) { 1.6 * height, MAX (1.6 * height * rows / columns, 0.25 * height) };
}

double
tw_figure_measure_map (const TwPatch *patch, double height)
{
  return MAX (compute_map_size (patch, height).x, SCALAR_CELL_WIDTH);
}

static TwRect
fit_map (const TwPatch *patch, TwRect panel)
{
  const TwPoint size = compute_map_size (patch, panel.height);
  const double scale = MIN (1, panel.width / size.x);

  return (TwRect) { round (panel.x + (panel.width - size.x * scale) / 2),
                    round (panel.y + (panel.height - size.y * scale) / 2), round (size.x * scale),
                    round (size.y * scale) };
}

static const char *
format_map_name (TwExplanationFigure *figure, const TwPatch *patch)
{
  const char *const name = tw_derivation_format_name (&figure->derivation, patch->corner.element.output);
  const TwTensorGrid grid = get_operand_grid (patch->corner);
  TwGridPosition position = {};

  tw_tensor_grid_find_position (&grid, patch->corner.element.index, &position);
  return grid.count > 1
             ? tw_derivation_printf (&figure->derivation, _ ("%s, map %lld"), name, (long long) position.plane)
             : name;
}

static void
outline_patch (TwExplanationFigure *figure, TwRect rect, const TwGrid *grid, const TwPatch *patch)
{
  const TwGridPosition last = { 0, patch->y.origin + (patch->y.count - 1) * patch->y.step,
                                patch->x.origin + (patch->x.count - 1) * patch->x.step };
  const TwRect from = get_cell_rect (rect, grid, (TwGridPosition) { 0, patch->y.origin, patch->x.origin });
  const TwRect to = get_cell_rect (rect, grid, last);

  /* The part that extends into the padding is clipped to a few pixels, and entirely at the top, where the caption
   * is. */
  const TwRect clip_rect = { rect.x - 3, rect.y, rect.width + 6, rect.height + 3 };

  paint_highlight (
      figure->painter,
      tw_rect_inflate (tw_rect_from_corners ((TwPoint) { MAX (from.x, clip_rect.x), MAX (from.y, clip_rect.y) },
                                             (TwPoint) { MIN (to.x + to.width, clip_rect.x + clip_rect.width),
                                                         MIN (to.y + to.height, clip_rect.y + clip_rect.height) }),
                       from.width < 6 ? 1 : 0),
      figure->painter->theme->pin);
}

/* During the Slide animation, elements after last_revealed_index are empty. */
typedef struct
{
  TwPatch map;
  int64_t last_revealed_index;
} RevealedMap;

static TwGridElement
get_from_map (const void *data, int64_t row, int64_t column, double *value)
{
  const RevealedMap *const map = data;

  if (row * map->map.x.count + column > map->last_revealed_index)
    return TW_GRID_EMPTY;
  return get_from_patch (&map->map, row, column, value) == TW_GRID_VALUE ? TW_GRID_VALUE : TW_GRID_EMPTY;
}

static void
paint_map (TwExplanationFigure *figure, TwRect panel, const TwPatch *patch, const char *caption,
           TwFigureHitKind hit_kind)
{
  const TwRect rect = fit_map (patch, panel);
  const bool is_filling = hit_kind == TW_HIT_NEIGHBOR && figure->is_sliding;
  const RevealedMap map = { tw_patch_expand_to_feature_map (patch),
                            is_filling ? patch->y.origin * patch->x.size + patch->x.origin : INT64_MAX };
  TwGrid grid = tw_figure_make_patch_grid (figure, &map.map);

  caption = caption != NULL ? caption : format_map_name (figure, patch);
  grid.get = get_from_map;
  grid.data = &map;
  if (grid.rows * grid.columns == 1)
    {
      const TwTextSpan value = tw_text_span_from_operand (&figure->derivation, patch->corner, TW_SIGNIFICANT_DIGITS);

      tw_figure_paint_chip (figure, rect, (TwTextSpan) { value.text }, figure->painter->theme->empty);
      tw_figure_paint_caption (figure, rect, caption);
    }
  else
    tw_figure_paint_grid (figure, rect, &grid, caption);
  outline_patch (figure, rect, &grid, patch);
  tw_figure_add_patch_region (figure, rect, &map.map, hit_kind);
}

void
tw_figure_paint_map (TwExplanationFigure *figure, TwRect panel, const TwPatch *patch, const char *caption)
{
  paint_map (figure, panel, patch, caption, TW_HIT_OPERAND);
}

void
tw_figure_paint_subject (TwExplanationFigure *figure, TwRect panel)
{
  const TwPatch patch = tw_figure_locate_element (figure->trace->subject);

  paint_map (figure, panel, &patch, NULL, TW_HIT_NEIGHBOR);
}

double
tw_figure_measure_subject (const TwExplanationFigure *figure, double height)
{
  const TwPatch patch = tw_figure_locate_element (figure->trace->subject);

  return tw_figure_measure_map (&patch, height);
}

void
tw_figure_paint_chip (TwExplanationFigure *figure, TwRect rect, TwTextSpan span, TwColor color)
{
  tw_paint_box (figure->painter, rect, 3, color);
  tw_paint_outline (figure->painter, rect, 3, tw_color_mix (color, tw_color_get_contrasting_text (color), 0.15), 1);
  tw_figure_paint_label (
      figure, span.text, tw_rect_inflate (rect, -2),
      (TwTextStyle) { rect.height >= 30 ? 15 : 12, tw_color_get_contrasting_text (color), TW_ALIGN_CENTER });
  if (span.operand.tensor != NULL)
    tw_figure_add_operand_region (figure, rect, span.operand);
}
