/* Loss and optimizer layers, for graphs that the user trains with explicit session runs. */
#include "engine/graph/loss.h"
#include "engine/graph/optimizer.h"
#include "engine/layers/families.h"

#include <string.h>

static TwOutput
expand_loss (TwLayerContext *layer_context, TwLossKind kind)
{
  return tw_build_loss (layer_context->builder, kind, layer_context->inputs.outputs[0],
                        layer_context->inputs.outputs[1]);
}

static TwOutput
cross_entropy_expand (TwLayerContext *layer_context)
{
  return expand_loss (layer_context, TW_LOSS_CROSS_ENTROPY);
}

static TwOutput
squared_error_expand (TwLayerContext *layer_context)
{
  return expand_loss (layer_context, TW_LOSS_SQUARED_ERROR);
}

static int
compare_names (gconstpointer a, gconstpointer b)
{
  return strcmp ((*(const TwNode *const *) a)->name, (*(const TwNode *const *) b)->name);
}

/* Sorted by name, because node order depends on the order in which the items were added. */
static GPtrArray *
list_trainable_variables (TwOutput loss)
{
  g_autoptr (GPtrArray) ancestors = tw_graph_list_ancestors (TW_INPUTS (loss), TW_NO_INPUTS, false);
  GPtrArray *variables = g_ptr_array_new ();

  for (guint i = 0; i < ancestors->len; i++)
    {
      const TwNode *const node = ancestors->pdata[i];

      if (tw_node_is (node, "Variable") && tw_attr_bool (node->attrs, "trainable")
          && tw_dtype_in (node->outputs[0].dtype, TW_FLOATS))
        g_ptr_array_add (variables, (gpointer) node);
    }
  g_ptr_array_sort (variables, compare_names);
  return variables;
}

static TwOutput
expand_optimizer (TwLayerContext *layer_context, TwOptimizerSettings settings)
{
  TwBuilder *const builder = layer_context->builder;
  const TwOutput loss = layer_context->inputs.outputs[0];
  const TwValueInfo *const info = tw_output_get_info (loss);
  const int first_node_id = tw_graph_count_nodes (builder->graph);
  g_autoptr (GPtrArray) variables = list_trainable_variables (loss);

  if (!tw_dtype_in (info->dtype, TW_FLOATS) || info->shape.rank > 0)
    return tw_builder_fail (builder, TW_ERROR_INVALID_ARGUMENT,
                            _ ("%s expects a scalar float to minimize, but %s outputs %s %s. Put a loss between them."),
                            layer_context->item->name, tw_layer_context_get_source_name (layer_context, 0),
                            tw_dtype_name (info->dtype), tw_shape_format (&info->shape).text);
  if (variables->len == 0)
    return tw_builder_fail (builder, TW_ERROR_INVALID_ARGUMENT,
                            _ ("%s has nothing to train, because %s depends on no trainable variable. Add a Variable, "
                               "or a layer with weights, before it."),
                            layer_context->item->name, tw_layer_context_get_source_name (layer_context, 0));

  settings.learning_rate = tw_build_scalar (builder, "rate", info->dtype, tw_attr_float (layer_context->attrs, "rate"));
  settings.state_scope = layer_context->op_name;

  const TwOutput step = tw_build_optimizer (builder, loss, variables, &settings, NULL);
  for (int id = first_node_id; id < tw_graph_count_nodes (builder->graph); id++)
    if (tw_node_is (tw_graph_get_node (builder->graph, id), "Variable"))
      g_ptr_array_add (layer_context->lowering->weights, (gpointer) tw_graph_get_node (builder->graph, id));
  return step;
}

static TwOutput
gradient_descent_expand (TwLayerContext *layer_context)
{
  return expand_optimizer (layer_context, (TwOptimizerSettings) { TW_OPTIMIZER_SGD });
}

static TwOutput
momentum_expand (TwLayerContext *layer_context)
{
  const json_t *const attrs = layer_context->attrs;
  const TwOptimizerKind kind = tw_attr_bool (attrs, "nesterov") ? TW_OPTIMIZER_NESTEROV : TW_OPTIMIZER_MOMENTUM;

  return expand_optimizer (layer_context,
                           (TwOptimizerSettings) { kind, .momentum = tw_attr_float (attrs, "momentum") });
}

static TwOutput
adam_expand (TwLayerContext *layer_context)
{
  const json_t *const attrs = layer_context->attrs;

  return expand_optimizer (layer_context,
                           (TwOptimizerSettings) { TW_OPTIMIZER_ADAM, .beta1 = tw_attr_float (attrs, "beta1"),
                                                   .beta2 = tw_attr_float (attrs, "beta2"),
                                                   .epsilon = tw_attr_float (attrs, "epsilon") });
}

#define LOSS .stem = "loss", .section = TW_SECTION_LOSSES, .inputs = TW_PORTS ({ "prediction" }, { "labels" })

#define OPTIMIZER                                                                                                      \
  .stem = "train", .section = TW_SECTION_OPTIMIZERS, .inputs = TW_PORTS ({ "loss" }), .has_no_output = true

#define RATE_ATTR(fallback) { "rate", TW_ATTR_FLOAT, N_ ("Learning Rate"), fallback, .maximum = 1000 }

const TwLayer tw_layers_loss_optimizer[] = {
  {
      .name = "cross-entropy",
      .title = N_ ("Cross-Entropy"),
      .summary = N_ ("The classification loss: −log of the probability of the true class, averaged over the batch."),
      .expand = cross_entropy_expand,
      LOSS,
  },
  {
      .name = "squared-error",
      .title = N_ ("Squared Error"),
      .summary = N_ ("Half the sum of a sample's squared differences from the target values, averaged over the batch."),
      .expand = squared_error_expand,
      LOSS,
  },
  {
      .name = "gradient-descent",
      .title = N_ ("Gradient Descent"),
      .summary = N_ ("Each run moves the variables that the loss depends on a small step against their gradients."),
      .attrs = TW_ATTRS (RATE_ATTR ("0.01")),
      .expand = gradient_descent_expand,
      OPTIMIZER,
  },
  {
      .name = "momentum",
      .title = N_ ("Momentum"),
      .summary = N_ ("Gradient descent with a velocity: it keeps part of its last step, like a ball rolling downhill."),
      .attrs = TW_ATTRS (RATE_ATTR ("0.01"), { "momentum", TW_ATTR_FLOAT, N_ ("Momentum"), "0.9", .maximum = 1 },
                         { "nesterov", TW_ATTR_BOOL, N_ ("Nesterov"), "false" }),
      .expand = momentum_expand,
      OPTIMIZER,
  },
  {
      .name = "adam",
      .title = N_ ("Adam"),
      .summary = N_ ("Adapts each weight’s step size from the gradient’s first and second moments: moving averages "
                     "of the gradient and of its square."),
      .attrs = TW_ATTRS (RATE_ATTR ("0.001"), { "beta1", TW_ATTR_FLOAT, N_ ("Beta 1"), "0.9", .maximum = 0.99999 },
                         { "beta2", TW_ATTR_FLOAT, N_ ("Beta 2"), "0.999", .maximum = 0.99999 },
                         { "epsilon", TW_ATTR_FLOAT, N_ ("Epsilon"), "1e-8", .minimum = 1e-30, .maximum = 1 }),
      .expand = adam_expand,
      OPTIMIZER,
  },
  {},
};
