/* The only thread pool; OpenBLAS is limited to one thread inside it (see blas.h).
 *
 * Work is divided into ranges that depend only on its size and the requested thread count, never on scheduling or on
 * how many threads the system provides. Results are therefore bitwise reproducible. */
#pragma once

#include <stdint.h>

/* The work items from first to end - 1. */
typedef struct
{
  int index;
  int64_t first;
  int64_t end;
} TwWorkRange;

typedef void (*TwRangeFunc) (const void *job, TwWorkRange range);

/* The cores that this process may use, which can be fewer than the machine has. */
int tw_cpu_count_cores (void);

/* Returns the number of ranges to use, from 1 to threads, for items of about item_cost arithmetic operations each. */
int tw_cpu_count_ranges (int threads, int64_t item_count, int64_t item_cost);

/* Calls func on range_count ranges in parallel and waits for them. A single range is a direct call. */
void tw_cpu_parallel_for (int range_count, int64_t item_count, TwRangeFunc func, const void *job);

/* to[i] += from[i]. Used to reduce the partial sums of ranges, in order. */
static inline void
tw_cpu_accumulate (float *restrict to, const float *restrict from, int64_t count)
{
  for (int64_t i = 0; i < count; i++)
    to[i] += from[i];
}
