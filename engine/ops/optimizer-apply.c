/* The optimizer ops, which update a variable in place. The inputs of each are the variable, then its slot variables,
 * then the gradient and some scalars. */
#include "engine/core/tensor-elements.h"
#include "engine/ops/families.h"
#include "engine/ops/variable.h"
#include "kernels/cpu/optimizers.h"

#include <math.h>
#include <string.h>

constexpr int MAX_VARIABLES = 3;
constexpr int MAX_INPUTS = 10;

typedef struct
{
  int n_variables;
  int gradient_input; /* an input index */

  /* x contains one element of each input. The variables' elements are updated in x. */
  void (*step) (double *x, bool nesterov);
  /* The optimized kernel. The caller sets the arrays in args and the scalars in x. */
  void (*float32) (TwOptimizerArgs *args, const double *x, int threads);
} OptimizerRule;

static void
sgd_step (double *x, bool nesterov)
{
  x[0] -= x[1] * x[2];
}

static void
sgd_float32 (TwOptimizerArgs *args, const double *x, int threads)
{
  args->learning_rate = (float) x[1];
  tw_cpu_gradient_descent (args, threads);
}

enum
{
  MOMENTUM_VAR,
  MOMENTUM_ACCUM,
  MOMENTUM_LEARNING_RATE,
  MOMENTUM_GRAD,
  MOMENTUM_DECAY,
};

static void
momentum_step (double *x, bool nesterov)
{
  const double velocity = x[MOMENTUM_DECAY] * x[MOMENTUM_ACCUM] + x[MOMENTUM_GRAD];

  x[MOMENTUM_ACCUM] = velocity;
  x[MOMENTUM_VAR] -=
      x[MOMENTUM_LEARNING_RATE] * (nesterov ? x[MOMENTUM_GRAD] + x[MOMENTUM_DECAY] * velocity : velocity);
}

static void
momentum_float32 (TwOptimizerArgs *args, const double *x, int threads)
{
  args->learning_rate = (float) x[MOMENTUM_LEARNING_RATE];
  args->beta1 = (float) x[MOMENTUM_DECAY];
  tw_cpu_momentum (args, threads);
}

enum
{
  ADAM_VAR,
  ADAM_M,
  ADAM_V,
  ADAM_BETA1_POWER,
  ADAM_BETA2_POWER,
  ADAM_LEARNING_RATE,
  ADAM_BETA1,
  ADAM_BETA2,
  ADAM_EPSILON,
  ADAM_GRAD,
};

/* Bias correction: both moments start at zero, so they are too small in early steps. TensorFlow folds the correction
 * into the learning rate. */
static double
compute_adam_step_size (const double *x)
{
  return x[ADAM_LEARNING_RATE] * sqrt (1 - x[ADAM_BETA2_POWER]) / (1 - x[ADAM_BETA1_POWER]);
}

static void
adam_step (double *x, bool nesterov)
{
  const double g = x[ADAM_GRAD];
  const double m = x[ADAM_BETA1] * x[ADAM_M] + (1 - x[ADAM_BETA1]) * g;
  const double v = x[ADAM_BETA2] * x[ADAM_V] + (1 - x[ADAM_BETA2]) * g * g;
  const double direction = nesterov ? x[ADAM_BETA1] * m + (1 - x[ADAM_BETA1]) * g : m;

  x[ADAM_M] = m;
  x[ADAM_V] = v;
  x[ADAM_VAR] -= compute_adam_step_size (x) * direction / (sqrt (v) + x[ADAM_EPSILON]);
}

static void
adam_float32 (TwOptimizerArgs *args, const double *x, int threads)
{
  args->learning_rate = (float) compute_adam_step_size (x);
  args->beta1 = (float) x[ADAM_BETA1];
  args->beta2 = (float) x[ADAM_BETA2];
  args->epsilon = (float) x[ADAM_EPSILON];
  tw_cpu_adam (args, threads);
}

static bool
is_scalar (const TwOpContext *context, int input)
{
  const OptimizerRule *const rule = tw_op_get_rule (context->node->op, TW_RULE_UPDATE);

  return input >= rule->n_variables && input != rule->gradient_input;
}

static bool
is_nesterov (const TwOpContext *context)
{
  return tw_attr_is_set (context->attrs, "use_nesterov") && tw_attr_bool (context->attrs, "use_nesterov");
}

static bool
update_infer (TwOpContext *context)
{
  const OptimizerRule *const rule = tw_op_get_rule (context->node->op, TW_RULE_UPDATE);
  TwShape shape;

  for (int i = 0; i < context->n_in; i++)
    if (is_scalar (context, i) && !tw_op_context_require_rank (context, i, 0, &shape))
      return false;
  for (int i = rule->n_variables - 1; i >= 0; i--)
    if (!tw_infer_variable_update (context, i, rule->gradient_input))
      return false;
  return true;
}

/* Stores the writable variable tensors in variables, and reads the scalar inputs into x. */
static bool
prepare_update (TwOpContext *context, TwTensor **variables, double *x)
{
  const OptimizerRule *const rule = tw_op_get_rule (context->node->op, TW_RULE_UPDATE);

  for (int i = 0; i < context->n_in; i++)
    if (is_scalar (context, i))
      x[i] = tw_tensor_get_real (context->in[i].value, 0);
  for (int i = 0; i < rule->n_variables; i++)
    if ((variables[i] = tw_op_context_get_writable_variable (context, i, rule->gradient_input)) == NULL)
      return false;
  tw_value_info_set (&context->out[0], variables[0]);
  return true;
}

static bool
update_compute (TwOpContext *context)
{
  const OptimizerRule *const rule = tw_op_get_rule (context->node->op, TW_RULE_UPDATE);
  const TwTensor *const gradient = context->in[rule->gradient_input].value;
  const bool nesterov = is_nesterov (context);
  TwTensor *variables[MAX_VARIABLES] = {};
  double x[MAX_INPUTS];

  if (!prepare_update (context, variables, x))
    return false;
  for (int64_t element = 0; element < gradient->size; element++)
    {
      x[rule->gradient_input] = tw_tensor_get_real (gradient, element);
      for (int i = 0; i < rule->n_variables; i++)
        x[i] = tw_tensor_get_real (variables[i], element);
      rule->step (x, nesterov);
      for (int i = 0; i < rule->n_variables; i++)
        tw_tensor_set_real (variables[i], element, x[i]);
    }
  return true;
}

static bool
update_float32 (TwOpContext *context)
{
  const OptimizerRule *const rule = tw_op_get_rule (context->node->op, TW_RULE_UPDATE);
  const TwTensor *const gradient = context->in[rule->gradient_input].value;
  TwTensor *variables[MAX_VARIABLES] = {};
  double x[MAX_INPUTS];

  if (!prepare_update (context, variables, x))
    return false;

  TwOptimizerArgs args = { .count = gradient->size,
                           .weights = tw_op_context_get_output (context, 0),
                           .gradient = gradient->data,
                           .first_moment = variables[1] != NULL ? variables[1]->data : NULL,
                           .second_moment = variables[2] != NULL ? variables[2]->data : NULL,
                           .nesterov = is_nesterov (context) };
  rule->float32 (&args, x, context->threads);
  return true;
}

static double
update_formula (const TwOpContext *context, const double *operands, int n_operands)
{
  double x[MAX_INPUTS];

  memcpy (x, operands, n_operands * sizeof (double));
  ((const OptimizerRule *) tw_op_get_rule (context->node->op, TW_RULE_UPDATE))->step (x, is_nesterov (context));
  return x[0];
}

/* The variables among the terms have their values from before the step. */
static void
update_explain (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  explanation->combine = TW_COMBINE_FUNCTION;
  explanation->formula = update_formula;
  tw_explain_operands (explanation, index);
}

static const TwAttrSpec attrs[] = { { "use_nesterov", TW_ATTR_BOOL, N_ ("Nesterov"), "false" }, {} };
static const TwKernel kernels[] = { { "vector", tw_op_context_is_float32, update_float32 }, {} };

#define UPDATE(...)                                                                                                    \
  .category = TW_CATEGORY_OPTIMIZER, .types = TW_FLOATS, .outputs = TW_NAMES ("out"),                                  \
  .flags = TW_OP_ALLOCATES_OUTPUTS | TW_OP_CHANGES_STATE, .infer = update_infer, .compute = update_compute,            \
  .kernels = kernels, .explain = update_explain, .rule_kind = TW_RULE_UPDATE,                                          \
  .rule = (&(const OptimizerRule) { __VA_ARGS__ })

const TwOp tw_ops_optimizer_apply[] = {
  {
      .name = "ApplyGradientDescent",
      .aliases = TW_NAMES ("ResourceApplyGradientDescent"),
      .traits = TW_TRAIT_OPTIMIZER_UPDATE,
      .title = N_ ("Gradient Descent Step"),
      .summary = N_ ("Moves each weight a little against its gradient, which is downhill for the loss."),
      .formula = "var ← var − alpha × delta",
      .example = "var=[1.0,2] alpha=0.1 delta=[4.0,-2]",
      .inputs = TW_PORTS ({ "var", .flags = TW_PORT_HANDLE }, { "alpha" }, { "delta" }),
      UPDATE (1, 2, sgd_step, sgd_float32),
  },
  {
      .name = "ApplyMomentum",
      .aliases = TW_NAMES ("ResourceApplyMomentum"),
      .traits = TW_TRAIT_OPTIMIZER_UPDATE,
      .title = N_ ("Momentum Step"),
      .summary = N_ ("Moves each weight by its velocity, which builds up while the gradients agree, like a ball "
                     "rolling downhill. Nesterov’s variant looks one step ahead."),
      .formula = "accum ← momentum × accum + grad;  var ← var − lr × accum",
      .example = "var=[1.0,2] accum=[3.0,1] lr=0.1 grad=[4.0,-2] momentum=0.9",
      .inputs = TW_PORTS ({ "var", .flags = TW_PORT_HANDLE }, { "accum", .flags = TW_PORT_HANDLE }, { "lr" },
                          { "grad" }, { "momentum" }),
      .attrs = attrs,
      UPDATE (2, MOMENTUM_GRAD, momentum_step, momentum_float32),
  },
  {
      .name = "ApplyAdam",
      .aliases = TW_NAMES ("ResourceApplyAdam"),
      .traits = TW_TRAIT_OPTIMIZER_UPDATE,
      .title = N_ ("Adam Step"),
      .summary = N_ ("Moves each weight by the first moment (the average of its recent gradients), divided by the "
                     "root of the second moment (their typical magnitude). So weights with small gradients learn "
                     "as fast as the others."),
      .formula = "m ← β₁m + (1 − β₁)g;  v ← β₂v + (1 − β₂)g²;  "
                 "var ← var − lr × √(1 − β₂ᵗ) / (1 − β₁ᵗ) × m / (√v + ε)",
      .example = "var=[1.0,2] m=[0.3,0.1] v=[0.009,0.001] beta1_power=0.81 beta2_power=0.998 lr=0.1 beta1=0.9 "
                 "beta2=0.999 epsilon=1e-8 grad=[4.0,-2]",
      .inputs = TW_PORTS ({ "var", .flags = TW_PORT_HANDLE }, { "m", .flags = TW_PORT_HANDLE },
                          { "v", .flags = TW_PORT_HANDLE }, { "beta1_power" }, { "beta2_power" }, { "lr" }, { "beta1" },
                          { "beta2" }, { "epsilon" }, { "grad" }),
      .attrs = attrs,
      UPDATE (3, ADAM_GRAD, adam_step, adam_float32),
  },
  {},
};
