/* Saves and restores a window's size, divider position and visible lower pane. */
#pragma once

#include <gtk/gtk.h>

void tw_window_state_restore (GtkWindow *window, GtkPaned *divider, GtkStack *panes);
void tw_window_state_save (GtkWindow *window, GtkPaned *divider, GtkStack *panes);
