/* Lowers an imported ONNX item: reads its operands, calls its op's build function, and names its tensors. */
#include "engine/interop/onnx/ops/lowering-context.h"
#include "engine/lowering/unsupported-op.h"

static const json_t *
get_attr_entry (const TwOnnxNode *node, const char *list, int index)
{
  return json_array_get (json_object_get (node->layer_context->item->attrs, list), index);
}

static bool
has_rank_4 (TwOutput output)
{
  return output.index != TW_EFFECT && tw_onnx_get_info (output)->shape.rank == 4;
}

/* An item inserted by the user preserves the layout of its first input. One that creates feature maps produces NHWC. */
static TwDataLayout
get_edge_layout (const TwLowering *lowering, TwEdge edge)
{
  for (TwDataLayout layout = TW_DATA_LAYOUT_NATIVE;; layout = TW_DATA_LAYOUT_NHWC)
    {
      const TwLoweredItem *const source = tw_lowering_get_item (lowering, edge.source);

      if (source == NULL || !has_rank_4 (tw_lowered_item_get_output (source, edge.output)))
        return layout;
      if (source->imported_tensors != NULL)
        return g_array_index (source->imported_tensors, TwImportedTensor, edge.output).layout;
      edge = tw_item_get_input (source->item, 0);
    }
}

/* The initializers are for training from scratch. The file's values are stored with the model. */
static TwOnnxValue
add_weights (TwOnnxNode *node, int input, const json_t *operand)
{
  static const double one = 1;
  const char *const name = input < TW_ONNX_MAX_PORTS ? node->op->weights[input] : NULL;
  TwVariableSpec spec = { name, tw_attr_dtype (operand, "dtype"), .initializer = tw_initialize_filled };

  if (name == NULL || !tw_json_to_shape (json_object_get (operand, "shape"), &spec.shape)
      || !tw_shape_is_known (&spec.shape) || !tw_dtype_in (spec.dtype, TW_FLOATS))
    return (TwOnnxValue) { tw_builder_fail (node->builder, TW_ERROR_DATA_LOSS, _ ("The weights of %s are corrupt."),
                                            node->layer_context->item->name) };

  const TwDataLayout layout = tw_onnx_get_weights_layout (node->op, input, spec.shape.rank);
  const bool is_statistic = g_strv_contains (TW_NAMES ("mean", "variance"), name);
  spec.shape = tw_data_layout_shape_to_internal (layout, &spec.shape);
  spec.trainable = tw_attr_bool (node->attrs, "trainable") && !is_statistic;
  if (g_str_equal (name, "kernel"))
    spec.initializer = tw_initialize_glorot;
  else if (g_strv_contains (TW_NAMES ("scale", "variance"), name))
    spec.data = &one;

  const TwOutput variable = tw_layer_context_add_variable (node->layer_context, &spec);
  if (variable.node != NULL && !spec.trainable && !is_statistic)
    g_hash_table_add (node->layer_context->lowering->frozen, (gpointer) variable.node);
  return (TwOnnxValue) { variable, layout };
}

static TwOnnxValue
consume_edge (const TwOnnxNode *node, int *next)
{
  const TwLayerContext *const layer_context = node->layer_context;
  const int edge = (*next)++;

  if (edge >= layer_context->inputs.count)
    return (TwOnnxValue) { TW_NO_OUTPUT };
  return (TwOnnxValue) { layer_context->inputs.outputs[edge],
                         get_edge_layout (layer_context->lowering, tw_item_get_input (layer_context->item, edge)) };
}

/* Operands stored in the item are appended to embedded. Edges added by the user come after the file's operands. */
static void
read_operands (TwOnnxNode *node, GArray *embedded)
{
  int next_edge = 0;

  for (const json_t *operand = get_attr_entry (node, "operands", 0);
       operand != NULL || next_edge < node->layer_context->inputs.count;
       operand = get_attr_entry (node, "operands", ++node->n_in))
    {
      TwOnnxValue *const value = &node->in[node->n_in];
      TwImportedTensor tensor = { json_string_value (json_object_get (operand, "name")) };

      if (json_is_null (operand))
        continue;
      if (json_object_size (operand) == 0)
        {
          *value = consume_edge (node, &next_edge);
          continue;
        }
      if (tw_attr_is_set (operand, "value"))
        value->output = tw_onnx_add_literal (node, json_object_get (operand, "value"));
      else
        *value = add_weights (node, node->n_in, operand);
      tw_tensor_replace (&tensor.constant, tw_onnx_get_info (value->output)->value);
      tensor.output = tensor.constant == NULL ? value->output : TW_NO_OUTPUT;
      tensor.layout = value->layout;
      tensor.is_constant_folded = tensor.constant != NULL || json_is_true (json_object_get (operand, "shared"));
      g_array_append_val (embedded, tensor);
    }
}

static void
check_operands (TwOnnxNode *node)
{
  const TwOnnxOp *const op = node->op;
  const bool is_variadic = tw_onnx_is_variadic (op);
  int n_ports = 0;

  while (n_ports < TW_ONNX_MAX_PORTS && op->inputs[n_ports] != NULL)
    n_ports++;
  if (!is_variadic && node->n_in > n_ports)
    tw_onnx_set_unsupported_error (node, "inputs=%d", node->n_in);
  for (int i = 0; i < (is_variadic ? MAX (node->n_in, 1) : n_ports - op->n_optional); i++)
    if (node->in[i].output.node == NULL)
      tw_builder_fail (node->builder, TW_ERROR_INVALID_ARGUMENT,
                       _ ("The input “%s” of %s is not connected. Drag an edge to it."),
                       op->inputs[is_variadic ? 0 : i], node->layer_context->item->name);
}

static void
build_op (TwOnnxNode *node)
{
  if (node->builder->error == NULL)
    node->out[0] = node->op->build (node);
  for (int i = 0; i < node->n_out; i++)
    if (node->out[i].output.node == NULL)
      tw_onnx_set_unsupported_error (node, "outputs=%d", node->n_out);
}

/* Adds a stub node that fails at run time, and whose outputs can be fed. */
static void
add_stub (TwOnnxNode *node)
{
  const TwLayerContext *const layer_context = node->layer_context;
  g_autoptr (TwItem) missing = tw_item_new (node->unsupported_form, layer_context->item->name);
  TwBuilder *const builder = node->builder;

  g_clear_error (&builder->error);
  for (int i = 0; i < node->n_out; i++)
    tw_unsupported_op_set_output_type (missing, i, tw_attr_dtype (get_attr_entry (node, "outputs", i), "dtype"));

  const TwNode *const stub =
      tw_unsupported_op_lower (missing, layer_context->inputs, builder->graph, &layer_context->lowered->error);
  if (stub == NULL || stub->n_outputs < node->n_out)
    builder->error = g_steal_pointer (&layer_context->lowered->error);
  for (int i = 0; builder->error == NULL && i < node->n_out; i++)
    {
      json_t *const shape = json_object_get (get_attr_entry (node, "outputs", i), "shape");

      node->out[i] = (TwOnnxValue) { tw_node_output (stub, i) };
      if (json_is_array (shape))
        node->out[i].output =
            tw_onnx_add_json (node, "EnsureShape", TW_INPUTS (node->out[i].output), json_pack ("{sO}", "shape", shape));
    }
}

/* A stub's output type may be a guess, so an error downstream of it is attributed to the unsupported op. */
static void
attribute_error_to_stub (const TwLayerContext *layer_context)
{
  g_autoptr (GPtrArray) ancestors = tw_graph_list_ancestors (layer_context->inputs, TW_NO_INPUTS, false);

  for (guint i = 0; i < ancestors->len; i++)
    {
      const GError *const ancestor_error = tw_lowering_get_owner (layer_context->lowering, ancestors->pdata[i])->error;

      if (ancestor_error != NULL)
        {
          g_error_free (layer_context->builder->error);
          layer_context->builder->error = g_error_copy (ancestor_error);
          return;
        }
    }
}

/* Every output is a node that belongs to the item, so that feeding it affects no upstream node. */
static TwImportedTensor
finish_output (TwOnnxNode *node, int index)
{
  const TwLayerContext *const layer_context = node->layer_context;
  TwOnnxValue value = node->out[index];

  if (json_is_true (json_object_get (layer_context->item->attrs, "maps")) && has_rank_4 (value.output))
    value = (TwOnnxValue) { tw_onnx_convert_layout (node, value, TW_DATA_LAYOUT_NHWC), TW_DATA_LAYOUT_NHWC };

  const bool is_only_node =
      node->n_out == 1 && tw_graph_count_nodes (node->builder->graph) == layer_context->lowered->first_node;
  const char *const name = is_only_node ? layer_context->op_name : NULL;
  TwOutput output = tw_onnx_materialize (node, value.output, name);
  if (output.node != NULL && output.node->id < layer_context->lowered->first_node)
    output = tw_build_named (node->builder, name, "Identity", TW_INPUTS (output), NULL);
  return (TwImportedTensor) { json_string_value (json_object_get (get_attr_entry (node, "outputs", index), "name")),
                              output, .layout = value.layout,
                              .is_constant_folded = tw_onnx_get_info (output)->value != NULL };
}

TwOutput
tw_onnx_expand (TwLayerContext *layer_context)
{
  const json_t *const item_attrs = layer_context->item->attrs;
  const int n_out = MAX (tw_attr_length (item_attrs, "outputs"), 1);
  g_autofree TwOnnxValue *in =
      g_new0 (TwOnnxValue, TW_ONNX_MAX_PORTS + tw_attr_length (item_attrs, "operands") + layer_context->inputs.count);
  g_autofree TwOnnxValue *out = g_new0 (TwOnnxValue, TW_ONNX_MAX_PORTS + n_out);
  g_autoptr (TwGraph) constant_graph = tw_graph_new ();
  g_autoptr (GArray) tensors = tw_imported_tensors_new ();
  TwOnnxNode node = {
    .op = tw_onnx_find_op (layer_context->item->type),
    .layer_context = layer_context,
    .attrs = layer_context->attrs,
    .opset = (int) json_integer_value (json_object_get (item_attrs, "opset")),
    .in = in,
    .n_out = n_out,
    .out = out,
    .builder = layer_context->builder,
    .constant_builder = { .graph = constant_graph },
  };

  read_operands (&node, tensors);
  check_operands (&node);
  build_op (&node);
  if (node.unsupported_form != NULL)
    add_stub (&node);
  g_free (node.unsupported_form);
  for (int i = 0; i < n_out; i++)
    g_array_insert_vals (tensors, i, (const TwImportedTensor[]) { finish_output (&node, i) }, 1);
  if (layer_context->builder->error != NULL)
    {
      g_clear_error (&layer_context->lowered->error);
      attribute_error_to_stub (layer_context);
      return TW_NO_OUTPUT;
    }
  layer_context->lowered->n_outputs = n_out;
  layer_context->lowered->imported_tensors = g_array_ref (tensors);
  return g_array_index (tensors, TwImportedTensor, 0).output;
}
