/* Seeds of other frameworks' models: the tests' fixtures, and exports of each op and layer. */
#include "engine/interop/export.h"
#include "engine/interop/onnx/ops/op-def.h"
#include "engine/interop/tensorflow/graphdef-writer.h"
#include "engine/interop/tensorflow/graphdef.pb-c.h"
#include "engine/interop/tensorflow/text-format.h"
#include "engine/io/file.h"
#include "engine/lowering/variable-io.h"
#include "tests/fuzz/targets.h"
#include "tests/support/bundle.h"
#include "tests/support/graphdef.h"
#include "tests/support/onnx-cases.h"
#include "tests/support/scratch.h"
#include "tests/support/text-graphs.h"

constexpr int NEWEST_OPSET = 20;

static void
free_string (void *string)
{
  g_string_free (string, TRUE);
}

/* Adds nothing if format cannot represent the network. */
static void
add_export (GPtrArray *seeds, const TwDocument *document, TwExportFormat format)
{
  g_autoptr (TwModel) model = tw_model_new (document);
  g_autofree char *directory = g_dir_make_tmp ("tensorwalk-fuzz-XXXXXX", NULL);
  g_autofree char *name = g_strconcat ("a", tw_export_format_get_extension (format), NULL);
  g_autofree char *path = g_build_filename (directory, name, NULL);

  if (tw_export_model (model, format, path, NULL, model->warnings, NULL))
    add_seed (seeds, name, string_from_bytes (tw_file_read (path, NULL)));
  remove_tree (directory);
}

static void
add_layer_exports (GPtrArray *seeds, TwExportFormat format)
{
  g_autoptr (GPtrArray) documents = list_layer_documents ();

  for (guint i = 0; i < documents->len; i++)
    add_export (seeds, documents->pdata[i], format);
}

/* Ops whose inputs are not all images, except those in the tests' cases. */
static const OnnxCase special_ops[] = {
  { 13, "Conv", "x,w,b", "pads=[1,0,1,0] strides=[1,1] dilations=[1,1] group=1",
    "w=float32[2,1,1,2]:[1,2,3,4] b=float32:[1,2]", SQUARE },
  { 13, "ConvTranspose", "x,w,b", "pads=[0,0,0,0] strides=[2,2] dilations=[1,1] output_padding=[1,1] group=1",
    "w=float32[1,2,1,2]:[1,2,3,4] b=float32:[1,2]", SQUARE },
  { 13, "InstanceNormalization", "x,a,a", "", "a=float32:[1]", SQUARE },
  { 17, "LayerNormalization", "x,a,a", "axis=3", "a=float32:[1,2]", SQUARE },
  { 13, "Expand", "x,s", "", "s=int64:[2,1,1,2]", SQUARE },
  { 13, "Tile", "x,s", "", "s=int64:[2,1,1,2]", SQUARE },
  { 13, "Gather", "x,s", "axis=2", "s=int64:[1,-1]", SQUARE },
  { 13, "Split", "x,s", "axis=3", "s=int64:[1,1]", SQUARE },
  { 13, "ConstantOfShape", "s", "value=int64:[1]", "s=int64:[2,3]", SQUARE },
  { 13, "Constant", "", "value_ints=[1,2]", "", SQUARE },
  { 13, "Range", "a,b,a", "", "a=int64[]:[1] b=int64[]:[5]", SQUARE },
  { 13, "DepthToSpace", "x", "blocksize=2 mode=CRD", "", "[[[[1]],[[2]],[[3]],[[4]]]]" },
  { 13, "Transpose", "x", "perm=[0,2,3,1]", "", SQUARE },
  {},
};

/* Every input is the same image batch, and every attribute with a default is set explicitly. */
static GString *
build_op_graph (const TwOnnxOp *op)
{
  g_autoptr (GString) inputs = g_string_new (NULL);
  g_autoptr (GRegex) nulls = g_regex_new ("=null", 0, 0, NULL);
  g_autofree char *attrs = g_regex_replace_literal (nulls, op->attrs != NULL ? op->attrs : "", -1, 0, "=1", 0, NULL);

  for (int i = op->n_optional; i < TW_ONNX_MAX_PORTS && op->inputs[i] != NULL; i++)
    g_string_append (inputs, inputs->len > 0 ? ",x" : "x");
  return CONCAT (onnx_encode_input_like (SQUARE),
                 onnx_encode_node (op->name, inputs->str, "y", strstr (attrs, ":") == NULL ? attrs : ""),
                 onnx_encode_output ("y"));
}

GPtrArray *
list_onnx_files (void)
{
  GPtrArray *files = g_ptr_array_new_with_free_func (free_string);

  for (const OnnxCase *test_case = onnx_cases; test_case->op != NULL; test_case++)
    g_ptr_array_add (files, onnx_encode_model (test_case->opset, onnx_case_encode_graph (test_case)));
  for (const OnnxCase *test_case = special_ops; test_case->op != NULL; test_case++)
    g_ptr_array_add (files, onnx_encode_model (test_case->opset, onnx_case_encode_graph (test_case)));
  for (const TwOnnxOp *op = tw_onnx_list_ops (); op->name != NULL; op++)
    g_ptr_array_add (files, onnx_encode_model (NEWEST_OPSET, build_op_graph (op)));
  return files;
}

static GString *
encode_entry (const char *key, const char *value)
{
  return CONCAT (encode_string (1, key), encode_string (2, value));
}

/* External data, weights in typed fields, PyTorch's module names, and computed shapes. */
static void
add_special_onnx_seeds (GPtrArray *seeds)
{
  GString *external =
      CONCAT (encode_int (1, 2), encode_int (2, ONNX_FLOAT), encode_string (8, "b"), encode_int (14, 1),
              encode_message (13, encode_entry ("location", "a.data")),
              encode_message (13, encode_entry ("offset", "4")), encode_message (13, encode_entry ("length", "8")));
  GString *listed = CONCAT (encode_int (1, 2), encode_int (2, ONNX_FLOAT16), encode_string (8, "body.0.bias"),
                            encode_int (5, 0x3c00), encode_int (5, 0xc000));
  GString *named =
      CONCAT (encode_string (1, "x"), encode_string (1, "body.0.bias"), encode_string (2, "y"),
              encode_string (3, "node_Add_7"), encode_string (4, "Add"),
              encode_message (9, encode_entry ("pkg.torch.onnx.name_scopes", "['', 'body', 'body.0', 'add']")));
  GString *sizes = CONCAT (
      onnx_encode_initializers ("zero=int64[]:[0] rest=int64:[-1]"), onnx_encode_node ("/a/Shape Shape", "x", "1", ""),
      onnx_encode_node ("Gather", "1,zero", "2", ""), onnx_encode_node ("Unsqueeze", "2", "3", "axes=[0]"),
      onnx_encode_node ("Concat", "3,rest", "4", "axis=0"), onnx_encode_node ("/a/b/Reshape Reshape", "x,4", "y", ""));

  parts_add (add_seed (seeds, "a.onnx",
                       onnx_encode_model (13, CONCAT (onnx_encode_input_like ("[0]"), encode_message (5, external),
                                                      onnx_encode_node ("Add", "x,b", "y", "")))),
             "a.data", g_string_new ("twelve bytes"));
  add_seed (seeds, "a.onnx",
            onnx_encode_model (NEWEST_OPSET, CONCAT (onnx_encode_input_like ("[0]"), encode_message (5, listed),
                                                     encode_message (1, named))));
  add_seed (seeds, "a.onnx", onnx_encode_model (11, CONCAT (onnx_encode_input_like (SQUARE), sizes)));
}

void
add_onnx_seeds (GPtrArray *seeds)
{
  g_autoptr (GPtrArray) files = list_onnx_files ();

  while (files->len > 0)
    add_seed (seeds, "a.onnx", g_ptr_array_steal_index (files, 0));
  add_special_onnx_seeds (seeds);
  add_layer_exports (seeds, TW_EXPORT_ONNX);
}

static const char *const text_graphs[] = { unusual_syntax_graph,  keras_flatten_graph,  tutorial_graph,
                                           unknown_shape_graph,   queue_input_graph,    channels_first_graph,
                                           unbatched_image_graph, iterator_input_graph, recursive_call_graph };

static GString *
pack_text (const ProtobufCMessageDescriptor *descriptor, const char *source)
{
  g_autoptr (GBytes) bytes = g_bytes_new_static (source, strlen (source));
  g_autoptr (ProtobufCMessage) message = tw_text_format_unpack (descriptor, bytes, NULL);

  return string_from_bytes (tw_protobuf_pack (message, NULL));
}

static GString *
write_graph (const TwDocument *document)
{
  g_autoptr (TwLowering) lowering = tw_lower (document);
  g_autoptr (GPtrArray) nodes = g_ptr_array_new ();

  for (int id = 0; id < tw_graph_count_nodes (lowering->graph); id++)
    g_ptr_array_add (nodes, (gpointer) tw_graph_get_node (lowering->graph, id));
  return string_from_bytes (tw_graphdef_write_nodes (nodes, "{\"classes\": [\"a\"]}", NULL));
}

static GString *
write_meta_graph (void)
{
  GString *shape = ATTR ("shape", encode_message (7, CONCAT (SHAPE_DIM (1), SHAPE_DIM (2))));
  GString *nodes =
      CONCAT (NODE ("w", "VariableV2", TYPE ("dtype", DT_FLOAT), shape),
              NODE ("ww", "VariableV2", TYPE ("dtype", DT_FLOAT)), NODE ("y", "Mul", INPUT ("w"), INPUT ("ww")));
  GString *trainable = CONCAT (encode_string (1, "trainable_variables"),
                               encode_message (2, encode_message (2, encode_message (1, encode_string (1, "w:0")))));

  return CONCAT (encode_message (1, encode_string (4, "serve")), encode_message (2, nodes),
                 encode_message (4, trainable));
}

void
add_graphdef_seeds (GPtrArray *seeds)
{
  for (const TwOp *const *op = tw_ops_list (); *op != NULL; op++)
    {
      g_autoptr (TwDocument) document = document_from_example (*op, INPUTS_SHAPED);

      add_seed (seeds, "a.pb", write_graph (document));
    }
  for (size_t i = 0; i < G_N_ELEMENTS (text_graphs); i++)
    add_seed (seeds, "a.pb", pack_text (&tf__graph_def__descriptor, text_graphs[i]));
  add_seed (seeds, "saved/saved_model.pb", pack_text (&tf__saved_model__descriptor, saved_model));
  add_seed (seeds, "a.meta", write_meta_graph ());
  add_layer_exports (seeds, TW_EXPORT_GRAPHDEF);
}

void
add_text_seeds (GPtrArray *seeds)
{
  for (size_t i = 0; i < G_N_ELEMENTS (text_graphs); i++)
    add_seed (seeds, "a.pbtxt", g_string_new (text_graphs[i]));
  add_seed (seeds, "saved/saved_model.pbtxt", g_string_new (saved_model));
}

static const float stored[] = { 0, 1, 2, 3, 4 }; /* padding, w and ww */

static GString *
describe_tensor (int first)
{
  return CONCAT (encode_int (1, DT_FLOAT), encode_message (2, CONCAT (SHAPE_DIM (1), SHAPE_DIM (2))), encode_int (3, 0),
                 encode_int (4, first * 4L), encode_int (5, 8));
}

static GString *
write_block (bool snappy)
{
  GString *table = g_string_new (NULL);
  GString *pairs =
      CONCAT (bundle_encode_entry (0, "", encode_int (1, 1)),
              bundle_encode_entry (0, "w", CONCAT (describe_tensor (1), bundle_encode_checksum_field (stored + 1, 8))),
              bundle_encode_entry (1, "w", CONCAT (describe_tensor (3), bundle_encode_checksum_field (stored + 3, 8))));

  g_string_free (bundle_add_block (table, pairs, snappy), TRUE);
  return g_string_truncate (table, table->len - sizeof (uint32_t));
}

static GString *
write_entries (void)
{
  return CONCAT (encode_string (1, ""), encode_message (2, CONCAT (encode_int (1, 1), encode_int (2, 0))),
                 encode_string (1, "w"), encode_message (2, describe_tensor (1)), encode_string (1, "ww"),
                 encode_message (2, describe_tensor (3)));
}

static GPtrArray *
add_checkpoint (GPtrArray *seeds, const char *index_part, GString *index)
{
  GPtrArray *parts = add_seed (seeds, "run/m.meta", write_meta_graph ());

  parts_add (parts, "run/m.data-00000-of-00001", g_string_new_len ((const char *) stored, sizeof stored));
  return parts_add (parts, index_part, index);
}

void
add_checkpoint_seeds (GPtrArray *seeds)
{
  GPtrArray *saved = add_seed (seeds, "saved/saved_model.pb", pack_text (&tf__saved_model__descriptor, saved_model));

  parts_add (saved, "saved/variables/variables.index/entries", write_entries ());
  parts_add (saved, "saved/variables/variables.data-00000-of-00001",
             g_string_new_len ((const char *) stored, sizeof stored));
  add_checkpoint (seeds, "run/m.index/block", write_block (false));
  add_checkpoint (seeds, "run/m.index/block", write_block (true));

  const GPtrArray *const seed = add_checkpoint (seeds, "run/m.index/entries", write_entries ());
  parts_add (add_checkpoint (seeds, "run/m.index", parts_wrap (seed, "run/m.index")), "run/checkpoint",
             g_string_new ("model_checkpoint_path: \"/elsewhere/m\"\nall_model_checkpoint_paths: \"m\"\n"));
}
