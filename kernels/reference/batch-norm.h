/* Reference kernels for batch normalization and its gradient. All axes before the channel axis are flattened into
 * rows. */
#pragma once

#include <stdint.h>

typedef struct
{
  int64_t rows;
  int64_t channels;
  double epsilon;
  bool training; /* mean and variance are those of this batch, so they too depend on x */

  /* one for each channel */
  const double *mean;
  const double *variance;
  const double *scale;
} TwBatchNorm;

/* Computes the mean and the biased variance of each channel. */
void tw_reference_moments (int64_t rows, int64_t channels, const double *x, double *mean, double *variance);

void tw_reference_batch_norm (const TwBatchNorm *norm, const double *x, const double *offset, double *y);
void tw_reference_batch_norm_gradient (const TwBatchNorm *norm, const double *x, const double *d_y, double *d_x,
                                       double *d_scale, double *d_offset);
