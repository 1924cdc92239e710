/* The op reference: a window with a help page for every op. The ops of the selected node are listed first. */
#pragma once

#include "ui/model/workspace.h"

#include <adwaita.h>

#define TW_TYPE_OP_REFERENCE_WINDOW (tw_op_reference_window_get_type ())
G_DECLARE_FINAL_TYPE (TwOpReferenceWindow, tw_op_reference_window, TW, OP_REFERENCE_WINDOW, AdwWindow)

/* Presents the op reference window of parent; each main window has at most one. */
void tw_op_reference_window_present (GtkWindow *parent, TwWorkspace *workspace);
