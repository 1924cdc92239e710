/* Loads a weights file into a window's document. */
#include "ui/files/load-weights.h"

#include "engine/model/weight-file.h"
#include "ui/model/workspace.h"
#include "ui/widgets/confirm-dialog.h"
#include "ui/widgets/workspace-window.h"

#define TENSORS_KEY "tw-tensors"

static void
read_weights (GTask *task, gpointer source, gpointer path, GCancellable *cancellable)
{
  GError *error = NULL;
  GHashTable *tensors = tw_weight_file_read (path, &error);

  if (tensors != NULL)
    g_task_return_pointer (task, tensors, (GDestroyNotify) g_hash_table_unref);
  else
    g_task_return_error (task, error);
}

static void
show_report (GtkWindow *window, const char *heading, const char *report)
{
  tw_confirm_dialog_show (window, heading, report, (const TwDialogResponse[]) { { "close", _ ("_Close") }, {} }, NULL);
}

/* Constants are part of the document, so replacing them is an edit. The variables' values go to the session. */
static void
apply_match (TwWorkspace *workspace, const TwWeightMatch *match)
{
  tw_editor_set_pending_variables (tw_workspace_get_editor (workspace), g_hash_table_ref (match->variables));
  if (match->document != tw_editor_get_document (tw_workspace_get_editor (workspace)))
    tw_editor_apply_edit (tw_workspace_get_editor (workspace), _ ("Load Weights"), NULL,
                          tw_document_ref (match->document), NULL);
  else
    tw_workspace_emit_change (workspace, TW_CHANGE_GRAPH);
  tw_editor_mark_variables_changed (tw_workspace_get_editor (workspace));

  g_autofree char *summary = g_strndup (match->report, strcspn (match->report, "\n"));
  tw_workspace_show_message (workspace, "%s", summary);
}

/* Matches again, because the document may have changed while the dialog was open. */
static void
on_partial_load_response (AdwMessageDialog *dialog, const char *id, GtkWindow *window)
{
  TwWorkspace *const workspace = tw_workspace_window_get_workspace (window);
  GHashTable *const tensors = g_object_get_data (G_OBJECT (dialog), TENSORS_KEY);
  g_autoptr (GError) error = NULL;
  g_auto (TwWeightMatch) match = {};

  if (!g_str_equal (id, "load"))
    return;
  if (tw_weights_match (tw_editor_get_document (tw_workspace_get_editor (workspace)), tensors, &match, &error))
    apply_match (workspace, &match);
  else
    tw_workspace_report_error (workspace, error);
}

static void
confirm_partial_load (GtkWindow *window, GHashTable *tensors, const char *report)
{
  const TwDialogResponse responses[] = {
    { "cancel", _ ("_Cancel") },
    { "load", _ ("_Load Matching Weights"), ADW_RESPONSE_DESTRUCTIVE },
    {},
  };
  g_autofree char *body = g_strdup_printf (
      _ ("%s\n\nA model with weights from two sources usually gives wrong results until it is trained."), report);
  AdwMessageDialog *const dialog =
      tw_confirm_dialog_show (window, _ ("Weights Match Only in Part"), body, responses, on_partial_load_response);

  adw_message_dialog_set_default_response (dialog, "cancel");
  g_object_set_data_full (G_OBJECT (dialog), TENSORS_KEY, g_hash_table_ref (tensors),
                          (GDestroyNotify) g_hash_table_unref);
}

static void
on_read (GObject *source, GAsyncResult *result, gpointer fallback)
{
  TwWorkspace *const workspace = (TwWorkspace *) source;
  GtkWindow *const window = tw_workspace_window_find (tw_workspace_get_editor (workspace));
  g_autoptr (GError) error = NULL;
  g_autoptr (GHashTable) tensors = g_task_propagate_pointer (G_TASK (result), &error);
  g_auto (TwWeightMatch) match = {};

  if (window == NULL)
    return;

  const bool has_match =
      tensors != NULL
      && tw_weights_match (tw_editor_get_document (tw_workspace_get_editor (workspace)), tensors, &match, &error);
  if (has_match && match.is_complete)
    apply_match (workspace, &match);
  else if (has_match)
    confirm_partial_load (window, tensors, match.report);
  else if (fallback != NULL)
    ((TwFileFunc) fallback) (window, g_task_get_task_data (G_TASK (result)));
  else if (tensors != NULL)
    show_report (window, _ ("No Weights Loaded"), error->message);
  else
    tw_workspace_report_error (workspace, error);
}

void
tw_files_load_weights (GtkWindow *window, const char *path, TwFileFunc fallback)
{
  TwWorkspace *const workspace = tw_workspace_window_get_workspace (window);
  g_autoptr (GTask) task =
      g_task_new (workspace, tw_workspace_get_cancellable (workspace), on_read, (gpointer) fallback);

  g_task_set_task_data (task, g_strdup (path), g_free);
  g_task_run_in_thread (task, read_weights);
}
