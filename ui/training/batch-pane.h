/* Shows the batch of the training step being stepped through, for selecting a sample. It replaces the input pane. */
#pragma once

#include "ui/model/workspace.h"
#include "ui/widgets/painter-widget.h"

#include <gtk/gtk.h>

#define TW_TYPE_BATCH_PANE (tw_batch_pane_get_type ())
G_DECLARE_FINAL_TYPE (TwBatchPane, tw_batch_pane, TW, BATCH_PANE, GtkBox)
