/* Adds the ops for an ONNX node, and constant-folds those whose inputs are known. */
#include "engine/interop/onnx/ops/lowering-context.h"

#include "engine/core/keyword-arguments.h"
#include "engine/core/tensor-literal.h"
#include "engine/graph/op-context.h"

/* Larger results are computed at run time, so that lowering stays fast. */
constexpr int MAX_FOLDED_ELEMENTS = 65536;

TwOnnxValue
tw_onnx_set_unsupported_error (TwOnnxNode *node, const char *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  g_autofree char *form = g_strdup_vprintf (format, arguments);
  va_end (arguments);
  if (node->builder->error == NULL)
    node->unsupported_form = g_strdup_printf ("%s(%s)", node->op->name, form);
  return (TwOnnxValue) { tw_builder_fail (node->builder, TW_ERROR_UNIMPLEMENTED, "%s", form) };
}

void
tw_onnx_set_attr_error (TwOnnxNode *node, const char *name)
{
  tw_builder_fail (node->builder, TW_ERROR_INVALID_ARGUMENT,
                   _ ("The attribute “%s” of %s is incompatible with its input."), name,
                   node->layer_context->item->name);
}

static bool
is_foldable_size (const TwValueInfo *info)
{
  return tw_shape_is_known (&info->shape) && tw_shape_size (&info->shape) <= MAX_FOLDED_ELEMENTS;
}

/* Returns NULL if the op cannot be folded, or if it fails: the main graph has the node names for the error message. */
static TwTensor *
try_fold (TwOnnxNode *node, const char *op, TwInputs inputs, json_t *attrs)
{
  for (int i = 0; i < inputs.count; i++)
    if (tw_onnx_get_info (inputs.outputs[i])->value == NULL)
      return NULL;

  g_autofree TwOutput *constants = g_new (TwOutput, (guint) inputs.count);
  g_autofree TwValueInfo *in = g_new (TwValueInfo, (guint) inputs.count);
  for (int i = 0; i < inputs.count; i++)
    {
      in[i] = *tw_output_get_info (inputs.outputs[i]);
      constants[i] = tw_onnx_add_constant (node, in[i].value);
    }

  const TwNode *const folded_node =
      tw_build_named (&node->constant_builder, NULL, op, (TwInputs) { inputs.count, constants }, json_incref (attrs))
          .node;
  if (!tw_builder_finish (&node->constant_builder, NULL) || folded_node->n_outputs != 1
      || !is_foldable_size (&folded_node->outputs[0]))
    return NULL;

  TwValueInfo out = {};
  TwOpContext context = {
    folded_node,     folded_node->attrs, tw_node_get_dtype (folded_node), inputs.count, in, 1, &out,
    .running = true, .threads = 1
  };
  TwTensor *result =
      tw_op_context_infer (&context) && tw_op_context_compute (&context, NULL) ? tw_tensor_ref (out.value) : NULL;
  tw_value_info_clear (&out);
  return result;
}

TwOutput
tw_onnx_add_json (TwOnnxNode *node, const char *op, TwInputs inputs, json_t *attrs)
{
  g_autoptr (json_t) owned = attrs;

  if (node->builder->error != NULL)
    return TW_NO_OUTPUT;

  g_autoptr (TwTensor) folded = try_fold (node, op, inputs, attrs);
  if (folded != NULL)
    return tw_onnx_add_constant (node, folded);

  g_autofree TwOutput *materialized = g_new (TwOutput, (guint) inputs.count);
  for (int i = 0; i < inputs.count; i++)
    materialized[i] =
        tw_onnx_materialize (node, inputs.outputs[i], tw_op_get_input_port (tw_op_find (op), i, inputs.count)->name);
  return tw_build_named (node->builder, NULL, op, (TwInputs) { inputs.count, materialized }, g_steal_pointer (&owned));
}

TwOutput
tw_onnx_add_with (TwOnnxNode *node, const char *op, TwInputs inputs, const char *keywords, ...)
{
  va_list arguments;

  va_start (arguments, keywords);
  g_autofree char *text = g_strdup_vprintf (keywords, arguments);
  va_end (arguments);
  return tw_onnx_add_json (node, op, inputs, tw_keywords_parse (text, NULL));
}

TwOutput
tw_onnx_materialize (TwOnnxNode *node, TwOutput value, const char *name)
{
  if (value.node == NULL || value.node->graph == node->builder->graph)
    return value;
  return tw_build_constant (node->builder, name, tw_output_get_info (value)->value);
}

/* Returns the error location for a callee, or NULL if an error is already set. */
static GError **
get_error_location (TwOnnxNode *node)
{
  return node->builder->error == NULL ? &node->builder->error : NULL;
}

TwOutput
tw_onnx_add_constant (TwOnnxNode *node, const TwTensor *value)
{
  const TwOutput constant = value != NULL ? tw_build_constant (&node->constant_builder, NULL, value) : TW_NO_OUTPUT;

  (void) tw_builder_finish (&node->constant_builder, get_error_location (node));
  return constant;
}

TwOutput
tw_onnx_add_literal (TwOnnxNode *node, const json_t *literal)
{
  g_autoptr (TwTensor) value = tw_tensor_from_json (literal, TW_DTYPE_UNKNOWN, get_error_location (node));

  return tw_onnx_add_constant (node, value);
}

TwOutput
tw_onnx_add_scalar_like (TwOnnxNode *node, TwOutput like, double value)
{
  const TwDType dtype = tw_onnx_get_info (like)->dtype;
  g_autoptr (TwTensor) number = tw_tensor_new_scalar (tw_dtype_in (dtype, TW_NUMBERS | TW_BOOLS) ? dtype : TW_FLOAT32,
                                                      value, get_error_location (node));

  return tw_onnx_add_constant (node, number);
}

TwOutput
tw_onnx_add_integer (TwOnnxNode *node, int64_t value)
{
  g_autoptr (TwTensor) number = tw_tensor_new_from_data (TW_INT64, TW_SHAPE_SCALAR, &value, get_error_location (node));

  return tw_onnx_add_constant (node, number);
}

TwOutput
tw_onnx_add_vector (TwOnnxNode *node, int count, const int64_t *values)
{
  g_autoptr (TwTensor) vector = tw_tensor_new_from_data (TW_INT64, TW_SHAPE (count), values, get_error_location (node));

  return tw_onnx_add_constant (node, vector);
}

TwOutput
tw_onnx_add_range (TwOnnxNode *node, int64_t first, TwOutput end)
{
  return tw_onnx_add (node, "Range", tw_onnx_add_integer (node, first), end, tw_onnx_add_integer (node, 1));
}

TwOutput
tw_onnx_apply_scalar (TwOnnxNode *node, const char *op, TwOutput x, double number)
{
  return tw_onnx_add (node, op, x, tw_onnx_add_scalar_like (node, x, number));
}

TwOutput
tw_onnx_cast (TwOnnxNode *node, TwOutput x, TwDType dtype)
{
  if (tw_onnx_get_info (x)->dtype == dtype)
    return x;
  return tw_onnx_add_with (node, "Cast", TW_INPUTS (x), "DstT=%s", tw_dtype_name (dtype));
}

TwOutput
tw_onnx_gather (TwOnnxNode *node, TwOutput x, TwOutput indices, int axis)
{
  return tw_onnx_add (node, "GatherV2", x, indices, tw_onnx_add_integer (node, axis));
}

TwOutput
tw_onnx_concat (TwOnnxNode *node, TwOutput vector, TwOutput suffix)
{
  return tw_onnx_add (node, "ConcatV2", vector, suffix, tw_onnx_add_integer (node, 0));
}

TwOutput
tw_onnx_to_scalar (TwOnnxNode *node, TwOutput x)
{
  return tw_onnx_get_info (x)->shape.rank == 0
             ? x
             : tw_onnx_add (node, "Reshape", x, tw_onnx_add_vector (node, 0, &(int64_t) {}));
}

TwOutput
tw_onnx_append_axes (TwOnnxNode *node, TwOutput x, int count)
{
  for (int i = 0; i < count; i++)
    x = tw_onnx_add (node, "ExpandDims", x, tw_onnx_add_integer (node, -1));
  return x;
}

const TwValueInfo *
tw_onnx_get_info (TwOutput x)
{
  static const TwValueInfo unknown_info = { TW_FLOAT32, { TW_UNKNOWN } };

  return x.node != NULL ? tw_output_get_info (x) : &unknown_info;
}

bool
tw_onnx_equals_scalar (TwOutput x, double number)
{
  const TwTensor *const value = tw_onnx_get_info (x)->value;
  bool same = value != NULL && tw_dtype_in (value->dtype, TW_REALS | TW_BOOLS);

  for (int64_t i = 0; same && i < value->size; i++)
    same = tw_tensor_get_real (value, i) == number;
  return same;
}

bool
tw_onnx_is_provided (TwOnnxValue value)
{
  return value.output.node != NULL && tw_shape_size (&tw_output_get_info (value.output)->shape) != 0;
}

int
tw_onnx_require_rank (TwOnnxNode *node, TwOutput x)
{
  const int rank = tw_onnx_get_info (x)->shape.rank;

  if (rank == TW_UNKNOWN)
    tw_onnx_set_unsupported_error (node, "rank=?");
  return MAX (rank, 0);
}

TwOutput
tw_onnx_get_shape (TwOnnxNode *node, TwOutput x)
{
  const TwShape *const shape = &tw_onnx_get_info (x)->shape;

  if (tw_shape_is_known (shape))
    return tw_onnx_add_vector (node, shape->rank, shape->dims);
  return tw_onnx_add_with (node, "Shape", TW_INPUTS (x), "out_type=int64");
}

TwOutput
tw_onnx_get_dim (TwOnnxNode *node, TwOutput x, int axis)
{
  const TwShape *const shape = &tw_onnx_get_info (x)->shape;

  if (axis < shape->rank && shape->dims[axis] != TW_UNKNOWN)
    return tw_onnx_add_integer (node, shape->dims[axis]);
  return tw_onnx_gather (node, tw_onnx_get_shape (node, x), tw_onnx_add_integer (node, axis), 0);
}
