/* Writes the output file of tensorwalk train: periodically during training, and at its end. Diverged weights are never
 * written, so the file always holds its previous contents or a usable checkpoint. */
#pragma once

#include "engine/model/model.h"
#include "engine/training/trainer.h"

typedef struct
{
  TwModel *model;     /* borrowed; each save replaces its variables */
  TwTrainer *trainer; /* borrowed */
  const char *path;   /* borrowed */
  int64_t interval;   /* the maximum time between checkpoints, in microseconds, unless saving is slow */

  int64_t saved_step; /* of the latest checkpoint, or 0 before the first */

  /* private */
  int64_t deadline, polled_at; /* monotonic times */
  bool has_failed;             /* the latest periodic save */
  GHashTable *backup;
  int64_t backup_step;
} TwCheckpointer;

void tw_checkpointer_clear (TwCheckpointer *checkpointer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TwCheckpointer, tw_checkpointer_clear)

/* Saves the trainer's variables. Fails with TW_ERROR_OUT_OF_RANGE, and writes nothing, if they have diverged. */
[[nodiscard]] bool tw_checkpointer_save (TwCheckpointer *checkpointer, GError **error);

/* Call between units of work. Saves if the interval would elapse during the next one. A failure only prints a
 * warning, because a later save may succeed. */
void tw_checkpointer_poll (TwCheckpointer *checkpointer);

/* Copies the variables to host memory, from where they can be saved after their device has failed. */
[[nodiscard]] bool tw_checkpointer_update_backup (TwCheckpointer *checkpointer, GError **error);
/* Saves that copy, if it is finite and newer than the latest checkpoint. */
[[nodiscard]] bool tw_checkpointer_save_backup (TwCheckpointer *checkpointer, GError **error);
