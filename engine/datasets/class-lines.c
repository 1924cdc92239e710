/* Class names, one on each line. A number is an index only if the whole file shows that it is one: "0 cat" and
 * "1 dog" have indices, but "1 euro" and "2 euros" are names. */
#include "engine/datasets/class-lines.h"

#include "engine/core/memory.h"

#include <string.h>

/* Upper bound of the memory used for each line, beside its text. */
constexpr size_t LINE_OVERHEAD_BYTES = 256;

/* A title, comments and a header such as "index,name" or YAML's "names:". */
constexpr size_t MAX_HEADER_LINES = 8;

/* In "1:1" and "1,000" the punctuation is part of a name. A spreadsheet pads rows with separators. */
#define LEADING_INDEX_PATTERN                                                                                          \
  "^\"?(?<index>[0-9]{1,9})\"?(?:(?<punctuation> *(?:[:,;=|.)]\\s|[:,;=|](?![0-9])|\\t))| )\\s*(?<name>\\S(?:.*[^,;])?)[,;]*$"
#define TRAILING_INDEX_PATTERN "^(?<name>.*\\S)(?<punctuation> ?[:,;=\\t])\\s*\"?(?<index>[0-9]{1,9})\"?[,;]*$"

typedef struct
{
  int64_t index;
  bool has_punctuation;
  char *name;
} IndexedLine;

static void
clear_indexed_line (gpointer entry)
{
  g_free (((IndexedLine *) entry)->name);
}

/* Returns the IndexedLine of each of lines after the *header_count that do not match pattern. Returns NULL if a later
 * line does not match. */
static GArray *
parse_indexed_lines (const json_t *lines, const char *pattern, size_t *header_count)
{
  g_autoptr (GRegex) regex = g_regex_new (pattern, G_REGEX_DEFAULT, G_REGEX_MATCH_DEFAULT, NULL);
  g_autoptr (GArray) entries = g_array_new (FALSE, FALSE, sizeof (IndexedLine));

  g_array_set_clear_func (entries, clear_indexed_line);
  *header_count = 0;
  for (size_t i = 0; i < json_array_size (lines); i++)
    {
      const char *const line = json_string_value (json_array_get (lines, i));
      g_autoptr (GMatchInfo) match = NULL;

      if (line[strspn (line, ",;")] == '\0')
        continue;
      if (g_regex_match (regex, line, G_REGEX_MATCH_DEFAULT, &match))
        {
          g_autofree char *index = g_match_info_fetch_named (match, "index");
          g_autofree char *punctuation = g_match_info_fetch_named (match, "punctuation");
          const IndexedLine entry = { g_ascii_strtoll (index, NULL, 10), punctuation[0] != '\0',
                                      g_match_info_fetch_named (match, "name") };

          g_array_append_val (entries, entry);
        }
      else if (entries->len > 0 || ++*header_count > MAX_HEADER_LINES)
        return NULL;
    }
  return entries->len > (*header_count > 0 ? 1 : 0) ? g_steal_pointer (&entries) : NULL;
}

/* Whether the text after the numbers is a repeated unit, as in "1 star", "2 stars". A few duplicates do not count:
 * ImageNet has two classes named "crane". */
static bool
has_repeated_unit (const GArray *entries)
{
  g_autoptr (GHashTable) singular_names = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);

  for (guint i = 0; i < entries->len; i++)
    {
      const char *const name = g_array_index (entries, IndexedLine, i).name;
      const size_t length = strlen (name);

      g_hash_table_add (singular_names, g_strndup (name, length - (length > 2 && name[length - 1] == 's')));
    }
  return g_hash_table_size (singular_names) * 4 <= entries->len * 3;
}

static bool
is_numbered_from (const GArray *entries, int64_t first_index)
{
  for (guint i = 0; i < entries->len; i++)
    if (g_array_index (entries, IndexedLine, i).index != first_index + i)
      return false;
  return true;
}

static bool
is_permutation (const GArray *entries)
{
  g_autofree bool *is_used = g_new0 (bool, entries->len);

  for (guint i = 0; i < entries->len; i++)
    {
      const int64_t index = g_array_index (entries, IndexedLine, i).index;

      if (index >= entries->len || is_used[index])
        return false;
      is_used[index] = true;
    }
  return true;
}

static bool
are_indices (const GArray *entries)
{
  bool has_punctuation = true;

  for (guint i = 0; i < entries->len; i++)
    has_punctuation = has_punctuation && g_array_index (entries, IndexedLine, i).has_punctuation;
  return has_punctuation
         || (!has_repeated_unit (entries) && (is_permutation (entries) || is_numbered_from (entries, 1)));
}

/* Removes the quotes of a CSV field or a YAML string. */
static json_t *
unquote_name (const char *name)
{
  const size_t length = strlen (name);
  const bool is_quoted = length > 2 && (name[0] == '"' || name[0] == '\'') && name[length - 1] == name[0];

  return is_quoted ? json_stringn (name + 1, length - 2) : json_string (name);
}

static json_t *
map_indices_to_names (const GArray *entries, GError **error)
{
  const int64_t first_index = is_numbered_from (entries, 1) ? 1 : 0;
  g_autoptr (json_t) names = json_object ();

  for (guint i = 0; i < entries->len; i++)
    {
      const IndexedLine *const entry = &g_array_index (entries, IndexedLine, i);
      g_autofree char *key = g_strdup_printf ("%lld", (long long) (entry->index - first_index));

      if (json_object_get (names, key) != NULL)
        {
          tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("Class index %s occurs more than once."), key);
          return NULL;
        }
      json_object_set_new (names, key, unquote_name (entry->name));
    }
  return g_steal_pointer (&names);
}

static json_t *
split_lines (const char *text, GError **error)
{
  g_autoptr (json_t) lines = json_array ();

  for (text += strspn (text, "\r\n"); *text != '\0'; text += strspn (text, "\r\n"))
    {
      const size_t length = strcspn (text, "\r\n");
      g_autofree char *line = g_strstrip (g_strndup (text, length));

      if (line[0] != '\0')
        json_array_append_new (lines, json_string (line));
      if (!tw_memory_check_available (json_array_size (lines) * LINE_OVERHEAD_BYTES, error))
        return NULL;
      text += length;
    }
  return g_steal_pointer (&lines);
}

json_t *
tw_class_lines_parse (const char *text, GError **error)
{
  g_autoptr (json_t) lines = split_lines (text, error);
  size_t header_count = 0;

  if (lines == NULL)
    return NULL;

  g_autoptr (GArray) leading = parse_indexed_lines (lines, LEADING_INDEX_PATTERN, &header_count);
  if (leading != NULL && are_indices (leading)
      && (header_count == 0 || is_permutation (leading) || g_array_index (leading, IndexedLine, 0).has_punctuation))
    return map_indices_to_names (leading, error);

  g_autoptr (GArray) trailing = parse_indexed_lines (lines, TRAILING_INDEX_PATTERN, &header_count);
  if (trailing != NULL && trailing->len > 1 && is_permutation (trailing))
    return map_indices_to_names (trailing, error);
  return g_steal_pointer (&lines);
}
