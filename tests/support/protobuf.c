/* A manual protobuf encoder. */
#include "tests/support/protobuf.h"

#include <string.h>

GString *
append_varint (GString *bytes, uint64_t value)
{
  for (; value >= 0x80; value >>= 7)
    g_string_append_c (bytes, (char) (value | 0x80));
  return g_string_append_c (bytes, (char) value);
}

GString *
encode_int (int field, int64_t value)
{
  return append_varint (append_varint (g_string_new (NULL), (uint64_t) field << 3), value);
}

GString *
encode_bytes (int field, const void *data, size_t size)
{
  return g_string_append_len (append_varint (append_varint (g_string_new (NULL), (uint64_t) field << 3 | 2), size),
                              data, (gssize) size);
}

GString *
encode_string (int field, const char *string)
{
  return encode_bytes (field, string, strlen (string));
}

GString *
concat_fields (GString *const *parts)
{
  GString *result = g_string_new (NULL);

  for (; *parts != NULL; parts++)
    {
      g_string_append_len (result, (*parts)->str, (gssize) (*parts)->len);
      g_string_free (*parts, TRUE);
    }
  return result;
}

GString *
encode_message (int field, GString *fields)
{
  g_autoptr (GString) owned = fields;

  return encode_bytes (field, owned->str, owned->len);
}
