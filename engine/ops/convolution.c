/* Standard and depthwise convolution, and their gradient ops. */
#include "engine/core/memory.h"
#include "engine/ops/fused-convolution.h"
#include "engine/ops/sliding-window.h"

#include "kernels/cpu/im2col-conv.h"
#include "kernels/cpu/weight-streaming-conv.h"
#include "kernels/reference/convolution.h"

enum
{
  INPUT,
  FILTER,
  D_OUTPUT,
};

/* Each pass computes one of the three tensors from the other two. */
static const struct
{
  int a, b;
  TwFusedOpRole role;
  void (*reference) (const TwWindowGeometry *window, const double *a, const double *b, double *result);
} passes[] = {
  [TW_PASS_FORWARD] = { INPUT, FILTER, TW_FUSED_CONVOLUTION, tw_reference_convolution },
  [TW_PASS_INPUT_GRADIENT] = { FILTER, D_OUTPUT, TW_FUSED_INPUT_GRADIENT, tw_reference_convolution_input_gradient },
  [TW_PASS_FILTER_GRADIENT] = { INPUT, D_OUTPUT, TW_FUSED_FILTER_GRADIENT, tw_reference_convolution_filter_gradient },
};

static TwPass
get_pass (const TwNode *node)
{
  return ((const TwWindowRule *) tw_op_get_rule (node->op, TW_RULE_WINDOW))->pass;
}

static bool
convolution_compute (TwOpContext *context)
{
  const TwWindowGeometry window = tw_op_context_get_window (context);
  const TwPass pass = get_pass (context->node);

  if (!tw_op_context_is_empty (context))
    passes[pass].reference (&window, tw_op_context_get_input (context, passes[pass].a),
                            tw_op_context_get_input (context, passes[pass].b), tw_op_context_get_output (context, 0));
  return true;
}

static TwFusedConvolution
make_fused_block (const TwOpContext *context)
{
  TwFusedConvolution block = {};

  block.contexts[passes[get_pass (context->node)].role] = context;
  return block;
}

static bool
direct_float32_accepts (const TwOpContext *context)
{
  const TwFusedConvolution block = make_fused_block (context);

  return tw_fused_convolution_is_supported (&block);
}

static bool
direct_float32 (TwOpContext *context)
{
  const TwFusedConvolution block = make_fused_block (context);

  return tw_fused_convolution_compute (&block, context->error);
}

static bool
streamed_float32_accepts (const TwOpContext *context)
{
  const TwWindowGeometry window = tw_op_context_get_window (context);

  return get_pass (context->node) == TW_PASS_FORWARD && tw_op_context_is_nonempty_float32 (context)
         && tw_cpu_streaming_conv_supports (&window);
}

static bool
streamed_float32 (TwOpContext *context)
{
  const TwWindowGeometry window = tw_op_context_get_window (context);
  const TwStreamingConvArgs args = { &window, tw_op_context_get_input (context, INPUT),
                                     tw_op_context_get_input (context, FILTER), tw_op_context_get_output (context, 0) };
  const size_t scratch_bytes = sizeof (float) * tw_cpu_streaming_conv_get_scratch_size (&window, context->threads);
  float *const scratch = tw_memory_allocate (scratch_bytes, context->error);

  if (scratch == NULL)
    return false;
  tw_cpu_streaming_conv_compute (&args, scratch, context->threads);
  tw_memory_free (scratch, scratch_bytes);
  return true;
}

static bool
blas_float32 (TwOpContext *context)
{
  const TwWindowGeometry window = tw_op_context_get_window (context);
  const TwPass pass = get_pass (context->node);
  const size_t scratch_bytes =
      sizeof (float) * MAX (1, tw_cpu_convolution_get_scratch_size (&window, pass, context->threads));
  float *const scratch = tw_memory_allocate (scratch_bytes, context->error);

  if (scratch == NULL)
    return false;
  tw_cpu_convolution (&window, pass, tw_op_context_get_input (context, passes[pass].a),
                      tw_op_context_get_input (context, passes[pass].b), tw_op_context_get_output (context, 0), scratch,
                      context->threads);
  tw_memory_free (scratch, scratch_bytes);
  return true;
}

/* In every pass, each weight is multiplied once per output position. */
static double
count_multiply_adds (const TwNode *node)
{
  const TwPass pass = get_pass (node);
  const TwValueInfo *const filter =
      pass == TW_PASS_FILTER_GRADIENT ? node->outputs : tw_output_get_info (node->inputs[FILTER]);
  TwShape output_positions =
      (pass == TW_PASS_FORWARD ? node->outputs : tw_output_get_info (node->inputs[D_OUTPUT]))->shape;

  output_positions.rank = MIN (output_positions.rank, 3);
  return tw_shape_estimate_size (&output_positions) * tw_shape_estimate_size (&filter->shape);
}

static TwOutput
add_pass (TwBackprop *backprop, TwPass pass, const TwOutput *tensors)
{
  static const char *const names[][3] = {
    [TW_WINDOW_CONVOLUTION] = { "Conv2D", "Conv2DBackpropInput", "Conv2DBackpropFilter" },
    [TW_WINDOW_DEPTHWISE] = { "DepthwiseConv2dNative", "DepthwiseConv2dNativeBackpropInput",
                              "DepthwiseConv2dNativeBackpropFilter" },
  };
  const char *const op =
      names[((const TwWindowRule *) tw_op_get_rule (backprop->node->op, TW_RULE_WINDOW))->kind][pass];

  if (pass == TW_PASS_FORWARD)
    return tw_backprop_build_like (backprop, op, tensors[INPUT], tensors[FILTER]);
  if (pass == TW_PASS_INPUT_GRADIENT)
    return tw_backprop_build_like (backprop, op, tw_backprop_build_input_shape (backprop, INPUT), tensors[FILTER],
                                   tensors[D_OUTPUT]);
  return tw_backprop_build_like (backprop, op, tensors[INPUT], tw_backprop_build_input_shape (backprop, FILTER),
                                 tensors[D_OUTPUT]);
}

/* The three passes are each other's gradients. Substitute dy for the tensor that this pass produces; the gradient
 * with respect to either other tensor is then the pass that produces that tensor. */
static void
convolution_gradient (TwBackprop *backprop)
{
  static const TwPass producing_pass[] = { [INPUT] = TW_PASS_INPUT_GRADIENT,
                                           [FILTER] = TW_PASS_FILTER_GRADIENT,
                                           [D_OUTPUT] = TW_PASS_FORWARD };
  const TwPass pass = get_pass (backprop->node);
  TwOutput tensors[3];

  for (int i = 0; i < 3; i++)
    tensors[i] =
        producing_pass[i] == pass ? tw_backprop_get_output_gradient (backprop, 0) : tw_backprop_get_input (backprop, i);
  for (int i = 0; i < 3; i++)
    if (producing_pass[i] != pass && tw_backprop_needs_gradient (backprop, i))
      tw_backprop_accumulate (backprop, i, add_pass (backprop, producing_pass[i], tensors));
}

/* Adds one term, input element times weight, per weight in filter order. Padding is omitted. */
static void
explain_output (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  const TwWindowGeometry window = tw_op_context_get_window (context);
  const int64_t depth = tw_window_geometry_get_depth (&window);
  const int64_t o = index % window.out_channels;

  explanation->combine = TW_COMBINE_SUM;
  for (TwWindowIterator tap = tw_window_geometry_iterate_taps (&window, index / window.out_channels);
       tw_window_iterator_next (&tap);)
    for (int64_t c = 0; c < depth; c++)
      tw_explain_product (explanation, INPUT,
                          tap.pixel * window.in_channels + tw_window_geometry_get_first_channel (&window, o) + c,
                          FILTER, (tap.element * depth + c) * window.out_channels + o);
}

static void
explain_input_gradient (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  const TwWindowGeometry window = tw_op_context_get_window (context);
  const int64_t depth = tw_window_geometry_get_depth (&window);
  const int64_t channels_per_group = window.out_channels / window.groups;
  const int64_t group = index % window.in_channels / depth;
  g_autoptr (GArray) uses = tw_window_list_uses (&window, index / window.in_channels);

  explanation->combine = TW_COMBINE_SUM;
  for (guint i = 0; i < uses->len; i++)
    for (int64_t o = group * channels_per_group; o < (group + 1) * channels_per_group; o++)
      {
        const TwWindowUse use = g_array_index (uses, TwWindowUse, i);

        tw_explain_product (explanation, D_OUTPUT, use.output_index * window.out_channels + o, FILTER,
                            (use.tap_index * depth + index % depth) * window.out_channels + o);
      }
}

static void
explain_filter_gradient (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  const TwWindowGeometry window = tw_op_context_get_window (context);
  const int64_t depth = tw_window_geometry_get_depth (&window);
  const int64_t o = index % window.out_channels;
  const int64_t weight_index = index / window.out_channels;
  const int64_t channel = tw_window_geometry_get_first_channel (&window, o) + weight_index % depth;

  explanation->combine = TW_COMBINE_SUM;
  for (int64_t output_index = 0; output_index < tw_window_geometry_count_outputs (&window); output_index++)
    for (TwWindowIterator tap = tw_window_geometry_iterate_taps (&window, output_index);
         tw_window_iterator_next (&tap);)
      if (tap.element == weight_index / depth)
        tw_explain_product (explanation, INPUT, tap.pixel * window.in_channels + channel, D_OUTPUT,
                            output_index * window.out_channels + o);
}

static const TwAttrSpec attrs[] = {
  TW_WINDOW_ATTRS,
  { "dilations", TW_ATTR_INTS, N_ ("Dilation"), "[1,1,1,1]", .minimum = 1, .maximum = TW_WINDOW_LIMIT },
  {},
};

static const TwKernel kernels[] = {
  { "direct", direct_float32_accepts, direct_float32 },
  { "streamed", streamed_float32_accepts, streamed_float32 },
  { "blas", tw_op_context_is_nonempty_float32, blas_float32 },
  {},
};

static const TwPort forward_ports[] = { { "input" }, { "filter" }, {} };
static const TwPort input_gradient_ports[] = { { "input_sizes", TW_INDICES }, { "filter" }, { "out_backprop" }, {} };
static const TwPort filter_gradient_ports[] = { { "input" }, { "filter_sizes", TW_INDICES }, { "out_backprop" }, {} };

#define CONVOLUTION(kind, pass)                                                                                        \
  .types = TW_FLOATS, .attrs = attrs, .compute = convolution_compute, .kernels = kernels,                              \
  .gradient = convolution_gradient, .count_multiply_adds = count_multiply_adds, TW_WINDOW_OP (kind, pass)

#define IMAGE "input=float32[1,3,3,1]:[1,2,0,-1,3,1,2,0,4] "
#define FILTER_EXAMPLE "filter=float32[2,2,1,1]:[1,-1,2,0.5] "
#define GRADIENT "out_backprop=float32[1,2,2,1]:[1,-2,0.5,3] "
#define TWO_CHANNELS "input=float32[1,2,3,2]:[1,10,2,20,3,30,4,40,5,50,6,60] "
#define TWO_FILTERS "filter=float32[2,2,2,1]:[1,0.1,-1,0.2,2,0.3,0.5,-0.4] "
#define TWO_GRADIENTS "out_backprop=float32[1,1,2,2]:[1,-2,0.5,3] "
#define WINDOW_EXAMPLE "strides=[1,1,1,1] padding=VALID"

const TwOp tw_ops_convolution[] = {
  {
      .name = "Conv2D",
      .traits = TW_TRAIT_CONVOLUTION | TW_TRAIT_HAS_WEIGHTS,
      .category = TW_CATEGORY_NETWORK,
      .title = N_ ("2D Convolution"),
      .summary =
          N_ ("Slides filters over an image. At each position it multiplies the overlapping elements and sums the "
              "products."),
      .formula = "y[i, j, o] = Σ x[i·stride + u, j·stride + v, c] · w[u, v, c, o]",
      .example = IMAGE FILTER_EXAMPLE WINDOW_EXAMPLE,
      .inputs = forward_ports,
      .explain = explain_output,
      CONVOLUTION (TW_WINDOW_CONVOLUTION, TW_PASS_FORWARD),
  },
  {
      .name = "Conv2DBackpropInput",
      .traits = TW_TRAIT_TRANSPOSED_CONVOLUTION | TW_TRAIT_HAS_WEIGHTS,
      .gradient_of = "Conv2D",
      .category = TW_CATEGORY_NETWORK,
      .title = N_ ("Transposed Convolution"),
      .summary = N_ ("Distributes each element back over its window, weighted by the filter. This is the gradient of a "
                     "convolution with respect to its input, and also a way to upsample an image."),
      .formula = "dx[i·stride + u, j·stride + v, c] += dy[i, j, o] · w[u, v, c, o]",
      .example = "input_sizes=[1,3,3,1] " FILTER_EXAMPLE GRADIENT WINDOW_EXAMPLE,
      .inputs = input_gradient_ports,
      .explain = explain_input_gradient,
      CONVOLUTION (TW_WINDOW_CONVOLUTION, TW_PASS_INPUT_GRADIENT),
  },
  {
      .name = "Conv2DBackpropFilter",
      .gradient_of = "Conv2D",
      .category = TW_CATEGORY_GRADIENT,
      .title = N_ ("Convolution Filter Gradient"),
      .summary =
          N_ ("For each weight, adds up the input that it met times the gradient of the output, over all positions."),
      .formula = "dw[u, v, c, o] = Σ x[i·stride + u, j·stride + v, c] · dy[i, j, o]",
      .example = IMAGE "filter_sizes=[2,2,1,1] " GRADIENT WINDOW_EXAMPLE,
      .inputs = filter_gradient_ports,
      .explain = explain_filter_gradient,
      CONVOLUTION (TW_WINDOW_CONVOLUTION, TW_PASS_FILTER_GRADIENT),
  },
  {
      .name = "DepthwiseConv2dNative",
      .traits = TW_TRAIT_CONVOLUTION | TW_TRAIT_HAS_WEIGHTS,
      .category = TW_CATEGORY_NETWORK,
      .title = N_ ("Depthwise Convolution"),
      .summary = N_ ("Convolves each channel with filters of its own, and never mixes channels."),
      .formula = "y[i, j, c·M + m] = Σ x[i·stride + u, j·stride + v, c] · w[u, v, c, m]",
      .example = TWO_CHANNELS TWO_FILTERS WINDOW_EXAMPLE,
      .inputs = forward_ports,
      .explain = explain_output,
      CONVOLUTION (TW_WINDOW_DEPTHWISE, TW_PASS_FORWARD),
  },
  {
      .name = "DepthwiseConv2dNativeBackpropInput",
      .gradient_of = "DepthwiseConv2dNative",
      .category = TW_CATEGORY_GRADIENT,
      .title = N_ ("Depthwise Input Gradient"),
      .summary =
          N_ ("Distributes the gradient of each element back over its window, in the one channel that it came from."),
      .formula = "dx[i·stride + u, j·stride + v, c] += dy[i, j, c·M + m] · w[u, v, c, m]",
      .example = "input_sizes=[1,2,3,2] " TWO_FILTERS TWO_GRADIENTS WINDOW_EXAMPLE,
      .inputs = input_gradient_ports,
      .explain = explain_input_gradient,
      CONVOLUTION (TW_WINDOW_DEPTHWISE, TW_PASS_INPUT_GRADIENT),
  },
  {
      .name = "DepthwiseConv2dNativeBackpropFilter",
      .gradient_of = "DepthwiseConv2dNative",
      .category = TW_CATEGORY_GRADIENT,
      .title = N_ ("Depthwise Filter Gradient"),
      .summary = N_ ("For each weight, adds up the input of its channel times the gradient of the output, over all "
                     "positions."),
      .formula = "dw[u, v, c, m] = Σ x[i·stride + u, j·stride + v, c] · dy[i, j, c·M + m]",
      .example = TWO_CHANNELS "filter_sizes=[2,2,2,1] " TWO_GRADIENTS WINDOW_EXAMPLE,
      .inputs = filter_gradient_ports,
      .explain = explain_filter_gradient,
      CONVOLUTION (TW_WINDOW_DEPTHWISE, TW_PASS_FILTER_GRADIENT),
  },
  {},
};
