/* ONNX's slicing, concatenation and padding ops. They preserve the axis order, so they accept any layout. */
#include "engine/interop/onnx/ops/lowering-context.h"

static TwOnnxValue
concat_build (TwOnnxNode *node)
{
  g_autofree TwOutput *inputs = g_new (TwOutput, node->n_in + 1);
  TwOnnxValue reference = { TW_NO_OUTPUT };

  for (int i = 0; i < node->n_in; i++)
    if (node->in[i].layout != TW_DATA_LAYOUT_NATIVE || tw_onnx_get_info (reference.output)->shape.rank == TW_UNKNOWN)
      reference = node->in[i];
  for (int i = 0; i < node->n_in; i++)
    inputs[i] = tw_onnx_convert_layout (node, node->in[i], reference.layout);
  inputs[node->n_in] =
      tw_onnx_add_integer (node, tw_onnx_map_axis (node, reference, tw_attr_int (node->attrs, "axis")));
  return (TwOnnxValue) { tw_onnx_add_json (node, "ConcatV2", (TwInputs) { node->n_in + 1, inputs }, NULL),
                         reference.layout };
}

/* All outputs have the same size, except that the last ones get the remainder. */
static TwOutput
compute_even_split_sizes (TwOnnxNode *node, TwOutput total_size)
{
  const TwOutput chunk_size = tw_onnx_apply_scalar (
      node, "FloorDiv", tw_onnx_apply_scalar (node, "Add", total_size, node->n_out - 1), node->n_out);
  const TwOutput offsets =
      tw_onnx_add (node, "Mul", tw_onnx_add_range (node, 0, tw_onnx_add_integer (node, node->n_out)), chunk_size);

  return tw_onnx_add (node, "Minimum",
                      tw_onnx_apply_scalar (node, "Maximum", tw_onnx_add (node, "Sub", total_size, offsets), 0),
                      chunk_size);
}

static TwOnnxValue
split_build (TwOnnxNode *node)
{
  const TwOnnxValue x = node->in[0];
  const int axis = tw_onnx_map_axis (node, x, tw_attr_int (node->attrs, "axis"));
  const TwOutput sizes = tw_onnx_is_provided (node->in[1])
                             ? node->in[1].output
                             : compute_even_split_sizes (node, tw_onnx_get_dim (node, x.output, axis));
  const TwOutput first = tw_onnx_add_with (
      node, "SplitV", TW_INPUTS (x.output, sizes, tw_onnx_add_integer (node, axis)), "num_split=%d", node->n_out);

  for (int i = 0; i < node->n_out; i++)
    node->out[i] = (TwOnnxValue) { tw_node_output (first.node, i), x.layout };
  return node->out[0];
}

/* A negative index counts from the end. A vector of indices preserves all axis positions. */
static TwOnnxValue
gather_build (TwOnnxNode *node)
{
  TwOutput indices = tw_onnx_cast (node, tw_onnx_get_native_input (node, 1), TW_INT64);
  const bool preserves_axes = tw_onnx_get_info (indices)->shape.rank == 1;
  const TwOnnxValue x = preserves_axes ? node->in[0] : (TwOnnxValue) { tw_onnx_get_native_input (node, 0) };
  const int axis = tw_onnx_map_axis (node, x, tw_attr_int (node->attrs, "axis"));
  const TwOutput is_negative = tw_onnx_apply_scalar (node, "Less", indices, 0);

  if (!tw_onnx_equals_scalar (is_negative, 0))
    indices = tw_onnx_add (node, "SelectV2", is_negative,
                           tw_onnx_add (node, "Add", indices, tw_onnx_get_dim (node, x.output, axis)), indices);
  return (TwOnnxValue) { tw_onnx_gather (node, x.output, indices, axis), x.layout };
}

/* Returns the internal axes that input lists, or by default the first axes, one per element of values. */
static TwOutput
read_axes (TwOnnxNode *node, int input, int rank, TwOutput values)
{
  const TwOutput listed = node->in[input].output;

  return tw_onnx_map_axes (node, node->in[0].layout, rank,
                           listed.node != NULL ? listed
                                               : tw_onnx_add_range (node, 0, tw_onnx_get_dim (node, values, 0)));
}

static TwOutput
scatter_integers (TwOnnxNode *node, TwOutput values, TwOutput axes, int rank, int64_t default_value)
{
  return tw_onnx_scatter_to_axes (node, tw_onnx_cast (node, values, TW_INT64), axes, rank,
                                  tw_onnx_add_integer (node, default_value));
}

static TwOnnxValue
slice_build (TwOnnxNode *node)
{
  const TwOnnxValue x = node->in[0];
  const int rank = tw_onnx_require_rank (node, x.output);
  const TwOutput axes = read_axes (node, 3, rank, node->in[1].output);
  const TwOutput begin = scatter_integers (node, node->in[1].output, axes, rank, 0);
  const TwOutput end = scatter_integers (node, node->in[2].output, axes, rank, INT64_MAX);
  const TwOutput steps = node->in[4].output.node != NULL ? node->in[4].output : tw_onnx_add (node, "OnesLike", axes);

  return (TwOnnxValue) {
    tw_onnx_add (node, "StridedSlice", x.output, begin, end, scatter_integers (node, steps, axes, rank, 1)), x.layout
  };
}

/* paddings has a count for each internal axis. A negative count crops elements. */
static TwOutput
apply_negative_padding (TwOnnxNode *node, TwOutput x, TwOutput paddings[2])
{
  const TwOutput before = tw_onnx_apply_scalar (node, "Minimum", paddings[0], 0);
  const TwOutput after = tw_onnx_apply_scalar (node, "Minimum", paddings[1], 0);

  if (tw_onnx_equals_scalar (before, 0) && tw_onnx_equals_scalar (after, 0))
    return x;
  for (int side = 0; side < 2; side++)
    paddings[side] = tw_onnx_apply_scalar (node, "Maximum", paddings[side], 0);

  const TwOutput end = tw_onnx_add (node, "Add", tw_onnx_get_shape (node, x), after);
  const TwOutput begin = tw_onnx_add (node, "Neg", before);
  return tw_onnx_add (node, "Slice", x, begin, tw_onnx_add (node, "Sub", end, begin));
}

/* For each axis, an index in the padding is clamped to the edge, or wraps around. */
static TwOutput
pad_by_index (TwOnnxNode *node, TwOutput x, const TwOutput paddings[2], int rank)
{
  for (int axis = 0; axis < rank; axis++)
    {
      const TwOutput before = tw_onnx_gather (node, paddings[0], tw_onnx_add_integer (node, axis), 0);
      const TwOutput after = tw_onnx_gather (node, paddings[1], tw_onnx_add_integer (node, axis), 0);

      if (tw_onnx_equals_scalar (before, 0) && tw_onnx_equals_scalar (after, 0))
        continue;

      const TwOutput size = tw_onnx_get_dim (node, x, axis);
      const TwOutput first = tw_onnx_add (node, "Neg", before);
      TwOutput indices =
          tw_onnx_add (node, "Range", first, tw_onnx_add (node, "Add", size, after), tw_onnx_add_integer (node, 1));
      if (tw_attr_is (node->attrs, "mode", "wrap"))
        indices = tw_onnx_add (node, "FloorMod", indices, size);
      else
        indices = tw_onnx_add (node, "ClipByValue", indices, tw_onnx_add_integer (node, 0),
                               tw_onnx_apply_scalar (node, "Sub", size, 1));
      x = tw_onnx_gather (node, x, indices, axis);
    }
  return x;
}

static TwOutput
apply_padding (TwOnnxNode *node, TwOutput x, const TwOutput paddings[2], int rank)
{
  const char *const mode = tw_attr_string (node->attrs, "mode");
  const TwOutput value = node->in[2].output;

  if (g_str_equal (mode, "edge") || g_str_equal (mode, "wrap"))
    return pad_by_index (node, x, paddings, rank);

  const TwOutput table = tw_onnx_add_with (node, "Pack", (TwInputs) { 2, paddings }, "axis=1");
  if (g_str_equal (mode, "reflect"))
    return tw_onnx_add_with (node, "MirrorPad", TW_INPUTS (x, table), "mode=REFLECT");
  if (!g_str_equal (mode, "constant"))
    return tw_onnx_set_unsupported_error (node, "mode=%s", mode).output;
  if (value.node == NULL || tw_onnx_equals_scalar (value, 0))
    return tw_onnx_add (node, "Pad", x, table);
  return tw_onnx_add (node, "PadV2", x, table,
                      tw_onnx_cast (node, tw_onnx_to_scalar (node, value), tw_onnx_get_info (x)->dtype));
}

/* The file lists all begin paddings, then all end paddings. */
static TwOnnxValue
pad_build (TwOnnxNode *node)
{
  const TwOnnxValue x = node->in[0];
  const int64_t count = tw_shape_size (&tw_onnx_get_info (node->in[1].output)->shape);
  const bool infers_rank = tw_onnx_get_info (x.output)->shape.rank == TW_UNKNOWN && node->in[3].output.node == NULL
                           && count >= 0 && count / 2 <= TW_MAX_RANK;
  const int rank = infers_rank ? (int) count / 2 : tw_onnx_require_rank (node, x.output);
  const TwOutput sides = tw_onnx_add (node, "Reshape", node->in[1].output, tw_onnx_add_vector_of (node, 2, -1));
  TwOutput paddings[2];

  for (int side = 0; side < 2; side++)
    {
      const TwOutput counts = tw_onnx_gather (node, sides, tw_onnx_add_integer (node, side), 0);

      paddings[side] = scatter_integers (node, counts, read_axes (node, 3, rank, counts), rank, 0);
    }
  return (TwOnnxValue) { apply_padding (node, apply_negative_padding (node, x.output, paddings), paddings, rank),
                         x.layout };
}

/* border is left, top, right and bottom. "scale" is a height and a width, which replace the last two. */
static TwOnnxValue
crop_build (TwOnnxNode *node)
{
  const TwOutput feature_maps = tw_onnx_convert_layout (node, node->in[0], TW_DATA_LAYOUT_NHWC);
  const TwOutput border = tw_onnx_concat (node, node->in[1].output, tw_onnx_add_vector_of (node, 0));
  const TwOutput begin = tw_onnx_gather (node, border, tw_onnx_add_vector_of (node, 4, 1, 0, 4), 0);
  const TwOutput end =
      tw_onnx_is_provided (node->in[2])
          ? tw_onnx_add (node, "Add", begin,
                         scatter_integers (node, node->in[2].output, tw_onnx_add_vector_of (node, 1, 2), 4, 0))
          : tw_onnx_add (node, "Neg", tw_onnx_gather (node, border, tw_onnx_add_vector_of (node, 4, 3, 2, 4), 0));
  const TwOutput open_end = tw_onnx_add (node, "SelectV2", tw_onnx_apply_scalar (node, "Equal", end, 0),
                                         tw_onnx_add_integer (node, INT64_MAX), end);

  return (TwOnnxValue) { tw_onnx_add (node, "StridedSlice", feature_maps, begin, open_end,
                                      tw_onnx_add_vector_of (node, 1, 1, 1, 1)),
                         TW_DATA_LAYOUT_NHWC };
}

const TwOnnxOp tw_onnx_ops_slice[] = {
  { "Crop",
    NULL,
    crop_build,
    TW_ONNX_LAYOUT_FEATURE_MAPS,
    { "input", "border", "scale" },
    1,
    .summary = N_ ("Crops a border from each feature map.") },
  { "Concat", "ConcatV2", concat_build, TW_ONNX_LAYOUT_PRESERVED, { "inputs", "..." }, .attrs = "axis=1" },
  { "Split",
    "SplitV",
    split_build,
    TW_ONNX_LAYOUT_PRESERVED,
    { "input", "split" },
    1,
    .attrs = "axis=0 num_outputs=null" },
  { "Gather", "GatherV2", gather_build, TW_ONNX_LAYOUT_ANY, { "data", "indices" }, 0, { "kernel" }, "axis=0" },
  { "Slice", "StridedSlice", slice_build, TW_ONNX_LAYOUT_PRESERVED, { "data", "starts", "ends", "axes", "steps" }, 2 },
  { "Pad",
    "PadV2",
    pad_build,
    TW_ONNX_LAYOUT_PRESERVED,
    { "data", "pads", "value", "axes" },
    2,
    .attrs = "mode=constant" },
  {},
};
