/* Converts one ONNX node to an item. */
#include "engine/interop/onnx/import/import-node.h"

#include "engine/core/tensor-literal.h"
#include "engine/interop/onnx/import/node-names.h"

/* A constant up to this size is embedded in its consumer. A larger one becomes a separate item, unless it is
 * weights. */
constexpr int MAX_INLINE_ELEMENTS = 256;
/* A node whose inputs are all constants up to this size is folded at import. */
constexpr int MAX_FOLDED_ELEMENTS = 65536;

TwOnnxSymbol *
tw_onnx_import_get_symbol (TwOnnxImport *import, const char *name)
{
  TwOnnxSymbol *symbol = g_hash_table_lookup (import->symbols, name);

  if (symbol == NULL)
    {
      symbol = g_new0 (TwOnnxSymbol, 1);
      symbol->name = name;
      g_hash_table_insert (import->symbols, (gpointer) name, symbol);
    }
  return symbol;
}

static bool
is_standard (const Onnx__Node *node)
{
  return node->domain[0] == '\0' || g_str_equal (node->domain, "ai.onnx");
}

const TwOnnxOp *
tw_onnx_import_find_op (const Onnx__Node *node)
{
  g_autofree char *type = g_strconcat (TW_ONNX_PREFIX, node->op_type, NULL);

  return is_standard (node) ? tw_onnx_find_op (type) : NULL;
}

bool
tw_onnx_import_store_constant (TwOnnxSymbol *symbol, TwTensor *value, GError *read_error, GError **error)
{
  g_autofree char *name = g_utf8_make_valid (symbol->name, -1);

  tw_tensor_unref (symbol->constant);
  symbol->constant = value;
  if (read_error != NULL && read_error->code == TW_ERROR_UNIMPLEMENTED)
    {
      g_free (symbol->unsupported_type);
      symbol->unsupported_type = g_strdup (read_error->message);
      g_clear_error (&read_error);
    }
  if (read_error != NULL)
    g_propagate_prefixed_error (error, read_error, "%s: ", name);
  return read_error == NULL;
}

static TwItem *
new_item (const TwOnnxImport *import, const char *op, const char *name)
{
  g_autofree char *type = g_strconcat (TW_ONNX_PREFIX, op, NULL);
  TwItem *item = tw_item_new (type, name);

  json_object_set_new (item->attrs, "opset", json_integer (import->opset));
  return item;
}

static TwItem *
new_missing_item (const TwOnnxImport *import, const char *op, const char *name, bool has_inputs)
{
  TwItem *item = new_item (import, has_inputs ? "Missing" : "MissingSource", name);

  json_object_set_new (item->attrs, "op", tw_json_from_text (op));
  return item;
}

/* Adds item to the document as the producer of the tensors in names. */
static void
add_item (TwOnnxImport *import, TwItem *item, const char *const *names, size_t count)
{
  const TwId id = tw_document_add_item (import->document, item);
  json_t *outputs = json_array ();

  for (size_t i = 0; i < count; i++)
    {
      TwOnnxSymbol *const symbol = tw_onnx_import_get_symbol (import, names[i]);
      json_t *entry = json_pack ("{so*}", "name", names[i][0] != '\0' ? tw_json_from_text (names[i]) : NULL);

      if (symbol->declared != NULL)
        json_object_update_new (entry, tw_onnx_read_type (&import->reader, symbol->declared));
      if (symbol->is_feature_map)
        json_object_set_new (item->attrs, "maps", json_true ());
      json_array_append_new (outputs, entry);
      symbol->edge = (TwEdge) { id, (int) i };
    }
  json_object_set_new (item->attrs, "outputs", outputs);
}

static bool
is_gray_or_color (int64_t channels)
{
  return channels == 1 || channels == 3;
}

void
tw_onnx_import_input (TwOnnxImport *import, TwOnnxSymbol *symbol)
{
  TwItem *item = new_item (import, "Input", symbol->name);
  TwShape shape;

  json_object_update_new (item->attrs, tw_onnx_read_type (&import->reader, symbol->declared));
  if (tw_json_to_shape (json_object_get (item->attrs, "shape"), &shape) && shape.rank == 4)
    symbol->is_feature_map |= is_gray_or_color (shape.dims[1]) && !is_gray_or_color (shape.dims[3]);
  add_item (import, item, &symbol->name, 1);
}

void
tw_onnx_import_constant (TwOnnxImport *import, TwOnnxSymbol *symbol)
{
  g_autofree char *unsupported_form =
      g_strdup_printf ("Constant(%s)", symbol->unsupported_type != NULL ? symbol->unsupported_type : "");
  TwItem *item = symbol->constant != NULL ? new_item (import, "Constant", symbol->name)
                                          : new_missing_item (import, unsupported_form, symbol->name, false);

  if (symbol->constant != NULL)
    tw_item_set_constant (item, symbol->constant);
  add_item (import, item, &symbol->name, 1);
}

static int
find_port (const TwOnnxOp *op, const char *name)
{
  for (int port = 0; port < TW_ONNX_MAX_PORTS; port++)
    if (g_strcmp0 (op->inputs[port], name) == 0)
      return port;
  return -1;
}

static bool
read_attr (TwOnnxImport *import, const Onnx__Attribute *attr, TwItem *item, GError **error)
{
  const int port = find_port (tw_onnx_find_op (item->type), attr->name);
  json_t *const operands = json_object_get (item->attrs, "operands");

  if (port >= 0)
    {
      g_autoptr (TwTensor) value = tw_onnx_read_attr_tensor (&import->reader, attr, error);

      while ((int) json_array_size (operands) <= port)
        json_array_append_new (operands, json_null ());
      return value != NULL
             && json_array_set_new (operands, port, json_pack ("{so}", "value", tw_tensor_to_json (value))) == 0;
    }
  if (g_str_equal (attr->name, "consumed_inputs")) /* a hint about memory, in opset 1 */
    return true;

  /* An unknown attribute might change the result in any way. */
  g_autoptr (json_t) value = tw_onnx_read_attr (&import->reader, attr, error);
  g_autofree char *name = g_utf8_make_valid (attr->name, -1);
  if (value != NULL && (json_is_null (value) || tw_attrs_find (tw_onnx_find_layer (item->type)->attrs, name) == NULL))
    return tw_fail (error, TW_ERROR_UNIMPLEMENTED, "%s", name);
  return value != NULL && json_object_set (item->attrs, name, value) == 0;
}

static bool
has_inputs (const Onnx__Node *node)
{
  for (size_t i = 0; i < node->n_input; i++)
    if (node->input[i][0] != '\0')
      return true;
  return false;
}

/* Before opset 14, BatchNormalization has no training_mode: any output beside Y, used or not, selects that mode. */
static void
infer_training_mode (const Onnx__Node *node, TwItem *item)
{
  if (!g_str_equal (node->op_type, "BatchNormalization") || tw_attr_is_set (item->attrs, "training_mode")
      || json_integer_value (json_object_get (item->attrs, "is_test")) != 0)
    return;
  for (size_t i = 1; i < node->n_output; i++)
    if (node->output[i][0] != '\0')
      json_object_set_new (item->attrs, "training_mode", json_integer (1));
}

/* Returns the item with its attributes and a null entry for each operand. */
static TwItem *
read_item (TwOnnxImport *import, const Onnx__Node *node, GError **error)
{
  const TwOnnxOp *const op = tw_onnx_import_find_op (node);
  const GPtrArray *const items = import->document->items;
  g_autofree char *item_name = tw_onnx_select_name (
      node, items->len > 0 ? tw_document_get_nth_item (import->document, items->len - 1)->name : NULL);
  g_autoptr (TwItem) item = op != NULL ? new_item (import, op->name, item_name) : NULL;
  g_autoptr (GError) local_error = NULL;

  if (op == NULL)
    {
      g_autofree char *name = g_strconcat (node->domain, node->domain[0] != '\0' ? "." : "", node->op_type, NULL);

      return new_missing_item (import, name, item_name, has_inputs (node));
    }
  json_object_set_new (item->attrs, "operands", json_array ());
  for (size_t i = 0; i < node->n_input; i++)
    json_array_append_new (json_object_get (item->attrs, "operands"), json_null ());
  for (size_t i = 0; i < node->n_attribute && local_error == NULL; i++)
    read_attr (import, node->attribute[i], item, &local_error);
  infer_training_mode (node, item);
  if (local_error != NULL && local_error->code == TW_ERROR_UNIMPLEMENTED)
    {
      g_autofree char *form = g_strdup_printf ("%s(%s)", op->name, local_error->message);

      return new_missing_item (import, form, item_name, has_inputs (node));
    }
  if (local_error == NULL)
    return g_steal_pointer (&item);
  g_propagate_error (error, g_steal_pointer (&local_error));
  return NULL;
}

static json_t *
describe_constant (const TwOnnxSymbol *symbol)
{
  return json_pack ("{so so}", "name", tw_json_from_text (symbol->name), "value", tw_tensor_to_json (symbol->constant));
}

/* Constant-folds node by lowering it in a separate document. Returns NULL if the result is not constant. */
static TwTensor *
fold_constant (TwOnnxImport *import, const Onnx__Node *node, const TwItem *item)
{
  bool is_constant = node->n_input > 0 && node->n_output == 1 && tw_attr_is_set (item->attrs, "operands");

  for (size_t i = 0; is_constant && i < node->n_input; i++)
    {
      const TwTensor *const value = tw_onnx_import_get_symbol (import, node->input[i])->constant;

      if (value != NULL && g_str_equal (node->op_type, "Identity"))
        return tw_tensor_ref (value);
      is_constant = node->input[i][0] == '\0' || (value != NULL && value->size <= MAX_FOLDED_ELEMENTS);
    }
  if (!is_constant || node->input[0][0] == '\0')
    return NULL;

  g_autoptr (TwDocument) document = tw_document_new ("");
  TwItem *first = new_item (import, "Constant", "first");
  TwItem *copy = tw_item_new (item->type, "node");
  json_object_update_new (copy->attrs, json_deep_copy (item->attrs));
  for (size_t i = 0; i < node->n_input; i++)
    if (node->input[i][0] != '\0')
      json_array_set_new (json_object_get (copy->attrs, "operands"), i,
                          i == 0 ? json_object ()
                                 : describe_constant (tw_onnx_import_get_symbol (import, node->input[i])));
  tw_item_set_constant (first, tw_onnx_import_get_symbol (import, node->input[0])->constant);
  tw_item_set_input (copy, 0, (TwEdge) { tw_document_add_item (document, first) });
  tw_document_add_item (document, copy);

  g_autoptr (TwLowering) lowering = tw_lower (document);
  const TwOutput result = tw_lowering_get_item (lowering, copy->id)->result;
  return result.node != NULL && tw_output_get_info (result)->value != NULL
             ? tw_tensor_ref (tw_output_get_info (result)->value)
             : NULL;
}

static json_t *
store_weights (TwOnnxImport *import, const TwItem *item, int input, const TwOnnxSymbol *symbol, GError **error)
{
  const TwOnnxOp *const op = tw_onnx_find_op (item->type);
  const TwTensor *const value = symbol->constant;
  const TwOnnxWeights weights = { item, op->weights[input],
                                  tw_data_layout_to_internal (tw_onnx_get_weights_layout (op, input, value->shape.rank),
                                                              value, error) };

  if (weights.value == NULL)
    return NULL;
  g_array_append_val (import->weights, weights);
  return json_pack ("{so ss so so*}", "name", tw_json_from_text (symbol->name), "dtype", tw_dtype_name (value->dtype),
                    "shape", tw_json_from_shape (&value->shape), "shared", symbol->use_count > 1 ? json_true () : NULL);
}

static json_t *
describe_operand (TwOnnxImport *import, TwItem *item, int input, TwOnnxSymbol *symbol, bool needs_edge, GError **error)
{
  const TwTensor *const value = needs_edge ? NULL : symbol->constant;
  const bool accepts_weights = input < TW_ONNX_MAX_PORTS && tw_onnx_find_op (item->type)->weights[input] != NULL;

  if (value != NULL && accepts_weights && tw_dtype_in (value->dtype, TW_FLOATS) && value->shape.rank > 0)
    return store_weights (import, item, input, symbol, error);
  if (value != NULL && value->size <= MAX_INLINE_ELEMENTS)
    return describe_constant (symbol);
  g_array_append_vals (import->pending_inputs, &(TwOnnxPendingInput) { item, symbol }, 1);
  return json_object ();
}

/* An item needs an input edge, so if all inputs are constants, the first becomes a separate item. */
static bool
add_operands (TwOnnxImport *import, const Onnx__Node *node, TwItem *item, GError **error)
{
  const bool has_positional_operands = tw_attr_is_set (item->attrs, "operands");
  bool needs_edge = true;

  for (size_t i = 0; i < node->n_input; i++)
    needs_edge = needs_edge
                 && (node->input[i][0] == '\0' || tw_onnx_import_get_symbol (import, node->input[i])->constant != NULL);
  if (!has_positional_operands)
    json_object_set_new (item->attrs, "operands", json_array ());

  json_t *const operands = json_object_get (item->attrs, "operands");
  for (size_t i = 0; i < node->n_input; i++)
    {
      if (node->input[i][0] == '\0')
        continue;

      json_t *operand = describe_operand (import, item, (int) i, tw_onnx_import_get_symbol (import, node->input[i]),
                                          needs_edge, error);
      if ((has_positional_operands ? json_array_set_new (operands, i, operand)
                                   : json_array_append_new (operands, operand))
          != 0)
        return false;
      needs_edge = false;
    }
  return true;
}

/* Files list unused outputs that may be unsupported, such as MaxPool's indices. Split's output count is a parameter. */
static size_t
count_outputs (TwOnnxImport *import, const Onnx__Node *node)
{
  size_t count = node->n_output;

  while (count > 1 && !g_str_equal (node->op_type, "Split")
         && tw_onnx_import_get_symbol (import, node->output[count - 1])->use_count == 0)
    count--;
  return count;
}

bool
tw_onnx_import_node (TwOnnxImport *import, const Onnx__Node *node, GError **error)
{
  GError *local_error = NULL;

  if (is_standard (node) && g_str_equal (node->op_type, "Constant") && node->n_attribute == 1 && node->n_output == 1)
    {
      TwTensor *value = tw_onnx_read_attr_tensor (&import->reader, node->attribute[0], &local_error);

      return tw_onnx_import_store_constant (tw_onnx_import_get_symbol (import, node->output[0]), value, local_error,
                                            error);
    }

  g_autoptr (TwItem) item = read_item (import, node, error);
  if (item == NULL)
    return false;

  TwTensor *folded = fold_constant (import, node, item);
  if (folded != NULL)
    return tw_onnx_import_store_constant (tw_onnx_import_get_symbol (import, node->output[0]), folded, NULL, error);
  add_item (import, tw_item_ref (item), (const char *const *) node->output, count_outputs (import, node));
  return add_operands (import, node, item, error);
}
