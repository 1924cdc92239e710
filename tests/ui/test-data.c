/* Window tests of the Data dialog: dataset selection, downloads and preprocessing. */
#include "engine/datasets/split.h"
#include "engine/editing/edit.h"
#include "tests/support/expect.h"
#include "tests/support/labeled-images.h"
#include "tests/support/scratch.h"
#include "tests/support/server.h"
#include "tests/ui/driver.h"
#include "ui/lessons/first-run-hint.h"
#include "ui/model/workspace.h"

#include <glib/gstdio.h>
#include <string.h>

static Server *server;
static const char *server_directory; /* the server's root directory */

static void
write_image (const char *name, guint32 rgb)
{
  g_autoptr (GdkPixbuf) pixbuf = gdk_pixbuf_new (GDK_COLORSPACE_RGB, FALSE, 8, 12, 10);

  gdk_pixbuf_fill (pixbuf, rgb << 8);
  g_assert_true (gdk_pixbuf_save (pixbuf, get_temp_path (name), "png", NULL, NULL));
}

static void
wait_for_data (Driver *driver, const char *title)
{
  WAIT_FOR (!tw_dataset_loader_is_loading (tw_workspace_get_dataset_loader (driver->workspace)));
  wait_until_idle (driver);
  g_assert_cmpstr (tw_dataset_loader_get_dataset (tw_workspace_get_dataset_loader (driver->workspace))->title, ==,
                   title);
}

static const json_t *
get_setting (const Driver *driver, const char *group, const char *key)
{
  return json_object_get (
      json_object_get (tw_editor_get_document (tw_workspace_get_editor (driver->workspace))->settings, group), key);
}

static void
test_image_directory (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");
  const TwInputSample *const input = tw_workspace_get_input_sample (driver->workspace);

  write_image ("fruit/<lime>/1.png", 0x00ff00);
  write_image ("fruit/plum/1.png", 0x800080);
  write_image ("fruit/plum/2.png", 0x700070);
  g_assert_true (g_file_set_contents (get_temp_path ("fruit/plum/R&D.txt"), "Notes", -1, NULL));
  tw_main_window_open_file (driver->window, get_temp_path ("fruit"));
  wait_for_data (driver, "fruit");
  WAIT_FOR (find_widget ("<lime>") != NULL);
  g_assert_nonnull (find_widget ("2 samples"));
  g_assert_nonnull (find_widget ("plum/R&D.txt"));
  g_assert_nonnull (find_widget ("This is not an image. It is plain text."));
  g_assert_nonnull (find_widget ("Sample 1 of 3 · label <lime>"));

  click_widget ("Create a Matching Network");
  wait_until_idle (driver);
  g_assert_null (find_widget ("Create a Matching Network"));
  g_assert_true (tw_shape_equal (&tw_input_sample_get_feed (input)->shape, &TW_SHAPE (1, 10, 12, 3)));
  g_assert_true (tw_shape_equal (&get_node_value (driver, "output")->shape, &TW_SHAPE (1, 2)));

  click_widget ("Data…");
  click_widget ("Flip");
  WAIT_FOR (json_is_true (get_setting (driver, "training", "flip")));
  click_widget ("Shift");
  WAIT_FOR (json_integer_value (get_setting (driver, "training", "shift")) == 1);

  /* Undo reverts the network and then the dataset; a saved file reopens with its dataset. */
  g_autoptr (TwModel) model = tw_model_new (tw_editor_get_document (tw_workspace_get_editor (driver->workspace)));
  g_assert_true (tw_model_save (model, get_temp_path ("fruit.twalk"), NULL));
  for (int i = 0; i < 4; i++)
    press_key ("<Control>z");
  wait_for_data (driver, "MNIST digits");
  g_assert_cmpfloat (tw_tensor_get_real (get_node_value (driver, "output"), 7), >, 0.9);
  start_opening_model (driver->workspace, get_temp_path ("fruit.twalk"));
  WAIT_FOR (tw_editor_get_path (tw_workspace_get_editor (driver->workspace)) != NULL);
  wait_for_data (driver, "fruit");
  g_assert_false (tw_history_is_modified (tw_editor_get_history (tw_workspace_get_editor (driver->workspace))));

  click_widget ("Bundled Digits");
  wait_for_data (driver, "MNIST digits");
  g_assert_cmpint (g_rename (get_temp_path ("fruit"), get_temp_path ("gone")), ==, 0);
  press_key ("<Control>z");
  wait_for_data (driver, "MNIST digits");
  g_assert_nonnull (strstr (driver->message, "data cannot be opened"));
}

/* Ten epochs of one step each. */
static void
train_until_step (Driver *driver, int64_t step)
{
  click_widget ("Train");
  WAIT_FOR (tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (driver->workspace))->training.evaluated_step
            == step);
  wait_until_idle (driver);
}

static TwTensor *
ref_weights (const Driver *driver)
{
  const TwSnapshot *const snapshot = tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (driver->workspace));

  return tw_tensor_ref (tw_snapshot_get_variable (
      snapshot, tw_view_state_get_selected_variable (tw_workspace_get_view_state (driver->workspace))));
}

/* The classes leaf and lime have identical pixels and lime has more training samples, so the four held-out leaves
 * are misclassified. Returns the weights at step 20. */
static TwTensor *
train_on_fruit_and_save (const char *path)
{
  g_autoptr (Driver) driver = driver_open ("lenet");
  static const char *const classes[] = { "leaf", "lime", "plum" };

  for (int i = 0; i < 30; i++)
    {
      g_autofree char *name = g_strdup_printf ("fruit/%s/%d.ppm", classes[i % 3], i);
      g_autoptr (GString) content = g_string_new (NULL);

      g_string_printf (content, "P3\n# %d\n4 4 255\n", i); /* the comment gives each file its own ID */
      for (int pixel = 0; pixel < 16; pixel++)
        g_string_append (content, i % 3 == 2 ? "128 0 128\n" : "0 255 0\n");
      g_assert_true (g_file_set_contents (get_temp_path (name), content->str, -1, NULL));
    }
  tw_first_run_hint_show (GTK_WINDOW (driver->window));
  wait_until_idle (driver);
  g_assert_nonnull (find_widget ("Start the Lessons"));
  drop_files (driver, TW_NAMES (get_temp_path ("fruit")));
  wait_for_data (driver, "fruit");
  click_widget ("Create a Matching Network");
  WAIT_FOR (gtk_window_is_active (GTK_WINDOW (driver->window)));
  wait_until_idle (driver);
  g_assert_null (find_widget ("Start the Lessons")); /* the welcome banner refers to digits */
  train_until_step (driver, 10);

  click_widget ("4 Mistakes");
  click_widget ("Test sample");
  wait_until_idle (driver);

  g_autofree char *predicted_class =
      tw_document_get_class_name (tw_editor_get_document (tw_workspace_get_editor (driver->workspace)),
                                  find_argmax (get_node_value (driver, "output")));
  g_assert_true (g_str_has_suffix (tw_input_sample_get_image_name (tw_workspace_get_input_sample (driver->workspace)),
                                   g_str_equal (predicted_class, "leaf") ? "label lime" : "label leaf"));

  tw_session_proxy_save_async (tw_workspace_get_session_proxy (driver->workspace), path, NULL, NULL);
  WAIT_FOR (!tw_editor_is_modified (tw_workspace_get_editor (driver->workspace)));
  train_until_step (driver, 20);
  return ref_weights (driver);
}

static void
test_training_on_image_directory_resumes (void)
{
  g_autoptr (TwTensor) uninterrupted = train_on_fruit_and_save (get_temp_path ("fruit.twalk"));
  g_autoptr (Driver) driver = driver_open (get_temp_path ("fruit.twalk"));
  const TwMetricsHistory *const metrics =
      tw_session_proxy_get_metrics (tw_workspace_get_session_proxy (driver->workspace));

  wait_for_data (driver, "fruit");
  click_widget ("Training");
  WAIT_FOR (find_widget ("4 Mistakes") != NULL);
  g_assert_cmpint (tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (driver->workspace))->training.step,
                   ==, 10);
  g_assert_cmpint (tw_metrics_series_get_end (tw_metrics_history_get_current (metrics)), ==, 10);
  g_assert_false (tw_editor_is_modified (tw_workspace_get_editor (driver->workspace)));

  train_until_step (driver, 20);
  g_assert_cmpuint (metrics->runs->len, ==, 1);
  g_assert_cmpint (tw_metrics_history_get_current (metrics)->first_step, ==, 0);

  g_autoptr (TwTensor) resumed = ref_weights (driver);
  g_assert_true (tw_tensor_equal (resumed, uninterrupted));
}

static void
test_unapproved_data_source (void)
{
  g_autoptr (TwModel) model = tw_model_open_example ("lenet", NULL);
  g_autoptr (Driver) driver = driver_open (NULL);

  write_image ("private/a/1.png", 0x00ff00);
  write_image ("private/b/1.png", 0x800080);
  tw_document_set_source (model->document, get_temp_path ("private"));
  g_assert_true (tw_model_save (model, get_temp_path ("mail/net.twalk"), NULL));
  start_opening_model (driver->workspace, get_temp_path ("mail/net.twalk"));
  WAIT_FOR (tw_editor_get_path (tw_workspace_get_editor (driver->workspace)) != NULL);
  wait_for_data (driver, "MNIST digits");
  g_assert_nonnull (strstr (driver->message, "only after you select it yourself"));

  click_widget ("Read It");
  wait_for_data (driver, "private");
  g_assert_false (tw_history_is_modified (tw_editor_get_history (tw_workspace_get_editor (driver->workspace))));

  g_autoptr (Driver) second_driver = driver_open (get_temp_path ("mail/net.twalk"));
  wait_for_data (second_driver, "private");
}

static void
test_no_training_on_fallback_dataset (void)
{
  g_autoptr (TwModel) model = tw_model_open_example ("lenet", NULL);

  tw_document_set_source (model->document, get_temp_path ("moved"));
  g_assert_true (tw_model_save (model, get_temp_path ("net.twalk"), NULL));

  g_autoptr (Driver) driver = driver_open (get_temp_path ("net.twalk"));
  wait_for_data (driver, "MNIST digits");
  for (const char *const *button = TW_NAMES ("Train", "From Scratch", "Walk a Step"); *button != NULL; button++)
    {
      g_clear_pointer (&driver->message, g_free);
      click_widget (*button);
      wait_until_idle (driver);
      g_assert_nonnull (strstr (driver->message, "moved”, is not open"));
      g_assert_null (tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (driver->workspace))->training.task);
    }

  tw_dataset_loader_choose_source (tw_workspace_get_dataset_loader (driver->workspace), TW_SOURCE_DIGITS, false);
  wait_for_data (driver, "MNIST digits");
  click_widget ("Train");
  WAIT_FOR (
      tw_metrics_history_get_current (tw_session_proxy_get_metrics (tw_workspace_get_session_proxy (driver->workspace)))
      != NULL);
}

static void
test_images_without_class_directories (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");

  write_image ("plum/1.png", 0x800080);
  tw_main_window_open_file (driver->window, get_temp_path ("plum"));
  wait_for_data (driver, "MNIST digits");
  g_assert_nonnull (strstr (tw_dataset_loader_get_error_message (tw_workspace_get_dataset_loader (driver->workspace)),
                            "a directory of images for each class"));
}

static void
test_table (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");

  g_assert_true (g_file_set_contents (get_temp_path ("t.csv"), "a,b,label\n1,2,x\n3,y\n", -1, NULL));
  tw_main_window_open_file (driver->window, get_temp_path ("t.csv"));
  wait_for_data (driver, "MNIST digits");
  g_assert_nonnull (
      strstr (tw_dataset_loader_get_error_message (tw_workspace_get_dataset_loader (driver->workspace)), "Line 3"));
  WAIT_FOR (find_widget (tw_dataset_loader_get_error_message (tw_workspace_get_dataset_loader (driver->workspace)))
            != NULL);
  g_assert_false (tw_history_is_modified (tw_editor_get_history (tw_workspace_get_editor (driver->workspace))));

  g_assert_true (g_file_set_contents (get_temp_path ("t.csv"), "a,b,label\n1,2.5,x\n3,4,y\n", -1, NULL));
  tw_main_window_open_file (driver->window, get_temp_path ("t.csv"));
  wait_for_data (driver, "t.csv");
  g_assert_nonnull (find_widget ("This does not match the network’s input."));
  click_widget ("Create a Matching Network");
  wait_until_idle (driver);
  expect_tensor (tw_input_sample_get_feed (tw_workspace_get_input_sample (driver->workspace)), "[[[[1], [2.5]]]]");
  g_assert_true (tw_shape_equal (&get_node_value (driver, "output")->shape, &TW_SHAPE (1, 2)));
}

static void
test_downloads (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");
  g_autofree char *directory = g_build_filename (server_directory, "cifar-10", NULL);
  g_autofree char *file = g_build_filename (directory, "cifar-10-binary.tar.gz.stall", NULL);

  click_widget ("Data…");
  click_widget ("MNIST");
  WAIT_FOR (tw_dataset_loader_get_error_message (tw_workspace_get_dataset_loader (driver->workspace)) != NULL);
  g_assert_nonnull (strstr (tw_dataset_loader_get_error_message (tw_workspace_get_dataset_loader (driver->workspace)),
                            "http://127.0.0.1:"));
  g_assert_nonnull (
      strstr (tw_dataset_loader_get_error_message (tw_workspace_get_dataset_loader (driver->workspace)), "404"));

  g_assert_cmpint (g_mkdir_with_parents (directory, 0700), ==, 0);
  g_assert_true (g_file_set_contents (file, "the start", -1, NULL));
  click_widget ("CIFAR-10");
  WAIT_FOR (server_count_requests (server) == 2 && find_widget ("Downloading CIFAR-10…") != NULL);
  click_widget ("Cancel");
  wait_for_data (driver, "MNIST digits");
  g_assert_null (tw_dataset_loader_get_error_message (tw_workspace_get_dataset_loader (driver->workspace)));
  g_assert_null (find_widget ("Downloading CIFAR-10…"));
  g_assert_cmpint (g_unlink (file) + g_rmdir (directory), ==, 0);
}

static void
type_into_action_row (const char *title, const char *text)
{
  GtkWidget *const entry =
      find_widget_of_type (gtk_widget_get_ancestor (find_widget (title), ADW_TYPE_ACTION_ROW), GTK_TYPE_ENTRY);

  click_at (entry, tw_rect_get_center (tw_widget_get_area (entry)));
  press_key ("<Control>a");
  type_text (text);
  press_key ("Return");
}

static void
test_preprocessing (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");
  const TwInputSample *const input = tw_workspace_get_input_sample (driver->workspace);

  click_widget ("Preprocessing");
  WAIT_FOR (find_widget ("Invert") != NULL /* the main window has a "Mean" too */
            && gtk_window_is_active (GTK_WINDOW (gtk_widget_get_root (find_widget ("Invert")))));
  g_assert_false (tw_history_is_modified (tw_editor_get_history (tw_workspace_get_editor (driver->workspace))));
  type_into_action_row ("Mean", "0.5");
  type_into_action_row ("Standard Deviation", "1/4");
  g_assert_cmpfloat (tw_tensor_get_real (tw_input_sample_get_feed (input), 0), ==, -2);
  g_assert_nonnull (find_widget ("28×28×1, from −2 to 2"));
  type_into_action_row ("Standard Deviation", "0");
  type_into_action_row ("Standard Deviation", "0,5");
  g_assert_cmpfloat (tw_tensor_get_real (tw_input_sample_get_feed (input), 0), ==, -2);

  AdwComboRow *const invert = ADW_COMBO_ROW (gtk_widget_get_ancestor (find_widget ("Invert"), ADW_TYPE_COMBO_ROW));
  AdwComboRow *const preset = ADW_COMBO_ROW (gtk_widget_get_ancestor (find_widget ("Preset"), ADW_TYPE_COMBO_ROW));
  adw_combo_row_set_selected (invert, TW_INVERT_ALWAYS);
  g_assert_cmpstr (json_string_value (get_setting (driver, "preprocessing", "invert")), ==, "always");
  adw_combo_row_set_selected (preset, 1);
  g_assert_cmpfloat (tw_tensor_get_real (tw_input_sample_get_feed (input), 0), ==, -1);
  g_assert_cmpuint (adw_combo_row_get_selected (invert), ==, TW_INVERT_NEVER);

  for (int i = 0; i < 4; i++)
    tw_editor_undo (tw_workspace_get_editor (driver->workspace));
  g_assert_false (tw_history_is_modified (tw_editor_get_history (tw_workspace_get_editor (driver->workspace))));
  g_assert_cmpfloat (tw_tensor_get_real (tw_input_sample_get_feed (input), 0), ==, 0);
  g_assert_cmpuint (adw_combo_row_get_selected (invert), ==, TW_INVERT_AUTO);
}

static void
test_reordered_columns (void)
{
  g_autoptr (Driver) driver = driver_open (NULL);
  g_autoptr (GBytes) first = BYTES_OF ("a,b,c,label\n1,2,3,x\n4,5,6,y\n");
  g_autoptr (GBytes) reordered = BYTES_OF ("label,c,a,b\nx,9,7,8\ny,6,4,5\n");

  tw_main_window_open_file (driver->window, write_temp_file ("first.csv", first));
  wait_for_data (driver, "first.csv");
  click_widget ("Create a Matching Network");
  wait_until_idle (driver);
  tw_main_window_open_file (driver->window, write_temp_file ("turned.csv", reordered));
  wait_for_data (driver, "turned.csv");
  expect_tensor (tw_input_sample_get_feed (tw_workspace_get_input_sample (driver->workspace)), "[[[[7], [8], [9]]]]");
}

static void
open_dataset (Driver *driver, const char *name)
{
  tw_main_window_open_file (driver->window, get_temp_path (name));
  wait_for_data (driver, name);
}

static void
expect_class_name (const Driver *driver, int64_t index, const char *expected)
{
  g_autofree char *name =
      tw_document_get_class_name (tw_editor_get_document (tw_workspace_get_editor (driver->workspace)), index);

  g_assert_cmpstr (name, ==, expected);
}

static void
test_label_column_prompt (void)
{
  g_autoptr (Driver) driver = driver_open (NULL);

  tw_main_window_open_file (driver->window, write_passenger_table ("ship.csv"));
  click_widget ("Use as Label");
  wait_for_data (driver, "ship.csv");
  g_assert_null (find_widget ("Use as Label"));
  g_assert_cmpstr (json_string_value (get_setting (driver, "data", "label")), ==, "Survived");

  tw_editor_undo (tw_workspace_get_editor (driver->workspace));
  wait_for_data (driver, "MNIST digits");
  tw_editor_redo (tw_workspace_get_editor (driver->workspace));
  wait_for_data (driver, "ship.csv");
  g_assert_cmpstrv (tw_dataset_loader_get_dataset (tw_workspace_get_dataset_loader (driver->workspace))->class_names,
                    TW_NAMES ("0", "1"));
}

static void
test_class_order (void)
{
  const char *const *const labels = TW_NAMES ("0", "1", "10", "11", "2", "3", "4", "5", "6", "7", "8", "9");
  g_autoptr (Driver) driver = driver_open (write_argmax_model ());

  write_argmax_images ("unclear", labels, false);
  write_argmax_images ("clear", labels, true);
  open_dataset (driver, "unclear");
  expect_class_name (driver, 2, "2");
  click_widget ("0, 1, 10, 11, 2, 3, …");
  WAIT_FOR (find_widget ("0, 1, 10, 11, 2, 3, …") == NULL);
  expect_class_name (driver, 2, "10");

  tw_editor_undo (tw_workspace_get_editor (driver->workspace));
  open_dataset (driver, "clear");
  g_assert_null (find_widget ("0, 1, 10, 11, 2, 3, …"));
  expect_class_name (driver, 2, "10");
}

static void
test_preprocessing_is_inferred_from_data (void)
{
  g_autoptr (Driver) driver = driver_open (write_brightness_model ());

  write_brightness_images ("lamps");
  open_dataset (driver, "lamps");
  g_assert_cmpfloat (
      tw_tensor_get_real (tw_input_sample_get_feed (tw_workspace_get_input_sample (driver->workspace)), 0), ==, 160);
  g_assert_cmpstr (json_string_value (get_setting (driver, "preprocessing", "origin")), ==, "data");
}

static void
set_attribute (Driver *driver, const char *item_name, const char *key, int value)
{
  const TwDocument *const document = tw_editor_get_document (tw_workspace_get_editor (driver->workspace));
  g_autoptr (json_t) json = json_integer (value);
  GError *error = NULL;

  g_assert_true (tw_editor_apply_edit (
      tw_workspace_get_editor (driver->workspace), "Edit", NULL,
      tw_edit_set_attr (document, tw_document_find_item (document, item_name)->id, key, json, &error), &error));
}

static void
test_resolution_tracks_model_input (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");

  write_contrast_images ("stripes");
  open_dataset (driver, "stripes");
  g_assert_cmpint (tw_dataset_loader_get_dataset (tw_workspace_get_dataset_loader (driver->workspace))->shape.dims[0],
                   ==, 256);
  set_attribute (driver, "input", "height", 300);
  wait_for_data (driver, "stripes");
  g_assert_cmpint (tw_dataset_loader_get_dataset (tw_workspace_get_dataset_loader (driver->workspace))->shape.dims[0],
                   ==, 300);
}

static void
test_digits_are_not_default_for_color (void)
{
  g_autoptr (Driver) driver = driver_open (write_contrast_model ());

  g_assert_false (
      tw_feature_map_options_can_compute_statistics (tw_workspace_get_feature_map_options (driver->workspace)));
  press_key ("<Control>t");
  WAIT_FOR (driver->message != NULL && strstr (driver->message, "does not match the bundled digits") != NULL);
  press_key ("<Control><Shift>d");
  WAIT_FOR (find_widget ("No Data") != NULL);
  click_widget ("Bundled Digits");
  WAIT_FOR (find_widget ("No Data") == NULL);
}

static void
test_resized_head_drops_class_names (void)
{
  g_autoptr (Driver) driver = driver_open (NULL);
  g_autoptr (TwModel) model = tw_model_open_example ("lenet", NULL);

  json_array_set_new (json_object_get (model->document->settings, "classes"), 0, json_string ("zero"));
  tw_editor_show_model (tw_workspace_get_editor (driver->workspace), model, NULL);
  set_attribute (driver, "classifier/dense3", "units", 3);
  g_assert_null (
      json_object_get (tw_editor_get_document (tw_workspace_get_editor (driver->workspace))->settings, "classes"));
  tw_editor_undo (tw_workspace_get_editor (driver->workspace));
  expect_class_name (driver, 0, "zero");
  set_attribute (driver, "classifier/dense3", "units", 11);
  expect_class_name (driver, 0, "0");
  set_attribute (driver, "classifier/dense3", "units", 10);
  expect_class_name (driver, 0, "zero");
}

/* Undoing an edit does not revert trained weights, so the split must persist. */
static void
test_split_survives_undo (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");
  TwEvaluatedSplit split = TW_EVALUATED_ALL;

  write_noise_images ("noise", 0, 40);
  tw_dataset_loader_choose_source (tw_workspace_get_dataset_loader (driver->workspace), get_temp_path ("noise"), false);
  wait_for_data (driver, "noise");
  train_until_step (driver, 10);

  g_autoptr (TwDataset) dataset =
      tw_dataset_ref (tw_dataset_loader_get_dataset (tw_workspace_get_dataset_loader (driver->workspace)));
  const int64_t test_count = tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (driver->workspace))
                                 ->training.task->dataset->test.count;
  tw_editor_undo (tw_workspace_get_editor (driver->workspace));
  wait_for_data (driver, "MNIST digits");

  g_autoptr (TwDataset) evaluated = tw_dataset_split_for_evaluation (
      dataset, tw_editor_get_document (tw_workspace_get_editor (driver->workspace)), &split, NULL);
  g_assert_cmpint (split, ==, TW_EVALUATED_TEST);
  g_assert_cmpint (evaluated->test.count, ==, test_count);
}

int
main (int argc, char **argv)
{
  /* Before any thread starts, since it changes the environment. */
  g_autofree char *directory = g_dir_make_tmp (NULL, NULL);
  g_autoptr (Server) mirror = server = server_start (server_directory = directory);

  driver_init (&argc, &argv);
  g_test_add_func ("/data/image-directory", test_image_directory);
  g_test_add_func ("/data/training-on-image-directory-resumes", test_training_on_image_directory_resumes);
  g_test_add_func ("/data/unapproved-data-source", test_unapproved_data_source);
  g_test_add_func ("/data/no-training-on-fallback-dataset", test_no_training_on_fallback_dataset);
  g_test_add_func ("/data/images-without-class-directories", test_images_without_class_directories);
  g_test_add_func ("/data/table", test_table);
  g_test_add_func ("/data/reordered-columns", test_reordered_columns);
  g_test_add_func ("/data/label-column-prompt", test_label_column_prompt);
  g_test_add_func ("/data/class-order", test_class_order);
  g_test_add_func ("/data/preprocessing-is-inferred-from-data", test_preprocessing_is_inferred_from_data);
  g_test_add_func ("/data/resolution-tracks-model-input", test_resolution_tracks_model_input);
  g_test_add_func ("/data/digits-are-not-default-for-color", test_digits_are_not_default_for_color);
  g_test_add_func ("/data/resized-head-drops-class-names", test_resized_head_drops_class_names);
  g_test_add_func ("/data/split-survives-undo", test_split_survives_undo);
  g_test_add_func ("/data/downloads", test_downloads);
  g_test_add_func ("/data/preprocessing", test_preprocessing);

  const int status = g_test_run ();
  g_rmdir (directory);
  return status;
}
