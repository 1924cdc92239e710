/* Tests of the array ops: known values, static shape inference, and invalid arguments. */
#include "engine/core/memory.h"
#include "engine/core/tensor-elements.h"
#include "tests/support/graph-runner.h"

#define GRID "[[1,2,3],[4,5,6]]"
#define CUBE "[[[0,1],[2,3]],[[4,5],[6,7]]]"
#define LARGEST "9223372036854775807"
#define LONG "1125899906842624" /* 2⁵⁰ */

static const struct
{
  const char *op, *keywords, *expected;
} value_cases[] = {
  { "Reshape", "tensor=" GRID " shape=[3,-1]", "[[1,2],[3,4],[5,6]]" },
  { "Reshape", "tensor=[7] shape=int32:[]", "7" },
  { "Reshape", "tensor=int32[2,0]:[] shape=[-1,0]", "[[],[]]" },
  { "ExpandDims", "input=[1,2] dim=-1", "[[1],[2]]" },
  { "Squeeze", "input=[[[1],[2]]] squeeze_dims=[-1]", "[[1,2]]" },
  { "Shape", "input=" GRID, "[2,3]" },
  { "Size", "input=" GRID, "6" },
  { "Rank", "input=" CUBE, "3" },
  { "Fill", "dims=[2,2] value=7", "[[7,7],[7,7]]" },
  { "OneHot", "indices=[1,-1,3] depth=2 on_value=5 off_value=1", "[[1,5],[1,1],[1,1]]" },
  { "OneHot", "indices=[1,0,1] depth=2 on_value=1 off_value=0 axis=0", "[[0,1,0],[1,0,1]]" },
  { "Range", "start=5 limit=0 delta=-2", "[5,3,1]" },
  { "Range", "start=0.0 limit=0.3 delta=0.1", "[0,0.1,0.2]" },
  { "LinSpace", "start=1.0 stop=2.0 num=3", "[1,1.5,2]" },
  { "LinSpace", "start=1.0 stop=2.0 num=1", "[1]" },
  { "Transpose", "x=" CUBE " perm=[2,0,1]", "[[[0,2],[4,6]],[[1,3],[5,7]]]" },
  { "InvertPermutation", "x=[2,0,1]", "[1,2,0]" },
  { "ReverseV2", "tensor=" GRID " axis=[0,-1]", "[[6,5,4],[3,2,1]]" },
  { "DepthToSpace", "input=[[[[1,2,3,4],[5,6,7,8]]]] block_size=2", "[[[[1],[2],[5],[6]],[[3],[4],[7],[8]]]]" },
  { "SpaceToDepth", "input=[[[[1],[2],[5],[6]],[[3],[4],[7],[8]]]] block_size=2", "[[[[1,2,3,4],[5,6,7,8]]]]" },
  { "ConcatV2", "values.0=" GRID " values.1=int32[2,0]:[] values.2=[[7],[8]] axis=-1", "[[1,2,3,7],[4,5,6,8]]" },
  { "Pack", "values.0=[1,2] values.1=[3,4] axis=1", "[[1,3],[2,4]]" },
  { "Unpack", "value=" GRID " num=3 axis=1", "[1,4]" },
  { "SplitV", "value=" GRID " size_splits=[-1,1] split_dim=1 num_split=2", "[[1,2],[4,5]]" },
  { "Slice", "input=" GRID " begin=[1,1] size=[1,-1]", "[[5,6]]" },
  { "StridedSlice", "input=[1,2,3,4] begin=[-1] end=[-9] strides=[-2]", "[4,2]" },
  { "StridedSlice", "input=[1,2,3,4] begin=[3] end=[1] strides=[1]", "[]" },
  { "StridedSlice", "input=[1,2,3] begin=[1] end=int64:[" LARGEST "] strides=int64:[" LARGEST "]", "[2]" },
  /* x[::-1, None, ..., -1] */
  { "StridedSlice",
    "input=" CUBE " begin=[0,0,0,-1] end=[0,0,0,0] strides=[-1,1,1,1] "
    "begin_mask=1 end_mask=1 new_axis_mask=2 ellipsis_mask=4 shrink_axis_mask=8",
    "[[[5,7]],[[1,3]]]" },
  { "Tile", "input=[[1,2]] multiples=[2,2]", "[[1,2,1,2],[1,2,1,2]]" },
  { "BroadcastTo", "input=[[1],[2]] shape=[1,2,2]", "[[[1,1],[2,2]]]" },
  { "BroadcastGradientArgs", "s0=[3,1] s1=[2,3,4]", "[0,2]" },
  { "Pad", "input=[[1,2]] paddings=[[1,0],[0,1]]", "[[0,0,0],[1,2,0]]" },
  { "PadV2", "input=int32:[] paddings=[[1,1]] constant_values=9", "[9,9]" },
  { "MirrorPad", "input=[1,2,3] paddings=[[2,2]] mode=REFLECT", "[3,2,1,2,3,2,1]" },
  { "MirrorPad", "input=[1,2,3] paddings=[[2,3]] mode=SYMMETRIC", "[2,1,1,2,3,3,2,1]" },
  { "GatherV2", "params=" CUBE " indices=[[1],[0]] axis=1", "[[[[2,3]],[[0,1]]],[[[6,7]],[[4,5]]]]" },
  { "GatherV2", "params=" CUBE " indices=[[1],[0]] axis=2 batch_dims=1", "[[[1],[3]],[[4],[6]]]" },
  { "Gather", "params=" GRID " indices=1", "[4,5,6]" },
  { "TopKV2", "input=[[1,3,2],[6,4,6]] k=2", "[[3,2],[6,6]]" },
  { "Where", "input=[[0,7],[-1,0]]", "[[0,1],[1,0]]" },
  { "GatherNd", "params=" CUBE " indices=[[1,0],[0,1]]", "[[4,5],[2,3]]" },
  { "ScatterNd", "indices=[[1],[1]] updates=[[1,2],[4,8]] shape=[2,2]", "[[0,0],[5,10]]" },
  { "BroadcastArgs", "s0=[2,1,0] s1=[3,1]", "[2,3,0]" },
  { "SpaceToBatchND", "input=" GRID " block_shape=[2] paddings=[[1,0]]", "[[0,2],[0,5],[1,3],[4,6]]" },
  { "BatchToSpaceND", "input=[[0,2],[0,5],[1,3],[4,6]] block_shape=[2] crops=[[1,0]]", GRID },
  { "DynamicStitch", "inputs.0=[3,0] inputs.1=0 inputs.2=[10,20] inputs.3=30", "[30,0,0,10]" },
  { "UnsortedSegmentSum", "data=[1,2,4,8] segment_ids=[2,0,2,-1] num_segments=3", "[2,0,5]" },
};

static const struct
{
  const char *op, *keywords, *expected_message;
} error_cases[] = {
  { "Reshape", "tensor=" GRID " shape=[-1,4]", "a different number of elements" },
  { "Reshape", "tensor=" GRID " shape=[-1,-1]", "cannot use -1" },
  { "Reshape", "tensor=" GRID " shape=int64:[" LONG ",2,-1]", "a different number of elements" },
  { "ExpandDims", "input=int32[1,1,1,1,1,1,1,1]:[1] dim=0", "limit of 8" },
  { "Squeeze", "input=" GRID " squeeze_dims=[0]", "size 1" },
  { "Shape", "input=int32[0,3000000000]:[]", "int64" },
  { "OneHot", "indices=[1] depth=-2 on_value=1 off_value=0", "cannot be -2" },
  { "Range", "start=0 limit=3 delta=0", "cannot count" },
  { "Range", "start=0.0 limit=3.0 delta=-1.0", "cannot count" },
  { "Transpose", "x=" GRID " perm=[1,1]", "needs a permutation" },
  { "Transpose", "x=" GRID " perm=[0]", "each axis" },
  { "ReverseV2", "tensor=" GRID " axis=[1,-1]", "twice" },
  { "DepthToSpace", "input=[[[[1,2]]]] block_size=2", "multiple of 4" },
  { "ConcatV2", "values.0=" GRID " values.1=[[7]] axis=1", "(2, ?)" },
  { "ConcatV2", "values.0=" GRID " axis=2", "axis 2" },
  { "Pack", "values.0=[1,2] values.1=[3]", "fit" },
  { "Unpack", "value=" GRID " num=3", "“num”" },
  { "Split", "split_dim=1 value=" GRID " num_split=2", "evenly" },
  { "SplitV", "value=" GRID " size_splits=[4,-1] split_dim=1 num_split=2", "add up to 4" },
  { "Slice", "input=" GRID " begin=[0,1] size=int64:[1," LARGEST "]", "outside" },
  { "StridedSlice", "input=[1,2] begin=[2] end=[3] strides=[1] shrink_axis_mask=1", "index 2" },
  { "StridedSlice", "input=[1,2] begin=[0] end=[2] strides=[0]", "stride 0" },
  { "StridedSlice", "input=[1,2] begin=[0,0] end=[1,1] strides=[1,1]", "more axes" },
  { "StridedSliceGrad", "shape=[2] begin=[0] end=[2] strides=[1] dy=[1,2,3]", "expects the shape (2,)" },
  { "Tile", "input=[1,2] multiples=int64:[" LARGEST "]", "size overflows" },
  { "BroadcastTo", "input=[1,2] shape=[1]", "cannot broadcast" },
  { "Pad", "input=[1,2] paddings=[[-1,0]]", "cannot be -1" },
  { "Pad", "input=[1,2] paddings=int64:[[" LARGEST ",1]]", "size overflows" },
  { "MirrorPad", "input=[1,2] paddings=[[2,0]] mode=REFLECT", "too short" },
  { "MirrorPadGrad", "input=[1,2] paddings=[[2,1]] mode=SYMMETRIC", "too short" },
  { "GatherV2", "params=[1,2] indices=[-1] axis=0", "index -1" },
  { "Gather", "params=1 indices=[0]", "cannot gather" },
  { "GatherNd", "params=" GRID " indices=[1,3]", "index 3 on axis 1" },
  { "TopKV2", "input=[1,2] k=3", "at least k" },
  { "GatherNd", "params=[1,2] indices=[0,0]", "rows of coordinates" },
  { "ScatterNd", "indices=[[0]] updates=[1,2] shape=[3]", "expects the shape (1,)" },
  { "SpaceToBatchND", "input=" GRID " block_shape=[0] paddings=[[0,0]]", "1 or more" },
  { "BatchToSpaceND", "input=" GRID " block_shape=[2] crops=[[4,3]]", "crops more" },
  { "DynamicStitch", "inputs.0=[0,1] inputs.1=[5]", "begins with" },
  { "UnsortedSegmentSum", "data=[1] segment_ids=[3] num_segments=3", "index 3" },
};

static void
test_values (void)
{
  for (size_t i = 0; i < G_N_ELEMENTS (value_cases); i++)
    {
      g_test_message ("%s %s", value_cases[i].op, value_cases[i].keywords);
      expect_op (value_cases[i].op, value_cases[i].keywords, value_cases[i].expected);
    }
}

static void
test_invalid_arguments (void)
{
  for (size_t i = 0; i < G_N_ELEMENTS (error_cases); i++)
    {
      g_autoptr (GError) error = NULL;
      g_autoptr (TwTensor) value = run_op (error_cases[i].op, error_cases[i].keywords, &error);

      g_test_message ("%s %s", error_cases[i].op, error_cases[i].keywords);
      expect_error (&error, TW_ERROR_INVALID_ARGUMENT, error_cases[i].expected_message);
    }
}

/* Nothing is allocated, so only the shape size limit prevents an overflow. */
static void
test_empty_tensors_with_huge_dims (void)
{
  static const char *const oversized_cases[][2] = {
    { "Reshape", "tensor=int32:[] shape=int64:[0," LONG "," LONG "]" },
    { "Tile", "input=int32[0,1,1]:[] multiples=int64:[1," LONG "," LONG "]" },
    { "Add", "x=int32[0," LONG ",1]:[] y=int32[0,1," LONG "]:[]" },
  };
  g_autoptr (GError) error = NULL;
  g_autoptr (TwTensor) top = run_op ("TopKV2", "input=int32[0," LONG "]:[] k=1", NULL);

  g_assert_nonnull (top);
  for (size_t i = 0; i < G_N_ELEMENTS (oversized_cases); i++)
    {
      g_assert_null (run_op (oversized_cases[i][0], oversized_cases[i][1], &error));
      expect_error (&error, TW_ERROR_RESOURCE_EXHAUSTED, "exceeds the maximum tensor size");
    }
  g_assert_null (tw_tensor_new (TW_INT8, TW_SHAPE (0, INT64_MAX, 2), NULL));
  g_assert_null (tw_tensor_parse ("{\"dtype\": \"int8\", \"shape\": [0, " LARGEST "], \"values\": []}", TW_INT8, NULL));
}

static void
test_repeated_strings_are_shared (void)
{
  g_autoptr (TwTensor) filled = run_op ("Fill", "dims=[2] value=\"text\"", NULL);

  g_assert_cmpstr (tw_tensor_get_string (filled, 0), ==, "text");
  g_assert_true (tw_tensor_get_string (filled, 0) == tw_tensor_get_string (filled, 1));
}

static void
test_string_concat_respects_memory_limit (void)
{
  g_autoptr (TwGraph) graph = tw_graph_new ();
  g_auto (TwBuilder) builder = { .graph = graph };
  g_autoptr (GError) error = NULL;
  TwOutput text = build_constant (&builder, "\"text\"");

  for (int i = 0; i < 22; i++)
    text = tw_build (&builder, "Add", TW_INPUTS (text, text));

  g_autoptr (TwSession) session = open_session (&builder);
  const size_t used = tw_memory_get_used ();
  g_autoptr (TwTensor) result = NULL;

  tw_memory_set_budget (used + (1 << 20));
  g_assert_false (tw_session_run_request (session, &(TwRequest) { TW_INPUTS (text) }, &result, &error));
  tw_memory_set_budget (0);
  expect_error (&error, TW_ERROR_RESOURCE_EXHAUSTED, "memory limit");
  g_assert_cmpuint (tw_memory_get_used (), ==, used);
}

static void
test_strings (void)
{
  g_autoptr (TwTensor) transposed = run_op ("Transpose", "x=[[\"a\",\"b\"],[\"c\",\"张量\"]] perm=[1,0]", NULL);
  g_autoptr (TwTensor) expected = parse_tensor_literal ("[[\"a\",\"c\"],[\"b\",\"张量\"]]", TW_STRING);

  g_assert_true (tw_tensor_equal (transposed, expected));
}

static TwOutput
build_dim_size (TwBuilder *builder, TwOutput x, int64_t axis)
{
  const TwInputs inputs =
      TW_INPUTS (tw_build (builder, "Shape", TW_INPUTS (x)), tw_build_int_vector (builder, NULL, 1, &axis),
                 build_constant (builder, "[0]"), build_constant (builder, "[1]"));

  return tw_build_with (builder, "StridedSlice", inputs, "shrink_axis_mask=1");
}

/* This is how Keras reshapes a batch of any size. */
static void
test_computed_shape (void)
{
  g_autoptr (TwGraph) graph = tw_graph_new ();
  g_auto (TwBuilder) builder = { .graph = graph };
  const TwOutput x = tw_build_with (&builder, "Placeholder", TW_NO_INPUTS, "shape=[-1,2,2,3]");
  const TwInputs sizes =
      TW_INPUTS (build_dim_size (&builder, x, 0), build_constant (&builder, "4"), build_dim_size (&builder, x, 3));
  const TwOutput y = tw_build (&builder, "Reshape", TW_INPUTS (x, tw_build (&builder, "Pack", sizes)));
  g_autoptr (TwSession) session = open_session (&builder);

  g_assert_true (g_str_equal (tw_shape_format (&tw_output_get_info (y)->shape).text, "(?, 4, 3)"));
  for (int64_t batch = 1; batch <= 3; batch += 2)
    {
      g_autoptr (TwTensor) fed = tw_tensor_new_zeros (TW_FLOAT32, TW_SHAPE (batch, 2, 2, 3), NULL);
      g_autoptr (TwTensor) value = NULL;

      g_assert_true (
          tw_session_run_request (session, &(TwRequest) { TW_INPUTS (y), 1, &(TwFeed) { x, fed } }, &value, NULL));
      g_assert_true (tw_shape_equal (&value->shape, &TW_SHAPE (batch, 4, 3)));
      g_assert_true (value->data == fed->data);
    }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/array/values", test_values);
  g_test_add_func ("/array/invalid-arguments", test_invalid_arguments);
  g_test_add_func ("/array/strings", test_strings);
  g_test_add_func ("/array/repeated-strings-are-shared", test_repeated_strings_are_shared);
  g_test_add_func ("/array/string-concat-respects-memory-limit", test_string_concat_respects_memory_limit);
  g_test_add_func ("/array/empty-tensors-with-huge-dims", test_empty_tensors_with_huge_dims);
  g_test_add_func ("/array/computed-shape", test_computed_shape);
  return g_test_run ();
}
