/* Tests tensorwalk train and eval. */
#include "engine/graph/op.h"
#include "engine/io/file.h"
#include "tests/app/program.h"

#include <signal.h>
#include <string.h>

/* A small network whose dropout consumes random numbers in each step. */
static void
write_network (void)
{
  write_document ("net.json", "{'name': 'input', 'type': 'input'},"
                              "{'name': 'hidden', 'type': 'dense', 'attrs': {'units': 24}, 'inputs': ['input']},"
                              "{'name': 'drop', 'type': 'dropout', 'attrs': {'rate': 0.2}, 'inputs': ['hidden']},"
                              "{'name': 'scores', 'type': 'dense', 'inputs': ['drop']},"
                              "{'name': 'output', 'type': 'softmax', 'inputs': ['scores']}");
}

static double
get_number (const json_t *json, const char *path)
{
  g_assert_true (json_is_number (get_member (json, path)));
  return json_number_value (get_member (json, path));
}

static bool
are_files_equal (const char *a, const char *b)
{
  g_autoptr (GBytes) first_bytes = tw_file_read (get_temp_path (a), NULL);
  g_autoptr (GBytes) second_bytes = tw_file_read (get_temp_path (b), NULL);

  g_assert_nonnull (first_bytes);
  g_assert_nonnull (second_bytes);
  return g_bytes_equal (first_bytes, second_bytes);
}

static void
test_learns (void)
{
  write_network ();

  g_autoptr (json_t) lines = program_run_json ("train net.json --steps 130 --out net.twalk");
  g_assert_cmpuint (json_array_size (lines), ==, 3);
  expect_member (lines, "0.epoch", "1");
  expect_member (lines, "0.step", "63"); /* 62 batches of 64, and one of 32 */
  expect_member (lines, "2.epoch", "3");
  expect_member (lines, "2.step", "130");
  g_assert_cmpfloat (get_number (lines, "1.loss"), <, get_number (lines, "0.loss"));
  g_assert_cmpfloat (get_number (lines, "2.test_accuracy"), >, 0.8);
  g_assert_cmpfloat (get_number (lines, "2.images_per_second"), >, 0);

  g_autoptr (json_t) evaluation = program_run_json ("eval net.twalk");
  g_assert_cmpfloat (get_number (evaluation, "0.accuracy"), ==, get_number (lines, "2.test_accuracy"));

  /* With --from-scratch, the stored weights are ignored. */
  g_autoptr (json_t) from_scratch = program_run_json ("train net.twalk --from-scratch --epochs 1");
  g_assert_cmpuint (json_array_size (from_scratch), ==, 1);
  g_assert_cmpfloat (get_number (from_scratch, "0.loss"), ==, get_number (lines, "0.loss"));
}

static void
test_resume (void)
{
  write_network ();
  expect_output ("train net.json --steps 30 --batch 200 --seed 5 --rate 2e-3 --out straight.twalk", "step 30:");
  expect_output ("train net.json --steps 10 --batch 200 --seed 5 --rate 2e-3 --out parts.twalk", "step 10:");
  g_assert_false (are_files_equal ("straight.twalk", "parts.twalk"));
  expect_output ("train parts.twalk --resume --epochs 1 --out parts.twalk", "Epoch 2, step 30:");
  g_assert_true (are_files_equal ("straight.twalk", "parts.twalk"));
}

static void
test_interrupt (void)
{
  write_network ();

  g_autoptr (GSubprocess) process = program_start ("train net.json --epochs 100000 --out stopped.twalk");
  char first_byte = 0;
  g_assert_cmpint (g_input_stream_read (g_subprocess_get_stdout_pipe (process), &first_byte, 1, NULL, NULL), ==, 1);
  g_subprocess_send_signal (process, SIGINT);

  g_auto (ProgramResult) result = program_wait (process);
  g_assert_cmpint (result.status, ==, 1);
  g_assert_nonnull (strstr (result.stderr_text, "saved to stopped.twalk"));

  g_autoptr (json_t) resumed = program_run_json ("train stopped.twalk --resume --steps 1 --out resumed.twalk");
  g_assert_cmpfloat (get_number (resumed, "0.step"), >, 63);

  g_autofree char *uninterrupted_command =
      g_strdup_printf ("train net.json --steps %.0f --out straight.twalk", get_number (resumed, "0.step"));
  expect_output (uninterrupted_command, "Epoch");
  g_assert_true (are_files_equal ("straight.twalk", "resumed.twalk"));
}

static void
test_invalid_arguments (void)
{
  write_network ();
  get_temp_path ("directory.twalk/file");
  /* These would time out if --out were validated only after training. */
  expect_failure ("train net.json --epochs 1000000 --out nowhere/net.twalk", 1, "not-found", "cannot be saved");
  expect_failure ("train net.json --epochs 1000000 --out directory.twalk", 1, "already-exists", "cannot be saved");
  expect_failure ("train net.json --out net.json", 2, "invalid-argument", ".twalk");
  expect_failure ("train net.json --epochs 1 --steps 1", 2, "invalid-argument", "mutually exclusive");
  expect_failure ("train net.json --epochs 0", 2, "invalid-argument", "--epochs");
  expect_failure ("train net.json --batch 0", 2, "invalid-argument", "batch");
  expect_failure ("train net.json --rate 0,1", 2, "invalid-argument", "rate");
  expect_failure ("train net.json --rate nan", 2, "invalid-argument", "rate");
  expect_failure ("train net.json --optimizer lion", 2, "invalid-argument", "sgd, momentum");
  expect_failure ("train net.json --resume", 1, "failed-precondition", "no stored weights");
  expect_failure ("train net.json --data missing", 1, "not-found", "missing");
  expect_failure ("train net.json --optimizer SGD --rate 1e30 --out net.twalk", 1, "out-of-range", "diverged");
  g_assert_false (g_file_test (get_temp_path ("net.twalk"), G_FILE_TEST_EXISTS));
}

static void
test_launcher_without_mpi (void)
{
  write_network ();
  expect_failure ("SLURM_STEP_NUM_TASKS=2 train net.json --steps 1", 1, "failed-precondition", "srun --mpi=pmix");
  expect_failure ("WORLD_SIZE=2 TORCHELASTIC_RUN_ID=0 train net.json --steps 1", 1, "failed-precondition",
                  "WORLD_SIZE is 2");
  expect_output ("SLURM_STEP_NUM_TASKS=1 SLURM_NTASKS=4 WORLD_SIZE=4 train net.json --steps 1", "step 1:");
}

static void
test_bundled_weights (void)
{
  g_autoptr (json_t) lenet = program_run_json ("eval lenet");
  g_autoptr (json_t) toolbox = program_run_json ("eval toolbox");
  double correct_count = 0;

  expect_member (lenet, "0.count", "1000");
  g_assert_cmpfloat (get_number (lenet, "0.accuracy"), >=, 0.98);
  g_assert_cmpfloat (get_number (lenet, "0.loss"), <, 0.1);
  g_assert_cmpfloat (get_number (toolbox, "0.accuracy"), >=, 0.97);
  for (size_t true_class = 0; true_class < 10; true_class++)
    {
      const json_t *const row = json_array_get (get_member (lenet, "0.confusion"), true_class);
      double count = 0;

      for (size_t predicted_class = 0; predicted_class < 10; predicted_class++)
        count += json_number_value (json_array_get (row, predicted_class));
      g_assert_cmpfloat (count, ==, 100);
      correct_count += json_number_value (json_array_get (row, true_class));
    }
  g_assert_cmpfloat (correct_count / 1000, ==, get_number (lenet, "0.accuracy"));
}

static void
test_user_dataset (void)
{
  /* Two 8×8 images, of classes 0 and 1. */
  const uint8_t pixels[16 + 2 * 64] = { 0, 0, 8, 3, 0, 0, 0, 2, 0, 0, 0, 8, 0, 0, 0, 8, 255, [16 + 127] = 255 };
  g_autoptr (GBytes) images = g_bytes_new (pixels, sizeof pixels);
  g_autoptr (GBytes) labels = BYTES_OF ("\0\0\10\1\0\0\0\2\0\1");

  write_temp_file ("数据/train-images-idx3-ubyte", images);
  write_temp_file ("数据/train-labels-idx1-ubyte", labels);
  write_document ("tiny.json", "{'name': 'input', 'type': 'input', 'attrs': {'height': 8, 'width': 8}},"
                               "{'name': 'scores', 'type': 'dense', 'attrs': {'units': 2}, 'inputs': ['input']}");
  expect_output ("LC_ALL=C train tiny.json --data 数据 --optimizer sgd --rate 1 --epochs 5 --out tiny.twalk",
                 "step 5:");

  g_autoptr (json_t) evaluation = program_run_json ("eval tiny.twalk --data 数据");
  expect_member (evaluation, "0.confusion", "[[1, 0], [0, 1]]");
  /* The file stores its dataset source, and the images are resized for a network with another input shape. */
  g_autoptr (json_t) stored_source_output = program_run_json ("eval tiny.twalk");
  g_autoptr (json_t) resized_output = program_run_json ("eval lenet --data 数据");
  expect_member (stored_source_output, "0.confusion", "[[1, 0], [0, 1]]");
  expect_member (resized_output, "0.count", "2");
}

/* Three clusters, in columns of very different magnitudes. */
static void
test_auto_model_on_table (void)
{
  GString *table = g_string_new ("mass;length;kind\n");

  for (int i = 0; i < 90; i++)
    g_string_append_printf (table, "%d;0,00%d%d;%s\n", 50000 + 900 * (i % 3 == 1) + 7 * (i % 13), 1 + 5 * (i % 3 == 2),
                            i % 7, TW_NAMES ("ant", "bee", "猫")[i % 3]);

  g_autoptr (GBytes) bytes = g_string_free_to_bytes (table);
  write_temp_file ("animals.csv", bytes);

  g_autoptr (json_t) lines = program_run_json ("train auto --data animals.csv --epochs 10 --out animals.twalk");
  expect_member (lines, "0.step", "3"); /* 70 of the 90, in batches of 32 */
  g_assert_cmpfloat (get_number (lines, "9.test_accuracy"), ==, 1);

  g_autoptr (json_t) evaluation = program_run_json ("eval animals.twalk");
  expect_member (evaluation, "0.confusion", "[[7, 0, 0], [0, 8, 0], [0, 0, 5]]"); /* the held-out rows */
  expect_output ("eval animals.twalk", "猫");
  expect_failure ("eval lenet --data animals.csv", 1, "invalid-argument", "not pixels");
}

static void
test_augmentation_resumes (void)
{
  write_network ();
  expect_output ("train net.json --steps 1", "Preprocessing: ");
  expect_output ("train net.json --steps 12 --out plain.twalk", "step 12:");
  expect_output ("train net.json --steps 12 --shift 2 --flip --out straight.twalk", "step 12:");
  expect_output ("train net.json --steps 7 --shift 2 --flip --out parts.twalk", "step 7:");
  expect_output ("train parts.twalk --resume --steps 5 --out parts.twalk", "step 12:");
  g_assert_true (are_files_equal ("straight.twalk", "parts.twalk"));

  g_autoptr (json_t) baseline = program_run_json ("eval plain.twalk");
  g_autoptr (json_t) augmented = program_run_json ("eval straight.twalk");
  g_assert_cmpfloat (get_number (baseline, "0.loss"), !=, get_number (augmented, "0.loss"));
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/train/learns", test_learns);
  g_test_add_func ("/train/resume", test_resume);
  g_test_add_func ("/train/interrupt", test_interrupt);
  g_test_add_func ("/train/invalid-arguments", test_invalid_arguments);
  g_test_add_func ("/train/launcher-without-mpi", test_launcher_without_mpi);
  g_test_add_func ("/train/bundled-weights", test_bundled_weights);
  g_test_add_func ("/train/user-dataset", test_user_dataset);
  g_test_add_func ("/train/auto-model-on-table", test_auto_model_on_table);
  g_test_add_func ("/train/augmentation-resumes", test_augmentation_resumes);
  return g_test_run ();
}
