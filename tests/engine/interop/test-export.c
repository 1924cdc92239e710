/* Tests exports by reimporting them. build-aux/check-exports loads them in the other frameworks. */
#include "engine/core/tensor-elements.h"
#include "engine/graph/variables.h"
#include "engine/interop/export.h"
#include "engine/interop/frozen/signature.h"
#include "engine/interop/model-import.h"
#include "engine/io/file.h"
#include "engine/io/safetensors.h"
#include "engine/lowering/layer.h"
#include "tests/support/documents.h"
#include "tests/support/onnx.h"
#include "tests/support/scratch.h"

#include <string.h>

static const TwExportFormat graph_formats[] = { TW_EXPORT_ONNX, TW_EXPORT_GRAPHDEF };

static TwTensor *
create_random_tensor (TwShape shape, double low, double high)
{
  g_autoptr (GRand) random = g_rand_new_with_seed ((guint32) tw_shape_size (&shape));
  TwTensor *tensor = tw_tensor_new (TW_FLOAT32, shape, NULL);

  for (int64_t i = 0; i < tensor->size; i++)
    tw_tensor_set_real (tensor, i, g_rand_double_range (random, low, high));
  return tensor;
}

static TwModel *
open_model (const char *path)
{
  g_autoptr (GError) error = NULL;
  TwModel *model = tw_model_open (path, &error);

  g_assert_no_error (error);
  return model;
}

/* The initial values of biases and moving averages would hide errors. */
static TwModel *
open_with_random_weights (const char *name)
{
  TwModel *model = open_model (g_test_get_filename (G_TEST_DIST, "data", name, NULL));
  g_autoptr (TwLowering) lowering = tw_lower (model->document);
  g_autoptr (GPtrArray) variables = tw_graph_list_variables (lowering->graph, false);

  for (guint i = 0; i < variables->len; i++)
    {
      const TwNode *const variable = variables->pdata[i];
      const double low = g_str_has_suffix (variable->name, "variance") ? 0.1 : -0.5;

      g_hash_table_insert (model->variables, g_strdup (variable->name),
                           create_random_tensor (variable->outputs[0].shape, low, 0.5));
    }
  return model;
}

/* The nodes of a graph.json, with ' for ". */
static TwModel *
parse_model (const char *nodes)
{
  g_autofree char *text = g_strdup_printf ("{'format': 'tensorwalk', 'version': 1, 'nodes': [%s]}", nodes);
  g_autoptr (GBytes) bytes = g_bytes_new (g_strdelimit (text, "'", '"'), strlen (text));

  return open_model (write_temp_file ("model.json", bytes));
}

/* Returns the path. If warning_text is not NULL, it receives the warnings as lines. */
static const char *
export_file (const TwModel *model, TwExportFormat format, const char *const *fetches, char **warning_text)
{
  g_autofree char *name = g_strconcat ("out", tw_export_format_get_extension (format), NULL);
  g_autoptr (GPtrArray) warnings = g_ptr_array_new_null_terminated (1, g_free, TRUE);
  g_autoptr (GError) error = NULL;

  (void) tw_export_model (model, format, get_temp_path (name), fetches, warnings, &error);
  g_assert_no_error (error);
  if (warning_text != NULL)
    *warning_text = g_strjoinv ("\n", (char **) warnings->pdata);
  return get_temp_path (name);
}

static char *
export_text (const TwModel *model, TwExportFormat format)
{
  char *text = NULL;

  g_assert_true (g_file_get_contents (export_file (model, format, NULL, NULL), &text, NULL, NULL));
  return text;
}

/* Feeds and fetches as "tensorwalk run" does. Returns a table by the outputs' names. */
static GHashTable *
run_model (const TwModel *model, const char *input, const TwTensor *value, const char *const *outputs)
{
  g_autoptr (TwLowering) lowering = tw_lower (model->document);
  g_autoptr (TwSession) session = tw_weights_open_session (lowering, model->variables, NULL, NULL);
  g_autoptr (TwTensor) internal_value =
      tw_data_layout_to_internal (tw_lowering_get_data_layout (lowering, input), value, NULL);
  g_auto (TwBuilder) builder = { .graph = lowering->graph };
  g_autoptr (GError) error = NULL;
  GHashTable *results = tw_tensor_table_new ();
  TwOutput fed;

  (void) tw_lowering_find_output (lowering, input, &fed, &error);
  for (int i = 0; outputs[i] != NULL && error == NULL; i++)
    {
      TwTensor *result = NULL;
      TwOutput fetched;

      if (tw_lowering_find_output (lowering, outputs[i], &fetched, &error))
        tw_session_run (session,
                        TW_FETCHES (tw_build_to_file_layout (&builder, fetched,
                                                             tw_lowering_get_data_layout (lowering, outputs[i]))),
                        TW_FEEDS ({ fed, internal_value }), &result, &error);
      g_hash_table_insert (results, g_strdup (outputs[i]), result);
    }
  g_assert_no_error (error);
  return results;
}

static void
expect_same_outputs (const TwModel *model, const TwModel *copy, const char *input, TwShape shape,
                     const char *const *outputs)
{
  g_autoptr (TwTensor) value = create_random_tensor (shape, -1, 1);
  g_autoptr (GHashTable) expected = run_model (model, input, value, outputs);
  g_autoptr (GHashTable) actual = run_model (copy, input, value, outputs);

  for (int i = 0; outputs[i] != NULL; i++)
    {
      g_test_message ("%s", outputs[i]);
      expect_close (g_hash_table_lookup (actual, outputs[i]), g_hash_table_lookup (expected, outputs[i]), 1e-5);
    }
}

static char **
list_outputs (const TwModel *model)
{
  g_autoptr (TwLowering) lowering = tw_lower (model->document);
  g_autoptr (GArray) signature = tw_signature_list_outputs (lowering, NULL, NULL);
  char **names = g_new0 (char *, signature->len + 1);

  for (guint i = 0; i < signature->len; i++)
    names[i] = g_strdup (g_array_index (signature, TwSignatureTensor, i).name);
  return names;
}

static int
count_ops (const TwModel *model, const char *op)
{
  g_autoptr (TwLowering) lowering = tw_lower (model->document);
  int count = 0;

  for (int id = 0; id < tw_graph_count_nodes (lowering->graph); id++)
    count += tw_node_is (tw_graph_get_node (lowering->graph, id), op);
  return count;
}

static void
expect_substring (const char *text, const char *substring)
{
  if (strstr (text, substring) == NULL)
    g_error ("“%s” is not in:\n%s", substring, text);
}

static void
test_every_layer (void)
{
  g_autoptr (TwModel) model = open_with_random_weights ("every-layer.json");
  g_autoptr (TwModel) onnx = open_model (export_file (model, TW_EXPORT_ONNX, NULL, NULL));
  g_autoptr (TwModel) graphdef = open_model (export_file (model, TW_EXPORT_GRAPHDEF, NULL, NULL));

  expect_same_outputs (model, onnx, "input", TW_SHAPE (3, 28, 28, 1),
                       TW_NAMES ("output", "features", "norm2", "flatten"));
  expect_same_outputs (model, graphdef, "input", TW_SHAPE (3, 28, 28, 1),
                       TW_NAMES ("output", "pool1", "upconv1/BiasAdd", "conv1/kernel"));
  g_assert_cmpint (
      count_ops (graphdef, "Variable") + count_ops (graphdef, "Switch") + count_ops (graphdef, "RandomUniform"), ==, 0);
  g_assert_cmpint (count_ops (graphdef, "FusedBatchNormV3"), ==, 2);

  /* An imported model is exported again, in both formats. */
  for (size_t i = 0; i < 2 * G_N_ELEMENTS (graph_formats); i++)
    {
      g_autoptr (TwModel) reexported =
          open_model (export_file (i < 2 ? onnx : graphdef, graph_formats[i % 2], NULL, NULL));

      expect_same_outputs (model, reexported, "input", TW_SHAPE (2, 28, 28, 1), TW_NAMES ("output"));
    }
}

/* Every palette layer must be in every-layer.json, so that its export is tested. */
static void
test_fixture_covers_all_layers (void)
{
  g_autoptr (TwModel) model = open_with_random_weights ("every-layer.json");
  g_autofree char *text = serialize_document (model->document);

  for (const TwLayer *const *layer = tw_layers_list (); *layer != NULL; layer++)
    {
      g_autofree char *type = g_strdup_printf ("\"type\": \"%s\"", (*layer)->name);

      if ((*layer)->section == TW_SECTION_LAYERS)
        expect_substring (text, type);
    }
}

static void
test_every_form (void)
{
  g_autoptr (TwModel) model = open_with_random_weights ("every-form.json");
  g_auto (GStrv) outputs = list_outputs (model);

  g_assert_cmpuint (g_strv_length (outputs), >, 30);
  for (int i = 0; outputs[i] != NULL; i++)
    if (strchr (outputs[i], ':') != NULL)
      *strchr (outputs[i], ':') = '\0'; /* not a valid TensorFlow node name */
  for (size_t i = 0; i < G_N_ELEMENTS (graph_formats); i++)
    {
      g_autoptr (TwModel) copy = open_model (export_file (model, graph_formats[i], NULL, NULL));

      expect_same_outputs (model, copy, "input", TW_SHAPE (2, 6, 9, 3), (const char *const *) outputs);
    }

  g_autofree char *keras = export_text (model, TW_EXPORT_KERAS);
  expect_substring (keras, "layers.Flatten(name=\"flat\")"); /* and not the arithmetic on its shape */
  expect_substring (keras,
                    "layers.DepthwiseConv2D(3, depth_multiplier=2, strides=2, use_bias=False, name=\"each_channel\")");

  g_autofree char *pytorch = export_text (model, TW_EXPORT_PYTORCH);
  expect_substring (pytorch, "self.ceil_max = nn.MaxPool2d((3, 2), stride=2, ceil_mode=True)");
  expect_substring (pytorch, "self.scales = nn.Parameter(torch.zeros((1, 4, 1, 1)))");
}

static void
test_onnx_preserves_layout (void)
{
  g_autoptr (TwModel) model = open_model (onnx_write_model (
      "in.onnx", 13,
      CONCAT (onnx_encode_input ("picture", ONNX_FLOAT, "N,2,3,4"),
              onnx_encode_initializers ("w=float32[3,2,1,1]:[1,2,3,4,5,6] b=float32[3]:[7,8,9]"),
              onnx_encode_node ("conv Conv", "picture,w,b", "sums", "kernel_shape=[1,1]"),
              onnx_encode_node ("Relu", "sums", "maps", ""), onnx_encode_node ("Flatten", "maps", "row", ""),
              onnx_encode_output ("maps"), onnx_encode_output ("row"))));
  g_autoptr (TwModel) onnx = open_model (export_file (model, TW_EXPORT_ONNX, NULL, NULL));
  g_autoptr (TwModel) graphdef = open_model (export_file (model, TW_EXPORT_GRAPHDEF, NULL, NULL));
  g_autofree char *pytorch = export_text (model, TW_EXPORT_PYTORCH);

  expect_same_outputs (model, onnx, "picture", TW_SHAPE (2, 2, 3, 4), TW_NAMES ("maps", "row", "sums", "w", "b"));
  expect_same_outputs (model, graphdef, "picture", TW_SHAPE (2, 2, 3, 4), TW_NAMES ("maps", "row"));
  g_assert_cmpuint (onnx->document->items->len, ==, model->document->items->len);
  g_assert_null (strstr (pytorch, "permute"));
}

static void
test_training_is_excluded (void)
{
  g_autoptr (TwModel) model = open_model ("linear");
  g_autoptr (TwTensor) x = parse_tensor_literal ("[1, 2]", TW_FLOAT32);

  for (size_t i = 0; i < G_N_ELEMENTS (graph_formats); i++)
    {
      g_autofree char *warning_text = NULL;
      g_autoptr (TwModel) copy = open_model (export_file (model, graph_formats[i], NULL, &warning_text));
      g_autoptr (GHashTable) results = run_model (copy, "x", x, TW_NAMES ("model"));

      expect_tensor (g_hash_table_lookup (results, "model"), "[0, 0.3]");
      g_assert_cmpint (count_ops (copy, "Placeholder"), ==, 1);
      expect_substring (warning_text, "have not been trained");
    }

  g_autoptr (TwModel) with_loss = open_model (export_file (model, TW_EXPORT_GRAPHDEF, TW_NAMES ("loss"), NULL));
  g_assert_cmpint (count_ops (with_loss, "Placeholder"), ==, 2);
}

#define INPUT_NODE "{'id': 1, 'name': 'x', 'type': 'Placeholder', 'attrs': {'shape': [-1, 2]}}"

/* As TensorFlow 1 writes it: x / keep × ⌊keep + uniform⌋. */
static void
test_imported_dropout (void)
{
  g_autoptr (TwModel) model =
      parse_model (INPUT_NODE ", {'id': 2, 'name': 'keep', 'type': 'Placeholder', 'feed': 1.0},"
                              "{'id': 3, 'name': 'sizes', 'type': 'Shape', 'inputs': ['x']},"
                              "{'id': 4, 'name': 'dice', 'type': 'RandomUniform', 'inputs': ['sizes']},"
                              "{'id': 5, 'name': 'sum', 'type': 'Add', 'inputs': ['keep', 'dice']},"
                              "{'id': 6, 'name': 'mask', 'type': 'Floor', 'inputs': ['sum']},"
                              "{'id': 7, 'name': 'scaled', 'type': 'RealDiv', 'inputs': ['x', 'keep']},"
                              "{'id': 8, 'name': 'y', 'type': 'Mul', 'inputs': ['scaled', 'mask']}");
  g_autofree char *warning_text = NULL;
  g_autoptr (TwModel) copy = open_model (export_file (model, TW_EXPORT_ONNX, NULL, &warning_text));
  g_autoptr (TwTensor) x = parse_tensor_literal ("[[3, 4]]", TW_FLOAT32);
  g_autoptr (GHashTable) results = run_model (copy, "x", x, TW_NAMES ("y"));

  expect_tensor (g_hash_table_lookup (results, "y"), "[[3, 4]]");
  g_assert_cmpstr (warning_text, ==, "keep is fixed at 1.0, and is not an input.");
}

/* The existing file must remain unchanged. */
static void
expect_export_error (const char *nodes, TwExportFormat format, TwErrorCode code, const char *node,
                     const char *substring)
{
  g_autoptr (TwModel) model = parse_model (nodes);
  g_autoptr (GBytes) before = BYTES_OF ("precious");
  const char *const path = write_temp_file ("refused.py", before);
  g_autoptr (GPtrArray) warnings = g_ptr_array_new_with_free_func (g_free);
  GError *error = NULL;

  g_assert_false (tw_export_model (model, format, path, NULL, warnings, &error));
  g_assert_cmpstr (tw_error_get_node (error), ==, node);
  expect_error (&error, code, substring);

  g_autoptr (GBytes) after = tw_file_read (path, NULL);
  g_assert_true (g_bytes_equal (before, after));
  g_assert_false (g_file_test (get_temp_path ("refused.weights.safetensors"), G_FILE_TEST_EXISTS));
}

#define CONSUMER_NODE(type, inputs) ", {'id': 9, 'name': 'odd', 'type': '" type "', 'inputs': [" inputs "]}"

static void
test_unsupported_graphs (void)
{
  const TwErrorCode unimplemented = TW_ERROR_UNIMPLEMENTED;

  expect_export_error (INPUT_NODE CONSUMER_NODE ("RandomShuffle", "'x'"), TW_EXPORT_ONNX, unimplemented, "odd",
                       "RandomShuffle, which Tensorwalk cannot write for ONNX");
  expect_export_error (INPUT_NODE CONSUMER_NODE ("RandomShuffle", "'x'"), TW_EXPORT_KERAS, unimplemented, "odd",
                       "for Keras");
  expect_export_error (INPUT_NODE CONSUMER_NODE ("RandomShuffle", "'x'"), TW_EXPORT_PYTORCH, unimplemented, "odd",
                       "for PyTorch");
  expect_export_error (INPUT_NODE CONSUMER_NODE ("Unbroadcast", "'x', 'x'"), TW_EXPORT_GRAPHDEF,
                       TW_ERROR_FAILED_PRECONDITION, NULL, "no network");
  expect_export_error (INPUT_NODE CONSUMER_NODE ("Complex", "'x', 'x'"), TW_EXPORT_ONNX, unimplemented, "odd",
                       "Complex(complex64)");
  expect_export_error (INPUT_NODE CONSUMER_NODE ("Mfcc", "'x'"), TW_EXPORT_GRAPHDEF, unimplemented, "odd", "Mfcc");
  expect_export_error (INPUT_NODE CONSUMER_NODE ("Shape", "'x'"), TW_EXPORT_PYTORCH, unimplemented, "odd",
                       "fixed shape");
  expect_export_error (INPUT_NODE CONSUMER_NODE ("Add", "'x'"), TW_EXPORT_ONNX, TW_ERROR_INVALID_ARGUMENT, "odd",
                       "odd");
  expect_export_error (
      INPUT_NODE
      ", {'id': 2, 'name': 'w', 'type': 'Variable', 'attrs': {'shape': [2]}}" CONSUMER_NODE ("Mul", "'x', 'w'"),
      TW_EXPORT_ONNX, TW_ERROR_FAILED_PRECONDITION, "w", "no value");
  expect_export_error (INPUT_NODE
                       ", {'id': 2, 'name': 'if', 'type': 'Placeholder', 'attrs': {'dtype': 'bool'}}" CONSUMER_NODE (
                           "Switch", "'x', 'if'"),
                       TW_EXPORT_GRAPHDEF, unimplemented, "odd", "selects a branch by if");
}

static void
test_custom_gradient_ops (void)
{
  g_autoptr (TwModel) model = parse_model (INPUT_NODE CONSUMER_NODE ("Unbroadcast", "'x', 'x'"));
  g_autoptr (GPtrArray) warnings = g_ptr_array_new_with_free_func (g_free);
  GError *error = NULL;

  (void) tw_export_model (model, TW_EXPORT_GRAPHDEF, get_temp_path ("out.pb"), TW_NAMES ("odd"), warnings, &error);
  expect_error (&error, TW_ERROR_UNIMPLEMENTED, "odd is a Unbroadcast");
}

static TwModel *
make_chain (const char *const *names)
{
  g_autoptr (TwDocument) document = tw_document_new ("\"\"\"\nimport os");
  TwId last = 0;

  for (int i = 0; names[i] != NULL; i++)
    {
      TwItem *item = tw_item_new (i == 0 ? "input" : "dense", names[i]);

      if (i > 0)
        tw_item_set_input (item, 0, (TwEdge) { last });
      last = tw_document_add_item (document, item);
    }
  json_object_set_new (document->settings, "classes", json_pack ("[sss]", "猫", "\\\"]; evil()", "a\r\xe2\x80\xa8"));
  return tw_model_new (document);
}

static void
test_special_character_names (void)
{
  const char *const injection_name = "\"); evil() #\nevil()";
  g_autoptr (TwModel) model =
      make_chain (TW_NAMES ("图片", "class", "a-b", "a b", "ａ＿ｂ", "train", "1", injection_name, "输出"));
  g_autoptr (TwModel) onnx = open_model (export_file (model, TW_EXPORT_ONNX, NULL, NULL));
  g_autofree char *warning_text = NULL;
  g_autoptr (TwModel) graphdef = open_model (export_file (model, TW_EXPORT_GRAPHDEF, NULL, &warning_text));
  g_autofree char *keras = export_text (model, TW_EXPORT_KERAS);
  g_autofree char *pytorch = export_text (model, TW_EXPORT_PYTORCH);
  g_autoptr (GBytes) bytes = tw_file_read (get_temp_path ("out.weights.safetensors"), NULL);
  g_autoptr (GHashTable) weights = tw_safetensors_parse (bytes, "weights", NULL);

  expect_same_outputs (model, onnx, "图片", TW_SHAPE (1, 28, 28, 1), TW_NAMES ("输出", injection_name));
  expect_substring (warning_text, "“输出”, so it is written as “u8f93u51fa”");
  g_assert_nonnull (tw_document_find_item (graphdef->document, "u8f93u51fa"));

  expect_substring (keras, "TITLE = \"\\\"\\\"\\\"\\u000aimport os\"\n");
  expect_substring (keras, "CLASSES = [\"猫\", \"\\\\\\\"]; evil()\", \"a\\u000d\\u2028\"]\n");
  expect_substring (keras,
                    "x = layers.Dense(10, name=\"evil_evil\")(x)\n    输出 = layers.Dense(10, name=\"layer_2\")(x)\n");
  expect_substring (pytorch, "def forward(self, 图片: torch.Tensor)");
  for (const char *const *name =
           TW_NAMES ("class_1", "a_b", "a_b_1", "a_b_2", "train_1", "layer_1", "evil_evil", "输出");
       *name != NULL; name++)
    {
      g_autofree char *line = g_strdup_printf ("\n        self.%s = nn.Linear(", *name);
      g_autofree char *key = g_strconcat (*name, ".weight", NULL);

      expect_substring (pytorch, line);
      g_assert_true (g_hash_table_contains (weights, key));
    }
}

static void
test_padding_in_python (void)
{
  g_autoptr (TwModel) model = open_with_random_weights ("every-layer.json");
  g_autofree char *keras = export_text (model, TW_EXPORT_KERAS);
  g_autofree char *pytorch = export_text (model, TW_EXPORT_PYTORCH);

  expect_substring (keras, "x = layers.Conv2D(4, 4, strides=3, padding=\"same\", name=\"conv1\")(input)\n");
  expect_substring (keras, "layers.Dropout(0.25, name=\"dropout\")");
  expect_substring (pytorch, "x = self.conv1(F.pad(input, (1, 2, 1, 2)))");
  expect_substring (pytorch, "self.pool1(F.pad(tanh, (0, 1, 0, 1), value=float(\"-inf\")))");
  expect_substring (pytorch, "nn.AvgPool2d(3, stride=1, padding=1, count_include_pad=False)");
  expect_substring (pytorch, "average_inside(self.pool2, x, (0, 1, 0, 1))");
  expect_substring (pytorch, "x = pool1.permute(0, 2, 3, 1)");
  expect_substring (pytorch, "self.norm2 = nn.BatchNorm1d(12, eps=0.001, momentum=0.5)");
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/export/every-layer", test_every_layer);
  g_test_add_func ("/export/fixture-covers-all-layers", test_fixture_covers_all_layers);
  g_test_add_func ("/export/every-form", test_every_form);
  g_test_add_func ("/export/onnx-preserves-layout", test_onnx_preserves_layout);
  g_test_add_func ("/export/training-is-excluded", test_training_is_excluded);
  g_test_add_func ("/export/imported-dropout", test_imported_dropout);
  g_test_add_func ("/export/unsupported-graphs", test_unsupported_graphs);
  g_test_add_func ("/export/custom-gradient-ops", test_custom_gradient_ops);
  g_test_add_func ("/export/special-character-names", test_special_character_names);
  g_test_add_func ("/export/padding-in-python", test_padding_in_python);
  return g_test_run ();
}
