/* Window tests of saving, opening, their confirmation dialogs, and multiple windows. GTK's file chooser leaks, so
 * the tests start from the selected path. */
#include "engine/core/memory.h"
#include "engine/interop/model-import.h"
#include "tests/support/scratch.h"
#include "tests/ui/driver.h"
#include "ui/files/export-image.h"
#include "ui/files/export-network.h"
#include "ui/files/gallery-tile.h"
#include "ui/files/gallery.h"
#include "ui/files/open.h"
#include "ui/files/save.h"
#include "ui/model/workspace.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define SAVE_PROMPT "Save Changes?"
#define CONFLICT_PROMPT "Overwrite the Changed File?"

static void
set_marker (Driver *driver, int marker)
{
  tw_editor_set_setting (tw_workspace_get_editor (driver->workspace), "Mark", NULL, "mark", json_integer (marker));
}

static json_int_t
get_marker (const TwDocument *document)
{
  return json_integer_value (json_object_get (document->settings, "mark"));
}

static json_int_t
read_marker (const char *path)
{
  g_autoptr (TwModel) model = tw_model_open (path, NULL);

  g_assert_nonnull (model);
  return get_marker (model->document);
}

static void
save_to (Driver *driver, const char *path)
{
  tw_files_save_to (GTK_WINDOW (driver->window), path, NULL);
  WAIT_FOR (g_strcmp0 (tw_editor_get_path (tw_workspace_get_editor (driver->workspace)), path) == 0);
}

static void
respond_to_dialog (const char *heading, const char *button)
{
  WAIT_FOR (find_widget (heading) != NULL
            && gtk_window_is_active (GTK_WINDOW (gtk_widget_get_root (find_widget (heading)))));
  click_widget (button);
  WAIT_FOR (find_widget (heading) == NULL);
}

static void
wait_for_focus (Driver *driver)
{
  WAIT_FOR (gtk_window_is_active (GTK_WINDOW (driver->window)));
}

static char *
read_text (const char *path)
{
  char *text = NULL;

  g_assert_true (g_file_get_contents (path, &text, NULL, NULL));
  return text;
}

static void
zero_bias (TwWorkspace *workspace)
{
  g_autoptr (GHashTable) variables = tw_tensor_table_new ();

  g_hash_table_insert (variables, g_strdup ("conv1/bias"), parse_tensor_literal ("[0, 0, 0, 0, 0, 0]", TW_FLOAT32));
  tw_worker_update_document (tw_session_proxy_get_worker (tw_workspace_get_session_proxy (workspace)),
                             tw_editor_get_lowering (tw_workspace_get_editor (workspace)), variables);
}

static void
test_save_and_reopen (void)
{
  const char *const path = get_temp_path ("my_net.twalk");
  g_autoptr (Driver) driver = driver_open ("lenet");
  g_autoptr (TwTensor) before = tw_tensor_ref (get_node_value (driver, "conv1"));

  /* Changes the variables as training does. The save is queued right after, so it must wait for the change. */
  g_assert_null (tw_editor_get_path (tw_workspace_get_editor (driver->workspace)));
  zero_bias (driver->workspace);
  tw_editor_mark_variables_changed (tw_workspace_get_editor (driver->workspace));
  g_assert_cmpstr (gtk_window_get_title (GTK_WINDOW (driver->window)), ==, "• LeNet");
  save_to (driver, path);
  g_assert_cmpstr (gtk_window_get_title (GTK_WINDOW (driver->window)), ==, "my_net.twalk");

  tw_step_controller_start_run (tw_workspace_get_step_controller (driver->workspace), TW_POSITION_END);
  wait_until_idle (driver);
  g_autoptr (TwTensor) feature_maps = tw_tensor_ref (get_node_value (driver, "conv1"));
  g_autoptr (TwTensor) output = tw_tensor_ref (get_node_value (driver, "output"));
  g_assert_cmpfloat (tw_tensor_get_real (feature_maps, 0), !=, tw_tensor_get_real (before, 0));

  press_key ("<Control>n");
  g_assert_cmpuint (tw_editor_get_document (tw_workspace_get_editor (driver->workspace))->items->len, ==, 0);
  click_widget ("Recent Files");
  g_autofree char *directory = g_path_get_dirname (path);
  g_autofree char *item = g_strconcat ("my_net.twalk — ", strrchr (directory, '/') + 1, NULL);
  click_widget (item);
  WAIT_FOR (g_strcmp0 (tw_editor_get_path (tw_workspace_get_editor (driver->workspace)), path) == 0);
  wait_until_idle (driver);
  expect_close (get_node_value (driver, "conv1"), feature_maps, 0);
  expect_close (get_node_value (driver, "output"), output, 0);

  /* An edit made while the worker writes is not in the file. */
  set_marker (driver, 1);
  tw_files_save (GTK_WINDOW (driver->window), NULL);
  set_marker (driver, 2);
  wait_until_idle (driver);
  g_assert_cmpint (read_marker (path), ==, 1);
  g_assert_true (tw_editor_is_modified (tw_workspace_get_editor (driver->workspace)));
  tw_editor_undo (tw_workspace_get_editor (driver->workspace));
  WAIT_FOR (!tw_editor_is_modified (tw_workspace_get_editor (driver->workspace)));
}

static void
test_save_prompt_responses (void)
{
  const char *const path = get_temp_path ("net.twalk");
  g_autoptr (Driver) driver = driver_open ("linear");
  const TwEditor *const editor = tw_workspace_get_editor (driver->workspace);

  save_to (driver, path);
  set_marker (driver, 1);
  press_key ("<Control>w");
  respond_to_dialog (SAVE_PROMPT, "Cancel");
  g_assert_true (tw_workspace_window_find (tw_workspace_get_editor (driver->workspace)) == GTK_WINDOW (driver->window));
  g_assert_cmpint (get_marker (tw_editor_get_document (editor)), ==, 1);

  tw_main_window_open_file (driver->window, path);
  respond_to_dialog (SAVE_PROMPT, "Discard");
  g_assert_cmpint (get_marker (tw_editor_get_document (editor)), ==, 0);
  g_assert_cmpint (read_marker (path), ==, 0);

  set_marker (driver, 2);
  wait_for_focus (driver);
  press_key ("<Control>n");
  respond_to_dialog (SAVE_PROMPT, "Save");
  WAIT_FOR (tw_editor_get_document (editor)->items->len == 0);
  g_assert_cmpint (read_marker (path), ==, 2);
}

static void
test_failures_lose_no_data (void)
{
  const char *const path = get_temp_path ("net.twalk");
  g_autoptr (GBytes) truncated = BYTES_OF ("{\"nodes\": [");
  g_autoptr (Driver) driver = driver_open ("linear");

  save_to (driver, path);
  set_marker (driver, 1);
  tw_main_window_open_file (driver->window, write_temp_file ("half.json", truncated));
  WAIT_FOR (driver->message != NULL && strstr (driver->message, "half.json") != NULL);
  g_assert_null (find_widget (SAVE_PROMPT));

  g_assert_cmpint (remove (path), ==, 0);
  g_assert_cmpint (g_mkdir_with_parents (path, 0700), ==, 0);
  press_key ("<Control>w");
  respond_to_dialog (SAVE_PROMPT, "Save");
  WAIT_FOR (strstr (driver->message, "net.twalk: This is a directory") != NULL);
  wait_until_idle (driver);
  g_assert_true (tw_workspace_window_find (tw_workspace_get_editor (driver->workspace)) == GTK_WINDOW (driver->window));
  g_assert_true (tw_editor_is_modified (tw_workspace_get_editor (driver->workspace)));
  g_assert_cmpint (get_marker (tw_editor_get_document (tw_workspace_get_editor (driver->workspace))), ==, 1);
}

static void
expect_message (Driver *driver, const char *substring)
{
  WAIT_FOR (driver->message != NULL && strstr (driver->message, substring) != NULL);
  g_clear_pointer (&driver->message, g_free);
}

static void
expect_all_writes_fail (Driver *driver, const char *reason)
{
  press_key ("<Control>s");
  expect_message (driver, reason);
  tw_files_export_image_to (GTK_WINDOW (driver->window), get_temp_path ("net.png"), ".png");
  expect_message (driver, reason);
  tw_files_export_network_to (GTK_WINDOW (driver->window), get_temp_path ("net.onnx"), TW_EXPORT_ONNX);
  expect_message (driver, reason);
}

static void
test_read_only_and_full (void)
{
  const char *const path = get_temp_path ("net.twalk");
  g_autoptr (Driver) driver = driver_open ("lenet");
  struct rlimit original_limit;

  save_to (driver, path);
  set_marker (driver, 1);
  g_assert_cmpint (chmod (get_temp_path (""), 0500), ==, 0);
  expect_all_writes_fail (driver, "its directory is read-only");
  g_assert_cmpint (chmod (get_temp_path (""), 0700), ==, 0);

  /* The size limit admits GTK's recent files list, but not the recovery copy. */
  signal (SIGXFSZ, SIG_IGN);
  getrlimit (RLIMIT_FSIZE, &original_limit);
  setrlimit (RLIMIT_FSIZE, &(struct rlimit) { 16000, original_limit.rlim_max });
  set_marker (driver, 2);
  expect_message (driver, "cannot be protected against a crash");
  expect_all_writes_fail (driver, "the disk is full");
  setrlimit (RLIMIT_FSIZE, &original_limit);

  g_autofree char *files = list_temp_directory ("");
  g_assert_cmpstr (files, ==, "net.twalk");
  g_assert_cmpint (read_marker (path), ==, 0);
  g_assert_true (tw_editor_is_modified (tw_workspace_get_editor (driver->workspace)));
  press_key ("<Control>s");
  WAIT_FOR (!tw_editor_is_modified (tw_workspace_get_editor (driver->workspace)));
  g_assert_cmpint (read_marker (path), ==, 2);
}

static void
test_extensions (void)
{
  g_autoptr (GBytes) other = BYTES_OF ("another file");
  const char *const existing_path = write_temp_file ("v1.2.twalk", other);
  g_autoptr (Driver) driver = driver_open ("lenet");

  tw_files_save_to (GTK_WINDOW (driver->window), get_temp_path ("v1.2"), NULL);
  respond_to_dialog ("Replace the File?", "Cancel");
  wait_until_idle (driver);
  g_autofree char *contents = read_text (existing_path);
  g_assert_cmpstr (contents, ==, "another file");

  /* One dialog leads to the next. */
  set_marker (driver, 1);
  tw_files_save_to (GTK_WINDOW (driver->window), get_temp_path ("v1.2.JSON"), NULL);
  respond_to_dialog ("Keep the Weights?", "Save as .twalk");
  respond_to_dialog ("Replace the File?", "Replace");
  WAIT_FOR (g_strcmp0 (tw_editor_get_path (tw_workspace_get_editor (driver->workspace)), existing_path) == 0);
  g_assert_cmpint (read_marker (existing_path), ==, 1);
  g_assert_false (g_file_test (get_temp_path ("v1.2.JSON"), G_FILE_TEST_EXISTS));

  tw_files_save_to (GTK_WINDOW (driver->window), get_temp_path ("graph.json"), NULL);
  respond_to_dialog ("Keep the Weights?", "Graph Only");
  WAIT_FOR (g_str_has_suffix (tw_editor_get_path (tw_workspace_get_editor (driver->workspace)), "graph.json"));
  g_assert_cmpint (read_marker (get_temp_path ("graph.json")), ==, 1);
}

/* Even if the imported file has the .twalk extension. */
static void
test_import_is_not_overwritten (void)
{
  g_autoptr (GBytes) graphdef = BYTES_OF ("\x0a\x09\x0a\x01n\x12\x04NoOp");
  g_autoptr (Driver) driver = driver_open (write_temp_file ("graph.twalk", graphdef));

  g_assert_null (tw_editor_get_path (tw_workspace_get_editor (driver->workspace)));
}

static void
test_load_warnings (void)
{
  g_autoptr (Driver) driver = driver_open (NULL);
  TwModel *model = tw_model_open_example ("linear", NULL);

  g_ptr_array_add (model->warnings, g_strdup ("<b>W & b"));
  tw_files_open_model (GTK_WINDOW (driver->window), model);
  respond_to_dialog ("<b>W & b", "Close");
}

static void
test_window_opens_at_memory_limit (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");
  const size_t budget = tw_memory_get_budget ();

  tw_memory_set_budget (1);

  g_autoptr (Driver) second = driver_open (NULL);
  tw_memory_set_budget (budget);
  start_opening_model (second->workspace, "lenet");
  WAIT_FOR (tw_editor_get_document (tw_workspace_get_editor (second->workspace))->items->len > 0);
  wait_until_idle (second);
  g_assert_cmpfloat (tw_tensor_get_real (get_node_value (second, "output"), 7), >, 0.9);
}

static void
test_two_windows (void)
{
  g_autoptr (Driver) driver = driver_open ("linear");
  GtkApplication *const application = gtk_window_get_application (GTK_WINDOW (driver->window));

  press_key ("<Control><Shift>n");
  WAIT_FOR (gtk_application_get_active_window (application) != GTK_WINDOW (driver->window)
            && gtk_window_is_active (gtk_application_get_active_window (application)));

  Driver second = { TW_MAIN_WINDOW (gtk_application_get_active_window (application)) };
  second.workspace = tw_main_window_get_workspace (second.window);
  g_object_add_weak_pointer (G_OBJECT (second.workspace), (gpointer *) &second.workspace);
  set_marker (&second, 2);
  g_assert_cmpuint (tw_editor_get_document (tw_workspace_get_editor (second.workspace))->items->len, ==, 0);
  g_assert_false (tw_editor_is_modified (tw_workspace_get_editor (driver->workspace)));

  /* Quit prompts for each window in sequence, and Cancel aborts it. */
  set_marker (driver, 1);
  press_key ("<Control>q");
  respond_to_dialog ("“Untitled” has changes that will be lost unless you save them.", "Discard");
  respond_to_dialog ("“Linear Model” has changes that will be lost unless you save them.", "Cancel");
  WAIT_FOR (second.workspace == NULL);
  g_assert_cmpuint (g_list_length (gtk_application_get_windows (application)), ==, 1);
  g_assert_cmpint (get_marker (tw_editor_get_document (tw_workspace_get_editor (driver->workspace))), ==, 1);
}

static bool
has_feature_maps (const char *title)
{
  const TwGalleryTile *const tile =
      (TwGalleryTile *) gtk_widget_get_ancestor (find_widget (title), TW_TYPE_GALLERY_TILE);

  for (guint i = 0; i < tile->diagram->nodes->len; i++)
    if (tw_diagram_get_node (tile->diagram, i)->heatmap != NULL)
      return true;
  return false;
}

static void
test_gallery (void)
{
  g_autoptr (Driver) driver = driver_open (NULL);

  click_widget ("Examples");
  WAIT_FOR (find_widget ("143,667,240 parameters") != NULL && has_feature_maps ("LeNet")
            && has_feature_maps ("Autoencoder"));
  g_assert_false (has_feature_maps ("VGG-19"));

  GtkWidget *gallery = gtk_widget_get_ancestor (find_widget ("LeNet"), TW_TYPE_GALLERY);
  g_object_add_weak_pointer (G_OBJECT (gallery), (gpointer *) &gallery);
  WAIT_FOR (gtk_window_is_active (GTK_WINDOW (gallery)));
  press_key ("Down");
  press_key ("Down");
  press_key ("Right");
  press_key ("Return");
  WAIT_FOR (gallery == NULL);
  wait_until_idle (driver);
  g_assert_cmpstr (tw_editor_get_document (tw_workspace_get_editor (driver->workspace))->title, ==, "VGG-19");

  /* Its variables are not initialized. */
  const TwSnapshot *const snapshot = tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (driver->workspace));
  const GPtrArray *const weights = snapshot->lowering->weights;
  g_assert_cmpuint (weights->len, ==, 38);
  for (guint i = 0; i < weights->len; i++)
    g_assert_null (tw_snapshot_get_variable (snapshot, weights->pdata[i]));
}

static void
test_export (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");

  /* The image is rendered in the background, from the values at the time of the request. */
  tw_files_export_image_to (GTK_WINDOW (driver->window), get_temp_path ("run"), ".svg");
  g_assert_null (driver->message);
  tw_step_controller_start_run (tw_workspace_get_step_controller (driver->workspace), 0);
  expect_message (driver, "exported as “run.svg”");
  wait_until_idle (driver);
  tw_files_export_image_to (GTK_WINDOW (driver->window), get_temp_path ("restarted.svg"), ".png");
  expect_message (driver, "exported as “restarted.svg”");

  g_autofree char *run = read_text (get_temp_path ("run.svg"));
  g_autofree char *restarted = read_text (get_temp_path ("restarted.svg"));
  g_assert_cmpuint (strlen (run), >, 2 * strlen (restarted));
}

static void
export_and_wait (Driver *driver, const char *name, TwExportFormat format, const char *substring)
{
  g_clear_pointer (&driver->message, g_free);
  tw_files_export_network_to (GTK_WINDOW (driver->window), get_temp_path (name), format);
  WAIT_FOR (driver->message != NULL && strstr (driver->message, substring) != NULL);
}

static void
test_export_network (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");

  export_and_wait (driver, "net", TW_EXPORT_ONNX, "exported as “net.onnx”");
  export_and_wait (driver, "net.py", TW_EXPORT_PYTORCH, "with its weights in “net.weights.safetensors”");

  g_autoptr (TwModel) original = tw_model_open ("lenet", NULL);
  g_autoptr (TwModel) exported = tw_model_open (get_temp_path ("net.onnx"), NULL);
  g_assert_true (tw_tensor_equal (g_hash_table_lookup (original->variables, "conv2/kernel"),
                                  g_hash_table_lookup (exported->variables, "conv2/kernel")));

  get_temp_path ("directory.pb/inside"); /* creates the parent directory */
  export_and_wait (driver, "directory.pb", TW_EXPORT_GRAPHDEF, "directory.pb");
  g_assert_null (strstr (driver->message, "exported"));
}

static void
test_help (void)
{
  g_autoptr (Driver) driver = driver_open (NULL);

  /* Shortcuts must still work after a submenu has been used. */
  click_widget ("Main Menu");
  click_widget ("View");
  click_widget ("Fit to View");
  press_key ("<Control><Shift>question");
  WAIT_FOR (find_widget ("Save As") != NULL);

  GtkWidget *const row = gtk_widget_get_ancestor (find_widget ("Save As"), ADW_TYPE_ACTION_ROW);
  GtkWidget *const shortcut_label = find_widget_of_type (row, GTK_TYPE_SHORTCUT_LABEL);
  g_assert_cmpstr (gtk_shortcut_label_get_accelerator (GTK_SHORTCUT_LABEL (shortcut_label)), ==, "<Shift><Control>s");
  g_assert_nonnull (find_widget ("Fit to View"));
  g_assert_null (find_widget ("About Tensorwalk"));
  gtk_window_destroy (GTK_WINDOW (gtk_widget_get_root (row)));

  gtk_widget_activate_action (GTK_WIDGET (driver->window), "win.about", NULL);
  WAIT_FOR (find_widget (TW_VERSION) != NULL);
}

/* Simulates another window or process. */
static void
write_externally (const char *path, int marker)
{
  g_autoptr (TwModel) model = tw_model_open_example ("linear", NULL);

  json_object_set_new (model->document->settings, "mark", json_integer (marker));
  g_assert_true (tw_model_save (model, path, NULL));
}

static void
test_save_confirms_external_change (void)
{
  const char *const path = get_temp_path ("net.twalk");

  write_externally (path, 1);

  g_autoptr (Driver) driver = driver_open (path);
  set_marker (driver, 2);
  write_externally (path, 3);
  press_key ("<Control>s");
  respond_to_dialog (CONFLICT_PROMPT, "Cancel");
  wait_until_idle (driver);
  g_assert_cmpint (read_marker (path), ==, 3);
  g_assert_null (find_widget ("Reload"));

  g_assert_cmpint (symlink (path, get_temp_path ("link.twalk")), ==, 0);
  tw_files_save_to (GTK_WINDOW (driver->window), get_temp_path ("link.twalk"), NULL);
  respond_to_dialog (CONFLICT_PROMPT, "Overwrite");
  WAIT_FOR (!tw_editor_is_modified (tw_workspace_get_editor (driver->workspace)));
  g_assert_cmpint (read_marker (path), ==, 2);

  /* Neither this window's saves, even overlapping ones, nor a deleted file count as a conflict. */
  for (int marker = 4; marker <= 6; marker++)
    {
      set_marker (driver, marker);
      tw_files_save (GTK_WINDOW (driver->window), NULL);
    }
  WAIT_FOR (!tw_editor_is_modified (tw_workspace_get_editor (driver->workspace)));
  g_assert_cmpint (remove (path), ==, 0);
  set_marker (driver, 7);
  tw_files_save (GTK_WINDOW (driver->window), NULL);
  WAIT_FOR (!tw_editor_is_modified (tw_workspace_get_editor (driver->workspace)));
  g_assert_cmpint (read_marker (path), ==, 7);
  g_assert_null (find_widget ("Reload"));
}

static void
test_reload_is_offered (void)
{
  const char *const path = get_temp_path ("net.twalk");

  write_externally (path, 1);

  g_autoptr (Driver) driver = driver_open (path);
  write_externally (path, 2);
  WAIT_FOR (find_widget ("Another window or program has changed “net.twalk”.") != NULL);
  set_marker (driver, 3);
  WAIT_FOR (find_widget ("Reload") == NULL);
  tw_editor_undo (tw_workspace_get_editor (driver->workspace));
  wait_until_idle (driver);
  click_widget ("Reload");
  WAIT_FOR (get_marker (tw_editor_get_document (tw_workspace_get_editor (driver->workspace))) == 2
            && find_widget ("Reload") == NULL);
  g_assert_false (tw_editor_has_file_changed (tw_workspace_get_editor (driver->workspace)));
}

static void
test_unknown_keys_are_problems (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");
  const char *const message = "The unknown key “training.learning_rate” is ignored. Did you mean “rate”?";

  tw_main_window_show_pane (driver->window, "problems");
  tw_editor_set_setting (tw_workspace_get_editor (driver->workspace), "Edit", NULL, "training",
                         json_pack ("{sf}", "learning_rate", 0.5));
  WAIT_FOR (find_widget (message) != NULL);
  tw_editor_undo (tw_workspace_get_editor (driver->workspace));
  WAIT_FOR (find_widget (message) == NULL);
}

int
main (int argc, char **argv)
{
  enforce_file_permissions ();
  driver_init (&argc, &argv);
  g_test_add_func ("/files/save-and-reopen", test_save_and_reopen);
  g_test_add_func ("/files/save-prompt-responses", test_save_prompt_responses);
  g_test_add_func ("/files/failures-lose-no-data", test_failures_lose_no_data);
  g_test_add_func ("/files/read-only-and-full", test_read_only_and_full);
  g_test_add_func ("/files/extensions", test_extensions);
  g_test_add_func ("/files/import-is-not-overwritten", test_import_is_not_overwritten);
  g_test_add_func ("/files/load-warnings", test_load_warnings);
  g_test_add_func ("/files/window-opens-at-memory-limit", test_window_opens_at_memory_limit);
  g_test_add_func ("/files/two-windows", test_two_windows);
  g_test_add_func ("/files/gallery", test_gallery);
  g_test_add_func ("/files/export", test_export);
  g_test_add_func ("/files/export-network", test_export_network);
  g_test_add_func ("/files/help", test_help);
  g_test_add_func ("/files/save-confirms-external-change", test_save_confirms_external_change);
  g_test_add_func ("/files/reload-is-offered", test_reload_is_offered);
  g_test_add_func ("/files/unknown-keys-are-problems", test_unknown_keys_are_problems);
  return g_test_run ();
}
