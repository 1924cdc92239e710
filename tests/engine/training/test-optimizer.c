/* Optimizers, compared with steps derived from TensorFlow's formulas. */
#include "engine/graph/optimizer.h"
#include "engine/graph/variables.h"
#include "engine/runtime/executor.h"
#include "tests/support/graph-runner.h"

/* The loss is slope × w, so the gradient is always the slope. The weights start at zero, and the rate is 0.1. */
typedef struct
{
  TwBuilder builder;
  TwSession *session;
  TwOutput w, learning_rate, step;
  GArray *updates;
} Problem;

static void
problem_clear (Problem *problem)
{
  g_array_unref (problem->updates);
  tw_session_unref (problem->session);
  tw_graph_unref (problem->builder.graph);
  tw_builder_clear (&problem->builder);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Problem, problem_clear)

static TwOutput
build_zero_variable (TwBuilder *builder, const char *name, TwDType dtype)
{
  return tw_build_variable (builder, &(TwVariableSpec) { name, dtype, TW_SHAPE (1), true, tw_initialize_filled });
}

static Problem
create_problem (TwOptimizerKind kind, TwDType dtype, double slope)
{
  Problem problem = { { .graph = tw_graph_new () } };
  TwBuilder *const builder = &problem.builder;

  problem.w = build_zero_variable (builder, "w", dtype);
  problem.learning_rate = build_constant (builder, "0.1");
  build_zero_variable (builder, "unused", dtype);

  const TwOutput loss = tw_build (builder, "Mul", TW_INPUTS (problem.w, tw_build_scalar (builder, NULL, dtype, slope)));
  const TwOptimizerSettings settings = tw_optimizer_get_default_settings (kind, problem.learning_rate);
  problem.step = tw_build_optimizer (builder, loss, NULL, &settings, &problem.updates);

  const TwOutput init = tw_build_global_initializer (builder);
  problem.session = open_session (builder);
  fetch_output (problem.session, init);
  return problem;
}

static void
expect_step (const Problem *problem, const char *learning_rate, const char *expected)
{
  g_autoptr (TwTensor) fed = parse_tensor_literal (learning_rate, TW_FLOAT32);
  const TwRequest request = { TW_INPUTS (problem->step), 1, &(TwFeed) { problem->learning_rate, fed } };

  g_assert_true (tw_session_run_request (problem->session, &request, NULL, NULL));
  expect_fetch (problem->session, problem->w, expected);
}

/* float32 uses the optimized kernels, and float64 the reference. The learning rate changes before the third step. */
static void
test_steps (void)
{
  const char *const expected[][3] = {
    [TW_OPTIMIZER_SGD] = { "[-0.1]", "[-0.2]", "[-1.2]" },
    [TW_OPTIMIZER_MOMENTUM] = { "[-0.1]", "[-0.29]", "[-3]" },
    [TW_OPTIMIZER_NESTEROV] = { "[-0.19]", "[-0.461]", "[-3.9]" },
    [TW_OPTIMIZER_ADAM] = { "[-0.1]", "[-0.2]", "[-1.2]" },
  };

  for (TwOptimizerKind kind = 0; tw_optimizer_names[kind] != NULL; kind++)
    for (TwDType dtype = TW_FLOAT32; dtype <= TW_FLOAT64; dtype++)
      {
        g_auto (Problem) problem = create_problem (kind, dtype, 1);

        for (int step = 0; step < 3; step++)
          expect_step (&problem, step < 2 ? "0.1" : "1", expected[kind][step]);
      }
}

/* Adam's paper corrects v before it adds epsilon, and would move by 0.5. */
static void
test_adam_epsilon (void)
{
  for (TwDType dtype = TW_FLOAT32; dtype <= TW_FLOAT64; dtype++)
    {
      g_auto (Problem) problem = create_problem (TW_OPTIMIZER_ADAM, dtype, 1e-8);

      expect_step (&problem, "1", "[-0.030653]");
    }
}

static void
test_names_and_tags (void)
{
  const char *const names[] = { "w", "unused", "beta1_power", "beta2_power", "w/Adam", "w/Adam_1" };
  g_auto (Problem) problem = create_problem (TW_OPTIMIZER_ADAM, TW_FLOAT32, 3);
  g_autoptr (GPtrArray) variables = tw_graph_list_variables (problem.builder.graph, false);
  const TwVariableUpdate *const updates = &g_array_index (problem.updates, TwVariableUpdate, 0);

  g_assert_cmpuint (variables->len, ==, G_N_ELEMENTS (names));
  for (guint i = 0; i < G_N_ELEMENTS (names); i++)
    g_assert_cmpstr (((const TwNode *) variables->pdata[i])->name, ==, names[i]);
  g_assert_cmpint (tw_graph_count_parameters (problem.builder.graph), ==, 2);
  g_assert_cmpstr (problem.step.node->name, ==, "Adam");
  g_assert_cmpstr (updates[0].update->name, ==, "Adam/update_w/ApplyAdam");
  g_assert_true (updates[0].update->phase == TW_PHASE_UPDATE && updates[0].update->origin == problem.w.node);
  g_assert_null (updates[1].update);
  expect_fetch (problem.session, updates[0].gradient, "[3]");
  fetch_output (problem.session, problem.step);
  expect_fetch (problem.session, tw_node_output (variables->pdata[2], 0), "0.81");
}

static void
test_fetched_values_are_preserved (void)
{
  g_auto (Problem) problem = create_problem (TW_OPTIMIZER_MOMENTUM, TW_FLOAT32, 1);
  g_autoptr (TwTensor) before = fetch_output (problem.session, problem.w);
  g_autoptr (TwRun) run = tw_run_new (problem.session, &(TwRequest) { TW_INPUTS (problem.step) }, TW_RUN_TRACED, NULL);

  g_assert_cmpint (tw_run_advance (run, G_MAXINT, NULL), ==, TW_RUN_DONE);
  expect_fetch (problem.session, problem.w, "[-0.1]");
  expect_tensor (before, "[0]");
  tw_run_rewind (run, 0);
  expect_step (&problem, "0.1", "[-0.1]"); /* so the velocity was rewound too */
}

static void
test_nothing_to_train (void)
{
  g_autoptr (TwGraph) graph = tw_graph_new ();
  g_auto (TwBuilder) builder = { .graph = graph };
  const TwOptimizerSettings settings =
      tw_optimizer_get_default_settings (TW_OPTIMIZER_SGD, build_constant (&builder, "0.1"));

  build_zero_variable (&builder, "w", TW_FLOAT32);
  g_assert_null (tw_build_optimizer (&builder, build_constant (&builder, "1.0"), NULL, &settings, NULL).node);
  expect_error (&builder.error, TW_ERROR_INVALID_ARGUMENT, "nothing to train");
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/optimizer/steps", test_steps);
  g_test_add_func ("/optimizer/adam-epsilon", test_adam_epsilon);
  g_test_add_func ("/optimizer/names-and-tags", test_names_and_tags);
  g_test_add_func ("/optimizer/fetched-values-are-preserved", test_fetched_values_are_preserved);
  g_test_add_func ("/optimizer/nothing-to-train", test_nothing_to_train);
  return g_test_run ();
}
