/* The training controller's step_count: at full steps_per_second, back or forward to a recorded step, or replayed as
 * the traced run. */
#include "engine/interactive/training-controller-private.h"

/* During full-steps_per_second training, the traced run is repeated with the latest weights at this interval. */
constexpr GTimeSpan REFRESH_INTERVAL = 125 * G_TIME_SPAN_MILLISECOND;

void
tw_training_controller_end_replay (TwTrainingController *controller)
{
  if (controller->mode == TW_TRAINING_REPLAYING)
    controller->mode = TW_TRAINING_PAUSED;
  tw_training_controller_publish_variables (controller);
}

void
tw_training_controller_stop (TwTrainingController *controller)
{
  controller->mode = TW_TRAINING_PAUSED;
  if (controller->trainer != NULL)
    controller->target_step = tw_trainer_get_step (controller->trainer);
  tw_training_controller_publish_variables (controller);
}

static void
refresh_traced_run (TwTrainingController *controller)
{
  tw_training_controller_publish_variables (controller);
  tw_run_scheduler_refresh (controller->scheduler);
  controller->refresh_time = g_get_monotonic_time ();
}

/* The diagnosis is of the last recorded step, and is kept while the trainer is at an earlier one. */
static void
update_diagnosis (TwTrainingController *controller)
{
  GError *error = NULL;

  if (tw_trainer_get_step (controller->trainer) == controller->checkpoint_replay->end_step
      && controller->diagnosis.failure != TW_FAILURE_OVERFLOW)
    controller->diagnosis = tw_diagnosis_compute (controller->checkpoint_replay, &controller->evaluator.result, &error);
  tw_error_queue_push (controller->errors, error);
}

void
tw_training_controller_pause (TwTrainingController *controller)
{
  if (controller->mode != TW_TRAINING_RUNNING)
    return;
  controller->mode = TW_TRAINING_PAUSED;
  if (controller->trainer->task->kind == TW_TASK_FIXED_FEEDS) /* which has no evaluation to trigger the diagnosis */
    update_diagnosis (controller);
  refresh_traced_run (controller);
}

void
tw_training_controller_set_learning_rate (TwTrainingController *controller, double learning_rate)
{
  if (controller->mode == TW_TRAINING_REPLAYING && learning_rate != controller->learning_rate)
    {
      tw_training_controller_replay_step (controller, controller->replay.step, TW_POSITION_END, true);
      controller->replay.learning_rate = learning_rate;
    }
  controller->learning_rate = learning_rate;
}

void
tw_training_controller_set_log_directory (TwTrainingController *controller, const char *log_directory)
{
  if (g_strcmp0 (log_directory, controller->log_directory) == 0)
    return;
  g_clear_pointer (&controller->log_writer, tw_summary_writer_free);
  g_free (controller->log_directory);
  controller->log_directory = g_strdup (log_directory);
}

void
tw_training_controller_run_epochs (TwTrainingController *controller, int64_t epoch_count)
{
  if (controller->target_step >= controller->end_step || controller->target_step < controller->start_step
      || epoch_count != controller->epoch_count)
    {
      controller->start_step = controller->target_step;
      controller->end_step =
          controller->start_step + epoch_count * tw_batch_sampler_get_steps_per_epoch (&controller->trainer->sampler);
      controller->epoch_count = epoch_count;
    }
  controller->mode = TW_TRAINING_RUNNING;
  controller->has_evaluation_failed = false;
  controller->resume_step = controller->target_step;
  controller->resume_time = g_get_monotonic_time ();
}

void
tw_training_controller_run_steps (TwTrainingController *controller, int64_t step_count)
{
  tw_training_controller_run_epochs (controller, 0);
  controller->end_step = controller->start_step + step_count;
}

void
tw_training_controller_replay_step (TwTrainingController *controller, int64_t step, int position, bool forward_only)
{
  const TwCheckpointReplay *const replay = controller->checkpoint_replay;

  step = CLAMP (step == TW_NEXT_STEP ? controller->target_step : step, replay->first_step, replay->end_step);
  tw_tensor_unref (controller->replay.labels);
  controller->replay = (TwStepReplay) { step,
                                        step < replay->end_step ? tw_checkpoint_replay_get_learning_rate (replay, step)
                                                                : controller->learning_rate,
                                        position, forward_only };
  controller->target_step = step;
  controller->mode = TW_TRAINING_REPLAYING;
}

/* Takes ownership of error. After a divergence, the trainer is rewound to its onset. */
static void
handle_step_error (TwTrainingController *controller, GError *error)
{
  const bool has_diverged =
      controller->trainer->has_diverged && g_error_matches (error, TW_ERROR, TW_ERROR_OUT_OF_RANGE);
  const bool is_device_error = g_error_matches (error, TW_ERROR, TW_ERROR_UNAVAILABLE)
                               || g_error_matches (error, TW_ERROR, TW_ERROR_RESOURCE_EXHAUSTED);
  const bool was_replaying = controller->mode == TW_TRAINING_REPLAYING;

  g_clear_pointer (&controller->log_writer, tw_summary_writer_free);
  if (is_device_error)
    tw_training_controller_revert_variables (controller, error);
  if (was_replaying)
    {
      g_autoptr (TwRunSpec) empty_run_spec = tw_run_spec_new ();

      tw_training_controller_end_replay (controller);
      tw_run_scheduler_start (controller->scheduler, NULL, empty_run_spec, 0, true);
    }
  tw_training_controller_stop (controller);
  refresh_traced_run (controller);
  if (has_diverged)
    {
      g_autofree char *cause = error->message;

      controller->diagnosis = tw_diagnosis_compute_for_overflow (
          controller->checkpoint_replay,
          tw_graph_find_node (controller->trainer->task->lowering->graph, tw_error_get_node (error)));
      controller->target_step = controller->diagnosis.first_bad_step;
      error->message = g_strdup_printf (_ ("%s The weights were restored to step %lld, before the loss diverged."),
                                        cause, (long long) controller->target_step + 1);
    }
  tw_error_queue_push (controller->errors, error);
}

static bool
record_new_step (TwTrainingController *controller, double learning_rate, GError **error)
{
  const int64_t step = tw_trainer_get_step (controller->trainer);
  TwStepResult result;

  if (step < controller->checkpoint_replay->end_step || controller->diagnosis.failure == TW_FAILURE_OVERFLOW)
    controller->diagnosis = (TwDiagnosis) {};
  if (step < controller->checkpoint_replay->end_step)
    {
      /* These belong to the abandoned branch. */
      tw_periodic_evaluator_clear (&controller->evaluator);
      g_clear_pointer (&controller->log_writer, tw_summary_writer_free);
    }
  if (controller->log_directory != NULL && controller->log_writer == NULL
      && (controller->log_writer =
              tw_summary_writer_new_numbered (controller->log_directory, controller->trainer, error))
             == NULL)
    return false;
  if (!tw_checkpoint_replay_step (controller->checkpoint_replay, learning_rate, &result, error))
    return false;
  tw_variable_store_record_event (controller->store,
                                  (TwTrainingEvent) { TW_TRAINING_EVENT_STEP, step, result.loss, result.accuracy });
  controller->target_step = step + 1;
  controller->variables_dirty = true;
  return controller->log_writer == NULL || tw_summary_writer_add_step (controller->log_writer, &result, error);
}

static void
move_toward_target (TwTrainingController *controller, GError **error)
{
  const TwStepReplay *const replay = &controller->replay;
  const bool completes_replay = controller->mode == TW_TRAINING_REPLAYING && controller->target_step > replay->step;

  /* Replaying a recorded step with its recorded learning rate keeps the later steps reachable. */
  if (completes_replay
      && (replay->step == controller->checkpoint_replay->end_step
          || replay->learning_rate
                 != tw_checkpoint_replay_get_learning_rate (controller->checkpoint_replay, replay->step))
      && tw_trainer_get_step (controller->trainer) == replay->step)
    record_new_step (controller, replay->learning_rate, error);
  else
    (void) tw_checkpoint_replay_seek_toward (
        controller->checkpoint_replay, MIN (controller->target_step, controller->checkpoint_replay->end_step), error);
  controller->variables_dirty = true;
  if (controller->mode != TW_TRAINING_REPLAYING && tw_trainer_get_step (controller->trainer) == controller->target_step)
    refresh_traced_run (controller);
}

static void
start_replay (TwTrainingController *controller, GError **error)
{
  TwStepReplay *const replay = &controller->replay;

  if (!tw_session_read_back (controller->trainer->session, error))
    return;
  tw_training_controller_publish_variables (controller); /* so that a device failure loses no replayed step */
  controller->trainer->learning_rate = replay->learning_rate;

  g_autoptr (TwRunSpec) run_spec = tw_trainer_create_step_run_spec (controller->trainer, &replay->labels, error);
  g_autoptr (TwSession) session = tw_trainer_copy_session (controller->trainer);
  if (run_spec != NULL)
    tw_run_scheduler_start (controller->scheduler, session, run_spec, replay->position, replay->forward_only);
  replay->has_started = true;
}

/* Returns whether there was a batch to evaluate. */
static bool
evaluate_batch (TwTrainingController *controller)
{
  const bool is_training = controller->mode == TW_TRAINING_RUNNING;
  const TwPeriodicEvaluator *const evaluator = &controller->evaluator;
  GError *error = NULL;

  if (controller->has_evaluation_failed || !tw_periodic_evaluator_is_due (evaluator, controller->trainer, is_training))
    return false;
  if (tw_periodic_evaluator_advance (&controller->evaluator, controller->trainer, is_training, &error))
    {
      tw_variable_store_record_event (controller->store,
                                      (TwTrainingEvent) { TW_TRAINING_EVENT_EVALUATION, evaluator->step,
                                                          evaluator->result.loss, evaluator->result.accuracy });
      update_diagnosis (controller);
      if (controller->log_writer != NULL) /* it defers an error to the next step, or to tw_summary_writer_flush() */
        (void) tw_summary_writer_add_evaluation (controller->log_writer, evaluator->step, &evaluator->result, NULL);
    }
  controller->has_evaluation_failed = error != NULL;
  tw_error_queue_push (controller->errors, error);
  return true;
}

static void
run_next_step (TwTrainingController *controller, GError **error)
{
  evaluate_batch (controller);
  if (!record_new_step (controller, controller->learning_rate, error))
    return;

  const int64_t now = g_get_monotonic_time ();
  controller->steps_per_second = (double) (controller->target_step - controller->resume_step) * G_USEC_PER_SEC
                                 / (double) MAX (now - controller->resume_time, 1);
  if (controller->target_step >= controller->end_step)
    tw_training_controller_pause (controller);
  else if (now - controller->refresh_time > REFRESH_INTERVAL)
    refresh_traced_run (controller);
}

bool
tw_training_controller_advance (TwTrainingController *controller)
{
  const bool is_replaying = controller->mode == TW_TRAINING_REPLAYING;
  GError *error = NULL;

  if (controller->trainer == NULL)
    return false;
  if (is_replaying && controller->replay.has_started)
    controller->target_step = controller->replay.step + tw_run_scheduler_is_at_end (controller->scheduler);

  if (tw_trainer_get_step (controller->trainer) != controller->target_step)
    move_toward_target (controller, &error);
  else if (is_replaying && !controller->replay.has_started)
    start_replay (controller, &error);
  else if (controller->mode == TW_TRAINING_RUNNING)
    run_next_step (controller, &error);
  else if (controller->log_writer == NULL || tw_summary_writer_flush (controller->log_writer, &error))
    return evaluate_batch (controller);
  if (error != NULL)
    handle_step_error (controller, error);
  return true;
}

void
tw_training_controller_fill_snapshot (const TwTrainingController *controller, TwSnapshot *snapshot)
{
  const TwTrainer *const trainer = controller->trainer;
  const bool is_replaying = controller->mode == TW_TRAINING_REPLAYING;
  const bool is_run_complete = snapshot->position == snapshot->n_steps;

  if (trainer == NULL)
    return;

  const int64_t steps_per_epoch = tw_batch_sampler_get_steps_per_epoch (&trainer->sampler);
  snapshot->training = (TwTrainingState) {
    .task = tw_task_ref (trainer->task),
    .mode = controller->mode,
    .step = is_replaying ? controller->replay.step : controller->target_step,
    .steps_per_epoch = steps_per_epoch,
    .start_step = controller->start_step,
    .end_step = controller->end_step,
    .steps_per_second = controller->steps_per_second,
    .mean_batch_size = (double) trainer->sampler.sample_count / (double) steps_per_epoch,
    .evaluation = tw_evaluation_copy (&controller->evaluator.result),
    .evaluated_step = controller->evaluator.step,
    .first_step = controller->checkpoint_replay->first_step,
    .diagnosis = controller->diagnosis,
  };
  tw_tensor_replace (&snapshot->training.labels, is_replaying ? controller->replay.labels : NULL);
  snapshot->is_busy |= is_replaying ? !controller->replay.has_started
                                          || tw_trainer_get_step (trainer) != controller->replay.step + is_run_complete
                                    : tw_trainer_get_step (trainer) != controller->target_step;
  g_hash_table_unref (snapshot->gradients);
  snapshot->gradients = g_hash_table_ref (trainer->gradients);
  for (guint i = 0; !is_replaying && i < trainer->updates->len; i++)
    {
      const TwTensor *const gradient = tw_trainer_get_last_gradient (trainer, i);

      if (gradient != NULL)
        g_hash_table_insert (snapshot->last_gradients,
                             (gpointer) g_array_index (trainer->updates, TwVariableUpdate, i).variable,
                             tw_tensor_ref (gradient));
    }
}
