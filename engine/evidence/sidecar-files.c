/* Evidence in the files beside a model: class lists, and the configurations of Hugging Face Transformers and timm. A
 * directory may hold several models, so a file counts only if its class count and image size are the model's. */
#include "engine/datasets/class-names.h"
#include "engine/evidence/sources.h"
#include "engine/io/file.h"

#include <string.h>

/* The value of Pillow's Image.BICUBIC. */
constexpr int RESAMPLE_BICUBIC = 3;
/* From this size on, ConvNeXt's image processor stretches the image and ignores crop_pct. */
constexpr int CONVNEXT_STRETCH_SIZE = 384;

/* Takes ownership of error. Several readers may fail on one file, which produces only one warning. */
static void
add_warning (const TwEvidenceSubject *subject, GError *error)
{
  GPtrArray *const warnings = subject->model->warnings;
  g_autofree char *warning = g_strdup_printf (_ ("A file beside the model was ignored. %s"), error->message);

  if (!g_ptr_array_find_with_equal_func (warnings, warning, g_str_equal, NULL))
    g_ptr_array_add (warnings, g_steal_pointer (&warning));
  g_error_free (error);
}

/* Returns the path of the regular file named name beside the model, or NULL. Free with g_free(). */
static char *
find_sidecar (const TwEvidenceSubject *subject, const char *name)
{
  const bool is_directory = g_file_test (subject->path, G_FILE_TEST_IS_DIR);
  g_autofree char *directory = is_directory ? g_strdup (subject->path) : g_path_get_dirname (subject->path);
  g_autofree char *path = g_build_filename (directory, name, NULL);
  GError *error = NULL;

  if (!g_file_test (path, G_FILE_TEST_IS_REGULAR))
    return NULL;
  if (is_directory ? tw_file_is_in_directory (directory, path) : tw_file_is_in_model_directory (subject->path, path))
    return g_steal_pointer (&path);
  tw_fail (&error, TW_ERROR_PERMISSION_DENIED, _ ("This is a symbolic link to a file outside the model’s directory."));
  tw_error_prefix_path (&error, path);
  add_warning (subject, error);
  return NULL;
}

static json_t *
read_json_sidecar (const TwEvidenceSubject *subject, const char *name)
{
  g_autofree char *path = find_sidecar (subject, name);
  g_autoptr (GBytes) bytes = path != NULL ? tw_file_read (path, NULL) : NULL;
  GError *error = NULL;
  size_t length = 0;

  if (bytes == NULL)
    return NULL;

  const char *const text = tw_bytes_get_text (bytes, &length);
  json_t *json = tw_json_parse (text, length, &error);
  if (json == NULL)
    {
      tw_error_prefix_path (&error, path);
      add_warning (subject, error);
    }
  return json;
}

static json_t *
read_class_sidecar (const TwEvidenceSubject *subject, const char *name)
{
  g_autofree char *path = find_sidecar (subject, name);
  GError *error = NULL;
  g_autoptr (json_t) class_table = path != NULL ? tw_class_names_read (path, &error) : NULL;

  if (error != NULL)
    add_warning (subject, error);
  return (int64_t) tw_class_names_get_count (class_table) == subject->class_count ? g_steal_pointer (&class_table)
                                                                                  : NULL;
}

static json_t *
read_config_classes (const TwEvidenceSubject *subject)
{
  g_autoptr (json_t) config = read_json_sidecar (subject, "config.json");
  g_autoptr (json_t) class_table = config != NULL ? tw_class_names_from_json (config, NULL) : NULL;
  const char *const first_name = json_string_value (json_array_get (json_object_get (class_table, "classes"), 0));

  /* Transformers writes LABEL_0, LABEL_1 and so on for a model that has no names. */
  if ((int64_t) tw_class_names_get_count (class_table) != subject->class_count
      || g_strcmp0 (first_name, "LABEL_0") == 0)
    return NULL;
  return g_steal_pointer (&class_table);
}

json_t *
tw_evidence_read_sidecar_classes (const TwEvidenceSubject *subject)
{
  static const char *const names[] = { "labels.txt",  "classes.txt",  "class_names.txt",   "synset.txt",
                                       "labels.json", "classes.json", "class_indices.json" };
  g_autofree char *stem = g_path_get_basename (subject->path);
  char *const extension = strrchr (stem, '.');

  if (subject->class_count <= 0)
    return NULL;
  if (extension != NULL)
    *extension = '\0';

  g_autofree char *model_specific_name = g_strconcat (stem, ".labels.txt", NULL);
  json_t *class_table = read_class_sidecar (subject, model_specific_name);
  for (size_t i = 0; class_table == NULL && i < G_N_ELEMENTS (names); i++)
    class_table = read_class_sidecar (subject, names[i]);
  return class_table != NULL ? class_table : read_config_classes (subject);
}

/* Whether config.json, which may be NULL, states a class count that is not the model's. */
static bool
describes_other_classifier (const TwEvidenceSubject *subject, const json_t *config)
{
  const json_t *const id2label = json_object_get (config, "id2label");
  const int64_t class_count = id2label != NULL ? (int64_t) json_object_size (id2label)
                                               : json_integer_value (json_object_get (config, "num_classes"));
  const bool is_single_logit = class_count == 1 && subject->class_count == 2;

  return class_count > 0 && subject->class_count > 0 && class_count != subject->class_count && !is_single_logit;
}

/* height is 0 if a configuration states none. */
static bool
matches_input_height (const TwEvidenceSubject *subject, double height)
{
  const TwShape *const shape = &subject->lowering->signature.input_shape;

  return height <= 0 || shape->rank != 4 || shape->dims[1] == TW_UNKNOWN || (double) shape->dims[1] == height;
}

/* Transformers gives a size as a number, as {"shortest_edge": n} or as {"height": h, "width": w}. 0 if it is absent. */
static double
get_height (const json_t *size)
{
  const json_t *const shortest_edge = json_object_get (size, "shortest_edge");

  if (!json_is_object (size))
    return json_number_value (size);
  return json_number_value (json_is_number (shortest_edge) ? shortest_edge : json_object_get (size, "height"));
}

/* Returns the "preprocessing" setting for a preprocessor_config.json, or NULL if it is not for this model. */
static json_t *
convert_image_processor (const TwEvidenceSubject *subject, const json_t *processor)
{
  const double resize_height = get_height (json_object_get (processor, "size"));
  const double crop_height = get_height (json_object_get (processor, "crop_size"));
  const bool crops = crop_height > 0 && !json_is_false (json_object_get (processor, "do_center_crop"));
  const bool normalizes = !json_is_false (json_object_get (processor, "do_normalize"));
  double crop_fraction =
      resize_height < CONVNEXT_STRETCH_SIZE ? json_number_value (json_object_get (processor, "crop_pct")) : 0;

  if ((resize_height <= 0 && json_object_get (processor, "image_mean") == NULL)
      || !matches_input_height (subject, crops ? crop_height : resize_height))
    return NULL;
  if (crops)
    crop_fraction = resize_height > crop_height ? crop_height / resize_height : 1;

  json_t *setting = json_pack (
      "{ss ss sO* sO* sO*}", "interpolation",
      json_integer_value (json_object_get (processor, "resample")) == RESAMPLE_BICUBIC ? "bicubic" : "bilinear",
      "channels", json_is_true (json_object_get (processor, "do_flip_channel_order")) ? "bgr" : "rgb", "scale",
      json_object_get (processor, "rescale_factor"), "mean",
      normalizes ? json_object_get (processor, "image_mean") : NULL, "deviation",
      normalizes ? json_object_get (processor, "image_std") : NULL);
  if (json_is_false (json_object_get (processor, "do_rescale")))
    json_object_set_new (setting, "scale", json_integer (1));
  if (crop_fraction > 0)
    json_object_update_new (setting, json_pack ("{ss sf}", "fit", "crop", "crop_fraction", crop_fraction));
  return setting;
}

/* The same for timm's pretrained_cfg. */
static json_t *
convert_timm_config (const TwEvidenceSubject *subject, const json_t *config)
{
  const json_t *const input_size = json_object_get (config, "input_size");
  const bool is_bicubic = g_strcmp0 (json_string_value (json_object_get (config, "interpolation")), "bicubic") == 0;
  const bool stretches = g_strcmp0 (json_string_value (json_object_get (config, "crop_mode")), "squash") == 0;
  const bool is_size_fixed = json_is_true (json_object_get (config, "fixed_input_size"));

  /* Most of timm's models take any size, and are exported at other sizes than they were trained at. */
  if (json_object_get (config, "mean") == NULL
      || (is_size_fixed && !matches_input_height (subject, json_number_value (json_array_get (input_size, 1)))))
    return NULL;
  return json_pack ("{ss ss sO* sO* sO*}", "fit", stretches ? "stretch" : "crop", "interpolation",
                    is_bicubic ? "bicubic" : "bilinear", "crop_fraction",
                    stretches ? NULL : json_object_get (config, "crop_pct"), "mean", json_object_get (config, "mean"),
                    "deviation", json_object_get (config, "std"));
}

bool
tw_evidence_read_sidecar_preprocessing (const TwEvidenceSubject *subject, TwPreprocessing *preprocessing)
{
  g_autoptr (json_t) config = read_json_sidecar (subject, "config.json");

  if (describes_other_classifier (subject, config))
    return false;

  g_autoptr (json_t) processor = read_json_sidecar (subject, "preprocessor_config.json");
  g_autoptr (json_t) setting = convert_image_processor (subject, processor);
  GError *error = NULL;

  if (setting == NULL)
    setting = convert_timm_config (subject, json_object_get (config, "pretrained_cfg"));
  if (setting == NULL)
    return false;
  if (tw_preprocessing_from_json (setting, preprocessing, &error))
    return true;
  add_warning (subject, error);
  return false;
}
