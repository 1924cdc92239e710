/* Information on the active node's tensor: name, dtype, shape, range, mean and a histogram. */
#pragma once

#include "ui/model/workspace.h"
#include "ui/widgets/painter-widget.h"

#include <gtk/gtk.h>

#define TW_TYPE_TENSOR_INFO_PANE (tw_tensor_info_pane_get_type ())
G_DECLARE_FINAL_TYPE (TwTensorInfoPane, tw_tensor_info_pane, TW, TENSOR_INFO_PANE, GtkBox)
