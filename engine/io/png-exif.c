/* An eXIf chunk holds a TIFF header and a directory of 12-byte entries: tag, type, count and value. */
#include "engine/io/png-exif.h"

#include <stdint.h>
#include <string.h>

constexpr size_t PNG_SIGNATURE_SIZE = 8;
constexpr size_t CHUNK_OVERHEAD = 12; /* length, type and checksum */
constexpr size_t ENTRY_SIZE = 12;
constexpr uint32_t ORIENTATION_TAG = 0x0112;
constexpr int UPRIGHT = 1;

typedef struct
{
  const uint8_t *data;
  size_t size;
  bool is_big_endian;
} ByteReader;

/* 0 if the integer is not wholly inside the data. */
static uint32_t
read_unsigned (const ByteReader *reader, size_t offset, size_t byte_count)
{
  uint32_t value = 0;

  for (size_t i = 0; offset + byte_count <= reader->size && i < byte_count; i++)
    value = value << 8 | reader->data[offset + (reader->is_big_endian ? i : byte_count - 1 - i)];
  return value;
}

static int
read_tiff_orientation (const uint8_t *data, size_t size)
{
  const ByteReader tiff = { data, size, size > 0 && data[0] == 'M' };
  const size_t directory = read_unsigned (&tiff, 4, 4);

  for (size_t i = 0; i < read_unsigned (&tiff, directory, 2); i++)
    {
      const size_t entry = directory + 2 + i * ENTRY_SIZE;
      const uint32_t value = read_unsigned (&tiff, entry + 8, 2);

      if (read_unsigned (&tiff, entry, 2) == ORIENTATION_TAG && value >= 1 && value <= 8)
        return (int) value;
    }
  return UPRIGHT;
}

int
tw_png_read_orientation (GBytes *png)
{
  const ByteReader file = { g_bytes_get_data (png, NULL), g_bytes_get_size (png), true };

  for (size_t chunk = PNG_SIGNATURE_SIZE; chunk + CHUNK_OVERHEAD <= file.size;)
    {
      const size_t length = MIN (read_unsigned (&file, chunk, 4), file.size - chunk - CHUNK_OVERHEAD);

      if (memcmp (file.data + chunk + 4, "eXIf", 4) == 0)
        return read_tiff_orientation (file.data + chunk + 8, length);
      chunk += CHUNK_OVERHEAD + length;
    }
  return UPRIGHT;
}
