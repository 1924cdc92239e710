/* Random shifts and horizontal flips of training images. */
#include "engine/datasets/augmentation.h"

#include <string.h>

static int64_t
sample_shift (TwRandom *random, int max_shift)
{
  return (int64_t) tw_random_next_below (random, 2 * (uint64_t) max_shift + 1) - max_shift;
}

TwTensor *
tw_augmentation_apply (TwAugmentation augmentation, const TwTensor *images, const int64_t *indices, int64_t count,
                       TwRandom random, GError **error)
{
  const int64_t height = images->shape.dims[1];
  const int64_t width = images->shape.dims[2];
  const size_t pixel_size = (size_t) images->shape.dims[3] * tw_dtype_size (images->dtype);
  TwTensor *augmented = tw_tensor_new (images->dtype, TW_SHAPE (count, height, width, images->shape.dims[3]), error);

  if (augmented == NULL)
    return NULL;

  uint8_t *destination = augmented->data;
  for (int64_t i = 0; i < count; i++)
    {
      const uint8_t *const image = (const uint8_t *) images->data + indices[i] * height * width * pixel_size;
      const int64_t shift_y = sample_shift (&random, augmentation.shift);
      const int64_t shift_x = sample_shift (&random, augmentation.shift);
      const bool is_flipped = tw_random_next_below (&random, 2) == 1 && augmentation.flip;

      for (int64_t y = 0; y < height; y++)
        for (int64_t x = 0; x < width; x++, destination += pixel_size)
          {
            const int64_t row = CLAMP (y - shift_y, 0, height - 1);
            const int64_t column = CLAMP ((is_flipped ? width - 1 - x : x) - shift_x, 0, width - 1);

            memcpy (destination, image + (row * width + column) * pixel_size, pixel_size);
          }
    }
  return augmented;
}
