/* Builds loss subgraphs, which reduce a batch of predictions and labels to a scalar. */
#pragma once

#include "engine/graph/builder.h"

typedef enum
{
  /* −log of the probability of the correct class. If the prediction is a Softmax or a Sigmoid, the loss uses its
   * input logits, where the gradient cannot saturate. Any other prediction is treated as logits. With one logit per
   * sample, this is binary cross-entropy. */
  TW_LOSS_CROSS_ENTROPY,
  /* Half of the sum of a sample's squared differences. */
  TW_LOSS_SQUARED_ERROR,
} TwLossKind;

/* "cross-entropy" and "squared-error", in the order above, and then NULL. */
extern const char *const tw_loss_names[];

/* Builds the per-sample loss and returns its mean, a scalar. Axis 0 of prediction is the batch. labels is either one
 * int32 or int64 class index per sample, or target values with the dtype and shape of prediction. Errors are stored
 * in builder. */
TwOutput tw_build_loss (TwBuilder *builder, TwLossKind kind, TwOutput prediction, TwOutput labels);

/* Whether the cross-entropy of prediction is computed from the input of a Softmax or a Sigmoid. */
bool tw_loss_can_recover_logits (TwOutput prediction);
