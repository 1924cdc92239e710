/* Exports the canvas and other drawings as image files. */
#pragma once

#include "ui/widgets/workspace-window.h"

/* An image export that owns all the data it needs. */
typedef struct TwImageExportJob TwImageExportJob;
struct TwImageExportJob
{
  bool (*write) (const TwImageExportJob *job, GError **error);
  char *path;
  TwDiagram *diagram;    /* may be NULL */
  char *success_message; /* shown after a successful write */
  gpointer data;
  GDestroyNotify free_data; /* may be NULL */
};

/* Takes ownership of job's fields, writes the file on another thread, and shows the result. The application is held
 * until then. */
void tw_files_start_image_export (TwWorkspace *workspace, TwImageExportJob job);

/* Shows a save dialog that suggests a name with extension: ".svg", ".pdf" or ".png". extension must be a static
 * string. */
void tw_files_export_image_as (GtkWindow *window, const char *extension);

/* Writes the scope in view with its current values. Appends extension unless selected_path has one of the three
 * extensions. */
void tw_files_export_image_to (GtkWindow *window, const char *selected_path, const char *extension);
