/* Loads class names from a file into a window's document. */
#pragma once

#include "ui/model/workspace.h"

/* Checks only the file name. */
bool tw_path_is_class_names (const char *path);

/* Reads the file on another thread, then applies an undoable edit. */
void tw_files_load_class_names (TwWorkspace *workspace, const char *path);
