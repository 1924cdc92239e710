/* The worker's commands that have a result. Their GTasks have no source object, and their task data is all from the
 * engine, because the worker thread may drop the last reference. */
#include "engine/interactive/worker-private.h"
#include "engine/training/metrics-file.h"

/* execute receives the GTask, whose task data is arguments. */
static void
enqueue_task (TwWorker *worker, TwWorkerCommandFunc execute, gpointer arguments, GDestroyNotify free_arguments,
              GAsyncReadyCallback callback, gpointer user_data)
{
  GTask *task = g_task_new (NULL, NULL, callback, user_data);

  g_task_set_task_data (task, arguments, free_arguments);
  tw_worker_enqueue (worker, execute, task, g_object_unref);
}

static void
record_run (TwSessionController *controller, gpointer task)
{
  g_task_return_pointer (task, tw_session_controller_record_run (controller, g_task_get_task_data (task)),
                         (GDestroyNotify) g_ptr_array_unref);
}

void
tw_worker_record_run_async (TwWorker *worker, GArray *positions, GAsyncReadyCallback callback, gpointer user_data)
{
  enqueue_task (worker, record_run, g_array_ref (positions), (GDestroyNotify) g_array_unref, callback, user_data);
}

GPtrArray *
tw_worker_record_run_finish (GAsyncResult *result)
{
  return g_task_propagate_pointer (G_TASK (result), NULL);
}

typedef struct
{
  TwDocument *document;
  GHashTable *attachments;
  TwVariableSet variable_set;
  char *path; /* NULL unless it is saved */
} ModelArguments;

static ModelArguments *
copy_model_arguments (const TwDocument *document, GHashTable *attachments, TwVariableSet variable_set, const char *path)
{
  const ModelArguments arguments = { tw_document_ref (document), g_hash_table_ref (attachments), variable_set,
                                     g_strdup (path) };

  return g_memdup2 (&arguments, sizeof arguments);
}

static void
free_model_arguments (gpointer data)
{
  ModelArguments *arguments = data;

  tw_document_unref (arguments->document);
  g_hash_table_unref (arguments->attachments);
  g_free (arguments->path);
  g_free (arguments);
}

static TwModel *
build_model (TwSessionController *controller, const ModelArguments *arguments)
{
  TwModel *model = tw_model_new (arguments->document);

  if (arguments->variable_set == TW_VARIABLE_SET_CURRENT)
    tw_training_controller_sync_store (controller->training);
  g_hash_table_unref (model->variables);
  model->variables = tw_variable_store_collect (controller->store, arguments->variable_set);
  g_hash_table_unref (model->attachments);
  model->attachments = tw_metrics_history_attach (
      tw_variable_store_get_metrics (controller->store, arguments->variable_set), arguments->attachments);
  return model;
}

static void
collect_model (TwSessionController *controller, gpointer task)
{
  g_task_return_pointer (task, build_model (controller, g_task_get_task_data (task)), (GDestroyNotify) tw_model_free);
}

void
tw_worker_collect_model_async (TwWorker *worker, const TwDocument *document, GHashTable *attachments,
                               TwVariableSet variable_set, GAsyncReadyCallback callback, gpointer user_data)
{
  enqueue_task (worker, collect_model, copy_model_arguments (document, attachments, variable_set, NULL),
                free_model_arguments, callback, user_data);
}

TwModel *
tw_worker_collect_model_finish (GAsyncResult *result)
{
  return g_task_propagate_pointer (G_TASK (result), NULL);
}

static void
save_model (TwSessionController *controller, gpointer task)
{
  const ModelArguments *const arguments = g_task_get_task_data (task);
  g_autoptr (TwModel) model = build_model (controller, arguments);
  GError *error = NULL;

  if (!tw_model_save (model, arguments->path, &error))
    {
      g_task_return_error (task, error);
      return;
    }

  const TwSaveResult result = { tw_file_get_stamp (arguments->path),
                                tw_variable_store_get_version (controller->store, arguments->variable_set) };
  g_task_return_pointer (task, g_memdup2 (&result, sizeof result), g_free);
}

void
tw_worker_save_model_async (TwWorker *worker, const TwDocument *document, GHashTable *attachments,
                            TwVariableSet variable_set, const char *path, GAsyncReadyCallback callback,
                            gpointer user_data)
{
  enqueue_task (worker, save_model, copy_model_arguments (document, attachments, variable_set, path),
                free_model_arguments, callback, user_data);
}

bool
tw_worker_save_model_finish (GAsyncResult *result, TwSaveResult *save_result, GError **error)
{
  g_autofree TwSaveResult *returned = g_task_propagate_pointer (G_TASK (result), error);

  if (returned != NULL)
    *save_result = *returned;
  return returned != NULL;
}

void
tw_session_state_free (TwSessionState *state)
{
  g_array_unref (state->queues);
  g_hash_table_unref (state->variables);
  tw_lowering_unref (state->lowering);
  g_free (state);
}

static void
capture_state (TwSessionController *controller, gpointer task)
{
  const int max_queue_elements = GPOINTER_TO_INT (g_task_get_task_data (task));

  g_task_return_pointer (task, tw_session_controller_capture_state (controller, max_queue_elements),
                         (GDestroyNotify) tw_session_state_free);
}

void
tw_worker_capture_state_async (TwWorker *worker, int max_queue_elements, GAsyncReadyCallback callback,
                               gpointer user_data)
{
  enqueue_task (worker, capture_state, GINT_TO_POINTER (max_queue_elements), NULL, callback, user_data);
}

TwSessionState *
tw_worker_capture_state_finish (GAsyncResult *result)
{
  return g_task_propagate_pointer (G_TASK (result), NULL);
}

/* The request owns everything that it points to. */
typedef struct
{
  TwRestoreRequest request;
  TwStepLocation location;
} RestoreArguments;

static RestoreArguments *
copy_restore_arguments (const TwRestoreRequest *request)
{
  RestoreArguments *arguments = g_new0 (RestoreArguments, 1);
  TwRestoreRequest *const copy = &arguments->request;

  *copy = *request;
  copy->lowering = request->lowering != NULL ? tw_lowering_ref (request->lowering) : NULL;
  copy->variables = request->variables != NULL ? g_hash_table_ref (request->variables) : NULL;
  copy->queues = request->queues != NULL ? g_hash_table_ref (request->queues) : NULL;
  copy->metrics = request->metrics != NULL ? tw_metrics_history_copy (request->metrics) : NULL;
  copy->run_spec = tw_run_spec_ref (request->run_spec);
  copy->dataset = request->dataset != NULL ? tw_dataset_ref (request->dataset) : NULL;
  if (request->location != NULL)
    {
      arguments->location = *request->location;
      arguments->location.before = g_strdup (request->location->before);
      copy->location = &arguments->location;
    }
  return arguments;
}

static void
free_restore_arguments (gpointer data)
{
  RestoreArguments *arguments = data;
  TwRestoreRequest *const request = &arguments->request;

  if (request->lowering != NULL)
    tw_lowering_unref ((TwLowering *) request->lowering);
  g_clear_pointer (&request->variables, g_hash_table_unref);
  g_clear_pointer (&request->queues, g_hash_table_unref);
  if (request->metrics != NULL)
    tw_metrics_history_free ((TwMetricsHistory *) request->metrics);
  tw_run_spec_unref ((TwRunSpec *) request->run_spec);
  tw_dataset_unref ((TwDataset *) request->dataset);
  g_free ((char *) arguments->location.before);
  g_free (arguments);
}

void
tw_restore_result_free (TwRestoreResult *result)
{
  g_clear_error (&result->variables_error);
  g_ptr_array_unref (result->rejected_queues);
  g_free (result->missing_path);
  g_free (result);
}

static void
restore_state (TwSessionController *controller, gpointer task)
{
  const RestoreArguments *const arguments = g_task_get_task_data (task);

  g_task_return_pointer (task, tw_session_controller_restore_state (controller, &arguments->request),
                         (GDestroyNotify) tw_restore_result_free);
}

void
tw_worker_restore_state_async (TwWorker *worker, const TwRestoreRequest *request, GAsyncReadyCallback callback,
                               gpointer user_data)
{
  enqueue_task (worker, restore_state, copy_restore_arguments (request), free_restore_arguments, callback, user_data);
}

TwRestoreResult *
tw_worker_restore_state_finish (GAsyncResult *result)
{
  return g_task_propagate_pointer (G_TASK (result), NULL);
}
