/* The trainer's lifetime, and the exchange of its variables with the variable store. */
#include "engine/core/memory.h"
#include "engine/interactive/training-controller-private.h"
#include "engine/lowering/variable-io.h"

constexpr size_t MAX_CHECKPOINT_BYTES = (size_t) 256 << 20;

TwTrainingController *
tw_training_controller_new (const TwSessionConfig *config, TwVariableStore *store, TwRunScheduler *scheduler,
                            GQueue *errors)
{
  const TwTrainingController controller = {
    .config = config, .store = store, .scheduler = scheduler, .errors = errors
  };

  return g_memdup2 (&controller, sizeof controller);
}

void
tw_training_controller_clear (TwTrainingController *controller)
{
  tw_periodic_evaluator_clear (&controller->evaluator);
  tw_tensor_unref (controller->replay.labels);
  g_clear_pointer (&controller->log_writer, tw_summary_writer_free);
  g_free (controller->log_directory);
  g_clear_pointer (&controller->published_variables, g_hash_table_unref);
  g_clear_pointer (&controller->checkpoint_replay, tw_checkpoint_replay_free);
  g_clear_pointer (&controller->trainer, tw_trainer_free);
  *controller = (TwTrainingController) { .config = controller->config,
                                         .store = controller->store,
                                         .scheduler = controller->scheduler,
                                         .errors = controller->errors };
}

void
tw_training_controller_free (TwTrainingController *controller)
{
  tw_training_controller_clear (controller);
  g_free (controller);
}

void
tw_training_controller_revert_variables (TwTrainingController *controller, GError *error)
{
  g_autofree char *cause = error->message;

  (void) tw_trainer_restart (controller->trainer, controller->published_variables, NULL);
  tw_periodic_evaluator_clear (&controller->evaluator);
  controller->has_evaluation_failed = true; /* an evaluation would only repeat the error */
  controller->variables_dirty = false;
  controller->mode = TW_TRAINING_PAUSED;
  controller->target_step = tw_trainer_get_step (controller->trainer);
  error->message = g_strdup_printf (_ ("%s The weights are kept as they were before step %lld."), cause,
                                    (long long) controller->target_step + 1);
}

void
tw_training_controller_publish_variables (TwTrainingController *controller)
{
  GError *error = NULL;

  if (controller->trainer == NULL || !controller->variables_dirty)
    return;
  if (!tw_session_read_back (controller->trainer->session, &error))
    {
      tw_training_controller_revert_variables (controller, error);
      tw_error_queue_push (controller->errors, error);
      return;
    }
  g_clear_pointer (&controller->published_variables, g_hash_table_unref);
  controller->published_variables = tw_weights_collect (controller->trainer->session);
  controller->variables_dirty = false;
  (void) tw_weights_load (tw_variable_store_get_session (controller->store), controller->published_variables, NULL);
}

void
tw_training_controller_sync_store (TwTrainingController *controller)
{
  tw_training_controller_publish_variables (controller);
  tw_variable_store_sync (controller->store);
}

/* Whether a run or a command has changed a published variable. Tensors are copied on write while they are shared, so
 * equal pointers mean equal values. */
static bool
has_session_changed (const TwTrainingController *controller)
{
  g_autoptr (GHashTable) values = tw_weights_collect (tw_variable_store_get_session (controller->store));
  GHashTableIter iter;
  gpointer name = NULL;
  gpointer published_value = NULL;

  g_hash_table_iter_init (&iter, controller->published_variables);
  while (g_hash_table_iter_next (&iter, &name, &published_value))
    if (g_hash_table_lookup (values, name) != published_value)
      return true;
  return false;
}

/* For a trainer whose variables do not result from the previous steps. */
static void
begin_series (TwTrainingController *controller)
{
  g_clear_pointer (&controller->log_writer, tw_summary_writer_free);
  g_clear_pointer (&controller->checkpoint_replay, tw_checkpoint_replay_free);
  controller->checkpoint_replay =
      tw_checkpoint_replay_new (controller->trainer, MIN (MAX_CHECKPOINT_BYTES, tw_memory_get_budget () / 8));
  controller->target_step = controller->start_step = controller->end_step = controller->checkpoint_replay->first_step;
  controller->diagnosis = (TwDiagnosis) {};
  controller->variables_dirty = true;
  tw_training_controller_stop (controller);
  tw_periodic_evaluator_clear (&controller->evaluator);
  tw_variable_store_record_event (controller->store, (TwTrainingEvent) { .kind = TW_TRAINING_EVENT_BEGIN,
                                                                         .step = controller->target_step,
                                                                         .optimizer = controller->trainer->optimizer });
}

/* Variables that are not in values are initialized again. */
static bool
restart_trainer (TwTrainingController *controller, GHashTable *values)
{
  GError *error = NULL;
  const bool succeeded = tw_trainer_restart (controller->trainer, values, &error);

  if (succeeded)
    begin_series (controller);
  tw_error_queue_push (controller->errors, error);
  return succeeded;
}

bool
tw_training_controller_prepare (TwTrainingController *controller, const TwDataset *dataset)
{
  const TwLowering *const lowering = tw_variable_store_get_lowering (controller->store);
  TwTrainingSettings settings;
  GError *error = NULL;

  tw_training_controller_sync_store (controller);

  g_autoptr (GHashTable) values = tw_variable_store_collect (controller->store, TW_VARIABLE_SET_CURRENT);
  if (controller->trainer != NULL)
    return !has_session_changed (controller) || restart_trainer (controller, values);
  if (tw_training_settings_from_json (json_object_get (lowering->document->settings, "training"), &settings, &error))
    controller->trainer = tw_trainer_new (lowering, dataset, &settings, values, controller->config, &error);
  tw_error_queue_push (controller->errors, error);
  if (controller->trainer == NULL)
    return false;
  controller->learning_rate = controller->trainer->learning_rate;
  begin_series (controller);
  return true;
}

void
tw_training_controller_apply_placement (TwTrainingController *controller)
{
  GError *error = NULL;

  tw_training_controller_stop (controller);
  tw_periodic_evaluator_clear (&controller->evaluator);
  controller->has_evaluation_failed = false;
  if (controller->trainer != NULL)
    (void) tw_trainer_restart_with_config (controller->trainer, controller->published_variables, controller->config,
                                           &error);
  tw_error_queue_push (controller->errors, error);
}

void
tw_training_controller_reset_weights (TwTrainingController *controller)
{
  tw_training_controller_publish_variables (controller);

  GHashTable *values = tw_weights_collect (controller->trainer->session);
  g_autoptr (GHashTable) frozen_values = tw_weights_select_frozen (controller->trainer->task->lowering, values);
  tw_variable_store_push_history (controller->store, values);
  restart_trainer (controller, frozen_values);
}

void
tw_training_controller_rotate_history (TwTrainingController *controller)
{
  if (tw_variable_store_get_versions (controller->store).history_length == 0)
    return;
  tw_training_controller_sync_store (controller);
  tw_variable_store_rotate_history (controller->store, tw_weights_collect (controller->trainer->session));

  g_autoptr (GHashTable) values = tw_variable_store_collect (controller->store, TW_VARIABLE_SET_CURRENT);
  restart_trainer (controller, values);
}

/* The checkpoint before the onset is sufficient, and reaching it replays no steps. */
void
tw_training_controller_push_checkpoint_if_diverged (TwTrainingController *controller)
{
  const TwDiagnosis *const diagnosis = &controller->diagnosis;

  tw_training_controller_publish_variables (controller);
  if (tw_diagnosis_is_learning_rate_too_high (diagnosis)
      && tw_trainer_get_step (controller->trainer) > diagnosis->first_bad_step
      && tw_checkpoint_replay_seek_toward (controller->checkpoint_replay, diagnosis->first_bad_step, NULL)
      && tw_session_read_back (controller->trainer->session, NULL))
    tw_variable_store_push_checkpoint (controller->store, tw_weights_collect (controller->trainer->session));
}
