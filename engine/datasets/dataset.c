/* Labeled samples for training and testing, independent of the file format. */
#include "engine/datasets/dataset.h"

#include "engine/core/tensor-elements.h"
#include "engine/datasets/reader.h"
#include "engine/io/file.h"

#include <stdlib.h>

void
tw_progress_monitor_report (const TwProgressMonitor *monitor, double fraction)
{
  if (monitor != NULL && monitor->progress != NULL)
    monitor->progress (fraction, monitor->data);
}

bool
tw_progress_monitor_check (const TwProgressMonitor *monitor, GError **error)
{
  return monitor == NULL || !g_cancellable_is_cancelled (monitor->cancellable)
         || tw_fail (error, TW_ERROR_CANCELLED, _ ("Loading the dataset was canceled."));
}

static bool
check_images (const TwTensor *images, GError **error)
{
  if ((images->dtype != TW_UINT8 && images->dtype != TW_FLOAT32) || images->shape.rank < 3 || images->shape.rank > 4)
    return tw_fail (
        error, TW_ERROR_INVALID_ARGUMENT,
        _ ("Images must be uint8 or float32, with a count, a height and a width, but this is %s of shape %s."),
        tw_dtype_name (images->dtype), tw_shape_format (&images->shape).text);
  if (images->shape.rank == 4 && images->shape.dims[3] != 1 && images->shape.dims[3] != 3)
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
                    _ ("Images must have 1 or 3 channels, but this has the shape %s."),
                    tw_shape_format (&images->shape).text);
  return images->size > 0 || tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("The dataset contains no images."));
}

static bool
check_labels (const TwTensor *labels, int64_t count, GError **error)
{
  if (!tw_dtype_in (labels->dtype, TW_INTEGERS) || labels->shape.rank != 1)
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
                    _ ("Labels must be a list of integers, but this is %s of shape %s."), tw_dtype_name (labels->dtype),
                    tw_shape_format (&labels->shape).text);
  if (labels->size != count)
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
                    _ ("The number of labels is %lld, but the number of images is %lld."), (long long) labels->size,
                    (long long) count);
  for (int64_t i = 0; i < count; i++)
    {
      const int64_t label = tw_tensor_get_integer (labels, i);

      if (label < 0 || label >= TW_MAX_CLASSES)
        return tw_fail (error, TW_ERROR_OUT_OF_RANGE,
                        _ ("Sample %lld has the label %lld. Labels must be from 0 to %d."), (long long) i,
                        (long long) label, TW_MAX_CLASSES - 1);
    }
  return true;
}

bool
tw_samples_init (TwSamples *samples, const TwTensor *images, const char *images_name, const TwTensor *labels,
                 const char *labels_name, GError **error)
{
  const int64_t *dims = images->shape.dims;

  if (!check_images (images, error))
    {
      tw_error_prefix_path (error, images_name);
      return false;
    }
  if (!check_labels (labels, dims[0], error))
    {
      tw_error_prefix_path (error, labels_name);
      return false;
    }
  samples->count = dims[0];
  samples->images =
      tw_tensor_new_view (images, 0, TW_SHAPE (dims[0], dims[1], dims[2], images->shape.rank == 4 ? dims[3] : 1));
  samples->labels = tw_tensor_cast (labels, TW_INT32, error);
  return samples->labels != NULL;
}

void
tw_samples_clear (TwSamples *samples)
{
  g_clear_pointer (&samples->images, tw_tensor_unref);
  g_clear_pointer (&samples->labels, tw_tensor_unref);
  g_clear_pointer (&samples->variable_size_images, g_ptr_array_unref);
  g_clear_pointer (&samples->ids, g_array_unref);
}

TwSamples
tw_samples_shallow_copy (const TwSamples *samples)
{
  return (TwSamples) {
    .count = samples->count,
    .images = samples->variable_size_images == NULL ? tw_tensor_ref (samples->images) : NULL,
    .labels = tw_tensor_ref (samples->labels),
    .variable_size_images =
        samples->variable_size_images != NULL ? g_ptr_array_ref (samples->variable_size_images) : NULL,
    .ids = samples->ids != NULL ? g_array_ref (samples->ids) : NULL,
  };
}

static int
compare_sizes (const void *a, const void *b)
{
  return (*(const int64_t *) a > *(const int64_t *) b) - (*(const int64_t *) a < *(const int64_t *) b);
}

/* For variable-size images: the median height and width, and the maximum channel count. */
static TwShape
get_sample_shape (const TwSamples *samples)
{
  if (samples->variable_size_images == NULL)
    return TW_SHAPE (samples->images->shape.dims[1], samples->images->shape.dims[2], samples->images->shape.dims[3]);

  g_autofree int64_t *dims = g_new (int64_t, samples->count);
  TwShape shape = tw_shape_from_rank (3);
  for (int axis = 0; axis < 3; axis++)
    {
      for (int64_t i = 0; i < samples->count; i++)
        dims[i] = ((const TwTensor *) samples->variable_size_images->pdata[i])->shape.dims[axis];
      qsort (dims, (size_t) samples->count, sizeof *dims, compare_sizes);
      shape.dims[axis] = dims[axis < 2 ? samples->count / 2 : samples->count - 1];
    }
  return shape;
}

TwTensor *
tw_samples_get_image (const TwSamples *samples, int64_t index)
{
  if (samples->variable_size_images != NULL)
    return tw_tensor_ref (samples->variable_size_images->pdata[index]);

  const TwShape shape = get_sample_shape (samples);
  return tw_tensor_new_view (samples->images, index * tw_shape_size (&shape), shape);
}

uint64_t
tw_compute_sample_id (const void *content, size_t size)
{
  g_autoptr (GChecksum) checksum = g_checksum_new (G_CHECKSUM_MD5);
  uint64_t digest[2];
  size_t digest_size = sizeof digest;

  g_checksum_update (checksum, content, (gssize) size);
  g_checksum_get_digest (checksum, (guint8 *) digest, &digest_size);
  return GUINT64_FROM_LE (digest[0]);
}

GArray *
tw_samples_get_ids (const TwSamples *samples)
{
  if (samples->ids != NULL)
    return g_array_ref (samples->ids);

  GArray *ids = g_array_sized_new (FALSE, FALSE, sizeof (uint64_t), samples->count);
  for (int64_t i = 0; i < samples->count; i++)
    {
      g_autoptr (TwTensor) sample = tw_samples_get_image (samples, i);
      const uint64_t id = tw_compute_sample_id (sample->data, sample->size * tw_dtype_size (sample->dtype));

      g_array_append_val (ids, id);
    }
  return ids;
}

static void
clear_skipped (void *data)
{
  TwSkippedEntry *const skipped = data;

  g_free (skipped->name);
  g_free (skipped->reason);
}

GArray *
tw_skipped_new (void)
{
  GArray *skipped = g_array_new (FALSE, FALSE, sizeof (TwSkippedEntry));

  g_array_set_clear_func (skipped, clear_skipped);
  return skipped;
}

void
tw_skipped_add (GArray *skipped, const char *name, const char *reason)
{
  const TwSkippedEntry entry = { g_filename_display_name (name), g_strdup (reason) };

  g_array_append_val (skipped, entry);
}

void
tw_dataset_add_warning (TwDataset *dataset, const char *format, ...)
{
  g_autofree char *previous = dataset->warning;
  GString *warning = g_string_new (previous);
  va_list arguments;

  if (previous != NULL)
    g_string_append_c (warning, '\n');
  va_start (arguments, format);
  g_string_append_vprintf (warning, format, arguments);
  va_end (arguments);
  dataset->warning = g_string_free (warning, FALSE);
}

static int
count_classes (const TwSamples *samples)
{
  int count = 0;

  for (int64_t i = 0; i < samples->count; i++)
    count = MAX (count, tw_samples_get_label (samples, i) + 1);
  return count;
}

TwDataset *
tw_dataset_new (const char *title, const TwSamples *train, const TwSamples *test, const char *const *class_names,
                GError **error)
{
  const TwSamples *const train_split = train->count > 0 || test == NULL ? train : test;
  const TwSamples *const test_split = test != NULL && test->count > 0 ? test : train;
  const TwShape train_shape = get_sample_shape (train_split);
  const TwShape test_shape = get_sample_shape (test_split);

  if (train_split->variable_size_images == NULL && !tw_shape_equal (&train_shape, &test_shape))
    {
      tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("%s: The training images are %s, but the test images are %s."),
               title, tw_shape_format_label (&train_shape, 0).text, tw_shape_format_label (&test_shape, 0).text);
      return NULL;
    }

  const int name_count = class_names != NULL ? (int) g_strv_length ((char **) class_names) : 0;
  const int train_class_count = count_classes (train_split);
  const int test_class_count = count_classes (test_split);
  const int class_count = MAX (name_count, MAX (train_class_count, test_class_count));
  TwDataset *dataset = g_atomic_rc_box_new (TwDataset);

  *dataset = (TwDataset) {
    .title = g_strdup (title),
    .train = tw_samples_shallow_copy (train_split),
    .test = tw_samples_shallow_copy (test_split),
    .has_test_split = train_split != test_split,
    .dtype = train_split->variable_size_images != NULL ? TW_UINT8 : train_split->images->dtype,
    .shape = train_shape,
    .class_count = class_count,
    .class_names = g_new0 (char *, class_count + 1),
    .skipped = tw_skipped_new (),
  };
  for (int i = 0; i < class_count; i++)
    dataset->class_names[i] = i < name_count ? g_strdup (class_names[i]) : g_strdup_printf ("%d", i);
  return dataset;
}

static void
clear_dataset (void *data)
{
  TwDataset *dataset = data;

  g_free (dataset->title);
  tw_samples_clear (&dataset->train);
  tw_samples_clear (&dataset->test);
  g_strfreev (dataset->class_names);
  g_strfreev (dataset->column_names);
  g_free (dataset->label_column);
  g_array_unref (dataset->skipped);
  g_free (dataset->source);
  g_free (dataset->warning);
}

TwDataset *
tw_dataset_ref (const TwDataset *dataset)
{
  return g_atomic_rc_box_acquire ((TwDataset *) dataset);
}

void
tw_dataset_unref (TwDataset *dataset)
{
  if (dataset != NULL)
    g_atomic_rc_box_release_full (dataset, clear_dataset);
}
