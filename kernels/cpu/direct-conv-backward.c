/* The backward pass of direct convolution. Each tile of d_output is backpropagated through the pool and the
 * activation, then used for the bias, filter and input gradients while it is in the cache.
 *
 * Cores differ in speed, so each work range ends in a few chunks (tails) that another thread may steal. Rounding
 * depends on summation order, so each tail has separate partial sums, which are reduced in batch order whichever
 * thread computed them. */
#include "kernels/cpu/direct-conv.h"

#include "kernels/cpu/conv-backward-gemm.h"
#include "kernels/cpu/pooling.h"
#include "kernels/cpu/thread-pool.h"

#include <stdatomic.h>

/* Up to 3/8 of a range can be stolen, which compensates for a core that runs at half speed. */
constexpr int TAIL_COUNT = 3;
constexpr int TAIL_SIZE_DIVISOR = 8;

typedef struct
{
  const TwDirectBackward *job;
  TwConvPartition partition;
  int64_t n_bias_sums; /* covers several output positions, so that few channels still fill the vectors */
  int64_t n_sums;      /* those of the bias, and then those of the filter */
  int range_count;
  int64_t tail_slices; /* 0 if there are no tails */
  float *scratch;
  int64_t buffer_floats;
  int64_t range_floats;
} LaunchConfig;

/* The buffers of one work range. */
typedef struct
{
  TwOutputGradient output_gradient;
  float *temporary; /* for the operand that is not in dy */
  TwFilterGradient filter_gradient;
  TwInputGradient input_gradient;
} ThreadScratch;

/* A range's scratch contains this header, its ThreadScratch buffers, its sums, and the sums of each tail. */
typedef struct
{
  atomic_int tails_claimed;
  int tails_added; /* to the range's sums */
  TwFilterGradient filter_gradient;
} ThreadReduction;

static ThreadReduction *
get_reduction (const LaunchConfig *config, int range_index)
{
  return (ThreadReduction *) (config->scratch + range_index * config->range_floats);
}

/* tail is 0 for the range's sums, or a 1-based tail index. */
static float *
get_sums (const LaunchConfig *config, int range_index, int tail)
{
  return config->scratch + range_index * config->range_floats + config->buffer_floats + tail * config->n_sums;
}

static ThreadScratch
allocate_thread_scratch (const LaunchConfig *config, TwScratch *scratch)
{
  const TwDirectBackward *const job = config->job;
  const int64_t float_count = tw_conv_partition_get_max_floats (&config->partition);
  ThreadScratch buffers = { { &config->partition, .sparse = job->pool != NULL && !job->is_average_pool } };

  tw_scratch_alloc (scratch, sizeof (ThreadReduction) / sizeof (float));
  buffers.output_gradient.dy = tw_scratch_alloc (scratch, float_count);
  buffers.output_gradient.argmax_indices = tw_scratch_alloc (scratch, buffers.output_gradient.sparse ? float_count : 0);
  buffers.temporary = tw_scratch_alloc (scratch, float_count);
  if (job->d_filter != NULL)
    buffers.filter_gradient = tw_filter_gradient_new (&buffers.output_gradient, scratch);
  if (job->d_input != NULL)
    buffers.input_gradient = tw_input_gradient_new (&buffers.output_gradient, job->filter, scratch);
  return buffers;
}

/* Backpropagates through the activation into dy. Either operand may alias dy. */
static void
apply_activation_gradient (const TwDirectBackward *job, const float *saved_activation, const float *d_output, float *dy,
                           int64_t count)
{
  if (job->activation_gradient.run != NULL)
    job->activation_gradient.run ((TwElementwiseArgs) { job->is_output_gradient_first ? d_output : saved_activation,
                                                        job->is_output_gradient_first ? saved_activation : d_output, dy,
                                                        count, job->activation_gradient.parameter });
  else if (d_output != dy)
    memcpy (dy, d_output, sizeof (float) * count);
}

static void
compute_dense_dy (const LaunchConfig *config, const ThreadScratch *buffers, const TwConvTile *tile)
{
  const TwDirectBackward *const job = config->job;
  float *const dy = buffers->output_gradient.dy;
  const float *d_output = tw_conv_partition_read (&config->partition, &tile->output, job->d_output,
                                                  job->pool != NULL ? buffers->temporary : dy);

  if (job->pool != NULL)
    {
      const TwWindowGeometry pool = tw_conv_partition_get_tile_pool (&config->partition, tile);

      tw_cpu_average_pool_gradient (&pool, d_output, dy, 1);
      d_output = dy;
    }

  const float *saved_activation = NULL;
  if (job->activation_gradient.run != NULL)
    saved_activation = job->is_saved_activation_packed
                           ? job->saved_activation + tile->conv_output.packed_offset
                           : tw_conv_partition_read (&config->partition, &tile->conv_output, job->saved_activation,
                                                     buffers->temporary);
  apply_activation_gradient (job, saved_activation, d_output, dy, tile->conv_output.float_count);
}

/* For a max pool whose argmax indices were not saved. Returns the operands of the activation gradient: the maxima,
 * unless that gradient needs the activation's input. */
static const float *
recompute_argmax (const LaunchConfig *config, const ThreadScratch *buffers, const TwConvTile *tile)
{
  const TwDirectBackward *const job = config->job;
  const TwWindowGeometry pool = tw_conv_partition_get_tile_pool (&config->partition, tile);
  const int64_t channels = pool.in_channels;

  tw_cpu_max_pool_with_argmax (&pool, job->pool_input + tile->conv_output.offset, 0, buffers->temporary,
                               buffers->output_gradient.argmax_indices);
  if (job->activation_gradient.run != NULL && job->saved_activation != job->pool_input)
    for (int64_t first = 0; first < tile->output.count; first += channels)
      for (int64_t o = 0; o < channels; o++)
        buffers->temporary[first + o] =
            job->saved_activation[tile->conv_output.offset
                                  + buffers->output_gradient.argmax_indices[first + o] * channels + o];
  return buffers->temporary;
}

TW_INLINE void
compute_sparse_dy (const LaunchConfig *config, const ThreadScratch *buffers, const TwConvTile *tile)
{
  const TwDirectBackward *const job = config->job;
  const int32_t first_output_index = (int32_t) (tile->conv_output.first_row * job->window->x.output);
  const int64_t first = tile->output.offset;
  const int64_t count = tile->output.count;
  const float *saved_activation = NULL;

  if (job->argmax_indices == NULL)
    saved_activation = recompute_argmax (config, buffers, tile);
  else
    {
      for (int64_t i = 0; i < count; i++)
        buffers->output_gradient.argmax_indices[i] = job->argmax_indices[first + i] - first_output_index;
      saved_activation = job->activation_gradient.run != NULL ? job->saved_activation + first : NULL;
    }
  apply_activation_gradient (job, saved_activation, job->d_output + first, buffers->output_gradient.dy, count);
}

/* Adjacent tiles accumulate into the same rows of d_input, so a thread processes entire slices. */
TW_VECTORIZED static void
backpropagate_slices (const LaunchConfig *config, ThreadScratch *buffers, int64_t first_slice, int64_t end_slice,
                      float *sums)
{
  const TwDirectBackward *const job = config->job;
  const int64_t elements = job->window->y.input * job->window->x.input * job->window->in_channels;

  memset (sums, 0, sizeof (float) * config->n_sums);
  for (int64_t index = first_slice * config->partition.tiles_per_slice;
       index < end_slice * config->partition.tiles_per_slice; index++)
    {
      const TwConvTile tile = tw_conv_partition_get_tile (&config->partition, index);
      const int64_t count = (buffers->output_gradient.sparse ? tile.output : tile.conv_output).float_count;

      if (buffers->output_gradient.sparse)
        compute_sparse_dy (config, buffers, &tile);
      else
        compute_dense_dy (config, buffers, &tile);
      for (int64_t first = 0; job->d_bias != NULL && first < count; first += config->n_bias_sums)
        tw_cpu_accumulate (sums, buffers->output_gradient.dy + first, tw_min_i64 (config->n_bias_sums, count - first));
      if (job->d_filter != NULL)
        tw_filter_gradient_add (&buffers->filter_gradient, &buffers->output_gradient, &tile, job->input,
                                sums + config->n_bias_sums);
      if (job->d_input != NULL && tile.output.first_row == 0)
        memset (job->d_input + tile.image * elements, 0, sizeof (float) * tile.output.images * elements);
      if (job->d_input != NULL)
        tw_input_gradient_add (&buffers->input_gradient, &buffers->output_gradient, &tile, job->d_input);
    }
}

/* Returns the first slice of a tail. tail is 1-based. */
static int64_t
get_tail_start (const LaunchConfig *config, int range_index, int tail)
{
  return config->partition.slice_count * (range_index + 1) / config->range_count
         - (TAIL_COUNT + 1 - tail) * config->tail_slices;
}

/* Returns the index of the processed tail, or 0 if none remained. */
static int
process_next_tail (const LaunchConfig *config, ThreadScratch *buffers, int range_index)
{
  const int tail = config->tail_slices > 0 ? ++get_reduction (config, range_index)->tails_claimed : TAIL_COUNT + 1;

  if (tail > TAIL_COUNT)
    return 0;
  backpropagate_slices (config, buffers, get_tail_start (config, range_index, tail),
                        get_tail_start (config, range_index, tail + 1), get_sums (config, range_index, tail));
  return tail;
}

TW_VECTORIZED static void
add_next_tail (const LaunchConfig *config, int range_index)
{
  tw_cpu_accumulate (get_sums (config, range_index, 0),
                     get_sums (config, range_index, ++get_reduction (config, range_index)->tails_added),
                     config->n_sums);
}

static void
backpropagate_range (const void *data, TwWorkRange range)
{
  const LaunchConfig *const config = data;
  ThreadReduction *const reduction = get_reduction (config, range.index);
  ThreadScratch buffers = allocate_thread_scratch (config, &(TwScratch) { (float *) reduction });

  reduction->filter_gradient = buffers.filter_gradient;
  backpropagate_slices (config, &buffers, config->partition.slice_count * range.index / config->range_count,
                        get_tail_start (config, range.index, 1), get_sums (config, range.index, 0));
  for (int tail = 0; (tail = process_next_tail (config, &buffers, range.index)) > 0;)
    if (tail == reduction->tails_added + 1) /* now, while it is in this core's cache */
      add_next_tail (config, range.index);
  while (process_next_tail (config, &buffers, (range.index + 1) % config->range_count) > 0)
    ;
}

/* Reduces all partial sums in a fixed order. */
TW_VECTORIZED static void
reduce_partial_sums (const LaunchConfig *config)
{
  const TwDirectBackward *const job = config->job;
  const int64_t channels = job->window->out_channels;
  float *const total = get_sums (config, 0, 0);

  for (int range_index = 0; range_index < config->range_count; range_index++)
    {
      while (config->tail_slices > 0 && get_reduction (config, range_index)->tails_added < TAIL_COUNT)
        add_next_tail (config, range_index);
      if (range_index > 0)
        tw_cpu_accumulate (total, get_sums (config, range_index, 0), config->n_sums);
    }
  if (job->d_filter != NULL)
    tw_filter_gradient_write (&get_reduction (config, 0)->filter_gradient, total + config->n_bias_sums, job->d_filter);
  for (int64_t o = 0; job->d_bias != NULL && o < channels; o++)
    {
      job->d_bias[o] = 0;
      for (int64_t i = 0; i < TW_LANE_COUNT; i++)
        job->d_bias[o] += total[config->partition.lanes == 1 ? i * channels + o : o * TW_LANE_COUNT + i];
    }
}

static LaunchConfig
make_launch_config (const TwDirectBackward *job, int threads)
{
  const bool interleave =
      (job->pool == NULL || job->is_average_pool) && tw_conv_partition_should_interleave (job->window, threads);
  LaunchConfig config = { job, tw_conv_partition_new (job->window, job->pool, interleave),
                          job->window->out_channels * TW_LANE_COUNT };
  TwScratch size_query = {};

  config.n_sums = config.n_bias_sums + allocate_thread_scratch (&config, &size_query).filter_gradient.n_sums;
  config.range_count =
      tw_cpu_count_ranges (threads, config.partition.slice_count,
                           config.partition.tiles_per_slice * tw_conv_partition_estimate_cost (&config.partition));
  config.tail_slices =
      config.range_count > 1 ? config.partition.slice_count / config.range_count / TAIL_SIZE_DIVISOR : 0;
  config.buffer_floats = size_query.used;
  tw_scratch_alloc (&size_query, config.n_sums * (config.tail_slices > 0 ? 1 + TAIL_COUNT : 1));
  config.range_floats = size_query.used;
  return config;
}

int64_t
tw_cpu_direct_get_backward_scratch_size (const TwDirectBackward *job, int threads)
{
  const LaunchConfig config = make_launch_config (job, threads);

  return config.range_count * config.range_floats;
}

void
tw_cpu_direct_compute_backward (const TwDirectBackward *job, float *scratch, int threads)
{
  LaunchConfig config = make_launch_config (job, threads);

  config.scratch = scratch;
  for (int range_index = 0; range_index < config.range_count; range_index++)
    {
      atomic_init (&get_reduction (&config, range_index)->tails_claimed, 0);
      get_reduction (&config, range_index)->tails_added = 0;
    }
  tw_cpu_parallel_for (config.range_count, config.range_count, backpropagate_range, &config);
  reduce_partial_sums (&config);
}
