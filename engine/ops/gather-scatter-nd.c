/* Ops that address elements by coordinate vectors: Where, GatherNd and ScatterNd. */
#include "engine/ops/data-movement.h"
#include "engine/ops/index-arguments.h"

static bool
is_true (const TwTensor *tensor, int64_t index)
{
  return tw_tensor_get_complex (tensor, index) != 0;
}

static bool
where_infer (TwOpContext *context)
{
  const TwTensor *const condition = context->in[0].value;
  int64_t count = condition != NULL ? 0 : TW_UNKNOWN;

  for (int64_t i = 0; condition != NULL && i < condition->size; i++)
    count += is_true (condition, i);
  context->out[0].dtype = TW_INT64;
  context->out[0].shape = TW_SHAPE (count, context->in[0].shape.rank);
  return true;
}

static bool
where_compute (TwOpContext *context)
{
  const TwTensor *const condition = context->in[0].value;
  int64_t *row = tw_op_context_get_output (context, 0);

  for (int64_t i = 0; i < condition->size; i++)
    if (is_true (condition, i))
      {
        tw_shape_unravel (&condition->shape, i, row);
        row += condition->shape.rank;
      }
  return true;
}

static double
select_second_operand (const TwOpContext *context, const double *operands, int n_operands)
{
  return operands[1];
}

/* The terms are the true element and its coordinate. */
static void
where_explain (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  const TwShape *const shape = &context->in[0].shape;
  const int64_t *const rows = tw_op_context_get_output (context, 0);

  explanation->combine = TW_COMBINE_FUNCTION;
  explanation->formula = select_second_operand;
  tw_explain_element (explanation, 0, tw_shape_ravel (shape, rows + index - index % shape->rank));
  tw_explain_constant (explanation, (double) rows[index]);
}

/* GatherNd takes its indices second, and ScatterNd takes them first. */
static int
get_indices_input (const TwOpContext *context)
{
  return tw_node_is (context->node, "GatherNd") ? 1 : 0;
}

static bool
require_indices_in_bounds (const TwOpContext *context, const TwShape *from, int depth)
{
  const TwTensor *const indices = context->in[get_indices_input (context)].value;

  for (int64_t i = 0; indices != NULL && depth > 0 && i < indices->size; i++)
    {
      const int64_t position = tw_tensor_get_integer (indices, i);
      const int axis = (int) (i % depth);

      if (position < 0 || (from->dims[axis] != TW_UNKNOWN && position >= from->dims[axis]))
        return tw_op_context_fail (context, _ ("%s uses index %lld on axis %d, outside the shape %s."),
                                   tw_op_context_get_name (context), (long long) position, axis,
                                   tw_shape_format (from).text);
    }
  return true;
}

/* Each row of the indices gives the leading coordinates, and is replaced by the remaining axes of "from". */
static bool
gather_nd_infer_shape (const TwOpContext *context, const TwShape *from, TwShape *to)
{
  const TwShape *const indices = &context->in[get_indices_input (context)].shape;
  const int64_t depth = indices->rank == 0 ? INT64_MAX : tw_shape_dim (indices, -1);

  if (from->rank == TW_UNKNOWN || depth == TW_UNKNOWN)
    return true;
  if (depth > from->rank)
    return tw_op_context_fail (context, _ ("%s needs rows of coordinates into the shape %s, but %s has shape %s."),
                               tw_op_context_get_name (context), tw_shape_format (from).text,
                               tw_op_context_get_source_name (context, get_indices_input (context)),
                               tw_shape_format (indices).text);
  *to = *indices;
  to->rank--;
  for (int axis = (int) depth; axis < from->rank; axis++)
    if (!tw_indices_insert_axis (context, to, to->rank, from->dims[axis]))
      return false;
  return require_indices_in_bounds (context, from, (int) depth);
}

static TwSourceRange
gather_nd_find_source (const TwCopyContext *copy, int64_t index)
{
  const int input = get_indices_input (copy->context);
  const int depth = (int) tw_shape_dim (&copy->context->in[input].shape, -1);
  const int64_t slice_size = tw_copy_context_get_stride (&copy->input_shape, depth - 1);
  int64_t coordinates[TW_MAX_RANK] = {};

  for (int axis = 0; axis < depth; axis++)
    coordinates[axis] = tw_indices_get (copy->context, input, index / slice_size * depth + axis);
  return (TwSourceRange) { 0, tw_shape_ravel (&copy->input_shape, coordinates) + index % slice_size,
                           slice_size - index % slice_size, 1 };
}

static void
gather_nd_gradient (TwBackprop *backprop)
{
  const TwOutput shape = tw_backprop_build (backprop, "Shape", tw_backprop_get_input (backprop, 0));
  const TwOutput indices = tw_backprop_get_input (backprop, 1);

  tw_backprop_accumulate (
      backprop, 0,
      tw_backprop_build (backprop, "ScatterNd", indices, tw_backprop_get_output_gradient (backprop, 0), shape));
}

static bool
scatter_nd_infer (TwOpContext *context)
{
  TwShape updates_shape = TW_SHAPE_UNKNOWN;

  return tw_op_context_read_shape_input (context, 2, &context->out[0].shape, NULL)
         && gather_nd_infer_shape (context, &context->out[0].shape, &updates_shape)
         && tw_indices_require_shape (context, 1, &updates_shape);
}

static void
scatter_nd_gradient (TwBackprop *backprop)
{
  const TwOutput indices = tw_backprop_get_input (backprop, 0);

  tw_backprop_accumulate (
      backprop, 1, tw_backprop_build (backprop, "GatherNd", tw_backprop_get_output_gradient (backprop, 0), indices));
}

static const TwDataMovementRule gather_nd_rule = { gather_nd_find_source, .infer_shape = gather_nd_infer_shape };

const TwOp tw_ops_gather_scatter_nd[] = {
  {
      .name = "Where",
      .category = TW_CATEGORY_ARRAY,
      .title = N_ ("Where"),
      .summary = N_ ("Lists the coordinates of all elements that are true or not zero, one row for each."),
      .formula = N_ ("y[k] = the coordinates of the k-th true element"),
      .example = "input=[[true,false],[true,true]]",
      .inputs = TW_PORTS ({ "input" }),
      .types = TW_NUMBERS | TW_BOOLS,
      .outputs = TW_NAMES ("index"),
      .flags = TW_OP_PRESERVES_DTYPES,
      .infer = where_infer,
      .compute = where_compute,
      .explain = where_explain,
  },
  {
      .name = "GatherNd",
      .category = TW_CATEGORY_ARRAY,
      .title = N_ ("Gather ND"),
      .summary = N_ ("Picks one element for each row of coordinates. A shorter row picks a whole slice."),
      .formula = "y[k] = x[indices[k, 0], indices[k, 1], …]",
      .example = "params=[[1.0,2,3],[4,5,6]] indices=[[0,2],[1,0],[0,2]]",
      .inputs = TW_PORTS ({ "params" }, { "indices", TW_INDICES }),
      .types = TW_ANY_TYPE,
      .infer = tw_copy_context_infer,
      .gradient = gather_nd_gradient,
      TW_DATA_MOVEMENT (&gather_nd_rule),
  },
  {
      .name = "ScatterNd",
      .category = TW_CATEGORY_ARRAY,
      .title = N_ ("Scatter ND"),
      .summary = N_ ("Starts from zeros of the given shape, and adds each update at its row of coordinates."),
      .formula = "y[indices[k, 0], indices[k, 1], …] += updates[k]",
      .example = "indices=[[0,2],[1,0],[0,2]] updates=[1.0,2,4] shape=[2,3]",
      .inputs = TW_PORTS ({ "indices", TW_INDICES }, { "updates" }, { "shape", TW_INDICES }),
      .types = TW_NUMBERS,
      .infer = scatter_nd_infer,
      .gradient = scatter_nd_gradient,
      TW_DATA_MOVEMENT_GRADIENT (&gather_nd_rule),
  },
  {},
};
