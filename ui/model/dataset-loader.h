/* Owns the dataset. Whenever the source named by the document changes, it is loaded on a worker thread; until then, the
 * previous dataset stays in use.
 *
 * Properties: "dataset", "loading", "error-message". */
#pragma once

#include "engine/datasets/catalog.h"
#include "engine/datasets/dataset.h"
#include "ui/model/editor.h"
#include "ui/model/notifier.h"

#define TW_TYPE_DATASET_LOADER (tw_dataset_loader_get_type ())
G_DECLARE_FINAL_TYPE (TwDatasetLoader, tw_dataset_loader, TW, DATASET_LOADER, GObject)

[[nodiscard]] TwDatasetLoader *tw_dataset_loader_new (TwNotifier *notifier, TwEditor *editor);

/* Never NULL: the bundled digits by default. */
TwDataset *tw_dataset_loader_get_dataset (const TwDatasetLoader *self);
/* The error of the last load, or NULL. */
const char *tw_dataset_loader_get_error_message (const TwDatasetLoader *self);
/* Whether the document's dataset is missing, and the copy in its lesson is in use. */
bool tw_dataset_loader_uses_embedded_copy (const TwDatasetLoader *self);
/* Whether the document names a source that the user has never chosen. */
bool tw_dataset_loader_needs_consent (const TwDatasetLoader *self);
/* The source that the document names. */
const char *tw_dataset_loader_get_source (const TwDatasetLoader *self);
/* The column names to choose from if the label column was ambiguous, or NULL. */
GPtrArray *tw_dataset_loader_get_label_candidates (const TwDatasetLoader *self);

/* Loads source, and then sets it in the document as one undo step. With download, a missing catalog dataset is
 * downloaded first. On failure, nothing changes. */
void tw_dataset_loader_choose_source (TwDatasetLoader *self, const char *source, bool download);

/* Approves loading the source that the document names. */
void tw_dataset_loader_accept_source (TwDatasetLoader *self);

/* Reloads the table that failed, with the label candidate at index as its label column. */
void tw_dataset_loader_choose_label_column (TwDatasetLoader *self, guint index);
void tw_dataset_loader_cancel (TwDatasetLoader *self);
bool tw_dataset_loader_is_loading (const TwDatasetLoader *self);

/* Whether the source that the document names is still loading, so that another dataset is in use. */
bool tw_dataset_loader_is_loading_document_source (const TwDatasetLoader *self);

/* Whether that source failed to load, or there is no usable dataset. */
bool tw_dataset_loader_is_dataset_missing (const TwDatasetLoader *self);

/* Whether the dataset is neither loading nor missing. */
bool tw_dataset_loader_has_document_dataset (const TwDatasetLoader *self);

/* False if the dataset is the bundled digits only by default, and the model does not accept them. */
bool tw_dataset_loader_has_dataset (const TwDatasetLoader *self);

/* Only while loading. Sets *fraction, to -1 if it is unknown. Free with g_free(). */
[[nodiscard]] char *tw_dataset_loader_describe_progress (const TwDatasetLoader *self, double *fraction);

/* Why the network is incompatible with the dataset, or NULL. Free with g_free(). */
[[nodiscard]] char *tw_dataset_loader_describe_mismatch (const TwDatasetLoader *self);

/* Replaces the network by one generated for the dataset, as one undo step. */
void tw_dataset_loader_create_matching_network (TwDatasetLoader *self);

/* Writes the dataset's split and class names into the document. Call before training starts. */
void tw_dataset_loader_record_training_data (TwDatasetLoader *self);

/* The TwClassMapping candidates. If there are several, the user must choose one. */
[[nodiscard]] GPtrArray *tw_dataset_loader_list_class_mappings (const TwDatasetLoader *self);
void tw_dataset_loader_choose_class_mapping (TwDatasetLoader *self, guint index);
