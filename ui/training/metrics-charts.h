/* The loss and accuracy curves. Pressing or dragging on them rewinds training. */
#pragma once

#include "ui/model/workspace.h"
#include "ui/widgets/painter-widget.h"

#include <gtk/gtk.h>

#define TW_TYPE_METRICS_CHARTS (tw_metrics_charts_get_type ())
G_DECLARE_FINAL_TYPE (TwMetricsCharts, tw_metrics_charts, TW, METRICS_CHARTS, GtkDrawingArea)
