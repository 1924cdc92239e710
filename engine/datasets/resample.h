/* Resizing uint8 images of height × width × channels. Bilinear and bicubic results equal Pillow's, and so
 * torchvision's.
 */
#pragma once

#include "engine/datasets/image-ops.h"

typedef enum
{
  TW_INTERPOLATION_BILINEAR, /* antialiased, like the next */
  TW_INTERPOLATION_BICUBIC,
  TW_INTERPOLATION_AREA, /* the mean of the covered area, so that a thin line fades instead of vanishing */
} TwInterpolation;

/* Resizes the source region of image to height × width, and returns only the crop region of that result. */
[[nodiscard]] TwTensor *tw_image_resample (const TwTensor *image, TwImageRect source, int64_t height, int64_t width,
                                           TwImageRect crop, TwInterpolation interpolation, GError **error);
