/* Legalizes a frozen graph for TensorFlow. Tensorwalk's ops have extra features to represent ONNX's; this pass
 * expresses them with standard TensorFlow ops. */
#include "engine/core/tensor-elements.h"
#include "engine/interop/frozen/fused-layers.h"
#include "engine/interop/frozen/passes.h"

#include <math.h>

/* Inputs that may be int64 in Tensorwalk but must be int32 in TensorFlow. */
static const struct
{
  const char *op;
  int input;
} int32_inputs[] = {
  { "Concat", 0 }, { "Conv2DBackpropInput", 0 },   { "OneHot", 1 }, { "ResizeBilinear", 1 },
  { "Split", 0 },  { "ResizeNearestNeighbor", 1 }, { "SplitV", 2 },
};

static void
cast_input (TwGraphRewriter *rewriter, int input, TwDType dtype)
{
  TwBuilder *const builder = &rewriter->builder;
  TwOutput *const operand = &rewriter->inputs[input];

  if (builder->error != NULL || tw_output_get_info (*operand)->dtype == dtype)
    return;

  g_autoptr (TwTensor) value = tw_output_get_constant (*operand) != NULL
                                   ? tw_tensor_cast (tw_output_get_constant (*operand), dtype, &builder->error)
                                   : NULL;
  *operand = value != NULL ? tw_build_constant (builder, NULL, value)
                           : tw_build_with (builder, "Cast", TW_INPUTS (*operand), "DstT=%s", tw_dtype_name (dtype));
}

/* Returns node's attributes for op, with the given padding and without Tensorwalk's extensions. */
static json_t *
convert_attrs (const TwNode *node, const char *op, const char *padding)
{
  json_t *attrs = tw_attrs_select (tw_op_find (op)->attrs, node->attrs);

  json_object_set_new (attrs, "padding", json_string (padding));
  json_object_del (attrs, "explicit_paddings");
  json_object_del (attrs, "ceil_mode");
  json_object_del (attrs, "count_include_pad");
  if (g_str_equal (op, "MaxPool"))
    json_object_del (attrs, "dilations");
  return attrs;
}

static bool
is_padded (const TwWindowGeometry *window)
{
  return window->ceil_mode
         || window->y.pad_before + window->y.pad_after + window->x.pad_before + window->x.pad_after > 0;
}

static TwOutput
add_padding (TwGraphRewriter *rewriter, const TwWindowParams *params, double pad_value)
{
  TwBuilder *const builder = &rewriter->builder;
  const TwWindowGeometry *const window = &params->window;
  const TwOutput x = rewriter->inputs[0];
  const int64_t bottom = tw_window_params_get_end_padding (params, &window->y);
  const int64_t right = tw_window_params_get_end_padding (params, &window->x);

  if (!params->is_padding_known || bottom == TW_UNKNOWN || right == TW_UNKNOWN)
    tw_set_dynamic_shape_error (&builder->error, rewriter->node, rewriter->data);
  if (builder->error != NULL || !is_padded (window))
    return x;

  const int64_t elements[] = { 0, 0, window->y.pad_before, bottom, window->x.pad_before, right, 0, 0 };
  g_autoptr (TwTensor) padding_tensor = tw_tensor_new_from_data (TW_INT64, TW_SHAPE (4, 2), elements, &builder->error);
  const TwOutput paddings =
      padding_tensor != NULL ? tw_build_constant (builder, "paddings", padding_tensor) : TW_NO_OUTPUT;
  if (pad_value == 0)
    return tw_build (builder, "Pad", TW_INPUTS (x, paddings));
  return tw_build (
      builder, "PadV2",
      TW_INPUTS (x, paddings, tw_build_scalar (builder, "filler", tw_output_get_info (x)->dtype, pad_value)));
}

/* Pads the first input unless SAME or VALID is equivalent, and returns the padding mode to use. */
static const char *
resolve_padding (TwGraphRewriter *rewriter, const TwWindowParams *window, double pad_value)
{
  if (window->is_same && (is_padded (&window->window) || tw_attr_is (rewriter->node->attrs, "padding", "SAME")))
    return "SAME";
  rewriter->inputs[0] = add_padding (rewriter, window, pad_value);
  return "VALID";
}

/* A depthwise filter (H, W, C, M) has the memory layout of a filter (H, W, 1, C·M) with C groups. TensorFlow's
 * depthwise op is preferred, but on a CPU it supports no dilation and only equal strides. */
static void
rewrite_convolution (TwGraphRewriter *rewriter, const TwWindowParams *params)
{
  const TwWindowGeometry *const window = &params->window;
  const bool was_depthwise = !tw_node_is (rewriter->node, "Conv2D");
  const bool is_depthwise = (was_depthwise || (window->groups > 1 && window->groups == window->in_channels))
                            && window->y.dilation * window->x.dilation == 1 && window->y.stride == window->x.stride;
  const char *const op = is_depthwise ? "DepthwiseConv2dNative" : "Conv2D";
  const char *const padding = resolve_padding (rewriter, params, 0);
  const int64_t depth = is_depthwise ? window->in_channels : 1;
  const TwShape shape = TW_SHAPE (window->y.size, window->x.size, depth, window->out_channels / depth);
  TwOutput filter = rewriter->inputs[1];

  if (is_depthwise != was_depthwise && tw_output_get_constant (filter) != NULL)
    {
      g_autoptr (TwTensor) view = tw_tensor_new_view (tw_output_get_constant (filter), 0, shape);

      filter = tw_build_constant (&rewriter->builder, "kernel", view);
    }
  else if (is_depthwise != was_depthwise)
    filter = tw_build (&rewriter->builder, "Reshape",
                       TW_INPUTS (filter, tw_build_int_vector (&rewriter->builder, "shape", 4, shape.dims)));
  tw_graph_rewriter_emit (rewriter, op, TW_INPUTS (rewriter->inputs[0], filter),
                          convert_attrs (rewriter->node, op, padding));
}

/* Builds a shape vector from x's batch size and sample_shape. */
static TwOutput
add_batch_shape (TwBuilder *builder, TwOutput x, TwShape sample_shape)
{
  const TwOutput sizes = tw_build (builder, "Shape", TW_INPUTS (x));
  const TwOutput begin = tw_build_int_vector (builder, "begin", 1, (const int64_t[]) { 0 });
  const TwOutput batch = tw_build (
      builder, "Slice", TW_INPUTS (sizes, begin, tw_build_int_vector (builder, "count", 1, (const int64_t[]) { 1 })));
  const TwOutput rest = tw_build_int_vector (builder, "maps", 3, sample_shape.dims);

  return tw_build (builder, "ConcatV2", TW_INPUTS (batch, rest, tw_build_scalar (builder, "axis", TW_INT32, 0)));
}

/* For padding other than Keras's SAME or none, computes the full output and crops its border. */
static void
rewrite_transposed_convolution (TwGraphRewriter *rewriter, const TwWindowParams *window)
{
  TwBuilder *const builder = &rewriter->builder;
  const TwWindowAxis *const y = &window->window.y;
  const TwWindowAxis *const x = &window->window.x;
  const bool is_known = y->input != TW_UNKNOWN && x->input != TW_UNKNOWN;
  const bool is_same = window->is_same && (!is_known || y->input % y->stride + x->input % x->stride == 0);
  const bool is_cropped = !is_same && is_padded (&window->window);
  const TwOutput *const in = rewriter->inputs;
  const char *const op = rewriter->node->op->name;

  if (window->window.groups > 1 || y->dilation * x->dilation > 1)
    tw_set_unsupported_op_error (
        &builder->error, rewriter->node,
        window->window.groups > 1 ? "Conv2DBackpropInput(groups)" : "Conv2DBackpropInput(dilations)", rewriter->data);
  else if (is_cropped && !is_known)
    tw_set_dynamic_shape_error (&builder->error, rewriter->node, rewriter->data);
  else if (!is_known)
    tw_graph_rewriter_emit (rewriter, op, (TwInputs) { 3, in },
                            convert_attrs (rewriter->node, op, is_same ? "SAME" : "VALID"));
  if (builder->error != NULL || !is_known)
    return;

  const TwShape sample_shape =
      TW_SHAPE (y->input + (is_cropped ? y->pad_before + y->pad_after : 0),
                x->input + (is_cropped ? x->pad_before + x->pad_after : 0), window->window.in_channels);
  tw_graph_rewriter_emit (rewriter, op, TW_INPUTS (add_batch_shape (builder, in[2], sample_shape), in[1], in[2]),
                          convert_attrs (rewriter->node, op, is_same ? "SAME" : "VALID"));
  if (!is_cropped)
    return;

  const TwOutput uncropped = tw_graph_rewriter_lookup (rewriter, tw_node_output (rewriter->node, 0));
  const TwOutput begin =
      tw_build_int_vector (builder, "begin", 4, (const int64_t[]) { 0, y->pad_before, x->pad_before, 0 });
  const TwOutput size = tw_build_int_vector (builder, "size", 4, (const int64_t[]) { -1, y->input, x->input, -1 });
  tw_graph_rewriter_replace (rewriter, 0, tw_build (builder, "Slice", TW_INPUTS (uncropped, begin, size)));
}

static void
rewrite_max_pool (TwGraphRewriter *rewriter, const TwWindowParams *window)
{
  if (window->window.y.dilation * window->window.x.dilation > 1)
    tw_set_unsupported_op_error (&rewriter->builder.error, rewriter->node, "MaxPool(dilations)", rewriter->data);

  const char *const padding = resolve_padding (rewriter, window, -INFINITY);
  tw_graph_rewriter_emit (rewriter, "MaxPool", TW_INPUTS (rewriter->inputs[0]),
                          convert_attrs (rewriter->node, "MaxPool", padding));
}

/* After explicit zero padding, every sum is divided by the full window size. This rescales to the correct divisor. */
static void
correct_divisors (TwGraphRewriter *rewriter, const TwWindowGeometry *window)
{
  TwBuilder *const builder = &rewriter->builder;
  const TwOutput means = tw_graph_rewriter_lookup (rewriter, tw_node_output (rewriter->node, 0));

  if (window->y.output == TW_UNKNOWN || window->x.output == TW_UNKNOWN)
    tw_set_dynamic_shape_error (&builder->error, rewriter->node, rewriter->data);
  if (builder->error != NULL)
    return;

  g_autoptr (TwTensor) factors = tw_tensor_new (tw_output_get_info (means)->dtype,
                                                TW_SHAPE (window->y.output, window->x.output, 1), &builder->error);
  if (factors == NULL)
    return;
  for (int64_t output_index = 0; output_index < factors->size; output_index++)
    tw_tensor_set_real (factors, output_index,
                        (double) (window->y.size * window->x.size)
                            / (double) tw_window_geometry_get_divisor (window, output_index));
  tw_graph_rewriter_replace (
      rewriter, 0, tw_build (builder, "Mul", TW_INPUTS (means, tw_build_constant (builder, "border", factors))));
}

/* TensorFlow's SAME excludes padding from the mean. */
static void
rewrite_average_pool (TwGraphRewriter *rewriter, const TwWindowParams *params)
{
  const TwWindowGeometry *const window = &params->window;
  const bool is_same = params->is_same && !window->count_padding;
  const TwOutput input = is_same ? rewriter->inputs[0] : add_padding (rewriter, params, 0);
  const bool uses_same_padding = is_same && (is_padded (window) || !params->is_padding_known);

  tw_graph_rewriter_emit (rewriter, "AvgPool", TW_INPUTS (input),
                          convert_attrs (rewriter->node, "AvgPool", uses_same_padding ? "SAME" : "VALID"));
  if (!is_same && is_padded (window) && (window->ceil_mode || !window->count_padding))
    correct_divisors (rewriter, window);
}

static const struct
{
  const char *op;
  void (*rewrite) (TwGraphRewriter *rewriter, const TwWindowParams *window);
} window_ops[] = {
  { "Conv2D", rewrite_convolution },   { "DepthwiseConv2dNative", rewrite_convolution },
  { "MaxPool", rewrite_max_pool },     { "Conv2DBackpropInput", rewrite_transposed_convolution },
  { "AvgPool", rewrite_average_pool },
};

static void
rewrite_node (TwGraphRewriter *rewriter)
{
  const TwNode *const node = rewriter->node;
  GError **const error = &rewriter->builder.error;
  TwWindowParams window;

  for (size_t i = 0; i < G_N_ELEMENTS (int32_inputs); i++)
    if (tw_node_is (node, int32_inputs[i].op))
      cast_input (rewriter, int32_inputs[i].input, TW_INT32);
  for (int i = 1; (tw_node_is (node, "Slice") || tw_node_is (node, "StridedSlice")) && i < node->n_inputs; i++)
    if (tw_output_get_info (node->inputs[i])->dtype != tw_output_get_info (node->inputs[1])->dtype)
      for (int other = 1; other < node->n_inputs; other++)
        cast_input (rewriter, other, TW_INT64);
  for (size_t i = 0; i < G_N_ELEMENTS (window_ops); i++)
    if (tw_node_is (node, window_ops[i].op))
      {
        if (tw_node_get_window_params (node, &window, rewriter->data, error))
          window_ops[i].rewrite (rewriter, &window);
        return;
      }

  /* Several gradient ops are specific to Tensorwalk, and inference needs none of the others. */
  if (node->op->category == TW_CATEGORY_GRADIENT)
    tw_set_unsupported_op_error (error, node, NULL, rewriter->data);
  else if ((tw_node_is (node, "FusedBatchNormV3") || tw_node_is (node, "LRN")) && node->outputs[0].dtype != TW_FLOAT32)
    tw_set_unsupported_op_error (error, node, tw_node_is (node, "LRN") ? "LRN(float64)" : "FusedBatchNormV3(float64)",
                                 rewriter->data);
  else if (tw_node_is (node, "Gather") && tw_attr_int (node->attrs, "batch_dims") != 0)
    tw_set_unsupported_op_error (error, node, "Gather(batch_dims)", rewriter->data);
  else if (*error == NULL)
    tw_graph_rewriter_copy (rewriter);
}

bool
tw_frozen_legalize_tensorflow (TwFrozenGraph **frozen, const char *target, GError **error)
{
  return tw_frozen_apply_pass (frozen, rewrite_node, target, error);
}
