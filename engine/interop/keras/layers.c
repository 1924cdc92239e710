/* Export rules for ops that have a Keras layer. */
#include "engine/core/tensor-elements.h"
#include "engine/interop/keras/keras.h"

/* Takes ownership of value. */
static void
store_weight (TwKerasWriter *keras, const char *name, TwTensor *value)
{
  if (value != NULL)
    g_hash_table_insert (keras->python.weights, g_strconcat (keras->layer_name, "/", name, NULL), value);
}

static const TwTensor *
store_input (TwKerasWriter *keras, const char *name, int input)
{
  TwPythonWriter *const python = &keras->python;
  const TwTensor *const value = tw_require_constant (&python->error, keras->layer->node, input, python->target);

  store_weight (keras, name, value != NULL ? tw_tensor_ref (value) : NULL);
  return value;
}

/* Stores the bias, and returns the layer's use_bias argument. */
static const char *
store_bias (TwKerasWriter *keras)
{
  const TwTensor *const bias = tw_output_get_constant (keras->layer->bias);

  if (bias == NULL)
    return ", use_bias=False";
  store_weight (keras, "bias", tw_tensor_new_view (bias, 0, TW_SHAPE (bias->size)));
  return "";
}

static const char *
write_padding (const TwNode *node)
{
  return tw_attr_is (node->attrs, "padding", "SAME") ? ", padding=\"same\"" : "";
}

static const char *
format_count_option (TwKerasWriter *keras, const char *name, int64_t count)
{
  return tw_python_writer_format_option (&keras->python, name, count, count, 1);
}

/* Without output_padding, Keras extends the output to a full stride after the last element. */
static const char *
write_output_padding (TwKerasWriter *keras, const TwNode *node, const TwWindowGeometry *window)
{
  const int64_t bottom = tw_window_get_output_padding (&window->y);
  const int64_t right = tw_window_get_output_padding (&window->x);

  if (window->y.input == TW_UNKNOWN || window->x.input == TW_UNKNOWN)
    tw_keras_writer_set_dynamic_shape_error (keras);
  if (tw_attr_is (node->attrs, "padding", "SAME")
      || (bottom == MAX (window->y.stride - window->y.size, 0) && right == MAX (window->x.stride - window->x.size, 0)))
    return "";
  return tw_python_writer_format_option (&keras->python, "output_padding", bottom, right, -1);
}

static const char *
write_convolution (TwKerasWriter *keras, const TwNode *node, const char *kind)
{
  TwPythonWriter *const python = &keras->python;
  const bool is_transposed = tw_node_is (node, "Conv2DBackpropInput");
  TwWindowParams params;

  if (!tw_node_get_window_params (node, &params, python->target, &python->error)
      || store_input (keras, "kernel", 1) == NULL)
    return NULL;

  const TwWindowGeometry *const window = &params.window;
  const char *const size = tw_python_writer_format_pair (python, window->y.size, window->x.size);
  g_autoptr (GString) arguments = g_string_new (NULL);
  if (window->y.stride * window->x.stride > 1 && window->y.dilation * window->x.dilation > 1)
    return tw_keras_writer_set_unsupported_error (keras, "Conv2D(strides, dilations)");
  if (tw_node_is (node, "DepthwiseConv2dNative"))
    g_string_printf (arguments, "%s%s", size,
                     format_count_option (keras, "depth_multiplier", window->out_channels / window->groups));
  else
    g_string_printf (arguments, "%lld, %s%s", (long long) (is_transposed ? window->in_channels : window->out_channels),
                     size, format_count_option (keras, "groups", window->groups));
  g_string_append (arguments,
                   tw_python_writer_format_option (python, "strides", window->y.stride, window->x.stride, 1));
  g_string_append (arguments, write_padding (node));
  g_string_append (arguments,
                   tw_python_writer_format_option (python, "dilation_rate", window->y.dilation, window->x.dilation, 1));
  g_string_append (arguments, is_transposed ? write_output_padding (keras, node, window) : "");
  g_string_append (arguments, store_bias (keras));
  return tw_keras_writer_call_layer (keras, kind, arguments->str, NULL);
}

static const char *
write_pool (TwKerasWriter *keras, const TwNode *node, const char *kind)
{
  TwPythonWriter *const python = &keras->python;
  TwWindowParams params;

  if (!tw_node_get_window_params (node, &params, python->target, &python->error))
    return NULL;

  const TwWindowAxis *const y = &params.window.y;
  const TwWindowAxis *const x = &params.window.x;
  const bool stride_equals_size = y->stride == y->size && x->stride == x->size;
  const char *const strides =
      stride_equals_size ? "" : tw_python_writer_format_option (python, "strides", y->stride, x->stride, -1);
  return tw_keras_writer_call_layer (keras, kind,
                                     tw_python_writer_format (python, "%s%s%s",
                                                              tw_python_writer_format_pair (python, y->size, x->size),
                                                              strides, write_padding (node)),
                                     NULL);
}

static TwTensor *
transpose_matrix (const TwTensor *matrix, GError **error)
{
  const int64_t rows = matrix->shape.dims[0];
  const int64_t columns = matrix->shape.dims[1];
  TwTensor *transposed = *error == NULL ? tw_tensor_new (matrix->dtype, TW_SHAPE (columns, rows), error) : NULL;

  for (int64_t i = 0; transposed != NULL && i < matrix->size; i++)
    tw_tensor_copy_elements (transposed, i % columns * rows + i / columns, matrix, i, 1);
  return transposed;
}

static const char *
get_matmul_operand (TwKerasWriter *keras, const TwNode *node, int input, const char *transpose_attr)
{
  const char *const matrices = tw_keras_writer_get_expression (keras, node->inputs[input]);

  return tw_attr_bool (node->attrs, transpose_attr)
             ? tw_python_writer_format (&keras->python, "ops.swapaxes(%s, -1, -2)", matrices)
             : matrices;
}

static const char *
write_matmul (TwKerasWriter *keras, const TwNode *node, const char *text)
{
  TwPythonWriter *const python = &keras->python;
  const bool is_unbatched = tw_node_is (node, "MatMul");

  if (!tw_node_is_dense (node))
    {
      const char *const left = get_matmul_operand (keras, node, 0, is_unbatched ? "transpose_a" : "adj_x");

      return tw_python_writer_format (python, "ops.matmul(%s, %s)", left,
                                      get_matmul_operand (keras, node, 1, is_unbatched ? "transpose_b" : "adj_y"));
    }
  if (tw_attr_bool (node->attrs, "transpose_b"))
    store_weight (keras, "kernel", transpose_matrix (tw_output_get_constant (node->inputs[1]), &python->error));
  else
    store_input (keras, "kernel", 1);
  if (tw_shape_dim (tw_output_get_static_shape (node->inputs[0]), 1) == TW_UNKNOWN)
    return tw_keras_writer_set_dynamic_shape_error (keras);
  return tw_keras_writer_call_layer (
      keras, "Dense",
      tw_python_writer_format (python, "%lld%s", (long long) node->outputs[0].shape.dims[1], store_bias (keras)), NULL);
}

static const char *
write_batch_norm (TwKerasWriter *keras, const TwNode *node, const char *kind)
{
  TwPythonWriter *const python = &keras->python;
  const char *const *const names = TW_NAMES ("gamma", "beta", "moving_mean", "moving_variance");
  const double factor = tw_attr_float (node->attrs, "exponential_avg_factor");
  const char *const momentum =
      factor < 1 ? tw_python_writer_format (python, "momentum=%s, ", tw_python_writer_format_real (python, 1 - factor))
                 : "";

  if (tw_attr_bool (node->attrs, "is_training"))
    return tw_keras_writer_set_unsupported_error (keras, "FusedBatchNormV3(is_training=true)");
  for (int i = 0; names[i] != NULL; i++)
    store_input (keras, names[i], i + 1);
  return tw_keras_writer_call_layer (
      keras, kind,
      tw_python_writer_format (python, "%sepsilon=%s", momentum,
                               tw_python_writer_format_real (python, tw_attr_float (node->attrs, "epsilon"))),
      NULL);
}

/* An activation layer would cast integers to floats. */
const char *
tw_keras_writer_write_activation (TwKerasWriter *keras, const TwNode *node, const char *function)
{
  TwPythonWriter *const python = &keras->python;

  if (node->outputs[0].dtype != TW_FLOAT32)
    return tw_keras_writer_set_unsupported_error (
        keras, tw_python_writer_format (python, "%s(%s)", node->op->name, tw_dtype_name (node->outputs[0].dtype)));
  if (function != NULL)
    return tw_keras_writer_call_layer (keras, "Activation", tw_python_writer_format_string (python, function), NULL);
  if (tw_node_is (node, "LeakyRelu") && tw_attr_float (node->attrs, "alpha") < 0)
    return tw_keras_writer_set_unsupported_error (keras, "LeakyRelu(alpha<0)");
  if (tw_node_is (node, "LeakyRelu"))
    return tw_keras_writer_call_layer (
        keras, "LeakyReLU", tw_python_writer_format_real (python, tw_attr_float (node->attrs, "alpha")), NULL);
  return tw_keras_writer_call_layer (keras, tw_node_is (node, "Softmax") ? "Softmax" : "ReLU",
                                     tw_node_is (node, "Relu6") ? "max_value=6" : "", NULL);
}

static const char *
write_dropout (TwKerasWriter *keras, const TwNode *node, const char *kind)
{
  const double rate = tw_frozen_graph_get_dropout_rate (keras->python.frozen, node);

  return tw_keras_writer_call_layer (keras, kind, tw_python_writer_format_real (&keras->python, rate), NULL);
}

/* The remaining resizes use half-pixel centers, or repeat each pixel. */
static const char *
write_resize (TwKerasWriter *keras, const TwNode *node, const char *interpolation)
{
  TwPythonWriter *const python = &keras->python;
  const TwShape *const shape = &node->outputs[0].shape;
  const int64_t height_factor = tw_resize_get_factor (node, 1);
  const int64_t width_factor = tw_resize_get_factor (node, 2);

  if (shape->dims[1] == TW_UNKNOWN || shape->dims[2] == TW_UNKNOWN)
    return tw_keras_writer_set_dynamic_shape_error (keras);

  const char *const size =
      height_factor * width_factor > 0
          ? tw_python_writer_format_pair (python, height_factor, width_factor)
          : tw_python_writer_format (python, "%lld, %lld", (long long) shape->dims[1], (long long) shape->dims[2]);
  return tw_keras_writer_call_layer (keras, height_factor * width_factor > 0 ? "UpSampling2D" : "Resizing",
                                     tw_python_writer_format (python, "%s, interpolation=\"%s\"", size, interpolation),
                                     NULL);
}

static const char depth_to_space[] = "def depth_to_space(x, block: int):\n"
                                     "    \"\"\"Rearranges each pixel's channels into a block by block square.\"\"\"\n"
                                     "    batch, height, width, channels = ops.shape(x)\n"
                                     "    channels //= block * block\n"
                                     "    x = ops.reshape(x, (batch, height, width, block, block, channels))\n"
                                     "    x = ops.transpose(x, (0, 1, 3, 2, 4, 5))\n"
                                     "    return ops.reshape(x, (batch, height * block, width * block, channels))\n";

static const char space_to_depth[] =
    "def space_to_depth(x, block: int):\n"
    "    \"\"\"Rearranges each block by block square into one pixel's channels.\"\"\"\n"
    "    batch, height, width, channels = ops.shape(x)\n"
    "    x = ops.reshape(x, (batch, height // block, block, width // block, block, channels))\n"
    "    x = ops.transpose(x, (0, 1, 3, 2, 4, 5))\n"
    "    return ops.reshape(x, (batch, height // block, width // block, block * block * channels))\n";

static const char *
write_block_rearrangement (TwKerasWriter *keras, const TwNode *node, const char *function)
{
  tw_python_writer_use_helper (&keras->python, tw_node_is (node, "DepthToSpace") ? depth_to_space : space_to_depth);
  return tw_keras_writer_call_layer (keras, "Lambda",
                                     tw_python_writer_format (&keras->python, "lambda x: %s(x, %lld)", function,
                                                              (long long) tw_attr_int (node->attrs, "block_size")),
                                     NULL);
}

static const char local_response[] =
    "def local_response(x, radius: int, bias: float, alpha: float, beta: float):\n"
    "    \"\"\"Local response normalization across adjacent channels.\"\"\"\n"
    "    squares = ops.pad(ops.square(x), ((0, 0), (0, 0), (0, 0), (radius, radius)))\n"
    "    sums = sum(squares[..., i : i + x.shape[-1]] for i in range(2 * radius + 1))\n"
    "    return x / (bias + alpha * sums) ** beta\n";

static const char *
write_local_response (TwKerasWriter *keras, const TwNode *node, const char *kind)
{
  TwPythonWriter *const python = &keras->python;

  tw_python_writer_use_helper (python, local_response);
  return tw_keras_writer_call_layer (
      keras, kind,
      tw_python_writer_format (python, "lambda x: local_response(x, %lld, %s, %s, %s)",
                               (long long) tw_attr_int (node->attrs, "depth_radius"),
                               tw_python_writer_format_real (python, tw_attr_float (node->attrs, "bias")),
                               tw_python_writer_format_real (python, tw_attr_float (node->attrs, "alpha")),
                               tw_python_writer_format_real (python, tw_attr_float (node->attrs, "beta"))),
      NULL);
}

const TwKerasRule tw_keras_writer_layers[] = {
  { "Conv2D", write_convolution, "Conv2D" },
  { "DepthwiseConv2dNative", write_convolution, "DepthwiseConv2D" },
  { "Conv2DBackpropInput", write_convolution, "Conv2DTranspose" },
  { "MaxPool", write_pool, "MaxPooling2D" },
  { "AvgPool", write_pool, "AveragePooling2D" },
  { "MatMul", write_matmul },
  { "BatchMatMulV2", write_matmul },
  { "FusedBatchNormV3", write_batch_norm, "BatchNormalization" },
  { "Relu", tw_keras_writer_write_activation },
  { "Relu6", tw_keras_writer_write_activation },
  { "LeakyRelu", tw_keras_writer_write_activation },
  { "Softmax", tw_keras_writer_write_activation },
  { "LogSoftmax", tw_keras_writer_write_activation, "log_softmax" },
  { "Identity", write_dropout, "Dropout" },
  { "ResizeBilinear", write_resize, "bilinear" },
  { "ResizeNearestNeighbor", write_resize, "nearest" },
  { "DepthToSpace", write_block_rearrangement, "depth_to_space" },
  { "SpaceToDepth", write_block_rearrangement, "space_to_depth" },
  { "LRN", write_local_response, "Lambda" },
  {},
};
