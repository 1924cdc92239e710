/* Tests of the neural network ops: exact values where frameworks tend to differ silently, and invalid arguments. */
#include "engine/graph/op-example.h"
#include "engine/ops/sliding-window.h"
#include "tests/support/graph-runner.h"

#define ROW "float32[1,1,4,1]:[1,2,3,4] "
#define SQUARE "float32[1,2,2,1]:[1,2,3,4] "
#define ONES "filter=float32[1,3,1,1]:[1,1,1] "
#define STRIDE_1 "strides=[1,1,1,1] "
#define STRIDE_2_SAME "strides=[1,1,2,1] padding=SAME "
#define POOL_3 "ksize=[1,1,3,1] "

static void
test_same_pads_the_end (void)
{
  expect_op ("Conv2D", "input=" ROW ONES STRIDE_2_SAME, "[[[[6], [7]]]]");
  expect_op ("MaxPool", "input=" ROW POOL_3 STRIDE_2_SAME, "[[[[3], [4]]]]");
  expect_op ("AvgPool", "value=" ROW POOL_3 STRIDE_2_SAME, "[[[[2], [3.5]]]]");
  expect_op ("Conv2DBackpropInput", "input_sizes=[1,1,4,1] out_backprop=float32[1,1,2,1]:[1,10] " ONES STRIDE_2_SAME,
             "[[[[1], [1], [11], [10]]]]");
  expect_op ("Conv2DBackpropFilter",
             "input=" ROW "filter_sizes=[1,3,1,1] out_backprop=float32[1,1,2,1]:[1,10] " STRIDE_2_SAME,
             "[[[[31]], [[42]], [[3]]]]");
  expect_op ("AvgPoolGrad", "orig_input_shape=[1,1,4,1] grad=float32[1,1,2,1]:[3,20] " POOL_3 STRIDE_2_SAME,
             "[[[[1], [1], [11], [10]]]]");
}

static void
test_average_pool_excludes_padding (void)
{
  expect_op ("AvgPool", "value=" SQUARE "ksize=[1,3,3,1] padding=SAME " STRIDE_1, "[[[[2.5], [2.5]], [[2.5], [2.5]]]]");
  expect_op ("AvgPool", "value=" SQUARE "ksize=[1,3,3,1] padding=SAME count_include_pad=true " STRIDE_1,
             "[[[[1.111111], [1.111111]], [[1.111111], [1.111111]]]]");
}

static void
test_ceil_mode (void)
{
  expect_op ("MaxPool",
             "input=float32[1,1,5,1]:[1,2,3,4,5] ksize=[1,1,2,1] strides=[1,1,2,1] ceil_mode=true "
             "padding=EXPLICIT explicit_paddings=[0,0,0,0,1,1,0,0]",
             "[[[[1], [3], [5]]]]");
  expect_op ("AvgPool",
             "value=float32[1,1,9,1]:[1,1,1,1,1,1,1,1,1] ksize=[1,1,7,1] strides=[1,1,3,1] ceil_mode=true "
             "count_include_pad=true padding=EXPLICIT explicit_paddings=[0,0,0,0,3,3,0,0]",
             "[[[[0.571429], [1], [0.857143], [0.5]]]]");
}

static void
test_max_pool (void)
{
  expect_op ("MaxPool", "input=float32[1,1,2,1]:[-1,-1] ksize=[1,3,3,1] padding=SAME " STRIDE_1, "[[[[-1], [-1]]]]");
  /* Ties resolve to the first element, and element 1 is the argmax of two windows. */
  expect_op ("MaxPoolGrad",
             "orig_input=float32[1,1,4,1]:[0,7,7,7] orig_output=float32[1,1,3,1]:[7,7,7] "
             "grad=float32[1,1,3,1]:[1,10,100] ksize=[1,1,2,1] padding=VALID " STRIDE_1,
             "[[[[0], [11], [100], [0]]]]");
}

static void
test_channels (void)
{
  expect_op ("DepthwiseConv2dNative",
             "input=float32[1,1,1,2]:[1,10] filter=float32[1,1,2,2]:[1,2,3,4] padding=VALID " STRIDE_1,
             "[[[[1, 2, 30, 40]]]]");
  expect_op ("Conv2D",
             "input=float32[1,1,1,4]:[1,10,100,1000] filter=float32[1,1,2,2]:[1,2,3,4] padding=VALID " STRIDE_1,
             "[[[[31, 4200]]]]");
  expect_op ("Reshape", "tensor=float32[1,1,2,2]:[0,1,2,3] shape=[-1]", "[0, 1, 2, 3]");
}

static void
test_dilation (void)
{
  expect_op ("Conv2D", "input=" ROW "filter=float32[1,2,1,1]:[1,10] dilations=[1,1,2,1] padding=SAME " STRIDE_1,
             "[[[[20], [31], [42], [3]]]]");
}

#define TWO_TO_FOUR "images=float32[1,1,2,1]:[0,10] size=[1,4] "

static void
test_resize_conventions (void)
{
  expect_op ("ResizeBilinear", TWO_TO_FOUR, "[[[[0], [5], [10], [10]]]]");
  expect_op ("ResizeBilinear", TWO_TO_FOUR "half_pixel_centers=true", "[[[[0], [2.5], [7.5], [10]]]]");
  expect_op ("ResizeBilinear", TWO_TO_FOUR "align_corners=true", "[[[[0], [3.333333], [6.666667], [10]]]]");
  expect_op ("ResizeBilinear", "images=uint8[1,1,2,1]:[0,255] size=[1,4]", "[[[[0], [127.5], [255], [255]]]]");
  expect_op ("ResizeNearestNeighbor", "images=" ROW "size=[1,3]", "[[[[1], [2], [3]]]]");
  expect_op ("ResizeNearestNeighbor", "images=" ROW "size=[1,3] half_pixel_centers=true", "[[[[1], [3], [4]]]]");
  expect_op ("ResizeNearestNeighbor", "images=" ROW "size=[1,2] align_corners=true", "[[[[1], [4]]]]");
}

static void
test_large_logits (void)
{
  expect_op ("Softmax", "logits=[1000.0,0,-1000]", "[1, 0, 0]");
  expect_op ("LogSoftmax", "logits=[1000.0,0,-1000]", "[0, -1000, -2000]");
  expect_op ("SparseSoftmaxCrossEntropyWithLogits", "features=[[200.0,0]] labels=[1]", "[200]");
}

static void
test_matmul_dtypes (void)
{
  expect_op ("MatMul", "a=[[2147483647,1]] b=[[1],[1]]", "[[-2147483648]]");
  expect_op ("MatMul", "a=float32[2,0]:[] b=float32[0,1]:[]", "[[0], [0]]");
  expect_op ("MatMul", "a=complex64[1,1]:[[0,1]] b=complex64[1,1]:[[0,1]] transpose_a=true", "[[[-1, 0]]]");
  expect_op ("BatchMatMulV2", "x=complex64[1,1]:[[0,1]] y=complex64[1,1]:[[0,1]] adj_x=true", "[[[1, 0]]]");
}

static const TwNode *
build_op (TwBuilder *builder, const char *op, const char *keywords)
{
  TwOp variant = *tw_op_find (op);

  variant.example = keywords;
  return tw_build_example (builder, &variant, TW_FLOAT32);
}

static void
test_batch_statistics (void)
{
  g_autoptr (TwGraph) graph = tw_graph_new ();
  g_auto (TwBuilder) builder = { .graph = graph };
  const TwNode *const training = build_op (
      &builder, "FusedBatchNorm", "x=" ROW "scale=[1.0] offset=[0.0] mean=float32[0]:[] variance=float32[0]:[]");
  const TwNode *const averaging =
      build_op (&builder, "FusedBatchNorm",
                "x=" ROW "scale=[1.0] offset=[0.0] mean=[10.0] variance=[1.0] exponential_avg_factor=0.1");
  g_autoptr (TwSession) session = open_session (&builder);

  /* The image is normalized with the biased variance 5/4, but the output estimate is the unbiased 5/3. */
  expect_fetch (session, tw_node_output (training, 0), "[[[[-1.341587], [-0.447196], [0.447196], [1.341587]]]]");
  expect_fetch (session, tw_node_output (training, 1), "[2.5]");
  expect_fetch (session, tw_node_output (training, 2), "[1.666667]");
  expect_fetch (session, tw_node_output (averaging, 1), "[9.25]");
  expect_fetch (session, tw_node_output (averaging, 2), "[1.066667]");
}

static void
test_window_geometry (void)
{
  g_autoptr (TwGraph) graph = tw_graph_new ();
  g_auto (TwBuilder) builder = { .graph = graph };
  const TwNode *const node = build_op (&builder, "Conv2D", "input=" ROW ONES STRIDE_2_SAME);
  const TwValueInfo wider[] = { { .shape = TW_SHAPE (TW_UNKNOWN, 1, 9, 1) }, { .shape = TW_SHAPE (1, 3, 1, 1) } };
  TwWindowGeometry window;

  g_assert_true (tw_op_has_window (node->op));
  g_assert_false (tw_op_has_window (tw_op_find ("MatMul")));
  g_assert_true (tw_node_get_window (node, NULL, &window, NULL));
  g_assert_true (window.x.pad_before == 0 && window.x.pad_after == 1 && window.x.output == 2);
  g_assert_true (tw_node_get_window (node, wider, &window, NULL));
  g_assert_true (window.x.pad_before == 1 && window.x.output == 5 && window.batch == TW_UNKNOWN);
}

/* The gradient ops need the input's shape, which here is known only at run time. */
static void
test_gradients_of_unknown_sizes (void)
{
  g_autoptr (TwGraph) graph = tw_graph_new ();
  g_auto (TwBuilder) builder = { .graph = graph };
  const TwOutput x = tw_build_with (&builder, "PlaceholderWithDefault",
                                    TW_INPUTS (build_constant (&builder, "[[[[1.0], [2]]]]")), "shape=[-1,-1,-1,1]");
  TwOutput y = tw_build (&builder, "ResizeNearestNeighbor", TW_INPUTS (x, build_constant (&builder, "[1, 4]")));
  TwOutput gradient;

  y = tw_build_with (&builder, "Conv2D", TW_INPUTS (y, build_constant (&builder, "[[[[1.0]], [[10]]]]")),
                     STRIDE_1 "padding=VALID");
  y = tw_build_with (&builder, "AvgPool", TW_INPUTS (y), POOL_3 STRIDE_1 "padding=VALID");
  tw_build_gradients (&builder, y, TW_INPUTS (x), &gradient);

  g_autoptr (TwSession) session = open_session (&builder);
  expect_fetch (session, gradient, "[[[[4], [7]]]]");
}

/* The gradient of the loss is p - label, so the gradient of its first element is p₀ · (1 - p₀) and -p₀ · p₁. */
static void
test_second_gradient_of_cross_entropy (void)
{
  g_autoptr (TwGraph) graph = tw_graph_new ();
  g_auto (TwBuilder) builder = { .graph = graph };
  const TwNode *const loss =
      build_op (&builder, "SparseSoftmaxCrossEntropyWithLogits", "features=[[0.0,0]] labels=[1]");
  const TwOutput first =
      tw_build (&builder, "Mul", TW_INPUTS (tw_node_output (loss, 1), build_constant (&builder, "[1.0, 0]")));
  TwOutput second;

  tw_build_gradients (&builder, first, TW_INPUTS (loss->inputs[0]), &second);

  g_autoptr (TwSession) session = open_session (&builder);
  expect_fetch (session, second, "[[0.25, -0.25]]");
}

static void
test_invalid_arguments (void)
{
  static const char *const cases[][3] = {
    { "Conv2D", "input=" ROW "filter=float32[1,1,2,1]:[1,1] " STRIDE_2_SAME,
      "expects 2 input channels, but input has 1" },
    { "Conv2D", "input=" SQUARE ONES STRIDE_1 "padding=VALID", "window of 1×3, but input outputs images of only 2×2" },
    { "Conv2D", "input=" ROW ONES "strides=[2,2] padding=SAME", "[1, vertical, horizontal, 1]" },
    { "Conv2D", "input=" ROW ONES STRIDE_1 "padding=EXPLICIT", "top, bottom, left, right" },
    { "Conv2D", "input=" ROW "filter=float32[0,1,1,1]:[] " STRIDE_2_SAME, "window of 0×1" },
    { "Conv2D", "input=[1.0] " ONES STRIDE_2_SAME, "rank 4" },
    { "Conv2DBackpropInput", "input_sizes=[1,1,9,1] out_backprop=" ROW ONES STRIDE_2_SAME, "the shape (1, 1, 5, 1)" },
    { "MaxPool", "input=" ROW POOL_3 STRIDE_1 "padding=EXPLICIT explicit_paddings=[0,0,0,0,3,0,0,0]", "only padding" },
    { "BiasAdd", "value=" ROW "bias=[1.0,2]", "each channel of value, 1 in all, but bias has 2" },
    { "MatMul", "a=[[1,2,3]] b=[[1,2,3]]", "the 1×3 of a by the 1×3 of b" },
    { "SparseSoftmaxCrossEntropyWithLogits", "features=[[1.0,2]] labels=[2]", "label 2" },
    { "SoftmaxCrossEntropyWithLogits", "features=[[1.0,2]] labels=[1.0]", "the shape (1, 2)" },
    { "ResizeBilinear", "images=" ROW "size=[0,2]", "at least 1" },
    { "ResizeBilinear", TWO_TO_FOUR "align_corners=true half_pixel_centers=true", "Turn one of them off" },
    { "FusedBatchNormV3", "x=" ROW "scale=[1.0] offset=[0.0] mean=float32[0]:[] variance=[1.0] is_training=false",
      "mean has 0" },
  };
  g_autoptr (GError) error = NULL;

  for (size_t i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_assert_null (run_op (cases[i][0], cases[i][1], &error));
      expect_error (&error, TW_ERROR_INVALID_ARGUMENT, cases[i][2]);
    }
}

static void
test_channels_first_is_rejected (void)
{
  g_autoptr (GError) error = NULL;
  int rejected_count = 0;

  for (const TwOp *const *op = tw_ops_list (); *op != NULL; op++)
    if (tw_attrs_find ((*op)->attrs, "data_format") != NULL)
      {
        g_autofree char *keywords = g_strconcat ((*op)->example, " data_format=NCHW", NULL);

        g_assert_null (run_op ((*op)->name, keywords, &error));
        expect_error (&error, TW_ERROR_UNIMPLEMENTED, "NCHW");
        rejected_count++;
      }
  g_assert_cmpint (rejected_count, >, 0);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/network/same-pads-the-end", test_same_pads_the_end);
  g_test_add_func ("/network/average-pool-excludes-padding", test_average_pool_excludes_padding);
  g_test_add_func ("/network/ceil-mode", test_ceil_mode);
  g_test_add_func ("/network/max-pool", test_max_pool);
  g_test_add_func ("/network/channels", test_channels);
  g_test_add_func ("/network/dilation", test_dilation);
  g_test_add_func ("/network/resize-conventions", test_resize_conventions);
  g_test_add_func ("/network/large-logits", test_large_logits);
  g_test_add_func ("/network/matmul-dtypes", test_matmul_dtypes);
  g_test_add_func ("/network/batch-statistics", test_batch_statistics);
  g_test_add_func ("/network/window-geometry", test_window_geometry);
  g_test_add_func ("/network/gradients-of-unknown-sizes", test_gradients_of_unknown_sizes);
  g_test_add_func ("/network/second-gradient-of-cross-entropy", test_second_gradient_of_cross_entropy);
  g_test_add_func ("/network/invalid-arguments", test_invalid_arguments);
  g_test_add_func ("/network/channels-first-is-rejected", test_channels_first_is_rejected);
  return g_test_run ();
}
