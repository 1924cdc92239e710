/* Autosave of a window's unsaved changes to a recovery directory.
 *
 * The worker only provides references to its tensors. A dedicated thread writes them, so that a large model blocks
 * neither the window nor its session. That thread runs its jobs in order, so an earlier write can never follow a
 * removal. */
#include "ui/files/autosave.h"

#include "ui/model/workspace.h"
#include "ui/widgets/workspace-window.h"

#define AUTOSAVE_KEY "tw-autosave"
constexpr int POLL_INTERVAL_MS = 1000;
/* After a write, wait this many times its duration. */
constexpr int COOLDOWN_FACTOR = 10;

/* Reference-counted: each pending AutosaveJob holds a reference. */
typedef struct
{
  /* Main thread only. */
  TwWorkspace *workspace; /* NULL once the window has closed */
  GCancellable *collect_cancellable;
  GCancellable *write_cancellable; /* of the last queued write, or NULL */
  guint timeout_id;
  TwDocument *saved_document; /* the revision that is written or queued; NULL if the directory is empty */
  uint64_t saved_variables_version;
  bool needs_retry; /* the last write failed, so it is retried even without changes */
  bool has_reported_error;

  /* Writer thread only. */
  TwRecoveryDirectory *recovery_directory;

  /* Set by the writer thread, read by the main thread. */
  _Atomic int64_t cooldown_end_time;
  _Atomic (GError *) error;
} Autosave;

/* Writes model, or empties the recovery directory if model is NULL. */
typedef struct
{
  Autosave *autosave;
  TwModel *model;
  TwRecoveryLabel label;
  GCancellable *cancellable;
  TwRecoveryDirectory *next_directory; /* replaces the directory after it is emptied; may be NULL */
} AutosaveJob;

static GThreadPool *writer_pool;

static void
autosave_clear (gpointer data)
{
  Autosave *autosave = data;
  g_autoptr (GError) unreported_error = autosave->error;

  tw_recovery_directory_free (autosave->recovery_directory);
}

static void
write_copy (Autosave *autosave, const AutosaveJob *job)
{
  const int64_t start = g_get_monotonic_time ();
  GError *error = NULL;

  if (!tw_recovery_directory_write (autosave->recovery_directory, job->model, &job->label, job->cancellable, &error)
      && !g_cancellable_is_cancelled (job->cancellable))
    error = atomic_exchange (&autosave->error, error);
  g_clear_error (&error);
  autosave->cooldown_end_time = start + (COOLDOWN_FACTOR + 1) * (g_get_monotonic_time () - start);
}

static void
run_job (gpointer data, gpointer)
{
  g_autofree AutosaveJob *job = data;
  Autosave *const autosave = job->autosave;

  if (job->model != NULL)
    write_copy (autosave, job);
  else
    tw_recovery_directory_remove (autosave->recovery_directory);
  if (job->next_directory != NULL)
    {
      tw_recovery_directory_free (autosave->recovery_directory);
      autosave->recovery_directory = job->next_directory;
    }
  g_clear_pointer (&job->model, tw_model_free);
  g_free (job->label.name);
  g_free (job->label.origin);
  g_clear_object (&job->cancellable);
  g_atomic_rc_box_release_full (autosave, autosave_clear);
}

static void
push_job (Autosave *autosave, AutosaveJob job)
{
  if (writer_pool == NULL)
    writer_pool = g_thread_pool_new (run_job, NULL, 1, FALSE, NULL);
  job.autosave = g_atomic_rc_box_acquire (autosave);
  g_thread_pool_push (writer_pool, g_memdup2 (&job, sizeof job), NULL);
}

void
tw_autosave_wait_for_all (void)
{
  if (writer_pool != NULL)
    g_thread_pool_free (g_steal_pointer (&writer_pool), FALSE, TRUE);
}

/* If collect_cancellable was cancelled, model is NULL and autosave may already be freed. */
static void
on_collected (GObject *source, GAsyncResult *result, gpointer data)
{

  TwModel *model = tw_session_proxy_collect_model_finish (result);
  Autosave *const autosave = data;

  if (model == NULL)
    return;

  const TwEditor *const editor = tw_workspace_get_editor (autosave->workspace);
  g_clear_object (&autosave->write_cancellable);
  autosave->write_cancellable = g_steal_pointer (&autosave->collect_cancellable);
  autosave->cooldown_end_time = INT64_MAX;
  push_job (autosave, (AutosaveJob) { .model = model,
                                      .label = { tw_editor_get_name (editor), g_strdup (tw_editor_get_path (editor)),
                                                 tw_editor_get_file_stamp (editor) },
                                      .cancellable = g_object_ref (autosave->write_cancellable) });
}

static void
record_saved_revision (Autosave *autosave)
{
  g_clear_pointer (&autosave->saved_document, tw_document_unref);
  autosave->saved_document = tw_document_ref (tw_editor_get_document (tw_workspace_get_editor (autosave->workspace)));
  autosave->saved_variables_version = tw_editor_get_variables_version (tw_workspace_get_editor (autosave->workspace));
  autosave->needs_retry = false;
}

/* Runs only while there are unsaved changes. Polling is needed because training changes the variables without a
 * signal per step. */
static gboolean
on_timeout (gpointer data)
{
  Autosave *const autosave = data;
  const TwEditor *const editor = tw_workspace_get_editor (autosave->workspace);
  g_autoptr (GError) error = atomic_exchange (&autosave->error, NULL);

  autosave->needs_retry |= error != NULL;
  if (error != NULL && !autosave->has_reported_error)
    {
      g_prefix_error (&error, "%s\n", _ ("Unsaved work cannot be protected against a crash."));
      tw_workspace_report_error (autosave->workspace, error);
      autosave->has_reported_error = true;
    }
  if ((autosave->needs_retry || autosave->saved_document != tw_editor_get_document (editor)
       || autosave->saved_variables_version != tw_editor_get_variables_version (editor))
      && autosave->collect_cancellable == NULL && g_get_monotonic_time () >= autosave->cooldown_end_time)
    {
      record_saved_revision (autosave);
      autosave->collect_cancellable = g_cancellable_new ();
      tw_session_proxy_collect_model_async (tw_workspace_get_session_proxy (autosave->workspace),
                                            autosave->collect_cancellable, on_collected, autosave);
    }
  return G_SOURCE_CONTINUE;
}

static void
discard_copy (Autosave *autosave)
{
  g_clear_handle_id (&autosave->timeout_id, g_source_remove);
  g_cancellable_cancel (autosave->collect_cancellable);
  g_clear_object (&autosave->collect_cancellable);
  g_cancellable_cancel (autosave->write_cancellable);
  g_clear_object (&autosave->write_cancellable);
  if (autosave->saved_document != NULL)
    push_job (autosave, (AutosaveJob) {});
  g_clear_pointer (&autosave->saved_document, tw_document_unref);
}

static void
on_changed (Autosave *autosave, TwChange change)
{
  if (!(change & TW_CHANGE_FILE))
    return;
  if (!tw_editor_is_modified (tw_workspace_get_editor (autosave->workspace)))
    discard_copy (autosave);
  else if (autosave->timeout_id == 0)
    autosave->timeout_id = g_timeout_add (POLL_INTERVAL_MS, on_timeout, autosave);
}

static void
autosave_detach (gpointer data)
{
  Autosave *autosave = data;

  discard_copy (autosave);
  g_signal_handlers_disconnect_by_data (autosave->workspace, autosave);
  g_clear_object (&autosave->workspace);
  g_atomic_rc_box_release_full (autosave, autosave_clear);
}

/* A closed window may not be finalized before the program exits, so detach on unrealize. */
static void
on_unrealize (GObject *window)
{
  g_object_set_data (window, AUTOSAVE_KEY, NULL);
}

void
tw_autosave_install (GtkWindow *window)
{
  Autosave *autosave = g_atomic_rc_box_new0 (Autosave);

  autosave->workspace = g_object_ref (tw_workspace_window_get_workspace (window));
  autosave->recovery_directory = tw_recovery_directory_new ();
  g_signal_connect_swapped (autosave->workspace, "changed", G_CALLBACK (on_changed), autosave);
  g_object_set_data_full (G_OBJECT (window), AUTOSAVE_KEY, autosave, autosave_detach);
  g_signal_connect (window, "unrealize", G_CALLBACK (on_unrealize), NULL);
}

void
tw_autosave_adopt (GtkWindow *window, TwRecoveryDirectory *recovery_directory)
{
  Autosave *const autosave = g_object_get_data (G_OBJECT (window), AUTOSAVE_KEY);

  record_saved_revision (autosave);
  push_job (autosave, (AutosaveJob) { .next_directory = recovery_directory });
}
