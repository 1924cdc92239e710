/* Transformations that prepare a dataset for a network. Each function returns a new reference: to the same dataset
 * if nothing changes, and otherwise to a new one that shares the unchanged data. */
#pragma once

#include "engine/datasets/dataset.h"
#include "engine/datasets/preprocessing.h"

/* For a dataset without a test split: is_test has an entry for each sample. If all are equal, nothing is split off. */
[[nodiscard]] TwDataset *tw_dataset_partition (const TwDataset *dataset, const bool *is_test, GError **error);

/* A deterministic random subset with about fraction of each split, and at least one sample. */
[[nodiscard]] TwDataset *tw_dataset_subsample (const TwDataset *dataset, double fraction, GError **error);

/* Replaces each label N by new_labels[N]. class_names is NULL-terminated, and indexed by the new labels. */
[[nodiscard]] TwDataset *tw_dataset_relabel (const TwDataset *dataset, const int32_t *new_labels, char **class_names,
                                             GError **error);

/* Whether any class has a non-numeric name. */
bool tw_dataset_has_class_names (const TwDataset *dataset);

/* Resolves TW_INVERT_AUTO for dataset. Images from one array are all inverted or none are, by majority, because one
 * image can mislead: a coat that fills its frame is not dark on light. Images from separate files are decided
 * individually. */
TwPreprocessing tw_dataset_resolve_preprocessing (const TwDataset *dataset, const TwPreprocessing *preprocessing);

/* Converts every image to the size and channels of input, as tw_preprocessing_apply() would, so that only
 * tw_preprocessing_fill_batch() remains. float32 samples are never resized: their shape must be compatible.
 * adjustments, which may be NULL, receives the union of the flags of all images. */
[[nodiscard]] TwDataset *tw_dataset_resize (const TwDataset *dataset, const TwPreprocessing *preprocessing,
                                            const TwShape *input, TwPreprocessingFlags *adjustments, GError **error);

/* Whether tw_dataset_resize() accepts input, without resizing anything. */
bool tw_dataset_is_compatible (const TwDataset *dataset, const TwShape *input);
