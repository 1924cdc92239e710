/* Reads settings from a model file's metadata, as written by Tensorwalk, Ultralytics and Windows ML. */
#include "engine/datasets/class-names.h"
#include "engine/evidence/sources.h"

#include <string.h>

/* Returns "" if the model has no property named key. */
static const char *
get_property (const TwModel *model, const char *key)
{
  const char *const value = json_string_value (json_object_get (model->metadata, key));

  return value != NULL ? value : "";
}

static bool
has_property_value (const TwModel *model, const char *key, const char *value)
{
  return g_ascii_strcasecmp (get_property (model, key), value) == 0;
}

json_t *
tw_evidence_read_exported_settings (const TwModel *model)
{
  const char *const text = get_property (model, TW_SETTINGS_METADATA_KEY);
  g_autoptr (json_t) settings = tw_json_parse (text, strlen (text), NULL);

  return json_is_object (settings) ? g_steal_pointer (&settings) : NULL;
}

json_t *
tw_evidence_read_metadata_classes (const TwEvidenceSubject *subject)
{
  for (const char *const *key = TW_NAMES ("names", "class_names", "classes", "labels", "id2label"); *key != NULL; key++)
    {
      const char *const text = get_property (subject->model, *key);
      g_autoptr (json_t) class_table = tw_class_names_parse (text, strlen (text), NULL);

      if (class_table != NULL && (int64_t) tw_class_names_get_count (class_table) == subject->class_count)
        return g_steal_pointer (&class_table);
    }
  return NULL;
}

/* Windows ML's range is 0 to 255 unless Image.NominalPixelRange gives another. */
static bool
read_windows_ml_preprocessing (const TwModel *model, TwPreprocessing *preprocessing)
{
  static const struct
  {
    const char *name;
    double minimum, maximum;
  } ranges[] = {
    { "NominalRange_0_255", 0, 255 },
    { "Normalized_0_1", 0, 1 },
    { "Normalized_1_1", -1, 1 },
    { "NominalRange_16_235", 16, 235 },
  };
  const char *const pixel_format = get_property (model, "image.bitmappixelformat");
  const char *range_name = get_property (model, "image.nominalpixelrange");

  if (range_name[0] == '\0' && pixel_format[0] != '\0')
    range_name = ranges[0].name;
  for (size_t i = 0; i < G_N_ELEMENTS (ranges); i++)
    if (g_ascii_strcasecmp (range_name, ranges[i].name) == 0)
      {
        const double span = ranges[i].maximum - ranges[i].minimum;
        const bool is_normalized = ranges[i].maximum == 1;

        *preprocessing = TW_PREPROCESSING_DEFAULT;
        preprocessing->channels = g_ascii_strncasecmp (pixel_format, "bgr", 3) == 0 ? TW_CHANNELS_BGR : TW_CHANNELS_RGB;
        preprocessing->scale = (is_normalized ? 1 : span) / 255;
        for (int channel = 0; channel < 3; channel++)
          {
            preprocessing->stddev[channel] = is_normalized ? 1 / span : 1;
            preprocessing->mean[channel] = 0 - ranges[i].minimum * preprocessing->stddev[channel];
          }
        return true;
      }
  return false;
}

bool
tw_evidence_read_metadata_preprocessing (const TwEvidenceSubject *subject, TwPreprocessing *preprocessing)
{
  if (read_windows_ml_preprocessing (subject->model, preprocessing))
    return true;
  if (!has_property_value (subject->model, "task", "classify") || get_property (subject->model, "names")[0] == '\0')
    return false;

  /* Ultralytics' classifiers take the center of the image, from 0 to 1. */
  *preprocessing = TW_PREPROCESSING_DEFAULT;
  preprocessing->resize_mode = TW_RESIZE_CROP;
  return true;
}
