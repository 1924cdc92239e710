/* A slice of a tensor of any rank, in NumPy syntax: "0, 2:10, ::2, -1" or "..., 3". */
#pragma once

#include "engine/core/tensor.h"

typedef struct
{
  TwShape full_shape;
  TwShape sizes; /* of the slice, with 1 for each axis that is selected by a single index */
  int64_t starts[TW_MAX_RANK];
  int64_t steps[TW_MAX_RANK];
  bool is_indexed[TW_MAX_RANK];
} TwTensorSlice;

/* Empty text selects the entire tensor. Surrounding brackets and full-width punctuation are accepted. */
[[nodiscard]] bool tw_slice_parse (const char *text, const TwShape *full_shape, TwTensorSlice *slice, GError **error);

/* The slice's shape as in NumPy: without the axes that are selected by a single index. */
TwShape tw_slice_get_shape (const TwTensorSlice *slice);

/* Convert between row-major indices of the slice and of the full tensor. An element outside the slice maps to -1. */
int64_t tw_slice_to_tensor_index (const TwTensorSlice *slice, int64_t index);
int64_t tw_slice_from_tensor_index (const TwTensorSlice *slice, int64_t index);

[[nodiscard]] TwTensor *tw_slice_extract (const TwTensorSlice *slice, const TwTensor *tensor, GError **error);

/* Formats every value exactly, as nested lists with one row per line. Free with g_free(). */
[[nodiscard]] char *tw_tensor_format_nested_lists (const TwTensor *tensor, GError **error);
