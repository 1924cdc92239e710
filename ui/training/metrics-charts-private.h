/* Functions that only tests call. */
#pragma once

#include "ui/training/metrics-charts.h"

/* Returns the position of step on the loss chart, in widget coordinates. */
TwPoint tw_metrics_charts_get_step_position (TwMetricsCharts *self, int64_t step);
