/* Evaluation on the test set during training. */
#include "engine/interactive/periodic-evaluator.h"

/* The delay after an evaluation, as a multiple of its duration. Training continues during both. The factor grows from 0
 * to this limit, because the metrics change fastest at the start. */
constexpr int MAX_DELAY_FACTOR = 9;

void
tw_periodic_evaluator_clear (TwPeriodicEvaluator *evaluator)
{
  tw_evaluation_clear (&evaluator->result);
  tw_evaluation_clear (&evaluator->partial);
  g_clear_pointer (&evaluator->session, tw_session_unref);
  *evaluator = (TwPeriodicEvaluator) {};
}

bool
tw_periodic_evaluator_is_due (const TwPeriodicEvaluator *evaluator, const TwTrainer *trainer, bool is_training)
{
  if (trainer->task->kind == TW_TASK_FIXED_FEEDS
      || (evaluator->result.count > 0 && evaluator->step == tw_trainer_get_step (trainer)))
    return false;
  return !is_training || evaluator->session != NULL || g_get_monotonic_time () >= evaluator->next_start_time;
}

bool
tw_periodic_evaluator_advance (TwPeriodicEvaluator *evaluator, const TwTrainer *trainer, bool is_training,
                               GError **error)
{
  if (evaluator->session == NULL || (!is_training && evaluator->partial_step != tw_trainer_get_step (trainer)))
    {
      tw_evaluation_clear (&evaluator->partial);
      g_clear_pointer (&evaluator->session, tw_session_unref);
      evaluator->session = tw_trainer_copy_session (trainer);
      evaluator->partial_step = tw_trainer_get_step (trainer);
      evaluator->start_time = g_get_monotonic_time ();
    }
  if (!tw_evaluation_advance (&evaluator->partial, trainer->task, evaluator->session, error)
      || !tw_evaluation_is_done (&evaluator->partial, trainer->task))
    return false;

  const int64_t now = g_get_monotonic_time ();
  const TwPeriodicEvaluator finished = { tw_evaluation_copy (&evaluator->partial), evaluator->partial_step,
                                         .next_start_time =
                                             now + evaluator->delay_factor * (now - evaluator->start_time),
                                         .delay_factor = MIN (evaluator->delay_factor + 1, MAX_DELAY_FACTOR) };
  tw_periodic_evaluator_clear (evaluator);
  *evaluator = finished;
  return true;
}
