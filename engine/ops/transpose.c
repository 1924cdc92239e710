/* Ops that permute or reverse axes. */
#include "engine/ops/data-movement.h"
#include "engine/ops/index-arguments.h"

/* If the input is known, it must contain each integer below its length exactly once. */
static bool
require_permutation (const TwOpContext *context, int input)
{
  const TwTensor *const permutation = context->in[input].value;
  g_autofree bool *seen = permutation != NULL ? g_new0 (bool, permutation->size) : NULL;

  for (int64_t i = 0; permutation != NULL && i < permutation->size; i++)
    {
      const int64_t value = tw_tensor_get_integer (permutation, i);

      if (value < 0 || value >= permutation->size || seen[value])
        return tw_op_context_fail (
            context, _ ("%s needs a permutation of 0 to %lld, but %s has the repeated or out-of-range value %lld."),
            tw_op_context_get_name (context), (long long) permutation->size - 1,
            tw_op_context_get_source_name (context, input), (long long) value);
      seen[value] = true;
    }
  return true;
}

static bool
transpose_infer (TwOpContext *context)
{
  TwShape from = context->in[0].shape;
  TwIndexList permutation;

  if (!tw_indices_read_per_axis (context, 1, &from, &permutation) || !require_permutation (context, 1))
    return false;
  context->out[0].shape = tw_shape_from_rank (from.rank);
  for (int axis = 0; permutation.is_fully_known && axis < from.rank; axis++)
    context->out[0].shape.dims[axis] = from.dims[permutation.values[axis]];
  return true;
}

static void
transpose_prepare (TwCopyContext *copy)
{
  for (int axis = 0; axis < copy->output_shape.rank; axis++)
    copy->strides[axis] =
        tw_copy_context_get_stride (&copy->input_shape, (int) tw_indices_get (copy->context, 1, axis));
}

static void
transpose_gradient (TwBackprop *backprop)
{
  const TwOutput inverse = tw_backprop_build (backprop, "InvertPermutation", tw_backprop_get_input (backprop, 1));

  tw_backprop_accumulate (
      backprop, 0, tw_backprop_build (backprop, "Transpose", tw_backprop_get_output_gradient (backprop, 0), inverse));
}

static bool
invert_infer (TwOpContext *context)
{
  return tw_op_context_require_rank (context, 0, 1, &context->out[0].shape) && require_permutation (context, 0);
}

static bool
invert_compute (TwOpContext *context)
{
  for (int64_t i = 0; i < context->out[0].value->size; i++)
    tw_tensor_set_integer (context->out[0].value, tw_indices_get (context, 0, i), i);
  return true;
}

/* The index of operands[0] among the remaining operands. */
static double
find_operand_index (const TwOpContext *context, const double *operands, int n_operands)
{
  int index = 0;

  while (index + 2 < n_operands && operands[index + 1] != operands[0])
    index++;
  return index;
}

static void
invert_explain (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  explanation->combine = TW_COMBINE_FUNCTION;
  explanation->formula = find_operand_index;
  tw_explain_constant (explanation, (double) index);
  for (int64_t i = 0; i < context->in[0].value->size; i++)
    tw_explain_element (explanation, 0, i);
}

static bool
reverse_infer (TwOpContext *context)
{
  const int rank = context->in[0].shape.rank;
  bool seen[TW_MAX_RANK] = { false };
  TwIndexList axes;

  if (!tw_indices_read (context, 1, 1, &axes))
    return false;
  for (int i = 0; axes.is_fully_known && rank != TW_UNKNOWN && i < axes.length; i++)
    {
      int axis = 0;

      if (!tw_op_context_require_axis (context, axes.values[i], rank, &axis))
        return false;
      if (seen[axis])
        return tw_op_context_fail (context, _ ("%s names axis %d twice."), tw_op_context_get_name (context), axis);
      seen[axis] = true;
    }
  return tw_infer_same_shape (context);
}

/* A reversed axis starts at its last element and has a negative stride. */
static void
reverse_prepare (TwCopyContext *copy)
{
  tw_copy_context_init_strides (copy);
  for (int64_t i = 0; i < copy->context->in[1].value->size; i++)
    {
      tw_op_context_require_axis (copy->context, tw_indices_get (copy->context, 1, i), copy->input_shape.rank,
                                  &copy->axis);
      copy->start_index += (copy->input_shape.dims[copy->axis] - 1) * copy->strides[copy->axis];
      copy->strides[copy->axis] *= -1;
    }
}

static void
reverse_gradient (TwBackprop *backprop)
{
  const TwOutput axes = tw_backprop_get_input (backprop, 1);

  tw_backprop_accumulate (
      backprop, 0, tw_backprop_build (backprop, "ReverseV2", tw_backprop_get_output_gradient (backprop, 0), axes));
}

/* DepthToSpace and SpaceToDepth are inverses. Both transpose an image whose rows and columns are split into blocks:
 * [batch, block row, block column, row in the block, column in the block, channel]. */
static bool
depth_to_space_infer (TwOpContext *context)
{
  const int64_t block = tw_attr_int (context->attrs, "block_size");
  TwShape *const shape = &context->out[0].shape;

  if (!tw_op_context_require_rank (context, 0, 4, shape))
    return false;
  if (shape->dims[3] != TW_UNKNOWN && shape->dims[3] % (block * block) != 0)
    return tw_op_context_fail (context, _ ("%s needs a multiple of %lld channels, but %s has shape %s."),
                               tw_op_context_get_name (context), (long long) block * block,
                               tw_op_context_get_source_name (context, 0), tw_shape_format (shape).text);
  if (shape->dims[3] != TW_UNKNOWN)
    shape->dims[3] /= block * block;
  return tw_indices_multiply (context, shape->dims[1], block, &shape->dims[1])
         && tw_indices_multiply (context, shape->dims[2], block, &shape->dims[2]);
}

static bool
space_to_depth_infer (TwOpContext *context)
{
  const int64_t block = tw_attr_int (context->attrs, "block_size");
  TwShape *const shape = &context->out[0].shape;

  return tw_op_context_require_rank (context, 0, 4, shape) && tw_indices_divide (context, shape, 1, block)
         && tw_indices_divide (context, shape, 2, block)
         && tw_indices_multiply (context, shape->dims[3], block * block, &shape->dims[3]);
}

static void
swap_middle_axes (TwCopyContext *copy, TwShape blocked_shape)
{
  static const int axis_order[] = { 0, 1, 3, 2, 4, 5 };

  copy->output_shape = blocked_shape;
  for (int axis = 0; axis < blocked_shape.rank; axis++)
    {
      copy->output_shape.dims[axis] = blocked_shape.dims[axis_order[axis]];
      copy->strides[axis] = tw_copy_context_get_stride (&blocked_shape, axis_order[axis]);
    }
}

static void
depth_to_space_prepare (TwCopyContext *copy)
{
  const int64_t block = tw_attr_int (copy->context->attrs, "block_size");
  const int64_t *const depth_dims = copy->input_shape.dims;

  swap_middle_axes (copy,
                    TW_SHAPE (depth_dims[0], depth_dims[1], depth_dims[2], block, block, copy->output_shape.dims[3]));
}

static void
space_to_depth_prepare (TwCopyContext *copy)
{
  const int64_t block = tw_attr_int (copy->context->attrs, "block_size");
  const int64_t *const depth_dims = copy->output_shape.dims;

  swap_middle_axes (copy,
                    TW_SHAPE (depth_dims[0], depth_dims[1], block, depth_dims[2], block, copy->input_shape.dims[3]));
}

static void
space_depth_gradient (TwBackprop *backprop)
{
  const char *const inverse_op = tw_node_is (backprop->node, "DepthToSpace") ? "SpaceToDepth" : "DepthToSpace";
  const TwOutput dy = tw_backprop_get_output_gradient (backprop, 0);

  tw_backprop_accumulate (backprop, 0, tw_build_like (backprop->builder, inverse_op, TW_INPUTS (dy), backprop->node));
}

static const TwAttrSpec block_size_attrs[] = {
  { "block_size", TW_ATTR_INT, N_ ("Block Size"), .minimum = 2, .maximum = 65536 },
  {},
};

static const TwDataMovementRule depth_to_space_rule = { tw_copy_context_find_strided_source, depth_to_space_prepare };
static const TwDataMovementRule space_to_depth_rule = { tw_copy_context_find_strided_source, space_to_depth_prepare };
static const TwDataMovementRule transpose_rule = { tw_copy_context_find_strided_source, transpose_prepare };
static const TwDataMovementRule reverse_rule = { tw_copy_context_find_strided_source, reverse_prepare };

const TwOp tw_ops_transpose[] = {
  {
      .name = "Transpose",
      .traits = TW_TRAIT_LAYOUT_ONLY | TW_TRAIT_MIXES_AXES,
      .category = TW_CATEGORY_ARRAY,
      .title = N_ ("Transpose"),
      .summary = N_ ("Permutes the axes. For a matrix, [1, 0] turns the rows into columns."),
      .formula = N_ ("y[i, j] = x[j, i], for perm = [1, 0]"),
      .example = "x=[[1.0,2,3],[4,5,6]] perm=[1,0]",
      .inputs = TW_PORTS ({ "x" }, { "perm", TW_INDICES }),
      .types = TW_ANY_TYPE,
      .outputs = TW_NAMES ("y"),
      .infer = transpose_infer,
      .gradient = transpose_gradient,
      TW_DATA_MOVEMENT (&transpose_rule),
  },
  {
      .name = "InvertPermutation",
      .category = TW_CATEGORY_ARRAY,
      .title = N_ ("Invert Permutation"),
      .summary = N_ ("Computes the inverse of a permutation: the index at which each number occurs."),
      .formula = "y[x[i]] = i",
      .example = "x=[2,0,1]",
      .inputs = TW_PORTS ({ "x" }),
      .types = TW_INDICES,
      .outputs = TW_NAMES ("y"),
      .flags = TW_OP_PRESERVES_DTYPES | TW_OP_FOLDS_SHAPES,
      .infer = invert_infer,
      .compute = invert_compute,
      .explain = invert_explain,
  },
  {
      .name = "ReverseV2",
      .category = TW_CATEGORY_ARRAY,
      .title = N_ ("Reverse"),
      .summary = N_ ("Reverses the order of the elements along the given axes, as a mirror flips an image."),
      .formula = "y[i] = x[n − 1 − i]",
      .example = "tensor=[[1.0,2,3],[4,5,6]] axis=[1]",
      .inputs = TW_PORTS ({ "tensor" }, { "axis", TW_INDICES }),
      .types = TW_ANY_TYPE,
      .infer = reverse_infer,
      .gradient = reverse_gradient,
      TW_DATA_MOVEMENT (&reverse_rule),
  },
  {
      .name = "DepthToSpace",
      .category = TW_CATEGORY_ARRAY,
      .title = N_ ("Depth to Space"),
      .summary = N_ ("Rearranges the channels of each pixel into a square block of pixels, which enlarges the image."),
      .formula = "y[b·i + p, b·j + q, c] = x[i, j, (b·p + q)·C + c]",
      .example = "input=[[[[1.0,2,3,4],[5,6,7,8]]]] block_size=2",
      .inputs = TW_PORTS ({ "input" }),
      .types = TW_ANY_TYPE,
      .attrs = block_size_attrs,
      .infer = depth_to_space_infer,
      .gradient = space_depth_gradient,
      TW_DATA_MOVEMENT (&depth_to_space_rule),
  },
  {
      .name = "SpaceToDepth",
      .category = TW_CATEGORY_ARRAY,
      .title = N_ ("Space to Depth"),
      .summary = N_ ("Folds each square block of pixels into the channels of one pixel. The image gets smaller, "
                     "and nothing is lost."),
      .formula = "y[i, j, (b·p + q)·C + c] = x[b·i + p, b·j + q, c]",
      .example = "input=[[[[1.0],[2],[3],[4]],[[5],[6],[7],[8]]]] block_size=2",
      .inputs = TW_PORTS ({ "input" }),
      .types = TW_ANY_TYPE,
      .attrs = block_size_attrs,
      .infer = space_to_depth_infer,
      .gradient = space_depth_gradient,
      TW_DATA_MOVEMENT (&space_to_depth_rule),
  },
  {},
};
