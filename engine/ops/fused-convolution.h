/* A fused block is a convolution plus the adjacent ops that one kernel can compute with it: in the forward pass the
 * bias, the activation and a pool; in the backward pass their gradients and those of the convolution. A lone
 * convolution, or either of its gradients, is a block too.
 *
 * A max pool's gradient needs the pool's input only to recompute the argmax indices. So if both are fused, that
 * input is never materialized, and its slot passes the indices from the forward block to the backward block. With an
 * average pool, the activation's gradient does need the values, but reads them in the kernel's packed layout. */
#pragma once

#include "engine/graph/op-context.h"

/* In topological order. */
typedef enum
{
  TW_FUSED_CONVOLUTION,
  TW_FUSED_BIAS,
  TW_FUSED_ACTIVATION,
  TW_FUSED_POOL,

  TW_FUSED_POOL_GRADIENT,
  TW_FUSED_ACTIVATION_GRADIENT,
  TW_FUSED_BIAS_GRADIENT,
  TW_FUSED_INPUT_GRADIENT,
  TW_FUSED_FILTER_GRADIENT,
  TW_N_FUSED_ROLES,
} TwFusedOpRole;

/* What a forward block with a pool saves in the slot of the pool's input. */
typedef enum
{
  TW_SAVE_NOTHING,
  TW_SAVE_VALUES,
  TW_SAVE_ARGMAX, /* int32, in the shape of the pool's output */
  TW_SAVE_PACKED, /* of rank 1 */
} TwSavedActivationKind;

/* contexts have completed shape inference, and are NULL for absent roles. Intermediate values of the block are never
 * materialized: their slots have only shapes. */
typedef struct
{
  const TwOpContext *contexts[TW_N_FUSED_ROLES];
  TwSavedActivationKind saved_kind;
} TwFusedConvolution;

/* The index of the dy input of an op such as ReluGrad. The other input is from the forward pass. */
int tw_activation_gradient_find_dy_input (const TwNode *node);

bool tw_fused_convolution_is_supported (const TwFusedConvolution *block);

/* Computes the block's external outputs, and allocates those that have no tensor yet. */
[[nodiscard]] bool tw_fused_convolution_compute (const TwFusedConvolution *block, GError **error);
