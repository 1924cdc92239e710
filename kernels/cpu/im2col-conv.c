/* Convolution as matrix multiplication (im2col).
 *
 * The input elements under the window at one output position are copied into a row, called a patch. A filter is
 * already a matrix with one row per patch element and one column per output channel, so
 *
 *   output = patches · filter        d_patches = d_output · filterᵀ        d_filter = patchesᵀ · d_output
 *
 * The full patch matrix would be many times the size of the input, so it is built one tile at a time, which also
 * keeps it in the cache. Each channel group is a separate GEMM. */
#include "kernels/cpu/im2col-conv.h"

#include "kernels/cpu/blas.h"
#include "kernels/cpu/depthwise.h"

#include <string.h>

constexpr int TILE_FLOATS = 32768;
/* OpenBLAS repacks the filter for every GEMM, which is amortized only over enough rows. */
constexpr int MIN_TILE_PATCHES = 200;

typedef struct
{
  const TwWindowGeometry *window;
  TwPass pass;
  const float *a;
  const float *b;
  float *result;
  float *scratch; /* one tile per work range, then one d_filter per range except the first */

  int range_count;
  bool by_channels;
  int64_t item_count;   /* the partitioned items: output channels, images for the input gradient, or output positions */
  int64_t tile_patches; /* at most */
  int64_t tile_floats;
  int64_t filter_floats;
} Job;

/* The patches of one channel group, for a range of output positions. */
typedef struct
{
  int64_t first;
  int64_t count;
  int64_t group;
  TwWorkRange outputs; /* of the group's channels, for the forward pass */
  float *patches;
} Tile;

static bool
is_depthwise (const TwWindowGeometry *window)
{
  return window->groups > 1 && window->groups == window->in_channels;
}

static bool
is_pointwise_axis (const TwWindowAxis *axis)
{
  return axis->size == 1 && axis->stride == 1 && axis->input == axis->output;
}

/* For a 1×1 window with stride 1 and no padding, the input is already the patch matrix. */
static bool
is_pointwise (const TwWindowGeometry *window)
{
  return is_pointwise_axis (&window->y) && is_pointwise_axis (&window->x);
}

typedef enum
{
  INTO_PATCH,
  ADD_TO_IMAGE,
} Im2colDirection;

/* One contiguous span of elements in each of several rows of a window. */
typedef struct
{
  int64_t count;
  int64_t length;
  int64_t image_stride;
  int64_t patch_stride;
} CopySpans;

static inline void
copy_spans (CopySpans spans, const float *image, float *patch)
{
  /* A first layer's spans are so short that a memcpy call costs more than two overlapping moves. */
  if (spans.length >= 4 && spans.length <= 8)
    for (int64_t i = 0; i < spans.count; i++)
      {
        const float *from = image + i * spans.image_stride;
        float *to = patch + i * spans.patch_stride;

        memcpy (to, from, sizeof (float) * 4);
        memcpy (to + spans.length - 4, from + spans.length - 4, sizeof (float) * 4);
      }
  else
    for (int64_t i = 0; i < spans.count; i++)
      memcpy (patch + i * spans.patch_stride, image + i * spans.image_stride, sizeof (float) * spans.length);
}

static inline void
add_spans (CopySpans spans, const float *patch, float *image)
{
  for (int64_t i = 0; i < spans.count; i++)
    tw_cpu_accumulate (image + i * spans.image_stride, patch + i * spans.patch_stride, spans.length);
}

/* Moves a tile's elements between the images and its patches (im2col or col2im), skipping padding. */
__attribute__ ((always_inline)) static inline void
move_patches (const TwWindowGeometry *window, Tile tile, Im2colDirection direction, const float *from, float *to)
{
  const TwWindowAxis y = window->y;
  const TwWindowAxis x = window->x;
  const int64_t channels = window->in_channels;
  const int64_t depth = tw_window_geometry_get_depth (window);
  const bool is_contiguous = x.dilation == 1 && depth == channels;
  CopySpans spans = { .image_stride = y.dilation * x.input * channels, .patch_stride = x.size * depth };

  for (int64_t patch_index = 0; patch_index < tile.count;)
    {
      const int64_t output_row = (tile.first + patch_index) / x.output;
      const TwValidTapRange rows = tw_window_axis_get_valid_taps (&y, output_row % y.output);
      const int64_t top = output_row / y.output * y.input + rows.origin + rows.first * y.dilation;

      spans.count = rows.end - rows.first;
      for (int64_t output_x = (tile.first + patch_index) % x.output; output_x < x.output && patch_index < tile.count;
           output_x++, patch_index++)
        {
          const TwValidTapRange columns = tw_window_axis_get_valid_taps (&x, output_x);
          const int64_t columns_per_span = is_contiguous ? columns.end - columns.first : 1;

          spans.length = columns_per_span * depth;
          for (int64_t column = columns.first; column < columns.end && spans.count > 0; column += columns_per_span)
            {
              const int64_t image_offset =
                  (top * x.input + columns.origin + column * x.dilation) * channels + tile.group * depth;
              const int64_t patch_offset = (patch_index * y.size + rows.first) * spans.patch_stride + column * depth;

              if (direction == INTO_PATCH)
                copy_spans (spans, from + image_offset, to + patch_offset);
              else
                add_spans (spans, from + patch_offset, to + image_offset);
            }
        }
    }
}

/* Returns GEMM operands with the tile's patches as the left operand. */
static TwGemmOperands
gather_patches (const TwWindowGeometry *window, const Tile *tile, const float *input)
{
  if (is_pointwise (window))
    return (TwGemmOperands) { .a = input + tile->first * window->in_channels
                                   + tile->group * tw_window_geometry_get_depth (window),
                              .a_stride = window->in_channels };

  if (window->y.pad_before + window->y.pad_after + window->x.pad_before + window->x.pad_after > 0)
    memset (tile->patches, 0, sizeof (float) * tile->count * tw_window_geometry_get_patch_size (window));
  move_patches (window, *tile, INTO_PATCH, input, tile->patches);
  return (TwGemmOperands) { .a = tile->patches, .a_stride = tw_window_geometry_get_patch_size (window) };
}

static void
compute_forward_tile (const TwWindowGeometry *window, const Tile *tile, const float *input, const float *filter,
                      float *output)
{
  const int64_t channel = tile->group * window->out_channels / window->groups + tile->outputs.first;
  const int64_t outputs = tile->outputs.end - tile->outputs.first;
  TwGemmOperands operands = gather_patches (window, tile, input);

  operands.b = filter + channel;
  operands.c = output + tile->first * window->out_channels + channel;
  operands.b_stride = operands.c_stride = window->out_channels;
  tw_blas_multiply ((TwGemmShape) { tile->count, tw_window_geometry_get_patch_size (window), outputs }, operands);
}

static void
compute_input_gradient_tile (const TwWindowGeometry *window, const Tile *tile, const float *filter,
                             const float *d_output, float *d_input)
{
  const int64_t outputs = window->out_channels / window->groups;
  const TwGemmOperands operands = {
    .a = d_output + tile->first * window->out_channels + tile->group * outputs,
    .a_stride = window->out_channels,
    .b = filter + tile->group * outputs,
    .b_stride = window->out_channels,
    .c = tile->patches,
    .c_stride = tw_window_geometry_get_patch_size (window),
  };

  tw_blas_multiply (
      (TwGemmShape) { tile->count, outputs, tw_window_geometry_get_patch_size (window), .transpose_b = true },
      operands);
  move_patches (window, *tile, ADD_TO_IMAGE, tile->patches, d_input);
}

static void
compute_filter_gradient_tile (const TwWindowGeometry *window, const Tile *tile, const float *input,
                              const float *d_output, float *d_filter)
{
  const int64_t outputs = window->out_channels / window->groups;
  TwGemmOperands operands = gather_patches (window, tile, input);

  operands.b = d_output + tile->first * window->out_channels + tile->group * outputs;
  operands.c = d_filter + tile->group * outputs;
  operands.b_stride = operands.c_stride = window->out_channels;
  operands.accumulate = true;
  tw_blas_multiply (
      (TwGemmShape) { tw_window_geometry_get_patch_size (window), tile->count, outputs, .transpose_a = true },
      operands);
}

static const struct
{
  void (*tile) (const TwWindowGeometry *window, const Tile *tile, const float *a, const float *b, float *result);
  void (*depthwise) (const TwWindowGeometry *window, TwWorkRange output_range, const float *a, const float *b,
                     float *result);
} passes[] = {
  [TW_PASS_FORWARD] = { compute_forward_tile, tw_cpu_depthwise },
  [TW_PASS_INPUT_GRADIENT] = { compute_input_gradient_tile, tw_cpu_depthwise_input_gradient },
  [TW_PASS_FILTER_GRADIENT] = { compute_filter_gradient_tile, tw_cpu_depthwise_filter_gradient },
};

static void
convolve_outputs (const Job *job, TwWorkRange output_range, float *result)
{
  if (is_depthwise (job->window))
    {
      passes[job->pass].depthwise (job->window, output_range, job->a, job->b, result);
      return;
    }

  Tile tile = { .patches = job->scratch + output_range.index * job->tile_floats };
  tile.outputs =
      job->by_channels ? output_range : (TwWorkRange) { .end = job->window->out_channels / job->window->groups };
  if (job->by_channels)
    output_range = (TwWorkRange) { .end = tw_window_geometry_count_outputs (job->window) };
  for (tile.first = output_range.first; tile.first < output_range.end; tile.first += tile.count)
    {
      tile.count =
          output_range.end - tile.first < job->tile_patches ? output_range.end - tile.first : job->tile_patches;
      for (tile.group = 0; tile.group < job->window->groups; tile.group++)
        passes[job->pass].tile (job->window, &tile, job->a, job->b, result);
    }
}

/* Every output position contributes to the entire filter gradient, so each work range accumulates into a separate
 * copy. */
static float *
get_partial_filter_gradient (const Job *job, int range_index)
{
  return range_index == 0 ? job->result
                          : job->scratch + job->range_count * job->tile_floats + (range_index - 1) * job->filter_floats;
}

static void
convolve_range (const void *data, TwWorkRange range)
{
  const Job *job = data;
  const TwWindowGeometry *window = job->window;
  float *result = job->result;

  if (job->pass == TW_PASS_INPUT_GRADIENT)
    {
      const int64_t elements = window->y.input * window->x.input * window->in_channels;

      memset (result + range.first * elements, 0, sizeof (float) * (range.end - range.first) * elements);
      range.first *= window->y.output * window->x.output;
      range.end *= window->y.output * window->x.output;
    }
  else if (job->pass == TW_PASS_FILTER_GRADIENT)
    {
      result = get_partial_filter_gradient (job, range.index);
      memset (result, 0, sizeof (float) * job->filter_floats);
    }
  convolve_outputs (job, range, result);
}

static Job
plan_job (const TwWindowGeometry *window, TwPass pass, int threads)
{
  const int64_t patch_size = tw_window_geometry_get_patch_size (window);
  const int64_t output_count = tw_window_geometry_count_outputs (window);
  Job job = {
    .window = window, .pass = pass, .item_count = output_count, .filter_floats = patch_size * window->out_channels
  };

  job.range_count = tw_cpu_count_ranges (threads, output_count, job.filter_floats);
  /* Overlapping windows accumulate into the same input elements, so this pass is partitioned only between images. */
  if (pass == TW_PASS_INPUT_GRADIENT)
    {
      job.item_count = window->batch;
      if (job.range_count > 1 && job.range_count > window->batch)
        job.range_count = (int) window->batch;
    }

  /* In late layers, an image has fewer output positions than channels, so each thread should read only part of the
   * filter. */
  job.by_channels = pass == TW_PASS_FORWARD && window->groups == 1 && output_count < window->out_channels;
  if (job.by_channels)
    job.item_count = window->out_channels;

  job.tile_patches =
      patch_size > 0 && TILE_FLOATS / patch_size > MIN_TILE_PATCHES ? TILE_FLOATS / patch_size : MIN_TILE_PATCHES;
  if (job.tile_patches > output_count)
    job.tile_patches = output_count;
  job.tile_floats = is_depthwise (window) ? 0 : job.tile_patches * patch_size;
  return job;
}

int64_t
tw_cpu_convolution_get_scratch_size (const TwWindowGeometry *window, TwPass pass, int threads)
{
  const Job job = plan_job (window, pass, threads);

  return job.range_count * job.tile_floats
         + (pass == TW_PASS_FILTER_GRADIENT ? (job.range_count - 1) * job.filter_floats : 0);
}

void
tw_cpu_convolution (const TwWindowGeometry *window, TwPass pass, const float *a, const float *b, float *result,
                    float *scratch, int threads)
{
  Job job = plan_job (window, pass, threads);

  job.a = a;
  job.b = b;
  job.result = result;
  job.scratch = scratch;
  tw_cpu_parallel_for (job.range_count, job.item_count, convolve_range, &job);
  if (pass == TW_PASS_FILTER_GRADIENT)
    for (int range_index = 1; range_index < job.range_count; range_index++)
      tw_cpu_accumulate (result, get_partial_filter_gradient (&job, range_index), job.filter_floats);
}
