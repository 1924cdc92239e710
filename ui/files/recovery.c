/* Prompts to recover unsaved documents after a crash. */
#include "ui/files/recovery.h"

#include "ui/files/autosave.h"
#include "ui/model/workspace.h"
#include "ui/widgets/confirm-dialog.h"
#include "ui/widgets/workspace-window.h"

#define DIRECTORIES_KEY "tw-recovery-directories"
#define CAN_REUSE_WINDOW_KEY "tw-can-reuse-window"
constexpr int MAX_LISTED_DOCUMENTS = 6;

/* An unreadable copy stays on disk, and the error message gives its path. */
static void
on_read (GObject *source, GAsyncResult *result, gpointer data)
{
  TwRecoveryDirectory *recovery_directory = data;
  g_autoptr (TwLoadedModel) loaded = tw_editor_load_finish (TW_EDITOR (source), result);
  GtkWindow *window = tw_workspace_window_find (TW_EDITOR (source));

  if (loaded == NULL || window == NULL)
    {
      tw_recovery_directory_free (recovery_directory);
      return;
    }
  if (g_object_steal_data (G_OBJECT (window), CAN_REUSE_WINDOW_KEY) == NULL
      || tw_editor_is_modified (TW_EDITOR (source)))
    window = tw_workspace_window_open_another (window);

  g_autoptr (GError) error = NULL;
  const bool is_latest = tw_recovery_directory_apply_latest_graph (recovery_directory, loaded->model, &error);

  /* Loading titles an untitled document with its file name, so revert that. */
  TwDocument *const document = loaded->model->document;
  g_autofree char *file_name = g_path_get_basename (loaded->source);
  if (g_str_equal (document->title, file_name))
    document->title[0] = '\0';

  TwWorkspace *const workspace = tw_workspace_window_get_workspace (window);
  tw_editor_show_model (tw_workspace_get_editor (workspace), loaded->model, recovery_directory->origin);

  if (g_hash_table_size (loaded->model->variables) > 0)
    tw_weight_tracker_mark_unsaved (tw_session_proxy_get_weight_tracker (tw_workspace_get_session_proxy (workspace)));
  tw_editor_mark_recovered (tw_workspace_get_editor (workspace), recovery_directory->origin_stamp);
  tw_autosave_adopt (window, recovery_directory);
  if (is_latest)
    return;
  g_prefix_error (&error, "%s\n", _ ("The latest edits cannot be recovered, so this is an earlier revision."));
  tw_workspace_report_error (workspace, error);
}

static void
on_response (AdwMessageDialog *dialog, const char *id, GtkWindow *window)
{
  g_autoptr (GPtrArray) directories = g_object_steal_data (G_OBJECT (dialog), DIRECTORIES_KEY);

  for (guint i = 0; g_str_equal (id, "discard") && i < directories->len; i++)
    tw_recovery_directory_remove (directories->pdata[i]);
  while (g_str_equal (id, "recover") && directories->len > 0)
    {
      TwRecoveryDirectory *recovery_directory = g_ptr_array_steal_index (directories, 0);
      g_autofree char *model_path = tw_recovery_directory_get_model_path (recovery_directory);

      tw_editor_load_async (tw_workspace_get_editor (tw_workspace_window_get_workspace (window)), model_path, on_read,
                            recovery_directory);
    }
}

static char *
describe_documents (const GPtrArray *directories)
{
  GString *text = g_string_new (_ ("Tensorwalk ended before this was saved:"));
  const guint unlisted_count = directories->len - MIN (directories->len, MAX_LISTED_DOCUMENTS);

  g_string_append_c (text, '\n');
  for (guint i = 0; i < directories->len - unlisted_count; i++)
    {
      const TwRecoveryDirectory *const recovery_directory = directories->pdata[i];
      g_autofree char *time = g_date_time_format (recovery_directory->time, "%F %R");

      g_string_append_printf (text, "\n%s · %s", recovery_directory->name, time);
    }
  if (unlisted_count > 0)
    {
      g_string_append_c (text, '\n');
      g_string_append_printf (
          text, g_dngettext (GETTEXT_PACKAGE, "%u more document", "%u more documents", unlisted_count), unlisted_count);
    }
  return g_string_free (text, FALSE);
}

void
tw_recovery_show_prompt (GtkWindow *window, bool can_reuse_window)
{
  g_autoptr (GPtrArray) directories = tw_recovery_directory_claim_abandoned ();
  const TwDialogResponse responses[] = {
    { "later", _ ("_Later") },
    { "discard", _ ("_Discard"), ADW_RESPONSE_DESTRUCTIVE },
    { "recover", _ ("_Recover"), ADW_RESPONSE_SUGGESTED },
    { NULL },
  };

  if (directories->len == 0)
    return;

  g_autofree char *body = describe_documents (directories);
  g_object_set_data (G_OBJECT (window), CAN_REUSE_WINDOW_KEY, can_reuse_window ? window : NULL);
  g_object_set_data_full (
      G_OBJECT (tw_confirm_dialog_show (window, _ ("Recover Unsaved Work?"), body, responses, on_response)),
      DIRECTORIES_KEY, g_ptr_array_ref (directories), (GDestroyNotify) g_ptr_array_unref);
}
