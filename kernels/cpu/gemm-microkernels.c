/* Register-tiled GEMM microkernels.
 *
 * A core issues two multiply-adds per cycle with a latency of four, so it needs at least eight independent
 * accumulators. It loads two vectors per cycle, so each load must serve more than one accumulator. AVX2's sixteen
 * registers allow twelve. Each GEMM uses the tile shape that covers it with the least waste. */
#include "kernels/cpu/gemm-microkernels.h"

#include "kernels/cpu/microkernel-table.h"

constexpr int MAX_COLUMNS = 3;
constexpr int MAX_SPARSE_COLUMNS = 10;

TW_INLINE void
write_tile (const TwDenseGemmArgs *gemm, int64_t row, int64_t column, TwVector sums[][MAX_COLUMNS], int rows,
            int columns, bool accumulate)
{
  const int32_t *const offsets = gemm->c.rows + row;
  const int64_t count = gemm->rows - row;
  float *c[MAX_COLUMNS];

  for (int j = 0; j < columns; j++)
    c[j] = gemm->c.elements + gemm->c.columns[column + j];
#pragma GCC unroll 8
  for (int i = 0; i < rows; i++)
    if (i < count)
      {
        const int64_t offset = offsets[i];

        for (int j = 0; j < columns; j++)
          if (accumulate)
            tw_vector_add_to (c[j] + offset, sums[i][j]);
          else
            tw_vector_store (c[j] + offset, sums[i][j]);
      }
}

TW_INLINE void
multiply_tile (const TwDenseGemmArgs *gemm, int64_t row, int64_t column, int rows, int columns, bool a_has_vectors)
{
  const int32_t *const a_columns = gemm->a.columns + gemm->inner;
  const int32_t *const b_rows = gemm->b.rows + gemm->inner;
  int64_t k = -gemm->inner; /* counting up to zero saves a register and a comparison */
  const float *a[TW_MAX_MICROKERNEL_ROWS];
  const float *b[MAX_COLUMNS];
  TwVector sums[TW_MAX_MICROKERNEL_ROWS][MAX_COLUMNS] = {};

  for (int i = 0; i < rows; i++)
    a[i] = tw_pin_to_register (gemm->a.elements + gemm->a.rows[row + i]);
  for (int j = 0; j < columns; j++)
    b[j] = tw_pin_to_register (gemm->b.elements + gemm->b.columns[column + j]);
  do
    for (int i = 0; i < rows; i++)
      for (int j = 0; j < columns; j++)
        if (a_has_vectors)
          sums[i][j] += tw_vector_load (a[i] + a_columns[k]) * tw_vector_load (b[j] + b_rows[k]);
        else
          sums[i][j] += a[i][a_columns[k]] * tw_vector_load (b[j] + b_rows[k]);
  while (++k < 0);

  if (gemm->accumulate)
    write_tile (gemm, row, column, sums, rows, columns, true);
  else
    write_tile (gemm, row, column, sums, rows, columns, false);
}

/* Each tile shape is a separate function, so that the enclosing loops use none of its registers. */
#define DEFINE_TILE(rows, columns)                                                                                     \
  TW_TILE_UNCHECKED TW_VECTORIZED static void multiply_##rows##_by_##columns (const TwDenseGemmArgs *gemm,             \
                                                                              int64_t row, int64_t column)             \
  {                                                                                                                    \
    if (gemm->a_has_vectors)                                                                                           \
      multiply_tile (gemm, row, column, rows, columns, true);                                                          \
    else                                                                                                               \
      multiply_tile (gemm, row, column, rows, columns, false);                                                         \
  }

DEFINE_TILE (8, 1)
DEFINE_TILE (6, 2)
DEFINE_TILE (5, 2)
DEFINE_TILE (4, 3)
DEFINE_TILE (3, 3)

static const TwMicrokernelTable default_table = { 1,
                                                  { { 8, 1, multiply_8_by_1 },
                                                    { 6, 2, multiply_6_by_2 },
                                                    { 5, 2, multiply_5_by_2 },
                                                    { 4, 3, multiply_4_by_3 },
                                                    { 3, 3, multiply_3_by_3 } } };

/* The instructions per inner iteration over one column of tiles: multiply-adds, loads and loop overhead. A vector of
 * a that is used only twice is loaded twice, as a memory operand. */
static int64_t
count_instructions (const TwMicrokernel *shape, const TwDenseGemmArgs *gemm)
{
  const int loads = shape->rows * (gemm->a_has_vectors && shape->registers == 2 ? 2 : 1) + shape->registers;

  return tw_ceil_div (gemm->rows, shape->rows) * (shape->rows * shape->registers + loads + 3);
}

static const TwMicrokernel *
select_microkernel (const TwMicrokernelTable *table, const TwDenseGemmArgs *gemm, int64_t registers)
{
  const TwMicrokernel *best = table->shapes;
  const int64_t single_register_cost = count_instructions (best, gemm);
  int64_t min_cost = registers * single_register_cost;

  for (const TwMicrokernel *shape = table->shapes + 1; shape->rows > 0; shape++)
    {
      const int64_t cost = registers / shape->registers * count_instructions (shape, gemm)
                           + registers % shape->registers * single_register_cost;

      if (cost < min_cost)
        {
          min_cost = cost;
          best = shape;
        }
    }
  return best;
}

/* The tiles of one column share their columns of b, which therefore stay in the cache. */
static void
multiply_columns (const TwMicrokernelTable *table, const TwDenseGemmArgs *gemm, int64_t first, int64_t end)
{
  const TwMicrokernel *shape = NULL;

  for (int64_t remaining = (end - first) / table->vectors; remaining > 0;)
    {
      if (shape == NULL || remaining < shape->registers)
        shape = select_microkernel (table, gemm, remaining);
      remaining -= shape->registers;
      for (int64_t row = 0; row < gemm->rows; row += shape->rows)
        shape->multiply (gemm, row, first + remaining * table->vectors);
    }
}

bool
tw_microkernel_has_avx512 (void)
{
  return tw_microkernel_table_get_avx512 () != NULL;
}

void
tw_microkernel_multiply_dense (const TwDenseGemmArgs *gemm)
{
  const int64_t paired = gemm->use_avx512 ? gemm->columns / 2 * 2 : 0;

  multiply_columns (&default_table, gemm, paired, gemm->columns);
  if (paired > 0)
    multiply_columns (tw_microkernel_table_get_avx512 (), gemm, 0, paired);
}

/* Rows do not share rows of b here, so a tile is one row, as wide as the registers allow. */
TW_INLINE void
multiply_sparse_columns (const TwSparseGemmArgs *gemm, int64_t column, int columns)
{
  const float *b[MAX_SPARSE_COLUMNS];

  for (int j = 0; j < columns; j++)
    b[j] = tw_pin_to_register (gemm->b.elements + gemm->b.columns[column + j]);
  for (int64_t row = 0; row < gemm->rows; row++)
    {
      const TwSparseEntry *entry = gemm->entries + row * gemm->capacity;
      const TwSparseEntry *const end = entry + gemm->counts[row];
      TwVector sums[MAX_SPARSE_COLUMNS] = {};

      if (entry == end)
        continue;
      do
        for (int j = 0; j < columns; j++)
          sums[j] += entry->value * tw_vector_load (b[j] + entry->b_row);
      while (++entry < end);

      float *const c = gemm->c.elements + gemm->c.rows[row];
      for (int j = 0; j < columns; j++)
        tw_vector_add_to (c + gemm->c.columns[column + j], sums[j]);
    }
}

TW_VECTORIZED void
tw_microkernel_multiply_sparse (TwSparseGemmArgs gemm)
{
  for (int64_t remaining = gemm.columns; remaining > 0;)
    if (remaining >= MAX_SPARSE_COLUMNS && remaining != 12)
      multiply_sparse_columns (&gemm, remaining -= MAX_SPARSE_COLUMNS, MAX_SPARSE_COLUMNS);
    else if (remaining >= 6)
      multiply_sparse_columns (&gemm, remaining -= 6, 6);
    else if (remaining == 5)
      multiply_sparse_columns (&gemm, remaining -= 5, 5);
    else if (remaining >= 3)
      multiply_sparse_columns (&gemm, remaining -= 3, 3);
    else
      multiply_sparse_columns (&gemm, remaining -= 1, 1);
}
