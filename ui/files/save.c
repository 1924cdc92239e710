/* Save, Save As, and the confirmation dialogs for overwriting and for unsaved changes. */
#include "ui/files/save.h"

#include "engine/core/string-utils.h"
#include "engine/graph/variables.h"
#include "engine/io/file.h"
#include "ui/files/recent.h"
#include "ui/model/workspace.h"
#include "ui/widgets/file-dialog.h"
#include "ui/widgets/workspace-window.h"

/* The destination of a save, and the continuation to run after it. */
typedef struct
{
  char *path;
  TwContinuation *continuation;
  TwWorkspace *workspace; /* a reference while the file is being written */
} SaveRequest;

static void
save_request_free (gpointer data)
{
  SaveRequest *request = data;

  tw_continuation_free (request->continuation);
  g_clear_object (&request->workspace);
  g_free (request->path);
  g_free (request);
}

static SaveRequest *
save_request_new (const char *path, TwContinuation *continuation)
{
  SaveRequest *request = g_new (SaveRequest, 1);

  *request = (SaveRequest) { g_strdup (path), continuation };
  return request;
}

/* Describes the weights that closing would lose even after a save, and how to save them. Returns NULL if there are
 * none. */
static const char *
describe_earlier_weights (const TwWorkspace *workspace)
{
  if (tw_weight_tracker_has_unsaved_old_weights (
          tw_session_proxy_get_weight_tracker (tw_workspace_get_session_proxy (workspace)),
          tw_session_proxy_get_worker (tw_workspace_get_session_proxy (workspace))))
    return _ ("Earlier trained weights are in no file and will be lost. To keep them, cancel, click Old Weights in the "
              "Training pane, and use Save As.");
  if (tw_weight_tracker_has_unsaved_replaced_weights (
          tw_session_proxy_get_weight_tracker (tw_workspace_get_session_proxy (workspace))))
    return _ ("The weights that a layer had before its shape changed are in no file and will be lost. To keep them, "
              "cancel, restore the shape, and use Save As.");
  return NULL;
}

static void
on_discard_weights_response (AdwMessageDialog *dialog, const char *id, GtkWindow *window)
{
  if (g_str_equal (id, "discard"))
    tw_continuation_run (tw_continuation_steal (dialog), window);
}

static void
confirm_discarding_earlier_weights (GtkWindow *window, TwContinuation *continuation)
{
  const char *const body = describe_earlier_weights (tw_workspace_window_get_workspace (window));
  const TwDialogResponse responses[] = {
    { "cancel", _ ("_Cancel") },
    { "discard", _ ("_Discard"), ADW_RESPONSE_DESTRUCTIVE },
    { NULL },
  };

  if (body == NULL)
    tw_continuation_run (continuation, window);
  else
    tw_continuation_attach (continuation, tw_confirm_dialog_show (window, _ ("Discard Earlier Weights?"), body,
                                                                  responses, on_discard_weights_response));
}

static void
on_saved (GObject *source, GAsyncResult *result, gpointer data)
{
  TwWorkspace *const workspace = ((SaveRequest *) data)->workspace;
  GtkWindow *const window = tw_workspace_window_find (tw_workspace_get_editor (workspace));
  SaveRequest *request = data;

  if (tw_session_proxy_save_finish (result) && window != NULL)
    {
      tw_recent_add (request->path);
      if (request->continuation != NULL
          && tw_history_is_modified (tw_editor_get_history (tw_workspace_get_editor (workspace))))
        tw_files_confirm_unsaved_changes (
            window, g_steal_pointer (&request->continuation)); /* the document was edited during the save */
      else if (request->continuation != NULL)
        confirm_discarding_earlier_weights (window, g_steal_pointer (&request->continuation));
    }
  save_request_free (request);
}

static void
start_save (GtkWindow *window, gpointer data)
{
  SaveRequest *const target = data;
  SaveRequest *request = save_request_new (target->path, g_steal_pointer (&target->continuation));

  request->workspace = g_object_ref (tw_workspace_window_get_workspace (window));
  tw_session_proxy_save_async (tw_workspace_get_session_proxy (request->workspace), request->path, on_saved, request);
}

static void
on_conflict_response (AdwMessageDialog *dialog, const char *id, GtkWindow *window)
{
  g_autoptr (TwContinuation) write_continuation = tw_continuation_steal (dialog);
  SaveRequest *const request = write_continuation->data;

  if (g_str_equal (id, "overwrite"))
    start_save (window, request);
  else if (g_str_equal (id, "save-as"))
    tw_files_save_as (window, g_steal_pointer (&request->continuation));
}

/* Prompts first if the destination is the document's file and another window or program has changed it. */
static void
write_unless_changed (GtkWindow *window, gpointer data)
{
  const TwWorkspace *const workspace = tw_workspace_window_get_workspace (window);
  SaveRequest *const request = data;
  const TwDialogResponse responses[] = {
    { "cancel", _ ("_Cancel") },
    { "overwrite", _ ("_Overwrite"), ADW_RESPONSE_DESTRUCTIVE },
    { "save-as", _ ("Save _As…"), ADW_RESPONSE_SUGGESTED },
    { NULL },
  };

  if (!tw_editor_has_file_changed (tw_workspace_get_editor (workspace))
      || !tw_file_is_same (request->path, tw_editor_get_path (tw_workspace_get_editor (workspace))))
    {
      start_save (window, request);
      return;
    }

  g_autofree char *name = g_filename_display_basename (request->path);
  g_autofree char *body = g_strdup_printf (_ ("Another window or program has changed “%s” since it was opened or saved "
                                              "here. Overwriting it discards those changes."),
                                           name);
  tw_continuation_attach (
      tw_continuation_new ((TwContinuation) {
          start_save, save_request_new (request->path, g_steal_pointer (&request->continuation)), save_request_free }),
      tw_confirm_dialog_show (window, _ ("Overwrite the Changed File?"), body, responses, on_conflict_response));
}

static TwContinuation *
write_continuation_new (const char *path, TwContinuation *continuation)
{
  return tw_continuation_new (
      (TwContinuation) { write_unless_changed, save_request_new (path, continuation), save_request_free });
}

static void
on_replace_response (AdwMessageDialog *dialog, const char *id, GtkWindow *window)
{
  if (g_str_equal (id, "replace"))
    tw_continuation_run (tw_continuation_steal (dialog), window);
}

void
tw_files_confirm_replacing (GtkWindow *window, const char *path, TwContinuation *continuation)
{
  g_autofree char *name = g_filename_display_basename (path);
  g_autofree char *body = g_strdup_printf (_ ("There is a file named “%s” in that folder already."), name);
  const TwDialogResponse responses[] = {
    { "cancel", _ ("_Cancel") },
    { "replace", _ ("_Replace"), ADW_RESPONSE_DESTRUCTIVE },
    { NULL },
  };

  if (!g_file_test (path, G_FILE_TEST_EXISTS))
    tw_continuation_run (continuation, window);
  else
    tw_continuation_attach (
        continuation, tw_confirm_dialog_show (window, _ ("Replace the File?"), body, responses, on_replace_response));
}

void
tw_files_write_with_extension (GtkWindow *window, const char *selected_path, const char *extension,
                               void (*write) (GtkWindow *window, gpointer path))
{
  g_autofree char *completed_path = g_strconcat (selected_path, extension, NULL);

  if (tw_path_has_extension (selected_path, extension))
    write (window, (gpointer) selected_path);
  else
    tw_files_confirm_replacing (window, completed_path,
                                tw_continuation_new ((TwContinuation) { write, g_strdup (completed_path), g_free }));
}

static bool
would_drop_weights (const TwEditor *editor, const char *path)
{
  g_autoptr (GPtrArray) variables = tw_graph_list_variables (tw_editor_get_lowering (editor)->graph, false);

  /* A layer that currently fails to build may have weights too. */
  return tw_path_has_extension (path, ".json")
         && (variables->len > 0 || !tw_lowering_check (tw_editor_get_lowering (editor), NULL));
}

static void
on_drop_weights_response (AdwMessageDialog *dialog, const char *id, GtkWindow *window)
{
  g_autoptr (TwContinuation) write_continuation = tw_continuation_steal (dialog);
  SaveRequest *const request = write_continuation->data;
  g_autofree char *stem = g_strndup (request->path, strlen (request->path) - strlen (".json"));
  g_autofree char *twalk_path = g_strconcat (stem, ".twalk", NULL);

  if (g_str_equal (id, "graph"))
    write_unless_changed (window, request);
  else if (g_str_equal (id, "twalk"))
    tw_files_confirm_replacing (window, twalk_path,
                                write_continuation_new (twalk_path, g_steal_pointer (&request->continuation)));
}

static void
confirm_dropping_weights (GtkWindow *window, TwContinuation *write_continuation)
{
  const TwDialogResponse responses[] = {
    { "cancel", _ ("_Cancel") },
    { "graph", _ ("_Graph Only"), ADW_RESPONSE_DESTRUCTIVE },
    { "twalk", _ ("_Save as .twalk"), ADW_RESPONSE_SUGGESTED },
    { NULL },
  };

  tw_continuation_attach (
      write_continuation,
      tw_confirm_dialog_show (window, _ ("Keep the Weights?"),
                              _ ("A .json file holds the graph without its weights. A .twalk file holds both."),
                              responses, on_drop_weights_response));
}

void
tw_files_save_to (GtkWindow *window, const char *selected_path, TwContinuation *continuation)
{
  g_autofree char *completed_path = g_strconcat (selected_path, ".twalk", NULL);

  if (!tw_path_is_document (selected_path))
    tw_files_confirm_replacing (window, completed_path, write_continuation_new (completed_path, continuation));
  else if (would_drop_weights (tw_workspace_get_editor (tw_workspace_window_get_workspace (window)), selected_path))
    confirm_dropping_weights (window, write_continuation_new (selected_path, continuation));
  else
    tw_continuation_run (write_continuation_new (selected_path, continuation), window);
}

char *
tw_files_suggest_name (const TwEditor *editor, const char *extension)
{
  g_autofree char *name = tw_editor_get_name (editor);
  g_autoptr (GRegex) old_extension = g_regex_new ("(?<=.)\\.[A-Za-z]{2,5}$", 0, 0, NULL);
  g_autofree char *stem = g_regex_replace_literal (old_extension, name, -1, 0, "", 0, NULL);

  return tw_file_name_from_text (stem, extension);
}

static void
on_path_selected (GtkWidget *window, const char *path)
{
  tw_files_save_to (GTK_WINDOW (window), path, tw_continuation_steal (window));
}

void
tw_files_save_as (GtkWindow *window, TwContinuation *continuation)
{
  const TwEditor *const editor = tw_workspace_get_editor (tw_workspace_window_get_workspace (window));
  g_autofree char *name = tw_files_suggest_name (editor, ".twalk");
  g_autofree char *directory =
      tw_editor_get_path (editor) != NULL ? g_path_get_dirname (tw_editor_get_path (editor)) : NULL;

  tw_continuation_attach (continuation, window);
  tw_file_dialog_show (
      GTK_WIDGET (window),
      &(TwFileDialogOptions) { GTK_FILE_CHOOSER_ACTION_SAVE, _ ("Save As"), name, .directory = directory },
      on_path_selected);
}

void
tw_files_save (GtkWindow *window, TwContinuation *continuation)
{
  const char *const path = tw_editor_get_path (tw_workspace_get_editor (tw_workspace_window_get_workspace (window)));

  if (path != NULL)
    tw_files_save_to (window, path, continuation);
  else
    tw_files_save_as (window, continuation);
}

static void
on_unsaved_changes_response (AdwMessageDialog *dialog, const char *id, GtkWindow *window)
{
  if (g_str_equal (id, "save"))
    tw_files_save (window, tw_continuation_steal (dialog));
  else if (g_str_equal (id, "discard"))
    tw_continuation_run (tw_continuation_steal (dialog), window);
}

void
tw_files_confirm_unsaved_changes (GtkWindow *window, TwContinuation *continuation)
{
  const TwWorkspace *const workspace = tw_workspace_window_get_workspace (window);
  g_autofree char *name = tw_editor_get_name (tw_workspace_get_editor (workspace));
  g_autofree char *body =
      g_strdup_printf (tw_history_is_modified (tw_editor_get_history (tw_workspace_get_editor (workspace)))
                           ? _ ("“%s” has changes that will be lost unless you save them.")
                           : _ ("“%s” has new weights that will be lost unless you save them."),
                       name);
  const TwDialogResponse responses[] = {
    { "cancel", _ ("_Cancel") },
    { "discard", _ ("_Discard"), ADW_RESPONSE_DESTRUCTIVE },
    { "save", _ ("_Save"), ADW_RESPONSE_SUGGESTED },
    { NULL },
  };

  if (!tw_editor_is_modified (tw_workspace_get_editor (workspace)))
    {
      confirm_discarding_earlier_weights (window, continuation);
      return;
    }

  g_autofree char *full_body = g_strjoin ("\n\n", body, describe_earlier_weights (workspace), NULL);
  tw_continuation_attach (continuation, tw_confirm_dialog_show (window, _ ("Save Changes?"), full_body, responses,
                                                                on_unsaved_changes_response));
}
