/* Tests imported networks with a fixed batch size. Each must train and evaluate like its dynamic-batch equivalent. */
#include "tests/app/program.h"
#include "tests/support/onnx.h"

#include <string.h>

#define DATA " --data digits --preprocessing 0to1"
#define TRAINING DATA " --steps 3 --batch 11 --optimizer sgd --rate 0.5"

/* backbone computes "maps" of 1×4×4 from "pooled". The head starts at zero, which hides the backbone from the output.
 */
static void
write_onnx (const char *name, const char *batch_size, GString *backbone)
{
  g_autofree char *shape = g_strconcat (batch_size, ",1,28,28", NULL);
  g_autoptr (GString) head = g_string_new ("w=float32[16,10]:[0");

  for (int i = 1; i < 160; i++)
    g_string_append (head, ",0");
  onnx_write_model (name, 13,
                    CONCAT (onnx_encode_input ("x", ONNX_FLOAT, shape),
                            onnx_encode_initializers (g_string_append (head, "]")->str),
                            onnx_encode_node ("AveragePool", "x", "pooled", "kernel_shape=[7,7] strides=[7,7]"),
                            backbone, onnx_encode_node ("Flatten", "maps", "flat", ""),
                            onnx_encode_node ("MatMul", "flat,w", "y", ""), onnx_encode_output ("y")));
}

static double
get_number (const json_t *lines, const char *path)
{
  g_assert_true (json_is_number (get_member (lines, path)));
  return json_number_value (get_member (lines, path));
}

static void
expect_same_training (const char *name, const char *reference_name, bool expects_fallback)
{
  g_autofree char *command = g_strconcat ("train --json --out trained.twalk ", name, TRAINING, NULL);
  g_autofree char *reference_command = g_strconcat ("train ", reference_name, TRAINING, NULL);
  g_autoptr (json_t) expected = program_run_json (reference_command);
  g_auto (ProgramResult) result = program_run (command);

  g_assert_cmpint (result.status, ==, 0);
  g_assert_true ((strstr (result.stderr_text, "one at a time") != NULL) == expects_fallback);

  g_autoptr (json_t) actual = json_loads (result.stdout_text, 0, NULL);
  g_autoptr (json_t) evaluation = program_run_json ("eval trained.twalk" DATA);
  g_assert_cmpfloat_with_epsilon (get_number (actual, "loss"), get_number (expected, "0.loss"), 1e-5);
  g_assert_cmpfloat_with_epsilon (get_number (actual, "test_loss"), get_number (expected, "0.test_loss"), 1e-5);
  g_assert_cmpfloat_with_epsilon (get_number (evaluation, "0.loss"), get_number (expected, "0.test_loss"), 1e-5);
  expect_member (actual, "preprocessing.preset", "'0to1'");
  expect_member (evaluation, "0.count", "1000");
}

static void
test_resize_batch_becomes_dynamic (void)
{
  write_onnx ("fixed.onnx", "1",
              CONCAT (onnx_encode_initializers ("sizes=int64:[1,1,4,4]"),
                      onnx_encode_node ("MaxPool", "pooled", "small", "kernel_shape=[3,3]"),
                      onnx_encode_node ("Resize", "small,,,sizes", "large", ""),
                      onnx_encode_node ("Add", "pooled,large", "maps", "")));
  write_onnx ("free.onnx", "N",
              CONCAT (onnx_encode_initializers ("scales=float32:[1,1,2,2]"),
                      onnx_encode_node ("MaxPool", "pooled", "small", "kernel_shape=[3,3]"),
                      onnx_encode_node ("Resize", "small,,scales", "large", ""),
                      onnx_encode_node ("Add", "pooled,large", "maps", "")));
  expect_same_training ("fixed.onnx", "free.onnx", false);
}

static GString *
subtract_mean (const char *attrs)
{
  return CONCAT (onnx_encode_node ("ReduceMean", "pooled", "mean", attrs),
                 onnx_encode_node ("Sub", "pooled,mean", "maps", ""));
}

/* PyTorch's x - x.mean() is per sample in a batch of one, and no shape reveals that. */
static void
test_reduction_over_batch (void)
{
  write_onnx ("free.onnx", "N", subtract_mean ("axes=[1,2,3]"));
  expect_same_training ("free.onnx", "free.onnx", false);
  for (const char *const *size = TW_NAMES ("1", "N"); *size != NULL; size++)
    {
      write_onnx ("mixing.onnx", *size, subtract_mean (""));
      expect_same_training ("mixing.onnx", "free.onnx", true);
    }
}

/* The first Reshape merges the batch axis with the rows, so the batch size of the second cannot be made dynamic. */
static GString *
fold_batch (int size)
{
  g_autofree char *sizes = g_strdup_printf ("rows=int64:[%d,4] back=int64:[%d,1,4,4]", 4 * size, size);

  return CONCAT (onnx_encode_initializers (sizes), onnx_encode_node ("Reshape", "pooled,rows", "folded", ""),
                 onnx_encode_node ("Reshape", "folded,back", "maps", ""));
}

/* 6 divides neither the batch nor the test split. */
static void
test_constant_batch_size (void)
{
  write_onnx ("free.onnx", "N", onnx_encode_node ("Identity", "pooled", "maps", ""));
  write_onnx ("one.onnx", "1", fold_batch (1));
  write_onnx ("symbolic-one.onnx", "N", fold_batch (1));
  write_onnx ("six.onnx", "6", fold_batch (6));
  write_onnx ("symbolic-six.onnx", "N", fold_batch (6));
  expect_same_training ("one.onnx", "free.onnx", true);
  expect_same_training ("symbolic-one.onnx", "free.onnx", true);
  expect_same_training ("six.onnx", "free.onnx", false);
  expect_same_training ("symbolic-six.onnx", "free.onnx", false);
}

static void
write_graphdef (const char *name, const char *mean_axes)
{
  char *text = g_strdup_printf (
      "node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } }"
      "  attr { key: 'shape' value { shape { dim { size: 1 } dim { size: 784 } } } } }"
      "node { name: 'axes' op: 'Const' attr { key: 'value' value { tensor { dtype: DT_INT32 %s } } } }"
      "node { name: 'mean' op: 'Mean' input: ['x', 'axes'] attr { key: 'keep_dims' value { b: true } } }"
      "node { name: 'centered' op: 'Sub' input: ['x', 'mean'] }"
      "node { name: 'w' op: 'Const' attr { key: 'value' value { tensor {"
      "  dtype: DT_FLOAT tensor_shape { dim { size: 784 } dim { size: 10 } } } } } }"
      "node { name: 'logits' op: 'MatMul' input: ['centered', 'w'] }",
      mean_axes);
  g_autoptr (GBytes) bytes = g_bytes_new_take (text, strlen (text));

  write_temp_file (name, bytes);
}

static void
test_graphdef (void)
{
  write_graphdef ("free.pbtxt", "tensor_shape { dim { size: 1 } } int_val: 1");
  write_graphdef ("mixing.pbtxt", "tensor_shape { dim { size: 2 } } int_val: [0, 1]");
  expect_same_training ("mixing.pbtxt", "free.pbtxt", true);
}

/* Before opset 14, the outputs beside Y select training mode, even if nothing reads them. */
static void
test_batch_norm_training_mode (void)
{
  onnx_write_model (
      "norm.onnx", 9,
      CONCAT (onnx_encode_input ("x", ONNX_FLOAT, "2,1"), onnx_encode_initializers ("one=float32:[1] zero=float32:[0]"),
              onnx_encode_node ("BatchNormalization", "x,one,zero,zero,one", "y,mean,var,saved_mean,saved_var", ""),
              onnx_encode_output ("y")));
  expect_failure ("run norm.onnx --feed x=[[1],[3]] --fetch y", 1, "unimplemented", "training_mode=1");
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/train-batches/resize-batch-becomes-dynamic", test_resize_batch_becomes_dynamic);
  g_test_add_func ("/train-batches/reduction-over-batch", test_reduction_over_batch);
  g_test_add_func ("/train-batches/constant-batch-size", test_constant_batch_size);
  g_test_add_func ("/train-batches/graphdef", test_graphdef);
  g_test_add_func ("/train-batches/batch-norm-training-mode", test_batch_norm_training_mode);
  return g_test_run ();
}
