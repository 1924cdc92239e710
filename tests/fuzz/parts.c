/* Several files as one input. */
#include "tests/fuzz/parts.h"

#include <string.h>

#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-/"

static void
free_part (void *data)
{
  Part *part = data;

  g_free (part->name);
  g_string_free (part->bytes, TRUE);
  g_free (part);
}

GPtrArray *
parts_new (void)
{
  return g_ptr_array_new_with_free_func (free_part);
}

GPtrArray *
parts_add (GPtrArray *parts, const char *name, GString *bytes)
{
  g_ptr_array_add (parts, g_memdup2 (&(Part) { g_strdup (name), bytes }, sizeof (Part)));
  return parts;
}

const GString *
parts_find (const GPtrArray *parts, const char *name)
{
  for (guint i = 0; i < parts->len; i++)
    if (g_str_equal (((const Part *) parts->pdata[i])->name, name))
      return ((const Part *) parts->pdata[i])->bytes;
  return NULL;
}

GPtrArray *
parts_parse (const char *input, size_t size)
{
  const char *const end = input + size;
  GPtrArray *parts = parts_new ();

  for (const char *newline = NULL; (newline = memchr (input, '\n', end - input)) != NULL;)
    {
      g_autofree char *name = g_strndup (input, newline - input);
      char *const space = name + strspn (name, NAME_CHARACTERS);
      guint64 length = 0;

      if (!g_ascii_isalpha (name[0]) || *space != ' ' || strstr (name, "..") != NULL
          || !g_ascii_string_to_unsigned (space + 1, 10, 0, end - newline - 1, &length, NULL))
        break;
      *space = '\0';
      parts_add (parts, name, g_string_new_len (newline + 1, (gssize) length));
      input = newline + 1 + length;
    }
  return parts;
}

GString *
parts_serialize (const GPtrArray *parts)
{
  GString *input = g_string_new (NULL);

  for (guint i = 0; i < parts->len; i++)
    {
      const Part *const part = parts->pdata[i];

      g_string_append_printf (input, "%s %zu\n", part->name, part->bytes->len);
      g_string_append_len (input, part->bytes->str, (gssize) part->bytes->len);
    }
  return input;
}

GString *
string_from_bytes (GBytes *bytes)
{
  g_autoptr (GBytes) owned = bytes;

  g_assert_nonnull (owned);
  return g_string_new_len (g_bytes_get_data (owned, NULL), (gssize) g_bytes_get_size (owned));
}
