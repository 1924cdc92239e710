/* Sliding window geometry for convolution and pooling.
 *
 * Images are NHWC (batch, height, width, channel) and filters are HWIO (height, width, input, output channel). pixel
 * indexes spatial positions of the input, and output_index those of the output, both row-major across the batch, so
 * channel c of a pixel is input[pixel * in_channels + c]. A tap is a window element that lies on an input pixel. */
#pragma once

#include <stdint.h>

/* The largest size, stride, dilation or padding. It keeps every sum and product of them within 64 bits. */
#define TW_WINDOW_LIMIT INT32_MAX

typedef enum
{
  TW_PADDING_VALID,    /* none */
  TW_PADDING_SAME,     /* enough for ⌈input / stride⌉ outputs; an odd remainder goes to pad_after */
  TW_PADDING_EXPLICIT, /* as given */
} TwPadding;

/* The window along the height or the width. Before shapes are known, input, size and output may be -1. */
typedef struct
{
  int64_t input;
  int64_t size;
  int64_t stride;
  int64_t dilation;   /* the distance between adjacent taps */
  int64_t pad_before; /* padding above, or to the left */
  int64_t pad_after;
  int64_t output;
} TwWindowAxis;

typedef struct
{
  int64_t batch;
  TwWindowAxis y;
  TwWindowAxis x;
  int64_t in_channels;
  int64_t out_channels;
  int64_t groups; /* an output channel reads only the input channels of its group; in a pool, each channel is a group */
  bool ceil_mode; /* include a last window that extends past the padding */
  bool count_padding; /* an average counts padding as zeros instead of leaving it out */
} TwWindowGeometry;

typedef enum
{
  TW_WINDOW_OK,
  TW_WINDOW_OUT_OF_RANGE, /* a size, stride or dilation below 1, negative padding, or a number past the limit */
  TW_WINDOW_TOO_LARGE,    /* for the padded input */
} TwWindowStatus;

/* The three computations over one geometry. A pool has no filter. */
typedef enum
{
  TW_PASS_FORWARD,         /* input, filter → output */
  TW_PASS_INPUT_GRADIENT,  /* filter, d_output → d_input */
  TW_PASS_FILTER_GRADIENT, /* input, d_output → d_filter */
} TwPass;

/* Computes the output size of both axes, and their padding unless it is explicit. */
TwWindowStatus tw_window_geometry_resolve (TwWindowGeometry *window, TwPadding padding);

/* The divisor of an average pool at output_index. */
int64_t tw_window_geometry_get_divisor (const TwWindowGeometry *window, int64_t output_index);

/* The distance that the window spans, gaps included. */
static inline int64_t
tw_window_axis_get_extent (const TwWindowAxis *axis)
{
  return (axis->size - 1) * axis->dilation + 1;
}

static inline int64_t
tw_window_geometry_count_pixels (const TwWindowGeometry *window)
{
  return window->batch * window->y.input * window->x.input;
}

static inline int64_t
tw_window_geometry_count_outputs (const TwWindowGeometry *window)
{
  return window->batch * window->y.output * window->x.output;
}

/* The number of input channels that one output channel reads: the I of HWIO. */
static inline int64_t
tw_window_geometry_get_depth (const TwWindowGeometry *window)
{
  return window->in_channels / window->groups;
}

/* The first input channel that out_channel reads. */
static inline int64_t
tw_window_geometry_get_first_channel (const TwWindowGeometry *window, int64_t out_channel)
{
  return out_channel / (window->out_channels / window->groups) * tw_window_geometry_get_depth (window);
}

/* The number of weights per output element. */
static inline int64_t
tw_window_geometry_get_patch_size (const TwWindowGeometry *window)
{
  return window->y.size * window->x.size * tw_window_geometry_get_depth (window);
}

/* Along one axis, taps first to end - 1 lie inside the input, tap k at origin + k * dilation. */
typedef struct
{
  int64_t origin;
  int64_t first;
  int64_t end;
} TwValidTapRange;

static inline TwValidTapRange
tw_window_axis_get_valid_taps (const TwWindowAxis *axis, int64_t output)
{
  TwValidTapRange span = { .origin = output * axis->stride - axis->pad_before, .first = 0, .end = axis->size };

  if (span.origin < 0)
    span.first = (axis->dilation - 1 - span.origin) / axis->dilation;
  if (span.origin + tw_window_axis_get_extent (axis) > axis->input)
    span.end = (axis->dilation - 1 - span.origin + axis->input) / axis->dilation;
  if (span.first >= span.end)
    span.first = span.end = 0;
  return span;
}

/* Iterates over the taps of one output position row by row, skipping padding:
 *
 *   for (TwWindowIterator tap = tw_window_geometry_iterate_taps (window, i); tw_window_iterator_next (&tap);) */
typedef struct
{
  int64_t pixel;   /* in the input */
  int64_t element; /* in the window: row * width + column */

  /* private */
  const TwWindowGeometry *window;
  int64_t image, row, column;
  TwValidTapRange rows, columns;
} TwWindowIterator;

static inline TwWindowIterator
tw_window_geometry_iterate_taps (const TwWindowGeometry *window, int64_t output_index)
{
  const int64_t output_row = output_index / window->x.output;
  TwWindowIterator tap = {
    .window = window,
    .image = output_row / window->y.output,
    .rows = tw_window_axis_get_valid_taps (&window->y, output_row % window->y.output),
    .columns = tw_window_axis_get_valid_taps (&window->x, output_index % window->x.output),
  };

  tap.row = tap.columns.first < tap.columns.end ? tap.rows.first : tap.rows.end;
  tap.column = tap.columns.first - 1;
  return tap;
}

static inline bool
tw_window_iterator_next (TwWindowIterator *tap)
{
  const TwWindowGeometry *window = tap->window;

  if (++tap->column == tap->columns.end)
    {
      tap->column = tap->columns.first;
      tap->row++;
    }
  if (tap->row >= tap->rows.end)
    return false;

  const int64_t y = tap->rows.origin + tap->row * window->y.dilation;
  const int64_t x = tap->columns.origin + tap->column * window->x.dilation;
  tap->pixel = (tap->image * window->y.input + y) * window->x.input + x;
  tap->element = tap->row * window->x.size + tap->column;
  return true;
}
