/* Ops that scan one axis: ArgMax, ArgMin, InTopKV2 and Cumsum. */
#include "engine/core/tensor-elements.h"
#include "engine/ops/families.h"

#include <math.h>

/* The elements of input 0 whose coordinates differ only along the axis: first, first + step, and so on. */
typedef struct
{
  int64_t first;
  int64_t step;
  int64_t length;
} AxisRange;

/* Reads the axis from input 1. *axis is TW_UNKNOWN while its value or the input rank is unknown. */
static bool
read_axis (const TwOpContext *context, int *axis)
{
  const int rank = context->in[0].shape.rank;
  TwShape scalar;

  *axis = TW_UNKNOWN;
  if (!tw_op_context_require_rank (context, 1, 0, &scalar))
    return false;
  return rank == TW_UNKNOWN || context->in[1].value == NULL
         || tw_op_context_require_axis (context, tw_tensor_get_integer (context->in[1].value, 0), rank, axis);
}

/* range_index is a flat index into the input shape without the axis. The input must not be empty. */
static AxisRange
get_axis_range (const TwOpContext *context, int64_t range_index)
{
  const TwShape *const shape = &context->in[0].shape;
  int64_t step = 1;
  int axis = 0;

  read_axis (context, &axis);
  for (int inner_axis = axis + 1; inner_axis < shape->rank; inner_axis++)
    step *= shape->dims[inner_axis];
  return (AxisRange) { range_index / step * step * shape->dims[axis] + range_index % step, step, shape->dims[axis] };
}

static bool
argmax_infer (TwOpContext *context)
{
  const TwShape *const shape = &context->in[0].shape;
  TwShape *const result = &context->out[0].shape;
  int axis = 0;

  context->out[0].dtype = tw_attr_dtype (context->attrs, "output_type");
  if (!tw_dtype_in (context->out[0].dtype, TW_INDICES))
    return tw_op_context_fail (context, _ ("%s outputs int32 or int64, not %s."), tw_op_context_get_name (context),
                               tw_dtype_name (context->out[0].dtype));
  if (!read_axis (context, &axis))
    return false;
  if (axis != TW_UNKNOWN && shape->dims[axis] == 0)
    return tw_op_context_fail (context, _ ("%s has no result, because axis %d of %s is empty."),
                               tw_op_context_get_name (context), axis, tw_op_context_get_source_name (context, 0));

  *result = tw_shape_from_rank (shape->rank > 0 ? shape->rank - 1 : TW_UNKNOWN);
  for (int i = 0; axis != TW_UNKNOWN && i < result->rank; i++)
    result->dims[i] = shape->dims[i < axis ? i : i + 1];
  return true;
}

/* Distinct large int64 values can convert to the same double. */
static bool
is_greater (const TwTensor *values, int64_t a, int64_t b)
{
  if (values->dtype == TW_INT64)
    return tw_tensor_get_integer (values, a) > tw_tensor_get_integer (values, b);
  return tw_tensor_get_real (values, a) > tw_tensor_get_real (values, b);
}

/* Ties resolve to the first index. */
static bool
argmax_compute (TwOpContext *context)
{
  const bool is_argmax = tw_node_is (context->node, "ArgMax");

  for (int64_t range_index = 0; range_index < context->out[0].value->size; range_index++)
    {
      const AxisRange range = get_axis_range (context, range_index);
      int64_t best = range.first;

      for (int64_t i = 1, element = best + range.step; i < range.length; i++, element += range.step)
        if (is_argmax ? is_greater (context->in[0].value, element, best)
                      : is_greater (context->in[0].value, best, element))
          best = element;
      tw_tensor_set_integer (context->out[0].value, range_index, (best - range.first) / range.step);
    }
  return true;
}

static double
argmax_formula (const TwOpContext *context, const double *operands, int n_operands)
{
  const double sign = tw_node_is (context->node, "ArgMax") ? 1 : -1;
  int best = 0;

  for (int i = 1; i < n_operands; i++)
    if (sign * operands[i] > sign * operands[best])
      best = i;
  return best;
}

static void
argmax_explain (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  const AxisRange range = get_axis_range (context, index);

  explanation->combine = TW_COMBINE_FUNCTION;
  explanation->formula = argmax_formula;
  for (int64_t i = 0; i < range.length; i++)
    tw_explain_element (explanation, 0, range.first + i * range.step);
}

static bool
cumsum_infer (TwOpContext *context)
{
  int axis = 0;

  return read_axis (context, &axis) && tw_infer_same_shape (context);
}

/* The range in the direction of accumulation. */
static AxisRange
get_cumsum_range (const TwOpContext *context, int64_t range_index)
{
  const AxisRange range = get_axis_range (context, range_index);

  if (tw_attr_bool (context->attrs, "reverse"))
    return (AxisRange) { range.first + (range.length - 1) * range.step, -range.step, range.length };
  return range;
}

static bool
cumsum_compute (TwOpContext *context)
{
  const TwTensor *const values = context->in[0].value;
  TwTensor *const sums = context->out[0].value;
  const bool exclusive = tw_attr_bool (context->attrs, "exclusive");

  for (int64_t range_index = 0, processed_count = 0; processed_count < sums->size; range_index++)
    {
      const AxisRange range = get_cumsum_range (context, range_index);
      const int64_t output_offset =
          exclusive ? range.step : 0; /* exclusive: each sum is stored one element later, and the first remains 0 */
      uint64_t integer_sum = 0;
      TwComplex complex_sum = 0;

      for (int64_t i = 0, element = range.first; i < range.length - exclusive; i++, element += range.step)
        if (sums->dtype == TW_INT64)
          tw_tensor_set_integer (sums, element + output_offset,
                                 (int64_t) (integer_sum += tw_tensor_get_integer (values, element)));
        else
          tw_tensor_set_complex (sums, element + output_offset, complex_sum += tw_tensor_get_complex (values, element));
      processed_count += range.length;
    }
  return true;
}

/* An element contributes to every later sum, so the gradient is the cumulative sum of dy in the opposite direction. */
static void
cumsum_gradient (TwBackprop *backprop)
{
  const json_t *const attrs = backprop->node->attrs;
  const TwOutput dy = tw_backprop_get_output_gradient (backprop, 0);

  tw_backprop_accumulate (backprop, 0,
                          tw_build_named (backprop->builder, NULL, "Cumsum",
                                          TW_INPUTS (dy, tw_backprop_get_input (backprop, 1)),
                                          json_pack ("{sb sb}", "exclusive", tw_attr_bool (attrs, "exclusive"),
                                                     "reverse", !tw_attr_bool (attrs, "reverse"))));
}

static void
cumsum_explain (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  const AxisRange first_range = get_axis_range (context, 0);
  const AxisRange range = get_cumsum_range (context, index / (first_range.step * first_range.length) * first_range.step
                                                         + index % first_range.step);

  explanation->combine = TW_COMBINE_SUM;
  for (int64_t element = range.first; element != index; element += range.step)
    tw_explain_element (explanation, 0, element);
  if (!tw_attr_bool (context->attrs, "exclusive"))
    tw_explain_element (explanation, 0, index);
}

static bool
in_top_k_infer (TwOpContext *context)
{
  TwShape scores;
  TwShape targets;
  TwShape scalar;

  if (!tw_op_context_require_rank (context, 0, 2, &scores) || !tw_op_context_require_rank (context, 1, 1, &targets)
      || !tw_op_context_require_rank (context, 2, 0, &scalar))
    return false;
  context->out[0].dtype = TW_BOOL;
  context->out[0].shape = targets;
  return tw_dim_merge (scores.dims[0], targets.dims[0], &context->out[0].shape.dims[0])
         || tw_op_context_fail (context,
                                _ ("%s needs one target for each row, but the shapes are %s from %s and %s from %s."),
                                tw_op_context_get_name (context), tw_shape_format (&scores).text,
                                tw_op_context_get_source_name (context, 0), tw_shape_format (&targets).text,
                                tw_op_context_get_source_name (context, 1));
}

/* False if target is out of range, or if the row contains an infinity or NaN. */
static bool
is_in_top_k (const double *scores, int64_t class_count, double target, double k)
{
  int64_t higher_count = 0;

  if (target < 0 || target >= (double) class_count)
    return false;
  for (int64_t i = 0; i < class_count; i++)
    {
      if (!isfinite (scores[i]))
        return false;
      higher_count += scores[i] > scores[(int64_t) target];
    }
  return (double) higher_count < k;
}

static bool
in_top_k_compute (TwOpContext *context)
{
  const double *const scores = tw_op_context_get_input (context, 0);
  const int64_t class_count = context->in[0].shape.dims[1];
  const double k = tw_tensor_get_real (context->in[2].value, 0);

  for (int64_t row = 0; row < context->out[0].value->size && class_count > 0; row++)
    tw_tensor_set_integer (
        context->out[0].value, row,
        is_in_top_k (scores + row * class_count, class_count, tw_tensor_get_real (context->in[1].value, row), k));
  return true;
}

static double
in_top_k_formula (const TwOpContext *context, const double *operands, int n_operands)
{
  return is_in_top_k (operands, n_operands - 2, operands[n_operands - 2], operands[n_operands - 1]);
}

static void
in_top_k_explain (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  const int64_t class_count = context->in[0].shape.dims[1];

  explanation->combine = TW_COMBINE_FUNCTION;
  explanation->formula = in_top_k_formula;
  for (int64_t i = 0; i < class_count; i++)
    tw_explain_element (explanation, 0, index * class_count + i);
  tw_explain_element (explanation, 1, index);
  tw_explain_element (explanation, 2, 0);
}

static const TwAttrSpec argmax_attrs[] = { { "output_type", TW_ATTR_DTYPE, N_ ("Type"), "int64" }, {} };

#define ARGMAX_OP_FIELDS                                                                                               \
  .category = TW_CATEGORY_REDUCTION, .example = "input=[[0.1,0.7,0.2],[0.5,0.3,0.2]] dimension=1",                     \
  .inputs = TW_PORTS ({ "input" }, { "dimension", TW_INDICES }), .types = TW_REALS | TW_BOOLS, .attrs = argmax_attrs,  \
  .flags = TW_OP_PRESERVES_DTYPES, .infer = argmax_infer, .compute = argmax_compute, .explain = argmax_explain

const TwOp tw_ops_argmax_cumsum[] = {
  {
      .name = "ArgMax",
      .title = N_ ("ArgMax"),
      .summary = N_ ("Finds the index of the maximum along an axis. On logits, that is the predicted class."),
      .formula = N_ ("y = the first i with the largest x[i]"),
      ARGMAX_OP_FIELDS,
  },
  {
      .name = "ArgMin",
      .title = N_ ("ArgMin"),
      .summary = N_ ("Finds the index of the minimum along an axis."),
      .formula = N_ ("y = the first i with the smallest x[i]"),
      ARGMAX_OP_FIELDS,
  },
  {
      .name = "InTopKV2",
      .category = TW_CATEGORY_REDUCTION,
      .title = N_ ("In Top K"),
      .summary = N_ ("Tests for each sample whether its true class is among the k classes with the highest scores."),
      .formula = N_ ("y = fewer than k scores are above the target’s"),
      .example = "predictions=[[0.1,0.7,0.2],[0.5,0.3,0.2]] targets=[2,2] k=2",
      .inputs = TW_PORTS ({ "predictions" }, { "targets", TW_INDICES }, { "k", TW_INDICES }),
      .types = TW_FLOATS,
      .outputs = TW_NAMES ("precision"),
      .infer = in_top_k_infer,
      .compute = in_top_k_compute,
      .explain = in_top_k_explain,
  },
  {
      .name = "Cumsum",
      .category = TW_CATEGORY_REDUCTION,
      .title = N_ ("Cumulative Sum"),
      .summary = N_ ("Replaces each element with the sum of the elements up to it along an axis."),
      .formula = "y[i] = x[0] + … + x[i]",
      .example = "x=[[1.0,2,3],[4,5,6]] axis=1",
      .inputs = TW_PORTS ({ "x" }, { "axis", TW_INDICES }),
      .types = TW_NUMBERS,
      .outputs = TW_NAMES ("out"),
      .attrs = TW_ATTRS ({ "exclusive", TW_ATTR_BOOL, N_ ("Exclusive"), "false" },
                         { "reverse", TW_ATTR_BOOL, N_ ("Reverse Direction"), "false" }),
      .infer = cumsum_infer,
      .compute = cumsum_compute,
      .gradient = cumsum_gradient,
      .explain = cumsum_explain,
  },
  {},
};
