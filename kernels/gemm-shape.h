/* The geometry of a matrix product: (rows × inner) · (inner × columns), stored row by row. */
#pragma once

#include <stdint.h>

typedef struct
{
  int64_t rows;
  int64_t inner;
  int64_t columns;
  bool transpose_a; /* a is stored as inner × rows */
  bool transpose_b; /* b is stored as columns × inner */
} TwGemmShape;

/* The flat index of a[row][k], accounting for transpose_a. */
static inline int64_t
tw_gemm_shape_get_a_index (const TwGemmShape *gemm, int64_t row, int64_t k)
{
  return gemm->transpose_a ? k * gemm->rows + row : row * gemm->inner + k;
}

/* The flat index of b[k][column], accounting for transpose_b. */
static inline int64_t
tw_gemm_shape_get_b_index (const TwGemmShape *gemm, int64_t k, int64_t column)
{
  return gemm->transpose_b ? column * gemm->inner + k : k * gemm->columns + column;
}
