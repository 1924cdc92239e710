/* Offering to reload an unmodified document when its file changes. The offer is a toast and not a dialog, because a
 * running "tensorwalk train" rewrites its file at every checkpoint. */
#include "ui/files/reload.h"

#include "ui/model/workspace.h"
#include "ui/widgets/workspace-window.h"

#define WATCH_KEY "tw-file-watch"
#define RELOAD_ACTION "win.reload"

typedef struct
{
  GtkWindow *window;
  TwWorkspace *workspace;
  char *path;                /* the path that monitor watches, or NULL */
  GFileMonitor *monitor;     /* may be NULL */
  TwFileStamp offered_stamp; /* each version of the file is offered once */
} FileWatch;

static void
update_reload_toast (FileWatch *watch)
{
  if (tw_editor_is_modified (tw_workspace_get_editor (watch->workspace))
      || !tw_editor_has_file_changed (tw_workspace_get_editor (watch->workspace)))
    {
      watch->offered_stamp = (TwFileStamp) {};
      tw_workspace_window_dismiss_action_toast (watch->window, RELOAD_ACTION);
      return;
    }

  const TwFileStamp stamp = tw_file_get_stamp (tw_editor_get_path (tw_workspace_get_editor (watch->workspace)));
  if (tw_file_stamp_equal (stamp, watch->offered_stamp))
    return;
  watch->offered_stamp = stamp;

  g_autofree char *name = tw_editor_get_name (tw_workspace_get_editor (watch->workspace));
  g_autofree char *text = g_strdup_printf (_ ("Another window or program has changed “%s”."), name);
  tw_workspace_window_show_action_toast (watch->window, text, _ ("Reload"), RELOAD_ACTION, 0);
}

static void
stop_monitor (FileWatch *watch)
{
  if (watch->monitor != NULL)
    {
      g_signal_handlers_disconnect_by_data (watch->monitor, watch);
      g_file_monitor_cancel (watch->monitor);
    }
  g_clear_object (&watch->monitor);
  g_clear_pointer (&watch->path, g_free);
}

static void
start_monitor (FileWatch *watch, const char *path)
{
  g_autofree char *target = tw_file_resolve_links (path);
  g_autoptr (GFile) file = g_file_new_for_path (target);

  watch->path = g_strdup (path);
  watch->monitor = g_file_monitor_file (file, G_FILE_MONITOR_NONE, NULL, NULL);
  if (watch->monitor != NULL)
    g_signal_connect_swapped (watch->monitor, "changed", G_CALLBACK (update_reload_toast), watch);
}

static void
on_workspace_changed (FileWatch *watch, TwChange change)
{
  const char *const path = tw_editor_get_path (tw_workspace_get_editor (watch->workspace));

  if (!(change & TW_CHANGE_FILE))
    return;
  if (g_strcmp0 (path, watch->path) != 0)
    {
      stop_monitor (watch);
      if (path != NULL)
        start_monitor (watch, path);
    }
  update_reload_toast (watch);
}

static void
free_file_watch (gpointer data)
{
  FileWatch *watch = data;

  stop_monitor (watch);
  g_signal_handlers_disconnect_by_data (watch->window, watch);
  g_signal_handlers_disconnect_by_data (watch->workspace, watch);
  g_object_unref (watch->workspace);
  g_free (watch);
}

static void
on_unrealize (GObject *window)
{
  g_object_set_data (window, WATCH_KEY, NULL);
}

void
tw_reload_install (GtkWindow *window)
{
  FileWatch *watch = g_new (FileWatch, 1);

  *watch = (FileWatch) { window, g_object_ref (tw_workspace_window_get_workspace (window)) };
  g_signal_connect_swapped (watch->workspace, "changed", G_CALLBACK (on_workspace_changed), watch);
  /* A network file system reports no changes that another machine makes. */
  g_signal_connect_swapped (window, "notify::is-active", G_CALLBACK (update_reload_toast), watch);
  g_object_set_data_full (G_OBJECT (window), WATCH_KEY, watch, free_file_watch);
  g_signal_connect (window, "unrealize", G_CALLBACK (on_unrealize), NULL);
}
