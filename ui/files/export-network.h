/* Exports the network for other programs, with the current weights of the window's session. */
#pragma once

#include "engine/interop/export.h"
#include "ui/widgets/workspace-window.h"

/* Shows a save dialog. format_name must be in tw_export_formats. */
void tw_files_export_network_as (GtkWindow *window, const char *format_name);

/* Writes the file on another thread and shows the result. Appends the format's extension if selected_path does not
 * have it. */
void tw_files_export_network_to (GtkWindow *window, const char *selected_path, TwExportFormat format);
