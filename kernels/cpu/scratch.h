/* A bump allocator for a kernel's scratch arrays. The same code runs twice: with a NULL block to query the size,
 * then with the allocated block. */
#pragma once

#include "kernels/cpu/simd.h"

typedef struct
{
  float *block;
  int64_t used; /* in floats */
} TwScratch;

/* Allocates count floats or int32_ts, starting on a new cache line. Eight zeros follow, for kernels that overrun. */
void *tw_scratch_alloc (TwScratch *scratch, int64_t count);
void *tw_scratch_alloc_zeros (TwScratch *scratch, int64_t count);

/* 0, stride, 2 · stride, … */
typedef struct
{
  int64_t count;
  int64_t stride;
} TwLoopRange;

#define TW_SINGLE_ITERATION ((TwLoopRange) { 1, 0 })

/* Build the offset table of three nested loops, or of one loop. */
int32_t *tw_scratch_build_nested_offsets (TwScratch *scratch, TwLoopRange outer, TwLoopRange middle, TwLoopRange inner);
int32_t *tw_scratch_build_offsets (TwScratch *scratch, int64_t count, int64_t stride);
