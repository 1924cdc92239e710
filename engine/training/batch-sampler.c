/* Selects the samples of each step's batch. */
#include "engine/training/batch-sampler.h"

#include "kernels/random.h"

void
tw_batch_sampler_clear (TwBatchSampler *sampler)
{
  g_clear_pointer (&sampler->permutation, g_free);
}

TwSampleIndices
tw_batch_sampler_get_indices (TwBatchSampler *sampler, int64_t step)
{
  const int64_t epoch = step / tw_batch_sampler_get_steps_per_epoch (sampler);
  const int64_t first = step % tw_batch_sampler_get_steps_per_epoch (sampler) * sampler->batch_size;

  if (sampler->permutation == NULL || sampler->epoch != epoch)
    {
      TwRandom random = tw_random_init (sampler->seed, "training order", epoch);

      sampler->permutation = g_renew (int64_t, sampler->permutation, sampler->sample_count);
      sampler->epoch = epoch;
      tw_random_fill_permutation (&random, sampler->permutation, sampler->sample_count);
    }
  return (TwSampleIndices) { MIN (sampler->batch_size, sampler->sample_count - first), sampler->permutation + first };
}
