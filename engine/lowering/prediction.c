/* Class probabilities and predictions. */
#include "engine/lowering/prediction.h"

#include <math.h>

int64_t
tw_prediction_count_samples (const TwSignature *signature, const TwTensor *scores)
{
  return scores->size % signature->score_count == 0 ? scores->size / signature->score_count : -1;
}

int64_t
tw_prediction_find_class (const TwSignature *signature, const TwTensor *scores, int64_t sample_index)
{
  const int64_t offset = sample_index * signature->score_count;
  double maximum = tw_tensor_get_real (scores, offset);
  int64_t argmax = 0;

  if (tw_signature_is_binary (signature))
    return maximum > (signature->output_kind == TW_OUTPUT_LOGITS ? 0 : 0.5);
  for (int64_t i = 1; i < signature->score_count; i++)
    {
      const double score = tw_tensor_get_real (scores, offset + i);

      if (score > maximum)
        {
          maximum = score;
          argmax = i;
        }
    }
  return argmax;
}

void
tw_prediction_compute_probabilities (const TwSignature *signature, const TwTensor *scores, int64_t sample_index,
                                     double *probabilities)
{
  const int64_t offset = sample_index * signature->score_count;
  const bool are_logits = signature->output_kind == TW_OUTPUT_LOGITS;

  if (tw_signature_is_binary (signature))
    {
      const double score = tw_tensor_get_real (scores, offset);

      probabilities[0] = are_logits ? 1 / (1 + exp (score)) : 1 - score;
      probabilities[1] = are_logits ? 1 / (1 + exp (-score)) : score;
      return;
    }

  /* Subtracting the maximum keeps exp() from overflowing. */
  const double maximum =
      tw_tensor_get_real (scores, offset + tw_prediction_find_class (signature, scores, sample_index));
  double sum = 0;
  for (int64_t i = 0; i < signature->score_count; i++)
    {
      const double score = tw_tensor_get_real (scores, offset + i);

      probabilities[i] = are_logits ? exp (score - maximum) : score;
      sum += probabilities[i];
    }
  for (int64_t i = 0; are_logits && i < signature->score_count; i++)
    probabilities[i] /= sum;
}

static int
compare_descending (gconstpointer a, gconstpointer b)
{
  const double first = ((const TwPrediction *) a)->probability;
  const double second = ((const TwPrediction *) b)->probability;

  return (first < second) - (first > second);
}

GArray *
tw_prediction_list_top (const TwSignature *signature, const TwTensor *scores, int64_t sample_index, int64_t count)
{
  g_autofree double *probabilities = g_new (double, signature->class_count);
  GArray *predictions = g_array_new (FALSE, FALSE, sizeof (TwPrediction));

  tw_prediction_compute_probabilities (signature, scores, sample_index, probabilities);
  for (int64_t i = 0; i < signature->class_count; i++)
    g_array_append_vals (predictions, &(TwPrediction) { i, probabilities[i] }, 1);
  g_array_sort (predictions, compare_descending); /* stable */
  return g_array_set_size (predictions, (guint) MIN (count, signature->class_count));
}

json_t *
tw_prediction_to_json (TwPrediction prediction, const TwDocument *document)
{
  g_autofree char *label = tw_document_get_class_name (document, prediction.index);

  return json_pack ("{sI ss so}", "index", (json_int_t) prediction.index, "label", label, "probability",
                    tw_json_from_real (prediction.probability));
}
