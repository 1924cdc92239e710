/* Reference kernels for convolution and its two gradients. d_NAME is the gradient of the loss with respect to NAME.
 * Every kernel in this directory overwrites its result, is stateless and is thread-safe. */
#pragma once

#include "kernels/window-geometry.h"

void tw_reference_convolution (const TwWindowGeometry *window, const double *input, const double *filter,
                               double *output);
void tw_reference_convolution_input_gradient (const TwWindowGeometry *window, const double *filter,
                                              const double *d_output, double *d_input);
void tw_reference_convolution_filter_gradient (const TwWindowGeometry *window, const double *input,
                                               const double *d_output, double *d_filter);
