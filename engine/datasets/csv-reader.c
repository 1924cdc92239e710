/* Reader for CSV and TSV datasets: one file, or a directory with a training and a test table. */
#include "engine/datasets/csv-rows.h"
#include "engine/datasets/reader.h"
#include "engine/io/file.h"

#include <stdlib.h>

#define TABLE_FILES "\\.[ct]sv(\\.gz)?$"
#define TEXT_FILES "\\.(txt|data?|tab)(\\.gz)?$"

/* Returns the distinct labels, sorted. The strings are owned by tables. */
static GPtrArray *
list_classes (const TwCsvData tables[2])
{
  g_autoptr (GHashTable) seen = g_hash_table_new (g_str_hash, g_str_equal);
  GPtrArray *classes = g_ptr_array_new_null_terminated (0, NULL, TRUE);

  for (int split = 0; split < 2; split++)
    for (guint i = 0; tables[split].labels != NULL && i < tables[split].labels->len; i++)
      if (g_hash_table_add (seen, tables[split].labels->pdata[i]))
        g_ptr_array_add (classes, tables[split].labels->pdata[i]);
  g_ptr_array_sort (classes, tw_names_compare);
  return classes;
}

static bool
init_samples (TwSamples *samples, const TwCsvData *table, const GPtrArray *classes, const char *path, GError **error)
{
  g_autoptr (TwTensor) labels = tw_tensor_new (TW_INT32, TW_SHAPE (table->labels->len), error);

  for (int64_t i = 0; labels != NULL && i < labels->size; i++)
    {
      const gpointer *const match =
          bsearch (&table->labels->pdata[i], classes->pdata, classes->len, sizeof (gpointer), tw_names_compare);

      ((int32_t *) labels->data)[i] = (int32_t) (match - classes->pdata);
    }
  return labels != NULL && tw_samples_init (samples, table->values, path, labels, path, error);
}

static void
report_schema (TwDataset *dataset, const TwCsvSchema *schema)
{
  for (int column = 0; column < schema->column_count; column++)
    {
      g_autofree char *name = tw_csv_schema_format_column_name (schema, column);
      const bool is_named = schema->header != NULL && schema->header[column][0] != '\0';

      if (schema->roles[column] == TW_COLUMN_IDENTIFIER)
        tw_skipped_add (dataset->skipped, name, _ ("The column is a row index or identifier."));
      else if (schema->roles[column] == TW_COLUMN_EMPTY && is_named)
        tw_skipped_add (dataset->skipped, name, _ ("The column is empty."));
      else if (schema->roles[column] == TW_COLUMN_TEXT)
        tw_skipped_add (dataset->skipped, name,
                        _ ("The column contains text, and a network accepts only numeric features."));
      else if (column == schema->label_column && schema->is_label_inferred)
        tw_dataset_add_warning (dataset, _ ("No column is named “label”, so column “%s” is used as the labels."), name);
    }
}

/* Normalizes letter case and full-width characters, and removes spaces and a final period. */
static char *
normalize_name (const char *name)
{
  g_autofree char *nfkc = g_utf8_normalize (name, -1, G_NORMALIZE_NFKC);
  g_autofree char *folded = g_utf8_casefold (nfkc, -1);
  GString *normalized = g_string_new (folded);

  g_string_replace (normalized, "。", ".", 0);
  g_string_replace (normalized, " ", "", 0);
  if (g_str_has_suffix (normalized->str, "."))
    g_string_truncate (normalized, normalized->len - 1);
  return g_string_free (normalized, FALSE);
}

/* “Oak” and “oak” are probably a typo, but “A” and “a” may be intended, so the classes are not merged. */
static void
warn_on_similar_classes (TwDataset *dataset)
{
  g_autoptr (GHashTable) seen = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);

  for (char *const *name = dataset->class_names; *name != NULL; name++)
    {
      char *const normalized = normalize_name (*name);
      const char *const similar_name = g_hash_table_lookup (seen, normalized);

      g_hash_table_insert (seen, normalized, *name);
      if (similar_name != NULL)
        {
          tw_dataset_add_warning (dataset, _ ("“%s” and “%s” count as two classes. If they are one, spell them alike."),
                                  similar_name, *name);
          return;
        }
    }
}

/* paths[1], the test split's path, may be NULL. */
static TwDataset *
open_tables (TwCsvData tables[2], char *const paths[2], GError **error)
{
  g_auto (TwSamples) train = {};
  g_auto (TwSamples) test = {};

  if (!tw_csv_data_read (&tables[0], NULL, paths[0], error))
    return NULL;

  g_autofree char *label_column = tw_csv_schema_format_column_name (&tables[0].schema, tables[0].schema.label_column);
  tables[1].options = (TwDatasetOptions) { .saved_label_column = label_column, .is_saved_source = true };
  if (paths[1] != NULL && !tw_csv_data_read (&tables[1], &tables[0], paths[1], error))
    return NULL;

  g_autoptr (GPtrArray) classes = list_classes (tables);
  TwTensor *values[2] = { tables[0].values, tables[1].values };
  const bool is_converted = tw_arrays_convert_to_samples (values, error);
  tables[0].values = values[0];
  tables[1].values = values[1];
  if (!is_converted || !init_samples (&train, &tables[0], classes, paths[0], error)
      || (paths[1] != NULL && !init_samples (&test, &tables[1], classes, paths[1], error)))
    return NULL;

  TwDataset *dataset = tw_dataset_new (paths[0], &train, &test, (const char *const *) classes->pdata, error);
  if (dataset == NULL)
    return NULL;
  dataset->label_column = g_strdup (label_column);
  report_schema (dataset, &tables[0].schema);
  warn_on_similar_classes (dataset);
  if (tw_dataset_is_table (dataset))
    dataset->column_names = tw_csv_data_list_column_names (&tables[0]);
  return dataset;
}

/* Returns the paths of the tables in directory whose names match pattern. */
static GPtrArray *
list_tables (const char *directory, const char *pattern)
{
  g_autoptr (GPtrArray) names = tw_names_list (directory);
  GPtrArray *paths = g_ptr_array_new_with_free_func (g_free);

  for (guint i = 0; i < names->len; i++)
    if (tw_name_matches (names->pdata[i], TABLE_FILES) && tw_name_matches (names->pdata[i], pattern))
      g_ptr_array_add (paths, g_build_filename (directory, names->pdata[i], NULL));
  return paths;
}

static bool
select_tables (const char *directory, char *paths[2], GError **error)
{
  g_autoptr (GPtrArray) all = list_tables (directory, "");
  g_autoptr (GPtrArray) train = list_tables (directory, TW_NAME_TRAIN);
  g_autoptr (GPtrArray) test = list_tables (directory, TW_NAME_TEST);

  if (all->len == 1)
    paths[0] = g_strdup (all->pdata[0]);
  else if (train->len == 1 && test->len == 1)
    {
      paths[0] = g_strdup (train->pdata[0]);
      paths[1] = g_strdup (test->pdata[0]);
    }
  else
    {
      tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
               _ ("This directory contains several tables, and not one called “train” and one called “test”. Choose a "
                  "file."));
      tw_error_prefix_path (error, directory);
    }
  return paths[0] != NULL;
}

static bool
can_read_table (const char *path)
{
  g_autoptr (GPtrArray) tables = list_tables (path, "");

  return tables->len > 0
         || (!g_file_test (path, G_FILE_TEST_IS_DIR) && tw_name_matches (path, TABLE_FILES "|" TEXT_FILES));
}

static TwDataset *
open_table (const char *path, const TwDatasetOptions *options, const TwProgressMonitor *monitor, GError **error)
{
  const bool is_directory = g_file_test (path, G_FILE_TEST_IS_DIR);
  TwCsvData tables[2] = { { .options = *options, .monitor = monitor }, { .monitor = monitor } };
  char *paths[2] = { is_directory ? NULL : g_strdup (path), NULL };
  TwDataset *dataset = !is_directory || select_tables (path, paths, error) ? open_tables (tables, paths, error) : NULL;

  for (int split = 0; split < 2; split++)
    {
      tw_csv_data_clear (&tables[split]);
      g_free (paths[split]);
    }
  return dataset;
}

const TwDatasetReader tw_dataset_reader_table = { can_read_table, open_table };
