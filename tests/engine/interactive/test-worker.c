/* The worker, through its public commands and without a display. */
#include "engine/interactive/worker.h"
#include "engine/interop/model-import.h"
#include "engine/training/metrics-file.h"
#include "tests/support/documents.h"
#include "tests/support/expect.h"
#include "tests/support/scratch.h"

constexpr guint TIMEOUT_SECONDS = 60;

/* Gradient descent on the example "linear" converges with the first, and diverges with the second. */
static const TwTrainingOptions STABLE_OPTIONS = { .learning_rate = 0.01 };
static const TwTrainingOptions DIVERGING_OPTIONS = { .learning_rate = 1000 };

typedef struct
{
  TwModel *model;
  TwLowering *lowering; /* the latest */
  TwWorker *worker;

  /* From the listener */
  TwSnapshot *snapshot;
  GQueue errors;
  TwMetricsHistory *metrics; /* a replica, built from the events */
  int checkpoint_count;
  GAsyncResult *result;
} Fixture;

static void
on_snapshot (const TwSnapshot *snapshot, gpointer data)
{
  Fixture *const fixture = data;

  g_clear_pointer (&fixture->snapshot, tw_snapshot_unref);
  fixture->snapshot = tw_snapshot_ref (snapshot);
}

static void
on_error (const GError *error, gpointer fixture)
{
  g_queue_push_tail (&((Fixture *) fixture)->errors, g_error_copy (error));
}

static void
on_event (const TwWorkerEvent *event, gpointer data)
{
  Fixture *const fixture = data;

  fixture->checkpoint_count += event->kind == TW_WORKER_EVENT_CHECKPOINT_PUSHED;
  if (event->kind == TW_WORKER_EVENT_METRICS_ADDED)
    tw_metrics_history_add_event (fixture->metrics, &event->training_event);
  if (event->kind == TW_WORKER_EVENT_METRICS_REPLACED)
    {
      tw_metrics_history_free (fixture->metrics);
      fixture->metrics = tw_metrics_history_copy (event->metrics);
    }
}

static void
on_result (GObject *, GAsyncResult *result, gpointer fixture)
{
  ((Fixture *) fixture)->result = g_object_ref (result);
}

static gboolean
on_timeout (gpointer)
{
  g_assert_not_reached ();
  return G_SOURCE_REMOVE;
}

static void
iterate_main_context (void)
{
  const guint timeout_id = g_timeout_add_seconds (TIMEOUT_SECONDS, on_timeout, NULL);

  g_main_context_iteration (NULL, TRUE);
  g_source_remove (timeout_id);
}

/* Waits until all commands have been executed, and neither the traced run nor training is in progress. */
static const TwSnapshot *
wait_until_idle (Fixture *fixture)
{
  while (fixture->snapshot == NULL || fixture->snapshot->serial != tw_worker_get_serial (fixture->worker)
         || fixture->snapshot->is_busy || fixture->snapshot->training.mode == TW_TRAINING_RUNNING)
    iterate_main_context ();
  return fixture->snapshot;
}

static GAsyncResult *
wait_for_result (Fixture *fixture)
{
  while (fixture->result == NULL)
    iterate_main_context ();
  return g_steal_pointer (&fixture->result);
}

static void
lower_document (Fixture *fixture, const TwDocument *document)
{
  g_autoptr (TwLowering) previous = fixture->lowering;

  fixture->lowering = tw_lower (document);
}

static void
open_model (Fixture *fixture, const char *path)
{
  g_clear_pointer (&fixture->model, tw_model_free);
  g_clear_pointer (&fixture->metrics, tw_metrics_history_free);
  fixture->model = tw_model_open (path, NULL);
  fixture->metrics = tw_metrics_history_load (fixture->model->attachments, fixture->model->variables);
  lower_document (fixture, fixture->model->document);
  tw_worker_open_document (fixture->worker, fixture->lowering, fixture->model->variables, fixture->metrics);
}

static void
set_up (Fixture *fixture, gconstpointer example)
{
  fixture->worker = tw_worker_new (&(TwSessionConfig) { .threads = 1 },
                                   &(TwWorkerListener) { on_snapshot, on_error, on_event, fixture });
  open_model (fixture, example);
}

/* Also asserts that the test has consumed every error. */
static void
tear_down (Fixture *fixture, gconstpointer)
{
  tw_worker_flush (fixture->worker);
  g_assert_no_error ((GError *) g_queue_peek_head (&fixture->errors));
  tw_worker_free (fixture->worker);
  tw_worker_wait_for_all ();
  tw_snapshot_unref (fixture->snapshot);
  tw_metrics_history_free (fixture->metrics);
  tw_lowering_unref (fixture->lowering);
  tw_model_free (fixture->model);
}

static void
expect_reported_error (Fixture *fixture, TwErrorCode code, const char *text)
{
  wait_until_idle (fixture);

  GError *error = g_queue_pop_head (&fixture->errors);
  expect_error (&error, code, text);
}

/* Takes ownership of revision. */
static void
update_document (Fixture *fixture, TwDocument *revision)
{
  g_assert_nonnull (revision);
  lower_document (fixture, revision);
  tw_worker_update_document (fixture->worker, fixture->lowering, NULL);
  tw_document_unref (revision);
}

static TwModel *
collect_model (Fixture *fixture, TwVariableSet set)
{
  tw_worker_collect_model_async (fixture->worker, fixture->lowering->document, fixture->model->attachments, set,
                                 on_result, fixture);

  g_autoptr (GAsyncResult) result = wait_for_result (fixture);
  return tw_worker_collect_model_finish (result);
}

static TwRestoreResult *
restore_state (Fixture *fixture, const TwRestoreRequest *request)
{
  tw_worker_restore_state_async (fixture->worker, request, on_result, fixture);

  g_autoptr (GAsyncResult) result = wait_for_result (fixture);
  wait_until_idle (fixture);
  return tw_worker_restore_state_finish (result);
}

static const TwNode *
find_node (const Fixture *fixture, const char *name)
{
  return tw_graph_find_node (fixture->lowering->graph, name);
}

/* Borrowed from the latest snapshot. */
static const TwTensor *
get_variable (Fixture *fixture, const char *name)
{
  return tw_snapshot_get_variable (wait_until_idle (fixture), find_node (fixture, name));
}

static int64_t
get_metrics_end (Fixture *fixture)
{
  wait_until_idle (fixture);
  return tw_metrics_series_get_end (tw_metrics_history_get_current (fixture->metrics));
}

static TwVariableVersions
get_versions (Fixture *fixture)
{
  wait_until_idle (fixture);
  return *tw_worker_get_variable_versions (fixture->worker);
}

static TwRunSpec *
create_run_spec (const Fixture *fixture, const char *fetch_name)
{
  TwRunSpec *run_spec = tw_run_spec_new_for_document (fixture->lowering, NULL, NULL);

  if (fetch_name != NULL)
    {
      g_array_set_size (run_spec->fetches, 0);
      tw_run_spec_add_fetch (run_spec, tw_node_output (find_node (fixture, fetch_name), TW_EFFECT));
    }
  return run_spec;
}

/* An epoch of "linear" is one step. Returns a reference to W. */
static TwTensor *
train_steps (Fixture *fixture, int64_t step_count)
{
  tw_worker_start_training (fixture->worker, &STABLE_OPTIONS, step_count);
  return tw_tensor_ref (get_variable (fixture, "W"));
}

/* Edits */

static bool
has_stored_value (Fixture *fixture, const char *name, const char *stored_name)
{
  const TwTensor *const value = get_variable (fixture, name);

  return value != NULL && tw_tensor_equal (value, g_hash_table_lookup (fixture->model->variables, stored_name));
}

static void
test_rename_keeps_weights (Fixture *fixture, gconstpointer)
{
  update_document (fixture, tw_edit_rename (fixture->model->document, "conv1", "edges", NULL));
  g_assert_true (has_stored_value (fixture, "edges/kernel", "conv1/kernel"));

  g_autoptr (TwModel) model = collect_model (fixture, TW_VARIABLE_SET_CURRENT);
  g_assert_true (g_hash_table_contains (model->variables, "edges/kernel"));
  g_assert_false (g_hash_table_contains (model->variables, "conv1/kernel"));
}

static void
test_shape_restores_weights (Fixture *fixture, gconstpointer)
{
  const TwDocument *const document = fixture->model->document;
  g_autoptr (json_t) filter_count = json_integer (7);

  update_document (fixture,
                   tw_edit_set_attr (document, get_item_id (document, "conv1"), "filters", filter_count, NULL));
  g_assert_false (has_stored_value (fixture, "conv1/kernel", "conv1/kernel"));
  g_assert_true (has_stored_value (fixture, "conv2/bias", "conv2/bias"));

  /* A file must never hold a value that does not match its variable. */
  g_autoptr (TwModel) model = collect_model (fixture, TW_VARIABLE_SET_CURRENT);
  g_assert_false (g_hash_table_contains (model->variables, "conv1/kernel"));

  update_document (fixture, tw_document_ref (document));
  g_assert_true (has_stored_value (fixture, "conv1/kernel", "conv1/kernel"));
}

static void
test_invalid_graph_keeps_weights (Fixture *fixture, gconstpointer)
{
  const TwDocument *const document = fixture->model->document;

  update_document (fixture, tw_edit_disconnect (document, get_item_id (document, "conv2"), 0, NULL));

  g_autoptr (TwModel) model = collect_model (fixture, TW_VARIABLE_SET_CURRENT);
  g_assert_cmpuint (g_hash_table_size (model->variables), ==, g_hash_table_size (fixture->model->variables));
  g_assert_true (g_hash_table_lookup (model->variables, "classifier/dense1/kernel")
                 == g_hash_table_lookup (fixture->model->variables, "classifier/dense1/kernel"));
}

static void
test_ungroup_keeps_weights (Fixture *fixture, gconstpointer)
{
  const TwDocument *const document = fixture->model->document;

  update_document (fixture, tw_edit_ungroup_layer (document, get_item_id (document, "conv2"), NULL));
  g_assert_true (has_stored_value (fixture, "conv2/kernel", "conv2/kernel"));
  update_document (fixture, tw_document_ref (document));
  g_assert_true (has_stored_value (fixture, "conv2/kernel", "conv2/kernel"));
}

/* Runs */

static void
test_seek (Fixture *fixture, gconstpointer)
{
  g_autoptr (TwRunSpec) run_spec = create_run_spec (fixture, NULL);
  const TwOutput prediction = tw_node_output (find_node (fixture, "model"), 0);

  tw_worker_initialize_variables (fixture->worker);
  tw_worker_start_run (fixture->worker, run_spec, TW_POSITION_END, true);
  expect_tensor (tw_snapshot_get_value (wait_until_idle (fixture), prediction), "[0, 0.3, 0.6, 0.9]");
  g_assert_cmpint (fixture->snapshot->position, <, fixture->snapshot->n_steps);
  expect_tensor (get_variable (fixture, "W"), "[0.3]");

  tw_worker_seek_run (fixture->worker, TW_POSITION_END);
  g_assert_cmpint (wait_until_idle (fixture)->status, ==, TW_RUN_DONE);
  g_assert_cmpfloat (*(const float *) get_variable (fixture, "W")->data, <, 0);

  tw_worker_seek_run (fixture->worker, 0);
  expect_tensor (get_variable (fixture, "W"), "[0.3]");
  g_assert_null (tw_snapshot_get_value (fixture->snapshot, prediction));
}

static void
test_record_run (Fixture *fixture, gconstpointer)
{
  g_autoptr (TwRunSpec) run_spec = create_run_spec (fixture, NULL);
  g_autoptr (GArray) positions = g_array_new (FALSE, FALSE, sizeof (int));

  g_array_append_vals (positions, (int[]) { 1, 3 }, 2);
  tw_worker_initialize_variables (fixture->worker);
  tw_worker_start_run (fixture->worker, run_spec, 2, false);
  wait_until_idle (fixture);
  tw_worker_record_run_async (fixture->worker, positions, on_result, fixture);

  g_autoptr (GAsyncResult) result = wait_for_result (fixture);
  g_autoptr (GPtrArray) snapshots = tw_worker_record_run_finish (result);
  g_assert_cmpuint (snapshots->len, ==, 2);
  g_assert_cmpint (((const TwSnapshot *) snapshots->pdata[0])->position, ==, 1);
  g_assert_cmpint (((const TwSnapshot *) snapshots->pdata[1])->position, ==, 3);
  g_assert_cmpint (wait_until_idle (fixture)->position, ==, 2);
}

/* The state is captured as it was before the dequeue, and restoring it makes the same run possible again. */
static void
test_capture_queues (Fixture *fixture, gconstpointer)
{
  g_autoptr (TwRunSpec) dequeue = create_run_spec (fixture, NULL);
  g_autoptr (TwRunSpec) enqueue = create_run_spec (fixture, "enqueue");

  tw_worker_start_run (fixture->worker, dequeue, TW_POSITION_END, false);
  g_assert_cmpint (wait_until_idle (fixture)->status, ==, TW_RUN_BLOCKED);
  tw_worker_start_background_run (fixture->worker, enqueue);
  while (wait_until_idle (fixture)->status != TW_RUN_DONE)
    iterate_main_context ();
  tw_worker_capture_state_async (fixture->worker, 10, on_result, fixture);

  g_autoptr (GAsyncResult) result = wait_for_result (fixture);
  g_autoptr (TwSessionState) state = tw_worker_capture_state_finish (result);
  g_assert_cmpuint (state->queues->len, ==, 1);
  g_assert_cmpint (g_array_index (state->queues, TwQueueContents, 0).view->size, ==, 3);
  g_assert_cmpint (tw_snapshot_get_queue (wait_until_idle (fixture), find_node (fixture, "queue"))->size, ==, 2);

  g_autoptr (GHashTable) queues = g_hash_table_new (g_str_hash, g_str_equal);
  g_hash_table_insert (queues, (char *) "queue", g_array_index (state->queues, TwQueueContents, 0).view);
  g_hash_table_insert (queues, (char *) "digits", g_array_index (state->queues, TwQueueContents, 0).view);

  g_autoptr (TwRestoreResult) restored = restore_state (fixture, &(TwRestoreRequest) {
                                                                     .lowering = fixture->lowering,
                                                                     .variables = state->variables,
                                                                     .queues = queues,
                                                                     .run_spec = dequeue,
                                                                     .location = &(TwStepLocation) { "deleted" },
                                                                 });
  g_assert_cmpuint (restored->rejected_queues->len, ==, 1);
  g_assert_cmpstr (restored->rejected_queues->pdata[0], ==, "digits");
  g_assert_cmpstr (restored->missing_path, ==, "deleted");
  expect_tensor (tw_snapshot_get_value (fixture->snapshot, tw_node_output (find_node (fixture, "dequeue"), 0)), "3");
}

/* Training */

static void
test_replay_step (Fixture *fixture, gconstpointer)
{
  g_autoptr (TwTensor) after_two = train_steps (fixture, 2);
  g_autoptr (TwTensor) after_five = train_steps (fixture, 3);

  g_assert_cmpint (get_metrics_end (fixture), ==, 5);
  g_assert_false (tw_tensor_equal (after_two, after_five));

  tw_worker_replay_step (fixture->worker, &STABLE_OPTIONS, 2, 0, false);
  g_assert_true (tw_tensor_equal (get_variable (fixture, "W"), after_two));
  g_assert_cmpint (fixture->snapshot->training.mode, ==, TW_TRAINING_REPLAYING);

  /* Training on from there branches the metrics, and reproduces the same weights. */
  g_autoptr (TwRunSpec) run_spec = create_run_spec (fixture, NULL);
  tw_worker_start_run (fixture->worker, run_spec, 0, true);

  g_autoptr (TwTensor) repeated = train_steps (fixture, 3);
  g_assert_true (tw_tensor_equal (repeated, after_five));
  g_assert_cmpuint (fixture->metrics->runs->len, ==, 2);
}

static void
test_weight_history (Fixture *fixture, gconstpointer)
{
  g_autoptr (TwTensor) trained = train_steps (fixture, 4);
  const TwVariableVersion trained_version = get_versions (fixture).current;

  g_assert_cmpuint (trained_version, >, TW_VERSION_INITIAL);
  tw_worker_reset_weights (fixture->worker, &STABLE_OPTIONS);
  expect_tensor (get_variable (fixture, "W"), "[0.3]");
  g_assert_cmpint (get_metrics_end (fixture), ==, 0);
  g_assert_cmpuint (get_versions (fixture).current, ==, TW_VERSION_REPRODUCIBLE);
  g_assert_cmpuint (get_versions (fixture).history[0], ==, trained_version);

  /* An entry survives an edit, and its metrics are restored with it. */
  update_document (fixture, tw_edit_rename (fixture->model->document, "W", "slope", NULL));
  tw_worker_rotate_weight_history (fixture->worker, &STABLE_OPTIONS);
  g_assert_true (tw_tensor_equal (get_variable (fixture, "slope"), trained));
  g_assert_cmpint (get_metrics_end (fixture), ==, 4);
  g_assert_cmpuint (fixture->metrics->runs->len, ==, 1);
  g_assert_cmpuint (get_versions (fixture).current, ==, trained_version);

  for (int i = 0; i < TW_MAX_WEIGHT_HISTORY; i++)
    tw_worker_reset_weights (fixture->worker, &STABLE_OPTIONS);
  g_assert_cmpint (get_versions (fixture).history_length, ==, TW_MAX_WEIGHT_HISTORY);
  open_model (fixture, "linear");
  g_assert_cmpint (get_versions (fixture).history_length, ==, 0);
}

static void
test_open_discards_events (Fixture *fixture, gconstpointer)
{
  tw_worker_start_training (fixture->worker, &STABLE_OPTIONS, 1000);
  open_model (fixture, "queue");
  g_assert_cmpuint (get_versions (fixture).current, ==, TW_VERSION_INITIAL);
  g_assert_null (tw_metrics_history_get_current (fixture->metrics));
}

/* Saving and restoring */

static bool
save_model (Fixture *fixture, const char *path, TwSaveResult *save_result, GError **error)
{
  tw_worker_save_model_async (fixture->worker, fixture->lowering->document, fixture->model->attachments,
                              TW_VARIABLE_SET_CURRENT, path, on_result, fixture);

  g_autoptr (GAsyncResult) result = wait_for_result (fixture);
  return tw_worker_save_model_finish (result, save_result, error);
}

static void
test_save_and_resume (Fixture *fixture, gconstpointer)
{
  const char *const path = get_temp_path ("linear.twalk");
  g_autoptr (TwTensor) saved = train_steps (fixture, 3);
  TwSaveResult result;

  g_assert_true (save_model (fixture, path, &result, NULL));
  g_assert_cmpuint (result.version, ==, get_versions (fixture).current);
  g_assert_true (tw_file_stamp_equal (result.stamp, tw_file_get_stamp (path)));

  g_autoptr (TwTensor) expected = train_steps (fixture, 2);
  open_model (fixture, path);
  g_assert_true (tw_tensor_equal (get_variable (fixture, "W"), saved));

  g_autoptr (TwTensor) resumed = train_steps (fixture, 2);
  g_assert_true (tw_tensor_equal (resumed, expected));
  g_assert_cmpint (get_metrics_end (fixture), ==, 5);
  g_assert_cmpuint (fixture->metrics->runs->len, ==, 1);
}

static void
test_saved_variables (Fixture *fixture, gconstpointer)
{
  g_autoptr (TwTensor) trained = train_steps (fixture, 3);
  const TwVariableVersion trained_version = get_versions (fixture).current;
  g_autoptr (GHashTable) variables = tw_tensor_table_new ();

  g_hash_table_insert (variables, g_strdup ("W"), parse_tensor_literal ("[7]", TW_FLOAT32));
  lower_document (fixture, fixture->model->document);

  g_autoptr (TwRunSpec) run_spec = create_run_spec (fixture, NULL);
  g_autoptr (TwRestoreResult) result = restore_state (fixture, &(TwRestoreRequest) { .lowering = fixture->lowering,
                                                                                     .saves_variables = true,
                                                                                     .variables = variables,
                                                                                     .replaces_metrics = true,
                                                                                     .run_spec = run_spec });
  g_assert_no_error (result->variables_error);
  expect_tensor (get_variable (fixture, "W"), "[7]");
  g_assert_null (tw_metrics_history_get_current (fixture->metrics));

  /* Steps create a version only after the restoration has ended. */
  tw_tensor_unref (train_steps (fixture, 1));
  g_assert_cmpuint (get_versions (fixture).current, ==, TW_VERSION_REPRODUCIBLE);
  tw_worker_end_restore (fixture->worker);
  tw_tensor_unref (train_steps (fixture, 1));
  g_assert_cmpuint (get_versions (fixture).current, >, trained_version);

  g_autoptr (TwModel) model = collect_model (fixture, TW_VARIABLE_SET_SAVED);
  g_autoptr (TwMetricsHistory) metrics = tw_metrics_history_load (model->attachments, model->variables);
  g_assert_true (tw_tensor_equal (g_hash_table_lookup (model->variables, "W"), trained));
  g_assert_cmpint (tw_metrics_series_get_end (tw_metrics_history_get_current (metrics)), ==, 3);

  lower_document (fixture, fixture->model->document);
  tw_worker_restore_saved_variables (fixture->worker, fixture->lowering);
  g_assert_true (tw_tensor_equal (get_variable (fixture, "W"), trained));
  g_assert_cmpint (get_metrics_end (fixture), ==, 3);
  g_assert_cmpuint (get_versions (fixture).current, ==, trained_version);
}

/* Errors */

static void
test_run_error (Fixture *fixture, gconstpointer)
{
  g_autoptr (TwRunSpec) run_spec = create_run_spec (fixture, NULL);

  tw_worker_start_run (fixture->worker, run_spec, TW_POSITION_END, false);
  g_assert_error (wait_until_idle (fixture)->error, TW_ERROR, TW_ERROR_FAILED_PRECONDITION);
  g_assert_true (g_queue_is_empty (&fixture->errors));

  tw_worker_start_background_run (fixture->worker, run_spec);
  while (g_queue_is_empty (&fixture->errors))
    iterate_main_context ();
  expect_reported_error (fixture, TW_ERROR_FAILED_PRECONDITION, "W");
}

static void
test_shape_error (Fixture *fixture, gconstpointer)
{
  g_autoptr (GHashTable) variables = tw_tensor_table_new ();
  g_autoptr (TwRunSpec) run_spec = create_run_spec (fixture, NULL);

  g_hash_table_insert (variables, g_strdup ("W"), parse_tensor_literal ("[1, 2]", TW_FLOAT32));
  tw_worker_open_document (fixture->worker, fixture->lowering, variables, NULL);
  expect_reported_error (fixture, TW_ERROR_DATA_LOSS, "stored value of W");

  g_autoptr (TwRestoreResult) result = restore_state (
      fixture, &(TwRestoreRequest) { .lowering = fixture->lowering, .variables = variables, .run_spec = run_spec });
  expect_error (&result->variables_error, TW_ERROR_DATA_LOSS, "stored value of W");
}

static void
test_save_error (Fixture *fixture, gconstpointer)
{
  g_autofree char *path = g_build_filename (get_temp_path (""), "missing", "linear.twalk", NULL);
  g_autoptr (GError) error = NULL;
  TwSaveResult result;

  g_assert_false (save_model (fixture, path, &result, &error));
  g_assert_nonnull (strstr (error->message, "linear.twalk"));
}

static void
test_divergence (Fixture *fixture, gconstpointer)
{
  tw_worker_start_training (fixture->worker, &DIVERGING_OPTIONS, 100);
  expect_reported_error (fixture, TW_ERROR_OUT_OF_RANGE, "The weights were restored to step");

  /* An edit after moving past the start of the divergence keeps the last checkpoint before it. */
  tw_worker_replay_step (fixture->worker, &DIVERGING_OPTIONS, fixture->snapshot->training.step + 2, 0, false);
  wait_until_idle (fixture);
  update_document (fixture, tw_edit_rename (fixture->model->document, "b", "offset", NULL));
  g_assert_cmpint (get_versions (fixture).history_length, ==, 1);
  g_assert_cmpint (fixture->checkpoint_count, ==, 1);
  tw_worker_rotate_weight_history (fixture->worker, &STABLE_OPTIONS);
  expect_tensor (get_variable (fixture, "W"), "[0.3]");
}

int
main (int argc, char **argv)
{
  static const struct
  {
    const char *path, *example;
    void (*run) (Fixture *, gconstpointer);
  } tests[] = {
    { "/worker/edits/rename", "lenet", test_rename_keeps_weights },
    { "/worker/edits/shape", "lenet", test_shape_restores_weights },
    { "/worker/edits/invalid-graph", "lenet", test_invalid_graph_keeps_weights },
    { "/worker/edits/ungroup", "lenet", test_ungroup_keeps_weights },
    { "/worker/runs/seek", "linear", test_seek },
    { "/worker/runs/record", "linear", test_record_run },
    { "/worker/training/replay-step", "linear", test_replay_step },
    { "/worker/training/weight-history", "linear", test_weight_history },
    { "/worker/training/open-discards-events", "linear", test_open_discards_events },
    { "/worker/state/save-and-resume", "linear", test_save_and_resume },
    { "/worker/state/saved-set", "linear", test_saved_variables },
    { "/worker/state/queues", "queue", test_capture_queues },
    { "/worker/errors/run", "linear", test_run_error },
    { "/worker/errors/shape", "linear", test_shape_error },
    { "/worker/errors/save", "linear", test_save_error },
    { "/worker/errors/divergence", "linear", test_divergence },
  };

  g_test_init (&argc, &argv, NULL);
  for (size_t i = 0; i < G_N_ELEMENTS (tests); i++)
    g_test_add (tests[i].path, Fixture, tests[i].example, set_up, tests[i].run, tear_down);
  return g_test_run ();
}
