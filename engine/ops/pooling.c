/* Max and average pooling, and their gradient ops. */
#include "engine/ops/sliding-window.h"

#include "kernels/cpu/pooling.h"
#include "kernels/reference/pooling.h"

static bool
max_pool_compute (TwOpContext *context)
{
  const TwWindowGeometry window = tw_op_context_get_window (context);

  if (!tw_op_context_is_empty (context))
    tw_reference_max_pool (&window, tw_op_context_get_input (context, 0), tw_op_context_get_output (context, 0));
  return true;
}

static bool
max_pool_float32 (TwOpContext *context)
{
  const TwWindowGeometry window = tw_op_context_get_window (context);

  tw_cpu_max_pool (&window, tw_op_context_get_input (context, 0), tw_op_context_get_output (context, 0),
                   context->threads);
  return true;
}

static void
max_pool_gradient (TwBackprop *backprop)
{
  tw_backprop_accumulate (backprop, 0,
                          tw_backprop_build_like (backprop, "MaxPoolGrad", tw_backprop_get_input (backprop, 0),
                                                  tw_backprop_get_output (backprop, 0),
                                                  tw_backprop_get_output_gradient (backprop, 0)));
}

static void
explain_window (const TwWindowGeometry *window, int64_t index, TwExplanation *explanation)
{
  for (TwWindowIterator tap = tw_window_geometry_iterate_taps (window, index / window->in_channels);
       tw_window_iterator_next (&tap);)
    tw_explain_element (explanation, 0, tap.pixel * window->in_channels + index % window->in_channels);
}

static void
max_pool_explain (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  const TwWindowGeometry window = tw_op_context_get_window (context);

  explanation->combine = TW_COMBINE_MAX;
  explain_window (&window, index, explanation);
}

static bool
max_pool_grad_compute (TwOpContext *context)
{
  const TwWindowGeometry window = tw_op_context_get_window (context);

  if (!tw_op_context_is_empty (context))
    tw_reference_max_pool_gradient (&window, tw_op_context_get_input (context, 0), tw_op_context_get_input (context, 2),
                                    tw_op_context_get_output (context, 0));
  return true;
}

static bool
max_pool_grad_float32 (TwOpContext *context)
{
  const TwWindowGeometry window = tw_op_context_get_window (context);

  tw_cpu_max_pool_gradient (&window, tw_op_context_get_input (context, 0), tw_op_context_get_input (context, 2),
                            tw_op_context_get_output (context, 0), context->threads);
  return true;
}

static int64_t
find_argmax (const TwWindowGeometry *window, const TwTensor *input, int64_t output_index, int64_t channel)
{
  int64_t argmax_index = -1;

  for (TwWindowIterator tap = tw_window_geometry_iterate_taps (window, output_index); tw_window_iterator_next (&tap);)
    {
      const int64_t element = tap.pixel * window->in_channels + channel;

      if (argmax_index < 0
          || tw_pool_replaces_max (tw_tensor_get_real (input, element), tw_tensor_get_real (input, argmax_index)))
        argmax_index = element;
    }
  return argmax_index;
}

/* The terms are dy of each window whose argmax is this element. There may be none. */
static void
max_pool_grad_explain (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  const TwWindowGeometry window = tw_op_context_get_window (context);
  const int64_t channel = index % window.in_channels;
  g_autoptr (GArray) uses = tw_window_list_uses (&window, index / window.in_channels);

  explanation->combine = TW_COMBINE_SUM;
  for (guint i = 0; i < uses->len; i++)
    {
      const int64_t output_index = g_array_index (uses, TwWindowUse, i).output_index;

      if (find_argmax (&window, context->in[0].value, output_index, channel) == index)
        tw_explain_element (explanation, 2, output_index * window.in_channels + channel);
    }
}

static bool
average_pool_compute (TwOpContext *context)
{
  const TwWindowGeometry window = tw_op_context_get_window (context);

  if (!tw_op_context_is_empty (context))
    tw_reference_average_pool (&window, tw_op_context_get_input (context, 0), tw_op_context_get_output (context, 0));
  return true;
}

static bool
average_pool_float32 (TwOpContext *context)
{
  const TwWindowGeometry window = tw_op_context_get_window (context);

  tw_cpu_average_pool (&window, tw_op_context_get_input (context, 0), tw_op_context_get_output (context, 0),
                       context->threads);
  return true;
}

static void
average_pool_gradient (TwBackprop *backprop)
{
  const TwOutput sizes = tw_backprop_build_input_shape (backprop, 0);

  tw_backprop_accumulate (
      backprop, 0,
      tw_backprop_build_like (backprop, "AvgPoolGrad", sizes, tw_backprop_get_output_gradient (backprop, 0)));
}

static void
average_pool_explain (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  const TwWindowGeometry window = tw_op_context_get_window (context);

  explanation->combine = TW_COMBINE_MEAN;
  explanation->divisor = (double) tw_window_geometry_get_divisor (&window, index / window.in_channels);
  explain_window (&window, index, explanation);
}

static bool
average_pool_grad_compute (TwOpContext *context)
{
  const TwWindowGeometry window = tw_op_context_get_window (context);

  if (!tw_op_context_is_empty (context))
    tw_reference_average_pool_gradient (&window, tw_op_context_get_input (context, 1),
                                        tw_op_context_get_output (context, 0));
  return true;
}

static bool
average_pool_grad_float32 (TwOpContext *context)
{
  const TwWindowGeometry window = tw_op_context_get_window (context);

  tw_cpu_average_pool_gradient (&window, tw_op_context_get_input (context, 1), tw_op_context_get_output (context, 0),
                                context->threads);
  return true;
}

static void
average_pool_grad_explain (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  const TwWindowGeometry window = tw_op_context_get_window (context);
  g_autoptr (GArray) uses = tw_window_list_uses (&window, index / window.in_channels);

  explanation->combine = TW_COMBINE_SUM;
  for (guint i = 0; i < uses->len; i++)
    {
      const int64_t output_index = g_array_index (uses, TwWindowUse, i).output_index;
      TwTerm *const term =
          tw_explain_element (explanation, 1, output_index * window.in_channels + index % window.in_channels);

      term->weight = 1 / (double) tw_window_geometry_get_divisor (&window, output_index);
    }
}

/* ceil_mode, count_include_pad and dilations come from ONNX; TensorFlow's pools do not have them. Their defaults
 * change nothing. */
/* clang-format off */
#define POOL_ATTRS                                                                                                     \
  { "ksize", TW_ATTR_INTS, N_ ("Window Size"), .minimum = 1, .maximum = TW_WINDOW_LIMIT },                             \
  TW_WINDOW_ATTRS,                                                                                                     \
  { "ceil_mode", TW_ATTR_BOOL, N_ ("Ceil Mode"), "false" }
/* clang-format on */

static const TwAttrSpec max_attrs[] = {
  POOL_ATTRS,
  { "dilations", TW_ATTR_INTS, N_ ("Dilation"), .optional = true, .minimum = 1, .maximum = TW_WINDOW_LIMIT,
    .unset_label = N_ ("No dilation") },
  {},
};
static const TwAttrSpec average_attrs[] = {
  POOL_ATTRS,
  { "count_include_pad", TW_ATTR_BOOL, N_ ("Count Padding"), "false" },
  {},
};

#define IMAGE "float32[1,4,4,1]:[1,3,2,0,5,4,-1,1,0,2,8,6,-3,1,7,4] "
#define GRADIENT "grad=float32[1,2,2,1]:[1,-2,0.5,3] "
#define WINDOW_EXAMPLE "ksize=[1,2,2,1] strides=[1,2,2,1] padding=VALID"

const TwOp tw_ops_pooling[] = {
  {
      .name = "MaxPool",
      .traits = TW_TRAIT_POOLING | TW_TRAIT_PRESERVES_SCALE,
      .category = TW_CATEGORY_NETWORK,
      .title = N_ ("2D Max Pool"),
      .summary = N_ ("Downsamples an image by keeping the largest value of each window, channel by channel."),
      .formula = "y[i, j, c] = max x[i·stride + u, j·stride + v, c]",
      .example = "input=" IMAGE WINDOW_EXAMPLE,
      .inputs = TW_PORTS ({ "input" }),
      .types = TW_FLOATS,
      .attrs = max_attrs,
      .compute = max_pool_compute,
      .kernels = TW_KERNELS ({ "vector", tw_op_context_is_nonempty_float32, max_pool_float32 }),
      .gradient = max_pool_gradient,
      .explain = max_pool_explain,
      TW_WINDOW_OP (TW_WINDOW_POOL, TW_PASS_FORWARD),
  },
  {
      .name = "MaxPoolGrad",
      .gradient_of = "MaxPool",
      .category = TW_CATEGORY_GRADIENT,
      .title = N_ ("Max Pool Gradient"),
      .summary =
          N_ ("Routes the gradient of each window to the element that held its maximum, the first one in a tie."),
      .formula = N_ ("dx[argmax of window (i, j)] += dy[i, j]"),
      .example = "orig_input=" IMAGE "orig_output=float32[1,2,2,1]:[5,2,2,8] " GRADIENT WINDOW_EXAMPLE,
      .inputs = TW_PORTS ({ "orig_input" }, { "orig_output" }, { "grad" }),
      .types = TW_FLOATS,
      .attrs = max_attrs,
      .compute = max_pool_grad_compute,
      .kernels = TW_KERNELS ({ "vector", tw_op_context_is_nonempty_float32, max_pool_grad_float32 }),
      .explain = max_pool_grad_explain,
      TW_WINDOW_OP (TW_WINDOW_POOL, TW_PASS_INPUT_GRADIENT, .needs_input = true),
  },
  {
      .name = "AvgPool",
      .traits = TW_TRAIT_POOLING | TW_TRAIT_AVERAGING | TW_TRAIT_PRESERVES_SCALE,
      .category = TW_CATEGORY_NETWORK,
      .title = N_ ("2D Average Pool"),
      .summary = N_ ("Downsamples an image by taking the mean of each window, channel by channel."),
      .formula = "y[i, j, c] = mean x[i·stride + u, j·stride + v, c]",
      .example = "value=" IMAGE WINDOW_EXAMPLE,
      .inputs = TW_PORTS ({ "value" }),
      .types = TW_FLOATS,
      .attrs = average_attrs,
      .compute = average_pool_compute,
      .kernels = TW_KERNELS ({ "vector", tw_op_context_is_nonempty_float32, average_pool_float32 }),
      .gradient = average_pool_gradient,
      .explain = average_pool_explain,
      TW_WINDOW_OP (TW_WINDOW_POOL, TW_PASS_FORWARD),
  },
  {
      .name = "AvgPoolGrad",
      .gradient_of = "AvgPool",
      .category = TW_CATEGORY_GRADIENT,
      .title = N_ ("Average Pool Gradient"),
      .summary = N_ ("Divides the gradient of each window equally among its elements."),
      .formula = "dx[i·stride + u, j·stride + v, c] += dy[i, j, c] / n",
      .example = "orig_input_shape=[1,4,4,1] " GRADIENT WINDOW_EXAMPLE,
      .inputs = TW_PORTS ({ "orig_input_shape", TW_INDICES }, { "grad" }),
      .types = TW_FLOATS,
      .attrs = average_attrs,
      .compute = average_pool_grad_compute,
      .kernels = TW_KERNELS ({ "vector", tw_op_context_is_nonempty_float32, average_pool_grad_float32 }),
      .explain = average_pool_grad_explain,
      TW_WINDOW_OP (TW_WINDOW_POOL, TW_PASS_INPUT_GRADIENT),
  },
  {},
};
