/* Charts of a metrics history. */
#pragma once

#include "engine/training/metrics-history.h"
#include "ui/render/painter.h"

typedef struct
{
  TwMetric metric;
  TwRect plot; /* inside the axes */
  int64_t first_step, end_step;
  double low, high;
  bool is_logarithmic;
} TwChart;

/* Returns the chart that fills area, including its axes, and extends to end_step. The history must have a current
 * run. */
TwChart tw_chart_fit (const TwMetricsHistory *history, TwMetric metric, int64_t end_step, TwRect area);
double tw_chart_get_x (const TwChart *chart, int64_t step);

/* Returns the current run's step at x. A loss spike within tolerance pixels takes precedence. */
int64_t tw_chart_pick_step (const TwChart *chart, const TwMetricsHistory *history, double x, double tolerance);

void tw_paint_chart (const TwPainter *painter, const TwChart *chart, const TwMetricsHistory *history);
/* Draws a vertical line at step. */
void tw_paint_chart_marker (const TwPainter *painter, const TwChart *chart, int64_t step, TwColor color);

TwColor tw_theme_get_test_color (const TwTheme *theme);
