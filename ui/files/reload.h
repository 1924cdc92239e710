/* Offering to reload an unmodified document when another window or program changes its file. */
#pragma once

#include "ui/widgets/workspace-window.h"

/* Lasts as long as the window. */
void tw_reload_install (GtkWindow *window);
