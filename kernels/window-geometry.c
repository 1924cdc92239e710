/* Output sizes and padding of a sliding window. */
#include "kernels/window-geometry.h"

constexpr int UNKNOWN = -1;
#define INPUT_LIMIT (INT64_MAX / 4)

static bool
is_within_limit (int64_t value, int64_t minimum)
{
  return value >= minimum && value <= TW_WINDOW_LIMIT;
}

static bool
is_in_range (const TwWindowAxis *axis)
{
  return axis->input <= INPUT_LIMIT && (axis->size == UNKNOWN || is_within_limit (axis->size, 1))
         && is_within_limit (axis->stride, 1) && is_within_limit (axis->dilation, 1)
         && is_within_limit (axis->pad_before, 0) && is_within_limit (axis->pad_after, 0);
}

static void
pad_to_same (TwWindowAxis *axis)
{
  axis->output = (axis->input + axis->stride - 1) / axis->stride;
  if (axis->size == UNKNOWN)
    return;

  const int64_t total_padding = (axis->output - 1) * axis->stride + tw_window_axis_get_extent (axis) - axis->input;
  if (total_padding > 0)
    {
      axis->pad_before = total_padding / 2;
      axis->pad_after = total_padding - axis->pad_before;
    }
}

static TwWindowStatus
compute_output_size (TwWindowAxis *axis, bool ceil_mode)
{
  const int64_t max_origin = axis->pad_before + axis->input + axis->pad_after - tw_window_axis_get_extent (axis);
  if (max_origin < 0)
    return TW_WINDOW_TOO_LARGE;

  axis->output = max_origin / axis->stride + 1;
  /* Adds one more window, unless it would start beyond the input and cover only padding. */
  if (ceil_mode && max_origin % axis->stride != 0 && axis->output * axis->stride < axis->pad_before + axis->input)
    axis->output++;
  return TW_WINDOW_OK;
}

static TwWindowStatus
resolve_axis (TwWindowAxis *axis, TwPadding padding, bool ceil_mode)
{
  axis->output = UNKNOWN;
  if (padding != TW_PADDING_EXPLICIT)
    axis->pad_before = axis->pad_after = 0;
  if (!is_in_range (axis))
    return TW_WINDOW_OUT_OF_RANGE;

  if (axis->input != UNKNOWN && padding == TW_PADDING_SAME)
    pad_to_same (axis);
  else if (axis->input != UNKNOWN && axis->size != UNKNOWN)
    return compute_output_size (axis, ceil_mode);
  return TW_WINDOW_OK;
}

TwWindowStatus
tw_window_geometry_resolve (TwWindowGeometry *window, TwPadding padding)
{
  const TwWindowStatus y_status = resolve_axis (&window->y, padding, window->ceil_mode);
  const TwWindowStatus x_status = resolve_axis (&window->x, padding, window->ceil_mode);

  return y_status != TW_WINDOW_OK ? y_status : x_status;
}

/* Even with count_padding, taps beyond the end of the padding are excluded. */
static int64_t
count_elements (TwWindowAxis axis, int64_t output, bool count_padding)
{
  if (count_padding)
    {
      axis.input += axis.pad_before + axis.pad_after;
      axis.pad_before = 0;
    }

  const TwValidTapRange span = tw_window_axis_get_valid_taps (&axis, output);
  return span.end - span.first;
}

int64_t
tw_window_geometry_get_divisor (const TwWindowGeometry *window, int64_t output_index)
{
  return count_elements (window->y, output_index / window->x.output % window->y.output, window->count_padding)
         * count_elements (window->x, output_index % window->x.output, window->count_padding);
}
