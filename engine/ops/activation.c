/* Activation functions and their gradient ops. Every comparison is written to propagate NaN. */
#include "engine/ops/elementwise.h"

#include "kernels/cpu/activation.h"

#include <math.h>

/* The constants that preserve mean 0 and variance 1 from layer to layer (Klambauer et al., 2017). */
constexpr double SELU_SCALE = 1.0507009873554805;
constexpr double SELU_ALPHA = 1.6732632423543772;

static double
relu (const double *x)
{
  return x[0] < 0 ? 0 : x[0];
}

static int64_t
relu_integer (const int64_t *x)
{
  return MAX (x[0], 0);
}

/* The output is positive in the same elements as the input, and using it allows the input to be freed. */
static TwOutput
relu_partial (const TwPartialDerivativeContext *p)
{
  return tw_backprop_build (p, "ReluGrad", p->dy, p->y);
}

static double
relu_grad (const double *x)
{
  return x[1] > 0 ? x[0] : 0;
}

static double
relu6 (const double *x)
{
  return CLAMP (x[0], 0, 6);
}

static int64_t
relu6_integer (const int64_t *x)
{
  return CLAMP (x[0], 0, 6);
}

static double
relu6_grad (const double *x)
{
  return x[1] > 0 && x[1] < 6 ? x[0] : 0;
}

static double
leaky_relu (const double *x)
{
  return x[0] > 0 ? x[0] : x[0] * x[1];
}

static double
leaky_relu_grad (const double *x)
{
  return x[1] > 0 ? x[0] : x[0] * x[2];
}

static double
elu (const double *x)
{
  return x[0] < 0 ? expm1 (x[0]) : x[0];
}

static double
elu_grad (const double *x)
{
  return x[1] < 0 ? x[0] * (x[1] + 1) : x[0];
}

static double
selu (const double *x)
{
  return SELU_SCALE * (x[0] < 0 ? SELU_ALPHA * expm1 (x[0]) : x[0]);
}

static double
selu_grad (const double *x)
{
  return x[0] * (x[1] < 0 ? x[1] + SELU_SCALE * SELU_ALPHA : SELU_SCALE);
}

static double
sigmoid (const double *x)
{
  return 1 / (1 + exp (-x[0]));
}

static double
sigmoid_grad (const double *x)
{
  return x[1] * x[0] * (1 - x[0]);
}

static double
hyperbolic_tangent (const double *x)
{
  return tanh (x[0]);
}

static double
tanh_grad (const double *x)
{
  return x[1] * (1 - x[0] * x[0]);
}

/* The same as ln(1 + eˣ), but eˣ cannot overflow. */
static double
softplus (const double *x)
{
  return relu (x) + log1p (exp (-fabs (x[0])));
}

static double
softplus_grad (const double *x)
{
  return x[0] * sigmoid (&x[1]);
}

static double
softsign (const double *x)
{
  return x[0] / (1 + fabs (x[0]));
}

static double
softsign_grad (const double *x)
{
  return x[0] / ((1 + fabs (x[1])) * (1 + fabs (x[1])));
}

#define ACTIVATION(accepted)                                                                                           \
  .category = TW_CATEGORY_ACTIVATION, .inputs = TW_PORTS ({ "features" }), .types = (accepted),                        \
  .outputs = TW_NAMES ("activations")
#define GRADIENT_FROM(port)                                                                                            \
  .category = TW_CATEGORY_GRADIENT, .inputs = TW_PORTS ({ "gradients" }, { (port) }), .types = TW_FLOATS,              \
  .outputs = TW_NAMES ("backprops")

static const TwAttrSpec leaky_relu_attrs[] = { { "alpha", TW_ATTR_FLOAT, N_ ("Negative Slope"), "0.2" }, {} };

const TwOp tw_ops_activation[] = {
  {
      .name = "Relu",
      .traits = TW_TRAIT_RECTIFIER | TW_TRAIT_PRESERVES_SCALE,
      .title = N_ ("ReLU"),
      .summary = N_ ("Keeps positive values and turns negative ones into zero."),
      .formula = "y = max(x, 0)",
      .example = "features=[[-1,2],[0.5,-3]]",
      ACTIVATION (TW_REALS),
      TW_DIFFERENTIABLE (relu, relu_integer, .partial = relu_partial, .float32 = tw_cpu_relu, .is_monotonic = true),
  },
  {
      .name = "ReluGrad",
      .gradient_of = "Relu",
      .title = N_ ("ReLU Gradient"),
      .summary = N_ ("Lets the gradient through where the value was positive, and blocks it elsewhere."),
      .formula = N_ ("dx = dy if x > 0, else 0"),
      .example = "gradients=[0.5,-1,2] features=[3.0,2,-1]",
      GRADIENT_FROM ("features"),
      TW_ELEMENTWISE (relu_grad, .float32 = tw_cpu_relu_gradient),
  },
  {
      .name = "Sigmoid",
      .traits = TW_TRAIT_PROBABILITIES | TW_TRAIT_SATURATING | TW_TRAIT_POSITIVE,
      .category = TW_CATEGORY_ACTIVATION,
      .title = N_ ("Sigmoid"),
      .summary = N_ ("Maps any value to between 0 and 1, along an S-shaped curve."),
      .formula = "y = 1 / (1 + exp(−x))",
      .example = "x=[-4.0,-1,0,1,4]",
      TW_X_TO_Y (TW_FLOATS),
      TW_DIFFERENTIABLE (sigmoid, .partial = tw_partial_build_grad_op, .float32 = tw_cpu_sigmoid, .is_monotonic = true),
  },
  {
      .name = "SigmoidGrad",
      .gradient_of = "Sigmoid",
      .category = TW_CATEGORY_GRADIENT,
      .title = N_ ("Sigmoid Gradient"),
      .summary = N_ ("Lets at most a quarter of the gradient through, and almost none where the curve saturates. "
                     "This causes vanishing gradients."),
      .formula = "dx = dy × y × (1 − y)",
      .example = "y=[0.01,0.5,0.9] dy=[1.0,1,2]",
      TW_Y_DY_TO_Z,
      TW_ELEMENTWISE (sigmoid_grad, .float32 = tw_cpu_sigmoid_gradient),
  },
  {
      .name = "Tanh",
      .traits = TW_TRAIT_SATURATING,
      .category = TW_CATEGORY_ACTIVATION,
      .title = N_ ("Tanh"),
      .summary = N_ ("Maps any value to between −1 and 1, and leaves small ones almost as they are."),
      .formula = "y = tanh(x)",
      .example = "x=[-3.0,-0.5,0,0.5,3]",
      TW_X_TO_Y (TW_FLOATS),
      TW_DIFFERENTIABLE (hyperbolic_tangent, .partial = tw_partial_build_grad_op, .float32 = tw_cpu_tanh,
                         .is_monotonic = true),
  },
  {
      .name = "TanhGrad",
      .gradient_of = "Tanh",
      .category = TW_CATEGORY_GRADIENT,
      .title = N_ ("Tanh Gradient"),
      .summary = N_ ("Lets the whole gradient through at zero, and less the closer the output is to −1 or 1."),
      .formula = "dx = dy × (1 − y²)",
      .example = "y=[-0.99,0,0.5] dy=[1.0,1,2]",
      TW_Y_DY_TO_Z,
      TW_ELEMENTWISE (tanh_grad, .float32 = tw_cpu_tanh_gradient),
  },
  {
      .name = "LeakyRelu",
      .traits = TW_TRAIT_PRESERVES_SCALE,
      .title = N_ ("Leaky ReLU"),
      .summary = N_ ("Keeps positive values and shrinks negative ones, so that some gradient always comes back."),
      .formula = N_ ("y = x if x > 0, else alpha × x"),
      .example = "features=[-2.0,-0.5,3]",
      .attrs = leaky_relu_attrs,
      ACTIVATION (TW_FLOATS),
      TW_DIFFERENTIABLE (leaky_relu, .parameter = "alpha", .partial = tw_partial_build_grad_op,
                         .float32 = tw_cpu_leaky_relu),
  },
  {
      .name = "LeakyReluGrad",
      .gradient_of = "LeakyRelu",
      .title = N_ ("Leaky ReLU Gradient"),
      .summary = N_ ("Lets the gradient through where the value was positive, and shrinks it elsewhere."),
      .formula = N_ ("dx = dy if x > 0, else alpha × dy"),
      .example = "gradients=[1.0,2,3] features=[-2.0,-0.5,3]",
      .attrs = leaky_relu_attrs,
      GRADIENT_FROM ("features"),
      TW_ELEMENTWISE (leaky_relu_grad, .parameter = "alpha", .float32 = tw_cpu_leaky_relu_gradient),
  },
  {
      .name = "Relu6",
      .traits = TW_TRAIT_RECTIFIER | TW_TRAIT_PRESERVES_SCALE,
      .title = N_ ("ReLU6"),
      .summary = N_ ("A ReLU that is clipped at 6. Mobile networks use it to keep their activations small."),
      .formula = "y = min(max(x, 0), 6)",
      .example = "features=[-1.0,2.5,8]",
      ACTIVATION (TW_REALS),
      TW_DIFFERENTIABLE (relu6, relu6_integer, .partial = tw_partial_build_grad_op, .float32 = tw_cpu_relu6,
                         .is_monotonic = true),
  },
  {
      .name = "Relu6Grad",
      .gradient_of = "Relu6",
      .title = N_ ("ReLU6 Gradient"),
      .summary = N_ ("Lets the gradient through where the value was between 0 and 6."),
      .formula = N_ ("dx = dy if 0 < x < 6, else 0"),
      .example = "gradients=[1.0,2,3] features=[-1.0,2.5,8]",
      GRADIENT_FROM ("features"),
      TW_ELEMENTWISE (relu6_grad, .float32 = tw_cpu_relu6_gradient),
  },
  {
      .name = "Elu",
      .traits = TW_TRAIT_PRESERVES_SCALE,
      .title = N_ ("ELU"),
      .summary = N_ ("Keeps positive values and bends negative ones smoothly toward −1."),
      .formula = N_ ("y = x if x ≥ 0, else exp(x) − 1"),
      .example = "features=[-3.0,-0.5,2]",
      ACTIVATION (TW_FLOATS),
      TW_DIFFERENTIABLE (elu, .partial = tw_partial_build_grad_op, .float32 = tw_cpu_elu, .is_monotonic = true),
  },
  {
      .name = "EluGrad",
      .gradient_of = "Elu",
      .title = N_ ("ELU Gradient"),
      .summary = N_ ("Lets the gradient through where the output was positive, and less of it toward −1."),
      .formula = N_ ("dx = dy if y ≥ 0, else dy × (y + 1)"),
      .example = "gradients=[1.0,2,3] outputs=[-0.95,-0.4,2]",
      GRADIENT_FROM ("outputs"),
      TW_ELEMENTWISE (elu_grad, .float32 = tw_cpu_elu_gradient),
  },
  {
      .name = "Selu",
      .traits = TW_TRAIT_PRESERVES_SCALE,
      .title = N_ ("SELU"),
      .summary = N_ ("An ELU that is scaled so that values keep about the same mean and variance from layer to layer."),
      .formula = N_ ("y = 1.0507 × x if x ≥ 0, else 1.7581 × (exp(x) − 1)"),
      .example = "features=[-3.0,-0.5,2]",
      ACTIVATION (TW_FLOATS),
      TW_DIFFERENTIABLE (selu, .partial = tw_partial_build_grad_op),
  },
  {
      .name = "SeluGrad",
      .gradient_of = "Selu",
      .title = N_ ("SELU Gradient"),
      .summary = N_ ("Multiplies the gradient by the derivative of SELU, computed from the output."),
      .formula = N_ ("dx = 1.0507 × dy if y ≥ 0, else dy × (y + 1.7581)"),
      .example = "gradients=[1.0,2,3] outputs=[-1.67,-0.7,2.1]",
      GRADIENT_FROM ("outputs"),
      TW_ELEMENTWISE (selu_grad),
  },
  {
      .name = "Softplus",
      .traits = TW_TRAIT_POSITIVE,
      .title = N_ ("Softplus"),
      .summary = N_ ("A smooth approximation of ReLU. The result is always positive."),
      .formula = "y = ln(1 + exp(x))",
      .example = "features=[-3.0,0,3]",
      ACTIVATION (TW_FLOATS),
      TW_DIFFERENTIABLE (softplus, .partial = tw_partial_build_grad_op),
  },
  {
      .name = "SoftplusGrad",
      .gradient_of = "Softplus",
      .title = N_ ("Softplus Gradient"),
      .summary = N_ ("Multiplies the gradient by the derivative of softplus, which is the sigmoid."),
      .formula = "dx = dy / (1 + exp(−x))",
      .example = "gradients=[1.0,2,3] features=[-3.0,0,3]",
      GRADIENT_FROM ("features"),
      TW_ELEMENTWISE (softplus_grad),
  },
  {
      .name = "Softsign",
      .title = N_ ("Softsign"),
      .summary = N_ ("Maps any value to between −1 and 1, more gently than tanh."),
      .formula = "y = x / (1 + |x|)",
      .example = "features=[-3.0,0.25,1]",
      ACTIVATION (TW_FLOATS),
      TW_DIFFERENTIABLE (softsign, .partial = tw_partial_build_grad_op),
  },
  {
      .name = "SoftsignGrad",
      .gradient_of = "Softsign",
      .title = N_ ("Softsign Gradient"),
      .summary = N_ ("Lets the whole gradient through at zero, and less the further the value was from it."),
      .formula = "dx = dy / (1 + |x|)²",
      .example = "gradients=[1.0,2,3] features=[-3.0,0.25,1]",
      GRADIENT_FROM ("features"),
      TW_ELEMENTWISE (softsign_grad),
  },
  {},
};
