/* The input gradient of direct convolution, computed per tile. */
#include "kernels/cpu/conv-backward-gemm.h"

#include "kernels/cpu/batch-interleave.h"

/* The filter as a row for each output channel, with the vectors of a window. */
static TwIndirectMatrix
transpose_filter (const TwPaddedInput *padded, const float *filter, TwScratch *scratch)
{
  const TwWindowGeometry *const window = padded->partition->window;
  const int64_t width = padded->n_vectors * TW_LANE_COUNT;
  float *const transposed = tw_scratch_alloc_zeros (scratch, window->out_channels * width);

  for (int64_t y = 0; transposed != NULL && y < window->y.size; y++)
    for (int64_t x = 0; x < window->x.size; x++, filter += window->in_channels * window->out_channels)
      tw_interleaved_batch_transpose (filter, window->out_channels,
                                      transposed + tw_padded_input_get_tap_offset (padded, y, x), width,
                                      window->in_channels, window->out_channels);
  return (TwIndirectMatrix) { transposed, tw_scratch_build_offsets (scratch, window->out_channels, width),
                              tw_scratch_build_offsets (scratch, padded->n_vectors, TW_LANE_COUNT) };
}

static void
init_single_image_gemm (TwInputGradient *gradient, const TwOutputGradient *output_gradient, const float *filter,
                        TwScratch *scratch)
{
  const TwConvPartition *const partition = gradient->partition;
  const TwPaddedInput *const padded = &gradient->padded;
  const int64_t channels = partition->window->out_channels;
  const int64_t output_count = partition->conv_rows * partition->window->x.output;
  const TwIndirectMatrix b = transpose_filter (padded, filter, scratch);
  const TwIndirectMatrix c = { padded->pixels, padded->window_offsets, padded->vector_offsets };

  if (!output_gradient->sparse)
    {
      const TwIndirectMatrix a = { output_gradient->dy, tw_scratch_build_offsets (scratch, output_count, channels),
                                   tw_scratch_build_offsets (scratch, channels, 1) };

      gradient->dense = (TwDenseGemmArgs) { 0, channels, padded->n_vectors,  a,
                                            b, c,        .accumulate = true, .use_avx512 = partition->use_avx512 };
      return;
    }

  /* If the pool's windows overlap, one position can be the argmax of several windows in a channel. */
  const int64_t max_entries = channels * tw_ceil_div (partition->pool->y.size, partition->pool->y.stride)
                              * tw_ceil_div (partition->pool->x.size, partition->pool->x.stride);
  gradient->sparse = (TwSparseGemmArgs) { .columns = padded->n_vectors, .capacity = max_entries, .b = b, .c = c };
  gradient->sparse.entries = tw_scratch_alloc (scratch, 2 * output_count * max_entries);
  gradient->sparse.counts = tw_scratch_alloc (scratch, output_count);
}

static void
init_interleaved_gemm (TwInputGradient *gradient, const TwOutputGradient *output_gradient, const float *filter,
                       TwScratch *scratch)
{
  const TwConvPartition *const partition = gradient->partition;
  const int64_t patch_size = tw_window_geometry_get_patch_size (partition->window);
  const int64_t channels = partition->window->out_channels;

  gradient->dense = (TwDenseGemmArgs) { .rows = patch_size, .inner = channels, .accumulate = true };
  gradient->dense.a = (TwIndirectMatrix) { (float *) filter, tw_scratch_build_offsets (scratch, patch_size, channels),
                                           tw_scratch_build_offsets (scratch, channels, 1) };
  gradient->dense.b =
      (TwIndirectMatrix) { output_gradient->dy, tw_scratch_build_offsets (scratch, channels, TW_LANE_COUNT),
                           tw_scratch_build_offsets (scratch, partition->conv_rows * partition->window->x.output,
                                                     channels * TW_LANE_COUNT) };
  gradient->dense.c =
      (TwIndirectMatrix) { gradient->padded.pixels, gradient->padded.tap_offsets, gradient->padded.window_offsets };
}

/* Each pixel is padded to full vectors, so that a NaN cannot spill into the adjacent pixel. */
TwInputGradient
tw_input_gradient_new (const TwOutputGradient *output_gradient, const float *filter, TwScratch *scratch)
{
  TwInputGradient gradient = { output_gradient->partition,
                               tw_padded_input_new (output_gradient->partition, true, scratch) };

  if (output_gradient->partition->lanes == 1)
    init_single_image_gemm (&gradient, output_gradient, filter, scratch);
  else
    init_interleaved_gemm (&gradient, output_gradient, filter, scratch);
  return gradient;
}

/* Branch-free: an entry with a zero gradient is also written, but not counted. */
static void
collect_nonzeros_by_position (TwSparseGemmArgs gemm, TwOutputGradient output_gradient, int64_t count)
{
  const int64_t channels = output_gradient.partition->window->out_channels;

  memset (gemm.counts, 0, sizeof (int32_t) * gemm.rows);
  for (int64_t o = 0; o < channels; o++)
    for (int64_t i = o, b_row = gemm.b.rows[o]; i < count; i += channels)
      {
        const int64_t output_index = output_gradient.argmax_indices[i];
        const int32_t entry_count = gemm.counts[output_index];

        gemm.counts[output_index] = entry_count
                                    + tw_sparse_entry_write (&gemm.entries[output_index * gemm.capacity + entry_count],
                                                             &output_gradient.dy[i], (int32_t) b_row);
      }
}

void
tw_input_gradient_add (TwInputGradient *gradient, const TwOutputGradient *output_gradient, const TwConvTile *tile,
                       float *d_input)
{
  const int64_t output_count = tile->conv_output.row_count * gradient->partition->window->x.output;

  tw_padded_input_clear (&gradient->padded);
  if (output_gradient->sparse)
    {
      gradient->sparse.rows = output_count;
      collect_nonzeros_by_position (gradient->sparse, *output_gradient, tile->output.count);
      tw_microkernel_multiply_sparse (gradient->sparse);
    }
  else
    {
      *(gradient->partition->lanes == 1 ? &gradient->dense.rows : &gradient->dense.columns) = output_count;
      tw_microkernel_multiply_dense (&gradient->dense);
    }
  tw_padded_input_add_to (&gradient->padded, tile, d_input);
}
