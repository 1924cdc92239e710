/* Parses the rows of one CSV table into feature values and labels. */
#include "engine/datasets/csv-rows.h"

#include "engine/core/memory.h"
#include "engine/datasets/column-order.h"
#include "engine/datasets/reader.h"
#include "engine/io/file.h"

#include <math.h>
#include <string.h>

#define SUMMARY_LABELS "^((grand |sub)?totals?|sum|合计|总计|小计):?$"
#define MISSING_LABELS "^(n/a|nan|null|#n/a|#[a-z/0]+[!?])$"
constexpr int LABEL_BYTES = 40; /* a pointer plus the minimum malloc() chunk */
constexpr int MAX_QUOTED_LENGTH = 40;

void
tw_csv_data_clear (TwCsvData *table)
{
  tw_csv_schema_clear (&table->schema);
  g_clear_pointer (&table->columns, g_array_unref);
  g_clear_pointer (&table->missing_value_regex, g_regex_unref);
  g_clear_pointer (&table->values, tw_tensor_unref);
  g_clear_pointer (&table->labels, g_ptr_array_unref);
}

static bool
fail_at_cell (const TwCsvData *table, const TwCsvRow *row, int column, const char *cause, GError **error)
{
  g_autofree char *name = tw_csv_schema_format_column_name (&table->schema, column);
  const char *const cell = row->cells[column];
  g_autofree char *excerpt = g_utf8_substring (cell, 0, MIN (g_utf8_strlen (cell, -1), MAX_QUOTED_LENGTH));

  if (cell[0] == '\0')
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
                    _ ("Line %lld has nothing in column “%s”. Fill the cell in, or remove the line."),
                    (long long) row->line, name);
  /* Translators: the last %s is a whole sentence, such as "That is not a number." */
  return tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("Line %lld has “%s” in column “%s”. %s"), (long long) row->line,
                  g_strdelimit (excerpt, "\r\n", ' '), name, cause);
}

static void
record_decimal_separator (TwCsvData *table, const char *number, int64_t line)
{
  const char *const separator = strpbrk (number, ".,");

  if (separator == NULL)
    return;

  const char *const digits = number + (number[0] == '-' || number[0] == '+');
  const bool could_be_thousands =
      strlen (separator) == 4 && separator > digits && separator - digits <= 3 && digits[0] != '0';
  int64_t *const first = *separator == '.'    ? &table->decimal_point_line
                         : could_be_thousands ? &table->ambiguous_line
                                              : &table->decimal_comma_line;
  if (*first == 0)
    *first = line;
}

static bool
check_decimal_separators (const TwCsvData *table, GError **error)
{
  const long long comma_line = table->decimal_comma_line != 0 ? table->decimal_comma_line : table->ambiguous_line;

  if (table->decimal_point_line != 0 && comma_line != 0)
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
                    _ ("Line %lld has a number with a point, and line %lld has one with a comma. Use one decimal mark, "
                       "and none between thousands."),
                    (long long) table->decimal_point_line, comma_line);
  if (table->ambiguous_line != 0 && table->decimal_comma_line == 0)
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
                    _ ("Line %lld has a number like 1,234, where the comma could mark decimals or thousands. Use a "
                       "decimal point, and no mark between thousands."),
                    comma_line);
  return true;
}

/* Normalizes to NFC and ASCII spaces, so that names that look identical are one class. */
static char *
normalize_name (const char *cell)
{
  g_autofree char *composed = g_utf8_normalize (cell, -1, G_NORMALIZE_NFC);
  GString *name = g_string_new (NULL);

  for (const char *cursor = composed; *cursor != '\0'; cursor = g_utf8_next_char (cursor))
    g_string_append_unichar (name, g_unichar_isspace (g_utf8_get_char (cursor)) ? ' ' : g_utf8_get_char (cursor));
  return g_string_free (name, FALSE);
}

/* 7, 07 and 7.0 are one class. */
static bool
parse_label (TwCsvData *table, const TwCsvRow *row, GError **error)
{
  const int column = table->schema.label_column;
  const char *const cell = row->cells[column];
  double value = 0;
  const bool is_number = tw_csv_parse_number (cell, &value);

  if (cell[0] == '\0' || (is_number && value != floor (value)))
    return fail_at_cell (table, row, column, _ ("A label is the name of a class, or an integer."), error);
  g_ptr_array_add (table->labels, is_number ? g_strdup_printf ("%.0f", value + 0.0) : normalize_name (cell));
  table->text_label_count += !is_number;
  table->missing_label_count += g_str_equal (cell, "NA") || g_str_equal (cell, "?");
  table->text_label_line = is_number ? table->text_label_line : row->line;
  return is_number || !g_regex_match (table->missing_value_regex, cell, 0, NULL)
         || fail_at_cell (table, row, column, _ ("That value marks a missing label. Fill it in, or remove the line."),
                          error);
}

static int
count_required_cells (const TwCsvSchema *schema)
{
  int count = schema->column_count;

  while (schema->roles[count - 1] == TW_COLUMN_EMPTY || schema->roles[count - 1] == TW_COLUMN_TEXT)
    count--;
  return count;
}

static bool
reject_summary_row (const char *name, int64_t line, GError **error)
{
  return tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("Line %lld is named “%s”, so it is not a sample. Remove it."),
                  (long long) line, name);
}

static bool
parse_row (const TwCsvRow *row, void *data, GError **error)
{
  TwCsvData *const table = data;
  const TwCsvSchema *const schema = &table->schema;
  float *next = (float *) table->values->data + table->labels->len * table->values->shape.dims[1];

  if (row->line < schema->first_line)
    return true;
  table->last_line = row->line;
  if (row->cell_count < count_required_cells (schema) && tw_name_matches (row->cells[0], SUMMARY_LABELS))
    return reject_summary_row (row->cells[0], row->line, error);
  if (row->cell_count < count_required_cells (schema) || row->cell_count > schema->column_count)
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("Line %lld ends at column %d, but the table has %d columns."),
                    (long long) row->line, row->cell_count, count_required_cells (schema));
  for (int column = 0; column < row->cell_count; column++)
    if (schema->roles[column] == TW_COLUMN_EMPTY && row->cells[column][0] != '\0')
      return fail_at_cell (table, row, column, _ ("The first lines have nothing there."), error);
  for (guint i = 0; i < table->columns->len; i++)
    {
      const int column = g_array_index (table->columns, int, i);
      double value = 0;

      if (!tw_csv_parse_number (row->cells[column], &value))
        return fail_at_cell (table, row, column, _ ("That is not a number. Only the labels may be text."), error);
      record_decimal_separator (table, row->cells[column], row->line);
      *next++ = (float) value;
    }
  return parse_label (table, row, error) && tw_progress_monitor_check (table->monitor, error);
}

static bool
count_row (const TwCsvRow *row, void *data, GError **error)
{
  int64_t *const count = data;

  return tw_memory_check_available ((size_t) ++*count * LABEL_BYTES, error);
}

/* Rejects a mistyped label or a final totals row, which would otherwise become a separate class. */
static bool
check_labels (const TwCsvData *table, GError **error)
{
  const char *const last = table->labels->pdata[table->labels->len - 1];
  guint first = 0;

  /* Among text labels, NA may mean North America. */
  if (table->missing_label_count > 0 && table->missing_label_count == table->text_label_count
      && table->text_label_count < table->labels->len)
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("Line %lld has no label. Fill it in, or remove the line."),
                    (long long) table->text_label_line);
  if (table->text_label_count == 1 && table->labels->len > 2)
    return tw_fail (
        error, TW_ERROR_INVALID_ARGUMENT,
        _ ("Line %lld has text for its label, but every other line has a number. Correct it, or remove the line."),
        (long long) table->text_label_line);
  g_ptr_array_find_with_equal_func (table->labels, last, g_str_equal, &first);
  return first + 1 < table->labels->len || !tw_name_matches (last, SUMMARY_LABELS)
         || reject_summary_row (last, table->last_line, error);
}

char **
tw_csv_data_list_column_names (const TwCsvData *table)
{
  char **names = table->schema.header != NULL ? g_new0 (char *, table->columns->len + 1) : NULL;

  for (guint i = 0; names != NULL && i < table->columns->len; i++)
    names[i] = g_strdup (table->schema.header[g_array_index (table->columns, int, i)]);
  return names;
}

/* Matches by name if both tables have a header. */
static bool
match_columns (TwCsvData *test, const TwCsvData *training)
{
  g_auto (GStrv) names = tw_csv_data_list_column_names (test);
  g_auto (GStrv) expected_names = tw_csv_data_list_column_names (training);

  if (names == NULL || expected_names == NULL)
    return test->columns->len == training->columns->len;

  g_autofree int *indices = tw_columns_match (names, expected_names);
  g_autoptr (GArray) old_columns = g_array_copy (test->columns);
  for (guint i = 0; indices != NULL && i < old_columns->len; i++)
    g_array_index (test->columns, int, i) = g_array_index (old_columns, int, indices[i]);
  return indices != NULL;
}

static bool
order_columns (TwCsvData *table, const TwCsvData *training, GError **error)
{
  table->columns = tw_columns_list (&table->schema);
  return training == NULL || match_columns (table, training)
         || tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
                     _ ("Its columns are not those of the training table. If it has no labels, choose the training "
                        "table alone."));
}

static bool
parse_table (TwCsvData *table, const TwCsvData *training, GBytes *text, GError **error)
{
  int64_t row_count = 0;

  if (!tw_csv_schema_init (&table->schema, text, &table->options, error) || !order_columns (table, training, error)
      || !tw_csv_foreach_row (text, table->schema.separator, count_row, &row_count, error))
    return false;

  const int64_t column_count = table->columns->len;
  table->missing_value_regex = g_regex_new (MISSING_LABELS, G_REGEX_CASELESS, 0, NULL);
  table->labels = g_ptr_array_new_with_free_func (g_free);
  table->values = tw_tensor_new (TW_FLOAT32, TW_SHAPE (row_count, column_count), error);
  if (table->values == NULL || !tw_csv_foreach_row (text, table->schema.separator, parse_row, table, error))
    return false;

  g_autoptr (TwTensor) oversized = table->values;
  table->values = tw_tensor_new_view (oversized, 0, TW_SHAPE (table->labels->len, column_count));
  return check_decimal_separators (table, error) && check_labels (table, error);
}

bool
tw_csv_data_read (TwCsvData *table, const TwCsvData *training, const char *path, GError **error)
{
  g_autoptr (GBytes) text = tw_csv_read (path, error);

  if (text == NULL)
    return false;
  if (parse_table (table, training, text, error))
    return true;
  tw_error_prefix_path (error, path);
  return false;
}
