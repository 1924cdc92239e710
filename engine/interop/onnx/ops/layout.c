/* Converts between the file's axis order and the internal layout of tensors. */
#include "engine/interop/onnx/ops/lowering-context.h"

TwOutput
tw_onnx_convert_layout (TwOnnxNode *node, TwOnnxValue value, TwDataLayout layout)
{
  int64_t axes[4];

  if (value.layout == layout)
    return value.output;
  for (int axis = 0; axis < 4; axis++)
    axes[axis] = tw_data_layout_get_internal_axis (value.layout, tw_data_layout_get_file_axis (layout, axis));
  return tw_onnx_add (node, "Transpose", value.output, tw_onnx_add_vector (node, 4, axes));
}

TwOutput
tw_onnx_get_native_input (TwOnnxNode *node, int input)
{
  return tw_onnx_convert_layout (node, node->in[input], TW_DATA_LAYOUT_NATIVE);
}

/* Returns the internal axis for each of the file's axes. */
static TwOutput
list_internal_axes (TwOnnxNode *node, TwDataLayout layout, int rank)
{
  int64_t axes[TW_MAX_RANK];

  for (int axis = 0; axis < rank; axis++)
    axes[axis] = tw_data_layout_get_internal_axis (layout, axis);
  return tw_onnx_add_vector (node, rank, axes);
}

TwOutput
tw_onnx_get_native_shape (TwOnnxNode *node, TwOnnxValue value)
{
  const TwOutput sizes = tw_onnx_get_shape (node, value.output);

  return value.layout == TW_DATA_LAYOUT_NATIVE
             ? sizes
             : tw_onnx_gather (node, sizes, list_internal_axes (node, value.layout, 4), 0);
}

/* Converts an operand of rank 4 or less so that it broadcasts against NHWC feature maps. */
static TwOutput
align_to_nhwc (TwOnnxNode *node, TwOnnxValue value)
{
  const TwShape *const shape = &tw_onnx_get_info (value.output)->shape;
  const int64_t element_count = tw_shape_size (shape);

  if (value.layout == TW_DATA_LAYOUT_NHWC || element_count == 1)
    return value.output;
  if (value.layout == TW_DATA_LAYOUT_NATIVE && element_count > 0 && shape->rank >= 3
      && element_count == tw_shape_dim (shape, -3))
    return tw_onnx_add (node, "Reshape", value.output,
                        tw_onnx_add_vector_of (node, element_count)); /* one for each channel */
  for (int rank = shape->rank; rank < 4; rank++)
    value.output = tw_onnx_add (node, "ExpandDims", value.output, tw_onnx_add_integer (node, 0));
  return tw_onnx_convert_layout (node, value, TW_DATA_LAYOUT_NHWC);
}

TwDataLayout
tw_onnx_align_inputs (TwOnnxNode *node)
{
  bool has_nhwc_input = false;
  bool all_ranks_compatible = true;

  for (int i = 0; i < node->n_in; i++)
    {
      const int rank = tw_onnx_get_info (node->in[i].output)->shape.rank;

      has_nhwc_input = has_nhwc_input || node->in[i].layout == TW_DATA_LAYOUT_NHWC;
      all_ranks_compatible = all_ranks_compatible && rank != TW_UNKNOWN && rank <= 4;
    }

  const TwDataLayout layout = has_nhwc_input && all_ranks_compatible ? TW_DATA_LAYOUT_NHWC : TW_DATA_LAYOUT_NATIVE;
  for (int i = 0; i < node->n_in; i++)
    node->in[i] = (TwOnnxValue) { layout == TW_DATA_LAYOUT_NHWC ? align_to_nhwc (node, node->in[i])
                                                                : tw_onnx_get_native_input (node, i),
                                  layout };
  return layout;
}

int
tw_onnx_map_axis (TwOnnxNode *node, TwOnnxValue value, int64_t axis)
{
  const bool is_rank_unknown = tw_onnx_get_info (value.output)->shape.rank == TW_UNKNOWN && axis >= 0;
  const int rank = is_rank_unknown ? TW_MAX_RANK : tw_onnx_require_rank (node, value.output);

  if (axis >= -rank && axis < rank)
    return tw_data_layout_get_internal_axis (value.layout, (int) (axis < 0 ? axis + rank : axis));
  tw_builder_fail (node->builder, TW_ERROR_INVALID_ARGUMENT,
                   _ ("%s uses axis %lld, which is out of range for a tensor of rank %d."),
                   node->layer_context->item->name, (long long) axis, rank);
  return 0;
}

/* The table is duplicated: once for the axes from −rank, and once for those from 0. */
TwOutput
tw_onnx_map_axes (TwOnnxNode *node, TwDataLayout layout, int rank, TwOutput axes)
{
  const TwOutput table = list_internal_axes (node, layout, rank);

  return tw_onnx_gather (node, tw_onnx_concat (node, table, table), tw_onnx_apply_scalar (node, "Add", axes, rank), 0);
}

/* Each axis gets the 1-based index of its value, or else 0. Gather preserves the known elements of a partly known
 * vector. */
TwOutput
tw_onnx_scatter_to_axes (TwOnnxNode *node, TwOutput values, TwOutput axes, int rank, TwOutput default_value)
{
  const TwOutput value_numbers =
      tw_onnx_add_range (node, 1, tw_onnx_apply_scalar (node, "Add", tw_onnx_get_dim (node, values, 0), 1));
  const TwOutput gather_indices =
      tw_onnx_add (node, "UnsortedSegmentSum", value_numbers, axes, tw_onnx_add_integer (node, rank));

  return tw_onnx_gather (node, tw_onnx_concat (node, tw_onnx_append_axes (node, default_value, 1), values),
                         gather_indices, 0);
}
