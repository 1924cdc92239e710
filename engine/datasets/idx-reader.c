/* Reader for IDX datasets, such as MNIST, Fashion-MNIST and EMNIST.
 *
 * A file's header determines whether it contains images or labels. Its name determines only its split and, in a
 * directory with several datasets, its dataset: "emnist-digits-test-images-idx3-ubyte.gz" is in the test split of
 * "emnist-digits". */
#include "engine/datasets/reader.h"
#include "engine/io/file.h"
#include "engine/io/idx.h"

#include <string.h>

typedef enum
{
  IMAGES,
  LABELS,
  UNREADABLE, /* has an IDX file name, but other content */
} IdxFileKind;

typedef struct
{
  char *path;
  char *dataset_name; /* the file name without the split, role and format words */
  bool is_test;
  IdxFileKind kind;
  int64_t count;
} IdxFile;

static void
free_idx_file (void *data)
{
  IdxFile *file = data;

  g_free (file->path);
  g_free (file->dataset_name);
  g_free (file);
}

static char *
get_dataset_name (const char *name)
{
  g_autofree char *lower = g_utf8_strdown (name, -1);
  g_auto (GStrv) fragments = g_regex_split_simple (
      "(?:train(?:ing)?|test(?:ing)?|t10k|images?|labels?|idx\\d?|ubyte|\\bint\\b|\\bgz\\b|[-_. ])+", lower, 0, 0);

  return g_strjoinv ("", fragments);
}

/* Returns NULL for a file that has neither IDX content nor an IDX name. */
static IdxFile *
probe_idx_file (const char *path)
{
  g_autofree char *name = g_filename_display_basename (path);
  TwShape shape = TW_SHAPE_SCALAR;
  const bool is_idx = tw_idx_peek (path, &shape);

  if (!is_idx && !(tw_name_matches (name, "idx\\d|ubyte") && g_file_test (path, G_FILE_TEST_IS_REGULAR)))
    return NULL;

  const IdxFileKind kind = shape.rank > 2 ? IMAGES : LABELS;
  const IdxFile file = {
    g_strdup (path), get_dataset_name (name), tw_name_matches (name, TW_NAME_TEST), is_idx ? kind : UNREADABLE,
    shape.dims[0],
  };
  return g_memdup2 (&file, sizeof file);
}

static int
compare_idx_files (const void *a, const void *b)
{
  return strcmp ((*(const IdxFile *const *) a)->path, (*(const IdxFile *const *) b)->path);
}

static GPtrArray *
list_idx_files (const char *directory)
{
  GPtrArray *files = g_ptr_array_new_with_free_func (free_idx_file);
  g_autoptr (GDir) dir = g_dir_open (directory, 0, NULL);
  const char *name = NULL;

  while (dir != NULL && (name = g_dir_read_name (dir)) != NULL)
    {
      g_autofree char *path = g_build_filename (directory, name, NULL);
      IdxFile *file = name[0] != '.' ? probe_idx_file (path) : NULL;

      if (file != NULL)
        g_ptr_array_add (files, file);
    }
  g_ptr_array_sort (files, compare_idx_files);
  return files;
}

/* If a directory has both an uncompressed and a gzipped copy, returns the first. */
static const IdxFile *
find_idx_file (const GPtrArray *files, const char *dataset_name, bool is_test, IdxFileKind kind)
{
  for (unsigned int i = 0; i < files->len; i++)
    {
      const IdxFile *file = files->pdata[i];

      if (g_str_equal (file->dataset_name, dataset_name) && file->is_test == is_test && file->kind == kind)
        return file;
    }
  return NULL;
}

/* Returns the label file of an image file, or the reverse: the file with the matching name, or else the only one
 * with the same sample count that is not paired with another by name. */
static const IdxFile *
find_paired_file (const GPtrArray *files, const IdxFile *file)
{
  const IdxFileKind kind = file->kind == IMAGES ? LABELS : IMAGES;
  const IdxFile *paired = find_idx_file (files, file->dataset_name, file->is_test, kind);

  if (paired != NULL)
    return paired;
  for (unsigned int i = 0; i < files->len; i++)
    {
      const IdxFile *other = files->pdata[i];

      if (other->kind != kind || other->count != file->count || other->is_test != file->is_test
          || find_idx_file (files, other->dataset_name, other->is_test, file->kind) != NULL)
        continue;
      if (paired != NULL)
        return NULL;
      paired = other;
    }
  return paired;
}

/* Returns the name of the only dataset with images in directory. */
static const char *
select_dataset_name (const GPtrArray *files, const char *directory, GError **error)
{
  const IdxFile *selected = files->pdata[0];

  for (unsigned int i = 1; i < files->len; i++)
    {
      const IdxFile *file = files->pdata[i];

      if (file->kind == IMAGES && selected->kind != IMAGES)
        selected = file;
      else if (file->kind == IMAGES && !g_str_equal (file->dataset_name, selected->dataset_name))
        {
          g_autofree char *first_name = g_filename_display_basename (selected->path);
          g_autofree char *second_name = g_filename_display_basename (file->path);

          tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
                   _ ("This directory contains more than one dataset. Choose a file, such as “%s” or “%s”."),
                   first_name, second_name);
          tw_error_prefix_path (error, directory);
          return NULL;
        }
    }
  return selected->dataset_name;
}

bool
tw_samples_read_idx (TwSamples *samples, const char *images_path, const char *labels_path, GError **error)
{
  g_autoptr (TwTensor) images = tw_idx_read (images_path, error);
  g_autoptr (TwTensor) labels = images != NULL ? tw_idx_read (labels_path, error) : NULL;

  if (labels == NULL)
    return false;
  if (images->dtype != TW_UINT8)
    {
      tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("The images of an IDX file must be uint8, but these are %s."),
               tw_dtype_name (images->dtype));
      tw_error_prefix_path (error, images_path);
      return false;
    }

  /* QMNIST has a row per image: the class, followed by metadata about the writer. */
  if (labels->shape.rank == 2 && labels->size > 0 && (labels->dtype == TW_INT32 || labels->shape.dims[1] == 1))
    {
      g_autoptr (TwTensor) rows = g_steal_pointer (&labels);

      labels = tw_tensor_new (rows->dtype, TW_SHAPE (rows->shape.dims[0]), error);
      for (int64_t i = 0; labels != NULL && i < labels->size; i++)
        tw_tensor_copy_elements (labels, i, rows, i * rows->shape.dims[1], 1);
    }
  return labels != NULL && tw_samples_init (samples, images, images_path, labels, labels_path, error);
}

/* EMNIST, unlike the others, stores each image in column-major order. */
static bool
transpose_images (TwSamples *samples, GError **error)
{
  if (samples->count == 0)
    return true;

  const int64_t *const dims = samples->images->shape.dims;
  g_autoptr (TwTensor) transposed = tw_tensor_new (TW_UINT8, TW_SHAPE (dims[0], dims[2], dims[1], dims[3]), error);
  if (transposed == NULL)
    return false;

  const uint8_t *const source = samples->images->data;
  uint8_t *destination = transposed->data;
  for (int64_t i = 0; i < dims[0]; i++)
    for (int64_t y = 0; y < dims[2]; y++)
      for (int64_t x = 0; x < dims[1]; x++, destination += dims[3])
        memcpy (destination, source + ((i * dims[1] + x) * dims[2] + y) * dims[3], (size_t) dims[3]);
  tw_tensor_replace (&samples->images, transposed);
  return true;
}

/* Leaves samples empty if the dataset has no such split. Images without labels, or the reverse, are an error. */
static bool
read_split (const GPtrArray *files, const char *dataset_name, bool is_test, TwSamples *samples, GError **error)
{
  const IdxFile *images = find_idx_file (files, dataset_name, is_test, IMAGES);
  const IdxFile *labels =
      images != NULL ? find_paired_file (files, images) : find_idx_file (files, dataset_name, is_test, LABELS);
  const IdxFile *unreadable = find_idx_file (files, dataset_name, is_test, UNREADABLE);

  if (images == NULL && labels != NULL)
    images = find_paired_file (files, labels);
  if (images != NULL && labels != NULL)
    return tw_samples_read_idx (samples, images->path, labels->path, error);
  if (unreadable != NULL)
    return tw_samples_read_idx (samples, unreadable->path, unreadable->path,
                                error); /* fails with an error that describes the content */
  if (images == NULL && labels == NULL)
    return true;

  tw_fail (error, TW_ERROR_NOT_FOUND, "%s",
           images != NULL ? _ ("No label file in this directory unambiguously matches these images.")
                          : _ ("No image file in this directory unambiguously matches these labels."));
  tw_error_prefix_path (error, images != NULL ? images->path : labels->path);
  return false;
}

static TwDataset *
open_named_dataset (const GPtrArray *files, const char *dataset_name, const char *directory, GError **error)
{
  g_autofree char *title = tw_dataset_title_from_path (directory);
  g_auto (TwSamples) train = {};
  g_auto (TwSamples) test = {};

  if (!read_split (files, dataset_name, false, &train, error) || !read_split (files, dataset_name, true, &test, error))
    return NULL;
  if (g_str_has_prefix (dataset_name, "emnist")
      && !(transpose_images (&train, error) && transpose_images (&test, error)))
    return NULL;
  return tw_dataset_new (title, &train, &test, NULL, error);
}

static bool
can_read_idx (const char *path)
{
  TwShape shape;

  if (!g_file_test (path, G_FILE_TEST_IS_DIR))
    return tw_idx_peek (path, &shape);

  g_autoptr (GPtrArray) files = list_idx_files (path);
  return files->len > 0;
}

static TwDataset *
open_idx (const char *path, const TwDatasetOptions *, const TwProgressMonitor *monitor, GError **error)
{
  const bool is_directory = g_file_test (path, G_FILE_TEST_IS_DIR);
  g_autofree char *directory = is_directory ? g_strdup (path) : g_path_get_dirname (path);
  g_autoptr (GPtrArray) files = list_idx_files (directory);
  IdxFile *selected = is_directory ? NULL : probe_idx_file (path);

  if (selected != NULL)
    g_ptr_array_insert (files, 0, selected); /* takes precedence over other copies */
  if (files->len == 0)
    {
      tw_fail (error, TW_ERROR_NOT_FOUND, _ ("The dataset’s files no longer exist."));
      return NULL;
    }

  const char *dataset_name = selected != NULL ? selected->dataset_name : select_dataset_name (files, directory, error);
  return dataset_name != NULL ? open_named_dataset (files, dataset_name, directory, error) : NULL;
}

const TwDatasetReader tw_dataset_reader_idx = { can_read_idx, open_idx };
