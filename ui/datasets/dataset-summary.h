/* Summary of the current dataset: classes, skipped entries, compatibility with the network, and augmentation. */
#pragma once

#include "ui/model/workspace.h"
#include "ui/widgets/painter-widget.h"

#include <gtk/gtk.h>

#define TW_TYPE_DATASET_SUMMARY (tw_dataset_summary_get_type ())
G_DECLARE_FINAL_TYPE (TwDatasetSummary, tw_dataset_summary, TW, DATASET_SUMMARY, GtkBox)
