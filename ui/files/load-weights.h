/* Loads a weights file into a window's document. */
#pragma once

#include "ui/widgets/workspace-window.h"

/* Reads the file on another thread, then reports what matched. If nothing matches and fallback is not NULL, calls
 * fallback with the file instead. */
typedef void (*TwFileFunc) (GtkWindow *window, const char *path);
void tw_files_load_weights (GtkWindow *window, const char *path, TwFileFunc fallback);
