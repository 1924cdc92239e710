/* Multithreaded matrix multiplication.
 *
 * In a small network, moving data between core caches costs as much as the arithmetic. The rows of a are usually a
 * batch, of which each thread has cached its range from the previous op. b is usually weights, of which each thread
 * has just updated a block of rows. The work is therefore partitioned along the operand that is costlier to move. */
#include "kernels/cpu/matmul.h"

#include "kernels/cpu/small-gemm.h"
#include "kernels/cpu/thread-pool.h"

/* A thread pays off at about this many times the multiply-adds that it would in a naive loop. */
constexpr int BLAS_SPEEDUP = 16;
constexpr int MAX_SMALL_ELEMENTS = 65536;
constexpr int MIN_ROWS_PER_THREAD = 8;

typedef struct
{
  TwGemmShape gemm;
  TwGemmOperands operands;
  int range_count;
  int round;
} Job;

static void
multiply_block (const Job *block)
{
  if (tw_small_gemm_supports (&block->gemm, &block->operands))
    tw_small_gemm_multiply (block->gemm, block->operands);
  else
    tw_blas_multiply (block->gemm, block->operands);
}

static void
multiply_rows (const void *data, TwWorkRange range)
{
  Job block = *(const Job *) data;

  block.operands.a += range.first * (block.gemm.transpose_a ? 1 : block.operands.a_stride);
  block.operands.c += range.first * block.gemm.columns;
  block.gemm.rows = range.end - range.first;
  multiply_block (&block);
}

static void
multiply_columns (const void *data, TwWorkRange range)
{
  Job block = *(const Job *) data;

  block.operands.b += tw_gemm_shape_get_b_index (&block.gemm, 0, range.first);
  block.operands.c += range.first;
  block.gemm.columns = range.end - range.first;
  multiply_block (&block);
}

/* Ring schedule: each thread uses fixed rows of b, and the row blocks of c rotate through the threads, ending at
 * their owner. */
static void
multiply_in_ring (const void *data, TwWorkRange range)
{
  Job block = *(const Job *) data;
  const int64_t rows = block.gemm.rows;
  const int64_t row_block_index = (range.index + block.round + 1) % block.range_count;

  block.operands.a += tw_gemm_shape_get_a_index (&block.gemm, 0, range.first);
  block.operands.b += tw_gemm_shape_get_b_index (&block.gemm, range.first, 0);
  block.operands.accumulate = block.round > 0;
  block.gemm.inner = range.end - range.first;
  multiply_rows (&block, (TwWorkRange) { range.index, rows * row_block_index / block.range_count,
                                         rows * (row_block_index + 1) / block.range_count });
}

void
tw_cpu_matmul (const TwGemmShape *gemm, const float *a, const float *b, float *c, int threads)
{
  Job job = {
    .gemm = *gemm,
    .operands = {
      .a = a,
      .a_stride = gemm->transpose_a ? gemm->rows : gemm->inner,
      .b = b,
      .b_stride = gemm->transpose_b ? gemm->inner : gemm->columns,
      .c_stride = gemm->columns,
    },
  };
  const int64_t b_elements = gemm->inner * gemm->columns;
  const bool is_small = b_elements <= MAX_SMALL_ELEMENTS && gemm->rows >= MIN_ROWS_PER_THREAD * threads;
  const bool is_b_costlier = !gemm->transpose_a && 2 * b_elements > gemm->rows * (gemm->inner + gemm->columns);
  const bool in_ring = is_small && is_b_costlier && !gemm->transpose_b;
  const bool by_rows = !is_b_costlier && (is_small || gemm->rows >= gemm->columns);
  const int64_t partition_size = in_ring ? gemm->inner : by_rows ? gemm->rows : gemm->columns;

  job.operands.c = c;
  job.range_count = tw_cpu_count_ranges (
      threads, partition_size, partition_size > 0 ? gemm->rows * b_elements / partition_size / BLAS_SPEEDUP : 0);
  if (in_ring)
    for (; job.round < job.range_count; job.round++)
      tw_cpu_parallel_for (job.range_count, partition_size, multiply_in_ring, &job);
  else
    tw_cpu_parallel_for (job.range_count, partition_size, by_rows ? multiply_rows : multiply_columns, &job);
}
