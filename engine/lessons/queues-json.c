/* Serializes the queue contents of a lesson scene: for each queue, a list of elements. */
#include "engine/lessons/serializers.h"
#include "engine/model/lesson-tensors.h"

static bool
write_queue (json_t *queues, const TwNode *queue, const TwQueueView *view, GHashTable *attachments, GError **error)
{
  g_autoptr (json_t) elements = json_array ();

  if (view->size > TW_LESSON_MAX_QUEUE_ELEMENTS)
    return tw_fail (error, TW_ERROR_RESOURCE_EXHAUSTED, _ ("%s holds %lld elements, and a scene keeps at most %d."),
                    queue->name, (long long) view->size, TW_LESSON_MAX_QUEUE_ELEMENTS);
  for (guint i = 0; i < view->tensors->len; i++)
    {
      json_t *component = tw_scene_tensor_write (view->tensors->pdata[i], attachments, error);

      if (component == NULL)
        return false;
      if (i % view->n_components == 0)
        json_array_append_new (elements, json_array ());
      json_array_append_new (json_array_get (elements, i / view->n_components), component);
    }
  if (view->size > 0 || view->closed)
    json_object_set_new (queues, queue->name, json_pack ("{sO sb}", "elements", elements, "closed", view->closed));
  return true;
}

json_t *
tw_queues_write (const GArray *queues, GHashTable *attachments, GError **error)
{
  g_autoptr (json_t) json = json_object ();

  for (guint i = 0; i < queues->len; i++)
    {
      const TwQueueContents *const contents = &g_array_index (queues, TwQueueContents, i);

      if (!write_queue (json, contents->queue, contents->view, attachments, error))
        return NULL;
    }
  return g_steal_pointer (&json);
}

static TwQueueView *
read_queue (const json_t *json, GHashTable *attachments, GError **error)
{
  const json_t *const elements = json_object_get (json, "elements");
  g_autoptr (TwQueueView) view = g_new (TwQueueView, 1);

  *view = (TwQueueView) { .size = (int64_t) json_array_size (elements),
                          .closed = json_is_true (json_object_get (json, "closed")),
                          .n_components = (int) json_array_size (json_array_get (elements, 0)),
                          .tensors = g_ptr_array_new_with_free_func ((GDestroyNotify) tw_tensor_unref) };
  bool is_valid = json_is_array (elements) && view->size <= TW_LESSON_MAX_QUEUE_ELEMENTS;
  for (int64_t i = 0; i < view->size; i++)
    is_valid = is_valid && (int) json_array_size (json_array_get (elements, i)) == view->n_components;
  if (!is_valid)
    {
      tw_lesson_fail_key (error, "queues");
      return NULL;
    }

  for (int64_t i = 0; i < view->size * view->n_components; i++)
    {
      const json_t *const element = json_array_get (elements, i / view->n_components);
      TwTensor *component = tw_scene_tensor_read (json_array_get (element, i % view->n_components), attachments, error);

      if (component == NULL)
        return NULL;
      g_ptr_array_add (view->tensors, component);
    }
  return g_steal_pointer (&view);
}

GHashTable *
tw_queues_read (const json_t *json, GHashTable *attachments, GError **error)
{
  g_autoptr (GHashTable) queues =
      g_hash_table_new_full (g_str_hash, g_str_equal, g_free, (GDestroyNotify) tw_queue_view_free);
  const char *name = NULL;
  json_t *value = NULL;

  json_object_foreach ((json_t *) json, name, value)
    {
      TwQueueView *view = read_queue (value, attachments, error);

      if (view == NULL)
        return NULL;
      g_hash_table_insert (queues, g_strdup (name), view);
    }
  return g_steal_pointer (&queues);
}
