/* Per-channel reductions and affine maps over a rows × channels matrix. Sums use double precision. */
#pragma once

#include <stdint.h>

/* Computes each channel's sum, divided by divisor. */
void tw_cpu_sum_rows (int64_t rows, int64_t channels, const float *x, double divisor, float *result);

/* Arguments of the two passes of batch normalization and its gradient. */
typedef struct
{
  int64_t rows;
  int64_t channels;
  const float *x;
  const double *centers; /* one per channel, subtracted from x first */
  const float *other;    /* a second matrix of the same shape, or NULL */
  int threads;
} TwChannelReduceArgs;

/* How many doubles of scratch either pass needs. */
int64_t tw_cpu_channels_get_scratch_size (const TwChannelReduceArgs *args);

/* Computes Σ a and Σ a · x per channel, where a is other, or x if other is NULL. */
void tw_cpu_channels_sum (const TwChannelReduceArgs *args, double *sums, double *products, double *scratch);

/* y = x · factors + offsets + other · other_factors */
void tw_cpu_channels_map (const TwChannelReduceArgs *args, const double *factors, const double *offsets,
                          const double *other_factors, float *y, double *scratch);
