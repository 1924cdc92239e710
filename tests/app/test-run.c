/* Tests tensorwalk run. */
#include "engine/datasets/dataset.h"
#include "engine/io/file.h"
#include "engine/io/npy.h"
#include "tests/app/program.h"
#include "tests/support/expect.h"

#include <gdk-pixbuf/gdk-pixbuf.h>
#include <string.h>

/* y = W·x, and a node that adds one to W. */
static void
write_linear_model (void)
{
  write_document ("line.json", "{'name': 'x', 'type': 'Placeholder'},"
                               "{'name': 'W', 'type': 'Variable', 'attrs': {'dtype': 'float32', 'shape': []}},"
                               "{'name': 'one', 'type': 'Const', 'attrs': {'value': 1.0}},"
                               "{'name': 'set', 'type': 'Assign', 'inputs': ['W', 'one']},"
                               "{'name': 'grow', 'type': 'AssignAdd', 'inputs': ['W', 'one']},"
                               "{'name': 'start', 'type': 'NoOp', 'after': ['set']},"
                               "{'name': 'y', 'type': 'Mul', 'inputs': ['W', 'x']}");
}

static void
write_array (const char *name, const char *values, TwDType dtype)
{
  g_autoptr (TwTensor) tensor = parse_tensor_literal (values, dtype);
  g_autoptr (GBytes) bytes = tw_npy_serialize (tensor, NULL);

  write_temp_file (name, bytes);
}

static void
test_session (void)
{
  write_linear_model ();

  g_autoptr (json_t) runs = program_run_json ("run line.json --fetch start --then --fetch grow"
                                              " --then --grad y,W --feed x=[3,0.1] --fetch y:0 --grad y,x");
  g_assert_cmpuint (json_array_size (runs), ==, 3);
  expect_member (runs, "0", "{'results': [{'name': 'start'}]}");
  expect_member (runs, "1.results.0.values", "[2.0]");
  expect_member (runs, "2.results.0", "{'name': 'y:0', 'dtype': 'float32', 'shape': [2], 'values': [6.0, 0.2]}");
  expect_member (runs, "2.results.1.values", "[3.1]");
  expect_member (runs, "2.results.2.values", "[2.0, 2.0]");
  expect_output ("run line.json --fetch start --then --feed x=4",
                 "start ran.\none  float32 ()  1.0\ny  float32 ()  4.0\n");
}

static void
test_failures (void)
{
  write_linear_model ();
  expect_failure ("run line.json --fetch start --feed x=1 --then --fetch y", 1, "invalid-argument", "placeholder x");
  expect_failure ("run line.json --fetch z", 1, "not-found", "z");
  expect_failure ("run line.json --feed x=[1, --fetch x", 1, "invalid-argument", "x cannot be fed");
  expect_failure ("run line.json --feed x=@none.npy --fetch x", 1, "not-found", "none.npy");
  expect_failure ("run line.json --feed start=1", 1, "invalid-argument", "start has no value");
  expect_failure ("run line.json --grad x,W", 1, "invalid-argument", "No gradient flows from x to W");
  expect_failure ("run line.json --feed x", 2, "invalid-argument", "NAME=VALUE");
  expect_failure ("run line.json --grad y", 2, "invalid-argument", "--grad");
  expect_failure ("run line.json --timeout -1", 2, "invalid-argument", "--timeout");

  /* The session ends at the first run that fails. */
  g_auto (ProgramResult) result = program_run ("run line.json --fetch W --then --fetch one --json");
  g_autoptr (json_t) error_object = json_loads (result.stdout_text, 0, NULL);
  expect_member (error_object, "error.code", "'failed-precondition'");
  expect_member (error_object, "error.node", "'W'");

  write_document ("broken.json", "{'name': 'x', 'type': 'Const', 'attrs': {'value': 1}},"
                                 "{'name': 'y', 'type': 'Teleport', 'inputs': ['x']}");
  expect_failure ("run broken.json", 1, "unimplemented", "Teleport");
  expect_output ("run broken.json --fetch x", "x  int32 ()  1\n");
}

static void
test_feed_types (void)
{
  write_document ("types.json", "{'name': 'real', 'type': 'Placeholder'},"
                                "{'name': 'byte', 'type': 'Placeholder', 'attrs': {'dtype': 'int8'}, 'feed': [7]}");
  write_array ("doubles.npy", "[[0.1, 2]]", TW_FLOAT64);
  write_array ("small.npy", "[-3, 100]", TW_INT64);
  write_array ("large.npy", "[200]", TW_UINT8);

  g_autoptr (json_t) runs = program_run_json ("run types.json --feed real=@doubles.npy --feed byte=@small.npy"
                                              " --then --feed 'real=[\"NaN\", \"-Infinity\"]'");
  expect_member (runs, "0.results",
                 "[{'name': 'real', 'dtype': 'float32', 'shape': [1, 2], 'values': [0.1, 2.0]},"
                 " {'name': 'byte', 'dtype': 'int8', 'shape': [2], 'values': [-3, 100]}]");
  expect_member (runs, "1.results.0.values", "['NaN', '-Infinity']");
  expect_member (runs, "1.results.1.values", "[7]"); /* the feed stored in the document */
  expect_failure ("run types.json --feed byte=@large.npy --fetch byte", 1, "invalid-argument", "200");
  expect_failure ("run types.json --feed byte=@doubles.npy --fetch byte", 1, "invalid-argument", "0.1");
  expect_failure ("run types.json --feed byte=1.5 --fetch byte", 1, "invalid-argument", "1.5");
}

static void
test_save (void)
{
  write_linear_model ();
  expect_output ("run line.json --fetch start --then --feed x=[2,3] --fetch y --fetch one:0 --save 结果.npz", "y ");

  g_autoptr (GBytes) bytes = tw_file_read (get_temp_path ("结果.npz"), NULL);
  g_autoptr (GHashTable) arrays = tw_npz_parse (bytes, "saved", NULL);
  g_assert_cmpuint (g_hash_table_size (arrays), ==, 2);
  expect_tensor (g_hash_table_lookup (arrays, "y"), "[2, 3]");
  expect_tensor (g_hash_table_lookup (arrays, "one:0"), "1");
}

static void
test_placement (void)
{
  write_document ("placed.json", "{'name': 'x', 'type': 'Const', 'attrs': {'value': 1.0}},"
                                 "{'name': 'y', 'type': 'Neg', 'inputs': ['x'], 'device': '/gpu:7'}");
  expect_failure ("run placed.json --device /cpu:0", 1, "invalid-argument", "/gpu:7");

  g_autoptr (json_t) runs = program_run_json ("run placed.json --soft-placement --log-placement");
  expect_member (runs, "0.placement",
                 "[{'node': 'x', 'op': 'Const', 'device': '/cpu:0'}, {'node': 'y', 'op': 'Neg', 'device': '/cpu:0'}]");
}

static void
test_deadlock (void)
{
  write_document ("queue.json", "{'name': 'q', 'type': 'FIFOQueueV2', 'attrs': {'component_types': ['float32']}},"
                                "{'name': 'x', 'type': 'Const', 'attrs': {'value': 1.0}},"
                                "{'name': 'put', 'type': 'QueueEnqueueV2', 'inputs': ['q', 'x']},"
                                "{'name': 'take', 'type': 'QueueDequeueV2', 'inputs': ['q']}");
  expect_failure ("run queue.json --fetch put --then --fetch take --then --fetch take", 1, "failed-precondition",
                  "take");
}

static void
test_timeout (void)
{
  write_document ("slow.json", "{'name': 'sizes', 'type': 'Const', 'attrs': {'value': [2000, 2000]}},"
                               "{'name': 'noise', 'type': 'RandomStandardNormal', 'inputs': ['sizes']},"
                               "{'name': 'square', 'type': 'MatMul', 'inputs': ['noise', 'noise']}");
  expect_failure ("run slow.json --timeout 0.001", 1, "deadline-exceeded", "");
}

/* Writes a bundled digit, dark on white and scaled by 4. Returns its label. */
static int
write_digit (const char *name)
{
  g_autoptr (TwDataset) digits = tw_dataset_new_digits (NULL);
  const uint8_t *const pixels = digits->test.images->data;
  g_autoptr (GdkPixbuf) small = gdk_pixbuf_new (GDK_COLORSPACE_RGB, FALSE, 8, 28, 28);

  for (int i = 0; i < 28 * 28; i++)
    memset (gdk_pixbuf_get_pixels (small) + i / 28 * gdk_pixbuf_get_rowstride (small) + i % 28 * 3, 255 - pixels[i], 3);

  g_autoptr (GdkPixbuf) large = gdk_pixbuf_scale_simple (small, 112, 112, GDK_INTERP_BILINEAR);
  g_assert_true (gdk_pixbuf_save (large, get_temp_path (name), "png", NULL, NULL));
  return tw_samples_get_label (&digits->test, 0);
}

static void
test_image (void)
{
  const int label = write_digit ("digit.png");
  g_auto (ProgramResult) result = program_run ("run lenet --feed input=@digit.png --json");
  g_autoptr (json_t) output = json_loads (result.stdout_text, 0, NULL);

  expect_member (output, "results.0.name", "'output'");
  expect_member (output, "results.0.shape", "[1, 10]");
  g_assert_cmpfloat (json_number_value (json_array_get (get_member (output, "results.0.values"), label)), >, 0.9);
  g_assert_nonnull (strstr (result.stderr_text, "The image was inverted (light and dark swapped)."));
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/run/session", test_session);
  g_test_add_func ("/run/failures", test_failures);
  g_test_add_func ("/run/feed-types", test_feed_types);
  g_test_add_func ("/run/save", test_save);
  g_test_add_func ("/run/placement", test_placement);
  g_test_add_func ("/run/deadlock", test_deadlock);
  g_test_add_func ("/run/timeout", test_timeout);
  g_test_add_func ("/run/image", test_image);
  return g_test_run ();
}
