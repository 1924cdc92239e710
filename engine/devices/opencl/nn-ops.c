/* OpenCL matrix multiplication, convolution, pooling and softmax. */
#include "engine/devices/opencl/kernel-tables.h"
#include "engine/ops/sliding-window.h"

/* The element limit of the im2col buffer. A convolution unfolds as many images at a time as fit, and at least one. */
constexpr int PATCH_ELEMENTS = 1 << 24;

static TwGpuMatrixView
get_matrix_view (const TwTensor *tensor)
{
  return (TwGpuMatrixView) { tensor, 0, tensor->shape.dims[1] };
}

static bool
compute_matmul (TwOpContext *context, const TwDevice *device, const char *functions)
{
  const bool transpose_a = tw_attr_bool (context->attrs, "transpose_a");
  const TwGemmShape gemm = { context->out[0].shape.dims[0], context->in[0].shape.dims[transpose_a ? 0 : 1],
                             context->out[0].shape.dims[1], transpose_a, tw_attr_bool (context->attrs, "transpose_b") };

  if (tw_op_context_is_empty (context))
    return tw_gpu_fill (context, device, 0);
  return tw_gpu_compute_gemm (device, gemm, get_matrix_view (context->in[0].value),
                              get_matrix_view (context->in[1].value), get_matrix_view (context->out[0].value), false,
                              context->error);
}

static bool
convert_window_axis (const TwWindowAxis *axis, TwWindowAxisArgs *args)
{
  *args = (TwWindowAxisArgs) { (int) axis->input,      (int) axis->size,      (int) axis->stride, (int) axis->dilation,
                               (int) axis->pad_before, (int) axis->pad_after, (int) axis->output };
  return axis->input + axis->pad_before + axis->pad_after + axis->stride + axis->dilation
             + tw_window_axis_get_extent (axis)
         < INT32_MAX;
}

/* Converts window to the 32-bit integers that kernels use. */
static bool
convert_window (const TwOpContext *context, const TwDevice *device, const TwWindowGeometry *window,
                TwWindowArgs *window_args)
{
  *window_args = (TwWindowArgs) { .channels = (int) window->in_channels,
                                  .depth = (int) (window->in_channels / MAX (window->groups, 1)),
                                  .count_padding = window->count_padding };
  return (convert_window_axis (&window->y, &window_args->y) && convert_window_axis (&window->x, &window_args->x))
         || tw_fail (context->error, TW_ERROR_UNIMPLEMENTED,
                     _ ("The window of %s is too large for %s. Place it on /cpu:0."), tw_op_context_get_name (context),
                     device->name);
}

/* One pass of a convolution. In a backward pass, output and the computed tensor are gradients. */
typedef struct
{
  const TwDevice *device;
  TwPass pass;
  TwWindowGeometry window;
  TwWindowArgs window_args;
  const TwTensor *input, *filter, *output, *patches;
} Convolution;

/* Computes one channel group. Each of the three passes is one GEMM derived from output = patches · filter. */
static bool
multiply_group (const Convolution *c, int64_t group, int64_t first_row, int64_t row_count, GError **error)
{
  const int64_t patch_size = tw_window_geometry_get_patch_size (&c->window);
  const int64_t out_channels = c->window.out_channels;
  const int64_t group_channels = out_channels / c->window.groups;
  const TwGpuMatrixView patches = { c->patches, group * patch_size, c->window.groups * patch_size };
  const TwGpuMatrixView filter = { c->filter, group * group_channels, out_channels };
  const TwGpuMatrixView output = { c->output, first_row * out_channels + group * group_channels, out_channels };

  if (c->pass == TW_PASS_FORWARD)
    return tw_gpu_compute_gemm (c->device, (TwGemmShape) { row_count, patch_size, group_channels }, patches, filter,
                                output, false, error);
  if (c->pass == TW_PASS_INPUT_GRADIENT)
    return tw_gpu_compute_gemm (c->device, (TwGemmShape) { row_count, group_channels, patch_size, .transpose_b = true },
                                output, filter, patches, false, error);
  return tw_gpu_compute_gemm (c->device, (TwGemmShape) { patch_size, row_count, group_channels, .transpose_a = true },
                              patches, output, filter, first_row > 0, error);
}

static bool
convolve_images (const Convolution *c, int64_t first_image, int64_t image_count, GError **error)
{
  const int64_t rows_per_image = c->window.y.output * c->window.x.output;
  const bool is_input_gradient = c->pass == TW_PASS_INPUT_GRADIENT;
  bool ok = is_input_gradient
            || tw_gpu_launch (c->device, "unfold", image_count * (c->patches->size / c->patches->shape.dims[0]),
                              TW_ARGUMENTS (TW_ARGUMENT (c->window_args), TW_ARGUMENT_TENSOR (c->input),
                                            TW_ARGUMENT_INT (first_image), TW_ARGUMENT_TENSOR (c->patches)),
                              error);

  for (int64_t group = 0; ok && group < c->window.groups; group++)
    ok = multiply_group (c, group, first_image * rows_per_image, image_count * rows_per_image, error);
  if (!ok || !is_input_gradient)
    return ok;
  return tw_gpu_launch (c->device, "fold", image_count * (c->input->size / c->window.batch),
                        TW_ARGUMENTS (TW_ARGUMENT (c->window_args), TW_ARGUMENT_TENSOR (c->patches),
                                      TW_ARGUMENT_INT (first_image), TW_ARGUMENT_TENSOR (c->input)),
                        error);
}

static bool
compute_convolution (TwOpContext *context, const TwDevice *device, const char *functions)
{
  const TwPass pass = ((const TwWindowRule *) tw_op_get_rule (context->node->op, TW_RULE_WINDOW))->pass;
  const TwTensor *const result = context->out[0].value;
  Convolution c = { device,
                    pass,
                    tw_op_context_get_window (context),
                    .input = pass == TW_PASS_INPUT_GRADIENT ? result : context->in[0].value,
                    .filter = pass == TW_PASS_FILTER_GRADIENT ? result : context->in[1].value,
                    .output = pass == TW_PASS_FORWARD ? result : context->in[2].value };

  if (tw_op_context_is_empty (context))
    return tw_gpu_fill (context, device, 0);
  if (!convert_window (context, device, &c.window, &c.window_args))
    return false;

  TwShape shape = TW_SHAPE (1, c.window.y.output, c.window.x.output, c.window.groups,
                            tw_window_geometry_get_patch_size (&c.window));
  const int64_t images_per_chunk = shape.dims[0] = CLAMP (PATCH_ELEMENTS / tw_shape_size (&shape), 1, c.window.batch);
  g_autoptr (TwTensor) patches = tw_tensor_new_on_device (device->memory, TW_FLOAT32, shape, context->error);
  bool ok = patches != NULL;

  c.patches = patches;
  for (int64_t first = 0; ok && first < c.window.batch; first += images_per_chunk)
    ok = convolve_images (&c, first, MIN (images_per_chunk, c.window.batch - first), context->error);
  return ok;
}

/* Each kernel reads the last input. MaxPoolGrad also reads the first. */
static bool
compute_pooling (TwOpContext *context, const TwDevice *device, const char *function)
{
  const TwWindowGeometry window = tw_op_context_get_window (context);
  const TwKernelArgument last = TW_ARGUMENT_IN (context, context->n_in - 1);
  TwWindowArgs window_args;

  if (context->out[0].value->size == 0)
    return true;
  return convert_window (context, device, &window, &window_args)
         && tw_gpu_launch (device, function, context->out[0].value->size,
                           tw_node_is (context->node, "MaxPoolGrad")
                               ? TW_ARGUMENTS (TW_ARGUMENT (window_args), TW_ARGUMENT_IN (context, 0), last,
                                               TW_ARGUMENT_OUT (context, 0))
                               : TW_ARGUMENTS (TW_ARGUMENT (window_args), last, TW_ARGUMENT_OUT (context, 0)),
                           context->error);
}

#define CLASS_COUNT_ARGUMENT(call) TW_ARGUMENT_INT (tw_shape_dim (&(call)->in[0].shape, -1))

static bool
compute_softmax (TwOpContext *context, const TwDevice *device, const char *function)
{
  return tw_gpu_launch (
      device, function, tw_op_context_count_rows (context, 0),
      TW_ARGUMENTS (CLASS_COUNT_ARGUMENT (context), TW_ARGUMENT_IN (context, 0), TW_ARGUMENT_OUT (context, 0)),
      context->error);
}

static bool
compute_cross_entropy (TwOpContext *context, const TwDevice *device, const char *function)
{
  return tw_gpu_launch (device, function, context->out[0].value->size,
                        TW_ARGUMENTS (CLASS_COUNT_ARGUMENT (context), TW_ARGUMENT_IN (context, 0),
                                      TW_ARGUMENT_IN (context, 1), TW_ARGUMENT_OUT (context, 0),
                                      TW_ARGUMENT_OUT (context, 1)),
                        context->error);
}

/* A kernel cannot report an out-of-range label. Labels always have a host copy, so validating them needs no
 * transfer. */
static bool
compute_sparse_cross_entropy (TwOpContext *context, const TwDevice *device, const char *function)
{
  const TwTensor *const labels = tw_tensor_read_back (context->in[1].value, context->error);

  return labels != NULL && tw_op_context_check_labels (context, labels)
         && tw_gpu_launch (device, function, labels->size,
                           TW_ARGUMENTS (CLASS_COUNT_ARGUMENT (context), TW_ARGUMENT_IN (context, 0),
                                         TW_ARGUMENT_IN (context, 1), TW_ARGUMENT_INT (labels->dtype == TW_INT64),
                                         TW_ARGUMENT_OUT (context, 0), TW_ARGUMENT_OUT (context, 1)),
                           context->error);
}

const TwGpuKernel tw_gpu_nn_kernels[] = {
  { "MatMul", "CLBlastSgemm", tw_node_has_float32_dtype, compute_matmul },
  { "Conv2D", "unfold CLBlastSgemm", tw_node_has_float32_dtype, compute_convolution },
  { "Conv2DBackpropInput", "CLBlastSgemm fold", tw_node_has_float32_dtype, compute_convolution },
  { "Conv2DBackpropFilter", "unfold CLBlastSgemm", tw_node_has_float32_dtype, compute_convolution },
  { "MaxPool", "max_pool", tw_node_has_float32_dtype, compute_pooling },
  { "MaxPoolGrad", "max_pool_gradient", tw_node_has_float32_dtype, compute_pooling,
    .shape_only_inputs = TW_INPUT_BIT (1) },
  { "AvgPool", "average_pool", tw_node_has_float32_dtype, compute_pooling },
  { "AvgPoolGrad", "average_pool_gradient", tw_node_has_float32_dtype, compute_pooling },
  { "Softmax", "softmax", tw_node_has_float32_dtype, compute_softmax },
  { "LogSoftmax", "log_softmax", tw_node_has_float32_dtype, compute_softmax },
  { "SoftmaxCrossEntropyWithLogits", "cross_entropy", tw_node_has_float32_dtype, compute_cross_entropy },
  { "SparseSoftmaxCrossEntropyWithLogits", "sparse_cross_entropy", tw_node_has_float32_dtype,
    compute_sparse_cross_entropy, .extra_device_inputs = TW_INPUT_BIT (1) },
  {},
};
