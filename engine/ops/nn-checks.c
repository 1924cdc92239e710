/* Shape checks and helpers shared by the neural network ops. */
#include "engine/ops/nn-checks.h"

bool
tw_op_context_require_channels_last (const TwOpContext *context)
{
  return tw_attr_is (context->attrs, "data_format", "NHWC")
         || tw_fail (context->error, TW_ERROR_UNIMPLEMENTED,
                     _ ("%s has its channels first (NCHW), which is not supported. "
                        "Transpose its input to NHWC, and set data_format to match."),
                     tw_op_context_get_name (context));
}

bool
tw_op_context_require_shape (const TwOpContext *context, int input, TwShape *shape)
{
  const TwShape expected = *shape;

  return tw_shape_merge (&expected, &context->in[input].shape, shape)
         || tw_op_context_fail (context, _ ("%s expects the shape %s as its “%s”, but %s has %s."),
                                tw_op_context_get_name (context), tw_shape_format (&expected).text,
                                context->node->op->inputs[input].name, tw_op_context_get_source_name (context, input),
                                tw_shape_format (&context->in[input].shape).text);
}

bool
tw_op_context_require_per_channel (const TwOpContext *context, int input, int images_input, int64_t *channels)
{
  const int64_t expected = *channels;
  TwShape vector_shape;

  if (!tw_op_context_require_rank (context, input, 1, &vector_shape))
    return false;
  return tw_dim_merge (expected, vector_shape.dims[0], channels)
         || tw_op_context_fail (context, _ ("%s needs one value for each channel of %s, %lld in all, but %s has %lld."),
                                tw_op_context_get_name (context), tw_op_context_get_source_name (context, images_input),
                                (long long) expected, tw_op_context_get_source_name (context, input),
                                (long long) vector_shape.dims[0]);
}

bool
tw_op_context_is_empty (const TwOpContext *context)
{
  for (int i = 0; i < context->n_in; i++)
    if (tw_shape_size (&context->in[i].shape) == 0)
      return true;
  return tw_shape_size (&context->out[0].shape) == 0;
}

bool
tw_op_context_is_nonempty_float32 (const TwOpContext *context)
{
  return tw_op_context_is_float32 (context) && !tw_op_context_is_empty (context);
}

int64_t
tw_op_context_count_rows (const TwOpContext *context, int input)
{
  const TwTensor *const value = context->in[input].value;

  return value->size > 0 ? value->size / tw_shape_dim (&value->shape, -1) : 0;
}

TwOutput
tw_backprop_build_input_shape (TwBackprop *backprop, int input)
{
  const TwOutput tensor = tw_backprop_get_input (backprop, input);
  const TwShape *const shape = &tw_output_get_info (tensor)->shape;

  if (tw_shape_is_known (shape))
    return tw_build_int_vector (backprop->builder, "sizes", shape->rank, shape->dims);
  return tw_backprop_build (backprop, "Shape", tensor);
}
