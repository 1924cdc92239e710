/* ONNX export rules for neural network layers. */
#include "engine/core/tensor-elements.h"
#include "engine/interop/onnx/export/ir.h"

/* HWIO to OIHW. In both frameworks, a transposed convolution has the filter of the corresponding forward
 * convolution. */
static const int64_t filter_axes[] = { 3, 2, 0, 1 };

static const TwOnnxIrValue *
get_nchw_input (TwOnnxIr *ir)
{
  return tw_onnx_ir_get_input (ir, ir->layer->input, TW_FORMAT_NCHW);
}

static void
emit_nchw_output (TwOnnxIr *ir, const char *op, TwOnnxIrValueList inputs, json_t *attrs)
{
  tw_onnx_ir_set_output (ir, 0, tw_onnx_ir_add (ir, op, inputs, attrs), TW_FORMAT_NCHW);
}

/* Returns NULL if the layer has no bias. */
static const TwOnnxIrValue *
get_bias (TwOnnxIr *ir)
{
  const TwOutput bias = ir->layer->bias;

  if (bias.node == NULL)
    return NULL;
  return tw_onnx_ir_get_transposed_input (ir, bias, TW_SHAPE (tw_output_get_constant (bias)->size), &(int64_t) {});
}

static json_t *
build_pair (int64_t y, int64_t x)
{
  return tw_json_from_integers (2, (const int64_t[]) { y, x });
}

static json_t *
build_window_attrs (TwOnnxIr *ir, const TwWindowParams *params)
{
  const TwWindowAxis *const y = &params->window.y;
  const TwWindowAxis *const x = &params->window.x;
  const int64_t pads[] = { y->pad_before, x->pad_before, y->pad_after, x->pad_after };
  json_t *attrs = json_pack ("{so so}", "kernel_shape", build_pair (y->size, x->size), "strides",
                             build_pair (y->stride, x->stride));

  if (y->dilation * x->dilation > 1)
    json_object_set_new (attrs, "dilations", build_pair (y->dilation, x->dilation));
  if (params->is_padding_known)
    json_object_set_new (attrs, "pads", tw_json_from_integers (4, pads));
  else if (y->dilation * x->dilation == 1)
    json_object_set_new (attrs, "auto_pad", json_string ("SAME_UPPER"));
  else /* ONNX Runtime does not support auto_pad with dilations */
    tw_set_dynamic_shape_error (&ir->error, ir->layer->node, ir->target);
  return attrs;
}

static void
translate_convolution (TwOnnxIr *ir, const TwNode *node, const TwOnnxExportRule *rule)
{
  TwWindowParams params;

  if (!tw_node_get_window_params (node, &params, ir->target, &ir->error)
      || (tw_node_is (node, "DepthwiseConv2dNative") && tw_require_constant (&ir->error, node, 1, ir->target) == NULL))
    return;

  const TwWindowGeometry *const window = &params.window;
  const TwShape shape =
      TW_SHAPE (window->y.size, window->x.size, tw_window_geometry_get_depth (window), window->out_channels);
  const TwOnnxIrValue *const feature_maps = get_nchw_input (ir);
  const TwOnnxIrValue *const filter = tw_onnx_ir_get_transposed_input (ir, node->inputs[1], shape, filter_axes);
  json_t *attrs = build_window_attrs (ir, &params);

  json_object_set_new (attrs, "group", json_integer (window->groups));
  if (g_str_equal (rule->onnx_op, "ConvTranspose"))
    {
      if (window->y.input == TW_UNKNOWN || window->x.input == TW_UNKNOWN)
        tw_set_dynamic_shape_error (&ir->error, node, ir->target);
      json_object_set_new (
          attrs, "output_padding",
          build_pair (tw_window_get_output_padding (&window->y), tw_window_get_output_padding (&window->x)));
    }
  emit_nchw_output (ir, rule->onnx_op, TW_OPERANDS (feature_maps, filter, get_bias (ir)), attrs);
}

/* With padding that no window covers, ONNX's ceil_mode would add a window that contains only padding. */
static void
trim_padding (TwWindowAxis *axis)
{
  if (axis->input != TW_UNKNOWN)
    axis->pad_after -= CLAMP (tw_window_get_output_padding (axis), 0, axis->pad_after);
}

static void
translate_pool (TwOnnxIr *ir, const TwNode *node, const TwOnnxExportRule *rule)
{
  TwWindowParams params;

  if (!tw_node_get_window_params (node, &params, ir->target, &ir->error))
    return;
  if (params.window.ceil_mode)
    {
      trim_padding (&params.window.y);
      trim_padding (&params.window.x);
    }

  json_t *attrs = build_window_attrs (ir, &params);
  if (params.window.ceil_mode)
    json_object_set_new (attrs, "ceil_mode", json_integer (1));
  if (params.window.count_padding)
    json_object_set_new (attrs, "count_include_pad", json_integer (1));
  emit_nchw_output (ir, rule->onnx_op, TW_OPERANDS (get_nchw_input (ir)), attrs);
}

static void
translate_batch_norm (TwOnnxIr *ir, const TwNode *node, const TwOnnxExportRule *rule)
{
  const bool is_rank_2 = tw_output_get_static_shape (ir->layer->input)->rank == 2;
  const TwDataFormat layout = is_rank_2 ? TW_FORMAT_NHWC : TW_FORMAT_NCHW;
  const TwOnnxIrValue *inputs[5] = { tw_onnx_ir_get_input (ir, ir->layer->input, layout) };

  if (tw_attr_bool (node->attrs, "is_training"))
    tw_set_unsupported_op_error (&ir->error, node, "FusedBatchNormV3(is_training=true)", ir->target);
  for (int i = 1; i < 5; i++)
    inputs[i] = tw_onnx_ir_get_input (ir, node->inputs[i], TW_FORMAT_NHWC);

  json_t *attrs = json_pack ("{sf}", "epsilon", tw_attr_float (node->attrs, "epsilon"));
  tw_onnx_ir_set_output (ir, 0, tw_onnx_ir_add (ir, rule->onnx_op, (TwOnnxIrValueList) { 5, inputs }, attrs), layout);
}

/* ONNX's alpha multiplies the mean of the squares, and Tensorwalk's their sum. */
static void
translate_local_response (TwOnnxIr *ir, const TwNode *node, const TwOnnxExportRule *rule)
{
  const json_int_t size = 2 * tw_attr_int (node->attrs, "depth_radius") + 1;

  emit_nchw_output (ir, rule->onnx_op, TW_OPERANDS (get_nchw_input (ir)),
                    json_pack ("{sI sf sf sf}", "size", size, "alpha",
                               tw_attr_float (node->attrs, "alpha") * (double) size, "beta",
                               tw_attr_float (node->attrs, "beta"), "bias", tw_attr_float (node->attrs, "bias")));
}

static void
translate_block_rearrangement (TwOnnxIr *ir, const TwNode *node, const TwOnnxExportRule *rule)
{
  emit_nchw_output (ir, rule->onnx_op, TW_OPERANDS (get_nchw_input (ir)),
                    json_pack ("{sO}", "blocksize", json_object_get (node->attrs, "block_size")));
}

static void
translate_resize (TwOnnxIr *ir, const TwNode *node, const TwOnnxExportRule *rule)
{
  const bool is_nearest = tw_node_is (node, "ResizeNearestNeighbor");
  const bool is_centered = tw_attr_bool (node->attrs, "half_pixel_centers");
  const bool is_aligned = tw_attr_bool (node->attrs, "align_corners");
  const TwDType dtype = tw_output_get_info (node->inputs[0])->dtype;
  const char *const unaligned = is_centered ? "half_pixel" : "asymmetric";
  const TwOnnxIrValue *const feature_maps = tw_onnx_ir_cast (ir, get_nchw_input (ir), dtype, node->outputs[0].dtype);
  const TwOnnxIrValue *sizes = tw_onnx_ir_get_index_input (ir, node->inputs[1]);
  json_t *attrs = json_pack ("{ss ss ss}", "mode", is_nearest ? "nearest" : "linear", "coordinate_transformation_mode",
                             is_aligned ? "align_corners" : unaligned, "nearest_mode",
                             is_aligned || is_centered ? "round_prefer_ceil" : "floor");

  /* PyTorch expects only the height and width. ONNX allows that too, but ONNX Runtime fails on it between
   * Transposes. */
  if (g_str_equal (ir->target, "PyTorch"))
    json_object_set_new (attrs, "axes", build_pair (2, 3));
  else
    {
      const TwOnnxIrValue *const leading_sizes =
          tw_onnx_ir_add (ir, "Shape", TW_OPERANDS (feature_maps), json_pack ("{si}", "end", 2));

      sizes = tw_onnx_ir_add (ir, "Concat", TW_OPERANDS (leading_sizes, sizes), json_pack ("{si}", "axis", 0));
    }
  emit_nchw_output (ir, rule->onnx_op, TW_OPERANDS (feature_maps, NULL, NULL, sizes), attrs);
}

static const TwOnnxIrValue *
get_matmul_operand (TwOnnxIr *ir, const TwNode *node, int input, const char *transpose_attr)
{
  const TwShape *const shape = tw_output_get_static_shape (node->inputs[input]);
  const int rank = tw_node_is (node, "MatMul") ? 2 : shape->rank;
  int64_t axes[TW_MAX_RANK] = { 0, 1, 2, 3, 4, 5, 6, 7 };

  if (tw_attr_bool (node->attrs, transpose_attr) && shape->rank < 2)
    tw_set_dynamic_shape_error (&ir->error, node, ir->target);
  if (!tw_attr_bool (node->attrs, transpose_attr) || shape->rank < 2)
    return tw_onnx_ir_get_input (ir, node->inputs[input], TW_FORMAT_NHWC);
  axes[rank - 2] = rank - 1;
  axes[rank - 1] = rank - 2;
  return tw_onnx_ir_get_transposed_input (ir, node->inputs[input], *shape, axes);
}

/* As in PyTorch, a dense layer's weights are stored with one row per unit. */
static const TwOnnxIrValue *
add_dense (TwOnnxIr *ir, const TwNode *node)
{
  const TwOnnxIrValue *const rows = tw_onnx_ir_get_input (ir, node->inputs[0], TW_FORMAT_NHWC);
  const TwOnnxIrValue *const weights =
      tw_attr_bool (node->attrs, "transpose_b")
          ? tw_onnx_ir_get_input (ir, node->inputs[1], TW_FORMAT_NHWC)
          : tw_onnx_ir_get_transposed_input (ir, node->inputs[1], *tw_output_get_static_shape (node->inputs[1]),
                                             (const int64_t[]) { 1, 0 });

  return tw_onnx_ir_add (ir, "Gemm", TW_OPERANDS (rows, weights, get_bias (ir)), json_pack ("{si}", "transB", 1));
}

static const TwOnnxIrValue *
add_matmul (TwOnnxIr *ir, const TwNode *node)
{
  const bool is_unbatched = tw_node_is (node, "MatMul");
  const TwOnnxIrValue *const left = get_matmul_operand (ir, node, 0, is_unbatched ? "transpose_a" : "adj_x");
  const TwOnnxIrValue *const right = get_matmul_operand (ir, node, 1, is_unbatched ? "transpose_b" : "adj_y");

  return tw_onnx_ir_add (ir, "MatMul", TW_OPERANDS (left, right), NULL);
}

static void
translate_matmul (TwOnnxIr *ir, const TwNode *node, const TwOnnxExportRule *rule)
{
  tw_onnx_ir_set_output (ir, 0, tw_node_is_dense (node) ? add_dense (ir, node) : add_matmul (ir, node), TW_FORMAT_NHWC);
}

static void
translate_softmax (TwOnnxIr *ir, const TwNode *node, const TwOnnxExportRule *rule)
{
  const TwDataFormat layout = tw_onnx_ir_get_layout (ir, node->inputs[0]);
  const TwOnnxIrValue *const logits = tw_onnx_ir_get_input (ir, node->inputs[0], layout);
  json_t *attrs = json_pack ("{si}", "axis", layout == TW_FORMAT_NHWC ? -1 : 1);

  tw_onnx_ir_set_output (ir, 0, tw_onnx_ir_add (ir, rule->onnx_op, TW_OPERANDS (logits), attrs), layout);
}

const TwOnnxExportRule tw_onnx_export_rules_nn[] = {
  { "Conv2D", translate_convolution, "Conv" },
  { "DepthwiseConv2dNative", translate_convolution, "Conv" },
  { "Conv2DBackpropInput", translate_convolution, "ConvTranspose" },
  { "MaxPool", translate_pool, "MaxPool" },
  { "AvgPool", translate_pool, "AveragePool" },
  { "FusedBatchNormV3", translate_batch_norm, "BatchNormalization" },
  { "LRN", translate_local_response, "LRN" },
  { "DepthToSpace", translate_block_rearrangement, "DepthToSpace" },
  { "SpaceToDepth", translate_block_rearrangement, "SpaceToDepth" },
  { "ResizeBilinear", translate_resize, "Resize" },
  { "ResizeNearestNeighbor", translate_resize, "Resize" },
  { "MatMul", translate_matmul },
  { "BatchMatMulV2", translate_matmul },
  { "Softmax", translate_softmax, "Softmax" },
  { "LogSoftmax", translate_softmax, "LogSoftmax" },
  {},
};
