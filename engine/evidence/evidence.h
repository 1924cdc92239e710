/* Chooses the preprocessing and the class names of an imported model from what its files and its graph show.
 * docs/preprocessing.md lists the evidence in order of precedence. */
#pragma once

#include "engine/model/model.h"
#include "engine/runtime/session.h"

typedef enum : unsigned int
{
  TW_EVIDENCE_NONE = 0,
  TW_EVIDENCE_PREPROCESSING = 1 << 0, /* the setting "preprocessing" */
  TW_EVIDENCE_CLASSES = 1 << 1,       /* the settings "classes" and "class_ids" */
  TW_EVIDENCE_ALL = TW_EVIDENCE_PREPROCESSING | TW_EVIDENCE_CLASSES,
} TwEvidenceTargets;

/* Replaces model->document by a revision that adds those of targets that are missing and for which there is
 * evidence. path is the one that model was opened from. A native document is left unchanged. A sidecar file that
 * cannot be read adds to model->warnings.
 *
 * This may run the model several times, with config->threads threads, so do not call it on the main loop. */
void tw_model_apply_evidence (TwModel *model, const char *path, TwEvidenceTargets targets,
                              const TwSessionConfig *config);
