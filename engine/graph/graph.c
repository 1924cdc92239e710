/* A dataflow graph: adding nodes, and finding them. */
#include "engine/graph/graph.h"

#include "engine/core/mutex-locker.h"
#include "engine/core/name-set.h"
#include "engine/graph/op-context.h"
#include "engine/graph/shape-folding.h"

#include <string.h>

struct TwGraph
{
  pthread_mutex_t lock;
  GPtrArray *nodes;
  GHashTable *by_name;
  TwNameSet *claimed_names;
  GHashTable *detached_nodes; /* by device and name */
};

static void
node_free (TwNode *node)
{
  for (int i = 0; i < node->n_outputs; i++)
    tw_value_info_clear (&node->outputs[i]);
  g_free (node->outputs);
  g_free (node->controls);
  g_free (node->inputs);
  g_free (node->device);
  g_free (node->name);
  json_decref (node->attrs);
  g_free (node);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwNode, node_free)

TwGraph *
tw_graph_new (void)
{
  TwGraph *graph = g_atomic_rc_box_new0 (TwGraph);

  pthread_mutex_init (&graph->lock, NULL);
  graph->nodes = g_ptr_array_new_with_free_func ((GDestroyNotify) node_free);
  graph->by_name = g_hash_table_new (g_str_hash, g_str_equal);
  graph->claimed_names = tw_name_set_new (TW_NAMES_IGNORE_CASE);
  graph->detached_nodes = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, (GDestroyNotify) node_free);
  return graph;
}

TwGraph *
tw_graph_ref (TwGraph *graph)
{
  return g_atomic_rc_box_acquire (graph);
}

static void
graph_clear (TwGraph *graph)
{
  g_hash_table_unref (graph->detached_nodes);
  tw_name_set_free (graph->claimed_names);
  g_hash_table_unref (graph->by_name);
  g_ptr_array_unref (graph->nodes);
  pthread_mutex_destroy (&graph->lock);
}

void
tw_graph_unref (TwGraph *graph)
{
  g_atomic_rc_box_release_full (graph, (GDestroyNotify) graph_clear);
}

char *
tw_graph_claim_name (TwGraph *graph, const char *name)
{
  g_autoptr (TwLocker) locker = tw_locker_new (&graph->lock);

  return g_strdup (tw_name_set_add_unique (graph->claimed_names, name));
}

static bool
check_edges (const TwGraph *graph, const TwNodeSpec *spec, GError **error)
{
  const int n_ports = tw_op_count_ports (spec->op);

  if (spec->inputs.count < n_ports || (spec->inputs.count > n_ports && !tw_op_has_list_port (spec->op)))
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("%s has the wrong number of inputs: %s takes %d, not %d."),
                    spec->name, spec->op->name, n_ports, spec->inputs.count);

  for (int i = 0; i < spec->inputs.count + spec->n_controls; i++)
    {
      const bool is_data = i < spec->inputs.count;
      const TwNode *source = is_data ? spec->inputs.outputs[i].node : spec->controls[i - spec->inputs.count];

      if (source == NULL)
        return tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("An input of %s is missing."), spec->name);
      if (source->graph != graph)
        return tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("%s cannot use %s, which belongs to another graph."),
                        spec->name, source->name);
      if (is_data && (spec->inputs.outputs[i].index < 0 || spec->inputs.outputs[i].index >= source->n_outputs))
        return tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("%s uses an output that %s does not have."), spec->name,
                        source->name);
    }
  return true;
}

static int
get_consumer_generation (const TwNode *node)
{
  return node->generation + ((node->op->flags & TW_OP_CHANGES_STATE) != 0);
}

static TwNode *
node_new (TwGraph *graph, const TwNodeSpec *spec, json_t *attrs)
{
  TwNode *node = g_new (TwNode, 1);

  *node = (TwNode) {
    .graph = graph,
    .name = g_strdup (spec->name),
    .op = spec->op,
    .attrs = attrs,
    .device = spec->device != NULL && spec->device[0] != '\0' ? g_strdup (spec->device) : NULL,
    .n_inputs = spec->inputs.count,
    .inputs = g_memdup2 (spec->inputs.outputs, spec->inputs.count * sizeof (TwOutput)),
    .n_controls = spec->n_controls,
    .controls = g_memdup2 (spec->controls, spec->n_controls * sizeof (gpointer)),
    .phase = spec->phase,
    .origin = spec->origin,
  };
  for (int i = 0; i < node->n_inputs; i++)
    node->generation = MAX (node->generation, get_consumer_generation (node->inputs[i].node));
  for (int i = 0; i < node->n_controls; i++)
    node->generation = MAX (node->generation, get_consumer_generation (node->controls[i]));
  return node;
}

static bool
infer_outputs (TwNode *node, const TwTensor *constant, GError **error)
{
  g_autofree TwValueInfo *inputs = g_new (TwValueInfo, node->n_inputs);
  TwOpContext context = { .node = node, .attrs = node->attrs, .n_in = node->n_inputs, .in = inputs, .error = error };

  for (int i = 0; i < node->n_inputs; i++)
    inputs[i] = *tw_output_get_info (node->inputs[i]);
  if (!tw_op_context_check_types (&context) || !tw_op_context_count_outputs (&context))
    return false;

  node->n_outputs = context.n_out;
  node->outputs = context.out = g_new0 (TwValueInfo, context.n_out);
  if (constant != NULL)
    tw_value_info_set (&node->outputs[0], constant);
  if (!tw_op_context_infer (&context))
    return false;
  tw_fold_sizes (&context);
  return true;
}

static bool
append_node (TwGraph *graph, TwNode *node, GError **error)
{
  g_autoptr (TwLocker) locker = tw_locker_new (&graph->lock);

  if (graph->nodes->len >= TW_MAX_NODES)
    return tw_fail (error, TW_ERROR_RESOURCE_EXHAUSTED, _ ("The graph has more nodes than the limit of %d."),
                    TW_MAX_NODES);
  if (g_hash_table_contains (graph->by_name, node->name))
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("Two nodes are called %s. Rename one of them."), node->name);

  node->id = (int) graph->nodes->len;
  g_ptr_array_add (graph->nodes, node);
  g_hash_table_insert (graph->by_name, node->name, node);
  tw_name_set_add (graph->claimed_names, node->name);
  return true;
}

const TwNode *
tw_graph_add_detached (TwGraph *graph, const TwNodeSpec *spec)
{
  g_autofree char *key = g_strconcat (spec->device, " ", spec->name, NULL);
  g_autoptr (TwLocker) locker = tw_locker_new (&graph->lock);
  TwNode *node = g_hash_table_lookup (graph->detached_nodes, key);

  if (node == NULL)
    {
      node = node_new (graph, spec, json_object ());
      node->id = TW_MAX_NODES;
      infer_outputs (node, NULL, NULL);
      g_hash_table_insert (graph->detached_nodes, g_steal_pointer (&key), node);
    }
  return node;
}

const TwNode *
tw_graph_add (TwGraph *graph, const TwNodeSpec *spec, GError **error)
{
  json_t *attrs =
      check_edges (graph, spec, error) ? tw_attrs_resolve (spec->op->attrs, spec->attrs, spec->name, error) : NULL;
  g_autoptr (TwNode) node = attrs != NULL ? node_new (graph, spec, attrs) : NULL;

  if (node != NULL && infer_outputs (node, spec->constant, error) && append_node (graph, node, error))
    return g_steal_pointer (&node);
  tw_error_set_node (error, spec->name);
  return NULL;
}

int
tw_graph_count_nodes (TwGraph *graph)
{
  g_autoptr (TwLocker) locker = tw_locker_new (&graph->lock);

  return (int) graph->nodes->len;
}

const TwNode *
tw_graph_get_node (TwGraph *graph, int id)
{
  g_autoptr (TwLocker) locker = tw_locker_new (&graph->lock);

  return id >= 0 && id < (int) graph->nodes->len ? graph->nodes->pdata[id] : NULL;
}

const TwNode *
tw_graph_find_node (TwGraph *graph, const char *name)
{
  g_autoptr (TwLocker) locker = tw_locker_new (&graph->lock);

  return g_hash_table_lookup (graph->by_name, name);
}

bool
tw_graph_find_output (TwGraph *graph, const char *name, TwOutput *output, GError **error)
{
  const char *const colon = strrchr (name, ':');
  guint64 index = 0;

  *output = tw_node_output (tw_graph_find_node (graph, name), TW_EFFECT);
  if (output->node == NULL && colon != NULL && g_ascii_string_to_unsigned (colon + 1, 10, 0, G_MAXINT, &index, NULL))
    {
      g_autofree char *node_name = g_strndup (name, colon - name);

      *output = tw_node_output (tw_graph_find_node (graph, node_name), (int) index);
    }
  if (output->node == NULL)
    return tw_fail (error, TW_ERROR_NOT_FOUND, _ ("The graph has no node named “%s”."), name);
  if (output->index >= output->node->n_outputs)
    return tw_fail (error, TW_ERROR_NOT_FOUND,
                    g_dngettext (GETTEXT_PACKAGE, "There is no “%s”: the node has %d output.",
                                 "There is no “%s”: the node has %d outputs.", output->node->n_outputs),
                    name, output->node->n_outputs);
  return true;
}

static int
compare_ids (gconstpointer a, gconstpointer b)
{
  return (*(const TwNode *const *) a)->id - (*(const TwNode *const *) b)->id;
}

static void
visit_output (TwOutput output, GHashTable *visited, GHashTable *boundary, GPtrArray *ancestors)
{
  /* A control dependency on a fed placeholder is already satisfied. */
  const bool is_source_node = output.node->n_inputs == 0 && output.node->n_outputs == 1;
  const int index = output.index == TW_EFFECT && is_source_node ? 0 : output.index;

  if (index != TW_EFFECT && g_hash_table_contains (boundary, &output.node->outputs[index]))
    return;
  if (g_hash_table_add (visited, (gpointer) output.node))
    g_ptr_array_add (ancestors, (gpointer) output.node);
}

GPtrArray *
tw_graph_list_ancestors (TwInputs outputs, TwInputs boundary, bool follow_controls)
{
  g_autoptr (GHashTable) visited = g_hash_table_new (NULL, NULL);
  g_autoptr (GHashTable) boundary_set = g_hash_table_new (NULL, NULL);
  GPtrArray *ancestors = g_ptr_array_new ();

  for (int i = 0; i < boundary.count; i++)
    g_hash_table_add (boundary_set, (gpointer) tw_output_get_info (boundary.outputs[i]));
  for (int i = 0; i < outputs.count; i++)
    visit_output (outputs.outputs[i], visited, boundary_set, ancestors);
  for (guint next = 0; next < ancestors->len; next++)
    {
      const TwNode *node = ancestors->pdata[next];

      for (int i = 0; i < node->n_inputs; i++)
        visit_output (node->inputs[i], visited, boundary_set, ancestors);
      for (int i = 0; follow_controls && i < node->n_controls; i++)
        visit_output (tw_node_output (node->controls[i], TW_EFFECT), visited, boundary_set, ancestors);
    }
  g_ptr_array_sort (ancestors, compare_ids);
  return ancestors;
}

char *
tw_output_name (TwOutput output)
{
  if (output.node == NULL)
    return g_strdup ("None");
  if (output.index == TW_EFFECT)
    return g_strdup (output.node->name);
  return g_strdup_printf ("%s:%d", output.node->name, output.index);
}

void
tw_value_info_copy (TwValueInfo *to, const TwValueInfo *from)
{
  TwValueInfo copy = *from;

  copy.value = from->value != NULL ? tw_tensor_ref (from->value) : NULL;
  copy.sizes = from->sizes != NULL ? tw_tensor_ref (from->sizes) : NULL;
  tw_value_info_clear (to);
  *to = copy;
}

void
tw_value_info_set (TwValueInfo *info, const TwTensor *value)
{
  info->dtype = value->dtype;
  info->shape = value->shape;
  tw_tensor_replace (&info->value, value);
}

void
tw_value_info_clear (TwValueInfo *info)
{
  tw_tensor_unref (info->value);
  tw_tensor_unref (info->sizes);
  *info = (TwValueInfo) {};
}
