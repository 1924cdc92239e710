/* Dropout and batch norm, which differ between training and inference. Each has a boolean placeholder, fed true in
 * training, and two branches, of which a run computes only one. */
#include "engine/layers/families.h"

static TwOutput
add_training_flag (TwLayerContext *layer_context)
{
  TwBuilder *const builder = layer_context->builder;
  const TwOutput default_value = tw_build_scalar (builder, "false", TW_BOOL, 0);
  const TwOutput training = tw_build_named (builder, "training", "PlaceholderWithDefault", TW_INPUTS (default_value),
                                            json_pack ("{s[]}", "shape"));

  if (training.node != NULL)
    g_ptr_array_add (layer_context->lowering->training_flags, (gpointer) training.node);
  return training;
}

typedef struct
{
  TwOutput inference, training;
} SwitchOutputs;

static SwitchOutputs
build_switch (TwBuilder *builder, TwOutput value, TwOutput training)
{
  const TwOutput switch_output = tw_build (builder, "Switch", TW_INPUTS (value, training));

  return (SwitchOutputs) { switch_output, tw_node_output (switch_output.node, 1) };
}

/* Inverted dropout: retained elements are scaled by 1 / (1 − rate), so the expected value is the same as in
 * inference. */
TwOutput
tw_layer_context_add_dropout (TwLayerContext *layer_context, TwOutput value, double rate)
{
  TwBuilder *const builder = layer_context->builder;
  const TwDType dtype = tw_output_get_info (value)->dtype;
  const SwitchOutputs input = build_switch (builder, value, add_training_flag (layer_context));
  const TwOutput sizes = tw_build (builder, "Shape", TW_INPUTS (input.training));
  const TwOutput uniform =
      tw_build_with (builder, "RandomUniform", TW_INPUTS (sizes), "dtype=%s", tw_dtype_name (dtype));
  const TwOutput is_kept =
      tw_build (builder, "GreaterEqual", TW_INPUTS (uniform, tw_build_scalar (builder, "rate", dtype, rate)));
  const TwOutput mask = tw_build_with (builder, "Cast", TW_INPUTS (is_kept), "DstT=%s", tw_dtype_name (dtype));
  const TwOutput scaled_mask =
      tw_build (builder, "Mul", TW_INPUTS (mask, tw_build_scalar (builder, "scale", dtype, 1 / (1 - rate))));
  const TwOutput dropped = tw_build (builder, "Mul", TW_INPUTS (input.training, scaled_mask));
  return tw_build (builder, "Merge", TW_INPUTS (input.inference, dropped));
}

static TwOutput
dropout_expand (TwLayerContext *layer_context)
{
  if (!tw_layer_context_require_floats (layer_context))
    return TW_NO_OUTPUT;
  return tw_layer_context_add_dropout (layer_context, layer_context->inputs.outputs[0],
                                       tw_attr_float (layer_context->attrs, "rate"));
}

static char *
dropout_describe (const json_t *attrs)
{
  return g_strdup_printf (_ ("Dropout %.3g%%"), 100 * tw_attr_float (attrs, "rate"));
}

static TwOutput
add_channel_variable (TwLayerContext *layer_context, const char *name, double value, bool trainable)
{
  const TwValueInfo *const input = tw_output_get_info (layer_context->inputs.outputs[0]);
  const TwShape shape = TW_SHAPE (tw_shape_dim (&input->shape, -1));

  return tw_layer_context_add_variable (
      layer_context, &(TwVariableSpec) { name, input->dtype, shape, trainable, tw_initialize_filled, &value });
}

static TwOutput
add_batch_norm (TwLayerContext *layer_context, TwInputs inputs, bool is_training)
{
  return tw_build_named (layer_context->builder, is_training ? "by_batch" : "by_averages", "FusedBatchNormV3", inputs,
                         json_pack ("{sb sf sf}", "is_training", is_training, "epsilon",
                                    tw_attr_float (layer_context->attrs, "epsilon"), "exponential_avg_factor",
                                    1 - tw_attr_float (layer_context->attrs, "momentum")));
}

static void
add_update (TwLayerContext *layer_context, const char *name, TwOutput variable, TwOutput value)
{
  const TwOutput update = tw_build_named (layer_context->builder, name, "Assign", TW_INPUTS (variable, value), NULL);

  if (update.node != NULL)
    g_ptr_array_add (layer_context->lowering->updates, (gpointer) update.node);
}

static TwOutput
normalize_images (TwLayerContext *layer_context, TwOutput images)
{
  TwBuilder *const builder = layer_context->builder;
  const TwOutput training = add_training_flag (layer_context);
  const TwOutput mean = add_channel_variable (layer_context, "moving_mean", 0, false);
  const TwOutput variance = add_channel_variable (layer_context, "moving_variance", 1, false);

  /* The weights pass through a Switch too, so that their gradients come from whichever branch ran. */
  const SwitchOutputs gamma = build_switch (builder, add_channel_variable (layer_context, "gamma", 1, true), training);
  const SwitchOutputs beta = build_switch (builder, add_channel_variable (layer_context, "beta", 0, true), training);
  const SwitchOutputs input = build_switch (builder, images, training);
  const TwOutput inference_norm = add_batch_norm (
      layer_context, TW_INPUTS (input.inference, gamma.inference, beta.inference, mean, variance), false);
  const TwOutput training_norm =
      add_batch_norm (layer_context, TW_INPUTS (input.training, gamma.training, beta.training, mean, variance), true);

  add_update (layer_context, "update_mean", mean, tw_node_output (training_norm.node, 1));
  add_update (layer_context, "update_variance", variance, tw_node_output (training_norm.node, 2));
  return tw_build (builder, "Merge", TW_INPUTS (inference_norm, training_norm));
}

static TwOutput
batch_norm_expand (TwLayerContext *layer_context)
{
  TwBuilder *const builder = layer_context->builder;
  const TwOutput input = layer_context->inputs.outputs[0];
  const TwShape *const shape = &tw_output_get_info (input)->shape;

  if (!tw_layer_context_require_floats (layer_context))
    return TW_NO_OUTPUT;
  if ((shape->rank != 2 && shape->rank != 4) || tw_shape_dim (shape, -1) <= 0)
    return tw_builder_fail (builder, TW_ERROR_INVALID_ARGUMENT,
                            _ ("%s expects a batch of images or of vectors with a known number of channels, but %s "
                               "has shape %s. Connect it after a Convolution or a Dense layer."),
                            layer_context->item->name, tw_layer_context_get_source_name (layer_context, 0),
                            tw_shape_format (shape).text);
  if (shape->rank == 4)
    return normalize_images (layer_context, input);

  /* Treats each row as a 1×1 image. */
  const TwOutput as_pixels =
      tw_build_int_vector (builder, "as_pixels", 4, (const int64_t[]) { -1, 1, 1, shape->dims[1] });
  const TwOutput pixels = normalize_images (layer_context, tw_build (builder, "Reshape", TW_INPUTS (input, as_pixels)));
  const TwOutput as_rows = tw_build_int_vector (builder, "as_rows", 2, (const int64_t[]) { -1, shape->dims[1] });
  return tw_build (builder, "Reshape", TW_INPUTS (pixels, as_rows));
}

const TwLayer tw_layers_regularization[] = {
  {
      .name = "dropout",
      .stem = "dropout",
      .title = N_ ("Dropout"),
      .summary = N_ ("Reduces overfitting: in training, sets a random fraction of the values to zero, so that no "
                     "unit can rely on another. In inference it changes nothing."),
      .inputs = TW_PORTS ({ "input" }),
      .attrs = TW_ATTRS ({ "rate", TW_ATTR_FLOAT, N_ ("Dropout Rate"), "0.5", .maximum = 0.999 }),
      .expand = dropout_expand,
      .describe = dropout_describe,
  },
  {
      .name = "batch-norm",
      .stem = "norm",
      .title = N_ ("Batch Norm"),
      .summary = N_ ("Normalizes each channel to mean 0 and variance 1, then applies a learned scale and offset. "
                     "Training uses each batch’s statistics, and keeps moving averages for inference."),
      .inputs = TW_PORTS ({ "input" }),
      .attrs = TW_ATTRS ({ "momentum", TW_ATTR_FLOAT, N_ ("Momentum"), "0.9", .maximum = 1 },
                         { "epsilon", TW_ATTR_FLOAT, N_ ("Epsilon"), "0.001", .minimum = 1e-12, .maximum = 1 }),
      .expand = batch_norm_expand,
  },
  {},
};
