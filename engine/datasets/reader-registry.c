/* Detects the dataset format of a path and dispatches to its reader. */
#include "engine/datasets/reader.h"
#include "engine/io/archive.h"

#define DIGITS_URI TW_RESOURCES "digits/"
constexpr int MAX_WRAPPER_DEPTH = 4;

/* Images precede arrays and tables, because an image directory may contain a file that lists the images. */
static const TwDatasetReader *const readers[] = {
  &tw_dataset_reader_idx,    &tw_dataset_reader_cifar, &tw_dataset_reader_images,
  &tw_dataset_reader_arrays, &tw_dataset_reader_table,
};

static const TwDatasetReader *
find_reader (const char *path)
{
  for (size_t i = 0; g_file_test (path, G_FILE_TEST_EXISTS) && i < G_N_ELEMENTS (readers); i++)
    if (readers[i]->can_read (path))
      return readers[i];
  return NULL;
}

/* Extracting an archive often creates a directory whose only entry is the dataset directory. Returns the innermost
 * such directory that contains a dataset, or else path. */
static char *
skip_wrapper_directories (const char *path)
{
  g_autofree char *directory = g_strdup (path);
  char *dataset_path = g_strdup (path);

  for (int depth = 0; depth < MAX_WRAPPER_DEPTH; depth++)
    {
      g_autoptr (GPtrArray) names = tw_names_list (directory);
      g_autofree char *parent_directory = g_steal_pointer (&directory);

      directory = names->len == 1 ? g_build_filename (parent_directory, names->pdata[0], NULL) : NULL;
      if (directory == NULL || !g_file_test (directory, G_FILE_TEST_IS_DIR))
        break;
      if (find_reader (directory) != NULL)
        {
          g_free (dataset_path);
          dataset_path = g_strdup (directory);
        }
    }
  return dataset_path;
}

static void
set_unsupported_error (const char *path, GError **error)
{
  if (g_file_test (path, G_FILE_TEST_IS_DIR))
    tw_fail (error, TW_ERROR_NOT_FOUND,
             _ ("This directory contains no dataset. Choose one with a directory of images for each class, or with "
                "IDX, CIFAR, NumPy or CSV files."));
  else
    {
      g_autoptr (GBytes) bytes = tw_file_read (path, error);
      g_autoptr (GBytes) decompressed = bytes != NULL ? tw_gunzip (bytes, path, error) : NULL;

      if (decompressed == NULL)
        return;
      if (tw_file_identify (decompressed) == TW_FILE_TYPE_ZIP)
        tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
                 _ ("This is a zip archive or a workbook. Extract the archive first, or save the sheet as CSV."));
      else
        tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("This is not a dataset. %s"), tw_file_describe (decompressed));
    }
  tw_error_prefix_path (error, path);
}

TwDataset *
tw_dataset_open_full (const char *path, const TwDatasetOptions *options, const TwProgressMonitor *monitor,
                      GError **error)
{
  g_autofree char *dataset_path = skip_wrapper_directories (path);
  const TwDatasetReader *const reader = find_reader (dataset_path);

  if (reader == NULL)
    {
      set_unsupported_error (path, error);
      return NULL;
    }

  if (options != NULL && options->label_column != NULL && reader != &tw_dataset_reader_table)
    {
      tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("This dataset is not a table, so it has no label column “%s”."),
               options->label_column);
      tw_error_prefix_path (error, path);
      return NULL;
    }

  TwDataset *dataset = reader->open (dataset_path, options != NULL ? options : &(TwDatasetOptions) {}, monitor, error);
  /* Hashing here keeps it off the window's main loop. */
  if (dataset != NULL && !dataset->has_test_split && dataset->train.ids == NULL)
    dataset->train.ids = tw_samples_get_ids (&dataset->train);
  if (dataset != NULL)
    {
      g_free (dataset->title);
      dataset->title = tw_dataset_title_from_path (path);
      dataset->source = g_canonicalize_filename (path, NULL);
    }
  return dataset;
}

TwDataset *
tw_dataset_open (const char *path, GError **error)
{
  return tw_dataset_open_full (path, NULL, NULL, error);
}

bool
tw_dataset_probe_path (const char *path)
{
  g_autofree char *dataset_path = skip_wrapper_directories (path);
  const TwDatasetReader *const reader = find_reader (dataset_path);
  const bool is_file = !g_file_test (path, G_FILE_TEST_IS_DIR);

  /* Some model formats are also text. */
  return reader != NULL
         && (reader != &tw_dataset_reader_table || !is_file || tw_name_matches (path, "\\.[ct]sv(\\.gz)?$"));
}

TwDataset *
tw_dataset_new_digits (GError **error)
{
  g_auto (TwSamples) train = {};
  g_auto (TwSamples) test = {};

  if (!tw_samples_read_idx (&train, DIGITS_URI "train-images-idx3-ubyte.gz", DIGITS_URI "train-labels-idx1-ubyte.gz",
                            error)
      || !tw_samples_read_idx (&test, DIGITS_URI "test-images-idx3-ubyte.gz", DIGITS_URI "test-labels-idx1-ubyte.gz",
                               error))
    return NULL;

  TwDataset *dataset = tw_dataset_new (_ ("MNIST digits"), &train, &test, NULL, error);
  if (dataset != NULL)
    dataset->source = g_strdup ("digits");
  return dataset;
}
