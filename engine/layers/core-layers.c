/* Core layers: input, activation, flatten, dense and softmax. */
#include "engine/layers/families.h"

static TwOutput
input_expand (TwLayerContext *layer_context)
{
  const json_t *const attrs = layer_context->attrs;
  const TwShape shape = TW_SHAPE (TW_UNKNOWN, tw_attr_int (attrs, "height"), tw_attr_int (attrs, "width"),
                                  tw_attr_int (attrs, "channels"));

  return tw_build_named (layer_context->builder, layer_context->op_name, "Placeholder", TW_NO_INPUTS,
                         json_pack ("{so}", "shape", tw_json_from_shape (&shape)));
}

static char *
input_describe (const json_t *attrs)
{
  return g_strdup (_ (tw_op_find ("Placeholder")->title));
}

static TwOutput
activation_expand (TwLayerContext *layer_context)
{
  return tw_build_named (layer_context->builder, layer_context->op_name,
                         tw_attr_string (layer_context->attrs, "function"), layer_context->inputs, NULL);
}

static char *
activation_describe (const json_t *attrs)
{
  return g_strdup (tw_item_type_find (tw_attr_string (attrs, "function")).title);
}

/* Reshapes the input to one row per sample. */
static TwOutput
flatten_expand (TwLayerContext *layer_context)
{
  const TwOutput input = layer_context->inputs.outputs[0];
  TwShape sample = tw_output_get_info (input)->shape;

  sample.dims[0] = 1;
  if (sample.rank < 2 || tw_shape_size (&sample) <= 0)
    return tw_builder_fail (layer_context->builder, TW_ERROR_INVALID_ARGUMENT,
                            _ ("%s expects a batch of samples whose size is known, but %s has shape %s."),
                            layer_context->item->name, tw_layer_context_get_source_name (layer_context, 0),
                            tw_shape_format (&tw_output_get_info (input)->shape).text);

  const TwOutput sizes =
      tw_build_int_vector (layer_context->builder, "shape", 2, (const int64_t[]) { -1, tw_shape_size (&sample) });
  return tw_build (layer_context->builder, "Reshape", TW_INPUTS (input, sizes));
}

static TwOutput
dense_expand (TwLayerContext *layer_context)
{
  const TwValueInfo *const input = tw_output_get_info (layer_context->inputs.outputs[0]);
  const bool is_flat = input->shape.rank == 2 && input->shape.dims[1] > 0;

  if (!tw_layer_context_require_floats (layer_context))
    return TW_NO_OUTPUT;

  const TwOutput rows = is_flat ? layer_context->inputs.outputs[0] : flatten_expand (layer_context);
  if (rows.node == NULL)
    return TW_NO_OUTPUT;

  const TwShape shape =
      TW_SHAPE (tw_output_get_info (rows)->shape.dims[1], tw_attr_int (layer_context->attrs, "units"));
  const TwOutput kernel = tw_layer_context_add_weights (layer_context, "kernel", shape, tw_initialize_glorot);
  return tw_layer_context_add_bias (layer_context,
                                    tw_build (layer_context->builder, "MatMul", TW_INPUTS (rows, kernel)));
}

static TwOutput
softmax_expand (TwLayerContext *layer_context)
{
  return tw_build_named (layer_context->builder, layer_context->op_name, "Softmax", layer_context->inputs, NULL);
}

const TwLayer tw_layers_core[] = {
  {
      .name = "input",
      .stem = "input",
      .title = N_ ("Input"),
      .summary = N_ ("The network’s input. Every run feeds it a batch of images."),
      .attrs = TW_ATTRS (TW_SIZE_ATTR ("height", N_ ("Height"), "28"), TW_SIZE_ATTR ("width", N_ ("Width"), "28"),
                         TW_SIZE_ATTR ("channels", N_ ("Channels"), "1")),
      .expand = input_expand,
      .describe = input_describe,
  },
  {
      .name = "activation",
      .stem = "relu",
      .stem_attr = "function",
      .title = N_ ("Activation"),
      .summary = N_ ("Applies a nonlinear function to each element. Without one, any stack of layers is only a linear "
                     "function."),
      .inputs = TW_PORTS ({ "input" }),
      .attrs = TW_ATTRS (
          { "function", TW_ATTR_CHOICE, N_ ("Function"), "Relu",
            .choices = TW_NAMES ("Relu", "Sigmoid", "Tanh", "LeakyRelu", "Relu6", "Elu", "Selu", "Softplus") }),
      .expand = activation_expand,
      .describe = activation_describe,
  },
  {
      .name = "flatten",
      .stem = "flatten",
      .title = N_ ("Flatten"),
      .summary = N_ ("Reshapes all of a sample’s feature maps into one vector. No value changes."),
      .inputs = TW_PORTS ({ "input" }),
      .expand = flatten_expand,
  },
  {
      .name = "dense",
      .stem = "dense",
      .title = N_ ("Dense"),
      .summary = N_ ("A fully connected layer: each unit (neuron) computes a weighted sum of all input values. "
                     "Feature maps are flattened first."),
      .inputs = TW_PORTS ({ "input" }),
      .attrs = TW_ATTRS (TW_SIZE_ATTR ("units", N_ ("Units"), "10"), { "bias", TW_ATTR_BOOL, N_ ("Bias"), "true" }),
      .expand = dense_expand,
  },
  {
      .name = "softmax",
      .stem = "softmax",
      .title = N_ ("Softmax"),
      .summary = N_ ("Converts logits (raw scores) to probabilities that add up to one."),
      .inputs = TW_PORTS ({ "input" }),
      .expand = softmax_expand,
  },
  {},
};
