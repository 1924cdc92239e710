/* Convolution and its two gradients. All three visit the same triples of input element, weight and output element,
 * and differ only in which of the three they accumulate into. */
#include "kernels/reference/convolution.h"

#include <string.h>

/* The flat input index at tap, for the c-th input channel in the group of output channel o. */
static int64_t
get_input_index (const TwWindowGeometry *window, const TwWindowIterator *tap, int64_t c, int64_t o)
{
  return tap->pixel * window->in_channels + tw_window_geometry_get_first_channel (window, o) + c;
}

/* The flat index of the weight that multiplies that input element. */
static int64_t
get_filter_index (const TwWindowGeometry *window, const TwWindowIterator *tap, int64_t c, int64_t o)
{
  return (tap->element * tw_window_geometry_get_depth (window) + c) * window->out_channels + o;
}

/* Each output element is the dot product of the filter and the input window. */
void
tw_reference_convolution (const TwWindowGeometry *window, const double *input, const double *filter, double *output)
{
  const int64_t depth = tw_window_geometry_get_depth (window);

  for (int64_t output_index = 0; output_index < tw_window_geometry_count_outputs (window); output_index++)
    for (int64_t o = 0; o < window->out_channels; o++)
      {
        double sum = 0;

        for (TwWindowIterator tap = tw_window_geometry_iterate_taps (window, output_index);
             tw_window_iterator_next (&tap);)
          for (int64_t c = 0; c < depth; c++)
            sum += input[get_input_index (window, &tap, c, o)] * filter[get_filter_index (window, &tap, c, o)];
        output[output_index * window->out_channels + o] = sum;
      }
}

/* Each output element adds its gradient, times the weight, to every input element in its window. */
void
tw_reference_convolution_input_gradient (const TwWindowGeometry *window, const double *filter, const double *d_output,
                                         double *d_input)
{
  const int64_t depth = tw_window_geometry_get_depth (window);

  memset (d_input, 0, sizeof (double) * tw_window_geometry_count_pixels (window) * window->in_channels);
  for (int64_t output_index = 0; output_index < tw_window_geometry_count_outputs (window); output_index++)
    for (int64_t o = 0; o < window->out_channels; o++)
      {
        const double gradient = d_output[output_index * window->out_channels + o];

        for (TwWindowIterator tap = tw_window_geometry_iterate_taps (window, output_index);
             tw_window_iterator_next (&tap);)
          for (int64_t c = 0; c < depth; c++)
            d_input[get_input_index (window, &tap, c, o)] += gradient * filter[get_filter_index (window, &tap, c, o)];
      }
}

/* A weight is used at every output position, so its gradient sums output gradient times input over all positions. */
void
tw_reference_convolution_filter_gradient (const TwWindowGeometry *window, const double *input, const double *d_output,
                                          double *d_filter)
{
  const int64_t depth = tw_window_geometry_get_depth (window);

  memset (d_filter, 0, sizeof (double) * tw_window_geometry_get_patch_size (window) * window->out_channels);
  for (int64_t output_index = 0; output_index < tw_window_geometry_count_outputs (window); output_index++)
    for (int64_t o = 0; o < window->out_channels; o++)
      {
        const double gradient = d_output[output_index * window->out_channels + o];

        for (TwWindowIterator tap = tw_window_geometry_iterate_taps (window, output_index);
             tw_window_iterator_next (&tap);)
          for (int64_t c = 0; c < depth; c++)
            d_filter[get_filter_index (window, &tap, c, o)] += gradient * input[get_input_index (window, &tap, c, o)];
      }
}
