/* Tests the commands on ONNX files: tensor names, layout, presets and class names. */
#include "tests/app/program.h"
#include "tests/support/onnx.h"

#include <string.h>

#define X "'x=[[[[1,2]],[[3,4]],[[5,6]]]]'"

static void
write_convolution (void)
{
  onnx_write_model ("conv.onnx", 13,
                    CONCAT (onnx_encode_input ("x", ONNX_FLOAT, "N,3,1,2"),
                            onnx_encode_initializers ("w=float32[2,3,1,1]:[1,10,100,-1,0,0] top=float32[]:[600]"),
                            onnx_encode_node ("/a/Conv Conv", "x,w", "/a/out:0", ""),
                            onnx_encode_node ("Clip", "/a/out:0,,top", "y", ""),
                            onnx_encode_node ("Mish", "y", "soft", ""), onnx_encode_node ("Neg", "soft", "z", "")));
}

static void
test_layout (void)
{
  write_convolution ();

  g_autoptr (json_t) output =
      program_run_json ("run conv.onnx --feed " X " --fetch /a/out:0 --fetch w --fetch top --grad y,x --grad y,w "
                        "--then --feed '/a/out:0=[[[[1,700]],[[3,4]]]]' --fetch y "
                        "--then --feed " X " --feed 'w=[[[[0]],[[1]],[[0]]],[[[0]],[[0]],[[1]]]]' --fetch y");
  expect_member (output, "0.results.0.shape", "[1,2,1,2]");
  expect_member (output, "0.results.0.values", "[531.0,642.0,-1.0,-2.0]");
  expect_member (output, "0.results.1.values", "[1.0,10.0,100.0,-1.0,0.0,0.0]");
  expect_member (output, "0.results.2.values", "[600.0]");
  expect_member (output, "0.results.3.values", "[0.0,-1.0,10.0,0.0,100.0,0.0]");
  expect_member (output, "0.results.4.values", "[1.0,3.0,5.0,3.0,7.0,11.0]");
  expect_member (output, "1.results.0.values", "[1.0,600.0,3.0,4.0]");
  expect_member (output, "2.results.0.values", "[3.0,4.0,5.0,6.0]");
  expect_failure ("run conv.onnx --feed 'x=[[[[1,2,3],[4,5,6]]]]' --fetch y", 1, "invalid-argument", "(?, 3, 1, 2)");
  expect_failure ("run conv.onnx --feed " X " --feed top=1 --fetch y", 1, "invalid-argument", "known before any run");
}

static void
test_explain (void)
{
  write_convolution ();

  g_autoptr (json_t) output = program_run_json ("explain conv.onnx /a/out:0 0,0,0,1 --feed " X);
  expect_member (output, "0.value", "642.0");
  expect_failure ("explain conv.onnx /a/out:0 0,0,1,0 --feed " X, 1, "invalid-argument", "(1, 2, 1, 2)");
}

static void
test_missing_op (void)
{
  write_convolution ();
  expect_failure ("run conv.onnx --feed " X " --fetch z", 1, "unimplemented", "Mish");

  g_autoptr (json_t) output = program_run_json ("run conv.onnx --feed 'soft=[1,2]' --fetch z");
  expect_member (output, "0.results.0.values", "[-1.0,-2.0]");
}

/* Its first score is the darkest pixel, its second is 0.25, and its third is −10. */
static void
write_classifier (void)
{
  onnx_write_model ("net.onnx", 13,
                    CONCAT (onnx_encode_input ("x", ONNX_FLOAT, "1,1,28,28"),
                            onnx_encode_initializers ("w=float32[1,3]:[1,0,0] b=float32:[0,0.25,-10]"),
                            onnx_encode_node ("Neg", "x", "turned", ""),
                            onnx_encode_node ("GlobalMaxPool", "turned", "darkest", ""),
                            onnx_encode_node ("Flatten", "darkest", "flat", ""),
                            onnx_encode_node ("Gemm", "flat,w,b", "y", ""), onnx_encode_output ("y")));
}

static void
write_names (GBytes *names)
{
  write_temp_file ("names.txt", names);
  g_bytes_unref (names);
}

static void
test_presets_and_classes (void)
{
  write_classifier ();
  write_names (BYTES_OF ("\ufeffbelow\r\n\r\n 零 \r\nnever\r\n"));

  g_autoptr (json_t) default_output = program_run_json ("maps net.onnx --out maps --classes names.txt");
  expect_member (default_output, "0.prediction.label", "'零'");
  expect_member (default_output, "0.maps.0.shape", "[1,28,28,1]");

  g_autoptr (json_t) shifted = program_run_json ("maps net.onnx --out maps --classes names.txt --preprocessing -1to1");
  expect_member (shifted, "0.prediction.label", "'below'");
  expect_failure ("eval net.onnx --preprocessing vgg", 2, "invalid-argument", "imagenet");

  write_names (BYTES_OF ("one\nshort\n"));
  g_auto (ProgramResult) result = program_run ("maps net.onnx --out maps --classes names.txt");
  g_assert_cmpint (result.status, ==, 0);
  g_assert_nonnull (strstr (result.stderr_text, "offset by 1"));

  write_names (BYTES_OF ("\xc1\xe3\n"));
  expect_failure ("eval net.onnx --classes names.txt", 1, "invalid-argument", "UTF-8");
}

static void
test_train (void)
{
  g_autoptr (GString) stored = g_string_new ("s=int64:[1,784] w=float32[784,10]:[0");

  for (int i = 1; i < 7840; i++)
    g_string_append (stored, ",0");
  onnx_write_model ("dense.onnx", 13,
                    CONCAT (onnx_encode_input ("x", ONNX_FLOAT, "1,1,28,28"),
                            onnx_encode_initializers (g_string_append (stored, "]")->str),
                            onnx_encode_node ("Reshape", "x,s", "flat", ""),
                            onnx_encode_node ("MatMul", "flat,w", "y", "")));

  g_autoptr (json_t) trained =
      program_run_json ("train dense.onnx --resume --steps 40 --preprocessing mnist --out dense.twalk");
  g_autoptr (json_t) evaluation = program_run_json ("eval dense.twalk");
  g_assert_cmpfloat (json_number_value (get_member (trained, "0.test_accuracy")), >, 0.7);
  g_assert_true (json_equal (get_member (trained, "0.test_accuracy"), get_member (evaluation, "0.accuracy")));
}

/* A frozen graph whose input has no channel axis, as in Keras's introductory example. Its probabilities are reshaped
 * at the end; treating them as logits would keep the loss above 1.46. */
static void
test_train_frozen (void)
{
  g_autoptr (GBytes) graph =
      BYTES_OF ("node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } }"
                "  attr { key: 'shape' value { shape { dim { size: 1 } dim { size: 28 } dim { size: 28 } } } } }"
                "node { name: 'row' op: 'Const' attr { key: 'value' value { tensor {"
                "  dtype: DT_INT32 tensor_shape { dim { size: 2 } } int_val: [1, -1] } } } }"
                "node { name: 'w' op: 'Const' attr { key: 'value' value { tensor {"
                "  dtype: DT_FLOAT tensor_shape { dim { size: 784 } dim { size: 10 } } } } } }"
                "node { name: 'flat' op: 'Reshape' input: ['x', 'row'] }"
                "node { name: 'logits' op: 'MatMul' input: ['flat', 'w'] }"
                "node { name: 'soft' op: 'Softmax' input: 'logits' }"
                "node { name: 'y' op: 'Reshape' input: ['soft', 'row'] }");

  write_temp_file ("frozen.pbtxt", graph);

  g_autoptr (json_t) trained =
      program_run_json ("train frozen.pbtxt --resume --steps 40 --rate 0.01 --out frozen.twalk");
  g_autoptr (json_t) evaluation = program_run_json ("eval frozen.twalk");
  g_assert_cmpfloat (json_number_value (get_member (evaluation, "0.loss")), <, 1);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/onnx/layout", test_layout);
  g_test_add_func ("/onnx/missing-op", test_missing_op);
  g_test_add_func ("/onnx/presets-and-classes", test_presets_and_classes);
  g_test_add_func ("/onnx/train", test_train);
  g_test_add_func ("/onnx/explain", test_explain);
  g_test_add_func ("/onnx/train-frozen", test_train_frozen);
  return g_test_run ();
}
