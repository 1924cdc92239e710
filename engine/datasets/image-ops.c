/* Basic operations on images. */
#include "engine/datasets/image-ops.h"

#include "engine/datasets/resample.h"

TwTensor *
tw_image_resize (const TwTensor *image, TwImageRect region, int64_t height, int64_t width, GError **error)
{
  return tw_image_resample (image, region, height, width, (TwImageRect) { 0, 0, height, width }, TW_INTERPOLATION_AREA,
                            error);
}

TwTensor *
tw_image_set_channels (const TwTensor *image, int64_t channels, GError **error)
{
  if (image->shape.dims[2] == channels)
    return tw_tensor_ref (image);

  TwTensor *result = tw_tensor_new (TW_UINT8, TW_SHAPE (image->shape.dims[0], image->shape.dims[1], channels), error);
  if (result == NULL)
    return NULL;

  const uint8_t *source = image->data;
  uint8_t *destination = result->data;
  for (int64_t i = 0; i < result->size; i++)
    if (channels == 1)
      destination[i] =
          (uint8_t) ((299 * source[3 * i] + 587 * source[3 * i + 1] + 114 * source[3 * i + 2] + 500) / 1000);
    else
      destination[i] = source[i / 3];
  return result;
}

TwTensor *
tw_image_invert (const TwTensor *image, GError **error)
{
  TwTensor *inverse = tw_tensor_new (TW_UINT8, image->shape, error);

  for (int64_t i = 0; inverse != NULL && i < image->size; i++)
    ((uint8_t *) inverse->data)[i] = 255 - ((const uint8_t *) image->data)[i];
  return inverse;
}

bool
tw_image_has_color (const TwTensor *image)
{
  const uint8_t *values = image->data;

  for (int64_t i = 0; image->shape.dims[2] == 3 && i < image->size; i += 3)
    if (values[i] != values[i + 1] || values[i] != values[i + 2])
      return true;
  return false;
}

/* The median of the outermost pixels. */
static int
find_background (const TwTensor *image)
{
  const int64_t height = image->shape.dims[0];
  const int64_t channels = image->shape.dims[2];
  const int64_t row_size = image->shape.dims[1] * channels;
  const uint8_t *values = image->data;
  int64_t histogram[256] = {};
  int64_t count = 0;
  int level = 0;

  for (int64_t y = 0; y < height; y++)
    {
      const int64_t interior_size = y == 0 || y == height - 1 ? 0 : MAX (row_size - 2 * channels, 0);

      for (int64_t i = 0; i < row_size - interior_size; i++)
        histogram[values[y * row_size + (i < channels ? i : i + interior_size)]]++;
      count += row_size - interior_size;
    }
  for (int64_t cumulative_count = histogram[0]; 2 * cumulative_count < count; cumulative_count += histogram[level])
    level++;
  return level;
}

bool
tw_image_is_dark_on_light (const TwTensor *image)
{
  const uint8_t *values = image->data;
  const int background = find_background (image);
  int darkest = 255;
  int lightest = 0;

  for (int64_t i = 0; i < image->size; i++)
    {
      darkest = MIN (darkest, values[i]);
      lightest = MAX (lightest, values[i]);
    }
  return darkest == lightest ? background > 127 : background - darkest > lightest - background;
}
