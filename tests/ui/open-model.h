/* Opening a model without the window's confirmation dialogs. */
#pragma once

#include "ui/model/workspace.h"

/* Starts reading a file or an example, which is shown once it has been read. */
void start_opening_model (TwWorkspace *workspace, const char *path);
