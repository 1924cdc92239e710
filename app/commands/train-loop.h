/* The training loop of tensorwalk train, with per-epoch reporting. */
#pragma once

#include "app/commands/checkpoint.h"
#include "engine/training/summary-writer.h"

typedef struct
{
  TwTrainer *trainer;
  int64_t step_count; /* the number of steps to run */
  bool json;
  TwSummaryWriter *summary_writer; /* may be NULL; freed and set to NULL on a write error */
  GError *log_error;               /* that write error */
  TwCheckpointer *checkpointer;    /* NULL without an output file */
  bool has_reported;               /* at least one epoch has been reported */
} TwTrainLoop;

/* Fails with TW_ERROR_CANCELLED after SIGINT, SIGTERM or SIGHUP, always between two steps. All ranks return the same
 * result. */
[[nodiscard]] bool tw_train_loop_run (TwTrainLoop *loop, GError **error);
