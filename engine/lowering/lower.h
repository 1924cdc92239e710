/* Lowering converts a document to a graph, a mapping between the two, and per-item errors. It is a pure function and
 * cannot fail: an invalid item is omitted together with its dependents, and the rest is built. */
#pragma once

#include "engine/lowering/signature.h"

struct TwLoweredItem
{
  const TwItem *item;
  int first_node, n_nodes; /* the id range of its graph nodes */
  TwOutput result;         /* its output, or its side effect if it has none; node is NULL if it was not built */
  int n_outputs;
  GArray *imported_tensors;   /* an imported layer's outputs, then its weights (imported-tensor.h); otherwise NULL */
  GError *error;              /* the error in this item itself; a stub node may replace an unsupported op */
  const TwLoweredItem *cause; /* the item whose error prevented this one from being built, possibly this one */
};

/* A NoOp with control dependencies on enqueue ops, which thread_count threads run repeatedly. */
typedef struct
{
  const TwNode *node;
  int thread_count;
} TwQueueRunnerSpec;

/* Reference-counted, and immutable except that its graph may grow. Any thread may read it. */
struct TwLowering
{
  TwDocument *document;
  TwGraph *graph;
  GPtrArray *items; /* of TwLoweredItem, in topological order */
  TwSignature signature;

  /* Graph nodes that layers register for the code that runs them. */
  GPtrArray *weights;        /* variables that are initialized automatically, unlike a user-defined Variable */
  GPtrArray *training_flags; /* boolean placeholders that are false unless training feeds them true */
  GPtrArray *updates;        /* to run with each training step, such as batch norm's moving averages */
  GArray *runners;           /* of TwQueueRunnerSpec */
  GHashTable *frozen;        /* the set of weights that would be trained if their items were made trainable */
  GHashTable *gradients;     /* those that optimizer layers have built: see tw_gradient_table_find() */

  /* private */
  GHashTable *layers; /* lowercase layer name → TwItem */
  GHashTable *by_id;
  GPtrArray *owners;
};

TwLowering *tw_lower (const TwDocument *document);
TwLowering *tw_lowering_ref (const TwLowering *lowering);
void tw_lowering_unref (TwLowering *lowering);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwLowering, tw_lowering_unref)

static inline const TwLoweredItem *
tw_lowering_get_nth_item (const TwLowering *lowering, guint index)
{
  return lowering->items->pdata[index];
}

const TwLoweredItem *tw_lowering_get_item (const TwLowering *lowering, TwId id);
/* The item that a graph node is part of. NULL for "init", and for nodes that were added later. */
const TwLoweredItem *tw_lowering_get_owner (const TwLowering *lowering, const TwNode *node);

TwOutput tw_lowered_item_get_output (const TwLoweredItem *lowered, int output);

/* Looks up "conv1", "conv1:0" or "conv1/Conv2D:0". A bare name is the output, or the side effect if there is no
 * output. An imported tensor name has priority, and yields the internal layout: see imported-tensor.h. For an item
 * that was not built, error is that of its cause. */
[[nodiscard]] bool tw_lowering_find_output (const TwLowering *lowering, const char *name, TwOutput *output,
                                            GError **error);

/* For operations that need the entire document: fails with the first item error, if any. Hidden items are ignored. */
[[nodiscard]] bool tw_lowering_check (const TwLowering *lowering, GError **error);
