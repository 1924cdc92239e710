/* The IDX format: two zero bytes, a type, a rank, four bytes for each size, and then the elements. All big-endian. */
#include "engine/io/idx.h"

#include "engine/io/archive.h"
#include "engine/io/raw-array.h"

#include <gio/gio.h>
#include <string.h>

#define HEADER_SIZE(rank) (4 + 4 * (size_t) (rank))

static const TwRawElementFormat formats[] = {
  [0x08] = { TW_PACKED_UNSIGNED, 1, true }, [0x09] = { TW_PACKED_SIGNED, 1, true },
  [0x0b] = { TW_PACKED_SIGNED, 2, true },   [0x0c] = { TW_PACKED_SIGNED, 4, true },
  [0x0d] = { TW_PACKED_FLOAT, 4, true },    [0x0e] = { TW_PACKED_FLOAT, 8, true },
};

/* The rank is clamped to TW_MAX_RANK. */
static bool
parse_header (const uint8_t *file, size_t size, TwRawElementFormat *format, TwShape *shape)
{
  if (size < HEADER_SIZE (0) || file[0] != 0 || file[1] != 0 || file[2] >= G_N_ELEMENTS (formats))
    return false;

  *format = formats[file[2]];
  *shape = (TwShape) { .rank = MIN (file[3], TW_MAX_RANK) };
  if (format->size == 0 || shape->rank == 0 || size < HEADER_SIZE (shape->rank))
    return false;
  for (int axis = 0; axis < shape->rank; axis++)
    {
      uint32_t length = 0;

      memcpy (&length, file + HEADER_SIZE (axis), sizeof length);
      shape->dims[axis] = GUINT32_FROM_BE (length);
    }
  return true;
}

TwTensor *
tw_idx_parse (GBytes *bytes, const char *name, GError **error)
{
  g_autoptr (GBytes) uncompressed = tw_gunzip (bytes, name, error);
  TwTensor *tensor = NULL;
  TwRawElementFormat format;
  TwShape shape;
  size_t size = 0;

  if (uncompressed == NULL)
    return NULL;

  const uint8_t *file = g_bytes_get_data (uncompressed, &size);
  if (!parse_header (file, size, &format, &shape))
    tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("This is not an IDX file. %s"), tw_file_describe (uncompressed));
  else if (file[3] > TW_MAX_RANK)
    tw_fail (error, TW_ERROR_RESOURCE_EXHAUSTED, _ ("The array has more axes than the limit of %d."), TW_MAX_RANK);
  else
    tensor = tw_raw_element_format_unpack (format, shape, file + HEADER_SIZE (shape.rank),
                                           size - HEADER_SIZE (shape.rank), error);
  if (tensor == NULL)
    tw_error_prefix_path (error, name);
  return tensor;
}

TwTensor *
tw_idx_read (const char *path, GError **error)
{
  GBytes *const bytes = tw_file_read (path, error);
  g_autoptr (GBytes) uncompressed = bytes != NULL ? tw_gunzip (bytes, path, error) : NULL;

  g_bytes_unref (bytes); /* before the tensor is allocated, which is the memory peak */
  return uncompressed != NULL ? tw_idx_parse (uncompressed, path, error) : NULL;
}

/* converter is NULL for an uncompressed file. */
static bool
peek_header (const char *path, GConverter *converter, TwShape *shape)
{
  g_autoptr (GFile) file = g_vfs_get_file_for_path (g_vfs_get_local (), path);
  g_autoptr (GInputStream) source = (GInputStream *) g_file_read (file, NULL, NULL);
  uint8_t start[HEADER_SIZE (TW_MAX_RANK)];
  size_t size = 0;
  TwRawElementFormat format;

  if (source == NULL)
    return false;

  g_autoptr (GInputStream) stream =
      converter != NULL ? g_converter_input_stream_new (source, converter) : g_object_ref (source);
  g_input_stream_read_all (stream, start, sizeof start, &size, NULL, NULL);
  return parse_header (start, size, &format, shape);
}

bool
tw_idx_peek (const char *path, TwShape *shape)
{
  g_autoptr (GZlibDecompressor) zlib = g_zlib_decompressor_new (G_ZLIB_COMPRESSOR_FORMAT_GZIP);

  return g_file_test (path, G_FILE_TEST_IS_REGULAR)
         && (peek_header (path, NULL, shape) || peek_header (path, G_CONVERTER (zlib), shape));
}
