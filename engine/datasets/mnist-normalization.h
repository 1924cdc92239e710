/* Normalizes a drawing or photograph of a digit to match MNIST's training distribution. */
#pragma once

#include "engine/core/tensor.h"

/* Downscale a larger image to this longer side first: the cost is cubic in the side length. */
constexpr int TW_DIGIT_WORKING_SIZE = 280;

/* image is a uint8 tensor of H×W×1 with a light foreground on a darker background. Returns a tensor of height ×
 * width × 1, which is black if there is no foreground. */
[[nodiscard]] TwTensor *tw_digit_normalize (const TwTensor *image, int64_t height, int64_t width, GError **error);
