/* Convolution and its two gradients in float32, on OpenBLAS. */
#pragma once

#include "kernels/window-geometry.h"

/* The scratch size of a pass, in floats. Per thread, it is the larger of 128 KiB and MIN_TILE_PATCHES patches, plus
 * one filter for the filter gradient. It does not grow with the batch or image size. */
int64_t tw_cpu_convolution_get_scratch_size (const TwWindowGeometry *window, TwPass pass, int threads);

/* The operands a and b and the result are as TwPass lists them. The result is overwritten. */
void tw_cpu_convolution (const TwWindowGeometry *window, TwPass pass, const float *a, const float *b, float *result,
                         float *scratch, int threads);
