/* The model signature through the commands: which output is the prediction, and what kind of values it holds. */
#include "tests/app/program.h"
#include "tests/support/onnx.h"

#include <math.h>
#include <string.h>

constexpr int DARK = 51;    /* 0.2 after preprocessing */
constexpr int BRIGHT = 204; /* 0.8 */

static void
write_gray_image (const char *name, int level)
{
  GString *file = g_string_new ("P5 8 8 255\n");

  for (int i = 0; i < 64; i++)
    g_string_append_c (file, (char) level);

  g_autoptr (GBytes) bytes = g_string_free_to_bytes (file);
  write_temp_file (name, bytes);
}

static void
write_dataset (void)
{
  for (int i = 0; i < 10; i++)
    {
      g_autofree char *dark = g_strdup_printf ("data/dark/%d.pgm", i);
      g_autofree char *bright = g_strdup_printf ("data/light/%d.pgm", i);

      write_gray_image (dark, DARK + i);
      write_gray_image (bright, BRIGHT + i);
    }
}

/* Writes net.onnx, in which "pooled" (N×2×1×1) and "flat" (N×2) hold the image's mean m and its negative. With the
 * weights "w" they give the logits (m, m / 2, 0), and with "v" and "bias" the binary logit 10 m − 5. */
static void
write_model (const char *input_shape, GString *head)
{
  write_gray_image ("bright.pgm", BRIGHT);
  write_gray_image ("dark.pgm", DARK);
  onnx_write_model (
      "net.onnx", 13,
      CONCAT (onnx_encode_input ("x", ONNX_FLOAT, input_shape),
              onnx_encode_initializers (
                  "k=float32[2,1,1,1]:[1,-1] w=float32[2,3]:[1,0.5,0,0,0,0] u=float32[2,4]:[0,0,0,9,0,0,0,0] "
                  "v=float32[2,1]:[10,0] bias=float32:[-5] zeros=float32:[0,0,0]"),
              onnx_encode_node ("Conv", "x,k", "maps", ""),
              onnx_encode_node ("GlobalAveragePool", "maps", "pooled", ""),
              onnx_encode_node ("Flatten", "pooled", "flat", ""), head));
}

static void
expect_prediction (const char *arguments, int64_t index, double probability)
{
  g_autofree char *command = g_strconcat ("predict net.onnx ", arguments, NULL);
  g_autoptr (json_t) output = program_run_json (command);

  g_assert_cmpint (json_integer_value (get_member (output, "0.predictions.0.index")), ==, index);
  g_assert_cmpfloat_with_epsilon (json_number_value (get_member (output, "0.predictions.0.probability")), probability,
                                  1e-4);
}

/* softmax (0.8, 0.4, 0)[0] */
#define BRIGHT_PROBABILITY (exp (0.8) / (exp (0.8) + exp (0.4) + 1))

static void
test_logits_within_unit_interval (void)
{
  write_model ("N,1,8,8", CONCAT (onnx_encode_node ("MatMul", "flat,w", "y", ""), onnx_encode_output ("y")));
  expect_prediction ("bright.pgm", 0, BRIGHT_PROBABILITY);
  expect_prediction ("bright.pgm --output-kind probabilities", 0, 0.8);
  expect_failure ("predict net.onnx bright.pgm --output-kind values", 1, "invalid-argument", "--output-kind logits");
}

static void
test_averaged_probabilities (void)
{
  write_model ("N,1,8,8",
               CONCAT (onnx_encode_node ("MatMul", "flat,w", "z", ""), onnx_encode_node ("Softmax", "z", "p", ""),
                       onnx_encode_node ("Softmax", "z", "q", ""), onnx_encode_node ("Mean", "p,q", "y", ""),
                       onnx_encode_output ("y")));
  expect_prediction ("bright.pgm", 0, BRIGHT_PROBABILITY);
}

static void
test_embedding_is_not_the_output (void)
{
  write_model ("N,1,8,8", CONCAT (onnx_encode_node ("MatMul", "flat,w", "a", ""),
                                  onnx_encode_node ("MatMul", "flat,u", "embedding", ""), onnx_encode_output ("a"),
                                  onnx_encode_output ("embedding"), onnx_encode_output ("flat")));
  expect_prediction ("bright.pgm", 0, BRIGHT_PROBABILITY);
}

static void
test_ambiguous_output_is_rejected (void)
{
  write_model ("N,1,8,8",
               CONCAT (onnx_encode_node ("MatMul", "flat,w", "a", ""), onnx_encode_node ("MatMul", "flat,u", "b", ""),
                       onnx_encode_output ("a"), onnx_encode_output ("b")));
  write_dataset ();
  expect_failure ("predict net.onnx bright.pgm", 1, "failed-precondition", "a, b. Choose one with --output");
  expect_failure ("eval net.onnx --data data", 1, "failed-precondition", "--output");
  expect_failure ("predict net.onnx bright.pgm --output c", 1, "not-found", "“c”");
  expect_prediction ("bright.pgm --output a", 0, BRIGHT_PROBABILITY);
  expect_prediction ("bright.pgm --output b", 3, exp (7.2) / (exp (7.2) + 3));
}

static void
test_squeezed_output (void)
{
  static const char *const input_shapes[] = { "1,1,8,8", "N,C,8,8" };

  write_dataset ();
  for (size_t i = 0; i < G_N_ELEMENTS (input_shapes); i++)
    {
      write_model (input_shapes[i], CONCAT (onnx_encode_node ("Squeeze", "pooled", "row", ""),
                                            onnx_encode_node ("MatMul", "row,w", "z", ""),
                                            onnx_encode_node ("Add", "zeros,z", "y", ""), onnx_encode_output ("y")));
      expect_prediction ("bright.pgm", 0, BRIGHT_PROBABILITY);

      g_autoptr (json_t) trained =
          program_run_json ("train net.onnx --data data --preprocessing 0to1 --steps 200 --rate 0.1");
      expect_member (json_array_get (trained, json_array_size (trained) - 1), "test_accuracy", "1.0");
    }
}

static void
test_binary_classifier (void)
{
  const double expected = 1 / (1 + exp (-3));

  write_dataset ();
  for (int has_sigmoid = 0; has_sigmoid < 2; has_sigmoid++)
    {
      write_model ("N,1,8,8", CONCAT (onnx_encode_node ("Gemm", "flat,v,bias", "z", ""),
                                      onnx_encode_node (has_sigmoid ? "Sigmoid" : "Identity", "z", "y", ""),
                                      onnx_encode_output ("y")));
      expect_prediction ("bright.pgm", 1, expected);
      expect_prediction ("dark.pgm", 0, expected);

      g_autoptr (json_t) evaluation = program_run_json ("eval net.onnx --data data --preprocessing 0to1");
      expect_member (evaluation, "0.confusion", "[[10,0],[0,10]]");
      g_assert_cmpfloat_with_epsilon (json_number_value (get_member (evaluation, "0.loss")), -log (expected), 0.005);

      g_autoptr (json_t) trained =
          program_run_json ("train net.onnx --data data --preprocessing 0to1 --steps 30 --rate 0.1");
      g_assert_cmpfloat (
          json_number_value (get_member (json_array_get (trained, json_array_size (trained) - 1), "test_loss")), <,
          0.02);
    }
}

static void
test_uint8_input (void)
{
  static constexpr int ONNX_UINT8 = 2;

  write_gray_image ("bright.pgm", BRIGHT);
  write_dataset ();
  onnx_write_model ("net.onnx", 13,
                    CONCAT (onnx_encode_input ("x", ONNX_UINT8, "N,8,8,1"),
                            onnx_encode_initializers ("w=float32[1,2]:[-0.01,0.01] b=float32:[1.28,-1.28]"),
                            onnx_encode_node ("Cast", "x", "real", "to=1"),
                            onnx_encode_node ("ReduceMean", "real", "mean", "axes=[1,2] keepdims=0"),
                            onnx_encode_node ("Gemm", "mean,w,b", "y", ""), onnx_encode_output ("y")));
  expect_prediction ("bright.pgm", 1, 1 / (1 + exp (-0.02 * (BRIGHT - 128))));

  g_autoptr (json_t) evaluation = program_run_json ("eval net.onnx --data data");
  expect_member (evaluation, "0.accuracy", "1.0");
}

/* The score of class 1 is the last value of a row minus the first. */
static void
test_signal_input (void)
{
  g_autoptr (GBytes) table = BYTES_OF ("a,b,c,label\n0.5,1,2.5,up\n3.5,1,0.5,down\n-1,0,1.5,up\n1.5,0,-1,down\n");

  write_temp_file ("table.csv", table);
  write_gray_image ("bright.pgm", BRIGHT);
  onnx_write_model ("net.onnx", 13,
                    CONCAT (onnx_encode_input ("x", ONNX_FLOAT, "N,1,3"),
                            onnx_encode_initializers ("k=float32[2,1,3]:[0,0,0,-1,0,1]"),
                            onnx_encode_node ("Conv", "x,k", "maps", ""), onnx_encode_node ("Flatten", "maps", "y", ""),
                            onnx_encode_output ("y")));

  g_autoptr (json_t) evaluation = program_run_json ("eval net.onnx --data table.csv");
  expect_member (evaluation, "0.confusion", "[[2,0],[0,2]]");
  expect_failure ("predict net.onnx bright.pgm", 1, "failed-precondition", "no image input");
}

/* As Custom Vision exports it: a ZipMap of the scores, and a lookup of the most probable label. */
static void
test_zip_map (void)
{
  GString *labels =
      encode_message (5, CONCAT (encode_string (1, "classlabels_strings"), encode_int (20, 8),
                                 encode_string (9, "cedar"), encode_string (9, "=1+1"), encode_string (9, "iris")));

  write_model (
      "N,1,8,8",
      CONCAT (onnx_encode_node ("MatMul", "flat,w", "z", ""), onnx_encode_node ("Softmax", "z", "p", ""),
              encode_message (1, CONCAT (encode_string (1, "p"), encode_string (2, "loss"), encode_string (4, "ZipMap"),
                                         encode_string (7, "ai.onnx.ml"), labels)),
              onnx_encode_initializers ("ids=int64:[7,8,9]"), onnx_encode_node ("ArgMax", "p", "index", "axis=1"),
              encode_message (1, CONCAT (encode_string (1, "ids"), encode_string (1, "index"),
                                         encode_string (2, "classLabel"), encode_string (4, "ArrayFeatureExtractor"),
                                         encode_string (7, "ai.onnx.ml"))),
              onnx_encode_output ("classLabel"), onnx_encode_output ("loss")));
  expect_prediction ("bright.pgm", 0, BRIGHT_PROBABILITY);
  expect_output ("predict net.onnx bright.pgm", "cedar");

  g_auto (ProgramResult) result = program_run ("predict net.onnx bright.pgm --top 2 --out result.csv");
  g_autofree char *csv = NULL;
  g_assert_cmpint (result.status, ==, 0);
  g_assert_true (g_file_get_contents (get_temp_path ("result.csv"), &csv, NULL, NULL));
  g_assert_cmpstr (csv, ==,
                   "file,index,label,probability,index_2,label_2,probability_2\r\n"
                   "\"bright.pgm\",0,\"cedar\",0.471776,1,\"'=1+1\",0.316241\r\n");
}

static void
test_predict_directory (void)
{
  g_autoptr (GBytes) invalid_image = BYTES_OF ("no image");

  write_model ("N,1,8,8", CONCAT (onnx_encode_node ("Gemm", "flat,v,bias", "y", ""), onnx_encode_output ("y")));
  write_dataset ();
  write_temp_file ("data/README", invalid_image);

  g_autoptr (json_t) output = program_run_json ("predict net.onnx data dark.pgm --top 1");
  g_assert_cmpuint (json_array_size (output), ==, 21);
  expect_member (output, "10.file", "'data/light/0.pgm'");
  expect_member (output, "10.predictions.0.label", "'1'");
  expect_member (output, "20.preprocessing.origin", "'default'");
  g_assert_cmpuint (json_array_size (get_member (output, "0.predictions")), ==, 1);

  write_temp_file ("data/dark/5.pgm", invalid_image);
  g_auto (ProgramResult) result = program_run ("predict net.onnx data");
  g_assert_cmpint (result.status, ==, 1);
  g_assert_nonnull (strstr (result.stdout_text, "data/light/9.pgm"));
  g_assert_nonnull (strstr (result.stderr_text, "data/dark/5.pgm"));
  g_assert_nonnull (strstr (result.stderr_text, "1 of 20 images"));
  expect_failure ("predict net.onnx data --top 0", 2, "invalid-argument", "--top");
  expect_failure ("predict net.onnx data --out dark.pgm", 2, "invalid-argument", ".csv");
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/signature/logits-within-unit-interval", test_logits_within_unit_interval);
  g_test_add_func ("/signature/averaged-probabilities", test_averaged_probabilities);
  g_test_add_func ("/signature/embedding-is-not-the-output", test_embedding_is_not_the_output);
  g_test_add_func ("/signature/ambiguous-output-is-rejected", test_ambiguous_output_is_rejected);
  g_test_add_func ("/signature/squeezed-output", test_squeezed_output);
  g_test_add_func ("/signature/binary-classifier", test_binary_classifier);
  g_test_add_func ("/signature/uint8-input", test_uint8_input);
  g_test_add_func ("/signature/signal-input", test_signal_input);
  g_test_add_func ("/signature/zip-map", test_zip_map);
  g_test_add_func ("/signature/predict-directory", test_predict_directory);
  return g_test_run ();
}
