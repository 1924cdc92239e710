/* Detects the TensorFlow message type and builds a model from it. Each type wraps the previous one: a GraphDef has
 * the nodes, a MetaGraphDef adds signatures and collections, and a SavedModel is a list of MetaGraphDefs. */
#include "engine/interop/tensorflow/import.h"

#include "engine/interop/tensorflow/graphdef-values.h"
#include "engine/interop/tensorflow/graphdef-writer.h"
#include "engine/interop/tensorflow/graphdef.h"
#include "engine/interop/tensorflow/inference-subgraph.h"
#include "engine/interop/tensorflow/restore-checkpoint.h"
#include "engine/interop/tensorflow/text-format.h"
#include "engine/io/file.h"

#include <string.h>

static bool
is_graph (const Tf__GraphDef *graph)
{
  for (size_t i = 0; graph != NULL && i < graph->n_node; i++)
    if (graph->node[i]->name[0] == '\0' || graph->node[i]->op[0] == '\0')
      return false;
  return graph != NULL && (graph->n_node > 0 || graph->versions != NULL);
}

static bool
is_for_serving (const Tf__MetaGraphDef *meta)
{
  return meta->meta_info_def != NULL && meta->meta_info_def->n_tags == 1
         && g_str_equal (meta->meta_info_def->tags[0], "serve");
}

/* A view of any of the three messages. It has no graph if the message is NULL. */
static Tf__MetaGraphDef
get_meta_graph (const ProtobufCMessage *message)
{
  Tf__MetaGraphDef meta = TF__META_GRAPH_DEF__INIT;
  const Tf__SavedModel *const saved = (const Tf__SavedModel *) message;

  if (message == NULL)
    return meta;
  if (message->descriptor == &tf__meta_graph_def__descriptor)
    return *(const Tf__MetaGraphDef *) message;
  if (message->descriptor == &tf__graph_def__descriptor)
    meta.graph_def = (Tf__GraphDef *) message;
  for (size_t i = 0; message->descriptor == &tf__saved_model__descriptor && i < saved->n_meta_graphs; i++)
    if (i == 0 || is_for_serving (saved->meta_graphs[i]))
      meta = *saved->meta_graphs[i];
  return meta;
}

/* A protobuf message starts with the tag of its first field. */
static bool
set_unknown_format_error (GBytes *bytes, GError **error)
{
  size_t size = 0;
  const char *const start = g_bytes_get_data (bytes, &size);
  const bool has_graph_prefix = tw_file_identify (bytes) == TW_FILE_TYPE_UNKNOWN && size > 3
                                && (start[0] == '\x0a' || memcmp (start, "\x08\x01\x12", 3) == 0);

  return tw_fail (
      error, TW_ERROR_INVALID_ARGUMENT, _ ("This is not a model that Tensorwalk can open. %s"),
      has_graph_prefix
          ? _ ("It begins like a TensorFlow graph, but it is truncated or corrupt. Copy or download it again.")
          : tw_file_describe (bytes));
}

/* Protocol buffers have no magic number, so each message type is tried. A MetaGraphDef's header can parse as a
 * single node. */
static ProtobufCMessage *
unpack_graph_message (GBytes *bytes, GError **error)
{
  static const ProtobufCMessageDescriptor *const descriptors[] = { &tf__graph_def__descriptor,
                                                                   &tf__meta_graph_def__descriptor,
                                                                   &tf__saved_model__descriptor };
  g_autoptr (ProtobufCMessage) found = NULL;
  GError *local_error = NULL;

  for (size_t i = 0; i < G_N_ELEMENTS (descriptors) && local_error == NULL; i++)
    {
      g_autoptr (ProtobufCMessage) message = tw_text_format_recognize (descriptors[i], bytes)
                                                 ? tw_text_format_unpack (descriptors[i], bytes, &local_error)
                                                 : tw_protobuf_unpack (descriptors[i], bytes, &local_error);
      const Tf__GraphDef *const graph = get_meta_graph (message).graph_def;

      if (graph != NULL && is_graph (graph) && (i > 0 || graph->n_node > 1))
        return g_steal_pointer (&message);
      if (is_graph (graph))
        found = g_steal_pointer (&message);
    }
  if (local_error != NULL)
    g_propagate_error (error, local_error);
  else if (found != NULL || set_unknown_format_error (bytes, error))
    return g_steal_pointer (&found);
  return NULL;
}

/* Returns the borrowed output names of the default signature, or else of the first non-internal one. */
static GPtrArray *
list_outputs (const Tf__MetaGraphDef *meta)
{
  const Tf__MetaGraphDef__Signature__Value *selected = NULL;
  GPtrArray *names = g_ptr_array_new ();

  for (size_t i = 0; i < meta->n_signature_def; i++)
    if (g_str_equal (meta->signature_def[i]->key, "serving_default")
        || (selected == NULL && !g_str_has_prefix (meta->signature_def[i]->key, "__")))
      selected = meta->signature_def[i]->value;
  for (size_t i = 0; selected != NULL && i < selected->n_outputs; i++)
    if (selected->outputs[i]->value != NULL)
      g_ptr_array_add (names, selected->outputs[i]->value->name);
  return names;
}

/* The set of the names in the collection of trainable variables, or NULL if there is no such collection. */
static GHashTable *
find_trainable (const Tf__MetaGraphDef *meta)
{
  const Tf__MetaGraphDef__Collection__Value__BytesList *list = NULL;

  for (size_t i = 0; i < meta->n_collection_def; i++)
    if (g_str_equal (meta->collection_def[i]->key, "trainable_variables") && meta->collection_def[i]->value != NULL)
      list = meta->collection_def[i]->value->bytes_list;
  if (list == NULL)
    return NULL;

  GHashTable *names = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  for (size_t i = 0; i < list->n_value; i++)
    {
      g_autoptr (GBytes) bytes = g_bytes_new_static (list->value[i].data, list->value[i].len);
      g_autoptr (ProtobufCMessage) entry = tw_protobuf_unpack (&tf__variable_def__descriptor, bytes, NULL);
      const char *const tensor = entry != NULL ? ((const Tf__VariableDef *) entry)->variable_name : "";

      g_hash_table_add (names, g_strndup (tensor, strcspn (tensor, ":")));
    }
  return names;
}

static void
read_metadata (const Tf__GraphDef *graph, json_t *metadata)
{
  for (size_t i = 0; i < graph->n_node; i++)
    for (size_t k = 0; k < graph->node[i]->n_attr; k++)
      {
        const Tf__NodeDef__Attr *const attr = graph->node[i]->attr[k];

        if (g_str_equal (attr->key, TW_GRAPHDEF_SETTINGS_ATTR) && attr->value != NULL
            && attr->value->value_case == TF__ATTR_VALUE__VALUE_S)
          json_object_set_new (metadata, TW_SETTINGS_METADATA_KEY, tw_graphdef_read_attr (attr->value, NULL));
      }
}

static TwModel *
import_meta_graph (const Tf__MetaGraphDef *meta, GError **error)
{
  g_autoptr (GPtrArray) names = list_outputs (meta);
  g_autofree char *main_call = names->len > 0 ? g_strndup (names->pdata[0], strcspn (names->pdata[0], ":")) : NULL;
  g_autoptr (TwDocument) document = tw_graphdef_import (meta->graph_def, main_call, error);

  if (document == NULL)
    return NULL;

  g_autoptr (GPtrArray) outputs = g_ptr_array_new ();
  for (guint i = 0; i < names->len; i++)
    {
      const TwItem *const item = tw_graphdef_find_item (document, names->pdata[i]);

      if (item != NULL)
        g_ptr_array_add (outputs, (gpointer) item);
    }

  g_autoptr (GHashTable) trainable = find_trainable (meta);
  g_autoptr (TwDocument) analyzed = tw_inference_subgraph_annotate (document, outputs, trainable);
  TwModel *model = tw_model_new (analyzed);
  model->is_graphdef = true;
  read_metadata (meta->graph_def, model->metadata);
  return model;
}

static bool
has_variables (const TwDocument *document)
{
  for (guint i = 0; i < document->items->len; i++)
    if (g_str_equal (tw_document_get_nth_item (document, i)->type, "Variable"))
      return true;
  return false;
}

static bool
restore_checkpoint (TwModel *model, const char *path, const char *prefix, bool is_tensorflow_2, GError **error)
{
  g_autofree char *index = g_strconcat (prefix, ".index", NULL);
  g_autofree char *display_name = g_filename_display_name (index);

  if (!has_variables (model->document))
    return true;
  if (!g_file_test (index, G_FILE_TEST_EXISTS))
    {
      g_ptr_array_add (model->warnings,
                       g_strdup_printf (g_file_test (prefix, G_FILE_TEST_IS_REGULAR)
                                            ? _ ("The variables have no values: this is a checkpoint of TensorFlow 0, "
                                                 "without %s. Save it again with TensorFlow 1.")
                                            : _ ("The variables have no values, because %s is missing."),
                                        display_name));
      return true;
    }

  g_autoptr (TwTensorBundle) bundle = tw_tensor_bundle_open (prefix, path, error);
  return bundle != NULL && tw_restore_variables (model, bundle, is_tensorflow_2, error);
}

TwModel *
tw_tensorflow_parse (GBytes *bytes, const char *path, const char *prefix, GError **error)
{
  g_autoptr (ProtobufCMessage) message = unpack_graph_message (bytes, error);
  const Tf__MetaGraphDef meta = get_meta_graph (message);
  g_autoptr (TwModel) model = message != NULL ? import_meta_graph (&meta, error) : NULL;

  if (model == NULL)
    {
      tw_error_prefix_path (error, path);
      return NULL;
    }

  g_autofree char *directory = g_path_get_dirname (path);
  g_autofree char *saved_model_prefix = g_build_filename (directory, "variables", "variables", NULL);
  if (message->descriptor == &tf__saved_model__descriptor)
    prefix = saved_model_prefix;
  if (prefix != NULL && !restore_checkpoint (model, path, prefix, meta.object_graph_def != NULL, error))
    return NULL;
  return g_steal_pointer (&model);
}
