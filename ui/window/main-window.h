/* The main window: owns a workspace and contains the widgets that display it. */
#pragma once

#include "ui/canvas/canvas.h"
#include "ui/widgets/workspace-window.h"

#define TW_TYPE_MAIN_WINDOW (tw_main_window_get_type ())
G_DECLARE_FINAL_TYPE (TwMainWindow, tw_main_window, TW, MAIN_WINDOW, AdwApplicationWindow)

/* Creates a window with an empty document. */
[[nodiscard]] TwMainWindow *tw_main_window_new (GtkApplication *application, const TwSessionConfig *config);

/* Presents a new window with an empty document and the same session config. */
TwMainWindow *tw_main_window_open_another (TwMainWindow *self);

const TwSessionConfig *tw_main_window_get_config (TwMainWindow *self);
GMenuModel *tw_main_window_get_menu (TwMainWindow *self);
TwWorkspace *tw_main_window_get_workspace (TwMainWindow *self);
TwCanvas *tw_main_window_get_canvas (TwMainWindow *self);

/* An image becomes the input, a dataset becomes the current dataset, and anything else is opened as a model. */
void tw_main_window_open_file (TwMainWindow *self, const char *path);

/* Shows a toast with a button that activates action_name. With timeout_seconds 0, it stays until the next message. */
void tw_main_window_show_action_toast (TwMainWindow *self, const char *text, const char *button_label,
                                       const char *action_name, guint timeout_seconds);
/* Does nothing unless the current message has this action. */
void tw_main_window_dismiss_action_toast (TwMainWindow *self, const char *action_name);

/* Focuses the Feed row of the selected node. */
void tw_main_window_focus_feed (TwMainWindow *self);

/* name is the page name in main-window.ui. */
void tw_main_window_show_pane (TwMainWindow *self, const char *name);
const char *tw_main_window_get_pane (TwMainWindow *self);
GtkWidget *tw_main_window_get_pane_widget (TwMainWindow *self);

/* Focuses the caption of the lesson's current scene. */
void tw_main_window_focus_caption (TwMainWindow *self);
/* Opens the list of the bundled lessons. */
void tw_main_window_show_lessons (TwMainWindow *self);
