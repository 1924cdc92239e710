/* Running a classifier on one image at a time. */
#include "engine/training/predictor.h"

#include "engine/lowering/run-spec.h"

TwTensor *
tw_predictor_compute_scores (const TwLowering *lowering, TwSession *session, const TwPreprocessing *preprocessing,
                             const TwTensor *image, GError **error)
{
  const TwSignature *const signature = &lowering->signature;

  if (!tw_signature_check_classifier (signature, error))
    return NULL;

  g_autoptr (TwTensor) batch = tw_preprocessing_apply (preprocessing, image, &signature->input_shape, NULL, error);
  g_autoptr (TwRunSpec) run_spec = batch != NULL ? tw_run_spec_new_for_document (lowering, NULL, error) : NULL;
  if (run_spec == NULL || !tw_run_spec_add_input_feed (run_spec, signature, batch, error))
    return NULL;
  g_array_set_size (run_spec->fetches, 0);
  tw_run_spec_add_fetch (run_spec, signature->output);

  const TwRequest request = tw_run_spec_get_request (run_spec);
  g_autoptr (TwTensor) scores = NULL;
  if (!tw_session_run_request (session, &request, &scores, error))
    return NULL;
  if (tw_prediction_count_samples (signature, scores) == 1)
    return g_steal_pointer (&scores);
  tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("%s has shape %s, not one score per class."),
           signature->output.node->name, tw_shape_format (&scores->shape).text);
  return NULL;
}
