/* Window tests of stepping through LeNet and inspecting its feature maps. */
#include "engine/core/tensor-literal.h"
#include "engine/interop/model-import.h"
#include "engine/lowering/variable-io.h"
#include "tests/support/scratch.h"
#include "tests/ui/driver.h"
#include "ui/feature-maps/feature-map-pane-private.h"
#include "ui/feature-maps/feature-map-pane.h"
#include "ui/render/node-preview.h"
#include "ui/stepping/timeline-private.h"
#include "ui/stepping/timeline.h"

static const char *const nodes[] = { "conv1", "relu1", "pool1", "conv2", "relu2", "pool2", "classifier", "output" };

/* Uses a separate session with the reference kernels. */
static TwTensor *
compute_reference_value (const char *name, const TwTensor *image)
{
  g_autoptr (TwModel) model = tw_model_open ("lenet", NULL);
  g_autoptr (TwLowering) lowering = tw_lower (model->document);
  g_autoptr (TwSession) session =
      tw_weights_open_session (lowering, model->variables, &(TwSessionConfig) { .reference_only = true }, NULL);
  TwFeed feed = { .value = image };
  TwOutput output;
  TwTensor *value = NULL;

  g_assert_true (tw_lowering_find_output (lowering, "input", &feed.output, NULL));
  g_assert_true (
      tw_lowering_find_output (lowering, g_str_equal (name, "classifier") ? "classifier/dense3" : name, &output, NULL));
  g_assert_true (tw_session_run_request (session, &(TwRequest) { TW_INPUTS (output), 1, &feed }, &value, NULL));
  return value;
}

static void
expect_reference_value (const Driver *driver, const char *path)
{
  g_autoptr (TwTensor) expected =
      compute_reference_value (path, tw_input_sample_get_feed (tw_workspace_get_input_sample (driver->workspace)));

  expect_close (get_node_value (driver, path), expected, 1e-4);
}

static void
expect_executed_count (const Driver *driver, size_t count)
{
  for (size_t i = 0; i < G_N_ELEMENTS (nodes); i++)
    {
      g_assert_cmpint (get_node_value (driver, nodes[i]) != NULL, ==, i < count);
      g_assert_cmpint (get_diagram_node (driver, nodes[i])->state == TW_DIAGRAM_NODE_NEXT, ==, i == count);
    }
}

static int64_t
find_max_index (const TwTensor *tensor)
{
  int64_t best = 0;

  for (int64_t i = 0; i < tensor->size; i++)
    best = tw_tensor_get_real (tensor, i) > tw_tensor_get_real (tensor, best) ? i : best;
  return best;
}

static TwFeatureMapPane *
get_feature_map_pane (const Driver *driver)
{
  return TW_FEATURE_MAP_PANE (find_widget_of_type (GTK_WIDGET (driver->window), TW_TYPE_FEATURE_MAP_PANE));
}

/* Asserts that the maximum element of the node that just ran is drawn in the color of its value. */
static void
expect_drawn (const Driver *driver, const char *path)
{
  const TwDiagramNode *const diagram_node = get_diagram_node (driver, path);
  const int64_t index = find_max_index (diagram_node->heatmap->tensor);
  const TwColorScale scale =
      tw_diagram_get_scale (tw_view_state_get_diagram (tw_workspace_get_view_state (driver->workspace)), diagram_node);
  const TwRect element = tw_feature_map_pane_find_element (get_feature_map_pane (driver), index);

  g_assert_true (tw_view_state_get_active_node (tw_workspace_get_view_state (driver->workspace)) == diagram_node);
  g_assert_cmphex (
      get_pixel_color (GTK_WIDGET (get_feature_map_pane (driver)),
                       (TwPoint) { element.x + element.width / 2, element.y + MIN (element.height / 2, 4) }),
      ==,
      tw_color_scale_get_color (&scale, tw_theme_get (false),
                                tw_tensor_get_real (diagram_node->heatmap->tensor, index)));
}

static void
test_feature_maps_appear_at_their_step (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");

  expect_executed_count (driver, G_N_ELEMENTS (nodes));
  click_widget ("Restart");
  wait_until_idle (driver);
  expect_executed_count (driver, 0);

  for (size_t i = 0; i < G_N_ELEMENTS (nodes); i++)
    {
      const TwTiling tiling = tw_diagram_node_get_tiling (get_diagram_node (driver, nodes[i]));
      const TwPoint first_channel_point = diagram_to_canvas (driver, tw_rect_get_center (tiling.first_tile));
      const bool has_feature_maps = get_diagram_node (driver, nodes[i])->preview == TW_PREVIEW_FEATURE_MAPS;

      g_assert_true (!has_feature_maps
                     || get_pixel_color (GTK_WIDGET (driver->canvas), first_channel_point)
                            == tw_theme_get (false)->empty);
      click_widget ("Step");
      wait_until_idle (driver);
      expect_executed_count (driver, i + 1);
      expect_reference_value (driver, nodes[i]);
      expect_drawn (driver, nodes[i]);
      g_assert_true (!has_feature_maps
                     || get_pixel_color (GTK_WIDGET (driver->canvas), first_channel_point)
                            != tw_theme_get (false)->empty);
    }
  g_assert_cmpint (find_max_index (get_node_value (driver, "output")), ==, 7);
}

static void
test_step_back_step_into_and_timeline (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");
  GtkWidget *const timeline = find_widget_of_type (GTK_WIDGET (driver->window), TW_TYPE_TIMELINE);

  click_at (timeline, tw_rect_get_center (tw_timeline_find_segment (TW_TIMELINE (timeline), "conv2")));
  wait_until_idle (driver);
  expect_executed_count (driver, 4);
  press_key ("F6");
  wait_until_idle (driver);
  expect_executed_count (driver, 3);

  click_widget ("Step Into");
  wait_until_idle (driver);
  g_assert_cmpstr (tw_view_state_get_diagram (tw_workspace_get_view_state (driver->workspace))->scope, ==, "conv2");
  press_key ("F8");
  press_key ("F8");
  wait_until_idle (driver);
  expect_reference_value (driver, "conv2/Conv2D");
  g_assert_null (get_node_value (driver, "conv2/BiasAdd"));

  for (int i = 0; i < 3; i++)
    press_key ("F8");
  wait_until_idle (driver);
  g_assert_cmpstr (tw_view_state_get_diagram (tw_workspace_get_view_state (driver->workspace))->scope, ==, "");
  expect_executed_count (driver, 5);

  click_widget ("Next Sample");
  wait_until_idle (driver);
  expect_executed_count (driver, 5);
  click_widget ("Run");
  wait_until_idle (driver);
  g_assert_cmpint (tw_input_sample_get_index (tw_workspace_get_input_sample (driver->workspace)), ==, 1);
  expect_reference_value (driver, "output");
}

static void
test_hover_shows_exact_value (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");
  TwFeatureMapPane *const pane = get_feature_map_pane (driver);
  const int64_t index = (14 * 28 + 11) * 6 + 4;
  g_autofree char *value = tw_tensor_element_to_string (get_node_value (driver, "conv1"), index);
  g_autofree char *expected = g_strconcat ("conv1[0, 14, 11, 4] = ", value, NULL);

  move_pointer (GTK_WIDGET (pane), tw_rect_get_center (tw_feature_map_pane_find_element (pane, index)));
  g_assert_cmpstr (tw_feature_map_pane_get_readout (pane), ==, expected);

  double_click_at (GTK_WIDGET (pane), tw_rect_get_center (tw_feature_map_pane_find_element (pane, index)));
  g_assert_cmpfloat (tw_feature_map_pane_find_element (pane, index).width, >, 30);
  press_key ("Right");
  g_assert_cmpint (tw_view_state_get_pinned_element (tw_workspace_get_view_state (driver->workspace)).index, ==,
                   index + 6);
  g_assert_true (g_str_has_prefix (tw_feature_map_pane_get_readout (pane), "conv1[0, 14, 12, 4] = "));
}

static void
test_canvas_zooms_at_pointer_and_pans (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");
  const TwPoint before = get_title_position (driver, "conv2");
  const double zoom = tw_canvas_get_viewport (driver->canvas)->zoom;

  move_pointer (GTK_WIDGET (driver->canvas), before);
  for (int i = 0; i < 6; i++)
    press_button (4, i % 2 == 0);
  g_assert_cmpfloat (tw_canvas_get_viewport (driver->canvas)->zoom, >, 1.3 * zoom);
  g_assert_cmpfloat_with_epsilon (get_title_position (driver, "conv2").x, before.x, 2);

  press_button (2, true);
  move_pointer (GTK_WIDGET (driver->canvas), (TwPoint) { before.x + 60, before.y + 40 });
  press_button (2, false);
  g_assert_cmpfloat_with_epsilon (get_title_position (driver, "conv2").x, before.x + 60, 3);

  press_key ("Home");
  g_assert_cmpfloat_with_epsilon (get_title_position (driver, "conv2").x, before.x, 0.01);
}

static void
test_corrupt_file_preserves_document (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");
  const TwDocument *const document = tw_editor_get_document (tw_workspace_get_editor (driver->workspace));
  g_autoptr (GBytes) bytes = BYTES_OF ("PK\3\4 and no more");
  const char *const damaged = write_temp_file ("damaged.twalk", bytes);

  tw_main_window_open_file (driver->window, damaged);
  WAIT_FOR (driver->message != NULL && find_widget (driver->message) != NULL);
  g_assert_nonnull (strstr (driver->message, "damaged.twalk"));
  g_assert_true (tw_editor_get_document (tw_workspace_get_editor (driver->workspace)) == document);
  expect_executed_count (driver, G_N_ELEMENTS (nodes));
}

static void
test_click_during_layout_is_delivered (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");

  click_widget ("Restart");
  wait_until_idle (driver);

  GtkWidget *const step = find_widget ("Step");
  move_pointer (step, tw_rect_get_center (tw_widget_get_area (step)));
  press_button (1, true);
  wait_until_idle (driver);
  release_during_layout (step);
  WAIT_FOR (get_node_value (driver, "conv1") != NULL);
}

static void
test_narrow_segment_is_named_in_heading (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");
  TwTimeline *const timeline = TW_TIMELINE (find_widget_of_type (GTK_WIDGET (driver->window), TW_TYPE_TIMELINE));

  wait_until_idle (driver);

  g_autofree char *wide_heading = tw_timeline_describe_phase (timeline, TW_PHASE_FORWARD);
  g_assert_cmpstr (wide_heading, ==, "Forward");
  click_widget ("Walk a Step");
  WAIT_FOR (tw_session_proxy_is_settled (tw_workspace_get_session_proxy (driver->workspace))
            && tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (driver->workspace))->training.mode
                   == TW_TRAINING_REPLAYING);
  wait_until_idle (driver);
  click_at (GTK_WIDGET (timeline), tw_rect_get_center (tw_timeline_find_segment (timeline, "pool1")));
  wait_until_idle (driver);

  g_autofree char *forward = tw_timeline_describe_phase (timeline, TW_PHASE_FORWARD);
  g_autofree char *backward = tw_timeline_describe_phase (timeline, TW_PHASE_BACKWARD);
  g_assert_cmpstr (forward, ==, "Forward · pool1");
  g_assert_cmpstr (backward, ==, "Backward");
}

int
main (int argc, char **argv)
{
  driver_init (&argc, &argv);
  g_test_add_func ("/stepping/feature-maps-appear-at-their-step", test_feature_maps_appear_at_their_step);
  g_test_add_func ("/stepping/step-back-step-into-and-timeline", test_step_back_step_into_and_timeline);
  g_test_add_func ("/stepping/hover-shows-exact-value", test_hover_shows_exact_value);
  g_test_add_func ("/stepping/canvas-zooms-at-pointer-and-pans", test_canvas_zooms_at_pointer_and_pans);
  g_test_add_func ("/stepping/corrupt-file-preserves-document", test_corrupt_file_preserves_document);
  g_test_add_func ("/stepping/click-during-layout-is-delivered", test_click_during_layout_is_delivered);
  g_test_add_func ("/stepping/narrow-segment-is-named-in-heading", test_narrow_segment_is_named_in_heading);
  return g_test_run ();
}
