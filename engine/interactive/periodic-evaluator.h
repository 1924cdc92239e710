/* Evaluation on the test set during training. It uses a copy of the weights and runs one batch at a time, so it neither
 * affects training nor delays a command. Private to this directory. */
#pragma once

#include "engine/training/evaluation.h"
#include "engine/training/trainer.h"

/* Zero-initialized. */
typedef struct
{
  TwEvaluation result; /* of the last completed evaluation; its count is 0 if there is none */
  int64_t step;        /* of the weights that it evaluated */

  /* private */
  TwSession *session; /* NULL between evaluations */
  TwEvaluation partial;
  int64_t partial_step;
  int64_t start_time, next_start_time; /* monotonic */
  int delay_factor;
} TwPeriodicEvaluator;

void tw_periodic_evaluator_clear (TwPeriodicEvaluator *evaluator);

/* Whether there is a batch to evaluate. While is_training, evaluations are spaced to take a small fraction of the time.
 * Otherwise one is due until the result is that of the current weights. */
[[nodiscard]] bool tw_periodic_evaluator_is_due (const TwPeriodicEvaluator *evaluator, const TwTrainer *trainer,
                                                 bool is_training);

/* Evaluates one batch. Returns true when that completes a new result. */
[[nodiscard]] bool tw_periodic_evaluator_advance (TwPeriodicEvaluator *evaluator, const TwTrainer *trainer,
                                                  bool is_training, GError **error);
