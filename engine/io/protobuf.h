/* Packs and unpacks protocol buffers within the memory budget: a few input bytes can allocate many structs. */
#pragma once

#include "engine/core/error.h"

#include <protobuf-c/protobuf-c.h>

/* Returns NULL with an error if the budget is exceeded, and without one if bytes is not such a message. Protocol
 * buffers have no magic number, so many other files unpack successfully. */
[[nodiscard]] ProtobufCMessage *tw_protobuf_unpack (const ProtobufCMessageDescriptor *descriptor, GBytes *bytes,
                                                    GError **error);

void tw_protobuf_free (ProtobufCMessage *message);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (ProtobufCMessage, tw_protobuf_free)

/* Reads a varint from the start of rest and advances it. Returns false if the input is truncated. */
bool tw_protobuf_read_varint (ProtobufCBinaryData *rest, uint64_t *value);

/* A message under construction references many small allocations. A pool is a GPtrArray that frees them all with
 * g_free(). */

/* Takes ownership of memory from g_malloc(), and returns it. */
void *tw_pool_add (GPtrArray *pool, void *memory);
#define tw_pool_new(pool, type, count) ((type *) tw_pool_add ((pool), g_new0 (type, (count))))
/* Returns a message initialized with its defaults. */
void *tw_pool_new_message (GPtrArray *pool, const ProtobufCMessageDescriptor *descriptor);

/* Fails above 2 GiB, the limit of protobuf readers. */
[[nodiscard]] GBytes *tw_protobuf_pack (const ProtobufCMessage *message, GError **error);
