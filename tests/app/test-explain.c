/* Tests tensorwalk explain. */
#include "tests/app/program.h"

static void
write_graph (void)
{
  write_document ("graph.json", "{'name': 'x', 'type': 'input', 'attrs': {'height': 2, 'width': 2, 'channels': 1}},"
                                "{'name': 'conv1', 'type': 'convolution', 'inputs': ['x'],"
                                " 'attrs': {'filters': 1, 'size': 3, 'padding': 'SAME'}},"
                                "{'name': 'z', 'type': 'Const', 'attrs': {'value': [200.0, 0, 0]}},"
                                "{'name': 'p', 'type': 'Softmax', 'inputs': ['z']},"
                                "{'name': 'log', 'type': 'Log', 'inputs': ['p']}");
}

static void
test_convolution_with_bias (void)
{
  write_graph ();

  g_autoptr (json_t) output = program_run_json ("explain graph.json conv1 0,0,1,0 --feed x=[[[[1],[2]],[[3],[4]]]]");
  const json_t *const terms = get_member (output, "0.terms");
  double sum = 0;

  /* Five elements of the convolution window are in the padding. */
  g_assert_cmpuint (json_array_size (terms), ==, 4 + 1);
  expect_member (output, "0.combine", "'sum'");
  expect_member (terms, "2.factors.0", "{'tensor': 'x:0', 'index': [0, 1, 0, 0], 'value': 3.0}");
  expect_member (terms, "2.factors.1.index", "[2, 0, 0, 0]");
  expect_member (terms, "4.factors", "[{'tensor': 'conv1/bias:0', 'index': [0], 'value': 0.0}]");
  for (size_t i = 0; i < 4; i++)
    sum += json_number_value (get_member (json_array_get (terms, i), "factors.0.value"))
           * json_number_value (get_member (json_array_get (terms, i), "factors.1.value"));
  g_assert_cmpfloat_with_epsilon (json_number_value (get_member (output, "0.value")), sum, 1e-5);
}

static void
test_user_defined_variables (void)
{
  expect_output ("explain linear Mul 1", "Mul[1] = 0.3 × 2 = 0.6");
}

static void
test_numeric_errors (void)
{
  write_graph ();
  expect_output ("explain graph.json log 1", "log[1] = ln 0 = −∞");
  expect_output ("explain graph.json log '[1]'", "that 0 is an underflow in Softmax");
  expect_output ("explain graph.json log 0 --feed p=[-1,1,1]", "Log is undefined for a negative number");
}

static void
test_invalid_arguments (void)
{
  write_graph ();
  expect_failure ("explain graph.json log 3", 1, "invalid-argument", "3 is out of range for axis 0");
  expect_failure ("explain graph.json log 0,1", 1, "invalid-argument", "one index per axis");
  expect_failure ("explain graph.json log one", 2, "invalid-argument", "not “one”");
  expect_failure ("explain graph.json init", 1, "invalid-argument", "no elements to explain");
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/explain/convolution-with-bias", test_convolution_with_bias);
  g_test_add_func ("/explain/user-defined-variables", test_user_defined_variables);
  g_test_add_func ("/explain/numeric-errors", test_numeric_errors);
  g_test_add_func ("/explain/invalid-arguments", test_invalid_arguments);
  return g_test_run ();
}
