/* Reference kernels for per-channel bias addition. All axes before the channel axis are flattened into rows. */
#pragma once

#include <stdint.h>

void tw_reference_bias_add (int64_t rows, int64_t channels, const double *input, const double *bias, double *output);
void tw_reference_bias_gradient (int64_t rows, int64_t channels, const double *d_output, double *d_bias);
