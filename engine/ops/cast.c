/* Dtype conversions: Cast, and the ops between real and complex numbers. */
#include "engine/ops/elementwise.h"

#include <complex.h>
#include <math.h>

static bool
cast_infer (TwOpContext *context)
{
  context->out[0].dtype = tw_attr_dtype (context->attrs, "DstT");
  context->out[0].shape = context->in[0].shape;
  return tw_dtype_in (context->out[0].dtype, TW_NUMBERS | TW_BOOLS)
         || tw_op_context_fail (context, _ ("%s converts to numbers or bool, not to %s."),
                                tw_op_context_get_name (context), tw_dtype_name (context->out[0].dtype));
}

static bool
cast_compute (TwOpContext *context)
{
  g_autoptr (TwTensor) cast = tw_tensor_cast (context->in[0].value, context->out[0].dtype, context->error);

  if (cast != NULL)
    tw_value_info_set (&context->out[0], cast);
  return cast != NULL;
}

static void
cast_gradient (TwBackprop *backprop)
{
  const TwOutput dy = tw_backprop_get_output_gradient (backprop, 0);
  const char *const source = tw_dtype_name (tw_node_get_dtype (backprop->node));

  tw_backprop_accumulate (backprop, 0, tw_build_with (backprop->builder, "Cast", TW_INPUTS (dy), "DstT=%s", source));
}

static double
cast_formula (const TwOpContext *context, const double *operands, int n_operands)
{
  g_autoptr (TwTensor) element = tw_tensor_new_scalar (TW_FLOAT64, operands[0], NULL);
  g_autoptr (TwTensor) cast = element != NULL ? tw_tensor_cast (element, context->out[0].dtype, NULL) : NULL;

  return cast != NULL ? tw_tensor_get_real (cast, 0) : NAN;
}

static void
cast_explain (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  explanation->combine = TW_COMBINE_FUNCTION;
  explanation->formula = cast_formula;
  tw_explain_element (explanation, 0, index);
}

static bool
complex_infer (TwOpContext *context)
{
  context->out[0].dtype = context->dtype == TW_FLOAT32 ? TW_COMPLEX64 : TW_COMPLEX128;
  return tw_infer_broadcast (context);
}

static bool
complex_compute (TwOpContext *context)
{
  const TwTensor *const result = context->out[0].value;
  double *const parts = result->data; /* interleaved real and imaginary parts */

  for (int part = 0; part < 2; part++)
    {
      TwBroadcastIterator iterator = tw_broadcast_iterator_begin (&context->in[part].shape, &result->shape);

      for (int64_t i = 0; i < result->size; i++, tw_broadcast_iterator_advance (&iterator))
        parts[2 * i + part] = tw_tensor_get_real (context->in[part].value, iterator.element);
    }
  return true;
}

/* An explanation evaluates to a real number, which for a complex element is its real part. */
static double
select_first_operand (const TwOpContext *context, const double *operands, int n_operands)
{
  return operands[0];
}

static void
complex_explain (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  explanation->combine = TW_COMBINE_FUNCTION;
  explanation->formula = select_first_operand;
  tw_explain_operands (explanation, index);
}

/* The rule of an op that computes a real number from the real and imaginary parts of a complex one. */
typedef struct
{
  TwFormula formula;
} ComplexUnaryRule;

static double
select_second_operand (const TwOpContext *context, const double *operands, int n_operands)
{
  return operands[1];
}

static double
compute_magnitude (const TwOpContext *context, const double *operands, int n_operands)
{
  return hypot (operands[0], operands[1]);
}

static bool
complex_to_real_infer (TwOpContext *context)
{
  context->out[0].dtype = context->dtype == TW_COMPLEX64 ? TW_FLOAT32 : TW_FLOAT64;
  return tw_infer_same_shape (context);
}

static bool
complex_to_real_compute (TwOpContext *context)
{
  const ComplexUnaryRule *const rule = tw_op_get_rule (context->node->op, TW_RULE_COMPLEX_PART);
  const double *const parts = tw_op_context_get_input (context, 0);

  for (int64_t i = 0; i < context->out[0].value->size; i++)
    tw_tensor_set_real (context->out[0].value, i, rule->formula (context, &parts[2 * i], 2));
  return true;
}

static void
complex_to_real_explain (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  explanation->combine = TW_COMBINE_FUNCTION;
  explanation->formula = ((const ComplexUnaryRule *) tw_op_get_rule (context->node->op, TW_RULE_COMPLEX_PART))->formula;
  tw_explain_element (explanation, 0, index);
  tw_explain_element (explanation, 0, index)->factors[0].value =
      cimag (tw_tensor_get_complex (context->in[0].value, index));
}

static bool
conjugate_compute (TwOpContext *context)
{
  for (int64_t i = 0; i < context->out[0].value->size; i++)
    tw_tensor_set_complex (context->out[0].value, i, conj (tw_tensor_get_complex (context->in[0].value, i)));
  return true;
}

#define COMPLEX_TO_REAL(port, function)                                                                                \
  .category = TW_CATEGORY_MATH, .example = port "=complex64[2]:[[3,4],[0,-1]]", .inputs = TW_PORTS ({ (port) }),       \
  .types = TW_COMPLEXES, .infer = complex_to_real_infer, .compute = complex_to_real_compute,                           \
  .explain = complex_to_real_explain, .rule_kind = TW_RULE_COMPLEX_PART,                                               \
  .rule = (&(const ComplexUnaryRule) { (function) })

const TwOp tw_ops_cast[] = {
  {
      .name = "Cast",
      .traits = TW_TRAIT_LAYOUT_ONLY | TW_TRAIT_LINEAR | TW_TRAIT_PRESERVES_CHANNELS,
      .category = TW_CATEGORY_VALUES,
      .title = N_ ("Cast"),
      .summary = N_ ("Converts values to another type. An integer type drops the fraction, and true becomes 1."),
      .formula = "y = x as DstT",
      .example = "x=[1.5,-2.25] DstT=float64",
      .attrs = TW_ATTRS ({ "DstT", TW_ATTR_DTYPE, N_ ("To Type"), "float32" }),
      TW_X_TO_Y (TW_NUMBERS | TW_BOOLS),
      .flags = TW_OP_ALLOCATES_OUTPUTS | TW_OP_FOLDS_SHAPES,
      .infer = cast_infer,
      .compute = cast_compute,
      .gradient = cast_gradient,
      .explain = cast_explain,
  },
  {
      .name = "Complex",
      .category = TW_CATEGORY_MATH,
      .title = N_ ("Complex Number"),
      .summary = N_ ("Makes complex numbers from their real and imaginary parts."),
      .formula = "z = real + imag × i",
      .example = "real=[3.0,0] imag=[4.0,-1]",
      .inputs = TW_PORTS ({ "real" }, { "imag" }),
      .types = TW_FLOATS,
      .outputs = TW_NAMES ("out"),
      .infer = complex_infer,
      .compute = complex_compute,
      .explain = complex_explain,
  },
  {
      .name = "Real",
      .title = N_ ("Real Part"),
      .summary = N_ ("Takes the real part of each complex number."),
      .formula = N_ ("y = a, for x = a + bi"),
      COMPLEX_TO_REAL ("input", select_first_operand),
  },
  {
      .name = "Imag",
      .title = N_ ("Imaginary Part"),
      .summary = N_ ("Takes the imaginary part of each complex number."),
      .formula = N_ ("y = b, for x = a + bi"),
      COMPLEX_TO_REAL ("input", select_second_operand),
  },
  {
      .name = "ComplexAbs",
      .title = N_ ("Magnitude"),
      .summary = N_ ("The distance of each complex number from zero."),
      .formula = N_ ("y = √(a² + b²), for x = a + bi"),
      .outputs = TW_NAMES ("y"),
      COMPLEX_TO_REAL ("x", compute_magnitude),
  },
  {
      .name = "Conj",
      .category = TW_CATEGORY_MATH,
      .title = N_ ("Conjugate"),
      .summary = N_ ("Changes the sign of each complex number’s imaginary part."),
      .formula = N_ ("y = a − bi, for x = a + bi"),
      .example = "input=complex64[2]:[[3,4],[0,-1]]",
      .inputs = TW_PORTS ({ "input" }),
      .types = TW_COMPLEXES,
      .infer = tw_infer_same_shape,
      .compute = conjugate_compute,
      .explain = complex_explain,
  },
  {},
};
