/* Median of repeated timings. */
#pragma once

#include <stdlib.h>

static inline int
compare_doubles (const void *a, const void *b)
{
  return (*(const double *) a > *(const double *) b) - (*(const double *) a < *(const double *) b);
}

/* Sorts values in place. */
static inline double
compute_median (double *values, size_t count)
{
  qsort (values, count, sizeof (double), compare_doubles);
  return values[count / 2];
}
