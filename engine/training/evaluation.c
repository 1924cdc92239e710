/* Evaluates a network on the test split of its dataset. */
#include "engine/training/evaluation.h"

#include "engine/lowering/prediction.h"
#include "engine/training/batch-limit.h"

#include <math.h>

constexpr int BATCH_SIZE = 100;

TwEvaluation
tw_evaluation_copy (const TwEvaluation *evaluation)
{
  TwEvaluation copy = { evaluation->count, evaluation->loss, evaluation->accuracy };

  tw_tensor_replace (&copy.confusion, evaluation->confusion);
  tw_tensor_replace (&copy.predictions, evaluation->predictions);
  return copy;
}

void
tw_evaluation_clear (TwEvaluation *evaluation)
{
  tw_tensor_unref (evaluation->confusion);
  tw_tensor_unref (evaluation->predictions);
  *evaluation = (TwEvaluation) {};
}

static bool
count_predictions (const TwTask *task, const TwTensor *outputs, const TwTensor *labels, int64_t count,
                   TwEvaluation *evaluation, GError **error)
{
  const int64_t class_count = task->class_count;
  int64_t correct_count = 0;

  if (tw_prediction_count_samples (&task->lowering->signature, outputs) != labels->size)
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("%s does not output one row of class scores per image."),
                    task->output.node->name);
  if (evaluation->confusion == NULL)
    evaluation->confusion = tw_tensor_new_zeros (TW_INT64, TW_SHAPE (class_count, class_count), error);
  if (evaluation->confusion != NULL && evaluation->predictions == NULL)
    evaluation->predictions = tw_tensor_new (TW_INT32, TW_SHAPE (task->dataset->test.count), error);
  if (evaluation->confusion == NULL || evaluation->predictions == NULL)
    return false;

  int64_t *const confusion = evaluation->confusion->data;
  for (int64_t i = 0; i < count; i++)
    {
      const int64_t predicted = tw_prediction_find_class (&task->lowering->signature, outputs, i);

      confusion[((const int32_t *) labels->data)[i] * class_count + predicted]++;
      ((int32_t *) evaluation->predictions->data)[evaluation->count + i] = (int32_t) predicted;
    }
  for (int64_t i = 0; i < class_count; i++)
    correct_count += confusion[i * class_count + i];
  evaluation->accuracy = (double) correct_count / (double) (evaluation->count + count);
  return true;
}

/* The first count samples of batch are evaluated. The rest repeat them. */
static bool
evaluate_batch (const TwTask *task, TwSession *session, const TwBatch *batch, int64_t count, TwEvaluation *evaluation,
                GError **error)
{
  g_autoptr (TwRunSpec) run_spec = tw_task_create_run_spec (task, batch, error);
  TwTensor *results[2] = {};

  if (run_spec == NULL)
    return false;
  tw_run_spec_add_fetch (run_spec, task->output);
  tw_run_spec_add_fetch (run_spec, task->loss);

  const TwRequest request = tw_run_spec_get_request (run_spec);
  if (!tw_session_run_request (session, &request, results, error))
    return false;

  g_autoptr (TwTensor) outputs = results[0];
  g_autoptr (TwTensor) loss = results[1];
  evaluation->accuracy = NAN;
  if (task->kind == TW_TASK_CLASSIFY && !count_predictions (task, outputs, batch->labels, count, evaluation, error))
    return false;
  evaluation->loss = (evaluation->loss * (double) evaluation->count + tw_tensor_get_real (loss, 0) * (double) count)
                     / (double) (evaluation->count + count);
  evaluation->count += count;
  return true;
}

static bool
evaluate_samples (const TwTask *task, TwSession *session, TwBatchLimit limit, int64_t count, TwEvaluation *evaluation,
                  GError **error)
{
  const int64_t size = MAX (limit.fixed_size, count);
  g_autofree int64_t *indices = g_new (int64_t, size);
  g_auto (TwBatch) batch = {};

  for (int64_t i = 0; i < size; i++)
    indices[i] = evaluation->count + i % count;
  return tw_batch_init (&batch, task, &task->dataset->test, (TwSampleIndices) { size, indices }, 1, error)
         && evaluate_batch (task, session, &batch, count, evaluation, error);
}

/* Covers a whole batch of samples even if that takes several runs, or the window's test, which advances once in each
 * training step, would fall behind. */
bool
tw_evaluation_advance (TwEvaluation *evaluation, const TwTask *task, TwSession *session, GError **error)
{
  const TwBatchLimit limit = tw_batch_limit_detect (task, session);
  const int64_t total = task->dataset->test.count;
  const int64_t max_count = MAX (limit.fixed_size, BATCH_SIZE);

  for (const int64_t end = MIN (evaluation->count + BATCH_SIZE, total); evaluation->count < end;)
    {
      const int64_t count = tw_batch_limit_count_samples (limit, MIN (max_count, total - evaluation->count));

      if (!evaluate_samples (task, session, limit, count, evaluation, error))
        return false;
    }
  return true;
}

bool
tw_evaluate (const TwTask *task, TwSession *session, TwProgressFunc progress, void *data, TwEvaluation *evaluation,
             GError **error)
{
  *evaluation = (TwEvaluation) {};
  while (!tw_evaluation_is_done (evaluation, task))
    {
      if (progress != NULL && !progress ((double) evaluation->count / (double) task->dataset->test.count, data))
        return tw_fail (error, TW_ERROR_CANCELLED, _ ("The evaluation was canceled."));
      if (!tw_evaluation_advance (evaluation, task, session, error))
        return false;
    }
  return true;
}
