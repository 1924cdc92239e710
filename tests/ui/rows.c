/* Window test helpers for the rows of the Properties pane. */
#include "tests/ui/rows.h"

TwPropertyRow *
find_row (GtkWidget *root, const char *title)
{
  TwPropertyRow *row = G_TYPE_CHECK_INSTANCE_TYPE (root, TW_TYPE_PROPERTY_ROW) ? (TwPropertyRow *) root : NULL;

  if (row != NULL && g_str_equal (row->title, title) && gtk_widget_is_visible (root))
    return row;
  for (GtkWidget *child = gtk_widget_get_first_child (root); child != NULL; child = gtk_widget_get_next_sibling (child))
    if ((row = find_row (child, title)) != NULL)
      return row;
  return NULL;
}

TwPropertyRow *
type_into_row (Driver *driver, const char *title, const char *text, const char *last_key)
{
  TwPropertyRow *const row = find_row (GTK_WIDGET (driver->window), title);

  g_assert_nonnull (row);
  WAIT_FOR (gtk_widget_get_width (row->control) > 0);
  g_assert_true (gtk_widget_grab_focus (row->control));
  press_key ("<Control>a");
  press_key ("BackSpace");
  type_text (text);
  if (last_key != NULL)
    press_key (last_key);
  wait_until_idle (driver);
  return row;
}
