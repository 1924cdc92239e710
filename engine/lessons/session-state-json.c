/* Writing a captured session state into a scene. Hashing the tensors and resizing a dataset can take seconds, so it
 * runs on a thread of its own. */
#include "engine/lessons/serializers.h"
#include "engine/model/lesson-tensors.h"

typedef struct
{
  json_t *scene;
  GHashTable *attachments;
  TwSessionState *state;
  TwDataset *dataset; /* or NULL */
} WriteArguments;

static void
free_arguments (gpointer data)
{
  WriteArguments *arguments = data;

  json_decref (arguments->scene);
  g_hash_table_unref (arguments->attachments);
  tw_session_state_free (arguments->state);
  tw_dataset_unref (arguments->dataset);
  g_free (arguments);
}

bool
tw_lesson_scene_set_key (json_t *scene, const char *key, json_t *value)
{
  g_autoptr (json_t) owned = value;

  if (json_array_size (owned) > 0 || json_object_size (owned) > 0)
    json_object_set (scene, key, owned);
  return owned != NULL;
}

/* "variables" is set even when it is empty: a scene without that key uses the document's variables. */
static void
write_state (GTask *task, gpointer, gpointer data, GCancellable *)
{
  const WriteArguments *const arguments = data;
  const TwSessionState *const state = arguments->state;
  json_t *const scene = arguments->scene;
  GHashTable *const attachments = arguments->attachments;
  GError *error = NULL;

  json_object_set_new (scene, "variables", tw_scene_variables_write (state->variables, attachments, &error));
  if (error == NULL)
    tw_lesson_scene_set_key (scene, "queues", tw_queues_write (state->queues, attachments, &error));
  if (error == NULL && arguments->dataset != NULL)
    tw_lesson_scene_set_key (scene, "data",
                             tw_lesson_data_write (state->lowering, arguments->dataset, attachments, &error));
  if (error != NULL)
    g_task_return_error (task, error);
  else
    g_task_return_boolean (task, TRUE);
}

void
tw_lesson_scene_write_state_async (json_t *scene, GHashTable *attachments, TwSessionState *state,
                                   const TwDataset *dataset, GAsyncReadyCallback callback, gpointer user_data)
{
  g_autoptr (GTask) task = g_task_new (NULL, NULL, callback, user_data);
  const WriteArguments arguments = { json_incref (scene), g_hash_table_ref (attachments), state,
                                     dataset != NULL ? tw_dataset_ref (dataset) : NULL };

  g_task_set_task_data (task, g_memdup2 (&arguments, sizeof arguments), free_arguments);
  g_task_run_in_thread (task, write_state);
}

bool
tw_lesson_scene_write_state_finish (GAsyncResult *result, GError **error)
{
  return g_task_propagate_boolean (G_TASK (result), error);
}
