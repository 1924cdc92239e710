/* Debug runs: where they break, and what overrides do and do not change. */
#include "engine/debugger/debug-run.h"
#include "tests/support/graph-runner.h"

/* Advances to the next break, or to the end. */
static TwDebugState *
run_until_break (TwDebugRun *debug_run, const TwDebugConfig *debug_config)
{
  while (tw_debug_run_step (debug_run, NULL) == TW_RUN_PAUSED && !tw_debug_run_is_stopped (debug_run))
    continue;
  return tw_debug_state_new (debug_config, debug_run);
}

static TwDebugRun *
create_debug_run (TwSession *session, TwOutput fetched, const TwDebugConfig *debug_config, const TwDebugRun *previous)
{
  return tw_debug_run_new (session, &(TwRequest) { TW_INPUTS (fetched) }, debug_config, previous, NULL);
}

static const TwTensor *
get_last_value (const TwDebugRun *debug_run)
{
  const TwRun *const run = tw_debug_run_get_run (debug_run);

  return tw_run_get_record (run, tw_run_count_steps (run) - 1)->context.out[0].value;
}

static void
expect_break (TwDebugRun *debug_run, const TwDebugConfig *debug_config, TwBreakEvent expected)
{
  g_autoptr (TwDebugState) debug_state = run_until_break (debug_run, debug_config);

  g_assert_cmpint (debug_state->break_event.reason, ==, expected.reason);
  g_assert_true (debug_state->break_event.output.node == expected.output.node);
  g_assert_cmpint (debug_state->break_event.index, ==, expected.index);
  g_assert_cmpint (debug_state->break_event.count, ==, expected.count);
}

static void
test_breaks_at_origin (void)
{
  g_autoptr (TwGraph) graph = tw_graph_new ();
  g_auto (TwBuilder) b = { .graph = graph };
  const TwOutput logarithm = tw_build (&b, "Log", TW_INPUTS (build_constant (&b, "[1.0, 0, 0]")));
  const TwOutput propagated = tw_build (&b, "Neg", TW_INPUTS (logarithm));
  const TwOutput sum = tw_build (&b, "Add", TW_INPUTS (logarithm, propagated));
  g_autoptr (TwSession) session = open_session (&b);
  g_autoptr (TwDebugConfig) debug_config = tw_debug_config_new ();

  debug_config->breaks_on_non_finite = true;

  g_autoptr (TwDebugRun) debug_run =
      create_debug_run (session, tw_build (&b, "Exp", TW_INPUTS (sum)), debug_config, NULL);
  expect_break (debug_run, debug_config, (TwBreakEvent) { TW_BREAK_INFINITY, logarithm, 1, 2 });
  expect_break (debug_run, debug_config, (TwBreakEvent) { TW_BREAK_NAN, sum, 1, 2 });
  expect_break (debug_run, debug_config, (TwBreakEvent) { TW_BREAK_NONE });
}

static void
test_threshold_and_breakpoint (void)
{
  g_autoptr (TwGraph) graph = tw_graph_new ();
  g_auto (TwBuilder) b = { .graph = graph };
  const TwOutput bounded = tw_build (
      &b, "Minimum", TW_INPUTS (build_constant (&b, "[2.0, -4]"), tw_build_scalar (&b, NULL, TW_FLOAT32, 10)));
  const TwOutput cube = tw_build (&b, "Mul", TW_INPUTS (tw_build (&b, "Square", TW_INPUTS (bounded)), bounded));
  const TwOutput end = tw_build (&b, "Neg", TW_INPUTS (tw_build (&b, "Abs", TW_INPUTS (cube))));
  g_autoptr (TwSession) session = open_session (&b);
  g_autoptr (TwDebugConfig) debug_config = tw_debug_config_new ();

  debug_config->threshold = 16;
  tw_debug_config_toggle_breakpoint (debug_config, "Ab"); /* a prefix of a node name must not match */
  tw_debug_config_toggle_breakpoint (debug_config, "Neg");

  g_autoptr (TwDebugRun) debug_run = create_debug_run (session, end, debug_config, NULL);
  expect_break (debug_run, debug_config, (TwBreakEvent) { TW_BREAK_THRESHOLD, cube, 1, 1 });
  expect_break (debug_run, debug_config, (TwBreakEvent) { TW_BREAK_BREAKPOINT, end });
  expect_break (debug_run, debug_config, (TwBreakEvent) { TW_BREAK_NONE });
}

static void
override_element (TwDebugConfig *debug_config, TwOutput output, int64_t index, const char *text)
{
  g_autoptr (TwTensor) value = parse_tensor_literal (text, TW_FLOAT32);

  tw_debug_config_add_override (debug_config, output, (TwIndexRange) { index, 1, 1 }, value, "");
}

static void
test_only_downstream_runs (void)
{
  g_autoptr (TwGraph) graph = tw_graph_new ();
  g_auto (TwBuilder) b = { .graph = graph };
  const TwOutput x = build_constant (&b, "[1.0, 2]");
  const TwOutput square = tw_build (&b, "Square", TW_INPUTS (x));
  const TwOutput negated = tw_build (&b, "Neg", TW_INPUTS (square));
  const TwOutput sum = tw_build (&b, "Add", TW_INPUTS (negated, tw_build (&b, "Abs", TW_INPUTS (x))));
  g_autoptr (TwSession) session = open_session (&b);
  g_autoptr (TwDebugConfig) empty_config = tw_debug_config_new ();
  g_autoptr (TwDebugRun) first = create_debug_run (session, sum, empty_config, NULL);
  g_autoptr (TwDebugState) all = run_until_break (first, empty_config);

  g_assert_cmpint (all->n_computed, ==, 5);
  expect_tensor (get_last_value (first), "[0, -2]");

  g_autoptr (TwDebugConfig) override_config = tw_debug_config_copy (empty_config);
  override_element (override_config, square, 1, "10");
  g_autoptr (TwDebugRun) second = create_debug_run (session, sum, override_config, first);
  g_autoptr (TwDebugState) downstream = run_until_break (second, override_config);
  g_assert_cmpint (downstream->n_computed, ==, 2);
  expect_tensor (get_last_value (second), "[0, -8]");

  g_autoptr (TwDebugConfig) compared = tw_debug_config_copy (override_config);
  compared->display_mode = TW_SHOW_DIFFERENCE;
  g_autoptr (TwDebugRun) third = create_debug_run (session, sum, compared, second);
  g_autoptr (TwDebugState) difference = run_until_break (third, compared);
  g_assert_cmpint (difference->n_computed, ==, 0);
  expect_tensor (tw_debug_state_get_displayed (difference, sum), "[0, -6]");
  expect_tensor (tw_debug_state_get_displayed (difference, x), "[0, 0]");

  g_autoptr (TwDebugRun) fourth = create_debug_run (session, sum, empty_config, third);
  g_autoptr (TwDebugState) restored = run_until_break (fourth, empty_config);
  g_assert_cmpint (restored->n_computed, ==, 0);
  expect_tensor (get_last_value (fourth), "[0, -2]");
}

static void
test_overrides_do_not_change_variables (void)
{
  g_autoptr (TwGraph) graph = tw_graph_new ();
  g_auto (TwBuilder) b = { .graph = graph };
  const TwOutput weights = tw_build_with (&b, "Variable", TW_NO_INPUTS, "shape=[2]");
  const TwOutput square = tw_build (&b, "Square", TW_INPUTS (weights));
  const TwOutput update = tw_build (&b, "AssignAdd", TW_INPUTS (weights, square));
  g_autoptr (TwSession) session = open_session (&b);
  g_autoptr (TwTensor) original = parse_tensor_literal ("[1, 2]", TW_FLOAT32);
  g_autoptr (TwDebugConfig) debug_config = tw_debug_config_new ();
  GError *error = NULL;

  tw_session_set_variable (session, weights.node, original);
  override_element (debug_config, weights, 0, "5");

  g_autoptr (TwDebugRun) debug_run = create_debug_run (session, update, debug_config, NULL);
  while (tw_debug_run_step (debug_run, &error) == TW_RUN_PAUSED)
    continue;
  expect_error (&error, TW_ERROR_FAILED_PRECONDITION, "Remove the overrides");
  expect_tensor (tw_run_get_record (tw_debug_run_get_run (debug_run), 1)->context.out[0].value, "[25, 4]");
  expect_fetch (session, weights, "[1, 2]");
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/debug-run/breaks-at-origin", test_breaks_at_origin);
  g_test_add_func ("/debug-run/threshold-and-breakpoint", test_threshold_and_breakpoint);
  g_test_add_func ("/debug-run/only-downstream-runs", test_only_downstream_runs);
  g_test_add_func ("/debug-run/overrides-do-not-change-variables", test_overrides_do_not_change_variables);
  return g_test_run ();
}
