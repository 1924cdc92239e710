/* A data-parallel training step: each rank computes a shard of the batch, and all apply the same update.
 *
 * The loss of a batch is the sum of each rank's mean loss, weighted by its fraction of the samples. So a rank starts
 * its backward pass from that weight instead of 1, and an AllReduce node sums each gradient before the update. Nodes
 * are immutable, so those whose inputs change are copied, under the scope "ranks". The full-batch step remains in
 * the graph unchanged. */
#pragma once

#include "engine/training/collective-ops.h"
#include "engine/training/trainer.h"

/* checked_loss has the task's loss as its only input, and end is the effect that executes the step. A step whose
 * result would depend on how the batch is split is an error. task must outlive the result. */
[[nodiscard]] TwDataParallel *tw_data_parallel_new (const TwTask *task, TwOutput checked_loss, TwOutput end,
                                                    GError **error);
void tw_data_parallel_free (TwDataParallel *data_parallel);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwDataParallel, tw_data_parallel_free)

/* This rank's shard of a batch of total samples. */
TwShard tw_shard_for_current_rank (int64_t total);

/* Converts the run spec of a full step to that of this rank's shard. The loss and the gradients that it fetches are
 * those of the full batch. */
[[nodiscard]] TwRunSpec *tw_data_parallel_create_run_spec (const TwDataParallel *data_parallel,
                                                           const TwRunSpec *full_spec, TwShard shard, GError **error);
