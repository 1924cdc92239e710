/* Adding a bias, and its gradient. A row of a few channels is too short for vector instructions, so both kernels work
 * on strips of several whole rows. */
#include "kernels/cpu/bias.h"

#include "kernels/cpu/simd.h"
#include "kernels/cpu/thread-pool.h"

constexpr int STRIP_ELEMENTS = 512;

typedef struct
{
  int64_t channels;
  const float *input;
  float *output;
  const float *pattern; /* the bias, repeated */
  int64_t pattern_length;
} Job;

TW_VECTORIZED static void
add_to_rows (const void *data, TwWorkRange range)
{
  const Job *job = data;
  const int64_t end = range.end * job->channels;

  for (int64_t first = range.first * job->channels; first < end; first += job->pattern_length)
    {
      const int64_t length = tw_min_i64 (job->pattern_length, end - first);

      for (int64_t i = 0; i < length; i++)
        job->output[first + i] = job->input[first + i] + job->pattern[i];
    }
}

void
tw_cpu_bias_add (int64_t rows, int64_t channels, const float *input, const float *bias, float *output, int threads)
{
  float strip[STRIP_ELEMENTS];
  Job job = { channels, input, .pattern = bias, .pattern_length = channels };

  job.output = output;
  if (channels > 0 && channels < STRIP_ELEMENTS)
    {
      job.pattern = strip;
      job.pattern_length = tw_min_i64 (rows, STRIP_ELEMENTS / channels) * channels;
      for (int64_t first = 0; first < job.pattern_length; first += channels)
        memcpy (strip + first, bias, sizeof (float) * channels);
    }
  tw_cpu_parallel_for (tw_cpu_count_ranges (threads, rows, channels), rows, add_to_rows, &job);
}

/* Splits values into chunks of length elements and sums the chunks elementwise. */
TW_VECTORIZED static void
sum_chunks (const float *values, int64_t count, float *sums, int64_t length)
{
  memset (sums, 0, sizeof (float) * length);
  for (int64_t first = 0; first < count; first += length)
    tw_cpu_accumulate (sums, values + first, tw_min_i64 (length, count - first));
}

void
tw_cpu_bias_gradient (int64_t rows, int64_t channels, const float *d_output, float *d_bias)
{
  if (channels == 0 || channels >= STRIP_ELEMENTS)
    {
      sum_chunks (d_output, rows * channels, d_bias, channels);
      return;
    }

  float strip[STRIP_ELEMENTS];
  const int64_t length = STRIP_ELEMENTS / channels * channels;

  sum_chunks (d_output, rows * channels, strip, length);
  sum_chunks (strip, length, d_bias, channels);
}
