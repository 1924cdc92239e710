/* Console output: escaping, JSON lines and text tables. */
#include "app/commands/console.h"

#include <stdio.h>
#include <string.h>

constexpr int COLUMN_GAP = 2;

static bool is_muted;

/* A name from a file may contain terminal control sequences. Control characters are escaped as in JSON, so JSON
 * output stays equivalent. */
static void
write_escaped (const char *text, FILE *stream)
{
  g_autoptr (GString) escaped = g_string_new (NULL);

  for (const unsigned char *cursor = (const unsigned char *) text; *cursor != '\0'; cursor++)
    if (cursor[0] == 0xc2 && cursor[1] >= 0x80 && cursor[1] < 0xa0) /* U+0080 to U+009F */
      g_string_append_printf (escaped, "\\u%04x", *++cursor);
    else if (g_ascii_iscntrl (*cursor) && *cursor != '\n' && *cursor != '\t')
      g_string_append_printf (escaped, "\\u%04x", *cursor);
    else
      g_string_append_c (escaped, (char) *cursor);
  if (!is_muted)
    fputs (escaped->str, stream);
}

static void
write_stdout (const char *text)
{
  write_escaped (text, stdout);
}

static void
write_stderr (const char *text)
{
  fflush (stdout);
  write_escaped (text, stderr);
}

void
tw_print_erase_line (void)
{
  fflush (stdout);
  if (!is_muted)
    fputs ("\r\033[K", stderr);
}

void
tw_print_init (void)
{
  /* Line-buffered, so that the reader of a pipe receives each epoch's line immediately. */
  setvbuf (stdout, NULL, _IOLBF, 0);
  g_set_print_handler (write_stdout);
  g_set_printerr_handler (write_stderr);
}

void
tw_print_set_muted (bool muted)
{
  is_muted = muted;
}

bool
tw_print_finish (GError **error)
{
  return (fflush (stdout) == 0 && !ferror (stdout))
         || tw_fail (error, TW_ERROR_DATA_LOSS, _ ("The results could not be written to standard output."));
}

void
tw_print_json (json_t *object)
{
  g_autofree char *text = tw_json_dump (object, 0);

  g_print ("%s\n", text);
  json_decref (object);
}

void
tw_print_notice (const char *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  g_autofree char *message = g_strdup_vprintf (format, arguments);
  va_end (arguments);
  g_printerr ("tensorwalk: %s\n", message);
}

struct TwTextTable
{
  const char *alignment;
  GPtrArray *cells;
};

TwTextTable *
tw_text_table_new (const char *alignment)
{
  TwTextTable *table = g_new (TwTextTable, 1);

  *table = (TwTextTable) { alignment, g_ptr_array_new_with_free_func (g_free) };
  return table;
}

void
tw_text_table_free (TwTextTable *table)
{
  g_ptr_array_unref (table->cells);
  g_free (table);
}

void
tw_text_table_add (TwTextTable *table, const char *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  g_autofree char *text = g_strdup_vprintf (format, arguments);
  va_end (arguments);
  g_ptr_array_add (table->cells, g_strdelimit (g_utf8_make_valid (text, -1), "\t\r\n", ' '));
}

/* In a terminal, a CJK character occupies two columns. */
static int
get_display_width (const char *text)
{
  int width = 0;

  for (; *text != '\0'; text = g_utf8_next_char (text))
    if (!g_unichar_iszerowidth (g_utf8_get_char (text)))
      width += g_unichar_iswide (g_utf8_get_char (text)) ? 2 : 1;
  return width;
}

char *
tw_text_table_to_string (const TwTextTable *table, int indent)
{
  const size_t column_count = strlen (table->alignment);
  g_autofree int *widths = g_new0 (int, column_count);
  GString *text = g_string_new (NULL);
  int pending_spaces = indent; /* written only before the next non-empty cell, to avoid trailing spaces */

  for (guint i = 0; i < table->cells->len; i++)
    widths[i % column_count] = MAX (widths[i % column_count], get_display_width (table->cells->pdata[i]));
  for (guint i = 0; i < table->cells->len; i++)
    {
      const char *const cell = table->cells->pdata[i];
      const int padding = widths[i % column_count] - get_display_width (cell);
      const int left_padding = table->alignment[i % column_count] == 'r' ? padding : 0;

      pending_spaces += left_padding;
      if (cell[0] != '\0')
        {
          g_string_append_printf (text, "%*s%s", pending_spaces, "", cell);
          pending_spaces = 0;
        }
      pending_spaces += padding - left_padding + COLUMN_GAP;
      if ((i + 1) % column_count == 0)
        {
          g_string_append_c (text, '\n');
          pending_spaces = indent;
        }
    }
  return g_string_free (text, FALSE);
}

void
tw_text_table_print (const TwTextTable *table, int indent)
{
  g_autofree char *text = tw_text_table_to_string (table, indent);

  g_print ("%s", text);
}
