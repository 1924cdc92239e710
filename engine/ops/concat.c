/* Ops that concatenate or stack tensors. */
#include "engine/ops/data-movement.h"
#include "engine/ops/index-arguments.h"

/* The axis is the first input of Concat and the last of ConcatV2. The other inputs are the values. */
static int
get_axis_input (const TwNode *node)
{
  return tw_node_is (node, "Concat") ? 0 : node->n_inputs - 1;
}

static int
get_first_value_input (const TwNode *node)
{
  return get_axis_input (node) == 0 ? 1 : 0;
}

static bool
fail_shape_mismatch (const TwOpContext *context, int input, const TwShape *expected)
{
  return tw_op_context_fail (context, _ ("%s needs parts that fit the shape %s, but %s has %s."),
                             tw_op_context_get_name (context), tw_shape_format (expected).text,
                             tw_op_context_get_source_name (context, input),
                             tw_shape_format (&context->in[input].shape).text);
}

static bool
concat_infer (TwOpContext *context)
{
  const int first = get_first_value_input (context->node);
  const int end = first + context->n_in - 1;
  int rank = TW_UNKNOWN;
  int axis = 0;
  int64_t total = 0;

  for (int i = first; i < end; i++)
    rank = MAX (rank, context->in[i].shape.rank);
  if (!tw_indices_read_axis (context, get_axis_input (context->node), rank, &axis))
    return false;

  TwShape *const shape = &context->out[0].shape;
  *shape = tw_shape_from_rank (rank);
  if (axis == TW_UNKNOWN)
    return true;
  for (int i = first; i < end; i++)
    {
      if (!tw_shape_merge (shape, &context->in[i].shape, shape))
        return fail_shape_mismatch (context, i, shape);
      if (!tw_indices_add (context, total, shape->dims[axis], &total))
        return false;
      shape->dims[axis] = TW_UNKNOWN; /* the only dimension in which the values may differ */
    }
  shape->dims[axis] = total;
  return true;
}

static void
concat_prepare (TwCopyContext *copy)
{
  copy->axis = tw_indices_get_axis (copy->context, get_axis_input (copy->context->node), copy->output_shape.rank);
}

/* In row-major order, the output interleaves one contiguous block from each value. */
static TwSourceRange
concat_find_source (const TwCopyContext *copy, int64_t index)
{
  const int64_t outer_stride = tw_copy_context_get_stride (&copy->output_shape, copy->axis - 1);
  int64_t offset = index % outer_stride;

  for (int input = copy->input;; input++)
    {
      const int64_t block_size = tw_copy_context_get_stride (&copy->context->in[input].shape, copy->axis - 1);

      if (offset < block_size)
        return (TwSourceRange) { input, index / outer_stride * block_size + offset, block_size - offset, 1 };
      offset -= block_size;
    }
}

/* The gradient of each value is the corresponding slice of dy. */
static void
concat_gradient (TwBackprop *backprop)
{
  const TwNode *const node = backprop->node;
  const int n_values = node->n_inputs - 1;
  const int first = get_first_value_input (node);
  const TwNode *const shapes =
      tw_build (backprop->builder, "ShapeN", (TwInputs) { n_values, node->inputs + first }).node;
  g_autofree TwOutput *inputs = g_new (TwOutput, n_values + 1);

  inputs[0] = node->inputs[get_axis_input (node)];
  for (int value_index = 0; value_index < n_values; value_index++)
    inputs[value_index + 1] = tw_node_output (shapes, value_index);

  const TwNode *const offsets = tw_build (backprop->builder, "ConcatOffset", (TwInputs) { n_values + 1, inputs }).node;
  for (int value_index = 0; value_index < n_values; value_index++)
    if (tw_backprop_needs_gradient (backprop, first + value_index))
      tw_backprop_accumulate (backprop, first + value_index,
                              tw_backprop_build (backprop, "Slice", tw_backprop_get_output_gradient (backprop, 0),
                                                 tw_node_output (offsets, value_index),
                                                 tw_node_output (shapes, value_index)));
}

static int
count_offsets (const TwOpContext *context)
{
  return context->n_in - 1;
}

static bool
concat_offset_infer (TwOpContext *context)
{
  TwShape vector_shape = tw_shape_from_rank (1);
  int axis = 0;

  for (int i = 1; i < context->n_in; i++)
    {
      TwShape value_shape;

      if (!tw_op_context_read_shape_input (context, i, &value_shape, NULL))
        return false;
      if (!tw_shape_merge (&vector_shape, &context->in[i].shape, &vector_shape))
        return fail_shape_mismatch (context, i, &vector_shape);
    }
  for (int i = 0; i < context->n_out; i++)
    context->out[i].shape = vector_shape;
  return tw_indices_read_axis (context, 0, (int) vector_shape.dims[0], &axis);
}

static bool
concat_offset_compute (TwOpContext *context)
{
  const int axis = tw_indices_get_axis (context, 0, (int) context->out[0].value->size);
  int64_t offset = 0;

  for (int value_index = 0; value_index < context->n_out; value_index++)
    {
      tw_tensor_set_integer (context->out[value_index].value, axis, offset);
      if (!tw_indices_add (context, offset, tw_indices_get (context, value_index + 1, axis), &offset))
        return false;
    }
  return true;
}

static void
concat_offset_explain (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  const int axis = tw_indices_get_axis (context, 0, (int) context->out[0].value->size);

  explanation->combine = TW_COMBINE_SUM;
  for (int earlier = 0; index == axis && earlier < output; earlier++)
    tw_explain_element (explanation, earlier + 1, axis);
}

static bool
pack_infer (TwOpContext *context)
{
  TwShape *const shape = &context->out[0].shape;
  int axis = 0;

  for (int i = 0; i < context->n_in; i++)
    if (!tw_shape_merge (shape, &context->in[i].shape, shape))
      return fail_shape_mismatch (context, i, shape);
  return shape->rank == TW_UNKNOWN
         || (tw_op_context_require_axis (context, tw_attr_int (context->attrs, "axis"), shape->rank + 1, &axis)
             && tw_indices_insert_axis (context, shape, axis, context->n_in));
}

static void
pack_prepare (TwCopyContext *copy)
{
  tw_op_context_require_axis (copy->context, tw_attr_int (copy->context->attrs, "axis"), copy->output_shape.rank,
                              &copy->axis);
}

static TwSourceRange
pack_find_source (const TwCopyContext *copy, int64_t index)
{
  const int64_t block_size = tw_copy_context_get_stride (&copy->output_shape, copy->axis);
  const int64_t offset = index % block_size;
  const int n_values = copy->context->n_in;

  return (TwSourceRange) { (int) (index / block_size % n_values), index / block_size / n_values * block_size + offset,
                           block_size - offset, 1 };
}

static void
pack_gradient (TwBackprop *backprop)
{
  const TwNode *const node = backprop->node;
  const TwOutput slices =
      tw_build_with (backprop->builder, "Unpack", TW_INPUTS (tw_backprop_get_output_gradient (backprop, 0)),
                     "num=%d axis=%lld", node->n_inputs, (long long) tw_attr_int (node->attrs, "axis"));

  for (int i = 0; i < node->n_inputs; i++)
    tw_backprop_accumulate (backprop, i, tw_node_output (slices.node, i));
}

static const TwDataMovementRule concat_rule = { concat_find_source, concat_prepare };
static const TwDataMovementRule pack_rule = { pack_find_source, pack_prepare };

const TwOp tw_ops_concat[] = {
  {
      .name = "ConcatV2",
      .category = TW_CATEGORY_ARRAY,
      .title = N_ ("Concatenate"),
      .summary = N_ ("Joins tensors end to end along one axis. Their other sizes have to match."),
      .formula = N_ ("y = x₀ followed by x₁, x₂, …"),
      .example = "values.0=[[1.0,2],[3,4]] values.1=[[5.0],[6]] axis=1",
      .inputs = TW_PORTS ({ "values", .flags = TW_PORT_LIST }, { "axis", TW_INDICES }),
      .types = TW_ANY_TYPE,
      .infer = concat_infer,
      .gradient = concat_gradient,
      TW_DATA_MOVEMENT (&concat_rule),
  },
  {
      .name = "Concat",
      .category = TW_CATEGORY_ARRAY,
      .title = N_ ("Concatenate, Axis First"),
      .summary = N_ ("Joins tensors end to end along one axis. This older form takes the axis as its first input."),
      .formula = N_ ("y = x₀ followed by x₁, x₂, …"),
      .example = "concat_dim=0 values.0=[[1.0,2],[3,4]] values.1=[[5.0,6]]",
      .inputs = TW_PORTS ({ "concat_dim", TW_INDICES }, { "values", .flags = TW_PORT_LIST }),
      .types = TW_ANY_TYPE,
      .infer = concat_infer,
      .gradient = concat_gradient,
      TW_DATA_MOVEMENT (&concat_rule),
  },
  {
      .name = "Pack",
      .traits = TW_TRAIT_AVERAGING,
      .category = TW_CATEGORY_ARRAY,
      .title = N_ ("Stack"),
      .summary = N_ ("Stacks tensors of one shape along a new axis, like sheets of paper into a pile."),
      .formula = N_ ("y[k, i] = xₖ[i], for axis = 0"),
      .example = "values.0=[1.0,2,3] values.1=[4.0,5,6]",
      .inputs = TW_PORTS ({ "values", .flags = TW_PORT_LIST }),
      .types = TW_ANY_TYPE,
      .attrs = TW_ATTRS ({ "axis", TW_ATTR_INT, N_ ("Axis"), "0" }),
      .infer = pack_infer,
      .gradient = pack_gradient,
      TW_DATA_MOVEMENT (&pack_rule),
  },
  {
      .name = "ConcatOffset",
      .category = TW_CATEGORY_GRADIENT,
      .title = N_ ("Concatenation Offsets"),
      .summary = N_ ("Computes from their shapes where each part of a concatenation begins, so that the gradient "
                     "can be cut up again."),
      .formula = "offsetₖ[axis] = shape₀[axis] + … + shapeₖ₋₁[axis]",
      .example = "concat_dim=1 shape.0=[2,2] shape.1=[2,1] shape.2=[2,4]",
      .inputs = TW_PORTS ({ "concat_dim", TW_INDICES }, { "shape", .flags = TW_PORT_LIST }),
      .types = TW_INDICES,
      .outputs = TW_NAMES ("offset"),
      .count_outputs = count_offsets,
      .infer = concat_offset_infer,
      .compute = concat_offset_compute,
      .explain = concat_offset_explain,
  },
  {},
};
