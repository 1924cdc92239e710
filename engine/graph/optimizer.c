/* Builds the SGD, momentum and Adam update subgraphs. */
#include "engine/graph/optimizer.h"

#include "engine/graph/backprop.h"
#include "engine/graph/variables.h"

const char *const tw_optimizer_names[] = { "sgd", "momentum", "nesterov", "adam", NULL };

static const char *const node_names[] = { "GradientDescent", "Momentum", "Momentum", "Adam" };

/* State shared by the updates of all variables. */
typedef struct
{
  TwBuilder *builder;
  TwOptimizerKind kind;
  char *name;
  const char *state_scope;
  TwOutput learning_rate, momentum, epsilon;
  TwOutput betas[2];
  TwOutput powers[2]; /* variables: beta1^t and beta2^t at step t */
} Optimizer;

TwOptimizerSettings
tw_optimizer_get_default_settings (TwOptimizerKind kind, TwOutput learning_rate)
{
  return (TwOptimizerSettings) { kind, learning_rate, .momentum = 0.9, .beta1 = 0.9, .beta2 = 0.999, .epsilon = 1e-8 };
}

/* Builds a non-trainable state variable, filled with value. */
static TwOutput
build_state_variable (const Optimizer *optimizer, const char *name, TwDType dtype, TwShape shape, double value)
{
  TwBuilder *const builder = optimizer->builder;
  char *const previous_scope = tw_builder_enter_scope (builder, optimizer->state_scope);
  const TwOutput variable =
      tw_build_variable (builder, &(TwVariableSpec) { name, dtype, shape, false, tw_initialize_filled, &value });

  tw_builder_leave_scope (builder, previous_scope);
  return variable;
}

/* Builds a zero-initialized slot variable with the shape of variable. */
static TwOutput
build_slot (const Optimizer *optimizer, const TwNode *variable)
{
  g_autofree char *name = g_strconcat (variable->name, "/", node_names[optimizer->kind], NULL);
  const TwValueInfo *const info = &variable->outputs[0];

  if (!tw_shape_is_known (&info->shape))
    return tw_builder_fail (optimizer->builder, TW_ERROR_INVALID_ARGUMENT,
                            _ ("%s needs a fully known shape for %s, which is declared as %s."), optimizer->name,
                            variable->name, tw_shape_format (&info->shape).text);
  return build_state_variable (optimizer, name, info->dtype, info->shape, 0);
}

static void
build_hyperparameters (Optimizer *optimizer, const TwOptimizerSettings *settings, TwDType dtype)
{
  TwBuilder *const builder = optimizer->builder;

  optimizer->learning_rate = settings->learning_rate;
  if (settings->kind == TW_OPTIMIZER_ADAM)
    {
      optimizer->betas[0] = tw_build_scalar (builder, "beta1", dtype, settings->beta1);
      optimizer->betas[1] = tw_build_scalar (builder, "beta2", dtype, settings->beta2);
      optimizer->epsilon = tw_build_scalar (builder, "epsilon", dtype, settings->epsilon);
      optimizer->powers[0] = build_state_variable (optimizer, "beta1_power", dtype, TW_SHAPE_SCALAR, settings->beta1);
      optimizer->powers[1] = build_state_variable (optimizer, "beta2_power", dtype, TW_SHAPE_SCALAR, settings->beta2);
    }
  else if (settings->kind != TW_OPTIMIZER_SGD)
    optimizer->momentum = tw_build_scalar (builder, "momentum", dtype, settings->momentum);
}

/* One optimizer may train float32 and float64 variables together, so its floats are cast to each variable's type. */
static TwOutput
build_apply_op (TwBuilder *builder, const char *op, TwInputs inputs, const char *keywords)
{
  const TwDType dtype = tw_output_get_info (inputs.outputs[0])->dtype;
  g_autofree TwOutput *cast = g_memdup2 (inputs.outputs, inputs.count * sizeof (TwOutput));

  for (int i = 0; i < inputs.count; i++)
    if (cast[i].node != NULL && cast[i].index != TW_EFFECT
        && tw_dtype_in (tw_output_get_info (cast[i])->dtype, TW_FLOATS & ~TW_TYPE_SET (dtype)))
      cast[i] = tw_build_with (builder, "Cast", TW_INPUTS (cast[i]), "DstT=%s", tw_dtype_name (dtype));
  return tw_build_with (builder, op, (TwInputs) { inputs.count, cast }, "%s", keywords);
}

static TwOutput
build_update (const Optimizer *optimizer, const TwNode *variable, TwOutput gradient)
{
  const TwOutput weights = tw_node_output (variable, 0);
  g_autofree char *scope = g_strconcat (optimizer->name, "/update_", variable->name, "/", NULL);

  optimizer->builder->origin = variable;
  optimizer->builder->device = variable->device;
  g_free (tw_builder_enter_scope (optimizer->builder, scope));
  if (optimizer->kind == TW_OPTIMIZER_SGD)
    return build_apply_op (optimizer->builder, "ApplyGradientDescent",
                           TW_INPUTS (weights, optimizer->learning_rate, gradient), "");

  const TwOutput first_moment = build_slot (optimizer, variable);
  if (optimizer->kind != TW_OPTIMIZER_ADAM)
    return build_apply_op (optimizer->builder, "ApplyMomentum",
                           TW_INPUTS (weights, first_moment, optimizer->learning_rate, gradient, optimizer->momentum),
                           optimizer->kind == TW_OPTIMIZER_NESTEROV ? "use_nesterov=true" : "");

  const TwOutput second_moment = build_slot (optimizer, variable);
  return build_apply_op (optimizer->builder, "ApplyAdam",
                         TW_INPUTS (weights, first_moment, second_moment, optimizer->powers[0], optimizer->powers[1],
                                    optimizer->learning_rate, optimizer->betas[0], optimizer->betas[1],
                                    optimizer->epsilon, gradient),
                         "");
}

/* Builds the train op, which depends on all of update_nodes. Adam's beta powers are assigned only after every update
 * has read them. Their next values are computed earlier, so no computation can fail after the first weight has
 * changed. */
static TwOutput
build_train_op (const Optimizer *optimizer, GPtrArray *update_nodes)
{
  TwBuilder *const builder = optimizer->builder;
  g_autofree char *scope = g_strconcat (optimizer->name, "/", NULL);
  const int n_powers = optimizer->kind == TW_OPTIMIZER_ADAM ? 2 : 0;
  TwOutput next[2];

  g_free (tw_builder_enter_scope (builder, scope));
  builder->origin = NULL;
  builder->device = NULL;
  for (int i = 0; i < n_powers; i++)
    next[i] = tw_build (builder, "Mul", TW_INPUTS (optimizer->powers[i], optimizer->betas[i]));
  builder->controls = update_nodes;
  for (int i = 0; i < n_powers; i++)
    next[i] = tw_build (builder, "Assign", TW_INPUTS (optimizer->powers[i], next[i]));
  for (int i = 0; i < n_powers; i++)
    g_ptr_array_add (update_nodes, (gpointer) next[i].node);
  return tw_build_named (builder, scope, "NoOp", TW_NO_INPUTS, NULL);
}

TwOutput
tw_build_updates (TwBuilder *builder, const TwOptimizerSettings *settings, TwVariableUpdate *updates, int count)
{
  int first = 0;

  while (first < count && updates[first].gradient.node == NULL)
    first++;
  if (builder->error != NULL || first == count)
    return tw_builder_fail (builder, TW_ERROR_INVALID_ARGUMENT,
                            _ ("There is nothing to train, because the loss depends on no trainable variable."));

  g_autofree char *requested_name =
      g_strconcat (builder->scope != NULL ? builder->scope : "", node_names[settings->kind], NULL);
  g_autofree char *name = tw_graph_claim_name (builder->graph, requested_name);
  g_autoptr (GPtrArray) update_nodes = g_ptr_array_new ();
  g_auto (TwBuilder) update_builder = { .graph = builder->graph,
                                        .scope = g_strconcat (name, "/", NULL),
                                        .controls = builder->controls,
                                        .phase = TW_PHASE_UPDATE };
  Optimizer optimizer = { &update_builder, settings->kind, name,
                          settings->state_scope != NULL ? settings->state_scope : "/" };

  build_hyperparameters (&optimizer, settings, updates[first].variable->outputs[0].dtype);
  for (int i = first; i < count; i++)
    if (updates[i].gradient.node != NULL)
      {
        updates[i].update = build_update (&optimizer, updates[i].variable, updates[i].gradient).node;
        g_ptr_array_add (update_nodes, (gpointer) updates[i].update);
      }

  const TwOutput step = build_train_op (&optimizer, update_nodes);
  (void) tw_builder_finish (&update_builder, &builder->error);
  return step;
}

TwOutput
tw_build_optimizer (TwBuilder *builder, TwOutput loss, const GPtrArray *variables, const TwOptimizerSettings *settings,
                    GArray **updates)
{
  g_autoptr (GPtrArray) trainable = variables == NULL ? tw_graph_list_variables (builder->graph, true) : NULL;
  const GPtrArray *const selected = variables != NULL ? variables : trainable;
  const int count = (int) selected->len;
  g_autofree TwOutput *weights = g_new (TwOutput, count);
  g_autofree TwOutput *gradients = g_new (TwOutput, count);
  g_autoptr (GArray) update_array = g_array_new (FALSE, FALSE, sizeof (TwVariableUpdate));

  for (int i = 0; i < count; i++)
    weights[i] = tw_node_output (selected->pdata[i], 0);
  tw_build_gradients (builder, loss, (TwInputs) { count, weights }, gradients);
  for (int i = 0; i < count; i++)
    g_array_append_vals (update_array, &(TwVariableUpdate) { weights[i].node, gradients[i] }, 1);
  if (updates != NULL)
    *updates = g_array_ref (update_array);
  return tw_build_updates (builder, settings, (TwVariableUpdate *) update_array->data, count);
}
