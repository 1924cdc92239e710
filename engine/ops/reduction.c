/* Reduction ops. Each folds the elements along some axes with a binary elementwise op. */
#include "engine/ops/elementwise.h"

#include "kernels/cpu/channel-reduce.h"

#include <math.h>

typedef struct
{
  const char *op_name; /* the elementwise op */
  double identity;     /* the result of reducing no elements */
  TwCombineOp combine;
} Reduction;

typedef struct
{
  TwShape keep_dims_shape; /* the input's shape with 1 along the reduced axes, */
  TwShape group_shape;     /* and with 1 along the others: the elements reduced into one result */
  TwShape output_shape;    /* keep_dims_shape, without the reduced axes unless keep_dims is set */
} ReductionShapes;

/* The output shape when the reduced axes are unknown. */
static TwShape
infer_partial_shape (const TwOpContext *context, int rank, int64_t n_axes)
{
  if (tw_attr_bool (context->attrs, "keep_dims"))
    return tw_shape_from_rank (rank);
  return tw_shape_from_rank (n_axes >= 0 && n_axes <= rank ? rank - (int) n_axes : TW_UNKNOWN);
}

/* The last input lists the axes, and the one before it has the shape to reduce. */
static bool
compute_shapes (const TwOpContext *context, ReductionShapes *shapes)
{
  const TwShape *const shape = &context->in[context->n_in - 2].shape;
  const TwValueInfo *const axes = &context->in[context->n_in - 1];
  bool reduced[TW_MAX_RANK] = { false };

  *shapes =
      (ReductionShapes) { *shape, *shape, infer_partial_shape (context, shape->rank, tw_shape_size (&axes->shape)) };
  if (shape->rank == TW_UNKNOWN || axes->value == NULL)
    return true;
  for (int64_t i = 0; i < axes->value->size; i++)
    {
      int axis = 0;

      if (!tw_op_context_require_axis (context, tw_tensor_get_integer (axes->value, i), shape->rank, &axis))
        return false;
      if (reduced[axis])
        return tw_op_context_fail (context, _ ("%s lists axis %d twice."), tw_op_context_get_name (context), axis);
      reduced[axis] = true;
    }

  shapes->output_shape.rank = 0;
  for (int axis = 0; axis < shape->rank; axis++)
    {
      (reduced[axis] ? &shapes->keep_dims_shape : &shapes->group_shape)->dims[axis] = 1;
      if (!reduced[axis] || tw_attr_bool (context->attrs, "keep_dims"))
        shapes->output_shape.dims[shapes->output_shape.rank++] = shapes->keep_dims_shape.dims[axis];
    }
  return true;
}

/* Call only after shape inference has succeeded. */
static ReductionShapes
get_shapes (const TwOpContext *context)
{
  ReductionShapes shapes;

  compute_shapes (context, &shapes);
  return shapes;
}

static bool
reduce_infer (TwOpContext *context)
{
  ReductionShapes shapes;
  const bool ok = compute_shapes (context, &shapes);

  context->out[0].shape = shapes.output_shape;
  return ok;
}

/* For integers, ±infinity means the maximum or minimum of dtype. */
static void
fill_identity (TwTensor *totals, TwDType dtype, double value)
{
  const int64_t max_value = dtype == TW_UINT8 ? UINT8_MAX : INT64_MAX >> (64 - 8 * MIN (tw_dtype_size (dtype), 8));
  const int64_t min_value = dtype == TW_UINT8 ? 0 : -max_value - 1;

  for (int64_t i = 0; i < totals->size; i++)
    if (isinf (value) && totals->dtype == TW_INT64)
      tw_tensor_set_integer (totals, i, value > 0 ? max_value : min_value);
    else
      tw_tensor_set_real (totals, i, value);
}

static void
divide_by_count (TwTensor *totals, int64_t count)
{
  for (int64_t i = 0; i < totals->size; i++)
    if (totals->dtype == TW_INT64)
      tw_tensor_set_integer (totals, i, tw_tensor_get_integer (totals, i) / MAX (count, 1));
    else
      tw_tensor_set_complex (totals, i, tw_tensor_get_complex (totals, i) / (double) count);
}

static bool
reduce_compute (TwOpContext *context)
{
  const Reduction *const rule = tw_op_get_rule (context->node->op, TW_RULE_REDUCTION);
  const ReductionShapes shapes = get_shapes (context);

  fill_identity (context->out[0].value, context->dtype, rule->identity);
  tw_elementwise_reduce (rule->op_name, context->in[0].value, context->out[0].value, &shapes.keep_dims_shape);
  if (rule->combine == TW_COMBINE_MEAN)
    divide_by_count (context->out[0].value, tw_shape_size (&shapes.group_shape));
  return true;
}

/* The input viewed as blocks of rows, where each block is summed to one row. blocks is 0 unless the reduced axes are
 * adjacent. */
typedef struct
{
  int64_t blocks, rows, length;
} ContiguousReduction;

static ContiguousReduction
find_blocks (const TwOpContext *context)
{
  const ReductionShapes shapes = get_shapes (context);
  ContiguousReduction blocks = { 1, 1, 1 };

  for (int axis = 0; axis < shapes.keep_dims_shape.rank; axis++)
    {
      if (shapes.group_shape.dims[axis] > 1 && blocks.length > 1)
        return (ContiguousReduction) {};
      blocks.rows *= shapes.group_shape.dims[axis];
      *(blocks.rows > 1 ? &blocks.length : &blocks.blocks) *= shapes.keep_dims_shape.dims[axis];
    }
  return blocks;
}

static bool
sum_float32_accepts (const TwOpContext *context)
{
  const Reduction *const rule = tw_op_get_rule (context->node->op, TW_RULE_REDUCTION);

  return g_str_equal (rule->op_name, "Add") && tw_op_context_is_float32 (context)
         && tw_shape_size (&context->in[0].shape) > 0 && find_blocks (context).blocks > 0;
}

static bool
sum_float32 (TwOpContext *context)
{
  const ContiguousReduction blocks = find_blocks (context);
  const double divisor =
      ((const Reduction *) tw_op_get_rule (context->node->op, TW_RULE_REDUCTION))->combine == TW_COMBINE_MEAN
          ? (double) blocks.rows
          : 1;

  for (int64_t block = 0; block < blocks.blocks; block++)
    tw_cpu_sum_rows (blocks.rows, blocks.length,
                     (const float *) tw_op_context_get_input (context, 0) + block * blocks.rows * blocks.length,
                     divisor, (float *) tw_op_context_get_output (context, 0) + block * blocks.length);
  return true;
}

static const TwKernel kernels[] = { { "vector", sum_float32_accepts, sum_float32 }, {} };

/* The flat index in input_shape that has the same coordinates as index in subshape (keep_dims_shape or group_shape). */
static int64_t
map_to_input_index (const TwShape *subshape, int64_t index, const TwShape *input_shape)
{
  int64_t coordinates[TW_MAX_RANK];

  tw_shape_unravel (subshape, index, coordinates);
  return tw_shape_ravel (input_shape, coordinates);
}

static void
reduce_explain (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  const TwShape *const shape = &context->in[0].shape;
  const ReductionShapes shapes = get_shapes (context);
  const int64_t first = map_to_input_index (&shapes.keep_dims_shape, index, shape);
  const int64_t count = tw_shape_size (&shapes.group_shape);

  explanation->combine = ((const Reduction *) tw_op_get_rule (context->node->op, TW_RULE_REDUCTION))->combine;
  for (int64_t i = 0; i < count; i++)
    tw_explain_element (explanation, 0, first + map_to_input_index (&shapes.group_shape, i, shape));
}

/* Builds op on values, with the forward node's axes and attributes. */
static TwOutput
build_reduction_like (TwBackprop *backprop, const char *op, TwOutput values)
{
  return tw_build_like (backprop->builder, op, TW_INPUTS (values, tw_backprop_get_input (backprop, 1)), backprop->node);
}

/* Broadcasts one value per result back to all the input elements of that result. */
static TwOutput
build_broadcast (TwBackprop *backprop, const char *op, TwOutput values)
{
  return tw_build_like (backprop->builder, op,
                        TW_INPUTS (values, tw_backprop_get_input (backprop, 0), tw_backprop_get_input (backprop, 1)),
                        backprop->node);
}

static void
sum_gradient (TwBackprop *backprop)
{
  tw_backprop_accumulate (backprop, 0,
                          build_broadcast (backprop, "SumGrad", tw_backprop_get_output_gradient (backprop, 0)));
}

static void
mean_gradient (TwBackprop *backprop)
{
  tw_backprop_accumulate (backprop, 0,
                          build_broadcast (backprop, "MeanGrad", tw_backprop_get_output_gradient (backprop, 0)));
}

/* 1 where the input equals the other tensor, and 0 elsewhere. */
static TwOutput
build_equal_mask (TwBackprop *backprop, TwOutput other)
{
  const TwOutput equal = tw_backprop_build (backprop, "Equal", tw_backprop_get_input (backprop, 0), other);

  return tw_build_with (backprop->builder, "Cast", TW_INPUTS (equal), "DstT=%s",
                        tw_dtype_name (tw_node_get_dtype (backprop->node)));
}

/* The gradient goes to the extremum, and is divided equally among tied elements. */
static void
min_max_gradient (TwBackprop *backprop)
{
  const TwOutput extremum_mask =
      build_equal_mask (backprop, build_broadcast (backprop, "SumGrad", tw_backprop_get_output (backprop, 0)));
  const TwOutput tie_count = build_reduction_like (backprop, "Sum", extremum_mask);
  const TwOutput quotient =
      tw_backprop_build (backprop, "RealDiv", tw_backprop_get_output_gradient (backprop, 0), tie_count);

  tw_backprop_accumulate (
      backprop, 0, tw_backprop_build (backprop, "Mul", extremum_mask, build_broadcast (backprop, "SumGrad", quotient)));
}

/* An element's derivative is the product of the other elements: the total product divided by the element. To avoid
 * division by zero, zeros are replaced by ones, and the gradient is zero wherever another element of the group is
 * zero. */
static void
prod_gradient (TwBackprop *backprop)
{
  const TwOutput zero = tw_backprop_build_scalar (backprop, 0);
  const TwOutput zeros = build_equal_mask (backprop, zero);
  const TwOutput factors = tw_backprop_build (backprop, "Add", tw_backprop_get_input (backprop, 0), zeros);
  const TwOutput product = build_reduction_like (backprop, "Prod", factors);
  const TwOutput scaled = tw_backprop_build (backprop, "Mul", tw_backprop_get_output_gradient (backprop, 0), product);
  const TwOutput quotient =
      tw_backprop_build (backprop, "RealDiv", build_broadcast (backprop, "SumGrad", scaled), factors);
  const TwOutput zeros_in_group = build_broadcast (backprop, "SumGrad", build_reduction_like (backprop, "Sum", zeros));
  const TwOutput no_other_zero = tw_backprop_build (backprop, "Equal", zeros_in_group, zeros);

  tw_backprop_accumulate (backprop, 0, tw_backprop_build (backprop, "SelectV2", no_other_zero, quotient, zero));
}

static bool
reduce_grad_infer (TwOpContext *context)
{
  ReductionShapes shapes;

  context->out[0].shape = context->in[1].shape;
  if (!compute_shapes (context, &shapes))
    return false;
  return tw_shape_merge (&shapes.output_shape, &context->in[0].shape, NULL)
         || tw_op_context_fail (context, _ ("%s expects a gradient of shape %s, but %s has shape %s."),
                                tw_op_context_get_name (context), tw_shape_format (&shapes.output_shape).text,
                                tw_op_context_get_source_name (context, 0),
                                tw_shape_format (&context->in[0].shape).text);
}

static double
get_gradient_weight (const TwOpContext *context, const ReductionShapes *shapes)
{
  const Reduction *const rule = tw_op_get_rule (context->node->op, TW_RULE_REDUCTION);

  return rule->combine == TW_COMBINE_MEAN ? 1 / (double) tw_shape_size (&shapes->group_shape) : 1;
}

static bool
reduce_grad_compute (TwOpContext *context)
{
  TwTensor *const result = context->out[0].value;
  const ReductionShapes shapes = get_shapes (context);
  const double weight = get_gradient_weight (context, &shapes);
  TwBroadcastIterator iterator = tw_broadcast_iterator_begin (&shapes.keep_dims_shape, &result->shape);

  for (int64_t i = 0; i < result->size; i++, tw_broadcast_iterator_advance (&iterator))
    tw_tensor_set_real (result, i, weight * tw_tensor_get_real (context->in[0].value, iterator.element));
  return true;
}

static void
reduce_grad_explain (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  const ReductionShapes shapes = get_shapes (context);
  const double weight = get_gradient_weight (context, &shapes);

  explanation->combine = weight == 1 ? TW_COMBINE_COPY : TW_COMBINE_SUM;
  tw_explain_element (explanation, 0, tw_shape_broadcast_index (&shapes.keep_dims_shape, &context->out[0].shape, index))
      ->weight = weight;
}

static const TwAttrSpec attrs[] = { { "keep_dims", TW_ATTR_BOOL, N_ ("Keep Dims"), "false" }, {} };
static const TwPort reduce_ports[] = { { "input" }, { "reduction_indices", TW_INDICES }, {} };
static const TwPort reduce_grad_ports[] = { { "gradient" }, { "input" }, { "reduction_indices", TW_INDICES }, {} };

#define REDUCTION(accepted, ...)                                                                                       \
  .category = TW_CATEGORY_REDUCTION, .inputs = reduce_ports, .types = (accepted), .attrs = attrs,                      \
  .infer = reduce_infer, .compute = reduce_compute, .kernels = kernels, .explain = reduce_explain,                     \
  .rule_kind = TW_RULE_REDUCTION, .rule = (&(const Reduction) { __VA_ARGS__ })
#define REDUCTION_GRADIENT(kind)                                                                                       \
  .category = TW_CATEGORY_GRADIENT, .example = "gradient=[3.0,6] input=[[1.0,2,3],[4,5,6]] reduction_indices=1",       \
  .inputs = reduce_grad_ports, .types = TW_FLOATS, .attrs = attrs, .flags = TW_OP_PRESERVES_DTYPES,                    \
  .infer = reduce_grad_infer, .compute = reduce_grad_compute, .explain = reduce_grad_explain,                          \
  .rule_kind = TW_RULE_REDUCTION, .rule = (&(const Reduction) { .combine = (kind) })

const TwOp tw_ops_reduction[] = {
  {
      .name = "Sum",
      .traits = TW_TRAIT_LINEAR | TW_TRAIT_STATISTIC,
      .title = N_ ("Sum"),
      .summary = N_ ("Sums the elements along the given axes. In a matrix, axis 0 runs down and axis 1 across."),
      .formula = "y = Σ x",
      .example = "input=[[1.0,2,3],[4,5,6]] reduction_indices=1",
      .gradient = sum_gradient,
      REDUCTION (TW_NUMBERS, "Add", 0, TW_COMBINE_SUM),
  },
  {
      .name = "SumGrad",
      .gradient_of = "Sum",
      .title = N_ ("Sum Gradient"),
      .summary = N_ ("Every element that went into a sum gets the whole gradient of that sum."),
      .formula = "dx = dy",
      REDUCTION_GRADIENT (TW_COMBINE_SUM),
  },
  {
      .name = "Mean",
      .traits = TW_TRAIT_LINEAR | TW_TRAIT_AVERAGING,
      .title = N_ ("Mean"),
      .summary = N_ ("Averages the elements along the given axes. The mean of integers drops its fraction."),
      .formula = "y = Σ x / n",
      .example = "input=[[1.0,2,3],[4,5,6]] reduction_indices=0",
      .gradient = mean_gradient,
      REDUCTION (TW_NUMBERS, "Add", 0, TW_COMBINE_MEAN),
  },
  {
      .name = "MeanGrad",
      .gradient_of = "Mean",
      .title = N_ ("Mean Gradient"),
      .summary = N_ ("The elements that went into a mean share its gradient equally."),
      .formula = "dx = dy / n",
      REDUCTION_GRADIENT (TW_COMBINE_MEAN),
  },
  {
      .name = "Max",
      .traits = TW_TRAIT_STATISTIC,
      .title = N_ ("Reduce Max"),
      .summary = N_ ("Finds the largest value along the given axes."),
      .formula = "y = max x",
      .example = "input=[[1.0,7,3],[-4,-5,-2]] reduction_indices=1",
      .gradient = min_max_gradient,
      REDUCTION (TW_REALS, "Maximum", -INFINITY, TW_COMBINE_MAX),
  },
  {
      .name = "Min",
      .traits = TW_TRAIT_STATISTIC,
      .title = N_ ("Reduce Min"),
      .summary = N_ ("Finds the smallest value along the given axes."),
      .formula = "y = min x",
      .example = "input=[[1.0,7,3],[-4,-5,-2]] reduction_indices=1 keep_dims=true",
      .gradient = min_max_gradient,
      REDUCTION (TW_REALS, "Minimum", INFINITY, TW_COMBINE_MIN),
  },
  {
      .name = "Prod",
      .title = N_ ("Product"),
      .summary = N_ ("Multiplies together the elements along the given axes."),
      .formula = "y = ∏ x",
      .example = "input=[[1.0,2,3],[4,0,6],[0,5,0]] reduction_indices=1",
      .gradient = prod_gradient,
      REDUCTION (TW_NUMBERS, "Mul", 1, TW_COMBINE_PRODUCT),
  },
  {
      .name = "All",
      .title = N_ ("All"),
      .summary = N_ ("Tests whether every element along the given axes is true."),
      .formula = N_ ("y = x₁ and x₂ and …"),
      .example = "input=[[true,true],[true,false]] reduction_indices=1",
      REDUCTION (TW_BOOLS, "LogicalAnd", 1, TW_COMBINE_MIN),
  },
  {
      .name = "Any",
      .title = N_ ("Any"),
      .summary = N_ ("Tests whether at least one element along the given axes is true."),
      .formula = N_ ("y = x₁ or x₂ or …"),
      .example = "input=[[false,false],[true,false]] reduction_indices=1",
      REDUCTION (TW_BOOLS, "LogicalOr", 0, TW_COMBINE_MAX),
  },
  {},
};
