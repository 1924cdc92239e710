/* NumPy's .npy and .npz files. Tables are those of tw_tensor_table_new(). */
#pragma once

#include "engine/core/tensor.h"

/* Reads versions 1 to 3, in either byte order and either axis order. float16 becomes float32, uint16 becomes int32,
 * and uint32 and uint64 become int64. Pickled objects and structured arrays are rejected. */
[[nodiscard]] TwTensor *tw_npy_parse (GBytes *bytes, const char *name, GError **error);
[[nodiscard]] GBytes *tw_npy_serialize (const TwTensor *tensor, GError **error);

/* Arrays are keyed by their member names, without ".npy". */
[[nodiscard]] GHashTable *tw_npz_parse (GBytes *bytes, const char *name, GError **error);
[[nodiscard]] GBytes *tw_npz_serialize (GHashTable *tensors, GError **error);
