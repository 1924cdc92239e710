/* Window tests of the Prediction pane. */
#include "tests/support/onnx.h"
#include "tests/support/scratch.h"
#include "tests/ui/driver.h"

static void
test_hidden_for_lenet (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");

  g_assert_null (find_widget ("Model Output"));
}

/* The brightest pixel of a digit is 1, so the logits of "a" are (0, ln 3) and those of "b" are (ln 9, 0). */
static void
test_selecting_output (void)
{
  g_autoptr (Driver) driver = driver_open (onnx_write_model (
      "two.onnx", 13,
      CONCAT (onnx_encode_input ("x", ONNX_FLOAT, "1,1,28,28"),
              onnx_encode_initializers ("w=float32[1,2]:[0,1.0986123] v=float32[1,2]:[2.1972246,0]"),
              onnx_encode_node ("GlobalMaxPool", "x", "top", ""), onnx_encode_node ("Flatten", "top", "flat", ""),
              onnx_encode_node ("MatMul", "flat,w", "head_a", ""), onnx_encode_node ("MatMul", "flat,v", "head_b", ""),
              onnx_encode_output ("head_a"), onnx_encode_output ("head_b"))));

  g_assert_nonnull (
      find_widget (tw_editor_get_lowering (tw_workspace_get_editor (driver->workspace))->signature.error->message));
  click_widget ("Model Output");
  click_widget ("head_a");
  WAIT_FOR (find_widget ("75.0%") != NULL);
  click_widget ("Model Output");
  click_widget ("head_b");
  WAIT_FOR (find_widget ("90.0%") != NULL);
  click_widget ("Model Output");
  click_widget ("Not Class Scores");
  WAIT_FOR (find_widget ("90.0%") == NULL);
  tw_editor_undo (tw_workspace_get_editor (driver->workspace));
  WAIT_FOR (find_widget ("90.0%") != NULL);
}

int
main (int argc, char **argv)
{
  driver_init (&argc, &argv);
  g_test_add_func ("/prediction/hidden-for-lenet", test_hidden_for_lenet);
  g_test_add_func ("/prediction/selecting-output", test_selecting_output);
  return g_test_run ();
}
