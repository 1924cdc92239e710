/* Paths are resolved relative to the executable, so no environment variable is needed and the prefix is relocatable. */
#include "app/commands/install-paths.h"

#include <glib.h>
#include <string.h>

char *
tw_resolve_install_path (const char *build_path, const char *installed_path)
{
  g_autofree char *program = g_file_read_link ("/proc/self/exe", NULL);
  g_autofree char *directory = g_path_get_dirname (program != NULL ? program : "/");
  g_autofree char *build_directory = g_path_get_dirname (directory);
  g_autofree char *build_marker = g_build_filename (build_directory, "meson-info", NULL);

  if (g_file_test (build_marker, G_FILE_TEST_IS_DIR))
    return g_build_filename (build_directory, build_path, NULL);
  if (!g_str_has_suffix (directory, "/" TW_BINDIR))
    return g_canonicalize_filename (installed_path, TW_PREFIX);

  g_autofree char *prefix = g_strndup (directory, strlen (directory) - strlen (TW_BINDIR));
  return g_canonicalize_filename (installed_path, prefix);
}
