/* Graph rewriting. A pass builds a new frozen graph node by node, so its result is validated by the usual shape
 * inference. */
#pragma once

#include "engine/interop/frozen/frozen-graph.h"

typedef struct
{
  TwBuilder builder; /* for the new graph; added nodes are scoped under the current node's name */
  const TwNode *node;
  TwOutput *inputs; /* the node's inputs in the new graph; a pass may change them before copying the node */
  const void *data; /* pass-specific data */

  /* private */
  GHashTable *results; /* an old TwValueInfo → its new TwOutput */
} TwGraphRewriter;

/* Handles rewriter->node with tw_graph_rewriter_copy(), _emit() or _replace(), or sets the builder's error. */
typedef void (*TwRewriteFunc) (TwGraphRewriter *rewriter);

/* Replaces *frozen, or fails with the first error and leaves it unchanged. */
[[nodiscard]] bool tw_frozen_apply_pass (TwFrozenGraph **frozen, TwRewriteFunc pass, const void *data, GError **error);

/* Copies the node, or constant-folds it if possible. */
void tw_graph_rewriter_copy (TwGraphRewriter *rewriter);
/* Replaces the node with op under the same name. Takes ownership of attrs, which may be NULL. */
void tw_graph_rewriter_emit (TwGraphRewriter *rewriter, const char *op, TwInputs inputs, json_t *attrs);
void tw_graph_rewriter_emit_constant (TwGraphRewriter *rewriter, const TwTensor *value);
/* Maps the node's output with this index to replacement, a tensor of the new graph. */
void tw_graph_rewriter_replace (TwGraphRewriter *rewriter, int output, TwOutput replacement);
/* Returns the new graph's tensor for old, or TW_NO_OUTPUT. */
TwOutput tw_graph_rewriter_lookup (const TwGraphRewriter *rewriter, TwOutput old);

/* The steps of tw_frozen_apply_pass(), for a pass with a custom traversal. The names of nodes are reserved in the
 * new graph; inputs and outputs refer to the old graph. */
void tw_graph_rewriter_init (TwGraphRewriter *rewriter, const GPtrArray *nodes, const void *data);
void tw_graph_rewriter_set_node (TwGraphRewriter *rewriter, const TwNode *node);
TwFrozenGraph *tw_graph_rewriter_finish (const TwGraphRewriter *rewriter, const TwLowering *lowering,
                                         const GArray *inputs, const GArray *outputs);
void tw_graph_rewriter_clear (TwGraphRewriter *rewriter);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TwGraphRewriter, tw_graph_rewriter_clear)
