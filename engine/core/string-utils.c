/* String utilities for file extensions and name lists. */
#include "engine/core/string-utils.h"

#include <glib/gi18n-lib.h>
#include <string.h>

bool
tw_path_has_extension (const char *path, const char *extension)
{
  return strlen (path) >= strlen (extension)
         && g_ascii_strcasecmp (path + strlen (path) - strlen (extension), extension) == 0;
}

char *
tw_join_names (const char *const *names)
{
  /* Translators: the separator between two names in a list, as in "float32, float64, int32". */
  return g_strjoinv (C_ ("list separator", ", "), (char **) names);
}

/* The case-insensitive Levenshtein distance. */
static size_t
compute_edit_distance (const char *a, const char *b)
{
  const size_t length = strlen (b);
  g_autofree size_t *row = g_new (size_t, length + 1);

  for (size_t j = 0; j <= length; j++)
    row[j] = j;
  for (; *a != '\0'; a++)
    {
      size_t diagonal = row[0]++;

      for (size_t j = 1; j <= length; j++)
        {
          const size_t substitution_cost = diagonal + (g_ascii_tolower (*a) != g_ascii_tolower (b[j - 1]));

          diagonal = row[j];
          row[j] = MIN (substitution_cost, MIN (row[j], row[j - 1]) + 1);
        }
    }
  return row[length];
}

const char *
tw_find_nearest_name (const char *word, const char *const *names)
{
  const char *best = NULL;
  size_t min_distance = MIN (3, strlen (word));

  for (; *names != NULL; names++)
    {
      const size_t distance = compute_edit_distance (word, *names);

      if (distance < min_distance)
        {
          best = *names;
          min_distance = distance;
        }
    }
  return best;
}
