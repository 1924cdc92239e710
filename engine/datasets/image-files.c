/* Finding image files by name. */
#include "engine/datasets/image-files.h"

#include "engine/datasets/reader.h"

void
tw_image_files_list (const char *directory, GPtrArray *paths)
{
  g_autoptr (GPtrArray) names = tw_names_list (directory);

  for (guint i = 0; i < names->len; i++)
    {
      g_autofree char *path = g_build_filename (directory, names->pdata[i], NULL);

      if (!g_file_test (path, G_FILE_TEST_IS_DIR))
        {
          if (tw_name_matches (path, TW_IMAGE_FILE_PATTERN))
            g_ptr_array_add (paths, g_steal_pointer (&path));
        }
      else if (!g_file_test (path, G_FILE_TEST_IS_SYMLINK))
        tw_image_files_list (path, paths);
    }
}
