/* The dense and sparse GEMM microkernels of direct convolution. Both address matrix elements through offset tables,
 * so an image serves as its im2col matrix without materializing it. A row of b or c consists of full vectors. */
#pragma once

#include "kernels/cpu/simd.h"

/* Element (i, j) is at elements + rows[i] + columns[j]. */
typedef struct
{
  float *elements;
  const int32_t *rows;
  const int32_t *columns;
} TwIndirectMatrix;

/* c[i][j] = Σ a[i][k] · b[k][j], where the elements of b and c are vectors. The last tile overruns, so a.rows must
 * have seven extra readable entries. */
typedef struct
{
  int64_t rows;
  int64_t inner; /* at least 1 */
  int64_t columns;
  TwIndirectMatrix a, b, c;
  bool a_has_vectors; /* instead of scalars */
  bool accumulate;    /* add to c instead of overwriting it */
  bool use_avx512;    /* requires scalars in a, and each pair of columns of b to be contiguous */

  /* An optional row-major matrix of b's size, which the AVX-512 kernels prefetch for the next GEMM. */
  const float *prefetch;
  int64_t prefetch_stride;
} TwDenseGemmArgs;

/* Columns are stored from the last to the first and rows from the first to the last, so the last vector of a row may
 * spill into the next row. */
void tw_microkernel_multiply_dense (const TwDenseGemmArgs *gemm);

bool tw_microkernel_has_avx512 (void);

/* A nonzero element of a, and the offset of the row of b that it multiplies. */
typedef struct
{
  float value;
  int32_t b_row;
} TwSparseEntry;

/* Returns whether *value is nonzero. Testing the bits is faster than a float comparison, which must handle NaN. */
static inline bool
tw_sparse_entry_write (TwSparseEntry *entry, const float *value, int32_t b_row)
{
  uint32_t bits;

  memcpy (&bits, value, sizeof bits);
  memcpy (&entry->value, &bits, sizeof bits);
  entry->b_row = b_row;
  return bits << 1 != 0;
}

/* c += a · b, where row i of a is the counts[i] entries from entries[i · capacity] on. b needs no table of rows. */
typedef struct
{
  int64_t rows;
  int64_t columns;
  TwSparseEntry *entries;
  int32_t *counts;
  int64_t capacity;
  TwIndirectMatrix b, c;
} TwSparseGemmArgs;

void tw_microkernel_multiply_sparse (TwSparseGemmArgs gemm);
