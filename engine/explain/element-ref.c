/* References to elements of a run's tensors, with lookup of their values and display names. */
#include "engine/explain/element-ref.h"

#include "engine/document/name-scope.h"

static const TwTensor *
find_first_read_value (const TwSnapshot *snapshot, TwOutput output)
{
  for (int position = 0; position < snapshot->position; position++)
    {
      const TwOpContext *const context = &snapshot->records[position]->context;

      for (int i = 0; i < context->n_in; i++)
        if (tw_output_equal (context->node->inputs[i], output) && context->in[i].value != NULL)
          return context->in[i].value;
    }
  return NULL;
}

const TwTensor *
tw_explain_find_value (const TwSnapshot *snapshot, TwOutput output)
{
  if (output.node == NULL || output.index == TW_EFFECT || output.node->graph != snapshot->lowering->graph
      || tw_output_get_info (output)->dtype == TW_RESOURCE)
    return NULL;

  const TwTensor *value = tw_snapshot_get_value (snapshot, output);
  if (value == NULL && tw_output_get_info (output)->resource != NULL)
    value = find_first_read_value (snapshot, output);
  if (value == NULL)
    value = tw_snapshot_get_variable (snapshot, output.node);
  return value == NULL && tw_node_is (output.node, "Const") ? tw_output_get_info (output)->value : value;
}

/* The nodes of one op's gradient have consecutive ids. */
static bool
is_intermediate_gradient (TwOutput gradient)
{
  TwGraph *const graph = gradient.node->graph;

  for (int id = gradient.node->id + 1; id < tw_graph_count_nodes (graph); id++)
    {
      const TwNode *const later = tw_graph_get_node (graph, id);

      if (later->phase != TW_PHASE_BACKWARD || later->origin != gradient.node->origin)
        break;
      for (int i = 0; i < later->n_inputs; i++)
        if (tw_output_equal (later->inputs[i], gradient))
          return true;
    }
  return false;
}

static bool
has_batch_axis (const TwShape *shape)
{
  return shape->rank > 0 && shape->dims[0] == TW_UNKNOWN;
}

static bool
has_input (const TwNode *node, TwOutput output)
{
  for (int i = 0; i < node->n_inputs; i++)
    if (tw_output_equal (node->inputs[i], output))
      return true;
  return false;
}

/* A gradient has the dtype and shape of its tensor. The gradient of one factor of a product is computed from the
 * other factor. */
static bool
could_be_gradient_of (TwOutput gradient, TwOutput forward, bool is_strict)
{
  const TwValueInfo *const a = tw_output_get_info (gradient);
  const TwValueInfo *const b = tw_output_get_info (forward);

  if (a->dtype != b->dtype || !tw_shape_merge (&a->shape, &b->shape, NULL))
    return false;
  return !is_strict
         || (has_batch_axis (&a->shape) == has_batch_axis (&b->shape) && !has_input (gradient.node, forward));
}

/* Cross-entropy computes its gradient as a second output, which only has to be multiplied by the output gradient. */
bool
tw_explain_is_logit_gradient (const TwNode *node)
{
  return tw_node_is (node, "Mul") && node->origin != NULL && tw_node_has_trait (node->origin, TW_TRAIT_CROSS_ENTROPY)
         && tw_output_equal (node->inputs[1], (TwOutput) { node->origin, 1 });
}

TwOutput
tw_explain_find_forward (TwOutput gradient)
{
  const TwNode *const origin = gradient.node->origin;

  if (gradient.node->phase != TW_PHASE_BACKWARD || origin == NULL || gradient.index == TW_EFFECT)
    return TW_NO_OUTPUT;
  /* If a tensor has several consumers, their gradients are summed before they propagate further. */
  if (tw_node_is (gradient.node, "AddN") || tw_node_is (gradient.node, "OnesLike"))
    return origin->n_outputs == 1 ? tw_node_output (origin, 0) : TW_NO_OUTPUT;
  if (is_intermediate_gradient (gradient))
    return TW_NO_OUTPUT;
  if (tw_explain_is_logit_gradient (gradient.node)) /* the labels may have the same shape */
    return origin->inputs[0];
  if (gradient.node->n_outputs > 1)
    return gradient.index < origin->n_inputs && could_be_gradient_of (gradient, origin->inputs[gradient.index], false)
               ? origin->inputs[gradient.index]
               : TW_NO_OUTPUT;

  for (int is_strict = 0; is_strict <= 1; is_strict++)
    {
      TwOutput found = TW_NO_OUTPUT;
      int match_count = 0;

      for (int i = 0; i < origin->n_inputs; i++)
        if (could_be_gradient_of (gradient, origin->inputs[i], is_strict))
          {
            found = origin->inputs[i];
            match_count++;
          }
      if (match_count == 1)
        return found;
    }
  return TW_NO_OUTPUT;
}

static char *
format_output_name (const TwLowering *lowering, TwOutput output)
{
  const TwLoweredItem *const owner = tw_lowering_get_owner (lowering, output.node);

  if (owner != NULL && tw_output_equal (owner->result, output))
    return g_strdup (owner->item->name);
  return output.index > 0 ? g_strdup_printf ("%s:%d", output.node->name, output.index) : g_strdup (output.node->name);
}

char *
tw_explain_format_name (const TwLowering *lowering, TwOutput output)
{
  const TwNode *const node = output.node;
  const TwOutput forward = tw_explain_find_forward (output);

  if (tw_node_has_trait (node, TW_TRAIT_OPTIMIZER_UPDATE))
    return format_output_name (lowering, node->inputs[0]);
  if (node->phase == TW_PHASE_BACKWARD && node->origin != NULL && forward.node == NULL)
    return g_strdup_printf ("%s_grad/%s", tw_path_get_leaf (node->origin->name), tw_path_get_leaf (node->name));
  if (forward.node == NULL)
    return format_output_name (lowering, output);

  g_autofree char *name = format_output_name (lowering, forward);
  return g_strdup_printf ("d(%s)", name);
}
