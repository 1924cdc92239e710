/* Transformations that prepare a dataset for a network. */
#include "engine/datasets/dataset-transforms.h"

#include "engine/datasets/image-ops.h"
#include "engine/datasets/reader.h"
#include "kernels/cpu/thread-pool.h"
#include "kernels/random.h"

constexpr int INVERT_SAMPLE_COUNT = 101;
constexpr int RESIZE_COST = 30; /* approximate operations per element */

/* Returns a dataset with the metadata of dataset and the given samples. An empty test is ignored. */
static TwDataset *
derive_dataset (const TwDataset *dataset, const TwSamples *train, const TwSamples *test, char **class_names,
                GError **error)
{
  TwDataset *derived = tw_dataset_new (dataset->title, train, test, (const char *const *) class_names, error);

  if (derived == NULL)
    return NULL;
  derived->source = g_strdup (dataset->source);
  derived->warning = g_strdup (dataset->warning);
  derived->column_names = g_strdupv (dataset->column_names);
  derived->label_column = g_strdup (dataset->label_column);
  derived->reduced_side = dataset->reduced_side;
  g_array_unref (derived->skipped);
  derived->skipped = g_array_ref (dataset->skipped);
  return derived;
}

/* Copies to subset the samples whose mask entry equals mask_value, preserving their order. */
static bool
select_samples (const TwDataset *dataset, const TwSamples *samples, const bool *mask, bool mask_value,
                TwSamples *subset, GError **error)
{
  const int64_t *const dims = dataset->shape.dims;
  const int64_t size = tw_shape_size (&dataset->shape);

  for (int64_t i = 0; i < samples->count; i++)
    subset->count += mask[i] == mask_value;
  if (samples->variable_size_images != NULL)
    subset->variable_size_images = g_ptr_array_new_with_free_func ((GDestroyNotify) tw_tensor_unref);
  else if ((subset->images = tw_tensor_new (dataset->dtype, TW_SHAPE (subset->count, dims[0], dims[1], dims[2]), error))
           == NULL)
    return false;
  if ((subset->labels = tw_tensor_new (TW_INT32, TW_SHAPE (subset->count), error)) == NULL)
    return false;

  for (int64_t i = 0, next = 0; i < samples->count; i++)
    {
      if (mask[i] != mask_value)
        continue;
      if (samples->variable_size_images != NULL)
        g_ptr_array_add (subset->variable_size_images, tw_samples_get_image (samples, i));
      else
        tw_tensor_copy_elements (subset->images, next * size, samples->images, i * size, size);
      tw_tensor_copy_elements (subset->labels, next++, samples->labels, i, 1);
    }
  return true;
}

TwDataset *
tw_dataset_partition (const TwDataset *dataset, const bool *is_test, GError **error)
{
  const TwSamples *const samples = &dataset->train;
  int64_t test_count = 0;

  for (int64_t i = 0; i < samples->count; i++)
    test_count += is_test[i];
  if (test_count == 0 || test_count == samples->count)
    return tw_dataset_ref (dataset);

  g_auto (TwSamples) train = {};
  g_auto (TwSamples) test = {};
  if (!select_samples (dataset, samples, is_test, false, &train, error)
      || !select_samples (dataset, samples, is_test, true, &test, error))
    return NULL;
  return derive_dataset (dataset, &train, &test, dataset->class_names, error);
}

static bool
subsample_split (const TwDataset *dataset, const TwSamples *samples, double fraction, TwSamples *subset, GError **error)
{
  g_autofree int64_t *order = g_new (int64_t, samples->count);
  g_autofree bool *is_selected = g_new0 (bool, samples->count);
  TwRandom random = tw_random_init (0, "thinning", 0);

  tw_random_fill_permutation (&random, order, samples->count);
  for (int64_t i = 0; i < MAX ((int64_t) (fraction * (double) samples->count), 1); i++)
    is_selected[order[i]] = true;
  return select_samples (dataset, samples, is_selected, true, subset, error);
}

TwDataset *
tw_dataset_subsample (const TwDataset *dataset, double fraction, GError **error)
{
  g_auto (TwSamples) train = {};
  g_auto (TwSamples) test = {};

  if (fraction >= 1)
    return tw_dataset_ref (dataset);
  if (!subsample_split (dataset, &dataset->train, fraction, &train, error)
      || (dataset->has_test_split && !subsample_split (dataset, &dataset->test, fraction, &test, error)))
    return NULL;
  return derive_dataset (dataset, &train, &test, dataset->class_names, error);
}

bool
tw_dataset_has_class_names (const TwDataset *dataset)
{
  for (int i = 0; i < dataset->class_count; i++)
    if (!g_ascii_string_to_signed (dataset->class_names[i], 10, 0, G_MAXINT32, NULL, NULL))
      return true;
  return false;
}

static bool
relabel_samples (const TwSamples *samples, const int32_t *new_labels, TwSamples *result, GError **error)
{
  *result = tw_samples_shallow_copy (samples);
  if (!tw_tensor_make_writable (&result->labels, error))
    return false;
  for (int64_t i = 0; i < samples->count; i++)
    ((int32_t *) result->labels->data)[i] = new_labels[tw_samples_get_label (samples, i)];
  return true;
}

TwDataset *
tw_dataset_relabel (const TwDataset *dataset, const int32_t *new_labels, char **class_names, GError **error)
{
  g_auto (TwSamples) train = {};
  g_auto (TwSamples) test = {};

  if (!relabel_samples (&dataset->train, new_labels, &train, error)
      || (dataset->has_test_split && !relabel_samples (&dataset->test, new_labels, &test, error)))
    return NULL;
  return derive_dataset (dataset, &train, &test, class_names, error);
}

TwPreprocessing
tw_dataset_resolve_preprocessing (const TwDataset *dataset, const TwPreprocessing *preprocessing)
{
  const int64_t sample_count = MIN (dataset->train.count, INVERT_SAMPLE_COUNT);
  TwPreprocessing resolved = *preprocessing;
  int64_t dark_on_light_count = 0;

  if (preprocessing->invert != TW_INVERT_AUTO || dataset->dtype != TW_UINT8
      || dataset->train.variable_size_images != NULL)
    return resolved;
  for (int64_t i = 0; i < sample_count; i++)
    {
      g_autoptr (TwTensor) image = tw_samples_get_image (&dataset->train, i * dataset->train.count / sample_count);

      dark_on_light_count += tw_image_is_dark_on_light (image);
    }
  resolved.invert = 2 * dark_on_light_count > sample_count ? TW_INVERT_ALWAYS : TW_INVERT_NEVER;
  return resolved;
}

typedef struct
{
  const TwPreprocessing *preprocessing;
  TwShape target_shape;
  const TwSamples *source;
  TwTensor *destination;
  TwPreprocessingFlags *adjustments; /* one per work range */
  GError **errors;                   /* one per work range */
} ResizeJob;

static void
resize_range (const void *job, TwWorkRange range)
{
  const ResizeJob *const resize_job = job;

  for (int64_t i = range.first; i < range.end; i++)
    {
      TwPreprocessingFlags adjustments = TW_ADJUSTED_NONE;
      g_autoptr (TwTensor) image = tw_samples_get_image (resize_job->source, i);
      g_autoptr (TwTensor) resized = tw_preprocessing_resize (
          resize_job->preprocessing, image, &resize_job->target_shape, &adjustments, &resize_job->errors[range.index]);

      if (resized == NULL)
        return;
      resize_job->adjustments[range.index] |= adjustments;
      tw_tensor_copy_elements (resize_job->destination, i * resized->size, resized, 0, resized->size);
    }
}

/* Most data already matches its network's input, which avoids a second copy. */
static bool
can_skip_resize (const TwPreprocessing *preprocessing, const TwShape *target_shape, const TwSamples *samples)
{
  const int64_t *const dims = target_shape->dims;
  const bool loses_color = preprocessing->resize_mode == TW_RESIZE_DIGIT && dims[2] != 1;

  if (samples->variable_size_images == NULL && samples->images->dtype != TW_UINT8)
    return true;
  return samples->variable_size_images == NULL && preprocessing->invert == TW_INVERT_NEVER && !loses_color
         && tw_shape_equal (&samples->images->shape, &TW_SHAPE (samples->count, dims[0], dims[1], dims[2]));
}

static bool
resize_samples (ResizeJob resize_job, TwSamples *resized, TwPreprocessingFlags *adjustments, GError **error)
{
  const int64_t count = resize_job.source->count;
  const int64_t *const dims = resize_job.target_shape.dims;
  const TwShape shape = TW_SHAPE (count, dims[0], dims[1], dims[2]);

  if (can_skip_resize (resize_job.preprocessing, &resize_job.target_shape, resize_job.source))
    {
      *resized = (TwSamples) { count, tw_tensor_new_view (resize_job.source->images, 0, shape),
                               tw_tensor_ref (resize_job.source->labels) };
      return true;
    }
  resize_job.destination = tw_tensor_new (TW_UINT8, shape, error);
  *resized = (TwSamples) { count, resize_job.destination, tw_tensor_ref (resize_job.source->labels) };
  if (resize_job.destination == NULL)
    return false;

  const int range_count =
      tw_cpu_count_ranges (tw_cpu_count_cores (), count, RESIZE_COST * tw_shape_size (&resize_job.target_shape));
  g_autofree TwPreprocessingFlags *range_adjustments = resize_job.adjustments =
      g_new0 (TwPreprocessingFlags, range_count);
  g_autofree GError **errors = resize_job.errors = g_new0 (GError *, range_count);
  bool succeeded = true;

  tw_cpu_parallel_for (range_count, count, resize_range, &resize_job);
  for (int i = 0; i < range_count; i++)
    {
      *adjustments |= range_adjustments[i];
      if (errors[i] != NULL)
        g_propagate_error (succeeded ? error : NULL, errors[i]);
      succeeded = succeeded && errors[i] == NULL;
    }
  return succeeded;
}

static bool
find_target_shape (const TwDataset *dataset, const TwShape *input, TwShape *target_shape, GError **error)
{
  return dataset->dtype == TW_UINT8 ? tw_preprocessing_find_shape (input, &dataset->shape, target_shape, error)
                                    : tw_preprocessing_find_float_shape (input, &dataset->shape, target_shape, error);
}

bool
tw_dataset_is_compatible (const TwDataset *dataset, const TwShape *input)
{
  TwShape target_shape;

  return find_target_shape (dataset, input, &target_shape, NULL);
}

TwDataset *
tw_dataset_resize (const TwDataset *dataset, const TwPreprocessing *preprocessing, const TwShape *input,
                   TwPreprocessingFlags *adjustments, GError **error)
{
  const TwPreprocessing resolved = tw_dataset_resolve_preprocessing (dataset, preprocessing);
  TwPreprocessingFlags unused_adjustments = TW_ADJUSTED_NONE;
  g_auto (TwSamples) train = {};
  g_auto (TwSamples) test = {};
  TwShape target_shape;

  if (adjustments == NULL)
    adjustments = &unused_adjustments;
  *adjustments = TW_ADJUSTED_NONE;
  if (!find_target_shape (dataset, input, &target_shape, error)
      || !resize_samples ((ResizeJob) { &resolved, target_shape, &dataset->train }, &train, adjustments, error)
      || (dataset->has_test_split
          && !resize_samples ((ResizeJob) { &resolved, target_shape, &dataset->test }, &test, adjustments, error)))
    return NULL;
  return derive_dataset (dataset, &train, &test, dataset->class_names, error);
}
