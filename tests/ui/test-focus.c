/* Window tests of keyboard focus when the focused widget is hidden or disabled. */
#include "tests/ui/driver.h"
#include "ui/feature-maps/feature-map-pane.h"
#include "ui/training/confusion-matrix.h"

/* Closing the driver checks that the pane has released its workspace reference. */
static void
test_hidden_twice_in_a_frame (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");
  GtkWidget *const feature_map_pane = find_widget_of_type (GTK_WIDGET (driver->window), TW_TYPE_FEATURE_MAP_PANE);

  g_assert_true (gtk_widget_grab_focus (feature_map_pane));
  gtk_widget_hide (feature_map_pane);
  gtk_widget_hide (tw_main_window_get_pane_widget (driver->window));
  WAIT_FOR (gtk_root_get_focus (GTK_ROOT (driver->window)) != NULL
            && gtk_widget_get_mapped (gtk_root_get_focus (GTK_ROOT (driver->window))));
}

/* When a control is removed, GTK may move the focus to an unmapped widget. */
static void
test_hidden_twice_with_unmapped_focus (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");
  GtkWidget *const feature_map_pane = find_widget_of_type (GTK_WIDGET (driver->window), TW_TYPE_FEATURE_MAP_PANE);
  GtkWidget *const panes = gtk_widget_get_parent (tw_main_window_get_pane_widget (driver->window));

  tw_main_window_show_pane (driver->window, "problems");
  wait_until_idle (driver);
  g_assert_true (gtk_widget_grab_focus (feature_map_pane));
  g_assert_false (gtk_widget_get_mapped (feature_map_pane));
  gtk_widget_hide (panes);
  gtk_widget_hide (gtk_widget_get_parent (panes));
}

static void
test_hidden_during_button_press (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");

  tw_training_proxy_set_setting (tw_workspace_get_training_proxy (driver->workspace), "batch", json_integer (200));
  tw_training_proxy_set_epoch_count (tw_workspace_get_training_proxy (driver->workspace), 1);
  click_widget ("Train");
  WAIT_FOR (tw_session_proxy_get_training_mode (tw_workspace_get_session_proxy (driver->workspace))
                == TW_TRAINING_PAUSED
            && tw_session_proxy_is_settled (tw_workspace_get_session_proxy (driver->workspace)));
  wait_until_idle (driver);

  GtkWidget *const confusion = find_widget_of_type (GTK_WIDGET (driver->window), TW_TYPE_CONFUSION_MATRIX);
  move_pointer (confusion, tw_rect_get_center (tw_widget_get_area (confusion)));
  press_button (1, true);
  move_pointer (confusion, (TwPoint) { 60, 0 });
  tw_editor_undo (tw_workspace_get_editor (driver->workspace));
  press_button (1, false);
  wait_until_idle (driver);
}

/* The worker can disable an action while the user is about to activate it. */
static void
test_menu_item_disabled (gconstpointer key)
{
  g_autoptr (Driver) driver = driver_open ("lenet");
  g_autoptr (GSimpleAction) action = g_simple_action_new ("brief", NULL);
  g_autoptr (GMenu) menu = g_menu_new ();

  g_action_map_add_action (G_ACTION_MAP (driver->window), G_ACTION (action));
  g_menu_append (menu, "Brief", "win.brief");

  GtkWidget *const popover = gtk_popover_menu_new_from_model (G_MENU_MODEL (menu));
  tw_canvas_show_popover (driver->canvas, GTK_POPOVER (popover), (TwRect) { 100, 100 });
  WAIT_FOR (find_widget ("Brief") != NULL);
  g_assert_true (gtk_widget_is_ancestor (gtk_root_get_focus (GTK_ROOT (driver->window)), popover));
  g_simple_action_set_enabled (action, FALSE);
  press_key (key);
  g_assert_nonnull (find_widget ("Brief"));
  press_key ("Escape");
  WAIT_FOR (find_widget ("Brief") == NULL);
}

int
main (int argc, char **argv)
{
  driver_init (&argc, &argv);
  g_test_add_func ("/focus/hidden-twice-in-a-frame", test_hidden_twice_in_a_frame);
  g_test_add_func ("/focus/hidden-twice-with-unmapped-focus", test_hidden_twice_with_unmapped_focus);
  g_test_add_data_func ("/focus/menu-item-disabled/enter", "Return", test_menu_item_disabled);
  g_test_add_data_func ("/focus/menu-item-disabled/down", "Down", test_menu_item_disabled);
  g_test_add_func ("/focus/hidden-during-button-press", test_hidden_during_button_press);
  return g_test_run ();
}
