/* The traced run and the background runs. */
#include "engine/interactive/run-scheduler.h"

#include "engine/interactive/error-queue.h"
#include "engine/lowering/variable-io.h"

constexpr GTimeSpan QUEUE_RUNNER_DELAY = 600 * G_TIME_SPAN_MILLISECOND;

typedef struct
{
  TwRunSpec *run_spec;
  TwRun *run; /* NULL between the repetitions of a queue runner */
  TwRunStatus status;
  GError *error;
  int target_position;

  /* The traced run only */
  TwSession *session;    /* NULL for the store's */
  TwDebugRun *debug_run; /* owns run */
  GHashTable *initial_variables;

  /* Background runs only */
  bool is_queue_runner;
  int64_t next_start_time;
} ActiveRun;

struct TwRunScheduler
{
  TwVariableStore *store;
  GQueue *errors;
  TwDebugConfig *debug_config;
  ActiveRun traced;
  GArray *background; /* of ActiveRun */
};

static void
clear_run (gpointer data)
{
  ActiveRun *const active = data;

  if (active->debug_run != NULL)
    tw_debug_run_free (active->debug_run);
  else
    g_clear_pointer (&active->run, tw_run_free);
  g_clear_pointer (&active->session, tw_session_unref);
  g_clear_pointer (&active->run_spec, tw_run_spec_unref);
  g_clear_pointer (&active->initial_variables, g_hash_table_unref);
  g_clear_error (&active->error);
  *active = (ActiveRun) {};
}

TwRunScheduler *
tw_run_scheduler_new (TwVariableStore *store, GQueue *errors)
{
  const TwRunScheduler scheduler = { .store = store,
                                     .errors = errors,
                                     .debug_config = tw_debug_config_new (),
                                     .background = g_array_new (FALSE, FALSE, sizeof (ActiveRun)) };

  g_array_set_clear_func (scheduler.background, clear_run);
  return g_memdup2 (&scheduler, sizeof scheduler);
}

void
tw_run_scheduler_clear_traced (TwRunScheduler *scheduler)
{
  clear_run (&scheduler->traced);
}

void
tw_run_scheduler_clear (TwRunScheduler *scheduler)
{
  clear_run (&scheduler->traced);
  g_array_set_size (scheduler->background, 0);
}

void
tw_run_scheduler_free (TwRunScheduler *scheduler)
{
  tw_run_scheduler_clear (scheduler);
  g_array_unref (scheduler->background);
  tw_debug_config_unref (scheduler->debug_config);
  g_free (scheduler);
}

static TwSession *
get_session (const TwRunScheduler *scheduler, const ActiveRun *active)
{
  return active->session != NULL ? active->session : tw_variable_store_get_session (scheduler->store);
}

/* Weights are initialized when a run first needs them, so that a large network opens without delay. */
static bool
initialize_weights (const TwRunScheduler *scheduler, const TwRun *run, GError **error)
{
  const GPtrArray *const all_weights = tw_variable_store_get_lowering (scheduler->store)->weights;
  g_autoptr (GHashTable) run_nodes = g_hash_table_new (NULL, NULL);
  g_autoptr (GPtrArray) weights = g_ptr_array_new ();

  for (int position = 0; position < tw_run_count_steps (run); position++)
    g_hash_table_add (run_nodes, (gpointer) tw_run_get_step (run, position)->node);
  for (guint i = 0; i < all_weights->len; i++)
    if (g_hash_table_contains (run_nodes, all_weights->pdata[i]))
      g_ptr_array_add (weights, all_weights->pdata[i]);
  return tw_weights_initialize (tw_variable_store_get_session (scheduler->store), weights, error);
}

static void
record_initial_variables (const TwRunScheduler *scheduler, ActiveRun *active)
{
  g_clear_pointer (&active->initial_variables, g_hash_table_unref);
  active->initial_variables = tw_weights_collect (get_session (scheduler, active));
}

static void
stop_at_breakpoint (ActiveRun *active)
{
  if (active->debug_run != NULL && tw_debug_run_is_stopped (active->debug_run))
    active->target_position = tw_run_get_position (active->run);
}

/* The number of steps before the first backward or stateful op. */
static int
count_forward_steps (const TwRun *run)
{
  int position = 0;

  while (position < tw_run_count_steps (run) && tw_run_get_step (run, position)->node->phase == TW_PHASE_FORWARD
         && !(tw_run_get_step (run, position)->node->op->flags & TW_OP_CHANGES_STATE))
    position++;
  return position;
}

/* The traced run's order and session must be set. Values of previous, which may be NULL, are reused where valid. */
static void
begin_traced_run (TwRunScheduler *scheduler, const TwDebugRun *previous, int position, bool forward_only)
{
  ActiveRun *const traced = &scheduler->traced;
  const TwRequest request = tw_run_spec_get_request (traced->run_spec);

  traced->debug_run =
      tw_debug_run_new (get_session (scheduler, traced), &request, scheduler->debug_config, previous, &traced->error);
  traced->run = traced->debug_run != NULL ? tw_debug_run_get_run (traced->debug_run) : NULL;
  traced->status = traced->run != NULL ? TW_RUN_PAUSED : TW_RUN_FAILED;
  record_initial_variables (scheduler, traced);
  if (traced->run != NULL)
    tw_run_scheduler_seek (scheduler, forward_only ? MIN (position, count_forward_steps (traced->run)) : position);
  stop_at_breakpoint (traced);
}

void
tw_run_scheduler_start (TwRunScheduler *scheduler, TwSession *session, const TwRunSpec *run_spec, int position,
                        bool forward_only)
{
  clear_run (&scheduler->traced);
  scheduler->traced.session = session != NULL ? tw_session_ref (session) : NULL;
  scheduler->traced.run_spec = tw_run_spec_ref (run_spec);
  begin_traced_run (scheduler, NULL, position, forward_only);
}

void
tw_run_scheduler_restart (TwRunScheduler *scheduler, int position)
{
  ActiveRun previous = scheduler->traced;

  if (previous.debug_run == NULL)
    return;
  if (previous.session != NULL)
    tw_run_rewind (previous.run, 0); /* a replayed training step must start from the same state */
  scheduler->traced =
      (ActiveRun) { .run_spec = tw_run_spec_ref (previous.run_spec), .session = g_steal_pointer (&previous.session) };
  begin_traced_run (scheduler, previous.debug_run, position, true);
  clear_run (&previous);
}

void
tw_run_scheduler_set_probes (TwRunScheduler *scheduler, const TwDebugConfig *debug_config)
{
  g_autoptr (TwDebugConfig) previous = scheduler->debug_config;

  scheduler->debug_config = tw_debug_config_ref (debug_config);
  if (scheduler->traced.debug_run != NULL)
    tw_debug_run_set_config (scheduler->traced.debug_run, debug_config);
}

void
tw_run_scheduler_seek (TwRunScheduler *scheduler, int position)
{
  ActiveRun *const traced = &scheduler->traced;

  if (traced->run == NULL)
    return;
  g_clear_error (&traced->error);
  traced->status = TW_RUN_PAUSED;
  traced->target_position = CLAMP (position, 0, tw_run_count_steps (traced->run));
  if (traced->target_position <= tw_run_get_position (traced->run))
    tw_run_rewind (traced->run, traced->target_position);
}

static bool
has_pending_steps (const ActiveRun *active)
{
  return active->run != NULL && active->error == NULL && tw_run_get_position (active->run) < active->target_position;
}

/* Returns false if there was no step, or if it blocked. */
static bool
execute_step (const TwRunScheduler *scheduler, ActiveRun *active)
{
  if (!has_pending_steps (active))
    return false;

  const int position = tw_run_get_position (active->run);
  if (position == 0 && !initialize_weights (scheduler, active->run, &active->error))
    active->status = TW_RUN_FAILED;
  else if (active->debug_run != NULL)
    {
      if (position == 0)
        record_initial_variables (scheduler, active); /* now including the weights that were just initialized */
      active->status = tw_debug_run_step (active->debug_run, &active->error);
    }
  else
    active->status = tw_run_advance (active->run, position + 1, &active->error);
  stop_at_breakpoint (active);
  return active->status != TW_RUN_BLOCKED;
}

bool
tw_run_scheduler_step_traced (TwRunScheduler *scheduler)
{
  return execute_step (scheduler, &scheduler->traced);
}

void
tw_run_scheduler_seek_now (TwRunScheduler *scheduler, int position)
{
  tw_run_scheduler_seek (scheduler, position);

  const int target_position = scheduler->traced.target_position;
  while (tw_run_scheduler_step_traced (scheduler))
    scheduler->traced.target_position = target_position;
}

void
tw_run_scheduler_refresh (TwRunScheduler *scheduler)
{
  g_autoptr (TwRunSpec) run_spec = g_steal_pointer (&scheduler->traced.run_spec);

  if (run_spec != NULL)
    tw_run_scheduler_start (scheduler, NULL, run_spec, TW_POSITION_END, true);
  while (tw_run_scheduler_step_traced (scheduler))
    continue;
}

bool
tw_run_scheduler_is_at_end (const TwRunScheduler *scheduler)
{
  const TwRun *const run = scheduler->traced.run;

  return run != NULL && tw_run_get_position (run) == tw_run_count_steps (run);
}

GHashTable *
tw_run_scheduler_get_initial_variables (const TwRunScheduler *scheduler)
{
  return scheduler->traced.initial_variables;
}

static void
remove_background_runs (TwRunScheduler *scheduler, bool is_queue_runner)
{
  for (guint i = scheduler->background->len; i-- > 0;)
    if (g_array_index (scheduler->background, ActiveRun, i).is_queue_runner == is_queue_runner)
      g_array_remove_index (scheduler->background, i);
}

void
tw_run_scheduler_cancel (TwRunScheduler *scheduler)
{
  ActiveRun *const traced = &scheduler->traced;

  remove_background_runs (scheduler, false);
  if (has_pending_steps (traced))
    {
      tw_run_scheduler_seek (scheduler, tw_run_get_position (traced->run));
      traced->status = TW_RUN_CANCELLED;
      tw_fail (&traced->error, TW_ERROR_CANCELLED, _ ("The run was canceled."));
    }
}

void
tw_run_scheduler_add_background_run (TwRunScheduler *scheduler, const TwRunSpec *run_spec, bool is_queue_runner)
{
  const ActiveRun active = { .run_spec = tw_run_spec_ref (run_spec),
                             .target_position = TW_POSITION_END,
                             .is_queue_runner = is_queue_runner };

  g_array_append_val (scheduler->background, active);
}

void
tw_run_scheduler_stop_queue_runners (TwRunScheduler *scheduler)
{
  remove_background_runs (scheduler, true);
}

/* Lowers *ready_time to the time of the run's next step. Returns whether the run has ended. */
static bool
step_background_run (TwRunScheduler *scheduler, ActiveRun *active, int64_t *ready_time)
{
  if (active->run == NULL && active->next_start_time > g_get_monotonic_time ())
    {
      *ready_time = MIN (*ready_time, active->next_start_time);
      return false;
    }
  if (active->run == NULL)
    {
      const TwRequest request = tw_run_spec_get_request (active->run_spec);

      active->run = tw_run_new (get_session (scheduler, active), &request, TW_RUN_NORMAL, &active->error);
      active->status = active->run != NULL ? TW_RUN_PAUSED : TW_RUN_FAILED;
    }
  if (execute_step (scheduler, active))
    *ready_time = 0;

  if (active->status == TW_RUN_DONE && active->is_queue_runner)
    {
      g_clear_pointer (&active->run, tw_run_free);
      active->next_start_time = g_get_monotonic_time () + QUEUE_RUNNER_DELAY;
      return false;
    }

  /* The error from a closed queue is the normal end of a queue runner. */
  const bool has_ended = active->status == TW_RUN_DONE || active->error != NULL;
  const bool is_expected_error = active->is_queue_runner
                                 && (g_error_matches (active->error, TW_ERROR, TW_ERROR_CANCELLED)
                                     || g_error_matches (active->error, TW_ERROR, TW_ERROR_OUT_OF_RANGE));
  if (!is_expected_error)
    tw_error_queue_push (scheduler->errors, g_steal_pointer (&active->error));
  return has_ended;
}

int64_t
tw_run_scheduler_step_background (TwRunScheduler *scheduler)
{
  int64_t ready_time = INT64_MAX;

  for (guint i = 0; i < scheduler->background->len; i++)
    if (step_background_run (scheduler, &g_array_index (scheduler->background, ActiveRun, i), &ready_time))
      g_array_remove_index (scheduler->background, i--);
  return ready_time;
}

TwSnapshot *
tw_run_scheduler_take_snapshot (const TwRunScheduler *scheduler)
{
  const ActiveRun *const traced = &scheduler->traced;
  TwSnapshot *snapshot = tw_snapshot_new (tw_variable_store_get_lowering (scheduler->store),
                                          get_session (scheduler, traced), traced->run_spec, traced->run);

  snapshot->debug_state = tw_debug_state_new (scheduler->debug_config, traced->debug_run);
  if (traced->status != TW_RUN_PAUSED)
    snapshot->status = traced->status;
  snapshot->error = traced->error != NULL ? g_error_copy (traced->error) : NULL;
  snapshot->is_busy = snapshot->status == TW_RUN_PAUSED && snapshot->position < traced->target_position;
  for (guint i = 0; i < scheduler->background->len; i++)
    {
      const ActiveRun *const active = &g_array_index (scheduler->background, ActiveRun, i);

      snapshot->n_runners += active->is_queue_runner;
      snapshot->n_waiting += !active->is_queue_runner && active->status == TW_RUN_BLOCKED;
    }
  return snapshot;
}
