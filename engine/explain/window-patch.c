/* The two-dimensional view of a sliding-window trace. */
#include "engine/explain/window-patch.h"

#include "engine/ops/sliding-window.h"

#include <math.h>

TwElementValue
tw_patch_get (const TwPatch *patch, int64_t row, int64_t column)
{
  const int64_t y = patch->y.origin + row * patch->y.step;
  const int64_t x = patch->x.origin + column * patch->x.step;
  TwElementValue operand = patch->corner;

  if (y < 0 || y >= patch->y.size || x < 0 || x >= patch->x.size)
    return (TwElementValue) {};
  operand.element.index += y * patch->y.stride + x * patch->x.stride;
  return operand.element.index < operand.tensor->size ? operand : (TwElementValue) {};
}

static TwPatch
create_full_patch (TwElementValue corner, int64_t rows, int64_t columns, int64_t depth)
{
  return (TwPatch) { corner, { 0, 1, rows, rows, columns * depth }, { 0, 1, columns, columns, depth } };
}

TwPatch
tw_patch_expand_to_feature_map (const TwPatch *patch)
{
  return (TwPatch) { patch->corner,
                     { 0, 1, patch->y.size, patch->y.size, patch->y.stride },
                     { 0, 1, patch->x.size, patch->x.size, patch->x.stride } };
}

static TwPatch
get_input_feature_map (const TwValueTrace *trace, const TwWindowGeometry *window, int64_t sample, int64_t channel)
{
  const int64_t first = sample * window->y.input * window->x.input * window->in_channels + channel;

  return create_full_patch (tw_trace_get_input (trace, 0, first), window->y.input, window->x.input,
                            window->in_channels);
}

/* Sets axis to the window at output_index. */
static void
set_window_axis (TwPatchAxis *axis, const TwWindowAxis *window, int64_t output_index)
{
  axis->origin = output_index * window->stride - window->pad_before;
  axis->step = window->dilation;
  axis->count = window->size;
}

/* Sets axis to the input positions that one window element reads over all output indices. */
static void
set_tap_axis (TwPatchAxis *axis, const TwWindowAxis *window, int64_t tap)
{
  axis->origin = tap * window->dilation - window->pad_before;
  axis->step = window->stride;
  axis->count = window->output;
}

static TwPatch
get_window_patch (const TwValueTrace *trace, const TwWindowGeometry *window, int64_t output_index, int64_t channel)
{
  const int64_t line = output_index / window->x.output;
  TwPatch patch = get_input_feature_map (trace, window, line / window->y.output, channel);

  set_window_axis (&patch.y, &window->y, line % window->y.output);
  set_window_axis (&patch.x, &window->x, output_index % window->x.output);
  return patch;
}

int64_t
tw_trace_count_slices (const TwValueTrace *trace)
{
  const TwWindowGeometry window = tw_op_context_get_window (trace->context);

  return trace->kind == TW_TRACE_CONVOLUTION ? tw_window_geometry_get_depth (&window) : window.batch;
}

TwPatchPair
tw_trace_get_slice (const TwValueTrace *trace, int64_t slice)
{
  const TwWindowGeometry window = tw_op_context_get_window (trace->context);
  const int64_t depth = tw_window_geometry_get_depth (&window);
  const int64_t channel = trace->computed.element.index % window.out_channels;
  const int64_t outer_index = trace->computed.element.index / window.out_channels;
  const int64_t first = tw_window_geometry_get_first_channel (&window, channel);

  if (trace->kind == TW_TRACE_CONVOLUTION)
    return (TwPatchPair) { get_window_patch (trace, &window, outer_index, first + slice),
                           create_full_patch (tw_trace_get_input (trace, 1, slice * window.out_channels + channel),
                                              window.y.size, window.x.size, depth * window.out_channels) };

  const int64_t corner = slice * window.y.output * window.x.output * window.out_channels + channel;
  TwPatchPair pair = { get_input_feature_map (trace, &window, slice, first + outer_index % depth),
                       create_full_patch (tw_trace_get_input (trace, trace->context->n_in - 1, corner), window.y.output,
                                          window.x.output, window.out_channels) };
  set_tap_axis (&pair.input.y, &window.y, outer_index / depth / window.x.size);
  set_tap_axis (&pair.input.x, &window.x, outer_index / depth % window.x.size);
  return pair;
}

double
tw_patch_pair_sum (const TwPatchPair *slice)
{
  double sum = 0;

  for (int64_t row = 0; row < slice->input.y.count; row++)
    for (int64_t column = 0; column < slice->input.x.count; column++)
      {
        const TwElementValue input = tw_patch_get (&slice->input, row, column);

        if (input.tensor != NULL)
          sum += tw_element_value_get (input) * tw_element_value_get (tw_patch_get (&slice->weights, row, column));
      }
  return sum;
}

int64_t
tw_trace_find_strongest_slice (const TwValueTrace *trace)
{
  const int64_t count = tw_trace_count_slices (trace);
  int64_t best = 0;
  double max_magnitude = 0;

  for (int64_t i = 0; i < count; i++)
    {
      const TwPatchPair slice = tw_trace_get_slice (trace, i);
      const double sum = fabs (tw_patch_pair_sum (&slice));

      if (!isfinite (sum))
        return i;
      if (sum > max_magnitude)
        {
          max_magnitude = sum;
          best = i;
        }
    }
  return best;
}

TwPatchPair
tw_trace_move_slice (const TwValueTrace *trace, const TwPatchPair *slice, int64_t row, int64_t column)
{
  const TwWindowGeometry window = tw_op_context_get_window (trace->context);
  TwPatchPair moved = *slice;

  set_window_axis (&moved.input.y, &window.y, row);
  set_window_axis (&moved.input.x, &window.x, column);
  return moved;
}

TwPatch
tw_trace_get_window (const TwValueTrace *trace)
{
  const TwWindowGeometry window = tw_op_context_get_window (trace->context);
  const int64_t index = trace->computed.element.index;

  return get_window_patch (trace, &window, index / window.out_channels, index % window.out_channels);
}

/* Of equal values the first wins, as in the kernels. */
static TwElementValue
find_argmax (const TwPatch *patch)
{
  TwElementValue argmax_element = {};

  for (int64_t row = 0; row < patch->y.count; row++)
    for (int64_t column = 0; column < patch->x.count; column++)
      {
        const TwElementValue element = tw_patch_get (patch, row, column);

        if (element.tensor != NULL
            && (argmax_element.tensor == NULL
                || tw_element_value_get (element) > tw_element_value_get (argmax_element)))
          argmax_element = element;
      }
  return argmax_element;
}

bool
tw_trace_get_max_pool_routing (const TwValueTrace *trace, TwMaxPoolRouting *routing)
{
  const TwWindowGeometry window = tw_op_context_get_window (trace->context);
  const int64_t index = trace->computed.element.index;
  const int64_t channel = index % window.in_channels;
  const bool is_argmax = trace->explanation.terms->len > 0;
  g_autoptr (GArray) readers = tw_window_list_uses (&window, index / window.in_channels);

  if (readers->len == 0)
    return false;

  const int64_t output_index = is_argmax ? tw_trace_get_term (trace, 0)->factors[0].index / window.in_channels
                                         : g_array_index (readers, TwWindowUse, 0).output_index;
  routing->window = get_window_patch (trace, &window, output_index, channel);
  routing->argmax_element = is_argmax ? tw_trace_get_input (trace, 0, index) : find_argmax (&routing->window);
  routing->output_gradient =
      tw_trace_get_input (trace, trace->context->n_in - 1, output_index * window.in_channels + channel);
  return true;
}
