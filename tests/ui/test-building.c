/* Window tests that build graphs from an empty document with pointer and keyboard. */
#include "tests/support/scratch.h"
#include "tests/ui/add-layer.h"
#include "tests/ui/rows.h"
#include "ui/model/workspace.h"
#include "ui/render/node-preview.h"

static void
add_node_at (Driver *driver, TwPoint point, const char *query)
{
  double_click_at (GTK_WIDGET (driver->canvas), point);
  select_search_result (driver, query);
}

static void
expect_shape (const Driver *driver, const char *path, const char *expected)
{
  g_autofree char *shape = tw_diagram_node_describe_shape (get_diagram_node (driver, path));

  g_assert_cmpstr (shape, ==, expected);
  g_assert_nonnull (get_node_value (driver, path));
}

static void
test_build_cnn (void)
{
  g_autoptr (Driver) driver = driver_open (NULL);
  const char *const path = get_temp_path ("mine.twalk");

  add_by_keyboard (driver, "input");
  for (const char *const *name = TW_NAMES ("Convolution", "ReLU", "Max Pool"); *name != NULL; name++)
    {
      click_widget (*name);
      wait_until_idle (driver);
    }
  add_by_keyboard (driver, "conv");
  type_into_row (driver, "Filters", "16", "Return");
  add_by_keyboard (driver, "relu");
  add_by_keyboard (driver, "max pool");
  add_by_keyboard (driver, "dense");

  expect_shape (driver, "conv1", "24×24×8");
  expect_shape (driver, "pool1", "12×12×8");
  expect_shape (driver, "conv2", "8×8×16");
  expect_shape (driver, "pool2", "4×4×16");
  expect_shape (driver, "dense1", "10 values");
  g_assert_nonnull (find_widget ("5,994 parameters · 322,560 multiply-adds · /cpu:0"));

  tw_session_proxy_save_async (tw_workspace_get_session_proxy (driver->workspace), path, NULL, NULL);
  WAIT_FOR (!tw_editor_is_modified (tw_workspace_get_editor (driver->workspace)));

  g_autoptr (Driver) reopened = driver_open (path);
  g_assert_true (tw_tensor_equal (get_node_value (reopened, "dense1"), get_node_value (driver, "dense1")));
}

static void
test_input_added_after_layer (void)
{
  g_autoptr (Driver) driver = driver_open (NULL);

  add_by_keyboard (driver, "conv");
  add_by_keyboard (driver, "input");
  expect_shape (driver, "conv1", "24×24×8");
}

static void
connect_by_drag (Driver *driver, const char *from, const char *to, int port)
{
  drag_pointer (GTK_WIDGET (driver->canvas), get_port_position (driver, from, false, 0), GTK_WIDGET (driver->canvas),
                get_port_position (driver, to, true, port));
  wait_until_idle (driver);
}

static void
rename_selected (Driver *driver, const char *name)
{
  gtk_widget_grab_focus (GTK_WIDGET (driver->canvas));
  press_key ("F2");
  WAIT_FOR (GTK_IS_TEXT (gtk_root_get_focus (GTK_ROOT (driver->window))));
  type_text (name);
  press_key ("Return");
  WAIT_FOR (gtk_widget_is_focus (GTK_WIDGET (driver->canvas)));
  wait_until_idle (driver);
}

static void
test_build_linear_model_from_ops (void)
{
  g_autoptr (Driver) driver = driver_open (NULL);
  GtkWidget *const canvas = GTK_WIDGET (driver->canvas);

  add_node_at (driver, (TwPoint) { 80, 60 }, "variable");
  rename_selected (driver, "W");
  type_into_row (driver, "Value", "[0.3]", "Return");
  add_node_at (driver, (TwPoint) { 80, 240 }, "placeholder");
  rename_selected (driver, "x");
  type_into_row (driver, "Feed", "[1, 2, 3, 4]", "Return");

  /* Dropping an edge on empty canvas opens the search for its target node. */
  drag_pointer (canvas, get_port_position (driver, "W", false, 0), canvas,
                (TwPoint) { get_port_position (driver, "W", false, 0).x + 70, 60 });
  select_search_result (driver, "multiply");
  connect_by_drag (driver, "x", "Mul", 1);
  add_node_at (driver, (TwPoint) { get_title_position (driver, "Mul").x + 180, 60 }, "add");
  rename_selected (driver, "y");
  add_node_at (driver, (TwPoint) { get_title_position (driver, "Mul").x + 20, 320 }, "variable");
  rename_selected (driver, "b");
  type_into_row (driver, "Value", "[-0.3]", "Return");
  connect_by_drag (driver, "b", "y", 1);
  g_assert_null (get_node_value (driver, "y"));

  click_widget ("Initialize");
  click_widget ("Run");
  wait_until_idle (driver);
  expect_tensor (get_node_value (driver, "y"), "[0, 0.3, 0.6, 0.9]");
}

int
main (int argc, char **argv)
{
  driver_init (&argc, &argv);
  g_test_add_func ("/building/build-cnn", test_build_cnn);
  g_test_add_func ("/building/input-added-after-layer", test_input_added_after_layer);
  g_test_add_func ("/building/build-linear-model-from-ops", test_build_linear_model_from_ops);
  return g_test_run ();
}
