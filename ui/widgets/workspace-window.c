/* The TwWorkspaceWindow interface. */
#include "ui/widgets/workspace-window.h"

G_DEFINE_INTERFACE (TwWorkspaceWindow, tw_workspace_window, GTK_TYPE_WINDOW)

static void
tw_workspace_window_default_init (TwWorkspaceWindowInterface *iface)
{
}

GtkWindow *
tw_workspace_window_find (const TwEditor *editor)
{
  g_autoptr (GList) toplevels = gtk_window_list_toplevels ();

  for (const GList *link = toplevels; link != NULL; link = link->next)
    {
      const TwWorkspace *const workspace =
          TW_IS_WORKSPACE_WINDOW (link->data) ? tw_workspace_window_get_workspace (link->data) : NULL;

      if (workspace != NULL && tw_workspace_get_editor (workspace) == editor)
        return link->data;
    }
  return NULL;
}

TwWorkspace *
tw_workspace_window_get_workspace (GtkWindow *window)
{
  return TW_WORKSPACE_WINDOW_GET_IFACE (window)->get_workspace (window);
}

const TwSessionConfig *
tw_workspace_window_get_config (GtkWindow *window)
{
  return TW_WORKSPACE_WINDOW_GET_IFACE (window)->get_config (window);
}

GtkWindow *
tw_workspace_window_open_another (GtkWindow *window)
{
  return TW_WORKSPACE_WINDOW_GET_IFACE (window)->open_another (window);
}

void
tw_workspace_window_show_pane (GtkWindow *window, const char *name)
{
  TW_WORKSPACE_WINDOW_GET_IFACE (window)->show_pane (window, name);
}

const char *
tw_workspace_window_get_pane (GtkWindow *window)
{
  return TW_WORKSPACE_WINDOW_GET_IFACE (window)->get_pane (window);
}

GtkWidget *
tw_workspace_window_get_pane_widget (GtkWindow *window)
{
  return TW_WORKSPACE_WINDOW_GET_IFACE (window)->get_pane_widget (window);
}

TwRect
tw_workspace_window_get_canvas_frame (GtkWindow *window)
{
  return TW_WORKSPACE_WINDOW_GET_IFACE (window)->get_canvas_frame (window);
}

void
tw_workspace_window_focus_canvas (GtkWindow *window)
{
  TW_WORKSPACE_WINDOW_GET_IFACE (window)->focus_canvas (window);
}

void
tw_workspace_window_focus_caption (GtkWindow *window)
{
  TW_WORKSPACE_WINDOW_GET_IFACE (window)->focus_caption (window);
}

void
tw_workspace_window_show_lessons (GtkWindow *window)
{
  TW_WORKSPACE_WINDOW_GET_IFACE (window)->show_lessons (window);
}

void
tw_workspace_window_show_action_toast (GtkWindow *window, const char *text, const char *button_label,
                                       const char *action_name, guint timeout_seconds)
{
  TW_WORKSPACE_WINDOW_GET_IFACE (window)->show_action_toast (window, text, button_label, action_name, timeout_seconds);
}

void
tw_workspace_window_dismiss_action_toast (GtkWindow *window, const char *action_name)
{
  TW_WORKSPACE_WINDOW_GET_IFACE (window)->dismiss_action_toast (window, action_name);
}
