/* ONNX op test cases with expected outputs. */
#include "tests/support/onnx-cases.h"

#include "tests/support/graph-runner.h"

#define ZEROS "[[[0,0],[0,0]]]"
#define ONES "w=float32[1,1,1,3]:[1,1,1]"

const OnnxCase onnx_cases[] = {
  { 11, "Softmax", "x", "", "", ZEROS, "[[[0.25,0.25],[0.25,0.25]]]" },
  { 12, "Softmax", "x", "", "", ZEROS, "[[[0.25,0.25],[0.25,0.25]]]" },
  { 13, "Softmax", "x", "", "", ZEROS, "[[[0.5,0.5],[0.5,0.5]]]" },
  { 13, "Softmax", "x", "axis=1", "", SQUARE, "[[[[1,1],[1,1]]]]" },
  { 6, "Clip", "x", "min=-1.0 max=6.0", "", "[-9,9]", "[-1,6]" },
  { 11, "Clip", "x,,m", "", "m=float32[]:[6]", "[-9,9]", "[-9,6]" },
  { 13, "Clip", "x,a,b", "", "a=float32[]:[2] b=float32[]:[1]", "[-9,9]", "[1,1]" },
  { 11, "Gemm", "x,b", "alpha=2.0", "b=float32[2,1]:[1,10]", "[[1,2]]", "[[42]]" },
  { 7, "Gemm", "x,b,c", "transB=1", "b=float32[3,2]:[1,2,3,4,5,6] c=float32:[1,2,3]", "[[0,0],[0,0]]",
    "[[1,2,3],[1,2,3]]" },
  { 6, "Gemm", "x,b,c", "broadcast=1 transA=1 beta=0.5", "b=float32[2,1]:[1,10] c=float32:[2]", "[[1],[2]]", "[[22]]" },
  { 13, "MatMul", "x,b", "", "b=float32:[1,10]", "[[1,2],[3,4]]", "[21,43]" },
  { 6, "Pad", "x", "pads=[0,1,1,0] value=9.0", "", "[[1,2]]", "[[9,1,2],[9,9,9]]" },
  { 11, "Pad", "x,p", "", "p=int64:[0,-1,0,1]", "[[1,2]]", "[[2,0]]" },
  { 18, "Pad", "x,p,,a", "mode=edge", "p=int64:[1,0] a=int64:[-1]", SQUARE, "[[[[1,1,2],[3,3,4]]]]" },
  { 19, "Pad", "x,p", "mode=wrap", "p=int64:[2,1]", "[1,2,3]", "[2,3,1,2,3,1]" },
  { 12, "Squeeze", "x", "axes=[1]", "", "[[[1,2]]]", "[[1,2]]" },
  { 13, "Squeeze", "x", "", "", "[[[1,2]]]", "[1,2]" },
  { 13, "Unsqueeze", "x,a", "", "a=int64:[-1,0]", "[1,2]", "[[[1],[2]]]" },
  { 17, "ReduceMean", "x", "axes=[3]", "", SQUARE, "[[[[1.5],[3.5]]]]" },
  { 18, "ReduceMean", "x,a", "keepdims=0", "a=int64:[2]", SQUARE, "[[[2,3]]]" },
  { 18, "ReduceMean", "x,a", "keepdims=0", "a=int64:[-1,-2]", SQUARE, "[[2.5]]" },
  { 18, "ReduceMean", "x", "", "", "[1,2]", "[1.5]" },
  { 13, "ReduceSum", "x", "noop_with_empty_axes=1", "", "[1,2]", "[1,2]" },
  { 9, "Upsample", "x,s", "mode=linear", DOUBLE_WIDTH_SCALES, "[[[[0,10]]]]", "[[[[0,5,10,10]]]]" },
  { 10, "Resize", "x,s", "mode=linear", DOUBLE_WIDTH_SCALES, "[[[[0,10]]]]", "[[[[0,5,10,10]]]]" },
  { 11, "Resize", "x,none,s", "mode=linear", DOUBLE_WIDTH_SCALES, "[[[[0,10]]]]", "[[[[0,2.5,7.5,10]]]]" },
  { 13, "Resize", "x,,s", "mode=linear coordinate_transformation_mode=align_corners", DOUBLE_WIDTH_SCALES,
    "[[[[0,10]]]]", "[[[[0,3.333333,6.666667,10]]]]" },
  { 11, "Resize", "x,none,none,n", "", DOUBLE_WIDTH_SCALES " n=int64:[1,1,1,3]", "[[[[0,10]]]]", "[[[[0,0,10]]]]" },
  { 18, "Resize", "x,,s", "axes=[3]", "s=float32:[0.7]", "[[[[1,2,3,4]]]]", "[[[[1,3]]]]" },
  { 13, "Reshape", "x,s", "", "s=int64:[0,-1]", "[[[1,2]],[[3,4]]]", "[[1,2],[3,4]]" },
  { 13, "Reshape", "x,s", "", "s=int64:[-1]", "[[[[0,1]],[[2,3]],[[4,5]]]]", "[0,1,2,3,4,5]" },
  { 13, "Flatten", "x", "", "", "[[[[0,1]],[[2,3]],[[4,5]]]]", "[[0,1,2,3,4,5]]" },
  { 11, "Conv", "x,w", "strides=[1,2] auto_pad=SAME_UPPER", ONES, "[[[[1,2,3,4]]]]", "[[[[6,7]]]]" },
  { 11, "Conv", "x,w", "strides=[1,2] auto_pad=SAME_LOWER", ONES, "[[[[1,2,3,4]]]]", "[[[[3,9]]]]" },
  { 11, "Conv", "x,w", "group=2", "w=float32[4,1,1,1]:[1,2,3,4]", "[[[[1]],[[10]]]]", "[[[[1]],[[2]],[[30]],[[40]]]]" },
  { 11, "ConvTranspose", "x,w", "strides=[1,2] output_shape=[1,4]", ONES, "[[[[1,10]]]]", "[[[[1,11,10,10]]]]" },
  { 11, "AveragePool", "x", "kernel_shape=[3,3] pads=[1,1,1,1]", "", SQUARE, "[[[[2.5,2.5],[2.5,2.5]]]]" },
  { 11, "AveragePool", "x", "kernel_shape=[3,3] pads=[1,1,1,1] count_include_pad=1", "", SQUARE,
    "[[[[1.1111111,1.1111111],[1.1111111,1.1111111]]]]" },
  { 7, "Affine", "x", "alpha=2.0 beta=1.0", "", "[1,2]", "[3,5]" },
  { 7, "ImageScaler", "x", "scale=2.0 bias=[10.0,20.0]", "", "[[[[1,2]],[[3,4]]]]", "[[[[12,14]],[[26,28]]]]" },
  { 7, "Crop", "x", "border=[1,0,0,1]", "", "[[[[1,2,3],[4,5,6]]]]", "[[[[2,3]]]]" },
  { 7, "Crop", "x", "border=[0,1,0,0] scale=[1,2]", "", "[[[[1,2,3],[4,5,6]]]]", "[[[[4,5]]]]" },
  { 11, "AveragePool", "x", "kernel_shape=[3] pads=[1,1] count_include_pad=1", "", "[[[1,2]]]", "[[[1,1]]]" },
  { 11, "AveragePool", "x", "kernel_shape=[7] strides=[3] pads=[3,3] ceil_mode=1 count_include_pad=1", "",
    "[[[1,1,1,1,1,1,1,1,1]]]", "[[[0.5714286,1,0.8571429,0.5]]]" },
  { 11, "MaxPool", "x", "kernel_shape=[2] strides=[2] pads=[1,1] ceil_mode=1", "", "[[[-1,-2,-3,-4,-5]]]",
    "[[[-1,-2,-4]]]" },
  { 11, "MaxPool", "x", "kernel_shape=[2] dilations=[2]", "", "[[[1,9,2,3]]]", "[[[2,9]]]" },
  { 9, "Slice", "x", "starts=[1] ends=[9] axes=[3]", "", SQUARE, "[[[[2],[4]]]]" },
  { 10, "Slice", "x,a,b,c,d", "", "a=int64:[-1] b=int64:[-9] c=int64:[2] d=int64:[-1]", SQUARE, "[[[[3,4],[1,2]]]]" },
  { 11, "Split", "x", "split=[1,2]", "", "[1,2,3]", "[2,3]" },
  { 18, "Split", "x", "num_outputs=2", "", "[1,2,3]", "[3]" },
  { 12, "Dropout", "x,r", "", "r=float32[]:[0.5]", "[1,2]", "[1,2]" },
  { 6, "Add", "x,b", "broadcast=1 axis=0", "b=float32:[10,20]", "[[1,2],[3,4]]", "[[11,12],[23,24]]" },
  { 13, "Add", "x,b", "", "b=float32:[10,20]", SQUARE, "[[[[11,22],[13,24]]]]" },
  { 15, "Shape", "x", "start=1 end=-1", "", "[[[[1,2]],[[3,4]],[[5,6]]]]", "[3,1]" },
  { 9, "BatchNormalization", "x,a,b,b,b", "", "a=float32:[1] b=float32:[0]", "[[[[1]]]]", "[[[[316.22777]]]]" },
  { 6, "LeakyRelu", "x", "", "", "[-100,1]", "[-1,1]" },
  { 13, "LRN", "x", "size=3 alpha=3.0 beta=1.0", "", "[[[[1]],[[2]]]]", "[[[[0.16666667]],[[0.33333333]]]]" },
  { 20, "Gelu", "x", "", "", "[-1,2]", "[-0.15865525,1.9544997]" },
  { 20, "Gelu", "x", "approximate=tanh", "", "[-1,2]", "[-0.15880801,1.9545977]" },
  {},
};

GString *
onnx_encode_input_like (const char *values)
{
  g_autoptr (TwTensor) x = parse_tensor_literal (values, TW_FLOAT32);
  g_autoptr (GString) sizes = g_string_new ("N");

  for (int axis = 1; axis < x->shape.rank; axis++)
    g_string_append_printf (sizes, ",%d", (int) x->shape.dims[axis]);
  return onnx_encode_input ("x", ONNX_FLOAT, sizes->str);
}

GString *
onnx_case_encode_graph (const OnnxCase *test_case)
{
  const char *const outputs = g_str_equal (test_case->op, "Split") ? "first,y" : "y";

  return CONCAT (onnx_encode_input_like (test_case->x), onnx_encode_initializers (test_case->initializers),
                 onnx_encode_node (test_case->op, test_case->inputs, outputs, test_case->attrs));
}
