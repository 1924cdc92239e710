/* Prefetches training batches on background threads.
 *
 * A step's batch is determined by the seed and the step number alone, so the threads do not affect the result. Only
 * one thread may request batches. */
#pragma once

#include "engine/training/task.h"

typedef struct TwBatchPrefetcher TwBatchPrefetcher;

/* Takes a reference to task, and copies the sizes and seed of sampler. The threads start with the first request. */
[[nodiscard]] TwBatchPrefetcher *tw_batch_prefetcher_new (const TwTask *task, const TwBatchSampler *sampler,
                                                          TwAugmentation augmentation);
void tw_batch_prefetcher_free (TwBatchPrefetcher *prefetcher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwBatchPrefetcher, tw_batch_prefetcher_free)

/* Any step may be requested; a non-consecutive one restarts the threads from there. thread_count threads convert its
 * pixels to floats. batch must be cleared even after a failure. */
[[nodiscard]] bool tw_batch_prefetcher_get (TwBatchPrefetcher *prefetcher, int64_t step, int thread_count,
                                            TwBatch *batch, GError **error);
