/* UI tests for a GPU: device selection, stepping, training and device loss. */
#include "engine/devices/opencl/kernel-tables.h"
#include "tests/opencl/spy.h"
#include "tests/ui/driver.h"
#include "ui/debugger/source-snippets.h"

static void
click_and_wait (Driver *driver, const char *button)
{
  click_widget (button);
  wait_until_idle (driver);
}

static void
select_device (Driver *driver, const char *device)
{
  click_widget ("Choose the device");
  click_widget (device);
  WAIT_FOR (
      g_str_equal (tw_session_proxy_get_device (tw_workspace_get_session_proxy (driver->workspace))->name, device));
}

static const TwTrainingState *
get_training_state (const Driver *driver)
{
  return &tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (driver->workspace))->training;
}

static void
move_to_gpu (Driver *driver)
{
  g_autoptr (TwTensor) on_cpu = tw_tensor_ref (get_node_value (driver, "output"));

  g_assert_null (get_diagram_node (driver, "conv1")->devices[0]);
  spy_block_launches (true);
  select_device (driver, "/gpu:0");
  WAIT_FOR (find_widget ("Compiling kernels: 0 done") != NULL);
  spy_block_launches (false);
  wait_until_idle (driver);
  WAIT_FOR (find_widget ("The driver compiles") == NULL);

  g_assert_true (get_node_value (driver, "output") != on_cpu);
  expect_close (get_node_value (driver, "output"), on_cpu, 1e-4);
  g_assert_cmpstr (get_diagram_node (driver, "input")->devices[0]->name, ==, "/cpu:0");
  g_assert_cmpstr (get_diagram_node (driver, "conv1")->devices[0]->name, ==, "/gpu:0");
  g_assert_null (get_diagram_node (driver, "conv1")->devices[1]);
}

static void
step_over_a_copy (Driver *driver)
{
  click_and_wait (driver, "Restart");
  click_and_wait (driver, "Step");
  g_assert_nonnull (find_widget ("Copied input to /gpu:0"));
  g_assert_null (get_node_value (driver, "conv1"));
  click_and_wait (driver, "Step");
  g_assert_nonnull (get_node_value (driver, "conv1"));
  click_and_wait (driver, "Step Back");
  g_assert_cmpint (tw_session_proxy_get_position (tw_workspace_get_session_proxy (driver->workspace)), ==, 1);
}

/* Tracing reads back every value anyway, so the gradients get no copy steps. */
static void
step_through_training_step (Driver *driver)
{
  int copy_count = 0;

  click_widget ("Walk a Step");
  WAIT_FOR (get_training_state (driver)->mode == TW_TRAINING_REPLAYING);
  wait_until_idle (driver);

  const TwSnapshot *const snapshot = tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (driver->workspace));
  for (int position = 0; position < snapshot->n_steps; position++)
    copy_count += tw_node_is_copy (snapshot->steps[position]);
  g_assert_cmpint (copy_count, ==, 5);
}

static void
lose_device_while_training (Driver *driver)
{
  click_widget ("Train");
  WAIT_FOR (get_training_state (driver)->step > 1);

  const int64_t observed_step = get_training_state (driver)->step;
  spy_fail_after (0, CL_DEVICE_NOT_AVAILABLE);
  WAIT_FOR (driver->message != NULL && strstr (driver->message, "The weights are kept") != NULL);
  wait_until_idle (driver);
  g_assert_cmpint (get_training_state (driver)->mode, ==, TW_TRAINING_PAUSED);
  g_assert_cmpint (get_training_state (driver)->step, >, 0);

  select_device (driver, "/cpu:0");
  wait_until_idle (driver);
  g_assert_nonnull (get_node_value (driver, "output"));
  g_assert_cmpint (get_training_state (driver)->step, >, 0);
  click_widget ("Train");
  WAIT_FOR (get_training_state (driver)->step > observed_step + 2);
}

static void
test_window (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");

  move_to_gpu (driver);
  step_over_a_copy (driver);
  step_through_training_step (driver);
  lose_device_while_training (driver);
}

static void
test_listings (void)
{
  g_autoptr (GPtrArray) pool = tw_source_snippets_extract_opencl ("max_pool");
  g_autoptr (GPtrArray) relu = tw_source_snippets_extract_opencl ("relu");

  g_assert_true (g_str_has_prefix (((TwSourceSnippet *) pool->pdata[0])->text, "kernel void\nmax_pool ("));
  g_assert_true (g_str_has_prefix (((TwSourceSnippet *) pool->pdata[1])->text, "/* The flat input index"));
  g_assert_cmpstr (((TwSourceSnippet *) relu->pdata[0])->text, ==, "UNARY (relu, x < 0 ? 0 : x)");
  g_assert_nonnull (strstr (((TwSourceSnippet *) relu->pdata[1])->text, "result[i] = (formula);"));
  for (const TwGpuKernel *const *family = tw_gpu_kernel_tables; *family != NULL; family++)
    for (const TwGpuKernel *kernel = *family; kernel->op != NULL; kernel++)
      if (kernel->functions != NULL && !g_str_equal (kernel->functions, "CLBlastSgemm"))
        {
          g_autoptr (GPtrArray) listings = tw_source_snippets_extract_opencl (kernel->functions);

          g_assert_cmpuint (listings->len, >, 0);
        }
}

int
main (int argc, char **argv)
{
  driver_init (&argc, &argv);
  g_test_add_func ("/devices/window", test_window);
  g_test_add_func ("/devices/listings", test_listings);
  return g_test_run ();
}
