/* Small GEMM with the direct convolution microkernels, reading the operands in place. */
#include "kernels/cpu/small-gemm.h"

#include "kernels/cpu/batch-interleave.h"
#include "kernels/cpu/gemm-microkernels.h"

#include <stdalign.h>

/* The tables are on the stack, and their offsets have 32 bits. */
constexpr int MAX_DIMENSION = 512;
constexpr int MAX_STRIDE = 65536;
#define MAX_B_ELEMENTS (64 * 1024)
/* As wide as the widest tile. */
#define PANEL_WIDTH (3 * TW_LANE_COUNT)

typedef struct
{
  int32_t offsets[MAX_DIMENSION + TW_LANE_COUNT];
} OffsetTable;

/* If the columns do not fill the last vector, it overlaps the previous one, and some elements are computed twice. */
bool
tw_small_gemm_supports (const TwGemmShape *gemm, const TwGemmOperands *operands)
{
  return gemm->rows > 0 && gemm->inner > 0 && gemm->columns >= TW_LANE_COUNT
         && tw_max_i64 (gemm->rows, tw_max_i64 (gemm->inner, gemm->columns)) <= MAX_DIMENSION
         && tw_max_i64 (operands->a_stride, tw_max_i64 (operands->b_stride, operands->c_stride)) <= MAX_STRIDE
         && gemm->inner * gemm->columns <= MAX_B_ELEMENTS
         && (!operands->accumulate || gemm->columns % TW_LANE_COUNT == 0);
}

/* Fills 0, step, 2 · step, …, clamped to last, with eight extra entries for a tile that overruns. */
TW_INLINE const int32_t *
fill_clamped_offsets (OffsetTable *table, int64_t count, int64_t step, int64_t last)
{
  for (int32_t i = 0; i < count + TW_LANE_COUNT; i++)
    table->offsets[i] = i * (int32_t) step < (int32_t) last ? i * (int32_t) step : (int32_t) last;
  return table->offsets;
}

TW_INLINE const int32_t *
fill_offsets (OffsetTable *table, int64_t count, int64_t stride)
{
  return fill_clamped_offsets (table, count, stride, (count - 1) * stride);
}

/* Vectors run along the rows of b, so a transposed b is transposed back, one panel at a time. */
TW_INLINE void
multiply_by_panels (TwDenseGemmArgs args, const TwGemmShape *gemm, const TwGemmOperands *operands)
{
  alignas (sizeof (TwVector)) float panel[MAX_DIMENSION * PANEL_WIDTH];
  OffsetTable rows;
  OffsetTable columns;

  args.b = (TwIndirectMatrix) { panel, fill_offsets (&rows, gemm->inner, PANEL_WIDTH) };
  for (int64_t next = 0; next < gemm->columns; next += PANEL_WIDTH)
    {
      const int64_t first = tw_min_i64 (next, gemm->columns - TW_LANE_COUNT);
      const int64_t width = tw_min_i64 (PANEL_WIDTH, gemm->columns - first);

      tw_interleaved_batch_transpose (operands->b + first * operands->b_stride, operands->b_stride, panel, PANEL_WIDTH,
                                      width, gemm->inner);
      args.columns = tw_ceil_div (width, TW_LANE_COUNT);
      args.b.columns = args.c.columns =
          fill_clamped_offsets (&columns, args.columns, TW_LANE_COUNT, width - TW_LANE_COUNT);
      args.c.elements = operands->c + first;
      tw_microkernel_multiply_dense (&args);
    }
}

TW_VECTORIZED void
tw_small_gemm_multiply (TwGemmShape gemm, TwGemmOperands operands)
{
  TwDenseGemmArgs args = { gemm.rows, gemm.inner, tw_ceil_div (gemm.columns, TW_LANE_COUNT),
                           .accumulate = operands.accumulate };
  OffsetTable tables[5];

  args.a = (TwIndirectMatrix) { (float *) operands.a,
                                fill_offsets (&tables[0], gemm.rows, gemm.transpose_a ? 1 : operands.a_stride),
                                fill_offsets (&tables[1], gemm.inner, gemm.transpose_a ? operands.a_stride : 1) };
  args.c = (TwIndirectMatrix) { operands.c, fill_offsets (&tables[2], gemm.rows, operands.c_stride),
                                fill_clamped_offsets (&tables[3], args.columns, TW_LANE_COUNT,
                                                      gemm.columns - TW_LANE_COUNT) };
  if (gemm.transpose_b)
    {
      multiply_by_panels (args, &gemm, &operands);
      return;
    }
  args.b = (TwIndirectMatrix) { (float *) operands.b, fill_offsets (&tables[4], gemm.inner, operands.b_stride),
                                args.c.columns };
  tw_microkernel_multiply_dense (&args);
}
