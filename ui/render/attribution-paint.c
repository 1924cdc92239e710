/* Draws attribution maps and top activating patches. */
#include "ui/render/attribution-paint.h"

#include <math.h>

constexpr int GAP = 12;
constexpr int CAPTION_HEIGHT = 17;
constexpr int ROW_LABEL_WIDTH = 64;

/* Lightness increases monotonically, so the colormap is readable with color blindness. */
static const TwColor heat_colormap[] = { 0x14093c, 0x6b1a70, 0xc8404c, 0xf7901e, 0xfdf5a4 };

static TwColor
get_heat_color (double fraction)
{
  const size_t last = G_N_ELEMENTS (heat_colormap) - 1;
  const double stop = CLAMP (fraction, 0, 1) * (double) last;
  const size_t lower_stop = MIN ((size_t) stop, last - 1);

  return tw_color_mix (heat_colormap[lower_stop], heat_colormap[lower_stop + 1], stop - (double) lower_stop);
}

/* Returns the largest rectangle in area with the aspect ratio of columns to rows. */
static TwRect
fit_aspect_ratio (int64_t rows, int64_t columns, TwRect area)
{
  return tw_tiling_fit (&(TwTensorGrid) { 1, rows, columns }, 1, area, 0, 0, area.width).first_tile;
}

static void
paint_input_image (const TwPainter *painter, const TwTensor *image, TwRect rect)
{
  const TwTensorGrid grid = tw_tensor_grid_from_shape (&image->shape, TW_LAYOUT_SAMPLES, 0);
  g_autoptr (TwHeatmap) heatmap = tw_heatmap_new (image, &grid);

  tw_paint_image (painter, heatmap, rect);
}

static void
paint_heat_overlay (const TwPainter *painter, const TwTensor *map, TwRect rect, cairo_filter_t filter, double alpha)
{
  const int height = (int) map->shape.dims[0];
  const int width = (int) map->shape.dims[1];
  const double max_value = MAX (tw_statistics_compute (map).max, G_MINDOUBLE);
  cairo_surface_t *image = cairo_image_surface_create (CAIRO_FORMAT_RGB24, width, height);
  uint32_t *const pixels = (uint32_t *) cairo_image_surface_get_data (image);

  for (int64_t i = 0; pixels != NULL && i < map->size; i++)
    pixels[i] = isfinite (tw_tensor_get_real (map, i)) ? get_heat_color (tw_tensor_get_real (map, i) / max_value)
                                                       : painter->theme->not_finite;
  cairo_surface_mark_dirty (image);
  cairo_save (painter->cr);
  cairo_translate (painter->cr, rect.x, rect.y);
  cairo_scale (painter->cr, rect.width / width, rect.height / height);
  cairo_rectangle (painter->cr, 0, 0, width, height);
  cairo_clip (painter->cr);
  cairo_set_source_surface (painter->cr, image, 0, 0);
  cairo_pattern_set_filter (cairo_get_source (painter->cr), filter);
  cairo_pattern_set_extend (cairo_get_source (painter->cr), CAIRO_EXTEND_PAD);
  cairo_paint_with_alpha (painter->cr, alpha);
  cairo_restore (painter->cr);
  cairo_surface_destroy (image);
}

/* Draws the title, description and color bar to the right of an image. */
static void
paint_caption (const TwPainter *painter, TwRect area, const char *title, const char *text, const TwTensor *map)
{
  const TwTextStyle label_style = { 11.5, painter->theme->dim_text };
  const TwRect bar = { area.x, area.y + area.height - 24, MIN (area.width, 150), 8 };

  tw_paint_text (painter, title, area.x, area.y + 9,
                 (TwTextStyle) { 14, painter->theme->text, .bold = true, .width = area.width });
  tw_paint_text (painter, text, area.x, area.y + 31,
                 (TwTextStyle) { 12.5, painter->theme->text, .width = area.width,
                                 .lines = MAX ((int) ((area.height - 50) / 17), 1) });
  for (int x = 0; x < (int) bar.width; x++)
    tw_paint_box (painter, (TwRect) { bar.x + x, bar.y, 1.5, bar.height }, 0, get_heat_color (x / bar.width));
  tw_paint_text (painter, "0", bar.x, bar.y + 18, label_style);
  tw_paint_text (painter, tw_format_number (tw_statistics_compute (map).max, 2).text, bar.x + bar.width, bar.y + 18,
                 (TwTextStyle) { label_style.size, label_style.color, TW_ALIGN_END });
}

static char *
describe_cam (const TwAttribution *attribution, const char *class_name)
{
  if (tw_statistics_compute (attribution->cam).max == 0)
    return g_strdup_printf (_ ("No region of %s contributes to “%s”."), attribution->layer, class_name);
  return g_strdup_printf (_ ("The bright regions contribute to “%s”. They are the feature maps of %s, each "
                             "weighted by how much it raises that class’s logit."),
                          class_name, attribution->layer);
}

void
tw_paint_attribution (const TwPainter *painter, TwRect area, const TwAttribution *attribution, const TwTensor *image,
                      const char *class_name)
{
  const double half_width = area.width / 2;
  const double side = MIN (area.height, half_width * 0.55);
  const int64_t *const size = attribution->saliency->shape.dims;
  TwRect square = { area.x, area.y + (area.height - side) / 2, side, side };
  TwRect caption_rect = { square.x + side + GAP, square.y, half_width - side - 2 * GAP, side };

  if (side < 30)
    return;
  if (attribution->cam != NULL)
    {
      g_autofree char *text = describe_cam (attribution, class_name);

      paint_input_image (painter, image, fit_aspect_ratio (size[0], size[1], square));
      paint_heat_overlay (painter, attribution->cam, fit_aspect_ratio (size[0], size[1], square), CAIRO_FILTER_BILINEAR,
                          0.7);
      paint_caption (painter, caption_rect, _ ("Grad-CAM"), text, attribution->cam);
    }
  else if (attribution->has_tokens)
    tw_paint_text (
        painter,
        _ ("Grad-CAM is not available: this model’s last layers hold tokens and attention heads, not feature maps with rows and columns."),
        area.x, tw_rect_get_center (area).y,
        (TwTextStyle) { 13, painter->theme->dim_text, .width = half_width - 2 * GAP, .lines = 4 });
  if (attribution->cam != NULL || attribution->has_tokens)
    {
      square.x += half_width;
      caption_rect.x += half_width;
    }

  g_autofree char *text = g_strdup_printf (
      _ ("Changing a bright pixel changes the logit of “%s” the most. The logit is the class’s score before "
         "Softmax."),
      class_name);
  paint_input_image (painter, image, fit_aspect_ratio (size[0], size[1], square));
  paint_heat_overlay (painter, attribution->saliency, fit_aspect_ratio (size[0], size[1], square), CAIRO_FILTER_NEAREST,
                      0.85);
  paint_caption (painter, caption_rect, _ ("Saliency"), text, attribution->saliency);
}

TwRect
tw_top_patch_get_column_rect (TwRect area, int rank)
{
  const double column_width = (area.width - ROW_LABEL_WIDTH) / TW_MAX_PATCHES;
  const double side = MAX (MIN (column_width - GAP, (area.height - CAPTION_HEIGHT - 4) / 2), 1);
  const double height = CAPTION_HEIGHT + 2 * side + 4;

  return (TwRect) { area.x + ROW_LABEL_WIDTH + column_width * rank + (column_width - side) / 2,
                    area.y + (area.height - height) / 2, side, height };
}

static void
paint_patch (const TwPainter *painter, const TwTopActivation *patch, TwRect upper, TwRect lower)
{
  const int64_t *const dims = patch->image->shape.dims;
  const TwRect crop = fit_aspect_ratio (patch->rows, patch->columns, upper);
  const TwRect sample_rect = fit_aspect_ratio (dims[1], dims[2], lower);
  const double crop_scale = crop.width / (double) patch->columns;
  const double sample_scale = sample_rect.width / (double) dims[2];

  cairo_save (painter->cr);
  cairo_rectangle (painter->cr, crop.x, crop.y, crop.width, crop.height);
  cairo_clip (painter->cr);
  paint_input_image (painter, patch->image,
                     (TwRect) { crop.x - crop_scale * (double) patch->left, crop.y - crop_scale * (double) patch->top,
                                crop_scale * (double) dims[2], crop_scale * (double) dims[1] });
  cairo_restore (painter->cr);
  tw_paint_outline (painter, crop, 0, painter->theme->pin, 1.5);
  paint_input_image (painter, patch->image, sample_rect);
  tw_paint_outline (painter,
                    (TwRect) { sample_rect.x + sample_scale * (double) patch->left,
                               sample_rect.y + sample_scale * (double) patch->top,
                               sample_scale * (double) patch->columns, sample_scale * (double) patch->rows },
                    0, painter->theme->pin, 1.5);
}

void
tw_paint_top_patches (const TwPainter *painter, TwRect area, const TwChannelStatistics *channel, int selected_rank)
{
  const TwTextStyle label_style = { 12, painter->theme->dim_text, .width = ROW_LABEL_WIDTH };

  for (int rank = 0; rank < channel->n_patches; rank++)
    {
      const TwRect column = tw_top_patch_get_column_rect (area, rank);
      const TwRect upper = { column.x, column.y + CAPTION_HEIGHT, column.width, column.width };
      const TwRect lower = { upper.x, upper.y + upper.height + 4, upper.width, upper.height };

      if (rank == 0)
        {
          tw_paint_text (painter, _ ("value"), area.x, column.y + 8, label_style);
          tw_paint_text (painter, _ ("patch"), area.x, tw_rect_get_center (upper).y, label_style);
          tw_paint_text (painter, _ ("sample"), area.x, tw_rect_get_center (lower).y, label_style);
        }
      if (rank == selected_rank)
        tw_paint_outline (painter, tw_rect_inflate (column, 3.5), 5, painter->theme->accent, 2);
      tw_paint_text (painter, tw_format_number (channel->patches[rank].value, 3).text, tw_rect_get_center (column).x,
                     column.y + 8, (TwTextStyle) { 12, painter->theme->text, TW_ALIGN_CENTER });
      paint_patch (painter, &channel->patches[rank], upper, lower);
    }
}
