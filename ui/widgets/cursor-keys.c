/* Arrow and Enter key handling for custom-drawn widgets. */
#include "ui/widgets/cursor-keys.h"

#define CURSOR_KEYS_KEY "tw-cursor-keys"

static gboolean
on_key_pressed (GtkEventController *controller, guint keyval, guint keycode, GdkModifierType modifiers, gpointer data)
{
  const TwCursorKeys *const keys = g_object_get_data (G_OBJECT (controller), CURSOR_KEYS_KEY);
  const int column_delta = (keyval == GDK_KEY_Right) - (keyval == GDK_KEY_Left);
  const int row_delta = (keyval == GDK_KEY_Down) - (keyval == GDK_KEY_Up);

  /* Key events also propagate here from a child popover. */
  if (!gtk_widget_is_focus (gtk_event_controller_get_widget (controller))
      || (modifiers & (GDK_ALT_MASK | GDK_CONTROL_MASK)))
    return FALSE;
  if (column_delta != 0 || row_delta != 0)
    keys->move (data, modifiers & GDK_SHIFT_MASK ? (TwGridPosition) { column_delta + row_delta }
                                                 : (TwGridPosition) { 0, row_delta, column_delta });
  else if (keys->activate != NULL && (keyval == GDK_KEY_Return || keyval == GDK_KEY_KP_Enter))
    keys->activate (data);
  else
    return FALSE;
  gtk_widget_queue_draw (gtk_event_controller_get_widget (controller));
  return TRUE;
}

void
tw_widget_add_cursor_keys (GtkWidget *widget, const TwCursorKeys *keys, gpointer data)
{
  GtkEventController *controller = gtk_event_controller_key_new ();

  g_object_set_data (G_OBJECT (controller), CURSOR_KEYS_KEY, (gpointer) keys);
  g_signal_connect (controller, "key-pressed", G_CALLBACK (on_key_pressed), data);
  g_signal_connect (widget, "notify::has-focus", G_CALLBACK (gtk_widget_queue_draw), NULL);
  gtk_widget_add_controller (widget, controller);
  gtk_widget_add_css_class (widget, "drawn");
  gtk_widget_set_focusable (widget, TRUE);
}

void
tw_widget_set_cursor_description (GtkWidget *widget, const char *description)
{
  gtk_accessible_update_property (GTK_ACCESSIBLE (widget), GTK_ACCESSIBLE_PROPERTY_DESCRIPTION, description, -1);
}
