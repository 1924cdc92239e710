/* Recently opened or saved models, stored with GtkRecentManager. */
#pragma once

#include "ui/widgets/workspace-window.h"

/* path must be absolute. */
void tw_recent_add (const char *path);

/* Keeps menu filled with the most recent files, and adds the win.open-recent action to window. */
void tw_recent_install (GtkWindow *window, GMenu *menu);
