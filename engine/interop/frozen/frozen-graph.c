/* Frozen graph accessors, and errors for nodes that cannot be exported. */
#include "engine/interop/frozen/frozen-graph.h"

static void
clear_signature_tensor (gpointer tensor)
{
  g_free (((TwSignatureTensor *) tensor)->name);
}

GArray *
tw_signature_new (void)
{
  GArray *signature = g_array_new (FALSE, FALSE, sizeof (TwSignatureTensor));

  g_array_set_clear_func (signature, clear_signature_tensor);
  return signature;
}

void
tw_frozen_graph_free (TwFrozenGraph *frozen)
{
  g_array_unref (frozen->inputs);
  g_array_unref (frozen->outputs);
  g_ptr_array_unref (frozen->nodes);
  tw_graph_unref (frozen->graph);
  tw_lowering_unref (frozen->lowering);
  g_free (frozen);
}

const TwNode *
tw_frozen_graph_get_original (const TwFrozenGraph *frozen, const TwNode *node)
{
  return tw_graph_find_node (frozen->lowering->graph, node->name);
}

const TwLoweredItem *
tw_frozen_graph_get_owner (const TwFrozenGraph *frozen, const TwNode *node)
{
  const TwNode *const original = tw_frozen_graph_get_original (frozen, node);

  return original != NULL ? tw_lowering_get_owner (frozen->lowering, original) : NULL;
}

double
tw_frozen_graph_get_dropout_rate (const TwFrozenGraph *frozen, const TwNode *node)
{
  const TwLoweredItem *const owner = tw_frozen_graph_get_owner (frozen, node);

  if (owner == NULL || owner->item->bypassed || !g_str_equal (owner->item->type, "dropout"))
    return -1;

  const TwAttrSpec *const specs = tw_item_type_find ("dropout").attrs;
  g_autoptr (json_t) known_attrs = tw_attrs_select (specs, owner->item->attrs);
  g_autoptr (json_t) attrs = tw_attrs_resolve (specs, known_attrs, node->name, NULL);
  return tw_attr_float (attrs, "rate");
}

void
tw_frozen_graph_update_nodes (TwFrozenGraph *frozen)
{
  g_autofree TwOutput *outputs = g_new (TwOutput, frozen->outputs->len);

  for (guint i = 0; i < frozen->outputs->len; i++)
    outputs[i] = g_array_index (frozen->outputs, TwSignatureTensor, i).output;
  g_clear_pointer (&frozen->nodes, g_ptr_array_unref);
  frozen->nodes = tw_graph_list_ancestors ((TwInputs) { (int) frozen->outputs->len, outputs }, TW_NO_INPUTS, false);
}

void
tw_set_unsupported_op_error (GError **error, const TwNode *node, const char *form, const char *target)
{
  if (*error != NULL)
    return;
  tw_fail (error, TW_ERROR_UNIMPLEMENTED,
           _ ("%s is a %s, which Tensorwalk cannot write for %s. Remove it, or choose another format."), node->name,
           form != NULL ? form : node->op->name, target);
  tw_error_set_node (error, node->name);
}

void
tw_set_dynamic_shape_error (GError **error, const TwNode *node, const char *target)
{
  if (*error != NULL)
    return;
  tw_fail (error, TW_ERROR_UNIMPLEMENTED,
           _ ("%s can be written for %s only if its shape is static. Give the network’s input a fixed shape."),
           node->name, target);
  tw_error_set_node (error, node->name);
}

const TwTensor *
tw_require_constant (GError **error, const TwNode *node, int input, const char *target)
{
  const TwTensor *const value = tw_output_get_constant (node->inputs[input]);

  if (value == NULL && *error == NULL)
    {
      tw_fail (error, TW_ERROR_UNIMPLEMENTED,
               _ ("%s can be written for %s only if its “%s” is constant, but %s computes it."), node->name, target,
               tw_op_get_input_port (node->op, input, node->n_inputs)->name, node->inputs[input].node->name);
      tw_error_set_node (error, node->name);
    }
  return value;
}
