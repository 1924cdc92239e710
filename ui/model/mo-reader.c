/* Reading gettext's .mo files: a header, and two tables of (length, offset) that are sorted by the English text. */
#include "ui/model/mo-reader.h"

#include <libintl.h>
#include <string.h>

#define MAGIC 0x950412de

/* Byte offsets of the header fields. */
enum
{
  MAGIC_OFFSET = 0,
  COUNT_OFFSET = 8,
  ORIGINALS_OFFSET = 12,
  TRANSLATIONS_OFFSET = 16,
};

/* Returns 0 if offset is out of bounds. */
static gsize
read_uint32 (GMappedFile *file, gsize offset)
{
  guint32 number = 0;

  if (offset + sizeof number <= g_mapped_file_get_length (file))
    memcpy (&number, g_mapped_file_get_contents (file) + offset, sizeof number);
  return number;
}

static const char *
read_text (GMappedFile *file, gsize table, gsize index)
{
  const gsize entry = read_uint32 (file, table) + 8 * index;
  const gsize start = read_uint32 (file, entry + 4);
  const gsize end = start + read_uint32 (file, entry);
  const char *const bytes = g_mapped_file_get_contents (file);

  return end < g_mapped_file_get_length (file) && bytes[end] == '\0' ? bytes + start : "";
}

GPtrArray *
tw_catalogs_open (void)
{
  const char *const directory = bindtextdomain (GETTEXT_PACKAGE, NULL);
  g_autoptr (GDir) languages = g_dir_open (directory, 0, NULL);
  GPtrArray *catalogs = g_ptr_array_new_with_free_func ((GDestroyNotify) g_mapped_file_unref);
  const char *language = NULL;

  while (languages != NULL && (language = g_dir_read_name (languages)) != NULL)
    {
      g_autofree char *path = g_build_filename (directory, language, "LC_MESSAGES", GETTEXT_PACKAGE ".mo", NULL);
      g_autoptr (GMappedFile) file = g_mapped_file_new (path, FALSE, NULL);

      if (file != NULL && read_uint32 (file, MAGIC_OFFSET) == MAGIC)
        g_ptr_array_add (catalogs, g_steal_pointer (&file));
    }
  return catalogs;
}

const char *
tw_catalog_translate (GMappedFile *catalog, const char *msgid)
{
  for (gsize low = 0, high = read_uint32 (catalog, COUNT_OFFSET); low < high;)
    {
      const gsize middle = (low + high) / 2;
      const int order = strcmp (msgid, read_text (catalog, ORIGINALS_OFFSET, middle));

      if (order == 0)
        return read_text (catalog, TRANSLATIONS_OFFSET, middle);
      if (order < 0)
        high = middle;
      else
        low = middle + 1;
    }
  return NULL;
}
