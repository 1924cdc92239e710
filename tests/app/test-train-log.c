/* Tests tensorwalk train --logdir and its event files. */
#include "engine/interop/model-import.h"
#include "engine/interop/tensorflow/event-writer.h"
#include "engine/io/file.h"
#include "engine/io/image.h"
#include "engine/model/model.h"
#include "engine/training/feature-map-grid.h"
#include "tests/app/program.h"
#include "tests/support/events.h"

#include <math.h>
#include <string.h>

/* A network with feature maps, whose dropout consumes random numbers in each step. */
static void
write_network (void)
{
  write_document ("net.json", "{'name': 'input', 'type': 'input'},"
                              "{'name': 'pool', 'type': 'max-pool', 'attrs': {'size': 4}, 'inputs': ['input']},"
                              "{'name': 'drop', 'type': 'dropout', 'attrs': {'rate': 0.2}, 'inputs': ['pool']},"
                              "{'name': 'scores', 'type': 'dense', 'inputs': ['drop']},"
                              "{'name': 'output', 'type': 'softmax', 'inputs': ['scores']}");
}

static GBytes *
find_last_event (const GPtrArray *events, const char *tag)
{
  g_autoptr (GPtrArray) found = events_filter_by_tag (events, tag);

  g_assert_cmpuint (found->len, >, 0);
  return found->pdata[found->len - 1];
}

static void
expect_scalars (const GPtrArray *events, const json_t *lines)
{
  g_autoptr (GPtrArray) losses = events_filter_by_tag (events, "train/loss");
  double sum = 0;

  g_assert_cmpuint (losses->len, ==, 130);
  for (guint i = 0; i < losses->len; i++)
    {
      g_assert_cmpint (event_get_integer (losses->pdata[i], EVENT_STEP), ==, i + 1);
      sum += i >= 126 ? event_get_real (losses->pdata[i], EVENT_SCALAR) : 0;
    }
  g_assert_cmpfloat_with_epsilon (sum / 4, json_number_value (get_member (lines, "2.loss")), 1e-6);
  expect_event_steps (events, "test/accuracy", "63 126 130");
  g_assert_cmpfloat (event_get_real (find_last_event (events, "test/accuracy"), EVENT_SCALAR), ==,
                     (float) json_number_value (get_member (lines, "2.test_accuracy")));
  g_assert_cmpfloat (event_get_real (find_last_event (events, "train/learning_rate"), EVENT_SCALAR), ==, 0.001F);
}

static void
test_all_summary_types (void)
{
  write_network ();

  g_autoptr (json_t) lines = program_run_json ("train net.json --steps 130 --logdir runs/日志 --out logged.twalk");
  g_autoptr (GPtrArray) events = events_read (get_temp_path ("runs/日志"));
  g_autoptr (GBytes) version = event_find_field (events->pdata[0], "3");
  g_assert_cmpmem (g_bytes_get_data (version, NULL), g_bytes_get_size (version), "brain.Event:2", 13);
  expect_scalars (events, lines);
  expect_event_steps (events, "weights/scores/kernel", "0 100 130");
  expect_event_steps (events, "gradients/scores/bias", "100 130");
  expect_event_steps (events, "maps/pool", "0 100 130");

  g_autoptr (TwModel) model = tw_model_open (get_temp_path ("logged.twalk"), NULL);
  const TwTensor *const kernel = g_hash_table_lookup (model->variables, "scores/kernel");
  double sum = 0;
  for (int64_t i = 0; i < kernel->size; i++)
    sum += tw_tensor_get_real (kernel, i);
  g_assert_cmpfloat (event_get_real (find_last_event (events, "weights/scores/kernel"), EVENT_HISTOGRAM ".4"), ==, sum);

  g_autoptr (GBytes) png = event_find_field (find_last_event (events, "maps/pool"), EVENT_IMAGE ".4");
  g_autoptr (TwTensor) image = tw_image_parse (png, "maps", NULL);
  g_assert_true (g_str_equal (tw_shape_format (&image->shape).text, tw_shape_format (&TW_SHAPE (7, 7, 3)).text));
  g_assert_cmpfloat (tw_tensor_get_real (image, 0), ==, 255); /* a digit leaves the corner empty */
  g_assert_nonnull (memchr (image->data, 0x1a, image->size));

  /* Logging does not change the training result. */
  expect_output ("train net.json --steps 130 --out plain.twalk", "step 130:");
  g_autoptr (GBytes) logged = tw_file_read (get_temp_path ("logged.twalk"), NULL);
  g_autoptr (GBytes) unlogged = tw_file_read (get_temp_path ("plain.twalk"), NULL);
  g_assert_true (g_bytes_equal (logged, unlogged));
}

/* TensorBoard discards all events from the step of a START event on, so START must have the first new step, and
 * precede the graph. */
static void
test_resume (void)
{
  write_network ();
  expect_output ("train net.json --steps 2 --logdir log --out net.twalk", "step 2:");

  g_autoptr (GPtrArray) previous_events = events_read (get_temp_path ("log"));
  expect_output ("train net.twalk --resume --steps 2 --logdir log", "step 4:");

  g_autoptr (GPtrArray) events = events_read (get_temp_path ("log"));
  expect_event_steps (events, "train/loss", "1 2 3 4");
  expect_event_steps (events, "weights/scores/bias", "0 2 4");
  g_assert_cmpint (event_get_integer (events->pdata[previous_events->len + 1], "7.1"), ==, 1);
  g_assert_cmpint (event_get_integer (events->pdata[previous_events->len + 1], EVENT_STEP), ==, 3);

  g_autoptr (GBytes) first_node = event_find_field (events->pdata[previous_events->len + 2], EVENT_GRAPH ".1.1");
  g_assert_cmpmem (g_bytes_get_data (first_node, NULL), g_bytes_get_size (first_node), "input", 5);
}

static void
test_invalid_log_directory (void)
{
  g_autoptr (TwEventFile) other = tw_event_file_new (get_temp_path ("taken"), 0, NULL);

  write_network ();
  /* These would time out if --logdir were validated only after training. */
  expect_failure ("train net.json --epochs 1000000 --logdir net.json/log", 1, "invalid-argument",
                  "net.json/log: The log cannot be written");
  expect_failure ("train net.json --epochs 1000000 --logdir taken", 1, "failed-precondition", "Another training");
}

static void
add_histogram (TwEventFile *file, const char *tag, const double *values, int count)
{
  g_autoptr (TwTensor) tensor = tw_tensor_new (TW_FLOAT64, TW_SHAPE (count), NULL);

  memcpy (tensor->data, values, tw_tensor_bytes (tensor));
  tw_event_file_add_histogram (file, 1, tag, tensor);
}

static void
expect_reals (GBytes *event, const char *path, const double *values, size_t count)
{
  g_autoptr (GBytes) field = event_find_field (event, path);
  const double *const actual = g_bytes_get_data (field, NULL);

  g_assert_cmpuint (g_bytes_get_size (field), ==, count * sizeof (double));
  for (size_t i = 0; i < count; i++)
    g_assert_cmpfloat (actual[i], ==, values[i]);
}

static void
test_histograms (void)
{
  g_autoptr (TwEventFile) file = tw_event_file_new (get_temp_path ("log"), 0, NULL);
  double limits[30];

  add_histogram (file, "spread", (const double[]) { 0, 0.5, NAN, 7.5, 30, -INFINITY }, 6);
  add_histogram (file, "flat", (const double[]) { 2, 2, INFINITY }, 3);
  add_histogram (file, "none", (const double[]) { NAN }, 1);
  tw_event_file_flush (file);

  g_autoptr (GPtrArray) events = events_read (get_temp_path ("log"));
  GBytes *const spread = find_last_event (events, "spread");
  for (int i = 0; i < 30; i++)
    limits[i] = i + 1;
  g_assert_cmpfloat (event_get_real (spread, EVENT_HISTOGRAM ".1"), ==, 0);
  g_assert_cmpfloat (event_get_real (spread, EVENT_HISTOGRAM ".2"), ==, 30);
  g_assert_cmpfloat (event_get_real (spread, EVENT_HISTOGRAM ".3"), ==, 4);
  g_assert_cmpfloat (event_get_real (spread, EVENT_HISTOGRAM ".5"), ==, 956.5);
  expect_reals (spread, EVENT_HISTOGRAM ".6", limits, 30);
  expect_reals (spread, EVENT_HISTOGRAM ".7", (const double[30]) { [0] = 2, [7] = 1, [29] = 1 }, 30);
  expect_reals (find_last_event (events, "flat"), EVENT_HISTOGRAM ".6", (const double[]) { 2 }, 1);
  expect_reals (find_last_event (events, "flat"), EVENT_HISTOGRAM ".7", (const double[]) { 2 }, 1);
  expect_event_steps (events, "none", "");
}

/* Two channels of 1 × 2 elements. The second sample does not affect the color scale. */
static void
test_feature_map_grid (void)
{
  static const float elements[] = { 4, -4, 0, NAN, 99, 99, 99, 99 };
  static const uint8_t pixels[] = { 0x1a, 0x5a, 0xa3, 255,  255,  255,  0xb0, 0xb0,
                                    0xb0, 0xa8, 0x18, 0x2b, 0xe0, 0x14, 0xd2 };
  g_autoptr (TwTensor) feature_maps = tw_tensor_new (TW_FLOAT32, TW_SHAPE (2, 1, 2, 2), NULL);
  g_autoptr (TwTensor) large = tw_tensor_new_zeros (TW_FLOAT32, TW_SHAPE (1, 65, 3, 70), NULL);

  memcpy (feature_maps->data, elements, sizeof elements);

  g_autoptr (TwTensor) grid = tw_feature_map_grid_new (feature_maps, NULL);
  g_autoptr (TwTensor) downsampled = tw_feature_map_grid_new (large, NULL);
  g_assert_cmpmem (grid->data, grid->size, pixels, sizeof pixels);
  g_assert_cmpint (downsampled->shape.dims[0], ==, 8 * 33 + 7);
  g_assert_cmpint (downsampled->shape.dims[1], ==, 8 * 2 + 7);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/train-log/all-summary-types", test_all_summary_types);
  g_test_add_func ("/train-log/resume", test_resume);
  g_test_add_func ("/train-log/invalid-log-directory", test_invalid_log_directory);
  g_test_add_func ("/train-log/histograms", test_histograms);
  g_test_add_func ("/train-log/mosaic", test_feature_map_grid);
  return g_test_run ();
}
