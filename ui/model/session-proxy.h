/* The main-thread side of the session. It sends commands to the worker, and keeps the latest snapshot and a replica of
 * the metrics.
 *
 * Properties: "live" (writable), "soft-placement" (writable), "device", "training-mode".
 *
 * Signals:
 * - "position-reached" (const TwSnapshot *snapshot): a followed run has stopped.
 * - "settled" (): the snapshot reflects all commands, and the worker is idle.
 * - "worker-event" (const TwWorkerEvent *event): after the metrics have been updated. */
#pragma once

#include "engine/interactive/worker.h"
#include "ui/model/debugger.h"
#include "ui/model/editor.h"
#include "ui/model/input-sample.h"
#include "ui/model/notifier.h"
#include "ui/model/weight-tracker.h"

#define TW_TYPE_SESSION_PROXY (tw_session_proxy_get_type ())
G_DECLARE_FINAL_TYPE (TwSessionProxy, tw_session_proxy, TW, SESSION_PROXY, GObject)

[[nodiscard]] TwSessionProxy *tw_session_proxy_new (TwNotifier *notifier, TwEditor *editor, TwInputSample *input,
                                                    TwDebugger *debugger, const TwSessionConfig *config);

/* For commands that change no state of this object. NULL after dispose. */
TwWorker *tw_session_proxy_get_worker (const TwSessionProxy *self);
/* The default device. */
const TwDevice *tw_session_proxy_get_device (const TwSessionProxy *self);
bool tw_session_proxy_get_soft_placement (const TwSessionProxy *self);
/* Whether every edit starts a forward-only run. */
bool tw_session_proxy_is_live (const TwSessionProxy *self);
/* The latest snapshot, possibly of an earlier lowering. May be NULL. */
const TwSnapshot *tw_session_proxy_get_last_snapshot (const TwSessionProxy *self);
/* Whether "position-reached" will be emitted for the traced run. */
bool tw_session_proxy_get_follows_run (const TwSessionProxy *self);
/* Whether the user started the traced run, so that its failure is reported. */
bool tw_session_proxy_is_user_initiated (const TwSessionProxy *self);
/* The last requested mode, until a snapshot that reflects the request arrives. */
TwTrainingMode tw_session_proxy_get_training_mode (const TwSessionProxy *self);
/* The training step of the last current snapshot. */
int64_t tw_session_proxy_get_replayed_step (const TwSessionProxy *self);
const TwMetricsHistory *tw_session_proxy_get_metrics (const TwSessionProxy *self);
TwWeightTracker *tw_session_proxy_get_weight_tracker (const TwSessionProxy *self);

/* The latest snapshot, or NULL if it is of an earlier lowering. */
const TwSnapshot *tw_session_proxy_get_snapshot (const TwSessionProxy *self);

/* Whether the snapshot reflects every command so far. */
bool tw_session_proxy_is_snapshot_current (const TwSessionProxy *self);

/* Whether, in addition, the worker is idle. */
bool tw_session_proxy_is_settled (const TwSessionProxy *self);

/* The traced run's position, or its target while it is moving. */
int tw_session_proxy_get_position (const TwSessionProxy *self);

/* The value of output in the traced run or, for a variable that has not been read yet, in the session. May be NULL. */
const TwTensor *tw_session_proxy_find_value (const TwSessionProxy *self, TwOutput output);

/* The document's fetches with the current input. If fetch has a node, it is the only fetch. */
[[nodiscard]] TwRunSpec *tw_session_proxy_create_run_spec (TwSessionProxy *self, TwOutput fetch);

/* Starts a forward-only run of the document's fetches. Ends the replay of a training step. */
void tw_session_proxy_start_automatic_run (TwSessionProxy *self);

/* Pauses training, and runs the document's fetches up to position. */
void tw_session_proxy_start_run (TwSessionProxy *self, int position);

/* Moves the traced run forward or back. */
void tw_session_proxy_seek (TwSessionProxy *self, int position);

/* Runs fetch and its dependencies; in the background if the traced run is blocked. */
void tw_session_proxy_run_fetch (TwSessionProxy *self, TwOutput fetch);
void tw_session_proxy_cancel_runs (TwSessionProxy *self);
void tw_session_proxy_set_follows_run (TwSessionProxy *self, bool follows_run);

/* Sets the position that the run is restarted to when the input or the overrides change. */
void tw_session_proxy_set_target_position (TwSessionProxy *self, int position);
void tw_session_proxy_set_live (TwSessionProxy *self, bool is_live);

/* While frozen, document and input changes are not sent to the worker. The caller must then restore a state. */
void tw_session_proxy_set_frozen (TwSessionProxy *self, bool is_frozen);

/* Both pause training. Variables and all other state carry over. */
void tw_session_proxy_set_device (TwSessionProxy *self, const TwDevice *device);
void tw_session_proxy_set_soft_placement (TwSessionProxy *self, bool soft);

/* Runs the initializers of the standalone variables. The layers' weights keep their values. */
void tw_session_proxy_initialize_variables (TwSessionProxy *self);
void tw_session_proxy_set_queue_runners_active (TwSessionProxy *self, bool running);
void tw_session_proxy_close (TwSessionProxy *self);
void tw_session_proxy_reset (TwSessionProxy *self);

/* The worker's training commands, which also set the training mode. TwTrainingProxy prepares their options. */
void tw_session_proxy_start_training (TwSessionProxy *self, const TwTrainingOptions *options, int64_t epoch_count);
void tw_session_proxy_pause_training (TwSessionProxy *self);
void tw_session_proxy_replay_step (TwSessionProxy *self, const TwTrainingOptions *options, int64_t step, int position,
                                   bool forward_only);

/* Call after a worker command that replaces the weights. */
void tw_session_proxy_mark_weights_replaced (TwSessionProxy *self);

/* Disables break conditions, and calls tw_worker_restore_state_async(). Finish with tw_worker_restore_state_finish().
 */
void tw_session_proxy_restore_state_async (TwSessionProxy *self, const TwRestoreRequest *request,
                                           GAsyncReadyCallback callback, gpointer data);

/* Whether the session has a lesson scene's variables, while the worker keeps a copy of the document's. */
bool tw_session_proxy_has_saved_variables (const TwSessionProxy *self);

/* Marks the worker's copy as valid until the variables are next marked as changed. */
void tw_session_proxy_mark_variables_saved (TwSessionProxy *self);

/* Marks the worker's copy as valid again, so that later changes to the variables do not count as modifications. */
void tw_session_proxy_discard_variable_changes (TwSessionProxy *self);

/* If the variables have changed, drops the copy, so that tw_session_proxy_discard_variable_changes() has no effect. */
void tw_session_proxy_drop_stale_saved_variables (TwSessionProxy *self);
void tw_session_proxy_restore_saved_variables (TwSessionProxy *self);

/* Whether closing needs confirmation: the document is modified, or earlier trained weights exist only in memory. */
bool tw_session_proxy_has_unsaved_work (const TwSessionProxy *self);

/* Writes the file on the worker, after the queued commands. On success, path becomes the document's file. On failure,
 * the error is reported. callback may be NULL. */
void tw_session_proxy_save_async (TwSessionProxy *self, const char *path, GAsyncReadyCallback callback, gpointer data);
bool tw_session_proxy_save_finish (GAsyncResult *result);

/* Returns the model that a save would write. It shares its tensors, so the cost does not depend on their size. */
void tw_session_proxy_collect_model_async (TwSessionProxy *self, GCancellable *cancellable,
                                           GAsyncReadyCallback callback, gpointer data);

/* The same with the session's current variables, which may be those of a lesson scene. */
void tw_session_proxy_collect_current_model_async (TwSessionProxy *self, GAsyncReadyCallback callback, gpointer data);

/* Returns NULL if cancelled. */
[[nodiscard]] TwModel *tw_session_proxy_collect_model_finish (GAsyncResult *result);
