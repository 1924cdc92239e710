/* Unary math ops: roots, exponentials, trigonometric functions and rounding. */
#include "engine/ops/elementwise.h"

#include <math.h>

static TwOutput
multiply_by_dy (const TwPartialDerivativeContext *p, TwOutput derivative)
{
  return tw_backprop_build (p, "Mul", p->dy, derivative);
}

static TwOutput
add_one (const TwPartialDerivativeContext *p, TwOutput value)
{
  return tw_backprop_build (p, "Add", value, tw_partial_build_scalar (p, 1));
}

static double
absolute (const double *x)
{
  return fabs (x[0]);
}

static int64_t
absolute_integer (const int64_t *x)
{
  return x[0] < 0 ? (int64_t) (0 - (uint64_t) x[0]) : x[0];
}

static TwOutput
absolute_partial (const TwPartialDerivativeContext *p)
{
  return multiply_by_dy (p, tw_backprop_build (p, "Sign", p->x));
}

static double
sign (const double *x)
{
  return x[0] == 0 || isnan (x[0]) ? x[0] : copysign (1, x[0]);
}

static int64_t
sign_integer (const int64_t *x)
{
  return CLAMP (x[0], -1, 1);
}

static double
reciprocal (const double *x)
{
  return 1 / x[0];
}

static double
reciprocal_grad (const double *x)
{
  return -x[1] * x[0] * x[0];
}

static double
square_root (const double *x)
{
  return sqrt (x[0]);
}

static double
square_root_grad (const double *x)
{
  return x[1] / (2 * x[0]);
}

static double
reciprocal_root (const double *x)
{
  return 1 / sqrt (x[0]);
}

static double
reciprocal_root_grad (const double *x)
{
  return -x[1] * x[0] * x[0] * x[0] / 2;
}

static double
exponential (const double *x)
{
  return exp (x[0]);
}

static TwOutput
exponential_partial (const TwPartialDerivativeContext *p)
{
  return multiply_by_dy (p, p->y);
}

static double
exponential_minus_one (const double *x)
{
  return expm1 (x[0]);
}

static TwOutput
exponential_minus_one_partial (const TwPartialDerivativeContext *p)
{
  return multiply_by_dy (p, tw_backprop_build (p, "Exp", p->x));
}

static double
logarithm (const double *x)
{
  return log (x[0]);
}

static TwOutput
logarithm_partial (const TwPartialDerivativeContext *p)
{
  return tw_backprop_build (p, "RealDiv", p->dy, p->x);
}

static double
logarithm_of_one_plus (const double *x)
{
  return log1p (x[0]);
}

static TwOutput
logarithm_of_one_plus_partial (const TwPartialDerivativeContext *p)
{
  return tw_backprop_build (p, "RealDiv", p->dy, add_one (p, p->x));
}

static double
sine (const double *x)
{
  return sin (x[0]);
}

static TwOutput
sine_partial (const TwPartialDerivativeContext *p)
{
  return multiply_by_dy (p, tw_backprop_build (p, "Cos", p->x));
}

static double
cosine (const double *x)
{
  return cos (x[0]);
}

static TwOutput
cosine_partial (const TwPartialDerivativeContext *p)
{
  return multiply_by_dy (p, tw_backprop_build (p, "Neg", tw_backprop_build (p, "Sin", p->x)));
}

static double
tangent (const double *x)
{
  return tan (x[0]);
}

static TwOutput
tangent_partial (const TwPartialDerivativeContext *p)
{
  return multiply_by_dy (p, add_one (p, tw_backprop_build (p, "Square", p->y)));
}

static double
error_function (const double *x)
{
  return erf (x[0]);
}

/* The derivative is the Gaussian 2 / √π × exp(−x²). */
static TwOutput
error_function_partial (const TwPartialDerivativeContext *p)
{
  const TwOutput square = tw_backprop_build (p, "Square", p->x);
  const TwOutput gaussian = tw_backprop_build (p, "Exp", tw_backprop_build (p, "Neg", square));

  return multiply_by_dy (p, tw_backprop_build (p, "Mul", gaussian, tw_partial_build_scalar (p, M_2_SQRTPI)));
}

static double
error_complement (const double *x)
{
  return erfc (x[0]);
}

static TwOutput
error_complement_partial (const TwPartialDerivativeContext *p)
{
  return tw_backprop_build (p, "Neg", error_function_partial (p));
}

static double
round_down (const double *x)
{
  return floor (x[0]);
}

static double
round_up (const double *x)
{
  return ceil (x[0]);
}

static double
round_to_even (const double *x)
{
  return nearbyint (x[0]);
}

static int64_t
round_integer (const int64_t *x)
{
  return x[0];
}

#define SMOOTH(...) .category = TW_CATEGORY_MATH, TW_X_TO_Y (TW_FLOATS), TW_DIFFERENTIABLE (__VA_ARGS__)
#define PIECEWISE_CONSTANT(accepted, ...)                                                                              \
  .category = TW_CATEGORY_MATH, .gradient = tw_stop_gradient, TW_X_TO_Y (accepted), TW_ELEMENTWISE (__VA_ARGS__)
#define GRADIENT(function) .category = TW_CATEGORY_GRADIENT, TW_Y_DY_TO_Z, TW_ELEMENTWISE (function)

const TwOp tw_ops_unary_math[] = {
  {
      .name = "Abs",
      .category = TW_CATEGORY_MATH,
      .title = N_ ("Absolute Value"),
      .summary = N_ ("The distance of each value from zero, without its sign."),
      .formula = "y = |x|",
      .example = "x=[1.5,-2,3]",
      TW_X_TO_Y (TW_REALS),
      TW_DIFFERENTIABLE (absolute, absolute_integer, .partial = absolute_partial),
  },
  {
      .name = "Sign",
      .title = N_ ("Sign"),
      .summary = N_ ("Gives 1 for a positive value, −1 for a negative one, and 0 for zero."),
      .formula = "y = sign(x)",
      .example = "x=[1.5,0,-3]",
      PIECEWISE_CONSTANT (TW_REALS, sign, sign_integer),
  },
  {
      .name = "Reciprocal",
      .aliases = TW_NAMES ("Inv"),
      .traits = TW_TRAIT_POLE_AT_ZERO,
      .title = N_ ("Reciprocal"),
      .summary = N_ ("Divides 1 by each value."),
      .formula = "y = 1 / x",
      .example = "x=[2.0,-4,0.5]",
      SMOOTH (reciprocal, .partial = tw_partial_build_grad_op),
  },
  {
      .name = "ReciprocalGrad",
      .aliases = TW_NAMES ("InvGrad"),
      .gradient_of = "Reciprocal",
      .title = N_ ("Reciprocal Gradient"),
      .summary = N_ ("Multiplies the gradient by the derivative of 1 / x, which is always negative."),
      .formula = "dx = −dy × y²",
      .example = "y=[0.5,-0.25,2] dy=[1.0,1,2]",
      GRADIENT (reciprocal_grad),
  },
  {
      .name = "Sqrt",
      .traits = TW_TRAIT_NONNEGATIVE_DOMAIN,
      .title = N_ ("Square Root"),
      .summary = N_ ("The square root of each value. A negative value has none, and gives NaN."),
      .formula = "y = √x",
      .example = "x=[4.0,2,0.25]",
      SMOOTH (square_root, .partial = tw_partial_build_grad_op),
  },
  {
      .name = "SqrtGrad",
      .gradient_of = "Sqrt",
      .title = N_ ("Square Root Gradient"),
      .summary = N_ ("Multiplies the gradient by the derivative of the square root, which is very large near zero."),
      .formula = "dx = dy / (2 × y)",
      .example = "y=[2.0,1,0.5] dy=[1.0,1,2]",
      GRADIENT (square_root_grad),
  },
  {
      .name = "Rsqrt",
      .traits = TW_TRAIT_POLE_AT_ZERO | TW_TRAIT_NONNEGATIVE_DOMAIN,
      .title = N_ ("Reciprocal Square Root"),
      .summary = N_ ("Divides 1 by the square root of each value. Normalization does this to a variance."),
      .formula = "y = 1 / √x",
      .example = "x=[4.0,2,0.25]",
      SMOOTH (reciprocal_root, .partial = tw_partial_build_grad_op),
  },
  {
      .name = "RsqrtGrad",
      .gradient_of = "Rsqrt",
      .title = N_ ("Reciprocal Square Root Gradient"),
      .summary = N_ ("Multiplies the gradient by the derivative of 1 / √x, computed from the output."),
      .formula = "dx = −dy × y³ / 2",
      .example = "y=[0.5,1,2] dy=[1.0,1,2]",
      GRADIENT (reciprocal_root_grad),
  },
  {
      .name = "Exp",
      .traits = TW_TRAIT_POSITIVE,
      .title = N_ ("Exponential"),
      .summary = N_ ("Raises e, about 2.718, to the power of each value. The result is always positive."),
      .formula = "y = exp(x)",
      .example = "x=[-1.0,0,2]",
      SMOOTH (exponential, .partial = exponential_partial),
  },
  {
      .name = "Expm1",
      .title = N_ ("Exponential Minus One"),
      .summary = N_ ("The exponential minus 1, computed without loss of precision near zero."),
      .formula = "y = exp(x) − 1",
      .example = "x=[-1.0,0.001,2]",
      SMOOTH (exponential_minus_one, .partial = exponential_minus_one_partial),
  },
  {
      .name = "Log",
      .traits = TW_TRAIT_POLE_AT_ZERO | TW_TRAIT_NONNEGATIVE_DOMAIN,
      .title = N_ ("Logarithm"),
      .summary = N_ ("The natural logarithm, the inverse of the exponential. Zero gives −∞, and a negative value "
                     "gives NaN."),
      .formula = "y = ln x",
      .example = "x=[0.5,1,10]",
      SMOOTH (logarithm, .partial = logarithm_partial),
  },
  {
      .name = "Log1p",
      .title = N_ ("Logarithm of One Plus"),
      .summary = N_ ("The logarithm of 1 plus the value, computed without loss of precision near zero."),
      .formula = "y = ln(1 + x)",
      .example = "x=[-0.5,0.001,9]",
      SMOOTH (logarithm_of_one_plus, .partial = logarithm_of_one_plus_partial),
  },
  {
      .name = "Sin",
      .title = N_ ("Sine"),
      .summary = N_ ("The sine of each angle, given in radians."),
      .formula = "y = sin x",
      .example = "x=[0.0,0.5,3]",
      SMOOTH (sine, .partial = sine_partial),
  },
  {
      .name = "Cos",
      .title = N_ ("Cosine"),
      .summary = N_ ("The cosine of each angle, given in radians."),
      .formula = "y = cos x",
      .example = "x=[0.0,0.5,3]",
      SMOOTH (cosine, .partial = cosine_partial),
  },
  {
      .name = "Tan",
      .title = N_ ("Tangent"),
      .summary = N_ ("The tangent of each angle, given in radians."),
      .formula = "y = tan x",
      .example = "x=[0.0,0.5,-1]",
      SMOOTH (tangent, .partial = tangent_partial),
  },
  {
      .name = "Erf",
      .title = N_ ("Error Function"),
      .summary = N_ ("An S-shaped curve from −1 to 1: the integral of a Gaussian. The GELU activation uses it."),
      .formula = "y = erf(x)",
      .example = "x=[-2.0,0,0.5]",
      SMOOTH (error_function, .partial = error_function_partial),
  },
  {
      .name = "Erfc",
      .title = N_ ("Complementary Error Function"),
      .summary = N_ ("1 minus the error function, computed without loss of precision where the result is tiny."),
      .formula = "y = 1 − erf(x)",
      .example = "x=[-2.0,0,0.5]",
      SMOOTH (error_complement, .partial = error_complement_partial),
  },
  {
      .name = "Floor",
      .title = N_ ("Floor"),
      .summary = N_ ("The nearest integer that is not above the value."),
      .formula = "y = ⌊x⌋",
      .example = "x=[1.7,-1.2,3]",
      PIECEWISE_CONSTANT (TW_FLOATS, round_down),
  },
  {
      .name = "Ceil",
      .title = N_ ("Ceil"),
      .summary = N_ ("The nearest integer that is not below the value."),
      .formula = "y = ⌈x⌉",
      .example = "x=[1.2,-1.7,3]",
      PIECEWISE_CONSTANT (TW_FLOATS, round_up),
  },
  {
      .name = "Round",
      .aliases = TW_NAMES ("Rint"),
      .title = N_ ("Round"),
      .summary = N_ ("The nearest integer. A value halfway between two goes to the even one."),
      .formula = "y = round(x)",
      .example = "x=[0.5,1.5,2.5,-1.7]",
      PIECEWISE_CONSTANT (TW_REALS, round_to_even, round_integer),
  },
  {},
};
