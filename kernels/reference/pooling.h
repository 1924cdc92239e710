/* Reference kernels for max and average pooling and their gradients. A window entirely in padding has the maximum
 * minus infinity, and propagates no gradient. */
#pragma once

#include "kernels/window-geometry.h"

#include <math.h>

/* Whether candidate replaces current_max. A tie does not. The first NaN does, and is never replaced. */
static inline bool
tw_pool_replaces_max (double candidate, double current_max)
{
  return !(candidate <= current_max) && !isnan (current_max);
}

void tw_reference_max_pool (const TwWindowGeometry *window, const double *input, double *output);
void tw_reference_max_pool_gradient (const TwWindowGeometry *window, const double *input, const double *d_output,
                                     double *d_input);
void tw_reference_average_pool (const TwWindowGeometry *window, const double *input, double *output);
void tw_reference_average_pool_gradient (const TwWindowGeometry *window, const double *d_output, double *d_input);
