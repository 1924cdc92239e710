/* The bundled digits, and directories of IDX files. */
#include "engine/datasets/dataset.h"
#include "tests/support/expect.h"
#include "tests/support/scratch.h"

#define TWO_IMAGES "\0\0\x08\3\0\0\0\2\0\0\0\1\0\0\0\2\1\2\3\4"
#define TWO_LABELS "\0\0\x08\1\0\0\0\2\0\3"
#define ONE_IMAGE "\0\0\x08\3\0\0\0\1\0\0\0\1\0\0\0\2\x08\x09"
#define ONE_LABEL "\0\0\x08\1\0\0\0\1\4"

/* Takes ownership of bytes. */
static const char *
write_file (const char *name, GBytes *bytes)
{
  g_autoptr (GBytes) uncompressed = bytes;
  g_autoptr (GBytes) stored =
      g_str_has_suffix (name, ".gz") ? compress_gzip (uncompressed) : g_bytes_ref (uncompressed);

  return write_temp_file (name, stored);
}

static void
expect_both_splits (const char *path)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (TwDataset) dataset = tw_dataset_open (path, &error);

  g_assert_no_error (error);
  g_assert_true (dataset->has_test_split);
  expect_tensor (dataset->train.images, "[[[[1], [2]]], [[[3], [4]]]]");
  expect_tensor (dataset->train.labels, "[0, 3]");
  expect_tensor (dataset->test.images, "[[[[8], [9]]]]");
  expect_tensor (dataset->test.labels, "[4]");
  g_assert_cmpint (dataset->class_count, ==, 5);
  g_assert_cmpstr (dataset->class_names[4], ==, "4");
}

static void
expect_open_error (const char *path, TwErrorCode code, const char *message)
{
  g_autoptr (GError) error = NULL;

  g_assert_null (tw_dataset_open (path, &error));
  expect_error (&error, code, message);
}

static void
test_bundled_digits (void)
{
  g_autoptr (TwDataset) digits = tw_dataset_new_digits (NULL);
  g_autoptr (TwTensor) last = tw_samples_get_image (&digits->test, 999);
  int counts[10] = {};
  int changes = 0;

  g_assert_true (tw_shape_equal (&digits->train.images->shape, &TW_SHAPE (4000, 28, 28, 1)));
  g_assert_cmpint (digits->test.count, ==, 1000);
  g_assert_cmpint (digits->class_count, ==, 10);
  g_assert_cmpint (tw_samples_get_label (&digits->test, 0), ==, 7);
  g_assert_true (last->data == (uint8_t *) digits->test.images->data + 999 * 784);
  for (int i = 0; i < 1000; i++)
    {
      counts[tw_samples_get_label (&digits->test, i)]++;
      changes += tw_samples_get_label (&digits->train, i) != tw_samples_get_label (&digits->train, i + 1);
    }
  for (int label = 0; label < 10; label++)
    g_assert_cmpint (counts[label], ==, 100);
  g_assert_cmpint (changes, >, 800); /* shuffled, not sorted by class */
}

static void
test_directory_or_any_file_in_it (void)
{
  const char *const files[] = {
    write_file ("train-images-idx3-ubyte.gz", BYTES_OF (TWO_IMAGES)),
    write_file ("train-images-idx3-ubyte", BYTES_OF (TWO_IMAGES)),
    write_file ("Train-Labels.IDX1-ubyte", BYTES_OF (TWO_LABELS)),
    write_file ("T10K_images.gz", BYTES_OF (ONE_IMAGE)),
    write_file ("test labels", BYTES_OF (ONE_LABEL)),
  };

  write_file ("README", BYTES_OF ("Digits"));
  write_file ("._train-images-idx3-ubyte", BYTES_OF ("\0\5\x16\7"));
  expect_both_splits (get_temp_path (""));
  for (size_t i = 0; i < G_N_ELEMENTS (files); i++)
    expect_both_splits (files[i]);
}

static void
test_without_test_split (void)
{
  const char *labels = write_file ("答案", BYTES_OF ("\0\0\x0c\2\0\0\0\2\0\0\0\2\0\0\0\1\0\0\0\7\0\0\1\0\0\0\0\7"));

  write_file ("图片", BYTES_OF (TWO_IMAGES));

  const char *const paths[] = { get_temp_path (""), labels };
  for (size_t i = 0; i < G_N_ELEMENTS (paths); i++)
    {
      g_autoptr (TwDataset) dataset = tw_dataset_open (paths[i], NULL);

      g_assert_false (dataset->has_test_split);
      expect_tensor (dataset->train.labels, "[1, 256]");
      expect_tensor (dataset->test.labels, "[1, 256]");
    }
}

static void
test_multiple_datasets_are_ambiguous (void)
{
  write_file ("digits-train-images", BYTES_OF (TWO_IMAGES));
  write_file ("digits-train-labels", BYTES_OF ("\0\0\x08\1\0\0\0\2\7\7"));
  write_file ("letters-train-images", BYTES_OF (TWO_IMAGES));
  write_file ("letters-test-images", BYTES_OF (ONE_IMAGE));
  write_file ("letters-test-labels", BYTES_OF (ONE_LABEL));
  expect_open_error (get_temp_path (""), TW_ERROR_INVALID_ARGUMENT, "more than one dataset");
  expect_open_error (get_temp_path ("letters-train-images"), TW_ERROR_NOT_FOUND, "No label file");
  expect_both_splits (write_file ("letters-train-labels", BYTES_OF (TWO_LABELS)));
}

static void
test_invalid_split_is_an_error (void)
{
  const char *directory = get_temp_path ("");

  expect_open_error (directory, TW_ERROR_NOT_FOUND, "contains no dataset");
  expect_open_error (get_temp_path ("absent"), TW_ERROR_NOT_FOUND, "no such file");
  write_file ("train-images-idx3-ubyte", BYTES_OF (TWO_IMAGES));
  write_file ("train-labels-idx1-ubyte", BYTES_OF (TWO_LABELS));
  write_file ("t10k-labels-idx1-ubyte", BYTES_OF (ONE_LABEL));
  expect_open_error (directory, TW_ERROR_NOT_FOUND, "t10k-labels-idx1-ubyte: No image file");
  expect_open_error (write_file ("t10k-images-idx3-ubyte", BYTES_OF ("<html>")), TW_ERROR_INVALID_ARGUMENT, "web page");
  expect_open_error (directory, TW_ERROR_INVALID_ARGUMENT, "t10k-images-idx3-ubyte: This is not an IDX file");
  write_file ("t10k-images-idx3-ubyte", BYTES_OF (TWO_IMAGES));
  expect_open_error (directory, TW_ERROR_INVALID_ARGUMENT, "labels is 1, but the number of images is 2");
  write_file ("t10k-images-idx3-ubyte", BYTES_OF ("\0\0\x08\3\0\0\0\1\0\0\0\1\0\0\0\1\0"));
  expect_open_error (directory, TW_ERROR_INVALID_ARGUMENT, "1×2×1, but the test images are 1×1×1");
  write_file ("t10k-labels-idx1-ubyte", BYTES_OF ("\0\0\x09\1\0\0\0\1\xff"));
  expect_open_error (directory, TW_ERROR_OUT_OF_RANGE, "label -1");
}

static void
test_emnist_is_transposed (void)
{
  write_file ("emnist-digits-train-images-idx3-ubyte.gz", BYTES_OF ("\0\0\x08\3\0\0\0\1\0\0\0\2\0\0\0\3\1\2\3\4\5\6"));

  g_autoptr (TwDataset) dataset =
      tw_dataset_open (write_file ("emnist-digits-train-labels-idx1-ubyte.gz", BYTES_OF (ONE_LABEL)), NULL);
  expect_tensor (dataset->train.images, "[[[[1], [4]], [[2], [5]], [[3], [6]]]]");
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/dataset/bundled-digits", test_bundled_digits);
  g_test_add_func ("/dataset/directory-or-any-file-in-it", test_directory_or_any_file_in_it);
  g_test_add_func ("/dataset/without-test-split", test_without_test_split);
  g_test_add_func ("/dataset/multiple-datasets-are-ambiguous", test_multiple_datasets_are_ambiguous);
  g_test_add_func ("/dataset/invalid-split-is-an-error", test_invalid_split_is_an_error);
  g_test_add_func ("/dataset/emnist-is-transposed", test_emnist_is_transposed);
  return g_test_run ();
}
