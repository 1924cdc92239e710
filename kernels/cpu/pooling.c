/* Pooling, vectorized over channels. A partial last vector also loads the start of the next pixel, and its overrun
 * into the next output position is overwritten later. */
#include "kernels/cpu/pooling.h"

#include "kernels/cpu/simd.h"
#include "kernels/cpu/thread-pool.h"

#include <math.h>

typedef enum
{
  POOL_MAX,
  POOL_ARGMAX,
  POOL_AVERAGE,
} PoolOutput;

typedef struct
{
  const TwWindowGeometry *window;
  const float *input;
  float *output;
} Job;

/* The non-padding taps of a window, in pixels. */
typedef struct
{
  int64_t first;
  int64_t rows, row_stride;
  int64_t columns, column_stride;
} WindowBounds;

typedef struct
{
  TwVector value;
  TwMask pixel;
} PoolAccumulator;

TW_INLINE PoolAccumulator
pool_vector (PoolOutput mode, bool has_full_vectors, WindowBounds taps, const float *channel, int64_t channels,
             const float *end)
{
  PoolAccumulator pooled = { (TwVector) {} + (mode == POOL_AVERAGE ? 0 : -INFINITY),
                             (TwMask) {} + (int32_t) taps.first };

  for (int64_t row = 0; row < taps.rows; row++)
    for (int64_t column = 0; column < taps.columns; column++)
      {
        const int64_t pixel = taps.first + row * taps.row_stride + column * taps.column_stride;
        const TwVector value = !has_full_vectors ? tw_vector_load_until (channel + pixel * channels, end)
                                                 : tw_vector_load (channel + pixel * channels);
        /* Like tw_pool_replaces_max(). Only NaN fails the comparison with minus infinity. */
        const TwMask is_new_max = ~(value <= pooled.value) & (pooled.value >= -INFINITY);

        if (row + column == 0)
          pooled.value = value;
        else if (mode == POOL_AVERAGE)
          pooled.value += value;
        else
          pooled = (PoolAccumulator) { (TwVector) tw_mask_select (is_new_max, (TwMask) value, (TwMask) pooled.value),
                                       tw_mask_select (is_new_max, (TwMask) {} + (int32_t) pixel, pooled.pixel) };
      }
  return pooled;
}

/* A range of output rows, counted across the batch. */
typedef struct
{
  int64_t first, end;
  float *output;
  const float *output_end;
  int32_t *argmax_indices;
  int32_t first_pixel;
} OutputRows;

/* size is the window size on both axes if no window is clipped, so that the loops unroll; otherwise 0. */
TW_INLINE void
pool_rows (PoolOutput mode, int size, bool has_full_vectors, const TwWindowGeometry *window, const float *input,
           OutputRows output_rows)
{
  const TwWindowAxis y = window->y;
  const TwWindowAxis x = window->x;
  const int64_t channels = window->in_channels;
  const float *const end = input + tw_window_geometry_count_pixels (window) * channels;
  int64_t output_offset = 0;

  for (int64_t output_row = output_rows.first; output_row < output_rows.end; output_row++)
    {
      const TwValidTapRange rows = tw_window_axis_get_valid_taps (&y, output_row % y.output);
      const int64_t top = output_row / y.output * y.input + rows.origin + rows.first * y.dilation;

      for (int64_t output_x = 0; output_x < x.output; output_x++, output_offset += channels)
        {
          const TwValidTapRange columns = size > 0 ? (TwValidTapRange) { output_x * x.stride, 0, size }
                                                   : tw_window_axis_get_valid_taps (&x, output_x);
          const WindowBounds taps = { top * x.input + columns.origin + columns.first * x.dilation,
                                      size > 0 ? size : rows.end - rows.first, y.dilation * x.input,
                                      columns.end - columns.first, x.dilation };
          const float divisor =
              (float) (mode != POOL_AVERAGE || size > 0
                           ? size * size
                           : tw_window_geometry_get_divisor (window, output_row * x.output + output_x));

          for (int64_t c = 0; c < channels; c += TW_LANE_COUNT)
            {
              PoolAccumulator pooled = pool_vector (mode, has_full_vectors, taps, input + c, channels, end);

              if (mode == POOL_AVERAGE)
                pooled.value /= divisor;
              if (has_full_vectors)
                tw_vector_store (output_rows.output + output_offset + c, pooled.value);
              else
                tw_vector_store_until (output_rows.output + output_offset + c, output_rows.output_end, pooled.value);
              if (mode == POOL_ARGMAX)
                *(TwMask *) (output_rows.argmax_indices + output_offset + c) = pooled.pixel + output_rows.first_pixel;
            }
        }
    }
}

static bool
is_unpadded_size_2 (const TwWindowAxis *axis)
{
  return axis->size == 2 && axis->pad_before == 0 && (axis->output - 1) * axis->stride + axis->dilation < axis->input;
}

TW_INLINE void
dispatch_pool (PoolOutput mode, const TwWindowGeometry *window, const float *input, OutputRows output_rows)
{
  const bool is_2x2 = is_unpadded_size_2 (&window->y) && is_unpadded_size_2 (&window->x);

  if (is_2x2 && window->in_channels % TW_LANE_COUNT == 0)
    pool_rows (mode, 2, true, window, input, output_rows);
  else if (is_2x2)
    pool_rows (mode, 2, false, window, input, output_rows);
  else
    pool_rows (mode, 0, false, window, input, output_rows);
}

static OutputRows
get_output_rows (const Job *job, TwWorkRange range)
{
  const int64_t width = job->window->x.output * job->window->in_channels;

  return (OutputRows) { range.first, range.end, job->output + range.first * width, job->output + range.end * width };
}

TW_VECTORIZED static void
max_pool_range (const void *data, TwWorkRange range)
{
  const Job *job = data;

  dispatch_pool (POOL_MAX, job->window, job->input, get_output_rows (job, range));
}

TW_VECTORIZED static void
average_pool_range (const void *data, TwWorkRange range)
{
  const Job *job = data;

  dispatch_pool (POOL_AVERAGE, job->window, job->input, get_output_rows (job, range));
}

TW_VECTORIZED void
tw_cpu_max_pool_with_argmax (const TwWindowGeometry *window, const float *input, int64_t first_pixel, float *maxima,
                             int32_t *argmax_indices)
{
  const int64_t count = tw_window_geometry_count_outputs (window) * window->in_channels;

  dispatch_pool (POOL_ARGMAX, window, input,
                 (OutputRows) { 0, window->batch * window->y.output, maxima, maxima + count + TW_LANE_COUNT,
                                argmax_indices, (int32_t) first_pixel });
}

static void
run_parallel_rows (TwRangeFunc func, Job job, int threads)
{
  const TwWindowGeometry *window = job.window;
  const int64_t output_rows = window->batch * window->y.output;
  const int64_t cost = window->x.input * window->in_channels;

  tw_cpu_parallel_for (tw_cpu_count_ranges (threads, output_rows, cost), output_rows, func, &job);
}

void
tw_cpu_max_pool (const TwWindowGeometry *window, const float *input, float *output, int threads)
{
  run_parallel_rows (max_pool_range, (Job) { window, input, output }, threads);
}

void
tw_cpu_average_pool (const TwWindowGeometry *window, const float *input, float *output, int threads)
{
  run_parallel_rows (average_pool_range, (Job) { window, input, output }, threads);
}
