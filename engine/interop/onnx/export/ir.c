/* Translates a frozen graph's layers to the ONNX IR, and tracks the layouts of each tensor. */
#include "engine/interop/onnx/export/ir.h"

#include "engine/core/tensor-elements.h"
#include "engine/interop/frozen/signature.h"
#include "engine/ops/data-movement.h"

static const int64_t to_channels_first[] = { 0, 3, 1, 2 };
static const int64_t to_channels_last[] = { 0, 2, 3, 1 };

/* The IR values for one tensor of the frozen graph. */
typedef struct
{
  TwDataFormat source_layout;
  const TwOnnxIrValue *values[2]; /* indexed by layout; NULL until requested */
} LayoutVariants;

static void
ir_value_free (gpointer operand)
{
  tw_tensor_unref (((TwOnnxIrValue *) operand)->value);
  g_free (operand);
}

static void
ir_node_free (gpointer data)
{
  TwOnnxIrNode *ir_node = data;

  json_decref (ir_node->attrs);
  g_ptr_array_unref (ir_node->inputs);
  g_ptr_array_unref (ir_node->outputs);
  g_free (ir_node);
}

void
tw_onnx_ir_free (TwOnnxIr *ir)
{
  g_array_unref (ir->layers);
  g_ptr_array_unref (ir->nodes);
  g_ptr_array_unref (ir->inputs);
  g_ptr_array_unref (ir->outputs);
  g_ptr_array_unref (ir->values);
  g_hash_table_unref (ir->layout_variants);
  g_string_chunk_free (ir->strings);
  g_clear_error (&ir->error);
  g_free (ir);
}

/* Returns a name scoped under the current layer. */
static const char *
make_scoped_name (TwOnnxIr *ir, const char *leaf)
{
  g_autofree char *name = g_strconcat (ir->layer != NULL ? ir->layer->name : "output", "/", leaf, NULL);

  return g_string_chunk_insert (ir->strings, name);
}

/* Returns the user-visible name of a frozen graph's tensor. */
static const char *
get_tensor_name (TwOnnxIr *ir, TwOutput output)
{
  const TwFrozenGraph *const frozen = ir->frozen;
  const TwNode *const original = tw_frozen_graph_get_original (frozen, output.node);
  const TwLoweredItem *const owner = tw_frozen_graph_get_owner (frozen, output.node);
  const TwFrozenLayer *const layer = ir->layer;

  if (owner == NULL)
    return output.node->name;

  const bool ends_layer = layer != NULL && output.node == layer->last && output.index == 0
                          && g_str_equal (layer->name, owner->item->name) && owner->result.index != TW_EFFECT;
  g_autofree char *name = tw_signature_describe_tensor (
                              frozen->lowering, ends_layer ? owner->result : tw_node_output (original, output.index))
                              .name;
  return g_string_chunk_insert (ir->strings, name);
}

/* Takes ownership of value, which may be NULL. */
static TwOnnxIrValue *
add_operand (TwOnnxIr *ir, const char *name, TwTensor *value)
{
  TwOnnxIrValue *const operand = g_new (TwOnnxIrValue, 1);

  *operand = (TwOnnxIrValue) { name, value };
  g_ptr_array_add (ir->values, operand);
  return operand;
}

/* Returns the error location for a callee, or NULL if an error is already set. */
static GError **
get_error_location (TwOnnxIr *ir)
{
  return ir->error == NULL ? &ir->error : NULL;
}

const TwOnnxIrNode *
tw_onnx_ir_add_node (TwOnnxIr *ir, const char *op, TwOnnxIrValueList inputs, json_t *attrs, int n_outputs)
{
  TwOnnxIrNode *const ir_node = g_new (TwOnnxIrNode, 1);

  *ir_node = (TwOnnxIrNode) { op,
                              make_scoped_name (ir, op),
                              ir->layer,
                              attrs != NULL ? attrs : json_object (),
                              g_ptr_array_new (),
                              g_ptr_array_new () };
  for (int i = 0; i < inputs.count; i++)
    g_ptr_array_add (ir_node->inputs, (gpointer) inputs.operands[i]);
  for (int i = 0; i < n_outputs; i++)
    g_ptr_array_add (ir_node->outputs, add_operand (ir, ir_node->name, NULL));
  g_ptr_array_add (ir->nodes, ir_node);
  return ir_node;
}

const TwOnnxIrValue *
tw_onnx_ir_add (TwOnnxIr *ir, const char *op, TwOnnxIrValueList inputs, json_t *attrs)
{
  return tw_onnx_ir_add_node (ir, op, inputs, attrs, 1)->outputs->pdata[0];
}

const TwOnnxIrValue *
tw_onnx_ir_add_scalar (TwOnnxIr *ir, TwDType dtype, double value)
{
  return add_operand (ir, make_scoped_name (ir, "number"),
                      tw_tensor_new_scalar (dtype, value, get_error_location (ir)));
}

const TwOnnxIrValue *
tw_onnx_ir_add_vector (TwOnnxIr *ir, TwDType dtype, int count, const int64_t *values)
{
  TwTensor *const vector = tw_tensor_new (dtype, TW_SHAPE (count), get_error_location (ir));

  for (int i = 0; vector != NULL && i < count; i++)
    tw_tensor_set_integer (vector, i, values[i]);
  return add_operand (ir, make_scoped_name (ir, "list"), vector);
}

json_t *
tw_json_from_integers (int count, const int64_t *values)
{
  json_t *array = json_array ();

  for (int i = 0; i < count; i++)
    json_array_append_new (array, json_integer (values[i]));
  return array;
}

int
tw_onnx_get_data_type (TwDType dtype)
{
  static const int data_types[TW_RESOURCE + 1] = { [TW_FLOAT32] = 1, [TW_UINT8] = 2, [TW_INT8] = 3, [TW_INT16] = 5,
                                                   [TW_INT32] = 6,   [TW_INT64] = 7, [TW_BOOL] = 9, [TW_FLOAT64] = 11 };

  return data_types[dtype];
}

const TwOnnxIrValue *
tw_onnx_ir_cast (TwOnnxIr *ir, const TwOnnxIrValue *operand, TwDType from, TwDType to)
{
  if (from == to)
    return operand;
  if (operand->value != NULL)
    return add_operand (ir, operand->name, tw_tensor_cast (operand->value, to, get_error_location (ir)));
  return tw_onnx_ir_add (ir, "Cast", TW_OPERANDS (operand), json_pack ("{si}", "to", tw_onnx_get_data_type (to)));
}

const TwOnnxIrValue *
tw_onnx_ir_get_index_input (TwOnnxIr *ir, TwOutput output)
{
  return tw_onnx_ir_cast (ir, tw_onnx_ir_get_input (ir, output, TW_FORMAT_NHWC), tw_output_get_info (output)->dtype,
                          TW_INT64);
}

static LayoutVariants *
find_variants (const TwOnnxIr *ir, TwOutput output)
{
  return g_hash_table_lookup (ir->layout_variants, tw_output_get_info (output));
}

static LayoutVariants *
register_tensor (TwOnnxIr *ir, TwOutput output, const TwOnnxIrValue *operand, TwDataFormat layout)
{
  LayoutVariants *const variants = g_new0 (LayoutVariants, 1);

  variants->source_layout = layout;
  variants->values[layout] = operand;
  g_hash_table_insert (ir->layout_variants, (gpointer) tw_output_get_info (output), variants);
  return variants;
}

/* Takes ownership of value, which is output's value, possibly transposed. */
static const TwOnnxIrValue *
add_constant (TwOnnxIr *ir, TwOutput output, TwTensor *value)
{
  const TwNode *const original = tw_frozen_graph_get_original (ir->frozen, output.node);
  TwOnnxIrValue *const operand = add_operand (ir, get_tensor_name (ir, output), value);

  operand->is_variable = original != NULL && tw_node_is (original, "Variable");
  operand->is_trainable = operand->is_variable && tw_attr_bool (original->attrs, "trainable");
  return operand;
}

static TwTensor *
transpose_tensor (const TwTensor *tensor, const TwShape *shape, const int64_t *axes, GError **error)
{
  TwCopyContext copy = { .output_shape = *shape };

  for (int axis = 0; axis < shape->rank; axis++)
    {
      copy.output_shape.dims[axis] = shape->dims[axes[axis]];
      copy.strides[axis] = tensor->size > 0 ? tw_copy_context_get_stride (shape, (int) axes[axis]) : 0;
    }

  TwTensor *transposed = tw_tensor_new (tensor->dtype, copy.output_shape, error);
  for (int64_t index = 0; transposed != NULL && index < transposed->size;)
    {
      const TwSourceRange row = tw_copy_context_find_strided_source (&copy, index);

      tw_copy_context_copy_row (transposed, index, tensor, row);
      index += row.length;
    }
  return transposed;
}

static const TwOnnxIrValue *
add_transpose (TwOnnxIr *ir, const TwOnnxIrValue *operand, int rank, const int64_t *axes)
{
  return tw_onnx_ir_add (ir, "Transpose", TW_OPERANDS (operand),
                         json_pack ("{so}", "perm", tw_json_from_integers (rank, axes)));
}

static const TwOnnxIrValue *
add_transposed_constant (TwOnnxIr *ir, TwOutput output, TwShape shape, const int64_t *axes)
{
  return add_constant (ir, output,
                       transpose_tensor (tw_output_get_constant (output), &shape, axes, get_error_location (ir)));
}

const TwOnnxIrValue *
tw_onnx_ir_get_transposed_input (TwOnnxIr *ir, TwOutput output, TwShape shape, const int64_t *axes)
{
  if (tw_output_get_constant (output) != NULL)
    return add_transposed_constant (ir, output, shape, axes);
  return add_transpose (ir, tw_onnx_ir_get_input (ir, output, TW_FORMAT_NHWC), shape.rank, axes);
}

/* Prepends dimensions of size 1, as broadcasting does. */
static TwShape
expand_to_rank_4 (const TwShape *shape)
{
  TwShape expanded = TW_SHAPE (1, 1, 1, 1);

  for (int axis = 0; axis < shape->rank; axis++)
    expanded.dims[4 - shape->rank + axis] = shape->dims[axis];
  return expanded;
}

const TwOnnxIrValue *
tw_onnx_ir_get_input (TwOnnxIr *ir, TwOutput output, TwDataFormat layout)
{
  const TwTensor *const value = tw_output_get_constant (output);
  LayoutVariants *variants = find_variants (ir, output);

  if (variants == NULL)
    variants = register_tensor (ir, output, add_constant (ir, output, tw_tensor_ref (value)), TW_FORMAT_NHWC);
  if (tw_output_get_static_shape (output)->rank == 0)
    return variants->values[TW_FORMAT_NHWC];
  if (variants->values[layout] == NULL && value != NULL)
    variants->values[layout] =
        add_transposed_constant (ir, output, expand_to_rank_4 (&value->shape), to_channels_first);
  else if (variants->values[layout] == NULL)
    variants->values[layout] = add_transpose (ir, variants->values[variants->source_layout], 4,
                                              layout == TW_FORMAT_NHWC ? to_channels_last : to_channels_first);
  return variants->values[layout];
}

TwDataFormat
tw_onnx_ir_get_layout (const TwOnnxIr *ir, TwOutput output)
{
  const LayoutVariants *const variants = find_variants (ir, output);

  return variants != NULL ? variants->source_layout : TW_FORMAT_NHWC;
}

TwDataFormat
tw_onnx_ir_select_layout (const TwOnnxIr *ir, TwInputs inputs)
{
  TwDataFormat layout = TW_FORMAT_NHWC;

  for (int i = 0; i < inputs.count; i++)
    {
      const int rank = tw_output_get_static_shape (inputs.outputs[i])->rank;

      if (rank != 0 && rank != 4 && (rank > 4 || tw_output_get_constant (inputs.outputs[i]) == NULL))
        return TW_FORMAT_NHWC;
      layout = MAX (layout, tw_onnx_ir_get_layout (ir, inputs.outputs[i]));
    }
  return layout;
}

int
tw_data_format_get_axis (TwDataFormat layout, int axis)
{
  return layout == TW_FORMAT_NHWC ? axis : (int) to_channels_last[axis];
}

void
tw_onnx_ir_set_output (TwOnnxIr *ir, int output, const TwOnnxIrValue *operand, TwDataFormat layout)
{
  const TwOutput layer_output = tw_node_output (ir->layer->last, output);
  const GPtrArray *const nodes = ir->nodes;
  TwOnnxIrNode *const last = nodes->len > 0 ? nodes->pdata[nodes->len - 1] : NULL;
  guint index = 0;

  register_tensor (ir, layer_output, operand, layout);
  if (last == NULL || last->layer != ir->layer || !g_ptr_array_find (last->outputs, operand, &index))
    return;
  last->name = ir->layer->name;
  ((TwOnnxIrValue *) last->outputs->pdata[index])->name = get_tensor_name (ir, layer_output);
}

static TwOnnxExportRule
find_rule (const TwNode *node)
{
  const TwOnnxExportRule *const tables[] = { tw_onnx_export_rules_nn, tw_onnx_export_rules_math,
                                             tw_onnx_export_rules_array };

  for (size_t i = 0; i < G_N_ELEMENTS (tables); i++)
    for (const TwOnnxExportRule *rule = tables[i]; rule->op != NULL; rule++)
      if (tw_node_is (node, rule->op))
        return *rule;
  return tw_onnx_ir_find_elementwise_rule (node->op->name);
}

static void
check_types (TwOnnxIr *ir, const TwNode *node)
{
  for (int i = 0; i < node->n_outputs; i++)
    if (tw_onnx_get_data_type (node->outputs[i].dtype) == 0)
      {
        g_autofree char *form = g_strdup_printf ("%s(%s)", node->op->name, tw_dtype_name (node->outputs[i].dtype));

        tw_set_unsupported_op_error (&ir->error, node, form, ir->target);
      }
}

/* A rule may produce only the outputs of a node that inference needs. */
static void
check_translated (TwOnnxIr *ir, TwOutput output)
{
  if (tw_output_get_constant (output) == NULL && find_variants (ir, output) == NULL)
    {
      g_autofree char *form = g_strdup_printf ("%s:%d", output.node->op->name, output.index);

      tw_set_unsupported_op_error (&ir->error, output.node, form, ir->target);
    }
}

static void
translate_layer (TwOnnxIr *ir, const TwFrozenLayer *layer)
{
  const TwNode *const node = layer->node;
  const TwOnnxExportRule rule = find_rule (node);

  ir->layer = layer;
  check_translated (ir, layer->input);
  for (int i = 1; i < node->n_inputs; i++)
    check_translated (ir, node->inputs[i]);
  if (rule.op == NULL)
    tw_set_unsupported_op_error (&ir->error, node, NULL, ir->target);
  else if (ir->error == NULL)
    rule.translate (ir, node, &rule);
  ir->layer = NULL;
}

TwOnnxIr *
tw_onnx_ir_new (const TwFrozenGraph *frozen, const char *target, GError **error)
{
  g_autoptr (TwOnnxIr) ir = g_new (TwOnnxIr, 1);

  *ir = (TwOnnxIr) {
    .frozen = frozen,
    .target = target,
    .layers = tw_frozen_list_layers (frozen),
    .nodes = g_ptr_array_new_with_free_func (ir_node_free),
    .inputs = g_ptr_array_new (),
    .outputs = g_ptr_array_new (),
    .layout_variants = g_hash_table_new_full (NULL, NULL, NULL, g_free),
    .values = g_ptr_array_new_with_free_func (ir_value_free),
    .strings = g_string_chunk_new (4096),
  };
  for (guint i = 0; i < frozen->nodes->len; i++)
    check_types (ir, frozen->nodes->pdata[i]);
  for (guint i = 0; i < frozen->inputs->len; i++)
    {
      const TwSignatureTensor *const tensor = &g_array_index (frozen->inputs, TwSignatureTensor, i);

      g_ptr_array_add (ir->inputs, add_operand (ir, tensor->name, NULL));
      register_tensor (ir, tensor->output, ir->inputs->pdata[i], TW_FORMAT_NHWC);
    }
  for (guint i = 0; i < ir->layers->len && ir->error == NULL; i++)
    translate_layer (ir, &g_array_index (ir->layers, TwFrozenLayer, i));
  for (guint i = 0; i < frozen->outputs->len; i++)
    {
      const TwOutput output = g_array_index (frozen->outputs, TwSignatureTensor, i).output;

      check_translated (ir, output);
      if (ir->error == NULL)
        g_ptr_array_add (ir->outputs, (gpointer) tw_onnx_ir_get_input (ir, output, TW_FORMAT_NHWC));
    }
  if (ir->error == NULL)
    return g_steal_pointer (&ir);
  g_propagate_error (error, g_steal_pointer (&ir->error));
  return NULL;
}
