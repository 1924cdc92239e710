/* An append-only dataflow graph. Nodes are immutable, and a node's inputs always have lower ids. A graph is
 * therefore always valid, id order is a topological order, and sessions on any thread can run it while nodes are
 * being added. */
#pragma once

#include "engine/core/tensor.h"
#include "engine/graph/op.h"
#include "tensorwalk/graph.h"

constexpr int TW_MAX_NODES = 100000;

/* Information about a tensor: its dtype and partial shape at build time, and also its value during a run. */
typedef struct
{
  TwDType dtype;
  TwShape shape;
  TwTensor *value;        /* before a run, only for constants and for sizes */
  TwTensor *sizes;        /* before a run, a shape vector in which some entries are TW_UNKNOWN_SIZE */
  const TwNode *resource; /* the variable or queue that this tensor refers to, for handle ports */
  bool is_ref;            /* a reference to the variable: each consumer reads the current value when it runs */
  bool dead;              /* on the untaken branch of a Switch */
} TwValueInfo;

/* Distinct from TW_UNKNOWN, because -1 is the wildcard in Reshape's shape input. */
#define TW_UNKNOWN_SIZE INT32_MIN

typedef enum
{
  TW_PHASE_FORWARD,
  TW_PHASE_BACKWARD,
  TW_PHASE_UPDATE,
} TwPhase;

struct TwNode
{
  TwGraph *graph;
  int id; /* its index in the graph */
  char *name;
  const TwOp *op;
  json_t *attrs; /* resolved */
  char *device;  /* the requested device, or NULL */

  int n_inputs;
  TwOutput *inputs;
  int n_controls;
  const TwNode **controls; /* nodes that must have run first */
  int n_outputs;
  TwValueInfo *outputs;

  TwPhase phase;
  const TwNode *origin; /* the forward node of a gradient node, or the variable of an update node */
  int generation;       /* the maximum number of state-changing ops on a path to this node */
};

typedef struct
{
  const TwOp *op;
  const char *name; /* the full name; used unchanged, so it must be unique */
  TwInputs inputs;
  const json_t *attrs;      /* may be NULL */
  const TwTensor *constant; /* for Const, instead of a literal among the attributes */
  const char *device;
  int n_controls;
  const TwNode *const *controls;
  TwPhase phase;
  const TwNode *origin;
} TwNodeSpec;

/* Validates dtypes and shapes, and adds the node only on success. The graph owns the node. */
[[nodiscard]] const TwNode *tw_graph_add (TwGraph *graph, const TwNodeSpec *spec, GError **error);

/* Returns a detached node for a step that a plan inserts, cached by name and device. The graph owns it but never
 * lists it, and its id is greater than all others. The op must accept the inputs and have no attributes. */
const TwNode *tw_graph_add_detached (TwGraph *graph, const TwNodeSpec *spec);

/* Reserves name, or else name_1, name_2 and so on, ignoring case as TensorFlow does. Free with g_free(). */
char *tw_graph_claim_name (TwGraph *graph, const char *name);

const TwNode *tw_graph_get_node (TwGraph *graph, int id);
const TwNode *tw_graph_find_node (TwGraph *graph, const char *name);

/* "add:1" is that output, and a bare "add" has the index TW_EFFECT. */
[[nodiscard]] bool tw_graph_find_output (TwGraph *graph, const char *name, TwOutput *output, GError **error);

/* Returns the nodes that outputs depend on, including their own, sorted by id. The traversal stops at the tensors in
 * boundary, and includes control edges only if follow_controls is true. */
GPtrArray *tw_graph_list_ancestors (TwInputs outputs, TwInputs boundary, bool follow_controls);

static inline TwOutput
tw_node_output (const TwNode *node, int index)
{
  return (TwOutput) { node, index };
}

static inline const TwValueInfo *
tw_output_get_info (TwOutput output)
{
  return &output.node->outputs[output.index];
}

static inline bool
tw_node_is (const TwNode *node, const char *op)
{
  return g_str_equal (node->op->name, op);
}

/* Whether the node's op has at least one of traits. */
static inline bool
tw_node_has_trait (const TwNode *node, TwOpTraits traits)
{
  return tw_op_has_trait (node->op, traits);
}

void tw_value_info_copy (TwValueInfo *to, const TwValueInfo *from);
/* Stores a reference to value in info, with its dtype and shape. */
void tw_value_info_set (TwValueInfo *info, const TwTensor *value);
void tw_value_info_clear (TwValueInfo *info);
