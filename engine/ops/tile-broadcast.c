/* Tile and broadcast ops, and their gradient ops. */
#include "engine/ops/data-movement.h"
#include "engine/ops/index-arguments.h"

static bool
tile_infer_shape (const TwOpContext *context, const TwShape *from, TwShape *to)
{
  TwIndexList multiples;

  *to = *from;
  if (!tw_indices_read_per_axis (context, 1, to, &multiples))
    return false;
  for (int axis = 0; axis < to->rank; axis++)
    {
      if (multiples.known[axis] && multiples.values[axis] < 0)
        return tw_op_context_fail (context, _ ("%s needs a count from %s, and a count cannot be %lld."),
                                   tw_op_context_get_name (context), tw_op_context_get_source_name (context, 1),
                                   (long long) multiples.values[axis]);
      if (!tw_indices_multiply (context, to->dims[axis], multiples.known[axis] ? multiples.values[axis] : TW_UNKNOWN,
                                &to->dims[axis]))
        return false;
    }
  return true;
}

static TwSourceRange
tile_find_source (const TwCopyContext *copy, int64_t index)
{
  const int last = copy->input_shape.rank - 1;
  int64_t coordinates[TW_MAX_RANK];

  tw_shape_unravel (&copy->output_shape, index, coordinates);
  for (int axis = 0; axis <= last; axis++)
    coordinates[axis] %= copy->input_shape.dims[axis];
  return (TwSourceRange) { 0, tw_shape_ravel (&copy->input_shape, coordinates),
                           last < 0 ? 1 : copy->input_shape.dims[last] - coordinates[last], 1 };
}

static bool
broadcast_to_infer (TwOpContext *context)
{
  const TwShape *const from = &context->in[0].shape;
  TwShape *const to = &context->out[0].shape;

  if (!tw_op_context_read_shape_input (context, 1, to, NULL))
    return false;
  for (int axis_from_end = 1; to->rank != TW_UNKNOWN && axis_from_end <= from->rank; axis_from_end++)
    if (axis_from_end > to->rank
        || (tw_shape_dim (from, -axis_from_end) != 1
            && !tw_dim_merge (tw_shape_dim (from, -axis_from_end), tw_shape_dim (to, -axis_from_end), NULL)))
      return tw_op_context_fail (
          context,
          _ ("%s cannot broadcast the shape %s of %s to %s. Counting from the last axis, sizes must be equal or 1."),
          tw_op_context_get_name (context), tw_shape_format (from).text, tw_op_context_get_source_name (context, 0),
          tw_shape_format (to).text);
  return true;
}

/* The stride of a new or broadcast axis remains 0. */
static void
broadcast_to_prepare (TwCopyContext *copy)
{
  const int new_axes = copy->output_shape.rank - copy->input_shape.rank;

  for (int axis = 0; axis < copy->input_shape.rank; axis++)
    if (copy->input_shape.dims[axis] != 1)
      copy->strides[new_axes + axis] = tw_copy_context_get_stride (&copy->input_shape, axis);
}

static void
broadcast_to_gradient (TwBackprop *backprop)
{
  const TwOutput input = tw_backprop_get_input (backprop, 0);

  tw_backprop_accumulate (
      backprop, 0, tw_backprop_build (backprop, "Unbroadcast", tw_backprop_get_output_gradient (backprop, 0), input));
}

/* Lists the axes of the broadcast result along which the operand has size 1 or is absent, and returns their count. */
static int
list_broadcast_axes (const TwShape operands[2], int operand_index, int64_t *axes)
{
  const int rank = MAX (operands[0].rank, operands[1].rank);
  const TwShape *const operand = &operands[operand_index];
  int count = 0;

  if (tw_shape_equal (&operands[0], &operands[1]))
    return 0;
  for (int axis = 0; axis < rank; axis++)
    if (rank - axis > operand->rank || tw_shape_dim (operand, axis - rank) == 1)
      axes[count++] = axis;
  return count;
}

static bool
read_operands (const TwOpContext *context, TwShape operands[2], TwShape *result)
{
  if (!tw_op_context_read_shape_input (context, 0, &operands[0], NULL)
      || !tw_op_context_read_shape_input (context, 1, &operands[1], NULL))
    return false;
  return tw_shape_broadcast (&operands[0], &operands[1], result)
         || tw_op_context_fail (context,
                                _ ("%s cannot broadcast the shape %s of %s with the shape %s of %s. Counting from the "
                                   "last axis, sizes must be equal or 1."),
                                tw_op_context_get_name (context), tw_shape_format (&operands[0]).text,
                                tw_op_context_get_source_name (context, 0), tw_shape_format (&operands[1]).text,
                                tw_op_context_get_source_name (context, 1));
}

static bool
broadcast_gradient_args_infer (TwOpContext *context)
{
  TwShape operands[2];
  TwShape result;
  int64_t axes[TW_MAX_RANK];

  if (!read_operands (context, operands, &result))
    return false;

  const bool known = tw_shape_is_known (&operands[0]) && tw_shape_is_known (&operands[1]);
  for (int i = 0; i < 2; i++)
    context->out[i].shape = TW_SHAPE (known ? list_broadcast_axes (operands, i, axes) : TW_UNKNOWN);
  return true;
}

static bool
broadcast_gradient_args_compute (TwOpContext *context)
{
  TwShape operands[2];
  TwShape result;

  if (!read_operands (context, operands, &result))
    return false;
  for (int i = 0; i < 2; i++)
    list_broadcast_axes (operands, i, tw_op_context_get_output (context, i));
  return true;
}

static bool
broadcast_shape_infer (TwOpContext *context)
{
  TwShape operands[2];
  TwShape result;

  if (!read_operands (context, operands, &result))
    return false;
  context->out[0].shape = TW_SHAPE (result.rank);
  return true;
}

static bool
broadcast_shape_compute (TwOpContext *context)
{
  TwShape operands[2];
  TwShape result;

  if (!read_operands (context, operands, &result))
    return false;
  for (int axis = 0; axis < result.rank; axis++)
    tw_tensor_set_integer (context->out[0].value, axis, result.dims[axis]);
  return true;
}

static const TwDataMovementRule tile_rule = { tile_find_source, .infer_shape = tile_infer_shape,
                                              .gradient_op = "TileGrad" };
static const TwDataMovementRule broadcast_to_rule = { tw_copy_context_find_strided_source, broadcast_to_prepare };

const TwOp tw_ops_tile[] = {
  {
      .name = "Tile",
      .traits = TW_TRAIT_MIXES_AXES,
      .category = TW_CATEGORY_ARRAY,
      .title = N_ ("Tile"),
      .summary = N_ ("Repeats the whole tensor a given number of times along each axis, like tiles on a floor."),
      .formula = "y[i] = x[i mod n]",
      .example = "input=[[1.0,2],[3,4]] multiples=[1,2]",
      .inputs = TW_PORTS ({ "input" }, { "multiples", TW_INDICES }),
      .types = TW_ANY_TYPE,
      .infer = tw_copy_context_infer,
      .gradient = tw_copy_context_gradient,
      TW_DATA_MOVEMENT (&tile_rule),
  },
  {
      .name = "BroadcastTo",
      .category = TW_CATEGORY_ARRAY,
      .title = N_ ("Broadcast To"),
      .summary = N_ ("Broadcasts a tensor to a larger shape by repeating it along new axes and axes of size 1."),
      .formula = "y[i, j] = x[j]",
      .example = "input=[1.0,2,3] shape=[2,3]",
      .inputs = TW_PORTS ({ "input" }, { "shape", TW_INDICES }),
      .types = TW_ANY_TYPE,
      .infer = broadcast_to_infer,
      .gradient = broadcast_to_gradient,
      TW_DATA_MOVEMENT (&broadcast_to_rule),
  },
  {
      .name = "BroadcastArgs",
      .category = TW_CATEGORY_ARRAY,
      .title = N_ ("Broadcast Shape"),
      .summary = N_ ("Computes the shape that two tensors of the given shapes would have after broadcasting."),
      .formula = N_ ("r[i] = s₀[i] unless that is 1 or missing, else s₁[i]"),
      .example = "s0=[2,3,1] s1=[3,4]",
      .inputs = TW_PORTS ({ "s0" }, { "s1" }),
      .types = TW_INDICES,
      .outputs = TW_NAMES ("r0"),
      .infer = broadcast_shape_infer,
      .compute = broadcast_shape_compute,
      .explain = tw_explain_nothing,
  },
  {
      .name = "TileGrad",
      .gradient_of = "Tile",
      .category = TW_CATEGORY_GRADIENT,
      .title = N_ ("Tile Gradient"),
      .summary = N_ ("Sums the gradients of all the copies of each element."),
      .formula = "dx[i] = Σₖ dy[k · n + i]",
      .example = "shape=[2] multiples=[2] dy=[0.5,-1,2,3]",
      .inputs = TW_PORTS ({ "shape", TW_INDICES }, { "multiples", TW_INDICES }, { "dy" }),
      .types = TW_NUMBERS,
      .infer = tw_copy_context_grad_infer,
      TW_DATA_MOVEMENT_GRADIENT (&tile_rule),
  },
  {
      .name = "BroadcastGradientArgs",
      .category = TW_CATEGORY_GRADIENT,
      .title = N_ ("Broadcast Gradient Axes"),
      .summary = N_ ("Computes from two shapes along which axes broadcasting stretches each of them. A gradient "
                     "must be summed along those."),
      .formula = N_ ("rₖ = the axes where sₖ is 1 or missing"),
      .example = "s0=[2,3,1] s1=[3,4]",
      .inputs = TW_PORTS ({ "s0" }, { "s1" }),
      .types = TW_INDICES,
      .outputs = TW_NAMES ("r0", "r1"),
      .infer = broadcast_gradient_args_infer,
      .compute = broadcast_gradient_args_compute,
      .explain = tw_explain_nothing,
  },
  {},
};
