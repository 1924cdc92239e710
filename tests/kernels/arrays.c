/* Test arrays for comparing an optimized kernel with its reference. */
#include "tests/kernels/arrays.h"

#include <math.h>

void
array_clear (Array *array)
{
  g_free (array->f32);
  g_free (array->f64);
}

int
random_int_between (int low, int high)
{
  return g_test_rand_int_range (low, high + 1);
}

Array
random_array (int64_t size)
{
  const Array array = { size, g_new (float, MAX (size, 1)), g_new (double, MAX (size, 1)) };

  for (int64_t i = 0; i < size; i++)
    array.f64[i] = array.f32[i] = (float) random_int_between (-4, 4);
  return array;
}

void
expect_matches_reference (const Array *array, double tolerance)
{
  for (int64_t i = 0; i < array->size; i++)
    {
      if (!(isnan (array->f64[i]) && isnan (array->f32[i])) && array->f64[i] != array->f32[i])
        g_assert_cmpfloat (fabs (array->f32[i] - array->f64[i]), <=, tolerance);
      array->f64[i] = 99;
      array->f32[i] = NAN;
    }
}
