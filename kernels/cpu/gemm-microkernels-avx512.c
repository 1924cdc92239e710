/* The AVX-512 variants of gemm-microkernels.c, with 32 registers of two TwVectors (a pair) each. The accumulation
 * order is the same as there. */
#include "kernels/cpu/microkernel-table.h"

#ifdef __x86_64__

#include <immintrin.h>

#define TARGET_AVX512 __attribute__ ((target ("avx512f,avx512dq"))) TW_TILE_UNCHECKED
constexpr int MAX_PAIRS = 4;

/* Columns that are adjacent in b need not be adjacent in c. The functions of simd.h are compiled for another target,
 * with a different vector calling convention. */
TARGET_AVX512 TW_INLINE void
write_pairs (const TwDenseGemmArgs *gemm, int64_t row, int64_t column, __m512 sums[][MAX_PAIRS], int rows, int pairs,
             bool accumulate)
{
  const int32_t *const columns = gemm->c.columns + column;
  const int64_t count = gemm->rows - row;

#pragma GCC unroll 8
  for (int i = 0; i < rows; i++)
    if (i < count)
      {
        float *const c = gemm->c.elements + gemm->c.rows[row + i];

#pragma GCC unroll 8
        for (int j = 0; j < 2 * pairs; j++)
          {
            const __m256 half =
                j % 2 == 0 ? _mm512_castps512_ps256 (sums[i][j / 2]) : _mm512_extractf32x8_ps (sums[i][j / 2], 1);

            if (accumulate)
              _mm256_storeu_ps (c + columns[j], _mm256_add_ps (_mm256_loadu_ps (c + columns[j]), half));
            else
              _mm256_storeu_ps (c + columns[j], half);
          }
      }
}

/* A pair is one cache line, so each of the first tiles in a column prefetches one pair of the next b. */
TARGET_AVX512 TW_INLINE void
multiply_pairs (const TwDenseGemmArgs *gemm, int64_t row, int64_t column, int rows, int pairs, bool should_prefetch)
{
  const int32_t *const a_columns = gemm->a.columns + gemm->inner;
  const int32_t *const b_rows = gemm->b.rows + gemm->inner;
  int64_t k = -gemm->inner;
  const float *prefetch = should_prefetch ? gemm->prefetch + (column + row / rows * 2) * TW_LANE_COUNT : NULL;
  const float *a[TW_MAX_MICROKERNEL_ROWS];
  const float *b[MAX_PAIRS];
  __m512 sums[TW_MAX_MICROKERNEL_ROWS][MAX_PAIRS] = {};

  for (int i = 0; i < rows; i++)
    a[i] = tw_pin_to_register (gemm->a.elements + gemm->a.rows[row + i]);
  for (int j = 0; j < pairs; j++)
    b[j] = tw_pin_to_register (gemm->b.elements + gemm->b.columns[column + 2L * j]);
  do
    {
      if (should_prefetch)
        {
          _mm_prefetch (prefetch, _MM_HINT_T1);
          prefetch += gemm->prefetch_stride;
        }
#pragma GCC unroll 8
      for (int i = 0; i < rows; i++)
        for (int j = 0; j < pairs; j++)
          sums[i][j] += a[i][a_columns[k]] * _mm512_loadu_ps (b[j] + b_rows[k]);
    }
  while (++k < 0);

  if (gemm->accumulate)
    write_pairs (gemm, row, column, sums, rows, pairs, true);
  else
    write_pairs (gemm, row, column, sums, rows, pairs, false);
}

#define DEFINE_TILE(rows, pairs)                                                                                       \
  TARGET_AVX512 static void multiply_##rows##_by_##pairs##_pairs (const TwDenseGemmArgs *gemm, int64_t row,            \
                                                                  int64_t column)                                      \
  {                                                                                                                    \
    if (gemm->prefetch != NULL && row / (rows) < (pairs))                                                              \
      multiply_pairs (gemm, row, column, rows, pairs, true);                                                           \
    else                                                                                                               \
      multiply_pairs (gemm, row, column, rows, pairs, false);                                                          \
  }

DEFINE_TILE (8, 1)
DEFINE_TILE (7, 2)
DEFINE_TILE (7, 3)
DEFINE_TILE (6, 4)
DEFINE_TILE (5, 4)

const TwMicrokernelTable *
tw_microkernel_table_get_avx512 (void)
{
  static const TwMicrokernelTable table = { 2,
                                            { { 8, 1, multiply_8_by_1_pairs },
                                              { 7, 2, multiply_7_by_2_pairs },
                                              { 7, 3, multiply_7_by_3_pairs },
                                              { 6, 4, multiply_6_by_4_pairs },
                                              { 5, 4, multiply_5_by_4_pairs } } };

  return __builtin_cpu_supports ("avx512f") && __builtin_cpu_supports ("avx512dq") ? &table : NULL;
}

#else

const TwMicrokernelTable *
tw_microkernel_table_get_avx512 (void)
{
  return NULL;
}

#endif
