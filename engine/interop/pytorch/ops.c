/* PyTorch export rules for arithmetic and array ops. */
#include "engine/core/tensor-elements.h"
#include "engine/interop/mapping/elementwise-map.h"
#include "engine/interop/pytorch/pytorch.h"

static const char *
substitute_operands (TwTorchWriter *torch, const char *formula,
                     const char *(*get_expression) (TwTorchWriter *torch, int input))
{
  const char *operands[3] = {};

  for (int i = 0; i < 3 && tw_torch_writer_get_operand (torch, i) != NULL; i++)
    operands[i] = get_expression (torch, i);
  return tw_python_writer_substitute (&torch->python, formula, operands);
}

/* Operators also accept Python numbers. Most functions do not. */
static const char *
write_operator (TwTorchWriter *torch, const char *formula)
{
  return substitute_operands (torch, formula, tw_torch_writer_get_expression);
}

static const char *
write_function (TwTorchWriter *torch, const char *formula)
{
  return substitute_operands (torch, formula, tw_torch_writer_get_tensor_expression);
}

static const char *
write_division (TwTorchWriter *torch, const char *formula)
{
  if (tw_dtype_in (torch->node->outputs[0].dtype, TW_INTEGERS))
    return write_function (torch, "torch.div($0, $1, rounding_mode=\"trunc\")");
  return write_operator (torch, formula);
}

static const char *
write_remainder (TwTorchWriter *torch, const char *text)
{
  return write_function (torch, tw_attr_is_set (torch->ir_node->attrs, "fmod") ? "torch.fmod($0, $1)" : "$0 % $1");
}

/* With a scalar second operand, this is a clamp. */
static const char *
write_min_max (TwTorchWriter *torch, const char *function)
{
  TwPythonWriter *const python = &torch->python;
  const TwTensor *const bound = tw_torch_writer_get_operand (torch, 1)->value;

  if (bound == NULL || bound->shape.rank > 0)
    return write_function (torch, tw_python_writer_format (python, "torch.%simum($0, $1)", function));
  return tw_python_writer_format (python, "%s.clamp(%s=%s)", tw_torch_writer_get_tensor_expression (torch, 0),
                                  g_str_equal (function, "max") ? "min" : "max",
                                  tw_torch_writer_get_expression (torch, 1));
}

static const char *
write_cast (TwTorchWriter *torch, const char *text)
{
  TwDType dtype = TW_FLOAT32;

  while (tw_onnx_get_data_type (dtype) != tw_attr_int (torch->ir_node->attrs, "to"))
    dtype++;
  return tw_python_writer_format (&torch->python, "%s.to(torch.%s)", tw_torch_writer_get_tensor_expression (torch, 0),
                                  tw_dtype_name (dtype));
}

static long long
read_axis (const TwTorchWriter *torch)
{
  return tw_attr_int (torch->ir_node->attrs, "axis");
}

/* Writes x.method(vector) for a node whose second input is a constant vector or is omitted. */
static const char *
write_with_constant_vector (TwTorchWriter *torch, const char *method)
{
  TwPythonWriter *const python = &torch->python;
  const TwTensor *const vector =
      tw_torch_writer_get_operand (torch, 1) != NULL ? tw_torch_writer_require_constant (torch, 1) : NULL;
  const bool keep_dims =
      tw_attr_is_set (torch->ir_node->attrs, "keepdims") && tw_attr_int (torch->ir_node->attrs, "keepdims");
  const char *const x = tw_torch_writer_get_tensor_expression (torch, 0);

  if (vector == NULL)
    return tw_python_writer_format (python, "%s.%s()", x, method);
  if (vector->size == 1)
    return tw_python_writer_format (python, "%s.%s(%s%s)", x, method,
                                    tw_python_writer_format_element (python, vector, 0),
                                    keep_dims ? ", keepdim=True" : "");
  if (vector->size == 0 || keep_dims || g_str_has_prefix (torch->ir_node->op, "Reduce")
      || g_str_equal (method, "squeeze"))
    return tw_python_writer_format (python, "%s.%s(%s%s)", x, method, tw_python_writer_format_vector (python, vector),
                                    keep_dims ? ", keepdim=True" : "");
  return tw_python_writer_format (python, "%s.%s%s", x, method, tw_python_writer_format_vector (python, vector));
}

/* PyTorch has no integer mean, and its prod reduces only one axis. */
static const char *
write_reduction (TwTorchWriter *torch, const char *method)
{
  if ((g_str_equal (method, "mean") && !tw_dtype_in (torch->node->outputs[0].dtype, TW_FLOATS))
      || (g_str_equal (method, "prod") && tw_torch_writer_get_operand (torch, 1)->value->size > 1))
    return tw_torch_writer_set_unsupported_error (torch, NULL);
  return write_with_constant_vector (torch, method);
}

static const char *
write_arg_reduction (TwTorchWriter *torch, const char *method)
{
  return tw_python_writer_format (&torch->python, "%s.%s(%lld)", tw_torch_writer_get_tensor_expression (torch, 0),
                                  method, read_axis (torch));
}

/* The new axes are in ascending order, so each index is valid once the earlier axes are inserted. */
static const char *
write_unsqueeze (TwTorchWriter *torch, const char *text)
{
  const TwTensor *const axes = tw_torch_writer_get_operand (torch, 1)->value;
  const char *x = tw_torch_writer_get_tensor_expression (torch, 0);

  for (int64_t i = 0; i < axes->size; i++)
    x = tw_python_writer_format (&torch->python, "%s.unsqueeze(%s)", x,
                                 tw_python_writer_format_element (&torch->python, axes, i));
  return x;
}

static const char *
write_transpose (TwTorchWriter *torch, const char *text)
{
  const json_t *const attrs = torch->ir_node->attrs;
  TwShape axes = { tw_attr_length (attrs, "perm") };

  for (int i = 0; i < axes.rank; i++)
    axes.dims[i] = tw_attr_int_at (attrs, "perm", i);
  if (torch->node != NULL && !tw_node_is (torch->node, "Transpose") && tw_shape_equal (&axes, &TW_SHAPE (0, 2, 3, 1)))
    torch->comment = "what follows expects the channels last";
  return tw_python_writer_format (&torch->python, "%s.permute%s", tw_torch_writer_get_tensor_expression (torch, 0),
                                  tw_python_writer_format_tuple (&torch->python, axes.rank, axes.dims));
}

static const char *
write_concat (TwTorchWriter *torch, const char *text)
{
  g_autoptr (GString) values = g_string_new (NULL);

  for (int i = 0; tw_torch_writer_get_operand (torch, i) != NULL; i++)
    g_string_append_printf (values, "%s%s", i > 0 ? ", " : "", tw_torch_writer_get_tensor_expression (torch, i));
  return tw_python_writer_format (&torch->python, "torch.cat([%s], dim=%lld)", values->str, read_axis (torch));
}

static const char *
write_split (TwTorchWriter *torch, const char *text)
{
  return tw_python_writer_format (
      &torch->python, "%s.split(%s, dim=%lld)", tw_torch_writer_get_tensor_expression (torch, 0),
      tw_python_writer_format_vector (&torch->python, tw_torch_writer_get_operand (torch, 1)->value),
      read_axis (torch));
}

/* F.pad() starts from the last axis. Its reflect and replicate modes pad only the axes after the first two, and
 * require all of those. */
static const char *
write_pad (TwTorchWriter *torch, const char *text)
{
  TwPythonWriter *const python = &torch->python;
  const TwTensor *const pads = tw_torch_writer_get_operand (torch, 1)->value;
  const bool mirrors = tw_attr_is_set (torch->ir_node->attrs, "mode");
  const int rank = (int) pads->size / 2;
  int64_t paddings[2 * TW_MAX_RANK] = {};
  int count = mirrors ? 2 * (rank - 2) : 0;
  const char *option = "";

  for (int i = 0; i < 2 * rank; i++)
    if ((paddings[i] = tw_tensor_get_integer (pads, i % 2 * rank + rank - 1 - i / 2)) != 0)
      count = MAX (count, i / 2 * 2 + 2);
  if (mirrors && (rank < 3 || rank > 5 || count > 2 * (rank - 2)))
    return tw_torch_writer_set_unsupported_error (torch, NULL);
  if (mirrors)
    option = tw_attr_is (torch->ir_node->attrs, "mode", "edge") ? ", mode=\"replicate\"" : ", mode=\"reflect\"";
  else if (tw_torch_writer_get_operand (torch, 2) != NULL && tw_torch_writer_require_constant (torch, 2) != NULL)
    option = tw_python_writer_format (
        python, ", value=%s",
        tw_python_writer_format_element (python, tw_torch_writer_get_operand (torch, 2)->value, 0));
  return tw_python_writer_format (python, "F.pad(%s, %s%s)", tw_torch_writer_get_tensor_expression (torch, 0),
                                  tw_python_writer_format_tuple (python, count, paddings), option);
}

/* PyTorch's slices require a positive step. */
static const char *
write_slice (TwTorchWriter *torch, const char *text)
{
  const TwSliceSpec full_range = { TW_SLICE_RANGE, .step = 1 };
  const TwTensor *slice_inputs[4];
  g_autoptr (GArray) slices = g_array_new (FALSE, FALSE, sizeof (TwSliceSpec));

  for (int i = 0; i < 4; i++)
    slice_inputs[i] = tw_torch_writer_get_operand (torch, i + 1)->value;
  for (int axis = 0; axis < TW_MAX_RANK; axis++)
    g_array_append_val (slices, full_range);
  for (int64_t i = 0; i < slice_inputs[0]->size; i++)
    {
      const int64_t start = tw_tensor_get_integer (slice_inputs[0], i);
      const int64_t end = tw_tensor_get_integer (slice_inputs[1], i);
      const int64_t step = tw_tensor_get_integer (slice_inputs[3], i);

      if (step < 0)
        return tw_torch_writer_set_unsupported_error (torch, "StridedSlice(strides<0)");
      g_array_index (slices, TwSliceSpec, tw_tensor_get_integer (slice_inputs[2], i)) =
          (TwSliceSpec) { TW_SLICE_RANGE, start != 0, end != INT64_MAX, start, end, step };
    }
  return tw_python_writer_format (&torch->python, "%s%s", tw_torch_writer_get_tensor_expression (torch, 0),
                                  tw_python_writer_format_subscript (&torch->python, slices));
}

static const char *
write_gather (TwTorchWriter *torch, const char *text)
{
  TwPythonWriter *const python = &torch->python;
  const TwTensor *const indices = tw_torch_writer_get_operand (torch, 1)->value;
  const int64_t repeats = tw_node_is (torch->node, "GatherV2") ? tw_gather_count_repeats (torch->node) : 0;
  const char *const x = tw_torch_writer_get_tensor_expression (torch, 0);
  g_autoptr (GString) leading_slices = g_string_new (NULL);

  if (repeats > 0)
    return tw_python_writer_format (python, "%s.repeat_interleave(%lld, dim=%lld)", x, (long long) repeats,
                                    read_axis (torch));
  if (indices != NULL && indices->shape.rank == 0)
    return tw_python_writer_format (python, "%s.select(%lld, %s)", x, read_axis (torch),
                                    tw_python_writer_format_element (python, indices, 0));
  for (long long axis = 0; axis < read_axis (torch); axis++)
    g_string_append (leading_slices, ":, ");
  return tw_python_writer_format (python, "%s[%s%s]", x, leading_slices->str,
                                  tw_torch_writer_get_tensor_expression (torch, 1));
}

/* ZerosLike and OnesLike broadcast a scalar to another tensor's shape. */
static const char *
write_expand (TwTorchWriter *torch, const char *method)
{
  if (tw_node_is (torch->node, "OnesLike") || tw_node_is (torch->node, "ZerosLike"))
    return write_function (torch, "$0.expand($1)");
  return write_with_constant_vector (torch, method);
}

TwTorchRule
tw_torch_writer_find_elementwise_rule (const char *onnx_name)
{
  const TwElementwiseMapping *const mapping = tw_elementwise_map_find_by_onnx (onnx_name);

  if (mapping == NULL || mapping->torch == NULL)
    return (TwTorchRule) {};
  if (mapping->kind == TW_MAPPING_ACTIVATION)
    return (TwTorchRule) { mapping->onnx, tw_torch_writer_write_module, mapping->torch };
  return (TwTorchRule) { mapping->onnx, mapping->kind == TW_MAPPING_BINARY ? write_operator : write_function,
                         mapping->torch };
}

const TwTorchRule tw_torch_writer_ops[] = {
  { "Div", write_division, "$0 / $1" },
  { "MatMul", write_function, "$0 @ $1" },
  { "Where", write_function, "torch.where($0, $1, $2)" },
  { "Flatten", write_function, "torch.flatten($0, 1)" },
  { "Shape", write_function, "$0.shape" },
  { "Mod", write_remainder },
  { "Max", write_min_max, "max" },
  { "Min", write_min_max, "min" },
  { "Cast", write_cast },
  { "ReduceMax", write_reduction, "amax" },
  { "ReduceMean", write_reduction, "mean" },
  { "ReduceMin", write_reduction, "amin" },
  { "ReduceProd", write_reduction, "prod" },
  { "ReduceSum", write_reduction, "sum" },
  { "ArgMax", write_arg_reduction, "argmax" },
  { "ArgMin", write_arg_reduction, "argmin" },
  { "Reshape", write_with_constant_vector, "reshape" },
  { "Squeeze", write_with_constant_vector, "squeeze" },
  { "Tile", write_with_constant_vector, "repeat" },
  { "Expand", write_expand, "expand" },
  { "Unsqueeze", write_unsqueeze },
  { "Transpose", write_transpose },
  { "Concat", write_concat },
  { "Split", write_split },
  { "Pad", write_pad },
  { "Slice", write_slice },
  { "Gather", write_gather },
  {},
};
