/* CSV parsing with libcsv. Input is passed one line at a time, because libcsv does not count lines. */
#include "engine/io/csv.h"

#include "engine/core/memory.h"
#include "engine/io/archive.h"

#include <csv.h>
#include <string.h>

/* The estimated memory per cell, here and in a caller that copies it. */
constexpr int CELL_BYTES = 64;

typedef struct
{
  TwCsvFunc func;
  void *data;
  GError *error;
  bool is_stopped;

  int64_t row_line;     /* 0 between rows */
  GString *text;        /* the row's cells, each NUL-terminated */
  GArray *cell_offsets; /* of size_t: each cell's offset in text */
  int used_cell_count;  /* the number of cells up to the last non-empty one */
  GPtrArray *cells;
} CsvParser;

/* Lines end in LF, CR LF or CR. */
static const char *
find_next_line (const char *cursor, const char *end)
{
  while (cursor < end && *cursor != '\n' && *cursor != '\r')
    cursor++;
  if (end - cursor >= 2 && cursor[0] == '\r' && cursor[1] == '\n')
    return cursor + 2;
  return MIN (cursor + 1, end);
}

GBytes *
tw_csv_read (const char *path, GError **error)
{
  g_autoptr (GBytes) bytes = tw_file_read (path, error);
  g_autoptr (GBytes) uncompressed = bytes != NULL ? tw_gunzip (bytes, path, error) : NULL;
  const char *invalid = NULL;
  size_t size = 0;

  if (uncompressed == NULL)
    return NULL;

  const char *const text = tw_bytes_get_text (uncompressed, &size);
  const TwFileType file_type = tw_file_identify (uncompressed);
  if (file_type != TW_FILE_TYPE_TEXT && file_type != TW_FILE_TYPE_JSON && file_type != TW_FILE_TYPE_UNKNOWN)
    tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("This is not a table. %s"), tw_file_describe (uncompressed));
  else if (!g_utf8_validate_len (text, size, &invalid))
    {
      long long line = 0;

      for (const char *cursor = text; cursor <= invalid; cursor = find_next_line (cursor, text + size))
        line++;
      tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("Line %lld is not UTF-8 text. Save the table as “CSV UTF-8”."),
               line);
    }
  else
    return g_bytes_new_from_bytes (uncompressed, g_bytes_get_size (uncompressed) - size, size);
  tw_error_prefix_path (error, path);
  return NULL;
}

/* Returns the byte length of the whitespace character at cursor, or 0. Spreadsheets and Chinese input methods add
 * non-ASCII spaces. */
static size_t
measure_space (const char *cursor)
{
  return g_unichar_isspace (g_utf8_get_char (cursor)) ? (size_t) (g_utf8_next_char (cursor) - cursor) : 0;
}

static void
on_cell_end (void *cell, size_t length, void *data)
{
  CsvParser *const state = data;
  const char *start = cell;
  const char *end = start + length;

  state->is_stopped =
      state->is_stopped || !tw_memory_check_available ((size_t) state->cell_offsets->len * CELL_BYTES, &state->error);
  if (state->is_stopped)
    return;
  while (start < end && !g_ascii_isgraph (*start) && measure_space (start) > 0)
    start += measure_space (start);
  while (start < end && !g_ascii_isgraph (end[-1]) && measure_space (g_utf8_prev_char (end)) > 0)
    end = g_utf8_prev_char (end);
  g_array_append_val (state->cell_offsets, state->text->len);
  g_string_append_len (state->text, start, end - start);
  g_string_append_c (state->text, '\0');
  if (start < end)
    state->used_cell_count = (int) state->cell_offsets->len;
}

static void
on_row_end (int terminator, void *data)
{
  CsvParser *const state = data;

  g_ptr_array_set_size (state->cells, state->used_cell_count);
  for (int i = 0; i < state->used_cell_count; i++)
    state->cells->pdata[i] = state->text->str + g_array_index (state->cell_offsets, size_t, i);

  const TwCsvRow row = { state->row_line, state->used_cell_count, (const char *const *) state->cells->pdata };
  if (row.cell_count > 0 && !state->is_stopped)
    state->is_stopped = !state->func (&row, state->data, &state->error);
  g_string_truncate (state->text, 0);
  g_array_set_size (state->cell_offsets, 0);
  state->used_cell_count = 0;
  state->row_line = 0;
}

static bool
parse_lines (struct csv_parser *parser, GBytes *text, CsvParser *state)
{
  size_t size = 0;
  const char *cursor = g_bytes_get_data (text, &size);
  const char *const end = cursor + size;

  for (int64_t line = 1; cursor < end && !state->is_stopped; line++)
    {
      const size_t length = (size_t) (find_next_line (cursor, end) - cursor);

      if (state->row_line == 0)
        state->row_line = line;
      if (csv_parse (parser, cursor, length, on_cell_end, on_row_end, state) != length)
        return false;
      cursor += length;
    }
  return state->is_stopped || csv_fini (parser, on_cell_end, on_row_end, state) == 0;
}

bool
tw_csv_foreach_row (GBytes *text, char separator, TwCsvFunc func, void *data, GError **error)
{
  g_autoptr (GString) row_text = g_string_new (NULL);
  g_autoptr (GArray) cell_offsets = g_array_new (FALSE, FALSE, sizeof (size_t));
  g_autoptr (GPtrArray) cells = g_ptr_array_new ();
  CsvParser state = { func, data, .text = row_text, .cell_offsets = cell_offsets, .cells = cells };
  struct csv_parser parser;

  csv_init (&parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL | CSV_APPEND_NULL);
  csv_set_delim (&parser, (unsigned char) separator);
  /* A cell's buffer grows by this much at a time, and with the wrong separator a cell may be the whole file. */
  csv_set_blk_size (&parser, MAX (g_bytes_get_size (text) / 64, 128));
  if (!parse_lines (&parser, text, &state) && state.error == NULL)
    tw_fail (&state.error, TW_ERROR_INVALID_ARGUMENT, _ ("Line %lld has a misplaced or unterminated quotation mark."),
             (long long) state.row_line);
  csv_free (&parser);
  if (state.error != NULL)
    g_propagate_error (error, state.error);
  return state.error == NULL;
}

void
tw_csv_append_text (GString *csv, const char *text)
{
  char *end = NULL;

  g_ascii_strtod (text, &end);

  const bool is_formula = strspn (text, "=+-@\t\r") > 0 && *end != '\0';
  g_autofree char *field = g_strconcat (is_formula ? "'" : "", text, NULL);
  const size_t offset = csv->len;
  const size_t quoted_size = csv_write (NULL, 0, field, strlen (field));
  csv_write (g_string_set_size (csv, offset + quoted_size)->str + offset, quoted_size, field, strlen (field));
}
