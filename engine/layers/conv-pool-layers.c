/* Convolution and pooling layers. */
#include "engine/layers/families.h"

#define PADDING_ATTR(fallback)                                                                                         \
  { "padding", TW_ATTR_CHOICE, N_ ("Padding"), fallback, .choices = TW_NAMES ("SAME", "VALID") }

static int
get_size_attr (const json_t *attrs, const char *name)
{
  return (int) tw_attr_int (attrs, name);
}

/* Stores the input shape in *shape. Fails unless the input is images and, with VALID padding, at least window_extent
 * high and wide. */
static bool
require_window_within_input (TwLayerContext *layer_context, int64_t window_extent, TwShape *shape)
{
  if (!tw_layer_context_require_images (layer_context, shape))
    return false;
  for (int axis = 1; axis <= 2 && tw_attr_is (layer_context->attrs, "padding", "VALID"); axis++)
    if (shape->dims[axis] != TW_UNKNOWN && shape->dims[axis] < window_extent)
      {
        tw_builder_fail (layer_context->builder, TW_ERROR_INVALID_ARGUMENT,
                         _ ("The %lld×%lld window of %s does not fit into the %s feature maps of %s. Make it "
                            "smaller, or set its padding to SAME."),
                         (long long) window_extent, (long long) window_extent, layer_context->item->name,
                         tw_shape_format_label (&TW_SHAPE (shape->dims[1], shape->dims[2]), 0).text,
                         tw_layer_context_get_source_name (layer_context, 0));
        return false;
      }
  return true;
}

static TwOutput
convolution_expand (TwLayerContext *layer_context)
{
  const json_t *const attrs = layer_context->attrs;
  const int size = get_size_attr (attrs, "size");
  const int stride = get_size_attr (attrs, "stride");
  const int dilation = get_size_attr (attrs, "dilation");
  TwShape input;

  if (!require_window_within_input (layer_context, (int64_t) (size - 1) * dilation + 1, &input))
    return TW_NO_OUTPUT;

  const TwShape shape = TW_SHAPE (size, size, input.dims[3], get_size_attr (attrs, "filters"));
  const TwOutput kernel = tw_layer_context_add_weights (layer_context, "kernel", shape, tw_initialize_glorot);
  const TwOutput convolved =
      tw_build_with (layer_context->builder, "Conv2D", TW_INPUTS (layer_context->inputs.outputs[0], kernel),
                     "strides=[1,%d,%d,1] dilations=[1,%d,%d,1] padding=%s", stride, stride, dilation, dilation,
                     tw_attr_string (attrs, "padding"));
  return tw_layer_context_add_bias (layer_context, convolved);
}

static char *
convolution_describe (const json_t *attrs)
{
  return g_strdup_printf (_ ("Conv %d×%d"), get_size_attr (attrs, "size"), get_size_attr (attrs, "size"));
}

static TwOutput
depthwise_expand (TwLayerContext *layer_context)
{
  const json_t *const attrs = layer_context->attrs;
  const int size = get_size_attr (attrs, "size");
  const int stride = get_size_attr (attrs, "stride");
  TwShape input;

  if (!require_window_within_input (layer_context, size, &input))
    return TW_NO_OUTPUT;

  const TwShape shape = TW_SHAPE (size, size, input.dims[3], get_size_attr (attrs, "multiplier"));
  const TwOutput kernel = tw_layer_context_add_weights (layer_context, "kernel", shape, tw_initialize_glorot);
  const TwOutput convolved = tw_build_with (
      layer_context->builder, "DepthwiseConv2dNative", TW_INPUTS (layer_context->inputs.outputs[0], kernel),
      "strides=[1,%d,%d,1] padding=%s", stride, stride, tw_attr_string (attrs, "padding"));
  return tw_layer_context_add_bias (layer_context, convolved);
}

static char *
depthwise_describe (const json_t *attrs)
{
  return g_strdup_printf (_ ("Depthwise %d×%d"), get_size_attr (attrs, "size"), get_size_attr (attrs, "size"));
}

/* Builds the shape (batch size, sample...), with the first input's batch size at run time. */
static TwOutput
add_batch_shape (TwLayerContext *layer_context, TwShape sample)
{
  TwBuilder *const builder = layer_context->builder;
  const TwOutput sizes = tw_build (builder, "Shape", TW_INPUTS (layer_context->inputs.outputs[0]));
  const TwOutput begin = tw_build_int_vector (builder, "begin", 1, (const int64_t[]) { 0 });
  const TwOutput count = tw_build_int_vector (builder, "count", 1, (const int64_t[]) { 1 });
  const TwOutput batch = tw_build (builder, "Slice", TW_INPUTS (sizes, begin, count));
  const TwOutput sample_dims = tw_build_int_vector (builder, "sample_shape", sample.rank, sample.dims);

  return tw_build (builder, "ConcatV2", TW_INPUTS (batch, sample_dims, tw_build_scalar (builder, "axis", TW_INT32, 0)));
}

/* The input gradient of a convolution: the output has the size that the same convolution would reduce to the input's
 * size. */
static TwOutput
transposed_expand (TwLayerContext *layer_context)
{
  const json_t *const attrs = layer_context->attrs;
  const int size = get_size_attr (attrs, "size");
  const int stride = get_size_attr (attrs, "stride");
  const int filters = get_size_attr (attrs, "filters");
  const int border = tw_attr_is (attrs, "padding", "VALID") ? MAX (size - stride, 0) : 0;
  TwShape input;

  if (!tw_layer_context_require_images (layer_context, &input))
    return TW_NO_OUTPUT;
  if (MIN (input.dims[1], input.dims[2]) < 1 || MAX (input.dims[1], input.dims[2]) > TW_MAX_LAYER_SIZE)
    return tw_builder_fail (layer_context->builder, TW_ERROR_INVALID_ARGUMENT,
                            _ ("%s expects feature maps whose height and width are known and at most %d, but %s "
                               "has shape %s. Give the network's input a smaller, fixed size."),
                            layer_context->item->name, TW_MAX_LAYER_SIZE,
                            tw_layer_context_get_source_name (layer_context, 0), tw_shape_format (&input).text);

  const TwShape shape = TW_SHAPE (size, size, filters, input.dims[3]);
  const TwOutput kernel = tw_layer_context_add_weights (layer_context, "kernel", shape, tw_initialize_glorot);
  const TwOutput sizes = add_batch_shape (
      layer_context, TW_SHAPE (input.dims[1] * stride + border, input.dims[2] * stride + border, filters));
  const TwOutput convolved = tw_build_with (
      layer_context->builder, "Conv2DBackpropInput", TW_INPUTS (sizes, kernel, layer_context->inputs.outputs[0]),
      "strides=[1,%d,%d,1] padding=%s", stride, stride, tw_attr_string (attrs, "padding"));
  return tw_layer_context_add_bias (layer_context, convolved);
}

static char *
transposed_describe (const json_t *attrs)
{
  return g_strdup_printf (_ ("Transposed %d×%d"), get_size_attr (attrs, "size"), get_size_attr (attrs, "size"));
}

static TwOutput
global_pool_expand (TwLayerContext *layer_context)
{
  TwShape input;

  if (!tw_layer_context_require_images (layer_context, &input))
    return TW_NO_OUTPUT;

  const TwOutput axes = tw_build_int_vector (layer_context->builder, "axes", 2, (const int64_t[]) { 1, 2 });
  return tw_build (layer_context->builder, tw_attr_is (layer_context->attrs, "function", "max") ? "Max" : "Mean",
                   TW_INPUTS (layer_context->inputs.outputs[0], axes));
}

static char *
global_pool_describe (const json_t *attrs)
{
  return g_strdup (tw_attr_is (attrs, "function", "max") ? _ ("Global Max") : _ ("Global Avg"));
}

static TwOutput
expand_pool (TwLayerContext *layer_context, const char *op)
{
  const json_t *const attrs = layer_context->attrs;
  const int size = get_size_attr (attrs, "size");
  const int stride = tw_attr_is_set (attrs, "stride") ? get_size_attr (attrs, "stride") : size;
  TwShape input;

  if (!require_window_within_input (layer_context, size, &input))
    return TW_NO_OUTPUT;
  return tw_build_named (layer_context->builder, layer_context->op_name, op, layer_context->inputs,
                         json_pack ("{s[iiii] s[iiii] ss}", "ksize", 1, size, size, 1, "strides", 1, stride, stride, 1,
                                    "padding", tw_attr_string (attrs, "padding")));
}

static TwOutput
max_pool_expand (TwLayerContext *layer_context)
{
  return expand_pool (layer_context, "MaxPool");
}

static char *
max_pool_describe (const json_t *attrs)
{
  return g_strdup_printf (_ ("Max Pool %d×%d"), get_size_attr (attrs, "size"), get_size_attr (attrs, "size"));
}

static TwOutput
average_pool_expand (TwLayerContext *layer_context)
{
  return expand_pool (layer_context, "AvgPool");
}

static char *
average_pool_describe (const json_t *attrs)
{
  return g_strdup_printf (_ ("Avg Pool %d×%d"), get_size_attr (attrs, "size"), get_size_attr (attrs, "size"));
}

/* The stride defaults to the pool size. */
static const TwAttrSpec pool_attrs[] = {
  TW_SIZE_ATTR ("size", N_ ("Pool Size"), "2"),
  { "stride", TW_ATTR_INT, N_ ("Stride"), .optional = true, .minimum = 1, .maximum = TW_MAX_LAYER_SIZE,
    .unset_label = N_ ("Pool size") },
  PADDING_ATTR ("VALID"),
  {},
};

const TwLayer tw_layers_conv_pool[] = {
  {
      .name = "convolution",
      .stem = "conv",
      .title = N_ ("Convolution"),
      .summary = N_ ("Slides each filter over the image and sums the products under it. Every position uses the "
                     "same weights (weight sharing)."),
      .inputs = TW_PORTS ({ "input" }),
      .attrs =
          TW_ATTRS (TW_SIZE_ATTR ("filters", N_ ("Filters"), "8"), TW_SIZE_ATTR ("size", N_ ("Kernel Size"), "5"),
                    TW_SIZE_ATTR ("stride", N_ ("Stride"), "1"), PADDING_ATTR ("VALID"),
                    TW_SIZE_ATTR ("dilation", N_ ("Dilation"), "1"), { "bias", TW_ATTR_BOOL, N_ ("Bias"), "true" }),
      .expand = convolution_expand,
      .describe = convolution_describe,
  },
  {
      .name = "max-pool",
      .stem = "pool",
      .title = N_ ("Max Pool"),
      .summary = N_ ("Downsamples each feature map by keeping only the largest value of every window."),
      .inputs = TW_PORTS ({ "input" }),
      .attrs = pool_attrs,
      .expand = max_pool_expand,
      .describe = max_pool_describe,
  },
  {
      .name = "average-pool",
      .stem = "pool",
      .title = N_ ("Average Pool"),
      .summary = N_ ("Downsamples each feature map by taking the mean of every window."),
      .inputs = TW_PORTS ({ "input" }),
      .attrs = pool_attrs,
      .expand = average_pool_expand,
      .describe = average_pool_describe,
  },
  {
      .name = "global-pool",
      .stem = "pool",
      .title = N_ ("Global Pool"),
      .summary = N_ ("Reduces each feature map to one number: its mean, or its largest value."),
      .inputs = TW_PORTS ({ "input" }),
      .attrs =
          TW_ATTRS ({ "function", TW_ATTR_CHOICE, N_ ("Function"), "average", .choices = TW_NAMES ("average", "max") }),
      .expand = global_pool_expand,
      .describe = global_pool_describe,
  },
  {
      .name = "depthwise-convolution",
      .stem = "depthwise",
      .title = N_ ("Depthwise Convolution"),
      .summary = N_ ("Convolves each channel with filters of its own, and never mixes channels."),
      .inputs = TW_PORTS ({ "input" }),
      .attrs = TW_ATTRS (TW_SIZE_ATTR ("multiplier", N_ ("Depth Multiplier"), "1"),
                         TW_SIZE_ATTR ("size", N_ ("Kernel Size"), "3"), TW_SIZE_ATTR ("stride", N_ ("Stride"), "1"),
                         PADDING_ATTR ("SAME"), { "bias", TW_ATTR_BOOL, N_ ("Bias"), "true" }),
      .expand = depthwise_expand,
      .describe = depthwise_describe,
  },
  {
      .name = "transposed-convolution",
      .stem = "upconv",
      .title = N_ ("Transposed Convolution"),
      .summary = N_ ("Upsamples feature maps: each input value adds a scaled copy of the filters to the output, "
                     "one stride from the last."),
      .inputs = TW_PORTS ({ "input" }),
      .attrs = TW_ATTRS (TW_SIZE_ATTR ("filters", N_ ("Filters"), "8"), TW_SIZE_ATTR ("size", N_ ("Kernel Size"), "4"),
                         TW_SIZE_ATTR ("stride", N_ ("Stride"), "2"), PADDING_ATTR ("SAME"),
                         { "bias", TW_ATTR_BOOL, N_ ("Bias"), "true" }),
      .expand = transposed_expand,
      .describe = transposed_describe,
  },
  {},
};
