/* Activation functions, written for auto-vectorization. The compiler evaluates both branches of each conditional. */
#include "kernels/cpu/activation.h"

#include "kernels/cpu/simd.h"

#include <math.h>

TW_INLINE float
clamp (float x, float low, float high)
{
  const float lower_clamped = x < low ? low : x;

  return lower_clamped > high ? high : lower_clamped;
}

/* A vectorizable expf(): a libm call would prevent vectorization. Computes eˣ = 2ⁿ × eʳ, with integer n and r small
 * enough for a short Taylor series. x must be in [-87, 89]; the result overflows to infinity at the upper end. */
TW_INLINE float
compute_exp (float x)
{
  const float rounding_bias = 0x1.8p23F; /* adding this rounds to an integer, and leaves n in the low mantissa bits */
  const float shifted = x * 1.44269504F + rounding_bias;
  const float n = shifted - rounding_bias;
  const float r = x - n * 0.693359375F + n * 2.12194440e-4F; /* ln 2 in two parts, of which the first is exact */
  /* Estrin's scheme: independent pairs of terms allow instruction-level parallelism. */
  const float square = r * r;
  const float tail = (1.0F / 24 + r * (1.0F / 120)) + square * (1.0F / 720 + r * (1.0F / 5040));
  uint32_t bits;
  float power;

  memcpy (&bits, &shifted, sizeof bits);
  bits = (bits + 127) << 23;
  memcpy (&power, &bits, sizeof power);
  return power * ((1 + r) + square * ((1.0F / 2 + r * (1.0F / 6)) + square * tail));
}

/* Uses the Taylor series near zero, to avoid catastrophic cancellation. */
TW_INLINE float
compute_expm1 (float x)
{
  const float series = x * (1 + x * (1.0F / 2 + x * (1.0F / 6 + x * (1.0F / 24 + x * (1.0F / 120)))));

  return fabsf (x) < 0.125F ? series : compute_exp (clamp (x, -87, 89)) - 1;
}

TW_INLINE float
compute_tanh (float x)
{
  const float square = x * x;
  const float series = x * (1 - square * (1.0F / 3 - square * (2.0F / 15 - square * (17.0F / 315))));

  return fabsf (x) < 0.2F ? series : 1 - 2 / (1 + compute_exp (clamp (2 * x, -40, 40)));
}

TW_VECTORIZED void
tw_cpu_relu (TwElementwiseArgs args)
{
  for (int64_t i = 0; i < args.count; i++)
    args.y[i] = args.a[i] < 0 ? 0 : args.a[i];
}

TW_VECTORIZED void
tw_cpu_relu_gradient (TwElementwiseArgs args)
{
  for (int64_t i = 0; i < args.count; i++)
    args.y[i] = args.b[i] > 0 ? args.a[i] : 0;
}

TW_VECTORIZED void
tw_cpu_relu6 (TwElementwiseArgs args)
{
  for (int64_t i = 0; i < args.count; i++)
    args.y[i] = clamp (args.a[i], 0, 6);
}

TW_VECTORIZED void
tw_cpu_relu6_gradient (TwElementwiseArgs args)
{
  for (int64_t i = 0; i < args.count; i++)
    args.y[i] = args.b[i] > 0 && args.b[i] < 6 ? args.a[i] : 0;
}

TW_VECTORIZED void
tw_cpu_leaky_relu (TwElementwiseArgs args)
{
  for (int64_t i = 0; i < args.count; i++)
    args.y[i] = args.a[i] > 0 ? args.a[i] : args.a[i] * args.parameter;
}

TW_VECTORIZED void
tw_cpu_leaky_relu_gradient (TwElementwiseArgs args)
{
  for (int64_t i = 0; i < args.count; i++)
    args.y[i] = args.b[i] > 0 ? args.a[i] : args.a[i] * args.parameter;
}

TW_VECTORIZED void
tw_cpu_elu (TwElementwiseArgs args)
{
  for (int64_t i = 0; i < args.count; i++)
    args.y[i] = args.a[i] < 0 ? compute_expm1 (args.a[i]) : args.a[i];
}

TW_VECTORIZED void
tw_cpu_elu_gradient (TwElementwiseArgs args)
{
  for (int64_t i = 0; i < args.count; i++)
    args.y[i] = args.b[i] < 0 ? args.a[i] * (args.b[i] + 1) : args.a[i];
}

TW_VECTORIZED void
tw_cpu_sigmoid (TwElementwiseArgs args)
{
  for (int64_t i = 0; i < args.count; i++)
    args.y[i] = 1 / (1 + compute_exp (clamp (-args.a[i], -87, 89)));
}

TW_VECTORIZED void
tw_cpu_sigmoid_gradient (TwElementwiseArgs args)
{
  for (int64_t i = 0; i < args.count; i++)
    args.y[i] = args.b[i] * args.a[i] * (1 - args.a[i]);
}

TW_VECTORIZED void
tw_cpu_tanh (TwElementwiseArgs args)
{
  for (int64_t i = 0; i < args.count; i++)
    args.y[i] = compute_tanh (args.a[i]);
}

TW_VECTORIZED void
tw_cpu_tanh_gradient (TwElementwiseArgs args)
{
  for (int64_t i = 0; i < args.count; i++)
    args.y[i] = args.b[i] * (1 - args.a[i] * args.a[i]);
}
