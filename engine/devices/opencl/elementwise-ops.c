/* The ops of kernels/opencl/elementwise.cl and random.cl, which use one work item per output element. */
#include "engine/core/tensor-elements.h"
#include "engine/devices/opencl/kernel-tables.h"
#include "engine/ops/random.h"

static bool
launch_elementwise (TwOpContext *context, const TwDevice *device, const char *function,
                    const TwKernelArgument *arguments)
{
  return tw_gpu_launch (device, function, context->out[0].value->size, arguments, context->error);
}

static double
get_alpha (const TwOpContext *context)
{
  return tw_attr_is_set (context->attrs, "alpha") ? tw_attr_float (context->attrs, "alpha") : 0;
}

static bool
compute_unary (TwOpContext *context, const TwDevice *device, const char *function)
{
  return launch_elementwise (context, device, function,
                             TW_ARGUMENTS (TW_ARGUMENT_IN (context, 0), TW_ARGUMENT_FLOAT (get_alpha (context)),
                                           TW_ARGUMENT_OUT (context, 0)));
}

bool
tw_gpu_apply_binary (TwOpContext *context, const TwDevice *device, const char *function, const TwTensor *x,
                     const TwTensor *y)
{
  const TwStridedLayout x_layout = tw_strided_layout_new_broadcast (&x->shape, &context->out[0].shape);
  const TwStridedLayout y_layout = tw_strided_layout_new_broadcast (&y->shape, &context->out[0].shape);

  return launch_elementwise (context, device, function,
                             TW_ARGUMENTS (TW_ARGUMENT (x_layout), TW_ARGUMENT_TENSOR (x), TW_ARGUMENT (y_layout),
                                           TW_ARGUMENT_TENSOR (y), TW_ARGUMENT_FLOAT (get_alpha (context)),
                                           TW_ARGUMENT_OUT (context, 0)));
}

static bool
compute_binary (TwOpContext *context, const TwDevice *device, const char *function)
{
  return tw_gpu_apply_binary (context, device, function, context->in[0].value, context->in[1].value);
}

bool
tw_gpu_copy_strided (TwOpContext *context, const TwDevice *device, TwStridedLayout layout, const TwTensor *values,
                     double scale)
{
  return launch_elementwise (context, device, "spread",
                             TW_ARGUMENTS (TW_ARGUMENT (layout), TW_ARGUMENT_TENSOR (values), TW_ARGUMENT_FLOAT (scale),
                                           TW_ARGUMENT_OUT (context, 0)));
}

/* Broadcasts the last input to the output shape. */
static bool
compute_broadcast (TwOpContext *context, const TwDevice *device, const char *function)
{
  const TwTensor *const values = context->in[context->n_in - 1].value;

  return tw_gpu_copy_strided (context, device, tw_strided_layout_new_broadcast (&values->shape, &context->out[0].shape),
                              values, 1);
}

static bool
compute_add_n (TwOpContext *context, const TwDevice *device, const char *function)
{
  bool ok = context->n_in > 1 || compute_broadcast (context, device, function);

  for (int i = 1; ok && i < context->n_in; i++)
    ok = tw_gpu_apply_binary (context, device, "add", i == 1 ? context->in[0].value : context->out[0].value,
                              context->in[i].value);
  return ok;
}

static bool
compute_transpose (TwOpContext *context, const TwDevice *device, const char *function)
{
  const TwTensor *const values = context->in[0].value;
  int64_t strides[TW_MAX_RANK];
  int64_t reordered[TW_MAX_RANK];

  tw_strided_layout_get_strides (&values->shape, strides);
  for (int axis = 0; axis < values->shape.rank; axis++)
    reordered[axis] = strides[tw_tensor_get_integer (context->in[1].value, axis)];
  return tw_gpu_copy_strided (context, device, tw_strided_layout_new (&context->out[0].shape, reordered), values, 1);
}

static bool
compute_select (TwOpContext *context, const TwDevice *device, const char *function)
{
  TwStridedLayout layouts[3];

  for (int i = 0; i < 3; i++)
    layouts[i] = tw_strided_layout_new_broadcast (&context->in[i].shape, &context->out[0].shape);
  return launch_elementwise (context, device, function,
                             TW_ARGUMENTS (TW_ARGUMENT (layouts[0]), TW_ARGUMENT_IN (context, 0),
                                           TW_ARGUMENT (layouts[1]), TW_ARGUMENT_IN (context, 1),
                                           TW_ARGUMENT (layouts[2]), TW_ARGUMENT_IN (context, 2),
                                           TW_ARGUMENT_OUT (context, 0)));
}

static bool
is_bool_to_float_cast (const TwNode *node)
{
  return tw_output_get_info (node->inputs[0])->dtype == TW_BOOL && tw_node_has_float32_output (node);
}

static bool
cast_mask (TwOpContext *context, const TwDevice *device, const char *function)
{
  return launch_elementwise (context, device, function,
                             TW_ARGUMENTS (TW_ARGUMENT_IN (context, 0), TW_ARGUMENT_OUT (context, 0)));
}

bool
tw_gpu_fill (TwOpContext *context, const TwDevice *device, double value)
{
  return launch_elementwise (context, device, "fill",
                             TW_ARGUMENTS (TW_ARGUMENT_FLOAT (value), TW_ARGUMENT_OUT (context, 0)));
}

static bool
fill_like (TwOpContext *context, const TwDevice *device, const char *function)
{
  return tw_gpu_fill (context, device, tw_node_is (context->node, "OnesLike") ? 1 : 0);
}

static bool
accepts_one_hot (const TwNode *node)
{
  return tw_dtype_in (tw_output_get_info (node->inputs[0])->dtype, TW_INDICES) && tw_node_has_float32_output (node);
}

static bool
compute_one_hot (TwOpContext *context, const TwDevice *device, const char *function)
{
  const TwShape *const shape = &context->out[0].shape;
  int64_t strides[TW_MAX_RANK];
  int axis = 0;

  tw_strided_layout_get_strides (shape, strides);
  return tw_op_context_require_axis (context, tw_attr_int (context->attrs, "axis"), shape->rank, &axis)
         && launch_elementwise (
             context, device, function,
             TW_ARGUMENTS (TW_ARGUMENT_IN (context, 0), TW_ARGUMENT_INT (context->in[0].dtype == TW_INT64),
                           TW_ARGUMENT_INT (shape->dims[axis]), TW_ARGUMENT_INT (strides[axis]),
                           TW_ARGUMENT_IN (context, 2), TW_ARGUMENT_IN (context, 3), TW_ARGUMENT_OUT (context, 0)));
}

static bool
compute_random_uniform (TwOpContext *context, const TwDevice *device, const char *function)
{
  const TwRandom random = tw_op_context_start_random (context);
  const int64_t size = context->out[0].value->size;

  return tw_gpu_launch (device, function, (size + 3) / 4,
                        TW_ARGUMENTS (TW_ARGUMENT_INT (size), TW_ARGUMENT (random.key[0]), TW_ARGUMENT (random.key[1]),
                                      TW_ARGUMENT (random.invocation), TW_ARGUMENT_OUT (context, 0)),
                        context->error);
}

#define UNARY tw_node_has_float32_dtype, compute_unary
#define BINARY tw_node_has_float32_dtype, compute_binary

const TwGpuKernel tw_gpu_elementwise_kernels[] = {
  { "Neg", "negate", UNARY },
  { "Abs", "absolute", UNARY },
  { "Square", "square", UNARY },
  { "Sqrt", "square_root", UNARY },
  { "Exp", "exponential", UNARY },
  { "Log", "logarithm", UNARY },
  { "Relu", "relu", UNARY },
  { "Relu6", "relu6", UNARY },
  { "LeakyRelu", "leaky_relu", UNARY },
  { "Sigmoid", "sigmoid", UNARY },
  { "Tanh", "hyperbolic_tangent", UNARY },
  { "Softplus", "softplus", UNARY },
  { "Add", "add", BINARY },
  { "BiasAdd", "add", BINARY },
  { "Sub", "subtract", BINARY },
  { "Mul", "multiply", BINARY },
  { "RealDiv", "divide", BINARY },
  { "DivNoNan", "divide_or_zero", BINARY },
  { "SquaredDifference", "squared_difference", BINARY },
  { "Maximum", "maximum", BINARY },
  { "Minimum", "minimum", BINARY },
  { "Less", "less", BINARY },
  { "LessEqual", "less_or_equal", BINARY },
  { "Greater", "greater", BINARY },
  { "GreaterEqual", "greater_or_equal", BINARY },
  { "ReluGrad", "relu_gradient", BINARY },
  { "Relu6Grad", "relu6_gradient", BINARY },
  { "LeakyReluGrad", "leaky_relu_gradient", BINARY },
  { "SigmoidGrad", "sigmoid_gradient", BINARY },
  { "TanhGrad", "tanh_gradient", BINARY },
  { "SoftplusGrad", "softplus_gradient", BINARY },
  { "AddN", "add", tw_node_has_float32_dtype, compute_add_n },
  { "Fill", "spread", tw_node_has_float32_dtype, compute_broadcast },
  { "Transpose", "spread", tw_node_has_float32_dtype, compute_transpose },
  { "SelectV2", "choose", tw_node_has_float32_dtype, compute_select, .extra_device_inputs = TW_INPUT_BIT (0) },
  { "Cast", "mask_to_float", is_bool_to_float_cast, cast_mask, .extra_device_inputs = TW_INPUT_BIT (0) },
  { "ZerosLike", "fill", tw_node_has_float32_dtype, fill_like, .shape_only_inputs = TW_INPUT_BIT (0) },
  { "OnesLike", "fill", tw_node_has_float32_dtype, fill_like, .shape_only_inputs = TW_INPUT_BIT (0) },
  { "OneHot", "one_hot", accepts_one_hot, compute_one_hot, .extra_device_inputs = TW_INPUT_BIT (0) },
  { "RandomUniform", "random_uniform", tw_node_has_float32_output, compute_random_uniform },
  {},
};
