/* Tensors in device memory, and transfers between host and device. */
#include "engine/core/device-transfer.h"

TwTensor *
tw_tensor_new_on_device (TwDeviceMemory *memory, TwDType dtype, TwShape shape, GError **error)
{
  size_t bytes = 0;

  g_assert (dtype != TW_STRING);

  void *const buffer =
      tw_tensor_count_bytes (dtype, &shape, &bytes, error) ? memory->allocate (memory, bytes, error) : NULL;
  if (buffer == NULL)
    return NULL;

  TwTensor *tensor = g_new (TwTensor, 1);
  *tensor = (TwTensor) {
    .dtype = dtype, .shape = shape, .size = tw_shape_size (&shape), .memory = memory, .buffer = buffer, .ref_count = 1
  };
  return tensor;
}

/* Takes ownership of host_copy. If two threads read back one tensor concurrently, the first copy is retained. */
static const TwTensor *
adopt_host_copy (const TwTensor *tensor, TwTensor *host_copy)
{
  TwTensor *expected = NULL;

  if (!atomic_compare_exchange_strong (&((TwTensor *) tensor)->host_copy, &expected, host_copy))
    tw_tensor_unref (host_copy);
  return tensor->host_copy;
}

const TwTensor *
tw_tensor_read_back (const TwTensor *tensor, GError **error)
{
  const TwTensor *const owner = tensor->base != NULL ? tensor->base : tensor;

  if (tw_tensor_peek (tensor) != NULL)
    return tw_tensor_peek (tensor);
  if (owner->host_copy == NULL)
    {
      g_autoptr (TwTensor) host_copy = tw_tensor_new (owner->dtype, owner->shape, error);

      if (host_copy == NULL
          || !owner->memory->read (owner->memory, owner->buffer, host_copy->data, tw_tensor_bytes (host_copy), error))
        return NULL;
      adopt_host_copy (owner, g_steal_pointer (&host_copy));
    }
  return owner == tensor ? owner->host_copy
                         : adopt_host_copy (tensor, tw_tensor_new_view (owner->host_copy, 0, tensor->shape));
}

/* A device-to-device transfer goes through host memory. */
bool
tw_tensor_move (TwTensor **tensor, TwDeviceMemory *memory, GError **error)
{
  if ((*tensor)->memory == memory)
    return true;

  const TwTensor *const host_copy = tw_tensor_read_back (*tensor, error);
  if (host_copy == NULL)
    return false;

  g_autoptr (TwTensor) device_copy = NULL;
  if (memory != NULL)
    {
      device_copy = tw_tensor_new_on_device (memory, host_copy->dtype, host_copy->shape, error);
      if (device_copy == NULL
          || !memory->write (memory, device_copy->buffer, host_copy->data, tw_tensor_bytes (host_copy), error))
        return false;
      device_copy->host_copy = tw_tensor_ref (host_copy);
    }
  tw_tensor_replace (tensor, device_copy != NULL ? device_copy : host_copy);
  return true;
}

bool
tw_tensor_make_writable_on_device (TwTensor **tensor, TwDeviceMemory *memory, GError **error)
{
  if (!tw_tensor_move (tensor, memory, error))
    return false;
  if ((*tensor)->ref_count == 1 && (*tensor)->base == NULL)
    {
      tw_tensor_unref (atomic_exchange (&(*tensor)->host_copy, NULL)); /* the write invalidates the host copy */
      return true;
    }

  g_autoptr (TwTensor) copy = tw_tensor_new_on_device (memory, (*tensor)->dtype, (*tensor)->shape, error);
  if (copy == NULL || !memory->copy (memory, copy->buffer, (*tensor)->buffer, tw_tensor_bytes (copy), error))
    return false;
  tw_tensor_replace (tensor, copy);
  return true;
}
