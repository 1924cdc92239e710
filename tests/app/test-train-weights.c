/* Which weights tensorwalk train starts from, and which it writes to its output file. */
#include "engine/core/tensor-elements.h"
#include "engine/editing/edit.h"
#include "engine/interop/model-import.h"
#include "engine/io/file.h"
#include "engine/io/npy.h"
#include "engine/model/model.h"
#include "engine/model/weight-file.h"
#include "tests/app/program.h"
#include "tests/support/expect.h"
#include "tests/support/onnx.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

static void
write_network (void)
{
  write_document ("net.json", "{'name': 'input', 'type': 'input'},"
                              "{'name': 'hidden', 'type': 'dense', 'attrs': {'units': 8}, 'inputs': ['input']},"
                              "{'name': 'scores', 'type': 'dense', 'inputs': ['hidden']}");
}

/* The number at path in the command's JSON output. */
static double
run_for_number (const char *arguments, const char *path)
{
  g_autoptr (json_t) lines = program_run_json (arguments);

  g_assert_true (json_is_number (get_member (lines, path)));
  return json_number_value (get_member (lines, path));
}

static TwModel *
open_model (const char *name)
{
  TwModel *model = tw_model_open (get_temp_path (name), NULL);

  g_assert_nonnull (model);
  return model;
}

static void
test_saved_file_resumes (void)
{
  json_decref (program_run_json ("convert lenet mine.twalk"));
  json_decref (program_run_json ("convert lenet lenet.safetensors"));
  g_assert_cmpfloat (run_for_number ("train mine.twalk --steps 2 --out mine.twalk", "0.test_accuracy"), >, 0.9);
  g_assert_cmpfloat (run_for_number ("train mine.twalk --steps 1", "0.step"), ==, 3);
  g_assert_cmpfloat (run_for_number ("train mine.twalk --steps 1 --from-scratch", "0.test_accuracy"), <, 0.5);
  g_assert_cmpfloat (run_for_number ("train lenet --steps 1", "0.test_accuracy"), <, 0.5);
  g_assert_cmpfloat (run_for_number ("train lenet --steps 1 --resume", "0.test_accuracy"), >, 0.9);
  g_assert_cmpfloat (run_for_number ("train lenet --steps 1 --weights lenet.safetensors", "0.test_accuracy"), >, 0.9);
  expect_failure ("train auto --steps 1 --weights lenet.safetensors", 1, "invalid-argument", "lenet.safetensors");
  expect_failure ("train mine.twalk --resume --from-scratch", 2, "invalid-argument", "mutually exclusive");
}

static void
test_frozen_backbone (void)
{
  onnx_write_model (
      "net.onnx", 13,
      CONCAT (
          onnx_encode_input ("x", ONNX_FLOAT, "N,1,28,28"),
          onnx_encode_initializers ("w=float32[1,1,1,1]:[2] s=float32:[3] b=float32:[4] m=float32:[5] v=float32:[6]"),
          onnx_encode_initializers ("s2=float32:[3] b2=float32:[4] m2=float32:[5] v2=float32:[6]"),
          onnx_encode_initializers ("h=float32[1,10]:[7,7,7,7,7,7,7,7,7,7]"),
          onnx_encode_node ("conv Conv", "x,w", "c", ""),
          onnx_encode_node ("norm BatchNormalization", "c,s,b,m,v", "n", ""),
          onnx_encode_node ("head_norm BatchNormalization", "n,s2,b2,m2,v2", "n2", ""),
          onnx_encode_node ("GlobalAveragePool", "n2", "p", ""), onnx_encode_node ("Flatten", "p", "f", ""),
          onnx_encode_node ("head Gemm", "f,h", "y", "")));

  g_autoptr (TwModel) original = open_model ("net.onnx");
  g_autoptr (TwDocument) frozen = original->document;
  original->document = tw_edit_set_trainable (frozen, TW_NAMES ("head_norm", "head"), true);
  g_assert_true (tw_model_save (original, get_temp_path ("net.twalk"), NULL));
  json_decref (program_run_json ("train net.twalk --from-scratch --data digits --steps 1 --out trained.twalk"));

  g_autoptr (TwModel) trained = open_model ("trained.twalk");
  for (const char *const *name = TW_NAMES ("conv/kernel", "norm/scale", "norm/bias", "norm/mean", "norm/variance");
       *name != NULL; name++)
    g_assert_true (tw_tensor_equal (g_hash_table_lookup (trained->variables, *name),
                                    g_hash_table_lookup (original->variables, *name)));
  g_assert_cmpfloat (tw_tensor_get_real (g_hash_table_lookup (trained->variables, "head/kernel"), 0), <, 1);
  expect_tensor (g_hash_table_lookup (trained->variables, "head_norm/mean"), "[0]");
}

static void
write_weights (GHashTable *tensors)
{
  g_autoptr (GBytes) bytes = tw_npz_serialize (tensors, NULL);

  write_temp_file ("weights.npz", bytes);
}

static void
test_strict_weights (void)
{
  json_decref (program_run_json ("convert lenet lenet.safetensors"));

  g_autoptr (GHashTable) tensors = tw_weight_file_read (get_temp_path ("lenet.safetensors"), NULL);
  g_hash_table_insert (tensors, g_strdup ("bn1.num_batches_tracked"), parse_tensor_literal ("7", TW_INT64));
  write_weights (tensors);
  expect_output ("info lenet --weights weights.npz", "conv1");

  g_hash_table_insert (tensors, g_strdup ("extra"), parse_tensor_literal ("[1]", TW_FLOAT32));
  write_weights (tensors);
  expect_failure ("info lenet --weights weights.npz", 1, "invalid-argument", "Unexpected keys: extra.");

  g_hash_table_remove (tensors, "extra");
  g_hash_table_insert (tensors, g_strdup ("conv1/bias"), parse_tensor_literal ("[1]", TW_FLOAT32));
  write_weights (tensors);
  expect_failure ("info lenet --weights weights.npz", 1, "invalid-argument",
                  "matched. Mismatched shape or type: conv1/bias");

  g_hash_table_remove (tensors, "conv1/bias");
  write_weights (tensors);
  expect_failure ("eval lenet --weights weights.npz", 1, "invalid-argument",
                  "Missing keys: conv1/bias. --partial-weights");
  g_assert_cmpfloat (run_for_number ("eval lenet --weights weights.npz --partial-weights", "0.accuracy"), >, 0.9);
  expect_failure ("eval lenet --partial-weights", 2, "invalid-argument", "--weights");
}

/* Each layer has its own copy of a shared initializer, and statistics are required as PyTorch's buffers are. */
static void
test_onnx_keys (void)
{
  g_autoptr (GHashTable) tensors = tw_tensor_table_new ();

  onnx_write_model (
      "net.onnx", 13,
      CONCAT (onnx_encode_input ("x", ONNX_FLOAT, "1,1"),
              onnx_encode_initializers ("w=float32[1,1]:[1] s=float32:[1] b=float32:[0] m=float32:[0] v=float32:[1]"),
              onnx_encode_node ("MatMul", "x,w", "once", ""), onnx_encode_node ("MatMul", "once,w", "twice", ""),
              onnx_encode_node ("BatchNormalization", "twice,s,b,m,v", "y", "")));
  g_hash_table_insert (tensors, g_strdup ("w"), parse_tensor_literal ("[[3]]", TW_FLOAT32));
  write_weights (tensors);
  expect_failure ("info net.onnx --weights weights.npz", 1, "invalid-argument", "Missing keys: s, b, m, v.");
  g_assert_cmpfloat (
      run_for_number ("run net.onnx --weights weights.npz --partial-weights --feed x=[[1]] --fetch twice",
                      "0.results.0.values.0"),
      ==, 9);
}

static void
wait_for_output (GSubprocess *process)
{
  char first_byte = 0;

  g_assert_cmpint (g_input_stream_read (g_subprocess_get_stdout_pipe (process), &first_byte, 1, NULL, NULL), ==, 1);
}

static void
test_signals (void)
{
  static const int signal_numbers[] = { SIGHUP, SIGTERM };

  write_network ();
  signal (SIGHUP, SIG_DFL); /* in case the tests run under nohup */
  for (size_t i = 0; i < G_N_ELEMENTS (signal_numbers); i++)
    {
      g_autoptr (GSubprocess) process = program_start ("train net.json --epochs 100000 --out net.twalk");

      wait_for_output (process);
      g_subprocess_send_signal (process, signal_numbers[i]);

      g_auto (ProgramResult) result = program_wait (process);
      g_assert_nonnull (strstr (result.stderr_text, "saved to net.twalk"));
      g_assert_cmpfloat (run_for_number ("train net.twalk --steps 1", "0.step"), >, 63);
      g_assert_cmpint (unlink (get_temp_path ("net.twalk")), ==, 0);
    }
}

static void
test_periodic_checkpoint (void)
{
  const char *const path = get_temp_path ("net.twalk");

  write_network ();

  g_autoptr (GSubprocess) process =
      program_start ("train net.json --epochs 100000 --checkpoint-interval 0.05 --out net.twalk");
  const int64_t deadline = g_get_monotonic_time () + G_TIME_SPAN_MINUTE;
  while (!g_file_test (path, G_FILE_TEST_EXISTS) && g_get_monotonic_time () < deadline)
    g_usleep (G_TIME_SPAN_MILLISECOND);
  g_subprocess_force_exit (process);
  g_assert_true (g_subprocess_wait (process, NULL, NULL));
  g_assert_true (g_subprocess_get_if_signaled (process));
  g_assert_cmpfloat (run_for_number ("train net.twalk --steps 1", "0.step"), >, 1);
}

static void
test_checkpoints_do_not_change_training (void)
{
  write_network ();
  expect_output ("train net.json --steps 70 --shift 2 --out plain.twalk", "step 70:");
  expect_output ("train net.json --steps 70 --shift 2 --checkpoint-interval 0 --out frequent.twalk", "step 70:");

  g_autoptr (GBytes) expected = tw_file_read (get_temp_path ("plain.twalk"), NULL);
  g_autoptr (GBytes) actual = tw_file_read (get_temp_path ("frequent.twalk"), NULL);
  g_assert_true (g_bytes_equal (actual, expected));
}

static void
test_closed_pipe (void)
{
  write_network ();

  g_autoptr (GSubprocess) process = program_start ("train net.json --epochs 3 --out net.twalk");
  g_assert_true (g_input_stream_close (g_subprocess_get_stdout_pipe (process), NULL, NULL));
  g_assert_true (g_subprocess_wait_check (process, NULL, NULL));
  g_assert_cmpfloat (run_for_number ("train net.twalk --steps 1", "0.step"), ==, 3 * 63 + 1);
}

/* One step at this rate leaves finite weights whose forward pass overflows. */
static void
test_divergence_preserves_output_file (void)
{
  write_network ();
  expect_output ("train net.json --steps 5 --out net.twalk", "step 5:");

  g_autoptr (GBytes) expected = tw_file_read (get_temp_path ("net.twalk"), NULL);
  expect_failure ("train net.twalk --optimizer sgd --rate 1e30 --steps 1 --out net.twalk", 1, "out-of-range",
                  "diverged");
  expect_failure ("train net.twalk --optimizer sgd --rate 1e30 --checkpoint-interval 0 --out net.twalk", 1,
                  "out-of-range", "diverged");

  g_autoptr (GBytes) actual = tw_file_read (get_temp_path ("net.twalk"), NULL);
  g_assert_true (g_bytes_equal (actual, expected));
}

/* expected is NULL if there must be no warning. */
static void
expect_random_weights_warning (const char *arguments, const char *expected)
{
  g_auto (ProgramResult) result = program_run (arguments);

  g_assert_cmpint (result.status, ==, 0);
  if (expected != NULL)
    g_assert_nonnull (strstr (result.stderr_text, expected));
  else
    g_assert_null (strstr (result.stderr_text, "random"));
}

static void
test_random_weights_warning (void)
{
  g_autoptr (GHashTable) tensors = tw_tensor_table_new ();

  write_network ();
  write_document ("small.json", "{'name': 'x', 'type': 'Const', 'attrs': {'value': [[1.0]]}},"
                                "{'name': 'a', 'type': 'dense', 'attrs': {'units': 1}, 'inputs': ['x']},"
                                "{'name': 'b', 'type': 'dense', 'attrs': {'units': 1}, 'inputs': ['a']}");
  g_hash_table_insert (tensors, g_strdup ("a/kernel"), parse_tensor_literal ("[[3]]", TW_FLOAT32));
  write_weights (tensors);
  expect_random_weights_warning ("run small.json", "its weights are random");
  expect_random_weights_warning ("explain small.json b 0,0", "its weights are random");
  expect_random_weights_warning ("walk net.json --out walk.pdf", "its weights are random");
  expect_random_weights_warning ("run small.json --weights weights.npz --partial-weights", "random: b/kernel.");
  expect_random_weights_warning ("explain small.json b 0,0 --weights weights.npz --partial-weights",
                                 "random: b/kernel.");
  expect_random_weights_warning ("run small.json --weights weights.npz --partial-weights --fetch a", NULL);
  expect_random_weights_warning ("run small.json --fetch x", NULL);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/train-weights/saved-file-resumes", test_saved_file_resumes);
  g_test_add_func ("/train-weights/frozen-backbone", test_frozen_backbone);
  g_test_add_func ("/train-weights/strict-weights", test_strict_weights);
  g_test_add_func ("/train-weights/onnx-keys", test_onnx_keys);
  g_test_add_func ("/train-weights/signals", test_signals);
  g_test_add_func ("/train-weights/periodic-checkpoint", test_periodic_checkpoint);
  g_test_add_func ("/train-weights/checkpoints-do-not-change-training", test_checkpoints_do_not_change_training);
  g_test_add_func ("/train-weights/closed-pipe", test_closed_pipe);
  g_test_add_func ("/train-weights/divergence-preserves-output-file", test_divergence_preserves_output_file);
  g_test_add_func ("/train-weights/random-weights-warning", test_random_weights_warning);
  return g_test_run ();
}
