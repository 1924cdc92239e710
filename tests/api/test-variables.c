/* Public API tests for variables, initializers, gradients and optimizers. */
#include "checks.h"

#include <math.h>

static void
test_linear_model (void)
{
  const TwOutput w = tw_variable (tw_constant ("[0.3]"), "name=W");
  const TwOutput b = tw_variable (tw_constant ("[-0.3]"), "name=b");
  const TwOutput x = tw_placeholder ("x", TW_FLOAT32, TW_SHAPE_UNKNOWN);
  const TwOutput model = tw_add (tw_multiply (w, x), b);
  const TwOutput loss = tw_reduce_sum (tw_square (tw_subtract (model, tw_constant ("[0.0, -1, -2, -3]"))), NULL);
  g_autoptr (TwTensor) xs = tw_tensor_parse ("[1, 2, 3, 4]", TW_FLOAT32, NULL);
  g_autoptr (TwScope) session = with_new_session (NULL);

  expect_run_error (w, TW_ERROR_FAILED_PRECONDITION, "variable W is uninitialized");
  run_effect (tw_global_variables_initializer ());
  expect_eval (model, TW_FEEDS ({ x, xs }), "[0, 0.3, 0.6, 0.9]");

  run_effect (tw_group (TW_INPUTS (tw_assign (w, tw_constant ("[-1.0]")), tw_assign (b, tw_constant ("[1.0]")))));
  expect_eval (model, TW_FEEDS ({ x, xs }), "[0, -1, -2, -3]");
  expect_eval (loss, TW_FEEDS ({ x, xs }), "0");
  expect_eval (tw_assign_sub (tw_assign_add (b, tw_constant ("[5.0]")), tw_constant ("[2.0]")), TW_NO_FEEDS, "[4]");

  g_autoptr (TwScope) second_session = with_new_session (NULL);
  expect_run_error (b, TW_ERROR_FAILED_PRECONDITION, "variable b is uninitialized");
}

static void
test_variable_scopes (void)
{
  g_autoptr (TwScope) names = tw_with_name_scope ("ignored");
  TwScope *const first = tw_with_variable_scope ("foo", TW_REUSE_INHERIT);
  const TwOutput v = tw_get_variable ("v", "shape=[2]");

  expect_name (v, "foo/v:0");
  expect_name (tw_variable (v, NULL), "ignored/foo/Variable:0");
  tw_get_variable ("v", "shape=[2]");
  expect_building_error (TW_ERROR_ALREADY_EXISTS, "foo/v already exists");
  tw_get_variable ("shapeless", NULL);
  expect_building_error (TW_ERROR_INVALID_ARGUMENT, "fully known shape");
  tw_scope_leave (first);

  g_autoptr (TwScope) reuse_scope = tw_with_variable_scope ("foo", TW_REUSE_ALWAYS);
  g_assert_true (tw_output_equal (tw_get_variable ("v", NULL), v));
  tw_get_variable ("v", "shape=[3]");
  expect_building_error (TW_ERROR_INVALID_ARGUMENT, "cannot be shared");

  g_autoptr (TwScope) inherited = tw_with_variable_scope ("bar", TW_REUSE_INHERIT);
  tw_get_variable ("u", "shape=[]");
  expect_building_error (TW_ERROR_NOT_FOUND, "no variable foo/bar/u");

  g_autoptr (TwScope) auto_scope = tw_with_variable_scope ("", TW_REUSE_AUTO);
  const TwOutput u = tw_get_variable ("u", "shape=[]");
  expect_name (u, "foo/bar/u:0");
  g_assert_true (tw_output_equal (tw_get_variable ("u", "shape=[]"), u));
}

static void
expect_distribution (TwOutput variable, double mean, double stddev, double max_offset)
{
  g_autoptr (TwTensor) values = tw_eval (variable, TW_NO_FEEDS, NULL);
  const int64_t count = tw_tensor_get_size (values);
  double sum = 0;
  double sum_of_squares = 0;

  for (int64_t i = 0; i < count; i++)
    {
      const double offset = tw_tensor_get_real (values, i) - mean;

      g_assert_cmpfloat (fabs (offset), <=, max_offset);
      sum += offset;
      sum_of_squares += offset * offset;
    }
  g_assert_cmpfloat_with_epsilon (sum / count, 0, 0.05 * stddev);
  g_assert_cmpfloat_with_epsilon (sqrt (sum_of_squares / count), stddev, 0.05 * stddev);
}

static void
test_initializers (void)
{
  const TwShape shape = TW_SHAPE (100, 100);
  const TwOutput normal = tw_variable (tw_random_normal (shape, "mean=5 stddev=2"), NULL);
  const TwOutput truncated = tw_variable (tw_truncated_normal (shape, "stddev=0.5"), NULL);
  const TwOutput uniform = tw_variable (tw_random_uniform (shape, "minval=1 maxval=3"), NULL);
  const TwOutput glorot = tw_get_variable ("glorot", "shape=[100,100]");
  const TwOutput ones = tw_variable (tw_ones (TW_SHAPE (2), "dtype=int64"), NULL);
  const TwOutput filled = tw_get_variable ("filled", "shape=[2] initializer=constant value=0.1");
  const TwOutput from_list = tw_get_variable ("listed", "shape=[2,1] initializer=constant value=[1,2]");
  g_autoptr (TwScope) session = with_new_session (NULL);

  run_effect (tw_global_variables_initializer ());
  expect_name (tw_find ("random_normal"), "random_normal:0");
  expect_distribution (normal, 5, 2, 12);
  expect_distribution (truncated, 0, 0.5 * 0.8796, 1);
  expect_distribution (uniform, 2, 1 / sqrt (3), 1);
  expect_distribution (glorot, 0, 0.1, sqrt (6.0 / 200));
  expect_eval (ones, TW_NO_FEEDS, "[1, 1]");
  expect_eval (filled, TW_NO_FEEDS, "[0.1, 0.1]");
  expect_eval (from_list, TW_NO_FEEDS, "[[1], [2]]");

  tw_get_variable ("wrong", "shape=[2] initializer=zeros stddev=1");
  expect_building_error (TW_ERROR_INVALID_ARGUMENT, "no attribute “stddev”");
  tw_get_variable ("wrong", "shape=[2] initializer=xavier");
  expect_building_error (TW_ERROR_INVALID_ARGUMENT, "glorot_uniform");
}

static double
sample_value (TwOutput random, const char *options)
{
  g_autoptr (TwScope) session = with_new_session (options);
  g_autoptr (TwTensor) value = tw_eval (random, TW_NO_FEEDS, NULL);

  return tw_tensor_get_real (value, 0);
}

static void
test_seeds (void)
{
  const TwOutput seeded = tw_random_normal (TW_SHAPE_SCALAR, "seed=1");
  const TwOutput unseeded = tw_random_normal (TW_SHAPE_SCALAR, NULL);

  g_assert_cmpfloat (sample_value (seeded, "seed=1"), ==, sample_value (seeded, "seed=2"));
  g_assert_cmpfloat (sample_value (unseeded, "seed=1"), ==, sample_value (unseeded, "seed=1"));
  g_assert_cmpfloat (sample_value (unseeded, "seed=1"), !=, sample_value (unseeded, "seed=2"));
}

static void
test_initialized_value (void)
{
  const TwOutput w = tw_variable (tw_random_normal (TW_SHAPE (2), NULL), NULL);
  const TwOutput twice = tw_variable (tw_multiply (tw_initialized_value (w), tw_constant ("2.0")), NULL);
  const TwOutput init = tw_global_variables_initializer ();
  const TwOutput late = tw_variable (tw_constant ("1"), "name=late");
  g_autoptr (TwScope) session = with_new_session (NULL);

  run_effect (init);
  expect_eval (tw_subtract (twice, tw_add (w, w)), TW_NO_FEEDS, "[0, 0]");
  expect_run_error (late, TW_ERROR_FAILED_PRECONDITION, "late");

  run_effect (tw_assign (w, tw_constant ("[1.0, 2.0]")));
  run_effect (tw_variable_initializer (twice));
  expect_eval (twice, TW_NO_FEEDS, "[2, 4]");
}

static void
test_gradients (void)
{
  const TwOutput x = tw_constant ("[[1.0, 2.0]]");
  const TwOutput w = tw_constant ("[[3.0], [4.0]]");
  g_autoptr (TwScope) session = with_new_session (NULL);
  TwOutput gradients[3];

  tw_gradients (tw_square (tw_matmul (x, w)), TW_INPUTS (x, w, tw_constant ("1.0")), gradients);
  expect_eval (gradients[0], TW_NO_FEEDS, "[[66, 88]]");
  expect_eval (gradients[1], TW_NO_FEEDS, "[[22], [44]]");
  g_assert_null (gradients[2].node);

  /* Dropout's gradient is its mask, which for ones is its output. */
  const TwOutput ones = tw_ones (TW_SHAPE (10000), NULL);
  const TwOutput dropped = tw_dropout (ones, tw_constant ("0.5"));
  tw_gradients (dropped, TW_INPUTS (ones), gradients);
  expect_distribution (dropped, 1, 1, 1);
  expect_eval (tw_reduce_sum (tw_square (tw_subtract (dropped, gradients[0])), NULL), TW_NO_FEEDS, "0");
}

/* Runs two steps with gradient 1 and learning rate 0.1. */
static void
expect_descent (const char *keywords, const char *expected)
{
  g_autoptr (TwGraph) graph = tw_graph_new ();
  g_autoptr (TwScope) scope = tw_with_graph (graph);
  const TwOutput w = tw_variable (tw_constant ("0.0"), NULL);
  const TwOutput frozen = tw_variable (tw_constant ("1.0"), "trainable=false");
  const TwOutput step = tw_minimize (tw_multiply (w, frozen), TW_NO_INPUTS, tw_constant ("0.1"), keywords);
  g_autoptr (GArray) trainable = tw_trainable_variables ();
  g_autoptr (TwScope) session = with_new_session (NULL);

  g_assert_cmpuint (trainable->len, ==, 1);
  run_effect (tw_global_variables_initializer ());
  run_effect (step);
  run_effect (step);
  expect_eval (w, TW_NO_FEEDS, expected);
  expect_eval (frozen, TW_NO_FEEDS, "1");
}

static void
test_optimizers (void)
{
  expect_descent (NULL, "-0.2");
  expect_descent ("optimizer=momentum", "-0.29");
  expect_descent ("optimizer=momentum momentum=0.5", "-0.25");
  expect_descent ("optimizer=nesterov", "-0.461");
  /* With these betas, each update is learning_rate / (1 + epsilon). */
  expect_descent ("optimizer=adam beta1=0 beta2=0 epsilon=1", "-0.1");
}

static void
test_variable_subset_and_custom_gradients (void)
{
  const TwOutput a = tw_variable (tw_constant ("1.0"), NULL);
  const TwOutput b = tw_variable (tw_constant ("1.0"), NULL);
  const TwOutput learning_rate = tw_constant ("0.5");
  g_autoptr (GArray) all = tw_global_variables ();
  g_autoptr (TwScope) session = with_new_session (NULL);

  g_assert_cmpuint (all->len, ==, 2);
  run_effect (tw_global_variables_initializer ());
  run_effect (tw_minimize (tw_add (a, b), TW_INPUTS (a), learning_rate, NULL));
  run_effect (tw_apply_gradients (TW_INPUTS (tw_constant ("4.0")), TW_INPUTS (b), learning_rate, NULL));
  expect_eval (a, TW_NO_FEEDS, "0.5");
  expect_eval (b, TW_NO_FEEDS, "-1");

  tw_minimize (a, TW_INPUTS (learning_rate), learning_rate, NULL);
  expect_building_error (TW_ERROR_INVALID_ARGUMENT, "needs a variable");
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  add_test ("/variables/linear-model", test_linear_model);
  add_test ("/variables/scopes", test_variable_scopes);
  add_test ("/variables/initializers", test_initializers);
  add_test ("/variables/seeds", test_seeds);
  add_test ("/variables/initialized-value", test_initialized_value);
  add_test ("/training/gradients", test_gradients);
  add_test ("/training/optimizers", test_optimizers);
  add_test ("/training/variable-subset-and-custom-gradients", test_variable_subset_and_custom_gradients);
  return g_test_run ();
}
