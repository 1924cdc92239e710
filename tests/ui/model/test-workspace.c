/* The model objects without a display: editing, stepping, training, rewinding, saving and lessons. */
#include "tests/support/expect.h"
#include "tests/ui/open-model.h"

#include <glib/gstdio.h>

#define WAIT_UNTIL(condition)                                                                                          \
  for (const int64_t deadline = g_get_monotonic_time () + 2 * G_TIME_SPAN_MINUTE; !(condition);                        \
       iterate_main_context ())                                                                                        \
  g_assert_cmpint (g_get_monotonic_time (), <, deadline)

typedef struct
{
  TwWorkspace *workspace;
  TwEditor *editor;
  TwSessionProxy *session;
  TwViewState *view;
  TwTrainingProxy *training;
  TwLessonPlayer *lesson;
  int error_count;
} Fixture;

static void
iterate_main_context (void)
{
  if (!g_main_context_iteration (NULL, FALSE))
    g_usleep (500);
}

static void
wait_until_idle (const Fixture *fixture)
{
  WAIT_UNTIL (tw_session_proxy_is_settled (fixture->session) && !tw_lesson_player_is_restoring (fixture->lesson)
              && tw_lesson_player_get_pending_capture_count (fixture->lesson) == 0);
}

static void
open_and_wait (const Fixture *fixture, const char *path)
{
  const uint64_t generation = tw_editor_get_generation (fixture->editor);

  start_opening_model (fixture->workspace, path);
  WAIT_UNTIL (tw_editor_get_generation (fixture->editor) > generation);
  wait_until_idle (fixture);
}

static void
count_errors (Fixture *fixture, const char *text, gboolean is_error)
{
  g_test_message ("%s", text);
  fixture->error_count += is_error;
}

static void
count_emissions (int *count)
{
  ++*count;
}

static void
set_up (Fixture *fixture, gconstpointer)
{
  TwWorkspace *workspace = tw_workspace_new (&(TwSessionConfig) { .threads = 1 });

  *fixture = (Fixture) {
    .workspace = workspace,
    .editor = tw_workspace_get_editor (workspace),
    .session = tw_workspace_get_session_proxy (workspace),
    .view = tw_workspace_get_view_state (workspace),
    .training = tw_workspace_get_training_proxy (workspace),
    .lesson = tw_workspace_get_lesson_player (workspace),
  };
  g_signal_connect_swapped (workspace, "message", G_CALLBACK (count_errors), fixture);
  open_and_wait (fixture, "lenet");
}

/* Every object references the editor, so its finalization shows that none has leaked. */
static void
tear_down (Fixture *fixture, gconstpointer)
{
  g_assert_cmpint (fixture->error_count, ==, 0);
  g_object_add_weak_pointer (G_OBJECT (fixture->editor), (gpointer *) &fixture->editor);
  g_object_run_dispose (G_OBJECT (fixture->workspace));
  g_object_unref (fixture->workspace);
  WAIT_UNTIL (fixture->editor == NULL);
  tw_worker_wait_for_all ();
}

static bool
has_item (const Fixture *fixture, const char *name)
{
  return tw_document_find_item (tw_editor_get_document (fixture->editor), name) != NULL;
}

static TwTensor *
ref_kernel (const Fixture *fixture)
{
  const TwSnapshot *const snapshot = tw_session_proxy_get_snapshot (fixture->session);

  return tw_tensor_ref (
      tw_snapshot_get_variable (snapshot, tw_graph_find_node (snapshot->lowering->graph, "conv1/kernel")));
}

static void
train_until_step (const Fixture *fixture, int64_t step)
{
  tw_training_proxy_set_running (fixture->training, true);
  WAIT_UNTIL (tw_session_proxy_get_snapshot (fixture->session) != NULL
              && tw_session_proxy_get_snapshot (fixture->session)->training.step >= step);
  tw_training_proxy_set_running (fixture->training, false);
  wait_until_idle (fixture);
}

static void
test_editing (Fixture *fixture, gconstpointer)
{
  TwDiagramEditor *const diagram_editor = tw_workspace_get_diagram_editor (fixture->workspace);
  int notification_count = 0;

  g_signal_connect_swapped (fixture->editor, "notify::document", G_CALLBACK (count_emissions), &notification_count);
  tw_view_state_select_paths (fixture->view, TW_NAMES ("conv1"));
  g_assert_cmpint (notification_count, ==, 0);
  g_assert_true (tw_diagram_editor_rename_active (diagram_editor, "first", NULL));
  g_assert_cmpint (notification_count, ==, 1);
  g_assert_true (has_item (fixture, "first"));
  g_assert_true (tw_editor_is_modified (fixture->editor));

  tw_editor_undo (fixture->editor);
  g_assert_false (tw_editor_is_modified (fixture->editor));
  g_assert_cmpstr (tw_view_state_get_active_node (fixture->view)->path, ==, "conv1");

  const guint item_count = tw_editor_get_document (fixture->editor)->items->len;
  tw_diagram_editor_paste_text (diagram_editor, tw_diagram_editor_copy_selected (diagram_editor), (TwPoint) {});
  g_assert_cmpuint (tw_editor_get_document (fixture->editor)->items->len, ==, item_count + 1);
  tw_diagram_editor_delete_selected (diagram_editor, false);
  g_assert_cmpuint (tw_editor_get_document (fixture->editor)->items->len, ==, item_count);
  g_signal_handlers_disconnect_by_data (fixture->editor, &notification_count);
}

static void
test_stepping (Fixture *fixture, gconstpointer)
{
  TwStepController *const controller = tw_workspace_get_step_controller (fixture->workspace);

  tw_step_controller_start_run (controller, 0);
  wait_until_idle (fixture);
  tw_step_controller_step (controller);
  wait_until_idle (fixture);

  const int first_position = tw_session_proxy_get_position (fixture->session);
  g_assert_cmpint (first_position, >, 0);
  tw_step_controller_step (controller);
  wait_until_idle (fixture);
  g_assert_cmpint (tw_session_proxy_get_position (fixture->session), >, first_position);
  tw_step_controller_step_back (controller);
  wait_until_idle (fixture);
  g_assert_cmpint (tw_session_proxy_get_position (fixture->session), ==, first_position);
  tw_step_controller_run (controller);
  wait_until_idle (fixture);
  g_assert_cmpint (tw_session_proxy_get_snapshot (fixture->session)->status, ==, TW_RUN_DONE);
}

static void
test_training (Fixture *fixture, gconstpointer)
{
  g_autoptr (TwTensor) initial = ref_kernel (fixture);

  train_until_step (fixture, 3);

  g_autoptr (TwTensor) trained = ref_kernel (fixture);
  g_assert_false (tw_tensor_equal (trained, initial));
  g_assert_true (tw_editor_is_modified (fixture->editor));
  tw_training_proxy_reset_weights (fixture->training);
  wait_until_idle (fixture);
  g_assert_true (tw_training_proxy_has_weight_history (fixture->training));
  tw_training_proxy_rotate_weight_history (fixture->training);
  wait_until_idle (fixture);

  g_autoptr (TwTensor) restored = ref_kernel (fixture);
  g_assert_true (tw_tensor_equal (restored, trained));
}

static void
test_rewinding (Fixture *fixture, gconstpointer)
{
  g_autoptr (TwTensor) initial = ref_kernel (fixture);

  train_until_step (fixture, 3);
  tw_training_proxy_rewind (fixture->training, 0);
  wait_until_idle (fixture);
  g_assert_nonnull (tw_training_proxy_get_replay_snapshot (fixture->training));

  g_autoptr (TwTensor) rewound = ref_kernel (fixture);
  g_assert_true (tw_tensor_equal (rewound, initial));
  tw_training_proxy_set_replaying (fixture->training, false);
  g_assert_cmpint (tw_training_proxy_get_mode (fixture->training), ==, TW_TRAINING_PAUSED);
}

static void
test_saving (Fixture *fixture, gconstpointer)
{
  g_autofree char *directory = g_dir_make_tmp (NULL, NULL);
  g_autofree char *path = g_build_filename (directory, "trained.twalk", NULL);

  train_until_step (fixture, 2);

  g_autoptr (TwTensor) trained = ref_kernel (fixture);
  tw_session_proxy_save_async (fixture->session, path, NULL, NULL);
  WAIT_UNTIL (tw_editor_get_pending_save_count (fixture->editor) == 0);
  g_assert_cmpstr (tw_editor_get_path (fixture->editor), ==, path);
  g_assert_false (tw_session_proxy_has_unsaved_work (fixture->session));
  open_and_wait (fixture, "lenet");
  open_and_wait (fixture, path);

  g_autoptr (TwTensor) loaded = ref_kernel (fixture);
  g_assert_true (tw_tensor_equal (loaded, trained));
  g_assert_cmpint (g_remove (path), ==, 0);
  g_assert_cmpint (g_rmdir (directory), ==, 0);
}

static void
test_lessons (Fixture *fixture, gconstpointer)
{
  TwInputSample *const input = tw_workspace_get_input_sample (fixture->workspace);

  tw_input_sample_show_sample (input, 5);
  tw_view_state_select_paths (fixture->view, TW_NAMES ("conv2"));
  wait_until_idle (fixture);
  tw_lesson_player_add_scene (fixture->lesson, (TwLessonViewState) {});
  wait_until_idle (fixture);
  g_assert_cmpint (tw_lesson_player_get_scene_index (fixture->lesson), ==, 0);

  g_object_set (fixture->lesson, "presenting", TRUE, NULL);
  wait_until_idle (fixture);
  tw_input_sample_show_sample (input, 9);
  tw_view_state_select_paths (fixture->view, TW_NAMES ("relu1"));
  tw_diagram_editor_delete_selected (tw_workspace_get_diagram_editor (fixture->workspace), true);
  g_assert_false (has_item (fixture, "relu1"));

  /* While presenting, showing a scene discards the edits. */
  tw_lesson_player_show_scene (fixture->lesson, 0);
  wait_until_idle (fixture);
  g_assert_true (has_item (fixture, "relu1"));
  g_assert_cmpint (tw_input_sample_get_index (input), ==, 5);
  g_assert_cmpstr (tw_view_state_get_active_node (fixture->view)->path, ==, "conv2");
  g_assert_true (tw_session_proxy_has_saved_variables (fixture->session));
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add ("/workspace/editing", Fixture, NULL, set_up, test_editing, tear_down);
  g_test_add ("/workspace/stepping", Fixture, NULL, set_up, test_stepping, tear_down);
  g_test_add ("/workspace/training", Fixture, NULL, set_up, test_training, tear_down);
  g_test_add ("/workspace/rewinding", Fixture, NULL, set_up, test_rewinding, tear_down);
  g_test_add ("/workspace/saving", Fixture, NULL, set_up, test_saving, tear_down);
  g_test_add ("/workspace/lessons", Fixture, NULL, set_up, test_lessons, tear_down);
  return g_test_run ();
}
