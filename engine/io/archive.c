/* In-memory zip, tar and gzip. */
#include "engine/io/archive.h"

#include "engine/core/memory.h"

#include <archive.h>
#include <archive_entry.h>
#include <gio/gio.h>
#include <locale.h>
#include <string.h>

/* An upper bound on the size of one member's zip headers, or of the end-of-archive records. */
constexpr int ZIP_OVERHEAD = 512;
/* An upper bound on a member table's overhead per member, excluding its name and contents. */
constexpr int MEMBER_OVERHEAD = 512;
/* The most data passed to libarchive in one call, and so between two checks for cancellation. */
constexpr size_t MAX_WRITE_SIZE = 1 << 20;

typedef struct archive Archive;
typedef struct archive_entry Entry;

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Archive, archive_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Entry, archive_entry_free)

/* libarchive uses the locale's encoding for names, and Tensorwalk's are always UTF-8. Affects only the calling
 * thread. Pass the result to pop_utf8_locale(). */
static locale_t
push_utf8_locale (void)
{
  return uselocale (newlocale (LC_CTYPE_MASK, "C.UTF-8", duplocale (uselocale (NULL))));
}

static void
pop_utf8_locale (locale_t previous_locale)
{
  locale_t utf8_locale = uselocale (previous_locale);

  if (utf8_locale != previous_locale)
    freelocale (utf8_locale);
}

GHashTable *
tw_member_table_new (void)
{
  return g_hash_table_new_full (g_str_hash, g_str_equal, g_free, (GDestroyNotify) g_bytes_unref);
}

static bool
set_corrupt_error (GError **error)
{
  return tw_fail (error, TW_ERROR_DATA_LOSS, _ ("The archive is corrupt or truncated."));
}

static bool
read_member (Archive *reader, Entry *entry, const char *name, GHashTable *members, GError **error)
{
  const int64_t size = archive_entry_size (entry);
  uint8_t *data = NULL;
  uint8_t extra_byte = 0;

  if (archive_entry_is_encrypted (entry))
    return tw_fail (error, TW_ERROR_UNIMPLEMENTED, _ ("The archive is password-protected. Extract it first."));

  GBytes *bytes = tw_bytes_allocate ((size_t) size, &data, error);
  if (bytes == NULL)
    return false;
  g_hash_table_replace (members, g_strdup (name), bytes);

  /* Reading past the end triggers the checksum verification. */
  if (archive_read_data (reader, data, (size_t) size) != size || archive_read_data (reader, &extra_byte, 1) != 0)
    return set_corrupt_error (error);
  return true;
}

/* If members is NULL, only checks the total size. Skipped and replaced members count as if they were retained, since
 * decompressing them takes the same time. */
static bool
read_members (Archive *reader, GBytes *bytes, GHashTable *members, GError **error)
{
  Entry *entry = NULL;
  int status = ARCHIVE_OK;
  size_t uncounted_bytes = 0;

  if (archive_read_open_memory (reader, g_bytes_get_data (bytes, NULL), g_bytes_get_size (bytes)) != ARCHIVE_OK)
    return set_corrupt_error (error);
  while ((status = archive_read_next_header (reader, &entry)) == ARCHIVE_OK)
    {
      const char *const name = archive_entry_pathname (entry);
      const bool is_read = members != NULL && archive_entry_filetype (entry) == AE_IFREG;

      if (name == NULL || archive_entry_size (entry) < 0)
        return set_corrupt_error (error);

      g_autofree char *valid = g_utf8_make_valid (name, -1);
      uncounted_bytes += MEMBER_OVERHEAD + strlen (valid);
      if (!is_read || g_hash_table_contains (members, valid))
        uncounted_bytes += (size_t) archive_entry_size (entry);
      if (!tw_memory_check_available (uncounted_bytes, error)
          || (is_read && !read_member (reader, entry, valid, members, error)))
        return false;
    }
  return status == ARCHIVE_EOF || set_corrupt_error (error);
}

/* header_reader, which may be NULL, scans the headers first, so that an oversized archive is rejected before any
 * extraction. */
static GHashTable *
extract_members (Archive *header_reader, Archive *reader, GBytes *bytes, const char *name, GError **error)
{
  g_autoptr (GHashTable) members = tw_member_table_new ();
  locale_t previous_locale = push_utf8_locale ();
  const bool read = (header_reader == NULL || read_members (header_reader, bytes, NULL, error))
                    && read_members (reader, bytes, members, error);

  pop_utf8_locale (previous_locale);
  if (read)
    return g_steal_pointer (&members);
  tw_error_prefix_path (error, name);
  return NULL;
}

GHashTable *
tw_zip_parse (GBytes *zip, const char *name, GError **error)
{
  g_autoptr (Archive) header_reader = archive_read_new ();
  g_autoptr (Archive) reader = archive_read_new ();

  if (tw_file_identify (zip) != TW_FILE_TYPE_ZIP)
    {
      tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("This is not a zip archive. %s"), tw_file_describe (zip));
      tw_error_prefix_path (error, name);
      return NULL;
    }

  /* The seekable reader uses the central directory. The sizes in the local headers may be placeholders. */
  archive_read_support_format_zip_seekable (header_reader);
  archive_read_support_format_zip_seekable (reader);
  return extract_members (header_reader, reader, zip, name, error);
}

GHashTable *
tw_tar_parse (GBytes *tar, const char *name, GError **error)
{
  g_autoptr (GBytes) uncompressed = tw_gunzip (tar, name, error);
  g_autoptr (Archive) reader = archive_read_new ();

  archive_read_support_format_tar (reader);
  return uncompressed != NULL ? extract_members (NULL, reader, uncompressed, name, error) : NULL;
}

/* Names come from nodes and from other archives. Escaping ".." prevents path traversal when the archive is
 * extracted. */
static char *
sanitize_member_name (const char *name)
{
  g_autoptr (GRegex) parent = g_regex_new ("(?<![^/\\\\])\\.\\.(?![^/\\\\])", G_REGEX_RAW, 0, NULL);

  return g_regex_replace_literal (parent, name, -1, 0, "%2E%2E", 0, NULL);
}

static bool
write_chunk (Archive *writer, GBytes *chunk)
{
  size_t size = 0;
  const char *data = g_bytes_get_data (chunk, &size);

  while (size > 0)
    {
      const la_ssize_t written = archive_write_data (writer, data, MIN (size, MAX_WRITE_SIZE));

      if (written <= 0)
        return false;
      data += written;
      size -= (size_t) written;
    }
  return true;
}

static size_t
sum_chunk_sizes (GBytes *const *chunks, guint chunk_count)
{
  size_t size = 0;

  for (guint i = 0; i < chunk_count; i++)
    size += g_bytes_get_size (chunks[i]);
  return size;
}

static bool
write_member (Archive *writer, const char *name, GBytes *const *chunks, guint chunk_count)
{
  g_autofree char *sanitized_name = sanitize_member_name (name);
  g_autoptr (Entry) entry = archive_entry_new ();

  archive_entry_set_pathname (entry, sanitized_name);
  archive_entry_set_mode (entry, AE_IFREG | 0644);
  archive_entry_set_size (entry, (int64_t) sum_chunk_sizes (chunks, chunk_count));

  bool is_written = archive_write_header (writer, entry) == ARCHIVE_OK;
  for (guint i = 0; is_written && i < chunk_count; i++)
    is_written = write_chunk (writer, chunks[i]);
  return is_written;
}

static bool
fail_with_archive_error (Archive *writer, GError **error)
{
  return tw_fail (error, TW_ERROR_UNKNOWN, _ ("The archive cannot be written: %s."), archive_error_string (writer));
}

static GBytes *
write_members (GHashTable *members, GError **error)
{
  g_autoptr (GList) names = g_list_sort (g_hash_table_get_keys (members), (GCompareFunc) strcmp);
  size_t capacity = ZIP_OVERHEAD;
  size_t used = 0;
  uint8_t *data = NULL;

  for (const GList *link = names; link != NULL; link = link->next)
    {
      const size_t size = g_bytes_get_size (g_hash_table_lookup (members, link->data));

      capacity +=
          size + size / 256 + 6 * strlen (link->data) + ZIP_OVERHEAD; /* deflate slightly expands incompressible data */
    }

  g_autoptr (GBytes) buffer = tw_bytes_allocate (capacity, &data, error);
  if (buffer == NULL)
    return NULL;

  g_autoptr (Archive) writer = archive_write_new ();
  archive_write_set_format_zip (writer);
  archive_write_set_options (writer, "zip:compression-level=1"); /* weights barely compress at any level */
  archive_write_set_bytes_in_last_block (writer, 1);

  bool written = archive_write_open_memory (writer, data, capacity, &used) == ARCHIVE_OK;
  for (const GList *link = names; written && link != NULL; link = link->next)
    written = write_member (writer, link->data, (GBytes *[]) { g_hash_table_lookup (members, link->data) }, 1);
  if (written && archive_write_close (writer) == ARCHIVE_OK)
    return g_bytes_new_from_bytes (buffer, 0, used);
  fail_with_archive_error (writer, error);
  return NULL;
}

GBytes *
tw_zip_serialize (GHashTable *members, GError **error)
{
  locale_t previous_locale = push_utf8_locale ();
  GBytes *zip = write_members (members, error);

  pop_utf8_locale (previous_locale);
  return zip;
}

typedef struct
{
  TwFileStream *stream;
  GError *error; /* of the first write that failed */
} ZipOutput;

static la_ssize_t
write_zip_output (Archive *, void *data, const void *buffer, size_t size)
{
  ZipOutput *const output = data;

  if (output->error != NULL || !tw_file_stream_write (output->stream, buffer, size, &output->error))
    return -1;
  return (la_ssize_t) size;
}

static bool
stream_members (TwFileStream *stream, void *members, GError **error)
{
  g_autoptr (GList) names = g_list_sort (g_hash_table_get_keys (members), (GCompareFunc) strcmp);
  ZipOutput output = { stream };
  Archive *writer = archive_write_new ();

  archive_write_set_format_zip (writer);
  archive_write_zip_set_compression_store (writer);
  archive_write_set_bytes_per_block (writer, 0); /* unbuffered, so that tensors are not copied */

  bool is_written = archive_write_open (writer, &output, NULL, write_zip_output, NULL) == ARCHIVE_OK;
  for (const GList *link = names; is_written && link != NULL; link = link->next)
    {
      const GPtrArray *const chunks = g_hash_table_lookup (members, link->data);

      is_written = write_member (writer, link->data, (GBytes *const *) chunks->pdata, chunks->len);
    }
  is_written = is_written && archive_write_close (writer) == ARCHIVE_OK;
  if (!is_written && output.error == NULL)
    fail_with_archive_error (writer, &output.error);
  /* After a fatal error, archive_free() skips closing and leaks the output filter. Both may call write_zip_output(). */
  archive_write_close (writer);
  archive_free (writer);
  if (output.error == NULL)
    return true;
  g_propagate_error (error, output.error);
  return false;
}

bool
tw_zip_write_uncompressed (const char *path, GHashTable *members, GCancellable *cancellable, GError **error)
{
  g_autoptr (GList) contents = g_hash_table_get_values (members);
  uint64_t size = 0;

  for (const GList *link = contents; link != NULL; link = link->next)
    size += sum_chunk_sizes ((GBytes *const *) ((GPtrArray *) link->data)->pdata, ((GPtrArray *) link->data)->len);
  if (!tw_file_check_size (size, error))
    {
      tw_error_prefix_path (error, path);
      return false;
    }

  locale_t previous_locale = push_utf8_locale ();
  const bool is_written = tw_file_write_streamed (path, stream_members, members, cancellable, error);
  pop_utf8_locale (previous_locale);
  return is_written;
}

/* Replaces *buffer by a larger one that starts with the same bytes. */
static bool
grow_buffer (GBytes **buffer, uint8_t **data, size_t size, GError **error)
{
  g_autoptr (GBytes) old = *buffer;

  *buffer = tw_bytes_allocate (size, data, error);
  if (*buffer != NULL && old != NULL)
    memcpy (*data, g_bytes_get_data (old, NULL), g_bytes_get_size (old));
  return *buffer != NULL;
}

/* A gzip file ends with its last member's size. A truncated one ends with arbitrary bytes, so that is only a hint. */
static size_t
estimate_capacity (const char *compressed, size_t size)
{
  uint32_t declared_size = 0;

  if (size >= sizeof declared_size)
    memcpy (&declared_size, compressed + size - sizeof declared_size, sizeof declared_size);
  return CLAMP ((size_t) GUINT32_FROM_LE (declared_size) + 1, size, 6 * size);
}

/* Uses GIO, because libarchive does not verify gzip checksums. GIO stops at the end of a member, and a concatenated
 * or bgzip file has several. Trailing data is ignored, as in gzip. */
static GBytes *
inflate_all (GBytes *compressed, GError **error)
{
  g_autoptr (GConverter) zlib = G_CONVERTER (g_zlib_decompressor_new (G_ZLIB_COMPRESSOR_FORMAT_GZIP));
  g_autoptr (GBytes) buffer = NULL;
  size_t remaining = 0;
  const char *source = g_bytes_get_data (compressed, &remaining);
  uint8_t *data = NULL;
  size_t used = 0;

  for (size_t capacity = estimate_capacity (source, remaining); grow_buffer (&buffer, &data, capacity, error);
       capacity *= 2)
    while (used < capacity)
      {
        size_t read = 0;
        size_t written = 0;
        const GConverterResult result =
            g_converter_convert (zlib, source, remaining, data + used, MIN (capacity - used, INT_MAX),
                                 G_CONVERTER_INPUT_AT_END, &read, &written, NULL);

        source += read;
        remaining -= read;
        used += written;
        if (result == G_CONVERTER_ERROR)
          {
            set_corrupt_error (error);
            return NULL;
          }
        if (result == G_CONVERTER_FINISHED && (remaining < 2 || memcmp (source, "\x1f\x8b", 2) != 0))
          return g_bytes_new_from_bytes (buffer, 0, used);
        if (result == G_CONVERTER_FINISHED)
          g_converter_reset (zlib);
      }
  return NULL;
}

GBytes *
tw_gunzip (GBytes *bytes, const char *name, GError **error)
{
  GBytes *uncompressed =
      tw_file_identify (bytes) == TW_FILE_TYPE_GZIP ? inflate_all (bytes, error) : g_bytes_ref (bytes);

  if (uncompressed == NULL)
    tw_error_prefix_path (error, name);
  return uncompressed;
}
