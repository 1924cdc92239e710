/* A reference-counted array of one element type. Only its creator writes to it, and only before sharing it. */
#pragma once

#include "engine/core/dtype.h"
#include "engine/core/error.h"
#include "engine/core/shape.h"

#include <stdatomic.h>

typedef struct TwDeviceMemory TwDeviceMemory;

struct TwTensor
{
  TwDType dtype;
  TwShape shape;
  int64_t size; /* in elements */
  void *data;   /* row-major; a string tensor owns its strings */

  /* Used instead of data for a GPU tensor: see device-transfer.h. */
  TwDeviceMemory *memory;
  void *buffer;

  /* private */
  atomic_int ref_count;
  TwTensor *base; /* the owner of data, when this is a view */
  _Atomic (TwTensor *) host_copy;
};

/* Fails if shape exceeds TW_MAX_ELEMENTS. */
[[nodiscard]] bool tw_tensor_count_bytes (TwDType dtype, const TwShape *shape, size_t *bytes, GError **error);

/* Numeric elements are uninitialized; string elements are empty. */
[[nodiscard]] TwTensor *tw_tensor_new (TwDType dtype, TwShape shape, GError **error);
[[nodiscard]] TwTensor *tw_tensor_new_zeros (TwDType dtype, TwShape shape, GError **error);
/* A scalar of any numeric type. */
[[nodiscard]] TwTensor *tw_tensor_new_scalar (TwDType dtype, double value, GError **error);
/* Creates a view of tensor with a new shape, starting at element first, without copying. A view of a GPU tensor must
 * cover all elements. */
[[nodiscard]] TwTensor *tw_tensor_new_view (const TwTensor *tensor, int64_t first, TwShape shape);

/* Copy on write: replaces *tensor by a copy in host memory, unless it is already in host memory and unshared. */
[[nodiscard]] bool tw_tensor_make_writable (TwTensor **tensor, GError **error);

/* Replaces the reference in *slot. *slot and tensor may be NULL. */
void tw_tensor_replace (TwTensor **slot, const TwTensor *tensor);

/* Copies count elements between tensors of one type. */
void tw_tensor_copy_elements (TwTensor *to, int64_t to_index, const TwTensor *from, int64_t from_index, int64_t count);

/* Whether dtype, shape and element bits are identical. */
bool tw_tensor_equal (const TwTensor *a, const TwTensor *b);

static inline size_t
tw_tensor_bytes (const TwTensor *tensor)
{
  return (size_t) tensor->size * tw_dtype_size (tensor->dtype);
}

/* Creates a hash table from names to tensors that owns its keys and values. */
[[nodiscard]] GHashTable *tw_tensor_table_new (void);
