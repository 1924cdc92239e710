/* Exports the canvas and other drawings as image files. */
#include "ui/files/export-image.h"

#include "engine/core/string-utils.h"
#include "ui/files/save.h"
#include "ui/render/image-export.h"
#include "ui/widgets/file-dialog.h"
#include "ui/widgets/workspace-window.h"

#define EXTENSION_KEY "tw-export-extension"

static void
image_export_job_free (gpointer data)
{
  TwImageExportJob *job = data;

  if (job->free_data != NULL)
    job->free_data (job->data);
  g_clear_pointer (&job->diagram, tw_diagram_free);
  g_free (job->path);
  g_free (job->success_message);
  g_free (job);
}

static void
write_in_thread (GTask *task, gpointer source, gpointer data, GCancellable *cancellable)
{
  const TwImageExportJob *const job = data;
  GError *error = NULL;

  if (job->write (job, &error))
    g_task_return_boolean (task, TRUE);
  else
    g_task_return_error (task, error);
}

static void
on_written (GObject *application, GAsyncResult *result, gpointer workspace)
{
  const TwImageExportJob *const job = g_task_get_task_data (G_TASK (result));
  g_autoptr (GError) error = NULL;

  if (g_task_propagate_boolean (G_TASK (result), &error))
    tw_workspace_show_message (workspace, "%s", job->success_message);
  else
    tw_workspace_report_error (workspace, error);
  g_object_unref (workspace);
  g_application_release (G_APPLICATION (application));
}

void
tw_files_start_image_export (TwWorkspace *workspace, TwImageExportJob job)
{
  GApplication *const application = g_application_get_default ();
  g_autoptr (GTask) task = g_task_new (application, NULL, on_written, g_object_ref (workspace));

  g_application_hold (application);
  g_task_set_task_data (task, g_memdup2 (&job, sizeof job), image_export_job_free);
  g_task_run_in_thread (task, write_in_thread);
}

static bool
write_canvas (const TwImageExportJob *job, GError **error)
{
  return tw_export_diagram (job->path, job->diagram, NULL, NULL, error);
}

static void
export_canvas (GtkWindow *window, gpointer path)
{
  TwWorkspace *const workspace = tw_workspace_window_get_workspace (window);
  g_autofree char *name = g_filename_display_basename (path);

  tw_files_start_image_export (
      workspace,
      (TwImageExportJob) { write_canvas, g_strdup (path),
                           tw_diagram_copy (tw_view_state_get_diagram (tw_workspace_get_view_state (workspace))),
                           g_strdup_printf (_ ("The canvas has been exported as “%s”."), name) });
}

void
tw_files_export_image_to (GtkWindow *window, const char *selected_path, const char *extension)
{
  if (tw_path_has_extension (selected_path, ".svg") || tw_path_has_extension (selected_path, ".pdf")
      || tw_path_has_extension (selected_path, ".png"))
    export_canvas (window, (gpointer) selected_path);
  else
    tw_files_write_with_extension (window, selected_path, extension, export_canvas);
}

static void
on_path_selected (GtkWidget *window, const char *path)
{
  tw_files_export_image_to (GTK_WINDOW (window), path, g_object_get_data (G_OBJECT (window), EXTENSION_KEY));
}

void
tw_files_export_image_as (GtkWindow *window, const char *extension)
{
  g_autofree char *name =
      tw_files_suggest_name (tw_workspace_get_editor (tw_workspace_window_get_workspace (window)), extension);

  g_object_set_data (G_OBJECT (window), EXTENSION_KEY, (gpointer) extension);
  tw_file_dialog_show (GTK_WIDGET (window),
                       &(TwFileDialogOptions) { GTK_FILE_CHOOSER_ACTION_SAVE, _ ("Export the Canvas"), name },
                       on_path_selected);
}
