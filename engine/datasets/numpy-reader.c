/* Reader for NumPy datasets: one .npz file, or .npy files in one directory.
 *
 * An array's name determines its split. Within a split the largest array contains the samples, and the one with as
 * many rows contains the labels. So x_train and y_train, images and labels, and arr_0 and arr_1 all work. */
#include "engine/core/tensor-elements.h"
#include "engine/datasets/reader.h"
#include "engine/io/file.h"
#include "engine/io/npy.h"

#include <math.h>

#define LABEL_NAMES "label|target|class|(?<![a-z])y(?![a-z])|ytrain|ytest|trainy|testy"
#define ROLE_WORDS                                                                                                     \
  "train(ing)?|test(ing)?|val(id(ation)?)?|images?|imgs?|data|features?|inputs?|labels?|targets?|class(es)?|[xy]|\\.npy$|[-_. ]"

typedef enum
{
  TRAIN,
  TEST,
  VALIDATION,
} SplitKind;

typedef struct
{
  const char *samples, *labels; /* array names; both are NULL if the split is absent */
} ArrayNames;

static SplitKind
get_split_kind (const char *name)
{
  if (tw_name_matches (name, TW_NAME_TEST))
    return TEST;
  return tw_name_matches (name, "(?<![a-z])[xy]?val(id(ation)?)?(?![a-z])") ? VALIDATION : TRAIN;
}

static bool
find_pair (GHashTable *arrays, const GList *names, SplitKind split, ArrayNames *pair, GError **error)
{
  const TwTensor *samples = NULL;
  const char *named_labels = NULL;
  int candidate_count = 0;
  int named_candidate_count = 0;

  for (const GList *link = names; link != NULL; link = link->next)
    {
      const TwTensor *const array = g_hash_table_lookup (arrays, link->data);

      if (get_split_kind (link->data) == split && array->shape.rank > 1 && !tw_name_matches (link->data, LABEL_NAMES)
          && (samples == NULL || array->size > samples->size))
        {
          samples = array;
          pair->samples = link->data;
        }
    }
  for (const GList *link = names; samples != NULL && link != NULL; link = link->next)
    {
      const TwTensor *const array = g_hash_table_lookup (arrays, link->data);
      const bool is_named = tw_name_matches (link->data, LABEL_NAMES);

      if (get_split_kind (link->data) != split || array == samples || array->shape.rank == 0
          || array->shape.dims[0] != samples->shape.dims[0])
        continue;
      candidate_count++;
      named_candidate_count += is_named;
      named_labels = is_named ? link->data : named_labels;
      pair->labels = link->data;
    }
  if (named_candidate_count == 1)
    pair->labels = named_labels;
  if (samples == NULL || candidate_count == 1 || named_candidate_count == 1)
    return true;
  return tw_fail (
      error, TW_ERROR_INVALID_ARGUMENT,
      candidate_count == 0
          ? _ ("No array next to “%s” has one label for each of its %lld samples. Save the samples and labels as x "
               "and y, in one .npz file or in two .npy files.")
          : _ ("“%s” has %lld samples, and more than one array could be their labels. Name the label array y."),
      pair->samples, (long long) samples->shape.dims[0]);
}

/* Returns the value of a single-column row, or the index of the 1 in a one-hot row, or else NAN. */
static double
read_label (const TwTensor *labels, int64_t row, int64_t width)
{
  double label = NAN;

  if (width == 1)
    return tw_tensor_get_real (labels, row);
  for (int64_t i = 0; i < width; i++)
    {
      const double value = tw_tensor_get_real (labels, row * width + i);

      if (value != 0 && (value != 1 || !isnan (label)))
        return NAN;
      if (value == 1)
        label = (double) i;
    }
  return label;
}

static TwTensor *
read_labels (const TwTensor *array, const char *name, GError **error)
{
  const int64_t count = array->shape.dims[0];
  const bool is_numeric = tw_dtype_in (array->dtype, TW_REALS | TW_BOOLS);
  g_autoptr (TwTensor) labels = tw_tensor_new (TW_INT32, TW_SHAPE (count), error);

  for (int64_t i = 0; labels != NULL && i < count; i++)
    {
      const double label = is_numeric ? read_label (array, i, array->size / count) : NAN;

      if (!(label >= 0 && label < TW_MAX_CLASSES) || label != floor (label))
        {
          tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
                   _ ("Row %lld of “%s” is not a class. A label is an integer from 0 to %d, or a one-hot row."),
                   (long long) i, name, TW_MAX_CLASSES - 1);
          return NULL;
        }
      ((int32_t *) labels->data)[i] = (int32_t) label;
    }
  return g_steal_pointer (&labels);
}

static bool
read_splits (GHashTable *arrays, const ArrayNames pairs[2], TwSamples splits[2], GError **error)
{
  TwTensor *samples[2] = { NULL, NULL };

  for (int i = 0; i < 2; i++)
    if (pairs[i].samples != NULL)
      samples[i] = tw_tensor_ref (g_hash_table_lookup (arrays, pairs[i].samples));

  bool succeeded = tw_arrays_convert_to_samples (samples, error);
  for (int i = 0; i < 2; i++)
    {
      g_autoptr (TwTensor) split_samples = samples[i];
      g_autoptr (TwTensor) labels =
          succeeded && split_samples != NULL
              ? read_labels (g_hash_table_lookup (arrays, pairs[i].labels), pairs[i].labels, error)
              : NULL;

      if (succeeded && split_samples != NULL)
        succeeded = labels != NULL
                    && tw_samples_init (&splits[i], split_samples, pairs[i].samples, labels, pairs[i].labels, error);
    }
  return succeeded;
}

static TwDataset *
open_array_table (GHashTable *arrays, const char *title, GError **error)
{
  g_autoptr (GList) names = g_list_sort (g_hash_table_get_keys (arrays), (GCompareFunc) g_strcmp0);
  ArrayNames pairs[2] = { { NULL }, {} };
  TwSamples splits[2] = { { 0 }, {} };

  if (!find_pair (arrays, names, TRAIN, &pairs[TRAIN], error) || !find_pair (arrays, names, TEST, &pairs[TEST], error)
      || (pairs[TEST].samples == NULL && !find_pair (arrays, names, VALIDATION, &pairs[TEST], error)))
    return NULL;
  if (pairs[TRAIN].samples == NULL && pairs[TEST].samples == NULL)
    {
      tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
               _ ("No array here contains samples. Save them as x, and their labels as y."));
      return NULL;
    }

  const bool succeeded = read_splits (arrays, pairs, splits, error);
  TwDataset *dataset = succeeded ? tw_dataset_new (title, &splits[TRAIN], &splits[TEST], NULL, error) : NULL;
  for (const GList *link = names; dataset != NULL && link != NULL; link = link->next)
    if (link->data != pairs[TRAIN].samples && link->data != pairs[TRAIN].labels && link->data != pairs[TEST].samples
        && link->data != pairs[TEST].labels)
      tw_skipped_add (dataset->skipped, link->data,
                      _ ("The array is not among the training or test samples and labels."));
  tw_samples_clear (&splits[TRAIN]);
  tw_samples_clear (&splits[TEST]);
  return dataset;
}

/* The file name without the split, role and extension words. */
static char *
get_dataset_name (const char *name)
{
  g_autofree char *display_name = g_filename_display_basename (name);
  g_autofree char *lower = g_utf8_strdown (display_name, -1);
  g_auto (GStrv) fragments = g_regex_split_simple ("(" ROLE_WORDS ")+", lower, G_REGEX_NO_AUTO_CAPTURE, 0);

  return g_strjoinv ("", fragments);
}

/* Reads the .npy files of directory: those of dataset_name, or all if it is NULL. */
static GHashTable *
read_directory (const char *directory, const char *dataset_name, GError **error)
{
  g_autoptr (GPtrArray) names = tw_names_list (directory);
  g_autoptr (GHashTable) arrays = tw_tensor_table_new ();

  for (guint i = 0; i < names->len; i++)
    {
      g_autofree char *path = g_build_filename (directory, names->pdata[i], NULL);
      g_autofree char *file_dataset_name = get_dataset_name (path);

      if (!tw_name_matches (path, "\\.npy$")
          || (dataset_name != NULL && !g_str_equal (dataset_name, file_dataset_name)))
        continue;

      g_autoptr (GBytes) bytes = tw_file_read (path, error);
      TwTensor *array = bytes != NULL ? tw_npy_parse (bytes, path, error) : NULL;
      if (array == NULL)
        return NULL;
      g_hash_table_insert (arrays, g_filename_display_name (names->pdata[i]), array);
    }
  return g_steal_pointer (&arrays);
}

static GHashTable *
read_arrays (const char *path, GError **error)
{
  if (g_file_test (path, G_FILE_TEST_IS_DIR))
    return read_directory (path, NULL, error);
  if (tw_name_matches (path, "\\.npy$"))
    {
      g_autofree char *directory = g_path_get_dirname (path);
      g_autofree char *dataset_name = get_dataset_name (path);

      return read_directory (directory, dataset_name, error);
    }

  g_autoptr (GBytes) bytes = tw_file_read (path, error);
  return bytes != NULL ? tw_npz_parse (bytes, path, error) : NULL;
}

static bool
can_read_arrays (const char *path)
{
  g_autoptr (GPtrArray) names = tw_names_list (path);

  for (guint i = 0; i < names->len; i++)
    if (tw_name_matches (names->pdata[i], "\\.npy$"))
      return true;
  return g_file_test (path, G_FILE_TEST_IS_REGULAR) && tw_name_matches (path, "\\.np[yz]$");
}

static TwDataset *
open_arrays (const char *path, const TwDatasetOptions *, const TwProgressMonitor *monitor, GError **error)
{
  g_autoptr (GHashTable) arrays = read_arrays (path, error);
  g_autofree char *title = tw_dataset_title_from_path (path);

  if (arrays == NULL)
    return NULL;

  TwDataset *dataset = open_array_table (arrays, title, error);
  if (dataset == NULL)
    tw_error_prefix_path (error, path);
  return dataset;
}

const TwDatasetReader tw_dataset_reader_arrays = { can_read_arrays, open_arrays };
