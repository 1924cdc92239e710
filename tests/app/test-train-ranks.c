/* Tests tensorwalk train under mpirun, with local ranks that communicate through shared memory. */
#include "engine/interop/model-import.h"
#include "engine/io/file.h"
#include "engine/model/model.h"
#include "engine/training/process-group.h"
#include "tests/app/program.h"
#include "tests/support/events.h"

#include <signal.h>
#include <string.h>

#define BASE_LAYERS                                                                                                    \
  "{'name': 'input', 'type': 'input'},"                                                                                \
  "{'name': 'pool', 'type': 'average-pool', 'attrs': {'size': 4}, 'inputs': ['input']},"                               \
  "{'name': 'output', 'type': 'dense', 'inputs': ['pool']}"

#define MPIRUN_OPTIONS                                                                                                 \
  " --allow-run-as-root --oversubscribe --quiet --bind-to none --mca plm isolated --mca oob_tcp_if_include lo "        \
  "--mca pml ob1 --mca btl self,vader --mca odls_base_sigkill_timeout 0"

static void
set_rank_count (int rank_count)
{
  g_autofree char *launcher = g_strdup_printf (MPIRUN MPIRUN_OPTIONS " -n %d", rank_count);

  program_set_launcher (rank_count > 0 ? launcher : NULL);
}

static json_t *
run_json_with_ranks (int rank_count, const char *arguments)
{
  set_rank_count (rank_count);
  return program_run_json (arguments);
}

static void
expect_same_lines (const json_t *lines, const json_t *expected)
{
  g_assert_cmpuint (json_array_size (lines), ==, json_array_size (expected));
  for (size_t i = 0; i < json_array_size (lines); i++)
    for (const char *const *key = TW_NAMES ("step", "loss", "test_loss"); *key != NULL; key++)
      g_assert_cmpfloat_with_epsilon (json_number_value (get_member (json_array_get (lines, i), *key)),
                                      json_number_value (get_member (json_array_get (expected, i), *key)), 1e-5);
}

static void
expect_same_variables (const char *a, const char *b)
{
  g_autoptr (TwModel) first = tw_model_open (get_temp_path (a), NULL);
  g_autoptr (TwModel) second = tw_model_open (get_temp_path (b), NULL);
  g_autoptr (GList) names = g_hash_table_get_keys (first->variables);

  g_assert_cmpuint (g_hash_table_size (second->variables), ==, g_list_length (names));
  for (const GList *link = names; link != NULL; link = link->next)
    {
      const TwTensor *const x = g_hash_table_lookup (first->variables, link->data);
      const TwTensor *const y = g_hash_table_lookup (second->variables, link->data);

      for (int64_t i = 0; i < x->size; i++)
        g_assert_cmpfloat_with_epsilon (tw_tensor_get_real (x, i), tw_tensor_get_real (y, i), 1e-5);
    }
}

/* The 4,000 digits make two batches of 1,999 and one of 2, which leaves one of three ranks without a sample. */
static void
test_matches_single_process (void)
{
#define SETTINGS " --batch 1999 --shift 1 --flip --optimizer momentum --rate 0.1"
  write_document ("net.json",
                  "{'name': 'input', 'type': 'input'},"
                  "{'name': 'pool', 'type': 'average-pool', 'attrs': {'size': 7}, 'inputs': ['input']},"
                  "{'name': 'conv', 'type': 'convolution', 'attrs': {'filters': 2, 'size': 3}, 'inputs': ['pool']},"
                  "{'name': 'norm', 'type': 'batch-norm', 'inputs': ['conv']},"
                  "{'name': 'drop', 'type': 'dropout', 'inputs': ['norm']},"
                  "{'name': 'output', 'type': 'dense', 'inputs': ['drop']}");

  g_autoptr (json_t) single_process =
      run_json_with_ranks (0, "train net.json --steps 4 --logdir 1 --out alone.twalk" SETTINGS);
  g_autoptr (json_t) distributed =
      run_json_with_ranks (3, "train net.json --steps 3 --logdir 3 --out shared.twalk" SETTINGS);
  g_autoptr (json_t) resumed = run_json_with_ranks (2, "train shared.twalk --resume --steps 1 --out shared.twalk");
  json_array_extend (distributed, resumed);
  expect_same_lines (distributed, single_process);
  expect_same_variables ("shared.twalk", "alone.twalk");
  expect_member (distributed, "0.images_by_rank", "[1335, 1333, 1332]");
  expect_member (distributed, "1.images_by_rank", "[1000, 999]");
  g_assert_null (json_object_get (get_member (single_process, "0"), "images_by_rank"));

  g_autoptr (GPtrArray) single_process_log = events_read (get_temp_path ("1"));
  g_autoptr (GPtrArray) log = events_read (get_temp_path ("3"));
  g_autoptr (GPtrArray) expected = events_filter_by_tag (single_process_log, "train/accuracy");
  g_autoptr (GPtrArray) accuracies = events_filter_by_tag (log, "train/accuracy");
  g_autoptr (GBytes) graph = event_find_field (log->pdata[2], EVENT_GRAPH);
  g_autoptr (GRegex) op = g_regex_new ("\\x12\\x09AllReduce", G_REGEX_RAW, 0, NULL);
  expect_event_steps (log, "train/accuracy", "1 2 3");
  g_assert_cmpfloat_with_epsilon (event_get_real (accuracies->pdata[1], EVENT_SCALAR),
                                  event_get_real (expected->pdata[1], EVENT_SCALAR), 0.001);
  g_assert_true (g_regex_match_full (op, g_bytes_get_data (graph, NULL), g_bytes_get_size (graph), 0, 0, NULL, NULL));
}

/* The penalty does not depend on the batch, so it must count once and not once for each rank. */
static void
write_custom_training_graph (const char *loss_nodes)
{
  g_autofree char *nodes = g_strconcat (
      BASE_LAYERS ", {'name': 'labels', 'type': 'Placeholder', 'attrs': {'dtype': 'int32', 'shape': [-1]}},"
                  "{'name': 'each', 'type': 'SparseSoftmaxCrossEntropyWithLogits', 'inputs': ['output', 'labels']},"
                  "{'name': 'axis', 'type': 'Const', 'attrs': {'value': [0]}},"
                  "{'name': 'w', 'type': 'variable', 'attrs': {'value': [1.0, 2.0]}, 'role': 'weights'},"
                  "{'name': 'penalty', 'type': 'L2Loss', 'inputs': ['w']},"
                  "{'name': 'total', 'type': 'Add', 'inputs': ['loss', 'penalty']},"
                  "{'name': 'train', 'type': 'momentum', 'attrs': {'rate': 0.1}, 'inputs': ['total']},",
      loss_nodes, NULL);

  write_document ("net.json", nodes);
}

static void
test_optimizer_layer (void)
{
  write_custom_training_graph ("{'name': 'loss', 'type': 'Mean', 'inputs': ['each', 'axis']}");

  g_autoptr (json_t) single_process = run_json_with_ranks (0, "train net.json --steps 9 --batch 7 --out alone.twalk");
  g_autoptr (json_t) distributed = run_json_with_ranks (2, "train net.json --steps 9 --batch 7 --out shared.twalk");
  expect_same_lines (distributed, single_process);
  expect_same_variables ("shared.twalk", "alone.twalk");

  write_custom_training_graph ("{'name': 'loss', 'type': 'Sum', 'inputs': ['each', 'axis']}");
  expect_failure ("train net.json", 1, "invalid-argument", "loss needs the whole batch");
  write_custom_training_graph ("{'name': 'mean', 'type': 'Mean', 'inputs': ['each', 'axis']},"
                               "{'name': 'loss', 'type': 'Sqrt', 'inputs': ['mean']}");
  expect_failure ("train net.json", 1, "invalid-argument", "loss needs the whole batch");
}

/* Each error is a single line, printed by rank 0. */
static void
test_failures (void)
{
  write_document ("net.json", BASE_LAYERS);
  set_rank_count (2);
  expect_failure ("train net.json --batch 0", 2, "invalid-argument", "batch");
  expect_failure ("train net.json --out nowhere/net.twalk", 1, "not-found", "cannot be saved");
  expect_failure ("train net.json --json : -n 1 " PROGRAM " train net.json --seed 3", 1, "failed-precondition",
                  "Rank 2: Every rank requires the same");
}

/* With a batch size of 1, the shard of rank 1 is always empty. */
static void
test_divergence (void)
{
  write_document ("net.json", "{'name': 'input', 'type': 'input'},"
                              "{'name': 'hidden', 'type': 'dense', 'inputs': ['input']},"
                              "{'name': 'output', 'type': 'dense', 'inputs': ['hidden']}");
  set_rank_count (2);
  expect_failure ("train net.json --optimizer sgd --rate 1e30 --batch 1", 1, "out-of-range", "Training diverged");
}

static pid_t
find_rank_pid (GSubprocess *launcher, int rank)
{
  const char *const parent = g_subprocess_get_identifier (launcher);
  g_autofree char *path = g_strdup_printf ("/proc/%s/task/%s/children", parent, parent);
  g_autofree char *text = NULL;

  g_assert_true (g_file_get_contents (path, &text, NULL, NULL));

  g_auto (GStrv) children = g_strsplit (g_strstrip (text), " ", -1);
  g_assert_cmpuint (g_strv_length (children), ==, 2);
  return (pid_t) g_ascii_strtoll (children[rank], NULL, 10);
}

static ProgramResult
signal_rank_1 (const char *arguments, int signal_number)
{
  g_autoptr (GSubprocess) process = program_start (arguments);
  char first_byte = 0;

  g_assert_cmpint (g_input_stream_read (g_subprocess_get_stdout_pipe (process), &first_byte, 1, NULL, NULL), ==, 1);
  g_assert_cmpint (kill (find_rank_pid (process, 1), signal_number), ==, 0);
  return program_wait (process);
}

static void
test_signals (void)
{
  write_document ("net.json", BASE_LAYERS);
  set_rank_count (2);

  g_auto (ProgramResult) interrupted =
      signal_rank_1 ("train net.json --batch 500 --epochs 100000 --out net.twalk", SIGTERM);
  g_autoptr (GBytes) saved = tw_file_read (get_temp_path ("net.twalk"), NULL);
  g_assert_cmpint (interrupted.status, ==, 1);
  g_assert_nonnull (strstr (interrupted.stderr_text, "saved to net.twalk"));

  g_auto (ProgramResult) killed = signal_rank_1 ("train net.twalk --resume --epochs 100000 --out net.twalk", SIGKILL);
  g_autoptr (GBytes) remaining = tw_file_read (get_temp_path ("net.twalk"), NULL);
  g_assert_cmpint (killed.status, !=, 0);
  g_assert_true (g_bytes_equal (remaining, saved));
}

static void
test_built_without_mpi (void)
{
  g_autoptr (GError) error = NULL;

  g_setenv ("PMI_SIZE", "4", TRUE);
  g_assert_false (tw_process_group_join (get_temp_path ("tensorwalk-mpi.so"), &error));
  g_assert_nonnull (strstr (error->message, "built without MPI, so each of the 4 processes"));
  g_unsetenv ("PMI_SIZE");
}

/* Slurm's PMIx plug-in gives the ranks Slurm's and PMIx's variables, and none of Open MPI's. */
static void
test_pmix_launcher (void)
{
  write_document ("net.json", BASE_LAYERS);
  for (const char *const *variables = TW_NAMES ("SLURM_STEP_NUM_TASKS=2", ""); *variables != NULL; variables++)
    {
      g_autofree char *launcher =
          g_strconcat (MPIRUN MPIRUN_OPTIONS " -n 2 env -u OMPI_COMM_WORLD_SIZE ", *variables, NULL);

      program_set_launcher (launcher);

      g_autoptr (json_t) lines = program_run_json ("train net.json --steps 1");
      g_assert_cmpuint (json_array_size (lines), ==, 1);
      expect_member (lines, "0.images_by_rank", "[32, 32]");
    }
  set_rank_count (0);
}

int
main (int argc, char **argv)
{
  /* Otherwise MPI probes for GPUs on the displays of the window tests, which then print warnings. */
  g_setenv ("HWLOC_COMPONENTS", "-gl,-opencl", TRUE);
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/train-ranks/built-without-mpi", test_built_without_mpi);
  g_test_add_func ("/train-ranks/matches-single-process", test_matches_single_process);
  g_test_add_func ("/train-ranks/pmix-launcher", test_pmix_launcher);
  g_test_add_func ("/train-ranks/optimizer-layer", test_optimizer_layer);
  g_test_add_func ("/train-ranks/failures", test_failures);
  g_test_add_func ("/train-ranks/divergence", test_divergence);
  g_test_add_func ("/train-ranks/signals", test_signals);
  return g_test_run ();
}
