/* Which batch sizes a network computes correctly.
 *
 * An exporter writes the batch size of its example input into the graph's constants. Such a graph may reject another
 * size or, worse, accept it and mix the samples. So an imported network is tested once: if a sample's output depends on
 * the rest of its batch, each sample is computed separately. */
#pragma once

#include "engine/runtime/session.h"
#include "engine/training/task.h"

typedef struct
{
  int64_t fixed_size;    /* the only batch size that the graph accepts, or 0 */
  bool is_single_sample; /* a batch must not hold two different samples */
} TwBatchLimit;

/* The first call for a task runs the test, on a copy of session, and caches the result. Any thread may call it.
 * session may be NULL if the document is not an import. */
TwBatchLimit tw_batch_limit_detect (const TwTask *task, TwSession *session);

/* The sample count of the next run, at most remaining_count. It is a divisor of a nonzero limit.fixed_size: see
 * tw_batch_slice(). */
int64_t tw_batch_limit_count_samples (TwBatchLimit limit, int64_t remaining_count);

/* Sets slice to count samples of batch from the index first on. They are repeated to fill limit.fixed_size, which
 * leaves their mean loss unchanged. Clear slice even after a failure. */
[[nodiscard]] bool tw_batch_slice (const TwBatch *batch, int64_t first, int64_t count, TwBatchLimit limit,
                                   TwBatch *slice, GError **error);
