/* Softmax in float32. */
#include "kernels/cpu/softmax.h"

#include <math.h>

double
tw_cpu_softmax (int64_t class_count, const float *logits, int64_t label, float *probabilities)
{
  double max_logit = -INFINITY;
  double sum = 0;

  for (int64_t i = 0; i < class_count; i++)
    max_logit = logits[i] > max_logit ? logits[i] : max_logit;
  for (int64_t i = 0; i < class_count; i++)
    {
      const double exponential = exp (logits[i] - max_logit);

      probabilities[i] = (float) exponential;
      sum += exponential;
    }

  const double inverse_sum = 1 / sum;
  for (int64_t i = 0; i < class_count; i++)
    probabilities[i] = (float) (probabilities[i] * inverse_sum);
  return log (sum) + (max_logit - logits[label]);
}
