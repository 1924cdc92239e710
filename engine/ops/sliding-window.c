/* Derives a window geometry from a node's attributes and inputs. */
#include "engine/ops/sliding-window.h"

enum
{
  INPUT,
  FILTER,
};

static bool
read_shape (const TwOpContext *context, int input, bool is_shape_vector, TwShape *shape)
{
  TwShape vector_shape = TW_SHAPE (4);

  if (!is_shape_vector)
    return tw_op_context_require_rank (context, input, 4, shape);
  if (!tw_op_context_require_shape (context, input, &vector_shape)
      || !tw_op_context_read_shape_input (context, input, shape, NULL))
    return false;
  if (shape->rank == TW_UNKNOWN)
    *shape = tw_shape_from_rank (4);
  return true;
}

/* TensorFlow gives a number for each of the four axes, although only height and width may differ from 1. */
static bool
read_pair (const TwOpContext *context, const char *name, int64_t *y, int64_t *x)
{
  if (tw_attr_length (context->attrs, name) != 4 || tw_attr_int_at (context->attrs, name, 0) != 1
      || tw_attr_int_at (context->attrs, name, 3) != 1)
    return tw_op_context_fail (context, _ ("The attribute “%s” of %s must have the form [1, vertical, horizontal, 1]."),
                               name, tw_op_context_get_name (context));
  *y = tw_attr_int_at (context->attrs, name, 1);
  *x = tw_attr_int_at (context->attrs, name, 2);
  return true;
}

static bool
read_padding (const TwOpContext *context, TwWindowGeometry *window, TwPadding *padding)
{
  const int length = tw_attr_length (context->attrs, "explicit_paddings");
  int64_t paddings[8] = {};

  if (!tw_attr_is (context->attrs, "padding", "EXPLICIT"))
    {
      *padding = tw_attr_is (context->attrs, "padding", "SAME") ? TW_PADDING_SAME : TW_PADDING_VALID;
      return length == 0
             || tw_op_context_fail (context, _ ("%s has explicit_paddings, so its padding must be EXPLICIT."),
                                    tw_op_context_get_name (context));
    }

  for (int i = 0; i < MIN (length, 8); i++)
    paddings[i] = tw_attr_int_at (context->attrs, "explicit_paddings", i);
  if (length != 8 || paddings[0] + paddings[1] + paddings[6] + paddings[7] != 0)
    return tw_op_context_fail (
        context, _ ("The explicit_paddings of %s must have the form [0, 0, top, bottom, left, right, 0, 0]."),
        tw_op_context_get_name (context));
  *padding = TW_PADDING_EXPLICIT;
  window->y.pad_before = paddings[2];
  window->y.pad_after = paddings[3];
  window->x.pad_before = paddings[4];
  window->x.pad_after = paddings[5];
  return true;
}

/* A window can lie entirely in the padding, or the entire input can fall between two dilated taps. */
static bool
can_miss_input (const TwWindowAxis *axis)
{
  return MAX (axis->pad_before, axis->pad_after) >= tw_window_axis_get_extent (axis)
         || (axis->input > 0 && axis->size > 1 && axis->dilation > axis->input);
}

static bool
read_pool (const TwOpContext *context, TwWindowGeometry *window)
{
  window->y.dilation = window->x.dilation = 1;
  window->groups = window->out_channels = window->in_channels;
  window->ceil_mode = tw_attr_bool (context->attrs, "ceil_mode");
  window->count_padding =
      tw_attr_is_set (context->attrs, "count_include_pad") && tw_attr_bool (context->attrs, "count_include_pad");
  if (!read_pair (context, "ksize", &window->y.size, &window->x.size)
      || (tw_attr_is_set (context->attrs, "dilations")
          && !read_pair (context, "dilations", &window->y.dilation, &window->x.dilation)))
    return false;
  if (can_miss_input (&window->y) || can_miss_input (&window->x))
    return tw_op_context_fail (
        context, _ ("Some windows of %s would contain only padding. Make the padding smaller than the window."),
        tw_op_context_get_name (context));
  return true;
}

static bool
fail_channel_mismatch (const TwOpContext *context, int64_t expected, int64_t actual)
{
  return tw_op_context_fail (
      context,
      g_dngettext (
          GETTEXT_PACKAGE, "%s expects %lld input channel, but %s has %lld. Make the third dimension of %s match.",
          "%s expects %lld input channels, but %s has %lld. Make the third dimension of %s match.", (gulong) expected),
      tw_op_context_get_name (context), (long long) expected, tw_op_context_get_source_name (context, INPUT),
      (long long) actual, tw_op_context_get_source_name (context, FILTER));
}

/* As in TensorFlow, a filter with fewer channels than the input makes this a grouped convolution. */
static bool
set_grouped_channels (const TwOpContext *context, int64_t depth, int64_t out_channels, TwWindowGeometry *window)
{
  const int64_t channels = window->in_channels;

  window->out_channels = out_channels;
  window->groups = TW_UNKNOWN;
  if (depth == TW_UNKNOWN || channels == TW_UNKNOWN)
    return true;
  window->groups = channels / depth;
  if (channels % depth != 0 || (out_channels != TW_UNKNOWN && out_channels % window->groups != 0))
    return fail_channel_mismatch (context, depth, channels);
  return true;
}

/* A depthwise filter (H, W, C, M) has the same memory layout as a filter (H, W, 1, C·M) with C groups. */
static bool
set_depthwise_channels (const TwOpContext *context, int64_t depth, int64_t multiplier, TwWindowGeometry *window)
{
  const int64_t channels = window->in_channels;

  if (!tw_dim_merge (depth, channels, &window->in_channels))
    return fail_channel_mismatch (context, depth, channels);
  window->groups = window->in_channels;
  window->out_channels = tw_shape_size (&TW_SHAPE (window->in_channels, multiplier));
  return true;
}

static bool
read_filter (const TwOpContext *context, TwWindowGeometry *window, TwShape *filter)
{
  const TwWindowRule *const rule = tw_op_get_rule (context->node->op, TW_RULE_WINDOW);

  if (!read_shape (context, FILTER, rule->pass == TW_PASS_FILTER_GRADIENT, filter)
      || !read_pair (context, "dilations", &window->y.dilation, &window->x.dilation))
    return false;
  if (filter->dims[2] == 0 || window->in_channels == 0)
    return tw_op_context_fail (context, _ ("%s needs at least one input channel."), tw_op_context_get_name (context));
  window->y.size = filter->dims[0];
  window->x.size = filter->dims[1];
  if (rule->kind == TW_WINDOW_DEPTHWISE)
    return set_depthwise_channels (context, filter->dims[2], filter->dims[3], window);
  return set_grouped_channels (context, filter->dims[2], filter->dims[3], window);
}

static int64_t
get_extent_if_known (const TwWindowAxis *axis)
{
  return axis->size == TW_UNKNOWN ? TW_UNKNOWN : tw_window_axis_get_extent (axis);
}

static bool
resolve_geometry (const TwOpContext *context, TwWindowGeometry *window, TwPadding padding)
{
  const TwWindowStatus status = tw_window_geometry_resolve (window, padding);

  if (status == TW_WINDOW_OUT_OF_RANGE)
    return tw_op_context_fail (context, _ ("%s cannot slide a window of %s over images of %s."),
                               tw_op_context_get_name (context),
                               tw_shape_format_label (&TW_SHAPE (window->y.size, window->x.size), 0).text,
                               tw_shape_format_label (&TW_SHAPE (window->y.input, window->x.input), 0).text);
  if (status == TW_WINDOW_TOO_LARGE)
    return tw_op_context_fail (
        context,
        _ ("%s has a window of %s, but %s outputs images of only %s. Make the window smaller, or set the padding "
           "to SAME."),
        tw_op_context_get_name (context),
        tw_shape_format_label (&TW_SHAPE (get_extent_if_known (&window->y), get_extent_if_known (&window->x)), 0).text,
        tw_op_context_get_source_name (context, INPUT),
        tw_shape_format_label (&TW_SHAPE (window->y.input, window->x.input), 0).text);
  return true;
}

static bool
read_window (const TwOpContext *context, TwWindowGeometry *window, TwShape *filter)
{
  const TwWindowRule *const rule = tw_op_get_rule (context->node->op, TW_RULE_WINDOW);
  TwPadding padding = TW_PADDING_VALID;
  TwShape input;

  if (!tw_op_context_require_channels_last (context)
      || !read_shape (context, INPUT, rule->pass == TW_PASS_INPUT_GRADIENT && !rule->needs_input, &input))
    return false;
  *window = (TwWindowGeometry) { input.dims[0], { input.dims[1] }, { input.dims[2] }, input.dims[3] };
  return read_pair (context, "strides", &window->y.stride, &window->x.stride)
         && read_padding (context, window, &padding)
         && (rule->kind == TW_WINDOW_POOL ? read_pool (context, window) : read_filter (context, window, filter))
         && resolve_geometry (context, window, padding);
}

bool
tw_window_infer (TwOpContext *context)
{
  const TwWindowRule *const rule = tw_op_get_rule (context->node->op, TW_RULE_WINDOW);
  TwShape filter = TW_SHAPE_UNKNOWN;
  TwWindowGeometry window;

  if (!read_window (context, &window, &filter))
    return false;

  TwShape output = TW_SHAPE (window.batch, window.y.output, window.x.output, window.out_channels);
  if (rule->pass == TW_PASS_FORWARD)
    {
      context->out[0].shape = output;
      return true;
    }

  for (int input = rule->kind == TW_WINDOW_POOL ? INPUT + 1 : FILTER + 1; input < context->n_in; input++)
    if (!tw_op_context_require_shape (context, input, &output))
      return false;
  if (rule->pass == TW_PASS_FILTER_GRADIENT)
    context->out[0].shape = filter;
  else
    context->out[0].shape = TW_SHAPE (output.dims[0], window.y.input, window.x.input, window.in_channels);
  return true;
}

bool
tw_op_has_window (const TwOp *op)
{
  return op->rule_kind == TW_RULE_WINDOW;
}

bool
tw_node_get_window (const TwNode *node, const TwValueInfo *inputs, TwWindowGeometry *window, GError **error)
{
  g_autofree TwValueInfo *static_inputs = inputs == NULL ? g_new (TwValueInfo, node->n_inputs) : NULL;
  const TwOpContext context = { node, node->attrs, .n_in = node->n_inputs,
                                .in = inputs != NULL ? inputs : static_inputs, .error = error };
  TwShape filter;

  g_assert (tw_op_has_window (node->op));
  for (int i = 0; static_inputs != NULL && i < node->n_inputs; i++)
    static_inputs[i] = *tw_output_get_info (node->inputs[i]);
  return read_window (&context, window, &filter);
}

TwWindowGeometry
tw_op_context_get_window (const TwOpContext *context)
{
  TwWindowGeometry window;

  if (!tw_node_get_window (context->node, context->in, &window, NULL))
    g_assert_not_reached ();
  return window;
}

/* The index within the window at position output that covers position input, or -1. */
static int64_t
find_tap_index (const TwWindowAxis *axis, int64_t output, int64_t input)
{
  const int64_t distance = input + axis->pad_before - output * axis->stride;
  const bool covered = distance >= 0 && distance < tw_window_axis_get_extent (axis) && distance % axis->dilation == 0;

  return covered ? distance / axis->dilation : -1;
}

GArray *
tw_window_list_uses (const TwWindowGeometry *window, int64_t pixel)
{
  const int64_t flat_row = pixel / window->x.input;
  const int64_t image = flat_row / window->y.input;
  GArray *uses = g_array_new (FALSE, FALSE, sizeof (TwWindowUse));

  for (int64_t y = 0; y < window->y.output; y++)
    {
      const int64_t row = find_tap_index (&window->y, y, flat_row % window->y.input);

      for (int64_t x = 0; row >= 0 && x < window->x.output; x++)
        {
          const int64_t column = find_tap_index (&window->x, x, pixel % window->x.input);
          const TwWindowUse use = { (image * window->y.output + y) * window->x.output + x,
                                    row * window->x.size + column };

          if (column >= 0)
            g_array_append_val (uses, use);
        }
    }
  return uses;
}
