/* Window tests of crash recovery. The program spawns a copy of itself and kills it. */
#include "tests/support/scratch.h"
#include "tests/ui/driver.h"
#include "ui/files/autosave.h"
#include "ui/files/recovery.h"
#include "ui/model/workspace.h"

#include <signal.h>
#include <sys/resource.h>

#define RECOVERY_PROMPT "Recover Unsaved Work?"
#define CHILD_OPTION "--edit-until-killed"
#define NEW_BIAS "[1, 2, 3, 4, 5, 6]"

static const char *program;

static int
count_copies (void)
{
  g_autofree char *root = g_build_filename (g_get_user_state_dir (), "tensorwalk", "recovery", NULL);
  g_autoptr (GDir) directory = g_dir_open (root, 0, NULL);
  const char *name = NULL;
  int count = 0;

  while (directory != NULL && (name = g_dir_read_name (directory)) != NULL)
    {
      g_autofree char *model_path = g_build_filename (root, name, "work.twalk", NULL);

      count += g_file_test (model_path, G_FILE_TEST_EXISTS);
    }
  return count;
}

static void
set_marker (Driver *driver, int marker)
{
  tw_editor_set_setting (tw_workspace_get_editor (driver->workspace), "Mark", NULL, "mark", json_integer (marker));
}

static void
change_bias (TwWorkspace *workspace)
{
  g_autoptr (GHashTable) variables = tw_tensor_table_new ();

  g_hash_table_insert (variables, g_strdup ("conv1/bias"), parse_tensor_literal (NEW_BIAS, TW_FLOAT32));
  tw_worker_update_document (tw_session_proxy_get_worker (tw_workspace_get_session_proxy (workspace)),
                             tw_editor_get_lowering (tw_workspace_get_editor (workspace)), variables);
}

static int
edit_until_killed (const char *path)
{
  g_autoptr (Driver) driver = driver_open (path);

  change_bias (driver->workspace);
  set_marker (driver, 7);
  run_main_loop_for (2 * 60 * 1000);
  return EXIT_FAILURE;
}

static void
respond_to_prompt (const char *button)
{
  WAIT_FOR (find_widget (RECOVERY_PROMPT) != NULL
            && gtk_window_is_active (GTK_WINDOW (gtk_widget_get_root (find_widget (RECOVERY_PROMPT)))));
  click_widget (button);
  WAIT_FOR (find_widget (RECOVERY_PROMPT) == NULL);
}

static guint
count_abandoned (void)
{
  g_autoptr (GPtrArray) directories = tw_recovery_directory_claim_abandoned ();

  return directories->len;
}

static void
test_recovery_after_kill (void)
{
  const char *const path = get_temp_path ("网络 100%.twalk");
  g_autoptr (TwModel) lenet = tw_model_open_example ("lenet", NULL);

  g_assert_true (tw_model_save (lenet, path, NULL));
  g_autoptr (GSubprocess) child = g_subprocess_new (0, NULL, program, CHILD_OPTION, path, NULL);
  WAIT_FOR (count_copies () == 1);
  g_assert_cmpuint (count_abandoned (), ==, 0);
  g_subprocess_force_exit (child);
  g_assert_true (g_subprocess_wait (child, NULL, NULL));

  g_autoptr (Driver) driver = driver_open (NULL);
  const TwEditor *const editor = tw_workspace_get_editor (driver->workspace);
  tw_recovery_show_prompt (GTK_WINDOW (driver->window), true);
  respond_to_prompt ("Later");
  tw_recovery_show_prompt (GTK_WINDOW (driver->window), true);
  respond_to_prompt ("Recover");
  WAIT_FOR (tw_editor_get_document (editor)->items->len > 0);
  wait_until_idle (driver);
  g_assert_cmpstr (tw_editor_get_path (editor), ==, path);
  g_assert_true (tw_editor_is_modified (tw_workspace_get_editor (driver->workspace)));
  g_assert_cmpint (json_integer_value (json_object_get (tw_editor_get_document (editor)->settings, "mark")), ==, 7);
  expect_tensor (
      tw_snapshot_get_variable (tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (driver->workspace)),
                                tw_graph_find_node (tw_editor_get_lowering (editor)->graph, "conv1/bias")),
      NEW_BIAS);
  g_assert_false (tw_editor_has_file_changed (tw_workspace_get_editor (driver->workspace)));

  /* This window owns the recovery copy until the document is saved. */
  tw_autosave_wait_for_all ();
  g_assert_cmpint (count_copies (), ==, 1);
  g_assert_cmpuint (count_abandoned (), ==, 0);
  press_key ("<Control>s");
  WAIT_FOR (count_copies () == 0);
}

static void
test_copy_tracks_modified_state (void)
{
  Driver *driver = driver_open ("linear");

  set_marker (driver, 1);
  WAIT_FOR (count_copies () == 1);
  tw_editor_undo (tw_workspace_get_editor (driver->workspace));
  WAIT_FOR (count_copies () == 0);
  tw_editor_mark_variables_changed (tw_workspace_get_editor (driver->workspace));
  WAIT_FOR (count_copies () == 1);
  driver_close (driver);
  tw_autosave_wait_for_all ();
  g_assert_cmpint (count_copies (), ==, 0);
}

static void
test_copy_is_retried_after_disk_full (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");
  struct rlimit original_limit;

  signal (SIGXFSZ, SIG_IGN);
  getrlimit (RLIMIT_FSIZE, &original_limit);
  setrlimit (RLIMIT_FSIZE, &(struct rlimit) { 16000, original_limit.rlim_max });
  set_marker (driver, 1);
  WAIT_FOR (driver->message != NULL && strstr (driver->message, "the disk is full") != NULL);
  g_assert_cmpint (count_copies (), ==, 0);
  setrlimit (RLIMIT_FSIZE, &original_limit);
  WAIT_FOR (count_copies () == 1);
  tw_editor_undo (tw_workspace_get_editor (driver->workspace));
  WAIT_FOR (count_copies () == 0);
}

static void
test_corrupt_copy (void)
{
  g_autoptr (Driver) driver = driver_open (NULL);
  g_autoptr (TwModel) model = tw_model_open_example ("linear", NULL);
  TwRecoveryDirectory *recovery_directory = tw_recovery_directory_new ();
  g_autofree char *model_path = tw_recovery_directory_get_model_path (recovery_directory);

  g_assert_true (tw_recovery_directory_write (recovery_directory, model,
                                              &(TwRecoveryLabel) { .name = (char *) "<i>mine" }, NULL, NULL));
  g_assert_true (g_file_set_contents (model_path, "PK\3\4", -1, NULL));
  tw_recovery_directory_free (recovery_directory);

  tw_recovery_show_prompt (GTK_WINDOW (driver->window), true);
  respond_to_prompt ("Recover");
  WAIT_FOR (driver->message != NULL && strstr (driver->message, model_path) != NULL);
  g_assert_cmpint (count_copies (), ==, 1);
  tw_recovery_show_prompt (GTK_WINDOW (driver->window), true);
  respond_to_prompt ("Discard");
  g_assert_cmpint (count_copies (), ==, 0);
}

static void
on_model_collected (GObject *, GAsyncResult *result, gpointer model)
{
  *(TwModel **) model = tw_session_proxy_collect_model_finish (result);
}

/* Returns the stamp of work.twalk. */
static TwFileStamp
write_recovery_copy (Driver *driver, TwRecoveryDirectory *recovery_directory, const TwRecoveryLabel *label)
{
  g_autofree char *path = tw_recovery_directory_get_model_path (recovery_directory);
  g_autoptr (TwModel) model = NULL;

  wait_until_idle (driver);
  tw_session_proxy_collect_model_async (tw_workspace_get_session_proxy (driver->workspace), NULL, on_model_collected,
                                        &model);
  WAIT_FOR (model != NULL);
  g_assert_true (tw_recovery_directory_write (recovery_directory, model, label, NULL, NULL));
  return tw_file_get_stamp (path);
}

static void
test_unchanged_weights_are_written_once (void)
{
  const char *const origin = get_temp_path ("net.twalk");
  g_autoptr (TwModel) lenet = tw_model_open_example ("lenet", NULL);
  Driver *editing = driver_open ("lenet");
  TwRecoveryDirectory *recovery_directory = tw_recovery_directory_new ();
  const TwRecoveryLabel label = { (char *) "net.twalk", (char *) origin };

  set_marker (editing, 1);
  const TwFileStamp first_stamp = write_recovery_copy (editing, recovery_directory, &label);
  set_marker (editing, 2);
  g_assert_true (tw_file_stamp_equal (write_recovery_copy (editing, recovery_directory, &label), first_stamp));

  change_bias (editing->workspace);
  const TwFileStamp second_stamp = write_recovery_copy (editing, recovery_directory, &label);
  g_assert_false (tw_file_stamp_equal (second_stamp, first_stamp));

  TwDocument *moved = tw_document_copy (tw_editor_get_document (tw_workspace_get_editor (editing->workspace)));
  tw_document_edit_item (moved, tw_document_find_item (moved, "conv1")->id)->position = (TwPosition) { true, 12, 345 };
  tw_editor_apply_edit (tw_workspace_get_editor (editing->workspace), "Move", NULL, moved, NULL);
  g_assert_true (tw_file_stamp_equal (write_recovery_copy (editing, recovery_directory, &label), second_stamp));
  driver_close (editing);
  tw_autosave_wait_for_all ();
  tw_recovery_directory_free (recovery_directory);
  g_assert_true (tw_model_save (lenet, origin, NULL)); /* after the crash */

  Driver *driver = driver_open (NULL);
  const TwEditor *const editor = tw_workspace_get_editor (driver->workspace);
  tw_recovery_show_prompt (GTK_WINDOW (driver->window), true);
  respond_to_prompt ("Recover");
  WAIT_FOR (tw_editor_get_document (editor)->items->len > 0);
  wait_until_idle (driver);
  g_assert_cmpfloat (tw_document_find_item (tw_editor_get_document (editor), "conv1")->position.y, ==, 345);
  expect_tensor (
      tw_snapshot_get_variable (tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (driver->workspace)),
                                tw_graph_find_node (tw_editor_get_lowering (editor)->graph, "conv1/bias")),
      NEW_BIAS);
  g_assert_cmpuint (g_hash_table_size (tw_editor_get_attachments (editor)), ==, 0);
  g_assert_true (tw_editor_has_file_changed (tw_workspace_get_editor (driver->workspace)));
  driver_close (driver);
  tw_autosave_wait_for_all ();
  g_assert_cmpint (count_copies (), ==, 0);
}

/* The linker sends the autosave's calls here. */
bool wrap_save (const TwModel *model, const char *path, GCancellable *cancellable,
                GError **error) __asm__ ("__wrap_tw_model_save_cancellable");
bool real_save (const TwModel *model, const char *path, GCancellable *cancellable,
                GError **error) __asm__ ("__real_tw_model_save_cancellable");

static _Atomic bool should_block_save, is_save_blocked;

bool
wrap_save (const TwModel *model, const char *path, GCancellable *cancellable, GError **error)
{
  const int64_t deadline = g_get_monotonic_time () + G_TIME_SPAN_MINUTE;

  for (is_save_blocked = should_block_save; is_save_blocked; g_usleep (1000))
    {
      g_assert_cmpint (g_get_monotonic_time (), <, deadline);
      is_save_blocked = !g_cancellable_is_cancelled (cancellable);
    }
  return real_save (model, path, cancellable, error);
}

static void
test_closing_cancels_the_write (void)
{
  Driver *driver = driver_open ("linear");

  should_block_save = true;
  set_marker (driver, 1);
  WAIT_FOR (is_save_blocked);
  should_block_save = false;
  driver_close (driver);
  tw_autosave_wait_for_all ();
  g_assert_cmpint (count_copies (), ==, 0);
}

int
main (int argc, char **argv)
{
  program = argv[0];
  driver_init (&argc, &argv);
  if (argc == 3 && g_str_equal (argv[1], CHILD_OPTION))
    return edit_until_killed (argv[2]);

  g_test_add_func ("/recovery/recovery-after-kill", test_recovery_after_kill);
  g_test_add_func ("/recovery/copy-tracks-modified-state", test_copy_tracks_modified_state);
  g_test_add_func ("/recovery/copy-is-retried-after-disk-full", test_copy_is_retried_after_disk_full);
  g_test_add_func ("/recovery/corrupt-copy", test_corrupt_copy);
  g_test_add_func ("/recovery/unchanged-weights-are-written-once", test_unchanged_weights_are_written_once);
  g_test_add_func ("/recovery/closing-cancels-the-write", test_closing_cancels_the_write);
  return g_test_run ();
}
