/* Max and average pooling and their gradients in float32, by the rules of kernels/reference/pooling.h. */
#pragma once

#include "kernels/window-geometry.h"

void tw_cpu_max_pool (const TwWindowGeometry *window, const float *input, float *output, int threads);
void tw_cpu_max_pool_gradient (const TwWindowGeometry *window, const float *input, const float *d_output,
                               float *d_input, int threads);
void tw_cpu_average_pool (const TwWindowGeometry *window, const float *input, float *output, int threads);
void tw_cpu_average_pool_gradient (const TwWindowGeometry *window, const float *d_output, float *d_input, int threads);

/* Whether each pixel is in exactly one window, and no window covers padding. */
bool tw_cpu_pool_tiles_exactly (const TwWindowGeometry *window);

/* Computes the maxima and their source pixel indices, offset by first_pixel. Both arrays need one extra vector of
 * capacity. */
void tw_cpu_max_pool_with_argmax (const TwWindowGeometry *window, const float *input, int64_t first_pixel,
                                  float *maxima, int32_t *argmax_indices);
