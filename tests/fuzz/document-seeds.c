/* Seeds in Tensorwalk's format: every op, every layer, the bundled examples and the tests' documents. */
#include "engine/core/keyword-arguments.h"
#include "engine/core/tensor-elements.h"
#include "engine/document/graph-json.h"
#include "engine/document/lesson-scenes.h"
#include "engine/graph/op-example.h"
#include "engine/interop/model-import.h"
#include "engine/interop/onnx/import/import.h"
#include "engine/io/archive.h"
#include "engine/io/safetensors.h"
#include "engine/lowering/layer.h"
#include "engine/lowering/network.h"
#include "engine/model/lesson-tensors.h"
#include "tests/fuzz/targets.h"
#include "tests/support/documents.h"

#include <string.h>

static TwItem *
item_from_constant (const TwNode *node, InputForm form)
{
  const TwTensor *const value = node->outputs[0].value;
  const bool is_fed = form == INPUTS_UNKNOWN || (form == INPUTS_SHAPED && tw_dtype_in (value->dtype, TW_FLOATS));
  TwItem *item = tw_item_new (is_fed ? "Placeholder" : "Const", node->name);

  if (!is_fed)
    tw_item_set_constant (item, value);
  else
    json_object_set_new (item->attrs, "dtype", json_string (tw_dtype_name (value->dtype)));
  if (is_fed && form == INPUTS_SHAPED)
    json_object_set_new (item->attrs, "shape", tw_json_from_shape (&value->shape));
  else if (is_fed)
    item->feed = tw_tensor_to_json (value);
  return item;
}

static TwItem *
item_from_node (const TwNode *node)
{
  TwItem *item = tw_item_new (node->op->name, node->name);

  json_object_update (item->attrs, node->attrs);
  for (int i = 0; i < node->n_inputs; i++)
    tw_item_set_input (item, i, (TwEdge) { node->inputs[i].node->id + 1, node->inputs[i].index });
  for (int i = 0; i < node->n_controls; i++)
    g_array_append_vals (item->controls, &(TwId) { node->controls[i]->id + 1 }, 1);
  return item;
}

TwDocument *
document_from_example (const TwOp *op, InputForm form)
{
  g_autoptr (TwGraph) graph = tw_graph_new ();
  g_auto (TwBuilder) builder = { .graph = graph };
  TwDocument *document = tw_document_new (op->name);

  g_assert_nonnull (tw_build_example (&builder, op, TW_FLOAT32));
  for (int id = 0; id < tw_graph_count_nodes (graph); id++)
    {
      const TwNode *const node = tw_graph_get_node (graph, id);

      tw_document_add_item (document,
                            tw_node_is (node, "Const") ? item_from_constant (node, form) : item_from_node (node));
    }
  return document;
}

/* Every input of the layer is the same small batch of images. */
static TwDocument *
document_from_layer (const TwLayer *layer)
{
  TwDocument *document = tw_document_new (layer->name);
  const TwId input = add_item (&document, "input", "height=6 width=5 channels=2", 0);
  const TwId added = add_item (&document, layer->name, "", 0);
  TwItem *const item = tw_document_edit_item (document, added);
  g_autoptr (json_t) resolved = tw_attrs_resolve (layer->attrs, item->attrs, item->name, NULL);

  json_object_update (item->attrs, resolved);
  for (int i = 0; i < tw_item_count_inputs (item) && i < 2; i++)
    tw_item_set_input (item, i, (TwEdge) { input });
  return document;
}

GPtrArray *
list_layer_documents (void)
{
  GPtrArray *documents = g_ptr_array_new_with_free_func ((GDestroyNotify) tw_document_unref);

  for (const TwLayer *const *layer = tw_layers_list (); *layer != NULL; layer++)
    g_ptr_array_add (documents, document_from_layer (*layer));
  for (const char *const *name = TW_NAMES ("every-form", "every-layer", "paper"); *name != NULL; name++)
    {
      g_autofree char *path = g_strconcat (SOURCE_ROOT "tests/data/", *name, ".json", NULL);
      g_autoptr (TwModel) model = tw_model_open (path, NULL);

      g_assert_nonnull (model);
      g_ptr_array_add (documents, tw_document_ref (model->document));
    }
  return documents;
}

static void
add_document (GPtrArray *seeds, const TwDocument *document)
{
  g_autofree char *text = serialize_document (document);

  add_seed (seeds, "graph.json", g_string_new (text));
}

/* The archive is added twice: as members, and as one file, so that the zip structure is mutated too. */
static void
add_archive (GPtrArray *seeds, GBytes *zip)
{
  g_autoptr (GHashTable) members = tw_zip_parse (zip, "", NULL);
  g_autoptr (GList) names = g_list_sort (g_hash_table_get_keys (members), (GCompareFunc) strcmp);
  GPtrArray *parts = parts_new ();

  for (const GList *link = names; link != NULL; link = link->next)
    {
      g_autofree char *name = g_strconcat ("a.twalk/", link->data, NULL);

      parts_add (parts, name, string_from_bytes (g_bytes_ref (g_hash_table_lookup (members, link->data))));
    }
  g_ptr_array_add (seeds, parts);
  add_seed (seeds, "a.twalk", string_from_bytes (zip));
}

/* With stored variables, a stored constant, and a scene whose tensors are separate members. */
static GBytes *
save_lesson (void)
{
  g_autoptr (TwDocument) document = open_example ("by-hand");
  g_autoptr (TwTensor) large = tw_tensor_new_zeros (TW_FLOAT32, TW_SHAPE (260, 1, 1, 1), NULL);
  g_autoptr (GHashTable) tensors = tw_tensor_table_new ();
  g_autoptr (GHashTable) members = tw_member_table_new ();

  tw_item_set_constant (tw_document_edit_item (document, get_item_id (document, "target")), large);
  g_hash_table_insert (tensors, g_strdup ("K"), tw_tensor_new_zeros (TW_FLOAT32, TW_SHAPE (2, 2, 1, 1), NULL));
  g_hash_table_insert (tensors, g_strdup ("spare"), tw_tensor_new_zeros (TW_INT8, TW_SHAPE (40), NULL));

  g_autoptr (json_t) scene = json_pack ("{so}", "variables", tw_scene_variables_write (tensors, members, NULL));
  apply_edit (&document, tw_edit_insert_scene (document, 0, scene));

  g_autoptr (json_t) json = tw_document_to_json (document, tensors);
  char *text = tw_document_json_to_text (json);
  g_hash_table_insert (members, g_strdup ("graph.json"), g_bytes_new_take (text, strlen (text)));
  g_hash_table_insert (members, g_strdup ("variables.safetensors"), tw_safetensors_serialize (tensors, NULL));
  return tw_zip_serialize (members, NULL);
}

static void
add_imports (GPtrArray *seeds)
{
  g_autoptr (GPtrArray) files = list_onnx_files ();

  for (guint i = 0; i < files->len; i++)
    {
      const GString *const file = files->pdata[i];
      g_autoptr (GBytes) bytes = g_bytes_new_static (file->str, file->len);
      g_autoptr (TwModel) model = tw_onnx_parse (bytes, "", NULL);

      g_assert_nonnull (model);
      add_document (seeds, model->document);
    }
}

void
add_document_seeds (GPtrArray *seeds)
{
  g_autoptr (GPtrArray) layers = list_layer_documents ();

  for (const TwOp *const *op = tw_ops_list (); *op != NULL; op++)
    for (InputForm form = INPUTS_CONSTANT; form <= INPUTS_UNKNOWN; form++)
      {
        g_autoptr (TwDocument) document = document_from_example (*op, form);

        add_document (seeds, document);
      }
  for (guint i = 0; i < layers->len; i++)
    add_document (seeds, layers->pdata[i]);
  for (const char *const *name = TW_NAMES ("by-hand", "linear", "queue", "toolbox", "lesson-1", "lesson-2");
       *name != NULL; name++)
    {
      g_autoptr (TwDocument) document = open_example (*name);

      add_document (seeds, document);
    }
  add_imports (seeds);
  add_archive (seeds, tw_file_read (SOURCE_ROOT "tests/data/version-1.twalk", NULL));
  add_archive (seeds, save_lesson ());
}

TwTensor *
make_sample_tensor (TwDType dtype, TwShape shape)
{
  TwTensor *tensor = tw_tensor_new (dtype, shape, NULL);

  for (int64_t i = 0; i < tensor->size; i++)
    if (dtype == TW_STRING)
      tw_tensor_set_string (tensor, i, i % 2 == 0 ? "cat" : "猫");
    else
      tw_tensor_set_integer (tensor, i, i % 3);
  return tensor;
}

GHashTable *
make_sample_weights (TwDType dtype)
{
  GHashTable *tensors = tw_tensor_table_new ();

  g_hash_table_insert (tensors, g_strdup ("K"), make_sample_tensor (dtype, TW_SHAPE (2, 2, 1, 1)));
  g_hash_table_insert (tensors, g_strdup ("b:0"), make_sample_tensor (TW_FLOAT32, TW_SHAPE (1)));
  g_hash_table_insert (tensors, g_strdup ("target"), make_sample_tensor (dtype, TW_SHAPE (1, 1, 1, 1)));
  return tensors;
}

void
add_safetensors_seeds (GPtrArray *seeds)
{
  for (TwDType dtype = TW_FLOAT32; dtype <= TW_STRING; dtype++)
    {
      g_autoptr (GHashTable) tensors = make_sample_weights (dtype);

      add_seed (seeds, "weights.safetensors", string_from_bytes (tw_safetensors_serialize (tensors, NULL)));
    }
}
