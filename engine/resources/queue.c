/* Queue state.
 *
 * In TensorFlow, a blocked DequeueMany removes elements as they arrive, so a batch may exceed the capacity. Here it
 * only reserves them: they no longer count toward the size, but stay in the queue until the batch is complete. A
 * dequeue that is canceled, undone or interrupted by a close therefore has nothing to restore. */
#include "engine/resources/queue.h"

#include "engine/core/tensor-elements.h"

#include <Random123/philox.h>

typedef struct
{
  GSequence *elements; /* in insertion order, or by priority */
  bool closed;
} QueueState;

static bool
has_priorities (const TwNode *queue)
{
  return tw_node_is (queue, "PriorityQueueV2");
}

static bool
is_shuffle_queue (const TwNode *queue)
{
  return tw_node_is (queue, "RandomShuffleQueueV2");
}

int
tw_queue_count_components (const TwNode *queue)
{
  return has_priorities (queue) + tw_attr_length (queue->attrs, "component_types");
}

TwDType
tw_queue_get_component_dtype (const TwNode *queue, int component)
{
  const int declared = component - has_priorities (queue);

  return declared < 0 ? TW_INT64 : tw_attr_dtype_at (queue->attrs, "component_types", declared);
}

TwShape
tw_queue_get_component_shape (const TwNode *queue, int component)
{
  const int declared = component - has_priorities (queue);

  if (declared < 0)
    return TW_SHAPE_SCALAR;
  return tw_attr_length (queue->attrs, "shapes") > 0 ? tw_attr_shape_at (queue->attrs, "shapes", declared)
                                                     : TW_SHAPE_UNKNOWN;
}

static QueueState *
queue_state_new (void)
{
  QueueState *queue_state = g_new0 (QueueState, 1);

  queue_state->elements = g_sequence_new ((GDestroyNotify) g_ptr_array_unref);
  return queue_state;
}

static void
append_reference (gpointer element, gpointer elements)
{
  g_sequence_append (elements, g_ptr_array_ref (element));
}

static void *
queue_state_copy (const void *object)
{
  const QueueState *const queue_state = object;
  QueueState *copy = queue_state_new ();

  g_sequence_foreach (queue_state->elements, append_reference, copy->elements);
  copy->closed = queue_state->closed;
  return copy;
}

static void
queue_state_free (void *queue_state)
{
  g_sequence_free (((QueueState *) queue_state)->elements);
  g_free (queue_state);
}

static QueueState *
get_queue_state (TwStore *store, const TwNode *queue)
{
  static const TwResourceVTable vtable = { queue_state_copy, queue_state_free };
  TwResourceState *const state = tw_store_get (store, queue);

  if (state->object == NULL)
    *state = (TwResourceState) { .object = queue_state_new (), .vtable = &vtable };
  return state->object;
}

bool
tw_queue_is_closed (TwStore *store, const TwNode *queue)
{
  return get_queue_state (store, queue)->closed;
}

void
tw_queue_close (TwStore *store, const TwNode *queue)
{
  get_queue_state (store, queue)->closed = true;
}

int64_t
tw_queue_count_available (TwStore *store, const TwNode *queue)
{
  const QueueState *const queue_state = get_queue_state (store, queue);
  const int64_t min_remaining =
      is_shuffle_queue (queue) && !queue_state->closed ? tw_attr_int (queue->attrs, "min_after_dequeue") : 0;

  return MAX (g_sequence_get_length (queue_state->elements) - min_remaining, 0);
}

int64_t
tw_queue_get_size (TwStore *store, const TwNode *queue)
{
  const TwQueueWaiter *const dequeuer = tw_store_get_first_waiter (store, queue, TW_WAIT_DEQUEUE);
  const int64_t reserved =
      dequeuer != NULL ? MIN (dequeuer->requested_count, tw_queue_count_available (store, queue)) : 0;

  return g_sequence_get_length (get_queue_state (store, queue)->elements) - reserved;
}

bool
tw_queue_has_capacity (TwStore *store, const TwNode *queue)
{
  const int64_t capacity = tw_attr_int (queue->attrs, "capacity");

  return capacity < 0 || tw_queue_get_size (store, queue) < capacity;
}

static int
compare_priorities (gconstpointer a, gconstpointer b, gpointer)
{
  const int64_t x = tw_tensor_get_integer (((const GPtrArray *) a)->pdata[0], 0);
  const int64_t y = tw_tensor_get_integer (((const GPtrArray *) b)->pdata[0], 0);

  return (x > y) - (x < y);
}

void
tw_queue_push (TwStore *store, const TwNode *queue, GPtrArray *element)
{
  GSequence *const elements = get_queue_state (store, queue)->elements;

  if (has_priorities (queue))
    g_sequence_insert_sorted (elements, element, compare_priorities, NULL);
  else
    g_sequence_append (elements, element);
}

/* The RNG counter is part of the queue's state, so Step Back reproduces the same element. */
static uint64_t
generate_random_u64 (TwStore *store, const TwNode *queue, uint64_t session_seed)
{
  philox4x64_key_t key = { { tw_attr_int (queue->attrs, "seed"), tw_attr_int (queue->attrs, "seed2") } };
  const philox4x64_ctr_t counter = { { tw_store_get (store, queue)->invocations++ } };

  if (key.v[0] == 0 && key.v[1] == 0)
    key = (philox4x64_key_t) { { session_seed, g_str_hash (queue->name) } };
  return philox4x64 (counter, key).v[0];
}

GPtrArray *
tw_queue_pop (TwStore *store, const TwNode *queue, uint64_t seed)
{
  GSequence *const elements = get_queue_state (store, queue)->elements;
  const int index = is_shuffle_queue (queue)
                        ? (int) (generate_random_u64 (store, queue, seed) % g_sequence_get_length (elements))
                        : 0;
  GSequenceIter *const iter = g_sequence_get_iter_at_pos (elements, index);
  GPtrArray *element = g_ptr_array_ref (g_sequence_get (iter));

  g_sequence_remove (iter);
  return element;
}

TwQueueView *
tw_queue_view_new (TwStore *store, const TwNode *queue, int max_elements)
{
  TwQueueView *view = g_new (TwQueueView, 1);

  tw_store_lock (store);
  const QueueState *const queue_state = get_queue_state (store, queue);
  *view = (TwQueueView) {
    .size = g_sequence_get_length (queue_state->elements),
    .capacity = tw_attr_int (queue->attrs, "capacity"),
    .closed = queue_state->closed,
    .n_components = tw_queue_count_components (queue),
    .tensors = g_ptr_array_new_with_free_func ((GDestroyNotify) tw_tensor_unref),
  };
  for (int i = 0; i < MIN (view->size, max_elements); i++)
    {
      const GPtrArray *const element = g_sequence_get (g_sequence_get_iter_at_pos (queue_state->elements, i));

      for (guint component = 0; component < element->len; component++)
        g_ptr_array_add (view->tensors, tw_tensor_ref (element->pdata[component]));
    }
  tw_store_unlock (store);
  return view;
}

void
tw_queue_view_free (TwQueueView *view)
{
  g_ptr_array_unref (view->tensors);
  g_free (view);
}

static bool
can_unblock (const TwNode *node, const TwQueueWaiter *waiter)
{
  if (node->n_inputs == 0 || tw_output_get_info (node->inputs[0])->resource != waiter->queue)
    return false;
  if (tw_node_is (node, "QueueCloseV2"))
    return waiter->kind == TW_WAIT_DEQUEUE || tw_attr_bool (node->attrs, "cancel_pending_enqueues");
  return tw_node_has_trait (node, waiter->kind == TW_WAIT_DEQUEUE ? TW_TRAIT_ENQUEUE : TW_TRAIT_DEQUEUE);
}

bool
tw_queue_can_unblock (const TwQueueWaiter *waiter)
{
  TwGraph *const graph = waiter->queue->graph;

  for (int id = waiter->queue->id + 1; id < tw_graph_count_nodes (graph); id++)
    if (can_unblock (tw_graph_get_node (graph, id), waiter))
      return true;
  return false;
}

bool
tw_queue_set_deadlock_error (const TwQueueWaiter *waiter, GError **error)
{
  const char *const node = waiter->node->name;
  const char *const queue = waiter->queue->name;

  if (waiter->kind == TW_WAIT_ENQUEUE)
    tw_fail (error, TW_ERROR_FAILED_PRECONDITION,
             _ ("%s would deadlock: the queue %s is full, and nothing is running that could dequeue from it. "
                "Dequeue first, or raise the queue's capacity."),
             node, queue);
  else if (is_shuffle_queue (waiter->queue) && tw_attr_int (waiter->queue->attrs, "min_after_dequeue") > 0)
    tw_fail (error, TW_ERROR_FAILED_PRECONDITION,
             _ ("%s would deadlock: the queue %s has too few elements beyond its min_after_dequeue, and nothing is "
                "running that could add more. Enqueue more first, or close the queue."),
             node, queue);
  else
    tw_fail (error, TW_ERROR_FAILED_PRECONDITION,
             _ ("%s would deadlock: the queue %s has too few elements, and nothing is running that could add more. "
                "Run an enqueue first."),
             node, queue);
  tw_error_set_node (error, node);
  return false;
}
