/* ONNX's shape query and reshaping ops. Most depend on the element order, so they use the file's layout. */
#include "engine/interop/onnx/ops/lowering-context.h"

static TwOnnxValue
shape_build (TwOnnxNode *node)
{
  const TwOutput sizes = tw_onnx_get_native_shape (node, node->in[0]);
  const int64_t start = tw_attr_int (node->attrs, "start");
  const int64_t end = tw_attr_is_set (node->attrs, "end") ? tw_attr_int (node->attrs, "end") : TW_MAX_RANK;

  if (start == 0 && end >= TW_MAX_RANK)
    return (TwOnnxValue) { sizes };
  return (TwOnnxValue) { tw_onnx_add (node, "StridedSlice", sizes, tw_onnx_add_vector_of (node, start),
                                      tw_onnx_add_vector_of (node, end), tw_onnx_add_vector_of (node, 1)) };
}

static TwOnnxValue
size_build (TwOnnxNode *node)
{
  return (TwOnnxValue) { tw_onnx_add_with (node, "Size", TW_INPUTS (node->in[0].output), "out_type=int64") };
}

/* An unknown entry of a partly known vector is a dimension of some tensor. */
static bool
may_contain_zero (TwOutput vector)
{
  const TwValueInfo *const info = tw_onnx_get_info (vector);
  const TwTensor *const known = info->value != NULL ? info->value : info->sizes;
  bool found = known == NULL || !tw_dtype_in (known->dtype, TW_INDICES);

  for (int64_t i = 0; !found && i < known->size; i++)
    found = tw_tensor_get_integer (known, i) == 0;
  return found;
}

/* A size of 0 copies the input's size at that index. */
static TwOnnxValue
reshape_build (TwOnnxNode *node)
{
  const TwOutput x = tw_onnx_get_native_input (node, 0);
  TwOutput sizes = node->in[1].output;

  if (tw_attr_int (node->attrs, "allowzero") == 0 && may_contain_zero (sizes))
    {
      const TwOutput count = tw_onnx_get_dim (node, sizes, 0);
      const TwOutput indices = tw_onnx_add_range (node, 0, count);
      const TwOutput is_zero = tw_onnx_apply_scalar (node, "Equal", sizes, 0);
      const TwOutput gather_indices =
          tw_onnx_add (node, "SelectV2", is_zero, tw_onnx_add (node, "Add", indices, count), indices);

      sizes = tw_onnx_cast (node, sizes, TW_INT64);
      sizes = tw_onnx_gather (node, tw_onnx_concat (node, sizes, tw_onnx_get_shape (node, x)), gather_indices, 0);
    }
  return (TwOnnxValue) { tw_onnx_add (node, "Reshape", x, sizes) };
}

static TwOutput
multiply_sizes (TwOnnxNode *node, TwOutput x, int first, int end)
{
  TwOutput product = first < end ? tw_onnx_get_dim (node, x, first) : tw_onnx_add_integer (node, 1);

  for (int axis = first + 1; axis < end; axis++)
    product = tw_onnx_add (node, "Mul", product, tw_onnx_get_dim (node, x, axis));
  return product;
}

static TwOnnxValue
flatten_build (TwOnnxNode *node)
{
  const TwOnnxValue x = { tw_onnx_get_native_input (node, 0) };
  const int rank = tw_onnx_require_rank (node, x.output);
  const int64_t requested_axis = tw_attr_int (node->attrs, "axis");
  const int axis = requested_axis == rank ? rank : tw_onnx_map_axis (node, x, requested_axis);
  const TwOutput columns = multiply_sizes (node, x.output, axis, rank);
  const bool can_infer_rows = tw_onnx_get_info (columns)->value != NULL && !tw_onnx_equals_scalar (columns, 0);
  const TwOutput rows = can_infer_rows ? tw_onnx_add_integer (node, -1) : multiply_sizes (node, x.output, 0, axis);

  return (TwOnnxValue) { tw_onnx_add (node, "Reshape", x.output, tw_onnx_add (node, "Pack", rows, columns)) };
}

/* Returns a vector of length rank: 0 for the axes that the second input lists, else 1. */
static TwOutput
mask_unlisted_axes (TwOnnxNode *node, int rank)
{
  const TwOutput listed = tw_onnx_add (node, "Reshape", node->in[1].output, tw_onnx_add_vector_of (node, -1));
  const TwOutput axes = tw_onnx_map_axes (node, TW_DATA_LAYOUT_NATIVE, rank, listed);

  return tw_onnx_scatter_to_axes (node, tw_onnx_add (node, "ZerosLike", axes), axes, rank,
                                  tw_onnx_add_integer (node, 1));
}

/* The input's rank, after the listed axes are added or removed. */
static int
compute_result_rank (TwOnnxNode *node, int sign)
{
  const int64_t count = tw_shape_size (&tw_onnx_get_info (node->in[1].output)->shape);
  const int rank = tw_onnx_require_rank (node, node->in[0].output) + sign * (int) MIN (count, TW_MAX_RANK + 1);

  if (count != TW_UNKNOWN && rank >= 0 && rank <= TW_MAX_RANK)
    return rank;
  tw_onnx_set_unsupported_error (node, "axes=?");
  return 0;
}

static TwOnnxValue
squeeze_build (TwOnnxNode *node)
{
  const TwOutput x = tw_onnx_get_native_input (node, 0);
  const TwValueInfo *const listed = tw_onnx_get_info (node->in[1].output);
  const TwTensor *const axes = tw_dtype_in (listed->dtype, TW_INDICES) ? listed->value : NULL;

  if (axes != NULL || !tw_onnx_is_provided (node->in[1]))
    {
      json_t *vector = json_array ();

      for (int64_t i = 0; axes != NULL && i < axes->size; i++)
        json_array_append_new (vector, json_integer (tw_tensor_get_integer (axes, i)));
      return (TwOnnxValue) { tw_onnx_add_json (node, "Squeeze", TW_INPUTS (x),
                                               json_pack ("{so}", "squeeze_dims", vector)) };
    }

  const TwOutput retained_axes = tw_onnx_add (node, "Where", mask_unlisted_axes (node, tw_onnx_require_rank (node, x)));
  const TwOutput vector =
      tw_onnx_add (node, "Reshape", retained_axes, tw_onnx_add_vector_of (node, compute_result_rank (node, -1)));
  return (
      TwOnnxValue) { tw_onnx_add (node, "Reshape", x, tw_onnx_gather (node, tw_onnx_get_shape (node, x), vector, 0)) };
}

/* Existing axes are numbered from 1 and new ones are 0; these index the input's shape with a 1 prepended. */
static TwOnnxValue
unsqueeze_build (TwOnnxNode *node)
{
  const TwOutput x = tw_onnx_get_native_input (node, 0);

  if (tw_shape_size (&tw_onnx_get_info (node->in[1].output)->shape) == 1)
    return (TwOnnxValue) { tw_onnx_add (node, "ExpandDims", x, node->in[1].output) };

  const TwOutput is_old = mask_unlisted_axes (node, compute_result_rank (node, 1));
  const TwOutput numbers =
      tw_onnx_add (node, "Mul", is_old, tw_onnx_add (node, "Cumsum", is_old, tw_onnx_add_integer (node, 0)));
  const TwOutput sizes = tw_onnx_concat (node, tw_onnx_add_vector_of (node, 1), tw_onnx_get_shape (node, x));
  return (TwOnnxValue) { tw_onnx_add (node, "Reshape", x, tw_onnx_gather (node, sizes, numbers, 0)) };
}

static bool
is_identity_permutation (const int64_t *axes, int rank, TwDataLayout result)
{
  for (int axis = 0; axis < rank; axis++)
    if (axes[tw_data_layout_get_file_axis (result, axis)] != axis)
      return false;
  return true;
}

/* Files from Keras transpose images to NCHW and back. Internally both are the same tensor with another layout tag. */
static TwOnnxValue
transpose_build (TwOnnxNode *node)
{
  const TwOnnxValue x = node->in[0];
  const int length = tw_attr_length (node->attrs, "perm");
  const int rank = length > 0 ? MIN (length, TW_MAX_RANK) : tw_onnx_require_rank (node, x.output);
  const bool is_rank_known = tw_onnx_get_info (x.output)->shape.rank == rank;
  int64_t axes[TW_MAX_RANK] = {};

  for (int axis = 0; axis < rank; axis++)
    axes[axis] = tw_onnx_map_axis (node, x, length > 0 ? tw_attr_int_at (node->attrs, "perm", axis) : rank - 1 - axis);
  if (length > TW_MAX_RANK)
    tw_onnx_set_attr_error (node, "perm");
  if (is_rank_known && is_identity_permutation (axes, rank, TW_DATA_LAYOUT_NATIVE))
    return (TwOnnxValue) { x.output };
  if (is_rank_known && rank == 4 && is_identity_permutation (axes, rank, TW_DATA_LAYOUT_NHWC))
    return (TwOnnxValue) { x.output, TW_DATA_LAYOUT_NHWC };
  return (TwOnnxValue) { tw_onnx_add (node, "Transpose", x.output, tw_onnx_add_vector (node, rank, axes)) };
}

/* The shape broadcasts too: a 1 in it preserves the input's size. */
static TwOnnxValue
expand_build (TwOnnxNode *node)
{
  const TwOutput x = tw_onnx_get_native_input (node, 0);
  const TwOutput sizes = tw_onnx_add (node, "BroadcastArgs", tw_onnx_get_shape (node, x), node->in[1].output);

  return (TwOnnxValue) { tw_onnx_add (node, "BroadcastTo", x, sizes) };
}

static TwOnnxValue
tile_build (TwOnnxNode *node)
{
  return (TwOnnxValue) { tw_onnx_add (node, "Tile", tw_onnx_get_native_input (node, 0), node->in[1].output) };
}

/* In CRD mode, the elements of a block are adjacent channels. In DCR, Tensorwalk's mode, their stride is the
 * output's channel count. */
static TwOnnxValue
block_rearrangement_build (TwOnnxNode *node)
{
  const int64_t block_size = CLAMP (tw_attr_int (node->attrs, "blocksize"), 0, INT32_MAX);
  TwOutput x = tw_onnx_convert_layout (node, node->in[0], TW_DATA_LAYOUT_NHWC);

  if (tw_attr_is_set (node->attrs, "mode") && !tw_attr_is (node->attrs, "mode", "DCR"))
    {
      const TwOutput channels = tw_onnx_add_range (node, 0, tw_onnx_get_dim (node, x, 3));
      const TwOutput table =
          tw_onnx_add (node, "Reshape", channels, tw_onnx_add_vector_of (node, -1, block_size * block_size));
      const TwOutput transposed = tw_onnx_add (node, "Transpose", table, tw_onnx_add_vector_of (node, 1, 0));

      if (!tw_attr_is (node->attrs, "mode", "CRD"))
        return tw_onnx_set_unsupported_error (node, "mode=%s", tw_attr_string (node->attrs, "mode"));
      x = tw_onnx_gather (node, x, tw_onnx_add (node, "Reshape", transposed, tw_onnx_add_vector_of (node, -1)), 3);
    }
  return (TwOnnxValue) { tw_onnx_add_with (node, node->op->base_op, TW_INPUTS (x), "block_size=%d", (int) block_size),
                         TW_DATA_LAYOUT_NHWC };
}

const TwOnnxOp tw_onnx_ops_shape[] = {
  { "Shape", "Shape", shape_build, .inputs = { "data" }, .attrs = "start=0 end=null" },
  { "Size", "Size", size_build, .inputs = { "data" } },
  { "Reshape", "Reshape", reshape_build, .inputs = { "data", "shape" }, .attrs = "allowzero=0" },
  { "Flatten", NULL, flatten_build, .inputs = { "input" }, .attrs = "axis=1",
    .summary = N_ ("Reshapes all of a sample’s feature maps into one vector. No value changes.") },
  { "Squeeze", "Squeeze", squeeze_build, .inputs = { "data", "axes" }, .n_optional = 1 },
  { "Unsqueeze", "ExpandDims", unsqueeze_build, .inputs = { "data", "axes" } },
  { "Transpose", "Transpose", transpose_build, .inputs = { "data" }, .attrs = "perm=[]" },
  { "Expand", "BroadcastTo", expand_build, .inputs = { "input", "shape" } },
  { "Tile", "Tile", tile_build, .inputs = { "input", "repeats" } },
  { "DepthToSpace",
    "DepthToSpace",
    block_rearrangement_build,
    TW_ONNX_LAYOUT_FEATURE_MAPS,
    { "input" },
    .attrs = "blocksize=2 mode=DCR" },
  { "SpaceToDepth",
    "SpaceToDepth",
    block_rearrangement_build,
    TW_ONNX_LAYOUT_FEATURE_MAPS,
    { "input" },
    .attrs = "blocksize=2" },
  {},
};
