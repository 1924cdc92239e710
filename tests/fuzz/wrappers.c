/* Converts parts to files, with valid checksums around arbitrary contents. */
#include "engine/interop/tensorflow/graphdef.pb-c.h"
#include "engine/interop/tensorflow/tensor-bundle.h"
#include "engine/io/protobuf.h"
#include "tests/fuzz/mutate.h"
#include "tests/support/bundle.h"
#include "tests/support/scratch.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>

static la_ssize_t
append_to_string (struct archive *writer, void *string, const void *data, size_t size)
{
  g_string_append_len (string, data, (gssize) size);
  return (la_ssize_t) size;
}

static GString *
wrap_archive (const GPtrArray *parts, const char *directory, int format)
{
  GString *bytes = g_string_new (NULL);
  struct archive *writer = archive_write_new ();

  archive_write_set_format (writer, format);
  archive_write_set_options (writer, "zip:compression=store");
  archive_write_set_bytes_per_block (writer, 0);
  archive_write_open (writer, bytes, NULL, append_to_string, NULL);
  for (guint i = 0; i < parts->len; i++)
    {
      const Part *const part = parts->pdata[i];

      if (!g_str_has_prefix (part->name, directory))
        continue;

      struct archive_entry *entry = archive_entry_new ();
      archive_entry_set_pathname (entry, part->name + strlen (directory));
      archive_entry_set_mode (entry, AE_IFREG | 0644);
      archive_entry_set_size (entry, (int64_t) part->bytes->len);
      archive_write_header (writer, entry);
      archive_write_data (writer, part->bytes->str, part->bytes->len);
      archive_entry_free (entry);
    }
  archive_write_free (writer);
  return bytes;
}

static const GString *
find_part_with_suffix (const GPtrArray *parts, const char *start, const char *end)
{
  g_autofree char *name = g_strconcat (start, end, NULL);

  return parts_find (parts, name);
}

/* If a field occurs twice, the last value takes precedence. */
static GString *
add_entry_checksum (const GString *entry, const GString *data)
{
  g_autoptr (GBytes) bytes = g_bytes_new_static (entry->str, entry->len);
  g_autoptr (ProtobufCMessage) message = tw_protobuf_unpack (&tf__bundle_entry__descriptor, bytes, NULL);
  const Tf__BundleEntry *const read = (const Tf__BundleEntry *) message;
  GString *copy = g_string_new_len (entry->str, (gssize) entry->len);

  if (read == NULL || data == NULL || read->offset > data->len || read->size > data->len - read->offset)
    return copy;
  return CONCAT (copy, bundle_encode_checksum_field (data->str + read->offset, read->size));
}

/* The fields alternate between a key and its entry. */
static GString *
make_pairs (const GString *entries, const GString *data)
{
  g_autoptr (GArray) fields = parse_protobuf_fields (entries);
  GString *pairs = g_string_new (NULL);

  for (guint i = 0; fields != NULL && i + 1 < fields->len; i += 2)
    pairs = CONCAT (pairs, bundle_encode_entry (0, g_array_index (fields, Field, i).bytes->str,
                                                add_entry_checksum (g_array_index (fields, Field, i + 1).bytes, data)));
  return pairs;
}

static GString *
wrap_index (const GPtrArray *parts, const char *name)
{
  g_autofree char *prefix = g_strndup (name, strlen (name) - strlen (".index"));
  const GString *const entries = find_part_with_suffix (parts, name, "/entries");
  const GString *const block = find_part_with_suffix (parts, name, "/block");
  GString *table = g_string_new (NULL);
  GString *handle = NULL;

  if (entries != NULL)
    handle = bundle_add_block (
        table, make_pairs (entries, find_part_with_suffix (parts, prefix, ".data-00000-of-00001")), false);
  else if (block != NULL && block->len > 0)
    handle = bundle_finish_block (g_string_append_len (table, block->str, (gssize) block->len), 0);
  return handle != NULL ? bundle_finish (table, bundle_encode_entry (0, "z", handle)) : table;
}

GString *
parts_wrap (const GPtrArray *parts, const char *name)
{
  g_autofree char *directory = g_strconcat (name, "/", NULL);
  const GString *const uncompressed = find_part_with_suffix (parts, directory, "plain");

  if (g_str_has_suffix (name, ".twalk") || g_str_has_suffix (name, ".npz"))
    return wrap_archive (parts, directory, ARCHIVE_FORMAT_ZIP);
  if (g_str_has_suffix (name, ".tar"))
    return wrap_archive (parts, directory, ARCHIVE_FORMAT_TAR_USTAR);
  if (g_str_has_suffix (name, ".index"))
    return wrap_index (parts, name);
  if (!g_str_has_suffix (name, ".gz") || uncompressed == NULL)
    return NULL;

  g_autoptr (GBytes) bytes = g_bytes_new_static (uncompressed->str, uncompressed->len);
  return string_from_bytes (compress_gzip (bytes));
}

static void
write_file (const char *directory, const char *name, const GString *bytes)
{
  g_autofree char *path = g_build_filename (directory, name, NULL);
  g_autofree char *parent = g_path_get_dirname (path);

  g_mkdir_with_parents (parent, 0700);
  g_assert_true (
      g_file_set_contents_full (path, bytes->str, (gssize) bytes->len, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

static void
write_part (const GPtrArray *parts, const Part *part, const char *directory)
{
  for (const char *slash = strchr (part->name, '/'); slash != NULL; slash = strchr (slash + 1, '/'))
    {
      g_autofree char *name = g_strndup (part->name, slash - part->name);
      g_autoptr (GString) wrapper = parts_wrap (parts, name);

      if (wrapper != NULL)
        {
          write_file (directory, name, wrapper);
          return;
        }
    }
  write_file (directory, part->name, part->bytes);
}

void
parts_write (const GPtrArray *parts, const char *directory)
{
  for (guint i = 0; i < parts->len; i++)
    write_part (parts, parts->pdata[i], directory);
}
