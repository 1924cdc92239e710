/* ONNX's matrix multiplications, normalizations and softmax. */
#include "engine/interop/onnx/ops/lowering-context.h"

static TwOutput
scale_by_attr (TwOnnxNode *node, TwOutput x, const char *name)
{
  return tw_attr_float (node->attrs, name) != 1
             ? tw_onnx_apply_scalar (node, "Mul", x, tw_attr_float (node->attrs, name))
             : x;
}

static TwOnnxValue
gemm_build (TwOnnxNode *node)
{
  json_t *attrs = json_pack ("{sb sb}", "transpose_a", tw_attr_int (node->attrs, "transA") != 0, "transpose_b",
                             tw_attr_int (node->attrs, "transB") != 0);
  const TwOutput product = tw_onnx_add_json (node, "MatMul", TW_INPUTS (node->in[0].output, node->in[1].output), attrs);
  const TwOutput scaled = scale_by_attr (node, product, "alpha");

  if (node->in[2].output.node == NULL)
    return (TwOnnxValue) { scaled };
  return (TwOnnxValue) { tw_onnx_add (node, "Add", scaled,
                                      scale_by_attr (node, tw_onnx_get_native_input (node, 2), "beta")) };
}

/* As in NumPy, a vector is a row on the left and a column on the right, and that axis is removed from the result. */
static TwOnnxValue
matmul_build (TwOnnxNode *node)
{
  TwOutput operands[2];
  bool is_vector[2];
  bool is_unbatched = true;

  for (int i = 0; i < 2; i++)
    {
      operands[i] = tw_onnx_get_native_input (node, i);
      is_vector[i] = tw_onnx_get_info (operands[i])->shape.rank == 1;
      if (is_vector[i])
        operands[i] = tw_onnx_add (node, "ExpandDims", operands[i], tw_onnx_add_integer (node, i));
      is_unbatched = is_unbatched && tw_onnx_get_info (operands[i])->shape.rank == 2;
    }

  /* A left operand of unknown rank may be a vector at run time. With a leading axis it is a matrix in either case. */
  const bool has_leading_axis = tw_onnx_get_info (operands[0])->shape.rank == TW_UNKNOWN && !is_vector[1]
                                && tw_onnx_get_info (operands[1])->shape.rank == 2;
  if (has_leading_axis)
    operands[0] = tw_onnx_add (node, "ExpandDims", operands[0], tw_onnx_add_integer (node, 0));

  TwOutput product = tw_onnx_add (node, is_unbatched ? "MatMul" : "BatchMatMulV2", operands[0], operands[1]);
  if (has_leading_axis)
    product = tw_onnx_add_with (node, "Squeeze", TW_INPUTS (product), "squeeze_dims=[0]");
  for (int i = 0; i < 2; i++)
    if (is_vector[i])
      product = tw_onnx_add_with (node, "Squeeze", TW_INPUTS (product), "squeeze_dims=[%d]", i - 2);
  return (TwOnnxValue) { product };
}

/* Returns the first input, in NHWC if it has rank 4. */
static TwOnnxValue
get_feature_map_input (TwOnnxNode *node)
{
  const TwDataLayout layout =
      tw_onnx_require_rank (node, node->in[0].output) == 4 ? TW_DATA_LAYOUT_NHWC : TW_DATA_LAYOUT_NATIVE;

  return (TwOnnxValue) { tw_onnx_convert_layout (node, node->in[0], layout), layout };
}

/* Returns a per-channel input, reshaped to broadcast against x. */
static TwOutput
get_per_channel_input (TwOnnxNode *node, TwOnnxValue x, int input)
{
  const int trailing_axes = x.layout == TW_DATA_LAYOUT_NHWC ? 0 : tw_onnx_require_rank (node, x.output) - 2;

  return tw_onnx_append_axes (node, node->in[input].output, trailing_axes);
}

typedef struct
{
  TwOutput mean, centered;
  TwOutput inverse_stddev; /* 1 / √(variance + ε) */
} Moments;

static TwOutput
compute_inverse_stddev (TwOnnxNode *node, TwOutput variance)
{
  return tw_onnx_add (node, "Rsqrt",
                      tw_onnx_apply_scalar (node, "Add", variance, tw_attr_float (node->attrs, "epsilon")));
}

/* Reduces over the file's axes from first_axis to the last. */
static Moments
compute_moments (TwOnnxNode *node, TwOnnxValue x, int first_axis)
{
  const int rank = tw_onnx_require_rank (node, x.output);
  const TwOutput axes =
      tw_onnx_map_axes (node, x.layout, rank, tw_onnx_add_range (node, first_axis, tw_onnx_add_integer (node, rank)));
  const TwOutput mean = tw_onnx_add_with (node, "Mean", TW_INPUTS (x.output, axes), "keep_dims=true");
  const TwOutput centered = tw_onnx_add (node, "Sub", x.output, mean);
  const TwOutput squares = tw_onnx_add (node, "Square", centered);

  return (Moments) { mean, centered,
                     compute_inverse_stddev (
                         node, tw_onnx_add_with (node, "Mean", TW_INPUTS (squares, axes), "keep_dims=true")) };
}

static TwOutput
normalize (TwOnnxNode *node, Moments moments, TwOutput scale, TwOutput bias)
{
  const TwOutput scaled =
      tw_onnx_add (node, "Mul", tw_onnx_add (node, "Mul", moments.centered, moments.inverse_stddev), scale);

  return bias.node != NULL ? tw_onnx_add (node, "Add", scaled, bias) : scaled;
}

static TwOnnxValue
batch_norm_build (TwOnnxNode *node)
{
  if (tw_attr_int (node->attrs, "training_mode") != 0)
    return tw_onnx_set_unsupported_error (node, "training_mode=1");
  if (tw_attr_int (node->attrs, "spatial") != 1)
    return tw_onnx_set_unsupported_error (node, "spatial=0");

  const TwOnnxValue x = get_feature_map_input (node);
  TwOutput inputs[5] = { x.output };
  for (int i = 1; i < 5; i++)
    inputs[i] = get_per_channel_input (node, x, i);
  if (x.layout == TW_DATA_LAYOUT_NHWC)
    return (TwOnnxValue) { tw_onnx_add_json (node, "FusedBatchNormV3", (TwInputs) { 5, inputs },
                                             json_pack ("{sO sb}", "epsilon", json_object_get (node->attrs, "epsilon"),
                                                        "is_training", false)),
                           x.layout };

  const TwOutput centered = tw_onnx_add (node, "Sub", x.output, inputs[3]);
  const Moments stored = { inputs[3], centered, compute_inverse_stddev (node, inputs[4]) };
  return (TwOnnxValue) { normalize (node, stored, inputs[1], inputs[2]) };
}

static TwOnnxValue
instance_norm_build (TwOnnxNode *node)
{
  const TwOnnxValue x = get_feature_map_input (node);
  const Moments moments = compute_moments (node, x, 2);
  const TwOutput scale = get_per_channel_input (node, x, 1);

  return (TwOnnxValue) { normalize (node, moments, scale, get_per_channel_input (node, x, 2)), x.layout };
}

static TwOnnxValue
layer_norm_build (TwOnnxNode *node)
{
  const TwOnnxValue x = { tw_onnx_get_native_input (node, 0) };
  const Moments moments = compute_moments (node, x, tw_onnx_map_axis (node, x, tw_attr_int (node->attrs, "axis")));
  const TwOutput scale = tw_onnx_get_native_input (node, 1);

  node->out[1].output = moments.mean;
  node->out[2].output = moments.inverse_stddev;
  return (TwOnnxValue) { normalize (node, moments, scale, tw_onnx_get_native_input (node, 2)) };
}

/* ONNX's alpha multiplies the mean of the squares, and Tensorwalk's their sum. */
static TwOnnxValue
local_response_build (TwOnnxNode *node)
{
  const int64_t size = tw_attr_int (node->attrs, "size");

  if (size < 1 || size % 2 == 0)
    return tw_onnx_set_unsupported_error (node, "size=%lld", (long long) size);

  json_t *attrs = tw_attrs_select (tw_op_find ("LRN")->attrs, node->attrs);
  json_object_set_new (attrs, "depth_radius", json_integer (size / 2));
  json_object_set_new (attrs, "alpha", tw_json_from_real (tw_attr_float (node->attrs, "alpha") / (double) size));
  return (TwOnnxValue) {
    tw_onnx_add_json (node, "LRN", TW_INPUTS (tw_onnx_convert_layout (node, node->in[0], TW_DATA_LAYOUT_NHWC)), attrs),
    TW_DATA_LAYOUT_NHWC
  };
}

/* Up to opset 12, all axes from axis on are flattened into one. */
static TwOnnxValue
add_flattened_softmax (TwOnnxNode *node, int axis)
{
  const TwOutput x = tw_onnx_get_native_input (node, 0);
  const TwOutput sizes = tw_onnx_get_shape (node, x);
  const TwOutput leading =
      tw_onnx_gather (node, sizes, tw_onnx_add_range (node, 0, tw_onnx_add_integer (node, axis)), 0);
  const TwOutput rows =
      tw_onnx_add (node, "Reshape", x, tw_onnx_concat (node, leading, tw_onnx_add_vector_of (node, -1)));
  const TwOnnxValue result = { tw_onnx_add (node, "Reshape", tw_onnx_add (node, node->op->base_op, rows), sizes) };

  return (TwOnnxValue) { tw_onnx_convert_layout (node, result, node->in[0].layout), node->in[0].layout };
}

/* Tensorwalk's softmax uses the last axis, so any other axis is transposed there and back. */
static TwOnnxValue
softmax_build (TwOnnxNode *node)
{
  const TwOnnxValue x = node->in[0];
  const int64_t default_axis = node->opset < 13 ? 1 : -1;
  const int64_t requested_axis =
      tw_attr_is_set (node->attrs, "axis") ? tw_attr_int (node->attrs, "axis") : default_axis;

  if (requested_axis == -1 && x.layout == TW_DATA_LAYOUT_NATIVE)
    return (TwOnnxValue) { tw_onnx_add (node, node->op->base_op, x.output) };

  const int last = MAX (tw_onnx_require_rank (node, x.output) - 1, 0);
  const int axis = tw_onnx_map_axis (node, x, requested_axis);
  if (node->opset < 13 && tw_data_layout_get_file_axis (x.layout, axis) != last)
    return add_flattened_softmax (node, tw_data_layout_get_file_axis (x.layout, axis));
  if (axis == last)
    return (TwOnnxValue) { tw_onnx_add (node, node->op->base_op, x.output), x.layout };

  int64_t axes[TW_MAX_RANK] = { 0, 1, 2, 3, 4, 5, 6, 7 };
  axes[axis] = last;
  axes[last] = axis;

  const TwOutput permutation = tw_onnx_add_vector (node, last + 1, axes);
  const TwOutput result = tw_onnx_add (node, node->op->base_op, tw_onnx_add (node, "Transpose", x.output, permutation));
  return (TwOnnxValue) { tw_onnx_add (node, "Transpose", result, permutation), x.layout };
}

const TwOnnxOp tw_onnx_ops_nn[] = {
  { "Gemm",
    NULL,
    gemm_build,
    TW_ONNX_LAYOUT_ANY,
    { "A", "B", "C" },
    1,
    { NULL, "kernel", "bias" },
    "alpha=1.0 beta=1.0 transA=0 transB=0 broadcast=null",
    N_ ("A dense layer: multiplies two matrices and adds a bias.") },
  { "MatMul", "MatMul", matmul_build, TW_ONNX_LAYOUT_ANY, { "A", "B" }, 0, { "kernel", "kernel" } },
  { "BatchNormalization",
    "FusedBatchNormV3",
    batch_norm_build,
    TW_ONNX_LAYOUT_FEATURE_MAPS,
    { "X", "scale", "B", "mean", "var" },
    0,
    { NULL, "scale", "bias", "mean", "variance" },
    "epsilon=1e-5 momentum=0.9 spatial=1 training_mode=0 is_test=null" },
  { "InstanceNormalization",
    NULL,
    instance_norm_build,
    TW_ONNX_LAYOUT_FEATURE_MAPS,
    { "input", "scale", "B" },
    0,
    { NULL, "scale", "bias" },
    "epsilon=1e-5",
    N_ ("Normalizes each feature map to mean 0 and variance 1, and then scales and shifts it.") },
  { "LayerNormalization",
    NULL,
    layer_norm_build,
    TW_ONNX_LAYOUT_ANY,
    { "X", "Scale", "B" },
    1,
    { NULL, "scale", "bias" },
    "axis=-1 epsilon=1e-5 stash_type=null",
    N_ ("Normalizes the values along the last axes to mean 0 and variance 1, and then scales and shifts them.") },
  { "LRN",
    "LRN",
    local_response_build,
    TW_ONNX_LAYOUT_FEATURE_MAPS,
    { "X" },
    .attrs = "size=1 alpha=0.0001 beta=0.75 bias=1.0" },
  { "Softmax", "Softmax", softmax_build, TW_ONNX_LAYOUT_PRESERVED, { "input" }, .attrs = "axis=null" },
  { "LogSoftmax", "LogSoftmax", softmax_build, TW_ONNX_LAYOUT_PRESERVED, { "input" }, .attrs = "axis=null" },
  {},
};
