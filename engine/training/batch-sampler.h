/* Selects the samples of each step's batch. They are determined by the seed and the step number alone, so training
 * can be resumed or replayed from any step. Each epoch uses every sample once, and includes a short last batch. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct
{
  int64_t sample_count;
  int64_t batch_size;
  uint64_t seed;

  /* private: the cached permutation of the last requested epoch */
  int64_t epoch;
  int64_t *permutation;
} TwBatchSampler;

/* g_auto (TwBatchSampler) sampler = { sample_count, batch_size, seed }; */
void tw_batch_sampler_clear (TwBatchSampler *sampler);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TwBatchSampler, tw_batch_sampler_clear)

static inline int64_t
tw_batch_sampler_get_steps_per_epoch (const TwBatchSampler *sampler)
{
  return (sampler->sample_count + sampler->batch_size - 1) / sampler->batch_size;
}

typedef struct
{
  int64_t count;
  const int64_t *indices;
} TwSampleIndices;

/* Steps count from 0. The indices are borrowed until the next call. */
TwSampleIndices tw_batch_sampler_get_indices (TwBatchSampler *sampler, int64_t step);
