/* Private interface between the source files of TwMainWindow. */
#pragma once

#include "ui/lessons/lesson-bar.h"
#include "ui/properties/properties-pane.h"
#include "ui/window/main-window.h"

struct _TwMainWindow
{
  AdwApplicationWindow parent;

  TwWorkspace *workspace;
  TwSessionConfig config;
  AdwToast *toast;       /* weak */
  int toast_scene_index; /* the lesson's scene when the toast appeared */
  guint undo_step_count; /* at the last change of the document */

  AdwToastOverlay *toasts;
  AdwWindowTitle *title;
  GtkMenuButton *menu_button;
  GMenu *main_menu, *recent_menu;
  GMenu *submenus;
  GtkWidget *undo_button, *redo_button;
  AdwButtonContent *train_content;
  TwCanvas *canvas;
  TwPropertiesPane *properties;
  GtkPaned *paned;
  GtkStack *panes;
  GtkMenuButton *lessons_button;
  TwLessonBar *lesson_bar;
  GtkWidget *header, *sidebar, *bottom_panel; /* hidden while presenting, with everything bound to header */
};

/* main-window-dnd.c */
void tw_main_window_init_dnd (TwMainWindow *self);
/* main-window-toasts.c */
void tw_main_window_init_toasts (TwMainWindow *self);
/* main-window-presentation.c */
void tw_main_window_init_presentation (TwMainWindow *self);
/* main-window-interface.c */
void tw_main_window_init_interface (TwWorkspaceWindowInterface *iface);
