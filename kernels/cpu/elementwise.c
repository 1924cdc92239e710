/* Elementwise float32 loops, written for auto-vectorization. */
#include "kernels/cpu/elementwise.h"

#include "kernels/cpu/simd.h"
#include "kernels/cpu/thread-pool.h"

#include <math.h>

constexpr int STRIP_ELEMENTS = 1024;

/* The work is divided into strips. A full-size operand advances with each strip, and a broadcast operand does not. */
typedef struct
{
  TwElementwiseKernel kernel;
  TwBroadcastOperand a, b;
  float *y;
  int64_t count;
  int64_t strip_length;
} Job;

static void
process_strips (const void *data, TwWorkRange range)
{
  const Job *job = data;

  for (int64_t first = range.first * job->strip_length; first < range.end * job->strip_length;
       first += job->strip_length)
    job->kernel.run ((TwElementwiseArgs) { job->a.values + (job->a.count == job->count ? first : 0),
                                           job->b.values + (job->b.count == job->count ? first : 0), job->y + first,
                                           tw_min_i64 (job->count - first, job->strip_length), job->kernel.parameter });
}

void
tw_cpu_elementwise (TwElementwiseKernel kernel, TwBroadcastOperand a, TwBroadcastOperand b, float *y, int64_t count,
                    int threads)
{
  Job job = { kernel, a, b, .count = count, .strip_length = STRIP_ELEMENTS };
  TwBroadcastOperand *const shorter = a.count < b.count ? &job.a : &job.b;
  float pattern[STRIP_ELEMENTS];

  if (count == 0)
    return;
  job.y = y;
  if (shorter->count < count && shorter->count >= STRIP_ELEMENTS)
    job.strip_length = shorter->count;
  else if (shorter->count < count)
    {
      /* The operand is too short to vectorize, so it is repeated to fill a strip. */
      job.strip_length = (count < STRIP_ELEMENTS ? count : STRIP_ELEMENTS) / shorter->count * shorter->count;
      for (int64_t i = 0; i < job.strip_length; i++)
        pattern[i] = i < shorter->count ? shorter->values[i] : pattern[i - shorter->count];
      shorter->values = pattern;
    }

  const int64_t strip_count = (count + job.strip_length - 1) / job.strip_length;
  tw_cpu_parallel_for (tw_cpu_count_ranges (threads, strip_count, job.strip_length / 2), strip_count, process_strips,
                       &job);
}

TW_VECTORIZED void
tw_cpu_add (TwElementwiseArgs args)
{
  for (int64_t i = 0; i < args.count; i++)
    args.y[i] = args.a[i] + args.b[i];
}

TW_VECTORIZED void
tw_cpu_subtract (TwElementwiseArgs args)
{
  for (int64_t i = 0; i < args.count; i++)
    args.y[i] = args.a[i] - args.b[i];
}

TW_VECTORIZED void
tw_cpu_multiply (TwElementwiseArgs args)
{
  for (int64_t i = 0; i < args.count; i++)
    args.y[i] = args.a[i] * args.b[i];
}

TW_VECTORIZED void
tw_cpu_divide (TwElementwiseArgs args)
{
  for (int64_t i = 0; i < args.count; i++)
    args.y[i] = args.a[i] / args.b[i];
}

TW_VECTORIZED void
tw_cpu_squared_difference (TwElementwiseArgs args)
{
  for (int64_t i = 0; i < args.count; i++)
    args.y[i] = (args.a[i] - args.b[i]) * (args.a[i] - args.b[i]);
}

TW_VECTORIZED void
tw_cpu_maximum (TwElementwiseArgs args)
{
  for (int64_t i = 0; i < args.count; i++)
    args.y[i] = args.a[i] >= args.b[i] || isnan (args.a[i]) ? args.a[i] : args.b[i];
}

TW_VECTORIZED void
tw_cpu_minimum (TwElementwiseArgs args)
{
  for (int64_t i = 0; i < args.count; i++)
    args.y[i] = args.a[i] <= args.b[i] || isnan (args.a[i]) ? args.a[i] : args.b[i];
}
