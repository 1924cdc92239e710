/* Per-channel bias addition in float32. All axes before the channel axis are flattened into rows. */
#pragma once

#include <stdint.h>

void tw_cpu_bias_add (int64_t rows, int64_t channels, const float *input, const float *bias, float *output,
                      int threads);
void tw_cpu_bias_gradient (int64_t rows, int64_t channels, const float *d_output, float *d_bias);
