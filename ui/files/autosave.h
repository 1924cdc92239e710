/* Autosave: maintains a copy of a window's document in a recovery directory while it has unsaved changes. */
#pragma once

#include "ui/files/recovery-directory.h"
#include "ui/widgets/workspace-window.h"

/* Closing the window cancels a write in progress, and removes the copy. */
void tw_autosave_install (GtkWindow *window);

/* Takes ownership of the recovery_directory that the window's document was recovered from, so that a copy exists at
 * all times. */
void tw_autosave_adopt (GtkWindow *window, TwRecoveryDirectory *recovery_directory);

/* Waits until all pending autosave jobs have finished. */
void tw_autosave_wait_for_all (void);
