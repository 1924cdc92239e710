/* Graphs, node outputs, and the scopes for new nodes.
 *
 * Nodes are added to the calling thread's default graph. Building computes nothing, and needs no check after each
 * call: the thread stores its first error, and later building calls do nothing and return TW_NO_OUTPUT. The error is
 * reported by tw_check(), or by the next call that opens a session or starts a run. */
#pragma once

#include <tensorwalk/values.h>

G_BEGIN_DECLS

typedef struct TwGraph TwGraph;
typedef struct TwNode TwNode;
typedef struct TwScope TwScope;

/* One output of a node: a symbolic tensor in TensorFlow. Passed by value, and valid for the lifetime of its graph. */
typedef struct
{
  const TwNode *node;
  int index;
} TwOutput;

/* The index that denotes the node's side effect instead of an output. */
#define TW_EFFECT (-1)
#define TW_NO_OUTPUT ((TwOutput) { NULL, 0 })

typedef struct
{
  int count;
  const TwOutput *outputs;
} TwInputs;

#define TW_INPUTS(...)                                                                                                 \
  ((TwInputs) { sizeof ((TwOutput[]) { __VA_ARGS__ }) / sizeof (TwOutput), (const TwOutput[]) { __VA_ARGS__ } })
#define TW_NO_INPUTS ((TwInputs) { 0, NULL })

/* Graphs are reference-counted. Several threads may add nodes concurrently, even during a run. */
TW_API TwGraph *tw_graph_new (void);
TW_API TwGraph *tw_graph_ref (TwGraph *graph);
TW_API void tw_graph_unref (TwGraph *graph);
TW_API int tw_graph_count_nodes (TwGraph *graph);

/* Borrowed. Outside all scopes it is a thread-local graph, released when the thread exits. */
TW_API TwGraph *tw_get_default_graph (void);
/* Replaces the thread-local graph by an empty one. Call it outside all scopes. */
TW_API void tw_reset_default_graph (void);

/* Moves the thread's pending build error, if any, to error. Building can continue afterwards. */
TW_API bool tw_check (GError **error);

/* Scopes correspond to Python's "with" blocks. Leave them on the same thread, innermost first:
 *
 *   g_autoptr (TwScope) scope = tw_with_name_scope ("hidden"); */
TW_API void tw_scope_leave (TwScope *scope);

TW_API TwScope *tw_with_graph (TwGraph *graph);
/* A name that is in use gets a numeric suffix, and "" resets to the root scope. */
TW_API TwScope *tw_with_name_scope (const char *name);
/* Such as "/cpu:0" or "/device:GPU:1"; NULL uses the session's default. The name is validated when the node runs. */
TW_API TwScope *tw_with_device (const char *device);
/* New nodes run only after dependencies. */
TW_API TwScope *tw_with_control_dependencies (TwInputs dependencies);

/* The reuse mode of tw_get_variable(). */
typedef enum
{
  TW_REUSE_INHERIT, /* as in the enclosing scope; at the root, creates the variable and rejects an existing name */
  TW_REUSE_ALWAYS,  /* returns the existing variable, and rejects a new name */
  TW_REUSE_AUTO,    /* returns the existing variable, or creates it */
} TwReuse;

/* Also opens a name scope. The name "" changes only the reuse. */
TW_API TwScope *tw_with_variable_scope (const char *name, TwReuse reuse);

/* In the default graph, "add:1" is that output. A bare "add" is the first output, or the effect if there is none. */
TW_API TwOutput tw_find (const char *name);

/* All of these accept TW_NO_OUTPUT. */

/* Another output of the same node, or TW_EFFECT. */
TW_API TwOutput tw_output_at (TwOutput output, int index);
/* How many outputs the node has. */
TW_API int tw_output_count (TwOutput output);
TW_API TwGraph *tw_output_get_graph (TwOutput output);
TW_API TwDType tw_output_get_dtype (TwOutput output);
/* The static shape, which may be partially unknown. */
TW_API TwShape tw_output_get_shape (TwOutput output);
/* "add:0", or "init" for an effect. Free with g_free(). */
TW_API char *tw_output_name (TwOutput output);
/* Tensor("add:0", shape=(2,), dtype=float32). Free with g_free(). */
TW_API char *tw_output_to_string (TwOutput output);

static inline bool
tw_output_equal (TwOutput a, TwOutput b)
{
  return a.node == b.node && a.index == b.index;
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwGraph, tw_graph_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwScope, tw_scope_leave)

G_END_DECLS
