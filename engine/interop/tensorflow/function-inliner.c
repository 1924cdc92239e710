/* Function inlining. The node list doubles as the work list: a body is appended, and the calls in it are processed
 * later. */
#include "engine/interop/tensorflow/function-inliner.h"

#include "engine/core/memory.h"
#include "engine/core/name-set.h"
#include "engine/graph/graph.h"
#include "engine/interop/tensorflow/graphdef-values.h"

#include <string.h>

/* Estimated import memory: the overhead of a name, and the bytes used per serialized byte of a node. */
constexpr int NAME_BYTES = 64;
constexpr int EXPANSION_FACTOR = 16;

typedef struct
{
  Tf__NodeDef def; /* first, so that a list of these is a list of NodeDef */
  int depth;       /* call nesting depth */
  bool is_main;    /* the main call, or one that only wraps it */
} Node;

typedef struct
{
  TwInlinedGraphDef *inlined;
  GHashTable *functions; /* by name */
  TwNameSet *reserved_names;
  size_t *estimated_bytes; /* of the copies of bodies so far, in bytes */
} Inliner;

/* One copy of a function's body. */
typedef struct
{
  const Tf__FunctionDef *function;
  GHashTable *arguments; /* a name in the function → the tensor that is passed */
  GHashTable *nodes;     /* a name in the function → its Node */
} FunctionInstance;

static void
body_clear (FunctionInstance *body)
{
  g_hash_table_unref (body->arguments);
  g_hash_table_unref (body->nodes);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (FunctionInstance, body_clear)

static void *
track_allocation (const Inliner *inliner, void *memory)
{
  g_ptr_array_add (inliner->inlined->allocations, memory);
  return memory;
}

static char *
concat_strings (const Inliner *inliner, const char *start, const char *end)
{
  return track_allocation (inliner, g_strconcat (start, end, NULL));
}

static Node *
add_node (const Inliner *inliner, const Tf__NodeDef *def, int depth)
{
  Node *const node = track_allocation (inliner, g_memdup2 (&(Node) { *def, depth }, sizeof (Node)));

  g_ptr_array_add (inliner->inlined->nodes, node);
  return node;
}

static char *
reserve_name (const Inliner *inliner, const char *requested_name)
{
  return track_allocation (inliner, g_strdup (tw_name_set_add_unique (inliner->reserved_names, requested_name)));
}

/* Takes ownership of inputs. */
static void
set_inputs (const Inliner *inliner, Node *node, GPtrArray *inputs)
{
  node->def.n_input = inputs->len;
  node->def.input = track_allocation (inliner, g_ptr_array_free (inputs, FALSE));
}

static GPtrArray *
new_input_list (char *first, char *second)
{
  GPtrArray *list = g_ptr_array_new ();

  g_ptr_array_add (list, first);
  if (second != NULL)
    g_ptr_array_add (list, second);
  return list;
}

/* Adds a generated node in the scope of call. Returns its name. */
static char *
add_op (const Inliner *inliner, const Node *call, const char *suffix, const char *op, GPtrArray *inputs)
{
  Node *const node = add_node (inliner, &(Tf__NodeDef) TF__NODE_DEF__INIT, call->depth + 1);

  node->def.name = reserve_name (inliner, concat_strings (inliner, call->def.name, suffix));
  node->def.op = (char *) op;
  set_inputs (inliner, node, inputs);
  return node->def.name;
}

static const Tf__FunctionDef *
find_function (const Inliner *inliner, const Tf__NodeDef *node, const char *attr)
{
  for (size_t i = 0; i < node->n_attr; i++)
    if (g_str_equal (node->attr[i]->key, attr) && node->attr[i]->value != NULL
        && node->attr[i]->value->value_case == TF__ATTR_VALUE__VALUE_FUNC)
      return g_hash_table_lookup (inliner->functions, node->attr[i]->value->func->name);
  return NULL;
}

/* In TensorFlow 1, the op field contains the function's name. */
static const Tf__FunctionDef *
find_callee (const Inliner *inliner, const Tf__NodeDef *node)
{
  return g_str_has_suffix (node->op, "PartitionedCall") ? find_function (inliner, node, "f")
                                                        : g_hash_table_lookup (inliner->functions, node->op);
}

/* A single output, even a list, may have any name. */
static int64_t
find_output_index (const Inliner *inliner, const Tf__NodeDef *node, const char *name)
{
  const Tf__FunctionDef *const function = g_hash_table_lookup (inliner->functions, node->op);
  const TwOp *const op = tw_op_find (node->op);

  for (size_t i = 0; function != NULL && i < function->signature->n_output_arg; i++)
    if (g_str_equal (function->signature->output_arg[i]->name, name))
      return (int64_t) i;
  for (int i = 0; op != NULL && op->outputs != NULL && op->outputs[i] != NULL; i++)
    if (g_str_equal (op->outputs[i], name))
      return i;
  return 0;
}

/* In a function, an input is "argument", "node:output:index" or "^node". An unresolved input gets a name that is not
 * in the graph, which is reported when the edges are added. */
static char *
resolve_input (const Inliner *inliner, const FunctionInstance *body, const char *input)
{
  const bool is_control = input[0] == '^';
  g_auto (GStrv) parts = g_strsplit (input + is_control, ":", 3);
  const char *const name = parts[0] != NULL ? parts[0] : "";
  const Node *const node = g_hash_table_lookup (body->nodes, name);
  char *const argument = g_hash_table_lookup (body->arguments, name);
  guint64 index = 0;

  if (node != NULL && is_control)
    return concat_strings (inliner, "^", node->def.name);
  if (node != NULL && g_strv_length (parts) == 3
      && g_ascii_string_to_unsigned (parts[2], 10, 0, G_MAXINT, &index, NULL))
    return track_allocation (inliner,
                             g_strdup_printf ("%s:%lld", node->def.name,
                                              (long long) index + find_output_index (inliner, &node->def, parts[1])));
  if (argument != NULL)
    return is_control ? track_allocation (inliner, g_strdup_printf ("^%.*s", (int) strcspn (argument, ":"), argument))
                      : argument;
  return track_allocation (inliner, g_strdup_printf ("%s (%s)", input, body->function->signature->name));
}

/* Keras puts all layers into a scope that is named after the model. Returns its length with the slash, or 0. */
static size_t
measure_model_scope (const Tf__FunctionDef *function)
{
  const char *first = NULL;
  size_t length = 0;
  bool has_nested_scopes = false;

  for (size_t i = 0; i < function->n_node_def; i++)
    {
      const char *const name = function->node_def[i]->name;

      if (strchr (name, '/') == NULL)
        continue;
      first = first != NULL ? first : name;
      length = strcspn (first, "/") + 1;
      if (strncmp (name, first, length) != 0)
        return 0;
      has_nested_scopes |= strchr (name + length, '/') != NULL;
    }
  return has_nested_scopes ? length : 0;
}

static void
add_body_nodes (const Inliner *inliner, const Node *call, const char *scope, const FunctionInstance *body)
{
  const size_t model_scope = measure_model_scope (body->function);

  for (size_t i = 0; i < body->function->n_node_def; i++)
    {
      const Tf__NodeDef *const def = body->function->node_def[i];
      Node *const node = add_node (inliner, def, call->depth + 1);
      const bool has_scope = strchr (def->name, '/') != NULL;
      const bool is_wrapper =
          !has_scope
          && (find_callee (inliner, def) != NULL || g_strv_contains (TW_NAMES ("Identity", "NoOp"), def->op));

      node->is_main = call->is_main && is_wrapper;
      node->def.name =
          reserve_name (inliner, call->is_main && !is_wrapper ? def->name + (has_scope ? model_scope : 0)
                                                              : concat_strings (inliner, scope, def->name));
      node->def.device = def->device[0] != '\0' ? def->device : call->def.device;
      g_hash_table_insert (body->nodes, def->name, node);
    }
}

/* Adds the function's nodes in scope. call_inputs is the arguments followed by the body's control dependencies. */
static FunctionInstance
add_body (const Inliner *inliner, const Node *call, const char *scope, const Tf__FunctionDef *function,
          const GPtrArray *call_inputs)
{
  const FunctionInstance body = { function, g_hash_table_new (g_str_hash, g_str_equal),
                                  g_hash_table_new (g_str_hash, g_str_equal) };
  const guint first = inliner->inlined->nodes->len;
  const size_t n_arguments = function->signature->n_input_arg;

  for (size_t i = 0; i < n_arguments; i++)
    g_hash_table_insert (body.arguments, function->signature->input_arg[i]->name, call_inputs->pdata[i]);
  add_body_nodes (inliner, call, scope, &body);
  for (guint i = first; i < inliner->inlined->nodes->len; i++)
    {
      Node *const node = inliner->inlined->nodes->pdata[i];
      GPtrArray *inputs = g_ptr_array_new ();
      bool is_source = true;

      for (size_t j = 0; j < node->def.n_input; j++)
        {
          is_source = is_source && strchr (node->def.input[j], ':') == NULL;
          g_ptr_array_add (inputs, resolve_input (inliner, &body, node->def.input[j]));
        }
      for (size_t j = n_arguments; is_source && j < call_inputs->len; j++)
        g_ptr_array_add (inputs, call_inputs->pdata[j]);
      set_inputs (inliner, node, inputs);
    }
  return body;
}

/* For gradients, a function may have trailing resource and variant results, which Tensorwalk does not treat as
 * tensors. */
static size_t
count_results (const Tf__FunctionDef *function)
{
  size_t count = 0;

  while (count < function->signature->n_output_arg
         && !g_strv_contains (TW_NAMES ("resource", "variant"),
                              tw_graphdef_get_type_name (function->signature->output_arg[count]->type)))
    count++;
  return count;
}

static char *
get_result (const Inliner *inliner, const FunctionInstance *body, size_t index)
{
  const char *const name = body->function->signature->output_arg[index]->name;

  for (size_t i = 0; i < body->function->n_ret; i++)
    if (g_str_equal (body->function->ret[i]->key, name))
      return resolve_input (inliner, body, body->function->ret[i]->value);
  return resolve_input (inliner, body, "");
}

/* Adds control edges from the function's control outputs. */
static GPtrArray *
add_control_outputs (const Inliner *inliner, const FunctionInstance *body, GPtrArray *inputs)
{
  for (size_t i = 0; i < body->function->n_control_ret; i++)
    g_ptr_array_add (
        inputs, resolve_input (inliner, body, concat_strings (inliner, "^", body->function->control_ret[i]->value)));
  return inputs;
}

static void
replace_call_with_results (const Inliner *inliner, Node *call, size_t count, GPtrArray *inputs)
{
  static const char *const ops[] = { "NoOp", "Identity", "IdentityN" };

  call->def.op = (char *) ops[MIN (count, 2)];
  call->def.n_attr = 0;
  set_inputs (inliner, call, inputs);
}

static void
inline_call (const Inliner *inliner, Node *call, const Tf__FunctionDef *function)
{
  g_autoptr (GPtrArray) call_inputs = g_ptr_array_new ();
  GPtrArray *results = g_ptr_array_new ();
  const size_t count = count_results (function);

  for (size_t i = 0; i < call->def.n_input; i++)
    g_ptr_array_add (call_inputs, call->def.input[i]);

  g_auto (FunctionInstance) body =
      add_body (inliner, call, concat_strings (inliner, call->def.name, "/"), function, call_inputs);
  for (size_t i = 0; i < count; i++)
    g_ptr_array_add (results, get_result (inliner, &body, i));
  replace_call_with_results (inliner, call, count, add_control_outputs (inliner, &body, results));
}

/* switches has the Switch of the condition, then one per argument. Every node of a branch depends on that branch's
 * Switch outputs. */
static FunctionInstance
add_branch (const Inliner *inliner, const Node *call, const Tf__FunctionDef *function, const GPtrArray *switches,
            bool is_then_branch)
{
  const char *const output = is_then_branch ? ":1" : ":0";
  g_autoptr (GPtrArray) call_inputs = g_ptr_array_new ();
  const char *const pivot = add_op (inliner, call, is_then_branch ? "/then/pivot" : "/else/pivot", "Identity",
                                    new_input_list (concat_strings (inliner, switches->pdata[0], output), NULL));

  for (guint i = 1; i < switches->len; i++)
    g_ptr_array_add (call_inputs, concat_strings (inliner, switches->pdata[i], output));
  g_ptr_array_add (call_inputs, concat_strings (inliner, "^", pivot));
  return add_body (inliner, call, concat_strings (inliner, call->def.name, is_then_branch ? "/then/" : "/else/"),
                   function, call_inputs);
}

static char *
add_branch_result (const Inliner *inliner, const Node *call, const char *suffix, const FunctionInstance *body,
                   size_t index)
{
  return add_op (inliner, call, suffix, "Identity",
                 add_control_outputs (inliner, body, new_input_list (get_result (inliner, body, index), NULL)));
}

static void
inline_if (const Inliner *inliner, Node *call, const Tf__FunctionDef *if_true, const Tf__FunctionDef *if_false)
{
  const size_t n_values = if_true->signature->n_input_arg + 1;
  const size_t count = MIN (count_results (if_true), count_results (if_false));
  g_autoptr (GPtrArray) switches = g_ptr_array_new ();
  GPtrArray *results = g_ptr_array_new ();

  call->is_main = false;
  for (size_t i = 0; i < n_values; i++)
    {
      GPtrArray *inputs = new_input_list (call->def.input[i], call->def.input[0]);

      for (size_t j = n_values; i == 0 && j < call->def.n_input; j++)
        g_ptr_array_add (inputs, call->def.input[j]);
      g_ptr_array_add (switches, add_op (inliner, call, "/Switch", "Switch", inputs));
    }

  g_auto (FunctionInstance) then_body = add_branch (inliner, call, if_true, switches, true);
  g_auto (FunctionInstance) else_body = add_branch (inliner, call, if_false, switches, false);
  for (size_t i = 0; i < count; i++)
    {
      char *const first = add_branch_result (inliner, call, "/else/result", &else_body, i);
      char *const second = add_branch_result (inliner, call, "/then/result", &then_body, i);

      g_ptr_array_add (results, add_op (inliner, call, "/Merge", "Merge", new_input_list (first, second)));
    }
  replace_call_with_results (inliner, call, count, results);
}

/* Whether node's data inputs are leading_input_count inputs followed by function's arguments. */
static bool
can_call (const Node *node, const Tf__FunctionDef *function, size_t leading_input_count)
{
  size_t count = 0;

  while (count < node->def.n_input && node->def.input[count][0] != '^')
    count++;
  return function != NULL && count == leading_input_count + function->signature->n_input_arg;
}

/* A saver function has several nodes per variable, all for the unsupported SaveV2 op. */
static bool
is_saver_function (const Tf__FunctionDef *function)
{
  for (size_t i = 0; i < function->n_node_def; i++)
    if (g_str_equal (function->node_def[i]->op, "SaveV2"))
      return true;
  return false;
}

/* A few nested calls can create arbitrarily many copies of a body, with ever longer names. Tensors are excluded,
 * since they are counted against the budget separately. function may be NULL. */
static size_t
estimate_copy_bytes (const Node *call, const Tf__FunctionDef *function)
{
  const size_t name_bytes = 3 * (strlen (call->def.name) + NAME_BYTES);
  size_t bytes = 0;

  for (size_t i = 0; function != NULL && i < function->n_node_def; i++)
    {
      const Tf__NodeDef *const def = function->node_def[i];

      bytes +=
          (1 + def->n_input) * name_bytes + call->def.n_input * sizeof (char *) + EXPANSION_FACTOR * strlen (def->name);
      for (size_t j = 0; j < def->n_attr; j++)
        if (def->attr[j]->value == NULL || def->attr[j]->value->value_case != TF__ATTR_VALUE__VALUE_TENSOR)
          bytes += EXPANSION_FACTOR * protobuf_c_message_get_packed_size (&def->attr[j]->base);
    }
  return bytes;
}

/* A call that cannot be inlined remains as an unsupported op. */
static bool
inline_node (const Inliner *inliner, Node *node, GError **error)
{
  const Tf__FunctionDef *const callee = find_callee (inliner, &node->def);
  const Tf__FunctionDef *const if_true = find_function (inliner, &node->def, "then_branch");
  const Tf__FunctionDef *const if_false = find_function (inliner, &node->def, "else_branch");

  if (inliner->inlined->nodes->len > TW_MAX_NODES)
    return tw_fail (error, TW_ERROR_RESOURCE_EXHAUSTED, _ ("The graph has more nodes than the limit of %d."),
                    TW_MAX_NODES);
  if (node->depth > TW_MAX_NESTING)
    return tw_fail (error, TW_ERROR_RESOURCE_EXHAUSTED, _ ("Function call depth exceeds the limit of %d."),
                    TW_MAX_NESTING);
  *inliner->estimated_bytes +=
      estimate_copy_bytes (node, callee) + estimate_copy_bytes (node, if_true) + estimate_copy_bytes (node, if_false);
  if (!tw_memory_check_available (*inliner->estimated_bytes, error))
    return false;
  if (can_call (node, callee, 0) && !is_saver_function (callee))
    inline_call (inliner, node, callee);
  else if (can_call (node, if_true, 1) && can_call (node, if_false, 1) && count_results (if_true) > 0)
    inline_if (inliner, node, if_true, if_false);
  return true;
}

TwInlinedGraphDef *
tw_inlined_graph_def_new (const Tf__GraphDef *graph, const char *main_call, GError **error)
{
  g_autoptr (TwInlinedGraphDef) inlined = g_new (TwInlinedGraphDef, 1);
  g_autoptr (GHashTable) functions = g_hash_table_new (g_str_hash, g_str_equal);
  g_autoptr (TwNameSet) reserved_names = tw_name_set_new (TW_NAMES_IGNORE_CASE);
  size_t estimated_bytes = 0;
  const Inliner inliner = { inlined, functions, reserved_names, &estimated_bytes };

  *inlined = (TwInlinedGraphDef) { *graph, g_ptr_array_new (), g_ptr_array_new_with_free_func (g_free) };
  for (size_t i = 0; graph->library != NULL && i < graph->library->n_function; i++)
    if (graph->library->function[i]->signature != NULL)
      g_hash_table_insert (functions, graph->library->function[i]->signature->name, graph->library->function[i]);
  for (size_t i = 0; i < graph->n_node && i <= TW_MAX_NODES; i++)
    {
      add_node (&inliner, graph->node[i], 0)->is_main = g_strcmp0 (graph->node[i]->name, main_call) == 0;
      tw_name_set_add_unique (reserved_names, graph->node[i]->name);
    }
  for (guint i = 0; i < inlined->nodes->len; i++)
    if (!inline_node (&inliner, inlined->nodes->pdata[i], error))
      return NULL;
  inlined->graph.n_node = inlined->nodes->len;
  inlined->graph.node = (Tf__NodeDef **) inlined->nodes->pdata;
  return g_steal_pointer (&inlined);
}

void
tw_inlined_graph_def_free (TwInlinedGraphDef *inlined)
{
  g_ptr_array_unref (inlined->nodes);
  g_ptr_array_unref (inlined->allocations);
  g_free (inlined);
}
