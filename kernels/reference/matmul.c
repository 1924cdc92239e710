/* Matrix multiplication: each element of c is the dot product of a row of a and a column of b. */
#include "kernels/reference/matmul.h"

#include <complex.h>

void
tw_reference_matmul (const TwGemmShape *gemm, const double *a, const double *b, double *c)
{
  for (int64_t row = 0; row < gemm->rows; row++)
    for (int64_t column = 0; column < gemm->columns; column++)
      {
        double sum = 0;

        for (int64_t k = 0; k < gemm->inner; k++)
          sum += a[tw_gemm_shape_get_a_index (gemm, row, k)] * b[tw_gemm_shape_get_b_index (gemm, k, column)];
        c[row * gemm->columns + column] = sum;
      }
}

void
tw_reference_matmul_integer (const TwGemmShape *gemm, const int64_t *a, const int64_t *b, int64_t *c)
{
  for (int64_t row = 0; row < gemm->rows; row++)
    for (int64_t column = 0; column < gemm->columns; column++)
      {
        uint64_t sum = 0; /* unsigned, because C defines overflow only for that */

        for (int64_t k = 0; k < gemm->inner; k++)
          sum += (uint64_t) a[tw_gemm_shape_get_a_index (gemm, row, k)]
                 * (uint64_t) b[tw_gemm_shape_get_b_index (gemm, k, column)];
        c[row * gemm->columns + column] = (int64_t) sum;
      }
}

static double complex
conjugate_if (bool condition, double complex value)
{
  return condition ? conj (value) : value;
}

void
tw_reference_matmul_complex (const TwGemmShape *gemm, bool adjoint, const double complex *a, const double complex *b,
                             double complex *c)
{
  for (int64_t row = 0; row < gemm->rows; row++)
    for (int64_t column = 0; column < gemm->columns; column++)
      {
        double complex sum = 0;

        for (int64_t k = 0; k < gemm->inner; k++)
          sum += conjugate_if (adjoint && gemm->transpose_a, a[tw_gemm_shape_get_a_index (gemm, row, k)])
                 * conjugate_if (adjoint && gemm->transpose_b, b[tw_gemm_shape_get_b_index (gemm, k, column)]);
        c[row * gemm->columns + column] = sum;
      }
}
