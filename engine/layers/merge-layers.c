/* Merge layers: add and concatenate. */
#include "engine/layers/families.h"

/* The first input whose shape differs from an earlier one's on any axis but free_axis, or 0 if all agree. */
static int
find_shape_mismatch (const TwLayerContext *layer_context, int free_axis, int *earlier)
{
  for (int input = 1; input < layer_context->inputs.count; input++)
    for (*earlier = 0; *earlier < input; ++*earlier)
      {
        TwShape shape = tw_output_get_info (layer_context->inputs.outputs[input])->shape;

        if (free_axis >= 0 && free_axis < shape.rank)
          shape.dims[free_axis] = TW_UNKNOWN;
        if (!tw_shape_merge (&shape, &tw_output_get_info (layer_context->inputs.outputs[*earlier])->shape, NULL))
          return input;
      }
  return 0;
}

static TwShapeText
format_input_shape (const TwLayerContext *layer_context, int input)
{
  return tw_shape_format (&tw_output_get_info (layer_context->inputs.outputs[input])->shape);
}

static TwOutput
add_expand (TwLayerContext *layer_context)
{
  int earlier = 0;
  const int mismatch = find_shape_mismatch (layer_context, -1, &earlier);

  if (mismatch > 0)
    return tw_builder_fail (layer_context->builder, TW_ERROR_INVALID_ARGUMENT,
                            _ ("%s expects equal shapes, but %s has %s and %s has %s. Give both branches the same "
                               "filters and strides, with SAME padding."),
                            layer_context->item->name, tw_layer_context_get_source_name (layer_context, earlier),
                            format_input_shape (layer_context, earlier).text,
                            tw_layer_context_get_source_name (layer_context, mismatch),
                            format_input_shape (layer_context, mismatch).text);
  return tw_build_named (layer_context->builder, layer_context->op_name,
                         layer_context->inputs.count == 2 ? "Add" : "AddN", layer_context->inputs, NULL);
}

static TwOutput
concatenate_expand (TwLayerContext *layer_context)
{
  const int count = layer_context->inputs.count;
  int rank = TW_UNKNOWN;
  int earlier = 0;

  for (int input = 0; input < count; input++)
    rank = MAX (rank, tw_output_get_info (layer_context->inputs.outputs[input])->shape.rank);

  const int mismatch = find_shape_mismatch (layer_context, rank - 1, &earlier);
  if (mismatch > 0)
    return tw_builder_fail (layer_context->builder, TW_ERROR_INVALID_ARGUMENT,
                            _ ("%s expects shapes that differ only in their channels, but %s has %s and %s has %s. "
                               "Give both branches the same strides, with SAME padding."),
                            layer_context->item->name, tw_layer_context_get_source_name (layer_context, earlier),
                            format_input_shape (layer_context, earlier).text,
                            tw_layer_context_get_source_name (layer_context, mismatch),
                            format_input_shape (layer_context, mismatch).text);

  g_autofree TwOutput *inputs = g_new (TwOutput, count + 1);
  for (int input = 0; input < count; input++)
    inputs[input] = layer_context->inputs.outputs[input];
  inputs[count] = tw_build_scalar (layer_context->builder, "axis", TW_INT32, -1);
  return tw_build (layer_context->builder, "ConcatV2", (TwInputs) { count + 1, inputs });
}

static const TwPort branches[] = { { "input" }, { "other", .flags = TW_PORT_LIST }, {} };

const TwLayer tw_layers_merge[] = {
  {
      .name = "add",
      .stem = "add",
      .title = N_ ("Add"),
      .summary = N_ ("Adds two or more branches element-wise, as the skip connection of a residual block does."),
      .inputs = branches,
      .expand = add_expand,
  },
  {
      .name = "concatenate",
      .stem = "concat",
      .title = N_ ("Concatenate"),
      .summary = N_ ("Joins two or more branches along the channel axis. No value changes."),
      .inputs = branches,
      .expand = concatenate_expand,
  },
  {},
};
