/* Transposes images into and out of vector lanes, in 8×8 blocks. */
#include "kernels/cpu/batch-interleave.h"

#include "kernels/cpu/simd.h"

/* Three rounds, which swap single lanes, pairs and halves. */
TW_INLINE void
transpose_8x8 (TwVector *v)
{
  TwVector singles[TW_LANE_COUNT];
  TwVector pairs[TW_LANE_COUNT];

  for (int i = 0; i < TW_LANE_COUNT; i += 2)
    {
      singles[i] = __builtin_shufflevector (v[i], v[i + 1], 0, 8, 1, 9, 4, 12, 5, 13);
      singles[i + 1] = __builtin_shufflevector (v[i], v[i + 1], 2, 10, 3, 11, 6, 14, 7, 15);
    }
  for (int i = 0; i < TW_LANE_COUNT; i += 2)
    {
      const int from = i / 4 * 4 + i % 4 / 2;

      pairs[i] = __builtin_shufflevector (singles[from], singles[from + 2], 0, 1, 8, 9, 4, 5, 12, 13);
      pairs[i + 1] = __builtin_shufflevector (singles[from], singles[from + 2], 2, 3, 10, 11, 6, 7, 14, 15);
    }
  for (int i = 0; i < 4; i++)
    {
      v[i] = __builtin_shufflevector (pairs[i], pairs[i + 4], 0, 1, 2, 3, 8, 9, 10, 11);
      v[i + 4] = __builtin_shufflevector (pairs[i], pairs[i + 4], 4, 5, 6, 7, 12, 13, 14, 15);
    }
}

/* The last block along each axis may overlap the previous one. */
TW_INLINE void
transpose_blocks (const float *from, int64_t from_stride, float *to, int64_t to_stride, int64_t rows, int64_t columns)
{
  if (rows < TW_LANE_COUNT || columns < TW_LANE_COUNT)
    {
      for (int64_t i = 0; i < rows; i++)
        for (int64_t j = 0; j < columns; j++)
          to[j * to_stride + i] = from[i * from_stride + j];
      return;
    }
  for (int64_t i = 0; i < rows; i += TW_LANE_COUNT)
    for (int64_t j = 0; j < columns; j += TW_LANE_COUNT)
      {
        const int64_t row = tw_min_i64 (i, rows - TW_LANE_COUNT);
        const int64_t column = tw_min_i64 (j, columns - TW_LANE_COUNT);
        TwVector block[TW_LANE_COUNT];

        for (int k = 0; k < TW_LANE_COUNT; k++)
          block[k] = tw_vector_load (from + (row + k) * from_stride + column);
        transpose_8x8 (block);
        for (int k = 0; k < TW_LANE_COUNT; k++)
          tw_vector_store (to + (column + k) * to_stride + row, block[k]);
      }
}

TW_VECTORIZED void
tw_interleaved_batch_transpose (const float *from, int64_t from_stride, float *to, int64_t to_stride, int64_t rows,
                                int64_t columns)
{
  transpose_blocks (from, from_stride, to, to_stride, rows, columns);
}

void
tw_interleaved_batch_gather (TwInterleavedBatch batch, const float *images, float *vectors)
{
  if (batch.images < TW_LANE_COUNT)
    memset (vectors, 0, sizeof (TwVector) * batch.count);
  tw_interleaved_batch_transpose (images, batch.stride, vectors, TW_LANE_COUNT, batch.images, batch.count);
}

void
tw_interleaved_batch_scatter (TwInterleavedBatch batch, const float *vectors, float *images)
{
  tw_interleaved_batch_transpose (vectors, TW_LANE_COUNT, images, batch.stride, batch.count, batch.images);
}
