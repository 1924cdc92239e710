/* Executor tests: pruning, scheduling, stepping and rewinding. */
#include "engine/core/memory.h"
#include "engine/graph/variables.h"
#include "engine/runtime/executor.h"
#include "tests/support/graph-runner.h"

static TwOutput
build_variable (TwBuilder *builder, const char *name, const char *text)
{
  const TwOutput value = build_constant (builder, text);
  const TwValueInfo *const info = tw_output_get_info (value);

  return tw_build_variable (builder,
                            &(TwVariableSpec) { name, info->dtype, info->shape, true, tw_initialize_from, &value });
}

static void
initialize_variable (TwSession *session, TwOutput variable)
{
  fetch_output (session, tw_node_output (tw_variable_get_initializer (variable.node), TW_EFFECT));
}

static void
test_pruning (void)
{
  g_autoptr (TwGraph) graph = tw_graph_new ();
  g_auto (TwBuilder) builder = { .graph = graph };
  const TwOutput x = tw_build (&builder, "Placeholder", TW_NO_INPUTS);
  const TwOutput middle = tw_build (&builder, "Relu", TW_INPUTS (x));
  const TwOutput y = tw_build (&builder, "Relu", TW_INPUTS (middle));
  g_autoptr (TwSession) session = open_session (&builder);
  g_autoptr (TwTensor) fed = parse_tensor_literal ("[-1, 2]", TW_FLOAT32);
  g_autoptr (TwTensor) result = NULL;
  g_autoptr (GError) error = NULL;
  g_autoptr (TwRun) run =
      tw_run_new (session, &(TwRequest) { TW_INPUTS (y), 1, &(TwFeed) { middle, fed } }, TW_RUN_NORMAL, NULL);

  g_assert_cmpint (tw_run_count_steps (run), ==, 1);
  g_assert_true (tw_run_finish (run, &result, NULL));
  expect_tensor (result, "[0, 2]");

  g_assert_false (tw_session_run_request (session, &(TwRequest) { TW_INPUTS (y) }, NULL, &error));
  g_assert_cmpstr (tw_error_get_node (error), ==, "Placeholder");
  expect_error (&error, TW_ERROR_INVALID_ARGUMENT, "needs a value");
}

static void
test_step_back_restores_a_variable (void)
{
  g_autoptr (TwGraph) graph = tw_graph_new ();
  g_auto (TwBuilder) builder = { .graph = graph };
  const TwOutput v = build_variable (&builder, "v", "1");
  const TwOutput assign = tw_build (&builder, "Assign", TW_INPUTS (v, build_constant (&builder, "5")));
  g_autoptr (TwSession) session = open_session (&builder);
  g_autoptr (TwRun) run = tw_run_new (session, &(TwRequest) { TW_INPUTS (assign) }, TW_RUN_TRACED, NULL);

  initialize_variable (session, v);
  g_assert_cmpint (tw_run_advance (run, 2, NULL), ==, TW_RUN_PAUSED);
  g_assert_null (tw_run_get_record (run, 2));
  expect_fetch (session, v, "1");

  g_assert_cmpint (tw_run_advance (run, 3, NULL), ==, TW_RUN_DONE);
  expect_fetch (session, v, "5");
  expect_tensor (tw_run_get_record (run, 2)->context.in[0].value, "1");

  tw_run_rewind (run, 2);
  g_assert_null (tw_run_get_record (run, 2));
  expect_fetch (session, v, "1");
}

static void
test_reads_precede_writes_without_control_edge (void)
{
  g_autoptr (TwGraph) graph = tw_graph_new ();
  g_auto (TwBuilder) builder = { .graph = graph };
  g_autoptr (GPtrArray) controls = g_ptr_array_new ();
  const TwOutput v = build_variable (&builder, "v", "1");
  const TwOutput assign = tw_build (&builder, "Assign", TW_INPUTS (v, build_constant (&builder, "5")));
  const TwOutput before = tw_build (&builder, "Identity", TW_INPUTS (v));
  TwTensor *results[2];

  g_ptr_array_add (controls, (gpointer) assign.node);
  builder.controls = controls;
  const TwOutput after = tw_build (&builder, "Identity", TW_INPUTS (v));
  g_autoptr (TwSession) session = open_session (&builder);

  initialize_variable (session, v);
  g_assert_true (tw_session_run_request (session, &(TwRequest) { TW_INPUTS (after, before) }, results, NULL));
  expect_tensor (results[0], "5");
  expect_tensor (results[1], "1");
  tw_tensor_unref (results[0]);
  tw_tensor_unref (results[1]);
}

static void
test_long_chain_releases_values (void)
{
  g_autoptr (TwGraph) graph = tw_graph_new ();
  g_auto (TwBuilder) builder = { .graph = graph };
  g_autoptr (TwTensor) zeros = tw_tensor_new_zeros (TW_FLOAT64, TW_SHAPE (100), NULL);
  TwOutput last = tw_build_constant (&builder, NULL, zeros);

  for (int i = 0; i < 20000; i++)
    last = tw_build (&builder, "Relu", TW_INPUTS (last));
  g_assert_cmpstr (last.node->name, ==, "Relu_19999");

  g_autoptr (TwSession) session = open_session (&builder);
  tw_memory_set_budget (4 * tw_tensor_bytes (zeros));
  g_autoptr (TwTensor) result = fetch_output (session, last);
  tw_memory_set_budget (0);
  g_assert_true (tw_tensor_equal (result, zeros));
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/executor/pruning", test_pruning);
  g_test_add_func ("/executor/step-back-restores-a-variable", test_step_back_restores_a_variable);
  g_test_add_func ("/executor/reads-precede-writes", test_reads_precede_writes_without_control_edge);
  g_test_add_func ("/executor/long-chain-releases-values", test_long_chain_releases_values);
  return g_test_run ();
}
