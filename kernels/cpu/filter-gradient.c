/* The filter gradient of direct convolution, computed per tile. */
#include "kernels/cpu/conv-backward-gemm.h"

#include "kernels/cpu/batch-interleave.h"

/* The sums have one row per window element. A row has one lane per channel or, if interleaved, one vector. */
static void
init_dense_gemm (TwFilterGradient *gradient, const TwOutputGradient *output_gradient, TwScratch *scratch)
{
  const TwConvPartition *const partition = gradient->partition;
  const int64_t patch_size = tw_window_geometry_get_patch_size (partition->window);
  const int64_t width = partition->window->out_channels * partition->lanes;
  const int64_t vectors = tw_ceil_div (width, TW_LANE_COUNT);
  const int32_t *const columns = tw_scratch_build_offsets (scratch, vectors, TW_LANE_COUNT);

  gradient->n_sums = patch_size * vectors * TW_LANE_COUNT;
  gradient->dense = (TwDenseGemmArgs) { .rows = patch_size,
                                        .columns = vectors,
                                        .a_has_vectors = partition->lanes > 1,
                                        .accumulate = true,
                                        .use_avx512 = partition->use_avx512 };
  gradient->dense.a =
      (TwIndirectMatrix) { gradient->padded.pixels, gradient->padded.tap_offsets, gradient->padded.window_offsets };
  gradient->dense.b = (TwIndirectMatrix) {
    output_gradient->dy, tw_scratch_build_offsets (scratch, partition->conv_rows * partition->window->x.output, width),
    columns
  };
  gradient->dense.c =
      (TwIndirectMatrix) { NULL, tw_scratch_build_offsets (scratch, patch_size, vectors * TW_LANE_COUNT), columns };
}

/* The sums have one row per output channel. A row has the n_vectors vectors of one input patch. */
static void
init_sparse_gemm (TwFilterGradient *gradient, TwScratch *scratch)
{
  const TwConvPartition *const partition = gradient->partition;
  const int64_t channels = partition->window->out_channels;
  const int64_t vectors = gradient->padded.n_vectors;

  gradient->n_sums = channels * vectors * TW_LANE_COUNT;
  gradient->sparse =
      (TwSparseGemmArgs) { channels, vectors, .capacity = partition->tile_rows * partition->pool->x.output };
  gradient->sparse.entries = tw_scratch_alloc (scratch, 2 * channels * gradient->sparse.capacity);
  gradient->sparse.counts = tw_scratch_alloc (scratch, channels);
  gradient->sparse.b = (TwIndirectMatrix) { gradient->padded.pixels, NULL, gradient->padded.vector_offsets };
  gradient->sparse.c = (TwIndirectMatrix) { NULL, tw_scratch_build_offsets (scratch, channels, vectors * TW_LANE_COUNT),
                                            tw_scratch_build_offsets (scratch, vectors, TW_LANE_COUNT) };
}

/* A load that straddles two cache lines runs at half speed, so pixels loaded as vectors are padded to full vectors,
 * unless that would be mostly padding. */
TwFilterGradient
tw_filter_gradient_new (const TwOutputGradient *output_gradient, TwScratch *scratch)
{
  const TwConvPartition *const partition = output_gradient->partition;
  TwFilterGradient gradient = {
    partition, tw_padded_input_new (
                   partition, output_gradient->sparse && partition->window->in_channels > TW_LANE_COUNT / 2, scratch)
  };

  if (output_gradient->sparse)
    init_sparse_gemm (&gradient, scratch);
  else
    init_dense_gemm (&gradient, output_gradient, scratch);
  return gradient;
}

/* Branch-free: an entry with a zero gradient is also written, but not counted. */
static void
collect_nonzeros_by_channel (TwSparseGemmArgs gemm, TwOutputGradient output_gradient, const int32_t *window_offsets,
                             int64_t count)
{
  for (int64_t o = 0; o < gemm.rows; o++)
    {
      TwSparseEntry *const first = gemm.entries + o * gemm.capacity;
      TwSparseEntry *entry = first;

#pragma GCC unroll 4
      for (int64_t i = o; i < count; i += gemm.rows)
        entry +=
            tw_sparse_entry_write (entry, &output_gradient.dy[i], window_offsets[output_gradient.argmax_indices[i]]);
      gemm.counts[o] = (int32_t) (entry - first);
    }
}

void
tw_filter_gradient_add (TwFilterGradient *gradient, const TwOutputGradient *output_gradient, const TwConvTile *tile,
                        const float *input, float *sums)
{
  gradient->sparse.c.elements = gradient->dense.c.elements = sums;
  tw_padded_input_load (&gradient->padded, tile, input);
  if (output_gradient->sparse)
    {
      collect_nonzeros_by_channel (gradient->sparse, *output_gradient, gradient->padded.window_offsets,
                                   tile->output.count);
      tw_microkernel_multiply_sparse (gradient->sparse);
    }
  else
    {
      gradient->dense.inner = tile->conv_output.row_count * gradient->partition->window->x.output;
      tw_microkernel_multiply_dense (&gradient->dense);
    }
}

static void
write_dense (const TwFilterGradient *gradient, const float *sums, float *d_filter)
{
  const int64_t channels = gradient->partition->window->out_channels;
  const int64_t lanes = gradient->partition->lanes;

  for (int64_t k = 0; k < gradient->dense.rows; k++)
    {
      const float *const row = sums + gradient->dense.c.rows[k];

      if (lanes == 1)
        memcpy (d_filter + k * channels, row, sizeof (float) * channels);
      for (int64_t o = 0; lanes > 1 && o < channels; o++)
        d_filter[k * channels + o] = tw_vector_sum (tw_vector_load (row + o * TW_LANE_COUNT));
    }
}

void
tw_filter_gradient_write (const TwFilterGradient *gradient, const float *sums, float *d_filter)
{
  const TwWindowGeometry *const window = gradient->partition->window;

  if (gradient->sparse.rows == 0)
    {
      write_dense (gradient, sums, d_filter);
      return;
    }
  for (int64_t y = 0; y < window->y.size; y++)
    for (int64_t x = 0; x < window->x.size; x++, d_filter += window->in_channels * window->out_channels)
      tw_interleaved_batch_transpose (sums + tw_padded_input_get_tap_offset (&gradient->padded, y, x),
                                      gradient->sparse.columns * TW_LANE_COUNT, d_filter, window->out_channels,
                                      window->out_channels, window->in_channels);
}
