/* Reverse-mode automatic differentiation as graph construction.
 *
 * Nodes are visited from y to xs in reverse topological order, so every consumer of a node's outputs has already
 * added its partial gradient. The partials are summed, and the op's gradient function propagates the sum to the
 * inputs. */
#include "engine/graph/backprop.h"

GHashTable *
tw_gradient_table_new (void)
{
  return g_hash_table_new_full (NULL, NULL, NULL, g_free);
}

TwOutput
tw_gradient_table_find (GHashTable *table, TwOutput tensor)
{
  const TwOutput *const gradient = tensor.node != NULL && tensor.index != TW_EFFECT
                                       ? g_hash_table_lookup (table, tw_output_get_info (tensor))
                                       : NULL;

  return gradient != NULL ? *gradient : TW_NO_OUTPUT;
}

TwOutput
tw_backprop_get_input (const TwBackprop *backprop, int input)
{
  return backprop->node->inputs[input];
}

TwOutput
tw_backprop_get_output (const TwBackprop *backprop, int output)
{
  return tw_node_output (backprop->node, output);
}

/* Returns the sum of the partial gradients of tensor, or TW_NO_OUTPUT if it has none. */
static TwOutput
sum_partial_gradients (TwBackprop *backprop, TwOutput tensor)
{
  GArray *partials = g_hash_table_lookup (backprop->partial_gradients, tw_output_get_info (tensor));

  if (partials == NULL)
    return TW_NO_OUTPUT;
  if (partials->len > 1)
    {
      const TwInputs all = { (int) partials->len, &g_array_index (partials, TwOutput, 0) };

      g_array_index (partials, TwOutput, 0) = tw_build (backprop->builder, "AddN", all);
      g_array_set_size (partials, 1);
    }
  return g_array_index (partials, TwOutput, 0);
}

static void
add_partial_gradient (TwBackprop *backprop, TwOutput tensor, TwOutput gradient)
{
  GArray *partials = g_hash_table_lookup (backprop->partial_gradients, tw_output_get_info (tensor));

  if (partials == NULL)
    {
      partials = g_array_new (FALSE, FALSE, sizeof (TwOutput));
      g_hash_table_insert (backprop->partial_gradients, (gpointer) tw_output_get_info (tensor), partials);
    }
  g_array_append_val (partials, gradient);
}

bool
tw_backprop_has_output_gradient (const TwBackprop *backprop, int output)
{
  return g_hash_table_contains (backprop->partial_gradients, &backprop->node->outputs[output]);
}

TwOutput
tw_backprop_get_output_gradient (TwBackprop *backprop, int output)
{
  if (tw_backprop_has_output_gradient (backprop, output))
    return sum_partial_gradients (backprop, tw_backprop_get_output (backprop, output));
  return tw_backprop_build (backprop, "ZerosLike", tw_backprop_get_output (backprop, output));
}

bool
tw_backprop_needs_gradient (const TwBackprop *backprop, int input)
{
  return g_hash_table_contains (backprop->requires_gradient,
                                tw_output_get_info (tw_backprop_get_input (backprop, input)));
}

void
tw_backprop_accumulate (TwBackprop *backprop, int input, TwOutput gradient)
{
  if (tw_backprop_needs_gradient (backprop, input))
    add_partial_gradient (backprop, tw_backprop_get_input (backprop, input), gradient);
}

void
tw_backprop_accumulate_unbroadcast (TwBackprop *backprop, int input, TwOutput gradient)
{
  const TwOutput operand = tw_backprop_get_input (backprop, input);
  const TwShape *const shape = &tw_output_get_info (operand)->shape;
  bool is_same_shape = true;

  for (int i = 0; i < backprop->node->n_inputs; i++)
    {
      const TwShape *const other = &tw_output_get_info (tw_backprop_get_input (backprop, i))->shape;

      if (i != input && other->rank != 0 && !(tw_shape_is_known (shape) && tw_shape_equal (shape, other)))
        is_same_shape = false;
    }
  if (tw_backprop_needs_gradient (backprop, input))
    add_partial_gradient (backprop, operand,
                          is_same_shape ? gradient : tw_backprop_build (backprop, "Unbroadcast", gradient, operand));
}

TwOutput
tw_backprop_build_scalar (TwBackprop *backprop, double value)
{
  return tw_build_scalar (backprop->builder, NULL, backprop->node->outputs[0].dtype, value);
}

void
tw_stop_gradient (TwBackprop *backprop)
{
}

void
tw_identity_gradient (TwBackprop *backprop)
{
  tw_backprop_accumulate (backprop, 0, tw_backprop_get_output_gradient (backprop, 0));
}

static bool
needs_any_input_gradient (const TwBackprop *backprop)
{
  for (int i = 0; i < backprop->node->n_inputs; i++)
    if (tw_backprop_needs_gradient (backprop, i))
      return true;
  return false;
}

static void
mark_requires_gradient (TwBackprop *backprop, TwOutput tensor)
{
  if (tw_dtype_in (tw_output_get_info (tensor)->dtype, TW_FLOATS))
    g_hash_table_add (backprop->requires_gradient, (gpointer) tw_output_get_info (tensor));
}

/* Marks xs, and every float tensor that depends on them, as requiring a gradient. */
static void
mark_dependent_tensors (TwBackprop *backprop, const GPtrArray *nodes, TwInputs xs)
{
  for (int i = 0; i < xs.count; i++)
    mark_requires_gradient (backprop, xs.outputs[i]);
  for (guint n = 0; n < nodes->len; n++)
    {
      backprop->node = nodes->pdata[n];
      if (needs_any_input_gradient (backprop))
        for (int i = 0; i < backprop->node->n_outputs; i++)
          mark_requires_gradient (backprop, tw_backprop_get_output (backprop, i));
    }
}

static void
backpropagate_node (TwBackprop *backprop, const char *scope)
{
  const TwNode *const node = backprop->node;
  TwBuilder *const builder = backprop->builder;
  g_autofree char *node_scope = g_strconcat (scope, node->name, "_grad/", NULL);
  bool has_gradient = false;

  builder->origin = node;
  builder->device = node->device;
  g_free (tw_builder_enter_scope (builder, node_scope));
  for (int i = 0; i < node->n_outputs; i++)
    {
      const TwOutput gradient = sum_partial_gradients (backprop, tw_node_output (node, i));

      has_gradient |= gradient.node != NULL;
      if (gradient.node != NULL && builder->gradients != NULL)
        g_hash_table_insert (builder->gradients, &node->outputs[i], g_memdup2 (&gradient, sizeof gradient));
    }
  if (!has_gradient || !needs_any_input_gradient (backprop))
    return;

  if (node->op->gradient != NULL)
    node->op->gradient (backprop);
  else
    {
      tw_builder_fail (builder, TW_ERROR_UNIMPLEMENTED,
                       _ ("Cannot backpropagate through %s, because %s has no gradient."), node->name, node->op->name);
      tw_error_set_node (&builder->error, node->name);
    }
}

static bool
check_endpoints (TwBuilder *builder, TwOutput y, TwInputs xs)
{
  for (int i = -1; i < xs.count && builder->error == NULL; i++)
    {
      const TwOutput endpoint = i < 0 ? y : xs.outputs[i];

      if (endpoint.node == NULL || endpoint.node->graph != builder->graph || endpoint.index == TW_EFFECT)
        tw_builder_fail (builder, TW_ERROR_INVALID_ARGUMENT, _ ("A gradient needs two tensors of the same graph."));
      else if (!tw_dtype_in (tw_output_get_info (endpoint)->dtype, TW_FLOATS))
        tw_builder_fail (builder, TW_ERROR_INVALID_ARGUMENT, _ ("Gradients need float32 or float64, but %s is %s."),
                         endpoint.node->name, tw_dtype_name (tw_output_get_info (endpoint)->dtype));
    }
  return builder->error == NULL;
}

void
tw_build_gradients (TwBuilder *builder, TwOutput y, TwInputs xs, TwOutput *gradients)
{
  for (int i = 0; i < xs.count; i++)
    gradients[i] = TW_NO_OUTPUT;
  if (!check_endpoints (builder, y, xs))
    return;

  g_autoptr (GPtrArray) nodes = tw_graph_list_ancestors (TW_INPUTS (y), TW_NO_INPUTS, false);
  g_autoptr (GHashTable) partial_gradients = g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) g_array_unref);
  g_autoptr (GHashTable) requires_gradient = g_hash_table_new (NULL, NULL);
  g_auto (TwBuilder) backward = { .graph = builder->graph,
                                  .scope = g_strdup (builder->scope),
                                  .controls = builder->controls,
                                  .phase = TW_PHASE_BACKWARD,
                                  .origin = y.node,
                                  .gradients = builder->gradients };
  TwBackprop backprop = { .builder = &backward,
                          .partial_gradients = partial_gradients,
                          .requires_gradient = requires_gradient };

  g_free (tw_builder_enter_scope (&backward, "gradients"));
  g_autofree char *scope = g_strdup (backward.scope);

  mark_dependent_tensors (&backprop, nodes, xs);
  add_partial_gradient (&backprop, y, tw_build (&backward, "OnesLike", TW_INPUTS (y)));
  for (guint n = nodes->len; n-- > 0 && backward.error == NULL;)
    {
      backprop.node = nodes->pdata[n];
      backpropagate_node (&backprop, scope);
    }
  for (int i = 0; i < xs.count && backward.error == NULL; i++)
    gradients[i] = sum_partial_gradients (&backprop, xs.outputs[i]);
  (void) tw_builder_finish (&backward, &builder->error);
}
