/* Eight-float SIMD vectors, using GCC and Clang vector extensions. They compile for any CPU: to one register with
 * AVX2, and to two with SSE2 or NEON. */
#pragma once

#include <stdint.h>
#include <string.h>

constexpr int TW_LANE_COUNT = 8;

typedef float TwVector __attribute__ ((vector_size (4 * TW_LANE_COUNT), aligned (4), may_alias));
/* Integers, or a comparison result: all bits are set in the lanes where it is true. */
typedef int32_t TwMask __attribute__ ((vector_size (4 * TW_LANE_COUNT), aligned (4), may_alias));

/* Compiles a function for baseline x86-64 and for AVX2 with FMA; the loader selects one. The ifunc resolver runs
 * before sanitizers initialize, so sanitizer builds use only the baseline, which is also how it is tested. */
#if defined(__x86_64__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define TW_VECTORIZED __attribute__ ((target_clones ("arch=x86-64-v3", "default")))
#else
#define TW_VECTORIZED
#endif

/* For helpers of TW_VECTORIZED functions. Inlining applies the caller's target, and unrolls loops over constant
 * arguments.
 * Clang rejects a vector argument or result in a call from a TW_VECTORIZED function itself, so such calls are made one
 * level down. */
#define TW_INLINE __attribute__ ((always_inline)) static inline

static inline int64_t
tw_min_i64 (int64_t a, int64_t b)
{
  return a < b ? a : b;
}

static inline int64_t
tw_max_i64 (int64_t a, int64_t b)
{
  return a > b ? a : b;
}

/* Returns ⌈count / size⌉. */
static inline int64_t
tw_ceil_div (int64_t count, int64_t size)
{
  return (count + size - 1) / size;
}

TW_INLINE TwVector
tw_vector_load (const float *from)
{
  return *(const TwVector *) from;
}

TW_INLINE void
tw_vector_store (float *to, TwVector vector)
{
  *(TwVector *) to = vector;
}

/* Load and store for an array that may end inside the vector. Lanes past end load as zero. */
TW_INLINE TwVector
tw_vector_load_until (const float *from, const float *end)
{
  if (__builtin_expect (end - from >= TW_LANE_COUNT, 1))
    return tw_vector_load (from);

  float lanes[TW_LANE_COUNT] = {};
  memcpy (lanes, from, sizeof (float) * (end - from));
  return tw_vector_load (lanes);
}

TW_INLINE void
tw_vector_store_until (float *to, const float *end, TwVector vector)
{
  if (__builtin_expect (end - to >= TW_LANE_COUNT, 1))
    {
      tw_vector_store (to, vector);
      return;
    }

  float lanes[TW_LANE_COUNT];
  tw_vector_store (lanes, vector);
  memcpy (to, lanes, sizeof (float) * (end - to));
}

TW_INLINE TwMask
tw_mask_select (TwMask condition, TwMask if_true, TwMask if_false)
{
  return (condition & if_true) | (~condition & if_false);
}

TW_INLINE void
tw_vector_add_to (float *to, TwVector vector)
{
  tw_vector_store (to, tw_vector_load (to) + vector);
}

TW_INLINE float
tw_vector_sum (TwVector v)
{
  return ((v[0] + v[4]) + (v[2] + v[6])) + ((v[1] + v[5]) + (v[3] + v[7]));
}
