/* Public API tests for graphs, tensors, sessions and devices. */
#include "checks.h"

static void
expect_description (TwOutput output, const char *expected)
{
  g_autofree char *text = tw_output_to_string (output);

  g_assert_cmpstr (text, ==, expected);
}

static void
test_add_constants (void)
{
  const TwOutput a = tw_constant ("[1.0, 2.0]");
  const TwOutput b = tw_constant ("[2.0, 3.0]");
  const TwOutput sum = tw_add (a, b);

  expect_name (a, "Const:0");
  expect_name (b, "Const_1:0");
  expect_description (sum, "Tensor(\"add:0\", shape=(2,), dtype=float32)");
  expect_name (tw_op ("Add", TW_INPUTS (a, b), NULL), "Add_1:0");
  g_assert_true (tw_output_get_graph (sum) == tw_get_default_graph ());
  g_assert_true (tw_output_equal (tw_find ("add:0"), sum));

  g_autoptr (TwScope) session = with_new_session (NULL);
  expect_eval (sum, TW_NO_FEEDS, "[3, 5]");
  expect_eval (tw_add (tw_constant ("[1, 2]"), tw_constant ("[2, 3]")), TW_NO_FEEDS, "[3, 5]");
}

static void
test_two_graphs (void)
{
  g_autoptr (TwGraph) first = tw_graph_new ();
  g_autoptr (TwGraph) second = tw_graph_new ();
  TwGraph *const graphs[] = { first, second };
  TwOutput v = TW_NO_OUTPUT;

  for (int i = 0; i < 2; i++)
    {
      g_autoptr (TwScope) scope = tw_with_graph (graphs[i]);

      v = tw_get_variable ("v", i == 0 ? "shape=[1] initializer=zeros" : "shape=[1] initializer=ones");
    }
  for (int i = 0; i < 2; i++)
    {
      g_autoptr (TwSession) session = tw_session_new (graphs[i], NULL, NULL);
      g_autoptr (TwScope) scope = tw_with_session (session);
      g_autoptr (TwScope) reuse = tw_with_variable_scope ("", TW_REUSE_ALWAYS);

      run_effect (tw_global_variables_initializer ());
      expect_eval (tw_get_variable ("v", NULL), TW_NO_FEEDS, i == 0 ? "[0]" : "[1]");
    }
  g_assert_cmpint (tw_graph_count_nodes (tw_get_default_graph ()), ==, 0);
  tw_square (v);
  expect_building_error (TW_ERROR_INVALID_ARGUMENT, "another graph");
}

static void
test_name_scopes (void)
{
  for (int i = 0; i < 2; i++)
    {
      g_autoptr (TwScope) outer = tw_with_name_scope ("layer");
      g_autoptr (TwScope) inner = tw_with_name_scope ("weights");

      expect_name (tw_constant ("1"), i == 0 ? "layer/weights/Const:0" : "layer_1/weights/Const:0");
      g_autoptr (TwScope) root_scope = tw_with_name_scope ("");
      expect_name (tw_op ("Const", TW_NO_INPUTS, "name=a value=1"), i == 0 ? "a:0" : "a_1:0");
    }
  expect_name (tw_constant ("1"), "Const:0");
}

static void
test_first_error_is_sticky (void)
{
  g_autoptr (GError) error = NULL;
  const TwOutput integers = tw_op ("Const", TW_NO_INPUTS, "name=a value=[1,2]");
  const TwOutput floats = tw_op ("Const", TW_NO_INPUTS, "name=b value=[2.0,3.0]");
  {
    g_autoptr (TwScope) scope = tw_with_name_scope ("inside");

    expect_description (tw_variable (tw_reduce_sum (tw_add (integers, floats), NULL), NULL), "None");
  }
  tw_op ("NoSuchOp", TW_NO_INPUTS, NULL);
  g_assert_null (tw_session_new (NULL, NULL, &error));
  expect_failure (&error, TW_ERROR_INVALID_ARGUMENT, "a is int32 and b is float32. Convert one of them with Cast");

  g_autoptr (TwScope) session = with_new_session (NULL);
  expect_eval (tw_add (tw_cast (integers, TW_FLOAT32), floats), TW_NO_FEEDS, "[3, 5]");
  g_assert_null (tw_eval (tw_op ("Relu", TW_INPUTS (floats), "slope=2"), TW_NO_FEEDS, &error));
  expect_failure (&error, TW_ERROR_INVALID_ARGUMENT, "no attribute “slope”");
  tw_constant ("[1, 2");
  expect_building_error (TW_ERROR_INVALID_ARGUMENT, "not valid");
  tw_find ("nothing:0");
  expect_building_error (TW_ERROR_NOT_FOUND, "nothing");
}

static void
test_types_and_shapes (void)
{
  g_autoptr (TwScope) session = with_new_session (NULL);
  const TwOutput max_rank_tensor = tw_ones (TW_SHAPE (1, 1, 1, 1, 1, 1, 1, 2), NULL);

  g_assert_cmpint (tw_output_get_dtype (tw_constant ("[1, 2]")), ==, TW_INT32);
  g_assert_cmpint (tw_output_get_dtype (tw_constant ("int8:[1, 2]")), ==, TW_INT8);
  for (TwDType dtype = TW_FLOAT32; dtype < TW_STRING; dtype++)
    {
      const TwOutput typed = tw_cast (tw_constant ("[1, 0]"), dtype);

      g_assert_cmpint (tw_output_get_dtype (typed), ==, dtype);
      expect_eval (tw_cast (typed, TW_INT32), TW_NO_FEEDS, "[1, 0]");
    }
  expect_eval (tw_constant ("\"Hello, 世界\""), TW_NO_FEEDS, "\"Hello, 世界\"");
  expect_eval (tw_reduce_sum (max_rank_tensor, NULL), TW_NO_FEEDS, "2");
  expect_eval (tw_square (tw_zeros (TW_SHAPE (0), NULL)), TW_NO_FEEDS, "[]");
  expect_eval (tw_multiply (tw_constant ("[[1], [2]]"), tw_constant ("[3, 4]")), TW_NO_FEEDS, "[[3, 4], [6, 8]]");
  expect_eval (tw_divide (tw_constant ("1.0"), tw_constant ("4.0")), TW_NO_FEEDS, "0.25");
  expect_eval (tw_reduce_mean (tw_reshape (tw_constant ("[1.0, 2, 3, 4]"), TW_SHAPE (-1, 2)), "1"), TW_NO_FEEDS,
               "[1.5, 3.5]");

  expect_description (tw_placeholder ("x", TW_UINT8, TW_SHAPE (-1, 3)), "Tensor(\"x:0\", shape=(?, 3), dtype=uint8)");
  expect_description (tw_placeholder ("y", TW_BOOL, TW_SHAPE_UNKNOWN), "Tensor(\"y:0\", dtype=bool)");
  expect_description (tw_group (TW_INPUTS (max_rank_tensor)), "Operation(\"group_deps\", type=NoOp)");
}

static void
test_several_outputs (void)
{
  g_autoptr (TwScope) session = with_new_session (NULL);
  const TwOutput rows = tw_op ("Unpack", TW_INPUTS (tw_constant ("[[1, 2], [3, 4]]")), "num=2");

  g_assert_cmpint (tw_output_count (rows), ==, 2);
  expect_name (tw_output_at (rows, 1), "Unpack:1");
  expect_eval (tw_output_at (rows, 1), TW_NO_FEEDS, "[3, 4]");
  tw_output_at (rows, 2);
  expect_building_error (TW_ERROR_INVALID_ARGUMENT, "no output 2");
}

static void
test_fetches_and_control_edges (void)
{
  const TwOutput counter = tw_variable (tw_constant ("0"), NULL);
  const TwOutput increment = tw_assign_add (counter, tw_constant ("1"));
  TwScope *const control_scope = tw_with_control_dependencies (TW_INPUTS (increment));
  const TwOutput after_increment = tw_constant ("7");
  TwTensor *results[3];

  tw_scope_leave (control_scope);
  g_autoptr (TwScope) session = with_new_session (NULL);
  run_effect (tw_global_variables_initializer ());
  run_effect (tw_constant ("8"));
  expect_eval (counter, TW_NO_FEEDS, "0");

  const TwInputs fetches =
      TW_FETCHES (after_increment, tw_add (increment, increment), tw_output_at (increment, TW_EFFECT));
  g_assert_true (tw_session_run (tw_get_default_session (), fetches, TW_NO_FEEDS, results, NULL));
  expect_values (results[0], "7");
  expect_values (results[1], "2");
  g_assert_null (results[2]);
  tw_tensor_unref (results[0]);
  tw_tensor_unref (results[1]);

  run_effect (after_increment);
  expect_eval (counter, TW_NO_FEEDS, "2");
}

static void
test_feeds_apply_to_one_run (void)
{
  const TwOutput x = tw_placeholder ("x", TW_INT32, TW_SHAPE_SCALAR);
  const TwOutput sum = tw_add (tw_constant ("2"), tw_constant ("5"));
  const TwOutput product = tw_multiply (sum, x);
  g_autoptr (TwTensor) three = tw_tensor_new_from_data (TW_INT32, TW_SHAPE_SCALAR, &(int32_t) { 3 }, NULL);
  g_autoptr (TwScope) session = with_new_session (NULL);
  g_autoptr (GError) error = NULL;

  expect_eval (product, TW_FEEDS ({ x, three }, { sum, three }), "9");
  expect_eval (product, TW_FEEDS ({ x, three }), "21");
  expect_run_error (product, TW_ERROR_INVALID_ARGUMENT, "placeholder x needs a value");
  g_assert_false (tw_run (product, TW_FEEDS ({ x, NULL }), &error));
  expect_failure (&error, TW_ERROR_INVALID_ARGUMENT, "has no value");
}

static void
test_default_and_closed_sessions (void)
{
  const TwOutput one = tw_constant ("1");
  g_autoptr (GError) error = NULL;

  expect_run_error (one, TW_ERROR_FAILED_PRECONDITION, "no default session");
  g_assert_null (tw_session_new (NULL, "threads=many", &error));
  expect_failure (&error, TW_ERROR_INVALID_ARGUMENT, "threads");

  g_autoptr (TwScope) session = with_new_session ("threads=2");
  expect_eval (one, TW_NO_FEEDS, "1");
  tw_session_close (tw_get_default_session ());
  expect_run_error (one, TW_ERROR_FAILED_PRECONDITION, "closed");
}

static char placement_log[256];

static void
append_to_log (const char *text)
{
  g_strlcat (placement_log, text, sizeof placement_log);
}

static void
test_devices (void)
{
  g_auto (GStrv) devices = tw_list_devices ();
  g_autoptr (TwScope) device = tw_with_device ("/mlu:0");
  const TwOutput one = tw_constant ("1");

  g_assert_cmpstr (devices[0], ==, "/cpu:0");
  expect_description (one, "Tensor(\"Const:0\", shape=(), dtype=int32, device=/mlu:0)");

  g_autoptr (TwScope) strict = with_new_session (NULL);
  expect_run_error (one, TW_ERROR_INVALID_ARGUMENT, "no device /mlu:0. This machine has: /cpu:0");

  g_autoptr (TwScope) soft = with_new_session ("allow_soft_placement=true log_device_placement=true");
  const GPrintFunc previous_handler = g_set_printerr_handler (append_to_log);
  expect_eval (one, TW_NO_FEEDS, "1");
  g_set_printerr_handler (previous_handler);
  g_assert_cmpstr (placement_log, ==, "Const: (Const): /cpu:0\n");
}

static void
test_open_model (void)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (TwSession) session = tw_session_open_model ("lenet", NULL, &error);

  g_assert_no_error (error);
  g_autoptr (TwScope) scope = tw_with_session (session);
  g_autoptr (TwTensor) image = tw_eval (tw_ones (TW_SHAPE (1, 28, 28, 1), NULL), TW_NO_FEEDS, NULL);
  g_assert_cmpint (tw_output_get_shape (tw_find ("output")).dims[1], ==, 10);
  expect_eval (tw_reduce_sum (tw_find ("output"), NULL), TW_FEEDS ({ tw_find ("input"), image }), "1");

  g_assert_null (tw_session_open_model ("no-such-model", NULL, &error));
  g_assert_cmpstr (tw_error_get_code_name (error), ==, "not-found");
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  add_test ("/graphs/add-constants", test_add_constants);
  add_test ("/graphs/two-graphs", test_two_graphs);
  add_test ("/graphs/name-scopes", test_name_scopes);
  add_test ("/graphs/first-error-is-sticky", test_first_error_is_sticky);
  add_test ("/graphs/types-and-shapes", test_types_and_shapes);
  add_test ("/graphs/several-outputs", test_several_outputs);
  add_test ("/sessions/fetches-and-control-edges", test_fetches_and_control_edges);
  add_test ("/sessions/feeds-apply-to-one-run", test_feeds_apply_to_one_run);
  add_test ("/sessions/default-and-closed", test_default_and_closed_sessions);
  add_test ("/sessions/devices", test_devices);
  add_test ("/sessions/open-model", test_open_model);
  return g_test_run ();
}
