/* Dataflow analysis of whether a training step's batch can be split across ranks.
 *
 * It can if the samples are independent until a Mean reduces them, and only sums and constant factors lie between
 * that and the loss. The loss of the full batch is then the weighted mean of the losses of its shards. */
#pragma once

#include "engine/graph/graph.h"

typedef struct TwBatchSplitAnalysis TwBatchSplitAnalysis;

/* nodes are the step's nodes in id order, and batch is its fed outputs. If the batch cannot be split, returns NULL
 * with an error that names the node that prevents it. */
[[nodiscard]] TwBatchSplitAnalysis *tw_batch_split_analysis_new (const GPtrArray *nodes, TwInputs batch,
                                                                 GError **error);
void tw_batch_split_analysis_free (TwBatchSplitAnalysis *analysis);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwBatchSplitAnalysis, tw_batch_split_analysis_free)

/* Whether the node's output depends on individual samples, or on their number. */
bool tw_batch_split_analysis_is_per_sample (const TwBatchSplitAnalysis *analysis, const TwNode *node);
