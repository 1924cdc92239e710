/* Softmax and cross-entropy. */
#include "kernels/reference/softmax.h"

#include <math.h>

/* log (exp (z[i]) / Σ exp (z[j])). Subtracting the largest logit changes nothing, but keeps exp from overflowing. */
void
tw_reference_log_softmax (int64_t class_count, const double *logits, double *log_probabilities)
{
  double max_logit = -INFINITY;
  double sum = 0;

  for (int64_t i = 0; i < class_count; i++)
    max_logit = fmax (max_logit, logits[i]);
  for (int64_t i = 0; i < class_count; i++)
    sum += exp (logits[i] - max_logit);

  const double log_sum = log (sum);
  for (int64_t i = 0; i < class_count; i++)
    log_probabilities[i] = logits[i] - max_logit - log_sum;
}

void
tw_reference_softmax (int64_t class_count, const double *logits, double *probabilities)
{
  tw_reference_log_softmax (class_count, logits, probabilities);
  for (int64_t i = 0; i < class_count; i++)
    probabilities[i] = exp (probabilities[i]);
}

/* The loss is -Σ label · log p, and its gradient is p - label. */
double
tw_reference_cross_entropy (int64_t class_count, const double *logits, const double *labels, double *d_logits)
{
  double *log_probabilities = d_logits; /* each is read just before its gradient overwrites it */
  double loss = 0;

  tw_reference_log_softmax (class_count, logits, log_probabilities);
  for (int64_t i = 0; i < class_count; i++)
    {
      loss -= labels[i] * log_probabilities[i];
      d_logits[i] = exp (log_probabilities[i]) - labels[i];
    }
  return loss;
}

/* The same, when the label is 1 for one class and 0 for the others. */
double
tw_reference_sparse_cross_entropy (int64_t class_count, const double *logits, int64_t label, double *d_logits)
{
  double *log_probabilities = d_logits;

  tw_reference_log_softmax (class_count, logits, log_probabilities);
  const double loss = 0 - log_probabilities[label];
  for (int64_t i = 0; i < class_count; i++)
    d_logits[i] = exp (log_probabilities[i]) - (i == label ? 1 : 0);
  return loss;
}
