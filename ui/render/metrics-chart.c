/* Draws learning curves. A run may have far more steps than there are pixels, so steps are aggregated into bins. */
#include "ui/render/metrics-chart.h"

#include <math.h>

constexpr int AXIS_WIDTH = 38;
constexpr int AXIS_HEIGHT = 16;
constexpr int MAX_GRID_LINES = 4;

/* In pixels. Batch accuracy is noisier than batch loss, so its bins are wider. */
static const double bin_widths[] = { [TW_METRIC_LOSS] = 2, [TW_METRIC_ACCURACY] = 5 };

typedef struct
{
  int64_t center_step;
  double min, max, mean;
} Bin;

static GArray *
compute_bins (const TwChart *chart, const TwMetricsSeries *series)
{
  const int64_t bin_size =
      (int64_t) ceil ((double) (chart->end_step - chart->first_step) * bin_widths[chart->metric] / chart->plot.width);
  const int64_t end = MIN (tw_metrics_series_get_end (series), chart->end_step);
  GArray *bins = g_array_new (FALSE, FALSE, sizeof (Bin));

  for (int64_t first = MAX (series->first_step, chart->first_step); first < end; first += bin_size)
    {
      const int64_t count = MIN (bin_size, end - first);
      Bin bin = { first + count / 2, INFINITY, -INFINITY };

      for (int64_t step = first; step < first + count; step++)
        {
          const double value = tw_metrics_series_get_value (series, chart->metric, step);

          bin =
              (Bin) { bin.center_step, MIN (bin.min, value), MAX (bin.max, value), bin.mean + value / (double) count };
        }
      if (isfinite (bin.mean))
        g_array_append_val (bins, bin);
    }
  return bins;
}

/* A loss spans orders of magnitude, so its axis is logarithmic unless a value is zero or negative. */
static void
fit_loss_axis (TwChart *chart, const TwMetricsSeries *series)
{
  g_autoptr (GArray) bins = compute_bins (chart, series);
  double low = INFINITY;
  double high = -INFINITY;

  for (guint i = 0; i < bins->len + series->evaluations->len; i++)
    {
      const bool is_bin = i < bins->len;
      const double test_loss =
          is_bin ? 0 : g_array_index (series->evaluations, TwEvaluationPoint, i - bins->len).values[TW_METRIC_LOSS];

      if (!isfinite (test_loss))
        continue;
      low = MIN (low, is_bin ? g_array_index (bins, Bin, i).mean : test_loss);
      high = MAX (high, is_bin ? g_array_index (bins, Bin, i).max : test_loss);
    }
  if (low > high)
    low = high = 1;
  chart->is_logarithmic = low > 0;
  chart->low = low > 0 ? pow (10, floor (log10 (low))) : low;
  chart->high = low > 0 ? MAX (high * 1.3, chart->low * 10) : MAX (high, low + 1e-6);
}

TwChart
tw_chart_fit (const TwMetricsHistory *history, TwMetric metric, int64_t end_step, TwRect area)
{
  const TwMetricsSeries *const current = tw_metrics_history_get_current (history);
  TwChart chart = {
    .metric = metric,
    .plot = { area.x + AXIS_WIDTH, area.y, MAX (area.width - AXIS_WIDTH, 1), MAX (area.height - AXIS_HEIGHT, 1) },
    .first_step = current->origin,
    .end_step = MAX (end_step, current->origin + 10),
    .high = 1,
  };

  for (guint i = 0; i < history->runs->len; i++)
    if (((const TwMetricsSeries *) history->runs->pdata[i])->origin == current->origin)
      chart.end_step = MAX (chart.end_step, tw_metrics_series_get_end (history->runs->pdata[i]));
  if (metric == TW_METRIC_LOSS)
    fit_loss_axis (&chart, current);
  return chart;
}

double
tw_chart_get_x (const TwChart *chart, int64_t step)
{
  return chart->plot.x
         + chart->plot.width * (double) (step - chart->first_step) / (double) (chart->end_step - chart->first_step);
}

static double
get_y (const TwChart *chart, double value)
{
  const double fraction = chart->is_logarithmic
                              ? log (MAX (value, 1e-300) / chart->low) / log (chart->high / chart->low)
                              : (value - chart->low) / (chart->high - chart->low);

  return chart->plot.y + chart->plot.height * (1 - CLAMP (fraction, -0.1, 1.1));
}

static int64_t
get_step (const TwChart *chart, const TwMetricsSeries *series, double x)
{
  const int64_t step =
      chart->first_step
      + llround ((x - chart->plot.x) / chart->plot.width * (double) (chart->end_step - chart->first_step));

  return CLAMP (step, series->first_step, tw_metrics_series_get_end (series));
}

int64_t
tw_chart_pick_step (const TwChart *chart, const TwMetricsHistory *history, double x, double tolerance)
{
  const TwMetricsSeries *const series = tw_metrics_history_get_current (history);
  const int64_t end = MIN (get_step (chart, series, x + tolerance) + 1, tw_metrics_series_get_end (series));
  int64_t best_step = get_step (chart, series, x);

  for (int64_t step = get_step (chart, series, x - tolerance); tolerance > 0 && step < end && best_step < end; step++)
    if (tw_metrics_series_get_value (series, TW_METRIC_LOSS, step)
        > tw_metrics_series_get_value (series, TW_METRIC_LOSS, best_step))
      best_step = step;
  return best_step;
}

static void
paint_grid_line (const TwPainter *painter, const TwChart *chart, double value)
{
  const double y = round (get_y (chart, value));
  g_autofree char *text = chart->metric == TW_METRIC_ACCURACY ? g_strdup_printf ("%.0f%%", 100 * value)
                                                              : g_strdup (tw_format_number (value, 2).text);

  tw_paint_box (painter, (TwRect) { chart->plot.x, y, chart->plot.width, 1 }, 0, painter->theme->empty);
  tw_paint_text (painter, text, chart->plot.x - 5, y, (TwTextStyle) { 10.5, painter->theme->dim_text, TW_ALIGN_END });
}

static void
paint_axes (const TwPainter *painter, const TwChart *chart)
{
  const TwRect plot = chart->plot;
  const double y = plot.y + plot.height + AXIS_HEIGHT / 2.0 + 2;
  TwTextStyle style = { 10.5, painter->theme->dim_text };

  if (chart->is_logarithmic)
    {
      const int decades = (int) floor (log10 (chart->high / chart->low) + 1e-9);

      for (int decade = 0; decade <= decades; decade += decades / MAX_GRID_LINES + 1)
        paint_grid_line (painter, chart, chart->low * pow (10, decade));
    }
  for (int half = 0; !chart->is_logarithmic && half <= 2; half++)
    paint_grid_line (painter, chart, chart->low + (chart->high - chart->low) * half / 2);

  tw_paint_box (painter, (TwRect) { plot.x, round (plot.y + plot.height), plot.width, 1 }, 0, painter->theme->edge);
  tw_paint_text (painter, tw_format_count (chart->first_step).text, plot.x, y, style);
  style.align = TW_ALIGN_CENTER;
  tw_paint_text (painter, _ ("steps"), tw_rect_get_center (plot).x, y, style);
  style.align = TW_ALIGN_END;
  tw_paint_text (painter, tw_format_count (chart->end_step).text, plot.x + plot.width, y, style);
}

static void
stroke_path (const TwPainter *painter, TwColor color, double alpha, double width)
{
  tw_paint_set_color (painter, color, alpha);
  cairo_set_line_width (painter->cr, width);
  cairo_stroke (painter->cr);
}

static bool
has_multiple_optimizers (const TwMetricsHistory *history)
{
  for (guint i = 0; i < history->runs->len; i++)
    if (((const TwMetricsSeries *) history->runs->pdata[i])->optimizer
        != tw_metrics_history_get_current (history)->optimizer)
      return true;
  return false;
}

/* Whether a later run with the same optimizer has repeated some of the steps of run. */
static bool
is_superseded (const TwMetricsHistory *history, const TwMetricsSeries *series)
{
  for (guint i = history->runs->len - 1; history->runs->pdata[i] != series; i--)
    {
      const TwMetricsSeries *const later = history->runs->pdata[i];

      if (later->optimizer == series->optimizer && later->first_step < tw_metrics_series_get_end (series))
        return true;
    }
  return false;
}

static bool
is_comparison_run (const TwMetricsHistory *history, const TwMetricsSeries *series)
{
  return series->optimizer != tw_metrics_history_get_current (history)->optimizer && !is_superseded (history, series);
}

/* Earlier runs are gray, except the latest results of other optimizers. */
static TwColor
get_run_color (const TwTheme *theme, const TwMetricsHistory *history, const TwMetricsSeries *series)
{
  const TwColor optimizer_colors[] = {
    [TW_OPTIMIZER_SGD] = theme->colormaps[TW_COLORMAP_GRADIENTS][0],
    [TW_OPTIMIZER_MOMENTUM] = theme->phases[TW_PHASE_UPDATE],
    [TW_OPTIMIZER_NESTEROV] = theme->colormaps[TW_COLORMAP_WEIGHTS][0],
    [TW_OPTIMIZER_ADAM] = theme->error,
  };

  if (series == tw_metrics_history_get_current (history))
    return theme->accent;
  return is_comparison_run (history, series) ? optimizer_colors[series->optimizer] : theme->edge;
}

static TwColor
get_run_test_color (const TwTheme *theme, const TwMetricsHistory *history, const TwMetricsSeries *series)
{
  return series == tw_metrics_history_get_current (history) ? tw_theme_get_test_color (theme)
                                                            : get_run_color (theme, history, series);
}

/* Returns the accuracy of the last evaluation, or NaN. */
static double
get_test_accuracy (const TwMetricsSeries *series)
{
  const GArray *const tests = series->evaluations;

  return tests->len > 0 ? g_array_index (tests, TwEvaluationPoint, tests->len - 1).values[TW_METRIC_ACCURACY] : NAN;
}

/* Lists each optimizer with its test accuracy in the bottom-left corner, which a falling loss leaves empty. The
 * current run has two colors. */
static void
paint_optimizer_legend (const TwPainter *painter, const TwChart *chart, const TwMetricsHistory *history)
{
  static const char *const titles[] = { N_ ("SGD"), N_ ("Momentum"), N_ ("Nesterov"), N_ ("Adam") };
  TwPoint position = { chart->plot.x + 6, chart->plot.y + chart->plot.height - 10 };
  guint listed_mask = 0;

  for (guint i = history->runs->len; i-- > 0;)
    {
      const TwMetricsSeries *const series = history->runs->pdata[i];
      TwTextStyle style = { 12, get_run_color (painter->theme, history, series), .bold = true };

      if (listed_mask & (1U << series->optimizer))
        continue;
      listed_mask |= 1U << series->optimizer;

      const double x =
          position.x + tw_paint_text (painter, _ (titles[series->optimizer]), position.x, position.y, style).x + 5;
      g_autofree char *percent = g_strdup_printf ("%.0f%%", 100 * get_test_accuracy (series));
      g_autofree char *accuracy_text = g_strdup_printf (_ ("test %s"), percent);
      style = (TwTextStyle) { 12, get_run_test_color (painter->theme, history, series) };
      if (isfinite (get_test_accuracy (series))
          && x + tw_measure_text (accuracy_text, style).x < chart->plot.x + chart->plot.width)
        tw_paint_text (painter, accuracy_text, x, position.y, style);
      position.y -= 15;
    }
}

static void
paint_training_curve (const TwPainter *painter, const TwChart *chart, const TwMetricsHistory *history,
                      const TwMetricsSeries *series)
{
  const bool is_current = series == tw_metrics_history_get_current (history);
  const TwColor color = get_run_color (painter->theme, history, series);
  const bool is_faint = !is_current && (series->evaluations->len > 1 || !is_comparison_run (history, series));
  g_autoptr (GArray) bins = compute_bins (chart, series);

  for (guint i = 0; is_current && chart->metric == TW_METRIC_LOSS && i < bins->len; i++)
    {
      const Bin *const bin = &g_array_index (bins, Bin, i);

      cairo_rectangle (painter->cr, tw_chart_get_x (chart, bin->center_step) - 1, get_y (chart, bin->max), 2,
                       get_y (chart, bin->min) - get_y (chart, bin->max));
    }
  tw_paint_set_color (painter, painter->theme->accent, 0.25);
  cairo_fill (painter->cr);

  for (guint i = 0; i < bins->len; i++)
    cairo_line_to (painter->cr, tw_chart_get_x (chart, g_array_index (bins, Bin, i).center_step),
                   get_y (chart, g_array_index (bins, Bin, i).mean));
  stroke_path (painter, color, is_faint ? 0.5 : 1, is_faint ? 1 : 1.5);
}

static void
paint_test_curve (const TwPainter *painter, const TwChart *chart, const TwMetricsHistory *history,
                  const TwMetricsSeries *series)
{
  const TwColor color = get_run_test_color (painter->theme, history, series);
  TwPoint last = { NAN };

  for (guint i = 0; i < series->evaluations->len; i++)
    {
      const TwEvaluationPoint *const point = &g_array_index (series->evaluations, TwEvaluationPoint, i);

      if (!isfinite (point->values[chart->metric]))
        continue;
      last = (TwPoint) { tw_chart_get_x (chart, point->step), get_y (chart, point->values[chart->metric]) };
      cairo_line_to (painter->cr, last.x, last.y);
    }
  stroke_path (painter, color, 1, 2);
  if (!isnan (last.x))
    tw_paint_box (painter, tw_rect_inflate ((TwRect) { last.x, last.y }, 3), 3, color);
}

void
tw_paint_chart (const TwPainter *painter, const TwChart *chart, const TwMetricsHistory *history)
{
  const TwRect clip = tw_rect_inflate (chart->plot, 3);

  paint_axes (painter, chart);
  cairo_save (painter->cr);
  cairo_new_path (painter->cr);
  cairo_rectangle (painter->cr, clip.x, clip.y, clip.width, clip.height);
  cairo_clip (painter->cr);
  cairo_set_line_join (painter->cr, CAIRO_LINE_JOIN_ROUND);
  for (guint i = 0; i < history->runs->len; i++)
    paint_training_curve (painter, chart, history, history->runs->pdata[i]);
  for (guint i = 0; i < history->runs->len; i++)
    if (i + 1 == history->runs->len || is_comparison_run (history, history->runs->pdata[i]))
      paint_test_curve (painter, chart, history, history->runs->pdata[i]);
  cairo_restore (painter->cr);
  if (chart->metric == TW_METRIC_LOSS && has_multiple_optimizers (history))
    paint_optimizer_legend (painter, chart, history);
}

void
tw_paint_chart_marker (const TwPainter *painter, const TwChart *chart, int64_t step, TwColor color)
{
  const double x = round (tw_chart_get_x (chart, step));

  tw_paint_box (painter, (TwRect) { x - 0.5, chart->plot.y, 1.5, chart->plot.height }, 0, color);
  tw_paint_box (painter, tw_rect_inflate ((TwRect) { x + 0.25, chart->plot.y + chart->plot.height }, 3.5), 3.5, color);
}

TwColor
tw_theme_get_test_color (const TwTheme *theme)
{
  return theme->pin;
}
