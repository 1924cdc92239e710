/* Infers an imported model's preprocessing and class names from each source, in order of precedence. Only the last
 * source runs the model. */
#include "engine/datasets/class-names.h"
#include "engine/editing/edit.h"
#include "engine/evidence/sources.h"

/* The settings inferred so far. */
typedef struct
{
  bool has_preprocessing;
  TwPreprocessing preprocessing;
  json_t *class_table; /* owned; NULL until one is found */
} InferredSettings;

static bool
is_string_list (const json_t *json, size_t count)
{
  for (size_t i = 0; i < count; i++)
    if (!json_is_string (json_array_get (json, i)))
      return false;
  return count > 0 && json_array_size (json) == count;
}

/* Exported class names do not apply if the model was truncated at a layer with a different output size. */
static json_t *
get_exported_classes (const TwEvidenceSubject *subject, const json_t *exported)
{
  json_t *const names = json_object_get (exported, "classes");
  json_t *const ids = json_object_get (exported, "class_ids");
  const size_t count = subject->class_count > 0 ? (size_t) subject->class_count : json_array_size (names);

  if (!is_string_list (names, count))
    return NULL;
  return json_pack ("{sO sO*}", "classes", names, "class_ids", is_string_list (ids, count) ? ids : NULL);
}

static json_t *
find_declared_classes (const TwEvidenceSubject *subject, const json_t *exported)
{
  json_t *class_table = get_exported_classes (subject, exported);

  if (class_table == NULL)
    class_table = tw_evidence_read_metadata_classes (subject);
  if (class_table == NULL)
    class_table = tw_evidence_read_sidecar_classes (subject);
  return class_table;
}

/* exported is NULL unless Tensorwalk exported the model. If so, no input range is inferred from the graph. */
static bool
find_declared_preprocessing (const TwEvidenceSubject *subject, const json_t *exported, TwPreprocessing *preprocessing)
{
  const json_t *const setting = json_object_get (exported, "preprocessing");
  TwPreprocessingOrigin origin = TW_ORIGIN_DEFAULT;

  if (setting != NULL && tw_preprocessing_from_json (setting, preprocessing, NULL))
    origin = TW_ORIGIN_METADATA;
  else if (subject->input.node == NULL)
    return false;
  else
    {
      if (tw_evidence_read_metadata_preprocessing (subject, preprocessing))
        origin = TW_ORIGIN_METADATA;
      else if (tw_evidence_read_sidecar_preprocessing (subject, preprocessing))
        origin = TW_ORIGIN_CONFIG;

      /* A configuration describes the original model. If its normalization was then exported as part of the graph, it
       * must not be applied twice. */
      if (origin != TW_ORIGIN_METADATA && exported == NULL && tw_evidence_infer_input_range (subject, preprocessing))
        origin = TW_ORIGIN_GRAPH;
    }
  preprocessing->origin = origin;
  return origin != TW_ORIGIN_DEFAULT;
}

static void
infer_from_photos (const TwEvidenceSubject *subject, const TwSessionConfig *config, InferredSettings *inferred)
{
  if (!tw_imagenet_recognize_photos (subject, config, inferred->has_preprocessing, &inferred->preprocessing))
    return;
  if (!inferred->has_preprocessing)
    inferred->preprocessing.origin = TW_ORIGIN_PHOTOS;
  inferred->has_preprocessing = true;
  if (inferred->class_table == NULL)
    inferred->class_table = tw_imagenet_read_classes (subject->class_count);
}

/* Infers the settings selected by targets and writes them into draft, which must not have them yet. */
static void
infer_settings (const TwEvidenceSubject *subject, TwEvidenceTargets targets, const TwSessionConfig *config,
                TwDocument *draft)
{
  const bool needs_preprocessing = (targets & TW_EVIDENCE_PREPROCESSING) != 0;
  const bool needs_classes = (targets & TW_EVIDENCE_CLASSES) != 0;
  const json_t *const existing = json_object_get (draft->settings, "preprocessing");
  g_autoptr (json_t) exported = tw_evidence_read_exported_settings (subject->model);
  InferredSettings inferred = { .preprocessing = TW_PREPROCESSING_DEFAULT };

  inferred.has_preprocessing = existing != NULL
                                   ? tw_preprocessing_from_json (existing, &inferred.preprocessing, NULL)
                                   : find_declared_preprocessing (subject, exported, &inferred.preprocessing);
  if (needs_classes)
    inferred.class_table = find_declared_classes (subject, exported);
  if (inferred.class_table != NULL)
    tw_imagenet_add_class_ids (inferred.class_table);
  if (exported == NULL
      && ((needs_preprocessing && !inferred.has_preprocessing) || (needs_classes && inferred.class_table == NULL)))
    infer_from_photos (subject, config, &inferred);

  if (needs_preprocessing && inferred.has_preprocessing)
    json_object_set_new (draft->settings, "preprocessing", tw_preprocessing_to_json (&inferred.preprocessing));
  if (needs_classes && inferred.class_table != NULL)
    tw_class_names_apply (inferred.class_table, draft);
  json_decref (inferred.class_table);
}

void
tw_model_apply_evidence (TwModel *model, const char *path, TwEvidenceTargets targets, const TwSessionConfig *config)
{
  if (json_object_get (model->document->settings, "preprocessing") != NULL)
    targets &= ~TW_EVIDENCE_PREPROCESSING;
  if (json_object_get (model->document->settings, "classes") != NULL)
    targets &= ~TW_EVIDENCE_CLASSES;
  if (model->is_native || targets == TW_EVIDENCE_NONE)
    return;

  /* The result must not depend on whether the caller has already adapted the model to images. */
  g_autoptr (TwDocument) opened = model->document;
  g_autoptr (TwDocument) adapted = tw_edit_adapt_to_images (opened);
  g_autoptr (TwLowering) lowering = tw_lower (adapted);
  const TwSignature *const signature = &lowering->signature;
  const TwEvidenceSubject subject = {
    .model = model,
    .path = path,
    .lowering = lowering,
    .input = signature->input_kind == TW_INPUT_IMAGE ? signature->input : TW_NO_OUTPUT,
    .class_count = signature->class_count > 0 ? signature->class_count : TW_UNKNOWN,
  };

  model->document = tw_document_copy (opened);
  infer_settings (&subject, targets, config, model->document);
}
