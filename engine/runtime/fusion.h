/* Operator fusion: marks the steps of a plan that one kernel can compute (see engine/ops/fused-convolution.h). A
 * normal run defers them until the last one, then executes them together. A traced run ignores fusion, so it records
 * every value. */
#pragma once

#include "engine/ops/fused-convolution.h"
#include "engine/runtime/plan.h"

struct TwFusion
{
  int steps[TW_N_FUSED_ROLES]; /* -1 for an absent member */
  int last;
  TwSavedActivationKind saved_activation_kind;
};

/* Sets TwStep.fusion on every fused step. The last step of each fusion owns it. */
void tw_plan_fuse (TwPlan *plan);
