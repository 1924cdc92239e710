/* Maps tensor values to colors. */
#pragma once

#include "engine/core/tensor.h"
#include "ui/render/painter.h"

/* NaN and infinities are only counted, so that they do not distort the scale. */
typedef struct
{
  double min, max, mean; /* all 0 if nothing is finite */
  int64_t n_finite;
  int64_t n_not_finite;
} TwStatistics;

TwStatistics tw_statistics_compute (const TwTensor *tensor);

/* Estimates the 99th percentile of the absolute values of the nonzero elements. It overestimates by less than 20%. */
double tw_estimate_abs_percentile_99 (const TwTensor *tensor, double max_abs);

typedef struct
{
  TwColormap colormap;
  double low, high; /* the values at the ends of the colormap; never equal */
  bool is_clipped;  /* some values are outside [low, high] */
} TwColorScale;

/* Returns the smallest scale that contains min and max. It is centered on zero, except for TW_COLORMAP_IMAGE. */
TwColorScale tw_color_scale_from_range (TwColormap colormap, double min, double max);

TwColor tw_color_scale_get_color (const TwColorScale *scale, const TwTheme *theme, double value);

static inline bool
tw_color_scale_equal (const TwColorScale *a, const TwColorScale *b)
{
  return a->colormap == b->colormap && a->low == b->low && a->high == b->high;
}

constexpr int TW_LEGEND_HEIGHT = 26;

/* Draws a color bar with its limits below it. Unless with_numbers, only the signs are labeled. */
void tw_paint_legend (const TwPainter *painter, TwRect rect, const TwColorScale *scale, bool with_numbers);

/* Draws a histogram of the values, in the colors of scale. */
void tw_paint_histogram (const TwPainter *painter, TwRect rect, const TwTensor *tensor, const TwColorScale *scale);
