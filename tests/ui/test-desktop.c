/* Window tests of preferences, persisted window state, the shortcut list, and a decimal-comma locale. */
#include "engine/core/memory.h"
#include "tests/support/comma-locale.h"
#include "tests/support/scratch.h"
#include "tests/ui/rows.h"
#include "ui/model/workspace.h"
#include "ui/preferences/settings.h"
#include "ui/training/weights-pane.h"

static AdwComboRow *
find_combo_row (const char *title)
{
  WAIT_FOR (find_widget (title) != NULL);
  return ADW_COMBO_ROW (gtk_widget_get_ancestor (find_widget (title), ADW_TYPE_COMBO_ROW));
}

static void
test_preferences (void)
{
  g_autoptr (Driver) driver = driver_open (NULL);
  GSettings *const settings = tw_settings_get ();
  const size_t default_budget = tw_memory_get_budget ();

  g_settings_set_int (settings, "threads", 1000);
  tw_settings_bind_memory_limit (false);
  press_key ("<Control>comma");
  WAIT_FOR (find_widget ("1000") != NULL);
  g_assert_cmpint (g_settings_get_int (settings, "threads"), ==, 1000);
  adw_combo_row_set_selected (find_combo_row ("Threads"), 1);
  g_assert_cmpint (g_settings_get_int (settings, "threads"), ==, 1);

  adw_combo_row_set_selected (find_combo_row ("Memory Limit"), 2);
  WAIT_FOR (tw_memory_get_budget () == (size_t) 384 << 20);
  adw_combo_row_set_selected (find_combo_row ("Memory Limit"), 0);
  WAIT_FOR (tw_memory_get_budget () == default_budget);

  adw_combo_row_set_selected (find_combo_row ("Style"), 2);
  wait_until_idle (driver);
  g_assert_cmphex (get_pixel_color (GTK_WIDGET (driver->canvas), (TwPoint) { 3, 103 }), ==,
                   tw_theme_get (true)->canvas);
  g_action_group_activate_action (G_ACTION_GROUP (driver->window), "dark", NULL);
  wait_until_idle (driver);
  g_assert_cmphex (get_pixel_color (GTK_WIDGET (driver->canvas), (TwPoint) { 3, 103 }), ==,
                   tw_theme_get (false)->canvas);
  g_assert_cmpuint (adw_combo_row_get_selected (find_combo_row ("Style")), ==, 1);
}

static GtkPaned *
get_paned (TwMainWindow *window)
{
  return GTK_PANED (find_widget_of_type (GTK_WIDGET (window), GTK_TYPE_PANED));
}

static TwMainWindow *
open_another_window (Driver *driver)
{
  TwMainWindow *const window = tw_main_window_open_another (driver->window);

  WAIT_FOR (gtk_window_is_active (GTK_WINDOW (window)) && gtk_widget_get_width (GTK_WIDGET (window)) > 0);
  return window;
}

static void
test_window_state (void)
{
  g_autoptr (Driver) driver = driver_open (NULL);
  TwMainWindow *window = open_another_window (driver);

  gtk_window_set_default_size (GTK_WINDOW (window), 1234, 777);
  WAIT_FOR (gtk_widget_get_allocated_height (GTK_WIDGET (window)) == 777);
  tw_main_window_show_pane (window, "weights");
  gtk_paned_set_position (get_paned (window), 321);
  gtk_window_close (GTK_WINDOW (window));

  window = open_another_window (driver);
  g_assert_cmpint (gtk_widget_get_allocated_width (GTK_WIDGET (window)), ==, 1234);
  g_assert_cmpint (gtk_widget_get_allocated_height (GTK_WIDGET (window)), ==, 777);
  g_assert_cmpint (gtk_paned_get_position (get_paned (window)), ==, 321);
  g_assert_nonnull (find_widget_of_type (GTK_WIDGET (window), TW_TYPE_WEIGHTS_PANE));
  gtk_window_maximize (GTK_WINDOW (window));
  WAIT_FOR (gtk_widget_get_allocated_width (GTK_WIDGET (window)) > 1234);
  gtk_window_close (GTK_WINDOW (window));

  window = open_another_window (driver);
  WAIT_FOR (gtk_window_is_maximized (GTK_WINDOW (window)));
  gtk_window_destroy (GTK_WINDOW (window));
}

static bool
menu_has_action (GMenuModel *menu, const char *action)
{
  for (int i = 0; menu != NULL && i < g_menu_model_get_n_items (menu); i++)
    {
      g_autoptr (GMenuModel) section = g_menu_model_get_item_link (menu, i, G_MENU_LINK_SECTION);
      g_autoptr (GMenuModel) submenu = g_menu_model_get_item_link (menu, i, G_MENU_LINK_SUBMENU);
      g_autofree char *name = NULL;

      g_menu_model_get_item_attribute (menu, i, G_MENU_ATTRIBUTE_ACTION, "s", &name);
      if (g_strcmp0 (name, action) == 0 || menu_has_action (section, action) || menu_has_action (submenu, action))
        return true;
    }
  return false;
}

/* The shortcut list is generated from the main menu, so the shortcut of an action outside the menu would be
 * unlisted. */
static void
test_every_key_is_listed (void)
{
  g_autoptr (Driver) driver = driver_open (NULL);

  for (const char *const *name = TW_NAMES ("tw-function-keys", "tw-other-keys"); *name != NULL; name++)
    {
      GListModel *const shortcuts = g_object_get_data (G_OBJECT (driver->window), *name);

      g_assert_cmpuint (g_list_model_get_n_items (shortcuts), >, 0);
      for (guint i = 0; i < g_list_model_get_n_items (shortcuts); i++)
        {
          g_autoptr (GtkShortcut) shortcut = g_list_model_get_item (shortcuts, i);
          const char *const action =
              gtk_named_action_get_action_name (GTK_NAMED_ACTION (gtk_shortcut_get_action (shortcut)));

          if (!menu_has_action (tw_main_window_get_menu (driver->window), action))
            {
              g_test_message ("%s is not in the main menu", action);
              g_test_fail ();
            }
        }
    }
}

static void
edit_and_save (const char *name)
{
  g_autoptr (Driver) driver = driver_open ("deep-mnist");

  tw_view_state_reveal_node (tw_workspace_get_view_state (driver->workspace), "classifier/dropout");
  wait_until_idle (driver);
  type_into_row (driver, "Dropout Rate", "0.125", "Return");
  WAIT_FOR (tw_editor_is_modified (tw_workspace_get_editor (driver->workspace)));
  tw_session_proxy_save_async (tw_workspace_get_session_proxy (driver->workspace), get_temp_path (name), NULL, NULL);
  WAIT_FOR (g_file_test (get_temp_path (name), G_FILE_TEST_EXISTS));
}

static void
test_decimal_comma (void)
{
  use_decimal_comma (true);
  edit_and_save ("comma.json");
  use_decimal_comma (false);
  edit_and_save ("point.json");
  expect_same_files ("comma.json", "point.json");
}

int
main (int argc, char **argv)
{
  driver_init (&argc, &argv);
  g_test_add_func ("/desktop/preferences", test_preferences);
  g_test_add_func ("/desktop/window-state", test_window_state);
  g_test_add_func ("/desktop/every-key-is-listed", test_every_key_is_listed);
  g_test_add_func ("/desktop/decimal-comma", test_decimal_comma);
  return g_test_run ();
}
