/* A popover for renaming a node on the canvas. */
#pragma once

#include "ui/canvas/canvas.h"

/* Opens an entry over the active node. A rejected name stays in the entry, with the error message. */
void tw_canvas_show_rename_popover (TwCanvas *canvas, TwWorkspace *workspace);
