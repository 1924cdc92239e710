/* Window tests of connecting and arranging nodes. */
#include "tests/ui/driver.h"

static void
drag_on_canvas (Driver *driver, TwPoint from, TwPoint to)
{
  drag_pointer (GTK_WIDGET (driver->canvas), from, GTK_WIDGET (driver->canvas), to);
  wait_until_idle (driver);
}

static void
click_node (Driver *driver, const char *path)
{
  click_at (GTK_WIDGET (driver->canvas), get_title_position (driver, path));
}

static void
press_key_and_wait (Driver *driver, const char *accelerator)
{
  press_key (accelerator);
  wait_until_idle (driver);
}

static const TwItem *
find_item (const Driver *driver, const char *name)
{
  return tw_document_find_item (tw_editor_get_document (tw_workspace_get_editor (driver->workspace)), name);
}

static const char *
get_source_name (const Driver *driver, const char *name)
{
  const TwItem *const source =
      tw_document_get_item (tw_editor_get_document (tw_workspace_get_editor (driver->workspace)),
                            tw_item_get_input (find_item (driver, name), 0).source);

  return source != NULL ? source->name : NULL;
}

/* An empty point below the input node, which is short. */
static TwPoint
get_point_below_input (const Driver *driver)
{
  const TwRect box = get_diagram_node (driver, "input")->box;

  return diagram_to_canvas (driver, (TwPoint) { box.x + box.width / 2, box.y + box.height + 60 });
}

static void
test_edges (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");
  g_autoptr (TwTensor) expected_output = tw_tensor_ref (get_node_value (driver, "output"));

  drag_on_canvas (driver, get_port_position (driver, "conv2", true, 0), get_point_below_input (driver));
  g_assert_null (get_source_name (driver, "conv2"));
  g_assert_nonnull (strstr (get_diagram_node (driver, "conv2")->problem->message, "is not connected"));
  g_assert_nonnull (get_node_value (driver, "pool1"));
  g_assert_null (get_node_value (driver, "relu2"));

  drag_on_canvas (driver, get_port_position (driver, "pool2", false, 0), get_port_position (driver, "conv2", true, 0));
  g_assert_null (get_source_name (driver, "conv2"));
  g_assert_nonnull (strstr (driver->message, "relu2"));

  /* Dropping anywhere on the node connects the edge. */
  drag_on_canvas (driver, get_port_position (driver, "pool1", false, 0), get_title_position (driver, "conv2"));
  g_assert_cmpstr (get_source_name (driver, "conv2"), ==, "pool1");
  g_assert_true (tw_tensor_equal (get_node_value (driver, "output"), expected_output));

  drag_on_canvas (driver, get_port_position (driver, "input", false, TW_CONTROL_PORT),
                  get_title_position (driver, "relu1"));
  g_assert_cmpuint (find_item (driver, "relu1")->controls->len, ==, 1);
  drag_on_canvas (driver, get_port_position (driver, "relu1", true, TW_CONTROL_PORT), get_point_below_input (driver));
  g_assert_cmpuint (find_item (driver, "relu1")->controls->len, ==, 0);
}

static void
test_rubber_band_selection_and_move_undo (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");
  const TwDocument *const initial_document = tw_editor_get_document (tw_workspace_get_editor (driver->workspace));
  const TwLowering *const lowering = tw_editor_get_lowering (tw_workspace_get_editor (driver->workspace));
  const TwPoint title = get_title_position (driver, "conv1");
  const double relu_y = get_diagram_node (driver, "relu1")->box.y;

  drag_on_canvas (driver, get_point_below_input (driver), get_title_position (driver, "relu1"));
  g_assert_cmpstrv (tw_view_state_get_selected_paths (tw_workspace_get_view_state (driver->workspace)),
                    TW_NAMES ("input", "conv1", "relu1"));

  drag_on_canvas (driver, title, (TwPoint) { title.x, title.y + 50 });
  g_assert_cmpfloat_with_epsilon (get_title_position (driver, "conv1").y, title.y + 50, 2);
  g_assert_cmpfloat (get_diagram_node (driver, "relu1")->box.y, >, relu_y + 20);
  g_assert_cmpfloat (get_diagram_node (driver, "pool1")->box.y, ==, relu_y);
  g_assert_true (tw_editor_get_lowering (tw_workspace_get_editor (driver->workspace)) == lowering);

  press_key_and_wait (driver, "<Control>z");
  g_assert_true (tw_editor_get_document (tw_workspace_get_editor (driver->workspace)) == initial_document);
  press_key_and_wait (driver, "<Control><Shift>z");
  press_key_and_wait (driver, "<Shift>l");
  g_assert_cmpfloat (get_diagram_node (driver, "relu1")->box.y, ==, relu_y);
}

static void
test_undo_delete_restores_weights (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");
  g_autoptr (TwTensor) expected_output = tw_tensor_ref (get_node_value (driver, "output"));

  click_node (driver, "conv2");
  press_key_and_wait (driver, "Delete");
  g_assert_null (find_item (driver, "conv2"));
  g_assert_null (get_node_value (driver, "output"));
  click_widget ("Undo");
  wait_until_idle (driver);
  g_assert_true (tw_tensor_equal (get_node_value (driver, "output"), expected_output));

  click_node (driver, "relu1");
  press_key_and_wait (driver, "<Control>Delete");
  g_assert_cmpstr (get_source_name (driver, "pool1"), ==, "conv1");

  click_node (driver, "relu2");
  press_key_and_wait (driver, "m");
  g_assert_true (tw_tensor_equal (get_node_value (driver, "relu2"), get_node_value (driver, "conv2")));
}

static void
test_drop_on_edge_inserts_node (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");

  click_node (driver, "relu1");
  press_key_and_wait (driver, "<Control>d");
  press_key_and_wait (driver, "Home");

  g_autofree char *copy =
      g_strdup (tw_view_state_get_active_node (tw_workspace_get_view_state (driver->workspace))->path);
  g_assert_cmpstr (copy, !=, "relu1");
  drag_on_canvas (driver, get_title_position (driver, copy), get_port_position (driver, "conv2", true, 0));
  g_assert_cmpstr (get_source_name (driver, "conv2"), ==, copy);
  g_assert_cmpstr (get_source_name (driver, copy), ==, "pool1");
  g_assert_false (tw_rect_intersects (get_diagram_node (driver, copy)->box, get_diagram_node (driver, "conv2")->box));
}

static void
test_pasting_into_another_window (void)
{
  g_autoptr (Driver) source = driver_open ("lenet");

  press_key_and_wait (source, "<Control>a");
  press_key_and_wait (source, "<Control>c");

  g_autoptr (Driver) target = driver_open (NULL);
  press_key ("<Control>v");
  WAIT_FOR (find_item (target, "output") != NULL);
  wait_until_idle (target);
  g_assert_true (tw_tensor_equal (get_node_value (target, "output"), get_node_value (source, "output")));
}

static void
test_keyboard_only_editing (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");
  g_autoptr (TwTensor) expected_output = tw_tensor_ref (get_node_value (driver, "output"));

  press_key_and_wait (driver, "<Shift>Right");
  press_key_and_wait (driver, "<Shift>Right");
  press_key_and_wait (driver, "<Control>g");
  press_key_and_wait (driver, "F2");
  WAIT_FOR (GTK_IS_TEXT (gtk_root_get_focus (GTK_ROOT (driver->window))));
  type_text ("conv2");
  press_key_and_wait (driver, "Return");
  g_assert_nonnull (find_item (driver, "group1/conv1"));
  press_key_and_wait (driver, "<Control>a");
  type_text ("edges");
  press_key_and_wait (driver, "Return");
  g_assert_cmpstr (get_source_name (driver, "conv2"), ==, "edges/pool1");

  WAIT_FOR (gtk_widget_is_focus (GTK_WIDGET (driver->canvas)));
  press_key_and_wait (driver, "Return");
  g_assert_nonnull (get_node_value (driver, "edges/relu1"));
  press_key_and_wait (driver, "Escape");
  press_key_and_wait (driver, "<Control><Shift>g");
  g_assert_cmpstr (get_source_name (driver, "conv2"), ==, "pool1");

  press_key_and_wait (driver, "<Alt>d");
  g_assert_null (get_source_name (driver, "relu1"));
  press_key_and_wait (driver, "f");
  g_assert_true (tw_tensor_equal (get_node_value (driver, "output"), expected_output));

  press_key_and_wait (driver, "Right");
  press_key_and_wait (driver, "<Control><Shift>g");
  g_assert_cmpstr (find_item (driver, "conv2/Conv2D")->type, ==, "Conv2D");
  press_key_and_wait (driver, "Escape");
  g_assert_true (tw_tensor_equal (get_node_value (driver, "output"), expected_output));
}

/* A key event can arrive before the first allocation. A negative zoom would make painting loop forever. */
static void
test_zoom_unallocated_canvas (void)
{
  TwMainWindow *const window =
      tw_main_window_new (GTK_APPLICATION (g_application_get_default ()), &(TwSessionConfig) { .threads = 1 });
  TwCanvas *const canvas = tw_main_window_get_canvas (window);
  TwWorkspace *const workspace = tw_main_window_get_workspace (window);

  start_opening_model (workspace, "lenet");
  WAIT_FOR (tw_editor_get_document (tw_workspace_get_editor (workspace))->items->len > 0);
  tw_canvas_zoom (canvas, 2);
  g_assert_cmpfloat (tw_canvas_get_viewport (canvas)->zoom, >, 0);
  gtk_window_destroy (GTK_WINDOW (window));
}

static void
test_popover_is_freed_with_window (void)
{
  g_autoptr (Driver) other = driver_open (NULL);
  TwMainWindow *const window =
      tw_main_window_new (GTK_APPLICATION (g_application_get_default ()), &(TwSessionConfig) { .threads = 1 });
  TwCanvas *const canvas = tw_main_window_get_canvas (window);
  GtkWidget *popover = NULL;

  gtk_window_present (GTK_WINDOW (window));
  WAIT_FOR (gtk_window_is_active (GTK_WINDOW (window)) && gtk_widget_get_width (GTK_WIDGET (canvas)) > 0);
  gtk_widget_activate_action (GTK_WIDGET (window), "win.add-node", NULL);
  WAIT_FOR ((popover = find_widget_of_type (GTK_WIDGET (canvas), GTK_TYPE_POPOVER)) != NULL);
  g_object_add_weak_pointer (G_OBJECT (popover), (gpointer *) &popover);
  gtk_window_destroy (GTK_WINDOW (window));
  g_assert_null (popover);
}

static void
test_popover_closes_when_presentation_ends (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");
  GtkWidget *popover = NULL;

  tw_lesson_player_set_presenting (tw_workspace_get_lesson_player (driver->workspace), true);
  WAIT_FOR (gtk_window_is_fullscreen (GTK_WINDOW (driver->window)));
  wait_until_idle (driver);

  GtkWidget *const button = gtk_widget_get_ancestor (find_widget ("/cpu:0"), GTK_TYPE_MENU_BUTTON);
  gtk_menu_button_popup (GTK_MENU_BUTTON (button));
  popover = GTK_WIDGET (gtk_menu_button_get_popover (GTK_MENU_BUTTON (button)));
  WAIT_FOR (gtk_widget_get_mapped (popover));
  tw_lesson_player_set_presenting (tw_workspace_get_lesson_player (driver->workspace), false);
  g_assert_false (gtk_widget_get_visible (popover));
  WAIT_FOR (!gtk_window_is_fullscreen (GTK_WINDOW (driver->window)));
}

int
main (int argc, char **argv)
{
  driver_init (&argc, &argv);
  g_test_add_func ("/editing/edges", test_edges);
  g_test_add_func ("/editing/rubber-band-selection-and-move-undo", test_rubber_band_selection_and_move_undo);
  g_test_add_func ("/editing/undo-delete-restores-weights", test_undo_delete_restores_weights);
  g_test_add_func ("/editing/drop-on-edge-inserts-node", test_drop_on_edge_inserts_node);
  g_test_add_func ("/editing/pasting-into-another-window", test_pasting_into_another_window);
  g_test_add_func ("/editing/zoom-unallocated-canvas", test_zoom_unallocated_canvas);
  g_test_add_func ("/editing/popover-is-freed-with-window", test_popover_is_freed_with_window);
  g_test_add_func ("/editing/popover-closes-when-presentation-ends", test_popover_closes_when_presentation_ends);
  g_test_add_func ("/editing/keyboard-only-editing", test_keyboard_only_editing);
  return g_test_run ();
}
