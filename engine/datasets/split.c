/* The train/test split of a dataset whose files define none. */
#include "engine/datasets/split.h"

#include "engine/datasets/catalog.h"
#include "engine/datasets/dataset-transforms.h"
#include "engine/datasets/reader.h"
#include "kernels/random.h"

#include <stdlib.h>
#include <string.h>

constexpr int TEST_DENOMINATOR = 5;
/* A class with fewer distinct samples goes entirely to the train split. */
constexpr int MIN_SPLIT_CLASS_SIZE = 3;

typedef enum : uint8_t
{
  SPLIT_TRAIN,
  SPLIT_TEST,
  SPLIT_COUNT,
} Split;

static const char *const split_keys[SPLIT_COUNT] = { "train", "test" };

/* Shared by all samples that have this ID. */
typedef struct
{
  uint64_t id; /* first, for compare_ids() */
  Split split;
  bool is_fixed; /* by the document */
} Assignment;

typedef struct
{
  const TwSamples *samples;
  GArray *assignments;           /* of Assignment, by ascending ID */
  Assignment **by_sample;        /* pointers into assignments */
  GArray *recorded[SPLIT_COUNT]; /* of uint64_t, ascending: the document's IDs */
} SplitTable;

static void
clear_split_table (SplitTable *table)
{
  g_array_unref (table->assignments);
  g_free (table->by_sample);
  for (Split split = 0; split < SPLIT_COUNT; split++)
    g_array_unref (table->recorded[split]);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (SplitTable, clear_split_table)

static int
compare_ids (const void *a, const void *b)
{
  return (*(const uint64_t *) a > *(const uint64_t *) b) - (*(const uint64_t *) a < *(const uint64_t *) b);
}

/* For an array whose elements start with an ID. Returns NULL if id is absent. */
static void *
find_id (GArray *sorted, uint64_t id)
{
  return sorted->len > 0 ? bsearch (&id, sorted->data, sorted->len, g_array_get_element_size (sorted), compare_ids)
                         : NULL;
}

static GArray *
decode_ids (const json_t *json)
{
  size_t size = 0;
  g_autofree guchar *bytes = g_base64_decode (json_is_string (json) ? json_string_value (json) : "", &size);
  GArray *ids = g_array_new (FALSE, FALSE, sizeof (uint64_t));

  g_array_append_vals (ids, bytes, size / sizeof (uint64_t));
  for (guint i = 0; i < ids->len; i++)
    g_array_index (ids, uint64_t, i) = GUINT64_FROM_LE (g_array_index (ids, uint64_t, i));
  g_array_sort (ids, compare_ids);
  return ids;
}

/* Overwrites ids. */
static json_t *
encode_ids (GArray *ids)
{
  g_array_sort (ids, compare_ids);
  for (guint i = 0; i < ids->len; i++)
    g_array_index (ids, uint64_t, i) = GUINT64_TO_LE (g_array_index (ids, uint64_t, i));

  g_autofree char *text = g_base64_encode ((const guchar *) ids->data, ids->len * sizeof (uint64_t));
  return json_string (text);
}

/* Returns a new reference to the "split" setting, or to its migrated value if document has none. */
static json_t *
get_split_setting (const TwDocument *document)
{
  json_t *const setting = document != NULL ? json_object_get (document->settings, TW_SPLIT_KEY) : NULL;

  if (json_is_object (setting))
    return json_incref (setting);

  g_autofree char *source = document != NULL ? tw_document_get_source (document) : NULL;
  if (source == NULL || g_str_equal (source, TW_SOURCE_DIGITS) || tw_catalog_entry_find (source) != NULL)
    return json_object ();

  g_autofree char *name = g_filename_display_basename (source);
  const json_t *const seed = json_object_get (json_object_get (document->settings, "training"), "seed");
  return json_pack ("{s{ss sI}}", "seeded", "name", name, "seed", (json_int_t) json_integer_value (seed));
}

static void
index_samples (SplitTable *table)
{
  g_autoptr (GArray) ids = tw_samples_get_ids (table->samples);
  g_autoptr (GArray) sorted = g_array_copy (ids);

  g_array_sort (sorted, compare_ids);
  table->assignments = g_array_new (FALSE, FALSE, sizeof (Assignment));
  for (guint i = 0; i < sorted->len; i++)
    {
      const uint64_t id = g_array_index (sorted, uint64_t, i);

      if (i == 0 || id != g_array_index (sorted, uint64_t, i - 1))
        g_array_append_vals (table->assignments,
                             &(Assignment) { id, id % TEST_DENOMINATOR == 0 ? SPLIT_TEST : SPLIT_TRAIN }, 1);
    }
  table->by_sample = g_new (Assignment *, ids->len);
  for (guint i = 0; i < ids->len; i++)
    table->by_sample[i] = find_id (table->assignments, g_array_index (ids, uint64_t, i));
}

/* Returns whether the document records any of the samples. */
static bool
apply_recorded_ids (SplitTable *table)
{
  bool has_recorded_sample = false;

  for (guint i = 0; i < table->assignments->len; i++)
    {
      Assignment *const assignment = &g_array_index (table->assignments, Assignment, i);

      for (Split split = 0; split < SPLIT_COUNT && !assignment->is_fixed; split++)
        if (find_id (table->recorded[split], assignment->id) != NULL)
          *assignment = (Assignment) { assignment->id, split, .is_fixed = true };
      has_recorded_sample |= assignment->is_fixed;
    }
  return has_recorded_sample;
}

/* Reproduces the first release's split. A sample with a duplicate in its train split was trained on. */
static void
apply_seeded_split (SplitTable *table, int class_count, uint64_t seed)
{
  const TwSamples *const samples = table->samples;
  g_autofree int64_t *test_counts = g_new0 (int64_t, class_count);
  g_autofree int64_t *order = g_new (int64_t, samples->count);
  TwRandom random = tw_random_init (seed, "test part", 0);

  for (int64_t i = 0; i < samples->count; i++)
    {
      test_counts[tw_samples_get_label (samples, i)]++;
      table->by_sample[i]->split = SPLIT_TEST;
      table->by_sample[i]->is_fixed = true;
    }
  for (int label = 0; label < class_count; label++)
    test_counts[label] = (test_counts[label] + TEST_DENOMINATOR / 2) / TEST_DENOMINATOR;
  tw_random_fill_permutation (&random, order, samples->count);
  for (int64_t i = 0; i < samples->count; i++)
    if (test_counts[tw_samples_get_label (samples, order[i])]-- <= 0)
      table->by_sample[order[i]]->split = SPLIT_TRAIN;
}

static SplitTable
read_split_table (const TwDataset *dataset, const TwDocument *document)
{
  g_autoptr (json_t) setting = get_split_setting (document);
  const json_t *const seeded = json_object_get (setting, "seeded");
  g_autofree char *name = g_filename_display_basename (dataset->source != NULL ? dataset->source : "");
  SplitTable table = { &dataset->train };

  for (Split split = 0; split < SPLIT_COUNT; split++)
    table.recorded[split] = decode_ids (json_object_get (setting, split_keys[split]));
  index_samples (&table);
  if (!apply_recorded_ids (&table) && g_strcmp0 (json_string_value (json_object_get (seeded, "name")), name) == 0)
    apply_seeded_split (&table, dataset->class_count, (uint64_t) json_integer_value (json_object_get (seeded, "seed")));
  return table;
}

typedef struct
{
  const Assignment *distinct[MIN_SPLIT_CLASS_SIZE];
  int distinct_count; /* saturates */
  bool has_split[SPLIT_COUNT];
  Assignment *lowest_movable; /* the one with the lowest ID that is not fixed, or NULL */
} ClassSummary;

static ClassSummary *
summarize_classes (const SplitTable *table, int class_count)
{
  ClassSummary *summaries = g_new0 (ClassSummary, class_count);

  for (int64_t i = 0; i < table->samples->count; i++)
    {
      ClassSummary *const summary = &summaries[tw_samples_get_label (table->samples, i)];
      Assignment *const assignment = table->by_sample[i];
      int index = 0;

      while (index < summary->distinct_count && summary->distinct[index] != assignment)
        index++;
      if (index == summary->distinct_count && index < MIN_SPLIT_CLASS_SIZE)
        summary->distinct[summary->distinct_count++] = assignment;
      summary->has_split[assignment->split] = true;
      if (!assignment->is_fixed && (summary->lowest_movable == NULL || assignment->id < summary->lowest_movable->id))
        summary->lowest_movable = assignment;
    }
  return summaries;
}

/* Moves one sample of each class that is missing from split. The train split also gets all of a tiny class. */
static void
cover_classes (SplitTable *table, int class_count, Split split)
{
  g_autofree ClassSummary *summaries = summarize_classes (table, class_count);

  for (int64_t i = 0; i < table->samples->count; i++)
    {
      const ClassSummary *const summary = &summaries[tw_samples_get_label (table->samples, i)];
      Assignment *const assignment = table->by_sample[i];

      if (summary->distinct_count < MIN_SPLIT_CLASS_SIZE
              ? split == SPLIT_TRAIN && !assignment->is_fixed
              : !summary->has_split[split] && assignment == summary->lowest_movable)
        assignment->split = split;
    }
}

/* Train comes last because it takes precedence where classes share an ID. */
static SplitTable
assign_splits (const TwDataset *dataset, const TwDocument *document)
{
  SplitTable table = read_split_table (dataset, document);

  cover_classes (&table, dataset->class_count, SPLIT_TEST);
  cover_classes (&table, dataset->class_count, SPLIT_TRAIN);
  return table;
}

TwDataset *
tw_dataset_split (const TwDataset *dataset, const TwDocument *document, GError **error)
{
  if (dataset->has_test_split)
    return tw_dataset_ref (dataset);

  g_auto (SplitTable) table = assign_splits (dataset, document);
  g_autofree bool *is_test = g_new (bool, dataset->train.count);
  for (int64_t i = 0; i < dataset->train.count; i++)
    is_test[i] = table.by_sample[i]->split == SPLIT_TEST;
  return tw_dataset_partition (dataset, is_test, error);
}

TwDataset *
tw_dataset_split_for_evaluation (const TwDataset *dataset, const TwDocument *document,
                                 TwEvaluatedSplit *evaluated_split, GError **error)
{
  *evaluated_split = TW_EVALUATED_TEST;
  if (dataset->has_test_split)
    return tw_dataset_ref (dataset);

  g_auto (SplitTable) table = read_split_table (dataset, document);
  g_autofree bool *is_test = g_new (bool, dataset->train.count);
  int64_t test_count = 0;
  for (int64_t i = 0; i < dataset->train.count; i++)
    {
      is_test[i] = !table.by_sample[i]->is_fixed || table.by_sample[i]->split == SPLIT_TEST;
      test_count += is_test[i];
    }
  if (test_count == 0)
    *evaluated_split = TW_EVALUATED_TRAIN;
  else if (test_count == dataset->train.count)
    *evaluated_split = TW_EVALUATED_ALL;
  return tw_dataset_partition (dataset, is_test, error);
}

void
tw_document_migrate_split (TwDocument *draft)
{
  json_object_set_new (draft->settings, TW_SPLIT_KEY, get_split_setting (draft));
}

void
tw_document_record_split (TwDocument *draft, const TwDataset *dataset)
{
  if (dataset->has_test_split)
    return;

  g_auto (SplitTable) table = assign_splits (dataset, draft);
  g_autoptr (json_t) previous = get_split_setting (draft);
  json_t *setting = json_copy (previous);
  for (Split split = 0; split < SPLIT_COUNT; split++)
    {
      g_autoptr (GArray) ids = g_array_copy (table.recorded[split]);

      for (guint i = 0; i < table.assignments->len; i++)
        {
          const Assignment *const assignment = &g_array_index (table.assignments, Assignment, i);

          if (assignment->split == split && find_id (table.recorded[split], assignment->id) == NULL)
            g_array_append_val (ids, assignment->id);
        }
      json_object_set_new (setting, split_keys[split], encode_ids (ids));
    }
  json_object_set_new (draft->settings, TW_SPLIT_KEY, setting);
}
