/* Class matching, resizing, augmentation and the "auto" network. */
#include "engine/datasets/augmentation.h"
#include "engine/datasets/auto-network.h"
#include "engine/datasets/catalog.h"
#include "engine/datasets/class-mapping.h"
#include "engine/datasets/dataset-transforms.h"
#include "engine/datasets/reader.h"
#include "engine/lowering/network.h"
#include "tests/support/expect.h"

#include <string.h>

static TwDataset *
new_dataset (const char *images, const char *labels, const char *const *names)
{
  g_autoptr (TwTensor) image_tensor = parse_tensor_literal (images, TW_UINT8);
  g_autoptr (TwTensor) label_tensor = parse_tensor_literal (labels, TW_INT32);
  g_auto (TwSamples) samples = {};

  g_assert_true (tw_samples_init (&samples, image_tensor, "x", label_tensor, "y", NULL));
  return tw_dataset_new ("test", &samples, NULL, names, NULL);
}

static void
expect_matched (const char *const *class_names, const char *settings, int class_count, const char *labels)
{
  g_autofree char *json = g_strdelimit (g_strdup (settings), "'", '"');
  g_autoptr (TwDocument) document = tw_document_new ("");
  g_autoptr (TwDataset) dataset = new_dataset ("[[[0]], [[0]]]", "[0, 1]", class_names);

  g_assert_cmpint (json_object_update_new (document->settings, json_loads (json, 0, NULL)), ==, 0);

  g_autoptr (TwDataset) matched = tw_dataset_match_classes (dataset, document, class_count, NULL);
  expect_tensor (matched->test.labels, labels);
  expect_tensor (dataset->test.labels, "[0, 1]");
  g_assert_cmpint (matched->class_count, <=, class_count);
}

static void
test_match_classes (void)
{
  const char *const animals = "{'classes': ['fox', 'dog', 'cat'], 'class_ids': ['n1', 'n2', 'n3']}";

  expect_matched (TW_NAMES ("cat", "fox"), animals, 3, "[2, 0]");
  expect_matched (TW_NAMES ("CAT", "Fox"), animals, 3, "[2, 0]");
  expect_matched (TW_NAMES ("n2", "n3"), animals, 3, "[1, 2]");
  expect_matched (TW_NAMES ("cat", "owl"), animals, 3, "[2, 0]");
  expect_matched (TW_NAMES ("cat", "fox"), animals, 2, "[0, 1]");
  expect_matched (TW_NAMES ("A", "a"), "{'classes': ['a', 'b', 'A']}", 3, "[2, 0]");
  expect_matched (TW_NAMES ("9", "10a"), "{}", 2, "[1, 0]");
  expect_matched (TW_NAMES ("3", "7"), "{}", 10, "[3, 7]");
  expect_matched (TW_NAMES ("1", "2"), "{}", 2, "[0, 1]");
  expect_matched (TW_NAMES ("-1", "1"), "{}", 2, "[0, 1]");
  expect_matched (TW_NAMES ("2", "10"), "{'classes': ['a', 'b', 'c'], 'class_labels': ['1', '10', '2']}", 3, "[2, 1]");
}

/* Arrays labeled 1 and 2 have an empty class 0. */
static void
test_gaps_in_labels (void)
{
  g_autoptr (TwDataset) dataset = new_dataset ("[[[0]], [[0]]]", "[2, 1]", NULL);
  g_autoptr (TwDataset) matched = tw_dataset_match_classes (dataset, NULL, 2, NULL);

  expect_tensor (matched->test.labels, "[1, 0]");
  g_assert_cmpstrv (matched->class_names, TW_NAMES ("1", "2"));
}

/* Training has to see the same numbers as the Input pane shows. */
static void
test_resize_matches_preprocessing (void)
{
  g_autoptr (TwDataset) dataset = new_dataset (
      "[[[250, 250, 250], [250, 0, 250], [250, 250, 240]], [[0, 0, 0], [0, 90, 0], [0, 0, 9]], [[9, 9, 9], [9, 0, 9], [9, 9, 9]]]",
      "[0, 1, 0]", NULL);
  const TwShape inputs[] = { TW_SHAPE (-1, 3, 3, 1), TW_SHAPE (-1, 6, 4, 3), TW_SHAPE (-1, 784) };
  TwPreprocessing preprocessing = TW_PREPROCESSING_DEFAULT;

  preprocessing.invert = TW_INVERT_AUTO;

  const TwPreprocessing resolved = tw_dataset_resolve_preprocessing (dataset, &preprocessing);
  g_assert_cmpint (resolved.invert, ==, TW_INVERT_ALWAYS); /* two of the three images need inversion */
  for (size_t i = 0; i < G_N_ELEMENTS (inputs); i++)
    for (int64_t index = 0; index < 2; index++)
      {
        TwPreprocessingFlags adjustments = TW_ADJUSTED_NONE;
        g_autoptr (TwDataset) resized = tw_dataset_resize (dataset, &preprocessing, &inputs[i], &adjustments, NULL);
        g_autoptr (TwTensor) image = tw_samples_get_image (&dataset->train, index);
        g_autoptr (TwTensor) shown = tw_preprocessing_apply (&resolved, image, &inputs[i], NULL, NULL);
        g_autoptr (TwTensor) fed = tw_tensor_new (TW_FLOAT32, shown->shape, NULL);

        g_assert_cmpint (tw_shape_size (&resized->shape), ==, shown->size);
        tw_preprocessing_fill_batch (&preprocessing, resized->train.images, &index, 1, fed->data);
        g_assert_true (tw_tensor_equal (fed, shown));
        g_assert_cmphex (adjustments, ==, TW_ADJUSTED_INVERTED | (i > 0 ? TW_ADJUSTED_RESIZED : 0));
      }
}

static void
test_matching_data_is_not_copied (void)
{
  g_autoptr (TwDataset) digits = tw_dataset_new_digits (NULL);
  g_autoptr (TwDataset) resized =
      tw_dataset_resize (digits, &TW_PREPROCESSING_DIGITS, &TW_SHAPE (-1, 28, 28, 1), NULL, NULL);

  g_assert_true (resized->train.images->data == digits->train.images->data);
}

/* The row 1, 2, 3 has few possible augmentations, and all of them must occur. */
static void
test_augment (void)
{
  static const int64_t indices[100] = {};
  static const struct
  {
    TwAugmentation augmentation;
    int count;
    const char *rows;
  } cases[] = { { { 0, true }, 2, "123 321" },
                { { 1, false }, 3, "123 112 233" },
                { { 1, true }, 6, "123 112 233 321 211 332" } };
  g_autoptr (TwTensor) image = parse_tensor_literal ("[[[[49], [50], [51]]]]", TW_UINT8);

  for (size_t i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autoptr (TwTensor) augmented =
          tw_augmentation_apply (cases[i].augmentation, image, indices, 100, tw_random_init (0, "", 0), NULL);
      g_autoptr (GHashTable) seen = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);

      for (int sample = 0; sample < 100; sample++)
        {
          char *row = g_strndup ((const char *) augmented->data + 3 * sample, 3);

          g_assert_nonnull (strstr (cases[i].rows, row));
          g_hash_table_add (seen, row);
        }
      g_assert_cmpuint (g_hash_table_size (seen), ==, cases[i].count);
    }
}

static void
test_auto_network (void)
{
  g_autoptr (TwDataset) digits = tw_dataset_new_digits (NULL);
  g_autoptr (TwDocument) document = tw_auto_network_new (digits, NULL);
  g_autoptr (TwLowering) lowering = tw_lower (document);
  g_autofree char *source = tw_document_get_source (document);
  TwPreprocessing preprocessing;

  g_assert_true (tw_lowering_check (lowering, NULL));
  g_assert_true (tw_shape_equal (&tw_output_get_info (lowering->signature.input)->shape, &TW_SHAPE (-1, 28, 28, 1)));
  g_assert_true (tw_shape_equal (&tw_output_get_info (lowering->signature.output)->shape, &TW_SHAPE (-1, 10)));
  g_assert_true (
      tw_preprocessing_from_json (json_object_get (document->settings, "preprocessing"), &preprocessing, NULL));
  g_assert_cmpfloat_with_epsilon (preprocessing.mean[0], 0.131, 0.005); /* MNIST's mean and stddev */
  g_assert_cmpfloat_with_epsilon (preprocessing.stddev[0], 0.308, 0.005);
  g_assert_cmpstr (source, ==, "digits");
}

static void
test_non_utf8_path_round_trips (void)
{
  g_autoptr (TwDocument) document = tw_document_new ("");

  tw_document_set_source (document, "/data/\xca\xfd");

  g_autofree char *source = tw_document_get_source (document);
  g_assert_cmpstr (source, ==, "/data/\xca\xfd");
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/transforms/gaps-in-labels", test_gaps_in_labels);
  g_test_add_func ("/transforms/match-classes", test_match_classes);
  g_test_add_func ("/transforms/resize-matches-preprocessing", test_resize_matches_preprocessing);
  g_test_add_func ("/transforms/matching-data-is-not-copied", test_matching_data_is_not_copied);
  g_test_add_func ("/transforms/augment", test_augment);
  g_test_add_func ("/transforms/auto-network", test_auto_network);
  g_test_add_func ("/transforms/non-utf8-path-round-trips", test_non_utf8_path_round_trips);
  return g_test_run ();
}
