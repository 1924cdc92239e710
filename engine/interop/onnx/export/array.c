/* ONNX export rules for array ops. Ops with axis parameters can stay in NCHW by renumbering the axes. */
#include "engine/core/tensor-elements.h"
#include "engine/interop/onnx/export/ir.h"

static const TwOnnxIrValue *
get_nhwc_input (TwOnnxIr *ir, TwOutput output)
{
  return tw_onnx_ir_get_input (ir, output, TW_FORMAT_NHWC);
}

static void
emit_nhwc_output (TwOnnxIr *ir, const char *op, TwOnnxIrValueList inputs, json_t *attrs)
{
  tw_onnx_ir_set_output (ir, 0, tw_onnx_ir_add (ir, op, inputs, attrs), TW_FORMAT_NHWC);
}

static const TwOnnxIrValue *
add_vector (TwOnnxIr *ir, TwShape vector)
{
  return tw_onnx_ir_add_vector (ir, TW_INT64, vector.rank, vector.dims);
}

static json_t *
build_axis_attr (int64_t axis)
{
  return json_pack ("{sI}", "axis", (json_int_t) axis);
}

/* Returns the single non-negative axis given by input, or 0 after an error. */
static int
read_axis (TwOnnxIr *ir, const TwNode *node, int input, int rank)
{
  unsigned int axes = 0;

  return tw_node_get_axes (node, input, rank, &axes, ir->target, &ir->error) ? g_bit_nth_lsf (axes, -1) : 0;
}

/* Feature maps of size 1×1 or with one channel have the same memory order in both layouts. */
static bool
is_layout_invariant (const TwShape *shape)
{
  return shape->rank == 4 && ((shape->dims[1] == 1 && shape->dims[2] == 1) || shape->dims[3] == 1);
}

static void
reshape_samples (TwOnnxIr *ir, const TwNode *node)
{
  const TwOutput input = node->inputs[0];
  const TwShape *const shape = &node->outputs[0].shape;
  const TwDataFormat from =
      is_layout_invariant (tw_output_get_static_shape (input)) ? tw_onnx_ir_get_layout (ir, input) : TW_FORMAT_NHWC;
  const TwDataFormat to = is_layout_invariant (shape) ? TW_FORMAT_NCHW : TW_FORMAT_NHWC;
  const TwOnnxIrValue *const x = tw_onnx_ir_get_input (ir, input, from);
  TwShape sizes = *shape;

  for (int axis = 1; axis < shape->rank; axis++)
    sizes.dims[tw_data_format_get_axis (to, axis)] = shape->dims[axis];
  sizes.dims[0] = -1;
  if (shape->rank == 2 && tw_output_get_static_shape (input)->rank >= 2)
    emit_nhwc_output (ir, "Flatten", TW_OPERANDS (x), NULL);
  else
    tw_onnx_ir_set_output (ir, 0, tw_onnx_ir_add (ir, "Reshape", TW_OPERANDS (x, add_vector (ir, sizes)), NULL), to);
}

static const TwOnnxIrValue *
get_input_as_vector (TwOnnxIr *ir, const TwNode *node, int input)
{
  const TwTensor *const value = tw_require_constant (&ir->error, node, input, ir->target);

  return add_vector (ir, TW_SHAPE (value != NULL ? tw_tensor_get_integer (value, 0) : 0));
}

/* Returns NULL to squeeze all axes of size 1. */
static const TwOnnxIrValue *
add_squeeze_axes (TwOnnxIr *ir, const TwNode *node)
{
  TwShape axes = { MIN (tw_attr_length (node->attrs, "squeeze_dims"), TW_MAX_RANK) };

  for (int i = 0; i < axes.rank; i++)
    axes.dims[i] = tw_attr_int_at (node->attrs, "squeeze_dims", i);
  return axes.rank > 0 ? add_vector (ir, axes) : NULL;
}

/* In ONNX a size of 0 copies the input's size, unless allowzero is set. */
static void
translate_reshape (TwOnnxIr *ir, const TwNode *node, const TwOnnxExportRule *rule)
{
  if (tw_reshape_preserves_batch (node))
    {
      reshape_samples (ir, node);
      return;
    }

  const TwOnnxIrValue *const x = get_nhwc_input (ir, node->inputs[0]);
  if (tw_node_is (node, "Squeeze"))
    emit_nhwc_output (ir, "Squeeze", TW_OPERANDS (x, add_squeeze_axes (ir, node)), NULL);
  else if (tw_node_is (node, "ExpandDims"))
    emit_nhwc_output (ir, "Unsqueeze", TW_OPERANDS (x, get_input_as_vector (ir, node, 1)), NULL);
  else
    emit_nhwc_output (ir, "Reshape", TW_OPERANDS (x, tw_onnx_ir_get_index_input (ir, node->inputs[1])),
                      json_pack ("{si}", "allowzero", 1));
}

/* A Transpose between the two layouts only relabels the operand's layout. */
static void
translate_transpose (TwOnnxIr *ir, const TwNode *node, const TwOnnxExportRule *rule)
{
  const TwTensor *const perm = tw_require_constant (&ir->error, node, 1, ir->target);
  const TwDataFormat layout = tw_onnx_ir_get_layout (ir, node->inputs[0]);
  const TwOnnxIrValue *const x = tw_onnx_ir_get_input (ir, node->inputs[0], layout);
  const int rank = perm != NULL ? (int) perm->size : 0;
  bool is_identity = true;
  bool has_channels_first = rank == 4;
  int64_t axes[TW_MAX_RANK];

  for (int axis = 0; axis < rank; axis++)
    {
      axes[axis] = tw_data_format_get_axis (layout, (int) (tw_tensor_get_integer (perm, axis) + rank) % rank);
      is_identity = is_identity && axes[axis] == axis;
      has_channels_first = has_channels_first && axes[axis] == tw_data_format_get_axis (TW_FORMAT_NCHW, axis);
    }
  if (is_identity || has_channels_first)
    tw_onnx_ir_set_output (ir, 0, x, is_identity ? TW_FORMAT_NHWC : TW_FORMAT_NCHW);
  else
    emit_nhwc_output (ir, "Transpose", TW_OPERANDS (x), json_pack ("{so}", "perm", tw_json_from_integers (rank, axes)));
}

static void
translate_concat (TwOnnxIr *ir, const TwNode *node, const TwOnnxExportRule *rule)
{
  const bool axis_is_last = tw_node_is (node, "ConcatV2");
  const TwInputs values = { node->n_inputs - 1, node->inputs + !axis_is_last };
  const TwDataFormat layout = tw_onnx_ir_select_layout (ir, values);
  const int axis = read_axis (ir, node, axis_is_last ? values.count : 0, node->outputs[0].shape.rank);
  g_autofree const TwOnnxIrValue **operands = g_new (const TwOnnxIrValue *, (guint) values.count);

  for (int i = 0; i < values.count; i++)
    operands[i] = tw_onnx_ir_get_input (ir, values.outputs[i], layout);
  tw_onnx_ir_set_output (ir, 0,
                         tw_onnx_ir_add (ir, "Concat", (TwOnnxIrValueList) { values.count, operands },
                                         build_axis_attr (tw_data_format_get_axis (layout, axis))),
                         layout);
}

static void
translate_pack (TwOnnxIr *ir, const TwNode *node, const TwOnnxExportRule *rule)
{
  const int64_t axis = tw_attr_int (node->attrs, "axis");
  const TwOnnxIrValue *const axes = add_vector (ir, TW_SHAPE (axis));
  g_autofree const TwOnnxIrValue **operands = g_new (const TwOnnxIrValue *, (guint) node->n_inputs);

  for (int i = 0; i < node->n_inputs; i++)
    operands[i] = tw_onnx_ir_add (ir, "Unsqueeze", TW_OPERANDS (get_nhwc_input (ir, node->inputs[i]), axes), NULL);
  emit_nhwc_output (ir, "Concat", (TwOnnxIrValueList) { node->n_inputs, operands }, build_axis_attr (axis));
}

static void
translate_unpack (TwOnnxIr *ir, const TwNode *node, const TwOnnxExportRule *rule)
{
  const TwOnnxIrValue *const x = get_nhwc_input (ir, node->inputs[0]);

  for (int i = 0; i < node->n_outputs; i++)
    tw_onnx_ir_set_output (ir, i,
                           tw_onnx_ir_add (ir, "Gather", TW_OPERANDS (x, tw_onnx_ir_add_scalar (ir, TW_INT64, i)),
                                           build_axis_attr (tw_attr_int (node->attrs, "axis"))),
                           TW_FORMAT_NHWC);
}

static void
translate_split (TwOnnxIr *ir, const TwNode *node, const TwOnnxExportRule *rule)
{
  const bool is_even = tw_node_is (node, "Split");
  const TwOutput input = node->inputs[is_even ? 1 : 0];
  const TwDataFormat layout = tw_onnx_ir_get_layout (ir, input);
  const int axis = read_axis (ir, node, is_even ? 0 : 2, tw_output_get_static_shape (input)->rank);
  g_autofree int64_t *sizes = g_new (int64_t, (guint) node->n_outputs);

  for (int i = 0; i < node->n_outputs; i++)
    if ((sizes[i] = tw_shape_dim (&node->outputs[i].shape, axis)) == TW_UNKNOWN)
      tw_set_dynamic_shape_error (&ir->error, node, ir->target);

  const TwOnnxIrValue *const x = tw_onnx_ir_get_input (ir, input, layout);
  const TwOnnxIrNode *const split =
      tw_onnx_ir_add_node (ir, "Split", TW_OPERANDS (x, tw_onnx_ir_add_vector (ir, TW_INT64, node->n_outputs, sizes)),
                           build_axis_attr (tw_data_format_get_axis (layout, axis)), node->n_outputs);
  for (int i = 0; i < node->n_outputs; i++)
    tw_onnx_ir_set_output (ir, i, split->outputs->pdata[i], layout);
}

/* Tensorwalk lists (before, after) per axis. ONNX lists all begin paddings, then all end paddings. */
static void
translate_pad (TwOnnxIr *ir, const TwNode *node, const TwOnnxExportRule *rule)
{
  const TwTensor *const paddings = tw_require_constant (&ir->error, node, 1, ir->target);
  const TwDataFormat layout = tw_onnx_ir_get_layout (ir, node->inputs[0]);
  const bool mirrors = tw_node_is (node, "MirrorPad");
  const int rank = paddings != NULL ? (int) paddings->size / 2 : 0;
  int64_t pads[2 * TW_MAX_RANK] = {};
  int64_t max_padding = 0;

  for (int i = 0; i < 2 * rank; i++)
    {
      pads[i % 2 * rank + tw_data_format_get_axis (layout, i / 2)] = tw_tensor_get_integer (paddings, i);
      max_padding = MAX (max_padding, tw_tensor_get_integer (paddings, i));
    }

  /* SYMMETRIC padding of width 1 equals edge padding. */
  const bool repeats_edge = mirrors && tw_attr_is (node->attrs, "mode", "SYMMETRIC");
  if (repeats_edge && max_padding > 1)
    tw_set_unsupported_op_error (&ir->error, node, "MirrorPad(mode=SYMMETRIC)", ir->target);

  const TwOnnxIrValue *const x = tw_onnx_ir_get_input (ir, node->inputs[0], layout);
  const TwOnnxIrValue *const pad_value = node->n_inputs > 2 ? get_nhwc_input (ir, node->inputs[2]) : NULL;
  json_t *attrs = mirrors ? json_pack ("{ss}", "mode", repeats_edge ? "edge" : "reflect") : NULL;
  tw_onnx_ir_set_output (
      ir, 0,
      tw_onnx_ir_add (ir, "Pad", TW_OPERANDS (x, tw_onnx_ir_add_vector (ir, TW_INT64, 2 * rank, pads), pad_value),
                      attrs),
      layout);
}

/* The inputs of ONNX's Slice, and the axes to squeeze and unsqueeze after it. */
typedef struct
{
  TwShape starts, ends, axes, steps, removed, added;
} SliceInputs;

static void
append_value (TwShape *vector, int64_t value)
{
  vector->dims[vector->rank++] = value;
}

static SliceInputs
build_slice_inputs (const GArray *slices)
{
  SliceInputs slice_inputs = {};
  int axis = 0;

  for (int i = 0; i < (int) slices->len; i++)
    {
      const TwSliceSpec *const slice = &g_array_index (slices, TwSliceSpec, i);

      if (slice->kind == TW_SLICE_NEW_AXIS)
        {
          append_value (&slice_inputs.added, i - slice_inputs.removed.rank);
          continue;
        }
      if (!tw_slice_is_full_range (slice))
        {
          const int64_t default_start = slice->step > 0 ? 0 : -1;
          const int64_t default_end = slice->step > 0 ? INT64_MAX : INT64_MIN;

          append_value (&slice_inputs.starts, slice->has_start ? slice->start : default_start);
          append_value (&slice_inputs.ends, slice->has_end ? slice->end : default_end);
          append_value (&slice_inputs.axes, axis);
          append_value (&slice_inputs.steps, slice->step);
        }
      if (slice->kind == TW_SLICE_INDEX)
        append_value (&slice_inputs.removed, axis);
      axis++;
    }
  return slice_inputs;
}

static void
translate_slice (TwOnnxIr *ir, const TwNode *node, const TwOnnxExportRule *rule)
{
  g_autoptr (GArray) slices = tw_node_list_slices (node, ir->target, &ir->error);

  if (slices == NULL)
    return;

  SliceInputs slice_inputs = build_slice_inputs (slices);
  const TwDataFormat layout = slice_inputs.removed.rank + slice_inputs.added.rank == 0
                                  ? tw_onnx_ir_get_layout (ir, node->inputs[0])
                                  : TW_FORMAT_NHWC;
  const TwOnnxIrValue *x = tw_onnx_ir_get_input (ir, node->inputs[0], layout);

  for (int i = 0; i < slice_inputs.axes.rank; i++)
    slice_inputs.axes.dims[i] = tw_data_format_get_axis (layout, (int) slice_inputs.axes.dims[i]);
  if (slice_inputs.axes.rank > 0)
    x = tw_onnx_ir_add (ir, "Slice",
                        TW_OPERANDS (x, add_vector (ir, slice_inputs.starts), add_vector (ir, slice_inputs.ends),
                                     add_vector (ir, slice_inputs.axes), add_vector (ir, slice_inputs.steps)),
                        NULL);
  if (slice_inputs.removed.rank > 0)
    x = tw_onnx_ir_add (ir, "Squeeze", TW_OPERANDS (x, add_vector (ir, slice_inputs.removed)), NULL);
  if (slice_inputs.added.rank > 0)
    x = tw_onnx_ir_add (ir, "Unsqueeze", TW_OPERANDS (x, add_vector (ir, slice_inputs.added)), NULL);
  tw_onnx_ir_set_output (ir, 0, x, layout);
}

static void
translate_gather (TwOnnxIr *ir, const TwNode *node, const TwOnnxExportRule *rule)
{
  const int axis = node->n_inputs > 2 ? read_axis (ir, node, 2, tw_output_get_static_shape (node->inputs[0])->rank) : 0;
  const TwDataFormat layout = tw_output_get_static_shape (node->inputs[1])->rank == 1
                                  ? tw_onnx_ir_get_layout (ir, node->inputs[0])
                                  : TW_FORMAT_NHWC;
  const TwOnnxIrValue *const x = tw_onnx_ir_get_input (ir, node->inputs[0], layout);

  if (tw_attr_int (node->attrs, "batch_dims") != 0)
    tw_set_unsupported_op_error (&ir->error, node, "Gather(batch_dims)", ir->target);
  tw_onnx_ir_set_output (ir, 0,
                         tw_onnx_ir_add (ir, "Gather",
                                         TW_OPERANDS (x, tw_onnx_ir_get_index_input (ir, node->inputs[1])),
                                         build_axis_attr (tw_data_format_get_axis (layout, axis))),
                         layout);
}

/* For ops with a tensor and a size vector. Only Fill has the vector first. */
static void
translate_broadcast (TwOnnxIr *ir, const TwNode *node, const TwOnnxExportRule *rule)
{
  const int shape_input = tw_node_is (node, "Fill") ? 0 : 1;
  const TwOnnxIrValue *const x = get_nhwc_input (ir, node->inputs[1 - shape_input]);

  emit_nhwc_output (ir, rule->onnx_op, TW_OPERANDS (x, tw_onnx_ir_get_index_input (ir, node->inputs[shape_input])),
                    NULL);
}

static void
translate_range (TwOnnxIr *ir, const TwNode *node, const TwOnnxExportRule *rule)
{
  emit_nhwc_output (ir, rule->op,
                    TW_OPERANDS (get_nhwc_input (ir, node->inputs[0]), get_nhwc_input (ir, node->inputs[1]),
                                 get_nhwc_input (ir, node->inputs[2])),
                    NULL);
}

static void
translate_shape (TwOnnxIr *ir, const TwNode *node, const TwOnnxExportRule *rule)
{
  const TwDataFormat layout = tw_onnx_ir_get_layout (ir, node->inputs[0]);
  const TwOnnxIrValue *const x = tw_onnx_ir_get_input (ir, node->inputs[0], layout);
  const TwOnnxIrValue *sizes = tw_onnx_ir_add (ir, rule->op, TW_OPERANDS (x), NULL);

  if (layout == TW_FORMAT_NCHW && tw_node_is (node, "Shape"))
    sizes =
        tw_onnx_ir_add (ir, "Gather", TW_OPERANDS (sizes, add_vector (ir, TW_SHAPE (0, 2, 3, 1))), build_axis_attr (0));
  tw_onnx_ir_set_output (ir, 0, tw_onnx_ir_cast (ir, sizes, TW_INT64, node->outputs[0].dtype), TW_FORMAT_NHWC);
}

const TwOnnxExportRule tw_onnx_export_rules_array[] = {
  { "Reshape", translate_reshape },
  { "Squeeze", translate_reshape },
  { "ExpandDims", translate_reshape },
  { "Transpose", translate_transpose },
  { "Concat", translate_concat },
  { "ConcatV2", translate_concat },
  { "Pack", translate_pack },
  { "Unpack", translate_unpack },
  { "Split", translate_split },
  { "SplitV", translate_split },
  { "Pad", translate_pad },
  { "PadV2", translate_pad },
  { "MirrorPad", translate_pad },
  { "Slice", translate_slice },
  { "StridedSlice", translate_slice },
  { "Gather", translate_gather },
  { "GatherV2", translate_gather },
  { "Tile", translate_broadcast, "Tile" },
  { "BroadcastTo", translate_broadcast, "Expand" },
  { "Fill", translate_broadcast, "Expand" },
  { "Range", translate_range },
  { "Shape", translate_shape },
  { "Size", translate_shape },
  {},
};
