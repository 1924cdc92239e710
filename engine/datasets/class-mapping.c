/* Mapping a dataset's classes to a model's output indices. */
#include "engine/datasets/class-mapping.h"

#include "engine/datasets/catalog.h"
#include "engine/datasets/dataset-transforms.h"
#include "engine/lowering/folded-inputs.h"

#include <string.h>

constexpr int UNMAPPED = -1;
constexpr int DESCRIBED_LABEL_COUNT = 6;

static const char *const class_list_keys[] = { "classes", "class_ids", "class_labels" };

typedef struct
{
  const char *name;
  int index;     /* in the dataset */
  gint64 number; /* the name's value, if all names are integers */
} DataClass;

typedef struct
{
  const TwDataset *dataset;
  const json_t *settings; /* may be NULL */
  int64_t class_count;    /* the model's */
  GArray *classes;        /* of DataClass, without gaps */
  bool is_numeric;
} MappingContext;

static bool
parse_integer (const char *text, gint64 *value)
{
  return g_ascii_string_to_signed (text, 10, G_MININT32, G_MAXINT32, value, NULL);
}

static GArray *
list_present_classes (const TwDataset *dataset, bool *is_numeric)
{
  g_autofree bool *has_sample = g_new0 (bool, dataset->class_count);
  GArray *classes = g_array_new (FALSE, FALSE, sizeof (DataClass));

  for (int64_t i = 0; i < dataset->train.count; i++)
    has_sample[tw_samples_get_label (&dataset->train, i)] = true;
  for (int64_t i = 0; i < dataset->test.count; i++)
    has_sample[tw_samples_get_label (&dataset->test, i)] = true;
  *is_numeric = true;
  for (int i = 0; i < dataset->class_count; i++)
    {
      DataClass class = { dataset->class_names[i], i };
      const bool is_integer = parse_integer (class.name, &class.number);

      *is_numeric &= is_integer;
      if (has_sample[i] || !is_integer)
        g_array_append_val (classes, class);
    }
  return classes;
}

int
tw_dataset_count_present_classes (const TwDataset *dataset)
{
  bool is_numeric = false;
  g_autoptr (GArray) classes = list_present_classes (dataset, &is_numeric);

  return (int) classes->len;
}

static const DataClass *
get_class (const MappingContext *context, guint position)
{
  return &g_array_index (context->classes, DataClass, position);
}

/* A list with more entries than the model has outputs belongs to another head. */
static const json_t *
get_class_list (const MappingContext *context, const char *key)
{
  const json_t *const list = json_object_get (context->settings, key);

  return (int64_t) json_array_size (list) <= context->class_count ? list : NULL;
}

static void
free_mapping (void *data)
{
  TwClassMapping *mapping = data;

  g_free (mapping->output_indices);
  g_strfreev (mapping->labels);
  g_free (mapping);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwClassMapping, free_mapping)

static TwClassMapping *
create_mapping (const MappingContext *context, TwClassMappingKind kind)
{
  TwClassMapping *mapping = g_new (TwClassMapping, 1);

  *mapping = (TwClassMapping) { kind, g_new (int32_t, context->dataset->class_count) };
  for (int i = 0; i < context->dataset->class_count; i++)
    mapping->output_indices[i] = UNMAPPED;
  return mapping;
}

/* Fills the gaps of labels from names, which may be NULL, or else with the output's number. Takes ownership of
 * labels, which has capacity for class_count entries and a terminator. */
static void
complete_labels (const MappingContext *context, TwClassMapping *mapping, char **labels, const json_t *names)
{
  const bool is_from_one = mapping->kind == TW_MAPPING_FROM_ONE;
  int64_t label_count = is_from_one ? context->class_count : (int64_t) json_array_size (names);

  for (int i = 0; i < context->dataset->class_count; i++)
    label_count = MAX (label_count, mapping->output_indices[i] + 1);
  for (int64_t i = 0; i < label_count; i++)
    {
      const char *const name = json_string_value (json_array_get (names, i));

      if (labels[i] == NULL)
        labels[i] = name != NULL ? g_strdup (name) : g_strdup_printf ("%" G_GINT64_FORMAT, i + is_from_one);
    }
  mapping->labels = labels;
}

static char *
create_key (const char *name, bool ignores_case)
{
  g_autofree char *normalized = g_utf8_normalize (name, -1, G_NORMALIZE_NFC);

  if (normalized == NULL)
    return g_strdup (name);
  return ignores_case ? g_utf8_casefold (normalized, -1) : g_steal_pointer (&normalized);
}

/* Maps each unmapped class whose name occurs exactly once in list. Returns how many it mapped. */
static guint
match_list (const MappingContext *context, const json_t *list, bool ignores_case, TwClassMapping *mapping,
            bool *is_assigned)
{
  /* key → output index + 1, or 0 if the key is repeated */
  g_autoptr (GHashTable) indices = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  guint mapped_count = 0;

  for (size_t i = 0; i < json_array_size (list); i++)
    if (json_is_string (json_array_get (list, i)))
      {
        char *const key = create_key (json_string_value (json_array_get (list, i)), ignores_case);

        g_hash_table_insert (indices, key, GSIZE_TO_POINTER (g_hash_table_contains (indices, key) ? 0 : i + 1));
      }
  for (guint i = 0; i < context->classes->len; i++)
    {
      const DataClass *const class = get_class (context, i);
      g_autofree char *key = create_key (class->name, ignores_case);
      const int index = GPOINTER_TO_INT (g_hash_table_lookup (indices, key)) - 1;

      if (index == UNMAPPED || is_assigned[index] || mapping->output_indices[class->index] != UNMAPPED)
        continue;
      mapping->output_indices[class->index] = index;
      is_assigned[index] = true;
      mapped_count++;
    }
  return mapped_count;
}

static int
compare_names (const void *a, const void *b)
{
  return strcmp (((const DataClass *) a)->name, ((const DataClass *) b)->name);
}

static int
compare_numbers (const void *a, const void *b)
{
  const gint64 difference = ((const DataClass *) a)->number - ((const DataClass *) b)->number;

  return (difference > 0) - (difference < 0);
}

/* Assigns the unused outputs to the unmapped classes in sorted order. Returns the labels for complete_labels(). */
static char **
map_remaining_classes (const MappingContext *context, TwClassMapping *mapping, const bool *is_assigned)
{
  g_autoptr (GArray) sorted = g_array_copy (context->classes);
  char **labels = g_new0 (char *, context->class_count + 1);
  int next_index = 0;

  g_array_sort (sorted, mapping->kind == TW_MAPPING_NUMERIC_ORDER ? compare_numbers : compare_names);
  for (guint i = 0; i < sorted->len; i++)
    {
      const DataClass *const class = &g_array_index (sorted, DataClass, i);

      if (mapping->output_indices[class->index] != UNMAPPED)
        continue;
      while (is_assigned != NULL && is_assigned[next_index])
        next_index++;
      labels[next_index] = g_strdup (class->name);
      mapping->output_indices[class->index] = next_index++;
    }
  return labels;
}

/* The classes that match no name follow in string order. Numeric labels must all match, or else this returns NULL. */
static TwClassMapping *
map_by_name (const MappingContext *context, const char *key)
{
  const json_t *const names = get_class_list (context, key);
  const json_t *const ids = get_class_list (context, "class_ids");
  g_autoptr (TwClassMapping) mapping = create_mapping (context, TW_MAPPING_BY_NAME);
  g_autofree bool *is_assigned = g_new0 (bool, context->class_count);
  guint mapped_count = 0;

  for (int ignores_case = 0; ignores_case <= 1; ignores_case++)
    {
      mapped_count += match_list (context, names, ignores_case, mapping, is_assigned);
      mapped_count += match_list (context, ids, ignores_case, mapping, is_assigned);
    }
  if (mapped_count < context->classes->len)
    mapping->kind = TW_MAPPING_STRING_ORDER;
  if (mapped_count < context->classes->len && context->is_numeric)
    return NULL;
  complete_labels (context, mapping, map_remaining_classes (context, mapping, is_assigned),
                   mapped_count > 0 ? names : NULL);
  return g_steal_pointer (&mapping);
}

static TwClassMapping *
map_by_order (const MappingContext *context, TwClassMappingKind kind)
{
  TwClassMapping *mapping = create_mapping (context, kind);

  complete_labels (context, mapping, map_remaining_classes (context, mapping, NULL), NULL);
  return mapping;
}

/* Returns NULL if a label is out of range, or two labels such as 1 and 01 are the same number. */
static TwClassMapping *
map_by_number (const MappingContext *context, TwClassMappingKind kind)
{
  g_autoptr (TwClassMapping) mapping = create_mapping (context, kind);
  g_autofree bool *is_assigned = g_new0 (bool, context->class_count);

  for (guint i = 0; i < context->classes->len; i++)
    {
      const int64_t index = get_class (context, i)->number - (kind == TW_MAPPING_FROM_ONE);

      if (index < 0 || index >= context->class_count || is_assigned[index])
        return NULL;
      is_assigned[index] = true;
      mapping->output_indices[get_class (context, i)->index] = (int32_t) index;
    }

  char **labels = g_new0 (char *, context->class_count + 1);
  for (guint i = 0; i < context->classes->len; i++)
    labels[mapping->output_indices[get_class (context, i)->index]] = g_strdup (get_class (context, i)->name);
  complete_labels (context, mapping, labels, NULL);
  return g_steal_pointer (&mapping);
}

/* Takes ownership of mapping, which may be NULL. */
static void
add_distinct_mapping (const MappingContext *context, GPtrArray *mappings, TwClassMapping *mapping)
{
  g_autoptr (TwClassMapping) candidate = mapping;
  const size_t size = context->dataset->class_count * sizeof (int32_t);

  for (guint i = 0; candidate != NULL && i < mappings->len; i++)
    if (memcmp (((TwClassMapping *) mappings->pdata[i])->output_indices, candidate->output_indices, size) == 0)
      return;
  if (candidate != NULL)
    g_ptr_array_add (mappings, g_steal_pointer (&candidate));
}

static bool
has_labels_one_to_count (const MappingContext *context)
{
  for (guint i = 0; i < context->classes->len; i++)
    if (get_class (context, i)->number < 1 || get_class (context, i)->number > context->classes->len)
      return false;
  return true;
}

/* 3 and 7 are indices, whereas 1, 2 and 3 may count from 1. Only directory names get sorted as strings. */
static void
add_numeric_mappings (const MappingContext *context, GPtrArray *mappings)
{
  const bool has_all_classes = context->classes->len == context->class_count;

  add_distinct_mapping (context, mappings, map_by_number (context, TW_MAPPING_BY_INDEX));
  if (mappings->len == 0 || has_labels_one_to_count (context))
    add_distinct_mapping (context, mappings, map_by_number (context, TW_MAPPING_FROM_ONE));
  if (mappings->len == 0)
    add_distinct_mapping (context, mappings, map_by_order (context, TW_MAPPING_NUMERIC_ORDER));
  if (has_all_classes && context->dataset->train.variable_size_images != NULL)
    add_distinct_mapping (context, mappings, map_by_order (context, TW_MAPPING_STRING_ORDER));
}

GPtrArray *
tw_class_mappings_list (const TwDataset *dataset, const TwDocument *document, int64_t class_count)
{
  MappingContext context = { dataset, document != NULL ? document->settings : NULL, class_count };
  g_autoptr (GArray) classes = context.classes = list_present_classes (dataset, &context.is_numeric);
  GPtrArray *mappings = g_ptr_array_new_with_free_func (free_mapping);

  if (classes->len > class_count)
    return mappings;
  add_distinct_mapping (&context, mappings, map_by_name (&context, "classes"));
  if (mappings->len == 0)
    add_distinct_mapping (&context, mappings, map_by_name (&context, "class_labels"));
  if (mappings->len == 0)
    add_numeric_mappings (&context, mappings);
  /* Tensorwalk trains its own models with the first candidate. */
  if (document == NULL || !tw_document_is_import (document))
    g_ptr_array_set_size (mappings, 1);
  return mappings;
}

char *
tw_class_mapping_describe (const TwClassMapping *mapping)
{
  GString *text = g_string_new (mapping->labels[0]);

  for (int i = 1; mapping->labels[i] != NULL; i++)
    {
      g_string_append_printf (text, ", %s", i < DESCRIBED_LABEL_COUNT ? mapping->labels[i] : "…");
      if (i == DESCRIBED_LABEL_COUNT)
        break;
    }
  return g_string_free (text, FALSE);
}

TwDataset *
tw_dataset_match_classes (const TwDataset *dataset, const TwDocument *document, int64_t class_count, GError **error)
{
  g_autoptr (GPtrArray) mappings = tw_class_mappings_list (dataset, document, class_count);

  if (mappings->len == 0)
    return tw_dataset_ref (dataset);

  const TwClassMapping *const mapping = mappings->pdata[0];
  if (mappings->len == 1)
    return tw_dataset_relabel (dataset, mapping->output_indices, mapping->labels, error);

  g_autofree char *first = tw_class_mapping_describe (mapping);
  g_autofree char *second = tw_class_mapping_describe (mappings->pdata[1]);
  tw_fail (error, TW_ERROR_FAILED_PRECONDITION,
           _ ("The class order is ambiguous: the model’s outputs could be the labels “%s” or “%s”. Choose in the Data "
              "window, or give --classes a file with the labels in the order of the outputs."),
           first, second);
  return NULL;
}

static json_t *
create_name_list (char *const *names)
{
  json_t *list = json_array ();

  for (char *const *name = names; *name != NULL; name++)
    json_array_append_new (list, tw_json_from_text (*name));
  return list;
}

void
tw_document_set_class_mapping (TwDocument *draft, const TwClassMapping *mapping)
{
  const bool has_names = json_array_size (json_object_get (draft->settings, "classes")) > 0;

  json_object_set_new (draft->settings, has_names ? "class_labels" : "classes", create_name_list (mapping->labels));
}

json_t *
tw_document_steal_class_names (TwDocument *draft)
{
  json_t *lists = json_object ();

  for (size_t i = 0; i < G_N_ELEMENTS (class_list_keys); i++)
    {
      json_object_set (lists, class_list_keys[i], json_object_get (draft->settings, class_list_keys[i]));
      json_object_del (draft->settings, class_list_keys[i]);
    }
  return lists;
}

void
tw_document_set_class_names (TwDocument *draft, const TwDataset *dataset)
{
  g_autoptr (json_t) names = create_name_list (dataset->class_names);

  if (json_equal (names, json_object_get (draft->settings, "classes")))
    return;
  json_decref (tw_document_steal_class_names (draft));
  json_object_set (draft->settings, "classes", names);
}

bool
tw_document_has_stale_class_names (const TwDocument *document, int64_t class_count)
{
  const int64_t name_count = (int64_t) json_array_size (json_object_get (document->settings, "classes"));

  return name_count > 0 && class_count > 0
         && (name_count > class_count || (name_count < class_count && !tw_document_has_source (document)));
}
