/* Matching, sorting and listing of file, directory and class names for the dataset readers. */
#include "engine/datasets/reader.h"

#include <string.h>

bool
tw_name_matches (const char *name, const char *pattern)
{
  g_autofree char *valid = g_utf8_make_valid (name, -1);

  return g_regex_match_simple (pattern, valid, G_REGEX_CASELESS, 0);
}

static bool
is_hidden (const char *name)
{
  static const char *const system_names[] = { "__MACOSX",     "__pycache__", "@eaDir",
                                              "$RECYCLE.BIN", "Thumbs.db",   "desktop.ini" };

  for (size_t i = 0; i < G_N_ELEMENTS (system_names); i++)
    if (g_ascii_strcasecmp (name, system_names[i]) == 0)
      return true;
  return name[0] == '.';
}

static bool
parse_integer (const char *name, int64_t *value)
{
  char *end = NULL;

  *value = g_ascii_strtoll (name, &end, 10);
  return end != name && *end == '\0';
}

int
tw_names_compare (const void *a, const void *b)
{
  const char *const name_a = *(const char *const *) a;
  const char *const name_b = *(const char *const *) b;
  int64_t x = 0;
  int64_t y = 0;
  const bool a_is_number = parse_integer (name_a, &x);
  const bool b_is_number = parse_integer (name_b, &y);

  if (a_is_number != b_is_number)
    return a_is_number ? -1 : 1;
  return a_is_number && x != y ? (x > y) - (x < y) : strcmp (name_a, name_b);
}

GPtrArray *
tw_names_list (const char *directory)
{
  GPtrArray *names = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (GDir) dir = g_dir_open (directory, 0, NULL);
  const char *name = NULL;

  while (dir != NULL && (name = g_dir_read_name (dir)) != NULL)
    if (!is_hidden (name))
      g_ptr_array_add (names, g_strdup (name));
  g_ptr_array_sort (names, tw_names_compare);
  return names;
}

char *
tw_dataset_title_from_path (const char *path)
{
  g_autofree char *absolute_path = g_canonicalize_filename (path, NULL);

  return g_filename_display_basename (absolute_path);
}
