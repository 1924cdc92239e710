/* Window tests of where tooltips must not appear. */
#include "tests/ui/driver.h"

static GtkWidget *tooltip_parent; /* the window or popover in which the last tooltip appeared */

static gboolean
record_tooltip_parent (GSignalInvocationHint *hint, guint count, const GValue *arguments, gpointer)
{
  GtkWidget *const widget = g_value_get_object (&arguments[0]);

  if (g_str_equal (gtk_widget_get_css_name (widget), "tooltip"))
    tooltip_parent = gtk_widget_get_parent (widget);
  return TRUE;
}

static void
test_key_press_in_another_window (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");
  GtkWidget *const button = find_widget ("Restart");

  g_signal_add_emission_hook (g_signal_lookup ("map", GTK_TYPE_WIDGET), 0, record_tooltip_parent, NULL, NULL);
  click_widget ("Preprocessing");
  WAIT_FOR (find_widget ("Invert") != NULL
            && gtk_window_is_active (GTK_WINDOW (gtk_widget_get_root (find_widget ("Invert")))));
  tooltip_parent = NULL;
  move_pointer (button, (TwPoint) { 2, 2 });
  move_pointer (button, (TwPoint) { 4, 4 });
  WAIT_FOR (tooltip_parent != NULL);
  press_key ("Tab");
  g_assert_true (tooltip_parent == GTK_WIDGET (driver->window));
}

static void
test_hidden_over_open_menu (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");
  GtkWidget *const button = gtk_widget_get_ancestor (find_widget ("Lessons"), GTK_TYPE_MENU_BUTTON);

  click_widget ("Lessons");
  WAIT_FOR (find_widget ("Graphs and Sessions") != NULL);
  g_assert_false (gtk_widget_get_has_tooltip (button));
  press_key ("Escape");
  WAIT_FOR (gtk_widget_get_has_tooltip (button));
}

int
main (int argc, char **argv)
{
  driver_init (&argc, &argv);
  g_test_add_func ("/tooltips/key-press-in-another-window", test_key_press_in_another_window);
  g_test_add_func ("/tooltips/hidden-over-open-menu", test_hidden_over_open_menu);
  return g_test_run ();
}
