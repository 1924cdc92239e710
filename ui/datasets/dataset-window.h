/* The window for selecting the dataset and its preprocessing. */
#pragma once

#include "ui/model/workspace.h"
#include "ui/widgets/painter-widget.h"

#include <gtk/gtk.h>

#define TW_TYPE_DATASET_WINDOW (tw_dataset_window_get_type ())
G_DECLARE_FINAL_TYPE (TwDatasetWindow, tw_dataset_window, TW, DATASET_WINDOW, AdwWindow)

/* Opens or raises the dataset window of parent. page is "data" or "preprocessing". */
TwDatasetWindow *tw_dataset_window_show (GtkWindow *parent, TwWorkspace *workspace, const char *page);
