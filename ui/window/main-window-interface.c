/* The main window's implementation of TwWorkspaceWindow. */
#include "ui/window/main-window-private.h"

static TwWorkspace *
get_workspace (GtkWindow *window)
{
  return tw_main_window_get_workspace (TW_MAIN_WINDOW (window));
}

static const TwSessionConfig *
get_config (GtkWindow *window)
{
  return tw_main_window_get_config (TW_MAIN_WINDOW (window));
}

static GtkWindow *
open_another (GtkWindow *window)
{
  return GTK_WINDOW (tw_main_window_open_another (TW_MAIN_WINDOW (window)));
}

static void
show_pane (GtkWindow *window, const char *name)
{
  tw_main_window_show_pane (TW_MAIN_WINDOW (window), name);
}

static const char *
get_pane (GtkWindow *window)
{
  return tw_main_window_get_pane (TW_MAIN_WINDOW (window));
}

static GtkWidget *
get_pane_widget (GtkWindow *window)
{
  return tw_main_window_get_pane_widget (TW_MAIN_WINDOW (window));
}

static TwRect
get_canvas_frame (GtkWindow *window)
{
  return tw_canvas_get_visible_rect (TW_MAIN_WINDOW (window)->canvas);
}

static void
focus_canvas (GtkWindow *window)
{
  gtk_widget_grab_focus (GTK_WIDGET (TW_MAIN_WINDOW (window)->canvas));
}

static void
focus_caption (GtkWindow *window)
{
  tw_main_window_focus_caption (TW_MAIN_WINDOW (window));
}

static void
show_lessons (GtkWindow *window)
{
  tw_main_window_show_lessons (TW_MAIN_WINDOW (window));
}

static void
show_action_toast (GtkWindow *window, const char *text, const char *button_label, const char *action_name,
                   guint timeout_seconds)
{
  tw_main_window_show_action_toast (TW_MAIN_WINDOW (window), text, button_label, action_name, timeout_seconds);
}

static void
dismiss_action_toast (GtkWindow *window, const char *action_name)
{
  tw_main_window_dismiss_action_toast (TW_MAIN_WINDOW (window), action_name);
}

void
tw_main_window_init_interface (TwWorkspaceWindowInterface *iface)
{
  iface->get_workspace = get_workspace;
  iface->get_config = get_config;
  iface->open_another = open_another;
  iface->show_pane = show_pane;
  iface->get_pane = get_pane;
  iface->get_pane_widget = get_pane_widget;
  iface->get_canvas_frame = get_canvas_frame;
  iface->focus_canvas = focus_canvas;
  iface->focus_caption = focus_caption;
  iface->show_lessons = show_lessons;
  iface->show_action_toast = show_action_toast;
  iface->dismiss_action_toast = dismiss_action_toast;
}
