/* Injects GPU out-of-memory and device-loss errors at every OpenCL call of a training step. */
#include "engine/interactive/session-controller.h"
#include "tests/opencl/spy.h"
#include "tests/opencl/suites.h"
#include "tests/support/documents.h"

static GHashTable *
collect_variables (TwSessionController *controller)
{
  tw_training_controller_sync_store (controller->training);
  return tw_variable_store_collect (controller->store, TW_VARIABLE_SET_CURRENT);
}

static void
run_until_idle (TwSessionController *controller)
{
  while (tw_session_controller_advance (controller) == 0)
    continue;
}

static void
expect_no_error (TwSessionController *controller)
{
  g_autoptr (GError) error = tw_session_controller_pop_error (controller);

  g_assert_no_error (error);
}

/* Executes the next training step by replaying it to the end. */
static void
run_training_step (TwSessionController *controller)
{
  tw_training_controller_replay_step (controller->training, TW_NEXT_STEP, TW_POSITION_END, false);
  run_until_idle (controller);
  tw_training_controller_stop (controller->training);
}

/* Opens the linear regression example: four points, and a graph that contains its optimizer. */
static TwSessionController *
open_controller (const char *device)
{
  g_autoptr (TwDocument) document = open_example ("linear");
  g_autoptr (TwLowering) lowering = tw_lower (document);
  g_autoptr (GHashTable) no_variables = tw_tensor_table_new ();
  TwSessionController *controller = tw_session_controller_new (&(TwSessionConfig) { device });

  tw_session_controller_open_document (controller, lowering, no_variables, NULL);
  g_assert_true (tw_training_controller_prepare (controller->training, NULL));
  run_training_step (controller);
  expect_no_error (controller);
  return controller;
}

static int64_t
get_step (TwSessionController *controller)
{
  g_autoptr (TwSnapshot) snapshot = tw_session_controller_take_snapshot (controller);

  return snapshot->training.step;
}

/* The weights that would be saved equal those of CPU training after the given number of steps. */
static void
expect_weights (TwSessionController *controller, int64_t steps)
{
  TwSessionController *reference = open_controller ("/cpu:0");

  for (int64_t step = 1; step < steps; step++)
    run_training_step (reference);

  g_autoptr (GHashTable) actual = collect_variables (controller);
  g_autoptr (GHashTable) expected = collect_variables (reference);
  for (const char *const *name = TW_NAMES ("W", "b", "global_step"); *name != NULL; name++)
    expect_close (g_hash_table_lookup (actual, *name), g_hash_table_lookup (expected, *name), 1e-5);
  tw_session_controller_free (reference);
}

/* Returns false if the step finished before the injected failure. */
static bool
check_recovery (int call_count, cl_int status, TwErrorCode code, const char *expected_text)
{
  TwSessionController *controller = open_controller ("/gpu:0");
  TwTrainingController *const training = controller->training;

  spy_fail_after (call_count, status);
  tw_training_controller_run_epochs (training, 1);
  run_until_idle (controller);

  g_autoptr (GError) error = tw_session_controller_pop_error (controller);
  const bool has_failed = error != NULL;
  if (has_failed)
    {
      g_assert_nonnull (strstr (error->message, "The weights are kept as they were before step 2."));
      expect_error (&error, code, expected_text);
      expect_no_error (controller);
    }

  /* The device is still lost while training moves to the CPU. */
  const int64_t step = get_step (controller);
  g_assert_cmpint (step, ==, has_failed ? 1 : 2);
  expect_weights (controller, step);
  tw_session_controller_set_placement (controller, tw_device_get_cpu (), false);
  g_assert_true (tw_training_controller_prepare (training, NULL));
  run_training_step (controller);
  expect_no_error (controller);
  expect_weights (controller, step + 1);
  tw_session_controller_free (controller);
  spy_restore_device (get_gpu (0));
  return has_failed;
}

static void
test_out_of_memory (void)
{
  int call_count = 0;

  while (check_recovery (call_count, CL_MEM_OBJECT_ALLOCATION_FAILURE, TW_ERROR_RESOURCE_EXHAUSTED,
                         "/gpu:0 has run out of memory"))
    call_count++;
  g_assert_cmpint (call_count, >, 15);
}

static void
test_lost_device (void)
{
  int call_count = 0;

  while (check_recovery (call_count, CL_DEVICE_NOT_AVAILABLE, TW_ERROR_UNAVAILABLE, "/gpu:0 has stopped working"))
    call_count++;
  g_assert_cmpint (call_count, >, 15);
}

static void
test_too_large (void)
{
  g_autoptr (TwGraph) graph = tw_graph_new ();
  g_auto (TwBuilder) builder = { .graph = graph, .device = "/gpu:0" };
  g_autoptr (TwSession) session = open_session (&builder);
  g_autoptr (GError) error = NULL;
  const TwOutput one = build_constant (&builder, "1.0");
  const TwOutput huge = tw_build (&builder, "Fill", TW_INPUTS (build_constant (&builder, "[65536, 65536]"), one));

  (void) tw_session_run_request (session, &(TwRequest) { TW_INPUTS (huge) }, NULL, &error);
  expect_error (&error, TW_ERROR_RESOURCE_EXHAUSTED, "is too large for /gpu:0");
  expect_fetch (session, tw_build (&builder, "Neg", TW_INPUTS (one)), "-1");
}

void
add_failure_tests (void)
{
  g_test_add_func ("/failures/too-large", test_too_large);
  g_test_add_func ("/failures/out-of-memory", test_out_of_memory);
  g_test_add_func ("/failures/lost-device", test_lost_device);
}
