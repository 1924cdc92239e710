/* Basic operations on images: uint8 tensors of height × width × channels. None modifies its input. */
#pragma once

#include "engine/core/tensor.h"

typedef struct
{
  int64_t top, left, height, width;
} TwImageRect;

static inline TwImageRect
tw_image_get_bounds (const TwTensor *image)
{
  return (TwImageRect) { 0, 0, image->shape.dims[0], image->shape.dims[1] };
}

/* Scales a region to the given size. Each new pixel is the mean of the area that it covers, so a thin line fades
 * instead of vanishing. */
[[nodiscard]] TwTensor *tw_image_resize (const TwTensor *image, TwImageRect region, int64_t height, int64_t width,
                                         GError **error);

/* Converts between one and three channels. Gray is the Rec. 601 luma. */
[[nodiscard]] TwTensor *tw_image_set_channels (const TwTensor *image, int64_t channels, GError **error);

[[nodiscard]] TwTensor *tw_image_invert (const TwTensor *image, GError **error);

/* Whether the image has three channels that differ at any pixel. */
bool tw_image_has_color (const TwTensor *image);

/* Whether the image has a dark foreground on a lighter background, such as ink on paper, at any overall brightness. */
bool tw_image_is_dark_on_light (const TwTensor *image);
