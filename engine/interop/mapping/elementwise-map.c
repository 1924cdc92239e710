#include "engine/interop/mapping/elementwise-map.h"

#include <glib.h>

const TwElementwiseMapping tw_elementwise_map[] = {
  { "Elu", "Elu", "elu", "ELU()", TW_MAPPING_ACTIVATION },
  { "LeakyRelu", "LeakyRelu", NULL, NULL, TW_MAPPING_ACTIVATION },
  { "Relu", "Relu", NULL, "ReLU()", TW_MAPPING_ACTIVATION },
  { "Selu", "Selu", "selu", "SELU()", TW_MAPPING_ACTIVATION },
  { "Sigmoid", "Sigmoid", "sigmoid", "Sigmoid()", TW_MAPPING_ACTIVATION },
  { "Softplus", "Softplus", "softplus", "Softplus()", TW_MAPPING_ACTIVATION },
  { "Softsign", "Softsign", "softsign", "Softsign()", TW_MAPPING_ACTIVATION },
  { "Tanh", "Tanh", "tanh", "Tanh()", TW_MAPPING_ACTIVATION },

  { "Abs", "Abs", "ops.abs($0)", "torch.abs($0)", TW_MAPPING_UNARY },
  { "Ceil", "Ceil", "ops.ceil($0)", "torch.ceil($0)", TW_MAPPING_UNARY },
  { "Cos", "Cos", "ops.cos($0)", "torch.cos($0)", TW_MAPPING_UNARY },
  { "Erf", "Erf", "ops.erf($0)", "torch.erf($0)", TW_MAPPING_UNARY },
  { "Erfc", NULL, "1 - ops.erf($0)", NULL, TW_MAPPING_UNARY },
  { "Exp", "Exp", "ops.exp($0)", "torch.exp($0)", TW_MAPPING_UNARY },
  { "Expm1", NULL, "ops.expm1($0)", NULL, TW_MAPPING_UNARY },
  { "Floor", "Floor", "ops.floor($0)", "torch.floor($0)", TW_MAPPING_UNARY },
  { "IsNan", "IsNaN", "ops.isnan($0)", "torch.isnan($0)", TW_MAPPING_UNARY },
  { "Log", "Log", "ops.log($0)", "torch.log($0)", TW_MAPPING_UNARY },
  { "Log1p", NULL, "ops.log1p($0)", NULL, TW_MAPPING_UNARY },
  { "LogicalNot", "Not", "ops.logical_not($0)", "~$0", TW_MAPPING_UNARY },
  { "Neg", "Neg", "-$0", "-$0", TW_MAPPING_UNARY },
  { "Reciprocal", "Reciprocal", "ops.reciprocal($0)", "torch.reciprocal($0)", TW_MAPPING_UNARY },
  { "Round", "Round", "ops.round($0)", "torch.round($0)", TW_MAPPING_UNARY },
  { "Rsqrt", NULL, "ops.rsqrt($0)", NULL, TW_MAPPING_UNARY },
  { "Sign", "Sign", "ops.sign($0)", "torch.sign($0)", TW_MAPPING_UNARY },
  { "Sin", "Sin", "ops.sin($0)", "torch.sin($0)", TW_MAPPING_UNARY },
  { "Sqrt", "Sqrt", "ops.sqrt($0)", "torch.sqrt($0)", TW_MAPPING_UNARY },
  { "Square", NULL, "ops.square($0)", NULL, TW_MAPPING_UNARY },
  { "Tan", "Tan", "ops.tan($0)", "torch.tan($0)", TW_MAPPING_UNARY },

  { "Add", "Add", NULL, "$0 + $1", TW_MAPPING_BINARY },
  { "DivNoNan", NULL, "ops.divide_no_nan($0, $1)", NULL, TW_MAPPING_BINARY },
  { "Equal", "Equal", "ops.equal($0, $1)", "$0 == $1", TW_MAPPING_BINARY, .has_legacy_broadcast = true },
  { "FloorDiv", NULL, "ops.floor_divide($0, $1)", NULL, TW_MAPPING_BINARY },
  { "FloorMod", NULL, "ops.mod($0, $1)", NULL, TW_MAPPING_BINARY },
  { "Greater", "Greater", "ops.greater($0, $1)", "$0 > $1", TW_MAPPING_BINARY, .has_legacy_broadcast = true },
  { "GreaterEqual", "GreaterOrEqual", "ops.greater_equal($0, $1)", "$0 >= $1", TW_MAPPING_BINARY },
  { "Less", "Less", "ops.less($0, $1)", "$0 < $1", TW_MAPPING_BINARY, .has_legacy_broadcast = true },
  { "LessEqual", "LessOrEqual", "ops.less_equal($0, $1)", "$0 <= $1", TW_MAPPING_BINARY },
  { "Maximum", "Max", "ops.maximum($0, $1)", NULL, TW_MAPPING_BINARY },
  { "Minimum", "Min", "ops.minimum($0, $1)", NULL, TW_MAPPING_BINARY },
  { "Mul", "Mul", NULL, "$0 * $1", TW_MAPPING_BINARY },
  { "NotEqual", NULL, "ops.not_equal($0, $1)", NULL, TW_MAPPING_BINARY },
  { "Pow", "Pow", "ops.power($0, $1)", "torch.pow($0, $1)", TW_MAPPING_BINARY },
  { "RealDiv", "Div", NULL, NULL, TW_MAPPING_BINARY },
  { "SquaredDifference", NULL, "ops.square(ops.subtract($0, $1))", NULL, TW_MAPPING_BINARY },
  { "Sub", "Sub", NULL, "$0 - $1", TW_MAPPING_BINARY, .has_legacy_broadcast = true },

  { "LogicalAnd", "And", "ops.logical_and($0, $1)", "$0 & $1", TW_MAPPING_LOGICAL, .has_legacy_broadcast = true },
  { "LogicalOr", "Or", "ops.logical_or($0, $1)", "$0 | $1", TW_MAPPING_LOGICAL, .has_legacy_broadcast = true },
  {},
};

const TwElementwiseMapping *
tw_elementwise_map_find_by_op (const char *op_name)
{
  for (const TwElementwiseMapping *mapping = tw_elementwise_map; mapping->op != NULL; mapping++)
    if (g_strcmp0 (mapping->op, op_name) == 0)
      return mapping;
  return NULL;
}

const TwElementwiseMapping *
tw_elementwise_map_find_by_onnx (const char *onnx_name)
{
  for (const TwElementwiseMapping *mapping = tw_elementwise_map; mapping->op != NULL; mapping++)
    if (g_strcmp0 (mapping->onnx, onnx_name) == 0)
      return mapping;
  return NULL;
}
