/* Tensors as JSON and as text. */
#pragma once

#include "engine/core/json.h"
#include "engine/core/tensor.h"

/* Reads nested lists, or an object {"dtype", "shape", "values"} as written by tw_tensor_to_json(). A complex number
 * is [re, im]. With TW_DTYPE_UNKNOWN, the dtype is inferred from the values. A value that dtype cannot represent,
 * such as 1.5 for int32, is an error. */
[[nodiscard]] TwTensor *tw_tensor_from_json (const json_t *json, TwDType dtype, GError **error);

/* Returns {"dtype", "shape", "values"}, with flattened values that round-trip exactly. */
json_t *tw_tensor_to_json (const TwTensor *tensor);

json_t *tw_tensor_element_to_json (const TwTensor *tensor, int64_t index);

/* Formats one element with enough digits to round-trip. The decimal separator is always a period. */
char *tw_tensor_element_to_string (const TwTensor *tensor, int64_t index);
