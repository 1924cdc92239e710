/* ONNX's elementwise ops, which accept any layout. */
#include "engine/interop/onnx/ops/lowering-context.h"

/* Pairs result with the layout of the first input. */
static TwOnnxValue
with_input_layout (const TwOnnxNode *node, TwOutput result)
{
  return (TwOnnxValue) { result, node->in[0].layout };
}

/* Lowers to one op with the same attributes. It gets the item's name, so that the diagram node is not expandable. */
static TwOnnxValue
unary_build (TwOnnxNode *node)
{
  const TwOutput x = node->in[0].output;
  const char *const op = node->op->base_op;
  json_t *attrs = tw_attrs_select (tw_op_find (op)->attrs, node->attrs);

  if (tw_onnx_get_info (x)->value != NULL)
    return with_input_layout (node, tw_onnx_add_json (node, op, TW_INPUTS (x), attrs));
  return with_input_layout (node,
                            tw_build_named (node->builder, node->layer_context->op_name, op, TW_INPUTS (x), attrs));
}

/* Up to opset 6, the second operand is aligned with the first starting at axis, not from the last axis. */
static void
align_legacy_broadcast (TwOnnxNode *node, int64_t axis)
{
  const TwOnnxValue first = { node->in[0].output };
  const int trailing_axes = tw_onnx_require_rank (node, first.output) - tw_onnx_map_axis (node, first, axis)
                            - tw_onnx_require_rank (node, node->in[1].output);

  node->in[1] = (TwOnnxValue) { tw_onnx_append_axes (node, tw_onnx_get_native_input (node, 1), trailing_axes) };
}

static TwOnnxValue
fold_inputs (TwOnnxNode *node, const char *op)
{
  if (tw_attr_is_set (node->attrs, "axis") && tw_attr_int (node->attrs, "broadcast") != 0)
    align_legacy_broadcast (node, tw_attr_int (node->attrs, "axis"));
  tw_onnx_align_inputs (node);

  TwOutput result = node->in[0].output;
  for (int i = 1; i < node->n_in; i++)
    result = tw_onnx_add (node, op, result, node->in[i].output);
  return with_input_layout (node, result);
}

static TwOnnxValue
binary_build (TwOnnxNode *node)
{
  return fold_inputs (node, node->op->base_op);
}

static TwOnnxValue
divide_build (TwOnnxNode *node)
{
  return fold_inputs (node, tw_dtype_in (tw_onnx_get_info (node->in[0].output)->dtype, TW_INTEGERS) ? "TruncateDiv"
                                                                                                    : "RealDiv");
}

static TwOnnxValue
modulo_build (TwOnnxNode *node)
{
  return fold_inputs (node, tw_attr_int (node->attrs, "fmod") != 0 ? "Mod" : "FloorMod");
}

/* The exponent may have another type. The result has that of the base. */
static TwOnnxValue
power_build (TwOnnxNode *node)
{
  const TwDType base = tw_onnx_get_info (node->in[0].output)->dtype;
  const bool is_mixed = tw_dtype_in (base, TW_INTEGERS) && tw_onnx_get_info (node->in[1].output)->dtype != base;

  for (int i = 0; i < 2; i++)
    node->in[i].output = tw_onnx_cast (node, node->in[i].output, is_mixed ? TW_FLOAT64 : base);

  const TwOutput power = fold_inputs (node, "Pow").output;
  return with_input_layout (node, tw_onnx_cast (node, power, base));
}

static TwOnnxValue
mean_build (TwOnnxNode *node)
{
  const TwOutput sum = fold_inputs (node, "Add").output;

  return with_input_layout (node, tw_onnx_apply_scalar (node, "RealDiv", sum, node->n_in));
}

static TwOnnxValue
where_build (TwOnnxNode *node)
{
  tw_onnx_align_inputs (node);
  return with_input_layout (node,
                            tw_onnx_add (node, "SelectV2", node->in[0].output, node->in[1].output, node->in[2].output));
}

static TwOnnxValue
cast_build (TwOnnxNode *node)
{
  const char *const type = tw_onnx_get_type_name (tw_attr_int (node->attrs, "to"));

  if (tw_dtype_from_name (type) == TW_DTYPE_UNKNOWN)
    return tw_onnx_set_unsupported_error (node, "to=%s", type);
  return with_input_layout (node, tw_onnx_cast (node, node->in[0].output, tw_dtype_from_name (type)));
}

static TwOnnxValue
cast_like_build (TwOnnxNode *node)
{
  return with_input_layout (node,
                            tw_onnx_cast (node, node->in[0].output, tw_onnx_get_info (node->in[1].output)->dtype));
}

/* The upper bound is applied last, so it has priority if min > max. */
static TwOnnxValue
clip_build (TwOnnxNode *node)
{
  TwOutput x = node->in[0].output;
  const TwDType dtype = tw_onnx_get_info (x)->dtype;

  if (tw_onnx_equals_scalar (node->in[1].output, 0) && tw_onnx_equals_scalar (node->in[2].output, 6))
    return with_input_layout (node, tw_onnx_add (node, "Relu6", x));
  for (int i = 1; i <= 2; i++)
    if (node->in[i].output.node != NULL)
      x = tw_onnx_add (node, i == 1 ? "Maximum" : "Minimum", x,
                       tw_onnx_cast (node, tw_onnx_to_scalar (node, node->in[i].output), dtype));
  return with_input_layout (node, x);
}

static TwOnnxValue
prelu_build (TwOnnxNode *node)
{
  if (node->opset < 7 && tw_onnx_get_info (node->in[1].output)->shape.rank == 1
      && tw_onnx_require_rank (node, node->in[0].output) > 1)
    align_legacy_broadcast (node, 1);
  tw_onnx_align_inputs (node);

  const TwOutput positive = tw_onnx_add (node, "Relu", node->in[0].output);
  const TwOutput negative = tw_onnx_add (node, "Sub", node->in[0].output, positive);
  return with_input_layout (
      node, tw_onnx_add (node, "Add", positive, tw_onnx_add (node, "Mul", negative, node->in[1].output)));
}

/* Elu, and Selu, which is Elu times gamma. */
static TwOnnxValue
elu_build (TwOnnxNode *node)
{
  const TwOutput x = node->in[0].output;
  const double alpha = tw_attr_float (node->attrs, "alpha");
  TwOutput y = tw_onnx_add (node, "Elu", x);

  if (alpha != 1)
    {
      const TwOutput negative = tw_onnx_apply_scalar (node, "Mul", y, alpha);

      y = tw_onnx_add (node, "SelectV2", tw_onnx_apply_scalar (node, "Greater", x, 0), x, negative);
    }
  if (tw_attr_is_set (node->attrs, "gamma"))
    y = tw_onnx_apply_scalar (node, "Mul", y, tw_attr_float (node->attrs, "gamma"));
  return with_input_layout (node, y);
}

/* clamp(αx + β, 0, 1). */
static TwOutput
add_ramp (TwOnnxNode *node, double alpha, double beta)
{
  const TwOutput affine =
      tw_onnx_apply_scalar (node, "Add", tw_onnx_apply_scalar (node, "Mul", node->in[0].output, alpha), beta);

  return tw_onnx_apply_scalar (node, "Minimum", tw_onnx_add (node, "Relu", affine), 1);
}

static TwOnnxValue
hard_sigmoid_build (TwOnnxNode *node)
{
  return with_input_layout (node,
                            add_ramp (node, tw_attr_float (node->attrs, "alpha"), tw_attr_float (node->attrs, "beta")));
}

static TwOnnxValue
hard_swish_build (TwOnnxNode *node)
{
  return with_input_layout (node, tw_onnx_add (node, "Mul", node->in[0].output, add_ramp (node, 1.0 / 6, 0.5)));
}

/* x · (1 + s) / 2, where s is erf (x / √2), or roughly tanh (√(2 / π) · (x + 0.044715 x³)). */
static TwOnnxValue
gelu_build (TwOnnxNode *node)
{
  const TwOutput x = node->in[0].output;
  TwOutput s = TW_NO_OUTPUT;

  if (tw_attr_is (node->attrs, "approximate", "tanh"))
    {
      const TwOutput cube = tw_onnx_add (node, "Mul", x, tw_onnx_add (node, "Square", x));
      const TwOutput sum = tw_onnx_add (node, "Add", x, tw_onnx_apply_scalar (node, "Mul", cube, 0.044715));

      s = tw_onnx_add (node, "Tanh", tw_onnx_apply_scalar (node, "Mul", sum, 0.7978845608028654));
    }
  else if (tw_attr_is (node->attrs, "approximate", "none"))
    s = tw_onnx_add (node, "Erf", tw_onnx_apply_scalar (node, "Mul", x, G_SQRT2 / 2));
  else
    return tw_onnx_set_unsupported_error (node, "approximate=%s", tw_attr_string (node->attrs, "approximate"));
  return with_input_layout (
      node,
      tw_onnx_add (node, "Mul", x, tw_onnx_apply_scalar (node, "Mul", tw_onnx_apply_scalar (node, "Add", s, 1), 0.5)));
}

static TwOnnxValue
affine_build (TwOnnxNode *node)
{
  const TwOutput scaled = tw_onnx_apply_scalar (node, "Mul", node->in[0].output, tw_attr_float (node->attrs, "alpha"));

  return with_input_layout (node, tw_onnx_apply_scalar (node, "Add", scaled, tw_attr_float (node->attrs, "beta")));
}

/* The bias has one value per channel, which is the last axis in NHWC. */
static TwOnnxValue
image_scaler_build (TwOnnxNode *node)
{
  const TwOutput feature_maps = tw_onnx_convert_layout (node, node->in[0], TW_DATA_LAYOUT_NHWC);
  const TwOutput scaled = tw_onnx_apply_scalar (node, "Mul", feature_maps, tw_attr_float (node->attrs, "scale"));

  return (TwOnnxValue) { tw_onnx_is_provided (node->in[1]) ? tw_onnx_add (node, "Add", scaled, node->in[1].output)
                                                           : scaled,
                         TW_DATA_LAYOUT_NHWC };
}

/* Drops values only during Tensorwalk's training, and only if the mask output is unused. */
static TwOnnxValue
dropout_build (TwOnnxNode *node)
{
  if (node->in[2].output.node != NULL && !tw_onnx_equals_scalar (node->in[2].output, 0))
    return tw_onnx_set_unsupported_error (node, "training_mode");
  if (node->n_out > 1)
    {
      const TwOutput mask = tw_onnx_add (node, "OnesLike", node->in[0].output);

      node->out[1] = with_input_layout (node, node->opset >= 10 ? tw_onnx_cast (node, mask, TW_BOOL) : mask);
    }

  const TwValueInfo *const x = tw_onnx_get_info (node->in[0].output);
  const TwTensor *const ratio = tw_onnx_get_info (node->in[1].output)->value;
  const double rate = node->in[1].output.node == NULL     ? 0.5
                      : ratio != NULL && ratio->size == 1 ? tw_tensor_get_real (ratio, 0)
                                                          : 0;
  if (node->n_out == 1 && rate > 0 && rate < 1 && x->value == NULL && tw_dtype_in (x->dtype, TW_FLOATS))
    return with_input_layout (node, tw_layer_context_add_dropout (node->layer_context, node->in[0].output, rate));
  return node->in[0];
}

#define UNARY_INPUTS TW_ONNX_LAYOUT_PRESERVED, { "X" }
#define BINARY_INPUTS TW_ONNX_LAYOUT_PRESERVED, { "A", "B" }
#define VARIADIC_INPUTS TW_ONNX_LAYOUT_PRESERVED, { "data", "..." }
#define LEGACY_BROADCAST .attrs = "broadcast=0 axis=null"

TwOnnxOp
tw_onnx_make_elementwise_op (const TwElementwiseMapping *mapping)
{
  if (mapping->kind == TW_MAPPING_ACTIVATION || mapping->kind == TW_MAPPING_UNARY)
    return (TwOnnxOp) { mapping->onnx, mapping->op, unary_build, UNARY_INPUTS };
  if (mapping->has_legacy_broadcast)
    return (TwOnnxOp) { mapping->onnx, mapping->op, binary_build, BINARY_INPUTS, LEGACY_BROADCAST };
  return (TwOnnxOp) { mapping->onnx, mapping->op, binary_build, BINARY_INPUTS };
}

/* The ops that tw_elementwise_map does not fully describe. These rows take precedence over it. */
const TwOnnxOp tw_onnx_ops_elementwise[] = {
  { "Identity", "Identity", unary_build, UNARY_INPUTS },
  { "LeakyRelu", "LeakyRelu", unary_build, UNARY_INPUTS, .attrs = "alpha=0.01" },

  { "Add", "Add", binary_build, BINARY_INPUTS, .weights = { "bias", "bias" }, LEGACY_BROADCAST },
  { "Div", "RealDiv", divide_build, BINARY_INPUTS, LEGACY_BROADCAST },
  { "Mod", "FloorMod", modulo_build, BINARY_INPUTS, .attrs = "fmod=0" },
  { "Mul", "Mul", binary_build, BINARY_INPUTS, .weights = { "scale", "scale" }, LEGACY_BROADCAST },
  { "Pow", "Pow", power_build, BINARY_INPUTS, LEGACY_BROADCAST },
  { "Xor", "NotEqual", binary_build, BINARY_INPUTS, LEGACY_BROADCAST },

  { "Max", "Maximum", binary_build, VARIADIC_INPUTS },
  { "Mean", NULL, mean_build, VARIADIC_INPUTS, .summary = N_ ("The element-wise mean of its inputs.") },
  { "Min", "Minimum", binary_build, VARIADIC_INPUTS },
  { "Sum", "Add", binary_build, VARIADIC_INPUTS },
  { "Where", "SelectV2", where_build, TW_ONNX_LAYOUT_PRESERVED, { "condition", "X", "Y" } },

  { "Affine", NULL, affine_build, UNARY_INPUTS, .attrs = "alpha=1.0 beta=0.0",
    .summary = N_ ("Multiplies each value by alpha, and adds beta.") },
  { "ImageScaler",
    NULL,
    image_scaler_build,
    TW_ONNX_LAYOUT_FEATURE_MAPS,
    { "input", "bias" },
    1,
    .attrs = "scale=1.0",
    .summary = N_ ("Multiplies each pixel by the scale, and adds a bias for each channel.") },

  { "Cast", "Cast", cast_build, UNARY_INPUTS, .attrs = "to=1 saturate=null" },
  { "CastLike", "Cast", cast_like_build, BINARY_INPUTS, .attrs = "saturate=null" },
  { "Clip", "ClipByValue", clip_build, TW_ONNX_LAYOUT_PRESERVED, { "input", "min", "max" }, 2 },
  { "Dropout",
    NULL,
    dropout_build,
    TW_ONNX_LAYOUT_PRESERVED,
    { "data", "ratio", "training_mode" },
    2,
    .attrs = "seed=null is_test=null",
    .summary = N_ ("Sets values to zero at random while the network trains. Otherwise it passes all of them on.") },
  { "Elu", "Elu", elu_build, UNARY_INPUTS, .attrs = "alpha=1.0" },
  { "Gelu", NULL, gelu_build, UNARY_INPUTS, .attrs = "approximate=none",
    .summary = N_ ("A smooth ReLU: each value times the probability that a standard normal variable is below it.") },
  { "HardSigmoid", NULL, hard_sigmoid_build, UNARY_INPUTS, .attrs = "alpha=0.2 beta=0.5",
    .summary = N_ ("A sigmoid that is piecewise linear: a ramp from 0 up to 1.") },
  { "HardSwish", NULL, hard_swish_build, UNARY_INPUTS,
    .summary = N_ ("Each value times a ramp that rises from 0 at −3 to 1 at 3.") },
  { "PRelu", NULL, prelu_build, BINARY_INPUTS, .weights = { NULL, "slope" },
    .summary = N_ ("Keeps positive values, and multiplies negative ones by a learned slope.") },
  { "Selu", "Selu", elu_build, UNARY_INPUTS, .attrs = "alpha=1.6732632 gamma=1.050701" },
  {},
};
