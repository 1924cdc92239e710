/* A manual encoder for TensorFlow checkpoint index files. As in protobuf.h, each function takes ownership of its
 * GString arguments. */
#pragma once

#include "tests/support/protobuf.h"

/* Encodes the field of a tensor's entry that stores the checksum of data. */
GString *bundle_encode_checksum_field (const void *data, size_t size);

/* Encodes value under a key that consists of the first shared_length bytes of the previous key, followed by key. */
GString *bundle_encode_entry (int shared_length, const char *key, GString *value);

/* Appends a block of entries to table, and returns its handle. With snappy, the block is limited to 256 bytes. */
GString *bundle_add_block (GString *table, GString *entries, bool snappy);
/* The same for a block that is already appended at offset, including its compression type byte. */
GString *bundle_finish_block (GString *table, size_t offset);

/* Appends the index block with the other blocks' handles, and the footer. Returns the complete file. */
GString *bundle_finish (GString *table, GString *handles);
