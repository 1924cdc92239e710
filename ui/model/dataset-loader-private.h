/* The instance structure of TwDatasetLoader, for the files that implement it. */
#pragma once

#include "ui/model/dataset-loader.h"

struct _TwDatasetLoader
{
  GObject parent;

  TwNotifier *notifier;
  TwEditor *editor;

  TwDataset *dataset;
  GTask *task; /* the running load or download, or NULL */
  char *error_message;
  bool uses_embedded_copy;
  bool needs_consent;
  char *source;
  GPtrArray *label_candidates;
  char *failed_source;         /* the table of label_candidates */
  char *label_column;          /* the document's, at the last update */
  int64_t image_side;          /* the input's image side, at the last update */
  int64_t class_count;         /* the output's size, at the last update */
  json_t *split;               /* the "split" setting that training last recorded, or NULL */
  TwDataset *recorded_dataset; /* the dataset of split, or NULL */
  json_t *removed_class_names; /* see tw_document_steal_class_names(); or NULL */
};

/* Handles TwEditor::amend-revision. Returns a revision without stale class names and with the latest split, or NULL. */
TwDocument *tw_dataset_loader_amend_revision (TwDatasetLoader *self, TwChange change);
void tw_dataset_loader_clear_document_state (TwDatasetLoader *self);
