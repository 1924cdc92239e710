/* Tests the commands that write images: maps, walk, and convert to an image format. */
#include "engine/io/file.h"
#include "engine/io/image.h"
#include "tests/app/program.h"

static GBytes *
read_temp_file (const char *name)
{
  GBytes *bytes = tw_file_read (get_temp_path (name), NULL);

  g_assert_nonnull (bytes);
  return bytes;
}

/* The SVG must be well-formed, and contain no script, link or injected element. */
static void
count_element (GMarkupParseContext *context, const char *name, const char **attributes, const char **values,
               gpointer count, GError **error)
{
  g_assert_false (g_strv_contains (TW_NAMES ("script", "a", "b"), name));
  *(int *) count += g_str_equal (name, "image");
}

static int
count_svg_images (const char *name)
{
  static const GMarkupParser parser = { count_element };
  g_autoptr (GBytes) bytes = read_temp_file (name);
  int count = 0;
  g_autoptr (GMarkupParseContext) context = g_markup_parse_context_new (&parser, 0, &count, NULL);

  g_assert_true (
      g_markup_parse_context_parse (context, g_bytes_get_data (bytes, NULL), (gssize) g_bytes_get_size (bytes), NULL));
  g_assert_true (g_markup_parse_context_end_parse (context, NULL));
  return count;
}

static void
expect_file_type (const char *name, TwFileType expected_type)
{
  g_autoptr (GBytes) bytes = read_temp_file (name);

  g_assert_cmpint (tw_file_identify (bytes), ==, expected_type);
}

/* Only negative values and the legends are red. */
static int64_t
count_red_pixels (const char *name)
{
  g_autoptr (TwTensor) image = tw_image_read (get_temp_path (name), NULL);
  int64_t count = 0;

  g_assert_cmpint (image->shape.dims[1], >, 600);
  for (int64_t i = 0; i < image->size; i += image->shape.dims[2])
    count += tw_tensor_get_real (image, i) > tw_tensor_get_real (image, i + 2) + 60;
  return count;
}

static guint
count_files (const char *name)
{
  g_autoptr (GDir) directory = g_dir_open (get_temp_path (name), 0, NULL);
  guint count = 0;

  while (g_dir_read_name (directory) != NULL)
    count++;
  return count;
}

static void
test_maps (void)
{
  const char *const names[] = { "conv1", "relu1", "pool1", "conv2", "relu2", "pool2" };
  g_autoptr (json_t) output = program_run_json ("maps lenet --out new/maps");

  expect_member (output, "0.prediction.index", "7");
  expect_member (output, "0.prediction.label", "'7'");
  g_assert_cmpfloat (json_number_value (get_member (output, "0.prediction.probability")), >, 0.9);
  expect_member (output, "0.maps.0", "{'name': 'conv1', 'shape': [1, 28, 28, 6], 'file': 'new/maps/01-conv1.png'}");
  expect_member (output, "0.maps.5.shape", "[1, 5, 5, 16]");
  g_assert_cmpuint (json_array_size (get_member (output, "0.maps")), ==, G_N_ELEMENTS (names));
  for (size_t i = 0; i < G_N_ELEMENTS (names); i++)
    {
      const json_t *const map = json_array_get (get_member (output, "0.maps"), i);

      g_assert_cmpstr (json_string_value (get_member (map, "name")), ==, names[i]);
      expect_file_type (json_string_value (get_member (map, "file")), TW_FILE_TYPE_PNG);
    }
  g_assert_cmpuint (count_files ("new/maps"), ==, G_N_ELEMENTS (names) + 1);
  g_assert_cmpint (count_red_pixels ("new/maps/overview.png"), >, 0);
  /* After ReLU, only the legend is red. */
  g_assert_cmpint (count_red_pixels ("new/maps/01-conv1.png"), >, 2 * count_red_pixels ("new/maps/02-relu1.png"));
}

static void
write_small_network (const char *name)
{
  g_autofree char *nodes = g_strdup_printf (
      "{'name': 'input', 'type': 'Placeholder', 'attrs': {'dtype': 'float32', 'shape': [-1, 8, 8, 1]}},"
      "{'name': '%s', 'type': 'Relu', 'inputs': ['input']}",
      name);

  write_document ("small.json", nodes);
}

static void
test_maps_formats (void)
{
  write_small_network ("relu");
  expect_output ("maps small.json --out . --format svg", "01-relu.svg");
  g_assert_cmpint (count_svg_images ("01-relu.svg"), >, 0);
  expect_output ("maps small.json --out . --format pdf", "01-relu.pdf");
  expect_file_type ("01-relu.pdf", TW_FILE_TYPE_PDF);
  expect_file_type ("overview.png", TW_FILE_TYPE_PNG);
}

static void
test_names_are_escaped (void)
{
  write_small_network ("../../<script>&<b>卷积%s");

  g_autoptr (json_t) output = program_run_json ("maps small.json --out deep/er/out --format svg");
  expect_member (output, "0.maps.0.name", "'../../<script>&<b>卷积%s'");
  expect_member (output, "0.maps.0.file", "'deep/er/out/01--------script---b-卷积-s.svg'");
  g_assert_cmpint (count_svg_images (json_string_value (get_member (output, "0.maps.0.file"))), >, 0);
  g_assert_cmpuint (count_files ("deep"), ==, 1);
  g_assert_cmpuint (count_files ("deep/er"), ==, 1);
  g_assert_cmpuint (count_files ("deep/er/out"), ==, 2);
}

static void
test_maps_failures (void)
{
  g_autoptr (GBytes) truncated_image = BYTES_OF ("\x89PNG\r\n\x1a\n\0\0\0\rIHDR");
  g_autoptr (GBytes) truncated_model = BYTES_OF ("PK\3\4\24\0\0\0");

  write_temp_file ("half.png", truncated_image);
  write_temp_file ("half.twalk", truncated_model);
  expect_failure ("maps lenet absent.png --out out", 1, "not-found", "absent.png");
  expect_failure ("maps absent.twalk --out out", 1, "not-found", "absent.twalk");
  expect_failure ("maps lenet half.png --out out", 1, "data-loss", "half.png");
  expect_failure ("maps half.twalk --out out", 1, "data-loss", "half.twalk");
  expect_failure ("maps queue --out out", 1, "failed-precondition", "no image input");
  expect_failure ("maps lenet", 2, "invalid-argument", "--out");
  expect_failure ("maps lenet --out out --format gif", 2, "invalid-argument", "--format");
  g_assert_false (g_file_test (get_temp_path ("out"), G_FILE_TEST_EXISTS));
}

static void
test_convert (void)
{
  g_autoptr (json_t) output = program_run_json ("convert lenet lenet.PNG");

  expect_member (output, "0", "{'file': 'lenet.PNG'}");
  g_assert_cmpint (count_red_pixels ("lenet.PNG"), >, 0); /* its legends */
  expect_output ("convert lenet lenet.pdf", "");
  expect_file_type ("lenet.pdf", TW_FILE_TYPE_PDF);

  write_small_network ("<script>&<b>");
  expect_output ("convert small.json small.svg", "");
  g_assert_cmpint (count_svg_images ("small.svg"), ==, 0);
}

/* The page of a long network is scaled down to the maximum PDF page size. */
static void
test_wide_page (void)
{
  write_document ("wide.json", "{'id': 1, 'name': 'near', 'type': 'input', 'position': [0, 0]},"
                               "{'id': 2, 'name': 'far', 'type': 'input', 'position': [50000, 0]}");
  expect_output ("convert wide.json wide.pdf", "");

  g_autoptr (GBytes) bytes = read_temp_file ("wide.pdf");
  g_autofree char *text = g_utf8_make_valid (g_bytes_get_data (bytes, NULL), (gssize) g_bytes_get_size (bytes));
  g_assert_nonnull (strstr (text, "/MediaBox [ 0 0 14400 "));
}

static void
test_walk (void)
{
  g_autoptr (json_t) pass = program_run_json ("walk toolbox --out pass.pdf");
  g_autoptr (json_t) inside = program_run_json ("walk lenet --inside classifier --out inside.pdf");
  g_autoptr (json_t) step = program_run_json ("walk by-hand --training --out step.PDF");

  expect_member (pass, "0", "{'file': 'pass.pdf', 'pages': 8}");
  expect_member (inside, "0.pages", "6");
  expect_member (step, "0.pages", "15");
  expect_file_type ("pass.pdf", TW_FILE_TYPE_PDF);

  expect_failure ("walk lenet --out pass.png", 2, "invalid-argument", "--out");
  expect_failure ("walk lenet --inside nothing --out none.pdf", 1, "not-found", "nothing");
  expect_failure ("walk queue --out none.pdf", 1, "failed-precondition", "dequeue is blocked");
  expect_failure ("walk lesson-2 --out none.pdf", 1, "invalid-argument", "celsius");
  g_assert_false (g_file_test (get_temp_path ("none.pdf"), G_FILE_TEST_EXISTS));
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/image-export/maps", test_maps);
  g_test_add_func ("/image-export/maps-formats", test_maps_formats);
  g_test_add_func ("/image-export/names-are-escaped", test_names_are_escaped);
  g_test_add_func ("/image-export/maps-failures", test_maps_failures);
  g_test_add_func ("/image-export/convert", test_convert);
  g_test_add_func ("/image-export/wide-page", test_wide_page);
  g_test_add_func ("/image-export/walk", test_walk);
  return g_test_run ();
}
