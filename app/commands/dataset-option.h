/* Dataset loading for the commands that accept --data. */
#pragma once

#include "engine/model/model.h"
#include "engine/training/task.h"

/* Include this in the options of each command that reads a dataset. */
/* clang-format off */
#define TW_DATASET_OPTIONS                                                                                             \
  { "label", 0, 0, G_OPTION_ARG_FILENAME, &tw_command_label_column,                                                    \
    N_ ("The label column of a table: its name, or its number from 1"), N_ ("COLUMN") }
/* clang-format on */

extern char *tw_command_label_column;

/* If source is NULL, opens the dataset of document, which was opened from name. document is NULL if there is no
 * model yet. Shows progress, and reports skipped entries. */
[[nodiscard]] TwDataset *tw_command_open_dataset (const char *source, const TwDocument *document, const char *name,
                                                  GError **error);

/* These replace model->document. */

/* Removes class names that belong to an output of another size. */
void tw_command_remove_stale_class_names (TwModel *model);
/* Selects the preprocessing and class mapping that an imported model does not specify: see calibration.h. */
[[nodiscard]] bool tw_command_run_calibration (TwModel *model, const TwDataset *dataset, GError **error);
/* Records the dataset's split, and runs calibration if training continues from the model's weights. Call this before
 * options change the document's seed. */
[[nodiscard]] bool tw_command_prepare_training_data (TwModel *model, const TwDataset *dataset, bool keeps_weights,
                                                     GError **error);

/* Prints a table's label column and its classes. */
void tw_command_report_label_column (const TwDataset *dataset);
/* Reports any adjustments that preprocessing makes to match the model's input. */
void tw_command_report_adjustments (const TwTask *task);
/* Warns if the dataset's class names differ from the model's. */
void tw_command_report_class_mismatch (const TwTask *task);
