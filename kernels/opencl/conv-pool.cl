/* Convolution and pooling. Pixels, output positions and taps are as in kernels/window-geometry.h.
 *
 * Two work items must never accumulate into the same element. Where the reference kernels scatter each output's
 * gradient to its input pixels, these gather instead: each input pixel sums over the outputs that read it. */

/* The half-open range [first, end). */
typedef struct
{
  int first, end;
} Range;

typedef struct
{
  int image, y, x, channel;
} Coordinates;

Coordinates
unravel_index (int index, int height, int width, int channels)
{
  const int pixel = index / channels;
  const Coordinates element = { pixel / width / height, pixel / width % height, pixel % width, index % channels };

  return element;
}

int
get_input_index (TwWindowArgs s, int image, int y, int x, int channel)
{
  return ((image * s.y.input + y) * s.x.input + x) * s.channels + channel;
}

int
get_output_index (TwWindowArgs s, int image, int y, int x)
{
  return (image * s.y.output + y) * s.x.output + x;
}

/* The input coordinate of a tap in the window of output_position. */
int
get_tap_position (TwWindowAxisArgs axis, int output_position, int tap)
{
  return output_position * axis.stride - axis.before + tap * axis.dilation;
}

/* The taps of a window that lie inside the input, excluding padding. */
Range
get_valid_taps (TwWindowAxisArgs axis, int output_position)
{
  const int origin = get_tap_position (axis, output_position, 0);
  const Range taps = { (max (-origin, 0) + axis.dilation - 1) / axis.dilation,
                       min (axis.size, (max (axis.input - origin, 0) + axis.dilation - 1) / axis.dilation) };

  return taps;
}

/* The output positions whose windows cover an input position. */
Range
get_covering_outputs (TwWindowAxisArgs axis, int position)
{
  const int padded = position + axis.before;
  const Range outputs = { (max (padded - (axis.size - 1) * axis.dilation, 0) + axis.stride - 1) / axis.stride,
                          min (axis.output, padded / axis.stride + 1) };

  return outputs;
}

/* The tap of such a window that lies on position, or -1 if position falls into a dilation gap. */
int
find_tap (TwWindowAxisArgs axis, int output_position, int position)
{
  const int offset = position - get_tap_position (axis, output_position, 0);

  return offset % axis.dilation == 0 ? offset / axis.dilation : -1;
}

/* im2col: writes the window of each output position as one matrix row, group by group, with zeros for padding. The
 * convolution is then that matrix times the filter. */
kernel void
unfold (int count, TwWindowArgs s, global const float *input, int first_image, global float *patches)
{
  const int i = get_global_id (0);
  const int patch_size = s.y.size * s.x.size * s.depth;

  if (i >= count)
    return;

  const Coordinates tap = unravel_index (i % patch_size, s.y.size, s.x.size, s.depth);
  /* Here, channel is the group index. */
  const Coordinates output_position = unravel_index (i / patch_size, s.y.output, s.x.output, s.channels / s.depth);
  const int y = get_tap_position (s.y, output_position.y, tap.y);
  const int x = get_tap_position (s.x, output_position.x, tap.x);
  const bool is_padding = y < 0 || y >= s.y.input || x < 0 || x >= s.x.input;

  patches[i] = is_padding ? 0
                          : input[get_input_index (s, first_image + output_position.image, y, x,
                                                   output_position.channel * s.depth + tap.channel)];
}

/* col2im, the gradient of unfold(): each input element sums the gradients of all its copies. */
kernel void
fold (int count, TwWindowArgs s, global const float *d_patches, int first_image, global float *d_input)
{
  const int i = get_global_id (0);
  float sum = 0;

  if (i >= count)
    return;

  const Coordinates element = unravel_index (i, s.y.input, s.x.input, s.channels);
  const Range rows = get_covering_outputs (s.y, element.y);
  const Range columns = get_covering_outputs (s.x, element.x);
  for (int y = rows.first; y < rows.end; y++)
    for (int x = columns.first; x < columns.end; x++)
      {
        const int row = find_tap (s.y, y, element.y);
        const int column = find_tap (s.x, x, element.x);
        const int patch =
            get_output_index (s, element.image, y, x) * (s.channels / s.depth) + element.channel / s.depth;

        if (row >= 0 && column >= 0)
          sum += d_patches[((patch * s.y.size + row) * s.x.size + column) * s.depth + element.channel % s.depth];
      }
  d_input[get_input_index (s, first_image, 0, 0, 0) + i] = sum;
}

/* The flat input index of a window's first maximum, or of its first NaN. -1 if the window is entirely in padding. */
int
find_argmax (TwWindowArgs s, global const float *input, Coordinates output_position)
{
  const Range rows = get_valid_taps (s.y, output_position.y);
  const Range columns = get_valid_taps (s.x, output_position.x);
  int argmax_index = -1;
  float best = 0;

  for (int row = rows.first; row < rows.end; row++)
    for (int column = columns.first; column < columns.end; column++)
      {
        const int element =
            get_input_index (s, output_position.image, get_tap_position (s.y, output_position.y, row),
                             get_tap_position (s.x, output_position.x, column), output_position.channel);

        if (argmax_index < 0 || (!(input[element] <= best) && !isnan (best)))
          {
            argmax_index = element;
            best = input[element];
          }
      }
  return argmax_index;
}

kernel void
max_pool (int count, TwWindowArgs s, global const float *input, global float *output)
{
  const int i = get_global_id (0);

  if (i >= count)
    return;

  const int argmax_index = find_argmax (s, input, unravel_index (i, s.y.output, s.x.output, s.channels));
  output[i] = argmax_index >= 0 ? input[argmax_index] : -INFINITY;
}

/* An input element receives the gradient of every window in which it is the argmax. */
kernel void
max_pool_gradient (int count, TwWindowArgs s, global const float *input, global const float *d_output,
                   global float *d_input)
{
  const int i = get_global_id (0);
  float sum = 0;

  if (i >= count)
    return;

  const Coordinates element = unravel_index (i, s.y.input, s.x.input, s.channels);
  const Range rows = get_covering_outputs (s.y, element.y);
  const Range columns = get_covering_outputs (s.x, element.x);
  for (int y = rows.first; y < rows.end; y++)
    for (int x = columns.first; x < columns.end; x++)
      {
        const Coordinates output_position = { element.image, y, x, element.channel };

        if (find_argmax (s, input, output_position) == i)
          sum += d_output[get_output_index (s, element.image, y, x) * s.channels + element.channel];
      }
  d_input[i] = sum;
}

/* The number of taps that an average counts along one axis. */
float
count_taps (TwWindowAxisArgs axis, int output_position, bool count_padding)
{
  if (count_padding)
    {
      axis.input += axis.before + axis.after;
      axis.before = 0;
    }

  const Range taps = get_valid_taps (axis, output_position);
  return max (taps.end - taps.first, 0);
}

kernel void
average_pool (int count, TwWindowArgs s, global const float *input, global float *output)
{
  const int i = get_global_id (0);
  float sum = 0;

  if (i >= count)
    return;

  const Coordinates output_position = unravel_index (i, s.y.output, s.x.output, s.channels);
  const Range rows = get_valid_taps (s.y, output_position.y);
  const Range columns = get_valid_taps (s.x, output_position.x);
  for (int row = rows.first; row < rows.end; row++)
    for (int column = columns.first; column < columns.end; column++)
      sum += input[get_input_index (s, output_position.image, get_tap_position (s.y, output_position.y, row),
                                    get_tap_position (s.x, output_position.x, column), output_position.channel)];
  output[i] =
      sum
      / (count_taps (s.y, output_position.y, s.count_padding) * count_taps (s.x, output_position.x, s.count_padding));
}

/* An input element receives the gradient of every window that contains it, divided by that window's tap count. */
kernel void
average_pool_gradient (int count, TwWindowArgs s, global const float *d_output, global float *d_input)
{
  const int i = get_global_id (0);
  float sum = 0;

  if (i >= count)
    return;

  const Coordinates element = unravel_index (i, s.y.input, s.x.input, s.channels);
  const Range rows = get_covering_outputs (s.y, element.y);
  const Range columns = get_covering_outputs (s.x, element.x);
  for (int y = rows.first; y < rows.end; y++)
    for (int x = columns.first; x < columns.end; x++)
      if (find_tap (s.y, y, element.y) >= 0 && find_tap (s.x, x, element.x) >= 0)
        sum += d_output[get_output_index (s, element.image, y, x) * s.channels + element.channel]
               / (count_taps (s.y, y, s.count_padding) * count_taps (s.x, x, s.count_padding));
  d_input[i] = sum;
}
