/* Named tensors in the safetensors format. Tables are those of tw_tensor_table_new(). */
#pragma once

#include "engine/core/tensor.h"

/* F16 and BF16 become float32, U16 becomes int32, and U32 and U64 become int64. */
[[nodiscard]] GHashTable *tw_safetensors_parse (GBytes *bytes, const char *name, GError **error);

/* The output is deterministic. Strings and complex numbers, which the format does not support, are stored as JSON in
 * its __metadata__ under "tensorwalk.tensor:NAME", which other readers ignore. */
[[nodiscard]] GBytes *tw_safetensors_serialize (GHashTable *tensors, GError **error);

/* The same bytes as an array of GBytes to concatenate. These reference the tensors' data and do not copy it. */
[[nodiscard]] GPtrArray *tw_safetensors_list_chunks (GHashTable *tensors);
