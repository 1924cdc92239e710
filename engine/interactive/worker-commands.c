/* The worker's commands that have no result. Each is a public function that copies the arguments, preceded by the
 * function that executes it on the worker thread. */
#include "engine/interactive/worker-private.h"

/* Documents and sessions */

typedef struct
{
  TwLowering *lowering;
  GHashTable *variables;     /* or NULL */
  TwMetricsHistory *metrics; /* or NULL */
} DocumentArguments;

static DocumentArguments *
copy_document_arguments (const TwLowering *lowering, GHashTable *variables, const TwMetricsHistory *metrics)
{
  const DocumentArguments arguments = { tw_lowering_ref (lowering),
                                        variables != NULL ? g_hash_table_ref (variables) : NULL,
                                        metrics != NULL ? tw_metrics_history_copy (metrics) : NULL };

  return g_memdup2 (&arguments, sizeof arguments);
}

static void
free_document_arguments (gpointer data)
{
  DocumentArguments *arguments = data;

  tw_lowering_unref (arguments->lowering);
  g_clear_pointer (&arguments->variables, g_hash_table_unref);
  g_clear_pointer (&arguments->metrics, tw_metrics_history_free);
  g_free (arguments);
}

static void
open_document (TwSessionController *controller, gpointer data)
{
  const DocumentArguments *const arguments = data;

  tw_session_controller_open_document (controller, arguments->lowering, arguments->variables, arguments->metrics);
}

void
tw_worker_open_document (TwWorker *worker, const TwLowering *lowering, GHashTable *variables,
                         const TwMetricsHistory *metrics)
{
  tw_worker_enqueue (worker, open_document, copy_document_arguments (lowering, variables, metrics),
                     free_document_arguments);
  tw_worker_discard_events (worker);
}

static void
update_document (TwSessionController *controller, gpointer data)
{
  const DocumentArguments *const arguments = data;

  tw_session_controller_update_document (controller, arguments->lowering, arguments->variables);
}

void
tw_worker_update_document (TwWorker *worker, const TwLowering *lowering, GHashTable *variables)
{
  tw_worker_enqueue (worker, update_document, copy_document_arguments (lowering, variables, NULL),
                     free_document_arguments);
}

typedef struct
{
  const TwDevice *device;
  bool soft_placement;
} PlacementArguments;

static void
set_placement (TwSessionController *controller, gpointer data)
{
  const PlacementArguments *const arguments = data;

  tw_session_controller_set_placement (controller, arguments->device, arguments->soft_placement);
}

void
tw_worker_set_placement (TwWorker *worker, const TwDevice *device, bool soft_placement)
{
  const PlacementArguments arguments = { device, soft_placement };

  tw_worker_enqueue (worker, set_placement, g_memdup2 (&arguments, sizeof arguments), g_free);
}

static void
initialize_variables (TwSessionController *controller, gpointer)
{
  tw_session_controller_initialize_variables (controller);
}

void
tw_worker_initialize_variables (TwWorker *worker)
{
  tw_worker_enqueue (worker, initialize_variables, NULL, NULL);
}

static void
close_session (TwSessionController *controller, gpointer)
{
  tw_session_controller_close_session (controller);
}

void
tw_worker_close_session (TwWorker *worker)
{
  tw_worker_enqueue (worker, close_session, NULL, NULL);
}

static void
reset_session (TwSessionController *controller, gpointer)
{
  tw_session_controller_reset_session (controller);
}

void
tw_worker_reset_session (TwWorker *worker)
{
  tw_worker_enqueue (worker, reset_session, NULL, NULL);
}

static void
end_restore (TwSessionController *controller, gpointer)
{
  tw_variable_store_end_restore (controller->store);
}

void
tw_worker_end_restore (TwWorker *worker)
{
  tw_worker_enqueue (worker, end_restore, NULL, NULL);
}

static void
restore_saved_variables (TwSessionController *controller, gpointer lowering)
{
  tw_session_controller_restore_saved_variables (controller, lowering);
}

void
tw_worker_restore_saved_variables (TwWorker *worker, const TwLowering *lowering)
{
  tw_worker_enqueue (worker, restore_saved_variables, tw_lowering_ref (lowering), (GDestroyNotify) tw_lowering_unref);
}

/* Runs */

typedef struct
{
  TwRunSpec *run_spec;
  int position;
  bool forward_only;
} RunArguments;

static void
free_run_arguments (gpointer data)
{
  RunArguments *arguments = data;

  tw_run_spec_unref (arguments->run_spec);
  g_free (arguments);
}

static void
start_run (TwSessionController *controller, gpointer data)
{
  const RunArguments *const arguments = data;

  tw_session_controller_start_run (controller, arguments->run_spec, arguments->position, arguments->forward_only);
}

void
tw_worker_start_run (TwWorker *worker, const TwRunSpec *run_spec, int position, bool forward_only)
{
  const RunArguments arguments = { tw_run_spec_ref (run_spec), position, forward_only };

  tw_worker_enqueue (worker, start_run, g_memdup2 (&arguments, sizeof arguments), free_run_arguments);
}

static void
start_inference (TwSessionController *controller, gpointer image)
{
  tw_session_controller_start_inference (controller, image);
}

void
tw_worker_start_inference (TwWorker *worker, const TwTensor *image)
{
  tw_worker_enqueue (worker, start_inference, tw_tensor_ref (image), (GDestroyNotify) tw_tensor_unref);
}

static void
restart_run (TwSessionController *controller, gpointer position)
{
  tw_run_scheduler_restart (controller->scheduler, GPOINTER_TO_INT (position));
}

void
tw_worker_restart_run (TwWorker *worker, int position)
{
  tw_worker_enqueue (worker, restart_run, GINT_TO_POINTER (position), NULL);
}

static void
seek_run (TwSessionController *controller, gpointer position)
{
  tw_run_scheduler_seek (controller->scheduler, GPOINTER_TO_INT (position));
}

void
tw_worker_seek_run (TwWorker *worker, int position)
{
  tw_worker_enqueue (worker, seek_run, GINT_TO_POINTER (position), NULL);
}

static void
cancel_runs (TwSessionController *controller, gpointer)
{
  tw_run_scheduler_cancel (controller->scheduler);
}

void
tw_worker_cancel_runs (TwWorker *worker)
{
  tw_worker_enqueue (worker, cancel_runs, NULL, NULL);
}

static void
start_background_run (TwSessionController *controller, gpointer run_spec)
{
  tw_run_scheduler_add_background_run (controller->scheduler, run_spec, false);
}

void
tw_worker_start_background_run (TwWorker *worker, const TwRunSpec *run_spec)
{
  tw_worker_enqueue (worker, start_background_run, tw_run_spec_ref (run_spec), (GDestroyNotify) tw_run_spec_unref);
}

static void
start_queue_runner (TwSessionController *controller, gpointer run_spec)
{
  tw_run_scheduler_add_background_run (controller->scheduler, run_spec, true);
}

void
tw_worker_start_queue_runner (TwWorker *worker, const TwRunSpec *run_spec)
{
  tw_worker_enqueue (worker, start_queue_runner, tw_run_spec_ref (run_spec), (GDestroyNotify) tw_run_spec_unref);
}

static void
stop_queue_runners (TwSessionController *controller, gpointer)
{
  tw_run_scheduler_stop_queue_runners (controller->scheduler);
}

void
tw_worker_stop_queue_runners (TwWorker *worker)
{
  tw_worker_enqueue (worker, stop_queue_runners, NULL, NULL);
}

static void
set_probes (TwSessionController *controller, gpointer probes)
{
  tw_run_scheduler_set_probes (controller->scheduler, probes);
}

void
tw_worker_set_probes (TwWorker *worker, const TwDebugConfig *debug_config)
{
  tw_worker_enqueue (worker, set_probes, tw_debug_config_ref (debug_config), (GDestroyNotify) tw_debug_config_unref);
}

/* Training */

typedef enum
{
  TRAINING_CONFIGURE,
  TRAINING_START,
  TRAINING_REPLAY_STEP,
  TRAINING_RESET_WEIGHTS,
  TRAINING_ROTATE_HISTORY,
} TrainingAction;

typedef struct
{
  TrainingAction action;
  union
  {
    int64_t epoch_count; /* TRAINING_START */
    struct
    {
      int64_t step;
      int position;
      bool forward_only;
    } replay; /* TRAINING_REPLAY_STEP */
  };

  /* A copy of the TwTrainingOptions */
  TwDataset *dataset;
  double learning_rate;
  char *log_directory;
} TrainingArguments;

static void
free_training_arguments (gpointer data)
{
  TrainingArguments *arguments = data;

  tw_dataset_unref (arguments->dataset);
  g_free (arguments->log_directory);
  g_free (arguments);
}

static void
execute_training_action (TwSessionController *controller, gpointer data)
{
  const TrainingArguments *const arguments = data;
  TwTrainingController *const training = controller->training;

  if (!tw_training_controller_prepare (training, arguments->dataset))
    return;
  tw_training_controller_set_learning_rate (training, arguments->learning_rate);
  tw_training_controller_set_log_directory (training, arguments->log_directory);
  switch (arguments->action)
    {
    case TRAINING_CONFIGURE:
      break;
    case TRAINING_START:
      tw_training_controller_run_epochs (training, arguments->epoch_count);
      break;
    case TRAINING_REPLAY_STEP:
      tw_training_controller_replay_step (training, arguments->replay.step, arguments->replay.position,
                                          arguments->replay.forward_only);
      break;
    case TRAINING_RESET_WEIGHTS:
      tw_training_controller_reset_weights (training);
      break;
    case TRAINING_ROTATE_HISTORY:
      tw_training_controller_rotate_history (training);
      break;
    }
}

static void
enqueue_training_action (TwWorker *worker, const TwTrainingOptions *options, TrainingArguments arguments)
{
  arguments.dataset = options->dataset != NULL ? tw_dataset_ref (options->dataset) : NULL;
  arguments.learning_rate = options->learning_rate;
  arguments.log_directory = g_strdup (options->log_directory);
  tw_worker_enqueue (worker, execute_training_action, g_memdup2 (&arguments, sizeof arguments),
                     free_training_arguments);
}

void
tw_worker_configure_training (TwWorker *worker, const TwTrainingOptions *options)
{
  enqueue_training_action (worker, options, (TrainingArguments) { .action = TRAINING_CONFIGURE });
}

void
tw_worker_start_training (TwWorker *worker, const TwTrainingOptions *options, int64_t epoch_count)
{
  enqueue_training_action (worker, options,
                           (TrainingArguments) { .action = TRAINING_START, .epoch_count = epoch_count });
}

void
tw_worker_replay_step (TwWorker *worker, const TwTrainingOptions *options, int64_t step, int position,
                       bool forward_only)
{
  enqueue_training_action (
      worker, options,
      (TrainingArguments) { .action = TRAINING_REPLAY_STEP, .replay = { step, position, forward_only } });
}

void
tw_worker_reset_weights (TwWorker *worker, const TwTrainingOptions *options)
{
  enqueue_training_action (worker, options, (TrainingArguments) { .action = TRAINING_RESET_WEIGHTS });
}

void
tw_worker_rotate_weight_history (TwWorker *worker, const TwTrainingOptions *options)
{
  enqueue_training_action (worker, options, (TrainingArguments) { .action = TRAINING_ROTATE_HISTORY });
}

static void
pause_training (TwSessionController *controller, gpointer)
{
  tw_training_controller_pause (controller->training);
}

void
tw_worker_pause_training (TwWorker *worker)
{
  tw_worker_enqueue (worker, pause_training, NULL, NULL);
}
