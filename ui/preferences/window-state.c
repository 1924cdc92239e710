/* Stores the window state in GSettings. */
#include "ui/preferences/window-state.h"

#include "ui/preferences/settings.h"

void
tw_window_state_restore (GtkWindow *window, GtkPaned *divider, GtkStack *panes)
{
  GSettings *const settings = tw_settings_get ();
  g_autofree char *pane = g_settings_get_string (settings, "pane");
  int width = 0;
  int height = 0;

  g_settings_get (settings, "window-size", "(ii)", &width, &height);
  gtk_window_set_default_size (window, MAX (width, 1), MAX (height, 1));
  if (g_settings_get_boolean (settings, "window-maximized"))
    gtk_window_maximize (window);
  gtk_paned_set_position (divider, g_settings_get_int (settings, "canvas-height"));
  if (gtk_stack_get_child_by_name (panes, pane) != NULL)
    gtk_stack_set_visible_child_name (panes, pane);
}

void
tw_window_state_save (GtkWindow *window, GtkPaned *divider, GtkStack *panes)
{
  GSettings *const settings = tw_settings_get ();
  gboolean was_dragged = FALSE;
  int width = 0;
  int height = 0;

  if (gtk_window_is_fullscreen (window))
    return; /* the lesson determines a presentation's layout */
  gtk_window_get_default_size (window, &width, &height);
  g_object_get (divider, "position-set", &was_dragged, NULL);
  g_settings_set (settings, "window-size", "(ii)", width, height);
  g_settings_set_boolean (settings, "window-maximized", gtk_window_is_maximized (window));
  g_settings_set_int (settings, "canvas-height", was_dragged ? gtk_paned_get_position (divider) : -1);
  g_settings_set_string (settings, "pane", gtk_stack_get_visible_child_name (panes));
}
