/* Convolution of one small image with a filter that exceeds the cache, as in the late layers of a deep network. */
#pragma once

#include "kernels/window-geometry.h"

typedef struct
{
  const TwWindowGeometry *window;
  const float *input;
  const float *filter;
  float *output;
} TwStreamingConvArgs;

/* Whether this kernel is the faster choice for window on this CPU. All dimensions must be nonzero. */
bool tw_cpu_streaming_conv_supports (const TwWindowGeometry *window);

/* How many floats of scratch the call needs. */
int64_t tw_cpu_streaming_conv_get_scratch_size (const TwWindowGeometry *window, int threads);
void tw_cpu_streaming_conv_compute (const TwStreamingConvArgs *args, float *scratch, int threads);
