/* Window tests of drawing on the input and overriding values. */
#include "engine/interop/model-import.h"
#include "engine/lowering/network.h"
#include "tests/support/expect.h"
#include "tests/ui/driver.h"
#include "ui/feature-maps/drawing-pad.h"
#include "ui/feature-maps/feature-map-page.h"
#include "ui/model/workspace.h"

/* conv1[0, 9, 12, 3] */
#define ELEMENT ((9 * 28 + 12) * 6 + 3)

static void
pin_element (Driver *driver)
{
  TwFeatureMapPane *const pane = tw_feature_map_page_get_pane (tw_feature_map_page_find (GTK_WINDOW (driver->window)));

  click_at (GTK_WIDGET (pane), tw_rect_get_center (tw_feature_map_pane_find_element (pane, ELEMENT)));
  g_assert_cmpint (tw_view_state_get_pinned_element (tw_workspace_get_view_state (driver->workspace)).index % 6, ==, 3);
}

static void
submit_override_dialog (Driver *driver, const char *action, const char *text)
{
  const guint override_count = tw_debugger_get_config (tw_workspace_get_debugger (driver->workspace))->overrides->len;

  gtk_widget_activate_action (GTK_WIDGET (driver->window), action, NULL);
  WAIT_FOR (!gtk_window_is_active (GTK_WINDOW (driver->window)) && find_widget ("Try It") != NULL);
  type_text (text);
  press_key ("Return");
  WAIT_FOR (tw_debugger_get_config (tw_workspace_get_debugger (driver->workspace))->overrides->len > override_count);
  wait_until_idle (driver);
}

static void
test_drawing (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");
  GtkWidget *const pad = find_widget_of_type (GTK_WIDGET (driver->window), TW_TYPE_DRAWING_PAD);
  const TwRect area = tw_drawing_pad_get_image_area (TW_DRAWING_PAD (pad));
  const double center_x = tw_rect_get_center (area).x;

  click_at (pad, tw_rect_get_center (area));
  g_assert_null (tw_input_sample_get_image_name (tw_workspace_get_input_sample (driver->workspace)));
  click_widget ("Draw");
  wait_until_idle (driver);
  g_assert_cmpfloat (tw_statistics_compute (get_node_value (driver, "input")).max, ==, 0);

  /* Drawing also works on a sample: the stroke is added to its pixels. */
  press_key ("<Alt>Right");
  wait_until_idle (driver);
  const double sample_mean = tw_statistics_compute (get_node_value (driver, "input")).mean;
  click_at (pad, (TwPoint) { area.x + 8, area.y + 8 });
  wait_until_idle (driver);
  g_assert_cmpfloat (sample_mean, >, 0);
  g_assert_cmpfloat (tw_statistics_compute (get_node_value (driver, "input")).mean, >, sample_mean);
  click_widget ("Clear");
  wait_until_idle (driver);
  g_assert_cmpfloat (tw_statistics_compute (get_node_value (driver, "input")).max, ==, 0);

  /* The feature maps update while the button is still pressed. */
  move_pointer (pad, (TwPoint) { center_x, area.y + 0.2 * area.height });
  press_button (1, true);
  move_pointer (pad, (TwPoint) { center_x, area.y + 0.8 * area.height });
  wait_until_idle (driver);
  g_assert_cmpfloat (tw_tensor_get_real (get_node_value (driver, "input"), 14 * 28 + 14), >, 0.9);
  g_assert_cmpint (find_argmax (get_node_value (driver, "output")), ==, 1);
  press_button (1, false);

  press_key ("<Control>Up");
  press_key ("Delete");
  press_key ("<Shift>Left");
  wait_until_idle (driver);
  g_assert_cmpfloat (tw_tensor_get_real (get_node_value (driver, "input"), 14 * 28 + 14), ==, 0);
  g_assert_cmpfloat (tw_tensor_get_real (get_node_value (driver, "input"), 21 * 28 + 13), >, 0.9);
}

static void
test_muting (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");
  g_autoptr (TwTensor) before = tw_tensor_ref (get_node_value (driver, "relu1"));

  pin_element (driver);
  press_key ("<Shift>m");
  wait_until_idle (driver);
  for (int64_t i = 0; i < before->size; i++)
    g_assert_cmpfloat (tw_tensor_get_real (get_node_value (driver, "relu1"), i), ==,
                       i % 6 == 3 ? 0 : tw_tensor_get_real (before, i));

  click_widget ("Difference");
  wait_until_idle (driver);
  for (int64_t i = 0; i < before->size; i++)
    g_assert_cmpfloat (tw_tensor_get_real (get_node_value (driver, "relu1"), i), ==,
                       i % 6 == 3 ? -tw_tensor_get_real (before, i) : 0);

  /* The same tensor object, so nothing was recomputed. */
  click_widget ("Before");
  wait_until_idle (driver);
  g_assert_true (get_node_value (driver, "relu1") == before);
  click_widget ("After");
  gtk_widget_activate_action (GTK_WIDGET (driver->window), "win.remove-override", "u", 0);
  wait_until_idle (driver);
  g_assert_true (get_node_value (driver, "relu1") == before);
  g_assert_null (find_widget ("Difference"));
}

static void
on_model_collected (GObject *workspace, GAsyncResult *result, gpointer model)
{
  *(TwModel **) model = tw_session_proxy_collect_model_finish (result);
}

static void
test_weights (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");
  g_autoptr (TwModel) original = tw_model_open ("lenet", NULL);
  g_autoptr (TwModel) to_save = NULL;
  const TwOutput bias = tw_node_output (
      tw_graph_find_node (tw_editor_get_lowering (tw_workspace_get_editor (driver->workspace))->graph, "conv1/bias"),
      0);

  pin_element (driver);
  gtk_widget_activate_action (GTK_WIDGET (driver->window), "win.preset", "s", "identity");
  tw_view_state_pin_element (tw_workspace_get_view_state (driver->workspace), (TwElementRef) { bias, 3 });
  submit_override_dialog (driver, "win.set-cell", ".5");
  for (int64_t pixel = 0; pixel < get_node_value (driver, "input")->size; pixel++)
    g_assert_cmpfloat_with_epsilon (tw_tensor_get_real (get_node_value (driver, "conv1"), pixel * 6 + 3),
                                    tw_tensor_get_real (get_node_value (driver, "input"), pixel) + 0.5, 1e-6);

  tw_session_proxy_collect_model_async (tw_workspace_get_session_proxy (driver->workspace), NULL, on_model_collected,
                                        &to_save);
  WAIT_FOR (to_save != NULL);
  g_assert_false (tw_editor_is_modified (tw_workspace_get_editor (driver->workspace)));
  for (const char *const *name = TW_NAMES ("conv1/kernel", "conv1/bias"); *name != NULL; name++)
    g_assert_true (tw_tensor_equal (g_hash_table_lookup (to_save->variables, *name),
                                    g_hash_table_lookup (original->variables, *name)));
}

static void
test_full_tensor_override (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");

  click_at (GTK_WIDGET (driver->canvas), get_title_position (driver, "classifier"));
  submit_override_dialog (driver, "win.override", "[0,0,0,9,0,0,0,0,0,0]");
  g_assert_cmpint (find_argmax (get_node_value (driver, "output")), ==, 3);
  tw_input_sample_show_sample (tw_workspace_get_input_sample (driver->workspace), 1);
  wait_until_idle (driver);
  g_assert_cmpint (find_argmax (get_node_value (driver, "output")), ==, 3);
}

int
main (int argc, char **argv)
{
  driver_init (&argc, &argv);
  g_test_add_func ("/overrides/drawing", test_drawing);
  g_test_add_func ("/overrides/muting", test_muting);
  g_test_add_func ("/overrides/weights", test_weights);
  g_test_add_func ("/overrides/full-tensor-override", test_full_tensor_override);
  return g_test_run ();
}
