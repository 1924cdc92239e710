/* Addition, subtraction and multiplication. Integer overflow wraps, which C defines only for unsigned types: hence
 * the casts. */
#include "engine/ops/elementwise.h"
#include "kernels/cpu/bias.h"

#include <complex.h>

static double
add (const double *x)
{
  return x[0] + x[1];
}

static int64_t
add_integers (const int64_t *x)
{
  return (int64_t) ((uint64_t) x[0] + (uint64_t) x[1]);
}

static TwComplex
add_complex (const TwComplex *x)
{
  return x[0] + x[1];
}

static void
add_strings (const char *a, const char *b, TwTensor *result, int64_t index)
{
  g_autofree char *joined = g_strconcat (a, b, NULL);

  tw_tensor_set_string (result, index, joined);
}

static TwOutput
add_partial (const TwPartialDerivativeContext *p)
{
  return p->dy;
}

static double
subtract (const double *x)
{
  return x[0] - x[1];
}

static int64_t
subtract_integers (const int64_t *x)
{
  return (int64_t) ((uint64_t) x[0] - (uint64_t) x[1]);
}

static TwComplex
subtract_complex (const TwComplex *x)
{
  return x[0] - x[1];
}

static TwOutput
subtract_partial (const TwPartialDerivativeContext *p)
{
  return p->input == 0 ? p->dy : tw_backprop_build (p, "Neg", p->dy);
}

static double
multiply (const double *x)
{
  return x[0] * x[1];
}

static int64_t
multiply_integers (const int64_t *x)
{
  return (int64_t) ((uint64_t) x[0] * (uint64_t) x[1]);
}

static TwComplex
multiply_complex (const TwComplex *x)
{
  return x[0] * x[1];
}

static TwOutput
multiply_partial (const TwPartialDerivativeContext *p)
{
  return tw_backprop_build (p, "Mul", p->dy, p->other);
}

static double
negate (const double *x)
{
  return -x[0];
}

static int64_t
negate_integer (const int64_t *x)
{
  return (int64_t) (0 - (uint64_t) x[0]);
}

static TwComplex
negate_complex (const TwComplex *x)
{
  return -x[0];
}

static TwOutput
negate_partial (const TwPartialDerivativeContext *p)
{
  return tw_backprop_build (p, "Neg", p->dy);
}

static double
square (const double *x)
{
  return x[0] * x[0];
}

static int64_t
square_integer (const int64_t *x)
{
  return (int64_t) ((uint64_t) x[0] * (uint64_t) x[0]);
}

static TwComplex
square_complex (const TwComplex *x)
{
  return x[0] * x[0];
}

static TwOutput
build_square_gradient (const TwPartialDerivativeContext *p, TwOutput value)
{
  const TwOutput derivative = tw_backprop_build (p, "Mul", value, tw_partial_build_scalar (p, 2));

  return tw_backprop_build (p, "Mul", p->dy, derivative);
}

static TwOutput
square_partial (const TwPartialDerivativeContext *p)
{
  return build_square_gradient (p, p->x);
}

static double
squared_difference (const double *x)
{
  return square (&(double) { subtract (x) });
}

static int64_t
squared_difference_integers (const int64_t *x)
{
  return square_integer (&(int64_t) { subtract_integers (x) });
}

static TwComplex
squared_difference_complex (const TwComplex *x)
{
  return conj (x[0] - x[1]) * (x[0] - x[1]);
}

static TwOutput
squared_difference_partial (const TwPartialDerivativeContext *p)
{
  return build_square_gradient (p, tw_backprop_build (p, "Sub", p->x, p->other));
}

static bool
add_n_infer (TwOpContext *context)
{
  TwShape *const shape = &context->out[0].shape;

  for (int i = 0; i < context->n_in; i++)
    if (!tw_shape_merge (shape, &context->in[i].shape, shape))
      return tw_op_context_fail (context, _ ("%s needs inputs of one shape, but %s has %s after the shape %s."),
                                 tw_op_context_get_name (context), tw_op_context_get_source_name (context, i),
                                 tw_shape_format (&context->in[i].shape).text, tw_shape_format (shape).text);
  return true;
}

static bool
add_n_compute (TwOpContext *context)
{
  for (int i = 0; i < context->n_in; i++)
    tw_elementwise_reduce ("Add", context->in[i].value, context->out[0].value, &context->out[0].shape);
  return true;
}

static bool
add_n_float32 (TwOpContext *context)
{
  static const TwElementwiseKernel kernel = {
    tw_cpu_add
  }; /* static, or the gold linker would export the function because its address is taken */
  TwTensor *const sum = context->out[0].value;

  if (context->n_in == 1)
    tw_tensor_copy_elements (sum, 0, context->in[0].value, 0, sum->size);
  for (int i = 1; i < context->n_in; i++)
    tw_cpu_elementwise (kernel,
                        (TwBroadcastOperand) { i == 1 ? tw_op_context_get_input (context, 0) : sum->data, sum->size },
                        (TwBroadcastOperand) { tw_op_context_get_input (context, i), sum->size }, sum->data, sum->size,
                        context->threads);
  return true;
}

static void
add_n_gradient (TwBackprop *backprop)
{
  for (int i = 0; i < backprop->node->n_inputs; i++)
    tw_backprop_accumulate (backprop, i, tw_backprop_get_output_gradient (backprop, 0));
}

static void
add_n_explain (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  explanation->combine = TW_COMBINE_SUM;
  tw_explain_operands (explanation, index);
}

static bool
unbroadcast_infer (TwOpContext *context)
{
  TwShape broadcast_shape;

  context->out[0].shape = context->in[1].shape;
  return (tw_shape_broadcast (&context->in[0].shape, &context->in[1].shape, &broadcast_shape)
          && tw_shape_merge (&broadcast_shape, &context->in[0].shape, NULL))
         || tw_op_context_fail (context,
                                _ ("%s cannot reduce the shape %s back to %s, which does not broadcast to it."),
                                tw_op_context_get_name (context), tw_shape_format (&context->in[0].shape).text,
                                tw_shape_format (&context->in[1].shape).text);
}

static bool
unbroadcast_compute (TwOpContext *context)
{
  tw_elementwise_reduce ("Add", context->in[0].value, context->out[0].value, &context->out[0].shape);
  return true;
}

static bool
unbroadcast_accepts_rows (const TwOpContext *context)
{
  return context->dtype == TW_FLOAT32 && context->in[0].value->size > 0
         && tw_shape_is_suffix_broadcast (&context->out[0].shape, &context->in[0].shape);
}

static bool
unbroadcast_rows (TwOpContext *context)
{
  const int64_t length = context->out[0].value->size;

  tw_cpu_bias_gradient (context->in[0].value->size / length, length, tw_op_context_get_input (context, 0),
                        tw_op_context_get_output (context, 0));
  return true;
}

static void
unbroadcast_explain (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  TwBroadcastIterator iterator = tw_broadcast_iterator_begin (&context->out[0].shape, &context->in[0].shape);

  explanation->combine = TW_COMBINE_SUM;
  for (int64_t i = 0; i < context->in[0].value->size; i++, tw_broadcast_iterator_advance (&iterator))
    if (iterator.element == index)
      tw_explain_element (explanation, 0, i);
}

const TwOp tw_ops_arithmetic[] = {
  {
      .name = "Add",
      .aliases = TW_NAMES ("AddV2"),
      .traits =
          TW_TRAIT_HAS_WEIGHTS | TW_TRAIT_ADDITION | TW_TRAIT_LINEAR | TW_TRAIT_AVERAGING | TW_TRAIT_PRESERVES_CHANNELS,
      .category = TW_CATEGORY_MATH,
      .title = N_ ("Add"),
      .summary = N_ ("Adds two tensors element-wise. A smaller one is repeated to fit, which is called broadcasting."),
      .formula = "z = x + y",
      .example = "x=[[1.0,2],[3,4]] y=[10.0,20]",
      TW_XY_TO_Z (TW_NUMBERS | TW_TYPE_SET (TW_STRING)),
      TW_DIFFERENTIABLE (add, add_integers, add_complex, add_strings, .combine = TW_COMBINE_SUM, .partial = add_partial,
                         .float32 = tw_cpu_add),
  },
  {
      .name = "Sub",
      .traits = TW_TRAIT_LINEAR | TW_TRAIT_PRESERVES_CHANNELS,
      .category = TW_CATEGORY_MATH,
      .title = N_ ("Subtract"),
      .summary = N_ ("Subtracts the second tensor from the first, element-wise."),
      .formula = "z = x − y",
      .example = "x=[[5.0,7],[3,4]] y=[1.0,2]",
      TW_XY_TO_Z (TW_NUMBERS),
      TW_DIFFERENTIABLE (subtract, subtract_integers, subtract_complex, .partial = subtract_partial,
                         .float32 = tw_cpu_subtract),
  },
  {
      .name = "Mul",
      .traits = TW_TRAIT_AVERAGING | TW_TRAIT_PRESERVES_CHANNELS,
      .category = TW_CATEGORY_MATH,
      .title = N_ ("Multiply"),
      .summary = N_ ("Multiplies two tensors element-wise. For the product of matrices, use MatMul."),
      .formula = "z = x × y",
      .example = "x=[[1.0,2],[3,4]] y=[[10.0],[0.5]]",
      TW_XY_TO_Z (TW_NUMBERS),
      TW_DIFFERENTIABLE (multiply, multiply_integers, multiply_complex, .combine = TW_COMBINE_PRODUCT,
                         .partial = multiply_partial, .float32 = tw_cpu_multiply),
  },
  {
      .name = "Neg",
      .traits = TW_TRAIT_LINEAR,
      .category = TW_CATEGORY_MATH,
      .title = N_ ("Negate"),
      .summary = N_ ("Changes the sign of each value."),
      .formula = "y = −x",
      .example = "x=[1.5,-2,3]",
      TW_X_TO_Y (TW_NUMBERS),
      TW_DIFFERENTIABLE (negate, negate_integer, negate_complex, .partial = negate_partial),
  },
  {
      .name = "Square",
      .category = TW_CATEGORY_MATH,
      .title = N_ ("Square"),
      .summary = N_ ("Multiplies each value by itself."),
      .formula = "y = x²",
      .example = "x=[1.5,-2,3]",
      TW_X_TO_Y (TW_NUMBERS),
      TW_DIFFERENTIABLE (square, square_integer, square_complex, .partial = square_partial, .float32 = tw_cpu_multiply),
  },
  {
      .name = "SquaredDifference",
      .category = TW_CATEGORY_MATH,
      .title = N_ ("Squared Difference"),
      .summary = N_ ("Measures how far apart two values are. Its mean over all elements is the mean squared error."),
      .formula = "z = (x − y)²",
      .example = "x=[1.0,2,3] y=[1.5,0,4]",
      TW_XY_TO_Z (TW_NUMBERS),
      TW_DIFFERENTIABLE (squared_difference, squared_difference_integers, squared_difference_complex,
                         .partial = squared_difference_partial, .float32 = tw_cpu_squared_difference),
  },
  {
      .name = "AddN",
      .traits = TW_TRAIT_LINEAR | TW_TRAIT_AVERAGING,
      .category = TW_CATEGORY_MATH,
      .title = N_ ("AddN"),
      .summary =
          N_ ("Adds any number of tensors of one shape. Gradients that come back by several paths are summed here."),
      .formula = "y = x₁ + x₂ + …",
      .example = "inputs.0=[1.0,2] inputs.1=[10.0,20] inputs.2=[100.0,200]",
      .inputs = TW_PORTS ({ "inputs", .flags = TW_PORT_LIST }),
      .types = TW_NUMBERS,
      .outputs = TW_NAMES ("sum"),
      .infer = add_n_infer,
      .compute = add_n_compute,
      .kernels = TW_KERNELS ({ "vector", tw_op_context_is_float32, add_n_float32 }),
      .gradient = add_n_gradient,
      .explain = add_n_explain,
  },
  {
      .name = "Unbroadcast",
      .category = TW_CATEGORY_GRADIENT,
      .title = N_ ("Broadcast Gradient"),
      .summary = N_ ("A value that was broadcast in the forward pass gets the sum of the gradients of all its copies."),
      .formula = N_ ("dx = Σ dy over the copies of x"),
      .example = "gradient=[[1.0,2],[3,4]] like=[10.0,20]",
      .inputs = TW_PORTS ({ "gradient" }, { "like" }),
      .types = TW_NUMBERS,
      .infer = unbroadcast_infer,
      .compute = unbroadcast_compute,
      .kernels = TW_KERNELS ({ "vector", unbroadcast_accepts_rows, unbroadcast_rows }),
      .explain = unbroadcast_explain,
  },
  {},
};
