/* Evaluates a network on the test split of its dataset. This changes no state that training depends on. */
#pragma once

#include "engine/runtime/session.h"
#include "engine/training/task.h"

typedef struct
{
  int64_t count; /* of the samples evaluated so far */
  double loss;   /* their mean */

  /* NaN and NULL unless the task classifies. */
  double accuracy;       /* from 0 to 1 */
  TwTensor *confusion;   /* int64: a row for each true class, and a column for each predicted one */
  TwTensor *predictions; /* int32: one for each sample */
} TwEvaluation;

/* The copy shares the tensors, so only a finished evaluation is copied. */
TwEvaluation tw_evaluation_copy (const TwEvaluation *evaluation);
void tw_evaluation_clear (TwEvaluation *evaluation);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TwEvaluation, tw_evaluation_clear)

/* Called before each batch with the completed fraction. Returning false cancels the evaluation. */
typedef bool (*TwProgressFunc) (double fraction, void *data);

/* session is a session of the task's graph. progress may be NULL. evaluation must be cleared even after a failure. */
[[nodiscard]] bool tw_evaluate (const TwTask *task, TwSession *session, TwProgressFunc progress, void *data,
                                TwEvaluation *evaluation, GError **error);

/* Incremental tw_evaluate(): evaluates one batch per call. evaluation must initially be all zeros. */
[[nodiscard]] bool tw_evaluation_advance (TwEvaluation *evaluation, const TwTask *task, TwSession *session,
                                          GError **error);

static inline bool
tw_evaluation_is_done (const TwEvaluation *evaluation, const TwTask *task)
{
  return evaluation->count == task->dataset->test.count;
}

/* One element of the confusion matrix. */
static inline int64_t
tw_evaluation_get_confusion_count (const TwEvaluation *evaluation, int64_t truth, int64_t predicted)
{
  return ((const int64_t *) evaluation->confusion->data)[truth * evaluation->confusion->shape.dims[1] + predicted];
}
