/* Building a metrics history from training events. */
#include "engine/training/metrics-history.h"

constexpr guint MAX_SERIES_COUNT = 6;

static void
free_series (gpointer data)
{
  TwMetricsSeries *series = data;

  for (int metric = 0; metric < TW_METRIC_COUNT; metric++)
    g_array_unref (series->steps[metric]);
  g_array_unref (series->evaluations);
  g_free (series);
}

TwMetricsHistory *
tw_metrics_history_new (void)
{
  const TwMetricsHistory history = { g_ptr_array_new_with_free_func (free_series) };

  return g_memdup2 (&history, sizeof history);
}

void
tw_metrics_history_free (TwMetricsHistory *history)
{
  g_ptr_array_unref (history->runs);
  g_free (history);
}

const TwMetricsSeries *
tw_metrics_history_get_current (const TwMetricsHistory *history)
{
  return history->runs->len > 0 ? history->runs->pdata[history->runs->len - 1] : NULL;
}

static TwMetricsSeries *
add_series (TwMetricsHistory *history, int64_t origin, int64_t first, TwOptimizerKind optimizer)
{
  TwMetricsSeries *series = g_new (TwMetricsSeries, 1);

  *series = (TwMetricsSeries) { origin, first, optimizer,
                                .evaluations = g_array_new (FALSE, FALSE, sizeof (TwEvaluationPoint)) };
  for (int metric = 0; metric < TW_METRIC_COUNT; metric++)
    series->steps[metric] = g_array_new (FALSE, FALSE, sizeof (float));
  if (history->runs->len == MAX_SERIES_COUNT)
    g_ptr_array_remove_index (history->runs, 0);
  g_ptr_array_add (history->runs, series);
  return series;
}

static bool
contains_step (const TwMetricsSeries *series, int64_t step)
{
  return series != NULL && step >= series->first_step && step <= tw_metrics_series_get_end (series);
}

bool
tw_metrics_history_resume_at (TwMetricsHistory *history, int64_t step)
{
  return history->is_resuming = contains_step (tw_metrics_history_get_current (history), step);
}

static void
begin_series (TwMetricsHistory *history, int64_t step, TwOptimizerKind optimizer)
{
  const TwMetricsSeries *const last = tw_metrics_history_get_current (history);
  const bool continues_axis = last != NULL && step >= last->origin && step <= tw_metrics_series_get_end (last);
  const int64_t origin = continues_axis ? last->origin : step;
  const bool resumes = history->is_resuming && contains_step (last, step) && last->optimizer == optimizer;

  history->is_resuming = false;
  if (resumes)
    return;
  if (last != NULL && tw_metrics_series_get_end (last) == last->first_step)
    g_ptr_array_remove_index (history->runs, history->runs->len - 1);
  add_series (history, origin, step, optimizer);
}

/* The number of evaluations before step. */
static guint
count_evaluations_before (const TwMetricsSeries *series, int64_t step)
{
  guint count = series->evaluations->len;

  while (count > 0 && g_array_index (series->evaluations, TwEvaluationPoint, count - 1).step >= step)
    count--;
  return count;
}

/* Adds a series with the data that source has before step. */
static const TwMetricsSeries *
branch_series (TwMetricsHistory *history, const TwMetricsSeries *source, int64_t step)
{
  TwMetricsSeries *const series = add_series (history, source->origin, source->first_step, source->optimizer);

  for (int metric = 0; metric < TW_METRIC_COUNT; metric++)
    g_array_append_vals (series->steps[metric], source->steps[metric]->data, step - source->first_step);
  g_array_append_vals (series->evaluations, source->evaluations->data, count_evaluations_before (source, step + 1));
  return series;
}

TwMetricsHistory *
tw_metrics_history_copy (const TwMetricsHistory *history)
{
  TwMetricsHistory *copy = tw_metrics_history_new ();

  for (guint i = 0; i < history->runs->len; i++)
    branch_series (copy, history->runs->pdata[i], tw_metrics_series_get_end (history->runs->pdata[i]));
  copy->is_resuming = history->is_resuming;
  return copy;
}

void
tw_metrics_history_add_event (TwMetricsHistory *history, const TwTrainingEvent *event)
{
  const TwMetricsSeries *series = tw_metrics_history_get_current (history);
  const TwEvaluationPoint point = { event->step, { (float) event->loss, (float) event->accuracy } };

  if (event->kind == TW_TRAINING_EVENT_BEGIN)
    begin_series (history, event->step, event->optimizer);
  else if (series == NULL)
    return;
  else if (event->kind == TW_TRAINING_EVENT_STEP)
    {
      if (event->step < tw_metrics_series_get_end (series))
        series = branch_series (history, series, event->step);
      for (int metric = 0; metric < TW_METRIC_COUNT; metric++)
        g_array_append_val (series->steps[metric], point.values[metric]);
    }
  else if (count_evaluations_before (series, event->step) == count_evaluations_before (series, event->step + 1))
    g_array_insert_val (series->evaluations, count_evaluations_before (series, event->step), point);
}
