/* Packing and unpacking protocol buffers within the memory budget. */
#include "engine/io/protobuf.h"

#include "engine/core/memory.h"
#include "engine/io/file.h"

typedef struct
{
  size_t remaining;
  bool is_exhausted;
} BudgetAllocator;

static void *
allocate_within_budget (void *data, size_t size)
{
  BudgetAllocator *const budget = data;
  void *const memory = size <= budget->remaining ? g_try_malloc (MAX (size, 1)) : NULL;

  budget->remaining -= MIN (size, budget->remaining);
  budget->is_exhausted |= memory == NULL;
  return memory;
}

static void
free_memory (void *data, void *memory)
{
  g_free (memory);
}

ProtobufCMessage *
tw_protobuf_unpack (const ProtobufCMessageDescriptor *descriptor, GBytes *bytes, GError **error)
{
  BudgetAllocator budget = { tw_memory_get_budget () };
  ProtobufCAllocator allocator = { allocate_within_budget, free_memory, &budget };
  ProtobufCMessage *message =
      protobuf_c_message_unpack (descriptor, &allocator, g_bytes_get_size (bytes), g_bytes_get_data (bytes, NULL));

  if (message == NULL && budget.is_exhausted)
    tw_fail (error, TW_ERROR_RESOURCE_EXHAUSTED, _ ("Reading this file would exceed the memory limit."));
  return message;
}

void
tw_protobuf_free (ProtobufCMessage *message)
{
  protobuf_c_message_free_unpacked (message, &(ProtobufCAllocator) { .free = free_memory });
}

/* Seven bits a byte, lowest first, while the top bit is set. */
bool
tw_protobuf_read_varint (ProtobufCBinaryData *rest, uint64_t *value)
{
  *value = 0;
  for (int shift = 0; shift < 64 && rest->len > 0; shift += 7)
    {
      const uint8_t byte = *rest->data++;

      rest->len--;
      *value |= (uint64_t) (byte & 0x7f) << shift;
      if (byte < 0x80)
        return true;
    }
  return false;
}

void *
tw_pool_add (GPtrArray *pool, void *memory)
{
  g_ptr_array_add (pool, memory);
  return memory;
}

void *
tw_pool_new_message (GPtrArray *pool, const ProtobufCMessageDescriptor *descriptor)
{
  void *const message = tw_pool_add (pool, g_malloc (descriptor->sizeof_message));

  protobuf_c_message_init (descriptor, message);
  return message;
}

GBytes *
tw_protobuf_pack (const ProtobufCMessage *message, GError **error)
{
  const size_t size = protobuf_c_message_get_packed_size (message);
  uint8_t *data = NULL;

  if (size > INT32_MAX)
    {
      tw_fail (error, TW_ERROR_RESOURCE_EXHAUSTED, _ ("The file would be larger than its format’s limit of 2 GiB."));
      return NULL;
    }

  GBytes *bytes = tw_bytes_allocate (size, &data, error);
  if (bytes != NULL)
    protobuf_c_message_pack (message, data);
  return bytes;
}
