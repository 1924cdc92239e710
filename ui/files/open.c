/* Opens another document in a window, after confirming unsaved changes. */
#include "ui/files/open.h"

#include "ui/files/recent.h"
#include "ui/files/save.h"
#include "ui/widgets/workspace-window.h"

constexpr int MAX_WARNINGS_HEIGHT = 280;

static void
show_import_warnings (GtkWindow *window, const GPtrArray *warnings)
{
  g_autoptr (GString) text = g_string_new (NULL);

  for (guint i = 0; i < warnings->len; i++)
    g_string_append_printf (text, "%s%s", i > 0 ? "\n\n" : "", (const char *) warnings->pdata[i]);

  g_autofree char *valid = g_utf8_make_valid (text->str, -1);
  GtkWidget *label = g_object_new (GTK_TYPE_LABEL, "label", valid, "wrap", TRUE, "wrap-mode", PANGO_WRAP_WORD_CHAR,
                                   "width-chars", 44, "max-width-chars", 44, "xalign", 0.0F, NULL);
  adw_message_dialog_set_extra_child (
      tw_confirm_dialog_show (window, _ ("Notes on the Import"), NULL,
                              (const TwDialogResponse[]) { { "close", _ ("_Close") }, {} }, NULL),
      g_object_new (GTK_TYPE_SCROLLED_WINDOW, "child", label, "hscrollbar-policy", GTK_POLICY_NEVER,
                    "propagate-natural-height", TRUE, "max-content-height", MAX_WARNINGS_HEIGHT, NULL));
}

static void
show_loaded_model (GtkWindow *window, gpointer data)
{
  const TwLoadedModel *const loaded = data;

  tw_editor_show_loaded_model (tw_workspace_get_editor (tw_workspace_window_get_workspace (window)), loaded);
  if (loaded->source != NULL)
    tw_recent_add (loaded->source);
  if (loaded->model->warnings->len > 0)
    show_import_warnings (window, loaded->model->warnings);
}

/* Takes ownership of loaded. */
static void
confirm_and_show_model (GtkWindow *window, TwLoadedModel *loaded)
{
  tw_files_confirm_unsaved_changes (window, tw_continuation_new ((TwContinuation) {
                                                show_loaded_model, loaded, (GDestroyNotify) tw_loaded_model_free }));
}

static void
on_read (GObject *source, GAsyncResult *result, gpointer)
{
  g_autoptr (TwLoadedModel) loaded = tw_editor_load_finish (TW_EDITOR (source), result);
  GtkWindow *const window = tw_workspace_window_find (TW_EDITOR (source));

  if (loaded != NULL && window != NULL)
    confirm_and_show_model (window, g_steal_pointer (&loaded));
}

void
tw_files_open (GtkWindow *window, const char *path)
{
  tw_editor_load_async (tw_workspace_get_editor (tw_workspace_window_get_workspace (window)), path, on_read, NULL);
}

void
tw_files_open_model (GtkWindow *window, TwModel *model)
{
  confirm_and_show_model (window, g_memdup2 (&(TwLoadedModel) { model }, sizeof (TwLoadedModel)));
}

void
tw_files_open_empty (GtkWindow *window)
{
  g_autoptr (TwDocument) document = tw_document_new ("");

  tw_files_open_model (window, tw_model_new (document));
}
