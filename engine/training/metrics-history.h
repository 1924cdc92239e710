/* The loss and the accuracy of every training step, for the current series and a few before it. A series is one
 * contiguous range of steps: replacing the weights, or resuming from an earlier step, begins a new one. */
#pragma once

#include "engine/graph/optimizer.h"

typedef enum
{
  TW_METRIC_LOSS,
  TW_METRIC_ACCURACY,
  TW_METRIC_COUNT,
} TwMetric;

typedef enum
{
  TW_TRAINING_EVENT_BEGIN,      /* other weights or another network start at this step */
  TW_TRAINING_EVENT_STEP,       /* the step was executed; steps recorded after it become an abandoned branch */
  TW_TRAINING_EVENT_EVALUATION, /* the weights before the step were evaluated on the test set */
} TwTrainingEventKind;

typedef struct
{
  TwTrainingEventKind kind;
  int64_t step;
  double loss, accuracy;
  TwOptimizerKind optimizer; /* TW_TRAINING_EVENT_BEGIN only */
} TwTrainingEvent;

typedef struct
{
  int64_t step;
  float values[TW_METRIC_COUNT];
} TwEvaluationPoint;

typedef struct
{
  int64_t origin; /* the first step of its plot axis: less than first_step if it continues an earlier series */
  int64_t first_step;
  TwOptimizerKind optimizer;
  GArray *steps[TW_METRIC_COUNT]; /* of float: one for each step from first_step */
  GArray *evaluations;            /* of TwEvaluationPoint, sorted by step */
} TwMetricsSeries;

typedef struct
{
  GPtrArray *runs;  /* of TwMetricsSeries; the current one is the last */
  bool is_resuming; /* the next TW_TRAINING_EVENT_BEGIN continues the current series, if its step is in that series */
} TwMetricsHistory;

[[nodiscard]] TwMetricsHistory *tw_metrics_history_new (void);
[[nodiscard]] TwMetricsHistory *tw_metrics_history_copy (const TwMetricsHistory *history);
void tw_metrics_history_free (TwMetricsHistory *history);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwMetricsHistory, tw_metrics_history_free)

void tw_metrics_history_add_event (TwMetricsHistory *history, const TwTrainingEvent *event);

/* Sets is_resuming to whether step is in the current series, and returns that. */
bool tw_metrics_history_resume_at (TwMetricsHistory *history, int64_t step);

/* NULL before training has begun. */
const TwMetricsSeries *tw_metrics_history_get_current (const TwMetricsHistory *history);

/* The index of the step after its last. */
static inline int64_t
tw_metrics_series_get_end (const TwMetricsSeries *series)
{
  return series->first_step + series->steps[TW_METRIC_LOSS]->len;
}

static inline double
tw_metrics_series_get_value (const TwMetricsSeries *series, TwMetric metric, int64_t step)
{
  return g_array_index (series->steps[metric], float, step - series->first_step);
}

/* Conversion to and from tensors, for files (metrics-tensors.c). */

/* One row of loss and accuracy for each step. */
[[nodiscard]] TwTensor *tw_metrics_series_steps_to_tensor (const TwMetricsSeries *series, GError **error);
/* One row of step, loss and accuracy for each evaluation. */
[[nodiscard]] TwTensor *tw_metrics_series_evaluations_to_tensor (const TwMetricsSeries *series, GError **error);
/* Adds the series of two such tensors. Returns false if either is NULL, or has another dtype or shape. */
[[nodiscard]] bool tw_metrics_history_add_tensors (TwMetricsHistory *history, int64_t first, TwOptimizerKind optimizer,
                                                   const TwTensor *steps, const TwTensor *evaluations);
