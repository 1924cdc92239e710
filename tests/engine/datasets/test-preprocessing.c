/* Conversion of an image to a network's input. */
#include "engine/datasets/dataset.h"
#include "engine/datasets/preprocessing.h"
#include "tests/support/expect.h"

#include <math.h>

#define DIGIT_INPUT TW_SHAPE (TW_UNKNOWN, 28, 28, 1)

static TwPreprocessing
parse_preprocessing (const char *text, GError **error)
{
  g_autoptr (json_t) json = tw_json_parse (text, strlen (text), NULL);
  TwPreprocessing preprocessing = TW_PREPROCESSING_DEFAULT;

  (void) tw_preprocessing_from_json (json, &preprocessing, error);
  return preprocessing;
}

static void
expect_input (const char *settings, const char *pixels, TwShape input, const char *expected,
              TwPreprocessingFlags adjusted)
{
  g_autoptr (GError) error = NULL;
  const TwPreprocessing preprocessing = parse_preprocessing (settings, &error);
  g_autoptr (TwTensor) image = parse_tensor_literal (pixels, TW_UINT8);
  TwPreprocessingFlags adjustments = TW_ADJUSTED_NONE;
  g_autoptr (TwTensor) batch = tw_preprocessing_apply (&preprocessing, image, &input, &adjustments, NULL);

  g_assert_no_error (error);
  expect_tensor (batch, expected);
  g_assert_cmpint (adjustments, ==, adjusted);
}

static void
test_resize_modes (void)
{
  expect_input ("{\"scale\": 1}", "[[[30], [60], [120]]]", TW_SHAPE (1, 1, 2), "[[[41, 98]]]", TW_ADJUSTED_RESIZED);
  expect_input ("{\"scale\": 1, \"fit\": \"crop\"}", "[[[30], [60], [120]]]", TW_SHAPE (1, 1, 1, 3),
                "[[[[60, 60, 60]]]]", TW_ADJUSTED_CROPPED);
  expect_input ("{\"scale\": 1}", "[[[255, 0, 0]]]", TW_SHAPE (TW_UNKNOWN, 4), "[[76, 76, 76, 76]]",
                TW_ADJUSTED_RESIZED | TW_ADJUSTED_GRAYSCALE);
  expect_input ("{\"invert\": \"always\"}", "[[[51], [255]]]", tw_shape_from_rank (4), "[[[[0.8], [0]]]]",
                TW_ADJUSTED_INVERTED);
  expect_input ("{\"channels\": \"BGR\", \"scale\": 2, \"mean\": [1, 2, 3], \"deviation\": [1, 2, 4]}",
                "[[[10, 20, 30]]]", TW_SHAPE (1, 3), "[[59, 19, 4.25]]", TW_ADJUSTED_NONE);
}

/* The expected values are those of Pillow's Image.resize(). */
static void
test_resize_matches_pillow (void)
{
  expect_input ("{\"scale\": 1}", "[[[0], [200]], [[100], [40]]]", TW_SHAPE (1, 3, 4),
                "[[[0, 50, 150, 200], [50, 68, 103, 120], [100, 85, 55, 40]]]", TW_ADJUSTED_RESIZED);
  expect_input ("{\"scale\": 1, \"interpolation\": \"bicubic\"}", "[[[0], [200]], [[100], [40]]]", TW_SHAPE (1, 3, 4),
                "[[[0, 38, 166, 230], [53, 65, 106, 127], [112, 91, 45, 23]]]", TW_ADJUSTED_RESIZED);
  expect_input ("{\"scale\": 1, \"fit\": \"crop\", \"crop_fraction\": 0.5}",
                "[[[0],[37],[74],[111],[148],[185]],"
                "[[222],[3],[40],[77],[114],[151]],"
                "[[188],[225],[6],[43],[80],[117]],"
                "[[154],[191],[228],[9],[46],[83]],"
                "[[120],[157],[194],[231],[12],[49]]]",
                TW_SHAPE (1, 2, 2), "[[[53, 71], [146, 48]]]", TW_ADJUSTED_RESIZED | TW_ADJUSTED_CROPPED);
}

static void
test_rejects_non_image_input (void)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (TwTensor) image = parse_tensor_literal ("[[[1]]]", TW_UINT8);

  g_assert_null (tw_preprocessing_apply (&TW_PREPROCESSING_DEFAULT, image, &TW_SHAPE (1, 10), NULL, &error));
  expect_error (&error, TW_ERROR_INVALID_ARGUMENT, "(1, 10) cannot take an image");
}

static void
test_json (void)
{
  const TwPreprocessing saved = {
    TW_RESIZE_CROP,           TW_CHANNELS_BGR,   TW_INVERT_AUTO, 1.0 / 255, { 1, 2, 3 }, { 4, 5, 6 }, 0.9,
    TW_INTERPOLATION_BICUBIC, TW_ORIGIN_METADATA
  };
  g_autoptr (GError) error = NULL;
  g_autoptr (json_t) json = tw_preprocessing_to_json (&saved);
  g_autofree char *text = tw_json_dump (json, 0);
  const TwPreprocessing parsed = parse_preprocessing (text, NULL);

  g_assert_true (parsed.resize_mode == saved.resize_mode && parsed.channels == saved.channels
                 && parsed.invert == saved.invert);
  g_assert_true (parsed.scale == saved.scale && parsed.mean[2] == 3 && parsed.stddev[1] == 5);
  g_assert_true (parsed.crop_fraction == 0.9 && parsed.interpolation == saved.interpolation
                 && parsed.origin == saved.origin);
  parse_preprocessing ("{\"crop_fraction\": 0}", &error);
  expect_error (&error, TW_ERROR_INVALID_ARGUMENT, "from 0.1 to 1");
  g_assert_cmpfloat (parse_preprocessing ("{\"mean\": 0.5}", NULL).mean[2], ==, 0.5);
  parse_preprocessing ("{\"fit\": \"zoom\"}", &error);
  expect_error (&error, TW_ERROR_INVALID_ARGUMENT, "stretch, crop, digit");
  parse_preprocessing ("{\"mean\": [1, 2]}", &error);
  expect_error (&error, TW_ERROR_INVALID_ARGUMENT, "list of three");
  parse_preprocessing ("{\"deviation\": 0}", &error);
  expect_error (&error, TW_ERROR_INVALID_ARGUMENT, "other than zero");
}

static void
test_mnist_digits_are_unchanged (void)
{
  g_autoptr (TwDataset) digits = tw_dataset_new_digits (NULL);

  for (int64_t i = 0; i < digits->test.count; i++)
    {
      g_autoptr (TwTensor) image = tw_samples_get_image (&digits->test, i);
      TwPreprocessingFlags adjustments = TW_ADJUSTED_CENTERED;
      g_autoptr (TwTensor) input =
          tw_preprocessing_apply (&TW_PREPROCESSING_DIGITS, image, &DIGIT_INPUT, &adjustments, NULL);
      float batch_values[784];

      tw_preprocessing_fill_batch (&TW_PREPROCESSING_DIGITS, digits->test.images, &i, 1, batch_values);
      g_assert_cmpmem (input->data, tw_tensor_bytes (input), batch_values, sizeof batch_values);
      g_assert_cmpfloat_with_epsilon (batch_values[406], tw_tensor_get_real (image, 406) / 255, 1e-7);
      g_assert_null (tw_preprocessing_flags_describe (adjustments));
    }
}

/* The digit three times as large, near a corner of dim paper that darkens to the right and has a speck on it. */
static TwTensor *
simulate_photograph (const TwTensor *digit)
{
  TwTensor *photo = tw_tensor_new (TW_UINT8, TW_SHAPE (200, 260, 1), NULL);

  for (int y = 0; y < 200; y++)
    for (int x = 0; x < 260; x++)
      {
        const bool on_digit = y >= 110 && y < 194 && x >= 10 && x < 94;
        const double ink = on_digit ? tw_tensor_get_real (digit, (y - 110) / 3 * 28 + (x - 10) / 3) / 255 : 0;
        const double speck = y / 2 == 10 && x / 2 == 100;

        ((uint8_t *) photo->data)[y * 260 + x] = (uint8_t) ((125 - x / 3.0 + (x * y) % 5) * (1 - 0.8 * (ink + speck)));
      }
  return photo;
}

static double
compute_cosine_similarity (const TwTensor *a, const TwTensor *b, int shift)
{
  double ab = 0;
  double aa = 0;
  double bb = 0;

  for (int i = 0; i < 784; i++)
    {
      ab += tw_tensor_get_real (a, (i + shift + 784) % 784) * tw_tensor_get_real (b, i);
      aa += pow (tw_tensor_get_real (a, i), 2);
      bb += pow (tw_tensor_get_real (b, i), 2);
    }
  return ab / sqrt (aa * bb);
}

/* A center of mass halfway between two pixels may round either way, so shape and position are checked separately. */
static void
expect_same_digit_centered (const TwTensor *input, const TwTensor *digit)
{
  double similarity = 0;
  double mass = 0;
  double y_moment = 0;
  double x_moment = 0;

  for (int y = -1; y <= 1; y++)
    for (int x = -1; x <= 1; x++)
      similarity = fmax (similarity, compute_cosine_similarity (input, digit, y * 28 + x));
  for (int y = 0; y < 28; y++)
    for (int x = 0; x < 28; x++)
      {
        mass += tw_tensor_get_real (input, y * 28 + x);
        y_moment += y * tw_tensor_get_real (input, y * 28 + x);
        x_moment += x * tw_tensor_get_real (input, y * 28 + x);
      }
  g_assert_cmpfloat (similarity, >, 0.98);
  g_assert_cmpfloat_with_epsilon (y_moment / mass, 14, 0.501);
  g_assert_cmpfloat_with_epsilon (x_moment / mass, 14, 0.501);
}

static void
test_photograph_is_normalized (void)
{
  g_autoptr (TwDataset) digits = tw_dataset_new_digits (NULL);

  for (int64_t i = 0; i < 8; i++)
    {
      g_autoptr (TwTensor) digit = tw_samples_get_image (&digits->test, i);
      g_autoptr (TwTensor) photo = simulate_photograph (digit);
      TwPreprocessingFlags adjustments = TW_ADJUSTED_NONE;
      g_autoptr (TwTensor) input =
          tw_preprocessing_apply (&TW_PREPROCESSING_DIGITS, photo, &DIGIT_INPUT, &adjustments, NULL);
      g_autofree char *description = tw_preprocessing_flags_describe (adjustments);

      g_assert_cmpint (adjustments, ==, TW_ADJUSTED_RESIZED | TW_ADJUSTED_INVERTED | TW_ADJUSTED_CENTERED);
      g_assert_true (g_str_has_prefix (description, "The image was inverted (light and dark swapped). The digit"));
      expect_same_digit_centered (input, digit);
    }
}

static void
test_blank_image_and_thin_stroke (void)
{
  g_autoptr (TwTensor) paper = tw_tensor_new (TW_UINT8, TW_SHAPE (200, 200, 1), NULL);
  g_autoptr (TwTensor) black = tw_tensor_new_zeros (TW_FLOAT32, TW_SHAPE (1, 28, 28, 1), NULL);
  double stroke_width = 0;

  memset (paper->data, 240, tw_tensor_bytes (paper));
  g_autoptr (TwTensor) blank = tw_preprocessing_apply (&TW_PREPROCESSING_DIGITS, paper, &DIGIT_INPUT, NULL, NULL);
  expect_close (blank, black, 0);

  for (int y = 20; y < 180; y++)
    ((uint8_t *) paper->data)[y * 200 + 50] = 0;
  g_autoptr (TwTensor) one = tw_preprocessing_apply (&TW_PREPROCESSING_DIGITS, paper, &DIGIT_INPUT, NULL, NULL);
  for (int x = 0; x < 28; x++)
    stroke_width += tw_tensor_get_real (one, 14 * 28 + x);
  g_assert_cmpfloat_with_epsilon (stroke_width, 2, 0.1);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/preprocessing/resize-modes", test_resize_modes);
  g_test_add_func ("/preprocessing/rejects-non-image-input", test_rejects_non_image_input);
  g_test_add_func ("/preprocessing/resize-matches-pillow", test_resize_matches_pillow);
  g_test_add_func ("/preprocessing/json", test_json);
  g_test_add_func ("/preprocessing/mnist-digits-are-unchanged", test_mnist_digits_are_unchanged);
  g_test_add_func ("/preprocessing/photograph-is-normalized", test_photograph_is_normalized);
  g_test_add_func ("/preprocessing/blank-image-and-thin-stroke", test_blank_image_and_thin_stroke);
  return g_test_run ();
}
