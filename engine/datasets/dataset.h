/* Labeled samples for training and testing. A dataset is reference-counted and immutable, so any thread may read it.
 *
 * A sample is height × width × channels. Pixels are uint8 until they are copied into a batch. All other data is
 * float32, and a table row has shape 1 × columns × 1. */
#pragma once

#include "engine/core/tensor.h"

#include <gio/gio.h>

typedef struct
{
  int64_t count;                   /* at least 1 */
  TwTensor *images;                /* count × height × width × channels, or NULL if variable_size_images is set */
  TwTensor *labels;                /* int32, count; each is below class_count */
  GPtrArray *variable_size_images; /* of TwTensor: images with individual sizes, or NULL */
  GArray *ids;                     /* of uint64_t: see tw_samples_get_ids(); may be NULL */
} TwSamples;

/* A file, array or column that the reader skipped. */
typedef struct
{
  char *name;
  char *reason;
} TwSkippedEntry;

typedef struct
{
  char *title;
  char *source; /* the source that reopens it: see catalog.h */
  TwSamples train;
  TwSamples test;
  bool has_test_split; /* if false, test has the same samples as train */
  TwDType dtype;
  TwShape shape; /* of a sample; the median if sizes vary */
  int class_count;
  char **class_names;   /* NULL-terminated */
  char **column_names;  /* NULL-terminated, for a non-image table with a header; otherwise NULL */
  char *label_column;   /* of a table: its name, or else its number from 1; otherwise NULL */
  int64_t reduced_side; /* the shorter side that larger images were reduced to, or 0 if none was reduced */
  GArray *skipped;      /* of TwSkippedEntry */
  char *warning;        /* describes choices that the reader had to make, or NULL */
} TwDataset;

/* Progress reporting and cancellation for a long operation. Each field may be NULL, as may a pointer to a monitor. */
typedef struct
{
  GCancellable *cancellable;
  void (*progress) (double fraction, void *data); /* called on the thread that started the work */
  void *data;
} TwProgressMonitor;

void tw_progress_monitor_report (const TwProgressMonitor *monitor, double fraction);
/* Returns false and sets error if the operation was canceled. */
[[nodiscard]] bool tw_progress_monitor_check (const TwProgressMonitor *monitor, GError **error);

/* By default larger images are downscaled to this shorter side; otherwise a thousand photographs would exhaust
 * memory. */
constexpr int64_t TW_DEFAULT_IMAGE_SIDE = 256;

/* How to read a dataset. Zero is the default for every field. */
typedef struct
{
  int64_t image_side; /* replaces TW_DEFAULT_IMAGE_SIDE if it is larger */

  const char *label_column;       /* a name, or a number from 1; it is an error if there is no such column */
  const char *saved_label_column; /* used instead of detection if the table has a column of this name */
  bool is_saved_source;           /* the document was made for this table, so its label is not ambiguous */
  GPtrArray *label_candidates;    /* receives the names of the columns to choose from, if detection fails */
} TwDatasetOptions;

/* Opens a file or directory in any format listed in docs/data.md. options may be NULL. */
[[nodiscard]] TwDataset *tw_dataset_open (const char *path, GError **error);
[[nodiscard]] TwDataset *tw_dataset_open_full (const char *path, const TwDatasetOptions *options,
                                               const TwProgressMonitor *monitor, GError **error);

/* Whether path looks like a dataset rather than a model or an image. Reads very little data. */
bool tw_dataset_probe_path (const char *path);

/* The 5,000 bundled MNIST digits: 4,000 to train and 1,000 to test. */
[[nodiscard]] TwDataset *tw_dataset_new_digits (GError **error);

TwDataset *tw_dataset_ref (const TwDataset *dataset);
void tw_dataset_unref (TwDataset *dataset);

/* Whether the samples are table rows, which have no spatial axes. */
static inline bool
tw_dataset_is_table (const TwDataset *dataset)
{
  return dataset->dtype != TW_UINT8 && dataset->shape.dims[0] == 1;
}

/* Returns a new reference to one sample of height × width × channels, without copying. */
TwTensor *tw_samples_get_image (const TwSamples *samples, int64_t index);

static inline int
tw_samples_get_label (const TwSamples *samples, int64_t index)
{
  return ((const int32_t *) samples->labels->data)[index];
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwDataset, tw_dataset_unref)
