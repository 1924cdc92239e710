/* Quotients, remainders and powers. For integers, −7 / 2 is −3 or −4 depending on the op. */
#include "engine/ops/elementwise.h"

#include <math.h>

static bool
check_divisor (const TwOpContext *context, const int64_t *x)
{
  return x[1] != 0
         || tw_op_context_fail (context, _ ("%s divides an integer by zero, which comes from %s."),
                                tw_op_context_get_name (context), tw_op_context_get_source_name (context, 1));
}

static double
divide (const double *x)
{
  return x[0] / x[1];
}

/* INT64_MIN / −1 overflows, which is undefined in C. Here it wraps like any other overflow. */
static int64_t
divide_integers (const int64_t *x)
{
  return x[1] == -1 ? (int64_t) (0 - (uint64_t) x[0]) : x[0] / x[1];
}

static TwComplex
divide_complex (const TwComplex *x)
{
  return x[0] / x[1];
}

static double
divide_or_zero (const double *x)
{
  return x[1] == 0 ? 0 : x[0] / x[1];
}

/* For y = a / b: da = dy / b, and db = −dy × y / b. */
static TwOutput
divide_partial (const TwPartialDerivativeContext *p)
{
  const TwOutput quotient = tw_backprop_build (p, p->node->op->name, p->dy, p->node->inputs[1]);

  return p->input == 0 ? quotient : tw_backprop_build (p, "Mul", quotient, tw_backprop_build (p, "Neg", p->y));
}

static double
truncate_divide (const double *x)
{
  return trunc (x[0] / x[1]);
}

/* In float32, 0.1 is slightly too large, so 1 / 0.1 equals 10 only after rounding to float32. */
static double
truncate_divide_float32 (const double *x)
{
  return truncf ((float) (x[0] / x[1]));
}

static double
modulo (const double *x)
{
  return fmod (x[0], x[1]);
}

static int64_t
modulo_integers (const int64_t *x)
{
  return x[1] == -1 ? 0 : x[0] % x[1];
}

static double
floor_modulo (const double *x)
{
  const double remainder_value = modulo (x);

  return remainder_value != 0 && (remainder_value < 0) != (x[1] < 0) ? remainder_value + x[1] : remainder_value;
}

static int64_t
floor_modulo_integers (const int64_t *x)
{
  const int64_t remainder_value = modulo_integers (x);

  return remainder_value != 0 && (remainder_value < 0) != (x[1] < 0) ? remainder_value + x[1] : remainder_value;
}

/* The remainder is a − q × b, and the integer quotient q is locally constant in a and b. */
static TwOutput
modulo_partial (const TwPartialDerivativeContext *p)
{
  if (p->input == 0)
    return p->dy;

  const TwOutput quotient =
      tw_backprop_build (p, tw_node_is (p->node, "Mod") ? "TruncateDiv" : "FloorDiv", p->other, p->x);
  return tw_backprop_build (p, "Mul", p->dy, tw_backprop_build (p, "Neg", quotient));
}

static double
floor_divide (const double *x)
{
  return floor (x[0] / x[1]);
}

static double
floor_divide_float32 (const double *x)
{
  return floorf ((float) (x[0] / x[1]));
}

static int64_t
floor_divide_integers (const int64_t *x)
{
  return divide_integers (x) - (floor_modulo_integers (x) != modulo_integers (x));
}

static bool
check_exponent (const TwOpContext *context, const int64_t *x)
{
  return x[1] >= 0
         || tw_op_context_fail (context,
                                _ ("%s raises an integer to a negative power, which comes from %s. Cast to float32."),
                                tw_op_context_get_name (context), tw_op_context_get_source_name (context, 1));
}

static double
power (const double *x)
{
  return pow (x[0], x[1]);
}

/* By repeated squaring. */
static int64_t
power_integers (const int64_t *x)
{
  uint64_t result = 1;
  uint64_t base = x[0];

  for (int64_t exponent = x[1]; exponent > 0; exponent /= 2, base *= base)
    if (exponent % 2 == 1)
      result *= base;
  return (int64_t) result;
}

/* For y = aᵇ: da = dy × b × aᵇ⁻¹, and db = dy × y × ln a. Where a ≤ 0, it is replaced by 1, so db is zero. */
static TwOutput
power_partial (const TwPartialDerivativeContext *p)
{
  const TwOutput one = tw_partial_build_scalar (p, 1);

  if (p->input == 0)
    {
      const TwOutput reduced_power = tw_backprop_build (p, "Pow", p->x, tw_backprop_build (p, "Sub", p->other, one));

      return tw_backprop_build (p, "Mul", p->dy, tw_backprop_build (p, "Mul", p->other, reduced_power));
    }

  const TwOutput positive = tw_backprop_build (p, "Greater", p->other, tw_partial_build_scalar (p, 0));
  const TwOutput logarithm = tw_backprop_build (p, "Log", tw_backprop_build (p, "SelectV2", positive, p->other, one));
  return tw_backprop_build (p, "Mul", p->dy, tw_backprop_build (p, "Mul", p->y, logarithm));
}

#define DIVISION(accepted) .category = TW_CATEGORY_MATH, TW_XY_TO_Z (accepted)

const TwOp tw_ops_division[] = {
  {
      .name = "RealDiv",
      .aliases = TW_NAMES ("Div"),
      .traits = TW_TRAIT_POLE_AT_ZERO | TW_TRAIT_DIVISION | TW_TRAIT_AVERAGING | TW_TRAIT_PRESERVES_CHANNELS,
      .title = N_ ("Divide"),
      .summary = N_ ("Divides the first tensor by the second, element-wise. Integers lose the fraction."),
      .formula = "z = x / y",
      .example = "x=[[1.0,2],[3,4]] y=[2.0,-8]",
      DIVISION (TW_NUMBERS),
      TW_DIFFERENTIABLE (divide, divide_integers, divide_complex, .check_integers = check_divisor,
                         .partial = divide_partial, .float32 = tw_cpu_divide),
  },
  {
      .name = "DivNoNan",
      .traits = TW_TRAIT_DIVISION,
      .title = N_ ("Safe Divide"),
      .summary = N_ ("Divides element-wise, and gives zero wherever the divisor is zero."),
      .formula = N_ ("z = x / y, or 0 if y = 0"),
      .example = "x=[1.0,2,0] y=[4.0,-0.5,0]",
      DIVISION (TW_FLOATS),
      TW_DIFFERENTIABLE (divide_or_zero, .partial = divide_partial),
  },
  {
      .name = "FloorDiv",
      .traits = TW_TRAIT_POLE_AT_ZERO,
      .title = N_ ("Floor Divide"),
      .summary = N_ ("Divides and rounds down, like // in Python: −7 over 2 is −4."),
      .formula = "z = ⌊x / y⌋",
      .example = "x=[7,-7] y=2",
      .gradient = tw_stop_gradient,
      DIVISION (TW_REALS),
      TW_ELEMENTWISE (floor_divide, floor_divide_integers, .real_float32 = floor_divide_float32,
                      .check_integers = check_divisor),
  },
  {
      .name = "FloorMod",
      .title = N_ ("Floor Mod"),
      /* xgettext:no-c-format */
      .summary = N_ ("The remainder of floor division, like % in Python. It has the divisor’s sign."),
      .formula = "z = x − y × ⌊x / y⌋",
      .example = "x=[7.0,-7] y=2.0",
      DIVISION (TW_REALS),
      TW_DIFFERENTIABLE (floor_modulo, floor_modulo_integers, .check_integers = check_divisor,
                         .partial = modulo_partial),
  },
  {
      .name = "TruncateDiv",
      .title = N_ ("Truncating Divide"),
      .summary = N_ ("Divides and drops the fraction, as C does with integers: −7 over 2 is −3."),
      .formula = "z = trunc(x / y)",
      .example = "x=[7,-7] y=2",
      .gradient = tw_stop_gradient,
      DIVISION (TW_REALS),
      TW_ELEMENTWISE (truncate_divide, divide_integers, .real_float32 = truncate_divide_float32,
                      .check_integers = check_divisor),
  },
  {
      .name = "Mod",
      .aliases = TW_NAMES ("TruncateMod"),
      .title = N_ ("Remainder"),
      .summary = N_ ("The remainder of truncating division. It has the sign of the first input."),
      .formula = "z = x − y × trunc(x / y)",
      .example = "x=[7.0,-7] y=2.0",
      DIVISION (TW_REALS),
      TW_DIFFERENTIABLE (modulo, modulo_integers, .check_integers = check_divisor, .partial = modulo_partial),
  },
  {
      .name = "Pow",
      .category = TW_CATEGORY_MATH,
      .title = N_ ("Power"),
      .summary = N_ ("Raises each value of the first tensor to the power that the second gives."),
      .formula = "z = xʸ",
      .example = "x=[2.0,9,4] y=[3.0,0.5,-1]",
      TW_XY_TO_Z (TW_REALS),
      TW_DIFFERENTIABLE (power, power_integers, .check_integers = check_exponent, .partial = power_partial),
  },
  {},
};
