/* Test arrays for comparing an optimized kernel with its reference. The values are small integers, whose sums and
 * products are exact in float32 in any order, so a single wrong term is detected. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* The same values as float for optimized kernels and as double for reference kernels. */
typedef struct
{
  int64_t size;
  float *f32;
  double *f64;
} Array;

Array random_array (int64_t size);
void array_clear (Array *array);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Array, array_clear)

/* Also poisons the values, so that the next kernel must overwrite them all. */
void expect_matches_reference (const Array *array, double tolerance);

/* Both bounds are inclusive. */
int random_int_between (int low, int high);
