/* How eval and train pair a dataset with a model: splits, classes, preprocessing, resolution and the label column. */
#include "engine/interop/model-import.h"
#include "engine/model/model.h"
#include "tests/app/program.h"
#include "tests/support/labeled-images.h"

#include <glib/gstdio.h>
#include <string.h>

static const char *const string_order[] = { "0", "1", "10", "11", "2", "3", "4", "5", "6", "7", "8", "9" };
static const char *const one_based_names[] = { "1", "2", "3", "4", "5", "6", "7", "8", "9", "10", "11", "12" };

static void
expect_result (const char *arguments, const char *path, const char *expected)
{
  g_autoptr (json_t) lines = program_run_json (arguments);

  expect_member (lines, path, expected);
}

static double
get_result (const char *arguments, const char *path)
{
  g_autoptr (json_t) lines = program_run_json (arguments);

  return json_number_value (get_member (lines, path));
}

static void
expect_setting (const char *name, const char *path, const char *expected)
{
  g_autoptr (TwModel) model = tw_model_open (get_temp_path (name), NULL);

  expect_member (model->document->settings, path, expected);
}

/* The labels are random, so an accuracy near 1 would mean that training samples are tested. */
static void
test_training_samples_are_not_tested (void)
{
  write_noise_images ("noise", 0, 200);
  write_noise_images ("other", 1000, 50);
  expect_output ("train auto --data noise --epochs 60 --out noise.twalk", "");

  const double test_count = get_result ("eval noise.twalk", "0.count");
  g_assert_cmpfloat_with_epsilon (test_count, 40, 15);
  g_assert_cmpfloat (get_result ("eval noise.twalk", "0.accuracy"), <, 0.75);
  expect_result ("eval noise.twalk", "0.split", "'test'");
  expect_output ("eval noise.twalk", "/noise");
  expect_result ("eval noise.twalk --data other", "0.split", "'all'");
  expect_result ("eval noise.twalk --data other", "0.classes.1.count", "25");

  g_assert_cmpint (g_rename (get_temp_path ("noise"), get_temp_path ("moved")), ==, 0);
  g_assert_cmpfloat (get_result ("eval noise.twalk --data moved", "0.count"), ==, test_count);
  write_noise_images ("moved", 200, 1);
  g_assert_cmpfloat (get_result ("train noise.twalk --resume --data moved --seed 5 --steps 1", "0.test_accuracy"), <,
                     0.75);
}

static void
test_class_order (void)
{
  g_autoptr (GBytes) names = BYTES_OF ("0\n1\n10\n11\n2\n3\n4\n5\n6\n7\n8\n9\n");

  write_argmax_model ();
  write_argmax_images ("strings", string_order, true);
  write_argmax_images ("numbers", one_based_names, true);
  write_argmax_images ("unclear", string_order, false);
  write_temp_file ("order.list", names);
  expect_result ("eval argmax.onnx --data strings", "0.accuracy", "1.0");
  expect_result ("eval argmax.onnx --data numbers", "0.accuracy", "1.0");
  expect_result ("eval argmax.onnx --data numbers", "0.classes.0",
                 "{'label': '1', 'count': 3, 'precision': 1.0, 'recall': 1.0}");
  expect_failure ("eval argmax.onnx --data unclear", 1, "failed-precondition", "--classes");
  expect_result ("eval argmax.onnx --data unclear --classes order.list", "0.classes.2.label", "'10'");
  expect_result ("train argmax.onnx --resume --data strings --steps 1 --out argmax.twalk", "0.test_accuracy", "1.0");
  expect_setting ("argmax.twalk", "classes.2", "'10'");
}

static void
test_preprocessing_is_selected_by_data (void)
{
  write_brightness_model ();
  write_brightness_images ("lamps");

  g_autoptr (json_t) lines = program_run_json ("eval brightness.onnx --data lamps");
  expect_member (lines, "0.accuracy", "1.0");
  expect_member (lines, "0.preprocessing.preset", "'0to255'");
  expect_output ("eval brightness.onnx --data lamps", "0 to 255");
  expect_result ("eval brightness.onnx --data lamps --preprocessing 0to1", "0.accuracy", "0.5");
  expect_result ("train brightness.onnx --resume --data lamps --steps 1 --out lamps.twalk", "0.test_accuracy", "1.0");
  expect_setting ("lamps.twalk", "preprocessing.origin", "'data'");

  write_noise_images ("noise", 0, 40);
  expect_result ("eval brightness.onnx --data noise", "0.preprocessing.preset", "'0to1'");
}

static void
test_resolution_matches_model (void)
{
  write_contrast_model ();
  write_contrast_images ("stripes");
  expect_result ("eval contrast.onnx --data stripes --preprocessing 0to1", "0.accuracy", "1.0");
}

static void
test_digits_are_not_default_for_color (void)
{
  write_contrast_model ();
  expect_failure ("eval contrast.onnx", 1, "failed-precondition", "--data");
  expect_failure ("train contrast.onnx", 1, "failed-precondition", "--data");
  expect_result ("eval lenet", "0.data", "'digits'");
}

static void
test_label_column (void)
{
  write_passenger_table ("ship.csv");
  expect_failure ("train auto --data ship.csv", 1, "invalid-argument",
                  "“Survived”, “Pclass”, “Sex”. Choose one with --label");
  expect_failure ("train auto --data ship.csv --label Fare", 1, "not-found", "no column “Fare”");
  expect_output ("train auto --data ship.csv --label pclass --steps 1 --out ship.twalk", "");
  expect_setting ("ship.twalk", "classes", "['1', '2', '3']");

  g_auto (ProgramResult) result = program_run ("eval ship.twalk");
  g_assert_cmpint (result.status, ==, 0);
  g_assert_nonnull (strstr (result.stderr_text, "Label column: “Pclass”. Classes (3): 1, 2, 3"));

  write_noise_images ("noise", 0, 2);
  expect_failure ("train auto --data noise --label a", 1, "invalid-argument", "not a table");
}

static void
test_new_head_has_no_old_names (void)
{
  write_noise_images ("noise", 0, 4);
  write_document (
      "net.json",
      "{'name': 'x', 'type': 'input'}, {'name': 'y', 'type': 'dense', 'attrs': {'units': 2}, 'inputs': ['x']}");

  g_autoptr (TwModel) model = tw_model_open (get_temp_path ("net.json"), NULL);
  json_object_set_new (model->document->settings, "classes", json_pack ("[sss]", "tench", "goldfish", "shark"));
  g_assert_true (tw_model_save (model, get_temp_path ("net.json"), NULL));
  expect_result ("eval net.json --data noise", "0.classes.0.label", "'a'");
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/data/training-samples-are-not-tested", test_training_samples_are_not_tested);
  g_test_add_func ("/data/class-order", test_class_order);
  g_test_add_func ("/data/preprocessing-is-selected-by-data", test_preprocessing_is_selected_by_data);
  g_test_add_func ("/data/resolution-matches-model", test_resolution_matches_model);
  g_test_add_func ("/data/digits-are-not-default-for-color", test_digits_are_not_default_for_color);
  g_test_add_func ("/data/label-column", test_label_column);
  g_test_add_func ("/data/new-head-has-no-old-names", test_new_head_has_no_old_names);
  return g_test_run ();
}
