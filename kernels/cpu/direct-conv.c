/* The forward pass of direct convolution. With the offset tables of TwPaddedInput, a tile is one GEMM:
 *
 *   sums[i][o] = Σ pixels[window_offsets[i] + tap_offsets[k]] · filter[k][o]
 *
 * For one image, vectors run along o and each pixel is broadcast to all lanes. For eight interleaved images, the
 * pixels are the vectors and each weight is broadcast. */
#include "kernels/cpu/direct-conv.h"

#include "kernels/cpu/gemm-microkernels.h"
#include "kernels/cpu/padded-input.h"
#include "kernels/cpu/pooling.h"
#include "kernels/cpu/thread-pool.h"

#include <stdatomic.h>

/* Every tile reads the entire filter, so it must fit in the L2 cache. */
#define MAX_FILTER_ELEMENTS (80 * 1024)
constexpr int MAX_POOL_SIZE = 4;

bool
tw_cpu_direct_supports (const TwWindowGeometry *window)
{
  return tw_padded_input_supports (window)
         && tw_window_geometry_get_patch_size (window) * window->out_channels <= MAX_FILTER_ELEMENTS;
}

bool
tw_cpu_direct_supports_pool (const TwWindowGeometry *pool, bool is_average_pool)
{
  return tw_padded_input_supports_axis (&pool->y, MAX_POOL_SIZE)
         && tw_padded_input_supports_axis (&pool->x, MAX_POOL_SIZE) && !pool->ceil_mode
         && (is_average_pool ? tw_cpu_pool_tiles_exactly (pool) : pool->y.stride > 1 && pool->x.stride > 1);
}

int64_t
tw_cpu_direct_count_packed (const TwWindowGeometry *window)
{
  return tw_ceil_div (window->batch, TW_LANE_COUNT) * TW_LANE_COUNT * window->y.output * window->x.output
         * window->out_channels;
}

typedef struct
{
  const TwDirectForward *job;
  TwConvPartition partition;
  int range_count;
  float *scratch;
  int64_t range_floats;
} LaunchConfig;

/* The buffers of one work range. */
typedef struct
{
  TwPaddedInput padded;
  TwDenseGemmArgs gemm;
  float *biases; /* the bias, repeated in the tile's layout */
  float *sums;
  float *pooled;
  int32_t *argmax_indices;
} ThreadScratch;

/* The pending tiles of a work range, stored at the start of its scratch. Cores differ in speed, so a thread that
 * finishes its queue steals from the next. A tile's result does not depend on the thread. */
typedef struct
{
  _Atomic int64_t next;
  int64_t end;
} WorkQueue;

static WorkQueue *
get_work_queue (const LaunchConfig *config, int range_index)
{
  return (WorkQueue *) (config->scratch + range_index % config->range_count * config->range_floats);
}

/* Repacks the filter so that each register-wide group of channels is contiguous. */
static void
init_single_image_gemm (const TwDirectForward *job, const TwConvPartition *partition, TwScratch *scratch,
                        ThreadScratch *buffers)
{
  const int64_t patch_size = tw_window_geometry_get_patch_size (job->window);
  const int64_t channels = job->window->out_channels;
  const int64_t vectors = tw_ceil_div (channels, TW_LANE_COUNT);
  const int64_t lanes = partition->use_avx512 ? 2 * TW_LANE_COUNT : TW_LANE_COUNT;
  const TwLoopRange registers = { tw_ceil_div (channels, lanes), patch_size * lanes };
  float *const filter = tw_scratch_alloc (scratch, registers.count * patch_size * lanes);

  buffers->gemm = (TwDenseGemmArgs) { .inner = patch_size, .columns = vectors, .use_avx512 = partition->use_avx512 };
  buffers->gemm.a =
      (TwIndirectMatrix) { buffers->padded.pixels, buffers->padded.window_offsets, buffers->padded.tap_offsets };
  buffers->gemm.b =
      (TwIndirectMatrix) { filter, tw_scratch_build_offsets (scratch, patch_size, lanes),
                           tw_scratch_build_nested_offsets (scratch, TW_SINGLE_ITERATION, registers,
                                                            (TwLoopRange) { lanes / TW_LANE_COUNT, TW_LANE_COUNT }) };
  buffers->gemm.c =
      (TwIndirectMatrix) { buffers->sums,
                           tw_scratch_build_offsets (scratch, partition->conv_rows * job->window->x.output, channels),
                           tw_scratch_build_offsets (scratch, vectors, TW_LANE_COUNT) };
  for (int64_t k = 0; filter != NULL && k < patch_size; k++)
    for (int64_t o = 0; o < channels; o += TW_LANE_COUNT)
      tw_vector_store (filter + buffers->gemm.b.columns[o / TW_LANE_COUNT] + k * lanes,
                       tw_vector_load_until (job->filter + k * channels + o, job->filter + patch_size * channels));
}

static void
init_interleaved_gemm (const TwDirectForward *job, const TwConvPartition *partition, TwScratch *scratch,
                       ThreadScratch *buffers)
{
  const int64_t patch_size = tw_window_geometry_get_patch_size (job->window);
  const int64_t channels = job->window->out_channels;

  buffers->gemm = (TwDenseGemmArgs) { .rows = channels, .inner = patch_size };
  buffers->gemm.a = (TwIndirectMatrix) { (float *) job->filter, tw_scratch_build_offsets (scratch, channels, 1),
                                         tw_scratch_build_offsets (scratch, patch_size, channels) };
  buffers->gemm.b =
      (TwIndirectMatrix) { buffers->padded.pixels, buffers->padded.tap_offsets, buffers->padded.window_offsets };
  buffers->gemm.c =
      (TwIndirectMatrix) { buffers->sums, tw_scratch_build_offsets (scratch, channels, TW_LANE_COUNT),
                           tw_scratch_build_offsets (scratch, partition->conv_rows * job->window->x.output,
                                                     channels * TW_LANE_COUNT) };
}

static ThreadScratch
allocate_thread_scratch (const LaunchConfig *config, TwScratch *scratch)
{
  const TwDirectForward *const job = config->job;
  const int64_t float_count = tw_conv_partition_get_max_floats (&config->partition);
  const int64_t period = job->window->out_channels * config->partition.lanes;
  ThreadScratch buffers;

  tw_scratch_alloc (scratch, sizeof (WorkQueue) / sizeof (float));
  buffers.padded = tw_padded_input_new (&config->partition, false, scratch);
  buffers.sums = tw_scratch_alloc (scratch, float_count);
  buffers.pooled = tw_scratch_alloc (scratch, job->pool != NULL ? float_count : 0);
  buffers.argmax_indices = tw_scratch_alloc (scratch, job->pool != NULL ? float_count : 0);
  buffers.biases = tw_scratch_alloc (scratch, period * TW_LANE_COUNT);
  for (int64_t i = 0; buffers.biases != NULL && job->bias != NULL && i < period * TW_LANE_COUNT; i++)
    buffers.biases[i] = i < period ? job->bias[i / config->partition.lanes] : buffers.biases[i - period];
  (config->partition.lanes == 1 ? init_single_image_gemm : init_interleaved_gemm) (job, &config->partition, scratch,
                                                                                   &buffers);
  return buffers;
}

TW_VECTORIZED static void
apply_bias_and_activation (const LaunchConfig *config, const ThreadScratch *buffers, float *values, float *result,
                           int64_t count)
{
  const TwDirectForward *const job = config->job;
  const int64_t strip = job->window->out_channels * config->partition.lanes * TW_LANE_COUNT;

  for (int64_t first = 0; job->bias != NULL && first < count; first += strip)
    tw_cpu_accumulate (values + first, buffers->biases, tw_min_i64 (strip, count - first));
  if (job->activation.run != NULL)
    job->activation.run ((TwElementwiseArgs) { values, values, result, count, job->activation.parameter });
  else if (result != values)
    memcpy (result, values, sizeof (float) * count);
}

/* Without interleaving, the last pass writes directly to the output. */
static void
activate_and_write (const LaunchConfig *config, const ThreadScratch *buffers, const TwRowRange *row_range,
                    float *values)
{
  const bool writes_directly = config->partition.lanes == 1;

  apply_bias_and_activation (config, buffers, values,
                             writes_directly ? config->job->output + row_range->offset : values,
                             row_range->float_count);
  if (!writes_directly)
    tw_conv_partition_write (&config->partition, row_range, values, config->job->output);
}

static void
apply_max_pool (const LaunchConfig *config, const ThreadScratch *buffers, const TwConvTile *tile)
{
  const TwWindowGeometry pool = tw_conv_partition_get_tile_pool (&config->partition, tile);

  tw_cpu_max_pool_with_argmax (&pool, buffers->sums, tile->conv_output.first_row * pool.x.input, buffers->pooled,
                               buffers->argmax_indices);
  activate_and_write (config, buffers, &tile->output, buffers->pooled);
  if (config->job->argmax_indices != NULL) /* the indices are only copied, so the cast to float is safe */
    tw_conv_partition_write (&config->partition, &tile->output, (const float *) buffers->argmax_indices,
                             (float *) config->job->argmax_indices);
}

static void
apply_average_pool (const LaunchConfig *config, const ThreadScratch *buffers, const TwConvTile *tile)
{
  const TwWindowGeometry pool = tw_conv_partition_get_tile_pool (&config->partition, tile);
  float *const activated =
      config->job->keeps_packed_layout ? config->job->pool_input + tile->conv_output.packed_offset : buffers->sums;

  apply_bias_and_activation (config, buffers, buffers->sums, activated, tile->conv_output.float_count);
  if (config->job->pool_input != NULL && !config->job->keeps_packed_layout)
    tw_conv_partition_write (&config->partition, &tile->conv_output, activated, config->job->pool_input);
  tw_cpu_average_pool (&pool, activated, buffers->pooled, 1);
  tw_conv_partition_write (&config->partition, &tile->output, buffers->pooled, config->job->output);
}

static void
convolve_tile (const LaunchConfig *config, ThreadScratch *buffers, int64_t index)
{
  const TwDirectForward *const job = config->job;
  const TwConvTile tile = tw_conv_partition_get_tile (&config->partition, index);

  *(config->partition.lanes == 1 ? &buffers->gemm.rows : &buffers->gemm.columns) =
      tile.conv_output.row_count * job->window->x.output;
  tw_padded_input_load (&buffers->padded, &tile, job->input);
  tw_microkernel_multiply_dense (&buffers->gemm);
  if (job->pool == NULL)
    activate_and_write (config, buffers, &tile.conv_output, buffers->sums);
  else
    (job->is_average_pool ? apply_average_pool : apply_max_pool) (config, buffers, &tile);
}

static void
convolve_range (const void *data, TwWorkRange range)
{
  const LaunchConfig *const config = data;
  ThreadScratch buffers =
      allocate_thread_scratch (config, &(TwScratch) { config->scratch + range.index * config->range_floats });

  for (int queue_offset = 0; queue_offset < 2; queue_offset++)
    {
      WorkQueue *const queue = get_work_queue (config, range.index + queue_offset);

      for (int64_t index = 0; (index = queue->next++) < queue->end;)
        convolve_tile (config, &buffers, index);
    }
}

static LaunchConfig
make_launch_config (const TwDirectForward *job, int threads)
{
  LaunchConfig config = { job, tw_conv_partition_new (job->window, job->pool,
                                                      tw_conv_partition_should_interleave (job->window, threads)) };
  TwScratch size_query = {};

  allocate_thread_scratch (&config, &size_query);
  config.range_count = tw_cpu_count_ranges (threads, config.partition.slice_count * config.partition.tiles_per_slice,
                                            tw_conv_partition_estimate_cost (&config.partition));
  config.range_floats = size_query.used;
  return config;
}

int64_t
tw_cpu_direct_get_forward_scratch_size (const TwDirectForward *job, int threads)
{
  const LaunchConfig config = make_launch_config (job, threads);

  return config.range_count * config.range_floats;
}

void
tw_cpu_direct_compute_forward (const TwDirectForward *job, float *scratch, int threads)
{
  LaunchConfig config = make_launch_config (job, threads);
  const int64_t tile_count = config.partition.slice_count * config.partition.tiles_per_slice;

  config.scratch = scratch;
  for (int range_index = 0; range_index < config.range_count; range_index++)
    {
      atomic_init (&get_work_queue (&config, range_index)->next, tile_count * range_index / config.range_count);
      get_work_queue (&config, range_index)->end = tile_count * (range_index + 1) / config.range_count;
    }
  tw_cpu_parallel_for (config.range_count, config.range_count, convolve_range, &config);
}
