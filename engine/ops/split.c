/* Ops that split one tensor into several. */
#include "engine/ops/data-movement.h"
#include "engine/ops/index-arguments.h"

/* Split takes its axis and then the tensor. SplitV takes the tensor, the sizes and the axis. */
static int
get_axis_input (const TwNode *node)
{
  return tw_node_is (node, "Split") ? 0 : 2;
}

static int
get_value_input (const TwNode *node)
{
  return tw_node_is (node, "Split") ? 1 : 0;
}

static int
count_splits (const TwOpContext *context)
{
  return (int) tw_attr_int (context->attrs, "num_split");
}

/* Sets every output's shape to the input's, with an unknown size along the axis. */
static bool
infer_common (TwOpContext *context, int *axis)
{
  TwShape shape = context->in[get_value_input (context->node)].shape;

  if (!tw_indices_read_axis (context, get_axis_input (context->node), shape.rank, axis))
    return false;
  if (*axis == TW_UNKNOWN)
    shape = tw_shape_from_rank (shape.rank);
  else
    shape.dims[*axis] = TW_UNKNOWN;
  for (int i = 0; i < context->n_out; i++)
    context->out[i].shape = shape;
  return true;
}

static bool
split_infer (TwOpContext *context)
{
  TwShape split_shape = context->in[1].shape;
  int axis = 0;

  if (!infer_common (context, &axis)
      || (axis != TW_UNKNOWN && !tw_indices_divide (context, &split_shape, axis, context->n_out)))
    return false;
  for (int i = 0; axis != TW_UNKNOWN && i < context->n_out; i++)
    context->out[i].shape = split_shape;
  return true;
}

/* One of the sizes may be -1, which means the remainder. */
static bool
resolve_split_sizes (TwOpContext *context, int axis)
{
  const int64_t dim = context->in[0].shape.dims[axis];
  int64_t total = 0;
  int wildcard = -1;

  for (int i = 0; i < context->n_out; i++)
    {
      const int64_t size = context->out[i].shape.dims[axis] = tw_indices_get (context, 1, i);

      if (size == -1 && wildcard < 0)
        wildcard = i;
      else if (size < 0)
        return tw_op_context_fail (context, _ ("%s cannot use %lld as the size of axis %d."),
                                   tw_op_context_get_name (context), (long long) size, axis);
      else if (!tw_indices_add (context, total, size, &total))
        return false;
    }
  if (dim == TW_UNKNOWN)
    return true;
  if (wildcard >= 0 ? total > dim : total != dim)
    return tw_op_context_fail (
        context, _ ("The sizes of %s add up to %lld, which does not match axis %d of the shape %s."),
        tw_op_context_get_name (context), (long long) total, axis, tw_shape_format (&context->in[0].shape).text);
  if (wildcard >= 0)
    context->out[wildcard].shape.dims[axis] = dim - total;
  return true;
}

static bool
split_v_infer (TwOpContext *context)
{
  int axis = 0;

  return tw_indices_require_shape (context, 1, &TW_SHAPE (context->n_out)) && infer_common (context, &axis)
         && (axis == TW_UNKNOWN || context->in[1].value == NULL || resolve_split_sizes (context, axis));
}

static void
split_prepare (TwCopyContext *copy)
{
  const int axis = tw_indices_get_axis (copy->context, get_axis_input (copy->context->node), copy->input_shape.rank);

  tw_copy_context_init_strides (copy);
  for (int earlier = 0; earlier < copy->output; earlier++)
    copy->start_index += copy->context->out[earlier].shape.dims[axis] * copy->strides[axis];
}

/* Allocates one extra element at the end. */
static TwOutput *
list_output_gradients (TwBackprop *backprop)
{
  TwOutput *output_gradients = g_new (TwOutput, backprop->node->n_outputs + 1);

  for (int i = 0; i < backprop->node->n_outputs; i++)
    output_gradients[i] = tw_backprop_get_output_gradient (backprop, i);
  return output_gradients;
}

static void
split_gradient (TwBackprop *backprop)
{
  const TwNode *const node = backprop->node;
  g_autofree TwOutput *inputs = list_output_gradients (backprop);

  inputs[node->n_outputs] = node->inputs[get_axis_input (node)];
  tw_backprop_accumulate (backprop, get_value_input (node),
                          tw_build (backprop->builder, "ConcatV2", (TwInputs) { node->n_outputs + 1, inputs }));
}

static int
count_unpacked (const TwOpContext *context)
{
  return (int) tw_attr_int (context->attrs, "num");
}

static bool
unpack_infer (TwOpContext *context)
{
  TwShape shape = context->in[0].shape;
  int axis = 0;

  if (shape.rank == TW_UNKNOWN)
    return true;
  if (!tw_op_context_require_axis (context, tw_attr_int (context->attrs, "axis"), shape.rank, &axis))
    return false;
  if (!tw_dim_merge (shape.dims[axis], context->n_out, NULL))
    return tw_op_context_fail (context,
                               _ ("The “num” of %s is %d, but it must be the size of axis %d of the shape %s."),
                               tw_op_context_get_name (context), context->n_out, axis, tw_shape_format (&shape).text);
  tw_indices_remove_axis (&shape, axis);
  for (int i = 0; i < context->n_out; i++)
    context->out[i].shape = shape;
  return true;
}

/* A split into slices of size 1 along the axis. */
static void
unpack_prepare (TwCopyContext *copy)
{
  tw_op_context_require_axis (copy->context, tw_attr_int (copy->context->attrs, "axis"), copy->input_shape.rank,
                              &copy->axis);
  tw_copy_context_init_strides (copy);
  copy->output_shape = copy->input_shape;
  copy->output_shape.dims[copy->axis] = 1;
  copy->start_index = copy->output * copy->strides[copy->axis];
}

static void
unpack_gradient (TwBackprop *backprop)
{
  const TwNode *const node = backprop->node;
  g_autofree TwOutput *inputs = list_output_gradients (backprop);

  tw_backprop_accumulate (backprop, 0,
                          tw_build_like (backprop->builder, "Pack", (TwInputs) { node->n_outputs, inputs }, node));
}

static const TwDataMovementRule split_rule = { tw_copy_context_find_strided_source, split_prepare };
static const TwDataMovementRule unpack_rule = { tw_copy_context_find_strided_source, unpack_prepare };

#define SPLIT_COUNT_ATTR(name) { name, TW_ATTR_INT, N_ ("Number of Splits"), .minimum = 1, .maximum = 4096 }

const TwOp tw_ops_split[] = {
  {
      .name = "Split",
      .category = TW_CATEGORY_ARRAY,
      .title = N_ ("Split"),
      .summary = N_ ("Splits a tensor along one axis into parts of equal size, one for each output."),
      .formula = "yₖ[i] = x[k · size + i]",
      .example = "split_dim=1 value=[[1.0,2,3,4],[5,6,7,8]] num_split=2",
      .inputs = TW_PORTS ({ "split_dim", TW_INDICES }, { "value" }),
      .types = TW_ANY_TYPE,
      .attrs = TW_ATTRS (SPLIT_COUNT_ATTR ("num_split")),
      .count_outputs = count_splits,
      .infer = split_infer,
      .gradient = split_gradient,
      TW_DATA_MOVEMENT (&split_rule),
  },
  {
      .name = "SplitV",
      .category = TW_CATEGORY_ARRAY,
      .title = N_ ("Split by Sizes"),
      .summary = N_ ("Splits a tensor along one axis into parts of the given sizes. A size of -1 takes the rest."),
      .formula = "yₖ[i] = x[size₀ + … + sizeₖ₋₁ + i]",
      .example = "value=[[1.0,2,3,4],[5,6,7,8]] size_splits=[1,-1] split_dim=1 num_split=2",
      .inputs = TW_PORTS ({ "value" }, { "size_splits", TW_INDICES }, { "split_dim", TW_INDICES }),
      .types = TW_ANY_TYPE,
      .attrs = TW_ATTRS (SPLIT_COUNT_ATTR ("num_split")),
      .count_outputs = count_splits,
      .infer = split_v_infer,
      .gradient = split_gradient,
      TW_DATA_MOVEMENT (&split_rule),
  },
  {
      .name = "Unpack",
      .category = TW_CATEGORY_ARRAY,
      .title = N_ ("Unstack"),
      .summary = N_ ("Takes a tensor apart along one axis, for example a matrix into its rows."),
      .formula = N_ ("yₖ[i] = x[k, i], for axis = 0"),
      .example = "value=[[1.0,2,3],[4,5,6]] num=2",
      .inputs = TW_PORTS ({ "value" }),
      .types = TW_ANY_TYPE,
      .attrs = TW_ATTRS (SPLIT_COUNT_ATTR ("num"), { "axis", TW_ATTR_INT, N_ ("Axis"), "0" }),
      .count_outputs = count_unpacked,
      .infer = unpack_infer,
      .gradient = unpack_gradient,
      TW_DATA_MOVEMENT (&unpack_rule),
  },
  {},
};
