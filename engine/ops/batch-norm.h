/* Declarations shared by the reference and optimized batch normalization kernels. */
#pragma once

#include "engine/ops/nn-checks.h"

/* The input and output indices of the forward op. The statistics that it used are saved for the gradient. */
enum
{
  X,
  SCALE,
  OFFSET,
  MEAN,
  VARIANCE,
};

enum
{
  Y,
  NEW_MEAN,
  NEW_VARIANCE,
  USED_MEAN,
  USED_VARIANCE,
  UNUSED,
};

/* The input and output indices of the gradient op. */
enum
{
  GRAD_D_Y,
  GRAD_X,
  GRAD_SCALE,
  GRAD_MEAN,
  GRAD_VARIANCE,
};

enum
{
  D_X,
  D_SCALE,
  D_OFFSET,
};

/* For inference: copies the MEAN and VARIANCE inputs to the USED_MEAN and USED_VARIANCE outputs. */
void tw_batch_norm_copy_input_statistics (const TwOpContext *context);
/* Computes NEW_MEAN and NEW_VARIANCE from USED_MEAN and USED_VARIANCE, and zeroes UNUSED. */
void tw_batch_norm_update_averages (const TwOpContext *context);

bool tw_batch_norm_float32 (TwOpContext *context);
bool tw_batch_norm_gradient_float32 (TwOpContext *context);
