/* A copy of one tile's input with explicit zero padding. */
#include "kernels/cpu/padded-input.h"

#include "kernels/cpu/batch-interleave.h"
#include "kernels/cpu/thread-pool.h"

/* These limits keep every offset in the padded input, and every output position of an image, within 32 bits. */
#define MAX_ROW_ELEMENTS (256 * 1024)
constexpr int MAX_WINDOW_SIZE = 16;

bool
tw_padded_input_supports_axis (const TwWindowAxis *axis, int64_t max_size)
{
  return axis->dilation == 1 && axis->size <= max_size && axis->stride <= axis->size && axis->pad_before < axis->size
         && axis->pad_after < axis->size;
}

bool
tw_padded_input_supports (const TwWindowGeometry *window)
{
  return window->groups == 1 && tw_padded_input_supports_axis (&window->y, MAX_WINDOW_SIZE)
         && tw_padded_input_supports_axis (&window->x, MAX_WINDOW_SIZE)
         && window->x.input <= MAX_ROW_ELEMENTS / tw_max_i64 (window->in_channels, window->out_channels)
         && window->y.output * window->x.output <= INT32_MAX;
}

/* The number of input pixels that the given number of consecutive outputs cover. */
static int64_t
get_input_extent (const TwWindowAxis *axis, int64_t outputs)
{
  return (outputs - 1) * axis->stride + axis->size;
}

TwPaddedInput
tw_padded_input_new (const TwConvPartition *partition, bool align_pixels, TwScratch *scratch)
{
  const TwWindowGeometry *const window = partition->window;
  const int64_t floats = window->in_channels * partition->lanes;
  const int64_t depth = align_pixels ? tw_ceil_div (floats, TW_LANE_COUNT) * TW_LANE_COUNT : floats;
  const int64_t row_stride = get_input_extent (&window->x, window->x.output) * depth;
  const TwLoopRange rows = { window->y.size, row_stride };
  const TwLoopRange row_vectors = { tw_ceil_div (window->x.size * depth, TW_LANE_COUNT), TW_LANE_COUNT };
  TwPaddedInput padded = { partition, depth, row_stride, .n_vectors = rows.count * row_vectors.count };

  padded.pixels = tw_scratch_alloc (scratch, get_input_extent (&window->y, partition->conv_rows) * row_stride);
  padded.row_buffer = tw_scratch_alloc (scratch, row_stride);
  padded.window_offsets = tw_scratch_build_nested_offsets (
      scratch, TW_SINGLE_ITERATION, (TwLoopRange) { partition->conv_rows, window->y.stride * row_stride },
      (TwLoopRange) { window->x.output, window->x.stride * depth });
  padded.tap_offsets = tw_scratch_build_nested_offsets (scratch, rows, (TwLoopRange) { window->x.size, depth },
                                                        (TwLoopRange) { window->in_channels, partition->lanes });
  padded.vector_offsets = tw_scratch_build_nested_offsets (scratch, TW_SINGLE_ITERATION, rows, row_vectors);
  if (scratch->block != NULL)
    tw_padded_input_clear (&padded);
  return padded;
}

int64_t
tw_padded_input_get_tap_offset (const TwPaddedInput *padded, int64_t row, int64_t column)
{
  return row * padded->n_vectors / padded->partition->window->y.size * TW_LANE_COUNT + column * padded->depth;
}

void
tw_padded_input_clear (const TwPaddedInput *padded)
{
  memset (padded->pixels, 0,
          sizeof (float) * get_input_extent (&padded->partition->window->y, padded->partition->conv_rows)
              * padded->row_stride);
}

/* The non-padding range of one row of the copy. */
typedef struct
{
  float *copy;
  int64_t pixels;
  int64_t source; /* the offset of its first element in the input, or -1 if the entire row is padding */
  TwInterleavedBatch batch;
} RowCopy;

TW_INLINE RowCopy
get_row_copy (const TwPaddedInput *padded, const TwConvTile *tile, int64_t index)
{
  const TwWindowGeometry *const window = padded->partition->window;
  const int64_t y = tile->conv_output.first_row * window->y.stride - window->y.pad_before + index;
  const int64_t width = window->x.input * window->in_channels;
  const int64_t pixels =
      tw_min_i64 (window->x.input, get_input_extent (&window->x, window->x.output) - window->x.pad_before);

  return (RowCopy) {
    .copy = padded->pixels + index * padded->row_stride + window->x.pad_before * padded->depth,
    .pixels = pixels,
    .source = y >= 0 && y < window->y.input ? (tile->image * window->y.input + y) * width : -1,
    .batch = { tile->conv_output.images, window->y.input * width, pixels * window->in_channels },
  };
}

/* The side padding is zeroed at creation and never written. Lanes beyond a pixel's channels receive the following
 * data. */
TW_INLINE void
load_rows (const TwPaddedInput *padded, const TwConvTile *tile, const float *input)
{
  const TwWindowGeometry *const window = padded->partition->window;
  const int64_t channels = window->in_channels;
  const int64_t depth = padded->depth;
  const float *const end = input + tw_window_geometry_count_pixels (window) * channels;

  for (int64_t i = 0; i < get_input_extent (&window->y, tile->conv_output.row_count); i++)
    {
      const RowCopy row = get_row_copy (padded, tile, i);

      if (row.source < 0)
        memset (row.copy, 0, sizeof (float) * row.pixels * depth);
      else if (padded->partition->lanes > 1)
        tw_interleaved_batch_gather (row.batch, input + row.source, row.copy);
      else if (depth == channels)
        memcpy (row.copy, input + row.source, sizeof (float) * row.pixels * depth);
      else
        for (int64_t c = 0; c < depth; c += TW_LANE_COUNT)
          for (int64_t x = 0; x < row.pixels; x++)
            tw_vector_store (row.copy + x * depth + c,
                             tw_vector_load_until (input + row.source + x * channels + c, end));
    }
}

TW_VECTORIZED void
tw_padded_input_load (const TwPaddedInput *padded, const TwConvTile *tile, const float *input)
{
  load_rows (padded, tile, input);
}

/* Removes the unused lanes from a row. A vector's overrun overwrites only elements that were already moved. */
TW_INLINE void
compact_row (RowCopy row, int64_t depth, int64_t channels)
{
  for (int64_t x = 1; x < row.pixels && depth == TW_LANE_COUNT; x++) /* the commonest case, without the inner loop */
    tw_vector_store (row.copy + x * channels, tw_vector_load (row.copy + x * TW_LANE_COUNT));
  for (int64_t x = 1; x < row.pixels && depth > TW_LANE_COUNT; x++)
    for (int64_t c = 0; c < depth; c += TW_LANE_COUNT)
      tw_vector_store (row.copy + x * channels + c, tw_vector_load (row.copy + x * depth + c));
}

TW_VECTORIZED void
tw_padded_input_add_to (const TwPaddedInput *padded, const TwConvTile *tile, float *d_input)
{
  const TwWindowGeometry *const window = padded->partition->window;
  const int64_t rows = get_input_extent (&window->y, tile->conv_output.row_count);

  for (int64_t i = 0; i < rows && padded->depth > window->in_channels * padded->partition->lanes; i++)
    compact_row (get_row_copy (padded, tile, i), padded->depth, window->in_channels);
  for (int64_t i = 0; i < rows; i++)
    {
      const RowCopy row = get_row_copy (padded, tile, i);
      const int64_t count = row.batch.count;

      if (row.source < 0)
        continue;
      if (padded->partition->lanes > 1)
        tw_interleaved_batch_scatter ((TwInterleavedBatch) { row.batch.images, count, count }, row.copy,
                                      padded->row_buffer);
      for (int64_t p = 0; p < row.batch.images; p++)
        tw_cpu_accumulate (d_input + row.source + p * row.batch.stride,
                           padded->partition->lanes > 1 ? padded->row_buffer + p * count : row.copy, count);
    }
}
