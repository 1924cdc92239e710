/* Lowering a document to a graph. */
#include "engine/lowering/lower.h"

#include "engine/graph/backprop.h"
#include "engine/graph/variables.h"
#include "engine/lowering/folded-inputs.h"
#include "engine/lowering/imported-tensor.h"
#include "engine/lowering/layer.h"
#include "engine/lowering/unsupported-op.h"

#include <string.h>

static bool
gather_input (const TwLowering *lowering, const TwItem *item, int index, const char *port, GArray *inputs,
              GError **error)
{
  const TwEdge edge = tw_item_get_input (item, index);
  const TwLoweredItem *const source = tw_lowering_get_item (lowering, edge.source);

  if (source == NULL)
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("The input “%s” of %s is not connected. Drag an edge to it."),
                    port, item->name);
  if (edge.output >= source->n_outputs)
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("%s uses output %d of %s, which has no such output."),
                    item->name, edge.output, source->item->name);

  const TwOutput output = tw_lowered_item_get_output (source, edge.output);
  g_array_append_val (inputs, output);
  return true;
}

static bool
gather_inputs (const TwLowering *lowering, const TwItem *item, GArray *inputs, GError **error)
{
  const TwOp ports = { .inputs = tw_item_get_ports (item) };
  const int n_ports = tw_op_count_ports (&ports);
  const int input_count = item->bypassed ? 1 : MAX (n_ports, (int) item->inputs->len);

  if (input_count > n_ports && !tw_op_has_list_port (&ports))
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
                    item->bypassed ? _ ("%s cannot be bypassed, because it has no input to pass on.")
                                   : _ ("%s has more incoming edges than inputs. Remove the last ones."),
                    item->name);
  for (int i = 0; i < input_count; i++)
    if (!gather_input (lowering, item, i, tw_op_get_input_port (&ports, i, input_count)->name, inputs, error))
      return false;
  return true;
}

static TwOutput
expand_item (TwLayerContext *layer_context, const TwItemType *type)
{
  const TwItem *const item = layer_context->item;
  TwBuilder *const builder = layer_context->builder;
  g_autofree char *scope = g_strconcat (item->name, "/", NULL);
  g_autoptr (json_t) raw_attrs = tw_attrs_select (type->attrs, item->attrs);

  if (item->bypassed)
    return tw_build_named (builder, scope, "Identity", layer_context->inputs, NULL);
  if (item->constant != NULL && type->op == tw_op_find ("Const"))
    return tw_build_constant (builder, scope, item->constant);
  if (type->op != NULL)
    return tw_build_named (builder, scope, type->op->name, layer_context->inputs, g_steal_pointer (&raw_attrs));

  g_autoptr (json_t) attrs = tw_attrs_resolve (type->attrs, raw_attrs, item->name, &builder->error);
  if (attrs == NULL)
    return TW_NO_OUTPUT;
  layer_context->attrs = attrs;
  layer_context->op_name = scope;
  g_free (tw_builder_enter_scope (builder, scope));
  return type->layer->expand (layer_context);
}

static GHashTable *
index_layers (const TwDocument *document)
{
  GHashTable *layers = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);

  for (guint i = document->items->len; i > 0; i--)
    {
      const TwItem *const item = tw_document_get_nth_item (document, i - 1);

      if (tw_layer_find (item->type) != NULL)
        g_hash_table_insert (layers, g_ascii_strdown (item->name, -1), (gpointer) item);
    }
  return layers;
}

/* Names under a layer's scope are reserved for the layer. Otherwise its op names would depend on item order. */
static bool
require_no_name_conflict (const TwLowering *lowering, const TwItem *item, GError **error)
{
  g_autofree char *path = g_ascii_strdown (item->name, -1);

  for (char *end = path + strlen (path); end != NULL; end = strrchr (path, '/'))
    {
      *end = '\0';

      const TwItem *const layer = g_hash_table_lookup (lowering->layers, path);
      if (layer != NULL && layer != item)
        return tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
                        _ ("%s has a name that the layer %s needs for its ops. Rename one of them."), item->name,
                        layer->name);
    }
  return true;
}

/* A role that is invalid for the op, which can only come from a file, is ignored. */
static void
register_role (TwLowering *lowering, TwRole role, const TwNode *node)
{
  if (role == TW_ROLE_WEIGHTS && tw_node_is (node, "Variable"))
    g_ptr_array_add (lowering->weights, (gpointer) node);
  else if (role == TW_ROLE_SWITCH && tw_node_is (node, "PlaceholderWithDefault") && node->outputs[0].dtype == TW_BOOL)
    g_ptr_array_add (lowering->training_flags, (gpointer) node);
  else if (role == TW_ROLE_UPDATE)
    g_ptr_array_add (lowering->updates, (gpointer) node);
}

/* Unregisters the nodes that a layer registered before it failed. */
static void
drop_nodes_from (GPtrArray *nodes, int first_id)
{
  while (nodes->len > 0 && ((const TwNode *) nodes->pdata[nodes->len - 1])->id >= first_id)
    g_ptr_array_remove_index (nodes, nodes->len - 1);
}

static void
build_item (TwLowering *lowering, TwLoweredItem *lowered)
{
  const TwItem *const item = lowered->item;
  const TwItemType type = tw_item_type_find (item->type);
  g_autoptr (GArray) inputs = g_array_new (FALSE, FALSE, sizeof (TwOutput));
  g_autoptr (GPtrArray) controls = g_ptr_array_new ();
  g_auto (TwBuilder) builder = {
    .graph = lowering->graph, .device = item->device, .controls = controls, .gradients = lowering->gradients
  };

  for (guint i = 0; i < item->controls->len; i++)
    {
      const TwLoweredItem *const dependency = tw_lowering_get_item (lowering, g_array_index (item->controls, TwId, i));

      if (dependency != NULL && dependency->result.node != NULL)
        g_ptr_array_add (controls, (gpointer) dependency->result.node);
    }
  if (require_no_name_conflict (lowering, item, &builder.error)
      && gather_inputs (lowering, item, inputs, &builder.error))
    {
      TwLayerContext layer_context = { &builder, lowering, item,
                                       .inputs = { (int) inputs->len, (TwOutput *) inputs->data }, .lowered = lowered };

      lowered->result = expand_item (&layer_context, &type);
    }

  if (!tw_builder_finish (&builder, &lowered->error))
    lowered->result = TW_NO_OUTPUT;
  else if (lowered->result.node != NULL && lowered->imported_tensors == NULL)
    lowered->n_outputs = type.op != NULL ? lowered->result.node->n_outputs : lowered->result.index != TW_EFFECT;
  if (type.op != NULL && lowered->n_outputs > 0 && tw_item_has_imported_tensor (item))
    {
      lowered->imported_tensors = tw_imported_tensors_new_for_op (item, lowered->result);
      lowered->n_outputs = 1;
    }
}

/* An unsupported op reports its own error, regardless of errors in its sources. */
static void
build_unsupported (const TwLowering *lowering, TwLoweredItem *lowered)
{
  const TwItem *const item = lowered->item;
  const int n_inputs = (int) item->inputs->len;
  g_autofree TwOutput *inputs = g_new (TwOutput, n_inputs);

  for (int i = 0; i < n_inputs; i++)
    {
      const TwEdge edge = tw_item_get_input (item, i);
      const TwLoweredItem *const source = tw_lowering_get_item (lowering, edge.source);

      inputs[i] = source != NULL ? tw_lowered_item_get_output (source, edge.output) : TW_NO_OUTPUT;
    }
  g_clear_error (&lowered->error);
  lowered->cause = NULL;
  lowered->result.node =
      tw_unsupported_op_lower (item, (TwInputs) { n_inputs, inputs }, lowering->graph, &lowered->error);
  lowered->n_outputs = lowered->result.node != NULL ? lowered->result.node->n_outputs : 0;
  if (lowered->result.node != NULL && g_str_has_prefix (item->type, "IteratorGetNext"))
    g_clear_error (&lowered->error); /* like a placeholder, it is meant to be fed */
}

static void
lower_item (TwLowering *lowering, TwLoweredItem *lowered)
{
  for (int i = 0; i < tw_item_count_sources (lowered->item) && lowered->cause == NULL; i++)
    {
      const TwLoweredItem *const source = tw_lowering_get_item (lowering, tw_item_get_source (lowered->item, i));

      lowered->cause = source != NULL ? source->cause : NULL;
    }

  lowered->first_node = tw_graph_count_nodes (lowering->graph);
  if (tw_item_is_unsupported (lowered->item))
    build_unsupported (lowering, lowered);
  else if (lowered->cause == NULL)
    build_item (lowering, lowered);
  lowered->n_nodes = tw_graph_count_nodes (lowering->graph) - lowered->first_node;

  if (lowered->error != NULL && lowered->result.node == NULL)
    {
      lowered->cause = lowered;
      drop_nodes_from (lowering->weights, lowered->first_node);
      drop_nodes_from (lowering->training_flags, lowered->first_node);
      drop_nodes_from (lowering->updates, lowered->first_node);
    }
  else if (lowered->error == NULL && lowered->result.node != NULL)
    register_role (lowering, lowered->item->role, lowered->result.node);
  tw_error_set_node (&lowered->error, lowered->item->name);
  for (int i = 0; i < lowered->n_nodes; i++)
    g_ptr_array_add (lowering->owners, lowered);
  g_ptr_array_add (lowering->items, lowered);
}

typedef struct
{
  TwLoweredItem *lowered;
  int next_source;
} DfsFrame;

static DfsFrame
begin_visit (TwLowering *lowering, const TwItem *item)
{
  TwLoweredItem *lowered = g_new0 (TwLoweredItem, 1);

  lowered->item = item;
  lowered->first_node = -1; /* until the visit ends */
  g_hash_table_insert (lowering->by_id, GUINT_TO_POINTER (item->id), lowered);
  return (DfsFrame) { lowered, 0 };
}

static void
report_cycle (TwLoweredItem *lowered, const TwLoweredItem *cycle_member)
{
  if (lowered->cause != NULL)
    return;
  lowered->cause = lowered;
  tw_fail (&lowered->error, TW_ERROR_INVALID_ARGUMENT,
           _ ("%s depends on itself through %s. The graph must be acyclic: remove an edge of the cycle."),
           lowered->item->name, cycle_member->item->name);
}

/* Depth first, so that an item is lowered right after the last of its sources. */
static void
lower_with_sources (TwLowering *lowering, const TwItem *item)
{
  g_autoptr (GArray) stack = g_array_new (FALSE, FALSE, sizeof (DfsFrame));
  DfsFrame frame = begin_visit (lowering, item);

  g_array_append_val (stack, frame);
  while (stack->len > 0)
    {
      DfsFrame *const top = &g_array_index (stack, DfsFrame, stack->len - 1);

      if (top->next_source == tw_item_count_sources (top->lowered->item))
        {
          lower_item (lowering, top->lowered);
          g_array_set_size (stack, stack->len - 1);
          continue;
        }

      const TwItem *const source =
          tw_document_get_item (lowering->document, tw_item_get_source (top->lowered->item, top->next_source++));
      const TwLoweredItem *const seen = source != NULL ? tw_lowering_get_item (lowering, source->id) : NULL;
      if (seen != NULL && seen->first_node < 0)
        report_cycle (top->lowered, seen);
      else if (seen == NULL && source != NULL)
        {
          frame = begin_visit (lowering, source);
          g_array_append_val (stack, frame);
        }
    }
}

/* "init" runs the initializers of all layer variables, unless the document already has an item named "init". */
static void
add_initializer (TwLowering *lowering)
{
  g_autoptr (GPtrArray) variables = tw_graph_list_variables (lowering->graph, false);
  g_autoptr (GPtrArray) assigns = g_ptr_array_new ();
  g_auto (TwBuilder) builder = { .graph = lowering->graph, .controls = assigns };

  for (guint i = 0; i < variables->len; i++)
    {
      const TwNode *const assign = tw_variable_get_initializer (variables->pdata[i]);
      const TwLoweredItem *const owner = assign != NULL ? tw_lowering_get_owner (lowering, assign) : NULL;

      if (owner != NULL && owner->cause == NULL
          && (owner == tw_lowering_get_owner (lowering, variables->pdata[i])
              || owner->item->role == TW_ROLE_INITIALIZER))
        g_ptr_array_add (assigns, (gpointer) assign);
    }
  if (assigns->len > 0 && tw_document_find_item (lowering->document, "init") == NULL)
    tw_build_named (&builder, "init/", "NoOp", TW_NO_INPUTS, NULL);
}

/* Imported layers register their frozen weights themselves. This registers the constants of a frozen graph and the
 * weights of ungrouped layers. */
static void
register_frozen_weights (TwLowering *lowering, const TwItem *item)
{
  const TwLoweredItem *weights[TW_MAX_WEIGHTS];

  for (int i = item->visibility != TW_VISIBILITY_HIDDEN ? tw_lowering_find_weights (lowering, item, weights) : 0;
       i-- > 0;)
    {
      const TwNode *const node = weights[i]->result.node;

      if (tw_node_is (node, "Const") ? weights[i]->item->visibility == TW_VISIBILITY_FOLDED
                                     : weights[i]->imported_tensors != NULL && !tw_attr_bool (node->attrs, "trainable"))
        g_hash_table_add (lowering->frozen, (gpointer) node);
    }
}

static void
lowered_item_free (gpointer lowered)
{
  g_clear_error (&((TwLoweredItem *) lowered)->error);
  g_clear_pointer (&((TwLoweredItem *) lowered)->imported_tensors, g_array_unref);
  g_free (lowered);
}

TwLowering *
tw_lower (const TwDocument *document)
{
  TwLowering *lowering = g_atomic_rc_box_new (TwLowering);

  *lowering = (TwLowering) {
    .document = tw_document_ref (document),
    .graph = tw_graph_new (),
    .items = g_ptr_array_new_with_free_func (lowered_item_free),
    .weights = g_ptr_array_new (),
    .training_flags = g_ptr_array_new (),
    .updates = g_ptr_array_new (),
    .runners = g_array_new (FALSE, FALSE, sizeof (TwQueueRunnerSpec)),
    .frozen = g_hash_table_new (NULL, NULL),
    .gradients = tw_gradient_table_new (),
    .layers = index_layers (document),
    .by_id = g_hash_table_new (NULL, NULL),
    .owners = g_ptr_array_new (),
  };
  /* Visible items come first, so that a folded item is built, and later run, right before its consumer. */
  for (TwItemVisibility visibility = TW_VISIBILITY_VISIBLE; visibility <= TW_VISIBILITY_HIDDEN; visibility++)
    for (guint i = 0; i < document->items->len; i++)
      if (tw_document_get_nth_item (document, i)->visibility == visibility
          && tw_lowering_get_item (lowering, tw_document_get_nth_item (document, i)->id) == NULL)
        lower_with_sources (lowering, tw_document_get_nth_item (document, i));
  for (guint i = 0; i < document->items->len; i++)
    register_frozen_weights (lowering, tw_document_get_nth_item (document, i));
  add_initializer (lowering);
  lowering->signature = tw_signature_resolve (lowering);
  return lowering;
}
