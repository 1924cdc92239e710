/* Queue runners, which are threads that run an enqueue op repeatedly, and their coordinator.
 *
 * A thread creates its next run before freeing the previous one. The session therefore always counts it as active,
 * and reports no false deadlock between runs. */
#include "engine/core/mutex-locker.h"
#include "engine/resources/queue.h"
#include "engine/runtime/executor.h"

typedef struct
{
  TwCoordinator *coordinator;
  const TwNode *queue;
  TwOutput enqueue;
  GThread *thread; /* NULL once it is joined */
  TwRun *run;      /* NULL once it has ended; changed only under the coordinator's lock */
} Runner;

struct TwCoordinator
{
  TwSession *session;
  atomic_bool stopping;

  pthread_mutex_t lock; /* acquired before the store's lock */
  GPtrArray *runners;
  GError *reason;
};

TwCoordinator *
tw_coordinator_new (TwSession *session)
{
  TwCoordinator *coordinator = g_new0 (TwCoordinator, 1);

  coordinator->session = tw_session_ref (session);
  coordinator->runners = g_ptr_array_new_with_free_func (g_free);
  pthread_mutex_init (&coordinator->lock, NULL);
  return coordinator;
}

void
tw_coordinator_free (TwCoordinator *coordinator)
{
  tw_coordinator_request_stop (coordinator, NULL);
  tw_coordinator_join (coordinator, NULL);
  g_clear_error (&coordinator->reason);
  g_ptr_array_unref (coordinator->runners);
  pthread_mutex_destroy (&coordinator->lock);
  tw_session_unref (coordinator->session);
  g_free (coordinator);
}

static void
close_queue (const Runner *runner)
{
  TwStore *const store = tw_session_get_store (runner->coordinator->session);

  tw_store_lock (store);
  tw_queue_close (store, runner->queue);
  tw_store_notify_changed (store);
  tw_store_unlock (store);
}

void
tw_coordinator_request_stop (TwCoordinator *coordinator, const GError *reason)
{
  g_autoptr (TwLocker) locker = tw_locker_new (&coordinator->lock);

  if (atomic_exchange (&coordinator->stopping, true))
    return;
  if (reason != NULL && !g_error_matches (reason, TW_ERROR, TW_ERROR_OUT_OF_RANGE))
    coordinator->reason = g_error_copy (reason);
  for (guint i = 0; i < coordinator->runners->len; i++)
    {
      const Runner *const runner = coordinator->runners->pdata[i];

      if (runner->run != NULL)
        tw_run_cancel (runner->run);
      close_queue (runner);
    }
}

bool
tw_coordinator_should_stop (const TwCoordinator *coordinator)
{
  return coordinator->stopping;
}

static TwRun *
run_new (const Runner *runner, GError **error)
{
  return tw_run_new (runner->coordinator->session, &(TwRequest) { TW_INPUTS (runner->enqueue) }, TW_RUN_BACKGROUND,
                     error);
}

/* Returns false if the thread must exit. */
static bool
renew_run (Runner *runner, GError **error)
{
  g_autoptr (TwLocker) locker = tw_locker_new (&runner->coordinator->lock);
  TwRun *const next = runner->coordinator->stopping ? NULL : run_new (runner, error);

  if (next == NULL)
    return false;
  tw_run_free (runner->run);
  runner->run = next;
  return true;
}

static void
end_runner (Runner *runner)
{
  const GPtrArray *const runners = runner->coordinator->runners;
  g_autoptr (TwLocker) locker = tw_locker_new (&runner->coordinator->lock);
  g_autoptr (TwRun) last = g_steal_pointer (&runner->run);

  for (guint i = 0; i < runners->len; i++)
    {
      const Runner *const other = runners->pdata[i];

      if (other->queue == runner->queue && other->run != NULL)
        return;
    }
  close_queue (runner);
}

static gpointer
runner_thread_main (gpointer data)
{
  Runner *const runner = data;
  g_autoptr (GError) error = NULL;

  while (tw_run_finish (runner->run, NULL, &error) && renew_run (runner, &error))
    continue;

  /* The input is exhausted, or the queue or the session was closed. */
  const bool is_normal_exit = error == NULL || g_error_matches (error, TW_ERROR, TW_ERROR_OUT_OF_RANGE)
                              || g_error_matches (error, TW_ERROR, TW_ERROR_CANCELLED)
                              || tw_session_is_closed (runner->coordinator->session);
  if (!is_normal_exit)
    tw_coordinator_request_stop (runner->coordinator, error);
  end_runner (runner);
  return NULL;
}

bool
tw_coordinator_start_runner (TwCoordinator *coordinator, TwOutput queue, TwInputs enqueues, GError **error)
{
  if (!tw_check (error))
    return false;
  if (tw_output_get_dtype (queue) != TW_RESOURCE || queue.node->graph != tw_session_get_graph (coordinator->session))
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("A queue runner needs a queue of the session's graph."));

  /* With the lock held, no thread can end, and close the queue, before the others have started. */
  g_autoptr (TwLocker) locker = tw_locker_new (&coordinator->lock);
  if (coordinator->stopping)
    return tw_fail (error, TW_ERROR_FAILED_PRECONDITION, _ ("The coordinator has stopped. Create a new one."));
  for (int i = 0; i < enqueues.count; i++)
    {
      Runner first = { coordinator, tw_output_get_info (queue)->resource, enqueues.outputs[i] };

      if ((first.run = run_new (&first, error)) == NULL)
        return false;

      Runner *const runner = g_memdup2 (&first, sizeof first);
      g_ptr_array_add (coordinator->runners, runner);
      runner->thread = g_thread_new ("queue runner", runner_thread_main, runner);
    }
  return true;
}

/* For a single_caller session: waits until every runner has exited or is deadlocked. */
static bool
wait_until_runners_block (TwCoordinator *coordinator, GError **error)
{
  TwStore *const store = tw_session_get_store (coordinator->session);

  tw_store_lock (store);
  tw_store_adjust_run_count (store, +1);
  while (tw_store_wait (store, tw_store_get_version (store), INT64_MAX, true) != TW_WAIT_DEADLOCK)
    continue;
  tw_store_adjust_run_count (store, -1);
  tw_store_unlock (store);

  g_autoptr (TwLocker) locker = tw_locker_new (&coordinator->lock);
  for (guint i = 0; i < coordinator->runners->len; i++)
    {
      const Runner *const runner = coordinator->runners->pdata[i];

      if (runner->run != NULL)
        return tw_queue_set_deadlock_error (tw_run_get_waiter (runner->run), error);
    }
  return true;
}

bool
tw_coordinator_join (TwCoordinator *coordinator, GError **error)
{
  g_autoptr (GError) deadlock_error = NULL;

  if (tw_session_get_config (coordinator->session)->single_caller && !coordinator->stopping
      && !wait_until_runners_block (coordinator, &deadlock_error))
    tw_coordinator_request_stop (coordinator, deadlock_error);
  for (guint i = 0; i < coordinator->runners->len; i++)
    g_clear_pointer (&((Runner *) coordinator->runners->pdata[i])->thread, g_thread_join);

  g_autoptr (TwLocker) locker = tw_locker_new (&coordinator->lock);
  if (coordinator->reason != NULL)
    g_propagate_error (error, g_error_copy (coordinator->reason));
  return coordinator->reason == NULL;
}
