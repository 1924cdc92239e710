/* Tests ONNX import: op semantics across opsets, and the resulting document. */
#include "engine/core/tensor-elements.h"
#include "engine/editing/edit.h"
#include "engine/graph/variables.h"
#include "engine/interop/model-import.h"
#include "engine/lowering/cost.h"
#include "engine/lowering/imported-tensor.h"
#include "engine/lowering/network.h"
#include "engine/lowering/variable-io.h"
#include "engine/model/model.h"
#include "tests/support/graph-runner.h"
#include "tests/support/onnx-cases.h"
#include "tests/support/scratch.h"

#include <string.h>
#include <unistd.h>

/* Round-trips through a saved document, which must be lossless. */
static TwModel *
open_graph (int opset, GString *graph)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (TwModel) imported = tw_model_open (onnx_write_model ("model.onnx", opset, graph), &error);

  g_assert_no_error (error);
  g_assert_true (tw_model_save (imported, get_temp_path ("model.twalk"), NULL));
  return tw_model_open (get_temp_path ("model.twalk"), NULL);
}

/* Feeds "x" and fetches "y", both in the file's layout. */
static TwTensor *
run_model (const TwModel *model, const TwTensor *x, GError **error)
{
  g_autoptr (TwLowering) lowering = tw_lower (model->document);
  g_autoptr (TwSession) session = tw_weights_open_session (lowering, model->variables, NULL, NULL);
  g_auto (TwBuilder) builder = { .graph = lowering->graph };
  const TwImportedTensor *const input = tw_lowering_find_imported_tensor (lowering, "x");
  g_autoptr (TwTensor) internal_value = tw_imported_tensor_convert_feed (input, x, error);
  TwOutput y = TW_NO_OUTPUT;
  TwTensor *result = NULL;

  if (internal_value == NULL || !tw_lowering_find_output (lowering, "y", &y, error))
    return NULL;
  y = tw_build_to_file_layout (&builder, y, tw_lowering_get_data_layout (lowering, "y"));
  (void) tw_session_run_request (
      session, &(TwRequest) { TW_INPUTS (y), 1, &(TwFeed) { input->output, internal_value } }, &result, error);
  return result;
}

static void
expect_run (const TwModel *model, const char *x, const char *y)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (TwTensor) fed = parse_tensor_literal (x, TW_FLOAT32);
  g_autoptr (TwTensor) result = run_model (model, fed, &error);

  g_assert_no_error (error);
  expect_tensor (result, y);
}

static void
expect_fetch_error (const TwModel *model, const char *x, TwErrorCode code, const char *substring)
{
  GError *error = NULL;
  g_autoptr (TwTensor) fed = parse_tensor_literal (x, TW_FLOAT32);

  g_assert_null (run_model (model, fed, &error));
  expect_error (&error, code, substring);
}

static void
test_ops (void)
{
  for (const OnnxCase *test_case = onnx_cases; test_case->op != NULL; test_case++)
    {
      g_autoptr (TwModel) model = open_graph (test_case->opset, onnx_case_encode_graph (test_case));

      g_test_message ("%s %s at opset %d", test_case->op, test_case->attrs, test_case->opset);
      expect_run (model, test_case->x, test_case->y);
    }
}

/* The nodes are out of order, too. */
static void
test_integers (void)
{
  g_autoptr (TwModel) model =
      open_graph (13, CONCAT (onnx_encode_input_like ("[0]"), onnx_encode_node ("Div", "whole,two", "y", ""),
                              onnx_encode_node ("Cast", "x", "whole", "to=7"),
                              onnx_encode_node ("Constant", "", "two", "value_int=2")));

  expect_run (model, "[-7,7]", "[-3,3]");
}

static void
test_batch (void)
{
  for (const char *const *sizes = TW_NAMES ("batch,2", "?,2", "0,2", "-1,2"); *sizes != NULL; sizes++)
    {
      g_autoptr (TwModel) model =
          open_graph (13, CONCAT (onnx_encode_input ("x", ONNX_FLOAT, *sizes), onnx_encode_node ("Neg", "x", "y", "")));

      expect_run (model, "[[1,2],[3,4]]", "[[-1,-2],[-3,-4]]");
    }

  g_autoptr (TwModel) fixed =
      open_graph (13, CONCAT (onnx_encode_input ("x", ONNX_FLOAT, "N,2"), onnx_encode_initializers ("s=int64:[1,2]"),
                              onnx_encode_node ("Reshape", "x,s", "y", "")));
  expect_fetch_error (fixed, "[[1,2],[3,4]]", TW_ERROR_INVALID_ARGUMENT, "cannot apply the shape (1, 2)");
}

static void
test_weights_among_inputs (void)
{
  for (int listed = 0; listed <= 1; listed++)
    {
      g_autoptr (TwModel) model = open_graph (
          8, CONCAT (onnx_encode_input_like ("[0]"),
                     listed ? onnx_encode_input ("b", ONNX_FLOAT, "1") : g_string_new (NULL),
                     onnx_encode_initializers ("b=float32:[10]"), onnx_encode_node ("Add", "x,b", "y", "")));

      g_assert_cmpuint (model->document->items->len, ==, 2);
      expect_run (model, "[1]", "[11]");
    }
}

static const char *
write_external_data_model (const char *location, const char *offset)
{
  GString *entries = CONCAT (encode_message (13, CONCAT (encode_string (1, "location"), encode_string (2, location))),
                             encode_message (13, CONCAT (encode_string (1, "offset"), encode_string (2, offset))));
  GString *initializer = encode_message (
      5, CONCAT (encode_int (1, 2), encode_int (2, ONNX_FLOAT), encode_string (8, "b"), entries, encode_int (14, 1)));

  return onnx_write_model (
      "folder/model.onnx", 13,
      CONCAT (onnx_encode_input_like ("[0]"), initializer, onnx_encode_node ("Add", "x,b", "y", "")));
}

static void
expect_open_error (const char *path, TwErrorCode code, const char *substring)
{
  GError *error = NULL;

  g_assert_null (tw_model_open (path, &error));
  expect_error (&error, code, substring);
}

static void
test_external_data (void)
{
  static const float values[] = { 9, 10, 20, 9 };
  g_autoptr (GBytes) bytes = g_bytes_new_static (values, sizeof values);
  const char *const outside = write_temp_file ("outside.data", bytes);

  write_temp_file ("folder/model.onnx.data", bytes);

  g_autoptr (TwModel) model = tw_model_open (write_external_data_model ("model.onnx.data", "4"), NULL);
  expect_run (model, "[1,2]", "[11,22]");
  expect_open_error (write_external_data_model ("model.onnx.data", "12"), TW_ERROR_DATA_LOSS, "truncated");
  expect_open_error (write_external_data_model ("model.onnx.data", "99"), TW_ERROR_DATA_LOSS, "truncated");
  expect_open_error (write_external_data_model ("absent.data", "0"), TW_ERROR_NOT_FOUND, "absent.data");

  g_assert_cmpint (symlink (outside, get_temp_path ("folder/link.data")), ==, 0);
  for (const char *const *location = TW_NAMES ("../outside.data", outside, "link.data"); *location != NULL; location++)
    expect_open_error (write_external_data_model (*location, "0"), TW_ERROR_PERMISSION_DENIED, "model’s directory");
}

/* Without raw data, each float16 occupies an int32. These are 1 and −2. */
static void
test_float16 (void)
{
  GString *initializer =
      encode_message (5, CONCAT (encode_int (1, 2), encode_int (2, ONNX_FLOAT16), encode_string (8, "b"),
                                 encode_int (5, 0x3c00), encode_int (5, 0xc000)));
  const char *const path = onnx_write_model (
      "half.onnx", 13,
      CONCAT (onnx_encode_input ("x", ONNX_FLOAT16, "2"), initializer, onnx_encode_node ("Add", "x,b", "y", "")));
  g_autoptr (TwModel) model = tw_model_open (path, NULL);

  expect_run (model, "[0.5,0.5]", "[1.5,-1.5]");
  g_assert_cmpuint (model->warnings->len, ==, 1);
  g_assert_nonnull (g_strrstr (model->warnings->pdata[0], "float16"));
}

static void
test_unsupported_ops (void)
{
  static const OnnxCase unsupported[] = {
    { 13, "Mish", "x", "", .y = "Mish" },
    { 13, "Relu", "x", "leak=0.5", .y = "Relu(leak)" },
    { 13, "Resize", "x,,s", "mode=cubic", .y = "Resize(mode=cubic)" },
    { 13, "Cast", "x", "to=12", .y = "Cast(to=UINT32)" },
  };

  for (const OnnxCase *test_case = unsupported; test_case < unsupported + G_N_ELEMENTS (unsupported); test_case++)
    {
      g_autoptr (TwModel) model = open_graph (
          test_case->opset, CONCAT (onnx_encode_input_like (SQUARE), onnx_encode_initializers (DOUBLE_WIDTH_SCALES),
                                    onnx_encode_node (test_case->op, test_case->inputs, "middle", test_case->attrs),
                                    onnx_encode_node ("Flatten", "middle", "y", "")));

      expect_fetch_error (model, SQUARE, TW_ERROR_UNIMPLEMENTED, test_case->y);
    }
}

static void
test_not_models (void)
{
  static const char *const cases[][2] = {
    { "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n", "Git LFS pointer" },
    { "<!DOCTYPE html><html></html>", "web page" },
    { "ir_version: 8\ngraph { node { op_type: \"Relu\" } }\n", "text" },
    { "", "empty" },
  };
  g_autoptr (GBytes) tensor =
      g_string_free_to_bytes (CONCAT (encode_int (1, 1), encode_int (2, ONNX_FLOAT), encode_bytes (9, "abcd", 4)));
  g_autoptr (GBytes) truncated =
      g_string_free_to_bytes (CONCAT (encode_int (1, 8), encode_message (7, onnx_encode_input_like ("[0]"))));

  expect_open_error (write_temp_file ("input_0.pb", tensor), TW_ERROR_INVALID_ARGUMENT, "single ONNX tensor");
  for (size_t i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autoptr (GBytes) bytes = g_bytes_new_static (cases[i][0], strlen (cases[i][0]));
      g_autoptr (GError) error = NULL;

      g_assert_null (tw_model_open (write_temp_file ("other.onnx", bytes), &error));
      g_assert_nonnull (strstr (error->message, cases[i][1]));
    }
  expect_open_error (write_temp_file ("cut.onnx", truncated), TW_ERROR_INVALID_ARGUMENT, "truncated");
  expect_open_error (onnx_write_model ("loose.onnx", 13, onnx_encode_node ("Relu", "gone", "y", "")),
                     TW_ERROR_DATA_LOSS, "gone");
}

/* As PyTorch writes it, with a bias that is a copy of another and a shape that is concatenated from constants. */
static TwModel *
open_network (void)
{
  return open_graph (
      13, CONCAT (onnx_encode_input ("x", ONNX_FLOAT, "1,1,2,4"),
                  onnx_encode_initializers ("w=float32[2,1,1,1]:[1,-1] b=float32:[0,1] one=int64:[1] rest=int64:[-1]"),
                  onnx_encode_node ("Identity_0 Identity", "b", "copy", ""),
                  onnx_encode_node ("/block/conv/Conv Conv", "x,w,copy", "/c:0", ""),
                  onnx_encode_node ("/block/Relu Relu", "/c:0", "r", ""),
                  onnx_encode_node ("/block MaxPool", "r", "p,unused", "kernel_shape=[2,2] strides=[2,2]"),
                  onnx_encode_node ("Concat", "one,rest", "shape", "axis=0"),
                  onnx_encode_node ("/same Reshape", "p,shape", "flat", ""),
                  onnx_encode_node ("/SAME Identity", "flat", "7", ""), onnx_encode_node ("Identity", "7", "8", ""),
                  onnx_encode_node ("Neg", "8", "y", ""), onnx_encode_output ("y")));
}

#define IMAGE "[[[1,2,3,4],[0,-6,0,0]]]"

static void
test_item_names (void)
{
  const char *const *const names =
      TW_NAMES ("x", "block/conv", "block/Relu", "block/MaxPool", "same", "SAME_1", "Identity", "y");
  g_autoptr (TwModel) model = open_network ();
  g_autoptr (TwLowering) lowering = tw_lower (model->document);

  g_assert_cmpuint (model->document->items->len, ==, g_strv_length ((char **) names));
  for (guint i = 0; names[i] != NULL; i++)
    g_assert_cmpstr (tw_document_get_nth_item (model->document, i)->name, ==, names[i]);
  g_assert_true (
      g_str_equal (tw_shape_format (&tw_output_get_info (lowering->signature.input)->shape).text, "(1, 2, 4, 1)"));
  for (guint i = 1; i <= 3; i++)
    g_assert_true (tw_output_has_feature_maps (tw_lowering_get_nth_item (lowering, i)->result));
  for (int id = 0; id < tw_lowering_get_nth_item (lowering, 4)->first_node; id++)
    g_assert_false (tw_node_is (tw_graph_get_node (lowering->graph, id), "Transpose"));
  expect_run (model, "[" IMAGE "]", "[[-2,-4,-7,-1]]");
}

static void
test_sizes (void)
{
  g_autoptr (TwModel) model = open_graph (
      11,
      CONCAT (onnx_encode_input ("x", ONNX_FLOAT, "N,1,2"),
              onnx_encode_initializers ("zero=int64[]:[0] rest=int64:[-1]"), onnx_encode_node ("Shape", "x", "1", ""),
              onnx_encode_node ("Gather", "1,zero", "2", ""), onnx_encode_node ("Unsqueeze", "2", "3", "axes=[0]"),
              onnx_encode_node ("Concat", "3,rest", "4", "axis=0"), onnx_encode_node ("Reshape", "x,4", "y", "")));
  g_auto (GStrv) paths = tw_scope_list_children (model->document, "");

  g_assert_cmpstrv (paths, TW_NAMES ("x", "sizes", "y"));
  g_assert_cmpstr (tw_item_get_port (tw_document_find_item (model->document, "y"), 1)->name, ==, "shape");
  g_assert_null (tw_item_get_port (tw_document_find_item (model->document, "sizes/Gather"), 1));
  expect_run (model, "[[[1,2]]]", "[[1,2]]");
  expect_run (model, "[[[1,2]],[[3,4]],[[5,6]]]", "[[1,2],[3,4],[5,6]]");
}

/* Keras models transpose their NHWC input immediately. That needs no Transpose node, even with an inserted layer. */
static void
test_keras (void)
{
  g_autoptr (TwModel) model = open_graph (13, CONCAT (onnx_encode_input ("x", ONNX_FLOAT, "N,1,2,3"),
                                                      onnx_encode_node ("Transpose", "x", "t", "perm=[0,3,1,2]"),
                                                      onnx_encode_node ("MaxPool", "t", "p", "kernel_shape=[1,2]"),
                                                      onnx_encode_node ("Transpose", "p", "y", "perm=[0,2,3,1]")));

  for (TwId before = 2; before <= 4; before++)
    {
      g_autoptr (TwDocument) old = model->document;

      model->document = tw_edit_add (old, &(TwAddItemOptions) { "activation", .before = before }, NULL, NULL);
    }

  g_autoptr (TwLowering) lowering = tw_lower (model->document);
  for (int id = 0; id < tw_graph_count_nodes (lowering->graph); id++)
    g_assert_false (tw_node_is (tw_graph_get_node (lowering->graph, id), "Transpose"));
  expect_run (model, "[[[[1,5,-3],[4,2,-6]]]]", "[[[[4,5,0]]]]");
}

static void
test_trainable (void)
{
  g_autoptr (TwModel) model = open_network ();
  g_autoptr (TwLowering) frozen = tw_lower (model->document);

  g_assert_cmpint (tw_graph_count_parameters (frozen->graph), ==, 0);
  g_assert_cmpint (tw_lowering_count_cost (frozen, "").parameter_count, ==, 4);
  expect_fetch_error (model, "[" IMAGE "," IMAGE "]", TW_ERROR_INVALID_ARGUMENT, "(1, 1, 2, 4)");

  tw_document_unref (model->document);
  model->document = tw_edit_set_trainable (frozen->document, TW_NAMES ("block"), true);

  g_autoptr (TwLowering) trainable = tw_lower (model->document);
  g_assert_cmpint (tw_graph_count_parameters (trainable->graph), ==, 4);
  expect_run (model, "[" IMAGE "," IMAGE "]", "[[-2,-4,-7,-1],[-2,-4,-7,-1]]");
}

static void
replace_document (TwModel *model, TwDocument *document)
{
  g_assert_nonnull (document);
  tw_document_unref (model->document);
  model->document = document;
}

/* The file's tensor names and layouts survive ungrouping and saving. */
static void
test_ungroup (void)
{
  g_autoptr (TwModel) model = open_network ();

  for (TwId id = 1; id <= 5; id++)
    replace_document (model, tw_edit_ungroup_layer (model->document, id, NULL));
  g_assert_cmpstr (tw_document_find_item (model->document, "block/conv/kernel")->type, ==, "Variable");
  g_assert_true (tw_model_save (model, get_temp_path ("ungrouped.twalk"), NULL));

  g_autoptr (TwModel) saved = tw_model_open (get_temp_path ("ungrouped.twalk"), NULL);
  g_autoptr (TwLowering) lowering = tw_lower (saved->document);
  expect_run (saved, "[" IMAGE "]", "[[-2,-4,-7,-1]]");
  g_assert_cmpint (tw_lowering_get_data_layout (lowering, "/c:0"), ==, TW_DATA_LAYOUT_NHWC);
  g_assert_cmpint (tw_lowering_get_data_layout (lowering, "w"), ==, TW_DATA_LAYOUT_HWIO);
  g_assert_cmpint (tw_lowering_count_cost (lowering, "").parameter_count, ==, 4);

  replace_document (saved, tw_edit_prepare_training (saved->document));
  expect_run (saved, "[" IMAGE "," IMAGE "]", "[[-2,-4,-7,-1],[-2,-4,-7,-1]]");
}

/* A Reshape's sizes are in the file's layout, although its feature maps are stored as NHWC. */
static void
test_dynamic_batch (void)
{
  for (const char *const *sizes = TW_NAMES ("1,1,1,6", "N,1,1,6"); *sizes != NULL; sizes++)
    {
      g_autoptr (TwModel) model = open_graph (
          13, CONCAT (onnx_encode_input ("x", ONNX_FLOAT, *sizes), onnx_encode_initializers ("s=int64:[1,2,1,3]"),
                      onnx_encode_node ("Reshape", "x,s", "r", ""),
                      onnx_encode_node ("MaxPool", "r", "y", "kernel_shape=[1,3]")));

      replace_document (model, tw_edit_prepare_training (model->document));
      expect_run (model, "[[[[1,2,3,4,5,6]]],[[[9,8,7,6,5,4]]]]", "[[[[3]],[[6]]],[[[9]],[[6]]]]");
    }
}

static void
test_dropout (void)
{
  g_autoptr (TwModel) model =
      open_graph (7, CONCAT (onnx_encode_input_like ("[[1]]"), onnx_encode_node ("Dropout", "x", "y", "ratio=0.75")));
  g_autoptr (TwLowering) lowering = tw_lower (model->document);
  g_autoptr (TwSession) session = tw_weights_open_session (lowering, model->variables, NULL, NULL);
  g_autoptr (TwTensor) x = tw_tensor_new (TW_FLOAT32, TW_SHAPE (1000, 1), NULL);
  g_autoptr (TwTensor) is_training = parse_tensor_literal ("true", TW_BOOL);
  g_autoptr (TwTensor) y = NULL;
  int retained_count = 0;

  for (int i = 0; i < 1000; i++)
    tw_tensor_set_real (x, i, 1);
  g_assert_cmpuint (lowering->training_flags->len, ==, 1);

  const TwFeed feeds[] = { { tw_lowering_get_nth_item (lowering, 0)->result, x },
                           { tw_node_output (lowering->training_flags->pdata[0], 0), is_training } };
  g_assert_true (tw_session_run_request (
      session, &(TwRequest) { TW_INPUTS (tw_lowering_get_nth_item (lowering, 1)->result), 2, feeds }, &y, NULL));
  for (int i = 0; i < 1000; i++)
    retained_count += tw_tensor_get_real (y, i) == 4;
  g_assert_cmpint (ABS (retained_count - 250), <, 60);
}

static GString *
encode_module_node (const char *modules, const char *op, const char *input, const char *weights, const char *output)
{
  return encode_message (
      1, CONCAT (
             encode_string (1, input), weights != NULL ? encode_string (1, weights) : g_string_new (NULL),
             encode_string (2, output), encode_string (3, "node_7"), encode_string (4, op),
             encode_message (9, CONCAT (encode_string (1, "pkg.torch.onnx.name_scopes"), encode_string (2, modules)))));
}

static void
test_modules (void)
{
  GString *weights = encode_message (
      5, CONCAT (encode_int (2, ONNX_FLOAT), encode_string (8, "body.0.conv.weight"), encode_bytes (9, "abcd", 4)));
  g_autoptr (TwModel) model =
      open_graph (20, CONCAT (onnx_encode_input_like (SQUARE), weights,
                              encode_module_node ("['', 'body', 'body.0', 'body.0.bn', 'norm']", "Conv", "x",
                                                  "body.0.conv.weight", "a"),
                              encode_module_node ("['', 'body', 'body.0', 'abs']", "Abs", "a", NULL, "b"),
                              onnx_encode_node ("node_Neg_8 Neg", "b", "c", ""),
                              encode_module_node ("['', 'head', 'relu']", "Relu", "c", NULL, "d"),
                              encode_module_node ("['', 'exp']", "Exp", "d", NULL, "y")));
  const char *const *const names = TW_NAMES ("x", "body/body.0/conv", "body/body.0/Abs", "body/Neg", "head", "Exp");

  for (guint i = 0; names[i] != NULL; i++)
    g_assert_cmpstr (tw_document_get_nth_item (model->document, i)->name, ==, names[i]);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/onnx/ops", test_ops);
  g_test_add_func ("/onnx/integers", test_integers);
  g_test_add_func ("/onnx/batch", test_batch);
  g_test_add_func ("/onnx/weights-among-inputs", test_weights_among_inputs);
  g_test_add_func ("/onnx/external-data", test_external_data);
  g_test_add_func ("/onnx/float16", test_float16);
  g_test_add_func ("/onnx/unsupported-ops", test_unsupported_ops);
  g_test_add_func ("/onnx/not-models", test_not_models);
  g_test_add_func ("/onnx/item-names", test_item_names);
  g_test_add_func ("/onnx/sizes", test_sizes);
  g_test_add_func ("/onnx/keras", test_keras);
  g_test_add_func ("/onnx/trainable", test_trainable);
  g_test_add_func ("/onnx/ungroup", test_ungroup);
  g_test_add_func ("/onnx/dynamic-batch", test_dynamic_batch);
  g_test_add_func ("/onnx/dropout", test_dropout);
  g_test_add_func ("/onnx/modules", test_modules);
  return g_test_run ();
}
