/* Reading and writing the elements of a session's queues outside a run. */
#include "engine/interactive/queue-contents.h"

static bool
is_queue (const TwNode *node)
{
  return node != NULL && node->n_outputs > 0 && node->outputs[0].resource == node
         && node->outputs[0].dtype == TW_RESOURCE;
}

static void
clear_contents (gpointer contents)
{
  tw_queue_view_free (((TwQueueContents *) contents)->view);
}

GArray *
tw_queue_contents_collect (TwSession *session, int max_elements)
{
  TwGraph *const graph = tw_session_get_graph (session);
  GArray *queues = g_array_new (FALSE, FALSE, sizeof (TwQueueContents));

  g_array_set_clear_func (queues, clear_contents);
  for (int id = 0; id < tw_graph_count_nodes (graph); id++)
    {
      const TwNode *const node = tw_graph_get_node (graph, id);

      if (!is_queue (node))
        continue;

      const TwQueueContents contents = { node, tw_queue_view_new (tw_session_get_store (session), node, max_elements) };
      g_array_append_val (queues, contents);
    }
  return queues;
}

static bool
accepts_elements (const TwNode *queue, const TwQueueView *view)
{
  if (!is_queue (queue) || (view->size > 0 && view->n_components != tw_queue_count_components (queue)))
    return false;
  for (guint i = 0; i < view->tensors->len; i++)
    {
      const TwTensor *const tensor = view->tensors->pdata[i];
      const int component = (int) i % view->n_components;
      const TwShape shape = tw_queue_get_component_shape (queue, component);

      if (tensor->dtype != tw_queue_get_component_dtype (queue, component)
          || !tw_shape_merge (&shape, &tensor->shape, NULL))
        return false;
    }
  return true;
}

static void
enqueue_elements (TwStore *store, const TwNode *queue, const TwQueueView *view)
{
  tw_store_lock (store);
  for (int64_t i = 0; i < view->size; i++)
    {
      GPtrArray *element = g_ptr_array_new_with_free_func ((GDestroyNotify) tw_tensor_unref);

      for (int component = 0; component < view->n_components; component++)
        g_ptr_array_add (element, tw_tensor_ref (view->tensors->pdata[i * view->n_components + component]));
      tw_queue_push (store, queue, element);
    }
  if (view->closed)
    tw_queue_close (store, queue);
  tw_store_unlock (store);
}

void
tw_queue_contents_load (TwSession *session, GHashTable *queues, GPtrArray *rejected_names)
{
  GHashTableIter iter;
  gpointer name = NULL;
  gpointer view = NULL;

  g_hash_table_iter_init (&iter, queues);
  while (g_hash_table_iter_next (&iter, &name, &view))
    {
      const TwNode *const queue = tw_graph_find_node (tw_session_get_graph (session), name);

      if (accepts_elements (queue, view))
        enqueue_elements (tw_session_get_store (session), queue, view);
      else
        g_ptr_array_add (rejected_names, g_strdup (name));
    }
}

void
tw_queue_contents_copy (const TwLowering *source_lowering, TwSession *source, const TwLowering *target_lowering,
                        TwSession *target)
{
  for (guint i = 0; i < target_lowering->items->len; i++)
    {
      const TwLoweredItem *const item = tw_lowering_get_nth_item (target_lowering, i);
      const TwLoweredItem *const source_item = tw_lowering_get_item (source_lowering, item->item->id);
      const TwNode *const queue = item->result.node;
      const TwNode *const source_queue = source_item != NULL ? source_item->result.node : NULL;

      if (queue != NULL && source_queue != NULL && queue->op == source_queue->op
          && queue->op->category == TW_CATEGORY_QUEUE && json_equal (queue->attrs, source_queue->attrs))
        tw_resource_state_copy (tw_store_get (tw_session_get_store (target), queue),
                                tw_store_get (tw_session_get_store (source), source_queue));
    }
}
