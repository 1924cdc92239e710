/* Inlines calls to a GraphDef's function library, where TensorFlow 2 stores a model's layers.
 *
 * A function's nodes are scoped under their call, and the call becomes an Identity of their results, so that it can
 * still be fed and fetched. An If becomes the Switch and Merge nodes of TensorFlow 1. */
#pragma once

#include "engine/core/error.h"
#include "engine/interop/tensorflow/graphdef.pb-c.h"

/* Borrows from the source GraphDef. */
typedef struct
{
  Tf__GraphDef graph;

  /* private */
  GPtrArray *nodes;
  GPtrArray *allocations;
} TwInlinedGraphDef;

/* main_call, which may be NULL, is the node that produces the model's output. Its layers are hoisted to the
 * top-level scope, next to their variables: conv2d/Conv2D, not
 * StatefulPartitionedCall/StatefulPartitionedCall/sequential/conv2d/Conv2D. */
[[nodiscard]] TwInlinedGraphDef *tw_inlined_graph_def_new (const Tf__GraphDef *graph, const char *main_call,
                                                           GError **error);
void tw_inlined_graph_def_free (TwInlinedGraphDef *inlined);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwInlinedGraphDef, tw_inlined_graph_def_free)
