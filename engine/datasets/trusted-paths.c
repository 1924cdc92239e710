/* Access control for the dataset paths in a document. */
#include "engine/datasets/trusted-paths.h"

#include "engine/datasets/catalog.h"
#include "engine/io/file.h"

/* Each trusted source has an empty marker file, so that two processes never write the same list. */
static char *
get_marker_path (const char *source)
{
  g_autofree char *name = g_compute_checksum_for_string (G_CHECKSUM_SHA256, source, -1);

  return g_build_filename (g_get_user_state_dir (), "tensorwalk", "chosen-data", name, NULL);
}

/* If the marker cannot be written, the user only has to select the data again. */
void
tw_source_mark_trusted (const char *source)
{
  g_autofree char *marker_path = get_marker_path (source);
  g_autofree char *directory = g_path_get_dirname (marker_path);

  if (g_path_is_absolute (source) && g_mkdir_with_parents (directory, 0700) == 0)
    g_file_set_contents_full (marker_path, "", 0, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
}

static bool
contains_symlink (const char *root, bool is_recursive)
{
  g_autoptr (GPtrArray) directories = g_ptr_array_new_with_free_func (g_free);

  g_ptr_array_add (directories, g_strdup (root));
  for (guint i = 0; i < directories->len; i++)
    {
      g_autoptr (GDir) entries = g_dir_open (directories->pdata[i], 0, NULL);

      for (const char *name = NULL; entries != NULL && (name = g_dir_read_name (entries)) != NULL;)
        {
          g_autofree char *path = g_build_filename (directories->pdata[i], name, NULL);

          if (g_file_test (path, G_FILE_TEST_IS_SYMLINK))
            return true;
          if (is_recursive && g_file_test (path, G_FILE_TEST_IS_DIR))
            g_ptr_array_add (directories, g_steal_pointer (&path));
        }
    }
  return false;
}

/* A file's labels or test split may be in sibling files, so its whole directory is checked. */
static bool
is_within_document_directory (const char *document_path, const char *source)
{
  const bool is_directory = g_file_test (source, G_FILE_TEST_IS_DIR);
  g_autofree char *document_directory = g_path_get_dirname (document_path);
  g_autofree char *directory = is_directory ? g_strdup (source) : g_path_get_dirname (source);

  return tw_file_is_in_directory (document_directory, directory) && !contains_symlink (directory, is_directory);
}

bool
tw_source_check_trusted (const char *source, const char *document_path, GError **error)
{
  g_autofree char *marker_path = get_marker_path (source);

  /* A nonexistent source is reported when it is opened. */
  if (g_str_equal (source, TW_SOURCE_DIGITS) || tw_catalog_entry_find (source) != NULL
      || !g_file_test (source, G_FILE_TEST_EXISTS) || g_file_test (marker_path, G_FILE_TEST_EXISTS)
      || (document_path != NULL && is_within_document_directory (document_path, source)))
    return true;
  tw_fail (error, TW_ERROR_PERMISSION_DENIED,
           _ ("A dataset outside the document’s directory, or behind a symbolic link, is read only after you "
              "select it yourself."));
  tw_error_prefix_path (error, source);
  return false;
}
