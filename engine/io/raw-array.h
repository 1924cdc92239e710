/* Element formats of array files. Files have more types than tensors, so some are promoted on reading. */
#pragma once

#include "engine/core/tensor.h"

/* The letters are NumPy's, which has none for bfloat16. */
typedef enum
{
  TW_PACKED_BOOL = 'b',
  TW_PACKED_SIGNED = 'i',
  TW_PACKED_UNSIGNED = 'u',
  TW_PACKED_FLOAT = 'f',
  TW_PACKED_BFLOAT = 'B',
  TW_PACKED_COMPLEX = 'c',
} TwRawElementKind;

typedef struct
{
  TwRawElementKind kind;
  size_t size; /* bytes in one element */
  bool big_endian;
} TwRawElementFormat;

/* Returns the narrowest dtype that represents format, or TW_DTYPE_UNKNOWN. */
TwDType tw_raw_element_format_get_dtype (TwRawElementFormat format);

/* Returns the in-memory element format of a numeric or bool dtype. */
TwRawElementFormat tw_raw_element_format_from_dtype (TwDType dtype);

/* Whether size bytes are exactly the elements of shape. The error states the expected size. */
[[nodiscard]] bool tw_raw_element_format_check_size (size_t element_size, const TwShape *shape, size_t size,
                                                     GError **error);

/* A tensor from size bytes of row-major elements, which need no alignment. */
[[nodiscard]] TwTensor *tw_raw_element_format_unpack (TwRawElementFormat format, TwShape shape, const uint8_t *data,
                                                      size_t size, GError **error);
