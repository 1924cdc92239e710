/* OpenCL sum and mean reductions, and their gradients. */
#include "engine/core/tensor-elements.h"
#include "engine/devices/opencl/kernel-tables.h"

/* A sum of at least this many terms is computed by a work group instead of one work item. */
constexpr int MIN_PARALLEL_TERMS = 256;

/* Reduces the first input. keepdims_shape is its shape with 1 on the reduced axes. */
static bool
launch_reduction (TwOpContext *context, const TwDevice *device, const TwShape *keepdims_shape, bool is_mean)
{
  const TwTensor *const values = context->in[0].value;
  const int64_t count = context->out[0].value->size;
  const int64_t n_terms = values->size / MAX (count, 1);
  TwShape reduced_shape = values->shape;
  int64_t strides[TW_MAX_RANK];

  for (int axis = 0; axis < reduced_shape.rank; axis++)
    if (keepdims_shape->dims[axis] != 1)
      reduced_shape.dims[axis] = 1;
  tw_strided_layout_get_strides (&values->shape, strides);

  const TwStridedLayout outer_layout = tw_strided_layout_new (keepdims_shape, strides);
  const TwStridedLayout inner_layout = tw_strided_layout_new (&reduced_shape, strides);
  const TwKernelArgument *const arguments = TW_ARGUMENTS (
      TW_ARGUMENT (outer_layout), TW_ARGUMENT (inner_layout), TW_ARGUMENT_INT (n_terms), TW_ARGUMENT_TENSOR (values),
      TW_ARGUMENT_FLOAT (is_mean ? n_terms : 1), TW_ARGUMENT_OUT (context, 0));
  return n_terms < MIN_PARALLEL_TERMS ? tw_gpu_launch (device, "sum_alone", count, arguments, context->error)
                                      : tw_gpu_launch_groups (device, "sum_together", count, arguments, context->error);
}

/* The last input lists the axes, and the one before it has the shape to reduce. */
static TwShape
get_keepdims_shape (const TwOpContext *context)
{
  const TwTensor *const axes = context->in[context->n_in - 1].value;
  TwShape keepdims_shape = context->in[context->n_in - 2].shape;

  for (int64_t i = 0; i < axes->size; i++)
    keepdims_shape.dims[(tw_tensor_get_integer (axes, i) + keepdims_shape.rank) % keepdims_shape.rank] = 1;
  return keepdims_shape;
}

static bool
compute_reduction (TwOpContext *context, const TwDevice *device, const char *functions)
{
  const TwShape keepdims_shape = get_keepdims_shape (context);

  return launch_reduction (context, device, &keepdims_shape, tw_node_is (context->node, "Mean"));
}

/* The output's axes align with the input's trailing axes. */
static bool
compute_unbroadcast (TwOpContext *context, const TwDevice *device, const char *functions)
{
  const TwShape *const result = &context->out[0].shape;
  TwShape keepdims_shape = context->in[0].shape;

  for (int axis_from_end = 1; axis_from_end <= keepdims_shape.rank; axis_from_end++)
    keepdims_shape.dims[keepdims_shape.rank - axis_from_end] =
        axis_from_end <= result->rank ? result->dims[result->rank - axis_from_end] : 1;
  return launch_reduction (context, device, &keepdims_shape, false);
}

static bool
compute_reduction_gradient (TwOpContext *context, const TwDevice *device, const char *functions)
{
  const TwShape keepdims_shape = get_keepdims_shape (context);
  const double mean_scale = (double) context->in[0].value->size / (double) MAX (context->out[0].value->size, 1);

  return tw_gpu_copy_strided (context, device,
                              tw_strided_layout_new_broadcast (&keepdims_shape, &context->out[0].shape),
                              context->in[0].value, tw_node_is (context->node, "MeanGrad") ? mean_scale : 1);
}

#define SUMS "sum_alone sum_together", tw_node_has_float32_dtype

const TwGpuKernel tw_gpu_reduction_kernels[] = {
  { "Sum", SUMS, compute_reduction },
  { "Mean", SUMS, compute_reduction },
  { "BiasAddGrad", SUMS, compute_unbroadcast },
  { "Unbroadcast", SUMS, compute_unbroadcast, .shape_only_inputs = TW_INPUT_BIT (1) },
  { "SumGrad", "spread", tw_node_has_float32_dtype, compute_reduction_gradient, .shape_only_inputs = TW_INPUT_BIT (1) },
  { "MeanGrad", "spread", tw_node_has_float32_dtype, compute_reduction_gradient,
    .shape_only_inputs = TW_INPUT_BIT (1) },
  {},
};
