/* Prompts to recover unsaved documents after a crash. */
#pragma once

#include "ui/widgets/workspace-window.h"

/* Does nothing if there are none. Each document gets a window; with can_reuse_window, the first one opens in window. */
void tw_recovery_show_prompt (GtkWindow *window, bool can_reuse_window);
