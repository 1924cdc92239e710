/* Partitions a batch into slices and tiles. */
#include "kernels/cpu/conv-partition.h"

#include "kernels/cpu/batch-interleave.h"
#include "kernels/cpu/gemm-microkernels.h"

/* Input plus output floats per tile: the size of an L1 cache. */
constexpr int TILE_FLOATS = 8192;
/* The fixed overhead of a GEMM equals some tens of its inner iterations. */
constexpr int MIN_TILE_OUTPUTS = 96;
constexpr int MIN_INTERLEAVED_TILE_OUTPUTS = 48;
/* With more channels, a slice's rows exceed the cache, and a single image nearly fills the lanes anyway. */
constexpr int MAX_INTERLEAVED_CHANNELS = 28;
/* AVX-512 also slows the surrounding code, which outweighs the GEMM speedup in a network with few channels. */
constexpr int MIN_AVX512_CHANNELS = 32;

static double
get_lane_utilization (int64_t count)
{
  return (double) count / (double) (tw_ceil_div (count, TW_LANE_COUNT) * TW_LANE_COUNT);
}

/* A single vector of channels needs one load per multiply-add, which costs about as much as 20% unused lanes. */
bool
tw_conv_partition_should_interleave (const TwWindowGeometry *window, int threads)
{
  const int64_t channels = window->out_channels;

  return window->batch >= TW_LANE_COUNT * threads
         && tw_max_i64 (channels, window->in_channels) <= MAX_INTERLEAVED_CHANNELS
         && get_lane_utilization (window->batch) * 0.95
                > get_lane_utilization (channels) * (channels <= TW_LANE_COUNT ? 0.8 : 1);
}

bool
tw_conv_partition_should_use_avx512 (const TwWindowGeometry *window)
{
  return window->out_channels >= MIN_AVX512_CHANNELS && tw_microkernel_has_avx512 ();
}

TwConvPartition
tw_conv_partition_new (const TwWindowGeometry *window, const TwWindowGeometry *pool, bool interleave)
{
  TwConvPartition partition = { window, pool, pool != NULL ? pool : window, interleave ? TW_LANE_COUNT : 1 };
  const int64_t row_floats =
      window->x.input * window->in_channels * window->y.stride + window->x.output * window->out_channels;
  const int64_t target_rows =
      tw_max_i64 (TILE_FLOATS / (row_floats * partition.lanes),
                  tw_ceil_div (interleave ? MIN_INTERLEAVED_TILE_OUTPUTS : MIN_TILE_OUTPUTS, window->x.output));

  partition.slice_count = tw_ceil_div (window->batch, partition.lanes);
  partition.tiles_per_slice = tw_ceil_div (partition.final_window->y.output,
                                           pool != NULL ? tw_ceil_div (target_rows, pool->y.stride) : target_rows);
  partition.tile_rows =
      tw_ceil_div (partition.final_window->y.output, partition.tiles_per_slice); /* balances the tile sizes */
  partition.conv_rows = pool != NULL ? (partition.tile_rows - 1) * pool->y.stride + pool->y.size : partition.tile_rows;
  partition.use_avx512 = !interleave && tw_conv_partition_should_use_avx512 (window);
  return partition;
}

TwConvPartition
tw_conv_partition_new_single_tile (const TwWindowGeometry *window)
{
  TwConvPartition partition = tw_conv_partition_new (window, NULL, false);

  partition.tiles_per_slice = 1;
  partition.tile_rows = partition.conv_rows = window->y.output;
  return partition;
}

int64_t
tw_conv_partition_estimate_cost (const TwConvPartition *partition)
{
  const TwWindowGeometry *const window = partition->window;

  return partition->conv_rows * window->x.output * tw_window_geometry_get_patch_size (window)
         * tw_ceil_div (window->out_channels * partition->lanes, TW_LANE_COUNT) / 2;
}

int64_t
tw_conv_partition_get_max_floats (const TwConvPartition *partition)
{
  return partition->conv_rows * tw_max_i64 (partition->window->x.output, partition->final_window->x.output)
         * partition->window->out_channels * partition->lanes;
}

static TwRowRange
make_row_range (const TwConvPartition *partition, const TwWindowGeometry *window, int64_t image, int64_t first_row,
                int64_t end_row)
{
  const int64_t width = window->x.output * window->out_channels;

  return (TwRowRange) {
    .first_row = first_row,
    .row_count = end_row - first_row,
    .offset = (image * window->y.output + first_row) * width,
    .packed_offset = (image * window->y.output + first_row * partition->lanes) * width,
    .count = (end_row - first_row) * width,
    .stride = window->y.output * width,
    .images = tw_min_i64 (partition->lanes, window->batch - image),
    .float_count = (end_row - first_row) * width * partition->lanes,
  };
}

TwConvTile
tw_conv_partition_get_tile (const TwConvPartition *partition, int64_t index)
{
  const int64_t first = index % partition->tiles_per_slice * partition->tile_rows;
  const int64_t end = tw_min_i64 (first + partition->tile_rows, partition->final_window->y.output);
  TwConvTile tile = { index / partition->tiles_per_slice * partition->lanes };

  tile.conv_output = tile.output = make_row_range (partition, partition->final_window, tile.image, first, end);
  if (partition->pool != NULL)
    {
      const TwValidTapRange top = tw_window_axis_get_valid_taps (&partition->pool->y, first);
      const TwValidTapRange bottom = tw_window_axis_get_valid_taps (&partition->pool->y, end - 1);

      tile.conv_output =
          make_row_range (partition, partition->window, tile.image, top.origin + top.first, bottom.origin + bottom.end);
    }
  return tile;
}

TwWindowGeometry
tw_conv_partition_get_tile_pool (const TwConvPartition *partition, const TwConvTile *tile)
{
  TwWindowGeometry pool = *partition->pool;

  pool.batch = 1;
  pool.in_channels = pool.out_channels = pool.groups = pool.in_channels * partition->lanes;
  pool.y.pad_before += tile->conv_output.first_row - tile->output.first_row * pool.y.stride;
  pool.y.input = tile->conv_output.row_count;
  pool.y.output = tile->output.row_count;
  return pool;
}

const float *
tw_conv_partition_read (const TwConvPartition *partition, const TwRowRange *row_range, const float *tensor,
                        float *buffer)
{
  if (partition->lanes == 1)
    return tensor + row_range->offset;
  tw_interleaved_batch_gather ((TwInterleavedBatch) { row_range->images, row_range->stride, row_range->count },
                               tensor + row_range->offset, buffer);
  return buffer;
}

void
tw_conv_partition_write (const TwConvPartition *partition, const TwRowRange *row_range, const float *values,
                         float *tensor)
{
  if (partition->lanes == 1)
    memcpy (tensor + row_range->offset, values, sizeof (float) * row_range->count);
  else
    tw_interleaved_batch_scatter ((TwInterleavedBatch) { row_range->images, row_range->stride, row_range->count },
                                  values, tensor + row_range->offset);
}
