/* Maps tensor values to colors. */
#include "ui/render/color-scale.h"

#include <math.h>

constexpr int HISTOGRAM_BINS = 36;

constexpr int MAGNITUDE_BINS = 32;
constexpr int BINS_PER_OCTAVE = 4;
/* The approximate number of elements sampled for the percentile estimate. */
constexpr int SAMPLED_ELEMENTS = 16384;

TwStatistics
tw_statistics_compute (const TwTensor *tensor)
{
  TwStatistics statistics = { INFINITY, -INFINITY };
  double sum = 0;

  for (int64_t i = 0; i < tensor->size; i++)
    {
      const double value =
          tensor->dtype == TW_FLOAT32 ? ((const float *) tensor->data)[i] : tw_tensor_get_real (tensor, i);

      if (isfinite (value))
        {
          statistics.min = MIN (statistics.min, value);
          statistics.max = MAX (statistics.max, value);
          statistics.n_finite++;
          sum += value;
        }
    }
  statistics.n_not_finite = tensor->size - statistics.n_finite;
  if (statistics.n_finite == 0)
    statistics.min = statistics.max = 0;
  statistics.mean = sum / (double) MAX (statistics.n_finite, 1);
  return statistics;
}

/* The stride is odd, so that it samples all channels, whose count is nearly always even. */
double
tw_estimate_abs_percentile_99 (const TwTensor *tensor, double max_abs)
{
  int64_t counts[MAGNITUDE_BINS] = {};
  int64_t total = 0;
  int bin = 0;

  for (int64_t i = 0; i < tensor->size; i += tensor->size / SAMPLED_ELEMENTS | 1)
    {
      const double octaves = log2 (max_abs / fabs (tw_tensor_get_real (tensor, i)));

      if (isfinite (octaves))
        {
          counts[(int) CLAMP (octaves * BINS_PER_OCTAVE, 0, MAGNITUDE_BINS - 1)]++;
          total++;
        }
    }
  for (int64_t cumulative_count = counts[0]; total > 0 && cumulative_count <= total / 100;
       cumulative_count += counts[bin])
    bin++;
  return max_abs * exp2 (-(double) bin / BINS_PER_OCTAVE);
}

TwColorScale
tw_color_scale_from_range (TwColormap colormap, double min, double max)
{
  const double limit = MIN (MAX (fabs (min), fabs (max)), G_MAXDOUBLE / 2);

  if (colormap == TW_COLORMAP_IMAGE)
    return (TwColorScale) { colormap, MIN (min, 0), MAX (max, 1) };
  return limit > 0 ? (TwColorScale) { colormap, -limit, limit } : (TwColorScale) { colormap, -1, 1 };
}

TwColor
tw_color_scale_get_color (const TwColorScale *scale, const TwTheme *theme, double value)
{
  const double fraction = (value - scale->low) / (scale->high - scale->low);

  if (!isfinite (value) || isnan (fraction))
    return theme->not_finite;

  const double stop = CLAMP (fraction, 0, 1) * (TW_COLORMAP_STOPS - 1);
  const int lower_stop = MIN ((int) stop, TW_COLORMAP_STOPS - 2);
  return tw_color_mix (theme->colormaps[scale->colormap][lower_stop], theme->colormaps[scale->colormap][lower_stop + 1],
                       stop - lower_stop);
}

void
tw_paint_legend (const TwPainter *painter, TwRect rect, const TwColorScale *scale, bool with_numbers)
{
  const TwRect bar = { rect.x, rect.y, rect.width, 8 };
  const double text_y = rect.y + 19;
  const bool is_centered = scale->colormap != TW_COLORMAP_IMAGE;
  cairo_pattern_t *gradient = cairo_pattern_create_linear (bar.x, 0, bar.x + bar.width, 0);
  TwTextStyle style = { 11.5, painter->theme->dim_text };

  for (int stop = 0; stop < TW_COLORMAP_STOPS; stop++)
    {
      const TwColor color = painter->theme->colormaps[scale->colormap][stop];

      cairo_pattern_add_color_stop_rgb (gradient, stop / (TW_COLORMAP_STOPS - 1.0), (color >> 16) / 255.0,
                                        (color >> 8 & 0xff) / 255.0, (color & 0xff) / 255.0);
    }
  tw_paint_rounded_path (painter, bar, 2);
  cairo_set_source (painter->cr, gradient);
  cairo_fill (painter->cr);
  cairo_pattern_destroy (gradient);
  tw_paint_outline (painter, bar, 2, painter->theme->border, 0.75);

  const bool is_clipped = scale->is_clipped && with_numbers;
  g_autofree char *low =
      g_strconcat (is_clipped ? "≤" : "", with_numbers ? tw_format_number (scale->low, 2).text : "−", NULL);
  g_autofree char *high = g_strconcat (is_clipped    ? "≥"
                                       : is_centered ? "+"
                                                     : "",
                                       with_numbers ? tw_format_number (scale->high, 2).text : "", NULL);
  const double low_width = tw_paint_text (painter, low, bar.x, text_y, style).x;
  style.align = TW_ALIGN_END;
  tw_paint_text (painter, high, bar.x + bar.width, text_y, style);
  style.align = TW_ALIGN_CENTER;
  if (is_centered
      && low_width + tw_measure_text ("0", style).x < bar.width / 2) /* otherwise it would read as an extra digit */
    tw_paint_text (painter, "0", tw_rect_get_center (bar).x, text_y, style);
}

void
tw_paint_histogram (const TwPainter *painter, TwRect rect, const TwTensor *tensor, const TwColorScale *scale)
{
  const double bin_width = rect.width / HISTOGRAM_BINS;
  const double span = scale->high - scale->low;
  int64_t counts[HISTOGRAM_BINS] = {};
  int64_t max_count = 1;

  for (int64_t i = 0; i < tensor->size; i++)
    {
      const double fraction = (tw_tensor_get_real (tensor, i) - scale->low) / span;

      if (isfinite (fraction))
        {
          const int bin = (int) CLAMP (fraction * HISTOGRAM_BINS, 0, HISTOGRAM_BINS - 1);

          counts[bin]++;
          max_count = MAX (max_count, counts[bin]);
        }
    }
  for (int bin = 0; bin < HISTOGRAM_BINS; bin++)
    {
      /* A square-root scale, because the zeros after a ReLU would flatten all other bars. */
      const double height = MAX (rect.height * sqrt ((double) counts[bin] / (double) max_count), 1);
      const double saturated_value = (bin < HISTOGRAM_BINS / 2 ? scale->low : scale->high) * 0.7;
      TwColor color = scale->colormap == TW_COLORMAP_IMAGE
                          ? painter->theme->dim_text
                          : tw_color_scale_get_color (scale, painter->theme, saturated_value);

      if (counts[bin] == 0)
        color = painter->theme->border;
      tw_paint_box (painter,
                    (TwRect) { rect.x + bin * bin_width, rect.y + rect.height - height, bin_width - 1, height }, 1,
                    color);
    }
}
