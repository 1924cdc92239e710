/* The list of dataset sources: the catalog of standard datasets, and the user's files. */
#pragma once

#include "ui/model/workspace.h"
#include "ui/widgets/painter-widget.h"

#include <gtk/gtk.h>

#define TW_TYPE_DATASET_LIST (tw_dataset_list_get_type ())
G_DECLARE_FINAL_TYPE (TwDatasetList, tw_dataset_list, TW, DATASET_LIST, GtkBox)
