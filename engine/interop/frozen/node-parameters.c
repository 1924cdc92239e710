/* Derives a frozen node's parameters from its attributes, constant inputs and shapes. */
#include "engine/interop/frozen/node-parameters.h"

#include "engine/core/tensor-elements.h"
#include "engine/ops/sliding-window.h"

static int64_t
get_sample_size (TwShape shape)
{
  shape.dims[0] = 1;
  return shape.rank >= 1 ? tw_shape_size (&shape) : TW_UNKNOWN;
}

bool
tw_reshape_preserves_batch (const TwNode *node)
{
  const int64_t sample_size = get_sample_size (node->outputs[0].shape);

  return sample_size > 0 && sample_size == get_sample_size (*tw_output_get_static_shape (node->inputs[0]));
}

bool
tw_node_has_constant_bounds (const TwNode *node)
{
  const TwTensor *const low = tw_output_get_constant (node->inputs[1]);
  const TwTensor *const high = tw_output_get_constant (node->inputs[2]);

  return low != NULL && high != NULL && low->shape.rank == 0 && high->shape.rank == 0
         && tw_tensor_get_real (low, 0) <= tw_tensor_get_real (high, 0);
}

int64_t
tw_gather_count_repeats (const TwNode *node)
{
  const TwTensor *const indices = tw_output_get_constant (node->inputs[1]);
  const TwTensor *const axis = tw_node_is (node, "GatherV2") ? tw_output_get_constant (node->inputs[2]) : NULL;
  const int64_t size =
      axis != NULL ? tw_shape_dim (tw_output_get_static_shape (node->inputs[0]), (int) tw_tensor_get_integer (axis, 0))
                   : 0;

  if (indices == NULL || indices->shape.rank != 1 || size <= 0 || indices->size % size != 0)
    return 0;
  for (int64_t i = 0; i < indices->size; i++)
    if (tw_tensor_get_integer (indices, i) != i / (indices->size / size))
      return 0;
  return indices->size / size;
}

int64_t
tw_resize_get_factor (const TwNode *node, int axis)
{
  const int64_t from = tw_shape_dim (tw_output_get_static_shape (node->inputs[0]), axis);
  const int64_t to = tw_shape_dim (&node->outputs[0].shape, axis);

  return from > 0 && to > 0 && to % from == 0 ? to / from : 0;
}

bool
tw_node_get_axes (const TwNode *node, int input, int rank, unsigned int *axes, const char *target, GError **error)
{
  const TwTensor *const axis_tensor = tw_require_constant (error, node, input, target);

  *axes = 0;
  if (rank == TW_UNKNOWN)
    tw_set_dynamic_shape_error (error, node, target);
  for (int64_t i = 0; *error == NULL && rank > 0 && i < axis_tensor->size; i++)
    *axes |= 1U << ((tw_tensor_get_integer (axis_tensor, i) % rank + rank) % rank);
  return *error == NULL;
}

/* Returns the total SAME padding, or TW_UNKNOWN. */
static int64_t
count_same_padding (const TwWindowAxis *axis)
{
  if (axis->stride > 1 && axis->size > 1 && axis->input == TW_UNKNOWN)
    return TW_UNKNOWN;

  const int64_t last_stride = axis->input > 0 ? (axis->input - 1) % axis->stride + 1 : 1;
  return MAX (tw_window_axis_get_extent (axis) - last_stride, 0);
}

static bool
may_round_up (const TwWindowAxis *axis)
{
  return axis->stride > 1 && (axis->input == TW_UNKNOWN || tw_window_get_output_padding (axis) < 0);
}

bool
tw_node_get_window_params (const TwNode *node, TwWindowParams *params, const char *target, GError **error)
{
  const bool requests_same = tw_attr_is (node->attrs, "padding", "SAME");
  TwWindowGeometry *const window = &params->window;

  *params = (TwWindowParams) { .is_padding_known = true, .is_same = true };
  if (*error != NULL || !tw_node_get_window (node, NULL, window, error))
    return false;
  if (window->y.size == TW_UNKNOWN || window->x.size == TW_UNKNOWN
      || (window->groups == TW_UNKNOWN && node->n_inputs > 1))
    {
      tw_set_dynamic_shape_error (error, node, target);
      return false;
    }
  window->ceil_mode = window->ceil_mode && !requests_same && (may_round_up (&window->y) || may_round_up (&window->x));
  for (int i = 0; i < 2; i++)
    {
      TwWindowAxis *const axis = i == 0 ? &window->y : &window->x;
      const int64_t total = count_same_padding (axis);

      params->is_padding_known &= !requests_same || total != TW_UNKNOWN;
      if (requests_same && total != TW_UNKNOWN)
        {
          axis->pad_before = total / 2;
          axis->pad_after = total - total / 2;
        }
      params->is_same &= requests_same
                         || (total != TW_UNKNOWN && axis->pad_before == total / 2
                             && tw_window_params_get_end_padding (params, axis) == total - total / 2);
    }
  return true;
}

int64_t
tw_window_params_get_end_padding (const TwWindowParams *window, const TwWindowAxis *axis)
{
  const int64_t max_padding = axis->pad_after + axis->stride - 1;

  if (!window->window.ceil_mode)
    return axis->pad_after;
  if (axis->input != TW_UNKNOWN)
    return axis->pad_after + MAX (-tw_window_get_output_padding (axis), 0);
  /* More padding could put the last window entirely in the padding, which round_up never does. */
  return max_padding < tw_window_axis_get_extent (axis) ? max_padding : TW_UNKNOWN;
}

static bool
has_bit (const TwNode *node, const char *mask, int64_t bit)
{
  return bit < 63 && (tw_attr_int (node->attrs, mask) >> bit & 1);
}

static TwSliceSpec
read_slice (const TwNode *node, int64_t i)
{
  const int64_t start = tw_tensor_get_integer (tw_output_get_constant (node->inputs[1]), i);
  const int64_t second = tw_tensor_get_integer (tw_output_get_constant (node->inputs[2]), i);

  if (tw_node_is (node, "Slice"))
    return (TwSliceSpec) { TW_SLICE_RANGE, start != 0, second >= 0, start, start + MAX (second, 0), 1 };
  if (has_bit (node, "new_axis_mask", i))
    return (TwSliceSpec) { TW_SLICE_NEW_AXIS };
  if (has_bit (node, "shrink_axis_mask", i))
    return (TwSliceSpec) { TW_SLICE_INDEX, true, start != -1, start, start + 1, 1 };

  const int64_t step = tw_tensor_get_integer (tw_output_get_constant (node->inputs[3]), i);
  return (TwSliceSpec) { TW_SLICE_RANGE,
                         !has_bit (node, "begin_mask", i) && (start != 0 || step < 0),
                         !has_bit (node, "end_mask", i) && (second < INT32_MAX || step < 0),
                         start,
                         second,
                         step };
}

GArray *
tw_node_list_slices (const TwNode *node, const char *target, GError **error)
{
  const int rank = tw_output_get_static_shape (node->inputs[0])->rank;
  const TwSliceSpec full_range = { TW_SLICE_RANGE, .step = 1 };

  for (int input = 1; input < node->n_inputs; input++)
    (void) tw_require_constant (error, node, input, target);
  if (rank == TW_UNKNOWN)
    tw_set_dynamic_shape_error (error, node, target);
  if (*error != NULL)
    return NULL;

  GArray *slices = g_array_new (FALSE, FALSE, sizeof (TwSliceSpec));
  const int64_t count = tw_output_get_constant (node->inputs[1])->size;
  int ellipsis_index = -1;
  int consumed_axes = 0;
  for (int64_t i = 0; i < count; i++)
    if (tw_node_is (node, "StridedSlice") && has_bit (node, "ellipsis_mask", i))
      ellipsis_index = (int) i;
    else
      {
        const TwSliceSpec slice = read_slice (node, i);

        consumed_axes += slice.kind != TW_SLICE_NEW_AXIS;
        g_array_append_val (slices, slice);
      }
  for (; consumed_axes < rank; consumed_axes++)
    g_array_insert_val (slices, ellipsis_index >= 0 ? (guint) ellipsis_index : slices->len, full_range);
  return slices;
}
