/* Window tests of imported models: dropped files, unsupported ops, training, and the color scale of many feature
 * maps. */
#include "engine/core/tensor-elements.h"
#include "engine/graph/variables.h"
#include "engine/io/file.h"
#include "engine/io/npy.h"
#include "tests/support/onnx.h"
#include "tests/support/scratch.h"
#include "tests/ui/driver.h"
#include "ui/feature-maps/actions.h"
#include "ui/feature-maps/feature-map-page.h"
#include "ui/files/load-feed.h"
#include "ui/model/workspace.h"

#include <string.h>

/* The logits are the maximum pixel value times the weights. */
static const char *
write_classifier (void)
{
  return onnx_write_model ("net.onnx", 13,
                           CONCAT (onnx_encode_input ("x", ONNX_FLOAT, "1,1,28,28"),
                                   onnx_encode_initializers ("w=float32[1,10]:[0,0,0,0,0,0,0,0,0,0]"),
                                   onnx_encode_node ("GlobalMaxPool", "x", "top", ""),
                                   onnx_encode_node ("Flatten", "top", "flat", ""),
                                   onnx_encode_node ("Gemm", "flat,w", "y", "")));
}

static void
test_dropped_files (void)
{
  g_autoptr (Driver) driver = driver_open (write_classifier ());
  g_autoptr (GHashTable) tensors = tw_tensor_table_new ();
  g_autoptr (GBytes) names = BYTES_OF ("<cat>\ndog\n");

  g_hash_table_insert (tensors, g_strdup ("w"), parse_tensor_literal ("[[0,1,2,3,4,5,6,7,8,9]]", TW_FLOAT32));

  g_autoptr (GBytes) weights = tw_npz_serialize (tensors, NULL);
  tw_main_window_open_file (driver->window, write_temp_file ("weights.npz", weights));
  WAIT_FOR (driver->message != NULL);
  wait_until_idle (driver);
  expect_tensor (get_node_value (driver, "y"), "[[0,1,2,3,4,5,6,7,8,9]]");

  tw_main_window_open_file (driver->window, write_temp_file ("Labels.TXT", names));
  WAIT_FOR (strstr (driver->message, "belong to another model") != NULL);
  gtk_widget_activate_action (GTK_WIDGET (driver->window), "win.preprocessing", NULL);
  WAIT_FOR (find_widget ("<cat> · dog") != NULL);
}

/* The channels of "maps" are the image's red channel times 1, 3 and 2, and "y" is their sum. */
static const char *
write_detector (void)
{
  return onnx_write_model (
      "detector.onnx", 13,
      CONCAT (onnx_encode_input ("x", ONNX_FLOAT, "1,3,2,4"),
              onnx_encode_initializers ("w=float32[3,3,1,1]:[1,0,0,3,0,0,2,0,0]"),
              onnx_encode_initializers ("v=float32[1,3,1,1]:[1,1,1]"), onnx_encode_node ("Conv", "x,w", "sums", ""),
              onnx_encode_node ("Relu", "sums", "maps", ""), onnx_encode_node ("Conv", "maps,v", "y", "")));
}

static void
test_sorting_muting_and_saving (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");
  TwFeatureMapPane *const pane = tw_feature_map_page_get_pane (tw_feature_map_page_find (GTK_WINDOW (driver->window)));
  g_autoptr (GdkPixbuf) photo = gdk_pixbuf_new (GDK_COLORSPACE_RGB, FALSE, 8, 4, 2);

  gdk_pixbuf_fill (photo, 0xff000000);
  g_assert_true (gdk_pixbuf_save (photo, get_temp_path ("red.png"), "png", NULL, NULL));
  drop_files (driver, TW_NAMES (get_temp_path ("red.png"), write_detector ()));
  WAIT_FOR (
      tw_input_sample_get_image_name (tw_workspace_get_input_sample (driver->workspace)) != NULL
      && tw_diagram_find_node (tw_view_state_get_diagram (tw_workspace_get_view_state (driver->workspace)), "maps")
             != NULL);
  press_key ("<Control>f");
  type_text ("maps");
  press_key ("Return");
  WAIT_FOR (tw_view_state_get_active_node (tw_workspace_get_view_state (driver->workspace))
            == get_diagram_node (driver, "maps"));
  wait_until_idle (driver);

  /* The order comes from the photo; the bundled digits are not evaluated. */
  click_widget ("Sort by Activity");
  wait_until_idle (driver);
  g_assert_false (
      tw_feature_map_options_is_analyzing (tw_workspace_get_feature_map_options (driver->workspace))
      || tw_feature_map_options_get_statistics_job (tw_workspace_get_feature_map_options (driver->workspace)) != NULL);

  const TwRect first = tw_feature_map_pane_find_element (pane, 1);
  g_assert_cmpfloat (first.x, <, tw_feature_map_pane_find_element (pane, 2).x);
  g_assert_cmpfloat (tw_feature_map_pane_find_element (pane, 2).x, <, tw_feature_map_pane_find_element (pane, 0).x);

  click_at (GTK_WIDGET (pane), tw_rect_get_center (first));
  press_key ("<Shift>m");
  wait_until_idle (driver);
  g_assert_cmpfloat (tw_tensor_get_real (get_node_value (driver, "y"), 0), ==, 3);
  g_assert_cmpfloat (tw_feature_map_pane_find_element (pane, 1).x, ==, first.x);

  tw_save_shown_values_in_native_layout (GTK_WIDGET (driver->window), get_temp_path ("maps"));
  WAIT_FOR (g_strcmp0 (driver->message, "Saved maps.npy, with the shape (1, 3, 2, 4).") == 0);

  g_autoptr (GBytes) bytes = tw_file_read (get_temp_path ("maps.npy"), NULL);
  g_autoptr (TwTensor) saved = tw_npy_parse (bytes, "", NULL);
  expect_tensor (saved, "[[[[1,1,1,1],[1,1,1,1]], [[0,0,0,0],[0,0,0,0]], [[2,2,2,2],[2,2,2,2]]]]");
}

/* Emits "drop" directly, because drop_files() may be called only once per process. */
static void
test_only_the_first_of_many_files_opens (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");
  g_autoptr (GListModel) controllers = gtk_widget_observe_controllers (GTK_WIDGET (driver->window));
  g_autoptr (GFile) first = g_file_new_for_path (write_detector ());
  g_autoptr (GFile) second = g_file_new_for_path (write_classifier ());
  g_auto (GValue) files = G_VALUE_INIT;
  gboolean is_accepted = FALSE;

  g_value_take_boxed (g_value_init (&files, GDK_TYPE_FILE_LIST),
                      gdk_file_list_new_from_array ((GFile *[]) { first, second }, 2));
  for (guint i = 0; i < g_list_model_get_n_items (controllers); i++)
    {
      g_autoptr (GObject) controller = g_list_model_get_object (controllers, i);

      if (GTK_IS_DROP_TARGET (controller))
        g_signal_emit_by_name (controller, "drop", &files, 0.0, 0.0, &is_accepted);
    }
  g_assert_true (is_accepted);
  WAIT_FOR (tw_diagram_find_node (tw_view_state_get_diagram (tw_workspace_get_view_state (driver->workspace)), "maps")
            != NULL);
  g_assert_true (g_str_has_prefix (driver->message, "Only the first one, “detector.onnx”, is opened."));
}

static void
test_found_node_is_centered (void)
{
  g_autoptr (Driver) driver = driver_open ("small-vgg");
  const double center_x = gtk_widget_get_width (GTK_WIDGET (driver->canvas)) / 2.0;

  click_widget ("Zoom In");
  press_key ("<Control>f");
  type_text ("output");
  press_key ("Return");
  WAIT_FOR (tw_view_state_get_active_node (tw_workspace_get_view_state (driver->workspace))
            == get_diagram_node (driver, "output"));
  g_assert_cmpfloat_with_epsilon (
      diagram_to_canvas (driver, tw_rect_get_center (get_diagram_node (driver, "output")->box)).x, center_x, 1);
}

static void
test_missing_op (void)
{
  g_autoptr (Driver) driver = driver_open (onnx_write_model ("mish.onnx", 13,
                                                             CONCAT (onnx_encode_input ("x", ONNX_FLOAT, "1,1,28,28"),
                                                                     onnx_encode_node ("Mish", "x", "soft", ""),
                                                                     onnx_encode_node ("Neg", "soft", "y", ""))));
  g_autoptr (TwTensor) array = parse_tensor_literal ("[[1,2]]", TW_FLOAT64);
  g_autoptr (GBytes) bytes = tw_npy_serialize (array, NULL);
  const TwId id = get_diagram_node (driver, "soft")->item->id;

  g_assert_cmpstr (get_diagram_node (driver, "soft")->subtitle, ==, "Mish");
  g_assert_error (get_diagram_node (driver, "soft")->problem, TW_ERROR, TW_ERROR_UNIMPLEMENTED);
  tw_main_window_show_pane (driver->window, "problems");
  WAIT_FOR (find_widget ("Feed from a File…") != NULL);

  tw_files_load_feed (driver->workspace, id, write_temp_file ("soft.npy", bytes));
  WAIT_FOR (tw_document_get_item (tw_editor_get_document (tw_workspace_get_editor (driver->workspace)), id)->feed
            != NULL);
  wait_until_idle (driver);
  expect_tensor (get_node_value (driver, "y"), "[[-1,-2]]");
  g_assert_null (find_widget ("Feed from a File…"));
}

static void
expect_training (Driver *driver, int64_t parameters)
{
  click_widget ("Train");
  WAIT_FOR (
      tw_metrics_history_get_current (tw_session_proxy_get_metrics (tw_workspace_get_session_proxy (driver->workspace)))
      != NULL);
  tw_training_proxy_set_running (tw_workspace_get_training_proxy (driver->workspace), false);
  wait_until_idle (driver);
  g_assert_cmpint (
      tw_graph_count_parameters (tw_editor_get_lowering (tw_workspace_get_editor (driver->workspace))->graph), ==,
      parameters);
}

static void
test_train (void)
{
  g_autoptr (Driver) driver = driver_open (write_classifier ());

  expect_training (driver, 10);
}

static void
test_rejected_training_changes_nothing (void)
{
  g_autoptr (Driver) driver = driver_open (write_detector ());

  click_widget ("Train");
  WAIT_FOR (driver->message != NULL && strstr (driver->message, "not one score per class") != NULL);
  wait_until_idle (driver);
  g_clear_pointer (&driver->message, g_free);
  tw_training_proxy_reset_weights (tw_workspace_get_training_proxy (driver->workspace));
  WAIT_FOR (driver->message != NULL && strstr (driver->message, "not one score per class") != NULL);
  g_assert_false (tw_editor_is_modified (tw_workspace_get_editor (driver->workspace)));
  g_assert_false (tw_training_proxy_has_weight_history (tw_workspace_get_training_proxy (driver->workspace)));
}

/* Like a frozen Keras model: one name scope, with constants as weights. */
static void
test_frozen_graph (void)
{
  g_autoptr (GBytes) graph =
      BYTES_OF ("node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } }"
                "  attr { key: 'shape' value { shape { dim { size: -1 } dim { size: 784 } } } } }"
                "node { name: 'w' op: 'Const' attr { key: 'value' value { tensor {"
                "  dtype: DT_FLOAT tensor_shape { dim { size: 784 } dim { size: 10 } } } } } }"
                "node { name: 'net/a' op: 'Relu' input: 'x' }"
                "node { name: 'net/b' op: 'MatMul' input: ['net/a', 'w'] }"
                "node { name: 'net/c' op: 'Softmax' input: 'net/b' }"
                "node { name: 'y' op: 'Identity' input: 'net/c' }");
  g_autoptr (Driver) driver = driver_open (write_temp_file ("frozen.pbtxt", graph));

  for (int i = 0; i < 5; i++) /* one full run, then the first node again */
    {
      tw_step_controller_step (tw_workspace_get_step_controller (driver->workspace));
      wait_until_idle (driver);
    }
  g_assert_cmpstr (tw_view_state_get_diagram (tw_workspace_get_view_state (driver->workspace))->scope, ==, "net");
  g_assert_cmpint (get_diagram_node (driver, "net/b")->state, ==, TW_DIAGRAM_NODE_NEXT);
  g_assert_cmpint (get_diagram_node (driver, "net/c")->preview, ==, TW_PREVIEW_BARS);
  expect_training (driver, 7840);
}

static double
compute_color_limit (int64_t side, int64_t channel_count, double outlier)
{
  g_autoptr (TwTensor) tensor = tw_tensor_new_zeros (TW_FLOAT32, TW_SHAPE (1, side, side, channel_count), NULL);
  const TwTensorGrid grid = tw_tensor_grid_from_shape (&tensor->shape, TW_LAYOUT_SAMPLES, 0);

  for (int64_t i = 0; i < tensor->size; i += 2)
    tw_tensor_set_real (tensor, i, i == 0 ? outlier : 1);

  g_autoptr (TwHeatmap) heatmap = tw_heatmap_new (tensor, &grid);
  return tw_heatmap_get_scale_limit (heatmap);
}

static void
test_color_limit_ignores_outliers (void)
{
  g_assert_cmpfloat_with_epsilon (compute_color_limit (4, 64, -50), 1.1, 0.1);
  g_assert_cmpfloat (compute_color_limit (4, 64, 1.5), ==, 1.5);
  g_assert_cmpfloat (compute_color_limit (4, 16, 50), ==, 50);
  g_assert_cmpfloat_with_epsilon (compute_color_limit (40, 16, 50), 1.1, 0.1);
  g_assert_cmpfloat (compute_color_limit (80, 6, 50), ==, 50);
}

int
main (int argc, char **argv)
{
  driver_init (&argc, &argv);
  g_test_add_func ("/import/dropped-files", test_dropped_files);
  g_test_add_func ("/import/sorting-muting-and-saving", test_sorting_muting_and_saving);
  g_test_add_func ("/import/only-the-first-of-many-files-opens", test_only_the_first_of_many_files_opens);
  g_test_add_func ("/import/found-node-is-centered", test_found_node_is_centered);
  g_test_add_func ("/import/missing-op", test_missing_op);
  g_test_add_func ("/import/train", test_train);
  g_test_add_func ("/import/frozen-graph", test_frozen_graph);
  g_test_add_func ("/import/color-limit-ignores-outliers", test_color_limit_ignores_outliers);
  g_test_add_func ("/import/rejected-training-changes-nothing", test_rejected_training_changes_nothing);
  return g_test_run ();
}
