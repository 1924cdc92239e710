/* Data augmentation: random shifts and horizontal flips of training images. */
#pragma once

#include "engine/core/tensor.h"
#include "kernels/random.h"

constexpr int TW_MAX_SHIFT = 1000;

typedef struct
{
  int shift; /* maximum shift in pixels along each axis; edge pixels are replicated into the gap */
  bool flip; /* flips each image horizontally with probability 0.5 */
} TwAugmentation;

/* Returns augmented copies of the count images at indices. images has shape N×H×W×C. */
[[nodiscard]] TwTensor *tw_augmentation_apply (TwAugmentation augmentation, const TwTensor *images,
                                               const int64_t *indices, int64_t count, TwRandom random, GError **error);
