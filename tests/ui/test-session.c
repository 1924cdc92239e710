/* Window tests of the session: variables, side effects, and a blocking queue. */
#include "tests/ui/driver.h"

static void
click_and_wait (Driver *driver, const char *button)
{
  click_widget (button);
  wait_until_idle (driver);
}

static void
activate_action (Driver *driver, const char *action)
{
  g_assert_true (g_action_group_get_action_enabled (G_ACTION_GROUP (driver->window), action));
  g_action_group_activate_action (G_ACTION_GROUP (driver->window), action, NULL);
  wait_until_idle (driver);
}

static void
test_variables_persist_across_runs (void)
{
  g_autoptr (Driver) driver = driver_open ("linear");

  g_assert_null (get_node_value (driver, "W"));
  click_and_wait (driver, "Run");
  g_assert_nonnull (strstr (driver->message, "W is uninitialized"));

  /* Live mode runs as far as it can without training. */
  click_and_wait (driver, "Initialize");
  expect_tensor (get_node_value (driver, "W"), "[0.3]");
  click_and_wait (driver, "Run");

  g_autoptr (TwTensor) after_first_run = tw_tensor_ref (get_node_value (driver, "W"));
  g_assert_cmpfloat (tw_tensor_get_real (after_first_run, 0), <, 0.2);
  click_and_wait (driver, "Run");
  g_assert_false (tw_tensor_equal (get_node_value (driver, "W"), after_first_run));

  /* Restart reverts this run's update, but not the previous run's. */
  click_and_wait (driver, "Restart");
  g_assert_true (tw_tensor_equal (get_node_value (driver, "W"), after_first_run));

  /* An edit reruns the graph without its side effects. */
  click_at (GTK_WIDGET (driver->canvas), get_title_position (driver, "Mul"));
  press_key ("v");
  wait_until_idle (driver);
  g_assert_nonnull (get_node_value (driver, "loss"));
  g_assert_true (tw_tensor_equal (get_node_value (driver, "W"), after_first_run));
}

static void
test_step_back_undoes_an_update (void)
{
  g_autoptr (Driver) driver = driver_open ("linear");

  click_and_wait (driver, "Initialize");
  click_and_wait (driver, "Run");
  while (tw_tensor_get_real (get_node_value (driver, "W"), 0) != 0.3F)
    {
      g_assert_nonnull (get_node_value (driver, "loss"));
      click_and_wait (driver, "Step Back");
    }
  expect_tensor (get_node_value (driver, "b"), "[-0.3]");
}

static void
test_closing_and_resetting (void)
{
  g_autoptr (Driver) driver = driver_open ("linear");

  click_and_wait (driver, "Initialize");
  activate_action (driver, "close-session");
  click_and_wait (driver, "Run");
  g_assert_nonnull (strstr (driver->message, "session is closed"));

  click_and_wait (driver, "New Session");
  g_assert_null (get_node_value (driver, "W"));
  activate_action (driver, "live");
  click_and_wait (driver, "Initialize");
  g_assert_null (get_node_value (driver, "model"));
  click_and_wait (driver, "Step");
  click_and_wait (driver, "Step");
  expect_tensor (get_node_value (driver, "Mul"), "[0.3, 0.6, 0.9, 1.2]");
}

static void
test_dequeue_blocks (void)
{
  g_autoptr (Driver) driver = driver_open ("queue");

  g_assert_cmpint (get_diagram_node (driver, "enqueue")->state, ==, TW_DIAGRAM_NODE_PRUNED);
  click_and_wait (driver, "Run");
  g_assert_cmpint (get_diagram_node (driver, "dequeue")->state, ==, TW_DIAGRAM_NODE_WAITING);
  click_and_wait (driver, "Cancel");
  g_assert_cmpint (get_diagram_node (driver, "dequeue")->state, ==, TW_DIAGRAM_NODE_NEXT);

  /* A second run enqueues the elements that unblock it. */
  click_and_wait (driver, "Run");
  click_at (GTK_WIDGET (driver->canvas), get_title_position (driver, "enqueue"));
  press_key ("<Control>Return");
  WAIT_FOR (get_node_value (driver, "dequeue") != NULL);
  expect_tensor (get_node_value (driver, "dequeue"), "3");
  g_assert_cmpint (get_diagram_node (driver, "queue")->queue->size, ==, 2);

  click_and_wait (driver, "Run");
  click_and_wait (driver, "Run");
  expect_tensor (get_node_value (driver, "dequeue"), "4");
  click_and_wait (driver, "Run");
  g_assert_cmpint (get_diagram_node (driver, "dequeue")->state, ==, TW_DIAGRAM_NODE_WAITING);

  /* The queue runner also unblocks it, and runs until the queue is full. */
  click_and_wait (driver, "Runners");
  WAIT_FOR (get_diagram_node (driver, "queue")->queue->size == 5);
  expect_tensor (get_node_value (driver, "dequeue"), "3");
}

int
main (int argc, char **argv)
{
  driver_init (&argc, &argv);
  g_test_add_func ("/session/variables-persist-across-runs", test_variables_persist_across_runs);
  g_test_add_func ("/session/step-back-undoes-an-update", test_step_back_undoes_an_update);
  g_test_add_func ("/session/closing-and-resetting", test_closing_and_resetting);
  g_test_add_func ("/session/dequeue-blocks", test_dequeue_blocks);
  return g_test_run ();
}
