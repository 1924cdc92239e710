/* Switch and Merge, and the initialized values that are built from them. */
#include "engine/graph/backprop.h"
#include "engine/graph/variables.h"
#include "tests/support/graph-runner.h"

static TwTensor *
fetch_with_condition (TwSession *session, TwOutput output, TwOutput condition, const char *condition_value,
                      GError **error)
{
  g_autoptr (TwTensor) fed = parse_tensor_literal (condition_value, TW_BOOL);
  TwTensor *value = NULL;

  (void) tw_session_run_request (session, &(TwRequest) { TW_INPUTS (output), 1, &(TwFeed) { condition, fed } }, &value,
                                 error);
  return value;
}

static void
expect_with_condition (TwSession *session, TwOutput output, TwOutput condition, const char *condition_value,
                       const char *expected)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (TwTensor) value = fetch_with_condition (session, output, condition, condition_value, &error);

  g_assert_no_error (error);
  expect_tensor (value, expected);
}

/* y = x² if the condition holds, and otherwise −x. */
static void
test_value_and_gradient (void)
{
  g_autoptr (TwGraph) graph = tw_graph_new ();
  g_auto (TwBuilder) builder = { .graph = graph };
  const TwOutput condition = build_constant (&builder, "true");
  const TwOutput x = build_constant (&builder, "[3.0]");
  const TwNode *const switch_node = tw_build (&builder, "Switch", TW_INPUTS (x, condition)).node;
  const TwOutput negative = tw_build (&builder, "Neg", TW_INPUTS (tw_node_output (switch_node, 0)));
  const TwOutput square = tw_build (&builder, "Square", TW_INPUTS (tw_node_output (switch_node, 1)));
  const TwOutput y = tw_build (&builder, "Merge", TW_INPUTS (negative, square));
  g_autoptr (GError) error = NULL;
  TwOutput gradient;

  tw_build_gradients (&builder, y, TW_INPUTS (x), &gradient);
  g_autoptr (TwSession) session = open_session (&builder);
  expect_with_condition (session, y, condition, "true", "[9]");
  expect_with_condition (session, y, condition, "false", "[-3]");
  expect_with_condition (session, tw_node_output (y.node, 1), condition, "true", "1");
  expect_with_condition (session, gradient, condition, "true", "[6]");
  expect_with_condition (session, gradient, condition, "false", "[-1]");
  g_assert_null (fetch_with_condition (session, square, condition, "false", &error));
  expect_error (&error, TW_ERROR_INVALID_ARGUMENT, "branch that was not taken");
}

static void
test_only_the_taken_branch_changes_a_variable (void)
{
  g_autoptr (TwGraph) graph = tw_graph_new ();
  g_auto (TwBuilder) builder = { .graph = graph };
  const TwOutput condition = build_constant (&builder, "true");
  const TwOutput counter =
      tw_build_variable (&builder, &(TwVariableSpec) { "n", TW_INT32, TW_SHAPE_SCALAR, false, tw_initialize_filled });
  const TwNode *const switch_node = tw_build (&builder, "RefSwitch", TW_INPUTS (counter, condition)).node;
  const TwOutput increment =
      tw_build (&builder, "AssignAdd", TW_INPUTS (tw_node_output (switch_node, 1), build_constant (&builder, "1")));
  const TwOutput y = tw_build (&builder, "Merge", TW_INPUTS (tw_node_output (switch_node, 0), increment));
  const TwOutput init = tw_build_global_initializer (&builder);
  g_autoptr (TwSession) session = open_session (&builder);
  g_autoptr (GError) error = NULL;

  g_assert_null (fetch_with_condition (session, y, condition, "true", &error));
  expect_error (&error, TW_ERROR_FAILED_PRECONDITION, "n");
  fetch_output (session, init);
  expect_with_condition (session, y, condition, "true", "1");
  expect_with_condition (session, y, condition, "false", "1");
  expect_with_condition (session, y, condition, "true", "2");
}

static void
test_variable_from_variable (void)
{
  g_autoptr (TwGraph) graph = tw_graph_new ();
  g_auto (TwBuilder) builder = { .graph = graph };
  const TwOutput a =
      tw_build_variable (&builder, &(TwVariableSpec) { "a", TW_FLOAT32, TW_SHAPE (3), true, tw_initialize_normal });
  const TwOutput initial_value = tw_build_initialized_value (&builder, a.node);
  const TwOutput b = tw_build_variable (
      &builder, &(TwVariableSpec) { "b", TW_FLOAT32, TW_SHAPE (3), true, tw_initialize_from, &initial_value });
  const TwOutput init = tw_build_global_initializer (&builder);
  const TwOutput uninitialized =
      tw_build_variable (&builder, &(TwVariableSpec) { "c", TW_FLOAT32, TW_SHAPE (1), true, tw_initialize_filled });
  const TwOutput assign = tw_build (&builder, "Assign", TW_INPUTS (a, build_constant (&builder, "[1.0, 2, 3]")));
  g_autoptr (TwSession) session = open_session (&builder);

  fetch_output (session, init);
  expect_fetch (session, tw_build (&builder, "Sub", TW_INPUTS (a, b)), "[0, 0, 0]");
  expect_fetch (session, tw_build (&builder, "IsVariableInitialized", TW_INPUTS (uninitialized)), "false");
  expect_fetch (session, assign, "[1, 2, 3]");
  expect_fetch (session, initial_value, "[1, 2, 3]");
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/control-flow/value-and-gradient", test_value_and_gradient);
  g_test_add_func ("/control-flow/only-the-taken-branch-changes-a-variable",
                   test_only_the_taken_branch_changes_a_variable);
  g_test_add_func ("/control-flow/variable-from-variable", test_variable_from_variable);
  return g_test_run ();
}
