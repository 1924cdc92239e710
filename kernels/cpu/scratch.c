/* A bump allocator for a kernel's scratch arrays. */
#include "kernels/cpu/scratch.h"

constexpr int CACHE_LINE = 16; /* floats */

void *
tw_scratch_alloc (TwScratch *scratch, int64_t count)
{
  const int64_t first = scratch->used;

  scratch->used += tw_ceil_div (count + TW_LANE_COUNT, CACHE_LINE) * CACHE_LINE;
  if (scratch->block == NULL)
    return NULL;
  memset (scratch->block + first + count, 0, sizeof (TwVector));
  return scratch->block + first;
}

void *
tw_scratch_alloc_zeros (TwScratch *scratch, int64_t count)
{
  void *const array = tw_scratch_alloc (scratch, count);

  return array != NULL ? memset (array, 0, sizeof (float) * count) : NULL;
}

int32_t *
tw_scratch_build_nested_offsets (TwScratch *scratch, TwLoopRange outer, TwLoopRange middle, TwLoopRange inner)
{
  int32_t *const table = tw_scratch_alloc (scratch, outer.count * middle.count * inner.count);
  int32_t *next = table;

  for (int64_t i = 0; table != NULL && i < outer.count; i++)
    for (int64_t j = 0; j < middle.count; j++)
      for (int64_t k = 0; k < inner.count; k++)
        *next++ = (int32_t) (i * outer.stride + j * middle.stride + k * inner.stride);
  return table;
}

int32_t *
tw_scratch_build_offsets (TwScratch *scratch, int64_t count, int64_t stride)
{
  return tw_scratch_build_nested_offsets (scratch, TW_SINGLE_ITERATION, TW_SINGLE_ITERATION,
                                          (TwLoopRange) { count, stride });
}
