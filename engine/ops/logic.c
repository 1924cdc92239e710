/* Comparison and logical ops. NaN is neither less than, equal to nor greater than anything. */
#include "engine/ops/elementwise.h"

#include <math.h>

static double
equal (const double *x)
{
  return x[0] == x[1];
}

static int64_t
equal_integers (const int64_t *x)
{
  return x[0] == x[1];
}

static TwComplex
equal_complex (const TwComplex *x)
{
  return x[0] == x[1];
}

static void
equal_strings (const char *a, const char *b, TwTensor *result, int64_t index)
{
  tw_tensor_set_integer (result, index, g_str_equal (a, b));
}

static double
not_equal (const double *x)
{
  return x[0] != x[1];
}

static int64_t
not_equal_integers (const int64_t *x)
{
  return x[0] != x[1];
}

static TwComplex
not_equal_complex (const TwComplex *x)
{
  return x[0] != x[1];
}

static void
not_equal_strings (const char *a, const char *b, TwTensor *result, int64_t index)
{
  tw_tensor_set_integer (result, index, !g_str_equal (a, b));
}

static double
less (const double *x)
{
  return x[0] < x[1];
}

static int64_t
less_integers (const int64_t *x)
{
  return x[0] < x[1];
}

static double
less_equal (const double *x)
{
  return x[0] <= x[1];
}

static int64_t
less_equal_integers (const int64_t *x)
{
  return x[0] <= x[1];
}

static double
greater (const double *x)
{
  return x[0] > x[1];
}

static int64_t
greater_integers (const int64_t *x)
{
  return x[0] > x[1];
}

static double
greater_equal (const double *x)
{
  return x[0] >= x[1];
}

static int64_t
greater_equal_integers (const int64_t *x)
{
  return x[0] >= x[1];
}

static int64_t
logical_and (const int64_t *x)
{
  return x[0] && x[1];
}

static int64_t
logical_or (const int64_t *x)
{
  return x[0] || x[1];
}

static int64_t
logical_not (const int64_t *x)
{
  return !x[0];
}

static double
is_nan (const double *x)
{
  return isnan (x[0]) != 0;
}

static double
is_infinite (const double *x)
{
  return isinf (x[0]) != 0;
}

static double
is_finite (const double *x)
{
  return isfinite (x[0]) != 0;
}

#define PREDICATE(...) .category = TW_CATEGORY_LOGIC, TW_ELEMENTWISE (__VA_ARGS__, .returns_bool = true)

const TwOp tw_ops_logic[] = {
  {
      .name = "Equal",
      .title = N_ ("Equal"),
      .summary = N_ ("Tests element-wise whether the two tensors hold the same value."),
      .formula = "z = (x = y)",
      .example = "x=[7,2,1] y=[7,3,1]",
      TW_XY_TO_Z (TW_ANY_TYPE),
      PREDICATE (equal, equal_integers, equal_complex, equal_strings),
  },
  {
      .name = "NotEqual",
      .title = N_ ("Not Equal"),
      .summary = N_ ("Tests element-wise whether the two tensors differ."),
      .formula = "z = (x ≠ y)",
      .example = "x=[7,2,1] y=[7,3,1]",
      TW_XY_TO_Z (TW_ANY_TYPE),
      PREDICATE (not_equal, not_equal_integers, not_equal_complex, not_equal_strings),
  },
  {
      .name = "Less",
      .title = N_ ("Less"),
      .summary = N_ ("Tests element-wise whether the first value is below the second."),
      .formula = "z = (x < y)",
      .example = "x=[1.0,2,3] y=2.0",
      TW_XY_TO_Z (TW_REALS),
      PREDICATE (less, less_integers),
  },
  {
      .name = "LessEqual",
      .title = N_ ("Less or Equal"),
      .summary = N_ ("Tests element-wise whether the first value is at most the second."),
      .formula = "z = (x ≤ y)",
      .example = "x=[1.0,2,3] y=2.0",
      TW_XY_TO_Z (TW_REALS),
      PREDICATE (less_equal, less_equal_integers),
  },
  {
      .name = "Greater",
      .title = N_ ("Greater"),
      .summary = N_ ("Tests element-wise whether the first value is above the second."),
      .formula = "z = (x > y)",
      .example = "x=[1.0,2,3] y=2.0",
      TW_XY_TO_Z (TW_REALS),
      PREDICATE (greater, greater_integers),
  },
  {
      .name = "GreaterEqual",
      .title = N_ ("Greater or Equal"),
      .summary = N_ ("Tests element-wise whether the first value is at least the second."),
      .formula = "z = (x ≥ y)",
      .example = "x=[1.0,2,3] y=2.0",
      TW_XY_TO_Z (TW_REALS),
      PREDICATE (greater_equal, greater_equal_integers),
  },
  {
      .name = "LogicalAnd",
      .title = N_ ("Logical And"),
      .summary = N_ ("True in the elements where both inputs are true."),
      .formula = N_ ("z = x and y"),
      .example = "x=[true,true,false] y=[true,false,false]",
      TW_XY_TO_Z (TW_BOOLS),
      PREDICATE (.integer = logical_and),
  },
  {
      .name = "LogicalOr",
      .title = N_ ("Logical Or"),
      .summary = N_ ("True in the elements where at least one input is true."),
      .formula = N_ ("z = x or y"),
      .example = "x=[true,true,false] y=[true,false,false]",
      TW_XY_TO_Z (TW_BOOLS),
      PREDICATE (.integer = logical_or),
  },
  {
      .name = "LogicalNot",
      .title = N_ ("Logical Not"),
      .summary = N_ ("Turns true into false, and false into true."),
      .formula = N_ ("y = not x"),
      .example = "x=[true,false]",
      TW_X_TO_Y (TW_BOOLS),
      PREDICATE (.integer = logical_not),
  },
  {
      .name = "IsNan",
      .title = N_ ("Is NaN"),
      .summary = N_ ("Finds the elements that contain NaN, the result of an undefined operation, such as 0 / 0."),
      .formula = "y = (x is NaN)",
      .example = "x=float32:[1,\"Infinity\",\"NaN\"]",
      TW_X_TO_Y (TW_FLOATS),
      PREDICATE (is_nan),
  },
  {
      .name = "IsInf",
      .title = N_ ("Is Infinite"),
      .summary = N_ ("Finds the elements that hold an infinity, as after an overflow or a division by zero."),
      .formula = "y = (|x| = ∞)",
      .example = "x=float32:[1,\"Infinity\",\"NaN\"]",
      TW_X_TO_Y (TW_FLOATS),
      PREDICATE (is_infinite),
  },
  {
      .name = "IsFinite",
      .title = N_ ("Is Finite"),
      .summary = N_ ("Finds the elements that are finite: neither an infinity nor NaN."),
      .formula = "y = (|x| < ∞)",
      .example = "x=float32:[1,\"Infinity\",\"NaN\"]",
      TW_X_TO_Y (TW_FLOATS),
      PREDICATE (is_finite),
  },
  {},
};
