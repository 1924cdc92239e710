/* Tests text graphs, checkpoints, SavedModels, inference subgraph detection and weight files. */
#include "engine/editing/edit.h"
#include "engine/interop/model-import.h"
#include "engine/io/npy.h"
#include "engine/lowering/cost.h"
#include "engine/lowering/folded-inputs.h"
#include "engine/lowering/network.h"
#include "engine/lowering/run-spec.h"
#include "engine/lowering/variable-io.h"
#include "engine/model/weight-file.h"
#include "tests/support/bundle.h"
#include "tests/support/graph-runner.h"
#include "tests/support/graphdef.h"
#include "tests/support/scratch.h"
#include "tests/support/text-graphs.h"

#include <unistd.h>

static const char *
write_text (const char *name, const char *content)
{
  g_autoptr (GBytes) bytes = g_bytes_new (content, strlen (content));

  return write_temp_file (name, bytes);
}

static const char *
write_bytes (const char *name, GString *content)
{
  g_autoptr (GBytes) bytes = g_string_free_to_bytes (content);

  return write_temp_file (name, bytes);
}

static TwModel *
open_model (const char *path)
{
  g_autoptr (GError) error = NULL;
  TwModel *model = tw_model_open (path, &error);

  g_assert_no_error (error);
  return model;
}

static void
expect_open_error (const char *path, TwErrorCode code, const char *substring)
{
  g_autoptr (GError) error = NULL;

  g_assert_null (tw_model_open (path, &error));
  expect_error (&error, code, substring);
}

/* With the document's feeds, and with x fed unless it is NULL. A NULL name is the one default fetch. */
static void
expect_value (const TwModel *model, const char *x, const char *name, const char *expected)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (TwLowering) lowering = tw_lower (model->document);
  g_autoptr (TwSession) session = tw_weights_open_session (lowering, model->variables, NULL, NULL);
  g_autoptr (TwRunSpec) run_spec = tw_run_spec_new_for_document (lowering, NULL, NULL);
  g_autoptr (TwTensor) fed = x != NULL ? parse_tensor_literal (x, TW_FLOAT32) : NULL;
  g_autoptr (TwTensor) value = NULL;
  TwOutput output;

  if (x != NULL && tw_lowering_find_output (lowering, "x", &output, NULL))
    tw_run_spec_add_feed (run_spec, output, fed);
  if (name != NULL && tw_lowering_find_output (lowering, name, &output, &error))
    {
      g_array_set_size (run_spec->fetches, 0);
      tw_run_spec_add_fetch (run_spec, output);
    }
  g_assert_no_error (error);
  g_assert_cmpuint (run_spec->fetches->len, ==, 1);

  const TwRequest request = tw_run_spec_get_request (run_spec);
  (void) tw_session_run_request (session, &request, &value, &error);
  g_assert_no_error (error);
  expect_tensor (value, expected);
}

static void
test_text (void)
{
  g_autoptr (TwModel) model = open_model (write_text ("odd.pb", unusual_syntax_graph));

  expect_value (model, NULL, "raw", "[7,266]");
  expect_value (model, NULL, "listed", "[0.01,-2.5,-2.5,-2.5]");
  expect_value (model, NULL, "below", "true");
  expect_open_error (write_text ("a.pbtxt", "node {\n name: 7 }"), TW_ERROR_INVALID_ARGUMENT, "Line 2");
  expect_open_error (write_text ("b.pbtxt", "node {\n\n name: 'x"), TW_ERROR_DATA_LOSS, "truncated in line 3");
}

static void
test_keras_flatten (void)
{
  g_autoptr (TwModel) model = open_model (write_text ("flatten.pbtxt", keras_flatten_graph));

  expect_value (model, "[[[[1,2]]]]", "flat", "[[21]]");
  expect_value (model, "[[[[1,2]]],[[[3,4]]],[[[5,6]]]]", "flat", "[[21],[43],[65]]");
  /* ±0.01 about the mean, over √(0.0001 + 0.0001): epsilon is TensorFlow's, and is_training is true. */
  expect_value (model, "[[[[0,0]]],[[[0.02,0]]]]", "norm", "[[[[0.292893]]],[[[1.707107]]]]");
}

static void
test_trainable_constants (void)
{
  g_autoptr (TwModel) model = open_model (write_text ("flatten.pbtxt", keras_flatten_graph));
  g_autoptr (TwDocument) document = tw_edit_set_trainable (model->document, TW_NAMES ("conv"), true);
  g_autoptr (TwModel) trainable = tw_model_new (document);
  g_autoptr (TwLowering) frozen = tw_lower (model->document);

  g_assert_cmpint (tw_lowering_count_cost (frozen, "").parameter_count, ==, 3);
  g_assert_cmpstr (tw_document_find_item (document, "kernel")->type, ==, "Variable");
  g_assert_cmpstr (tw_document_find_item (document, "one")->type, ==, "Const");
  expect_value (trainable, "[[[[1,2]]]]", "flat", "[[21]]");
}

static void
test_inference_subgraph (void)
{
  g_autoptr (TwModel) imported = open_model (write_text ("tutorial.pbtxt", tutorial_graph));

  tw_model_clear_unavailable_devices (imported);
  g_assert_nonnull (strstr (imported->warnings->pdata[0], "/gpu:7"));
  g_assert_true (tw_model_save (imported, get_temp_path ("saved.twalk"), NULL));

  g_autoptr (TwModel) model = open_model (get_temp_path ("saved.twalk"));
  const TwDocument *const document = model->document;
  g_autoptr (TwLowering) lowering = tw_lower (document);
  g_autoptr (GHashTable) owners = tw_lowering_find_fold_owners (lowering);
  g_assert_cmpstr (lowering->signature.input.node->name, ==, "x");
  g_assert_null (lowering->signature.input.node->device);
  g_assert_cmpstr (lowering->signature.output.node->name, ==, "y");
  g_assert_true (tw_lowering_check (lowering, NULL));
  g_assert_cmpfloat (json_number_value (tw_document_find_item (document, "p")->feed), ==, 1);
  g_assert_true (json_is_number (tw_document_find_item (document, "q")->feed));
  g_assert_cmpfloat (json_number_value (tw_document_find_item (document, "q")->feed), ==, 0);
  g_assert_true (json_is_false (tw_document_find_item (document, "is_training")->feed));
  g_assert_true (g_hash_table_lookup (owners, tw_document_find_item (document, "w"))
                 == tw_document_find_item (document, "logits"));
  g_assert_cmpint (tw_document_find_item (document, "log")->visibility, ==, TW_VISIBILITY_HIDDEN);
  g_assert_true (tw_attr_bool (tw_graph_find_node (lowering->graph, "w")->attrs, "trainable"));
  g_assert_false (tw_attr_bool (tw_graph_find_node (lowering->graph, "w/Momentum")->attrs, "trainable"));
}

static void
test_shapeless_input (void)
{
  g_autoptr (TwModel) model = open_model (write_text ("shapeless.pbtxt", unknown_shape_graph));
  g_autoptr (TwLowering) lowering = tw_lower (model->document);

  g_assert_cmpint (tw_output_get_info (lowering->signature.input)->shape.dims[3], ==, 3);
}

static void
test_training_feeds (void)
{
  g_autoptr (TwModel) model = open_model (write_text ("tutorial.pbtxt", tutorial_graph));
  g_autoptr (TwLowering) lowering = tw_lower (model->document);
  g_autoptr (TwRunSpec) run_spec = tw_run_spec_new_for_document (lowering, NULL, NULL);

  g_assert_true (tw_run_spec_add_training_feeds (run_spec, lowering, NULL));
  for (const char *const *pair = TW_NAMES ("p", "0.5", "q", "0.5", "is_training", "true"); *pair != NULL; pair += 2)
    expect_tensor (tw_run_spec_get_feed (run_spec, tw_node_output (tw_graph_find_node (lowering->graph, pair[0]), 0)),
                   pair[1]);
}

static void
test_adapt_to_images (void)
{
  g_autoptr (TwModel) model = open_model (write_text ("queued.pbtxt", queue_input_graph));
  g_autoptr (TwDocument) document = tw_edit_adapt_to_images (model->document);
  g_autoptr (TwModel) adapted = tw_model_new (document);
  g_autofree char *scope = tw_network_find_main_scope (document);

  expect_value (adapted, "[[[[1],[2]]]]", NULL, "[[21,2]]");
  expect_value (adapted, "[[[[1],[2]]],[[[3],[4]]]]", "scores", "[[21,2],[43,4]]");
  g_assert_cmpstr (scope, ==, "net");
}

static void
test_other_inputs (void)
{
  g_autoptr (TwModel) unbatched = open_model (write_text ("one.pbtxt", unbatched_image_graph));
  g_autoptr (TwLowering) unbatched_lowering = tw_lower (unbatched->document);
  g_autoptr (TwModel) pipeline_model = open_model (write_text ("iterated.pbtxt", iterator_input_graph));
  g_autoptr (TwLowering) pipeline_lowering = tw_lower (pipeline_model->document);

  g_assert_cmpstr (unbatched_lowering->signature.input.node->name, ==, "batch");
  g_assert_true (tw_lowering_check (pipeline_lowering, NULL));
  expect_value (pipeline_model, "[[[[2]]]]", "y", "[[[[-2]]]]");
}

static void
test_channels_first (void)
{
  g_autoptr (TwModel) model = open_model (write_text ("first.pbtxt", channels_first_graph));

  expect_value (model, "[[[[1,2,4,3]],[[5,6,8,7]]]]", "pool", "[[[[12,14]],[[26,28]]]]");
  expect_value (model, "[[[[1,2,4,3]],[[5,6,8,7]]]]", "mean", "[13,27]");
}

static const float stored[] = { 0, 1, 2, 3, 4 }; /* padding, w and ww */

static GString *
encode_bundle_entry (int first)
{
  return CONCAT (encode_int (1, DT_FLOAT), encode_message (2, CONCAT (SHAPE_DIM (1), SHAPE_DIM (2))),
                 encode_int (4, first * 4L), encode_int (5, 8), bundle_encode_checksum_field (stored + first, 8));
}

static void
write_bundle (const char *prefix)
{
  g_autofree char *index = g_strconcat (prefix, ".index", NULL);
  g_autofree char *data = g_strconcat (prefix, ".data-00000-of-00001", NULL);
  GString *table = g_string_new (NULL);
  GString *first = bundle_add_block (table, bundle_encode_entry (0, "", encode_int (1, 1)), false);
  GString *second = bundle_add_block (table,
                                      CONCAT (bundle_encode_entry (0, "w", encode_bundle_entry (1)),
                                              bundle_encode_entry (1, "w", encode_bundle_entry (3))),
                                      true);

  write_bytes (
      index, bundle_finish (table, CONCAT (bundle_encode_entry (0, "a", first), bundle_encode_entry (0, "x", second))));
  write_bytes (data, g_string_new_len ((const char *) stored, sizeof stored));
}

#define VARIABLE(name) NODE (name, "VariableV2", TYPE ("dtype", DT_FLOAT))

static void
write_checkpoint (void)
{
  write_bytes ("run/m-7.meta", CONCAT (encode_message (1, encode_string (5, "1.15.0")),
                                       encode_message (2, CONCAT (VARIABLE ("w"), VARIABLE ("ww"), VARIABLE ("v")))));
  write_bundle ("run/m-7");
  write_bundle ("run/m-6");
  write_text ("run/checkpoint", "model_checkpoint_path: \"/elsewhere/m-7\"\nlast_preserved_timestamp: 1.5\n");
}

static void
test_checkpoint (void)
{
  write_checkpoint ();
  for (const char *const *name = TW_NAMES ("run", "run/m-7", "run/m-7.index", "run/m-7.meta", "run/checkpoint",
                                           "run/m-7.data-00000-of-00001", "run/m-6");
       *name != NULL; name++)
    {
      g_autoptr (TwModel) model = open_model (get_temp_path (*name));

      expect_value (model, NULL, "w", "[[1,2]]");
      expect_value (model, NULL, "ww", "[[3,4]]");
      g_assert_nonnull (strstr (model->warnings->pdata[0], ": v."));
    }
}

/* Saver({"ww": w, "w": v}): both keys are the names of other variables. */
static void
test_renamed_saver_keys (void)
{
  write_text ("saved/saved_model.pbtxt",
              "saved_model_schema_version: 1 meta_graphs { graph_def {"
              "node { name: 'w' op: 'VariableV2' attr { key: 'dtype' value { type: DT_FLOAT } } }"
              "node { name: 'ww' op: 'VariableV2' attr { key: 'dtype' value { type: DT_FLOAT } } }"
              "node { name: 'v' op: 'VariableV2' attr { key: 'dtype' value { type: DT_FLOAT } } }"
              "node { name: 'keys' op: 'Const' attr { key: 'value' value { tensor {"
              "  dtype: DT_STRING tensor_shape { dim { size: 2 } } string_val: ['ww', 'w'] } } } }"
              "node { name: 'restore' op: 'RestoreV2' input: ['keys', 'keys', 'keys'] }"
              "node { name: 'assign_w' op: 'Assign' input: ['w', 'restore:0'] }"
              "node { name: 'assign_v' op: 'Assign' input: ['v', 'restore:1'] } } }");
  write_bundle ("saved/variables/variables");

  g_autoptr (TwModel) model = open_model (get_temp_path ("saved"));
  expect_tensor (g_hash_table_lookup (model->variables, "w"), "[[3,4]]");
  expect_tensor (g_hash_table_lookup (model->variables, "v"), "[[1,2]]");
  g_assert_false (g_hash_table_contains (model->variables, "ww"));
}

static void
test_bad_checkpoint (void)
{
  const char *const data = get_temp_path ("run/m-7.data-00000-of-00001");

  write_checkpoint ();
  write_text ("run/m-7.data-00000-of-00001", "as long as it should be");
  expect_open_error (get_temp_path ("run"), TW_ERROR_DATA_LOSS, "m-7.data-00000-of-00001");
  write_bundle ("alone/m");
  g_assert_cmpint (unlink (data), ==, 0);
  g_assert_cmpint (symlink (get_temp_path ("alone/m.data-00000-of-00001"), data), ==, 0);
  expect_open_error (get_temp_path ("run"), TW_ERROR_PERMISSION_DENIED, "outside");
  write_text ("run/m-7.index", "short");
  expect_open_error (get_temp_path ("run"), TW_ERROR_DATA_LOSS, "m-7.index");
  expect_open_error (get_temp_path ("alone"), TW_ERROR_NOT_FOUND, "no graph");
}

static void
test_saved_model (void)
{
  write_text ("saved/saved_model.pbtxt", saved_model);
  write_bundle ("saved/variables/variables");
  for (const char *const *name = TW_NAMES ("saved", "saved/saved_model.pbtxt", "saved/variables/variables.index");
       *name != NULL; name++)
    {
      g_autoptr (TwModel) model = open_model (get_temp_path (*name));

      expect_value (model, "[[2]]", "dense/MatMul", "[[6,8]]");
      expect_value (model, "[[2]]", "call:0", "[[-6,-8]]");
      expect_value (model, "[[2]]", NULL, "[[-6,-8]]");
    }
  expect_open_error (write_text ("endless.pbtxt", recursive_call_graph), TW_ERROR_RESOURCE_EXHAUSTED, "limit of 100");
}

static void
replace_with_symlink (const char *name, const char *target)
{
  g_assert_cmpint (rename (get_temp_path (name), get_temp_path (target)), ==, 0);
  g_assert_cmpint (symlink (get_temp_path (target), get_temp_path (name)), ==, 0);
}

static void
test_links (void)
{
  write_checkpoint ();
  replace_with_symlink ("run/m-7.meta", "blobs/1");
  for (const char *const *name = TW_NAMES ("run", "run/m-7", "run/m-6.index"); *name != NULL; name++)
    expect_open_error (get_temp_path (*name), TW_ERROR_PERMISSION_DENIED, "m-7.meta: This is a symbolic link");
  tw_model_free (open_model (get_temp_path ("run/m-7.meta")));
  replace_with_symlink ("run/checkpoint", "blobs/2");
  expect_open_error (get_temp_path ("run"), TW_ERROR_INVALID_ARGUMENT, "several checkpoints");

  write_text ("saved/saved_model.pbtxt", saved_model);
  write_bundle ("saved/variables/variables");
  replace_with_symlink ("saved/variables", "cache/variables");
  expect_open_error (get_temp_path ("saved"), TW_ERROR_PERMISSION_DENIED, "variables.index: This is a symbolic link");

  /* As in a download cache. */
  replace_with_symlink ("saved/saved_model.pbtxt", "cache/graph");
  expect_open_error (get_temp_path ("saved"), TW_ERROR_PERMISSION_DENIED, "open the link itself");

  g_autoptr (TwModel) model = open_model (get_temp_path ("saved/saved_model.pbtxt"));
  expect_value (model, "[[2]]", "dense/MatMul", "[[6,8]]");
}

static void
test_weight_file (void)
{
  g_autoptr (TwModel) model = open_model (write_text ("flatten.pbtxt", keras_flatten_graph));
  g_autoptr (TwModel) other = open_model (write_text ("saved_model.pbtxt", saved_model));
  g_autoptr (TwModel) lenet = open_model ("lenet");
  g_autoptr (GHashTable) tensors = tw_tensor_table_new ();
  g_autoptr (GError) error = NULL;

  g_hash_table_insert (tensors, g_strdup ("kernel:0"), parse_tensor_literal ("[[[[2],[3]]]]", TW_FLOAT64));
  g_hash_table_insert (tensors, g_strdup ("one"), parse_tensor_literal ("[1,2]", TW_FLOAT32));
  g_hash_table_insert (tensors, g_strdup ("dense.kernel"), parse_tensor_literal ("[[5,7]]", TW_FLOAT32));

  g_autoptr (GBytes) bytes = tw_npz_serialize (tensors, NULL);
  const char *const path = write_temp_file ("weights.npz", bytes);
  g_assert_true (tw_model_load_weights (model, path, true, NULL));
  expect_value (model, "[[[[1,2]]]]", "flat", "[[8]]");
  for (const char *const *substring = TW_NAMES ("1 of the file’s 3", "Unexpected keys: dense.kernel.", "type: one (");
       *substring != NULL; substring++)
    g_assert_nonnull (strstr (model->warnings->pdata[0], *substring));
  g_assert_true (tw_model_load_weights (other, path, true, NULL));
  expect_value (other, "[[1]]", NULL, "[[-5,-7]]");
  g_assert_false (tw_model_load_weights (lenet, path, true, &error));
  expect_error (&error, TW_ERROR_INVALID_ARGUMENT, "Missing keys: conv1/kernel");
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/tensorflow/text", test_text);
  g_test_add_func ("/tensorflow/keras-flatten", test_keras_flatten);
  g_test_add_func ("/tensorflow/trainable-constants", test_trainable_constants);
  g_test_add_func ("/tensorflow/inference-subgraph", test_inference_subgraph);
  g_test_add_func ("/tensorflow/shapeless-input", test_shapeless_input);
  g_test_add_func ("/tensorflow/checkpoint", test_checkpoint);
  g_test_add_func ("/tensorflow/renamed-saver-keys", test_renamed_saver_keys);
  g_test_add_func ("/tensorflow/bad-checkpoint", test_bad_checkpoint);
  g_test_add_func ("/tensorflow/saved-model", test_saved_model);
  g_test_add_func ("/tensorflow/links", test_links);
  g_test_add_func ("/tensorflow/weight-file", test_weight_file);
  g_test_add_func ("/tensorflow/training-feeds", test_training_feeds);
  g_test_add_func ("/tensorflow/adapt-to-images", test_adapt_to_images);
  g_test_add_func ("/tensorflow/other-inputs", test_other_inputs);
  g_test_add_func ("/tensorflow/channels-first", test_channels_first);
  return g_test_run ();
}
