/* Network export: the worker collects the weights, and a separate thread writes the file. */
#include "ui/files/export-network.h"

#include "engine/core/string-utils.h"
#include "ui/files/save.h"
#include "ui/model/workspace.h"
#include "ui/widgets/file-dialog.h"
#include "ui/widgets/workspace-window.h"

#define FORMAT_KEY "tw-export-format"

typedef struct
{
  TwExportFormat format;
  char *path;
  TwModel *model;
  GPtrArray *warnings;
} NetworkExportJob;

static NetworkExportJob *
job_new (TwExportFormat format, const char *path)
{
  NetworkExportJob *job = g_new (NetworkExportJob, 1);

  *job = (NetworkExportJob) { format, g_strdup (path), NULL, g_ptr_array_new_with_free_func (g_free) };
  return job;
}

static void
job_free (gpointer data)
{
  NetworkExportJob *job = data;

  g_clear_pointer (&job->model, tw_model_free);
  g_ptr_array_unref (job->warnings);
  g_free (job->path);
  g_free (job);
}

static char *
describe_result (const NetworkExportJob *job)
{
  g_autofree char *name = g_filename_display_basename (job->path);
  g_autofree char *weights_name = tw_export_get_weights_path (name);
  GString *text = g_string_new (NULL);

  if (tw_export_formats[job->format].content == TW_EXPORT_CONTENT_PROGRAM)
    g_string_printf (text, _ ("The network has been exported as “%s”, with its weights in “%s”."), name, weights_name);
  else if (tw_export_formats[job->format].content == TW_EXPORT_CONTENT_WEIGHTS)
    g_string_printf (text, _ ("The weights have been exported as “%s”."), name);
  else
    g_string_printf (text, _ ("The network has been exported as “%s”."), name);
  for (guint i = 0; i < job->warnings->len; i++)
    g_string_append_printf (text, "\n%s", (const char *) job->warnings->pdata[i]);
  return g_string_free (text, FALSE);
}

static void
on_written (GObject *source, GAsyncResult *result, gpointer application)
{
  TwWorkspace *const workspace = (TwWorkspace *) source;
  g_autoptr (GError) error = NULL;
  g_autofree char *text = describe_result (g_task_get_task_data (G_TASK (result)));

  if (g_task_propagate_boolean (G_TASK (result), &error))
    tw_workspace_show_message (workspace, "%s", text);
  else
    tw_workspace_report_error (workspace, error);
  if (application != NULL)
    g_application_release (application);
}

static void
write_file (GTask *task, gpointer source, gpointer data, GCancellable *cancellable)
{
  const NetworkExportJob *const job = data;
  GError *error = NULL;

  if (tw_export_model (job->model, job->format, job->path, NULL, job->warnings, &error))
    g_task_return_boolean (task, TRUE);
  else
    g_task_return_error (task, error);
}

static void
on_collected (GObject *workspace, GAsyncResult *result, gpointer data)
{
  g_autoptr (GTask) task = data;
  NetworkExportJob *const job = g_task_get_task_data (task);

  job->model = tw_session_proxy_collect_model_finish (result);
  g_task_run_in_thread (task, write_file);
}

/* Holds the application, so that closing the last window does not exit before the file is complete. */
static void
start_export (GtkWindow *window, gpointer data)
{
  const NetworkExportJob *const requested = data;
  TwWorkspace *const workspace = tw_workspace_window_get_workspace (window);
  GtkApplication *const application = gtk_window_get_application (window);
  GTask *task = g_task_new (workspace, NULL, on_written, application);

  if (application != NULL)
    g_application_hold (G_APPLICATION (application));
  g_task_set_task_data (task, job_new (requested->format, requested->path), job_free);
  tw_session_proxy_collect_current_model_async (tw_workspace_get_session_proxy (workspace), on_collected, task);
}

void
tw_files_export_network_to (GtkWindow *window, const char *selected_path, TwExportFormat format)
{
  const char *const extension = tw_export_format_get_extension (format);
  const bool has_extension = tw_path_has_extension (selected_path, extension);
  g_autofree char *path = g_strconcat (selected_path, has_extension ? "" : extension, NULL);
  TwContinuation *continuation =
      tw_continuation_new ((TwContinuation) { start_export, job_new (format, path), job_free });
  g_autofree char *weights_path = tw_export_get_weights_path (path);

  /* The file chooser has confirmed overwriting only selected_path. Replacing a program implies replacing its
   * weights. */
  if (tw_export_formats[format].content == TW_EXPORT_CONTENT_PROGRAM && !g_file_test (path, G_FILE_TEST_EXISTS))
    tw_files_confirm_replacing (window, weights_path, continuation);
  else if (has_extension)
    tw_continuation_run (continuation, window);
  else
    tw_files_confirm_replacing (window, path, continuation);
}

static void
on_path_selected (GtkWidget *window, const char *path)
{
  tw_files_export_network_to (GTK_WINDOW (window), path,
                              GPOINTER_TO_INT (g_object_get_data (G_OBJECT (window), FORMAT_KEY)));
}

void
tw_files_export_network_as (GtkWindow *window, const char *format_name)
{
  TwExportFormat format = 0;

  while (!g_str_equal (tw_export_formats[format].name, format_name))
    format++;

  /* A program's suggested name includes its framework, and is a valid Python module name. */
  const TwExportFormatSpec *const spec = &tw_export_formats[format];
  const bool is_program = spec->content == TW_EXPORT_CONTENT_PROGRAM;
  g_autofree char *extension =
      is_program ? g_strconcat ("_", spec->name, spec->extension, NULL) : g_strdup (spec->extension);
  g_autofree char *name =
      tw_files_suggest_name (tw_workspace_get_editor (tw_workspace_window_get_workspace (window)), extension);
  if (is_program)
    g_strdelimit (name, " -", '_');
  g_object_set_data (G_OBJECT (window), FORMAT_KEY, GINT_TO_POINTER (format));
  tw_file_dialog_show (GTK_WIDGET (window),
                       &(TwFileDialogOptions) { GTK_FILE_CHOOSER_ACTION_SAVE, _ (spec->dialog_title), name },
                       on_path_selected);
}
