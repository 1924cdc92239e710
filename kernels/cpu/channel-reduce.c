/* Per-channel sums and affine maps. A row of a few channels is too short to vectorize, so both process strips of
 * several rows, with the per-channel parameters repeated to match. */
#include "kernels/cpu/channel-reduce.h"

#include "kernels/cpu/simd.h"
#include "kernels/cpu/thread-pool.h"

constexpr int PATTERN_COUNT = 4;
constexpr int CHANNEL_BLOCK = 64;

TW_VECTORIZED void
tw_cpu_sum_rows (int64_t rows, int64_t channels, const float *x, double divisor, float *result)
{
  for (int64_t first = 0; first < channels; first += CHANNEL_BLOCK)
    {
      const int64_t count = tw_min_i64 (CHANNEL_BLOCK, channels - first);
      double sums[CHANNEL_BLOCK];

      memset (sums, 0, sizeof (double) * count);
      for (int64_t row = 0; row < rows; row++)
        for (int64_t c = 0; c < count; c++)
          sums[c] += x[row * channels + first + c];
      for (int64_t c = 0; c < count; c++)
        result[first + c] = (float) (sums[c] / divisor);
    }
}

typedef struct
{
  TwChannelReduceArgs args;
  int64_t strip_length;
  int64_t strip_count;
  int range_count;
  const float *centers, *factors, *offsets, *other_factors; /* each as long as a strip */
  double *sums;                                             /* two strips per work range */
  float *y;
} Job;

static Job
plan_job (const TwChannelReduceArgs *args)
{
  const int64_t rows = args->channels < 128 ? TW_LANE_COUNT : 1;
  const int64_t strip_count = tw_ceil_div (args->rows, rows);

  return (Job) { *args, rows * args->channels, strip_count,
                 tw_cpu_count_ranges (args->threads, strip_count, rows * args->channels) };
}

int64_t
tw_cpu_channels_get_scratch_size (const TwChannelReduceArgs *args)
{
  const Job job = plan_job (args);

  return (PATTERN_COUNT + 2 * job.range_count) * job.strip_length;
}

static const float *
write_pattern (const Job *job, const double *values, double *scratch, int index)
{
  float *const pattern = (float *) (scratch + index * job->strip_length);

  for (int64_t i = 0; values != NULL && i < job->strip_length; i++)
    pattern[i] = (float) values[i % job->args.channels];
  return pattern;
}

TW_VECTORIZED static void
sum_strips (const void *data, TwWorkRange range)
{
  const Job job = *(const Job *) data;
  double *restrict const sums = job.sums + 2 * job.strip_length * range.index;
  double *restrict const products = sums + job.strip_length;

  memset (sums, 0, sizeof (double) * 2 * job.strip_length);
  for (int64_t first = range.first * job.strip_length; first < range.end * job.strip_length; first += job.strip_length)
    for (int64_t i = 0, count = tw_min_i64 (job.strip_length, job.args.rows * job.args.channels - first); i < count;
         i++)
      {
        const double x = job.args.x[first + i] - job.centers[i];
        const double a = job.args.other != NULL ? job.args.other[first + i] : x;

        sums[i] += a;
        products[i] += a * x;
      }
}

void
tw_cpu_channels_sum (const TwChannelReduceArgs *args, double *sums, double *products, double *scratch)
{
  Job job = plan_job (args);

  job.centers = write_pattern (&job, args->centers, scratch, 0);
  job.sums = scratch + PATTERN_COUNT * job.strip_length;
  tw_cpu_parallel_for (job.range_count, job.strip_count, sum_strips, &job);
  for (int64_t c = 0; c < args->channels; c++)
    {
      sums[c] = products[c] = 0;
      for (int range_index = 0; range_index < job.range_count; range_index++)
        for (int64_t i = c; i < job.strip_length; i += args->channels)
          {
            sums[c] += job.sums[2 * job.strip_length * range_index + i];
            products[c] += job.sums[2 * job.strip_length * range_index + job.strip_length + i];
          }
    }
}

TW_VECTORIZED static void
map_strips (const void *data, TwWorkRange range)
{
  const Job job = *(const Job *) data;
  float *restrict const y = job.y;

  for (int64_t first = range.first * job.strip_length; first < range.end * job.strip_length; first += job.strip_length)
    for (int64_t i = 0, count = tw_min_i64 (job.strip_length, job.args.rows * job.args.channels - first); i < count;
         i++)
      y[first + i] = (job.args.x[first + i] - job.centers[i]) * job.factors[i] + job.offsets[i]
                     + (job.args.other != NULL ? job.args.other[first + i] * job.other_factors[i] : 0);
}

void
tw_cpu_channels_map (const TwChannelReduceArgs *args, const double *factors, const double *offsets,
                     const double *other_factors, float *y, double *scratch)
{
  Job job = plan_job (args);

  job.centers = write_pattern (&job, args->centers, scratch, 0);
  job.factors = write_pattern (&job, factors, scratch, 1);
  job.offsets = write_pattern (&job, offsets, scratch, 2);
  job.other_factors = write_pattern (&job, other_factors, scratch, 3);
  job.y = y;
  tw_cpu_parallel_for (job.range_count, job.strip_count, map_strips, &job);
}
