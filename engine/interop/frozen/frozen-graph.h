/* A frozen graph is a model reduced to inference: variables become constants, and training branches and nodes that
 * no output depends on are pruned. Every export starts from one.
 *
 * It is an ordinary graph whose nodes retain their names from the model. */
#pragma once

#include "engine/lowering/imported-tensor.h"

/* An input or output of the network, with its user-visible name. */
typedef struct
{
  char *name;
  TwOutput output;
  TwDataLayout layout; /* of the graph tensor, relative to the fed or fetched tensor */
} TwSignatureTensor;

[[nodiscard]] GArray *tw_signature_new (void);

typedef struct
{
  TwLowering *lowering; /* of the model */
  TwGraph *graph;
  GPtrArray *nodes;         /* ancestors of the outputs, in topological order */
  GArray *inputs, *outputs; /* of TwSignatureTensor */
} TwFrozenGraph;

void tw_frozen_graph_free (TwFrozenGraph *frozen);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwFrozenGraph, tw_frozen_graph_free)

/* Return the model's node and item that correspond to node, or NULL for a node added by a pass. */
const TwNode *tw_frozen_graph_get_original (const TwFrozenGraph *frozen, const TwNode *node);
const TwLoweredItem *tw_frozen_graph_get_owner (const TwFrozenGraph *frozen, const TwNode *node);
/* Returns the dropout rate if node is the remaining Identity of a Dropout layer, else a negative number. */
double tw_frozen_graph_get_dropout_rate (const TwFrozenGraph *frozen, const TwNode *node);

/* Returns the statically known value of output, or NULL. */
static inline const TwTensor *
tw_output_get_constant (TwOutput output)
{
  return output.node != NULL ? tw_output_get_info (output)->value : NULL;
}

static inline const TwShape *
tw_output_get_static_shape (TwOutput output)
{
  return &tw_output_get_info (output)->shape;
}

/* Report that node cannot be exported to target, such as "ONNX". An existing error is preserved. form is the op name
 * with the unsupported feature, as in "AvgPool(ceil_mode)", or NULL for the op name alone. */
void tw_set_unsupported_op_error (GError **error, const TwNode *node, const char *form, const char *target);
void tw_set_dynamic_shape_error (GError **error, const TwNode *node, const char *target);
/* Returns the constant value of an input, or sets error and returns NULL if it is computed at run time. */
[[nodiscard]] const TwTensor *tw_require_constant (GError **error, const TwNode *node, int input, const char *target);

/* Rebuilds frozen->nodes after the outputs were redirected to newly added nodes. */
void tw_frozen_graph_update_nodes (TwFrozenGraph *frozen);
