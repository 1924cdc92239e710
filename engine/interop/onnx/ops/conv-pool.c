/* ONNX's convolution and pooling ops. A 1-D op runs on feature maps of height 1. */
#include "engine/interop/onnx/ops/lowering-context.h"

#include "kernels/window-geometry.h"

typedef struct
{
  int n_axes;                    /* spatial axes in the file */
  TwWindowAxis axes[2];          /* input and output are unset */
  int64_t output_padding[2];     /* of a transposed convolution */
  TwOutput feature_maps, filter; /* in NHWC and HWIO */
  bool is_same;                  /* equivalent to Tensorwalk's SAME padding */
} Window;

static TwOutput
get_window_input (TwOnnxNode *node, const Window *window, int input, TwDataLayout layout)
{
  TwOnnxValue value = node->in[input];

  if (window->n_axes == 1)
    value.output = tw_onnx_add (node, "ExpandDims", value.output, tw_onnx_add_integer (node, 2));
  return tw_onnx_convert_layout (node, value, layout);
}

static TwOnnxValue
finish_output (TwOnnxNode *node, const Window *window, TwOutput feature_maps)
{
  const TwOnnxValue value = { feature_maps, TW_DATA_LAYOUT_NHWC };

  if (window->n_axes == 2)
    return value;
  return (TwOnnxValue) { tw_onnx_add_with (
      node, "Squeeze", TW_INPUTS (tw_onnx_convert_layout (node, value, TW_DATA_LAYOUT_NATIVE)), "squeeze_dims=[2]") };
}

/* Reads entry index of a per-axis list attribute. An omitted list defaults to min_value. */
static int64_t
read_attr_entry (TwOnnxNode *node, const Window *window, const char *name, int index, int64_t min_value)
{
  const int length = tw_attr_length (node->attrs, name);
  const int64_t value = index < length ? tw_attr_int_at (node->attrs, name, index) : min_value;

  if ((length == 0 || length == window->n_axes * (g_str_equal (name, "pads") ? 2 : 1)) && value >= min_value
      && value <= TW_WINDOW_LIMIT)
    return value;
  tw_onnx_set_attr_error (node, name);
  return min_value;
}

static void
read_axis (TwOnnxNode *node, Window *window, int axis)
{
  const int index = axis - (2 - window->n_axes);
  TwWindowAxis *const window_axis = &window->axes[axis];

  *window_axis = (TwWindowAxis) { .size = 1, .stride = 1, .dilation = 1 };
  if (index < 0)
    return;
  window_axis->size = read_attr_entry (node, window, "kernel_shape", index, 1);
  window_axis->stride = read_attr_entry (node, window, "strides", index, 1);
  window_axis->dilation = read_attr_entry (node, window, "dilations", index, 1);
  window_axis->pad_before = read_attr_entry (node, window, "pads", index, 0);
  window_axis->pad_after = read_attr_entry (node, window, "pads", index + window->n_axes, 0);
  window->output_padding[axis] = read_attr_entry (node, window, "output_padding", index, 0);
  if (window->filter.node != NULL && tw_attr_length (node->attrs, "kernel_shape") == 0)
    window_axis->size = tw_shape_dim (&tw_onnx_get_info (window->filter)->shape, axis);
  if (window_axis->size < 1 || window_axis->size > TW_WINDOW_LIMIT)
    {
      window_axis->size = 1;
      tw_onnx_set_unsupported_error (node, "kernel_shape=?");
    }
}

/* SAME_UPPER puts the odd padding element at the end, as Tensorwalk does, and SAME_LOWER at the start. */
static void
split_padding (const TwOnnxNode *node, TwWindowAxis *axis, int64_t total)
{
  total = CLAMP (total, 0, TW_WINDOW_LIMIT);
  axis->pad_after = tw_attr_is (node->attrs, "auto_pad", "SAME_UPPER") ? total - total / 2 : total / 2;
  axis->pad_before = total - axis->pad_after;
}

static void
apply_auto_pad (TwOnnxNode *node, Window *window, bool is_transposed)
{
  const char *const auto_pad = tw_attr_string (node->attrs, "auto_pad");
  const bool is_upper = g_str_equal (auto_pad, "SAME_UPPER");

  window->is_same = is_upper && !is_transposed;
  if (window->is_same || g_strv_contains (TW_NAMES ("NOTSET", "VALID", ""), auto_pad))
    return;
  for (int axis = 0; axis < 2; axis++)
    {
      TwWindowAxis *const window_axis = &window->axes[axis];
      const int64_t input =
          window_axis->stride == 1 ? 1 : tw_shape_dim (&tw_onnx_get_info (window->feature_maps)->shape, axis + 1);
      const int64_t last =
          is_transposed ? window_axis->stride - window->output_padding[axis] : (input - 1) % window_axis->stride + 1;
      const int64_t total = tw_window_axis_get_extent (window_axis) - last;

      if ((is_transposed ? total < 0 : input == TW_UNKNOWN) || !(is_upper || g_str_equal (auto_pad, "SAME_LOWER")))
        tw_onnx_set_unsupported_error (node, "auto_pad=%s", auto_pad);
      split_padding (node, window_axis, total);
    }
}

static Window
read_window (TwOnnxNode *node, bool is_transposed)
{
  const bool has_filter = node->n_in > 1;
  Window window = { has_filter ? tw_onnx_require_rank (node, node->in[1].output) - 2
                               : tw_attr_length (node->attrs, "kernel_shape") };

  if (window.n_axes != 1 && window.n_axes != 2)
    {
      tw_onnx_set_unsupported_error (node, "rank=%d", window.n_axes + 2);
      window.n_axes = 2;
    }
  window.feature_maps = get_window_input (node, &window, 0, TW_DATA_LAYOUT_NHWC);
  window.filter = has_filter ? get_window_input (node, &window, 1, TW_DATA_LAYOUT_HWIO) : TW_NO_OUTPUT;
  for (int axis = 0; axis < 2; axis++)
    read_axis (node, &window, axis);
  apply_auto_pad (node, &window, is_transposed);
  return window;
}

static json_t *
build_nhwc_attr (int64_t y, int64_t x)
{
  return json_pack ("[iIIi]", 1, (json_int_t) y, (json_int_t) x, 1);
}

static bool
is_flag_set (const TwOnnxNode *node, const char *flag)
{
  return json_integer_value (json_object_get (node->attrs, flag)) != 0;
}

/* Adds the Tensorwalk window op, with the subset of the attributes that it declares. */
static TwOutput
add_window_op (TwOnnxNode *node, const Window *window, TwInputs inputs)
{
  const TwWindowAxis *const y = &window->axes[0];
  const TwWindowAxis *const x = &window->axes[1];
  const bool is_explicit = !window->is_same && y->pad_before + y->pad_after + x->pad_before + x->pad_after > 0;
  g_autoptr (json_t) attrs =
      json_pack ("{so so so ss sb sb}", "ksize", build_nhwc_attr (y->size, x->size), "strides",
                 build_nhwc_attr (y->stride, x->stride), "dilations", build_nhwc_attr (y->dilation, x->dilation),
                 "padding", window->is_same ? "SAME" : "VALID", "ceil_mode", is_flag_set (node, "ceil_mode"),
                 "count_include_pad", is_flag_set (node, "count_include_pad"));

  if (is_explicit)
    json_object_update_new (attrs, json_pack ("{ss s[iiIIIIii]}", "padding", "EXPLICIT", "explicit_paddings", 0, 0,
                                              (json_int_t) y->pad_before, (json_int_t) y->pad_after,
                                              (json_int_t) x->pad_before, (json_int_t) x->pad_after, 0, 0));
  return tw_onnx_add_json (node, node->op->base_op, inputs,
                           tw_attrs_select (tw_op_find (node->op->base_op)->attrs, attrs));
}

static TwOnnxValue
finish_output_with_bias (TwOnnxNode *node, const Window *window, TwOutput output)
{
  const TwOutput bias = node->in[2].output;

  return finish_output (node, window, bias.node != NULL ? tw_onnx_add (node, "BiasAdd", output, bias) : output);
}

/* Conv2D infers the number of groups, so a wrong channel count could be accepted as another group count. */
static TwOnnxValue
convolution_build (TwOnnxNode *node)
{
  Window window = read_window (node, false);
  const int64_t depth = tw_shape_dim (&tw_onnx_get_info (window.filter)->shape, 2);
  const int64_t channels = tw_shape_size (&TW_SHAPE (depth, CLAMP (tw_attr_int (node->attrs, "group"), 1, INT32_MAX)));

  if (channels != TW_UNKNOWN && tw_shape_dim (&tw_onnx_get_info (window.feature_maps)->shape, 3) != channels)
    window.feature_maps = tw_onnx_add_with (node, "EnsureShape", TW_INPUTS (window.feature_maps),
                                            "shape=[-1,-1,-1,%lld]", (long long) channels);
  return finish_output_with_bias (node, &window,
                                  add_window_op (node, &window, TW_INPUTS (window.feature_maps, window.filter)));
}

static TwOutput
scale_size (TwOnnxNode *node, TwOutput x, int axis, int64_t factor, int64_t addend)
{
  const TwOutput product =
      tw_onnx_add (node, "Mul", tw_onnx_get_dim (node, x, axis), tw_onnx_add_integer (node, factor));

  return tw_onnx_add (node, "Add", product, tw_onnx_add_integer (node, addend));
}

/* output_shape determines the padding. If the input size is unknown the padding is 0, which is checked at run time. */
static TwOutput
compute_size_from_attr (TwOnnxNode *node, Window *window, int axis)
{
  TwWindowAxis *const window_axis = &window->axes[axis];
  const int index = axis - (2 - window->n_axes);
  const int64_t size = index >= 0 ? read_attr_entry (node, window, "output_shape", index, 1) : 1;
  const int64_t input = MIN (tw_shape_dim (&tw_onnx_get_info (window->feature_maps)->shape, axis + 1), TW_WINDOW_LIMIT);
  const int64_t full_size =
      (input - 1) * window_axis->stride + tw_window_axis_get_extent (window_axis) + window->output_padding[axis];

  split_padding (node, window_axis, input != TW_UNKNOWN ? full_size - size : 0);
  return tw_onnx_add_integer (node, size);
}

static TwOutput
compute_size_from_padding (TwOnnxNode *node, const Window *window, int axis)
{
  const TwWindowAxis *const window_axis = &window->axes[axis];

  return scale_size (node, window->feature_maps, axis + 1, window_axis->stride,
                     tw_window_axis_get_extent (window_axis) + window->output_padding[axis] - window_axis->stride
                         - window_axis->pad_before - window_axis->pad_after);
}

/* Lowered as the input gradient of the convolution that maps its output to its input. */
static TwOnnxValue
conv_transpose_build (TwOnnxNode *node)
{
  const bool has_shape = tw_attr_length (node->attrs, "output_shape") > 0;
  Window window = read_window (node, true);
  TwOutput sizes[4] = { tw_onnx_get_dim (node, window.feature_maps, 0) };

  for (int axis = 0; axis < 2; axis++)
    {
      if (window.output_padding[axis] >= window.axes[axis].stride)
        return tw_onnx_set_unsupported_error (node, "output_padding=%lld", (long long) window.output_padding[axis]);
      sizes[axis + 1] =
          has_shape ? compute_size_from_attr (node, &window, axis) : compute_size_from_padding (node, &window, axis);
    }
  sizes[3] = scale_size (node, window.filter, 2, tw_attr_int (node->attrs, "group"), 0);

  const TwOutput shape = tw_onnx_add_json (node, "Pack", (TwInputs) { 4, sizes }, NULL);
  return finish_output_with_bias (node, &window,
                                  add_window_op (node, &window, TW_INPUTS (shape, window.filter, window.feature_maps)));
}

/* The pooling ops require floats, which represent the small integer types that ONNX allows exactly. */
static TwOnnxValue
pool_build (TwOnnxNode *node)
{
  const Window window = read_window (node, false);
  const TwDType dtype = tw_onnx_get_info (window.feature_maps)->dtype;
  const TwOutput floats =
      tw_dtype_in (dtype, TW_FLOATS) ? window.feature_maps : tw_onnx_cast (node, window.feature_maps, TW_FLOAT32);

  if (window.axes[0].dilation * window.axes[1].dilation > 1 && !g_str_equal (node->op->base_op, "MaxPool"))
    return tw_onnx_set_unsupported_error (node, "dilations");
  return finish_output (node, &window, tw_onnx_cast (node, add_window_op (node, &window, TW_INPUTS (floats)), dtype));
}

static int
get_kernel_size (const json_t *attrs, int axis)
{
  return (int) tw_attr_int_at (attrs, "kernel_shape", axis);
}

static bool
is_2d (const json_t *attrs)
{
  return tw_attr_length (attrs, "kernel_shape") == 2;
}

static char *
convolution_describe (const json_t *attrs)
{
  return is_2d (attrs) ? g_strdup_printf (_ ("Conv %d×%d"), get_kernel_size (attrs, 0), get_kernel_size (attrs, 1))
                       : g_strdup ("Conv");
}

static char *
max_pool_describe (const json_t *attrs)
{
  return is_2d (attrs) ? g_strdup_printf (_ ("Max Pool %d×%d"), get_kernel_size (attrs, 0), get_kernel_size (attrs, 1))
                       : g_strdup ("MaxPool");
}

static char *
average_pool_describe (const json_t *attrs)
{
  return is_2d (attrs) ? g_strdup_printf (_ ("Avg Pool %d×%d"), get_kernel_size (attrs, 0), get_kernel_size (attrs, 1))
                       : g_strdup ("AveragePool");
}

#define WINDOW "kernel_shape=[] strides=[] pads=[] auto_pad=NOTSET dilations=[] "
#define FILTERS TW_ONNX_LAYOUT_FEATURE_MAPS, { "X", "W", "B" }, 1, { NULL, "kernel", "bias" }

const TwOnnxOp tw_onnx_ops_window[] = {
  { "Conv", "Conv2D", convolution_build, FILTERS, WINDOW "group=1", .describe = convolution_describe },
  { "ConvTranspose", "Conv2DBackpropInput", conv_transpose_build, FILTERS,
    WINDOW "group=1 output_padding=[] output_shape=[]" },
  { "MaxPool",
    "MaxPool",
    pool_build,
    TW_ONNX_LAYOUT_FEATURE_MAPS,
    { "X" },
    .attrs = WINDOW "ceil_mode=0 storage_order=null",
    .describe = max_pool_describe },
  { "AveragePool",
    "AvgPool",
    pool_build,
    TW_ONNX_LAYOUT_FEATURE_MAPS,
    { "X" },
    .attrs = WINDOW "ceil_mode=0 count_include_pad=0",
    .describe = average_pool_describe },
  {},
};
