/* The element limit that prevents overflow in shape arithmetic. Every tensor and node output satisfies it, so an op
 * may add and multiply the dimensions of one shape without overflow checks. */
#pragma once

#include "tensorwalk/values.h"

/* Exceeds any physical memory, while sums of dimensions and byte counts still fit in 64 bits. */
#define TW_MAX_ELEMENTS (INT64_C (1) << 56)

/* An unknown or zero dimension counts as 1, because an empty tensor also has strides. */
static inline bool
tw_shape_is_within_limit (const TwShape *shape)
{
  int64_t size = 1;

  for (int axis = 0; axis < shape->rank; axis++)
    if (__builtin_mul_overflow (size, MAX (shape->dims[axis], 1), &size))
      return false;
  return size <= TW_MAX_ELEMENTS;
}
