/* Loads a network's class names from a file. */
#include "ui/files/load-class-names.h"

#include "engine/datasets/class-names.h"
#include "engine/lowering/network.h"

/* A GraphDef in text form may end in .pb.txt. A .json file is a document unless its name is usual for a class file. */
#define CLASS_FILE_PATTERN                                                                                             \
  "(?<!\\.pb)\\.(txt|names|labels)$|(^config|labels|id2label|classes|class_(index|indices|names|to_idx))\\.json$"

bool
tw_path_is_class_names (const char *path)
{
  g_autofree char *name = g_filename_display_basename (path);

  return g_regex_match_simple (CLASS_FILE_PATTERN, name, G_REGEX_CASELESS, 0);
}

static void
read_names (GTask *task, gpointer source, gpointer path, GCancellable *cancellable)
{
  GError *error = NULL;
  json_t *names = tw_class_names_read (path, &error);

  if (names != NULL)
    g_task_return_pointer (task, names, (GDestroyNotify) json_delete);
  else
    g_task_return_error (task, error);
}

static void
on_read (GObject *source, GAsyncResult *result, gpointer)
{
  TwWorkspace *const workspace = (TwWorkspace *) source;
  g_autoptr (GError) error = NULL;
  g_autoptr (json_t) names = g_task_propagate_pointer (G_TASK (result), &error);

  if (names == NULL)
    {
      tw_workspace_report_error (workspace, error);
      return;
    }

  const size_t count = tw_class_names_get_count (names);
  TwDocument *const revision = tw_document_copy (tw_editor_get_document (tw_workspace_get_editor (workspace)));
  g_autofree char *warning = tw_class_names_check_count (
      names, tw_network_count_classes (tw_editor_get_lowering (tw_workspace_get_editor (workspace))));
  tw_class_names_apply (names, revision);
  tw_editor_apply_edit (tw_workspace_get_editor (workspace), _ ("Load Class Names"), NULL, revision, NULL);
  if (warning != NULL)
    tw_workspace_report_error (workspace, &(GError) { TW_ERROR, TW_ERROR_INVALID_ARGUMENT, warning });
  else
    tw_workspace_show_message (
        workspace, g_dngettext (GETTEXT_PACKAGE, "Loaded %zu class name.", "Loaded %zu class names.", count), count);
}

void
tw_files_load_class_names (TwWorkspace *workspace, const char *path)
{
  g_autoptr (GTask) task = g_task_new (workspace, tw_workspace_get_cancellable (workspace), on_read, NULL);

  g_task_set_task_data (task, g_strdup (path), g_free);
  g_task_run_in_thread (task, read_names);
}
