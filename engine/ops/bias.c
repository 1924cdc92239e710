/* BiasAdd and its gradient op. */
#include "engine/ops/nn-checks.h"

#include "kernels/cpu/bias.h"
#include "kernels/reference/bias.h"

static bool
read_channels (const TwOpContext *context, int64_t *channels)
{
  const TwShape *const shape = &context->in[0].shape;

  if (shape->rank == 0)
    return tw_op_context_fail (context, _ ("%s needs a channel axis, but %s is a scalar."),
                               tw_op_context_get_name (context), tw_op_context_get_source_name (context, 0));
  *channels = tw_shape_dim (shape, -1);
  return tw_op_context_require_channels_last (context);
}

static bool
bias_add_infer (TwOpContext *context)
{
  TwShape *const shape = &context->out[0].shape;
  int64_t channels = TW_UNKNOWN;

  if (!read_channels (context, &channels) || !tw_op_context_require_per_channel (context, 1, 0, &channels))
    return false;
  *shape = context->in[0].shape;
  if (shape->rank > 0)
    shape->dims[shape->rank - 1] = channels;
  return true;
}

static bool
bias_add_compute (TwOpContext *context)
{
  tw_reference_bias_add (tw_op_context_count_rows (context, 0), context->in[1].value->size,
                         tw_op_context_get_input (context, 0), tw_op_context_get_input (context, 1),
                         tw_op_context_get_output (context, 0));
  return true;
}

static bool
bias_add_float32 (TwOpContext *context)
{
  tw_cpu_bias_add (tw_op_context_count_rows (context, 0), context->in[1].value->size,
                   tw_op_context_get_input (context, 0), tw_op_context_get_input (context, 1),
                   tw_op_context_get_output (context, 0), context->threads);
  return true;
}

static void
bias_add_gradient (TwBackprop *backprop)
{
  tw_identity_gradient (backprop);
  if (tw_backprop_needs_gradient (backprop, 1))
    tw_backprop_accumulate (backprop, 1,
                            tw_backprop_build (backprop, "BiasAddGrad", tw_backprop_get_output_gradient (backprop, 0)));
}

static void
bias_add_explain (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  explanation->combine = TW_COMBINE_SUM;
  tw_explain_operands (explanation, index);
}

static bool
bias_add_grad_infer (TwOpContext *context)
{
  context->out[0].shape = tw_shape_from_rank (1);
  return read_channels (context, &context->out[0].shape.dims[0]);
}

static bool
bias_add_grad_compute (TwOpContext *context)
{
  tw_reference_bias_gradient (tw_op_context_count_rows (context, 0), context->out[0].value->size,
                              tw_op_context_get_input (context, 0), tw_op_context_get_output (context, 0));
  return true;
}

static bool
bias_add_grad_float32 (TwOpContext *context)
{
  tw_cpu_bias_gradient (tw_op_context_count_rows (context, 0), context->out[0].value->size,
                        tw_op_context_get_input (context, 0), tw_op_context_get_output (context, 0));
  return true;
}

static void
bias_add_grad_explain (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  explanation->combine = TW_COMBINE_SUM;
  for (int64_t element = index; element < context->in[0].value->size; element += context->out[0].value->size)
    tw_explain_element (explanation, 0, element);
}

const TwOp tw_ops_bias[] = {
  {
      .name = "BiasAdd",
      .aliases = TW_NAMES ("BiasAddV1"),
      .traits = TW_TRAIT_HAS_WEIGHTS | TW_TRAIT_ADDITION | TW_TRAIT_PRESERVES_SCALE,
      .category = TW_CATEGORY_NETWORK,
      .title = N_ ("Bias Add"),
      .summary = N_ ("Adds one number to every element of each channel."),
      .formula = "y[…, c] = x[…, c] + b[c]",
      .example = "value=[[1.0,2,3],[4,5,6]] bias=[0.5,-1,10]",
      .inputs = TW_PORTS ({ "value" }, { "bias" }),
      .types = TW_FLOATS,
      .attrs = TW_ATTRS (TW_DATA_FORMAT_ATTR),
      .infer = bias_add_infer,
      .compute = bias_add_compute,
      .kernels = TW_KERNELS ({ "vector", tw_op_context_is_nonempty_float32, bias_add_float32 }),
      .gradient = bias_add_gradient,
      .explain = bias_add_explain,
  },
  {
      .name = "BiasAddGrad",
      .gradient_of = "BiasAdd",
      .category = TW_CATEGORY_GRADIENT,
      .title = N_ ("Bias Gradient"),
      .summary = N_ ("Sums the gradient over all elements of each channel."),
      .formula = "db[c] = Σ dy[…, c]",
      .example = "out_backprop=[[1.0,2,3],[0.5,-1,4]]",
      .inputs = TW_PORTS ({ "out_backprop" }),
      .types = TW_FLOATS,
      .attrs = TW_ATTRS (TW_DATA_FORMAT_ATTR),
      .infer = bias_add_grad_infer,
      .compute = bias_add_grad_compute,
      .kernels = TW_KERNELS ({ "vector", tw_op_context_is_nonempty_float32, bias_add_grad_float32 }),
      .explain = bias_add_grad_explain,
  },
  {},
};
