/* One step of each optimizer on float32 weights, in place. */
#include "kernels/cpu/optimizers.h"

#include "kernels/cpu/simd.h"
#include "kernels/cpu/thread-pool.h"

#include <float.h>
#include <math.h>

/* The moments of a weight with zero gradient decay to subnormal numbers and stay there, and subnormal arithmetic is
 * many times slower. TensorFlow also flushes them to zero. */
static inline float
flush_subnormal (float value)
{
  return fabsf (value) < FLT_MIN ? 0 : value;
}

/* Each loop uses a local copy of the arguments, so the compiler knows that array stores cannot alias them. */
TW_VECTORIZED static void
apply_gradient_descent (const void *job, TwWorkRange range)
{
  const TwOptimizerArgs args = *(const TwOptimizerArgs *) job;

  for (int64_t i = range.first; i < range.end; i++)
    args.weights[i] -= args.learning_rate * args.gradient[i];
}

TW_VECTORIZED static void
apply_momentum (const void *job, TwWorkRange range)
{
  const TwOptimizerArgs args = *(const TwOptimizerArgs *) job;

  for (int64_t i = range.first; i < range.end; i++)
    {
      const float gradient = args.gradient[i];
      const float first_moment = args.beta1 * args.first_moment[i] + gradient;

      args.weights[i] -= args.learning_rate * (args.nesterov ? gradient + args.beta1 * first_moment : first_moment);
      args.first_moment[i] = flush_subnormal (first_moment);
    }
}

TW_VECTORIZED static void
apply_adam (const void *job, TwWorkRange range)
{
  const TwOptimizerArgs args = *(const TwOptimizerArgs *) job;

  for (int64_t i = range.first; i < range.end; i++)
    {
      const float gradient = args.gradient[i];
      const float first_moment = args.beta1 * args.first_moment[i] + (1 - args.beta1) * gradient;
      const float second_moment = args.beta2 * args.second_moment[i] + (1 - args.beta2) * gradient * gradient;
      const float direction = args.nesterov ? args.beta1 * first_moment + (1 - args.beta1) * gradient : first_moment;

      args.weights[i] -= args.learning_rate * direction / (sqrtf (second_moment) + args.epsilon);
      args.first_moment[i] = flush_subnormal (first_moment);
      args.second_moment[i] = flush_subnormal (second_moment);
    }
}

void
tw_cpu_gradient_descent (const TwOptimizerArgs *update, int threads)
{
  tw_cpu_parallel_for (tw_cpu_count_ranges (threads, update->count, 1), update->count, apply_gradient_descent, update);
}

void
tw_cpu_momentum (const TwOptimizerArgs *update, int threads)
{
  tw_cpu_parallel_for (tw_cpu_count_ranges (threads, update->count, 2), update->count, apply_momentum, update);
}

void
tw_cpu_adam (const TwOptimizerArgs *update, int threads)
{
  tw_cpu_parallel_for (tw_cpu_count_ranges (threads, update->count, 4), update->count, apply_adam, update);
}
