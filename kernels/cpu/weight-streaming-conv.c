/* Weight-streaming direct convolution: the entire padded image stays in the cache, and the filter is read once. The
 * filter is processed in blocks of a few rows of one channel panel, each accumulated into every output position. */
#include "kernels/cpu/weight-streaming-conv.h"

#include "kernels/cpu/gemm-microkernels.h"
#include "kernels/cpu/padded-input.h"
#include "kernels/cpu/thread-pool.h"

/* A block fits in the L1 cache, and is as wide as the widest tile. */
constexpr int PANEL_WIDTH = 64;
constexpr int BLOCK_ROWS = 128;
/* With more positions, OpenBLAS has enough patches to amortize repacking the filter. */
constexpr int MAX_OUTPUT_POSITIONS = 1024;
#define MAX_IMAGE_ELEMENTS (256 * 1024)

/* Without AVX-512, this is no faster than OpenBLAS. */
bool
tw_cpu_streaming_conv_supports (const TwWindowGeometry *window)
{
  return window->batch == 1 && tw_padded_input_supports (window) && window->out_channels % TW_LANE_COUNT == 0
         && tw_conv_partition_should_use_avx512 (window)
         && tw_window_geometry_count_outputs (window) <= MAX_OUTPUT_POSITIONS
         && tw_window_geometry_count_pixels (window) * window->in_channels <= MAX_IMAGE_ELEMENTS;
}

/* A work item is one panel for one range of output positions. ranges_per_panel exceeds 1 only if threads outnumber
 * panels. */
typedef struct
{
  const TwStreamingConvArgs *args;
  TwConvPartition partition;
  int64_t panel_count;
  int64_t ranges_per_panel;
  int range_count;
  float *scratch;
  int64_t range_floats;
} LaunchConfig;

/* The buffers of one work range. */
typedef struct
{
  TwPaddedInput padded;
  TwIndirectMatrix block;
  const int32_t *output_rows;
} ThreadScratch;

static ThreadScratch
allocate_thread_scratch (const TwConvPartition *partition, TwScratch *scratch)
{
  ThreadScratch buffers = { tw_padded_input_new (partition, false, scratch) };

  buffers.block.elements = tw_scratch_alloc (scratch, BLOCK_ROWS * PANEL_WIDTH);
  buffers.block.rows = tw_scratch_build_offsets (scratch, BLOCK_ROWS, PANEL_WIDTH);
  buffers.block.columns = tw_scratch_build_offsets (scratch, PANEL_WIDTH / TW_LANE_COUNT, TW_LANE_COUNT);
  buffers.output_rows = tw_scratch_build_offsets (scratch, tw_window_geometry_count_outputs (partition->window),
                                                  partition->window->out_channels);
  return buffers;
}

typedef struct
{
  int64_t item;
  int64_t row;     /* the first filter row */
  int64_t channel; /* the first output channel */
} Block;

/* Adjacent panels share memory pages, so a thread visits all of its items before advancing to the next rows. */
static Block
get_block (const LaunchConfig *config, TwWorkRange range, int64_t index)
{
  const int64_t item = range.first + index % (range.end - range.first);

  return (Block) { item, index / (range.end - range.first) * BLOCK_ROWS,
                   item / config->ranges_per_panel * PANEL_WIDTH };
}

TW_INLINE void
add_block_inline (const LaunchConfig *config, const ThreadScratch *buffers, Block block, Block next)
{
  const TwWindowGeometry *const window = config->args->window;
  const int64_t channels = window->out_channels;
  const int64_t patch_size = tw_window_geometry_get_patch_size (window);
  const int64_t first =
      tw_window_geometry_count_outputs (window) * (block.item % config->ranges_per_panel) / config->ranges_per_panel;
  const int64_t end = tw_window_geometry_count_outputs (window) * (block.item % config->ranges_per_panel + 1)
                      / config->ranges_per_panel;
  const float *const filter = config->args->filter + block.row * channels + block.channel;
  const TwDenseGemmArgs gemm = {
    .rows = end - first,
    .inner = tw_min_i64 (BLOCK_ROWS, patch_size - block.row),
    .columns = tw_min_i64 (PANEL_WIDTH, channels - block.channel) / TW_LANE_COUNT,
    .a = { buffers->padded.pixels, buffers->padded.window_offsets + first, buffers->padded.tap_offsets + block.row },
    .b = buffers->block,
    .c = { config->args->output + block.channel, buffers->output_rows + first, buffers->block.columns },
    .accumulate = block.row > 0,
    .use_avx512 = config->partition.use_avx512,
    .prefetch = next.row + BLOCK_ROWS <= patch_size ? config->args->filter + next.row * channels + next.channel : NULL,
    .prefetch_stride = channels,
  };

  for (int64_t k = 0; k < gemm.inner; k++)
    for (int64_t o = 0; o < gemm.columns * TW_LANE_COUNT; o += TW_LANE_COUNT)
      tw_vector_store (buffers->block.elements + k * PANEL_WIDTH + o, tw_vector_load (filter + k * channels + o));
  tw_microkernel_multiply_dense (&gemm);
}

TW_VECTORIZED static void
add_block (const LaunchConfig *config, const ThreadScratch *buffers, Block block, Block next)
{
  add_block_inline (config, buffers, block, next);
}

static void
convolve_range (const void *data, TwWorkRange range)
{
  const LaunchConfig *const config = data;
  const ThreadScratch buffers = allocate_thread_scratch (
      &config->partition, &(TwScratch) { config->scratch + range.index * config->range_floats });
  const TwConvTile image = tw_conv_partition_get_tile (&config->partition, 0);
  const int64_t blocks =
      (range.end - range.first) * tw_ceil_div (tw_window_geometry_get_patch_size (config->args->window), BLOCK_ROWS);

  tw_padded_input_load (&buffers.padded, &image, config->args->input);
  for (int64_t index = 0; index < blocks; index++)
    add_block (config, &buffers, get_block (config, range, index), get_block (config, range, index + 1));
}

static LaunchConfig
make_launch_config (const TwWindowGeometry *window, int threads)
{
  LaunchConfig config = { .partition = tw_conv_partition_new_single_tile (window),
                          .panel_count = tw_ceil_div (window->out_channels, PANEL_WIDTH) };
  TwScratch size_query = {};

  allocate_thread_scratch (&config.partition, &size_query);
  config.range_floats = size_query.used;
  config.range_count = tw_cpu_count_ranges (threads, tw_window_geometry_count_outputs (window),
                                            tw_window_geometry_get_patch_size (window) * window->out_channels);
  config.ranges_per_panel = tw_ceil_div (config.range_count, config.panel_count);
  return config;
}

int64_t
tw_cpu_streaming_conv_get_scratch_size (const TwWindowGeometry *window, int threads)
{
  const LaunchConfig config = make_launch_config (window, threads);

  return config.range_count * config.range_floats;
}

void
tw_cpu_streaming_conv_compute (const TwStreamingConvArgs *args, float *scratch, int threads)
{
  LaunchConfig config = make_launch_config (args->window, threads);

  config.args = args;
  config.scratch = scratch;
  tw_cpu_parallel_for (config.range_count, config.panel_count * config.ranges_per_panel, convolve_range, &config);
}
