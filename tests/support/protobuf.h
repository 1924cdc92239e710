/* A manual protobuf encoder, so that the tests also check the schemas' field numbers. Each function returns encoded
 * fields of a message, and takes ownership of its GString arguments. */
#pragma once

#include <glib.h>
#include <stdint.h>

GString *append_varint (GString *bytes, uint64_t value);
GString *encode_int (int field, int64_t value);
GString *encode_bytes (int field, const void *data, size_t size);
GString *encode_string (int field, const char *string);
GString *encode_message (int field, GString *fields);

/* parts is NULL-terminated. */
GString *concat_fields (GString *const *parts);
#define CONCAT(...) concat_fields ((GString *const[]) { __VA_ARGS__, NULL })
