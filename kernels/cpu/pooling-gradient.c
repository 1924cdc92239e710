/* Pooling gradients. Work is partitioned by image, so overlapping windows cause no write conflicts between threads. */
#include "kernels/cpu/pooling.h"

#include "kernels/cpu/simd.h"
#include "kernels/cpu/thread-pool.h"

#include <math.h>

/* The max pool gradient tracks the argmax of this many channels at a time. */
constexpr int CHANNEL_BLOCK = 64;

typedef struct
{
  const TwWindowGeometry *window;
  const float *input;
  const float *d_output;
  float *result;
} Job;

static int64_t
get_first_output_index (const TwWindowGeometry *window, int64_t image)
{
  return image * window->y.output * window->x.output;
}

static void
clear_images (const Job *job, TwWorkRange range)
{
  const int64_t elements = job->window->y.input * job->window->x.input * job->window->in_channels;

  memset (job->result + range.first * elements, 0, sizeof (float) * (range.end - range.first) * elements);
}

/* A branch-free tw_pool_replaces_max(). */
static int
replaces_max (float candidate, float current_max)
{
  return !(candidate <= current_max) & !isnan (current_max);
}

static void
scatter_channel_block (const Job *job, int64_t output_index, int64_t first_channel, int64_t count)
{
  const int64_t channels = job->window->in_channels;
  const float *input = job->input + first_channel;
  TwWindowIterator tap = tw_window_geometry_iterate_taps (job->window, output_index);
  int64_t argmax_indices[CHANNEL_BLOCK];
  float best[CHANNEL_BLOCK];

  if (!tw_window_iterator_next (&tap))
    return;
  for (int64_t c = 0; c < count; c++)
    {
      best[c] = input[tap.pixel * channels + c];
      argmax_indices[c] = tap.pixel;
    }
  while (tw_window_iterator_next (&tap))
    for (int64_t c = 0; c < count; c++)
      {
        const float value = input[tap.pixel * channels + c];
        const int is_new_max = replaces_max (value, best[c]);

        /* Uses arithmetic to avoid an unpredictable branch. */
        argmax_indices[c] += is_new_max * (tap.pixel - argmax_indices[c]);
        best[c] = input[argmax_indices[c] * channels + c];
      }
  for (int64_t c = 0; c < count; c++)
    job->result[argmax_indices[c] * channels + first_channel + c] +=
        job->d_output[output_index * channels + first_channel + c];
}

static void
scatter_to_argmax (const void *data, TwWorkRange range)
{
  const Job *job = data;
  const int64_t channels = job->window->in_channels;

  clear_images (job, range);
  for (int64_t output_index = get_first_output_index (job->window, range.first);
       output_index < get_first_output_index (job->window, range.end); output_index++)
    for (int64_t c = 0; c < channels; c += CHANNEL_BLOCK)
      scatter_channel_block (job, output_index, c, channels - c < CHANNEL_BLOCK ? channels - c : CHANNEL_BLOCK);
}

TW_VECTORIZED static void
scatter_average (const void *data, TwWorkRange range)
{
  const Job *job = data;
  const TwWindowGeometry window = *job->window;
  const int64_t channels = window.in_channels;

  clear_images (job, range);
  for (int64_t output_index = get_first_output_index (&window, range.first);
       output_index < get_first_output_index (&window, range.end); output_index++)
    {
      const float scale = 1 / (float) tw_window_geometry_get_divisor (&window, output_index);

      for (TwWindowIterator tap = tw_window_geometry_iterate_taps (&window, output_index);
           tw_window_iterator_next (&tap);)
        for (int64_t c = 0; c < channels; c++)
          job->result[tap.pixel * channels + c] += scale * job->d_output[output_index * channels + c];
    }
}

static bool
is_exact_tiling (const TwWindowAxis *axis)
{
  return axis->size == axis->stride && axis->dilation == 1 && axis->pad_before == 0
         && axis->output * axis->size == axis->input;
}

bool
tw_cpu_pool_tiles_exactly (const TwWindowGeometry *window)
{
  return is_exact_tiling (&window->y) && is_exact_tiling (&window->x);
}

/* If each pixel is in exactly one window, no accumulation is needed, and a window's rows are identical. A vector's
 * overrun into the next pixel is overwritten later. */
TW_INLINE void
scatter_average_tiled_inline (const void *data, TwWorkRange range)
{
  const Job *job = data;
  const TwWindowGeometry window = *job->window;
  const int64_t channels = window.in_channels;
  const int64_t width = window.x.input * channels;
  const float scale = 1 / (float) (window.y.size * window.x.size);
  const float *from = job->d_output + get_first_output_index (&window, range.first) * channels;
  const float *const from_end = job->d_output + get_first_output_index (&window, range.end) * channels;
  float *to = job->result + range.first * window.y.input * width;
  const float *const to_end = job->result + range.end * window.y.input * width;

  while (to < to_end)
    {
      for (int64_t x = 0; x < window.x.output; x++, from += channels)
        for (int64_t column = 0; column < window.x.size; column++, to += channels)
          for (int64_t c = 0; c < channels; c += TW_LANE_COUNT)
            tw_vector_store_until (to + c, to_end, scale * tw_vector_load_until (from + c, from_end));
      for (int64_t row = 1; row < window.y.size; row++, to += width)
        memcpy (to, to - width, sizeof (float) * width);
    }
}

TW_VECTORIZED static void
scatter_average_tiled (const void *data, TwWorkRange range)
{
  scatter_average_tiled_inline (data, range);
}

static void
run_parallel_images (TwRangeFunc func, Job job, int threads)
{
  const TwWindowGeometry *window = job.window;
  const int64_t cost = window->y.input * window->x.input * window->in_channels;

  tw_cpu_parallel_for (tw_cpu_count_ranges (threads, window->batch, cost), window->batch, func, &job);
}

void
tw_cpu_max_pool_gradient (const TwWindowGeometry *window, const float *input, const float *d_output, float *d_input,
                          int threads)
{
  run_parallel_images (scatter_to_argmax, (Job) { window, input, d_output, d_input }, threads);
}

void
tw_cpu_average_pool_gradient (const TwWindowGeometry *window, const float *d_output, float *d_input, int threads)
{
  run_parallel_images (tw_cpu_pool_tiles_exactly (window) ? scatter_average_tiled : scatter_average,
                       (Job) { window, .d_output = d_output, .result = d_input }, threads);
}
