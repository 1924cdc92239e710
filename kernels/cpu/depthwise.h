/* The passes of a depthwise convolution (one input channel per group), for the output positions in output_range.
 * tw_cpu_convolution() selects these automatically. Both gradients accumulate into their result. */
#pragma once

#include "kernels/cpu/thread-pool.h"
#include "kernels/window-geometry.h"

void tw_cpu_depthwise (const TwWindowGeometry *window, TwWorkRange output_range, const float *input,
                       const float *filter, float *output);
void tw_cpu_depthwise_input_gradient (const TwWindowGeometry *window, TwWorkRange output_range, const float *filter,
                                      const float *d_output, float *d_input);
void tw_cpu_depthwise_filter_gradient (const TwWindowGeometry *window, TwWorkRange output_range, const float *input,
                                       const float *d_output, float *d_filter);
