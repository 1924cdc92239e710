/* Depthwise convolution. im2col would need one tiny GEMM per channel, so it is computed directly, with the channels
 * in the innermost loop. */
#include "kernels/cpu/depthwise.h"

#include "kernels/cpu/simd.h"

/* to[o] += pixel[o / multiplier] * factors[o], for every output channel o. */
TW_INLINE void
multiply_add_broadcast (const TwWindowGeometry *window, float *restrict to, const float *pixel, const float *factors)
{
  const int64_t multiplier = window->out_channels / window->in_channels;

  if (multiplier == 1)
    for (int64_t c = 0; c < window->in_channels; c++)
      to[c] += pixel[c] * factors[c];
  else
    for (int64_t c = 0; c < window->in_channels; c++)
      for (int64_t o = c * multiplier; o < (c + 1) * multiplier; o++)
        to[o] += pixel[c] * factors[o];
}

/* pixel[o / multiplier] += a[o] * b[o], for every output channel o. */
TW_INLINE void
multiply_add_reduce (const TwWindowGeometry *window, float *restrict pixel, const float *a, const float *b)
{
  const int64_t multiplier = window->out_channels / window->in_channels;

  if (multiplier == 1)
    multiply_add_broadcast (window, pixel, a, b);
  else
    for (int64_t c = 0; c < window->in_channels; c++)
      for (int64_t o = c * multiplier; o < (c + 1) * multiplier; o++)
        pixel[c] += a[o] * b[o];
}

TW_VECTORIZED void
tw_cpu_depthwise (const TwWindowGeometry *window, TwWorkRange output_range, const float *input, const float *filter,
                  float *output)
{
  const int64_t out_channels = window->out_channels;

  for (int64_t output_index = output_range.first; output_index < output_range.end; output_index++)
    {
      memset (output + output_index * out_channels, 0, sizeof (float) * out_channels);
      for (TwWindowIterator tap = tw_window_geometry_iterate_taps (window, output_index);
           tw_window_iterator_next (&tap);)
        multiply_add_broadcast (window, output + output_index * out_channels, input + tap.pixel * window->in_channels,
                                filter + tap.element * out_channels);
    }
}

TW_VECTORIZED void
tw_cpu_depthwise_input_gradient (const TwWindowGeometry *window, TwWorkRange output_range, const float *filter,
                                 const float *d_output, float *d_input)
{
  const int64_t out_channels = window->out_channels;

  for (int64_t output_index = output_range.first; output_index < output_range.end; output_index++)
    for (TwWindowIterator tap = tw_window_geometry_iterate_taps (window, output_index); tw_window_iterator_next (&tap);)
      multiply_add_reduce (window, d_input + tap.pixel * window->in_channels, filter + tap.element * out_channels,
                           d_output + output_index * out_channels);
}

TW_VECTORIZED void
tw_cpu_depthwise_filter_gradient (const TwWindowGeometry *window, TwWorkRange output_range, const float *input,
                                  const float *d_output, float *d_filter)
{
  const int64_t out_channels = window->out_channels;

  for (int64_t output_index = output_range.first; output_index < output_range.end; output_index++)
    for (TwWindowIterator tap = tw_window_geometry_iterate_taps (window, output_index); tw_window_iterator_next (&tap);)
      multiply_add_broadcast (window, d_filter + tap.element * out_channels, input + tap.pixel * window->in_channels,
                              d_output + output_index * out_channels);
}
