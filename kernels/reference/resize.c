/* Image resizing and its gradient. */
#include "kernels/reference/resize.h"

#include <math.h>
#include <string.h>

/* Maps an output row or column to an input coordinate. Uses single precision, as TensorFlow does, because rounding
 * determines the nearest pixel. */
static double
get_source_coordinate (const TwResize *resize, int64_t position, int64_t input, int64_t output)
{
  const bool align_corners = resize->alignment == TW_ALIGN_CORNERS;
  const bool half_pixel_centers = resize->alignment == TW_ALIGN_EDGES;
  const float scale =
      align_corners && output > 1 ? (float) (input - 1) / (float) (output - 1) : (float) input / (float) output;
  float source = ((float) position + (half_pixel_centers ? 0.5F : 0)) * scale;

  if (!resize->bilinear)
    source = align_corners ? roundf (source) : floorf (source);
  else if (half_pixel_centers)
    source -= 0.5F;
  return fmin (fmax (source, 0), (double) (input - 1));
}

/* Bilinear weights of the surrounding pixels. An integer coordinate uses only one pixel along that axis. */
TwInterpolationWeights
tw_resize_get_weights (const TwResize *resize, int64_t output_index)
{
  const int64_t output_row = output_index / resize->out_width;
  const int64_t image = output_row / resize->out_height;
  const double y =
      get_source_coordinate (resize, output_row % resize->out_height, resize->in_height, resize->out_height);
  const double x =
      get_source_coordinate (resize, output_index % resize->out_width, resize->in_width, resize->out_width);
  TwInterpolationWeights interpolation = {};

  for (int64_t row = (int64_t) floor (y); row <= (int64_t) ceil (y); row++)
    for (int64_t column = (int64_t) floor (x); column <= (int64_t) ceil (x); column++)
      {
        interpolation.pixels[interpolation.count] = (image * resize->in_height + row) * resize->in_width + column;
        interpolation.weights[interpolation.count] = (1 - fabs (y - (double) row)) * (1 - fabs (x - (double) column));
        interpolation.count++;
      }
  return interpolation;
}

void
tw_reference_resize (const TwResize *resize, const double *input, double *output)
{
  const int64_t channels = resize->channels;

  for (int64_t output_index = 0; output_index < resize->batch * resize->out_height * resize->out_width; output_index++)
    {
      const TwInterpolationWeights interpolation = tw_resize_get_weights (resize, output_index);

      for (int64_t c = 0; c < channels; c++)
        {
          double sum = 0;

          for (int i = 0; i < interpolation.count; i++)
            sum += interpolation.weights[i] * input[interpolation.pixels[i] * channels + c];
          output[output_index * channels + c] = sum;
        }
    }
}

/* The gradient is scattered to the source pixels, with the forward interpolation weights. */
void
tw_reference_resize_gradient (const TwResize *resize, const double *d_output, double *d_input)
{
  const int64_t channels = resize->channels;

  memset (d_input, 0, sizeof (double) * resize->batch * resize->in_height * resize->in_width * channels);
  for (int64_t output_index = 0; output_index < resize->batch * resize->out_height * resize->out_width; output_index++)
    {
      const TwInterpolationWeights interpolation = tw_resize_get_weights (resize, output_index);

      for (int64_t c = 0; c < channels; c++)
        for (int i = 0; i < interpolation.count; i++)
          d_input[interpolation.pixels[i] * channels + c] +=
              interpolation.weights[i] * d_output[output_index * channels + c];
    }
}
