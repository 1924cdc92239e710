/* Window tests of an imported network's weights: partial loads, From Scratch, and training one sample at a time. */
#include "engine/editing/edit.h"
#include "engine/io/npy.h"
#include "tests/support/onnx.h"
#include "tests/support/scratch.h"
#include "tests/ui/driver.h"
#include "ui/model/workspace.h"

/* "norm" is 1.5 for an image whose brightest pixel is 1. */
static const char *
write_classifier (void)
{
  return onnx_write_model (
      "net.onnx", 13,
      CONCAT (onnx_encode_input ("x", ONNX_FLOAT, "1,1,28,28"),
              onnx_encode_initializers ("s=float32:[1] b=float32:[0] m=float32:[-2] v=float32:[4]"),
              onnx_encode_initializers ("w=float32[1,10]:[0,0,0,0,0,0,0,0,0,0]"),
              onnx_encode_node ("GlobalMaxPool", "x", "top", ""),
              onnx_encode_node ("norm BatchNormalization", "top,s,b,m,v", "n", "epsilon=0.0"),
              onnx_encode_node ("Flatten", "n", "flat", ""), onnx_encode_node ("head Gemm", "flat,w", "y", "")));
}

static void
test_partial_load_needs_confirmation (void)
{
  g_autoptr (Driver) driver = driver_open (write_classifier ());
  g_autoptr (GHashTable) tensors = tw_tensor_table_new ();

  g_hash_table_insert (tensors, g_strdup ("w"), parse_tensor_literal ("[[2,0,0,0,0,0,0,0,0,0]]", TW_FLOAT32));

  g_autoptr (GBytes) bytes = tw_npz_serialize (tensors, NULL);
  const char *const path = write_temp_file ("head.npz", bytes);
  tw_main_window_open_file (driver->window, path);
  click_widget ("Cancel");
  WAIT_FOR (find_widget ("Cancel") == NULL);
  wait_until_idle (driver);
  g_assert_cmpfloat (tw_tensor_get_real (get_node_value (driver, "head"), 0), ==, 0);
  g_assert_false (tw_editor_is_modified (tw_workspace_get_editor (driver->workspace)));

  tw_main_window_open_file (driver->window, path);
  click_widget ("Load Matching Weights");
  WAIT_FOR (tw_editor_is_modified (tw_workspace_get_editor (driver->workspace)));
  wait_until_idle (driver);
  g_assert_cmpfloat (tw_tensor_get_real (get_node_value (driver, "head"), 0), ==, 3);
}

static void
test_reset_preserves_frozen_statistics (void)
{
  g_autoptr (Driver) driver = driver_open (write_classifier ());
  TwWorkspace *const workspace = driver->workspace;

  tw_editor_apply_edit (
      tw_workspace_get_editor (workspace), "Unfreeze", NULL,
      tw_edit_set_trainable (tw_editor_get_document (tw_workspace_get_editor (workspace)), TW_NAMES ("head"), true),
      NULL);
  wait_until_idle (driver);
  tw_training_proxy_reset_weights (tw_workspace_get_training_proxy (workspace));
  WAIT_FOR (tw_training_proxy_has_weight_history (tw_workspace_get_training_proxy (workspace)));
  wait_until_idle (driver);
  g_assert_cmpfloat (tw_tensor_get_real (get_node_value (driver, "head"), 0), !=, 0);
  expect_tensor (get_node_value (driver, "norm"), "[[[[1.5]]]]");
}

/* ReduceMean covers all axes, including the batch axis. */
static void
test_step_through_with_accumulation (void)
{
  g_autoptr (Driver) driver = driver_open (onnx_write_model (
      "mixing.onnx", 13,
      CONCAT (onnx_encode_input ("x", ONNX_FLOAT, "1,1,28,28"),
              onnx_encode_initializers ("w=float32[1,10]:[0,1,2,3,4,5,6,7,8,9]"),
              onnx_encode_node ("ReduceMean", "x", "mean", ""), onnx_encode_node ("Sub", "x,mean", "centered", ""),
              onnx_encode_node ("GlobalMaxPool", "centered", "top", ""),
              onnx_encode_node ("Flatten", "top", "flat", ""), onnx_encode_node ("head Gemm", "flat,w", "y", ""))));
  TwWorkspace *const workspace = driver->workspace;

  click_widget ("Walk a Step");
  WAIT_FOR (tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (workspace)) != NULL
            && tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (workspace))->training.labels != NULL);
  wait_until_idle (driver);
  g_assert_cmpint (tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (workspace))->training.labels->size,
                   ==, 1);

  click_widget ("Train");
  WAIT_FOR (tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (workspace))->training.evaluated_step > 1);
  g_assert_cmpint (
      tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (workspace))->training.evaluation.count, ==, 1000);
  g_assert_cmpint (tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (workspace))->training.steps_per_epoch,
                   ==, 63);
}

int
main (int argc, char **argv)
{
  driver_init (&argc, &argv);
  g_test_add_func ("/imported-weights/partial-load-needs-confirmation", test_partial_load_needs_confirmation);
  g_test_add_func ("/imported-weights/reset-preserves-frozen-statistics", test_reset_preserves_frozen_statistics);
  g_test_add_func ("/imported-weights/step-through-with-accumulation", test_step_through_with_accumulation);
  return g_test_run ();
}
