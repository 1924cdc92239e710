/* Starts, pauses and replays training, and edits its settings.
 *
 * Properties: "epoch-count" (writable), "log-directory" (writable). */
#pragma once

#include "engine/training/hyperparameters.h"
#include "engine/training/metrics-history.h"
#include "ui/model/dataset-loader.h"
#include "ui/model/editor.h"
#include "ui/model/notifier.h"
#include "ui/model/session-proxy.h"

#define TW_TYPE_TRAINING_PROXY (tw_training_proxy_get_type ())
G_DECLARE_FINAL_TYPE (TwTrainingProxy, tw_training_proxy, TW, TRAINING_PROXY, GObject)

[[nodiscard]] TwTrainingProxy *tw_training_proxy_new (TwNotifier *notifier, TwEditor *editor, TwDatasetLoader *loader,
                                                      TwSessionProxy *session);

/* The number of epochs to train; of steps, for a graph without a dataset. */
int64_t tw_training_proxy_get_epoch_count (const TwTrainingProxy *self);
/* The TensorBoard directory, or NULL. */
const char *tw_training_proxy_get_log_directory (const TwTrainingProxy *self);
/* Whether training will be configured once the dataset is loaded, to show its saved state. */
bool tw_training_proxy_is_resume_pending (const TwTrainingProxy *self);

TwTrainingMode tw_training_proxy_get_mode (const TwTrainingProxy *self);
const TwMetricsHistory *tw_training_proxy_get_metrics (const TwTrainingProxy *self);

/* Returns the dataset for a worker command that prepares training. Lowers again if the graph was built for another. */
const TwDataset *tw_training_proxy_bind_dataset (TwTrainingProxy *self);

/* The document's settings, with the optimizer and learning rate of its optimizer layer if it has one. */
TwTrainingSettings tw_training_proxy_get_settings (const TwTrainingProxy *self);

/* Edits one key of the "training" setting as an undo step. Takes ownership of value. Running training continues. */
void tw_training_proxy_set_setting (TwTrainingProxy *self, const char *key, json_t *value);
void tw_training_proxy_set_epoch_count (TwTrainingProxy *self, int64_t epoch_count);

/* NULL stops logging. An unwritable directory is reported, and changes nothing. */
void tw_training_proxy_set_log_directory (TwTrainingProxy *self, const char *directory);

/* Starts, pauses or resumes training. */
void tw_training_proxy_set_running (TwTrainingProxy *self, bool running);

/* Makes the next training step the traced run, or returns to inference on the input image. */
void tw_training_proxy_set_replaying (TwTrainingProxy *self, bool replaying);

/* During a replay, starts the following step and runs it to position. */
void tw_training_proxy_replay_next_step (TwTrainingProxy *self, int position);

/* Replays an earlier step, up to the end of its forward pass. */
void tw_training_proxy_rewind (TwTrainingProxy *self, int64_t step);

/* The snapshot if it is of a replay, or else NULL. */
const TwSnapshot *tw_training_proxy_get_replay_snapshot (const TwTrainingProxy *self);

/* The failure detected in the current metrics, or NULL. Valid until the next change. */
const TwDiagnosis *tw_training_proxy_get_diagnosis (const TwTrainingProxy *self);
void tw_training_proxy_reset_weights (TwTrainingProxy *self);
bool tw_training_proxy_has_weight_history (const TwTrainingProxy *self);

/* See tw_worker_rotate_weight_history(). The metrics are restored too. */
void tw_training_proxy_rotate_weight_history (TwTrainingProxy *self);
