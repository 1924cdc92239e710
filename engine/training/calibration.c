/* Choosing an imported model's preprocessing and class mapping by its accuracy on a few labeled samples. */
#include "engine/training/calibration.h"

#include "engine/datasets/class-mapping.h"
#include "engine/datasets/dataset-transforms.h"
#include "engine/lowering/cost.h"
#include "engine/lowering/folded-inputs.h"
#include "engine/lowering/variable-io.h"
#include "engine/training/predictor.h"

#include <math.h>

constexpr int MIN_SAMPLE_COUNT = 16;
constexpr int MAX_SAMPLE_COUNT = 100;
constexpr double MULTIPLY_ADDS_PER_PRESET = 2e10;
/* Of McNemar's test. It takes 7 samples that only one candidate gets right, if there is none for the other. */
constexpr double MIN_Z_SCORE = 2.5;
/* A model below this accuracy was not trained for these classes, whichever mapping does best. */
constexpr double MIN_MAPPING_ACCURACY = 0.5;

/* One preprocessing with one class mapping. */
typedef struct
{
  TwPreprocessing preprocessing;
  const TwClassMapping *mapping;
  bool is_correct[MAX_SAMPLE_COUNT];
  int correct_count;
  double log_likelihood; /* breaks ties */
} Candidate;

typedef struct
{
  const TwLowering *lowering;
  const TwDataset *dataset;
  TwSession *session;
  GCancellable *cancellable;
  GPtrArray *mappings;    /* of TwClassMapping */
  GArray *sample_indices; /* of int64_t, into the train split */
  GArray *candidates;     /* of Candidate; those of the document's own preprocessing come first */
} Calibration;

static bool
is_preprocessing_unset (const TwLowering *lowering, const TwDataset *dataset)
{
  return dataset->dtype == TW_UINT8 && json_object_get (lowering->document->settings, "preprocessing") == NULL;
}

bool
tw_calibration_is_needed (const TwLowering *lowering, const TwDataset *dataset)
{
  if (!tw_document_is_import (lowering->document) || !tw_signature_check_classifier (&lowering->signature, NULL)
      || !tw_dataset_is_compatible (dataset, &lowering->signature.input_shape))
    return false;

  g_autoptr (GPtrArray) mappings =
      tw_class_mappings_list (dataset, lowering->document, lowering->signature.class_count);
  return mappings->len > 1 || (mappings->len == 1 && is_preprocessing_unset (lowering, dataset));
}

/* Samples the classes round-robin, so that a constant prediction cannot win on an imbalanced dataset. */
static GArray *
select_samples (const TwLowering *lowering, const TwDataset *dataset)
{
  const double budget_sample_count =
      MULTIPLY_ADDS_PER_PRESET / MAX (tw_lowering_count_cost (lowering, "").multiply_adds, 1);
  const guint count = (guint) CLAMP (budget_sample_count, MIN_SAMPLE_COUNT, MAX_SAMPLE_COUNT);
  g_autofree guint *class_counts = g_new0 (guint, dataset->class_count);
  g_autofree guint *ranks = g_new (guint, dataset->train.count); /* of each sample within its class */
  GArray *indices = g_array_new (FALSE, FALSE, sizeof (int64_t));

  for (int64_t i = 0; i < dataset->train.count; i++)
    ranks[i] = class_counts[tw_samples_get_label (&dataset->train, i)]++;
  for (guint rank = 0; rank < count; rank++)
    for (int64_t i = 0; i < dataset->train.count && indices->len < count; i++)
      if (ranks[i] == rank)
        g_array_append_val (indices, i);
  return indices;
}

/* Adds a candidate for each mapping. */
static bool
evaluate_preprocessing (const Calibration *calibration, const TwPreprocessing *preprocessing, GError **error)
{
  const TwSignature *const signature = &calibration->lowering->signature;
  const TwSamples *const samples = &calibration->dataset->train;
  const TwPreprocessing resolved = tw_dataset_resolve_preprocessing (calibration->dataset, preprocessing);
  const guint first = calibration->candidates->len;
  g_autofree double *probabilities = g_new (double, signature->class_count);

  for (guint i = 0; i < calibration->mappings->len; i++)
    g_array_append_vals (calibration->candidates, &(Candidate) { *preprocessing, calibration->mappings->pdata[i] }, 1);
  for (guint position = 0; position < calibration->sample_indices->len; position++)
    {
      const int64_t index = g_array_index (calibration->sample_indices, int64_t, position);
      g_autoptr (TwTensor) sample = tw_samples_get_image (samples, index);
      g_autoptr (TwTensor) outputs =
          tw_predictor_compute_scores (calibration->lowering, calibration->session, &resolved, sample, error);

      if (outputs == NULL || g_cancellable_set_error_if_cancelled (calibration->cancellable, error))
        return false;

      const int64_t predicted = tw_prediction_find_class (signature, outputs, 0);
      tw_prediction_compute_probabilities (signature, outputs, 0, probabilities);
      for (guint i = first; i < calibration->candidates->len; i++)
        {
          Candidate *const candidate = &g_array_index (calibration->candidates, Candidate, i);
          const int32_t expected = candidate->mapping->output_indices[tw_samples_get_label (samples, index)];

          candidate->is_correct[position] = predicted == expected;
          candidate->correct_count += predicted == expected;
          candidate->log_likelihood += log (fmax (probabilities[expected], G_MINFLOAT));
        }
    }
  return true;
}

/* Among the first count candidates, and those with this mapping unless it is NULL. */
static const Candidate *
find_best_candidate (const Calibration *calibration, guint count, const TwClassMapping *mapping)
{
  const Candidate *best = NULL;

  for (guint i = 0; i < count; i++)
    {
      const Candidate *const candidate = &g_array_index (calibration->candidates, Candidate, i);

      if ((mapping == NULL || candidate->mapping == mapping)
          && (best == NULL || candidate->correct_count > best->correct_count
              || (candidate->correct_count == best->correct_count && candidate->log_likelihood > best->log_likelihood)))
        best = candidate;
    }
  return best;
}

static bool
is_significantly_better (const Candidate *candidate, const Candidate *other)
{
  int disagreement_count = 0;

  for (int i = 0; i < MAX_SAMPLE_COUNT; i++)
    disagreement_count += candidate->is_correct[i] != other->is_correct[i];
  return candidate->correct_count - other->correct_count > MIN_Z_SCORE * sqrt (disagreement_count);
}

static bool
is_mapping_decided (const Calibration *calibration, const Candidate *best)
{
  for (guint i = 0; i < calibration->mappings->len; i++)
    if (calibration->mappings->pdata[i] != best->mapping
        && !is_significantly_better (
            best, find_best_candidate (calibration, calibration->candidates->len, calibration->mappings->pdata[i])))
      return false;
  return best->correct_count >= MIN_MAPPING_ACCURACY * calibration->sample_indices->len;
}

static TwDocument *
apply_results (const Calibration *calibration)
{
  const Candidate *const best = find_best_candidate (calibration, calibration->candidates->len, NULL);
  TwDocument *draft = tw_document_copy (calibration->lowering->document);
  TwPreprocessing preprocessing = best->preprocessing;

  if (calibration->mappings->len > 1 && is_mapping_decided (calibration, best))
    tw_document_set_class_mapping (draft, best->mapping);
  preprocessing.origin = TW_ORIGIN_DATA;
  if (is_significantly_better (best, find_best_candidate (calibration, calibration->mappings->len, NULL)))
    json_object_set_new (draft->settings, "preprocessing", tw_preprocessing_to_json (&preprocessing));
  return draft;
}

/* Whether the best candidate so far has so few errors that no other can be significantly better. */
static bool
can_stop_early (const Calibration *calibration)
{
  const Candidate *const best = find_best_candidate (calibration, calibration->candidates->len, NULL);

  return (int) calibration->sample_indices->len - best->correct_count <= MIN_Z_SCORE * MIN_Z_SCORE
         && (calibration->mappings->len == 1 || is_mapping_decided (calibration, best));
}

TwDocument *
tw_calibration_run (const TwLowering *lowering, GHashTable *variables, const TwDataset *dataset,
                    const TwSessionConfig *config, GCancellable *cancellable, GError **error)
{
  if (!tw_calibration_is_needed (lowering, dataset))
    return tw_document_copy (lowering->document);

  g_autoptr (TwSession) session = tw_weights_open_session (lowering, variables, config, error);
  g_autoptr (GPtrArray) mappings =
      tw_class_mappings_list (dataset, lowering->document, lowering->signature.class_count);
  g_autoptr (GArray) sample_indices = select_samples (lowering, dataset);
  g_autoptr (GArray) candidates = g_array_new (FALSE, FALSE, sizeof (Candidate));
  const Calibration calibration = { lowering, dataset, session, cancellable, mappings, sample_indices, candidates };
  TwPreprocessing document_preprocessing;

  if (session == NULL
      || !tw_preprocessing_from_json (json_object_get (lowering->document->settings, "preprocessing"),
                                      &document_preprocessing, error)
      || !evaluate_preprocessing (&calibration, &document_preprocessing, error))
    return NULL;
  if (is_preprocessing_unset (lowering, dataset) && !can_stop_early (&calibration))
    for (const TwPreset *preset = tw_presets; preset->name != NULL; preset++)
      if (preset != tw_preprocessing_find_preset (&document_preprocessing)
          && !evaluate_preprocessing (&calibration, &preset->preprocessing, error))
        return NULL;
  return apply_results (&calibration);
}
