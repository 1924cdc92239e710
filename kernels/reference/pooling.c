/* Max and average pooling and their gradients. Each channel is pooled independently. */
#include "kernels/reference/pooling.h"

#include <string.h>

/* Returns the flat input index of the window's first maximum, or -1. Padding is excluded, not treated as zero. */
static int64_t
find_argmax (const TwWindowGeometry *window, const double *input, int64_t output_index, int64_t c)
{
  int64_t argmax_index = -1;

  for (TwWindowIterator tap = tw_window_geometry_iterate_taps (window, output_index); tw_window_iterator_next (&tap);)
    {
      const int64_t element = tap.pixel * window->in_channels + c;

      if (argmax_index < 0 || tw_pool_replaces_max (input[element], input[argmax_index]))
        argmax_index = element;
    }
  return argmax_index;
}

void
tw_reference_max_pool (const TwWindowGeometry *window, const double *input, double *output)
{
  const int64_t channels = window->in_channels;

  for (int64_t output_index = 0; output_index < tw_window_geometry_count_outputs (window); output_index++)
    for (int64_t c = 0; c < channels; c++)
      {
        const int64_t argmax_index = find_argmax (window, input, output_index, c);

        output[output_index * channels + c] = argmax_index >= 0 ? input[argmax_index] : -INFINITY;
      }
}

/* The argmax receives the entire gradient, because the maximum's derivative is zero for all other elements. */
void
tw_reference_max_pool_gradient (const TwWindowGeometry *window, const double *input, const double *d_output,
                                double *d_input)
{
  const int64_t channels = window->in_channels;

  memset (d_input, 0, sizeof (double) * tw_window_geometry_count_pixels (window) * channels);
  for (int64_t output_index = 0; output_index < tw_window_geometry_count_outputs (window); output_index++)
    for (int64_t c = 0; c < channels; c++)
      {
        const int64_t argmax_index = find_argmax (window, input, output_index, c);

        if (argmax_index >= 0)
          d_input[argmax_index] += d_output[output_index * channels + c];
      }
}

void
tw_reference_average_pool (const TwWindowGeometry *window, const double *input, double *output)
{
  const int64_t channels = window->in_channels;

  for (int64_t output_index = 0; output_index < tw_window_geometry_count_outputs (window); output_index++)
    for (int64_t c = 0; c < channels; c++)
      {
        double sum = 0;

        for (TwWindowIterator tap = tw_window_geometry_iterate_taps (window, output_index);
             tw_window_iterator_next (&tap);)
          sum += input[tap.pixel * channels + c];
        output[output_index * channels + c] = sum / (double) tw_window_geometry_get_divisor (window, output_index);
      }
}

/* All elements of a window have equal weight in the average, so the gradient is divided equally among them. */
void
tw_reference_average_pool_gradient (const TwWindowGeometry *window, const double *d_output, double *d_input)
{
  const int64_t channels = window->in_channels;

  memset (d_input, 0, sizeof (double) * tw_window_geometry_count_pixels (window) * channels);
  for (int64_t output_index = 0; output_index < tw_window_geometry_count_outputs (window); output_index++)
    for (int64_t c = 0; c < channels; c++)
      {
        const double tap_gradient =
            d_output[output_index * channels + c] / (double) tw_window_geometry_get_divisor (window, output_index);

        for (TwWindowIterator tap = tw_window_geometry_iterate_taps (window, output_index);
             tw_window_iterator_next (&tap);)
          d_input[tap.pixel * channels + c] += tap_gradient;
      }
}
