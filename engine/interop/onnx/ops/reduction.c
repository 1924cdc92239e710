/* ONNX's reduction ops. */
#include "engine/interop/onnx/ops/lowering-context.h"

/* Whether the axes are statically the height and width. The remaining axes then have the same order in both layouts. */
static bool
are_height_and_width (TwOutput internal_axes)
{
  const TwTensor *const axes = tw_onnx_get_info (internal_axes)->value;

  return axes != NULL && axes->size == 2 && tw_tensor_get_integer (axes, 0) * tw_tensor_get_integer (axes, 1) == 2;
}

static TwOnnxValue
add_reduction (TwOnnxNode *node, TwOnnxValue x, TwOutput axes, bool keep_dims)
{
  if (x.layout != TW_DATA_LAYOUT_NATIVE)
    {
      const TwOutput internal_axes = tw_onnx_map_axes (node, x.layout, 4, axes);

      if (keep_dims || are_height_and_width (internal_axes))
        axes = internal_axes;
      else
        x = (TwOnnxValue) { tw_onnx_convert_layout (node, x, TW_DATA_LAYOUT_NATIVE) };
    }
  return (TwOnnxValue) { tw_onnx_add_json (node, node->op->base_op, TW_INPUTS (x.output, axes),
                                           json_pack ("{sb}", "keep_dims", keep_dims)),
                         keep_dims ? x.layout : TW_DATA_LAYOUT_NATIVE };
}

static TwOutput
list_axes_from (TwOnnxNode *node, int first)
{
  return tw_onnx_add_range (node, first, tw_onnx_add_integer (node, tw_onnx_require_rank (node, node->in[0].output)));
}

static TwOnnxValue
reduce_build (TwOnnxNode *node)
{
  const bool keep_dims = tw_attr_int (node->attrs, "keepdims") != 0;
  const bool empty_axes_reduce_all = tw_attr_int (node->attrs, "noop_with_empty_axes") == 0;

  if (tw_onnx_get_info (node->in[0].output)->dtype == TW_BOOL)
    return tw_onnx_set_unsupported_error (node, "bool");
  if (!tw_onnx_is_provided (node->in[1]))
    return empty_axes_reduce_all ? add_reduction (node, node->in[0], list_axes_from (node, 0), keep_dims) : node->in[0];
  if (empty_axes_reduce_all && !tw_shape_is_known (&tw_onnx_get_info (node->in[1].output)->shape))
    return tw_onnx_set_unsupported_error (node, "axes=?");
  return add_reduction (node, node->in[0], node->in[1].output, keep_dims);
}

static TwOnnxValue
l2_norm_build (TwOnnxNode *node)
{
  if (!tw_dtype_in (tw_onnx_get_info (node->in[0].output)->dtype, TW_FLOATS))
    return tw_onnx_set_unsupported_error (node, "%s", tw_dtype_name (tw_onnx_get_info (node->in[0].output)->dtype));
  node->in[0].output = tw_onnx_add (node, "Square", node->in[0].output);

  const TwOnnxValue sum = reduce_build (node);
  return (TwOnnxValue) { tw_onnx_add (node, "Sqrt", sum.output), sum.layout };
}

/* Feature maps of static size use a pooling op of that size, whose kernel is faster. */
static TwOnnxValue
global_pool_build (TwOnnxNode *node)
{
  const TwOnnxValue x = node->in[0];
  const TwShape *const shape = &tw_onnx_get_info (x.output)->shape;

  if (x.layout != TW_DATA_LAYOUT_NHWC || shape->dims[1] < 1 || shape->dims[2] < 1)
    return add_reduction (node, x, list_axes_from (node, 2), true);
  return (TwOnnxValue) { tw_onnx_add_with (node, g_str_equal (node->op->base_op, "Max") ? "MaxPool" : "AvgPool",
                                           TW_INPUTS (x.output),
                                           "ksize=[1,%lld,%lld,1] strides=[1,1,1,1] padding=VALID",
                                           (long long) shape->dims[1], (long long) shape->dims[2]),
                         x.layout };
}

/* Among ties, the last index is the first one along the reversed axis. */
static TwOnnxValue
arg_reduction_build (TwOnnxNode *node)
{
  const bool selects_last = tw_attr_int (node->attrs, "select_last_index") != 0;
  const TwOutput x = tw_onnx_get_native_input (node, 0);
  const int axis = tw_onnx_map_axis (node, (TwOnnxValue) { x }, tw_attr_int (node->attrs, "axis"));
  const TwOutput searched = selects_last ? tw_onnx_add (node, "ReverseV2", x, tw_onnx_add_vector_of (node, axis)) : x;
  TwOutput index = tw_onnx_add (node, node->op->base_op, searched, tw_onnx_add_integer (node, axis));

  if (selects_last)
    index = tw_onnx_add (node, "Sub", tw_onnx_apply_scalar (node, "Sub", tw_onnx_get_dim (node, x, axis), 1), index);
  if (tw_attr_int (node->attrs, "keepdims") != 0)
    index = tw_onnx_add (node, "ExpandDims", index, tw_onnx_add_integer (node, axis));
  return (TwOnnxValue) { index };
}

#define REDUCTION .inputs = { "data", "axes" }, .n_optional = 1, .attrs = "keepdims=1 noop_with_empty_axes=0"
#define ARG_REDUCTION .inputs = { "data" }, .attrs = "axis=0 keepdims=1 select_last_index=0"

const TwOnnxOp tw_onnx_ops_reduction[] = {
  { "ReduceL2", "Sum", l2_norm_build, REDUCTION,
    .summary = N_ ("The L2 norm: the square root of the sum of the squares along some axes.") },
  { "ReduceMax", "Max", reduce_build, REDUCTION },
  { "ReduceMean", "Mean", reduce_build, REDUCTION },
  { "ReduceMin", "Min", reduce_build, REDUCTION },
  { "ReduceProd", "Prod", reduce_build, REDUCTION },
  { "ReduceSum", "Sum", reduce_build, REDUCTION },
  { "GlobalAveragePool",
    "Mean",
    global_pool_build,
    TW_ONNX_LAYOUT_FEATURE_MAPS,
    { "X" },
    .summary = N_ ("Reduces each feature map to one element: the mean of all its values.") },
  { "GlobalMaxPool",
    "Max",
    global_pool_build,
    TW_ONNX_LAYOUT_FEATURE_MAPS,
    { "X" },
    .summary = N_ ("Reduces each feature map to one element: the largest of its values.") },
  { "ArgMax", "ArgMax", arg_reduction_build, ARG_REDUCTION },
  { "ArgMin", "ArgMin", arg_reduction_build, ARG_REDUCTION },
  {},
};
