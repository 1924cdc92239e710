/* A manual encoder for TensorFlow checkpoint index files. */
#include "tests/support/bundle.h"

#include <string.h>

/* Bitwise CRC-32C, so that it shares no code with the reader. */
static GString *
append_checksum (GString *bytes, const void *data, size_t size)
{
  uint32_t crc = G_MAXUINT32;

  for (size_t i = 0; i < size * 8; i++)
    crc = crc >> 1 ^ ((crc ^ ((const uint8_t *) data)[i / 8] >> i % 8) & 1 ? 0x82f63b78 : 0);
  crc = (~crc >> 15 | ~crc << 17) + 0xa282ead8;
  return g_string_append_len (bytes, (const char *) &crc, sizeof crc);
}

GString *
bundle_encode_checksum_field (const void *data, size_t size)
{
  return append_checksum (g_string_new ("\x35"), data, size);
}

GString *
bundle_encode_entry (int shared_length, const char *key, GString *value)
{
  return CONCAT (
      g_string_append (
          append_varint (append_varint (append_varint (g_string_new (NULL), shared_length), strlen (key)), value->len),
          key),
      value);
}

/* Snappy can store bytes as an uncompressed literal, after their length. */
GString *
bundle_add_block (GString *table, GString *entries, bool snappy)
{
  g_autoptr (GString) block = g_string_append_len (entries, "\0\0\0\0\1\0\0\0", 8);
  const size_t offset = table->len;

  if (snappy)
    g_string_append_c (g_string_append_c (append_varint (table, block->len), (char) 0xf0), (char) (block->len - 1));
  g_string_append_c (g_string_append_len (table, block->str, (gssize) block->len), (char) snappy);
  return bundle_finish_block (table, offset);
}

GString *
bundle_finish_block (GString *table, size_t offset)
{
  const size_t size = table->len - offset;

  append_checksum (table, table->str + offset, size);
  return append_varint (append_varint (g_string_new (NULL), offset), size - 1);
}

GString *
bundle_finish (GString *table, GString *handles)
{
  GString *footer = CONCAT (g_string_new_len ("\0\0", 2), bundle_add_block (table, handles, false));

  while (footer->len < 40)
    g_string_append_c (footer, '\0');
  return CONCAT (table, g_string_append (footer, "\x57\xfb\x80\x8b\x24\x75\x47\xdb"));
}
