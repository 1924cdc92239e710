/* Tests that every control of every pane and dialog has an accessible name and is reachable with Tab. */
#include "tests/ui/driver.h"
#include "ui/feature-maps/drawing-pad.h"
#include "ui/training/gradients-pane.h"
#include "ui/training/weights-pane.h"

#include <string.h>

static bool
has_text (GtkWidget *widget)
{
  if (GTK_IS_LABEL (widget))
    return gtk_label_get_text (GTK_LABEL (widget))[0] != '\0';
  for (GtkWidget *child = gtk_widget_get_first_child (widget); child != NULL;
       child = gtk_widget_get_next_sibling (child))
    if (gtk_widget_get_mapped (child) && has_text (child))
      return true;
  return false;
}

/* A tooltip is only an accessible description. Buttons and rows are named by their text content; a drop-down is not.
 * An icon-only button counts as labeled by its icon, and would be announced as "GtkImage". */
static bool
has_name (GtkWidget *widget)
{
  GtkAccessible *const accessible = GTK_ACCESSIBLE (widget);
  const bool is_named_by_content = GTK_IS_BUTTON (widget) || GTK_IS_CHECK_BUTTON (widget) || GTK_IS_MENU_BUTTON (widget)
                                   || GTK_IS_LIST_BOX_ROW (widget) || GTK_IS_FLOW_BOX_CHILD (widget)
                                   || GTK_IS_LABEL (widget) || GTK_IS_EXPANDER (widget)
                                   || gtk_accessible_get_accessible_role (accessible) == GTK_ACCESSIBLE_ROLE_LIST_ITEM;

  return gtk_test_accessible_has_property (accessible, GTK_ACCESSIBLE_PROPERTY_LABEL)
         || (!is_named_by_content && gtk_test_accessible_has_relation (accessible, GTK_ACCESSIBLE_RELATION_LABELLED_BY))
         || (is_named_by_content && has_text (widget));
}

/* GTK's composite controls, whose children GTK names or hides itself. */
static bool
is_composite (GtkWidget *widget)
{
  return GTK_IS_EDITABLE (widget) || GTK_IS_DROP_DOWN (widget) || GTK_IS_MENU_BUTTON (widget) || GTK_IS_RANGE (widget)
         || ADW_IS_COMBO_ROW (widget);
}

/* A custom-drawn widget with a click or drag gesture. */
static bool
is_drawn_control (GtkWidget *widget)
{
  g_autoptr (GListModel) controllers = gtk_widget_observe_controllers (widget);
  bool has_gesture = false;

  for (guint i = 0; i < g_list_model_get_n_items (controllers); i++)
    {
      g_autoptr (GObject) controller = g_list_model_get_item (controllers, i);

      has_gesture |= GTK_IS_GESTURE_CLICK (controller) || GTK_IS_GESTURE_DRAG (controller);
    }
  return has_gesture
         && (GTK_IS_DRAWING_AREA (widget)
             || (g_type_parent (G_OBJECT_TYPE (widget)) == GTK_TYPE_WIDGET
                 && g_str_has_prefix (G_OBJECT_TYPE_NAME (widget), "Tw")));
}

static bool
is_control (GtkWidget *widget)
{
  const bool is_container = GTK_IS_SCROLLED_WINDOW (widget) || GTK_IS_PANED (widget) || GTK_IS_LIST_BOX (widget)
                            || GTK_IS_LIST_VIEW (widget) || GTK_IS_FLOW_BOX (widget) || GTK_IS_WINDOW (widget);

  if (TW_IS_DRAWING_PAD (widget) && !gtk_widget_get_focusable (widget))
    return false; /* not interactive until Draw is pressed */
  return is_composite (widget) || is_drawn_control (widget) || (gtk_widget_get_focusable (widget) && !is_container);
}

static void
list_controls (GtkWidget *widget, GPtrArray *controls)
{
  if (!gtk_widget_get_mapped (widget) || GTK_IS_SCROLLBAR (widget) || GTK_IS_WINDOW_CONTROLS (widget))
    return;
  if (is_control (widget))
    g_ptr_array_add (controls, g_object_ref (widget));
  for (GtkWidget *child = gtk_widget_get_first_child (widget); child != NULL && !is_composite (widget);
       child = gtk_widget_get_next_sibling (child))
    list_controls (child, controls);
}

static void
report_failure (GtkWidget *control, const char *message)
{
  g_autoptr (GString) path = g_string_new (G_OBJECT_TYPE_NAME (control));

  for (GtkWidget *ancestor = gtk_widget_get_parent (control); ancestor != NULL;
       ancestor = gtk_widget_get_parent (ancestor))
    g_string_append_printf (path, " < %s", G_OBJECT_TYPE_NAME (ancestor));
  g_test_message ("%s: %s", message, path->str);
  g_test_fail ();
}

/* Inside a list, a tab bar or a group of choices, the arrow keys navigate instead of Tab. */
static bool
uses_arrow_navigation (GtkWidget *control)
{
  GtkWidget *const parent = gtk_widget_get_parent (control);

  return GTK_IS_LIST_BOX (parent) || GTK_IS_LIST_VIEW (parent) || GTK_IS_FLOW_BOX (parent) || TW_IS_CANVAS (parent)
         || GTK_IS_STACK_SWITCHER (parent);
}

static void
check_window (GtkWindow *window)
{
  g_autoptr (GPtrArray) controls = g_ptr_array_new_with_free_func (g_object_unref);
  g_autoptr (GHashTable) visited = g_hash_table_new (NULL, NULL);
  GtkWidget *const focus = gtk_window_get_focus (window);

  list_controls (GTK_WIDGET (window), controls);
  g_assert_cmpuint (controls->len, >, 0);
  for (int repeats = 0; repeats < 3;) /* a text widget may consume a Tab or two before focus moves on */
    {
      g_signal_emit_by_name (window, "move-focus", GTK_DIR_TAB_FORWARD);
      repeats = g_hash_table_add (visited, gtk_window_get_focus (window)) ? 0 : repeats + 1;
      for (GtkWidget *current = gtk_window_get_focus (window); current != NULL;
           current = gtk_widget_get_parent (current))
        g_hash_table_add (visited, current);
    }
  for (guint i = 0; i < controls->len; i++)
    {
      GtkWidget *const control = controls->pdata[i];

      if (!has_name (control))
        report_failure (control, "No accessible name");
      if (gtk_widget_is_sensitive (control) && gtk_widget_get_mapped (control) && !uses_arrow_navigation (control)
          && !g_hash_table_contains (visited, control))
        report_failure (control, "Not reachable with Tab");
    }
  gtk_window_set_focus (window, focus);
}

static void
activate_action (Driver *driver, const char *action)
{
  g_assert_true (g_action_group_get_action_enabled (G_ACTION_GROUP (driver->window), action));
  g_action_group_activate_action (G_ACTION_GROUP (driver->window), action, NULL);
  wait_until_idle (driver);
}

static void
check_panes (Driver *driver)
{
  g_autoptr (GtkSelectionModel) pages = gtk_stack_get_pages (gtk_stack_switcher_get_stack (
      GTK_STACK_SWITCHER (find_widget_of_type (GTK_WIDGET (driver->window), GTK_TYPE_STACK_SWITCHER))));

  for (guint i = 0; i < g_list_model_get_n_items (G_LIST_MODEL (pages)); i++)
    {
      gtk_selection_model_select_item (pages, i, TRUE);
      wait_until_idle (driver);
      check_window (GTK_WINDOW (driver->window));
    }
}

static void
check_every_node (Driver *driver)
{
  for (guint i = 0; i < tw_view_state_get_diagram (tw_workspace_get_view_state (driver->workspace))->nodes->len; i++)
    {
      tw_view_state_select_paths (
          tw_workspace_get_view_state (driver->workspace),
          TW_NAMES (tw_diagram_get_node (tw_view_state_get_diagram (tw_workspace_get_view_state (driver->workspace)), i)
                        ->path));
      wait_until_idle (driver);
      check_window (GTK_WINDOW (driver->window));
    }
}

static void
test_panes (void)
{
  g_autoptr (Driver) driver = driver_open ("toolbox");

  check_every_node (driver);
  activate_action (driver, "draw");
  check_window (GTK_WINDOW (driver->window));
  activate_action (driver, "draw");
  tw_view_state_select_paths (tw_workspace_get_view_state (driver->workspace), TW_NAMES ("C1"));
  activate_action (driver, "run");
  for (const char *const *action = TW_NAMES ("slice", "show-evidence", "show-patches", "add-scene"); *action != NULL;
       action++)
    {
      activate_action (driver, *action);
      check_window (GTK_WINDOW (driver->window));
    }
  activate_action (driver, "walk");
  activate_action (driver, "run");
  check_panes (driver);
}

static void
test_properties_of_ops (void)
{
  for (const char *const *example = TW_NAMES ("linear", "queue"); *example != NULL; example++)
    {
      g_autoptr (Driver) driver = driver_open (*example);

      check_every_node (driver);
    }
}

static GtkWindow *
find_dialog (const Driver *driver)
{
  g_autoptr (GList) windows = gtk_window_list_toplevels ();

  for (const GList *current = windows; current != NULL; current = current->next)
    if (current->data != driver->window && gtk_widget_get_mapped (current->data)
        && gtk_window_is_active (current->data))
      return current->data;
  return NULL;
}

static void
test_dialogs (void)
{
  g_autoptr (Driver) driver = driver_open ("toolbox");

  tw_view_state_select_paths (tw_workspace_get_view_state (driver->workspace), TW_NAMES ("C1"));
  activate_action (driver, "run");
  for (const char *const *action = TW_NAMES ("examples", "data", "preprocessing", "preferences", "shortcuts",
                                             "show-code", "threshold", "override");
       *action != NULL; action++)
    {
      g_test_message ("%s", *action);
      activate_action (driver, *action);
      WAIT_FOR (find_dialog (driver) != NULL);
      wait_until_idle (driver);
      check_window (find_dialog (driver));
      gtk_window_close (find_dialog (driver));
      WAIT_FOR (gtk_window_is_active (GTK_WINDOW (driver->window)));
    }
}

static void
test_keys_in_weights_and_gradients (void)
{
  g_autoptr (Driver) driver = driver_open ("toolbox");
  const TwViewState *const view = tw_workspace_get_view_state (driver->workspace);

  tw_main_window_show_pane (driver->window, "weights");
  wait_until_idle (driver);

  GtkWidget *const weights = find_widget_of_type (GTK_WIDGET (driver->window), TW_TYPE_WEIGHTS_PANE);
  gtk_widget_grab_focus (gtk_widget_get_last_child (weights));
  for (const char *const *key = TW_NAMES ("Right", "Right", "Down", "<Shift>Right", "Return"); *key != NULL; key++)
    press_key (*key);
  g_assert_nonnull (strstr (tw_weights_pane_get_readout (TW_WEIGHTS_PANE (weights)), "[1, 1, 0, 1]"));
  g_assert_cmpint (tw_view_state_get_pinned_element (view).index, ==, (1 * 5 + 1) * 6 + 1);

  activate_action (driver, "walk");
  activate_action (driver, "run");
  tw_main_window_show_pane (driver->window, "gradients");
  wait_until_idle (driver);
  gtk_widget_grab_focus (find_widget_of_type (GTK_WIDGET (driver->window), TW_TYPE_GRADIENTS_PANE));
  for (const char *const *key = TW_NAMES ("Left", "Left", "Left", "Right", "Return"); *key != NULL; key++)
    press_key (*key);

  const TwNode *const selected = tw_view_state_get_selected_variable (tw_workspace_get_view_state (driver->workspace));
  g_assert_cmpstr (selected->name, ==, "C3/kernel");
  g_assert_true (
      tw_view_state_get_pinned_element (view).output.node
      == tw_snapshot_find_gradient (tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (driver->workspace)),
                                    tw_node_output (selected, 0))
             .node);
}

int
main (int argc, char **argv)
{
  driver_init (&argc, &argv);
  g_test_add_func ("/access/panes", test_panes);
  g_test_add_func ("/access/properties-of-ops", test_properties_of_ops);
  g_test_add_func ("/access/dialogs", test_dialogs);
  g_test_add_func ("/access/keys-in-weights-and-gradients", test_keys_in_weights_and_gradients);
  return g_test_run ();
}
