/* Ordering a table's feature columns. */
#include "engine/datasets/column-order.h"

#include "engine/datasets/reader.h"

#include <string.h>

#define PIXEL_NAMES "^(pixel|px)[ _]?[0-9]+$"

/* Compares by number: string order puts pixel10 before pixel2, which would scramble every image. */
static int
compare_pixel_columns (const void *a, const void *b, void *header)
{
  const char *const name_a = ((char **) header)[*(const int *) a];
  const char *const name_b = ((char **) header)[*(const int *) b];
  const guint64 x = g_ascii_strtoull (name_a + strcspn (name_a, G_CSET_DIGITS), NULL, 10);
  const guint64 y = g_ascii_strtoull (name_b + strcspn (name_b, G_CSET_DIGITS), NULL, 10);

  return (x > y) - (x < y);
}

GArray *
tw_columns_list (const TwCsvSchema *schema)
{
  g_autoptr (GRegex) pixel_names = g_regex_new (PIXEL_NAMES, G_REGEX_CASELESS, 0, NULL);
  g_autoptr (GArray) pixel_columns = g_array_new (FALSE, FALSE, sizeof (int));
  g_autoptr (GArray) indices = g_array_new (FALSE, FALSE, sizeof (guint));
  GArray *columns = g_array_new (FALSE, FALSE, sizeof (int));

  for (int column = 0; column < schema->column_count; column++)
    {
      if (schema->roles[column] != TW_COLUMN_FEATURE)
        continue;
      if (schema->header != NULL && g_regex_match (pixel_names, schema->header[column], 0, NULL))
        {
          g_array_append_val (pixel_columns, column);
          g_array_append_val (indices, columns->len);
        }
      g_array_append_val (columns, column);
    }
  g_array_sort_with_data (pixel_columns, compare_pixel_columns, schema->header);
  for (guint i = 0; i < pixel_columns->len; i++)
    g_array_index (columns, int, g_array_index (indices, guint, i)) = g_array_index (pixel_columns, int, i);
  return columns;
}

/* Returns a hash table from each case-folded name to a GQueue of its indices. */
static GHashTable *
index_names (char *const *names)
{
  GHashTable *by_name = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, (GDestroyNotify) g_queue_free);

  for (int i = 0; names[i] != NULL; i++)
    {
      g_autofree char *name = g_utf8_casefold (names[i], -1);

      if (!g_hash_table_contains (by_name, name))
        g_hash_table_insert (by_name, g_strdup (name), g_queue_new ());
      g_queue_push_tail (g_hash_table_lookup (by_name, name), GINT_TO_POINTER (i));
    }
  return by_name;
}

int *
tw_columns_match (char *const *names, char *const *expected_names)
{
  const guint count = g_strv_length ((char **) names);

  if (count != g_strv_length ((char **) expected_names))
    return NULL;

  g_autoptr (GHashTable) by_name = index_names (names);
  g_autofree int *indices = g_new0 (int, count);
  for (guint i = 0; i < count; i++)
    {
      g_autofree char *name = g_utf8_casefold (expected_names[i], -1);
      GQueue *const name_indices = g_hash_table_lookup (by_name, name);

      if (name_indices == NULL || g_queue_is_empty (name_indices))
        return NULL;
      indices[i] = GPOINTER_TO_INT (g_queue_pop_head (name_indices));
    }
  return g_steal_pointer (&indices);
}

void
tw_document_set_column_names (TwDocument *draft, const TwDataset *dataset)
{
  json_t *const old_data = json_object_get (draft->settings, "data");

  if (dataset->label_column == NULL && dataset->column_names == NULL)
    return;

  json_t *data = json_is_object (old_data) ? json_copy (old_data) : json_object ();
  if (dataset->label_column != NULL)
    json_object_set_new (data, "label", tw_json_from_text (dataset->label_column));
  if (dataset->column_names != NULL)
    {
      json_t *names = json_array ();

      for (char **name = dataset->column_names; *name != NULL; name++)
        json_array_append_new (names, tw_json_from_text (*name));
      json_object_set_new (data, "columns", names);
    }
  json_object_set_new (draft->settings, "data", data);
}

static char **
get_column_names (const TwDocument *document)
{
  const json_t *const names = json_object_get (json_object_get (document->settings, "data"), "columns");
  g_autoptr (GStrvBuilder) builder = g_strv_builder_new ();

  for (size_t i = 0; json_is_string (json_array_get (names, i)); i++)
    g_strv_builder_add (builder, json_string_value (json_array_get (names, i)));
  return g_strv_builder_end (builder);
}

static void
reorder_rows (TwTensor *rows, const int *indices)
{
  const int64_t width = rows->shape.dims[2];
  g_autofree float *old_row = g_new (float, width);

  for (float *row = rows->data; row < (float *) rows->data + rows->size; row += width)
    {
      memcpy (old_row, row, width * sizeof *old_row);
      for (int64_t i = 0; i < width; i++)
        row[i] = old_row[indices[i]];
    }
}

static void
warn_on_name_mismatch (TwDataset *dataset, char *const *expected_names)
{
  guint i = 0;

  while (expected_names[i] != NULL && g_str_equal (dataset->column_names[i], expected_names[i]))
    i++;
  if (expected_names[i] != NULL)
    tw_dataset_add_warning (
        dataset, _ ("The network was built for other columns, so these are matched in order: “%s” maps to “%s”."),
        dataset->column_names[i], expected_names[i]);
}

void
tw_dataset_reorder_columns (TwDataset *dataset, const TwDocument *document)
{
  g_auto (GStrv) expected_names = get_column_names (document);
  g_autofree int *indices =
      dataset->column_names != NULL ? tw_columns_match (dataset->column_names, expected_names) : NULL;

  if (indices == NULL && dataset->column_names != NULL
      && g_strv_length (dataset->column_names) == g_strv_length (expected_names))
    warn_on_name_mismatch (dataset, expected_names);
  if (indices == NULL)
    return;
  reorder_rows (dataset->train.images, indices);
  if (dataset->has_test_split)
    reorder_rows (dataset->test.images, indices);
  else
    {
      g_clear_pointer (&dataset->train.ids, g_array_unref);
      dataset->train.ids = tw_samples_get_ids (&dataset->train);
    }
  g_strfreev (dataset->column_names);
  dataset->column_names = g_steal_pointer (&expected_names);
}
