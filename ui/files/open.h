/* Opens another document in a window, after confirming unsaved changes. */
#pragma once

#include "ui/widgets/workspace-window.h"

/* path is a file or an example. The unsaved changes prompt appears only after it has been read. */
void tw_files_open (GtkWindow *window, const char *path);
/* Takes ownership of model, which has no file. */
void tw_files_open_model (GtkWindow *window, TwModel *model);
void tw_files_open_empty (GtkWindow *window);
