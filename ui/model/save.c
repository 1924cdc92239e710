/* Saving a workspace's document together with the variables that its session has. */
#include "ui/model/session-proxy-private.h"

#include "engine/core/string-utils.h"

bool
tw_session_proxy_has_unsaved_work (const TwSessionProxy *self)
{
  const TwWeightTracker *const tracker = self->weight_tracker;

  return tw_editor_is_modified (self->editor) || tw_weight_tracker_has_unsaved_old_weights (tracker, self->worker)
         || tw_weight_tracker_has_unsaved_replaced_weights (tracker);
}

/* The worker keeps a copy of the document's variables while the session has those of a lesson scene. */
static TwVariableSet
get_document_variable_set (const TwSessionProxy *self)
{
  return tw_session_proxy_has_saved_variables (self) ? TW_VARIABLE_SET_SAVED : TW_VARIABLE_SET_CURRENT;
}

/* The editor's state when a save was requested. It can change before the save completes. */
typedef struct
{
  TwDocument *document;
  char *path;
  uint64_t generation, variables_version;
  TwSavedWeights *saved_weights; /* NULL unless the file will hold weights */
} SaveRequest;

static void
free_save_request (gpointer data)
{
  SaveRequest *request = data;

  tw_document_unref (request->document);
  g_free (request->path);
  g_clear_pointer (&request->saved_weights, tw_saved_weights_free);
  g_free (request);
}

static void
mark_saved (TwSessionProxy *self, SaveRequest *request, TwSaveResult result)
{
  if (request->saved_weights != NULL)
    tw_weight_tracker_add_file (self->weight_tracker, g_steal_pointer (&request->saved_weights), request->path, result);
  tw_editor_mark_saved (self->editor, request->document, request->variables_version, request->path, result.stamp);
}

static void
on_model_saved (GObject *, GAsyncResult *result, gpointer data)
{
  g_autoptr (GTask) task = data;
  TwSessionProxy *const self = g_task_get_source_object (task);
  SaveRequest *const request = g_task_get_task_data (task);
  const bool is_same_document = tw_editor_get_generation (self->editor) == request->generation;
  g_autoptr (GError) error = NULL;
  TwSaveResult save_result;

  if (is_same_document)
    tw_editor_end_save (self->editor);
  if (!tw_worker_save_model_finish (result, &save_result, &error))
    tw_notifier_report_error (self->notifier, error);
  else if (is_same_document)
    mark_saved (self, request, save_result);
  g_task_return_boolean (task, error == NULL);
}

void
tw_session_proxy_save_async (TwSessionProxy *self, const char *path, GAsyncReadyCallback callback, gpointer data)
{
  TwEditor *const editor = self->editor;
  GTask *task = g_task_new (self, NULL, callback, data);
  const SaveRequest request = {
    .document = tw_document_ref (tw_editor_get_document (editor)),
    .path = g_canonicalize_filename (path, NULL),
    .generation = tw_editor_get_generation (editor),
    .variables_version = tw_editor_get_variables_version (editor),
    .saved_weights = !tw_path_has_extension (path, ".json") ? tw_saved_weights_new (self->weight_tracker) : NULL,
  };

  tw_editor_begin_save (editor);
  g_task_set_task_data (task, g_memdup2 (&request, sizeof request), free_save_request);
  tw_worker_save_model_async (self->worker, tw_editor_get_document (editor), tw_editor_get_attachments (editor),
                              get_document_variable_set (self), request.path, on_model_saved, task);
}

bool
tw_session_proxy_save_finish (GAsyncResult *result)
{
  return g_task_propagate_boolean (G_TASK (result), NULL);
}

static void
on_model_collected (GObject *, GAsyncResult *result, gpointer data)
{
  g_autoptr (GTask) task = data;

  g_task_return_pointer (task, tw_worker_collect_model_finish (result), (GDestroyNotify) tw_model_free);
}

void
tw_session_proxy_collect_model_async (TwSessionProxy *self, GCancellable *cancellable, GAsyncReadyCallback callback,
                                      gpointer data)
{
  tw_worker_collect_model_async (self->worker, tw_editor_get_document (self->editor),
                                 tw_editor_get_attachments (self->editor), get_document_variable_set (self),
                                 on_model_collected, g_task_new (self, cancellable, callback, data));
}

void
tw_session_proxy_collect_current_model_async (TwSessionProxy *self, GAsyncReadyCallback callback, gpointer data)
{
  tw_worker_collect_model_async (self->worker, tw_editor_get_document (self->editor),
                                 tw_editor_get_attachments (self->editor), TW_VARIABLE_SET_CURRENT, on_model_collected,
                                 g_task_new (self, NULL, callback, data));
}

TwModel *
tw_session_proxy_collect_model_finish (GAsyncResult *result)
{
  return g_task_propagate_pointer (G_TASK (result), NULL);
}
