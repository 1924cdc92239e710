/* A document's training hyperparameters: its "training" object. */
#pragma once

#include "engine/datasets/augmentation.h"
#include "engine/graph/loss.h"
#include "engine/graph/optimizer.h"

constexpr int TW_MAX_BATCH_SIZE = 1000000;
constexpr double TW_MAX_LEARNING_RATE = 1e30;

typedef struct
{
  TwLossKind loss;
  TwOptimizerKind optimizer;
  double learning_rate;
  int64_t batch_size;
  uint64_t seed; /* for weight initialization, shuffling, augmentation and dropout */
  TwAugmentation augmentation;
} TwTrainingSettings;

double tw_optimizer_get_default_learning_rate (TwOptimizerKind kind);

/* The keys of the "training" object. */
[[nodiscard]] const TwAttrSpec *tw_training_settings_get_specs (void);

/* Absent keys, or all keys if json is NULL, take their defaults; the default learning rate depends on the optimizer.
 * Unknown keys are ignored. */
[[nodiscard]] bool tw_training_settings_from_json (const json_t *json, TwTrainingSettings *settings, GError **error);
