/* Keras export rules for arithmetic and array ops: a layer where Keras has one, else keras.ops. */
#include "engine/core/tensor-elements.h"
#include "engine/interop/keras/keras.h"
#include "engine/interop/mapping/elementwise-map.h"

static const char *
write_formula (TwKerasWriter *keras, const TwNode *node, const char *formula)
{
  const char *operands[3] = {};

  for (int i = 0; i < MIN (node->n_inputs, 3); i++)
    operands[i] = tw_keras_writer_get_expression (keras, node->inputs[i]);
  return tw_python_writer_substitute (&keras->python, formula, operands);
}

static const char *
format_inputs (TwKerasWriter *keras, TwInputs inputs, const char *separator)
{
  g_autoptr (GString) text = g_string_new (NULL);

  for (int i = 0; i < inputs.count; i++)
    g_string_append_printf (text, "%s%s", i > 0 ? separator : "",
                            tw_keras_writer_get_expression (keras, inputs.outputs[i]));
  return tw_python_writer_format (&keras->python, "%s", text->str);
}

/* Whether inputs are float batches from earlier layers, as Keras's merge layers require. */
static bool
are_merge_layer_inputs (TwInputs inputs, bool requires_equal_shapes)
{
  const TwShape *const first = tw_output_get_static_shape (inputs.outputs[0]);

  for (int i = 0; i < inputs.count; i++)
    if (tw_output_get_constant (inputs.outputs[i]) != NULL
        || tw_output_get_info (inputs.outputs[i])->dtype != TW_FLOAT32
        || (requires_equal_shapes && !tw_shape_equal (first, tw_output_get_static_shape (inputs.outputs[i]))))
      return false;
  return inputs.count > 1 && first->rank >= 2;
}

static const char *
write_merge_layer (TwKerasWriter *keras, const char *kind, const char *arguments, TwInputs inputs)
{
  return tw_keras_writer_call_layer (
      keras, kind, arguments, tw_python_writer_format (&keras->python, "[%s]", format_inputs (keras, inputs, ", ")));
}

/* A NumPy array on the left of an operator would try to convert the tensor on its right to an array. */
static const char *
write_arithmetic (TwKerasWriter *keras, const TwNode *node, const char *operator_text)
{
  TwPythonWriter *const python = &keras->python;
  const TwInputs inputs = { node->n_inputs, node->inputs };
  const char *const function = operator_text[1] == '+'   ? "add"
                               : operator_text[1] == '-' ? "subtract"
                               : operator_text[1] == '*' ? "multiply"
                                                         : "divide";
  const TwTensor *const left = tw_output_get_constant (node->inputs[0]);

  if (operator_text[1] == '/' && node->outputs[0].dtype != TW_FLOAT32)
    return tw_keras_writer_set_unsupported_error (
        keras, tw_python_writer_format (python, "Div(%s)", tw_dtype_name (node->outputs[0].dtype)));
  if (operator_text[1] == '+' && are_merge_layer_inputs (inputs, true))
    return write_merge_layer (keras, "Add", "", inputs);
  if (left == NULL || (left->shape.rank == 0 && inputs.count == 2))
    return format_inputs (keras, inputs, operator_text);

  const char *result = tw_keras_writer_get_expression (keras, node->inputs[0]);
  for (int i = 1; i < inputs.count; i++)
    result = tw_python_writer_format (python, "ops.%s(%s, %s)", function, result,
                                      tw_keras_writer_get_expression (keras, node->inputs[i]));
  return result;
}

static const char *
write_clip (TwKerasWriter *keras, const TwNode *node, const char *formula)
{
  const bool is_relu = tw_node_has_constant_bounds (node) && node->outputs[0].dtype == TW_FLOAT32
                       && tw_tensor_get_real (tw_output_get_constant (node->inputs[1]), 0) == 0;

  if (!is_relu)
    return write_formula (keras, node, tw_node_has_constant_bounds (node) ? "ops.clip($0, $1, $2)" : formula);
  return tw_keras_writer_call_layer (
      keras, "ReLU",
      tw_python_writer_format (&keras->python, "max_value=%s", tw_keras_writer_get_expression (keras, node->inputs[2])),
      NULL);
}

static const char *
write_cast (TwKerasWriter *keras, const TwNode *node, const char *text)
{
  return write_formula (
      keras, node,
      tw_python_writer_format (&keras->python, "ops.cast($0, \"%s\")", tw_dtype_name (node->outputs[0].dtype)));
}

/* Returns the non-negative axes listed by input, stored as a shape's dims. The rank is TW_UNKNOWN after an error. */
static TwShape
read_axes (TwKerasWriter *keras, const TwNode *node, int input, int rank)
{
  TwShape axis_vector = TW_SHAPE_SCALAR;
  unsigned int axes = 0;

  if (!tw_node_get_axes (node, input, rank, &axes, keras->python.target, &keras->python.error))
    return TW_SHAPE_UNKNOWN;
  for (int axis = 0; axis < rank; axis++)
    if (axes >> axis & 1)
      axis_vector.dims[axis_vector.rank++] = axis;
  return axis_vector;
}

static int
read_axis (TwKerasWriter *keras, const TwNode *node, int input, const TwShape *shape)
{
  return (int) read_axes (keras, node, input, shape->rank).dims[0];
}

static const char *
write_reduction (TwKerasWriter *keras, const TwNode *node, const char *function)
{
  TwPythonWriter *const python = &keras->python;
  const int rank = tw_output_get_static_shape (node->inputs[0])->rank;
  const TwShape axes = read_axes (keras, node, 1, rank);
  const char *const keepdims_option = tw_attr_bool (node->attrs, "keep_dims") ? ", keepdims=True" : "";
  const bool has_floats = node->outputs[0].dtype == TW_FLOAT32;

  if (axes.rank == TW_UNKNOWN || (!has_floats && tw_node_is (node, "Mean")))
    return tw_keras_writer_set_unsupported_error (keras, NULL);
  if (axes.rank == 0)
    return tw_keras_writer_get_expression (keras, node->inputs[0]);
  if (has_floats && rank == 4 && tw_shape_equal (&axes, &TW_SHAPE (1, 2))
      && (tw_node_is (node, "Mean") || tw_node_is (node, "Max")))
    return tw_keras_writer_call_layer (
        keras, tw_node_is (node, "Max") ? "GlobalMaxPooling2D" : "GlobalAveragePooling2D", keepdims_option, NULL);
  return tw_python_writer_format (python, "ops.%s(%s, axis=%s%s)", function,
                                  tw_keras_writer_get_expression (keras, node->inputs[0]),
                                  tw_python_writer_format_tuple (python, axes.rank, axes.dims), keepdims_option);
}

static const char *
write_arg_reduction (TwKerasWriter *keras, const TwNode *node, const char *function)
{
  return tw_python_writer_format (&keras->python, "ops.%s(%s, axis=%d)", function,
                                  tw_keras_writer_get_expression (keras, node->inputs[0]),
                                  read_axis (keras, node, 1, tw_output_get_static_shape (node->inputs[0])));
}

/* For an op whose second input is a constant vector. */
static const char *
write_with_constant_vector (TwKerasWriter *keras, const TwNode *node, const char *function)
{
  TwPythonWriter *const python = &keras->python;
  const TwTensor *const vector = tw_require_constant (&python->error, node, 1, python->target);

  if (vector == NULL)
    return NULL;
  return tw_python_writer_format (python, "ops.%s(%s, %s)", function,
                                  tw_keras_writer_get_expression (keras, node->inputs[0]),
                                  tw_node_is (node, "ExpandDims") ? tw_python_writer_format_element (python, vector, 0)
                                                                  : tw_python_writer_format_vector (python, vector));
}

static const char *
write_reshape (TwKerasWriter *keras, const TwNode *node, const char *function)
{
  TwPythonWriter *const python = &keras->python;
  const TwShape *const shape = &node->outputs[0].shape;

  if (tw_reshape_preserves_batch (node) && shape->rank >= 2 && tw_output_get_static_shape (node->inputs[0])->rank >= 2)
    return shape->rank == 2
               ? tw_keras_writer_call_layer (keras, "Flatten", "", NULL)
               : tw_keras_writer_call_layer (
                     keras, "Reshape", tw_python_writer_format_tuple (python, shape->rank - 1, shape->dims + 1), NULL);
  if (!tw_node_is (node, "Squeeze"))
    return write_with_constant_vector (keras, node, function);

  TwShape axes = { MIN (tw_attr_length (node->attrs, "squeeze_dims"), TW_MAX_RANK) };
  for (int i = 0; i < axes.rank; i++)
    axes.dims[i] = tw_attr_int_at (node->attrs, "squeeze_dims", i);
  return tw_python_writer_format (
      python, "ops.squeeze(%s, %s)", tw_keras_writer_get_expression (keras, node->inputs[0]),
      axes.rank > 0 ? tw_python_writer_format_tuple (python, axes.rank, axes.dims) : "None");
}

static const char *
write_concat (TwKerasWriter *keras, const TwNode *node, const char *text)
{
  const bool axis_is_last = tw_node_is (node, "ConcatV2");
  const TwInputs values = { node->n_inputs - 1, node->inputs + !axis_is_last };
  const int axis = read_axis (keras, node, axis_is_last ? values.count : 0, &node->outputs[0].shape);
  const char *const option = tw_python_writer_format (&keras->python, "axis=%d", axis);

  if (axis > 0 && are_merge_layer_inputs (values, false))
    return write_merge_layer (keras, "Concatenate", axis == node->outputs[0].shape.rank - 1 ? "" : option, values);
  return tw_python_writer_format (&keras->python, "ops.concatenate([%s], %s)", format_inputs (keras, values, ", "),
                                  option);
}

static const char *
write_stack (TwKerasWriter *keras, const TwNode *node, const char *function)
{
  const char *const inputs = format_inputs (keras, (TwInputs) { node->n_inputs, node->inputs }, ", ");

  return tw_python_writer_format (&keras->python,
                                  tw_node_is (node, "Pack") ? "ops.%s([%s], axis=%lld)" : "ops.%s(%s, axis=%lld)",
                                  function, inputs, (long long) tw_attr_int (node->attrs, "axis"));
}

/* Keras expects split indices, not the output sizes. */
static const char *
write_split (TwKerasWriter *keras, const TwNode *node, const char *text)
{
  const bool is_even = tw_node_is (node, "Split");
  const TwOutput input = node->inputs[is_even ? 1 : 0];
  const int axis = read_axis (keras, node, is_even ? 0 : 2, tw_output_get_static_shape (input));
  g_autofree int64_t *split_indices = g_new0 (int64_t, (guint) node->n_outputs + 1);

  for (int i = 0; i < node->n_outputs; i++)
    {
      if (tw_shape_dim (&node->outputs[i].shape, axis) == TW_UNKNOWN)
        return tw_keras_writer_set_dynamic_shape_error (keras);
      split_indices[i + 1] = split_indices[i] + node->outputs[i].shape.dims[axis];
    }
  return tw_python_writer_format (
      &keras->python, "ops.split(%s, %s, axis=%d)", tw_keras_writer_get_expression (keras, input),
      node->n_outputs > 1 ? tw_python_writer_format_tuple (&keras->python, node->n_outputs - 1, split_indices + 1)
                          : "1",
      axis);
}

static const char *
format_paddings (TwPythonWriter *python, const TwTensor *paddings, int64_t first, int64_t end)
{
  g_autoptr (GString) text = g_string_new (NULL);

  for (int64_t axis = first; axis < end; axis++)
    g_string_append_printf (text, "%s(%s, %s)", axis > first ? ", " : "",
                            tw_python_writer_format_element (python, paddings, 2 * axis),
                            tw_python_writer_format_element (python, paddings, 2 * axis + 1));
  return tw_python_writer_format (python, end - first == 1 ? "(%s,)" : "(%s)", text->str);
}

static bool
pads_only_spatial_axes (const TwTensor *paddings)
{
  return paddings->size == 8 && tw_tensor_get_integer (paddings, 0) + tw_tensor_get_integer (paddings, 1) == 0
         && tw_tensor_get_integer (paddings, 6) + tw_tensor_get_integer (paddings, 7) == 0;
}

static const char *
write_pad (TwKerasWriter *keras, const TwNode *node, const char *text)
{
  TwPythonWriter *const python = &keras->python;
  const TwTensor *const paddings = tw_require_constant (&python->error, node, 1, python->target);
  const TwTensor *const pad_value =
      node->n_inputs > 2 ? tw_require_constant (&python->error, node, 2, python->target) : NULL;
  const char *option = "";

  if (python->error != NULL)
    return NULL;
  if (tw_node_is (node, "MirrorPad"))
    option = tw_attr_is (node->attrs, "mode", "REFLECT") ? ", mode=\"reflect\"" : ", mode=\"symmetric\"";
  else if (pad_value != NULL && tw_tensor_get_real (pad_value, 0) != 0)
    option = tw_python_writer_format (python, ", constant_values=%s",
                                      tw_python_writer_format_element (python, pad_value, 0));
  else if (pads_only_spatial_axes (paddings))
    return tw_keras_writer_call_layer (keras, "ZeroPadding2D", format_paddings (python, paddings, 1, 3), NULL);
  return tw_python_writer_format (python, "ops.pad(%s, %s%s)", tw_keras_writer_get_expression (keras, node->inputs[0]),
                                  format_paddings (python, paddings, 0, paddings->size / 2), option);
}

static const char *
write_slice (TwKerasWriter *keras, const TwNode *node, const char *text)
{
  TwPythonWriter *const python = &keras->python;
  g_autoptr (GArray) slices = tw_node_list_slices (node, python->target, &python->error);

  if (slices == NULL)
    return NULL;
  return tw_python_writer_format (python, "%s%s", tw_keras_writer_get_expression (keras, node->inputs[0]),
                                  tw_python_writer_format_subscript (python, slices));
}

static const char *
write_gather (TwKerasWriter *keras, const TwNode *node, const char *text)
{
  TwPythonWriter *const python = &keras->python;
  const int axis = node->n_inputs > 2 ? read_axis (keras, node, 2, tw_output_get_static_shape (node->inputs[0])) : 0;
  const int64_t repeats = tw_gather_count_repeats (node);
  const char *const x = tw_keras_writer_get_expression (keras, node->inputs[0]);

  if (tw_attr_int (node->attrs, "batch_dims") != 0)
    return tw_keras_writer_set_unsupported_error (keras, "Gather(batch_dims)");
  if (repeats > 0)
    return tw_python_writer_format (python, "ops.repeat(%s, %lld, axis=%d)", x, (long long) repeats, axis);
  return tw_python_writer_format (python, "ops.take(%s, %s, axis=%d)", x,
                                  tw_keras_writer_get_expression (keras, node->inputs[1]), axis);
}

TwKerasRule
tw_keras_writer_find_elementwise_rule (const char *op_name)
{
  const TwElementwiseMapping *const mapping = tw_elementwise_map_find_by_op (op_name);

  if (mapping == NULL || mapping->keras == NULL)
    return (TwKerasRule) {};
  return (TwKerasRule) { mapping->op,
                         mapping->kind == TW_MAPPING_ACTIVATION ? tw_keras_writer_write_activation : write_formula,
                         mapping->keras };
}

const TwKerasRule tw_keras_writer_ops[] = {
  { "Add", write_arithmetic, " + " },
  { "AddN", write_arithmetic, " + " },
  { "BiasAdd", write_arithmetic, " + " },
  { "Sub", write_arithmetic, " - " },
  { "Mul", write_arithmetic, " * " },
  { "RealDiv", write_arithmetic, " / " },
  { "EnsureShape", write_formula, "$0" },
  { "OnesLike", write_formula, "ops.ones_like($0)" },
  { "SelectV2", write_formula, "ops.where($0, $1, $2)" },
  { "ZerosLike", write_formula, "ops.zeros_like($0)" },
  { "ClipByValue", write_clip, "ops.maximum(ops.minimum($0, $2), $1)" },
  { "Cast", write_cast },
  { "Max", write_reduction, "max" },
  { "Mean", write_reduction, "mean" },
  { "Min", write_reduction, "min" },
  { "Prod", write_reduction, "prod" },
  { "Sum", write_reduction, "sum" },
  { "ArgMax", write_arg_reduction, "argmax" },
  { "ArgMin", write_arg_reduction, "argmin" },
  { "Reshape", write_reshape, "reshape" },
  { "ExpandDims", write_reshape, "expand_dims" },
  { "Squeeze", write_reshape },
  { "BroadcastTo", write_with_constant_vector, "broadcast_to" },
  { "Tile", write_with_constant_vector, "tile" },
  { "Transpose", write_with_constant_vector, "transpose" },
  { "Concat", write_concat },
  { "ConcatV2", write_concat },
  { "Pack", write_stack, "stack" },
  { "Unpack", write_stack, "unstack" },
  { "Split", write_split },
  { "SplitV", write_split },
  { "Pad", write_pad },
  { "PadV2", write_pad },
  { "MirrorPad", write_pad },
  { "Slice", write_slice },
  { "StridedSlice", write_slice },
  { "Gather", write_gather },
  { "GatherV2", write_gather },
  {},
};
