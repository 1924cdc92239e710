/* Local response normalization and its gradient op. */
#include "engine/ops/nn-checks.h"

#include "kernels/reference/lrn.h"

#include <math.h>

/* The inputs of the gradient op. */
enum
{
  D_Y,
  X,
  Y,
};

static TwLrnParams
get_params (const TwOpContext *context)
{
  return (TwLrnParams) { tw_shape_dim (&context->in[0].shape, -1), tw_attr_int (context->attrs, "depth_radius"),
                         tw_attr_float (context->attrs, "bias"), tw_attr_float (context->attrs, "alpha"),
                         tw_attr_float (context->attrs, "beta") };
}

static bool
lrn_infer (TwOpContext *context)
{
  if (!tw_op_context_require_rank (context, 0, 4, &context->out[0].shape))
    return false;
  for (int input = 1; input < context->n_in; input++)
    if (!tw_op_context_require_shape (context, input, &context->out[0].shape))
      return false;
  return true;
}

static bool
lrn_compute (TwOpContext *context)
{
  const TwLrnParams params = get_params (context);
  const double *const x = tw_op_context_get_input (context, 0);
  double *const y = tw_op_context_get_output (context, 0);

  for (int64_t offset = 0; offset < context->out[0].value->size; offset += params.channels)
    tw_reference_local_response (&params, x + offset, y + offset);
  return true;
}

static void
lrn_gradient (TwBackprop *backprop)
{
  tw_backprop_accumulate (backprop, 0,
                          tw_backprop_build_like (backprop, "LRNGrad", tw_backprop_get_output_gradient (backprop, 0),
                                                  tw_backprop_get_input (backprop, 0),
                                                  tw_backprop_get_output (backprop, 0)));
}

/* The operands are the element, then its neighbors along the channel axis. */
static double
lrn_formula (const TwOpContext *context, const double *operands, int n_operands)
{
  TwLrnParams params = get_params (context);

  params.channels = params.radius = n_operands;
  return operands[0] / pow (tw_reference_compute_lrn_base (&params, operands, 0), params.beta);
}

static void
lrn_explain (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  const TwLrnParams params = get_params (context);
  const int64_t c = index % params.channels;

  explanation->combine = TW_COMBINE_FUNCTION;
  explanation->formula = lrn_formula;
  tw_explain_element (explanation, 0, index);
  for (int64_t n = tw_lrn_params_get_first_channel (&params, c); n <= tw_lrn_params_get_last_channel (&params, c); n++)
    if (n != c)
      tw_explain_element (explanation, 0, index - c + n);
}

static bool
lrn_grad_compute (TwOpContext *context)
{
  const TwLrnParams params = get_params (context);
  const double *const d_y = tw_op_context_get_input (context, D_Y);
  const double *const x = tw_op_context_get_input (context, X);
  const double *const y = tw_op_context_get_input (context, Y);
  double *const d_x = tw_op_context_get_output (context, 0);

  for (int64_t offset = 0; offset < context->out[0].value->size; offset += params.channels)
    tw_reference_local_response_gradient (&params, x + offset, y + offset, d_y + offset, d_x + offset);
  return true;
}

/* The terms are each neighbor's dy, weighted by the derivative of that neighbor's output with respect to this
 * element. */
static void
lrn_grad_explain (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  const TwLrnParams params = get_params (context);
  const int64_t c = index % params.channels;
  g_autofree double *x = g_new0 (double, params.channels);

  for (int64_t n = 0; n < params.channels; n++)
    x[n] = tw_tensor_get_real (context->in[X].value, index - c + n);
  explanation->combine = TW_COMBINE_SUM;
  for (int64_t n = tw_lrn_params_get_first_channel (&params, c); n <= tw_lrn_params_get_last_channel (&params, c); n++)
    {
      const double norm_base = tw_reference_compute_lrn_base (&params, x, n);
      const double y = tw_tensor_get_real (context->in[Y].value, index - c + n);
      const double direct = n == c ? pow (norm_base, -params.beta) : 0;

      tw_explain_element (explanation, D_Y, index - c + n)->weight =
          direct - 2 * params.alpha * params.beta * x[c] * y / norm_base;
    }
}

static const TwAttrSpec attrs[] = {
  { "depth_radius", TW_ATTR_INT, N_ ("Depth Radius"), "5", .minimum = 0, .maximum = INT32_MAX },
  { "bias", TW_ATTR_FLOAT, N_ ("Bias"), "1.0" },
  { "alpha", TW_ATTR_FLOAT, N_ ("Alpha"), "1.0" },
  { "beta", TW_ATTR_FLOAT, N_ ("Beta"), "0.5" },
  {},
};

#define PIXEL "float32[1,1,1,4]:[1,-2,3,0.5] depth_radius=1"

const TwOp tw_ops_lrn[] = {
  {
      .name = "LRN",
      .category = TW_CATEGORY_NETWORK,
      .title = N_ ("Local Response Normalization"),
      .summary = N_ ("Attenuates each value when adjacent channels have large activations at the same pixel."),
      .formula = "y[c] = x[c] / (bias + α · Σ x[c + k]²)^β",
      .example = "input=" PIXEL,
      .inputs = TW_PORTS ({ "input" }),
      .types = TW_FLOATS,
      .attrs = attrs,
      .infer = lrn_infer,
      .compute = lrn_compute,
      .gradient = lrn_gradient,
      .explain = lrn_explain,
  },
  {
      .name = "LRNGrad",
      .gradient_of = "LRN",
      .category = TW_CATEGORY_GRADIENT,
      .title = N_ ("Local Response Gradient"),
      .summary = N_ ("Backpropagates the gradient to each value, both directly and through the neighbors that it "
                     "attenuated."),
      .formula = "dx[c] = Σ dy[c + k] · ∂y[c + k] / ∂x[c]",
      .example = "input_grads=float32[1,1,1,4]:[1,0.5,-1,2] output_image=float32[1,1,1,4]:[0.408,-0.516,0.795,0.156] "
                 "input_image=" PIXEL,
      .inputs = TW_PORTS ({ "input_grads" }, { "input_image" }, { "output_image" }),
      .types = TW_FLOATS,
      .attrs = attrs,
      .infer = lrn_infer,
      .compute = lrn_grad_compute,
      .explain = lrn_grad_explain,
  },
  {},
};
