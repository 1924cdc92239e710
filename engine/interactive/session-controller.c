/* The commands that coordinate training, runs and the variable store. */
#include "engine/interactive/session-controller.h"

#include "engine/datasets/preprocessing.h"
#include "engine/graph/variables.h"
#include "engine/interactive/error-queue.h"
#include "engine/interactive/queue-contents.h"
#include "engine/lowering/variable-io.h"

TwSessionController *
tw_session_controller_new (const TwSessionConfig *config)
{
  TwSessionController *controller = g_new0 (TwSessionController, 1);

  controller->config = *config;
  controller->config.single_caller = true; /* so that a run outside the scheduler fails instead of blocking forever */
  controller->store = tw_variable_store_new (&controller->config);
  controller->scheduler = tw_run_scheduler_new (controller->store, &controller->errors);
  controller->training =
      tw_training_controller_new (&controller->config, controller->store, controller->scheduler, &controller->errors);
  return controller;
}

static void
end_runs (TwSessionController *controller)
{
  tw_training_controller_stop (controller->training);
  tw_run_scheduler_clear (controller->scheduler);
}

void
tw_session_controller_free (TwSessionController *controller)
{
  end_runs (controller);
  tw_training_controller_free (controller->training);
  tw_run_scheduler_free (controller->scheduler);
  tw_variable_store_free (controller->store);
  g_queue_clear_full (&controller->errors, (GDestroyNotify) g_error_free);
  g_free (controller);
}

static uint64_t
get_resource_version (const TwSessionController *controller)
{
  TwSession *const session = tw_variable_store_get_session (controller->store);

  return session != NULL ? tw_store_get_version (tw_session_get_store (session)) : 0;
}

int64_t
tw_session_controller_advance (TwSessionController *controller)
{
  const uint64_t resource_version = get_resource_version (controller);
  const bool has_progressed =
      tw_run_scheduler_step_traced (controller->scheduler) || tw_training_controller_advance (controller->training);
  const int64_t background_ready_time = tw_run_scheduler_step_background (controller->scheduler);

  /* A step that is still blocked may have moved some queue elements, which can unblock another run. */
  return has_progressed || get_resource_version (controller) != resource_version ? 0 : background_ready_time;
}

TwSnapshot *
tw_session_controller_take_snapshot (const TwSessionController *controller)
{
  if (tw_variable_store_get_session (controller->store) == NULL)
    return NULL;

  TwSnapshot *snapshot = tw_run_scheduler_take_snapshot (controller->scheduler);
  tw_training_controller_fill_snapshot (controller->training, snapshot);
  return snapshot;
}

GError *
tw_session_controller_pop_error (TwSessionController *controller)
{
  return g_queue_pop_head (&controller->errors);
}

/* Call before the store opens a session for lowering. */
static void
release_session (TwSessionController *controller, const TwLowering *lowering)
{
  end_runs (controller);
  if (lowering != tw_variable_store_get_lowering (controller->store))
    tw_training_controller_clear (controller->training);
}

void
tw_session_controller_open_document (TwSessionController *controller, const TwLowering *lowering, GHashTable *variables,
                                     const TwMetricsHistory *metrics)
{
  GError *error = NULL;

  release_session (controller, lowering);
  tw_variable_store_open_document (controller->store, lowering, variables, metrics, &error);
  tw_error_queue_push (&controller->errors, error);
}

void
tw_session_controller_update_document (TwSessionController *controller, const TwLowering *lowering,
                                       GHashTable *variables)
{
  g_autoptr (TwLowering) previous_lowering = tw_lowering_ref (tw_variable_store_get_lowering (controller->store));
  g_autoptr (TwSession) previous_session = tw_session_ref (tw_variable_store_get_session (controller->store));

  tw_training_controller_sync_store (controller->training);
  if (lowering != previous_lowering)
    tw_training_controller_push_checkpoint_if_diverged (controller->training);
  release_session (controller, lowering);
  tw_variable_store_update_document (controller->store, lowering, variables);

  TwSession *const session = tw_variable_store_get_session (controller->store);
  tw_queue_contents_copy (previous_lowering, previous_session, lowering, session);
  if (tw_session_is_closed (previous_session))
    tw_session_close (session);
}

void
tw_session_controller_set_placement (TwSessionController *controller, const TwDevice *device, bool soft_placement)
{
  controller->config.device = device->name;
  controller->config.soft_placement = soft_placement;
  tw_training_controller_apply_placement (controller->training);
  if (tw_variable_store_get_session (controller->store) == NULL)
    return;

  /* This includes the optimizer's variables, without which the training controller would start a new series. */
  g_autoptr (GHashTable) values = tw_weights_collect (tw_variable_store_get_session (controller->store));
  tw_session_controller_update_document (controller, tw_variable_store_get_lowering (controller->store), NULL);
  (void) tw_weights_load (tw_variable_store_get_session (controller->store), values, NULL);
}

void
tw_session_controller_close_session (TwSessionController *controller)
{
  end_runs (controller);
  tw_session_close (tw_variable_store_get_session (controller->store));
}

/* The variables that are neither weights of a layer nor added for training. */
static GPtrArray *
list_standalone_variables (const TwLowering *lowering)
{
  g_autoptr (GPtrArray) variables = tw_graph_list_variables (lowering->graph, false);
  g_autoptr (GHashTable) weights = g_hash_table_new (NULL, NULL);
  GPtrArray *standalone = g_ptr_array_new ();

  for (guint i = 0; i < lowering->weights->len; i++)
    g_hash_table_add (weights, lowering->weights->pdata[i]);
  for (guint i = 0; i < variables->len; i++)
    if (!g_hash_table_contains (weights, variables->pdata[i])
        && tw_lowering_get_owner (lowering, variables->pdata[i]) != NULL)
      g_ptr_array_add (standalone, variables->pdata[i]);
  return standalone;
}

void
tw_session_controller_initialize_variables (TwSessionController *controller)
{
  g_autoptr (GPtrArray) variables = list_standalone_variables (tw_variable_store_get_lowering (controller->store));
  TwSession *const session = tw_variable_store_get_session (controller->store);
  GError *error = NULL;

  tw_training_controller_stop (controller->training);
  tw_run_scheduler_clear_traced (controller->scheduler);
  for (guint i = 0; i < variables->len && error == NULL; i++)
    {
      const TwOutput initializer = tw_node_output (tw_variable_get_initializer (variables->pdata[i]), TW_EFFECT);

      if (initializer.node != NULL)
        (void) tw_session_run_request (session, &(TwRequest) { TW_INPUTS (initializer) }, NULL, &error);
    }
  tw_error_queue_push (&controller->errors, error);
}

void
tw_session_controller_reset_session (TwSessionController *controller)
{
  g_autoptr (GPtrArray) variables = list_standalone_variables (tw_variable_store_get_lowering (controller->store));

  tw_training_controller_sync_store (controller->training);
  end_runs (controller);
  tw_variable_store_remove_values (controller->store, variables);
}

void
tw_session_controller_start_run (TwSessionController *controller, const TwRunSpec *run_spec, int position,
                                 bool forward_only)
{
  tw_training_controller_end_replay (controller->training);
  tw_run_scheduler_start (controller->scheduler, NULL, run_spec, position, forward_only);
}

static TwRunSpec *
create_inference_order (const TwLowering *lowering, const TwTensor *image, GError **error)
{
  const TwShape *const input_shape = &lowering->signature.input_shape;
  TwPreprocessing preprocessing;

  if (!tw_preprocessing_from_json (json_object_get (lowering->document->settings, "preprocessing"), &preprocessing,
                                   error))
    return NULL;

  g_autoptr (TwTensor) batch = tw_preprocessing_apply (&preprocessing, image, input_shape, NULL, error);
  return batch != NULL ? tw_run_spec_new_for_document (lowering, batch, error) : NULL;
}

void
tw_session_controller_start_inference (TwSessionController *controller, const TwTensor *image)
{
  GError *error = NULL;
  g_autoptr (TwRunSpec) run_spec =
      create_inference_order (tw_variable_store_get_lowering (controller->store), image, &error);

  if (run_spec != NULL)
    tw_session_controller_start_run (controller, run_spec, TW_POSITION_END, true);
  tw_error_queue_push (&controller->errors, error);
}

/* Returns the traced run to the snapshot's position. A step that had failed or blocked there is attempted again. */
static void
seek_to_snapshot (TwSessionController *controller, const TwSnapshot *snapshot)
{
  const bool was_interrupted = snapshot->status == TW_RUN_FAILED || snapshot->status == TW_RUN_BLOCKED;

  tw_run_scheduler_seek_now (controller->scheduler, snapshot->position + was_interrupted);
}

GPtrArray *
tw_session_controller_record_run (TwSessionController *controller, const GArray *positions)
{
  g_autoptr (TwSnapshot) original = tw_session_controller_take_snapshot (controller);
  GPtrArray *snapshots = g_ptr_array_new_with_free_func ((GDestroyNotify) tw_snapshot_unref);

  for (guint i = 0; i < positions->len; i++)
    {
      const int position = g_array_index (positions, int, i);

      tw_run_scheduler_seek_now (controller->scheduler, position);

      TwSnapshot *snapshot = tw_session_controller_take_snapshot (controller);
      g_ptr_array_add (snapshots, snapshot);
      if (snapshot->position < position)
        break;
    }
  seek_to_snapshot (controller, original);
  return snapshots;
}

/* The current set, with the graph's variables as they were before the first step of the traced run. */
static GHashTable *
collect_initial_variables (TwSessionController *controller)
{
  const TwLowering *const lowering = tw_variable_store_get_lowering (controller->store);
  g_autoptr (GPtrArray) variables = tw_graph_list_variables (lowering->graph, false);
  GHashTable *const initial_values = tw_run_scheduler_get_initial_variables (controller->scheduler);

  tw_training_controller_sync_store (controller->training);

  GHashTable *values = tw_variable_store_collect (controller->store, TW_VARIABLE_SET_CURRENT);
  for (guint i = 0; initial_values != NULL && i < variables->len; i++)
    {
      const char *const name = ((const TwNode *) variables->pdata[i])->name;
      const TwTensor *const value = g_hash_table_lookup (initial_values, name);

      if (value != NULL)
        g_hash_table_insert (values, g_strdup (name), tw_tensor_ref (value));
      else
        g_hash_table_remove (values, name);
    }
  return values;
}

TwSessionState *
tw_session_controller_capture_state (TwSessionController *controller, int max_queue_elements)
{
  TwSessionState state = { .lowering = tw_lowering_ref (tw_variable_store_get_lowering (controller->store)),
                           .variables = collect_initial_variables (controller) };
  g_autoptr (TwSnapshot) original = tw_session_controller_take_snapshot (controller);
  const bool has_queues = g_hash_table_size (original->queues) > 0;

  /* Rewinding undoes the traced run's enqueues and dequeues, but not those of background runs. */
  if (has_queues)
    tw_run_scheduler_seek_now (controller->scheduler, 0);
  state.queues = tw_queue_contents_collect (tw_variable_store_get_session (controller->store), max_queue_elements);
  if (has_queues)
    seek_to_snapshot (controller, original);
  return g_memdup2 (&state, sizeof state);
}

static void
restore_session (TwSessionController *controller, const TwRestoreRequest *request, TwRestoreResult *result)
{
  if (request->saves_variables)
    tw_training_controller_sync_store (controller->training);
  release_session (controller, request->lowering);
  tw_variable_store_replace_values (controller->store, request->lowering, request->variables, request->saves_variables,
                                    &result->variables_error);
  if (request->queues != NULL)
    tw_queue_contents_load (tw_variable_store_get_session (controller->store), request->queues,
                            result->rejected_queues);
}

static void
seek_to_location (TwSessionController *controller, const TwStepLocation *location, TwRestoreResult *result)
{
  g_autoptr (TwSnapshot) snapshot = tw_session_controller_take_snapshot (controller);
  const int position = tw_step_location_find_position (location, snapshot);

  if (position < 0)
    result->missing_path = g_strdup (location->before);
  tw_run_scheduler_seek (controller->scheduler, position < 0 ? TW_POSITION_END : position);
}

TwRestoreResult *
tw_session_controller_restore_state (TwSessionController *controller, const TwRestoreRequest *request)
{
  TwRestoreResult result = { .rejected_queues = g_ptr_array_new_with_free_func (g_free) };
  const bool trains = request->training_step_count > 0;

  if (request->lowering != NULL)
    restore_session (controller, request, &result);
  tw_variable_store_begin_restore (controller->store, request->metrics, request->replaces_metrics);

  const bool is_prepared =
      request->dataset != NULL && tw_training_controller_prepare (controller->training, request->dataset);
  tw_session_controller_start_run (controller, request->run_spec, trains ? TW_POSITION_END : 0, trains);
  if (is_prepared && trains)
    tw_training_controller_run_steps (controller->training, request->training_step_count);
  else if (is_prepared && request->replays_step)
    {
      tw_training_controller_replay_step (controller->training, TW_NEXT_STEP, 0, false);
      tw_training_controller_advance (controller->training); /* starts the replay's run, which the location is in */
    }
  if (!trains && request->location != NULL)
    seek_to_location (controller, request->location, &result);
  return g_memdup2 (&result, sizeof result);
}

void
tw_session_controller_restore_saved_variables (TwSessionController *controller, const TwLowering *lowering)
{
  GError *error = NULL;

  release_session (controller, lowering);
  tw_variable_store_restore_saved (controller->store, lowering, &error);
  tw_error_queue_push (&controller->errors, error);
}
