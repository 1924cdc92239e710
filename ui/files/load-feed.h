/* Feeds a node with an array from a file. This supplies the output of an unsupported op. */
#pragma once

#include "ui/model/workspace.h"

/* Reads an .npy file on another thread, then sets it as the feed of item. The array has the layout of the model's
 * source file. */
void tw_files_load_feed (TwWorkspace *workspace, TwId item, const char *path);
