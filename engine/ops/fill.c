/* Ops that generate a tensor from a few scalars: Fill, OneHot, Range and LinSpace. */
#include "engine/ops/data-movement.h"
#include "engine/ops/index-arguments.h"

#include <math.h>

static bool
require_scalars (const TwOpContext *context, int first, int last)
{
  TwShape shape;

  for (int input = first; input <= last; input++)
    if (!tw_op_context_require_rank (context, input, 0, &shape))
      return false;
  return true;
}

static bool
fill_infer (TwOpContext *context)
{
  return require_scalars (context, 1, 1) && tw_op_context_read_shape_input (context, 0, &context->out[0].shape, NULL);
}

/* Every element equals the value, so the value's gradient is the sum of dy. */
static void
fill_gradient (TwBackprop *backprop)
{
  const TwOutput value = tw_backprop_get_input (backprop, 1);

  tw_backprop_accumulate (
      backprop, 1, tw_backprop_build (backprop, "Unbroadcast", tw_backprop_get_output_gradient (backprop, 0), value));
}

static bool
one_hot_infer (TwOpContext *context)
{
  TwShape *const shape = &context->out[0].shape;
  int64_t depth = 0;
  int axis = 0;

  *shape = context->in[0].shape;
  return tw_indices_read_count (context, 1, &depth) && require_scalars (context, 2, 3)
         && (shape->rank == TW_UNKNOWN
             || (tw_op_context_require_axis (context, tw_attr_int (context->attrs, "axis"), shape->rank + 1, &axis)
                 && tw_indices_insert_axis (context, shape, axis, depth)));
}

static void
one_hot_prepare (TwCopyContext *copy)
{
  tw_op_context_require_axis (copy->context, tw_attr_int (copy->context->attrs, "axis"), copy->output_shape.rank,
                              &copy->axis);
}

static TwSourceRange
one_hot_find_source (const TwCopyContext *copy, int64_t index)
{
  const int64_t inner = tw_copy_context_get_stride (&copy->output_shape, copy->axis);
  const int64_t depth = copy->output_shape.dims[copy->axis];
  const int64_t hot_index = tw_indices_get (copy->context, 0, index / inner / depth * inner + index % inner);
  const int64_t class_index = index / inner % depth;
  const int64_t run_end =
      hot_index > class_index && hot_index < depth ? hot_index : depth; /* where this run of off values ends */

  return (TwSourceRange) { .input = class_index == hot_index ? 2 : 3,
                           .length = class_index == hot_index || inner > 1 ? 1 : run_end - class_index };
}

/* How many steps of delta start before the limit. Negative if the limit is never reached. */
static double
count_real_steps (const TwOpContext *context)
{
  const double distance = tw_tensor_get_real (context->in[1].value, 0) - tw_tensor_get_real (context->in[0].value, 0);
  const double delta = tw_tensor_get_real (context->in[2].value, 0);

  if (delta == 0 || distance / delta < 0)
    return -1;
  /* Rounded as the type rounds: from 0 to 0.3 by 0.1 is then three values in float32, as in TensorFlow. */
  return ceil (context->dtype == TW_FLOAT32 ? (float) distance / (float) delta : distance / delta);
}

static double
count_integer_steps (const TwOpContext *context)
{
  const int64_t start = tw_indices_get (context, 0, 0);
  const int64_t limit = tw_indices_get (context, 1, 0);
  const int64_t delta = tw_indices_get (context, 2, 0);
  const uint64_t distance = (uint64_t) MAX (start, limit) - (uint64_t) MIN (start, limit);
  const uint64_t step = delta < 0 ? -(uint64_t) delta : (uint64_t) delta;

  if (delta == 0 || (delta > 0 ? start > limit : start < limit))
    return -1;

  const uint64_t count = distance / step + (distance % step != 0);
  return (double) count;
}

static bool
range_infer (TwOpContext *context)
{
  context->out[0].shape = tw_shape_from_rank (1);
  if (!require_scalars (context, 0, 2))
    return false;
  if (context->in[0].value == NULL || context->in[1].value == NULL || context->in[2].value == NULL)
    return true;

  const double count =
      tw_dtype_in (context->dtype, TW_FLOATS) ? count_real_steps (context) : count_integer_steps (context);
  if (!(count >= 0 && count < 0x1p53))
    return tw_op_context_fail (context, _ ("%s cannot count from %g to %g in steps of %g."),
                               tw_op_context_get_name (context), tw_tensor_get_real (context->in[0].value, 0),
                               tw_tensor_get_real (context->in[1].value, 0),
                               tw_tensor_get_real (context->in[2].value, 0));
  context->out[0].shape.dims[0] = (int64_t) count;
  return true;
}

static bool
range_compute (TwOpContext *context)
{
  const TwTensor *const start = context->in[0].value;
  const TwTensor *const delta = context->in[2].value;
  TwTensor *const result = context->out[0].value;

  for (int64_t i = 0; i < result->size; i++)
    if (result->dtype == TW_FLOAT64)
      tw_tensor_set_real (result, i, tw_tensor_get_real (start, 0) + (double) i * tw_tensor_get_real (delta, 0));
    else
      tw_tensor_set_integer (result, i,
                             i == 0 ? tw_tensor_get_integer (start, 0)
                                    : tw_tensor_get_integer (result, i - 1) + tw_tensor_get_integer (delta, 0));
  return true;
}

static void
range_explain (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  explanation->combine = TW_COMBINE_SUM;
  tw_explain_element (explanation, 0, 0);
  tw_explain_element (explanation, 2, 0)->weight = (double) index;
}

static bool
lin_space_infer (TwOpContext *context)
{
  context->out[0].shape = tw_shape_from_rank (1);
  return require_scalars (context, 0, 1) && tw_indices_read_count (context, 2, &context->out[0].shape.dims[0]);
}

/* The interpolation fraction of element index, from 0 at start to 1 at stop. */
static double
get_fraction (const TwOpContext *context, int64_t index)
{
  return index == 0 ? 0 : (double) index / (double) (context->out[0].shape.dims[0] - 1);
}

static bool
lin_space_compute (TwOpContext *context)
{
  const double start = tw_tensor_get_real (context->in[0].value, 0);
  const double stop = tw_tensor_get_real (context->in[1].value, 0);

  for (int64_t i = 0; i < context->out[0].value->size; i++)
    tw_tensor_set_real (context->out[0].value, i,
                        start * (1 - get_fraction (context, i)) + stop * get_fraction (context, i));
  return true;
}

static void
lin_space_explain (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  explanation->combine = TW_COMBINE_SUM;
  tw_explain_element (explanation, 0, 0)->weight = 1 - get_fraction (context, index);
  tw_explain_element (explanation, 1, 0)->weight = get_fraction (context, index);
}

/* All strides are zero, so every output element has the same source. */
static const TwDataMovementRule fill_rule = { tw_copy_context_find_strided_source };
static const TwDataMovementRule one_hot_rule = { one_hot_find_source, one_hot_prepare };

const TwOp tw_ops_fill[] = {
  {
      .name = "Fill",
      .category = TW_CATEGORY_VALUES,
      .title = N_ ("Fill"),
      .summary = N_ ("Makes a tensor of the given shape with the same value in every element."),
      .formula = "y[i] = value",
      .example = "dims=[2,3] value=0.5",
      .inputs = TW_PORTS ({ "dims", TW_INDICES }, { "value" }),
      .types = TW_ANY_TYPE,
      .infer = fill_infer,
      .gradient = fill_gradient,
      TW_DATA_MOVEMENT (&fill_rule),
  },
  {
      .name = "OneHot",
      .category = TW_CATEGORY_VALUES,
      .title = N_ ("One-Hot"),
      .summary = N_ ("Turns each class index into a row that is “on” at that position and “off” everywhere else."),
      .formula = N_ ("y[i, k] = on if indices[i] = k, else off"),
      .example = "indices=[2,0] depth=3 on_value=1.0 off_value=0.0",
      .inputs = TW_PORTS ({ "indices", TW_INTEGERS }, { "depth", TW_INDICES }, { "on_value" }, { "off_value" }),
      .types = TW_ANY_TYPE,
      .attrs = TW_ATTRS ({ "axis", TW_ATTR_INT, N_ ("Axis"), "-1" }),
      .infer = one_hot_infer,
      .gradient = tw_stop_gradient,
      TW_DATA_MOVEMENT (&one_hot_rule),
  },
  {
      .name = "Range",
      .category = TW_CATEGORY_VALUES,
      .title = N_ ("Range"),
      .summary = N_ ("Counts from a start in equal steps, and stops before it reaches the limit."),
      .formula = "y[i] = start + i · delta",
      .example = "start=3 limit=12 delta=3",
      .inputs = TW_PORTS ({ "start" }, { "limit" }, { "delta" }),
      .types = TW_REALS,
      .infer = range_infer,
      .compute = range_compute,
      .gradient = tw_stop_gradient,
      .explain = range_explain,
  },
  {
      .name = "LinSpace",
      .category = TW_CATEGORY_VALUES,
      .title = N_ ("LinSpace"),
      .summary = N_ ("Makes a given number of evenly spaced values, from the start to the stop with both included."),
      .formula = "y[i] = start + i · (stop − start) / (num − 1)",
      .example = "start=0.0 stop=1.0 num=5",
      .inputs = TW_PORTS ({ "start" }, { "stop" }, { "num", TW_INDICES }),
      .types = TW_FLOATS,
      .infer = lin_space_infer,
      .compute = lin_space_compute,
      .gradient = tw_stop_gradient,
      .explain = lin_space_explain,
  },
  {},
};
