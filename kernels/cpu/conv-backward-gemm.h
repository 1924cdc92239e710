/* The two GEMMs of a convolution's backward pass, for one tile. With dy the gradient of the tile's convolution
 * output,
 *
 *   d_filter[k][o] += Σ over i of pixels[window_offsets[i] + tap_offsets[k]] · dy[i][o]
 *   d_pixels[window_offsets[i] + tap_offsets[k]] += Σ over o of dy[i][o] · filter[k][o]
 *
 * With a 2×2 max pool, three quarters of dy are zero, because only the argmax of each window has a gradient, and a
 * ReLU zeroes about half of the rest. In that case dy is never materialized, and the GEMMs use a list of its nonzero
 * entries. */
#pragma once

#include "kernels/cpu/gemm-microkernels.h"
#include "kernels/cpu/padded-input.h"

/* Per-thread state for accumulating d_filter. The sums start at zero and have a GEMM-specific layout. */
typedef struct
{
  const TwConvPartition *partition;
  TwPaddedInput padded;
  int64_t n_sums;
  TwDenseGemmArgs dense;
  TwSparseGemmArgs sparse;
} TwFilterGradient;

typedef struct
{
  const TwConvPartition *partition;
  TwPaddedInput padded;
  TwDenseGemmArgs dense;
  TwSparseGemmArgs sparse;
} TwInputGradient;

/* dy receives each tile's gradient: of the full convolution output or, if sparse, of the pool's argmax elements,
 * with argmax_indices relative to the tile's first output position. sparse requires slices of one image. */
typedef struct
{
  const TwConvPartition *partition;
  float *dy;
  int32_t *argmax_indices;
  bool sparse;
} TwOutputGradient;

TwFilterGradient tw_filter_gradient_new (const TwOutputGradient *output_gradient, TwScratch *scratch);
void tw_filter_gradient_add (TwFilterGradient *gradient, const TwOutputGradient *output_gradient,
                             const TwConvTile *tile, const float *input, float *sums);
/* Converts sums to the filter's layout. */
void tw_filter_gradient_write (const TwFilterGradient *gradient, const float *sums, float *d_filter);

TwInputGradient tw_input_gradient_new (const TwOutputGradient *output_gradient, const float *filter,
                                       TwScratch *scratch);
void tw_input_gradient_add (TwInputGradient *gradient, const TwOutputGradient *output_gradient, const TwConvTile *tile,
                            float *d_input);
