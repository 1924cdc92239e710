/* Export rules for ONNX ops that have a PyTorch module. The modules support only symmetric padding, and SAME padding
 * may have one more element at the end, so much of this file handles padding. */
#include "engine/interop/pytorch/pytorch.h"

static const char same_padding[] =
    "def same_padding(x: torch.Tensor, size: tuple[int, int], stride: tuple[int, int]) -> tuple[int, ...]:\n"
    "    \"\"\"TensorFlow's SAME padding, as left, right, top and bottom.\"\"\"\n"
    "    down, across = (max(size[i] - (x.shape[2 + i] - 1) % stride[i] - 1, 0) for i in (0, 1))\n"
    "    return across // 2, across - across // 2, down // 2, down - down // 2\n";

static const char average_inside[] =
    "def average_inside(pool: nn.AvgPool2d, x: torch.Tensor, padding: tuple[int, ...]) -> torch.Tensor:\n"
    "    \"\"\"Average pooling that excludes the padding from the mean.\"\"\"\n"
    "    return pool(F.pad(x, padding)) / pool(F.pad(torch.ones_like(x), padding))\n";

/* Stores the node's inputs after the first as the module's weights. Returns the module's bias and dtype arguments. */
static const char *
store_weights (TwTorchWriter *torch, const char *const *names)
{
  TwPythonWriter *const python = &torch->python;
  const TwDType dtype = torch->node->outputs[0].dtype;

  for (int i = 0; names[i] != NULL && tw_torch_writer_get_operand (torch, i + 1) != NULL; i++)
    {
      const TwTensor *const value = tw_torch_writer_require_constant (torch, i + 1);

      if (value != NULL)
        g_hash_table_insert (python->weights, g_strconcat (torch->identifier, ".", names[i], NULL),
                             tw_tensor_ref (value));
    }
  return tw_python_writer_format (
      python, "%s%s", tw_torch_writer_get_operand (torch, 2) == NULL ? ", bias=False" : "",
      dtype != TW_FLOAT32 ? tw_python_writer_format (python, ", dtype=torch.%s", tw_dtype_name (dtype)) : "");
}

static bool
has_symmetric_padding (const TwWindowParams *window)
{
  return window->is_padding_known && window->window.y.pad_before == window->window.y.pad_after
         && window->window.x.pad_before == window->window.x.pad_after;
}

/* Returns the complete padding argument for F.pad(). */
static const char *
write_padding (TwTorchWriter *torch, const TwWindowParams *window)
{
  TwPythonWriter *const python = &torch->python;
  const TwWindowAxis *const y = &window->window.y;
  const TwWindowAxis *const x = &window->window.x;
  const int64_t paddings[] = { x->pad_before, tw_window_params_get_end_padding (window, x), y->pad_before,
                               tw_window_params_get_end_padding (window, y) };

  if (paddings[1] == TW_UNKNOWN || paddings[3] == TW_UNKNOWN)
    tw_torch_writer_set_dynamic_shape_error (torch);
  if (window->is_padding_known)
    {
      torch->comment = "left, right, top, bottom";
      return tw_python_writer_format_tuple (python, 4, paddings);
    }
  tw_python_writer_use_helper (python, same_padding);
  return tw_python_writer_format (
      python, "same_padding(%s, %s, %s)", tw_torch_writer_get_tensor_expression (torch, 0),
      tw_python_writer_format_tuple (python, 2, (const int64_t[]) { y->size, x->size }),
      tw_python_writer_format_tuple (python, 2, (const int64_t[]) { y->stride, x->stride }));
}

static const char *
write_geometry (TwPythonWriter *python, const TwWindowGeometry *window, int64_t top, int64_t left)
{
  const TwWindowAxis *const y = &window->y;
  const TwWindowAxis *const x = &window->x;

  return tw_python_writer_format (python, "%s%s", tw_python_writer_format_option (python, "padding", top, left, 0),
                                  tw_python_writer_format_option (python, "dilation", y->dilation, x->dilation, 1));
}

static const char *
write_filters (TwTorchWriter *torch, const TwWindowGeometry *window, int64_t top, int64_t left)
{
  TwPythonWriter *const python = &torch->python;

  return tw_python_writer_format (
      python, "kernel_size=%s%s%s%s%s", tw_python_writer_format_pair (python, window->y.size, window->x.size),
      tw_python_writer_format_option (python, "stride", window->y.stride, window->x.stride, 1),
      write_geometry (python, window, top, left),
      tw_python_writer_format_option (python, "groups", window->groups, window->groups, 1),
      store_weights (torch, TW_NAMES ("weight", "bias")));
}

static TwWindowParams
read_window_params (const TwTorchWriter *torch)
{
  g_autoptr (GError) error = NULL; /* already validated by the ONNX translation */
  TwWindowParams window;

  (void) tw_node_get_window_params (torch->node, &window, torch->python.target, &error);
  return window;
}

static const char *
write_convolution (TwTorchWriter *torch, const char *text)
{
  TwPythonWriter *const python = &torch->python;
  const TwWindowParams params = read_window_params (torch);
  const TwWindowGeometry *const window = &params.window;
  const bool uses_module_padding = has_symmetric_padding (&params);
  const char *const module = tw_python_writer_format (
      python, "Conv2d(%lld, %lld, %s)", (long long) window->in_channels, (long long) window->out_channels,
      write_filters (torch, window, uses_module_padding ? window->y.pad_before : 0,
                     uses_module_padding ? window->x.pad_before : 0));

  if (uses_module_padding)
    return tw_torch_writer_call_module (torch, module, NULL);
  return tw_torch_writer_call_module (torch, module,
                                      tw_python_writer_format (python, "F.pad(%s, %s)",
                                                               tw_torch_writer_get_tensor_expression (torch, 0),
                                                               write_padding (torch, &params)));
}

/* Padding crops the result of a transposed convolution. The module crops the symmetric part, and a slice the
 * remainder. */
static const char *
write_transposed_convolution (TwTorchWriter *torch, const char *text)
{
  TwPythonWriter *const python = &torch->python;
  const TwWindowParams window = read_window_params (torch);
  const TwWindowAxis *const y = &window.window.y;
  const TwWindowAxis *const x = &window.window.x;
  const int64_t top = MIN (y->pad_before, y->pad_after);
  const int64_t left = MIN (x->pad_before, x->pad_after);
  const char *const module = tw_python_writer_format (
      python, "ConvTranspose2d(%lld, %lld, %s%s)", (long long) window.window.out_channels,
      (long long) window.window.in_channels, write_filters (torch, &window.window, top, left),
      tw_python_writer_format_option (python, "output_padding", tw_window_get_output_padding (y),
                                      tw_window_get_output_padding (x), 0));
  const char *const uncropped = tw_torch_writer_call_module (torch, module, NULL);

  if (has_symmetric_padding (&window))
    return uncropped;
  torch->comment = "the padding differs between the two ends";
  return tw_python_writer_format (python, "%s[:, :, %lld:%lld, %lld:%lld]", uncropped,
                                  (long long) (y->pad_before - top), (long long) (y->pad_before - top + y->input),
                                  (long long) (x->pad_before - left), (long long) (x->pad_before - left + x->input));
}

/* A pooling module's padding is limited to half of its window size. */
static bool
can_use_pool_padding (const TwWindowParams *params)
{
  const TwWindowGeometry *const window = &params->window;

  return has_symmetric_padding (params) && window->y.pad_before <= window->y.size / 2
         && window->x.pad_before <= window->x.size / 2;
}

static const char *
write_pool_module (TwTorchWriter *torch, const char *kind, const TwWindowParams *window)
{
  TwPythonWriter *const python = &torch->python;
  const TwWindowAxis *const y = &window->window.y;
  const TwWindowAxis *const x = &window->window.x;
  const bool pads = can_use_pool_padding (window);
  const bool stride_equals_size = y->stride == y->size && x->stride == x->size;
  const bool excludes_padding =
      pads && y->pad_before + x->pad_before > 0 && tw_node_is (torch->node, "AvgPool") && !window->window.count_padding;

  return tw_python_writer_format (
      python, "%s(%s%s%s%s%s)", kind, tw_python_writer_format_pair (python, y->size, x->size),
      stride_equals_size ? "" : tw_python_writer_format_option (python, "stride", y->stride, x->stride, -1),
      write_geometry (python, &window->window, pads ? y->pad_before : 0, pads ? x->pad_before : 0),
      pads && window->window.ceil_mode ? ", ceil_mode=True" : "", excludes_padding ? ", count_include_pad=False" : "");
}

static const char *
write_pool (TwTorchWriter *torch, const char *kind)
{
  TwPythonWriter *const python = &torch->python;
  const TwWindowParams window = read_window_params (torch);
  const char *const module = write_pool_module (torch, kind, &window);
  const char *const x = tw_torch_writer_get_tensor_expression (torch, 0);

  if (can_use_pool_padding (&window))
    return tw_torch_writer_call_module (torch, module, NULL);

  const char *const padding = write_padding (torch, &window);
  if (tw_node_is (torch->node, "MaxPool"))
    return tw_torch_writer_call_module (
        torch, module, tw_python_writer_format (python, "F.pad(%s, %s, value=float(\"-inf\"))", x, padding));
  if (window.window.count_padding && window.window.ceil_mode)
    return tw_torch_writer_set_unsupported_error (torch, "AvgPool(ceil_mode, count_include_pad, explicit_paddings)");
  if (window.window.count_padding)
    return tw_torch_writer_call_module (torch, module, tw_python_writer_format (python, "F.pad(%s, %s)", x, padding));
  tw_python_writer_use_helper (python, average_inside);
  tw_torch_writer_call_module (torch, module, NULL);
  return tw_python_writer_format (python, "average_inside(self.%s, %s, %s)", torch->identifier, x, padding);
}

static const char *
write_dense (TwTorchWriter *torch, const char *text)
{
  const TwShape *const shape = &tw_torch_writer_get_operand (torch, 1)->value->shape;

  return tw_torch_writer_call_module (torch,
                                      tw_python_writer_format (&torch->python, "Linear(%lld, %lld%s)",
                                                               (long long) shape->dims[1], (long long) shape->dims[0],
                                                               store_weights (torch, TW_NAMES ("weight", "bias"))),
                                      NULL);
}

static const char *
write_real_attr (TwTorchWriter *torch, const char *name)
{
  return tw_python_writer_format_real (&torch->python, tw_attr_float (torch->ir_node->attrs, name));
}

static const char *
write_batch_norm (TwTorchWriter *torch, const char *text)
{
  TwPythonWriter *const python = &torch->python;
  const TwShape *const shape = tw_output_get_static_shape (torch->ir_node->layer->input);
  const double factor = tw_attr_float (torch->node->attrs, "exponential_avg_factor");
  const char *const momentum =
      factor < 1 ? tw_python_writer_format (python, ", momentum=%s", tw_python_writer_format_real (python, factor))
                 : "";
  const char *const extra_arguments = store_weights (torch, TW_NAMES ("weight", "bias", "running_mean", "running_var"));

  if (python->error != NULL)
    return NULL;
  return tw_torch_writer_call_module (
      torch,
      tw_python_writer_format (python, "BatchNorm%dd(%lld, eps=%s%s%s)", shape->rank == 2 ? 1 : 2,
                               (long long) tw_torch_writer_get_operand (torch, 1)->value->size,
                               write_real_attr (torch, "epsilon"), momentum, extra_arguments),
      NULL);
}

static const char *
write_local_response (TwTorchWriter *torch, const char *text)
{
  return tw_torch_writer_call_module (
      torch,
      tw_python_writer_format (&torch->python, "LocalResponseNorm(%lld, alpha=%s, beta=%s, k=%s)",
                               (long long) tw_attr_int (torch->ir_node->attrs, "size"),
                               write_real_attr (torch, "alpha"), write_real_attr (torch, "beta"),
                               write_real_attr (torch, "bias")),
      NULL);
}

const char *
tw_torch_writer_write_module (TwTorchWriter *torch, const char *module)
{
  return tw_torch_writer_call_module (torch, module, NULL);
}

/* The module gets the layer's name, although a flatten() may follow it. */
static const char *
write_global_pool (TwTorchWriter *torch, const char *module)
{
  const TwOnnxIrNode *const ir_node = torch->ir_node;

  if (!g_str_equal (ir_node->name, ir_node->layer->name))
    torch->identifier = tw_python_writer_reserve_identifier (&torch->python, ir_node->layer->name);
  return tw_torch_writer_write_module (torch, module);
}

static const char *
write_leaky_relu (TwTorchWriter *torch, const char *text)
{
  return tw_torch_writer_write_module (
      torch, tw_python_writer_format (&torch->python, "LeakyReLU(%s)", write_real_attr (torch, "alpha")));
}

static const char *
write_softmax (TwTorchWriter *torch, const char *kind)
{
  return tw_torch_writer_write_module (
      torch, tw_python_writer_format (&torch->python, "%s(dim=%lld)", kind,
                                      (long long) tw_attr_int (torch->ir_node->attrs, "axis")));
}

static const char *
write_clip (TwTorchWriter *torch, const char *text)
{
  const char *const low = tw_torch_writer_get_expression (torch, 1);
  const char *const high = tw_torch_writer_get_expression (torch, 2);

  if (g_str_equal (low, "0.0") && g_str_equal (high, "6.0"))
    return tw_torch_writer_write_module (torch, "ReLU6()");
  return tw_python_writer_format (&torch->python, "%s.clamp(%s, %s)", tw_torch_writer_get_tensor_expression (torch, 0),
                                  low, high);
}

static const char *
write_identity (TwTorchWriter *torch, const char *text)
{
  const double rate = tw_frozen_graph_get_dropout_rate (torch->python.frozen, torch->node);

  if (rate < 0)
    return tw_torch_writer_get_tensor_expression (torch, 0);
  return tw_torch_writer_write_module (
      torch,
      tw_python_writer_format (&torch->python, "Dropout(%s)", tw_python_writer_format_real (&torch->python, rate)));
}

/* The remaining resizes use half-pixel centers, or repeat each pixel. */
static const char *
write_resize (TwTorchWriter *torch, const char *text)
{
  TwPythonWriter *const python = &torch->python;
  const TwTensor *const size = tw_torch_writer_require_constant (torch, 3);
  const bool has_integer_scale = tw_resize_get_factor (torch->node, 1) * tw_resize_get_factor (torch->node, 2) > 0;
  const char *const nearest = has_integer_scale ? "nearest" : "nearest-exact";

  if (size == NULL)
    return NULL;
  return tw_torch_writer_write_module (
      torch,
      tw_python_writer_format (python, "Upsample(%s, mode=\"%s\")", tw_python_writer_format_vector (python, size),
                               tw_node_is (torch->node, "ResizeBilinear") ? "bilinear" : nearest));
}

/* PixelShuffle expects another channel order. */
static const char depth_to_space[] =
    "def depth_to_space(x: torch.Tensor, block: int) -> torch.Tensor:\n"
    "    \"\"\"Rearranges each pixel's channels into a block by block square.\"\"\"\n"
    "    return F.pixel_shuffle(x.unflatten(1, (block * block, -1)).transpose(1, 2).flatten(1, 2), block)\n";

static const char space_to_depth[] =
    "def space_to_depth(x: torch.Tensor, block: int) -> torch.Tensor:\n"
    "    \"\"\"Rearranges each block by block square into one pixel's channels.\"\"\"\n"
    "    return F.pixel_unshuffle(x, block).unflatten(1, (-1, block * block)).transpose(1, 2).flatten(1, 2)\n";

static const char *
write_block_rearrangement (TwTorchWriter *torch, const char *function)
{
  tw_python_writer_use_helper (&torch->python,
                               tw_node_is (torch->node, "DepthToSpace") ? depth_to_space : space_to_depth);
  return tw_python_writer_format (&torch->python, "%s(%s, %lld)", function,
                                  tw_torch_writer_get_tensor_expression (torch, 0),
                                  (long long) tw_attr_int (torch->ir_node->attrs, "blocksize"));
}

const TwTorchRule tw_torch_writer_layers[] = {
  { "Conv", write_convolution },
  { "ConvTranspose", write_transposed_convolution },
  { "MaxPool", write_pool, "MaxPool2d" },
  { "AveragePool", write_pool, "AvgPool2d" },
  { "GlobalAveragePool", write_global_pool, "AdaptiveAvgPool2d(1)" },
  { "GlobalMaxPool", write_global_pool, "AdaptiveMaxPool2d(1)" },
  { "Gemm", write_dense },
  { "BatchNormalization", write_batch_norm },
  { "LRN", write_local_response },
  { "LeakyRelu", write_leaky_relu },
  { "Softmax", write_softmax, "Softmax" },
  { "LogSoftmax", write_softmax, "LogSoftmax" },
  { "Clip", write_clip },
  { "Identity", write_identity },
  { "Resize", write_resize },
  { "DepthToSpace", write_block_rearrangement, "depth_to_space" },
  { "SpaceToDepth", write_block_rearrangement, "space_to_depth" },
  {},
};
