/* Element access for any dtype. Only this module switches on every dtype: other code uses one of the three promoted
 * types, or copies elements as bytes. */
#pragma once

#include "engine/core/tensor.h"

typedef double _Complex TwComplex;

/* Numeric types and bool convert as TensorFlow's Cast does: toward zero, and integers wrap around.
 * tw_tensor_get_real() is in the public header. */
int64_t tw_tensor_get_integer (const TwTensor *tensor, int64_t index);
TwComplex tw_tensor_get_complex (const TwTensor *tensor, int64_t index);
void tw_tensor_set_real (TwTensor *tensor, int64_t index, double value);
void tw_tensor_set_integer (TwTensor *tensor, int64_t index, int64_t value);
void tw_tensor_set_complex (TwTensor *tensor, int64_t index, TwComplex value);

static inline const char *
tw_tensor_get_string (const TwTensor *tensor, int64_t index)
{
  return ((const char *const *) tensor->data)[index];
}

void tw_tensor_set_string (TwTensor *tensor, int64_t index, const char *text);

/* A new reference to the same values in another numeric type; the tensor itself if it has that type already. */
[[nodiscard]] TwTensor *tw_tensor_cast (const TwTensor *tensor, TwDType dtype, GError **error);
