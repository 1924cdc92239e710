/* The sources from which evidence.c infers a model's preprocessing and class names. Each returns NULL or false if it
 * finds none. Class tables are those of engine/datasets/class-names.h. */
#pragma once

#include "engine/datasets/preprocessing.h"
#include "engine/evidence/evidence.h"
#include "engine/lowering/lower.h"

/* The model whose settings are inferred. All members are borrowed. */
typedef struct
{
  const TwModel *model;
  const char *path;
  const TwLowering *lowering;
  TwOutput input;      /* no node unless the model takes an image */
  int64_t class_count; /* TW_UNKNOWN unless the model is a classifier */
} TwEvidenceSubject;

/* metadata.c */

/* The object that a Tensorwalk export stored under TW_SETTINGS_METADATA_KEY. */
[[nodiscard]] json_t *tw_evidence_read_exported_settings (const TwModel *model);
[[nodiscard]] json_t *tw_evidence_read_metadata_classes (const TwEvidenceSubject *subject);
[[nodiscard]] bool tw_evidence_read_metadata_preprocessing (const TwEvidenceSubject *subject,
                                                            TwPreprocessing *preprocessing);

/* sidecar-files.c */

[[nodiscard]] json_t *tw_evidence_read_sidecar_classes (const TwEvidenceSubject *subject);
[[nodiscard]] bool tw_evidence_read_sidecar_preprocessing (const TwEvidenceSubject *subject,
                                                           TwPreprocessing *preprocessing);

/* input-range.c */

/* If the graph rescales or normalizes its input, sets preprocessing to produce the unnormalized range that the graph
 * expects. The resize settings are unchanged. */
[[nodiscard]] bool tw_evidence_infer_input_range (const TwEvidenceSubject *subject, TwPreprocessing *preprocessing);

/* imagenet.c */

/* The class table of ImageNet, if class_count is 1000, or 1001 with "background" first. */
[[nodiscard]] json_t *tw_imagenet_read_classes (int64_t class_count);

/* Adds synset ids to a class table whose names are ImageNet's and which has no ids. */
void tw_imagenet_add_class_ids (json_t *class_table);

/* Runs the bundled photos, and returns whether the model recognizes them as ImageNet's classes. With is_known,
 * *preprocessing is tried first and is not changed. Otherwise it gets the best preset. */
[[nodiscard]] bool tw_imagenet_recognize_photos (const TwEvidenceSubject *subject, const TwSessionConfig *config,
                                                 bool is_known, TwPreprocessing *preprocessing);
