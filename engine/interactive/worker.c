/* The worker thread, and the delivery of its output to the owner's main context. */
#include "engine/interactive/worker-private.h"

/* A long run publishes its progress at this interval. A short one publishes only its end, and so does not flicker.
 * Each snapshot causes a repaint, which on two cores costs 1% of the training throughput. */
constexpr GTimeSpan PROGRESS_INTERVAL = 125 * G_TIME_SPAN_MILLISECOND;

/* The variable store's changes between two snapshots. */
typedef struct
{
  uint64_t serial;
  GArray *events; /* of TwWorkerEvent */
  TwVariableVersions versions;
} EventBatch;

struct TwWorker
{
  /* Worker thread only */
  TwSessionController *controller;

  /* Shared */
  GAsyncQueue *commands;
  GAsyncQueue *errors;
  GAsyncQueue *event_batches;
  _Atomic (TwSnapshot *) latest_snapshot;
  GSource *delivery_source;

  /* Owner thread only */
  GThread *thread;
  TwWorkerListener listener;
  uint64_t serial;           /* of the last queued command */
  uint64_t document_serial;  /* of the command that opened the current document */
  uint64_t delivered_serial; /* of the last delivered snapshot */
  TwVariableVersions versions;
};

static void
free_event_batch (gpointer data)
{
  EventBatch *batch = data;

  g_array_unref (batch->events);
  g_free (batch);
}

/* The threads of freed workers that have not been joined. */
static GAsyncQueue *
get_exiting_threads (void)
{
  static GAsyncQueue *threads;

  if (g_once_init_enter (&threads))
    g_once_init_leave (&threads, g_async_queue_new ());
  return threads;
}

static void
publish_output (TwWorker *worker, uint64_t serial)
{
  TwVariableStore *const store = worker->controller->store;
  TwSnapshot *snapshot = tw_session_controller_take_snapshot (worker->controller);

  if (snapshot == NULL)
    return;
  snapshot->serial = serial;
  for (GError *error = NULL; (error = tw_session_controller_pop_error (worker->controller)) != NULL;)
    g_async_queue_push (worker->errors, error);

  const EventBatch batch = { serial, tw_variable_store_steal_events (store), tw_variable_store_get_versions (store) };
  g_async_queue_push (worker->event_batches, g_memdup2 (&batch, sizeof batch));

  g_autoptr (TwSnapshot) undelivered = atomic_exchange (&worker->latest_snapshot, snapshot);
  g_source_set_ready_time (worker->delivery_source, 0);
}

/* Returns NULL at the deadline, a monotonic time. */
static TwWorkerCommand *
pop_command (TwWorker *worker, int64_t deadline)
{
  if (deadline == INT64_MAX)
    return g_async_queue_pop (worker->commands);
  return g_async_queue_timeout_pop (worker->commands, MAX (deadline - g_get_monotonic_time (), 0));
}

static void
run_command_loop (TwWorker *worker)
{
  uint64_t serial = 0;
  int64_t ready_time = INT64_MAX; /* see tw_session_controller_advance() */
  int64_t interval_start = 0;

  for (;;)
    {
      g_autofree TwWorkerCommand *command = pop_command (worker, ready_time);

      if (ready_time != 0)
        interval_start = g_get_monotonic_time ();
      if (command != NULL)
        {
          if (command->exits_thread)
            return;
          if (command->execute != NULL)
            command->execute (worker->controller, command->arguments);
          if (command->free_arguments != NULL)
            command->free_arguments (command->arguments);
          serial = command->serial;
        }

      ready_time = command != NULL ? 0 : tw_session_controller_advance (worker->controller);
      if (ready_time != 0 || (command != NULL && command->forces_snapshot)
          || g_get_monotonic_time () - interval_start > PROGRESS_INTERVAL)
        {
          publish_output (worker, serial);
          interval_start = g_get_monotonic_time ();
        }
    }
}

static gpointer
run_thread (gpointer data)
{
  TwWorker *worker = data;

  run_command_loop (worker);

  g_autoptr (TwSnapshot) undelivered = worker->latest_snapshot;
  tw_session_controller_free (worker->controller);
  g_async_queue_unref (worker->commands);
  g_async_queue_unref (worker->errors);
  g_async_queue_unref (worker->event_batches);
  g_source_unref (worker->delivery_source);
  g_free (worker);
  return NULL;
}

static void
deliver_events (TwWorker *worker, const EventBatch *batch)
{
  if (batch->serial < worker->document_serial)
    return;
  worker->versions = batch->versions;
  for (guint i = 0; i < batch->events->len && worker->listener.on_event != NULL; i++)
    worker->listener.on_event (&g_array_index (batch->events, TwWorkerEvent, i), worker->listener.user_data);
}

static gboolean
deliver_output (gpointer data)
{
  TwWorker *worker = data;

  g_source_set_ready_time (worker->delivery_source, -1);

  g_autoptr (TwSnapshot) snapshot = atomic_exchange (&worker->latest_snapshot, NULL);
  for (EventBatch *batch = NULL; (batch = g_async_queue_try_pop (worker->event_batches)) != NULL;
       free_event_batch (batch))
    deliver_events (worker, batch);
  if (snapshot != NULL)
    {
      worker->delivered_serial = snapshot->serial;
      worker->listener.on_snapshot (snapshot, worker->listener.user_data);
    }
  for (GError *error = NULL; (error = g_async_queue_try_pop (worker->errors)) != NULL; g_error_free (error))
    worker->listener.on_error (error, worker->listener.user_data);
  return G_SOURCE_CONTINUE;
}

static gboolean
dispatch_source (GSource *, GSourceFunc callback, gpointer data)
{
  return callback (data);
}

TwWorker *
tw_worker_new (const TwSessionConfig *config, const TwWorkerListener *listener)
{
  static GSourceFuncs source_funcs = { .dispatch = dispatch_source };
  TwWorker *worker = g_new0 (TwWorker, 1);

  worker->controller = tw_session_controller_new (config);
  worker->commands = g_async_queue_new ();
  worker->errors = g_async_queue_new_full ((GDestroyNotify) g_error_free);
  worker->event_batches = g_async_queue_new_full (free_event_batch);
  worker->listener = *listener;
  worker->delivery_source = g_source_new (&source_funcs, sizeof (GSource));
  g_source_set_callback (worker->delivery_source, deliver_output, worker, NULL);
  g_source_attach (worker->delivery_source, g_main_context_get_thread_default ());
  worker->thread = g_thread_new ("worker", run_thread, worker);
  return worker;
}

void
tw_worker_push_command (TwWorker *worker, TwWorkerCommand command)
{
  g_async_queue_push (worker->commands, g_memdup2 (&command, sizeof command));
}

void
tw_worker_enqueue (TwWorker *worker, TwWorkerCommandFunc execute, gpointer arguments, GDestroyNotify free_arguments)
{
  tw_worker_push_command (worker, (TwWorkerCommand) { execute, arguments, free_arguments, ++worker->serial });
}

void
tw_worker_discard_events (TwWorker *worker)
{
  worker->document_serial = worker->serial;
  worker->versions = (TwVariableVersions) { .current = TW_VERSION_INITIAL };
}

uint64_t
tw_worker_get_serial (const TwWorker *worker)
{
  return worker->serial;
}

const TwVariableVersions *
tw_worker_get_variable_versions (const TwWorker *worker)
{
  return &worker->versions;
}

void
tw_worker_flush (TwWorker *worker)
{
  const uint64_t serial = ++worker->serial;

  tw_worker_push_command (worker, (TwWorkerCommand) { .serial = serial, .forces_snapshot = true });
  while (worker->delivered_serial < serial)
    g_main_context_iteration (g_source_get_context (worker->delivery_source), TRUE);
}

void
tw_worker_free (TwWorker *worker)
{
  /* The thread may free the worker before the push returns. */
  g_autoptr (GAsyncQueue) commands = g_async_queue_ref (worker->commands);

  g_source_destroy (worker->delivery_source);
  g_async_queue_push (get_exiting_threads (), worker->thread);
  tw_worker_push_command (worker, (TwWorkerCommand) { .exits_thread = true });
}

void
tw_worker_wait_for_all (void)
{
  for (GThread *thread = NULL; (thread = g_async_queue_try_pop (get_exiting_threads ())) != NULL;)
    g_thread_join (thread);
}
