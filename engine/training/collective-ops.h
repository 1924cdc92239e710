/* Collective ops for data-parallel training. They are not in the registry: every rank must run them in the same
 * order, which only a data-parallel training step guarantees. */
#pragma once

#include "engine/graph/op.h"

/* A rank's shard of a batch. A rank with no samples computes with the batch's first sample, at zero weight. */
typedef struct
{
  int64_t first, count;
  int64_t total;
} TwShard;

/* The sum of its input over all ranks. */
extern const TwOp tw_op_all_reduce;

/* Each of these replaces the node TwNode.origin, and outputs this rank's shard of that node's full-batch result.
 * Its inputs are a TwShard, as three int64, followed by the origin's inputs. */
extern const TwOp tw_op_sharded_random;
extern const TwOp tw_op_sync_batch_norm;
extern const TwOp tw_op_sync_batch_norm_grad;
