/* Reader for the binary versions of CIFAR-10 and CIFAR-100, extracted or as downloaded archives.
 *
 * A file is a sequence of records. A record is a label followed by red, green and blue planes of 32×32 bytes. In
 * CIFAR-100 it starts with one more byte, the coarse label, which is not used. */
#include "engine/datasets/reader.h"
#include "engine/io/archive.h"

#include <string.h>

constexpr int IMAGE_SIDE = 32;
#define PLANE_SIZE (IMAGE_SIDE * IMAGE_SIDE)
#define IMAGE_SIZE (3 * PLANE_SIZE)

#define TRAIN_FILES "(^|/)(data_batch_\\d+|train)\\.bin$"
#define TEST_FILES "(^|/)test(_batch)?\\.bin$"
#define CIFAR_100_FILES "(^|/)(train|test)\\.bin$"
#define NAME_FILES "(^|/)(batches\\.meta|fine_label_names)\\.txt$"
#define PYTHON_FILES "(^|/)(data_batch_1|batches\\.meta)$|cifar-100-python/"
#define ARCHIVES "\\.(tar|tar\\.gz|tgz)$"

/* Returns the sorted names that match pattern. The strings are owned by files. */
static GPtrArray *
select_files (GHashTable *files, const char *pattern)
{
  GPtrArray *names = g_ptr_array_new ();
  GHashTableIter iter;
  gpointer name = NULL;

  g_hash_table_iter_init (&iter, files);
  while (g_hash_table_iter_next (&iter, &name, NULL))
    if (tw_name_matches (name, pattern))
      g_ptr_array_add (names, name);
  g_ptr_array_sort (names, tw_names_compare);
  return names;
}

static size_t
get_record_size (const char *name)
{
  return IMAGE_SIZE + (tw_name_matches (name, CIFAR_100_FILES) ? 2 : 1);
}

static bool
check_records (const char *name, GBytes *bytes, GError **error)
{
  const size_t record_size = get_record_size (name);
  size_t size = 0;
  const uint8_t *const data = g_bytes_get_data (bytes, &size);
  bool is_valid = size > 0 && size % record_size == 0;

  for (size_t offset = record_size - IMAGE_SIZE - 1; is_valid && offset < size; offset += record_size)
    is_valid = data[offset] < (record_size == IMAGE_SIZE + 1 ? 10 : 100);
  if (is_valid)
    return true;
  tw_fail (error, TW_ERROR_DATA_LOSS,
           _ ("The file size is not a multiple of the CIFAR record size (%d bytes). The file is corrupt or "
              "truncated."),
           (int) record_size);
  tw_error_prefix_path (error, name);
  return false;
}

/* Copies the file's records to samples, starting at *next_index, and advances it. */
static void
copy_records (const char *name, GBytes *bytes, TwSamples *samples, int64_t *next_index)
{
  const size_t record_size = get_record_size (name);
  size_t size = 0;
  const uint8_t *const data = g_bytes_get_data (bytes, &size);

  for (size_t offset = record_size - IMAGE_SIZE; offset < size; offset += record_size, ++*next_index)
    {
      uint8_t *const image = (uint8_t *) samples->images->data + *next_index * IMAGE_SIZE;

      ((int32_t *) samples->labels->data)[*next_index] = data[offset - 1];
      for (int pixel = 0; pixel < PLANE_SIZE; pixel++)
        for (int channel = 0; channel < 3; channel++)
          image[3 * pixel + channel] = data[offset + channel * PLANE_SIZE + pixel];
    }
}

static bool
read_split (GHashTable *files, const char *pattern, TwSamples *samples, GError **error)
{
  g_autoptr (GPtrArray) names = select_files (files, pattern);
  int64_t next_index = 0;

  for (guint i = 0; i < names->len; i++)
    {
      GBytes *const bytes = g_hash_table_lookup (files, names->pdata[i]);

      if (!check_records (names->pdata[i], bytes, error))
        return false;
      samples->count += (int64_t) (g_bytes_get_size (bytes) / get_record_size (names->pdata[i]));
    }
  samples->images = tw_tensor_new (TW_UINT8, TW_SHAPE (samples->count, IMAGE_SIDE, IMAGE_SIDE, 3), error);
  samples->labels = samples->images != NULL ? tw_tensor_new (TW_INT32, TW_SHAPE (samples->count), error) : NULL;
  for (guint i = 0; samples->labels != NULL && i < names->len; i++)
    copy_records (names->pdata[i], g_hash_table_lookup (files, names->pdata[i]), samples, &next_index);
  return samples->labels != NULL;
}

/* The file has one name per line. Returns NULL if there is no such file. */
static char **
read_class_names (GHashTable *files)
{
  g_autoptr (GPtrArray) names = select_files (files, NAME_FILES);
  GBytes *const bytes = names->len > 0 ? g_hash_table_lookup (files, names->pdata[0]) : NULL;

  if (bytes == NULL || g_bytes_get_size (bytes) == 0)
    return NULL;

  g_autofree char *text = g_utf8_make_valid (g_bytes_get_data (bytes, NULL), (gssize) g_bytes_get_size (bytes));
  return g_regex_split_simple ("\\s*\\n\\s*", g_strstrip (text), 0, 0);
}

static TwDataset *
open_files (GHashTable *files, const char *path, GError **error)
{
  g_auto (TwSamples) train = {};
  g_auto (TwSamples) test = {};
  g_auto (GStrv) class_names = read_class_names (files);
  g_autoptr (GPtrArray) pickles = select_files (files, PYTHON_FILES);

  if (!read_split (files, TRAIN_FILES, &train, error) || !read_split (files, TEST_FILES, &test, error))
    return NULL;
  if (train.count + test.count > 0)
    return tw_dataset_new (path, &train, &test, (const char *const *) class_names, error);
  tw_fail (error, TW_ERROR_INVALID_ARGUMENT, "%s",
           pickles->len > 0 ? _ ("This is the Python version of CIFAR. Choose the binary version.")
                            : _ ("This archive does not contain CIFAR’s binary files. Extract it first."));
  tw_error_prefix_path (error, path);
  return NULL;
}

static GHashTable *
read_directory (const char *directory, GError **error)
{
  g_autoptr (GPtrArray) names = tw_names_list (directory);
  g_autoptr (GHashTable) files = tw_member_table_new ();

  for (guint i = 0; i < names->len; i++)
    if (tw_name_matches (names->pdata[i], TRAIN_FILES "|" TEST_FILES "|" NAME_FILES "|" PYTHON_FILES))
      {
        g_autofree char *path = g_build_filename (directory, names->pdata[i], NULL);
        GBytes *bytes = tw_file_read (path, error);

        if (bytes == NULL)
          return NULL;
        g_hash_table_insert (files, g_steal_pointer (&path), bytes);
      }
  return g_steal_pointer (&files);
}

static GHashTable *
read_archive (const char *path, GError **error)
{
  g_autoptr (GBytes) bytes = tw_file_read (path, error);

  return bytes != NULL ? tw_tar_parse (bytes, path, error) : NULL;
}

static bool
can_read_cifar (const char *path)
{
  if (!g_file_test (path, G_FILE_TEST_IS_DIR))
    return tw_name_matches (path, TRAIN_FILES "|" TEST_FILES "|" ARCHIVES);

  g_autoptr (GPtrArray) names = tw_names_list (path);
  for (guint i = 0; i < names->len; i++)
    if (tw_name_matches (names->pdata[i], TRAIN_FILES "|" TEST_FILES "|" PYTHON_FILES))
      return true;
  return false;
}

static TwDataset *
open_cifar (const char *path, const TwDatasetOptions *, const TwProgressMonitor *monitor, GError **error)
{
  const bool is_directory = g_file_test (path, G_FILE_TEST_IS_DIR);
  g_autofree char *directory = is_directory ? g_strdup (path) : g_path_get_dirname (path);
  g_autoptr (GHashTable) files = !is_directory && tw_name_matches (path, ARCHIVES) ? read_archive (path, error)
                                                                                   : read_directory (directory, error);

  return files != NULL && tw_progress_monitor_check (monitor, error) ? open_files (files, path, error) : NULL;
}

const TwDatasetReader tw_dataset_reader_cifar = { can_read_cifar, open_cifar };
