/* Gradients and optimizers. */
#include "engine/api/scope.h"
#include "engine/graph/backprop.h"
#include "engine/graph/optimizer.h"

void
tw_gradients (TwOutput y, TwInputs xs, TwOutput *gradients)
{
  tw_build_gradients (tw_scope_get_builder (), y, xs, gradients);
}

static bool
read_settings (TwOutput learning_rate, TwInputs variables, const char *keywords, TwOptimizerSettings *settings)
{
  static const TwAttrSpec specs[] = {
    { "optimizer", TW_ATTR_CHOICE, .default_value = "sgd", .choices = tw_optimizer_names },
    { "momentum", TW_ATTR_FLOAT, .default_value = "0.9" },
    { "beta1", TW_ATTR_FLOAT, .default_value = "0.9", .maximum = 1 },
    { "beta2", TW_ATTR_FLOAT, .default_value = "0.999", .maximum = 1 },
    { "epsilon", TW_ATTR_FLOAT, .default_value = "1e-8" },
    { NULL },
  };
  g_autoptr (json_t) parsed = tw_scope_read_keywords (keywords, specs, "optimizer");

  for (int i = 0; i < variables.count; i++)
    tw_scope_require_variable (variables.outputs[i], "optimizer");
  if (!tw_scope_require_tensor (learning_rate, "optimizer"))
    return false;

  *settings = (TwOptimizerSettings) {
    .learning_rate = learning_rate,
    .momentum = tw_attr_float (parsed, "momentum"),
    .beta1 = tw_attr_float (parsed, "beta1"),
    .beta2 = tw_attr_float (parsed, "beta2"),
    .epsilon = tw_attr_float (parsed, "epsilon"),
  };
  while (!tw_attr_is (parsed, "optimizer", tw_optimizer_names[settings->kind]))
    settings->kind++;
  return true;
}

TwOutput
tw_minimize (TwOutput loss, TwInputs variables, TwOutput learning_rate, const char *keywords)
{
  g_autoptr (GPtrArray) nodes = g_ptr_array_new ();
  TwOptimizerSettings settings;

  if (!tw_scope_require_tensor (loss, "optimizer") || !read_settings (learning_rate, variables, keywords, &settings))
    return TW_NO_OUTPUT;
  for (int i = 0; i < variables.count; i++)
    g_ptr_array_add (nodes, (gpointer) variables.outputs[i].node);
  return tw_build_optimizer (tw_scope_get_builder (), loss, variables.count > 0 ? nodes : NULL, &settings, NULL);
}

TwOutput
tw_apply_gradients (TwInputs gradients, TwInputs variables, TwOutput learning_rate, const char *keywords)
{
  g_autofree TwVariableUpdate *updates = g_new (TwVariableUpdate, variables.count);
  TwOptimizerSettings settings;

  if (gradients.count != variables.count)
    return tw_builder_fail (tw_scope_get_builder (), TW_ERROR_INVALID_ARGUMENT,
                            _ ("An optimizer needs one gradient for each variable, but the lists have %d and %d."),
                            gradients.count, variables.count);
  if (!read_settings (learning_rate, variables, keywords, &settings))
    return TW_NO_OUTPUT;
  for (int i = 0; i < variables.count; i++)
    updates[i] = (TwVariableUpdate) { variables.outputs[i].node, gradients.outputs[i] };
  return tw_build_updates (tw_scope_get_builder (), &settings, updates, variables.count);
}
