/* The train/test split of datasets whose files define none. */
#include "engine/datasets/catalog.h"
#include "engine/datasets/reader.h"
#include "engine/datasets/split.h"
#include "tests/support/expect.h"

/* A dataset of one-pixel images, whose label is the pixel modulo class_count. */
static TwDataset *
create_dataset (int first, int step, int count, int class_count)
{
  g_autoptr (TwTensor) pixels = tw_tensor_new (TW_UINT8, TW_SHAPE (count, 1, 1), NULL);
  g_autoptr (TwTensor) labels = tw_tensor_new (TW_INT32, TW_SHAPE (count), NULL);
  g_auto (TwSamples) samples = {};

  for (int i = 0; i < count; i++)
    {
      const uint8_t pixel = (uint8_t) (first + i * step);

      ((uint8_t *) pixels->data)[i] = pixel;
      ((int32_t *) labels->data)[i] = pixel % class_count;
    }
  g_assert_true (tw_samples_init (&samples, pixels, "x", labels, "y", NULL));

  TwDataset *dataset = tw_dataset_new ("test", &samples, NULL, NULL, NULL);
  dataset->source = g_strdup ("/data/pixels");
  return dataset;
}

/* Returns a string with a character for each pixel value: 'r' for train, 'e' for test and '-' for neither. */
static char *
describe_split (const TwDataset *dataset, const TwDocument *document)
{
  g_autoptr (TwDataset) split = tw_dataset_split (dataset, document, NULL);
  char *text = g_strnfill (256, '-');

  for (int64_t i = 0; i < split->train.count; i++)
    text[((const uint8_t *) split->train.images->data)[i]] = 'r';
  for (int64_t i = 0; split->has_test_split && i < split->test.count; i++)
    {
      char *const entry = &text[((const uint8_t *) split->test.images->data)[i]];

      g_assert_true (*entry != 'r');
      *entry = 'e';
    }
  return text;
}

static void
test_split_follows_identity (void)
{
  g_autoptr (TwDataset) dataset = create_dataset (0, 1, 200, 2);
  g_autoptr (TwDataset) reversed = create_dataset (199, -1, 200, 2);
  g_autoptr (TwDataset) duplicated = create_dataset (0, 1, 3 * 256, 2);
  g_autofree char *expected = describe_split (dataset, NULL);
  g_autofree char *reversed_split = describe_split (reversed, NULL);
  g_autofree char *duplicated_split = describe_split (duplicated, NULL);

  /* From Python: int.from_bytes(hashlib.md5(bytes([pixel])).digest()[:8], "little") % 5 == 0. */
  g_assert_cmpmem (expected, 40, "rrrrrrrrrrrrrrrrrrrrerrerrerrerrrrerreer", 40);
  g_assert_cmpstr (reversed_split, ==, expected);
  g_assert_cmpmem (duplicated_split, 200, expected, 200);
}

static void
test_tiny_classes (void)
{
  g_autoptr (TwDataset) pairs = create_dataset (0, 1, 128, 64);
  g_autoptr (TwDataset) triples = create_dataset (0, 1, 255, 85);
  g_autoptr (TwDataset) unsplit = tw_dataset_split (pairs, NULL, NULL);
  g_autofree char *split = describe_split (triples, NULL);

  g_assert_true (unsplit == pairs);
  for (int label = 0; label < 85; label++)
    g_assert_false (split[label] == split[label + 85] && split[label] == split[label + 170]);
}

static void
expect_evaluated (const TwDataset *dataset, const TwDocument *document, TwEvaluatedSplit expected, int64_t count)
{
  TwEvaluatedSplit actual = TW_EVALUATED_TEST;
  g_autoptr (TwDataset) evaluated = tw_dataset_split_for_evaluation (dataset, document, &actual, NULL);

  g_assert_cmpint (actual, ==, expected);
  g_assert_cmpint (evaluated->test.count, ==, count);
}

static void
test_recorded_split (void)
{
  g_autoptr (TwDataset) pairs = create_dataset (0, 1, 40, 20);
  g_autoptr (TwDataset) grown = create_dataset (0, 1, 200, 20);
  g_autoptr (TwDataset) other = create_dataset (200, 1, 50, 20);
  g_autoptr (TwDocument) document = tw_document_new ("");
  g_autofree char *all_train = g_strnfill (40, 'r');

  expect_evaluated (pairs, document, TW_EVALUATED_ALL, 40);
  tw_document_record_split (document, pairs);
  expect_evaluated (pairs, document, TW_EVALUATED_TRAIN, 40);
  expect_evaluated (grown, document, TW_EVALUATED_TEST, 160);
  expect_evaluated (other, document, TW_EVALUATED_ALL, 50);

  g_autofree char *before = describe_split (grown, document);
  g_assert_cmpmem (before, 40, all_train, 40);
  tw_document_record_split (document, grown);

  g_autofree char *after = describe_split (grown, document);
  g_assert_cmpstr (after, ==, before);
}

static void
test_first_release_document (void)
{
  g_autoptr (TwDataset) dataset = create_dataset (0, 1, 40, 2);
  g_autoptr (TwDataset) grown = create_dataset (0, 1, 41, 2);
  g_autoptr (TwDocument) document = tw_document_new ("");
  const char *const expected =
      "ererrererrrrrrrrrerrrreerrrrrrrrrrerrrrr"; /* the first release's algorithm with seed 7 */

  json_object_update_new (document->settings,
                          json_pack ("{s{ss} s{si}}", "data", "source", "/moved/pixels", "training", "seed", 7));
  expect_evaluated (dataset, document, TW_EVALUATED_TEST, 8);

  tw_document_set_source (document, "/other/data");
  json_object_del (document->settings, "training");

  g_autofree char *migrated = describe_split (dataset, document);
  g_assert_cmpmem (migrated, 40, expected, 40);
  tw_document_record_split (document, dataset);

  g_autofree char *recorded = describe_split (grown, document);
  g_assert_cmpmem (recorded, 40, expected, 40);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/split/follows-identity", test_split_follows_identity);
  g_test_add_func ("/split/tiny-classes", test_tiny_classes);
  g_test_add_func ("/split/recorded", test_recorded_split);
  g_test_add_func ("/split/first-release-document", test_first_release_document);
  return g_test_run ();
}
