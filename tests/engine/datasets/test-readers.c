/* The readers of image directories, CIFAR files and NumPy arrays. */
#include "engine/datasets/dataset.h"
#include "engine/io/npy.h"
#include "tests/support/expect.h"
#include "tests/support/scratch.h"

#include <archive.h>
#include <archive_entry.h>
#include <gdk-pixbuf/gdk-pixbuf.h>
#include <string.h>

/* Takes ownership of bytes. */
static const char *
write_file (const char *name, GBytes *bytes)
{
  g_autoptr (GBytes) owned = bytes;

  return write_temp_file (name, owned);
}

static void
write_image (const char *name, int height, int width, guint32 rgb)
{
  g_autoptr (GdkPixbuf) pixbuf = gdk_pixbuf_new (GDK_COLORSPACE_RGB, FALSE, 8, width, height);

  gdk_pixbuf_fill (pixbuf, rgb << 8);
  g_assert_true (gdk_pixbuf_save (pixbuf, get_temp_path (name), "png", NULL, NULL));
}

static TwDataset *
open_path (const char *path)
{
  g_autoptr (GError) error = NULL;
  TwDataset *dataset = tw_dataset_open (path, &error);

  g_assert_no_error (error);
  return dataset;
}

static void
expect_open_error (const char *path, TwErrorCode code, const char *message)
{
  g_autoptr (GError) error = NULL;

  g_assert_null (tw_dataset_open (path, &error));
  expect_error (&error, code, message);
}

static void
expect_skipped (const TwDataset *dataset, guint index, const char *name, const char *reason)
{
  g_assert_cmpuint (index, <, dataset->skipped->len);
  g_assert_cmpstr (g_array_index (dataset->skipped, TwSkippedEntry, index).name, ==, name);
  g_assert_true (g_str_has_prefix (g_array_index (dataset->skipped, TwSkippedEntry, index).reason, reason));
}

static void
test_image_directory (void)
{
  write_image ("set/10/x.png", 1, 2, 0x0a0a0a);
  write_image ("set/2/deeper/y.JPG", 1, 1, 0x010203);
  write_image ("set/猫/z.png", 512, 1024, 0x050505);
  write_image ("set/.ipynb_checkpoints/x.png", 1, 1, 0);
  write_image ("set/__MACOSX/2/y.png", 1, 1, 0);
  write_image ("set/2/._y.png", 1, 1, 0);
  write_file ("set/.DS_Store", BYTES_OF ("x"));
  write_file ("set/2/Thumbs.db", BYTES_OF ("x"));
  write_file ("set/labels.csv", BYTES_OF ("1,2"));
  write_file ("set/notes/a.png", BYTES_OF ("Words"));

  g_autoptr (TwDataset) dataset = open_path (get_temp_path (""));
  g_autoptr (TwTensor) colored = tw_samples_get_image (&dataset->train, 0);
  g_autoptr (TwTensor) gray = tw_samples_get_image (&dataset->train, 1);
  g_autoptr (TwTensor) large = tw_samples_get_image (&dataset->train, 2);

  g_assert_cmpstrv (dataset->class_names, ((const char *[]) { "2", "10", "猫", NULL }));
  g_assert_false (dataset->has_test_split);
  expect_tensor (dataset->train.labels, "[0, 1, 2]");
  expect_tensor (colored, "[[[1, 2, 3]]]");
  expect_tensor (gray, "[[[10], [10]]]");
  g_assert_true (tw_shape_equal (&large->shape, &TW_SHAPE (256, 512, 1)));
  g_assert_true (tw_shape_equal (&dataset->shape, &TW_SHAPE (1, 2, 3)));
  g_assert_cmpuint (dataset->skipped->len, ==, 2);
  expect_skipped (dataset, 0, "labels.csv", "The file is not in a class directory");
  expect_skipped (dataset, 1, "notes/a.png", "This is not an image");
}

static void
test_image_splits (void)
{
  g_autoptr (GCancellable) cancellable = g_cancellable_new ();
  g_autoptr (GError) error = NULL;

  write_image ("Train/cat/1.png", 1, 1, 0);
  write_image ("Train/dog/1.png", 1, 1, 0);
  write_image ("test/unlabelled.png", 1, 1, 0);
  write_image ("valid/dog/1.png", 1, 1, 0);

  g_autoptr (TwDataset) dataset = open_path (get_temp_path (""));
  g_assert_true (dataset->has_test_split);
  expect_tensor (dataset->train.labels, "[0, 1]");
  expect_tensor (dataset->test.labels, "[1]");
  expect_skipped (dataset, 0, "test", "It belongs to neither");

  g_cancellable_cancel (cancellable);
  g_assert_null (tw_dataset_open_full (get_temp_path (""), NULL, &(TwProgressMonitor) { cancellable }, &error));
  expect_error (&error, TW_ERROR_CANCELLED, "canceled");
}

/* Two records. The second is of the given class, and has one green pixel in row 1, column 2. */
static GBytes *
create_cifar_records (int label_bytes, uint8_t label)
{
  const int record = label_bytes + 3072;
  uint8_t *data = g_malloc0 (2 * record);

  data[record] = 19;
  data[record + label_bytes - 1] = label;
  data[record + label_bytes + 1024 + 32 + 2] = 200;
  return g_bytes_new_take (data, 2 * record);
}

static void
expect_green_pixel (const TwSamples *samples, int64_t index)
{
  g_autoptr (TwTensor) image = tw_samples_get_image (samples, index);

  for (int i = 0; i < 3072; i++)
    g_assert_cmpfloat (tw_tensor_get_real (image, i), ==, i == (32 + 2) * 3 + 1 ? 200 : 0);
}

static const char *
write_tar (const char *name, const char *member, GBytes *bytes)
{
  g_autoptr (GBytes) owned = bytes;
  struct archive *writer = archive_write_new ();
  struct archive_entry *entry = archive_entry_new ();

  archive_write_set_format_ustar (writer);
  archive_write_add_filter_gzip (writer);
  archive_write_open_filename (writer, get_temp_path (name));
  archive_entry_set_pathname (entry, member);
  archive_entry_set_mode (entry, AE_IFREG | 0644);
  archive_entry_set_size (entry, (int64_t) g_bytes_get_size (owned));
  archive_write_header (writer, entry);
  archive_write_data (writer, g_bytes_get_data (owned, NULL), g_bytes_get_size (owned));
  archive_entry_free (entry);
  archive_write_free (writer);
  return get_temp_path (name);
}

static void
test_cifar (void)
{
  write_file ("ten/data_batch_2.bin", create_cifar_records (1, 2));
  write_file ("ten/data_batch_1.bin", create_cifar_records (1, 1));
  write_file ("ten/batches.meta.txt", BYTES_OF ("airplane\r\nautomobile\nbird\n\n"));

  g_autoptr (TwDataset) ten = open_path (write_file ("ten/test_batch.bin", create_cifar_records (1, 1)));
  expect_tensor (ten->train.labels, "[0, 1, 0, 2]");
  expect_tensor (ten->test.labels, "[0, 1]");
  expect_green_pixel (&ten->train, 3);
  g_assert_cmpstrv (ten->class_names, ((const char *[]) { "airplane", "automobile", "bird", NULL }));

  g_autoptr (TwDataset) hundred =
      open_path (write_tar ("100.tar.gz", "cifar-100-binary/train.bin", create_cifar_records (2, 99)));
  expect_tensor (hundred->train.labels, "[0, 99]");
  expect_green_pixel (&hundred->train, 1);

  /* Only the checksum at the end of the gzip stream can tell that a pixel has changed. */
  g_autofree char *compressed = NULL;
  size_t size = 0;
  g_assert_true (g_file_get_contents (get_temp_path ("100.tar.gz"), &compressed, &size, NULL));
  compressed[size - 8] ^= 1;
  expect_open_error (write_file ("100.tar.gz", g_bytes_new (compressed, size)), TW_ERROR_DATA_LOSS, "corrupt");

  write_file ("ten/test_batch.bin", create_cifar_records (2, 1));
  expect_open_error (get_temp_path ("ten"), TW_ERROR_DATA_LOSS, "test_batch.bin: The file size is not a multiple");
  expect_open_error (write_tar ("py.tgz", "cifar-10-batches-py/data_batch_1", BYTES_OF ("x")),
                     TW_ERROR_INVALID_ARGUMENT, "Python version");
}

/* arrays alternates names and literals, and is NULL-terminated. */
static const char *
write_npz (const char *const *arrays)
{
  g_autoptr (GHashTable) table = tw_tensor_table_new ();

  for (; *arrays != NULL; arrays += 2)
    g_hash_table_insert (table, g_strdup (arrays[0]), parse_tensor_literal (arrays[1], TW_DTYPE_UNKNOWN));
  return write_file ("set.npz", tw_npz_serialize (table, NULL));
}

#define NPZ(...) write_npz ((const char *const[]) { __VA_ARGS__, NULL })

static void
test_npz (void)
{
  g_autoptr (TwDataset) keras = open_path (NPZ ("x_train", "[[[0.2, 1.0], [0, 0]]]", "y_train", "[[0, 0, 1]]", "x_test",
                                                "[[[0.0, 0], [1, 0]]]", "y_test", "[1.0]", "version", "3"));
  g_assert_cmpint (keras->dtype, ==, TW_UINT8);
  expect_tensor (keras->train.images, "[[[[51], [255]], [[0], [0]]]]");
  expect_tensor (keras->train.labels, "[2]");
  expect_tensor (keras->test.labels, "[1]");
  expect_skipped (keras, 0, "version", "The array is not");

  g_autoptr (TwDataset) torch =
      open_path (NPZ ("arr_0", "[[[[1, 2], [3, 4]], [[5, 6], [7, 8]], [[9, 10], [11, 12]]]]", "arr_1", "[4]"));
  expect_tensor (torch->train.images, "[[[[1, 5, 9], [2, 6, 10]], [[3, 7, 11], [4, 8, 12]]]]");

  g_autoptr (TwDataset) rows = open_path (NPZ ("data", "[[0.5, 2], [3, 4]]", "ids", "[8, 9]", "target", "[1, 0]"));
  g_assert_true (tw_dataset_is_table (rows));
  expect_tensor (rows->train.labels, "[1, 0]");

  expect_open_error (NPZ ("x", "[[1, 2]]", "y", "[1, 2]"), TW_ERROR_INVALID_ARGUMENT,
                     "No array next to “x” has one label");
  expect_open_error (NPZ ("x", "[[1, 2]]", "a", "[1]", "b", "[2]"), TW_ERROR_INVALID_ARGUMENT, "more than one array");
  expect_open_error (NPZ ("x", "[[1, 2]]", "y", "[0.5]"), TW_ERROR_INVALID_ARGUMENT, "Row 0 of “y”");
  expect_open_error (NPZ ("x", "[[1, 2], [0.5, \"NaN\"]]", "y", "[0, 1]"), TW_ERROR_INVALID_ARGUMENT,
                     "Sample 1 contains NaN");
}

static void
test_npy_files (void)
{
  g_autoptr (TwTensor) samples = parse_tensor_literal ("[[1, 2], [3, 4]]", TW_FLOAT64);
  g_autoptr (TwTensor) labels = parse_tensor_literal ("[1, 0]", TW_INT64);
  const char *const path = write_file ("pets_X.npy", tw_npy_serialize (samples, NULL));

  write_file ("other-labels.npy", tw_npy_serialize (labels, NULL));
  expect_open_error (path, TW_ERROR_INVALID_ARGUMENT, "No array next to “pets_X.npy” has one label");
  write_file ("pets-labels.npy", tw_npy_serialize (labels, NULL));

  g_autoptr (TwDataset) dataset = open_path (path);
  expect_tensor (dataset->train.images, "[[[[1], [2]]], [[[3], [4]]]]");
  expect_tensor (dataset->train.labels, "[1, 0]");
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/readers/image-directory", test_image_directory);
  g_test_add_func ("/readers/image-splits", test_image_splits);
  g_test_add_func ("/readers/cifar", test_cifar);
  g_test_add_func ("/readers/npz", test_npz);
  g_test_add_func ("/readers/npy-files", test_npy_files);
  return g_test_run ();
}
