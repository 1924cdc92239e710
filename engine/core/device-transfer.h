/* Tensors in device memory, and transfers between host and device.
 *
 * A device tensor has buffer instead of data. Only runs and a session's resource store reference one: results, step
 * records and variable values are returned as host copies. A tensor caches its host_copy, so a value is transferred
 * at most once, and a value uploaded from the host survives device loss. Thread-safe. */
#pragma once

#include "engine/core/tensor.h"

/* The driver interface. Each function operates on entire buffers, ordered with the device's kernels. */
struct TwDeviceMemory
{
  void *(*allocate) (TwDeviceMemory *memory, size_t bytes, GError **error);
  void (*release) (TwDeviceMemory *memory, void *buffer, size_t bytes);
  bool (*write) (TwDeviceMemory *memory, void *buffer, const void *data, size_t bytes, GError **error);
  bool (*read) (TwDeviceMemory *memory, void *buffer, void *data, size_t bytes, GError **error);
  bool (*copy) (TwDeviceMemory *memory, void *to, void *from, size_t bytes, GError **error);
};

/* The elements are uninitialized. dtype must not be TW_STRING. */
[[nodiscard]] TwTensor *tw_tensor_new_on_device (TwDeviceMemory *memory, TwDType dtype, TwShape shape, GError **error);

/* Returns the host copy, owned by tensor. Blocks until the kernels that compute it have finished. */
[[nodiscard]] const TwTensor *tw_tensor_read_back (const TwTensor *tensor, GError **error);

/* Returns the result of tw_tensor_read_back() if it needs no transfer, otherwise NULL. tensor may be NULL. */
static inline const TwTensor *
tw_tensor_peek (const TwTensor *tensor)
{
  return tensor != NULL && tensor->memory != NULL ? tensor->host_copy : tensor;
}

/* Replaces *tensor by a copy in memory, unless it is already there. A NULL memory means host memory. */
[[nodiscard]] bool tw_tensor_move (TwTensor **tensor, TwDeviceMemory *memory, GError **error);

/* Like tw_tensor_make_writable(), in device memory. */
[[nodiscard]] bool tw_tensor_make_writable_on_device (TwTensor **tensor, TwDeviceMemory *memory, GError **error);
