/* Conversion between a metrics series and the tensors that files store. */
#include "engine/training/metrics-history.h"

#include "engine/core/tensor-elements.h"

constexpr int EVALUATION_COLUMN_COUNT = 1 + TW_METRIC_COUNT;
constexpr double MAX_STEP = 1e15;

TwTensor *
tw_metrics_series_steps_to_tensor (const TwMetricsSeries *series, GError **error)
{
  TwTensor *matrix = tw_tensor_new (
      TW_FLOAT32, TW_SHAPE (tw_metrics_series_get_end (series) - series->first_step, TW_METRIC_COUNT), error);

  for (int64_t i = 0; matrix != NULL && i < matrix->size; i++)
    ((float *) matrix->data)[i] = g_array_index (series->steps[i % TW_METRIC_COUNT], float, i / TW_METRIC_COUNT);
  return matrix;
}

TwTensor *
tw_metrics_series_evaluations_to_tensor (const TwMetricsSeries *series, GError **error)
{
  TwTensor *matrix = tw_tensor_new (TW_FLOAT64, TW_SHAPE (series->evaluations->len, EVALUATION_COLUMN_COUNT), error);

  for (int64_t i = 0; matrix != NULL && i < matrix->size; i++)
    {
      const TwEvaluationPoint *const point =
          &g_array_index (series->evaluations, TwEvaluationPoint, i / EVALUATION_COLUMN_COUNT);

      ((double *) matrix->data)[i] =
          i % EVALUATION_COLUMN_COUNT == 0 ? (double) point->step : point->values[i % EVALUATION_COLUMN_COUNT - 1];
    }
  return matrix;
}

static bool
is_float_matrix (const TwTensor *matrix, int64_t column_count)
{
  return matrix != NULL && tw_dtype_in (matrix->dtype, TW_FLOATS) && matrix->shape.rank == 2
         && matrix->shape.dims[1] == column_count;
}

/* Replays the training events of the series. */
bool
tw_metrics_history_add_tensors (TwMetricsHistory *history, int64_t first, TwOptimizerKind optimizer,
                                const TwTensor *steps, const TwTensor *evaluations)
{
  if (!is_float_matrix (steps, TW_METRIC_COUNT) || !is_float_matrix (evaluations, EVALUATION_COLUMN_COUNT))
    return false;
  first = CLAMP (first, 0, (int64_t) MAX_STEP);
  tw_metrics_history_add_event (history, &(TwTrainingEvent) { TW_TRAINING_EVENT_BEGIN, first, .optimizer = optimizer });
  for (int64_t i = 0; i < steps->size; i += TW_METRIC_COUNT)
    tw_metrics_history_add_event (history, &(TwTrainingEvent) { TW_TRAINING_EVENT_STEP, first + i / TW_METRIC_COUNT,
                                                                tw_tensor_get_real (steps, i),
                                                                tw_tensor_get_real (steps, i + 1) });
  for (int64_t i = 0; i < evaluations->size; i += EVALUATION_COLUMN_COUNT)
    if (tw_tensor_get_real (evaluations, i) >= 0 && tw_tensor_get_real (evaluations, i) < MAX_STEP)
      tw_metrics_history_add_event (history, &(TwTrainingEvent) { TW_TRAINING_EVENT_EVALUATION,
                                                                  (int64_t) tw_tensor_get_real (evaluations, i),
                                                                  tw_tensor_get_real (evaluations, i + 1),
                                                                  tw_tensor_get_real (evaluations, i + 2) });
  return true;
}
