/* Bit-exact seeking to any step of training, backward or forward.
 *
 * A TwCheckpointReplay drives a trainer's steps, and saves periodic checkpoints and the learning rate of every step.
 * To reach a step it loads the last checkpoint before it and trains from there. Once the checkpoints fill their
 * memory budget, each new one replaces an old one, and the interval grows. */
#pragma once

#include "engine/training/trainer.h"

typedef struct
{
  TwTrainer *trainer;           /* borrowed */
  int64_t first_step, end_step; /* every step from first_step to end_step, inclusive, is reachable */

  /* private */
  GArray *checkpoints; /* ascending: one at every interval, and some remaining from a shorter interval */
  int64_t interval;
  guint max_checkpoint_count;
  GArray *steps; /* the learning rate and the loss of each executed step */
} TwCheckpointReplay;

/* Starts at the trainer's current step, whose checkpoint is saved even if it exceeds budget, in bytes. */
[[nodiscard]] TwCheckpointReplay *tw_checkpoint_replay_new (TwTrainer *trainer, size_t budget);
void tw_checkpoint_replay_free (TwCheckpointReplay *replay);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwCheckpointReplay, tw_checkpoint_replay_free)

/* Executes a new step. If the trainer was rewound, the steps after its position are discarded. */
[[nodiscard]] bool tw_checkpoint_replay_step (TwCheckpointReplay *replay, double learning_rate, TwStepResult *result,
                                              GError **error);

/* Moves toward step by loading a checkpoint or replaying one step. Call it until the trainer is at step. */
[[nodiscard]] bool tw_checkpoint_replay_seek_toward (TwCheckpointReplay *replay, int64_t step, GError **error);

/* step must be less than end_step. */
double tw_checkpoint_replay_get_learning_rate (const TwCheckpointReplay *replay, int64_t step);
double tw_checkpoint_replay_get_loss (const TwCheckpointReplay *replay, int64_t step);
