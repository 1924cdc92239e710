/* Infers a CSV table's schema from its first rows. An ambiguous schema is an error. */
#include "engine/datasets/csv-schema.h"

#include "engine/core/memory.h"
#include "engine/core/string-utils.h"
#include "engine/datasets/reader.h"

#include <float.h>
#include <math.h>
#include <string.h>

constexpr int HEAD_ROWS = 40;
constexpr int CELL_BYTES = 40; /* a pointer plus the minimum malloc() chunk */
constexpr int MAX_SPARSE_CLASS_COUNT = 20;
#define MINUS "\u2212"

constexpr int MIN_ROWS_PER_CLASS = 3;
constexpr guint MAX_LISTED_COLUMNS = 12;

#define LABEL_NAMES "^(class[ _]?)?(labels?|class|target|category|species|digit|outcome|标签|类别|分类|标记)$"
#define IDENTIFIER_NAMES "^(|#|((row|image|sample)[ _]?)?id|index|row|no\\.|unnamed: 0|file([ _]?name)?|序号|编号)$"

typedef struct
{
  int64_t line;
  int count;
  char **cells;
} CsvRow;

/* Also accepts full-width digits and the Unicode minus sign. */
static bool
parse_real (const char *cell, double *value)
{
  g_autofree char *normalized = g_str_is_ascii (cell) ? g_strdup (cell) : g_utf8_normalize (cell, -1, G_NORMALIZE_NFKC);
  const bool has_minus = g_str_has_prefix (normalized, MINUS);
  char *const digits = normalized + (has_minus ? strlen (MINUS) : 0);
  char *end = NULL;

  if (digits[strspn (digits, "0123456789+-.,eE")] != '\0')
    return false;
  *value = (has_minus ? -1 : 1) * g_ascii_strtod (g_strdelimit (digits, ",", '.'), &end);
  return end > digits && *end == '\0' && fabs (*value) <= FLT_MAX;
}

bool
tw_csv_parse_number (const char *cell, double *value)
{
  const char *digit = cell;

  /* Fast path for unsigned integers, which nearly all cells of a pixel table are. */
  for (*value = 0; g_ascii_isdigit (*digit) && digit - cell < DBL_DIG; digit++)
    *value = 10 * *value + (*digit - '0');
  return *digit == '\0' ? digit > cell : parse_real (cell, value);
}

static bool
is_number (const char *cell)
{
  double unused = 0;

  return tw_csv_parse_number (cell, &unused);
}

static const char *
get_cell (const CsvRow *row, int column)
{
  return column < row->count ? row->cells[column] : "";
}

static void
free_row (void *row)
{
  g_strfreev (((CsvRow *) row)->cells);
  g_free (row);
}

static bool
append_head_row (const TwCsvRow *row, void *data, GError **error)
{
  GPtrArray *const head = data;
  const CsvRow copy = { row->line, row->cell_count, g_new0 (char *, row->cell_count + 1) };
  size_t cell_count = 0;

  for (int i = 0; i < row->cell_count; i++)
    copy.cells[i] = g_strdup (row->cells[i]);
  g_ptr_array_add (head, g_memdup2 (&copy, sizeof copy));
  for (guint i = 0; i < head->len; i++)
    cell_count += (size_t) ((const CsvRow *) head->pdata[i])->count;
  return tw_memory_check_available (cell_count * CELL_BYTES, error) && head->len < HEAD_ROWS;
}

static int
count_numbers (const CsvRow *row)
{
  int count = 0;

  for (int i = 0; i < row->count; i++)
    count += is_number (row->cells[i]);
  return count;
}

/* Returns the most frequent cell count above 1 among the rows with numbers, and its row count in *frequency. The
 * earlier one wins a tie. */
static int
infer_column_count (const GPtrArray *head, int *frequency)
{
  int widths[HEAD_ROWS] = {};
  int width = 0;

  for (guint i = 0; i < head->len; i++)
    widths[i] = count_numbers (head->pdata[i]) > 0 ? ((const CsvRow *) head->pdata[i])->count : 0;
  *frequency = 0;
  for (guint i = 0; i < head->len; i++)
    {
      int match_count = 0;

      for (guint j = 0; j < head->len; j++)
        match_count += widths[j] == widths[i];
      if (widths[i] > 1 && match_count > *frequency)
        {
          *frequency = match_count;
          width = widths[i];
        }
    }
  return width;
}

/* Returns the first rows, split by the separator that gives the most rows of equal width. The comma is tried last
 * and so loses a tie, because in a table with another separator it is the decimal separator. */
static GPtrArray *
read_head (TwCsvSchema *schema, GBytes *text, GError **error)
{
  g_autoptr (GPtrArray) best = NULL;
  g_autoptr (GError) cause = NULL;
  int max_frequency = 0;

  for (const char *separator = "\t;|,"; *separator != '\0'; separator++)
    {
      g_autoptr (GPtrArray) head = g_ptr_array_new_with_free_func (free_row);
      int frequency = 0;

      g_clear_error (&cause);
      (void) tw_csv_foreach_row (text, *separator, append_head_row, head, &cause);

      const int width = infer_column_count (head, &frequency);
      if (frequency <= max_frequency)
        continue;
      max_frequency = frequency;
      schema->separator = *separator;
      schema->column_count = width;
      g_clear_pointer (&best, g_ptr_array_unref);
      best = g_steal_pointer (&head);
    }
  if (best == NULL && cause != NULL)
    g_propagate_error (error, g_steal_pointer (&cause));
  else if (best == NULL)
    tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
             _ ("There are no rows of numbers here. A table has a sample on each line, with commas, semicolons or tabs "
                "between its cells."));
  return g_steal_pointer (&best);
}

static bool
has_label_name (const CsvRow *row)
{
  for (int i = 0; i < row->count; i++)
    if (tw_name_matches (row->cells[i], LABEL_NAMES))
      return true;
  return false;
}

/* pandas numbers unnamed columns: "label,0,1,2". A sample can also be 0, 1, 2, …, but rarely for many columns. */
static bool
is_numbered_header (const CsvRow *row)
{
  double last = 0;
  int count = 0;

  for (int i = 0; i < row->count; i++)
    {
      double value = 0;

      if (!tw_csv_parse_number (row->cells[i], &value))
        continue;
      if (count++ == 0 ? value != 0 && value != 1 : value != last + 1)
        return false;
      last = value;
    }

  const bool is_numbered_from_0 = count == row->count - (row->cells[0][0] == '\0') && last == count - 1;
  return count >= (is_numbered_from_0 ? 4 : 64) || has_label_name (row);
}

/* A row of column-group titles has empty cells. */
static bool
is_complete_header (const CsvRow *row)
{
  return row != NULL && has_label_name (row) && !g_strv_contains ((const char *const *) row->cells + 1, "");
}

/* R's write.table() omits the header cell of its row-name column. */
static bool
is_missing_first_cell (const TwCsvSchema *schema, const CsvRow *row)
{
  return row->count >= 2 && row->count == schema->column_count - 1 && count_numbers (row) == 0;
}

/* Whether the first column has unique row names. Otherwise the short row may be a title that contains a comma. */
static bool
has_row_names (const GPtrArray *head, guint first)
{
  g_autoptr (GHashTable) names = g_hash_table_new (g_str_hash, g_str_equal);

  for (guint i = first; i < head->len; i++)
    if (strpbrk (get_cell (head->pdata[i], 0), ".,") != NULL
        || !g_hash_table_add (names, (char *) get_cell (head->pdata[i], 0)))
      return false;
  return true;
}

static char **
prepend_empty_cell (const CsvRow *row)
{
  g_autoptr (GStrvBuilder) cells = g_strv_builder_new ();

  g_strv_builder_add (cells, "");
  g_strv_builder_addv (cells, (const char **) row->cells);
  return g_strv_builder_end (cells);
}

/* Returns the index in head of the first sample. The header is the preceding row if that has no numbers, unless it
 * is a row of units below the row that names the label column. */
static guint
find_header (TwCsvSchema *schema, const GPtrArray *head)
{
  const CsvRow *header = NULL;
  guint first = 0;

  for (guint i = 0; i < head->len; i++)
    {
      const CsvRow *const row = head->pdata[i];
      const bool is_text = count_numbers (row) == 0;
      const bool is_full_width = row->count >= schema->column_count;

      if (is_full_width && !is_text && (header != NULL || !is_numbered_header (row)))
        break;
      if (is_full_width && (!is_complete_header (header) || has_label_name (row)))
        header = row;
      if (is_full_width || (first == i && is_text))
        first = i + 1;
    }
  if (header != NULL)
    {
      schema->header = g_strdupv (header->cells);
      schema->column_count = header->count;
    }
  else if (first > 0 && is_missing_first_cell (schema, head->pdata[first - 1]) && has_row_names (head, first))
    schema->header = prepend_empty_cell (head->pdata[first - 1]);
  return first;
}

/* Counts of the first samples' cells in one column: nonempty, non-numeric, and without any digit. */
typedef struct
{
  int nonempty_count, text_count, digitless_count;
} ColumnStatistics;

static ColumnStatistics
compute_column_statistics (const GPtrArray *samples, int column)
{
  ColumnStatistics statistics = {};

  for (guint i = 0; i < samples->len; i++)
    {
      const char *const cell = get_cell (samples->pdata[i], column);

      statistics.nonempty_count += cell[0] != '\0';
      statistics.text_count += cell[0] != '\0' && !is_number (cell);
      statistics.digitless_count += cell[0] != '\0' && !is_number (cell) && strpbrk (cell, G_CSET_DIGITS) == NULL;
    }
  return statistics;
}

static void
assign_roles (TwCsvSchema *schema, const GPtrArray *samples)
{
  bool is_leading = true;

  schema->roles = g_new0 (TwColumnRole, schema->column_count);
  for (int column = 0; column < schema->column_count; column++)
    {
      const char *const name = schema->header != NULL ? schema->header[column] : NULL;

      if (compute_column_statistics (samples, column).nonempty_count == 0)
        schema->roles[column] = TW_COLUMN_EMPTY;
      else if (name != NULL && (name[0] != '\0' || is_leading) && tw_name_matches (name, IDENTIFIER_NAMES))
        schema->roles[column] = TW_COLUMN_IDENTIFIER;
      is_leading = is_leading && schema->roles[column] == TW_COLUMN_EMPTY;
    }
}

/* How often each integer occurs in some columns. */
typedef struct
{
  const TwCsvSchema *schema;
  const GArray *columns; /* of int, ascending */
  GPtrArray *counts;     /* for each of columns a GHashTable, or NULL once it has had a non-integer */
  int row_count;
} IntegerCounts;

static void
free_counts (void *counts)
{
  if (counts != NULL)
    g_hash_table_unref (counts);
}

static bool
count_integers (const TwCsvRow *row, void *data, GError **)
{
  IntegerCounts *const integers = data;
  const GArray *const columns = integers->columns;

  if (row->line < integers->schema->first_line || row->cell_count <= g_array_index (columns, int, columns->len - 1))
    return true;
  integers->row_count++;
  for (guint i = 0; i < columns->len; i++)
    {
      GHashTable *const counts = integers->counts->pdata[i];
      double value = 0;

      if (counts == NULL || !tw_csv_parse_number (row->cells[g_array_index (columns, int, i)], &value))
        continue;
      /* Only the outer columns may have many classes, which bounds the memory for a wide table. */
      if (value != floor (value) || fabs (value) > G_MAXINT16
          || (i > 0 && i + 1 < columns->len && g_hash_table_size (counts) > MAX_SPARSE_CLASS_COUNT))
        g_clear_pointer (&integers->counts->pdata[i], free_counts);
      else
        {
          gpointer key = GINT_TO_POINTER ((int) value);

          g_hash_table_insert (counts, key, GINT_TO_POINTER (GPOINTER_TO_INT (g_hash_table_lookup (counts, key)) + 1));
        }
    }
  return true;
}

/* Labels are repeated integers that are few or consecutive. A corner pixel can also match that, but then it is
 * nearly constant. */
static bool
could_be_labels (GHashTable *counts, int row_count, bool are_images)
{
  const int distinct_count = counts != NULL ? (int) g_hash_table_size (counts) : 0;
  int min_value = G_MAXINT16;
  int max_value = -G_MAXINT16;
  int max_frequency = 0;
  GHashTableIter iter;
  gpointer value = NULL;
  gpointer count = NULL;

  if (distinct_count < 2)
    return false;
  g_hash_table_iter_init (&iter, counts);
  while (g_hash_table_iter_next (&iter, &value, &count))
    {
      min_value = MIN (min_value, GPOINTER_TO_INT (value));
      max_value = MAX (max_value, GPOINTER_TO_INT (value));
      max_frequency = MAX (max_frequency, GPOINTER_TO_INT (count));
    }
  return (distinct_count <= MAX_SPARSE_CLASS_COUNT || max_value - min_value < distinct_count)
         && (are_images ? max_frequency < 0.9 * row_count : distinct_count < row_count);
}

static int
compare_columns (const void *a, const void *b)
{
  return *(const int *) a - *(const int *) b;
}

static bool
contains_column (const GArray *columns, int column)
{
  for (guint i = 0; i < columns->len; i++)
    if (g_array_index (columns, int, i) == column)
      return true;
  return false;
}

/* Adds those of used_columns whose integers look like classes to candidates, which has the text columns. In a table
 * of images only an outer column qualifies, and only if no column has text. In a short table integers repeat by
 * chance, so an inner column, or one that competes with a text column, needs MIN_ROWS_PER_CLASS. */
static bool
add_integer_candidates (const TwCsvSchema *schema, GBytes *text, const GArray *used_columns, bool is_outer_only,
                        GArray *candidates, GError **error)
{
  const bool has_images = tw_infer_image_side (used_columns->len - 1) > 0;
  const bool has_text = candidates->len > 0;
  g_autoptr (GArray) columns = g_array_copy ((GArray *) used_columns);
  g_autoptr (GPtrArray) counts = g_ptr_array_new_with_free_func (free_counts);
  IntegerCounts integers = { schema, columns, counts };

  if ((has_images || is_outer_only) && has_text)
    return true;
  if (has_images || is_outer_only)
    g_array_remove_range (columns, 1, columns->len - 2);
  for (guint i = 0; i < columns->len; i++)
    g_ptr_array_add (counts, g_hash_table_new (NULL, NULL));
  if (!tw_csv_foreach_row (text, schema->separator, count_integers, &integers, error))
    return false;
  for (guint i = 0; i < columns->len; i++)
    {
      const bool is_outer = i == 0 || i + 1 == columns->len;

      if (could_be_labels (counts->pdata[i], integers.row_count, has_images)
          && ((is_outer && !has_text)
              || (int) g_hash_table_size (counts->pdata[i]) <= integers.row_count / MIN_ROWS_PER_CLASS)
          && !contains_column (candidates, g_array_index (columns, int, i)))
        g_array_append_val (candidates, g_array_index (columns, int, i));
    }
  g_array_sort (candidates, compare_columns);
  return true;
}

/* Returns the names of the first MAX_LISTED_COLUMNS columns as a list in a sentence. */
static char *
list_column_names (const TwCsvSchema *schema, const GArray *columns)
{
  g_autoptr (GStrvBuilder) builder = g_strv_builder_new ();

  for (guint i = 0; i < MIN (columns->len, MAX_LISTED_COLUMNS); i++)
    {
      g_autofree char *name = tw_csv_schema_format_column_name (schema, g_array_index (columns, int, i));
      g_autofree char *quoted = g_strdup_printf (_ ("“%s”"), name);

      g_strv_builder_add (builder, quoted);
    }
  if (columns->len > MAX_LISTED_COLUMNS)
    g_strv_builder_add (builder, "…");

  g_auto (GStrv) names = g_strv_builder_end (builder);
  return tw_join_names ((const char *const *) names);
}

/* Fails, and reports the columns to choose from: the candidates, or all used columns if there are not several. */
static bool
fail_undecided_label (const TwCsvSchema *schema, const GArray *used_columns, const GArray *candidates,
                      const TwDatasetOptions *options, GError **error)
{
  const GArray *const choices = candidates->len > 1 ? candidates : used_columns;
  g_autofree char *names = list_column_names (schema, choices);

  for (guint i = 0; options->label_candidates != NULL && i < choices->len; i++)
    g_ptr_array_add (options->label_candidates,
                     tw_csv_schema_format_column_name (schema, g_array_index (choices, int, i)));
  return tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
                  candidates->len > 1 ? _ ("From line %lld on, several columns could be the label: %s.")
                                      : _ ("From line %lld on, no column is clearly the label. The columns are %s."),
                  (long long) schema->first_line, names);
}

/* Returns the column with this name, in another letter case if that is unique, or else with this number from 1 if
 * accepts_number. Returns -1 if there is none. */
static int
find_column (const TwCsvSchema *schema, const char *name, bool accepts_number)
{
  g_autofree char *valid_name = g_utf8_make_valid (name, -1);
  g_autofree char *folded_name = g_utf8_casefold (valid_name, -1);
  int match = -1;
  int match_count = 0;
  gint64 number = 0;

  for (int column = 0; schema->header != NULL && column < schema->column_count; column++)
    {
      g_autofree char *column_name = tw_csv_schema_format_column_name (schema, column);
      g_autofree char *folded = g_utf8_casefold (column_name, -1);

      if (g_str_equal (column_name, name))
        return column;
      if (g_str_equal (folded, folded_name) && match_count++ == 0)
        match = column;
    }
  if (match_count == 1)
    return match;
  return accepts_number && g_ascii_string_to_signed (name, 10, 1, schema->column_count, &number, NULL)
             ? (int) number - 1
             : -1;
}

static bool
check_column_count (int used_count, GError **error)
{
  return used_count >= 2
         || tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
                     _ ("A table needs a column of labels and at least one of numbers."));
}

/* A column with digits, such as "5 kg", may be intended as numeric, so it remains a feature and causes an error. */
static void
mark_text_columns (TwCsvSchema *schema, const GPtrArray *samples)
{
  for (int column = 0; column < schema->column_count; column++)
    {
      const ColumnStatistics statistics = compute_column_statistics (samples, column);

      if (schema->roles[column] == TW_COLUMN_FEATURE && statistics.digitless_count == statistics.nonempty_count)
        schema->roles[column] = TW_COLUMN_TEXT;
    }
}

/* For a table in which no name marks the label. candidates has the text columns. */
static bool
detect_label (TwCsvSchema *schema, GBytes *text, const GArray *used_columns, GArray *candidates,
              const TwDatasetOptions *options, GError **error)
{
  const int outer[] = { g_array_index (used_columns, int, 0),
                        g_array_index (used_columns, int, used_columns->len - 1) };
  const bool has_text = candidates->len > 0;

  for (int i = 0; schema->header != NULL && !has_text && i < 2; i++)
    if (g_ascii_strcasecmp (schema->header[outer[i]], "y") == 0
        && !tw_name_matches (schema->header[outer[1 - i]], "^[xz]$"))
      {
        schema->label_column = outer[i];
        return true;
      }
  /* The first release saved no label column. It took the text column, or else considered only the outer ones. */
  if (!add_integer_candidates (schema, text, used_columns, options->is_saved_source, candidates, error))
    return false;
  schema->label_column = candidates->len == 1 ? g_array_index (candidates, int, 0) : -1;
  schema->is_label_inferred = !has_text;
  return (schema->label_column >= 0
          && (has_text || schema->label_column == outer[0] || schema->label_column == outer[1]))
         || fail_undecided_label (schema, used_columns, candidates, options, error);
}

/* The column that options names, or else the one with a label's name, or else the only one that looks like classes. */
static bool
find_label (TwCsvSchema *schema, const GPtrArray *samples, GBytes *text, const TwDatasetOptions *options,
            GError **error)
{
  g_autoptr (GArray) used_columns = g_array_new (FALSE, FALSE, sizeof (int));
  g_autoptr (GArray) named_columns = g_array_new (FALSE, FALSE, sizeof (int));
  g_autoptr (GArray) text_columns = g_array_new (FALSE, FALSE, sizeof (int));

  for (int column = 0; column < schema->column_count; column++)
    if (schema->roles[column] == TW_COLUMN_FEATURE)
      {
        const ColumnStatistics statistics = compute_column_statistics (samples, column);

        g_array_append_val (used_columns, column);
        if (schema->header != NULL && tw_name_matches (schema->header[column], LABEL_NAMES))
          g_array_append_val (named_columns, column);
        if (2 * statistics.text_count > statistics.nonempty_count)
          g_array_append_val (text_columns, column);
      }
  if (options->label_column != NULL)
    {
      g_autofree char *names = list_column_names (schema, used_columns);

      schema->label_column = find_column (schema, options->label_column, true);
      return schema->label_column >= 0
             || tw_fail (error, TW_ERROR_NOT_FOUND, _ ("There is no column “%s”. The columns are %s."),
                         options->label_column, names);
    }
  /* A saved column number does not apply to another table. */
  if (options->saved_label_column != NULL
      && (schema->label_column =
              find_column (schema, options->saved_label_column, options->is_saved_source && schema->header == NULL))
             >= 0)
    return true;
  if (!check_column_count ((int) used_columns->len, error))
    return false;
  if (named_columns->len == 0)
    return detect_label (schema, text, used_columns, text_columns, options, error);
  schema->label_column = g_array_index (named_columns, int, 0);
  return named_columns->len == 1 || fail_undecided_label (schema, used_columns, named_columns, options, error);
}

bool
tw_csv_schema_init (TwCsvSchema *schema, GBytes *text, const TwDatasetOptions *options, GError **error)
{
  g_autoptr (GPtrArray) head = read_head (schema, text, error);

  if (head == NULL)
    return false;
  g_ptr_array_remove_range (head, 0, find_header (schema, head));
  if (head->len == 0)
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("The table has a header, but no samples below it."));
  schema->first_line = ((const CsvRow *) head->pdata[0])->line;
  assign_roles (schema, head);
  if (!find_label (schema, head, text, options, error))
    return false;
  schema->roles[schema->label_column] = TW_COLUMN_LABEL;
  mark_text_columns (schema, head);
  return check_column_count (tw_csv_schema_count_features (schema) + 1, error);
}

void
tw_csv_schema_clear (TwCsvSchema *schema)
{
  g_clear_pointer (&schema->header, g_strfreev);
  g_clear_pointer (&schema->roles, g_free);
}

int
tw_csv_schema_count_features (const TwCsvSchema *schema)
{
  int count = 0;

  for (int column = 0; column < schema->column_count; column++)
    count += schema->roles[column] == TW_COLUMN_FEATURE;
  return count;
}

char *
tw_csv_schema_format_column_name (const TwCsvSchema *schema, int column)
{
  if (schema->header != NULL && schema->header[column][0] != '\0')
    return g_strdelimit (g_strdup (schema->header[column]), "\r\n", ' ');
  return g_strdup_printf ("%d", column + 1);
}
