/* The thread that owns an interactive session, so that the main loop never waits for the executor.
 *
 * Commands are queued, and executed in order. They copy or reference their arguments, which must not be modified
 * afterwards. Between commands, the worker advances runs and training. It publishes immutable snapshots, of which only
 * the latest is delivered; errors and events are never dropped. One run is traced: snapshots show its values, and it
 * can step back. Others run in the background.
 *
 * All functions here, the listener's functions and the callbacks run on the thread that created the worker. No code of
 * the caller runs on the worker thread. This header, worker-types.h and step-location.h are the interface of this
 * directory. */
#pragma once

#include "engine/interactive/worker-types.h"
#include "engine/model/model.h"

typedef struct TwWorker TwWorker;

typedef struct
{
  void (*on_snapshot) (const TwSnapshot *snapshot, gpointer user_data);
  /* For errors that neither a snapshot nor a _finish function reports, such as that of a background run. */
  void (*on_error) (const GError *error, gpointer user_data);
  /* Called before the snapshot that reflects the event, and only for the document opened last. May be NULL. */
  void (*on_event) (const TwWorkerEvent *event, gpointer user_data);
  gpointer user_data;
} TwWorkerListener;

[[nodiscard]] TwWorker *tw_worker_new (const TwSessionConfig *config, const TwWorkerListener *listener);

/* Disconnects the listener and returns at once. The thread executes its queued commands, and then exits. */
void tw_worker_free (TwWorker *worker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwWorker, tw_worker_free)

/* Joins the threads of all freed workers, so that a pending save completes before the process exits. */
void tw_worker_wait_for_all (void);

/* The number of commands queued so far. A snapshot with this serial reflects all of them. */
[[nodiscard]] uint64_t tw_worker_get_serial (const TwWorker *worker);

/* The versions as of the latest delivered events. */
[[nodiscard]] const TwVariableVersions *tw_worker_get_variable_versions (const TwWorker *worker);

/* For callers without a main loop. Iterates the main context until the listener has received the errors of all queued
 * commands and a snapshot that reflects them. A run may still be in progress. A document must be open. */
void tw_worker_flush (TwWorker *worker);

/* Documents and sessions. Only tw_worker_set_placement() and tw_worker_set_probes() may precede the first document. */

/* Discards all state of the previous document. metrics may be NULL. */
void tw_worker_open_document (TwWorker *worker, const TwLowering *lowering, GHashTable *variables,
                              const TwMetricsHistory *metrics);
/* Switches to another revision. Variables and queues carry over, and all runs end. variables, which may be NULL,
 * overrides values by their names in the new revision. */
void tw_worker_update_document (TwWorker *worker, const TwLowering *lowering, GHashTable *variables);
/* Sets the default device, one of tw_devices_list(). All state carries over, and all runs end. */
void tw_worker_set_placement (TwWorker *worker, const TwDevice *device, bool soft_placement);
/* Runs the initializers of the standalone variables. The layers' weights keep their values. */
void tw_worker_initialize_variables (TwWorker *worker);
void tw_worker_close_session (TwWorker *worker);
/* Opens a new session with empty queues and uninitialized standalone variables. The layers' weights carry over. */
void tw_worker_reset_session (TwWorker *worker);

/* Runs */

/* Replaces the traced run and advances it to position. With forward_only, it stops before the first backward or
 * stateful op. */
void tw_worker_start_run (TwWorker *worker, const TwRunSpec *run_spec, int position, bool forward_only);
/* Preprocesses image as the document specifies, and starts a forward-only run on it. The network must have an input. */
void tw_worker_start_inference (TwWorker *worker, const TwTensor *image);
/* Starts the traced run again, forward only, and recomputes just the values that changed overrides affect. */
void tw_worker_restart_run (TwWorker *worker, int position);
/* Moves the traced run forward or back. */
void tw_worker_seek_run (TwWorker *worker, int position);
/* Stops the traced run at its current position, and ends all background runs except queue runners. */
void tw_worker_cancel_runs (TwWorker *worker);
void tw_worker_start_background_run (TwWorker *worker, const TwRunSpec *run_spec);
/* Repeats a background run, at a rate that can be watched, until its queue is closed. */
void tw_worker_start_queue_runner (TwWorker *worker, const TwRunSpec *run_spec);
void tw_worker_stop_queue_runners (TwWorker *worker);
/* Breakpoints and stop conditions apply at once. Overrides apply from the next traced run. */
void tw_worker_set_probes (TwWorker *worker, const TwDebugConfig *debug_config);

/* Takes a snapshot of the traced run at each of positions (int), ignoring breakpoints, and returns the run to its
 * position. The result is an array of TwSnapshot, which ends early with that of a failed or blocked step. */
void tw_worker_record_run_async (TwWorker *worker, GArray *positions, GAsyncReadyCallback callback, gpointer user_data);
[[nodiscard]] GPtrArray *tw_worker_record_run_finish (GAsyncResult *result);

/* Training. A command with options first applies them, and does nothing more if that reports an error. The first one
 * for a lowering adds the training nodes to its graph. If the variables were changed by anything other than training,
 * a new metrics series starts from their values. */

/* The learning rate applies to future steps, and to the step that is being replayed. */
void tw_worker_configure_training (TwWorker *worker, const TwTrainingOptions *options);
/* Trains for epoch_count epochs, or for the remainder of them after a pause. */
void tw_worker_start_training (TwWorker *worker, const TwTrainingOptions *options, int64_t epoch_count);
void tw_worker_pause_training (TwWorker *worker);
/* Moves the weights back or forward to a training step, and makes that step the traced run, as tw_worker_start_run()
 * does. The step counts as taken while the run is at its end. */
void tw_worker_replay_step (TwWorker *worker, const TwTrainingOptions *options, int64_t step, int position,
                            bool forward_only);
/* Pushes the variables and metrics onto the weight history, which survives edits, and initializes all variables again
 * except those of frozen layers. */
void tw_worker_reset_weights (TwWorker *worker, const TwTrainingOptions *options);
/* Restores the first entry of the weight history, and appends the current variables and metrics as its last. */
void tw_worker_rotate_weight_history (TwWorker *worker, const TwTrainingOptions *options);

/* Saving and restoring state */

/* A model of document with the variables of variable_set, and with attachments plus the metrics of that set. */
void tw_worker_collect_model_async (TwWorker *worker, const TwDocument *document, GHashTable *attachments,
                                    TwVariableSet variable_set, GAsyncReadyCallback callback, gpointer user_data);
[[nodiscard]] TwModel *tw_worker_collect_model_finish (GAsyncResult *result);

/* Writes that model to path. */
void tw_worker_save_model_async (TwWorker *worker, const TwDocument *document, GHashTable *attachments,
                                 TwVariableSet variable_set, const char *path, GAsyncReadyCallback callback,
                                 gpointer user_data);
[[nodiscard]] bool tw_worker_save_model_finish (GAsyncResult *result, TwSaveResult *save_result, GError **error);

/* Each queue's view holds at most max_queue_elements elements. */
void tw_worker_capture_state_async (TwWorker *worker, int max_queue_elements, GAsyncReadyCallback callback,
                                    gpointer user_data);
[[nodiscard]] TwSessionState *tw_worker_capture_state_finish (GAsyncResult *result);

/* Completes when the request has been applied; its run and its training continue after that. Until
 * tw_worker_end_restore() or a change of document, training steps count as part of the restoration, and so create no
 * variable version. callback may be NULL. */
void tw_worker_restore_state_async (TwWorker *worker, const TwRestoreRequest *request, GAsyncReadyCallback callback,
                                    gpointer user_data);
[[nodiscard]] TwRestoreResult *tw_worker_restore_state_finish (GAsyncResult *result);
void tw_worker_end_restore (TwWorker *worker);

/* Opens a new session for lowering with the variables and metrics of the saved set, which must exist. */
void tw_worker_restore_saved_variables (TwWorker *worker, const TwLowering *lowering);
