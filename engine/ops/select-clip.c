/* Ops that select one of their inputs per element. The gradient flows to the selected input. */
#include "engine/ops/elementwise.h"

#include <math.h>

static double
maximum (const double *x)
{
  return x[0] >= x[1] || isnan (x[0]) ? x[0] : x[1];
}

static int64_t
maximum_integers (const int64_t *x)
{
  return MAX (x[0], x[1]);
}

/* Ties select the first input. */
static TwOutput
maximum_partial (const TwPartialDerivativeContext *p)
{
  return tw_partial_build_masked_dy (p,
                                     tw_backprop_build (p, p->input == 0 ? "GreaterEqual" : "Greater", p->x, p->other));
}

static double
minimum (const double *x)
{
  return x[0] <= x[1] || isnan (x[0]) ? x[0] : x[1];
}

static int64_t
minimum_integers (const int64_t *x)
{
  return MIN (x[0], x[1]);
}

static TwOutput
minimum_partial (const TwPartialDerivativeContext *p)
{
  return tw_partial_build_masked_dy (p, tw_backprop_build (p, p->input == 0 ? "LessEqual" : "Less", p->x, p->other));
}

static double
clip (const double *x)
{
  return maximum ((double[]) { minimum ((double[]) { x[0], x[2] }), x[1] });
}

static int64_t
clip_integers (const int64_t *x)
{
  return MAX (MIN (x[0], x[2]), x[1]);
}

static TwOutput
clip_partial (const TwPartialDerivativeContext *p)
{
  if (p->input == 0)
    return tw_partial_build_masked_dy (p, tw_backprop_build (p, "Equal", p->x, p->y));
  return tw_partial_build_masked_dy (
      p, tw_backprop_build (p, p->input == 1 ? "Less" : "Greater", p->node->inputs[0], p->x));
}

static bool
selects_rows (const TwNode *node)
{
  return tw_node_is (node, "Select");
}

/* Unlike SelectV2, Select broadcasts only its condition, aligned at the first axis instead of the last. */
static bool
select_rows_infer (TwOpContext *context)
{
  const TwShape *const condition = &context->in[0].shape;
  TwShape *const shape = &context->out[0].shape;
  bool is_compatible = tw_shape_merge (&context->in[1].shape, &context->in[2].shape, shape);

  if (is_compatible && condition->rank == 1 && shape->rank >= 1)
    is_compatible = tw_dim_merge (condition->dims[0], shape->dims[0], &shape->dims[0]);
  else if (is_compatible && (condition->rank > 1 || (condition->rank == 1 && shape->rank == 0)))
    is_compatible = tw_shape_merge (condition, shape, shape);
  return is_compatible
         || tw_op_context_fail (context,
                                _ ("%s cannot use a condition of shape %s to choose between the shapes %s and %s. "
                                   "SelectV2 can broadcast."),
                                tw_op_context_get_name (context), tw_shape_format (condition).text,
                                tw_shape_format (&context->in[1].shape).text,
                                tw_shape_format (&context->in[2].shape).text);
}

/* The input's shape, padded with trailing ones for Select so that standard broadcasting aligns it correctly. */
static TwShape
get_aligned_shape (const TwOpContext *context, int input)
{
  TwShape shape = context->in[input].shape;

  while (selects_rows (context->node) && shape.rank < context->out[0].shape.rank)
    shape.dims[shape.rank++] = 1;
  return shape;
}

static bool
select_compute (TwOpContext *context)
{
  TwTensor *const result = context->out[0].value;
  TwBroadcastIterator iterators[3];

  for (int i = 0; i < 3; i++)
    {
      const TwShape shape = get_aligned_shape (context, i);

      iterators[i] = tw_broadcast_iterator_begin (&shape, &result->shape);
    }
  for (int64_t index = 0; index < result->size; index++)
    {
      const int selected_input = tw_tensor_get_integer (context->in[0].value, iterators[0].element) ? 1 : 2;

      tw_tensor_copy_elements (result, index, context->in[selected_input].value, iterators[selected_input].element, 1);
      for (int i = 0; i < 3; i++)
        tw_broadcast_iterator_advance (&iterators[i]);
    }
  return true;
}

static void
select_gradient (TwBackprop *backprop)
{
  const bool by_rows = selects_rows (backprop->node);
  const TwOutput dy = tw_backprop_get_output_gradient (backprop, 0);
  const TwOutput zero =
      by_rows ? tw_backprop_build (backprop, "ZerosLike", dy) : tw_backprop_build_scalar (backprop, 0);

  for (int input = 1; input <= 2; input++)
    if (tw_backprop_needs_gradient (backprop, input))
      (by_rows ? tw_backprop_accumulate : tw_backprop_accumulate_unbroadcast) (
          backprop, input,
          tw_backprop_build (backprop, backprop->node->op->name, tw_backprop_get_input (backprop, 0),
                             input == 1 ? dy : zero, input == 1 ? zero : dy));
}

static double
select_formula (const TwOpContext *context, const double *operands, int n_operands)
{
  return operands[0] != 0 ? operands[1] : operands[2];
}

static void
select_explain (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  explanation->combine = TW_COMBINE_FUNCTION;
  explanation->formula = select_formula;
  for (int i = 0; i < 3; i++)
    {
      const TwShape shape = get_aligned_shape (context, i);

      tw_explain_element (explanation, i, tw_shape_broadcast_index (&shape, &context->out[0].shape, index));
    }
}

#define SELECT                                                                                                         \
  .category = TW_CATEGORY_LOGIC, .formula = N_ ("y = t if condition, else e"),                                         \
  .inputs = TW_PORTS ({ "condition", TW_BOOLS }, { "t" }, { "e" }), .types = TW_ANY_TYPE,                              \
  .flags = TW_OP_PRESERVES_DTYPES, .compute = select_compute, .gradient = select_gradient, .explain = select_explain

const TwOp tw_ops_selection[] = {
  {
      .name = "Maximum",
      .category = TW_CATEGORY_MATH,
      .title = N_ ("Maximum"),
      .summary = N_ ("The element-wise maximum of two tensors."),
      .formula = "z = max(x, y)",
      .example = "x=[[1.0,5],[4,2]] y=[3.0,2.5]",
      TW_XY_TO_Z (TW_REALS),
      TW_DIFFERENTIABLE (maximum, maximum_integers, .combine = TW_COMBINE_MAX, .partial = maximum_partial,
                         .float32 = tw_cpu_maximum),
  },
  {
      .name = "Minimum",
      .category = TW_CATEGORY_MATH,
      .title = N_ ("Minimum"),
      .summary = N_ ("The element-wise minimum of two tensors."),
      .formula = "z = min(x, y)",
      .example = "x=[[1.0,5],[4,2]] y=[3.0,2.5]",
      TW_XY_TO_Z (TW_REALS),
      TW_DIFFERENTIABLE (minimum, minimum_integers, .combine = TW_COMBINE_MIN, .partial = minimum_partial,
                         .float32 = tw_cpu_minimum),
  },
  {
      .name = "ClipByValue",
      .category = TW_CATEGORY_MATH,
      .title = N_ ("Clip"),
      .summary = N_ ("Keeps values between two limits: one that is outside becomes the nearer limit."),
      .formula = "y = max(min(t, clip_value_max), clip_value_min)",
      .example = "t=[-3.0,0.5,2] clip_value_min=-1.0 clip_value_max=1.0",
      .inputs = TW_PORTS ({ "t" }, { "clip_value_min" }, { "clip_value_max" }),
      .types = TW_REALS,
      TW_DIFFERENTIABLE (clip, clip_integers, .partial = clip_partial),
  },
  {
      .name = "SelectV2",
      .title = N_ ("Select (Broadcasting)"),
      .summary =
          N_ ("Takes each element from one tensor where the condition is true, and from the other where it is not."),
      .example = "condition=[true,false,true] t=[1.0,2,3] e=0.0",
      .infer = tw_infer_broadcast,
      SELECT,
  },
  {
      .name = "Select",
      .title = N_ ("Select"),
      .summary = N_ ("Chooses between two tensors of one shape. A vector condition chooses whole rows."),
      .example = "condition=[true,false] t=[[1.0,2],[3,4]] e=[[5.0,6],[7,8]]",
      .infer = select_rows_infer,
      SELECT,
  },
  {},
};
