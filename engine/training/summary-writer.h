/* Writes TensorBoard summaries of a training run. It does not affect training: the feature maps come from a copy of
 * the session. Steps count from 1, so the weights "at step 5" have had five updates. Use it on the trainer's thread. */
#pragma once

#include "engine/training/evaluation.h"
#include "engine/training/trainer.h"

typedef struct TwSummaryWriter TwSummaryWriter;

/* Starts at the trainer's current step, and writes the graph. trainer must outlive the writer. */
[[nodiscard]] TwSummaryWriter *tw_summary_writer_new (const char *directory, const TwTrainer *trainer, GError **error);
/* The same in a new subdirectory of parent: the first unused one of run-1, run-2 and so on. */
[[nodiscard]] TwSummaryWriter *tw_summary_writer_new_numbered (const char *parent, const TwTrainer *trainer,
                                                               GError **error);
void tw_summary_writer_free (TwSummaryWriter *summary_writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwSummaryWriter, tw_summary_writer_free)

/* Logs the step that the trainer has just executed, periodically with histograms and feature maps. */
[[nodiscard]] bool tw_summary_writer_add_step (TwSummaryWriter *summary_writer, const TwStepResult *result,
                                               GError **error);

/* Logs an evaluation of the weights at step. It is ignored unless step is after the last logged evaluation. */
[[nodiscard]] bool tw_summary_writer_add_evaluation (TwSummaryWriter *summary_writer, int64_t step,
                                                     const TwEvaluation *evaluation, GError **error);

/* Call when training pauses or ends: adds the last step's histograms and feature maps if they are missing, and
 * flushes. */
[[nodiscard]] bool tw_summary_writer_flush (TwSummaryWriter *summary_writer, GError **error);
