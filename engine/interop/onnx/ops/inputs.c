/* ONNX's source ops, and the stub for unsupported ops. */
#include "engine/interop/onnx/ops/lowering-context.h"

static TwOnnxValue
input_build (TwOnnxNode *node)
{
  const TwItem *const item = node->layer_context->item;
  const TwShape shape = tw_attr_is_set (node->attrs, "shape") ? tw_attr_shape (node->attrs, "shape") : TW_SHAPE_UNKNOWN;
  const bool is_feature_map = shape.rank == 4 && json_is_true (json_object_get (item->attrs, "maps"));
  const TwDataLayout layout = is_feature_map ? TW_DATA_LAYOUT_NHWC : TW_DATA_LAYOUT_NATIVE;
  const TwShape internal_shape = tw_data_layout_shape_to_internal (layout, &shape);
  const char *const type = tw_attr_string (node->attrs, "dtype");

  /* No stub is possible: a feed would need the same unsupported type. */
  if (tw_dtype_from_name (type) == TW_DTYPE_UNKNOWN)
    return (TwOnnxValue) { tw_builder_fail (node->builder, TW_ERROR_UNIMPLEMENTED,
                                            _ ("%s uses the type %s, which Tensorwalk does not support."), item->name,
                                            type) };
  return (TwOnnxValue) { tw_build_named (
                             node->builder, node->layer_context->op_name, "Placeholder", TW_NO_INPUTS,
                             json_pack ("{ss so}", "dtype", type, "shape", tw_json_from_shape (&internal_shape))),
                         layout };
}

static char *
input_describe (const json_t *attrs)
{
  return g_strdup (_ (tw_op_find ("Placeholder")->title));
}

static TwOnnxValue
constant_build (TwOnnxNode *node)
{
  const TwTensor *const constant = node->layer_context->item->constant;

  return (TwOnnxValue) { constant != NULL ? tw_onnx_add_constant (node, constant)
                                          : tw_onnx_add_literal (node, json_object_get (node->attrs, "value")) };
}

static TwOnnxValue
constant_of_shape_build (TwOnnxNode *node)
{
  const TwOutput value = tw_onnx_to_scalar (node, tw_onnx_add_literal (node, json_object_get (node->attrs, "value")));

  return (TwOnnxValue) { tw_onnx_add (node, "Fill", tw_onnx_get_native_input (node, 0), value) };
}

/* Unlike Tensorwalk's, ONNX's Range is empty when delta points away from limit. */
static TwOnnxValue
range_build (TwOnnxNode *node)
{
  const TwOutput start = tw_onnx_to_scalar (node, tw_onnx_get_native_input (node, 0));
  const TwOutput limit = tw_onnx_to_scalar (node, tw_onnx_get_native_input (node, 1));
  const TwOutput delta = tw_onnx_to_scalar (node, tw_onnx_get_native_input (node, 2));
  const TwOutput end =
      tw_onnx_add (node, "SelectV2", tw_onnx_apply_scalar (node, "Greater", delta, 0),
                   tw_onnx_add (node, "Maximum", start, limit), tw_onnx_add (node, "Minimum", start, limit));

  return (TwOnnxValue) { tw_onnx_add (node, "Range", start, end, delta) };
}

static char *
missing_describe (const json_t *attrs)
{
  return g_strdup (tw_attr_string (attrs, "op"));
}

static TwOnnxValue
missing_build (TwOnnxNode *node)
{
  node->unsupported_form = missing_describe (node->attrs);
  return (TwOnnxValue) { tw_builder_fail (node->builder, TW_ERROR_UNIMPLEMENTED, "%s", node->unsupported_form) };
}

#define MISSING                                                                                                        \
  .build = missing_build, .attrs = "op=Unknown", .describe = missing_describe,                                         \
  .summary = N_ ("This version of Tensorwalk does not have this op. Feed its value to run what comes after it.")

const TwOnnxOp tw_onnx_ops_source[] = {
  { "Input", "Placeholder", input_build, .attrs = "dtype=float32 shape=null", .describe = input_describe },
  { "Constant", "Const", constant_build, .attrs = "value=float32:0" },
  { "ConstantOfShape", "Fill", constant_of_shape_build, .inputs = { "input" }, .attrs = "value=float32:0" },
  { "Range", "Range", range_build, .inputs = { "start", "limit", "delta" } },
  { "Missing", .inputs = { "inputs", "..." }, MISSING },
  { "MissingSource", MISSING },
  {},
};
