/* The op context: a node with its inputs and outputs, passed to the op's callbacks. */
#pragma once

#include "engine/graph/graph.h"

struct TwOpContext
{
  const TwNode *node;
  const json_t *attrs;
  TwDType dtype; /* T, before promotion */
  int n_in;
  const TwValueInfo *in;
  int n_out;
  TwValueInfo *out;
  GError **error;

  /* Only in a run. */
  bool running;
  int threads;
  TwStore *store;        /* for ops that read or change state */
  uint64_t seed;         /* for random ops: the session's seed */
  uint64_t invocation;   /* for random ops: the number of earlier executions of this node */
  bool blocked;          /* see tw_op_context_block() */
  TwQueueWaiter *waiter; /* persists across retries of a blocked step */
};

/* Sets a TW_ERROR_INVALID_ARGUMENT error. Returns false. */
bool tw_op_context_fail (const TwOpContext *context, const char *format, ...) G_GNUC_PRINTF (2, 3);

/* Marks the step as blocked, and returns false without an error. It is retried after the session's state changes. */
bool tw_op_context_block (TwOpContext *context);

/* The names of the node and of an input's producer, for error messages. */
const char *tw_op_context_get_name (const TwOpContext *context);
const char *tw_op_context_get_source_name (const TwOpContext *context, int input);

/* Stores the input's shape in *shape, refined to rank if its rank was unknown. Fails if it has another rank. */
bool tw_op_context_require_rank (const TwOpContext *context, int input, int rank, TwShape *shape);

/* Normalizes a possibly negative axis to [0, rank). Fails if it is out of range. */
bool tw_op_context_require_axis (const TwOpContext *context, int64_t axis, int rank, int *result);

/* Reads a shape vector input as a partially known shape. A negative size is an error, except that one -1 is allowed
 * if wildcard is not NULL: it becomes TW_UNKNOWN, and *wildcard is its axis. Otherwise *wildcard is -1. */
bool tw_op_context_read_shape_input (const TwOpContext *context, int input, TwShape *shape, int *wildcard);

/* The elements, for compute. The caller knows their type. */
static inline const void *
tw_op_context_get_input (const TwOpContext *context, int input)
{
  return context->in[input].value->data;
}

static inline void *
tw_op_context_get_output (const TwOpContext *context, int output)
{
  return context->out[output].value->data;
}

/* For TwKernel.accepts. */
bool tw_op_context_is_float32 (const TwOpContext *context);

/* Common choices for TwOp.infer: the first output has the first input's shape, or that of all inputs broadcast. */
bool tw_infer_same_shape (TwOpContext *context);
bool tw_infer_broadcast (TwOpContext *context);

/* The stages of executing an op, for the graph and the executor. */
bool tw_op_context_check_types (TwOpContext *context);
bool tw_op_context_count_outputs (TwOpContext *context);
bool tw_op_context_infer (TwOpContext *context);
/* In both, a NULL kernel means the reference kernel. */
const TwKernel *tw_op_context_select_kernel (const TwOpContext *context);
bool tw_op_context_compute (TwOpContext *context, const TwKernel *kernel);
/* T: the type of the first input that shares it. */
TwDType tw_node_get_dtype (const TwNode *node);
