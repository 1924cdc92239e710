/* Builds optimizer subgraphs: gradients, slot variables and weight updates. Formulas and names match TensorFlow's. */
#pragma once

#include "engine/graph/builder.h"

typedef enum
{
  TW_OPTIMIZER_SGD,
  TW_OPTIMIZER_MOMENTUM,
  TW_OPTIMIZER_NESTEROV,
  TW_OPTIMIZER_ADAM,
} TwOptimizerKind;

/* "sgd", "momentum", "nesterov" and "adam", in the order above, and then NULL. */
extern const char *const tw_optimizer_names[];

typedef struct
{
  TwOptimizerKind kind;
  TwOutput learning_rate; /* a float scalar; feed it to change the learning rate between steps */
  double momentum;
  double beta1, beta2, epsilon; /* Adam's */
  const char *state_scope;      /* the scope of the optimizer's state variables, such as "train1/"; NULL for the root */
} TwOptimizerSettings;

/* The defaults are momentum = 0.9, beta1 = 0.9, beta2 = 0.999 and epsilon = 1e-8. */
TwOptimizerSettings tw_optimizer_get_default_settings (TwOptimizerKind kind, TwOutput learning_rate);

/* The gradient and update node of one variable. Both are unset if the loss does not depend on it. */
typedef struct
{
  const TwNode *variable;
  TwOutput gradient;
  const TwNode *update;
} TwVariableUpdate;

/* Whether node is the optimizer update of a variable, which is its origin. */
static inline bool
tw_node_is_update (const TwNode *node)
{
  return node->phase == TW_PHASE_UPDATE && node->origin != NULL && tw_node_has_trait (node, TW_TRAIT_OPTIMIZER_UPDATE);
}

/* Builds one training step, and returns the effect to run: a NoOp named GradientDescent, Momentum or Adam. variables
 * contains TwNodes; NULL means all trainable variables. If updates is not NULL, it receives a new array with one
 * TwVariableUpdate per variable. Errors are stored in builder.
 *
 * The optimizer's state variables (NAME/Momentum; NAME/Adam, NAME/Adam_1, beta1_power and beta2_power) are not
 * trainable, and must be initialized like any others. */
TwOutput tw_build_optimizer (TwBuilder *builder, TwOutput loss, const GPtrArray *variables,
                             const TwOptimizerSettings *settings, GArray **updates);

/* Builds only the updates, from existing gradients. Sets the update field of each entry. */
TwOutput tw_build_updates (TwBuilder *builder, const TwOptimizerSettings *settings, TwVariableUpdate *updates,
                           int count);
