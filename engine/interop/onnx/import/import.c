/* ONNX import: format detection, and construction of the document's items and edges. */
#include "engine/interop/onnx/import/import.h"

#include "engine/interop/onnx/import/classifier-labels.h"
#include "engine/interop/onnx/import/import-node.h"
#include "engine/interop/onnx/import/node-names.h"
#include "engine/io/protobuf.h"

#include <string.h>

constexpr int NEWEST_OPSET = 21;
/* From this IR version on, a file lists its opsets. They are encoded after the graph. */
constexpr int FIRST_IR_VERSION_WITH_OPSETS = 3;

/* A protobuf message starts with the tag of its first field. A SavedModel has the same tag, with the value 1. */
bool
tw_onnx_recognize (GBytes *bytes)
{
  size_t size = 0;
  const char *const data = g_bytes_get_data (bytes, &size);

  return size >= 3 && data[0] == '\x08' && memcmp (data, "\x08\x01\x12", 3) != 0;
}

static void
set_invalid_model_error (GBytes *bytes, GError **error)
{
  g_autoptr (ProtobufCMessage) message = tw_protobuf_unpack (&onnx__tensor__descriptor, bytes, NULL);
  const bool is_tensor = message != NULL && ((const Onnx__Tensor *) message)->has_data_type;

  tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("This is not a model that Tensorwalk can open. %s"),
           is_tensor ? _ ("It is a single ONNX tensor, such as the test data that comes with a model.")
                     : _ ("It begins like an ONNX model, but it is truncated or corrupt. Copy or download it again."));
}

static int
find_opset (const Onnx__Model *model)
{
  for (size_t i = 0; i < model->n_opset_import; i++)
    if (g_strv_contains (TW_NAMES ("", "ai.onnx"), model->opset_import[i]->domain))
      return (int) CLAMP (model->opset_import[i]->version, 1, G_MAXINT);
  return 1;
}

static void
record_declared_types (TwOnnxImport *import, Onnx__ValueInfo *const *infos, size_t count)
{
  for (size_t i = 0; i < count; i++)
    tw_onnx_import_get_symbol (import, infos[i]->name)->declared = infos[i];
}

/* Iterates in reverse, so that is_feature_map propagates from a convolution or pooling node back to its input's
 * producers. */
static void
analyze_uses (TwOnnxImport *import, const Onnx__Graph *graph)
{
  for (size_t i = 0; i < graph->n_output; i++)
    tw_onnx_import_get_symbol (import, graph->output[i]->name)->use_count++;
  for (size_t i = graph->n_node; i-- > 0;)
    {
      const Onnx__Node *const node = graph->node[i];
      const TwOnnxOp *const op = tw_onnx_import_find_op (node);
      const TwOnnxLayoutConstraint constraint = op != NULL ? op->layout_constraint : TW_ONNX_LAYOUT_ANY;
      bool outputs_feature_maps = false;

      for (size_t k = 0; k < node->n_output; k++)
        outputs_feature_maps =
            outputs_feature_maps || tw_onnx_import_get_symbol (import, node->output[k])->is_feature_map;
      for (size_t k = 0; k < node->n_input; k++)
        if (node->input[k][0] != '\0')
          {
            TwOnnxSymbol *const input = tw_onnx_import_get_symbol (import, node->input[k]);

            input->use_count++;
            input->is_feature_map |= (constraint == TW_ONNX_LAYOUT_FEATURE_MAPS && k == 0)
                                     || (constraint == TW_ONNX_LAYOUT_PRESERVED && outputs_feature_maps);
          }
    }
}

static bool
is_stored (const TwOnnxSymbol *symbol)
{
  return symbol->constant != NULL || symbol->unsupported_type != NULL;
}

static bool
add_items (TwOnnxImport *import, const Onnx__Graph *graph, GError **error)
{
  for (size_t i = 0; i < graph->n_initializer; i++)
    {
      GError *local_error = NULL;
      TwTensor *value = tw_onnx_read_tensor (&import->reader, graph->initializer[i], &local_error);

      if (!tw_onnx_import_store_constant (tw_onnx_import_get_symbol (import, graph->initializer[i]->name), value,
                                          local_error, error))
        return false;
    }

  /* Older files list their weights among the inputs too. */
  for (size_t i = 0; i < graph->n_input; i++)
    if (!is_stored (tw_onnx_import_get_symbol (import, graph->input[i]->name)))
      tw_onnx_import_input (import, tw_onnx_import_get_symbol (import, graph->input[i]->name));
  for (size_t i = 0; i < graph->n_node; i++)
    if (!(tw_onnx_is_zip_map (graph->node[i]) ? tw_onnx_import_zip_map : tw_onnx_import_node) (import, graph->node[i],
                                                                                               error))
      return false;
  return true;
}

static bool
require_producer (TwOnnxImport *import, TwOnnxSymbol *symbol, GError **error)
{
  if (symbol->edge.source == 0 && is_stored (symbol))
    tw_onnx_import_constant (import, symbol);
  if (symbol->edge.source != 0)
    return true;

  g_autofree char *name = g_utf8_make_valid (symbol->name, -1);
  return tw_fail (error, TW_ERROR_DATA_LOSS,
                  _ ("The model uses “%s”, but no node or initializer in the file defines it."), name);
}

static bool
add_edges (TwOnnxImport *import, const Onnx__Graph *graph, GError **error)
{
  for (guint i = 0; i < import->pending_inputs->len; i++)
    {
      const TwOnnxPendingInput pending = g_array_index (import->pending_inputs, TwOnnxPendingInput, i);

      if (!require_producer (import, pending.symbol, error))
        return false;
      tw_item_set_input (pending.item, (int) pending.item->inputs->len, pending.symbol->edge);
    }
  for (size_t i = 0; i < graph->n_output; i++)
    {
      TwOnnxSymbol *const symbol = tw_onnx_import_get_symbol (import, graph->output[i]->name);

      if (!require_producer (import, symbol, error))
        return false;
      ((TwItem *) import->document->items->pdata[symbol->edge.source - 1])->fetched = true;
    }
  return true;
}

static TwModel *
build_model (const TwOnnxImport *import)
{
  TwModel *model = tw_model_new (import->document);

  tw_onnx_normalize_names (import->document);
  tw_onnx_hide_label_lookup (import->document);
  for (guint i = 0; i < import->weights->len; i++)
    {
      const TwOnnxWeights *const weights = &g_array_index (import->weights, TwOnnxWeights, i);

      g_hash_table_insert (model->variables, g_strconcat (weights->item->name, "/", weights->role, NULL),
                           tw_tensor_ref (weights->value));
    }
  if (import->reader.has_promoted_float16)
    g_ptr_array_add (model->warnings,
                     g_strdup (_ ("The model’s float16 values were converted to float32, so results may "
                                  "differ slightly from those of other programs.")));
  if (import->opset > NEWEST_OPSET)
    g_ptr_array_add (model->warnings,
                     g_strdup_printf (_ ("The model uses ONNX opset %d. Its ops are read as those of opset %d."),
                                      import->opset, NEWEST_OPSET));
  return model;
}

static void
free_symbol (gpointer data)
{
  TwOnnxSymbol *symbol = data;

  tw_tensor_unref (symbol->constant);
  g_free (symbol->unsupported_type);
  g_free (symbol);
}

static void
clear_weights (gpointer weights)
{
  tw_tensor_unref (((TwOnnxWeights *) weights)->value);
}

static void
read_metadata (const Onnx__Model *model, json_t *metadata)
{
  for (size_t i = 0; i < model->n_metadata_props; i++)
    {
      g_autofree char *key = g_ascii_strdown (model->metadata_props[i]->key, -1);

      json_object_set_new (metadata, key, tw_json_from_text (model->metadata_props[i]->value));
    }
}

static TwModel *
import_model (const Onnx__Model *model, const char *path, GError **error)
{
  const Onnx__Graph *const graph = model->graph;
  g_autoptr (TwDocument) document = tw_document_new ("");
  g_autoptr (GHashTable) files =
      g_hash_table_new_full (g_str_hash, g_str_equal, g_free, (GDestroyNotify) g_bytes_unref);
  g_autoptr (GHashTable) symbols = g_hash_table_new_full (g_str_hash, g_str_equal, NULL, free_symbol);
  g_autoptr (GArray) pending_inputs = g_array_new (FALSE, FALSE, sizeof (TwOnnxPendingInput));
  g_autoptr (GArray) weights = g_array_new (FALSE, FALSE, sizeof (TwOnnxWeights));
  TwOnnxImport import = { { path, files }, find_opset (model), document, symbols, pending_inputs, weights };

  g_array_set_clear_func (weights, clear_weights);
  record_declared_types (&import, graph->value_info, graph->n_value_info);
  record_declared_types (&import, graph->output, graph->n_output);
  record_declared_types (&import, graph->input, graph->n_input);
  analyze_uses (&import, graph);
  if (!add_items (&import, graph, error) || !add_edges (&import, graph, error))
    return NULL;

  TwModel *imported = build_model (&import);
  read_metadata (model, imported->metadata);
  return imported;
}

/* Older files list their weights among the inputs too. */
static bool
check_limits (const Onnx__Graph *graph, GError **error)
{
  if (graph->n_node + MAX (graph->n_input, graph->n_initializer) > TW_MAX_NODES)
    return tw_fail (error, TW_ERROR_RESOURCE_EXHAUSTED, _ ("The graph has more nodes than the limit of %d."),
                    TW_MAX_NODES);
  for (size_t i = 0; i < graph->n_input; i++)
    {
      const Onnx__ValueInfo *const input = graph->input[i];
      const Onnx__ValueInfo__TensorType *const type = input->type != NULL ? input->type->tensor_type : NULL;

      if (type != NULL && type->shape != NULL && type->shape->n_dim > TW_MAX_RANK)
        return tw_fail (error, TW_ERROR_RESOURCE_EXHAUSTED, _ ("A shape has more axes than the limit of %d."),
                        TW_MAX_RANK);
    }
  return true;
}

TwModel *
tw_onnx_parse (GBytes *bytes, const char *path, GError **error)
{
  g_autoptr (GError) local_error = NULL;
  g_autoptr (ProtobufCMessage) message = tw_protobuf_unpack (&onnx__model__descriptor, bytes, &local_error);
  const Onnx__Model *const model = (const Onnx__Model *) message;

  if (local_error != NULL)
    g_propagate_error (error, g_steal_pointer (&local_error));
  else if (model == NULL || model->graph == NULL
           || (model->ir_version >= FIRST_IR_VERSION_WITH_OPSETS && model->n_opset_import == 0))
    set_invalid_model_error (bytes, error);
  else if (check_limits (model->graph, error))
    return import_model (model, path, error);
  return NULL;
}
