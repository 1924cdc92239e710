/* Parses a document's training hyperparameters. */
#include "engine/training/hyperparameters.h"

/* The keys of the settings' object. */
static const TwAttrSpec specs[] = {
  { "loss", TW_ATTR_CHOICE, N_ ("Loss"), "\"cross-entropy\"", .choices = tw_loss_names },
  { "optimizer", TW_ATTR_CHOICE, N_ ("Optimizer"), "adam", .choices = tw_optimizer_names },
  { "rate", TW_ATTR_FLOAT, N_ ("Learning Rate"), .optional = true, .minimum = 0, .maximum = TW_MAX_LEARNING_RATE },
  { "batch", TW_ATTR_INT, N_ ("Batch Size"), "64", .minimum = 1, .maximum = TW_MAX_BATCH_SIZE },
  { "seed", TW_ATTR_INT, N_ ("Seed"), "0" },
  { "shift", TW_ATTR_INT, N_ ("Shift"), "0", .minimum = 0, .maximum = TW_MAX_SHIFT },
  { "flip", TW_ATTR_BOOL, N_ ("Flip"), "false" },
  {},
};

static const double default_learning_rates[] = {
  [TW_OPTIMIZER_SGD] = 0.1,
  [TW_OPTIMIZER_MOMENTUM] = 0.01,
  [TW_OPTIMIZER_NESTEROV] = 0.01,
  [TW_OPTIMIZER_ADAM] = 0.001,
};

double
tw_optimizer_get_default_learning_rate (TwOptimizerKind kind)
{
  return default_learning_rates[kind];
}

const TwAttrSpec *
tw_training_settings_get_specs (void)
{
  return specs;
}

static int
find_choice (const json_t *attrs, const char *name)
{
  const char *const *const choices = tw_attrs_find (specs, name)->choices;
  int index = 0;

  while (!tw_attr_is (attrs, name, choices[index]))
    index++;
  return index;
}

bool
tw_training_settings_from_json (const json_t *json, TwTrainingSettings *settings, GError **error)
{
  if (json != NULL && !json_is_object (json))
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("The document’s “training” must be a JSON object."));

  g_autoptr (json_t) known = tw_attrs_select (specs, json);
  g_autoptr (json_t) attrs = tw_attrs_resolve (specs, known, "training", error);
  if (attrs == NULL)
    return false;
  settings->loss = (TwLossKind) find_choice (attrs, "loss");
  settings->optimizer = (TwOptimizerKind) find_choice (attrs, "optimizer");
  settings->learning_rate =
      tw_attr_is_set (attrs, "rate") ? tw_attr_float (attrs, "rate") : default_learning_rates[settings->optimizer];
  settings->batch_size = tw_attr_int (attrs, "batch");
  settings->seed = (uint64_t) tw_attr_int (attrs, "seed");
  settings->augmentation = (TwAugmentation) { (int) tw_attr_int (attrs, "shift"), tw_attr_bool (attrs, "flip") };
  return true;
}
