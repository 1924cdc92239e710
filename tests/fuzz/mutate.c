/* Selects a part and a mutation, and implements the byte and text mutations. */
#include "tests/fuzz/mutate.h"

#include <string.h>

#define IDENTIFIER_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"
constexpr int NPY_PREAMBLE = 10;

static void
replace_range (GString *text, size_t start, size_t length, const char *replacement, size_t size)
{
  g_string_insert_len (g_string_erase (text, (gssize) start, (gssize) length), (gssize) start, replacement,
                       (gssize) size);
}

void
mutate_bytes (Mutator *mutator, GString *bytes)
{
  /* Biased toward the first bytes, which hold the file header. */
  const size_t start = random_index (mutator, (random_one_in (mutator, 2) ? MIN (bytes->len, 24) : bytes->len) + 1);
  const size_t length = random_index (mutator, MIN (bytes->len - start, 32) + 1);
  const size_t max_width = (size_t) 1 << random_index (mutator, 4);
  const size_t width = MIN (max_width, bytes->len - start);
  const uint64_t number = (uint64_t) random_integer (mutator, 0);
  const uint64_t swapped = GUINT64_SWAP_LE_BE (number);
  g_autoptr (GString) span = g_string_new_len (bytes->str + start, (gssize) length);

  switch (random_index (mutator, 8))
    {
    case 0:
      g_string_truncate (bytes, start);
      break;
    case 1:
      g_string_erase (bytes, (gssize) start, (gssize) length);
      break;
    case 2:
      replace_range (bytes, random_index (mutator, bytes->len + 1), 0, span->str, span->len);
      break;
    case 3:
      replace_range (bytes, start, width, (const char *) &number, width);
      break;
    case 4:
      replace_range (bytes, start, width, (const char *) &swapped + sizeof swapped - width, width);
      break;
    default:
      replace_range (bytes, start, MIN (width, 1), &(char) { (char) random_index (mutator, 256) }, 1);
    }
}

static bool
is_in_set (char character, const char *character_set)
{
  return character != '\0' && strchr (character_set, character) != NULL;
}

/* Moves *start to the first run of characters in character_set that ends after it. Returns its length, or 0. */
static size_t
find_run (const GString *text, const char *character_set, size_t *start)
{
  while (*start < text->len && !is_in_set (text->str[*start], character_set))
    ++*start;
  while (*start > 0 && is_in_set (text->str[*start - 1], character_set))
    --*start;
  return strspn (text->str + *start, character_set);
}

static void
mutate_token (Mutator *mutator, GString *text)
{
  size_t start = random_index (mutator, text->len + 1);
  size_t other = random_index (mutator, text->len + 1);
  const size_t length = find_run (text, random_one_in (mutator, 2) ? G_CSET_DIGITS : IDENTIFIER_CHARACTERS, &start);
  const size_t other_length = find_run (text, IDENTIFIER_CHARACTERS, &other);
  g_autofree char *old = g_strndup (text->str + start, length);
  g_autofree char *word =
      g_ascii_isdigit (old[0])
          ? g_strdup_printf ("%lld", (long long) random_integer (mutator, g_ascii_strtoll (old, NULL, 10)))
          : g_strdup (random_similar_token (mutator, old));

  if (word == NULL)
    word = random_one_in (mutator, 4) ? g_strdup (random_token (mutator)) : g_strndup (text->str + other, other_length);
  replace_range (text, start, length, word, strlen (word));
}

/* Duplicates or deletes a line or a cell. */
static void
mutate_span (Mutator *mutator, GString *text)
{
  const char *const delimiters = random_one_in (mutator, 2) ? "\n" : "\n,;\t(";
  size_t start = random_index (mutator, text->len + 1);

  while (start > 0 && !is_in_set (text->str[start - 1], delimiters))
    start--;

  g_autofree char *span = g_strndup (text->str + start, strcspn (text->str + start, delimiters) + 1);
  if (random_one_in (mutator, 2))
    g_string_insert (text, (gssize) start, span);
  else
    g_string_erase (text, (gssize) start, (gssize) strlen (span));
}

static bool
mutate_text (Mutator *mutator, GString *text)
{
  if (random_one_in (mutator, 4))
    mutate_span (mutator, text);
  else
    mutate_token (mutator, text);
  return true;
}

/* Mutates a header that is prefixed by its length, a little-endian integer of width bytes. */
static bool
mutate_header (Mutator *mutator, GString *file, size_t start, size_t width, bool (*mutate) (Mutator *, GString *))
{
  uint64_t length = 0;

  if (file->len < start)
    return false;
  memcpy (&length, file->str + start - width, width);
  if (length > file->len - start)
    return false;

  g_autoptr (GString) header = g_string_new_len (file->str + start, (gssize) length);
  const bool changed = mutate (mutator, header);
  replace_range (file, start, length, header->str, header->len);
  length = header->len;
  memcpy (file->str + start - width, &length, width);
  return changed;
}

static bool
has_any_suffix (const Part *part, const char *const *extensions)
{
  while (*extensions != NULL && !g_str_has_suffix (part->name, *extensions))
    extensions++;
  return *extensions != NULL;
}

#define HAS_ANY_SUFFIX(part, ...) has_any_suffix ((part), (const char *const[]) { __VA_ARGS__, NULL })

static bool
mutate_by_format (Mutator *mutator, const Part *part)
{
  if (HAS_ANY_SUFFIX (part, ".json"))
    return mutate_json (mutator, part->bytes);
  if (HAS_ANY_SUFFIX (part, ".onnx", ".pb", ".meta", "/entries"))
    return mutate_protobuf (mutator, part->bytes);
  if (HAS_ANY_SUFFIX (part, ".safetensors"))
    return mutate_header (mutator, part->bytes, sizeof (uint64_t), sizeof (uint64_t), mutate_json);
  if (HAS_ANY_SUFFIX (part, ".npy"))
    return mutate_header (mutator, part->bytes, NPY_PREAMBLE, sizeof (uint16_t), mutate_text);
  return HAS_ANY_SUFFIX (part, ".pbtxt", ".csv", ".tsv", ".txt", "checkpoint") && mutate_text (mutator, part->bytes);
}

void
mutate_parts (Mutator *mutator, GPtrArray *parts)
{
  do
    {
      const Part *const part = parts->pdata[random_index (mutator, parts->len)];

      if (random_one_in (mutator, HAS_ANY_SUFFIX (part, ".json", ".onnx", ".pb", ".meta") ? 16 : 3)
          || !mutate_by_format (mutator, part))
        mutator->change_bytes (mutator, part->bytes);
    }
  while (random_one_in (mutator, 3));
}
