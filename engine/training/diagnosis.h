/* Diagnoses training that has diverged, collapsed or stalled, and finds the step at which that began.
 *
 * An excessive learning rate rarely produces NaN. More often one update moves the weights so far that a ReLU dies or
 * a sigmoid saturates permanently, and the loss then plateaus at chance level. */
#pragma once

#include "engine/training/checkpoint-replay.h"
#include "engine/training/evaluation.h"

typedef enum
{
  TW_FAILURE_NONE,
  TW_FAILURE_OVERFLOW,        /* node is the first to output NaN or infinity */
  TW_FAILURE_DEAD,            /* node is a ReLU that outputs only zeros */
  TW_FAILURE_SATURATED,       /* node is a sigmoid or a tanh whose output is the same for every sample */
  TW_FAILURE_CONSTANT_OUTPUT, /* any other node whose output is the same for every sample */
  TW_FAILURE_DIVERGED,        /* the loss is far above its initial value */
  TW_FAILURE_CHANCE_ACCURACY, /* the accuracy is near that of always predicting the majority class */
} TwTrainingFailureKind;

/* All zeros if there is no failure. */
typedef struct
{
  TwTrainingFailureKind failure;
  const TwNode *node; /* of the trainer's graph; NULL for the last two failure kinds */

  /* The remaining fields are set only if the learning rate is the cause. */
  double learning_rate, suggested_learning_rate;
  int64_t first_bad_step;         /* the step that began the failure: the weights before it are unaffected */
  double loss_before, loss_after; /* both 0 if it did not rise */
} TwDiagnosis;

/* Diagnoses the steps so far and the current weights, for a trainer at replay->end_step. evaluation is a recent one,
 * or all zeros. It may run a few test samples in a copy of the session, without side effects. If that fails, error
 * is set and the diagnosis uses only the losses and evaluation. */
[[nodiscard]] TwDiagnosis tw_diagnosis_compute (const TwCheckpointReplay *replay, const TwEvaluation *evaluation,
                                                GError **error);

/* For when the next step has failed because its loss was not finite. */
TwDiagnosis tw_diagnosis_compute_for_overflow (const TwCheckpointReplay *replay, const TwNode *first_to_overflow);

static inline bool
tw_diagnosis_is_learning_rate_too_high (const TwDiagnosis *diagnosis)
{
  return diagnosis->suggested_learning_rate > 0;
}
