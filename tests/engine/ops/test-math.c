/* Tests arithmetic, logic and reduction ops against known values, and the optimized kernels against the reference. */
#include "engine/core/tensor-elements.h"
#include "engine/graph/backprop.h"
#include "engine/graph/op-example.h"
#include "kernels/random.h"
#include "tests/support/graph-runner.h"

#include <math.h>

typedef struct
{
  const char *op;
  const char *keywords;
  const char *expected;
} Case;

#define SIGNS "x=[7,-7,7,-7] y=[2,2,-2,-2]"
#define CUBE "input=[[[1,2],[3,4]],[[5,6],[7,8]]]"

static const Case values[] = {
  { "Add", "x=[[1],[2]] y=[10,20,30]", "[[11,21,31],[12,22,32]]" },
  { "Add", "x=int8:[127] y=int8:[1]", "[-128]" },
  { "Add", "x=float32[0,2]:[] y=[1.0,2]", "{\"dtype\":\"float32\",\"shape\":[0,2],\"values\":[]}" },
  { "Sub", "x=uint8:[0] y=uint8:[1]", "[255]" },
  { "Mul", "x=65536 y=65536", "0" },
  { "RealDiv", "x=[1.0,0,-1] y=0.0", "[\"Infinity\",\"NaN\",\"-Infinity\"]" },
  { "Div", SIGNS, "[3,-3,-3,3]" },
  { "TruncateDiv", SIGNS, "[3,-3,-3,3]" },
  { "FloorDiv", SIGNS, "[3,-4,-4,3]" },
  { "FloorDiv", "x=[1.0,-7] y=[0.1,2]", "[10,-4]" },
  { "Mod", SIGNS, "[1,-1,1,-1]" },
  { "FloorMod", SIGNS, "[1,1,-1,-1]" },
  { "FloorMod", "x=[7.5,-7.5,4] y=[-2.0,2,-2]", "[-0.5,0.5,0]" },
  { "FloorMod", "x=int64:[-9223372036854775808] y=int64:[-1]", "[0]" },
  { "FloorDiv", "x=int64:[-9223372036854775808] y=int64:[-1]", "[-9223372036854775808]" },
  { "DivNoNan", "x=[1.0,0,3] y=[0.0,0,2]", "[0,0,1.5]" },
  { "Pow", "x=[2,-3,0,2] y=[10,3,0,32]", "[1024,-27,1,0]" },
  { "SquaredDifference", "x=[1,5] y=3", "[4,4]" },
  { "Maximum", "x=float32:[\"NaN\",1,3] y=float32:[1,\"NaN\",2]", "[\"NaN\",\"NaN\",3]" },
  { "Minimum", "x=float32:[\"NaN\",1,3] y=float32:[1,\"NaN\",2]", "[\"NaN\",\"NaN\",2]" },
  { "ClipByValue", "t=[-5,2,9] clip_value_min=0 clip_value_max=6", "[0,2,6]" },
  { "Round", "x=[0.5,1.5,2.5,-1.7]", "[0,2,2,-2]" },
  { "Ceil", "x=[1.2,-1.7]", "[2,-1]" },
  { "Sign", "x=[-5,0,9]", "[-1,0,1]" },
  { "Abs", "x=int8:[-128,-3]", "[-128,3]" },
  { "Relu", "features=[-2,3]", "[0,3]" },
  { "Relu", "features=float32:[\"NaN\",-1]", "[\"NaN\",0]" },
  { "Sigmoid", "x=[1000.0,0,-1000]", "[1,0.5,0]" },
  { "Softplus", "features=[1000.0,0,-1000]", "[1000,0.693147,0]" },
  { "LeakyRelu", "features=[-10.0,3]", "[-2,3]" },
  { "Selu", "features=[-100.0,1]", "[-1.758099,1.050701]" },
  { "Cast", "x=[1.9,-1.9] DstT=int32", "[1,-1]" },
  { "Imag", "input=complex64[1]:[[3,4]]", "[4]" },
  { "ComplexAbs", "x=complex128[1]:[[3,4]]", "[5]" },
  { "Equal", "x=[\"cat\",\"猫\"] y=\"猫\"", "[false,true]" },
  { "Equal", "x=complex64[2]:[[1,2],[1,3]] y=complex64[1]:[[1,2]]", "[true,false]" },
  { "NotEqual", "x=float32:[\"NaN\",1] y=float32:[\"NaN\",1]", "[true,false]" },
  { "Less", "x=int64:[9007199254740992] y=int64:[9007199254740993]", "[true]" },
  { "IsFinite", "x=float32:[1,\"Infinity\",\"NaN\"]", "[true,false,false]" },
  { "Select", "condition=[true,false] t=[[1,2],[3,4]] e=[[5,6],[7,8]]", "[[1,2],[7,8]]" },
  { "SelectV2", "condition=[true,false] t=[[1,2],[3,4]] e=[[5,6],[7,8]]", "[[1,6],[3,8]]" },
  { "Sum", CUBE " reduction_indices=[0,-1]", "[14,22]" },
  { "Sum", CUBE " reduction_indices=1 keep_dims=true", "[[[4,6]],[[12,14]]]" },
  { "Sum", "input=[1,2] reduction_indices=int32:[]", "[1,2]" },
  { "Mean", "input=[-1,-2] reduction_indices=0", "-1" },
  { "Mean", "input=float32:[] reduction_indices=0", "\"NaN\"" },
  { "Max", "input=[-3.0,-1] reduction_indices=0", "-1" },
  { "Max", "input=int8:[] reduction_indices=0", "-128" },
  { "Min", "input=uint8:[] reduction_indices=0", "255" },
  { "Prod", CUBE " reduction_indices=[1,2]", "[24,1680]" },
  { "All", "input=[[true,true],[true,false]] reduction_indices=1", "[true,false]" },
  { "Any", "input=[[false,false],[true,false]] reduction_indices=1", "[false,true]" },
  { "ArgMax", "input=[[1,9,9],[4,2,3]] dimension=-1", "[1,0]" },
  { "ArgMin", "input=[[1,9,9],[4,2,9]] dimension=0", "[0,1,0]" },
  { "Cumsum", "x=[[1,2],[3,4],[5,6]] axis=0", "[[1,2],[4,6],[9,12]]" },
  { "Cumsum", "x=[1.0,2,3] axis=0 exclusive=true reverse=true", "[5,3,0]" },
  { "InTopKV2", "predictions=[[1.0,2,2],[3,2,1],[1,2,3]] targets=[2,1,3] k=1", "[true,false,false]" },
  { "Unbroadcast", "gradient=[[1.0,2],[3,4]] like=[[0.0],[0]]", "[[3],[7]]" },
  { "AssignSub", "ref=3 value=10", "-7" },
};

static const Case error_cases[] = {
  { "Add", "x=1 y=1.0", "Convert one of them with Cast" },
  { "Add", "x=[1,2] y=[1,2,3]", "cannot broadcast the shape (2,)" },
  { "AddN", "inputs.0=[1,2] inputs.1=1", "inputs of one shape" },
  { "FloorDiv", "x=7 y=0", "divides an integer by zero" },
  { "Mod", "x=7 y=[1,0]", "divides an integer by zero" },
  { "Pow", "x=2 y=-1", "negative power" },
  { "Cast", "x=1 DstT=string", "not to string" },
  { "Select", "condition=[true,false,true] t=[[1],[2]] e=[[3],[4]]", "condition of shape (3,)" },
  { "Sum", CUBE " reduction_indices=3", "axis 3, which is out of range for a tensor of rank 3" },
  { "Sum", CUBE " reduction_indices=[2,-1]", "axis 2 twice" },
  { "SumGrad", "gradient=[1.0] input=[[1.0,2],[3,4]] reduction_indices=0", "gradient of shape (2,)" },
  { "ArgMax", "input=float32:[] dimension=0", "has no result" },
  { "InTopKV2", "predictions=[[1.0,2]] targets=[0,1] k=1", "one target for each row" },
  { "Unbroadcast", "gradient=[1.0] like=[1.0,2]", "does not broadcast" },
  { "AssignAdd", "ref=[1,2] value=1", "cannot take the shape ()" },
  { "ApplyGradientDescent", "var=[1.0,2] alpha=[0.1,0.1] delta=[1.0,1]", "rank 0" },
  { "ApplyMomentum", "var=[1.0,2] accum=[0.0] lr=0.1 grad=[1.0,1] momentum=0.9", "accum has the shape (1,)" },
  { "RandomUniform", "shape=[2] dtype=int32", "not int32" },
  { "RandomUniformInt", "shape=[2] minval=3 maxval=3", "minval below its maxval" },
};

/* Gradients with respect to input 0, at ties and nondifferentiable points, where finite differences do not apply. */
static const Case gradients[] = {
  { "Max", "input=[5.0,1,5] reduction_indices=0", "[0.5,0,0.5]" },
  { "Maximum", "x=[2.0,1] y=2.0", "[1,0]" },
  { "Minimum", "x=[2.0,3] y=2.0", "[1,0]" },
  { "Relu", "features=[0.0,1]", "[0,1]" },
  { "Relu6", "features=[0.0,6,3]", "[0,0,1]" },
  { "Abs", "x=[0.0,-2]", "[0,-1]" },
  { "Prod", "input=[[2.0,0,3],[0,0,3]] reduction_indices=1", "[[0,6,0],[0,0,0]]" },
  { "Add", "x=1.0 y=[[1.0,2],[3,4]]", "4" },
};

static void
test_values (void)
{
  for (size_t i = 0; i < G_N_ELEMENTS (values); i++)
    {
      g_test_message ("%s %s", values[i].op, values[i].keywords);
      expect_op (values[i].op, values[i].keywords, values[i].expected);
    }
}

static void
test_invalid_arguments (void)
{
  for (size_t i = 0; i < G_N_ELEMENTS (error_cases); i++)
    {
      g_autoptr (GError) error = NULL;

      g_assert_null (run_op (error_cases[i].op, error_cases[i].keywords, &error));
      expect_error (&error, TW_ERROR_INVALID_ARGUMENT, error_cases[i].expected);
    }
}

static void
test_gradients_at_nondifferentiable_points (void)
{
  for (size_t i = 0; i < G_N_ELEMENTS (gradients); i++)
    {
      g_autoptr (TwGraph) graph = tw_graph_new ();
      g_auto (TwBuilder) builder = { .graph = graph };
      TwOp variant = *tw_op_find (gradients[i].op);
      TwOutput gradient;

      variant.example = gradients[i].keywords;
      const TwNode *const node = tw_build_example (&builder, &variant, TW_FLOAT32);
      tw_build_gradients (&builder, tw_node_output (node, 0), TW_INPUTS (node->inputs[0]), &gradient);

      g_autoptr (TwSession) session = open_session (&builder);
      expect_fetch (session, gradient, gradients[i].expected);
    }
}

static void
test_int64_string_and_complex (void)
{
  g_autoptr (TwTensor) sum = run_op ("Sum", "input=int64:[4611686018427387905,1] reduction_indices=0", NULL);
  g_autoptr (TwTensor) text = run_op ("Add", "x=[\"张\"] y=\"量\"", NULL);
  g_autoptr (TwTensor) product = run_op ("Mul", "x=complex64[1]:[[1,2]] y=complex64[1]:[[3,4]]", NULL);
  g_autoptr (TwTensor) constructed = run_op ("Complex", "real=[-5.0] imag=10.0", NULL);
  g_autoptr (TwTensor) conjugate = run_op ("Conj", "input=complex64[1]:[[-5,-10]]", NULL);

  g_assert_cmpint (tw_tensor_get_integer (sum, 0), ==, 4611686018427387906);
  g_assert_cmpstr (tw_tensor_get_string (text, 0), ==, "张量");
  g_assert_true (tw_tensor_equal (product, constructed));
  g_assert_true (tw_tensor_equal (product, conjugate));
}

/* Includes ±infinity, NaN and ±95 if the tensor is large enough. */
static TwOutput
build_random_constant (TwBuilder *builder, TwRandom *rng, TwShape shape)
{
  g_autoptr (TwTensor) value = tw_tensor_new (TW_FLOAT32, shape, NULL);
  const double special[] = { INFINITY, -INFINITY, NAN, 95, -95 };

  for (int64_t i = 0; i < value->size; i++)
    tw_tensor_set_real (value, i, i >= 5 && i < 10 ? special[i - 5] : 4 * tw_random_next_gaussian (rng));
  return tw_build_constant (builder, NULL, value);
}

static void
expect_optimized_equals_reference (TwBuilder *builder, TwOutput output)
{
  g_assert_no_error (builder->error);
  g_autoptr (TwSession) optimized =
      tw_session_new_with_config (builder->graph, &(TwSessionConfig) { .threads = 3 }, NULL);
  g_autoptr (TwSession) reference =
      tw_session_new_with_config (builder->graph, &(TwSessionConfig) { .reference_only = true }, NULL);
  g_autoptr (TwTensor) actual = fetch_output (optimized, output);
  g_autoptr (TwTensor) expected = fetch_output (reference, output);

  expect_close (actual, expected, tw_node_is (output.node, "Unbroadcast") ? 1e-4 : 2e-6);
}

static void
test_optimized_equals_reference (void)
{
  const char *const unary[] = { "Relu", "Relu6", "Sigmoid", "Tanh", "Square" };
  const char *const binary[] = { "Add", "Sub", "Mul", "RealDiv", "ReluGrad", "SigmoidGrad", "TanhGrad" };
  const TwShape operand_shapes[] = { TW_SHAPE_SCALAR,   TW_SHAPE (7),       TW_SHAPE (1, 331, 7),
                                     TW_SHAPE (331, 1), TW_SHAPE (3, 1, 7), TW_SHAPE (3, 331, 7) };
  g_autoptr (TwGraph) graph = tw_graph_new ();
  g_auto (TwBuilder) builder = { .graph = graph };
  TwRandom rng = tw_random_init (1, "test", 0);
  const TwOutput a = build_random_constant (&builder, &rng, TW_SHAPE (3, 331, 7));
  const TwOutput large = build_random_constant (&builder, &rng, TW_SHAPE (40001, 7));

  for (size_t i = 0; i < G_N_ELEMENTS (unary); i++)
    expect_optimized_equals_reference (&builder, tw_build (&builder, unary[i], TW_INPUTS (a)));
  for (size_t s = 0; s < G_N_ELEMENTS (operand_shapes); s++)
    {
      const TwOutput b = build_random_constant (&builder, &rng, operand_shapes[s]);

      for (size_t i = 0; i < G_N_ELEMENTS (binary); i++)
        expect_optimized_equals_reference (&builder, tw_build (&builder, binary[i], TW_INPUTS (a, b)));
      expect_optimized_equals_reference (&builder, tw_build (&builder, "Sub", TW_INPUTS (b, a)));
      expect_optimized_equals_reference (&builder, tw_build (&builder, "Unbroadcast", TW_INPUTS (a, b)));
    }
  expect_optimized_equals_reference (&builder, tw_build (&builder, "AddN", TW_INPUTS (large, large, large)));
  expect_optimized_equals_reference (
      &builder, tw_build (&builder, "Mul", TW_INPUTS (large, build_random_constant (&builder, &rng, TW_SHAPE (7)))));
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/math/values", test_values);
  g_test_add_func ("/math/invalid-arguments", test_invalid_arguments);
  g_test_add_func ("/math/gradients-at-nondifferentiable-points", test_gradients_at_nondifferentiable_points);
  g_test_add_func ("/math/int64-string-and-complex", test_int64_string_and_complex);
  g_test_add_func ("/math/optimized-equals-reference", test_optimized_equals_reference);
  return g_test_run ();
}
