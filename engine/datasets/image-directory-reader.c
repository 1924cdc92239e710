/* Reader for a directory with one subdirectory of images per class, or with a training and a test directory of that
 * form.
 *
 * Images keep their aspect ratio, because the resize mode is a setting of the document. */
#include "engine/datasets/image-files.h"
#include "engine/datasets/image-ops.h"
#include "engine/datasets/reader.h"
#include "engine/io/file.h"
#include "engine/io/image.h"
#include "kernels/cpu/thread-pool.h"

#include <math.h>
#include <string.h>

constexpr int MAX_DEPTH = 8;
/* Decoding one camera image takes about 100 MB. */
constexpr int MAX_THREADS = 8;

typedef struct
{
  char *name;       /* the path relative to the root directory */
  char *class_name; /* the display name */
  bool is_test;
  TwTensor *image;
  uint64_t id; /* of the file's bytes, which do not depend on the decoder or the reduction */
  bool is_reduced;
  GError *error;
} ImageFile;

typedef struct
{
  const char *root;
  const TwProgressMonitor *monitor;
  GArray *entries; /* of ImageFile */
  GArray *skipped;
  atomic_uint *next_index; /* the first entry that no thread has claimed */
  int64_t max_side;        /* the shorter side that a larger image is reduced to */
} DirectoryScan;

static void
clear_entry (void *data)
{
  ImageFile *const entry = data;

  g_free (entry->name);
  g_free (entry->class_name);
  g_clear_pointer (&entry->image, tw_tensor_unref);
  g_clear_error (&entry->error);
}

static bool
test_child_path (const char *directory, const char *name, GFileTest test)
{
  g_autofree char *path = g_build_filename (directory, name, NULL);

  return g_file_test (path, test);
}

static GPtrArray *
list_subdirectory (const char *directory, const char *name)
{
  g_autofree char *path = g_build_filename (directory, name, NULL);

  return tw_names_list (path);
}

/* Whether there is a file with an image extension at a depth from min_depth to max_depth. */
static bool
contains_images (const char *directory, int min_depth, int max_depth)
{
  g_autoptr (GPtrArray) names = tw_names_list (directory);

  for (guint i = 0; i < names->len; i++)
    {
      g_autofree char *path = g_build_filename (directory, names->pdata[i], NULL);

      if (g_file_test (path, G_FILE_TEST_IS_DIR) ? max_depth > 0 && contains_images (path, min_depth - 1, max_depth - 1)
                                                 : min_depth <= 0 && tw_name_matches (path, TW_IMAGE_FILE_PATTERN))
        return true;
    }
  return false;
}

/* Subdirectories of a class directory belong to that class. */
static void
scan_class (const DirectoryScan *scan, const char *directory, const ImageFile *prototype, int depth)
{
  g_autoptr (GPtrArray) names = list_subdirectory (scan->root, directory);

  if (names->len == 0)
    tw_skipped_add (scan->skipped, directory, _ ("The directory is empty, or cannot be read."));
  for (guint i = 0; i < names->len && tw_progress_monitor_check (scan->monitor, NULL); i++)
    {
      g_autofree char *name = g_build_filename (directory, names->pdata[i], NULL);

      if (!test_child_path (scan->root, name, G_FILE_TEST_IS_DIR))
        g_array_append_vals (
            scan->entries,
            &(ImageFile) { g_steal_pointer (&name), g_strdup (prototype->class_name), prototype->is_test }, 1);
      else if (test_child_path (scan->root, name, G_FILE_TEST_IS_SYMLINK))
        tw_skipped_add (scan->skipped, name,
                        _ ("Symbolic links to directories are not followed inside a class directory."));
      else if (depth == MAX_DEPTH)
        tw_skipped_add (scan->skipped, name, _ ("Directory depth exceeds the limit of 8."));
      else
        scan_class (scan, name, prototype, depth + 1);
    }
}

static void
scan_split (const DirectoryScan *scan, const char *split_directory, bool is_test)
{
  g_autoptr (GPtrArray) names = list_subdirectory (scan->root, split_directory);

  for (guint i = 0; i < names->len; i++)
    {
      g_autofree char *name = g_build_filename (split_directory, names->pdata[i], NULL);
      g_autofree char *class_name = g_filename_display_name (names->pdata[i]);

      if (test_child_path (scan->root, name, G_FILE_TEST_IS_DIR))
        scan_class (scan, name, &(ImageFile) { .class_name = class_name, .is_test = is_test }, 0);
      else
        tw_skipped_add (scan->skipped, name, _ ("The file is not in a class directory."));
    }
}

/* Returns the first of names that matches pattern and has subdirectories of images. */
static const char *
find_split_directory (const char *root, const GPtrArray *names, const char *pattern)
{
  for (guint i = 0; i < names->len; i++)
    {
      g_autofree char *path = g_build_filename (root, names->pdata[i], NULL);

      if (tw_name_matches (names->pdata[i], pattern) && contains_images (path, 1, 2))
        return names->pdata[i];
    }
  return NULL;
}

static void
scan_root (const DirectoryScan *scan)
{
  g_autoptr (GPtrArray) names = tw_names_list (scan->root);
  const char *const train = find_split_directory (scan->root, names, TW_NAME_TRAIN "|训练");
  const char *test = find_split_directory (scan->root, names, TW_NAME_TEST "|测试");

  if (train == NULL)
    {
      scan_split (scan, "", false);
      return;
    }
  if (test == NULL)
    test = find_split_directory (scan->root, names, "(?<![a-z])val|验证");
  for (guint i = 0; i < names->len; i++)
    if (names->pdata[i] == train || names->pdata[i] == test)
      scan_split (scan, names->pdata[i], names->pdata[i] != train);
    else
      tw_skipped_add (scan->skipped, names->pdata[i], _ ("It belongs to neither the training set nor the test set."));
}

static TwTensor *
read_downscaled_image (const char *path, int64_t max_side, ImageFile *entry)
{
  GError **const error = &entry->error;
  g_autoptr (GBytes) bytes = tw_file_read (path, error);
  g_autoptr (TwTensor) image = bytes != NULL ? tw_image_parse (bytes, path, error) : NULL;

  if (image == NULL)
    return NULL;

  const TwImageRect bounds = tw_image_get_bounds (image);
  const double scale = (double) max_side / MIN (bounds.height, bounds.width);
  entry->id = tw_compute_sample_id (g_bytes_get_data (bytes, NULL), g_bytes_get_size (bytes));
  entry->is_reduced = scale < 1;

  g_autoptr (TwTensor) reduced =
      scale < 1 ? tw_image_resize (image, bounds, lround (scale * bounds.height), lround (scale * bounds.width), error)
                : tw_tensor_ref (image);
  return reduced != NULL ? tw_image_set_channels (reduced, tw_image_has_color (reduced) ? 3 : 1, error) : NULL;
}

/* Decoding cost varies a thousandfold between images, so threads claim entries dynamically instead of in fixed
 * ranges. */
static void
decode_entries (const void *job, TwWorkRange range)
{
  const DirectoryScan *const scan = job;
  guint i = 0;

  while ((i = atomic_fetch_add (scan->next_index, 1)) < scan->entries->len
         && tw_progress_monitor_check (scan->monitor, NULL))
    {
      ImageFile *const entry = &g_array_index (scan->entries, ImageFile, i);
      g_autofree char *path = g_build_filename (scan->root, entry->name, NULL);

      entry->image = read_downscaled_image (path, scan->max_side, entry);
      if (range.index == 0)
        tw_progress_monitor_report (scan->monitor, (double) i / scan->entries->len);
    }
}

/* The entry's error message without its path prefix. */
static const char *
get_skip_reason (const DirectoryScan *scan, const ImageFile *entry)
{
  g_autofree char *path = g_build_filename (scan->root, entry->name, NULL);
  g_autoptr (GError) prefix = g_error_new_literal (TW_ERROR, TW_ERROR_UNKNOWN, "");

  tw_error_prefix_path (&prefix, path);
  return entry->error->message
         + (g_str_has_prefix (entry->error->message, prefix->message) ? strlen (prefix->message) : 0);
}

/* Also records the unreadable files as skipped. Memory exhaustion is not specific to a file, so it fails the whole
 * load. */
static bool
list_classes (const DirectoryScan *scan, GPtrArray *classes, GError **error)
{
  g_autoptr (GHashTable) seen = g_hash_table_new (g_str_hash, g_str_equal);

  for (guint i = 0; i < scan->entries->len; i++)
    {
      const ImageFile *const entry = &g_array_index (scan->entries, ImageFile, i);

      if (g_error_matches (entry->error, TW_ERROR, TW_ERROR_RESOURCE_EXHAUSTED))
        return tw_fail (error, TW_ERROR_RESOURCE_EXHAUSTED, "%s", entry->error->message);
      if (entry->image == NULL)
        tw_skipped_add (scan->skipped, entry->name, get_skip_reason (scan, entry));
      else if (g_hash_table_add (seen, entry->class_name))
        g_ptr_array_add (classes, entry->class_name);
    }
  g_ptr_array_sort (classes, tw_names_compare);
  if (classes->len > 0)
    return true;

  const TwSkippedEntry *const first = scan->skipped->len > 0 ? &g_array_index (scan->skipped, TwSkippedEntry, 0) : NULL;
  tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("No image in this directory can be read. %s: %s"),
           first != NULL ? first->name : ".", first != NULL ? first->reason : "");
  tw_error_prefix_path (error, scan->root);
  return false;
}

static bool
collect_split (const DirectoryScan *scan, const GPtrArray *classes, bool is_test, TwSamples *samples, GError **error)
{
  g_autofree int32_t *labels = g_new (int32_t, scan->entries->len);

  samples->variable_size_images = g_ptr_array_new_with_free_func ((GDestroyNotify) tw_tensor_unref);
  samples->ids = g_array_new (FALSE, FALSE, sizeof (uint64_t));
  for (guint i = 0; i < scan->entries->len; i++)
    {
      const ImageFile *const entry = &g_array_index (scan->entries, ImageFile, i);

      if (entry->image == NULL || entry->is_test != is_test)
        continue;

      const gpointer *const match =
          bsearch (&entry->class_name, classes->pdata, classes->len, sizeof (gpointer), tw_names_compare);
      labels[samples->count++] = (int32_t) (match - classes->pdata);
      g_ptr_array_add (samples->variable_size_images, tw_tensor_ref (entry->image));
      g_array_append_val (samples->ids, entry->id);
    }
  samples->labels = tw_tensor_new_from_data (TW_INT32, TW_SHAPE (samples->count), labels, error);
  return samples->labels != NULL;
}

static bool
can_read_images (const char *path)
{
  return contains_images (path, 1, 2);
}

static TwDataset *
open_images (const char *path, const TwDatasetOptions *options, const TwProgressMonitor *monitor, GError **error)
{
  g_autoptr (GArray) entries = g_array_new (FALSE, FALSE, sizeof (ImageFile));
  g_autoptr (GArray) skipped = tw_skipped_new ();
  g_autoptr (GPtrArray) classes = g_ptr_array_new_null_terminated (0, NULL, TRUE);
  g_auto (TwSamples) train = {};
  g_auto (TwSamples) test = {};
  atomic_uint next = 0;
  const DirectoryScan scan = {
    path, monitor, entries, skipped, &next, MAX (options->image_side, TW_DEFAULT_IMAGE_SIDE)
  };
  const int thread_count = (int) MIN (g_get_num_processors (), MAX_THREADS);

  g_array_set_clear_func (entries, clear_entry);
  scan_root (&scan);
  tw_cpu_parallel_for (thread_count, thread_count, decode_entries, &scan);
  if (!tw_progress_monitor_check (monitor, error) || !list_classes (&scan, classes, error)
      || !collect_split (&scan, classes, false, &train, error) || !collect_split (&scan, classes, true, &test, error))
    return NULL;

  TwDataset *dataset = tw_dataset_new (path, &train, &test, (const char *const *) classes->pdata, error);
  if (dataset != NULL)
    {
      g_array_unref (dataset->skipped);
      dataset->skipped = g_steal_pointer (&skipped);
      for (guint i = 0; i < entries->len; i++)
        if (g_array_index (entries, ImageFile, i).is_reduced)
          dataset->reduced_side = scan.max_side;
    }
  return dataset;
}

const TwDatasetReader tw_dataset_reader_images = { can_read_images, open_images };
