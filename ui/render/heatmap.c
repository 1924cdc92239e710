/* Draws a tensor's planes as heatmaps. */
#include "ui/render/heatmap.h"

#include "engine/core/tensor-elements.h"
#include "engine/core/tensor-literal.h"

#include <complex.h>
#include <math.h>

/* Cell sizes in device pixels. */
constexpr int MIN_NUMBER_CELL_SIZE = 24;
constexpr int MIN_HATCHING_CELL_SIZE = 5;

/* A larger plane is subsampled for its cached image; when zoomed in, its cells are drawn individually instead. */
constexpr int MAX_IMAGE_SIDE = 2048;
constexpr int RGB_PLANE = -1;

/* Outliers are clipped only with at least CLIP_MIN_PLANES planes, or with at least CLIP_MIN_PLANES_IF_LARGE planes
 * and LARGE_ELEMENT_COUNT elements. */
constexpr int CLIP_MIN_PLANES = 64;
constexpr int CLIP_MIN_PLANES_IF_LARGE = 16;
constexpr int LARGE_ELEMENT_COUNT = 20000;

TwHeatmap *
tw_heatmap_new (const TwTensor *tensor, const TwTensorGrid *grid)
{
  TwHeatmap *heatmap = g_new0 (TwHeatmap, 1);

  heatmap->tensor = tw_tensor_ref (tensor);
  heatmap->grid = *grid;
  heatmap->cached_images = g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) cairo_surface_destroy);
  return heatmap;
}

void
tw_heatmap_free (TwHeatmap *heatmap)
{
  g_hash_table_unref (heatmap->cached_images);
  tw_tensor_unref (heatmap->tensor);
  g_free (heatmap);
}

static TwTensor *
create_visible_view (const TwHeatmap *heatmap)
{
  return tw_tensor_new_view (heatmap->tensor, heatmap->grid.first, TW_SHAPE (heatmap->grid.end - heatmap->grid.first));
}

const TwStatistics *
tw_heatmap_get_statistics (TwHeatmap *heatmap)
{
  if (!heatmap->has_statistics)
    {
      g_autoptr (TwTensor) visible_view = create_visible_view (heatmap);

      heatmap->statistics = tw_statistics_compute (visible_view);
    }
  heatmap->has_statistics = true;
  return &heatmap->statistics;
}

double
tw_heatmap_get_scale_limit (TwHeatmap *heatmap)
{
  const TwStatistics *const statistics = tw_heatmap_get_statistics (heatmap);
  const double max_abs = MAX (fabs (statistics->min), fabs (statistics->max));
  const bool clips_outliers =
      heatmap->grid.count >= (statistics->n_finite >= LARGE_ELEMENT_COUNT ? CLIP_MIN_PLANES_IF_LARGE : CLIP_MIN_PLANES);

  if (!clips_outliers || max_abs == 0)
    return max_abs;
  if (heatmap->max_abs == 0)
    {
      g_autoptr (TwTensor) visible_view = create_visible_view (heatmap);
      const double percentile = tw_estimate_abs_percentile_99 (visible_view, max_abs);

      heatmap->max_abs = percentile <= max_abs / 2 ? percentile : max_abs;
    }
  return heatmap->max_abs;
}

static TwColorScale
compute_plane_scale (const TwHeatmap *heatmap, int64_t plane, TwColormap colormap)
{
  double min = 0;
  double max = 0;

  for (TwGridPosition position = { plane }; position.row < heatmap->grid.rows; position.row++)
    for (position.column = 0; position.column < heatmap->grid.columns; position.column++)
      {
        const int64_t index = tw_tensor_grid_get_index (&heatmap->grid, position);
        const double value = index >= 0 ? tw_tensor_get_real (heatmap->tensor, index) : 0;

        min = isfinite (value) ? MIN (min, value) : min;
        max = isfinite (value) ? MAX (max, value) : max;
      }
  return tw_color_scale_from_range (colormap, min, max);
}

static TwColor
get_element_color (const TwHeatmap *heatmap, TwGridPosition position, const TwColorScale *scale, const TwTheme *theme)
{
  TwColor color = 0;

  if (heatmap->tensor->dtype == TW_STRING)
    return theme->empty;
  if (position.plane != RGB_PLANE)
    return tw_color_scale_get_color (
        scale, theme, tw_tensor_get_real (heatmap->tensor, tw_tensor_grid_get_index (&heatmap->grid, position)));
  for (position.plane = 0; position.plane < 3; position.plane++)
    color =
        color << 8
        | (tw_color_scale_get_color (
               scale, theme, tw_tensor_get_real (heatmap->tensor, tw_tensor_grid_get_index (&heatmap->grid, position)))
           & 0xff);
  return color;
}

/* Renders each element as a square of upscale_factor pixels. */
static cairo_surface_t *
make_image (const TwHeatmap *heatmap, int64_t plane, const TwColorScale *scale, const TwTheme *theme,
            int upscale_factor)
{
  const int width = (int) MIN (heatmap->grid.columns * upscale_factor, MAX_IMAGE_SIDE);
  const int height = (int) MIN (heatmap->grid.rows * upscale_factor, MAX_IMAGE_SIDE);
  cairo_surface_t *image = cairo_image_surface_create (CAIRO_FORMAT_ARGB32, width, height);
  unsigned char *const pixels = cairo_image_surface_get_data (image);

  for (int y = 0; pixels != NULL && y < height; y++)
    for (int x = 0; x < width; x++)
      {
        const TwGridPosition position = { plane, y * heatmap->grid.rows / height, x * heatmap->grid.columns / width };
        uint32_t *const row = (uint32_t *) (pixels + (size_t) y * cairo_image_surface_get_stride (image));

        if (tw_tensor_grid_get_index (&heatmap->grid, position) >= 0 || plane == RGB_PLANE)
          row[x] = 0xff000000 | get_element_color (heatmap, position, scale, theme);
      }
  cairo_surface_mark_dirty (image);
  return image;
}

static cairo_surface_t *
get_image (const TwPainter *painter, TwHeatmap *heatmap, int64_t plane, const TwColorScale *scale, bool per_plane)
{
  /* SVG cannot request nearest-neighbor filtering, so its images are upscaled in advance. */
  const bool is_svg = cairo_surface_get_type (cairo_get_target (painter->cr)) == CAIRO_SURFACE_TYPE_SVG;
  const int upscale_factor = is_svg ? (int) CLAMP (256 / MAX (heatmap->grid.rows, heatmap->grid.columns), 1, 32) : 1;

  if (is_svg || painter->theme != heatmap->cached_theme || per_plane != heatmap->cached_per_plane
      || !tw_color_scale_equal (scale, &heatmap->cached_scale))
    g_hash_table_remove_all (heatmap->cached_images);
  heatmap->cached_theme = painter->theme;
  heatmap->cached_per_plane = per_plane;
  heatmap->cached_scale = *scale;

  cairo_surface_t *image = g_hash_table_lookup (heatmap->cached_images, GINT_TO_POINTER (plane));
  if (image == NULL)
    {
      const TwColorScale plane_scale = per_plane ? compute_plane_scale (heatmap, plane, scale->colormap) : *scale;

      image = make_image (heatmap, plane, &plane_scale, painter->theme, upscale_factor);
      g_hash_table_insert (heatmap->cached_images, GINT_TO_POINTER (plane), image);
    }
  return image;
}

static void
paint_image (const TwPainter *painter, cairo_surface_t *image, TwRect rect)
{
  const int width = cairo_image_surface_get_width (image);
  const int height = cairo_image_surface_get_height (image);
  const bool is_downscaled = rect.width * tw_painter_get_zoom (painter) < width;
  cairo_t *const cr = painter->cr;

  if (rect.width <= 0 || rect.height <= 0 || width == 0)
    return;
  cairo_save (cr);
  cairo_translate (cr, rect.x, rect.y);
  cairo_scale (cr, rect.width / width, rect.height / height);
  cairo_set_source_surface (cr, image, 0, 0);
  cairo_pattern_set_filter (cairo_get_source (cr), is_downscaled ? CAIRO_FILTER_GOOD : CAIRO_FILTER_NEAREST);
  cairo_pattern_set_extend (cairo_get_source (cr), CAIRO_EXTEND_PAD);
  cairo_rectangle (cr, 0, 0, width, height);
  cairo_fill (cr);
  cairo_restore (cr);
}

static void
paint_hatching (const TwPainter *painter, TwRect cell)
{
  tw_paint_set_color (painter, 0x000000, 0.55);
  cairo_set_line_width (painter->cr, MIN (cell.width, cell.height) / 12);
  cairo_move_to (painter->cr, cell.x, cell.y);
  cairo_rel_line_to (painter->cr, cell.width, cell.height);
  cairo_move_to (painter->cr, cell.x + cell.width, cell.y);
  cairo_rel_line_to (painter->cr, -cell.width, cell.height);
  cairo_stroke (painter->cr);
}

static void
paint_number (const TwPainter *painter, const TwTensor *tensor, int64_t index, TwRect cell, TwColor color)
{
  /* Text is laid out in device pixels, so that the few font sizes can be cached at any zoom. */
  const double zoom = tw_painter_get_zoom (painter);
  const double available_width = cell.width * zoom - 3;
  g_autofree char *text = tw_format_element (tensor, index, available_width > 75 ? 4 : available_width > 44 ? 3 : 2);
  TwTextStyle style = {
    floor (CLAMP (MIN (MIN (available_width / 3.4, 8 + available_width / 10), cell.height * zoom * 0.62), 8, 24)),
    tw_color_get_contrasting_text (color), TW_ALIGN_CENTER
  };

  /* Larger fonts need a wider gap between adjacent numbers. */
  style.size = MAX (
      7, floor (style.size * MIN (1, (available_width - (style.size - 8) * 0.7) / tw_measure_text (text, style).x)));
  style.width = tw_measure_text (text, style).x > available_width + 3 ? floor (available_width) : 0;
  tw_paint_box (painter, cell, 0, color);
  tw_paint_outline (painter, cell, 0, tw_color_mix (color, style.color, 0.12), 1 / zoom);
  if (style.width > 0 && tensor->dtype != TW_STRING)
    return; /* a truncated number would be misread */
  cairo_save (painter->cr);
  cairo_translate (painter->cr, tw_rect_get_center (cell).x, tw_rect_get_center (cell).y);
  cairo_scale (painter->cr, 1 / zoom, 1 / zoom);
  tw_paint_text (painter, text, 0, 0, style);
  cairo_restore (painter->cr);
}

/* Draws the values of the visible cells, or a cross on those that are not finite. */
static void
paint_cell_overlays (const TwPainter *painter, TwHeatmap *heatmap, const TwTiling *tiling, int64_t plane,
                     const TwColorScale *scale, bool per_plane)
{
  const TwRect visible = tw_painter_get_visible_rect (painter);
  const TwRect first_cell = tw_tiling_get_element_rect (tiling, &heatmap->grid, (TwGridPosition) { plane });
  const double zoom = tw_painter_get_zoom (painter);
  const bool with_numbers =
      first_cell.width * zoom >= MIN_NUMBER_CELL_SIZE && first_cell.height * zoom >= MIN_NUMBER_CELL_SIZE / 2.0;

  if (!with_numbers
      && (first_cell.width * zoom < MIN_HATCHING_CELL_SIZE || tw_heatmap_get_statistics (heatmap)->n_not_finite == 0))
    return;

  const TwColorScale plane_scale = per_plane ? compute_plane_scale (heatmap, plane, scale->colormap) : *scale;
  const int64_t rows =
      MIN (heatmap->grid.rows, (int64_t) ((visible.y + visible.height - first_cell.y) / first_cell.height) + 1);
  const int64_t columns =
      MIN (heatmap->grid.columns, (int64_t) ((visible.x + visible.width - first_cell.x) / first_cell.width) + 1);
  for (TwGridPosition position = { plane, MAX (0, (int64_t) ((visible.y - first_cell.y) / first_cell.height)) };
       position.row < rows; position.row++)
    for (position.column = MAX (0, (int64_t) ((visible.x - first_cell.x) / first_cell.width));
         position.column < columns; position.column++)
      {
        const int64_t index = tw_tensor_grid_get_index (&heatmap->grid, position);
        const TwRect rect = tw_tiling_get_element_rect (tiling, &heatmap->grid, position);

        if (index >= 0 && with_numbers)
          paint_number (painter, heatmap->tensor, index, rect,
                        get_element_color (heatmap, position, &plane_scale, painter->theme));
        else if (index >= 0 && heatmap->tensor->dtype != TW_STRING
                 && !isfinite (tw_tensor_get_real (heatmap->tensor, index)))
          paint_hatching (painter, rect);
      }
}

void
tw_paint_heatmap (const TwPainter *painter, TwHeatmap *heatmap, const TwTiling *tiling, const TwColorScale *scale,
                  bool per_plane)
{
  const TwRect visible = tw_painter_get_visible_rect (painter);

  for (int64_t plane = 0; plane < tiling->count && tiling->first_tile.width > 0; plane++)
    {
      const TwRect tile = tw_tiling_get_tile_rect (tiling, plane);

      if (!tw_rect_intersects (tile, visible))
        continue;
      paint_image (painter, get_image (painter, heatmap, plane, scale, per_plane), tile);
      paint_cell_overlays (painter, heatmap, tiling, plane, scale, per_plane);
      tw_paint_outline (painter, tile, 0, painter->theme->border, 1 / MAX (tw_painter_get_zoom (painter), 1));
    }
}

void
tw_paint_image (const TwPainter *painter, TwHeatmap *heatmap, TwRect rect)
{
  const TwStatistics *const statistics = tw_heatmap_get_statistics (heatmap);
  const TwColorScale scale = tw_color_scale_from_range (TW_COLORMAP_IMAGE, statistics->min, statistics->max);

  if (heatmap->grid.count > 0)
    paint_image (painter, get_image (painter, heatmap, heatmap->grid.count == 3 ? RGB_PLANE : 0, &scale, false), rect);
}

void
tw_paint_empty_tiles (const TwPainter *painter, const TwTiling *tiling)
{
  for (int64_t plane = 0; plane < tiling->count; plane++)
    tw_paint_rounded_path (painter, tw_tiling_get_tile_rect (tiling, plane), 0);
  tw_paint_set_color (painter, painter->theme->empty, 1);
  cairo_fill (painter->cr);
}

char *
tw_format_element (const TwTensor *tensor, int64_t index, int digits)
{
  if (tensor->dtype == TW_STRING)
    return g_strdup (tw_tensor_get_string (tensor, index));
  if (tw_dtype_in (tensor->dtype, TW_FLOATS))
    return g_strdup (tw_format_number (tw_tensor_get_real (tensor, index), digits).text);
  if (!tw_dtype_in (tensor->dtype, TW_COMPLEXES))
    return tw_tensor_element_to_string (tensor, index);

  const TwComplex value = tw_tensor_get_complex (tensor, index);
  return g_strconcat (tw_format_number (creal (value), digits).text, cimag (value) < 0 ? "" : "+",
                      tw_format_number (cimag (value), digits).text, "i", NULL);
}

char *
tw_format_index (const char *name, const TwShape *shape, int64_t index)
{
  GString *text = g_string_new (name);
  int64_t coordinates[TW_MAX_RANK];

  tw_shape_unravel (shape, index, coordinates);
  for (int axis = 0; axis < shape->rank; axis++)
    g_string_append_printf (text, "%s%" G_GINT64_FORMAT, axis == 0 ? "[" : ", ", coordinates[axis]);
  g_string_append (text, shape->rank > 0 ? "]" : "");
  return g_string_free (text, FALSE);
}
