/* Interface for dataset readers. A new format is one file with a TwDatasetReader, and an entry in reader-registry.c. */
#pragma once

#include "engine/datasets/dataset.h"

constexpr int TW_MAX_CLASSES = 100000;

typedef struct
{
  /* A cheap format check of an existing file or directory. */
  bool (*can_read) (const char *path);
  TwDataset *(*open) (const char *path, const TwDatasetOptions *options, const TwProgressMonitor *monitor,
                      GError **error);
} TwDatasetReader;

extern const TwDatasetReader tw_dataset_reader_arrays;
extern const TwDatasetReader tw_dataset_reader_cifar;
extern const TwDatasetReader tw_dataset_reader_idx;
extern const TwDatasetReader tw_dataset_reader_images;
extern const TwDatasetReader tw_dataset_reader_table;

/* Samples and datasets (dataset.c). */

/* Checks and takes references to uint8 or float32 samples of N×H×W or N×H×W×C, and N integer labels. The names are for
 * messages. */
[[nodiscard]] bool tw_samples_init (TwSamples *samples, const TwTensor *images, const char *images_name,
                                    const TwTensor *labels, const char *labels_name, GError **error);
/* The identity of a sample with this content. Documents store it, so the function must never change. */
uint64_t tw_compute_sample_id (const void *content, size_t size);
/* Returns a new reference to the ID of each sample, as uint64_t: samples->ids, or else the hashes of their values. */
[[nodiscard]] GArray *tw_samples_get_ids (const TwSamples *samples);
TwSamples tw_samples_shallow_copy (const TwSamples *samples);
void tw_samples_clear (TwSamples *samples);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TwSamples, tw_samples_clear)

/* test may be NULL, and either split may be empty, but not both. class_names is NULL-terminated; if it is NULL, the
 * classes are named by their indices. */
[[nodiscard]] TwDataset *tw_dataset_new (const char *title, const TwSamples *train, const TwSamples *test,
                                         const char *const *class_names, GError **error);

/* Create an empty array of TwSkippedEntry, and append an entry with copies of name and reason. */
[[nodiscard]] GArray *tw_skipped_new (void);
void tw_skipped_add (GArray *skipped, const char *name, const char *reason);

/* Appends a line to the warning of a dataset that is not shared yet. */
void tw_dataset_add_warning (TwDataset *dataset, const char *format, ...) G_GNUC_PRINTF (2, 3);

/* Sample type inference (sample-type-inference.c). */

/* Replaces each of the two splits, of which one may be NULL, by N×H×W×C samples: uint8 if all values are pixels and
 * the conversion is lossless, and otherwise float32. A split has shape N×size, N×H×W, N×H×W×C or N×C×H×W. */
[[nodiscard]] bool tw_arrays_convert_to_samples (TwTensor *splits[2], GError **error);

/* The side of the square image that a row of count values represents, or 0 if it is not an image. */
int64_t tw_infer_image_side (int64_t count);

/* Names (file-names.c). */

/* The entry names of directory, except hidden and system files, sorted by tw_names_compare(). */
GPtrArray *tw_names_list (const char *directory);
/* Locale-independent comparator for an array of strings: integers first and by value, then the rest. */
int tw_names_compare (const void *a, const void *b);
/* Whether the regular expression pattern occurs in name, case-insensitively. */
bool tw_name_matches (const char *name, const char *pattern);
/* The display title of the dataset at path. Free with g_free(). */
char *tw_dataset_title_from_path (const char *path);

#define TW_NAME_TRAIN "(?<![a-z])x?y?train"
#define TW_NAME_TEST "(?<![a-z])x?y?test|t10k"

/* Fills samples from two IDX files, given by path or resource:// URI (idx-reader.c). */
[[nodiscard]] bool tw_samples_read_idx (TwSamples *samples, const char *images_path, const char *labels_path,
                                        GError **error);
