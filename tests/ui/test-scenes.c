/* Window tests of creating, presenting and exporting a lesson. */
#include "engine/datasets/catalog.h"
#include "engine/interop/model-import.h"
#include "engine/io/file.h"
#include "engine/lessons/serializers.h"
#include "tests/support/scratch.h"
#include "tests/ui/scenes.h"
#include "ui/lessons/first-run-hint.h"
#include "ui/lessons/pdf-export.h"
#include "ui/model/workspace.h"

#include <string.h>

static const TwDocument *
get_document (const Driver *driver)
{
  return tw_editor_get_document (tw_workspace_get_editor (driver->workspace));
}

static void
expect_captions (const Driver *driver, const char *expected)
{
  g_autoptr (GString) captions = g_string_new (NULL);

  for (int i = 0; i < tw_document_count_scenes (get_document (driver)); i++)
    g_string_append_printf (captions, "%s|", tw_document_get_caption (get_document (driver), i));
  g_assert_cmpstr (captions->str, ==, expected);
}

static TwTensor *
ref_variable (const Driver *driver, const char *name)
{
  const TwSnapshot *const snapshot = tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (driver->workspace));

  return tw_tensor_ref (tw_snapshot_get_variable (snapshot, tw_graph_find_node (snapshot->lowering->graph, name)));
}

static void
expect_variable (const Driver *driver, const char *name, const TwTensor *expected)
{
  g_autoptr (TwTensor) value = ref_variable (driver, name);

  g_assert_true (tw_tensor_equal (value, expected));
}

static void
test_keyboard_edits_scene_list (void)
{
  g_autoptr (Driver) driver = driver_open ("by-hand");

  add_scene (driver, "<b>one");
  add_scene (driver, "two");
  press_key ("<Alt>Page_Up");
  expect_captions (driver, "two|<b>one|");
  press_key ("<Shift>F2");
  type_text ("!");
  press_key ("Escape");
  press_key ("<Alt>Delete");
  expect_captions (driver, "<b>one|");
  press_key ("<Control>z");
  expect_captions (driver, "two!|<b>one|");
  press_key ("<Control>z");
  press_key ("<Control>z");
  expect_captions (driver, "<b>one|two|");

  show_scene (driver, 0);
  press_key ("F8");
  wait_until_idle (driver);

  const int position = tw_session_proxy_get_position (tw_workspace_get_session_proxy (driver->workspace));
  const TwDocument *const before = get_document (driver);
  press_key ("<Control><Shift>k");
  WAIT_FOR (get_document (driver) != before);
  press_key ("Page_Down");
  wait_for_scene (driver, 1);
  g_assert_cmpint (tw_session_proxy_get_position (tw_workspace_get_session_proxy (driver->workspace)), >, position);
  press_key ("Page_Up");
  wait_for_scene (driver, 0);
  g_assert_cmpint (tw_session_proxy_get_position (tw_workspace_get_session_proxy (driver->workspace)), ==, position);

  press_key ("F11");
  WAIT_FOR (find_widget ("<b>one") != NULL);
}

static void
step_into_backward_pass (Driver *driver, int steps_before)
{
  tw_training_proxy_reset_weights (tw_workspace_get_training_proxy (driver->workspace));
  tw_training_proxy_set_replaying (tw_workspace_get_training_proxy (driver->workspace), true);
  for (int step = 0; step < steps_before; step++)
    {
      wait_until_idle (driver);
      tw_step_controller_run (tw_workspace_get_step_controller (driver->workspace));
    }
  wait_until_idle (driver);
  tw_step_controller_start_run (tw_workspace_get_step_controller (driver->workspace), 0);
  for (wait_until_idle (driver); !tw_diagram_node_shows_gradient (get_diagram_node (driver, "conv2"));
       wait_until_idle (driver))
    tw_step_controller_step (tw_workspace_get_step_controller (driver->workspace));
}

static void
test_training_step_is_restored (void)
{
  const char *const path = get_temp_path ("lesson.twalk");
  const TwRect frame = { 100, 0, 400, 200 };
  g_autoptr (TwTensor) drawn = NULL;
  g_autoptr (TwTensor) gradient = NULL;
  g_autoptr (TwTensor) next_weights = NULL;
  {
    g_autoptr (Driver) driver = driver_open ("lenet");

    tw_input_sample_draw_segment (tw_workspace_get_input_sample (driver->workspace), (TwPoint) { 0.2, 0.8 },
                                  (TwPoint) { 0.8, 0.8 }, false);
    add_scene (driver, "drawn");
    drawn = tw_tensor_ref (get_node_value (driver, "output"));

    step_into_backward_pass (driver, 2);
    tw_view_state_set_batch_sample (tw_workspace_get_view_state (driver->workspace), 5);
    tw_view_state_pin_element (tw_workspace_get_view_state (driver->workspace),
                               (TwElementRef) { get_diagram_node (driver, "conv2")->output, 8123 });
    tw_main_window_show_pane (driver->window, "gradients");
    tw_canvas_set_visible_rect (driver->canvas, frame);
    add_scene (driver, "backward");
    gradient = tw_tensor_ref (get_node_value (driver, "conv2"));
    tw_step_controller_run (tw_workspace_get_step_controller (driver->workspace));
    wait_until_idle (driver);
    next_weights = ref_variable (driver, "conv1/kernel");
    save_document (driver, path);
  }

  g_autoptr (Driver) driver = driver_open (path);
  const TwWorkspace *const workspace = driver->workspace;
  wait_for_scene (driver, 0);
  g_assert_true (tw_tensor_equal (get_node_value (driver, "output"), drawn));

  show_scene (driver, 1);
  g_assert_true (tw_tensor_equal (get_node_value (driver, "conv2"), gradient));
  g_assert_cmpint (tw_training_proxy_get_replay_snapshot (tw_workspace_get_training_proxy (workspace))->training.step,
                   ==, 2);
  g_assert_cmpint (tw_metrics_series_get_end (tw_metrics_history_get_current (
                       tw_session_proxy_get_metrics (tw_workspace_get_session_proxy (workspace)))),
                   ==, 2);
  g_assert_true (tw_element_ref_equal (tw_view_state_get_pinned_element (tw_workspace_get_view_state (workspace)),
                                       (TwElementRef) { get_diagram_node (driver, "conv2")->output, 8123 }));
  g_assert_cmpint (tw_view_state_get_diagram (tw_workspace_get_view_state (workspace))->sample, ==, 5);
  g_assert_cmpstr (tw_main_window_get_pane (driver->window), ==, "gradients");
  g_assert_cmpfloat (tw_canvas_get_visible_rect (driver->canvas).x, ==, frame.x);
  g_assert_false (tw_editor_is_modified (tw_workspace_get_editor (workspace)));

  /* Adam's moments are restored too. */
  tw_step_controller_run (tw_workspace_get_step_controller (driver->workspace));
  wait_until_idle (driver);
  expect_variable (driver, "conv1/kernel", next_weights);
  g_assert_null (driver->message);
}

static void
test_scene_preserves_user_weights (void)
{
  g_autoptr (Driver) driver = driver_open ("toolbox");
  g_autoptr (TwTensor) scene_weights = ref_variable (driver, "C1/kernel");

  add_scene (driver, "");
  tw_training_proxy_reset_weights (tw_workspace_get_training_proxy (driver->workspace));
  wait_until_idle (driver);

  g_autoptr (TwTensor) user_weights = ref_variable (driver, "C1/kernel");
  show_scene (driver, 0);
  expect_variable (driver, "C1/kernel", scene_weights);
  save_document (driver, get_temp_path ("with.twalk"));

  g_autoptr (TwModel) with_scene = tw_model_open (get_temp_path ("with.twalk"), NULL);
  g_assert_true (tw_tensor_equal (g_hash_table_lookup (with_scene->variables, "C1/kernel"), user_weights));
  g_assert_cmpuint (g_hash_table_size (with_scene->attachments), >, 0);

  gtk_widget_activate_action (GTK_WIDGET (driver->window), "win.own-weights", NULL);
  wait_until_idle (driver);
  expect_variable (driver, "C1/kernel", user_weights);

  tw_lesson_player_remove_scene (tw_workspace_get_lesson_player (driver->workspace));
  save_document (driver, get_temp_path ("without.twalk"));

  g_autoptr (TwModel) without_scene = tw_model_open (get_temp_path ("without.twalk"), NULL);
  g_assert_true (g_hash_table_remove (without_scene->attachments, TW_CURVES_MEMBER));
  g_assert_cmpuint (g_hash_table_size (without_scene->attachments), ==, 0);
}

static int64_t
count_curve_steps (const Driver *driver)
{
  const TwMetricsSeries *const run = tw_metrics_history_get_current (
      tw_session_proxy_get_metrics (tw_workspace_get_session_proxy (driver->workspace)));

  return run != NULL ? tw_metrics_series_get_end (run) - run->first_step : 0;
}

static void
test_user_curves_are_restored_with_weights (void)
{
  g_autoptr (Driver) driver = driver_open ("linear");

  add_scene (driver, "");
  click_widget ("Train");
  WAIT_FOR (count_curve_steps (driver) == 100);
  wait_until_idle (driver);
  show_scene (driver, 0);
  g_assert_cmpint (count_curve_steps (driver), ==, 0);
  g_assert_nonnull (strstr (driver->message, "Yours are kept"));

  gtk_widget_activate_action (GTK_WIDGET (driver->window), "win.own-weights", NULL);
  wait_until_idle (driver);
  click_widget ("Train");
  WAIT_FOR (count_curve_steps (driver) == 200);
}

static void
test_undo_preserves_current_scene (void)
{
  g_autoptr (Driver) driver = driver_open ("by-hand");

  add_scene (driver, "one");
  add_scene (driver, "two");
  show_scene (driver, 0);
  press_key ("<Alt>Delete");
  wait_for_scene (driver, 0);
  press_key ("<Control>z");
  expect_captions (driver, "one|two|");
  g_assert_cmpint (tw_lesson_player_get_scene_index (tw_workspace_get_lesson_player (driver->workspace)), ==, 1);
}

static void
test_scene_tracks_edits (void)
{
  g_autoptr (Driver) driver = driver_open ("lesson-6");

  show_scene (driver, 2);

  g_autoptr (TwTensor) feature_maps = tw_tensor_ref (get_node_value (driver, "C1"));
  const int64_t pinned = tw_view_state_get_pinned_element (tw_workspace_get_view_state (driver->workspace)).index;
  g_assert_true (tw_diagram_editor_rename_active (tw_workspace_get_diagram_editor (driver->workspace), "first", NULL));
  show_scene (driver, 2);
  g_assert_true (tw_tensor_equal (get_node_value (driver, "first"), feature_maps));
  g_assert_true (
      tw_element_ref_equal (tw_view_state_get_pinned_element (tw_workspace_get_view_state (driver->workspace)),
                            (TwElementRef) { get_diagram_node (driver, "first")->output, pinned }));
  g_assert_null (driver->message);

  tw_diagram_editor_delete_selected (tw_workspace_get_diagram_editor (driver->workspace), true);
  show_scene (driver, 2);
  g_assert_nonnull (driver->message);
  tw_editor_undo (tw_workspace_get_editor (driver->workspace));
  show_scene (driver, 2);
  g_assert_true (tw_tensor_equal (get_node_value (driver, "first"), feature_maps));
}

static void
test_override_tracks_renamed_node (void)
{
  g_autoptr (Driver) driver = driver_open ("toolbox");

  tw_view_state_select_paths (tw_workspace_get_view_state (driver->workspace), TW_NAMES ("C1"));
  tw_view_state_pin_element (tw_workspace_get_view_state (driver->workspace),
                             (TwElementRef) { get_diagram_node (driver, "C1")->output, 2 });
  add_scene (driver, "whole");
  press_key ("<Shift>m");
  press_key ("<Shift>b");
  add_scene (driver, "ablated");
  g_assert_true (tw_diagram_editor_rename_active (tw_workspace_get_diagram_editor (driver->workspace), "first", NULL));

  show_scene (driver, 0);
  g_assert_cmpuint (tw_debugger_get_config (tw_workspace_get_debugger (driver->workspace))->overrides->len, ==, 0);
  g_assert_cmpfloat (tw_tensor_get_real (get_node_value (driver, "first"), 2), !=, 0);
  show_scene (driver, 1);
  g_assert_cmpint (tw_debugger_get_config (tw_workspace_get_debugger (driver->workspace))->display_mode, ==,
                   TW_SHOW_DIFFERENCE);
  tw_debugger_set_comparison (tw_workspace_get_debugger (driver->workspace), TW_SHOW_AFTER);
  wait_until_idle (driver);
  g_assert_cmpfloat (tw_tensor_get_real (get_node_value (driver, "first"), 2), ==, 0);
  g_assert_null (driver->message);
}

static void
run_only (Driver *driver, const char *path)
{
  tw_view_state_select_paths (tw_workspace_get_view_state (driver->workspace), TW_NAMES (path));
  press_key ("<Control>Return");
  wait_until_idle (driver);
}

static void
test_queue_is_restored (void)
{
  g_autoptr (Driver) driver = driver_open ("queue");

  run_only (driver, "enqueue");
  run_only (driver, "dequeue");
  run_only (driver, "dequeue");
  add_scene (driver, "3 is gone, 1 has just come out, and 4 waits");
  g_assert_cmpint (get_diagram_node (driver, "queue")->queue->size, ==, 1);
  run_only (driver, "enqueue");

  show_scene (driver, 0);
  expect_tensor (get_node_value (driver, "dequeue"), "1");
  g_assert_cmpint (get_diagram_node (driver, "queue")->queue->size, ==, 1);
  run_only (driver, "dequeue");
  expect_tensor (get_node_value (driver, "dequeue"), "4");
  g_assert_null (driver->message);
}

/* The digits scaled up eightfold take 251 MB. */
static void
test_large_dataset_is_subsampled (void)
{
  static const char text[] = "{\"format\": \"tensorwalk\", \"version\": 1, \"nodes\": [{\"name\": \"input\", \"type\": "
                             "\"input\", \"attrs\": {\"height\": 224, \"width\": 224, \"channels\": 1}}]}";
  g_autoptr (GBytes) bytes = BYTES_OF (text);
  g_autoptr (TwModel) model = tw_model_open (write_temp_file ("large.json", bytes), NULL);
  g_autoptr (TwLowering) lowering = tw_lower (model->document);
  g_autoptr (TwDataset) digits = tw_dataset_new_digits (NULL);
  g_autoptr (json_t) scene =
      json_pack ("{so}", "data", tw_lesson_data_write (lowering, digits, model->attachments, NULL));
  g_autoptr (TwDocument) lesson = tw_edit_insert_scene (model->document, 0, scene);
  g_autoptr (TwDataset) copy = tw_lesson_data_read (lesson, model->attachments, NULL);

  g_assert_cmpint (copy->train.images->size + copy->test.images->size, <=, TW_LESSON_DATA_BYTES);
  g_assert_cmpint (copy->train.count, ==, 267);
  g_assert_cmpint (copy->test.count, ==, 66);
  g_assert_nonnull (strstr (copy->warning, "333 of the 5,000 samples"));
}

/* The scene is loaded again once the dataset lookup ends, and the message must survive that. */
static void
test_missing_dataset_is_reported (void)
{
  g_autoptr (TwModel) model = tw_model_open_example ("lesson-6", NULL);

  tw_document_set_source (model->document, get_temp_path ("lost"));
  g_assert_true (tw_model_save (model, get_temp_path ("lesson.twalk"), NULL));

  g_autoptr (Driver) driver = driver_open (get_temp_path ("lesson.twalk"));
  WAIT_FOR (tw_dataset_loader_get_error_message (tw_workspace_get_dataset_loader (driver->workspace)) != NULL
            && !tw_lesson_player_is_waiting_for_dataset (tw_workspace_get_lesson_player (driver->workspace)));
  wait_for_scene (driver, 0);
  g_assert_nonnull (find_widget (driver->message));
  show_scene (driver, 1);
  WAIT_FOR (find_widget (driver->message) == NULL);
}

static void
test_invalid_scene_is_reported (void)
{
  static const struct
  {
    const char *json, *cause;
  } cases[] = {
    { "7", "object" },
    { "{\"caption\": 7}", "caption" },
    { "{\"selected\": [1]}", "selected" },
    { "{\"frame\": [0, 0, 0, 1e300]}", "frame" },
    { "{\"position\": {\"skip\": 1}}", "position" },
    { "{\"pinned\": {\"tensor\": \"W\", \"cell\": 3}}", "pinned" },
    { "{\"train\": [{\"steps\": -1}]}", "train" },
    { "{\"train\": [{\"steps\": 1, \"optimizer\": \"luck\"}]}", "luck" },
    { "{\"picture\": [1, 2], \"picture_name\": \"\"}", "picture" },
    { "{\"curves\": [{\"steps\": [1]}]}", "curves" },
    { "{\"overrides\": [{\"node\": \"W\", \"shape\": [1], \"step\": 0, \"values\": 1.0}]}", "overrides" },
    { "{\"overrides\": [{\"node\": \"W\", \"shape\": [1], \"values\": []}]}", "overrides" },
    { "{\"overrides\": [{\"node\": \"W\", \"shape\": [9], \"values\": 1.0}]}", "overrides W" },
    { "{\"queues\": {\"q\": {\"elements\": [[1], [1, 2]]}}}", "queues" },
    { "{\"queues\": {\"W\": {\"elements\": [[1]]}}}", "fills W" },
    { "{\"variables\": {\"W\": {\"stored\": \"scenes/lost\"}}}", "scenes/lost" },
    { "{\"variables\": {\"W\": [1.0, 2.0]}}", "stored value of W" },
    { "{\"pinned\": {\"tensor\": \"x\", \"cell\": [4]}}", "element of x" },
    { "{\"position\": {\"before\": \"gone\"}}", "gone" },
    { "{\"level\": \"gone/for/good\", \"pane\": \"later\"}", "gone/for/good" },
  };
  g_autoptr (Driver) driver = driver_open ("linear");

  for (size_t i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_clear_pointer (&driver->message, g_free);
      tw_editor_set_setting (tw_workspace_get_editor (driver->workspace), "", NULL, TW_SCENES_KEY,
                             json_pack ("[o]", json_loads (cases[i].json, JSON_DECODE_ANY, NULL)));
      show_scene (driver, 0);
      g_test_message ("%s: %s", cases[i].json, driver->message);
      g_assert_nonnull (strstr (driver->message, cases[i].cause));
    }
}

static void
test_presenting_is_live_and_safe (void)
{
  g_autoptr (Driver) driver = driver_open ("lesson-3");
  GtkWindow *const window = GTK_WINDOW (driver->window);

  show_scene (driver, 2);
  press_key ("F11");
  WAIT_FOR (gtk_window_is_fullscreen (window) && find_widget ("Examples") == NULL);
  wait_for_scene (driver, 2);

  g_autoptr (TwTensor) start = ref_variable (driver, "W");
  const TwDocument *const document = get_document (driver);
  press_key ("Delete");
  drag_pointer (GTK_WIDGET (driver->canvas), get_title_position (driver, "model"), GTK_WIDGET (driver->canvas),
                (TwPoint) { 30, 30 });
  g_assert_true (get_document (driver) == document);

  click_widget ("Train");
  WAIT_FOR (tw_editor_is_modified (tw_workspace_get_editor (driver->workspace)));
  tw_training_proxy_set_setting (tw_workspace_get_training_proxy (driver->workspace), "rate", json_real (0.01));
  press_key ("r");
  WAIT_FOR (!tw_editor_is_modified (tw_workspace_get_editor (driver->workspace)));
  wait_for_scene (driver, 2);
  expect_variable (driver, "W", start);
  g_assert_cmpfloat (tw_training_proxy_get_settings (tw_workspace_get_training_proxy (driver->workspace)).learning_rate,
                     ==, 0.1);

  press_key ("Escape");
  WAIT_FOR (!gtk_window_is_fullscreen (window) && find_widget ("Examples") != NULL);
}

static void
expect_pages (Driver *driver, const char *name, const char *pages)
{
  WAIT_FOR (driver->message != NULL);
  g_assert_true (g_str_has_prefix (driver->message, pages));
  g_clear_pointer (&driver->message, g_free);

  g_autoptr (GBytes) bytes = tw_file_read (get_temp_path (name), NULL);
  g_assert_cmpint (tw_file_identify (bytes), ==, TW_FILE_TYPE_PDF);
}

static void
test_pdfs (void)
{
  g_autoptr (Driver) driver = driver_open ("lesson-7");

  show_scene (driver, 3);

  const int position = tw_session_proxy_get_position (tw_workspace_get_session_proxy (driver->workspace));
  g_autoptr (TwTensor) kernel = ref_variable (driver, "K");
  tw_lessons_write_pass (GTK_WINDOW (driver->window), get_temp_path ("pass.pdf"));
  expect_pages (driver, "pass.pdf", "15 pages"); /* 8 nodes forward, 5 backward, and 2 variables */
  wait_until_idle (driver);
  g_assert_cmpint (tw_session_proxy_get_position (tw_workspace_get_session_proxy (driver->workspace)), ==, position);
  expect_variable (driver, "K", kernel);

  tw_lessons_write_lesson (GTK_WINDOW (driver->window), get_temp_path ("lesson.pdf"));
  expect_pages (driver, "lesson.pdf", "8 pages");
  wait_for_scene (driver, 3);
}

static void
test_welcome_is_shown_once (void)
{
  {
    g_autoptr (Driver) first = driver_open ("lenet");

    tw_first_run_hint_show (GTK_WINDOW (first->window));
    click_widget ("Start the Lessons");
    WAIT_FOR (tw_lesson_player_get_lesson_number (tw_workspace_get_lesson_player (first->workspace)) == 1
              && find_widget ("Start the Lessons") == NULL);
  }

  g_autoptr (Driver) second = driver_open ("lenet");
  tw_first_run_hint_show (GTK_WINDOW (second->window));
  wait_until_idle (second);
  g_assert_null (find_widget ("Start the Lessons"));
}

int
main (int argc, char **argv)
{
  driver_init (&argc, &argv);
  g_test_add_func ("/scenes/keyboard-edits-scene-list", test_keyboard_edits_scene_list);
  g_test_add_func ("/scenes/training-step-is-restored", test_training_step_is_restored);
  g_test_add_func ("/scenes/scene-preserves-user-weights", test_scene_preserves_user_weights);
  g_test_add_func ("/scenes/scene-tracks-edits", test_scene_tracks_edits);
  g_test_add_func ("/scenes/override-tracks-renamed-node", test_override_tracks_renamed_node);
  g_test_add_func ("/scenes/queue-is-restored", test_queue_is_restored);
  g_test_add_func ("/scenes/large-dataset-is-subsampled", test_large_dataset_is_subsampled);
  g_test_add_func ("/scenes/missing-dataset-is-reported", test_missing_dataset_is_reported);
  g_test_add_func ("/scenes/invalid-scene-is-reported", test_invalid_scene_is_reported);
  g_test_add_func ("/scenes/presenting-is-live-and-safe", test_presenting_is_live_and_safe);
  g_test_add_func ("/scenes/pdfs", test_pdfs);
  g_test_add_func ("/scenes/welcome-is-shown-once", test_welcome_is_shown_once);
  g_test_add_func ("/scenes/user-curves-are-restored-with-weights", test_user_curves_are_restored_with_weights);
  g_test_add_func ("/scenes/undo-preserves-current-scene", test_undo_preserves_current_scene);
  return g_test_run ();
}
