/* The dataset copy embedded in a lesson, for computers without the original. Images are stored at the size of the
 * network's input, which makes them small without changing what the network receives. */
#include "engine/core/number-text.h"
#include "engine/datasets/catalog.h"
#include "engine/datasets/dataset-transforms.h"
#include "engine/datasets/reader.h"
#include "engine/datasets/split.h"
#include "engine/document/lesson-scenes.h"
#include "engine/lessons/serializers.h"
#include "engine/lowering/network.h"
#include "engine/model/lesson-tensors.h"

bool
tw_lesson_needs_data (const TwLowering *lowering, const TwDataset *dataset)
{
  const TwOutput input = lowering->signature.input;

  return input.node != NULL && g_strcmp0 (dataset->source, TW_SOURCE_DIGITS) != 0
         && tw_dataset_is_compatible (dataset, &lowering->signature.input_shape);
}

static int64_t
count_samples (const TwDataset *dataset)
{
  return dataset->train.count + (dataset->has_test_split ? dataset->test.count : 0);
}

static TwDataset *
create_reduced_copy (const TwLowering *lowering, const TwDataset *dataset, GError **error)
{
  const TwShape *const input = &lowering->signature.input_shape;
  TwShape sample_shape = dataset->shape;
  TwPreprocessing preprocessing;

  if (!tw_preprocessing_from_json (json_object_get (lowering->document->settings, "preprocessing"), &preprocessing,
                                   error)
      || (dataset->dtype == TW_UINT8 && !tw_preprocessing_find_shape (input, &dataset->shape, &sample_shape, error)))
    return NULL;

  const double bytes = (double) count_samples (dataset) * tw_shape_estimate_size (&sample_shape)
                       * (double) tw_dtype_size (dataset->dtype);
  /* Resizing changes the samples' IDs, so the copy carries the split of the original. */
  g_autoptr (TwDataset) split = tw_dataset_split (dataset, lowering->document, error);
  g_autoptr (TwDataset) subset =
      split != NULL ? tw_dataset_subsample (split, TW_LESSON_DATA_BYTES / bytes, error) : NULL;
  if (subset == NULL || subset->dtype != TW_UINT8)
    return g_steal_pointer (&subset);

  g_autoptr (TwDataset) resized = tw_dataset_resize (subset, &preprocessing, input, NULL, error);
  if (resized == NULL || preprocessing.invert != TW_INVERT_ALWAYS)
    return g_steal_pointer (&resized);

  /* The copy is preprocessed again when it is used, so the inversion is undone here. The other stages then have no
   * effect. */
  return tw_dataset_resize (resized, &(TwPreprocessing) { TW_RESIZE_STRETCH, .invert = TW_INVERT_ALWAYS }, input, NULL,
                            error);
}

static bool
write_samples (json_t *json, const char *key, const TwSamples *samples, GHashTable *attachments, GError **error)
{
  g_autoptr (json_t) images = tw_scene_tensor_write (samples->images, attachments, error);
  g_autoptr (json_t) labels = images != NULL ? tw_scene_tensor_write (samples->labels, attachments, error) : NULL;

  return labels != NULL
         && json_object_set_new (json, key, json_pack ("{sO sO}", "samples", images, "labels", labels)) == 0;
}

json_t *
tw_lesson_data_write (const TwLowering *lowering, const TwDataset *dataset, GHashTable *attachments, GError **error)
{
  g_autoptr (TwDataset) copy = create_reduced_copy (lowering, dataset, error);

  if (copy == NULL)
    return NULL;

  json_t *classes = json_array ();
  for (int i = 0; i < copy->class_count; i++)
    json_array_append_new (classes, tw_json_from_text (copy->class_names[i]));

  g_autofree char *name = g_filename_display_basename (dataset->source);
  g_autoptr (json_t) json =
      json_pack ("{ss so sI sI so}", "name", name, "title", tw_json_from_text (copy->title), "count",
                 (json_int_t) count_samples (copy), "of", (json_int_t) count_samples (dataset), "classes", classes);
  if (!write_samples (json, "train", &copy->train, attachments, error)
      || (copy->has_test_split && !write_samples (json, "test", &copy->test, attachments, error)))
    return NULL;
  return g_steal_pointer (&json);
}

/* Matches by the source's basename, which does not change when the data is moved. */
const json_t *
tw_lesson_data_find (const TwDocument *document)
{
  g_autofree char *source = tw_document_get_source (document);
  g_autofree char *name = g_filename_display_basename (source);

  for (int i = 0; i < tw_document_count_scenes (document); i++)
    {
      const json_t *const json = json_object_get (tw_document_get_scene (document, i), "data");

      if (g_strcmp0 (json_string_value (json_object_get (json, "name")), name) == 0)
        return json;
    }
  return NULL;
}

static const char *
get_title (const json_t *json)
{
  const char *const title = json_string_value (json_object_get (json, "title"));

  return title != NULL ? title : json_string_value (json_object_get (json, "name"));
}

char *
tw_lesson_data_describe (const json_t *json)
{
  const int64_t count = json_integer_value (json_object_get (json, "count"));
  const int64_t total_count = json_integer_value (json_object_get (json, "of"));

  if (count >= total_count)
    return g_strdup_printf (_ ("The lesson includes a copy of “%s”, so that it plays on any computer."),
                            get_title (json));
  return g_strdup_printf (_ ("The lesson includes %s of the %s samples of “%s”. On a computer without the rest, "
                             "batches and test results differ."),
                          tw_format_count (count).text, tw_format_count (total_count).text, get_title (json));
}

static bool
read_samples (const json_t *json, TwSamples *samples, GHashTable *attachments, GError **error)
{
  if (json_object_get (json, "samples") == NULL || json_object_get (json, "labels") == NULL)
    {
      tw_lesson_fail_key (error, "data");
      return false;
    }

  g_autoptr (TwTensor) images = tw_scene_tensor_read (json_object_get (json, "samples"), attachments, error);
  g_autoptr (TwTensor) labels =
      images != NULL ? tw_scene_tensor_read (json_object_get (json, "labels"), attachments, error) : NULL;
  return labels != NULL && tw_samples_init (samples, images, "samples", labels, "labels", error);
}

TwDataset *
tw_lesson_data_read (const TwDocument *document, GHashTable *attachments, GError **error)
{
  const json_t *const json = tw_lesson_data_find (document);
  const json_t *const classes = json_object_get (json, "classes");
  const json_t *const test_json = json_object_get (json, "test");
  g_autofree const char **names = g_new0 (const char *, json_array_size (classes) + 1);
  g_auto (TwSamples) train = {};
  g_auto (TwSamples) test = {};

  if (json == NULL || !read_samples (json_object_get (json, "train"), &train, attachments, error)
      || (test_json != NULL && !read_samples (test_json, &test, attachments, error)))
    return NULL;
  if (test_json != NULL && test.images->dtype != train.images->dtype)
    {
      tw_lesson_fail_key (error, "data");
      return NULL;
    }
  for (size_t i = 0; i < MIN (json_array_size (classes), TW_MAX_CLASSES); i++)
    names[i] = json_string_value (json_array_get (classes, i));

  TwDataset *dataset = tw_dataset_new (get_title (json), &train, &test, names, error);
  if (dataset != NULL)
    {
      dataset->source = tw_document_get_source (document);
      dataset->warning = tw_lesson_data_describe (json);
    }
  return dataset;
}
