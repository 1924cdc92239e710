/* Interactive training: at full speed, rewound to an earlier step, or one step replayed as the traced run. Private to
 * this directory; worker.h describes the commands.
 *
 * Observing must not change training. So the trainer has its own session, in which every step is a plain run. Its
 * variables are published to the store's session, which runs the displayed sample. A replay uses a third session. */
#pragma once

#include "engine/interactive/run-scheduler.h"

typedef struct TwTrainingController TwTrainingController;

/* All arguments are borrowed. Errors of the functions below are pushed onto errors. */
[[nodiscard]] TwTrainingController *tw_training_controller_new (const TwSessionConfig *config, TwVariableStore *store,
                                                                TwRunScheduler *scheduler, GQueue *errors);
void tw_training_controller_free (TwTrainingController *controller);

/* Discards the trainer and all other state that belongs to the store's current lowering. */
void tw_training_controller_clear (TwTrainingController *controller);
/* If training has diverged, pushes the last checkpoint before the divergence onto the weight history. This rewinds the
 * trainer, so call it only before tw_training_controller_clear(). */
void tw_training_controller_push_checkpoint_if_diverged (TwTrainingController *controller);
/* Publishes the trainer's variables to the store's session if they have changed, and syncs the store. */
void tw_training_controller_sync_store (TwTrainingController *controller);
/* Stops, and moves the trainer to the device that the config now names. Variables and checkpoints carry over. */
void tw_training_controller_apply_placement (TwTrainingController *controller);

/* Pauses full-speed training, and refreshes the traced run. */
void tw_training_controller_pause (TwTrainingController *controller);
/* Both end a replay, and the caller must replace the traced run. The second also pauses training. */
void tw_training_controller_end_replay (TwTrainingController *controller);
void tw_training_controller_stop (TwTrainingController *controller);

/* Does one unit of work, such as a training step or an evaluation batch. Returns false if there is none. */
bool tw_training_controller_advance (TwTrainingController *controller);
void tw_training_controller_fill_snapshot (const TwTrainingController *controller, TwSnapshot *snapshot);

/* Must succeed before the functions below are called. Pass the same dataset for each call on one lowering. */
[[nodiscard]] bool tw_training_controller_prepare (TwTrainingController *controller, const TwDataset *dataset);

void tw_training_controller_set_learning_rate (TwTrainingController *controller, double learning_rate);
void tw_training_controller_set_log_directory (TwTrainingController *controller, const char *log_directory);
void tw_training_controller_run_epochs (TwTrainingController *controller, int64_t epoch_count);
void tw_training_controller_run_steps (TwTrainingController *controller, int64_t step_count);
void tw_training_controller_replay_step (TwTrainingController *controller, int64_t step, int position,
                                         bool forward_only);
void tw_training_controller_reset_weights (TwTrainingController *controller);
void tw_training_controller_rotate_history (TwTrainingController *controller);
