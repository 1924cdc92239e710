/* ONNX export rules for elementwise ops and reductions. They work in the layout of their inputs. */
#include "engine/interop/mapping/elementwise-map.h"
#include "engine/interop/onnx/export/ir.h"

/* An elementwise node with the IR values of its first three operands. */
typedef struct
{
  TwOnnxIr *ir;
  const TwNode *node;
  TwDataFormat layout;
  TwDType dtype; /* of the last input */
  const TwOnnxIrValue *in[3];
} ElementwiseOperands;

static ElementwiseOperands
get_operands (TwOnnxIr *ir, const TwNode *node)
{
  ElementwiseOperands operands = { ir, node, tw_onnx_ir_select_layout (ir, (TwInputs) { node->n_inputs, node->inputs }),
                                   tw_output_get_info (node->inputs[node->n_inputs - 1])->dtype };

  for (int i = 0; i < MIN (node->n_inputs, 3); i++)
    operands.in[i] = tw_onnx_ir_get_input (ir, node->inputs[i], operands.layout);
  return operands;
}

static const TwOnnxIrValue *
add_unary (const ElementwiseOperands *operands, const char *op, const TwOnnxIrValue *x)
{
  return tw_onnx_ir_add (operands->ir, op, TW_OPERANDS (x), NULL);
}

static const TwOnnxIrValue *
add_binary (const ElementwiseOperands *operands, const char *op, const TwOnnxIrValue *x, const TwOnnxIrValue *y)
{
  return tw_onnx_ir_add (operands->ir, op, TW_OPERANDS (x, y), NULL);
}

static const TwOnnxIrValue *
add_scalar (const ElementwiseOperands *operands, double value)
{
  return tw_onnx_ir_add_scalar (operands->ir, operands->dtype, value);
}

static void
set_result (const ElementwiseOperands *operands, const TwOnnxIrValue *result)
{
  tw_onnx_ir_set_output (operands->ir, 0, result, operands->layout);
}

static void
translate_directly (TwOnnxIr *ir, const TwNode *node, const TwOnnxExportRule *rule)
{
  const ElementwiseOperands operands = get_operands (ir, node);
  json_t *attrs = NULL;

  if (tw_node_is (node, "LeakyRelu"))
    attrs = json_pack ("{sf}", "alpha", tw_attr_float (node->attrs, "alpha"));
  else if (tw_node_is (node, "Mod"))
    attrs = json_pack ("{si}", "fmod", 1);
  else if (tw_node_is (node, "Cast"))
    attrs = json_pack ("{si}", "to", tw_onnx_get_data_type (node->outputs[0].dtype));
  set_result (&operands, tw_onnx_ir_add (ir, rule->onnx_op != NULL ? rule->onnx_op : rule->op,
                                         (TwOnnxIrValueList) { node->n_inputs, operands.in }, attrs));
}

static void
translate_sum (TwOnnxIr *ir, const TwNode *node, const TwOnnxExportRule *rule)
{
  const ElementwiseOperands operands = get_operands (ir, node);
  const TwOnnxIrValue *sum = operands.in[0];

  for (int i = 1; i < node->n_inputs; i++)
    sum = add_binary (&operands, "Add", sum, tw_onnx_ir_get_input (ir, node->inputs[i], operands.layout));
  set_result (&operands, sum);
}

static void
translate_square (TwOnnxIr *ir, const TwNode *node, const TwOnnxExportRule *rule)
{
  const ElementwiseOperands operands = get_operands (ir, node);
  const TwOnnxIrValue *const x =
      node->n_inputs == 2 ? add_binary (&operands, "Sub", operands.in[0], operands.in[1]) : operands.in[0];

  set_result (&operands, add_binary (&operands, "Mul", x, x));
}

/* Ops that are an ONNX op composed with one more operation. */
static void
translate_composite (TwOnnxIr *ir, const TwNode *node, const TwOnnxExportRule *rule)
{
  const ElementwiseOperands operands = get_operands (ir, node);

  if (tw_node_is (node, "Rsqrt"))
    set_result (&operands, add_unary (&operands, "Reciprocal", add_unary (&operands, "Sqrt", operands.in[0])));
  else if (tw_node_is (node, "Erfc"))
    set_result (&operands,
                add_binary (&operands, "Sub", add_scalar (&operands, 1), add_unary (&operands, "Erf", operands.in[0])));
  else if (tw_node_is (node, "Expm1"))
    set_result (&operands,
                add_binary (&operands, "Sub", add_unary (&operands, "Exp", operands.in[0]), add_scalar (&operands, 1)));
  else if (tw_node_is (node, "Log1p"))
    set_result (&operands,
                add_unary (&operands, "Log", add_binary (&operands, "Add", operands.in[0], add_scalar (&operands, 1))));
  else
    set_result (&operands,
                add_unary (&operands, "Not", add_binary (&operands, "Equal", operands.in[0], operands.in[1])));
}

static void
translate_clip (TwOnnxIr *ir, const TwNode *node, const TwOnnxExportRule *rule)
{
  const ElementwiseOperands operands = get_operands (ir, node);

  if (tw_node_is (node, "Relu6"))
    set_result (&operands,
                tw_onnx_ir_add (ir, "Clip",
                                TW_OPERANDS (operands.in[0], add_scalar (&operands, 0), add_scalar (&operands, 6)),
                                NULL));
  else if (tw_node_has_constant_bounds (node))
    set_result (&operands, tw_onnx_ir_add (ir, "Clip", (TwOnnxIrValueList) { 3, operands.in }, NULL));
  else
    set_result (&operands, add_binary (&operands, "Max", add_binary (&operands, "Min", operands.in[0], operands.in[2]),
                                       operands.in[1]));
}

static void
translate_safe_division (TwOnnxIr *ir, const TwNode *node, const TwOnnxExportRule *rule)
{
  const ElementwiseOperands operands = get_operands (ir, node);
  const TwOnnxIrValue *const zero = add_scalar (&operands, 0);
  const TwOnnxIrValue *const is_zero = add_binary (&operands, "Equal", operands.in[1], zero);

  set_result (&operands,
              tw_onnx_ir_add (
                  ir, "Where",
                  TW_OPERANDS (is_zero, zero, add_binary (&operands, "Div", operands.in[0], operands.in[1])), NULL));
}

/* ONNX's Mod rounds down only for integers, and its Div of integers rounds toward zero. */
static void
translate_floor_division (TwOnnxIr *ir, const TwNode *node, const TwOnnxExportRule *rule)
{
  const ElementwiseOperands operands = get_operands (ir, node);
  const bool is_modulo = tw_node_is (node, "FloorMod");

  if (tw_dtype_in (operands.dtype, TW_INTEGERS))
    {
      const TwOnnxIrValue *const remainder_value = add_binary (&operands, "Mod", operands.in[0], operands.in[1]);

      set_result (&operands, is_modulo ? remainder_value
                                       : add_binary (&operands, "Div",
                                                     add_binary (&operands, "Sub", operands.in[0], remainder_value),
                                                     operands.in[1]));
      return;
    }

  const TwOnnxIrValue *const quotient =
      add_unary (&operands, "Floor", add_binary (&operands, "Div", operands.in[0], operands.in[1]));
  set_result (&operands, is_modulo ? add_binary (&operands, "Sub", operands.in[0],
                                                 add_binary (&operands, "Mul", quotient, operands.in[1]))
                                   : quotient);
}

/* The legacy Select applies a condition vector along the first axis, which is not broadcasting. */
static void
translate_select (TwOnnxIr *ir, const TwNode *node, const TwOnnxExportRule *rule)
{
  const int rank = tw_output_get_static_shape (node->inputs[0])->rank;

  if (rank == TW_UNKNOWN || (rank == 1 && node->outputs[0].shape.rank != 1))
    tw_set_unsupported_op_error (&ir->error, node, NULL, ir->target);
  translate_directly (ir, node, rule);
}

static void
translate_filled_like (TwOnnxIr *ir, const TwNode *node, const TwOnnxExportRule *rule)
{
  const ElementwiseOperands operands = get_operands (ir, node);

  set_result (&operands, add_binary (&operands, "Expand", add_scalar (&operands, tw_node_is (node, "OnesLike")),
                                     add_unary (&operands, "Shape", operands.in[0])));
}

/* NCHW can be retained if the remaining axes have the same order in both layouts. */
static TwDataFormat
select_reduction_layout (const TwOnnxIr *ir, TwOutput input, unsigned int axes, bool keep_dims)
{
  const bool preserves_axis_order =
      keep_dims || (axes & TW_CHANNEL_AXIS) || (axes & TW_SPATIAL_AXES) == TW_SPATIAL_AXES;

  return preserves_axis_order ? tw_onnx_ir_get_layout (ir, input) : TW_FORMAT_NHWC;
}

static void
translate_reduction (TwOnnxIr *ir, const TwNode *node, const TwOnnxExportRule *rule)
{
  const int rank = tw_output_get_static_shape (node->inputs[0])->rank;
  const bool keep_dims = tw_attr_bool (node->attrs, "keep_dims");
  unsigned int axes = 0;
  TwShape axis_vector = TW_SHAPE_SCALAR;

  if (!tw_node_get_axes (node, 1, rank, &axes, ir->target, &ir->error))
    return;

  const TwDataFormat layout = select_reduction_layout (ir, node->inputs[0], axes, keep_dims);
  const TwOnnxIrValue *result = tw_onnx_ir_get_input (ir, node->inputs[0], layout);
  for (int axis = 0; axis < rank; axis++)
    if (axes >> axis & 1)
      axis_vector.dims[axis_vector.rank++] = tw_data_format_get_axis (layout, axis);
  if (layout == TW_FORMAT_NCHW && axes == TW_SPATIAL_AXES && (tw_node_is (node, "Mean") || tw_node_is (node, "Max")))
    {
      result = tw_onnx_ir_add (ir, tw_node_is (node, "Max") ? "GlobalMaxPool" : "GlobalAveragePool",
                               TW_OPERANDS (result), NULL);
      result = keep_dims ? result : tw_onnx_ir_add (ir, "Flatten", TW_OPERANDS (result), NULL);
    }
  else if (axes != 0)
    result =
        tw_onnx_ir_add (ir, rule->onnx_op,
                        TW_OPERANDS (result, tw_onnx_ir_add_vector (ir, TW_INT64, axis_vector.rank, axis_vector.dims)),
                        json_pack ("{si}", "keepdims", keep_dims));
  tw_onnx_ir_set_output (ir, 0, result, keep_dims ? layout : TW_FORMAT_NHWC);
}

static void
translate_arg_reduction (TwOnnxIr *ir, const TwNode *node, const TwOnnxExportRule *rule)
{
  unsigned int axes = 0;

  if (!tw_node_get_axes (node, 1, tw_output_get_static_shape (node->inputs[0])->rank, &axes, ir->target, &ir->error))
    return;

  const TwDataFormat layout = select_reduction_layout (ir, node->inputs[0], axes, false);
  const TwOnnxIrValue *const x = tw_onnx_ir_get_input (ir, node->inputs[0], layout);
  json_t *attrs =
      json_pack ("{si si}", "axis", tw_data_format_get_axis (layout, g_bit_nth_lsf (axes, -1)), "keepdims", 0);
  const TwOnnxIrValue *const index = tw_onnx_ir_add (ir, rule->op, TW_OPERANDS (x), attrs);

  tw_onnx_ir_set_output (ir, 0, tw_onnx_ir_cast (ir, index, TW_INT64, node->outputs[0].dtype), TW_FORMAT_NHWC);
}

TwOnnxExportRule
tw_onnx_ir_find_elementwise_rule (const char *op_name)
{
  const TwElementwiseMapping *const mapping = tw_elementwise_map_find_by_op (op_name);

  if (mapping == NULL || mapping->onnx == NULL)
    return (TwOnnxExportRule) {};
  return (TwOnnxExportRule) { mapping->op, translate_directly, mapping->onnx };
}

const TwOnnxExportRule tw_onnx_export_rules_math[] = {
  { "BiasAdd", translate_directly, "Add" },
  { "Cast", translate_directly },
  { "EnsureShape", translate_directly, "Identity" },
  { "Identity", translate_directly },
  { "Mod", translate_directly },
  { "SelectV2", translate_directly, "Where" },
  { "AddN", translate_sum },
  { "Square", translate_square },
  { "SquaredDifference", translate_square },
  { "Erfc", translate_composite },
  { "Expm1", translate_composite },
  { "Log1p", translate_composite },
  { "NotEqual", translate_composite },
  { "Rsqrt", translate_composite },
  { "ClipByValue", translate_clip },
  { "Relu6", translate_clip },
  { "DivNoNan", translate_safe_division },
  { "FloorDiv", translate_floor_division },
  { "FloorMod", translate_floor_division },
  { "Select", translate_select, "Where" },
  { "OnesLike", translate_filled_like },
  { "ZerosLike", translate_filled_like },
  { "Max", translate_reduction, "ReduceMax" },
  { "Mean", translate_reduction, "ReduceMean" },
  { "Min", translate_reduction, "ReduceMin" },
  { "Prod", translate_reduction, "ReduceProd" },
  { "Sum", translate_reduction, "ReduceSum" },
  { "ArgMax", translate_arg_reduction },
  { "ArgMin", translate_arg_reduction },
  {},
};
