/* The loss and accuracy curves. */
#include "ui/training/metrics-charts.h"

#include "ui/render/metrics-chart.h"
#include "ui/training/metrics-charts-private.h"
#include "ui/widgets/pane-utils.h"
#include "ui/widgets/workspace-property.h"

#include <math.h>

constexpr int HEADING_HEIGHT = 26;
constexpr int GAP = 12;
constexpr int SPIKE_PICK_TOLERANCE = 3;

struct _TwMetricsCharts
{
  GtkDrawingArea parent;

  TwWorkspace *workspace;
  int64_t hovered_step;   /* a step, or -1 */
  int64_t requested_step; /* the step that the drag last rewound to */
  TwMetric dragged_metric;
  double drag_x;
};

G_DEFINE_FINAL_TYPE (TwMetricsCharts, tw_metrics_charts, GTK_TYPE_DRAWING_AREA)

static const TwMetricsSeries *
get_current_series (const TwMetricsCharts *self)
{
  return tw_metrics_history_get_current (
      tw_session_proxy_get_metrics (tw_workspace_get_session_proxy (self->workspace)));
}

static int
count_charts (const TwMetricsCharts *self)
{
  const TwMetricsSeries *const series = get_current_series (self);

  if (tw_metrics_series_get_end (series) > series->first_step)
    return isnan (tw_metrics_series_get_value (series, TW_METRIC_ACCURACY, series->first_step)) ? 1 : 2;
  return series->evaluations->len > 0
                 && !isnan (g_array_index (series->evaluations, TwEvaluationPoint, 0).values[TW_METRIC_ACCURACY])
             ? 2
             : 1;
}

static TwChart
get_chart (TwMetricsCharts *self, TwMetric metric)
{
  const TwRect bounds = tw_widget_get_area (GTK_WIDGET (self));
  const double split = count_charts (self) == 2 ? bounds.width * 0.48 : bounds.width;
  const TwRect area = { metric == TW_METRIC_LOSS ? 0 : split, HEADING_HEIGHT,
                        (metric == TW_METRIC_LOSS ? split : bounds.width - split) - GAP,
                        bounds.height - HEADING_HEIGHT };

  return tw_chart_fit (
      tw_session_proxy_get_metrics (tw_workspace_get_session_proxy (self->workspace)), metric,
      tw_session_proxy_get_last_snapshot (tw_workspace_get_session_proxy (self->workspace))->training.end_step, area);
}

/* Returns the step that the rest of the window shows, or -1 if that is the end of the series. */
static int64_t
get_marked_step (const TwMetricsCharts *self)
{
  const TwTrainingState *const state =
      &tw_session_proxy_get_last_snapshot (tw_workspace_get_session_proxy (self->workspace))->training;
  const bool is_rewound =
      state->mode == TW_TRAINING_PAUSED && state->step < tw_metrics_series_get_end (get_current_series (self));

  return state->task != NULL && (state->mode == TW_TRAINING_REPLAYING || is_rewound) ? state->step : -1;
}

static char *
format_value (TwMetric metric, double value)
{
  if (isnan (value))
    return g_strdup ("–");
  return metric == TW_METRIC_ACCURACY ? g_strdup_printf ("%.1f%%", 100 * value)
                                      : g_strdup (tw_format_number (value, 3).text);
}

/* The heading is also the legend: the batch value at step and the last evaluation up to max_evaluation_step, in the
 * colors of their curves. */
static void
paint_heading (const TwPainter *painter, const TwChart *chart, const TwMetricsSeries *series, int64_t step,
               int64_t max_evaluation_step)
{
  const bool has_step = step >= series->first_step && step < tw_metrics_series_get_end (series);
  const double right = chart->plot.x + chart->plot.width + GAP;
  double x = chart->plot.x - 32;
  double test = NAN;

  for (guint i = 0; i < series->evaluations->len
                    && g_array_index (series->evaluations, TwEvaluationPoint, i).step <= max_evaluation_step;
       i++)
    test = g_array_index (series->evaluations, TwEvaluationPoint, i).values[chart->metric];

  g_autofree char *batch_value_text =
      format_value (chart->metric, has_step ? tw_metrics_series_get_value (series, chart->metric, step) : NAN);
  g_autofree char *test_value_text = format_value (chart->metric, test);
  g_autofree char *training_text = g_strdup_printf (_ ("batch %s"), batch_value_text);
  g_autofree char *test_text = g_strdup_printf (_ ("test %s"), test_value_text);

  x += 7
       + tw_paint_text (painter, chart->metric == TW_METRIC_LOSS ? _ ("Loss") : _ ("Accuracy"), x, 10,
                        (TwTextStyle) { 12, painter->theme->text, .bold = true })
             .x;
  if (series->evaluations->len > 0)
    x +=
        7
        + tw_paint_text (painter, test_text, x, 10, (TwTextStyle) { 11.5, tw_theme_get_test_color (painter->theme) }).x;
  tw_paint_text (painter, training_text, x, 10,
                 (TwTextStyle) { 11.5, painter->theme->accent, .width = MAX (right - x, 1) });
}

static void
draw_contents (GtkDrawingArea *area, cairo_t *cr, int width, int height, gpointer)
{
  TwMetricsCharts *const self = TW_METRICS_CHARTS (area);
  const TwPainter painter = tw_painter_from_cairo (cr);
  const TwMetricsSeries *const series = get_current_series (self);

  if (series == NULL || tw_session_proxy_get_last_snapshot (tw_workspace_get_session_proxy (self->workspace)) == NULL)
    {
      tw_paint_empty_state (
          &painter, GTK_WIDGET (self),
          _ ("Train continues from the current weights. From Scratch starts with randomly initialized ones, so "
             "that you can watch the network learn."));
      return;
    }

  const int64_t marked_step = get_marked_step (self);
  const TwDiagnosis *const diagnosis =
      tw_training_proxy_get_diagnosis (tw_workspace_get_training_proxy (self->workspace));
  const int64_t shown_step = self->hovered_step >= 0 ? self->hovered_step
                             : marked_step >= 0      ? marked_step
                                                     : tw_metrics_series_get_end (series) - 1;
  const TwSnapshot *const snapshot =
      tw_session_proxy_get_last_snapshot (tw_workspace_get_session_proxy (self->workspace));
  const bool is_step_complete = snapshot->training.mode == TW_TRAINING_REPLAYING && snapshot->status == TW_RUN_DONE;
  const bool is_before_update =
      shown_step == marked_step && !is_step_complete; /* the nodes show the weights from before this step */
  for (int metric = 0; metric < count_charts (self); metric++)
    {
      const TwChart chart = get_chart (self, (TwMetric) metric);

      tw_paint_chart (&painter, &chart,
                      tw_session_proxy_get_metrics (tw_workspace_get_session_proxy (self->workspace)));
      paint_heading (&painter, &chart, series, shown_step, is_before_update ? shown_step : shown_step + 1);
      if (diagnosis != NULL && tw_diagnosis_is_learning_rate_too_high (diagnosis))
        tw_paint_chart_marker (&painter, &chart, diagnosis->first_bad_step, painter.theme->error);
      if (self->hovered_step >= 0)
        tw_paint_chart_marker (&painter, &chart, self->hovered_step, painter.theme->edge);
      if (marked_step >= 0)
        tw_paint_chart_marker (&painter, &chart, marked_step, painter.theme->text);
    }
}

TwPoint
tw_metrics_charts_get_step_position (TwMetricsCharts *self, int64_t step)
{
  const TwChart chart = get_chart (self, TW_METRIC_LOSS);

  return (TwPoint) { tw_chart_get_x (&chart, step), tw_rect_get_center (chart.plot).y };
}

static TwMetric
pick_metric (TwMetricsCharts *self, double x)
{
  const TwRect plot = get_chart (self, TW_METRIC_LOSS).plot;

  return count_charts (self) == 2 && x > plot.x + plot.width + GAP ? TW_METRIC_ACCURACY : TW_METRIC_LOSS;
}

static int64_t
pick_step (TwMetricsCharts *self, TwMetric metric, double x, double tolerance)
{
  const TwChart chart = get_chart (self, metric);

  return tw_chart_pick_step (&chart, tw_session_proxy_get_metrics (tw_workspace_get_session_proxy (self->workspace)), x,
                             tolerance);
}

/* After an edit the curve remains, but it belongs to a different network. */
static bool
can_rewind (const TwMetricsCharts *self)
{
  const TwSnapshot *const snapshot = tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (self->workspace));

  return get_current_series (self) != NULL && snapshot != NULL && snapshot->training.task != NULL;
}

static void
rewind_to (TwMetricsCharts *self, int64_t step)
{
  if (step != self->requested_step)
    tw_training_proxy_rewind (tw_workspace_get_training_proxy (self->workspace), step);
  self->requested_step = step;
  self->hovered_step = -1;
}

static void
on_drag_begin (TwMetricsCharts *self, double x, double y)
{
  gtk_widget_grab_focus (GTK_WIDGET (self));
  if (get_current_series (self) != NULL && !can_rewind (self))
    tw_workspace_show_message (self->workspace,
                               _ ("This curve is from before the last edit, so its steps cannot be reached."));
  if (!can_rewind (self))
    return;
  self->drag_x = x;
  self->dragged_metric = pick_metric (self, x);
  self->requested_step = -1;

  const int64_t step = pick_step (self, self->dragged_metric, x, SPIKE_PICK_TOLERANCE);
  const int64_t first =
      tw_session_proxy_get_last_snapshot (tw_workspace_get_session_proxy (self->workspace))->training.first_step;
  if (step < first)
    tw_workspace_show_message (self->workspace,
                               _ ("The file kept only its last weights, so step %s is the earliest to go back to."),
                               tw_format_count (first + 1).text);
  rewind_to (self, step);
}

static void
on_drag_update (TwMetricsCharts *self, double dx, double dy)
{
  if (can_rewind (self) && fabs (dx) > 1)
    rewind_to (self, pick_step (self, self->dragged_metric, self->drag_x + dx, 0));
}

static void
on_motion (TwMetricsCharts *self, double x, double y)
{
  self->hovered_step = can_rewind (self) ? pick_step (self, pick_metric (self, x), x, SPIKE_PICK_TOLERANCE) : -1;
  gtk_widget_queue_draw (GTK_WIDGET (self));
}

static void
on_leave (TwMetricsCharts *self)
{
  self->hovered_step = -1;
  gtk_widget_queue_draw (GTK_WIDGET (self));
}

static gboolean
on_key_pressed (TwMetricsCharts *self, guint key, guint keycode, GdkModifierType modifiers)
{
  const int direction = (key == GDK_KEY_Right) - (key == GDK_KEY_Left);

  if (direction == 0 || !can_rewind (self) || (modifiers & GDK_ALT_MASK))
    return FALSE;
  self->requested_step = -1;
  rewind_to (self,
             MAX (tw_session_proxy_get_last_snapshot (tw_workspace_get_session_proxy (self->workspace))->training.step
                      + (int64_t) direction * (modifiers & GDK_SHIFT_MASK ? 10 : 1),
                  0));
  return TRUE;
}

static void
on_changed (GtkWidget *widget, TwChange change)
{
  if (change & TW_CHANGE_TRAINING)
    gtk_widget_queue_draw (widget);
}

static void
tw_metrics_charts_class_init (TwMetricsChartsClass *klass)
{
  tw_widget_class_install_workspace_property (GTK_WIDGET_CLASS (klass), G_STRUCT_OFFSET (TwMetricsCharts, workspace),
                                              on_changed);
}

static void
tw_metrics_charts_init (TwMetricsCharts *self)
{
  GtkWidget *const widget = GTK_WIDGET (self);
  GtkEventController *motion = gtk_event_controller_motion_new ();
  GtkEventController *key_controller = gtk_event_controller_key_new ();
  GtkGesture *drag = gtk_gesture_drag_new ();

  self->hovered_step = -1;
  g_signal_connect_swapped (motion, "motion", G_CALLBACK (on_motion), self);
  g_signal_connect_swapped (motion, "leave", G_CALLBACK (on_leave), self);
  g_signal_connect_swapped (key_controller, "key-pressed", G_CALLBACK (on_key_pressed), self);
  g_signal_connect_swapped (drag, "drag-begin", G_CALLBACK (on_drag_begin), self);
  g_signal_connect_swapped (drag, "drag-update", G_CALLBACK (on_drag_update), self);
  gtk_widget_add_controller (widget, motion);
  gtk_widget_add_controller (widget, key_controller);
  gtk_widget_add_controller (widget, GTK_EVENT_CONTROLLER (drag));
  gtk_drawing_area_set_draw_func (GTK_DRAWING_AREA (self), draw_contents, NULL, NULL);
  gtk_widget_set_focusable (widget, TRUE);
  tw_widget_set_accessible_name (widget, _ ("Curves"));
  tw_widget_subscribe_to_theme (widget);
}
