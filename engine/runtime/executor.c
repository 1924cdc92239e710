/* The executor: a cursor over a plan.
 *
 * Steps run in plan order, with one exception: when a step blocks on a queue, any other ready step runs first,
 * because it may fill that queue. */
#include "engine/runtime/executor.h"

#include "engine/resources/queue.h"
#include "engine/runtime/fusion.h"
#include "engine/runtime/step.h"

#include <string.h>

static void
slot_clear (gpointer slot)
{
  tw_value_info_clear (slot);
}

TwRun *
tw_run_new (TwSession *session, const TwRequest *request, TwRunMode mode, GError **error)
{
  const TwPlan *const plan = tw_session_get_plan (session, request, error);
  const int64_t timeout_ms = mode != TW_RUN_BACKGROUND ? tw_session_get_config (session)->timeout_ms : 0;

  if (plan == NULL)
    return NULL;

  TwRun *run = g_new (TwRun, 1);
  *run = (TwRun) {
    .session = tw_session_ref (session),
    .store = tw_session_get_store (session),
    .plan = plan,
    .mode = mode,
    .deadline = timeout_ms > 0 ? g_get_monotonic_time () + timeout_ms * 1000 : INT64_MAX,
    .undo_log = mode == TW_RUN_TRACED ? tw_undo_log_new () : NULL,
    .order = g_new (int, plan->n_steps),
    .steps = g_new0 (TwStepState, plan->n_steps),
    .infos = g_new0 (TwValueInfo, plan->n_slots + 1), /* a last step with no outputs points here */
    .remaining_readers = g_memdup2 (plan->reader_counts, plan->n_slots * sizeof (int)),
    .fetches = g_memdup2 (request->fetches.outputs, plan->n_fetches * sizeof (TwOutput)),
    .inputs = g_array_new (FALSE, TRUE, sizeof (TwValueInfo)),
  };
  g_array_set_clear_func (run->inputs, slot_clear);
  for (int i = 0; i < plan->n_steps; i++)
    {
      run->order[i] = i;
      run->steps[i].waiter.node = plan->steps[i].node;
    }
  for (int i = 0; i < request->n_feeds; i++)
    {
      tw_value_info_set (&run->infos[i], request->feeds[i].value);
      run->infos[i].resource = tw_output_get_info (request->feeds[i].output)->resource;
    }
  tw_store_lock (run->store);
  tw_store_adjust_run_count (run->store, +1);
  tw_store_unlock (run->store);
  return run;
}

void
tw_run_set_hooks (TwRun *run, const TwRunHooks *hooks)
{
  g_assert (run->mode == TW_RUN_TRACED && run->position == 0);
  run->hooks = *hooks;
}

static bool
is_ready (const TwRun *run, const TwStep *step)
{
  for (int i = 0; i < step->node->n_inputs; i++)
    {
      const int writer = run->plan->writers[step->inputs[i]];

      if (writer >= 0 && !run->steps[writer].done)
        return false;
    }
  for (int i = 0; i < step->n_controls; i++)
    if (!run->steps[step->controls[i]].done)
      return false;
  return true;
}

static TwRunStatus
try_step (TwRun *run, int index, GError **error)
{
  const TwFusion *const fusion = run->plan->steps[index].fusion;

  if (fusion == NULL || run->mode == TW_RUN_TRACED || tw_session_get_config (run->session)->reference_only)
    return tw_step_try_execute (run, index, error);
  return index == fusion->last ? tw_step_try_execute_fused (run, fusion, error) : TW_RUN_PAUSED;
}

/* Executes the step at the cursor or, if that blocks, the first later step that is ready and does not block. */
static TwRunStatus
execute_next_step (TwRun *run, GError **error)
{
  for (int position = run->position; position < run->plan->n_steps; position++)
    {
      const int index = run->order[position];

      if (position > run->position && !is_ready (run, &run->plan->steps[index]))
        continue;

      const TwRunStatus status = try_step (run, index, error);
      if (status == TW_RUN_BLOCKED)
        continue;
      memmove (&run->order[run->position + 1], &run->order[run->position], (position - run->position) * sizeof (int));
      run->order[run->position] = index;
      run->position += status == TW_RUN_PAUSED;
      return status;
    }
  return TW_RUN_BLOCKED;
}

static bool
set_timeout_error (const TwRun *run, GError **error)
{
  const char *const name = tw_run_get_step (run, run->position)->node->name;

  tw_fail (error, TW_ERROR_DEADLINE_EXCEEDED, _ ("The run timed out after %lld ms at %s."),
           (long long) tw_session_get_config (run->session)->timeout_ms, name);
  tw_error_set_node (error, name);
  return false;
}

TwRunStatus
tw_run_advance (TwRun *run, int position, GError **error)
{
  tw_store_lock (run->store);
  run->blocked_version = tw_store_get_version (run->store);
  tw_store_unlock (run->store);

  while (run->position < MIN (position, run->plan->n_steps))
    {
      if (run->cancelled || tw_session_is_closed (run->session))
        {
          tw_fail (error, TW_ERROR_CANCELLED, "%s",
                   run->cancelled ? _ ("The run was canceled.") : _ ("The session was closed during the run."));
          return TW_RUN_CANCELLED;
        }
      if (run->deadline != INT64_MAX && g_get_monotonic_time () > run->deadline)
        {
          set_timeout_error (run, error);
          return TW_RUN_FAILED;
        }

      run->made_progress = false;
      const TwRunStatus status = execute_next_step (run, error);
      if (status == TW_RUN_FAILED || (status == TW_RUN_BLOCKED && !run->made_progress))
        return status;
    }
  return run->position == run->plan->n_steps ? TW_RUN_DONE : TW_RUN_PAUSED;
}

static bool
check_result (TwRun *run, int fetch, GError **error)
{
  TwValueInfo *const info = &run->infos[run->plan->fetches[fetch]];
  const char *const name = run->fetches[fetch].node->name;

  if (info->dead)
    tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("%s has no value, because it is on a branch that was not taken."),
             name);
  else if (info->dtype == TW_RESOURCE)
    tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("%s is a queue, not a value. Fetch its size or a dequeue."), name);
  else if ((!info->is_ref || tw_step_read_variable (run, info, error))
           && (fetch >= run->plan->n_fetches - run->plan->device_resident_fetch_count
               || tw_tensor_move (&info->value, NULL, error)))
    return true;
  tw_error_set_node (error, name);
  return false;
}

const TwQueueWaiter *
tw_run_get_waiter (const TwRun *run)
{
  for (int position = run->position; position < run->plan->n_steps; position++)
    if (run->steps[run->order[position]].waiter.queue != NULL)
      return &run->steps[run->order[position]].waiter;
  return NULL;
}

static bool
wait_for_store_change (TwRun *run, GError **error)
{
  const bool can_report_deadlock = run->mode != TW_RUN_BACKGROUND;
  const bool detect_deadlock = can_report_deadlock && tw_session_get_config (run->session)->single_caller;

  for (int i = 0; can_report_deadlock && i < run->plan->n_steps; i++)
    if (run->steps[i].waiter.queue != NULL && !tw_queue_can_unblock (&run->steps[i].waiter))
      return tw_queue_set_deadlock_error (&run->steps[i].waiter, error);

  tw_store_lock (run->store);
  const TwWaitResult wait_result = tw_store_wait (run->store, run->blocked_version, run->deadline, detect_deadlock);
  tw_store_unlock (run->store);
  if (wait_result == TW_WAIT_DEADLOCK)
    return tw_queue_set_deadlock_error (tw_run_get_waiter (run), error);
  return wait_result == TW_WAIT_CHANGED || set_timeout_error (run, error);
}

static bool
wait_for_gpus (const TwRun *run, GError **error)
{
  for (const GSList *link = run->plan->gpus; link != NULL; link = link->next)
    if (!((const TwDevice *) link->data)->finish (link->data, error))
      return false;
  return true;
}

bool
tw_run_finish (TwRun *run, TwTensor **results, GError **error)
{
  const int *const fetches = run->plan->fetches;
  TwRunStatus status = TW_RUN_BLOCKED;

  while ((status = tw_run_advance (run, G_MAXINT, error)) == TW_RUN_BLOCKED)
    if (!wait_for_store_change (run, error))
      return false;
  if (status != TW_RUN_DONE || !wait_for_gpus (run, error))
    return false;

  for (int i = 0; i < run->plan->n_fetches; i++)
    if (fetches[i] >= 0 && !check_result (run, i, error))
      return false;
  for (int i = 0; results != NULL && i < run->plan->n_fetches; i++)
    results[i] = fetches[i] >= 0 ? tw_tensor_ref (run->infos[fetches[i]].value) : NULL;
  return true;
}

/* The store is locked. */
static void
remove_waiters (TwRun *run)
{
  for (int position = run->position; position < run->plan->n_steps && tw_store_has_waiters (run->store); position++)
    tw_store_remove_waiter (run->store, &run->steps[run->order[position]].waiter);
}

void
tw_run_rewind (TwRun *run, int position)
{
  g_assert (run->mode == TW_RUN_TRACED);
  tw_store_lock (run->store);
  remove_waiters (run);
  tw_undo_log_undo (run->undo_log, position, run->store);
  tw_store_notify_changed (run->store);
  tw_store_unlock (run->store);

  while (run->position > MAX (position, 0))
    {
      const int index = run->order[--run->position];

      tw_step_clear_outputs (run, &run->plan->steps[index]);
      g_clear_pointer (&run->steps[index].record, tw_record_unref);
      run->steps[index].done = false;
    }
}

void
tw_run_cancel (TwRun *run)
{
  tw_store_lock (run->store);
  run->cancelled = true;
  tw_store_notify_changed (run->store);
  tw_store_unlock (run->store);
}

void
tw_run_free (TwRun *run)
{
  wait_for_gpus (run, NULL); /* process exit during a running kernel crashes the driver */
  tw_store_lock (run->store);
  remove_waiters (run);
  tw_store_adjust_run_count (run->store, -1);
  g_clear_pointer (&run->undo_log, tw_undo_log_free);
  tw_store_unlock (run->store);

  for (int i = 0; i < run->plan->n_steps; i++)
    tw_record_unref (run->steps[i].record);
  for (int i = 0; i < run->plan->n_slots; i++)
    tw_value_info_clear (&run->infos[i]);
  g_array_unref (run->inputs);
  g_free (run->fetches);
  g_free (run->remaining_readers);
  g_free (run->infos);
  g_free (run->steps);
  g_free (run->order);
  tw_session_unref (run->session);
  g_free (run);
}

int
tw_run_get_position (const TwRun *run)
{
  return run->position;
}

int
tw_run_count_steps (const TwRun *run)
{
  return run->plan->n_steps;
}

const TwStep *
tw_run_get_step (const TwRun *run, int position)
{
  return &run->plan->steps[run->order[position]];
}

bool
tw_run_was_computed (const TwRun *run, int position)
{
  return position < run->position && !run->steps[run->order[position]].dead;
}

const TwRecord *
tw_run_get_record (const TwRun *run, int position)
{
  return run->steps[run->order[position]].record;
}
