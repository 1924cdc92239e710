/* The interface through which features use the window that they are in, without depending on ui/window. */
#pragma once

#include "ui/model/workspace.h"

#include <adwaita.h>

#define TW_TYPE_WORKSPACE_WINDOW (tw_workspace_window_get_type ())
G_DECLARE_INTERFACE (TwWorkspaceWindow, tw_workspace_window, TW, WORKSPACE_WINDOW, GtkWindow)

struct _TwWorkspaceWindowInterface
{
  GTypeInterface parent;

  TwWorkspace *(*get_workspace) (GtkWindow *window);
  const TwSessionConfig *(*get_config) (GtkWindow *window);
  GtkWindow *(*open_another) (GtkWindow *window);
  void (*show_pane) (GtkWindow *window, const char *name);
  const char *(*get_pane) (GtkWindow *window);
  GtkWidget *(*get_pane_widget) (GtkWindow *window);
  TwRect (*get_canvas_frame) (GtkWindow *window);
  void (*focus_canvas) (GtkWindow *window);
  void (*focus_caption) (GtkWindow *window);
  void (*show_lessons) (GtkWindow *window);
  void (*show_action_toast) (GtkWindow *window, const char *text, const char *button_label, const char *action_name,
                             guint timeout_seconds);
  void (*dismiss_action_toast) (GtkWindow *window, const char *action_name);
};

/* The window whose workspace has editor, or NULL if it has been closed. */
GtkWindow *tw_workspace_window_find (const TwEditor *editor);

/* NULL once the window is disposed. */
TwWorkspace *tw_workspace_window_get_workspace (GtkWindow *window);
const TwSessionConfig *tw_workspace_window_get_config (GtkWindow *window);
/* Presents a new window with an empty document and the same session config. */
GtkWindow *tw_workspace_window_open_another (GtkWindow *window);
/* name is that of a page of the pane stack. */
void tw_workspace_window_show_pane (GtkWindow *window, const char *name);
const char *tw_workspace_window_get_pane (GtkWindow *window);
GtkWidget *tw_workspace_window_get_pane_widget (GtkWindow *window);
TwRect tw_workspace_window_get_canvas_frame (GtkWindow *window);
void tw_workspace_window_focus_canvas (GtkWindow *window);
void tw_workspace_window_focus_caption (GtkWindow *window);
void tw_workspace_window_show_lessons (GtkWindow *window);
/* With timeout_seconds 0, the toast stays until the next message. */
void tw_workspace_window_show_action_toast (GtkWindow *window, const char *text, const char *button_label,
                                            const char *action_name, guint timeout_seconds);
void tw_workspace_window_dismiss_action_toast (GtkWindow *window, const char *action_name);
