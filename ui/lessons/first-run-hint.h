/* The hint banner shown on the first run. */
#pragma once

#include "ui/widgets/workspace-window.h"

/* Shows the hint unless this user has seen it. It stays until it is closed or another document is opened. */
void tw_first_run_hint_show (GtkWindow *window);
