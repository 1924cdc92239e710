/* Measures memory usage over a long LeNet training run with TensorBoard logging, on the command line and in the
 * window. Each output line has the minimum and maximum resident size during a tenth of the steps. */
#include "tests/benchmarks/memory.h"
#include "tests/support/scratch.h"
#include "tests/ui/driver.h"

#include <math.h>

#define BATCH 8
constexpr int STEPS = 100000;
#define STEPS_PER_LINE (STEPS / 10)

typedef struct
{
  int64_t end;
  double min_megabytes, max_megabytes;
} StepInterval;

static void
record_memory_usage (StepInterval *interval, int64_t step, double megabytes)
{
  interval->min_megabytes = MIN (interval->min_megabytes, megabytes);
  interval->max_megabytes = MAX (interval->max_megabytes, megabytes);
  if (step < interval->end)
    return;
  g_print ("up to step %6" G_GINT64_FORMAT ": %6.1f to %6.1f MB\n", interval->end, interval->min_megabytes,
           interval->max_megabytes);
  *interval = (StepInterval) { interval->end + STEPS_PER_LINE, INFINITY };
}

/* Runs 2 * STEPS steps, so that the process is still alive at the last measurement. */
static void
train_on_command_line (void)
{
  g_autoptr (GSubprocess) command =
      g_subprocess_new (G_SUBPROCESS_FLAGS_STDOUT_PIPE, NULL, PROGRAM, "train", "lenet", "--json", "--threads=1",
                        "--batch", G_STRINGIFY (BATCH), "--steps", "200000", "--logdir", get_temp_path ("log"), NULL);
  g_autoptr (GDataInputStream) lines = g_data_input_stream_new (g_subprocess_get_stdout_pipe (command));
  StepInterval interval = { STEPS_PER_LINE, INFINITY };

  while (interval.end <= STEPS)
    {
      g_autofree char *line = g_data_input_stream_read_line (lines, NULL, NULL, NULL);
      g_autoptr (json_t) epoch = json_loads (line, 0, NULL);

      g_assert_nonnull (epoch);
      record_memory_usage (&interval, json_integer_value (json_object_get (epoch, "step")),
                           read_megabytes (g_subprocess_get_identifier (command), "VmRSS:"));
    }
  g_subprocess_force_exit (command);
  g_subprocess_wait (command, NULL, NULL);
}

static void
train_in_window (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");
  TwWorkspace *const workspace = driver->workspace;
  StepInterval interval = { STEPS_PER_LINE, INFINITY };

  tw_training_proxy_set_setting (tw_workspace_get_training_proxy (workspace), "batch", json_integer (BATCH));
  tw_training_proxy_set_log_directory (tw_workspace_get_training_proxy (workspace), get_temp_path ("log"));
  tw_main_window_show_pane (driver->window, "training");
  tw_training_proxy_reset_weights (tw_workspace_get_training_proxy (workspace));
  wait_until_idle (driver);
  tw_training_proxy_set_epoch_count (
      tw_workspace_get_training_proxy (workspace),
      2 * STEPS / tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (workspace))->training.steps_per_epoch);
  tw_training_proxy_set_running (tw_workspace_get_training_proxy (workspace), true);
  while (interval.end <= STEPS)
    {
      run_main_loop_for (100);
      g_assert_cmpint (tw_session_proxy_get_training_mode (tw_workspace_get_session_proxy (workspace)), ==,
                       TW_TRAINING_RUNNING);
      record_memory_usage (&interval,
                           tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (workspace))->training.step,
                           read_megabytes ("self", "VmRSS:"));
    }
}

int
main (int argc, char **argv)
{
  driver_init (&argc, &argv);
  g_test_add_func ("/command", train_on_command_line); /* run as tests, which get a temporary directory */
  g_test_add_func ("/window", train_in_window);
  return g_test_run ();
}
