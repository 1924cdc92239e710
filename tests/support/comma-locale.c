/* Switches to the decimal-comma locale that the build generates. */
#include "tests/support/comma-locale.h"

#include "tests/support/scratch.h"

#include <locale.h>

void
use_decimal_comma (bool is_used)
{
  g_autofree char *directory = g_test_build_filename (G_TEST_BUILT, "support", NULL);
  const char *const name = is_used ? "de_DE.UTF-8" : "C.UTF-8";

  g_setenv ("LOCPATH", directory, TRUE);
  g_setenv ("LC_ALL", name, TRUE);
  g_assert_nonnull (setlocale (LC_NUMERIC, name));

  g_autofree char *half = g_strdup_printf ("%g", 0.5);
  g_assert_cmpstr (half, ==, is_used ? "0,5" : "0.5");
}

void
expect_same_files (const char *name, const char *other_name)
{
  g_autofree char *bytes = NULL;
  g_autofree char *other_bytes = NULL;
  gsize size = 0;
  gsize other_size = 0;

  g_test_message ("%s", name);
  g_assert_true (g_file_get_contents (get_temp_path (name), &bytes, &size, NULL));
  g_assert_true (g_file_get_contents (get_temp_path (other_name), &other_bytes, &other_size, NULL));
  g_assert_cmpuint (size, >, 0);
  g_assert_cmpmem (bytes, size, other_bytes, other_size);
}
