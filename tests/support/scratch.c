/* Temporary files for tests. */
#include "tests/support/scratch.h"

#include <gio/gio.h>
#include <glib/gstdio.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static char *temp_directory; /* of the current test */

void
remove_tree (const char *path)
{
  g_autoptr (GDir) dir = g_file_test (path, G_FILE_TEST_IS_SYMLINK) ? NULL : g_dir_open (path, 0, NULL);
  const char *name = NULL;

  while (dir != NULL && (name = g_dir_read_name (dir)) != NULL)
    {
      g_autofree char *child = g_build_filename (path, name, NULL);

      remove_tree (child);
    }
  g_assert_cmpint (g_remove (path), ==, 0);
}

static void
remove_directory (void *)
{
  remove_tree (temp_directory);
  g_clear_pointer (&temp_directory, g_free);
}

const char *
get_temp_path (const char *name)
{
  if (temp_directory == NULL)
    {
      temp_directory = g_dir_make_tmp ("tensorwalk-test-XXXXXX", NULL);
      g_assert_nonnull (temp_directory);
      g_test_queue_destroy (remove_directory, NULL);
    }

  g_autofree char *path = g_strconcat (temp_directory, "/", name, NULL);
  g_autofree char *parent = g_path_get_dirname (path);
  g_assert_cmpint (g_mkdir_with_parents (parent, 0700), ==, 0);
  return g_intern_string (path);
}

const char *
write_temp_file (const char *name, GBytes *bytes)
{
  const char *path = get_temp_path (name);
  size_t size = 0;
  const char *data = g_bytes_get_data (bytes, &size);

  g_assert_true (
      g_file_set_contents_full (path, size > 0 ? data : "", size, G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL));
  return path;
}

GBytes *
compress_gzip (GBytes *bytes)
{
  g_autoptr (GZlibCompressor) zlib = g_zlib_compressor_new (G_ZLIB_COMPRESSOR_FORMAT_GZIP, -1);
  g_autoptr (GOutputStream) memory = g_memory_output_stream_new_resizable ();
  g_autoptr (GOutputStream) stream = g_converter_output_stream_new (memory, G_CONVERTER (zlib));
  size_t size = 0;
  const void *data = g_bytes_get_data (bytes, &size);

  g_assert_true (g_output_stream_write_all (stream, data, size, NULL, NULL, NULL));
  g_assert_true (g_output_stream_close (stream, NULL, NULL));
  return g_memory_output_stream_steal_as_bytes (G_MEMORY_OUTPUT_STREAM (memory));
}

char *
list_temp_directory (const char *name)
{
  g_autoptr (GDir) dir = g_dir_open (get_temp_path (name), 0, NULL);
  g_autoptr (GList) entries = NULL;
  g_autoptr (GStringChunk) copies = g_string_chunk_new (256);
  GString *text = g_string_new (NULL);

  for (const char *entry = g_dir_read_name (dir); entry != NULL; entry = g_dir_read_name (dir))
    entries = g_list_insert_sorted (entries, g_string_chunk_insert (copies, entry), (GCompareFunc) strcmp);
  for (const GList *link = entries; link != NULL; link = link->next)
    g_string_append_printf (text, "%s%s", link->prev != NULL ? " " : "", (const char *) link->data);
  return g_string_free (text, FALSE);
}

void
enforce_file_permissions (void)
{
  struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
  struct __user_cap_data_struct capabilities[_LINUX_CAPABILITY_U32S_3] = {};

  g_assert_cmpint (syscall (SYS_capget, &header, capabilities), ==, 0);
  capabilities[0].permitted &= ~CAP_TO_MASK (CAP_DAC_OVERRIDE);
  capabilities[0].effective &= ~CAP_TO_MASK (CAP_DAC_OVERRIDE);
  g_assert_cmpint (syscall (SYS_capset, &header, capabilities), ==, 0);
  g_assert_cmpint (prctl (PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), ==, 0);
}
