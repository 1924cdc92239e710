/* Queue state and queue node attributes. The queue ops are in engine/ops/queue.c. */
#pragma once

#include "engine/resources/resource-store.h"

/* A hard limit regardless of capacity, because per-element overhead is not counted in the memory budget. */
constexpr int TW_MAX_QUEUE_SIZE = 10000000;

/* An element is one tensor for each component. A priority queue has its int64 priority before the declared ones. */
int tw_queue_count_components (const TwNode *queue);
TwDType tw_queue_get_component_dtype (const TwNode *queue, int component);
/* Of unknown rank if the queue declares no shapes. */
TwShape tw_queue_get_component_shape (const TwNode *queue, int component);

/* A snapshot of a queue. It owns references to the tensors, so any thread may retain it. */
typedef struct
{
  int64_t size;
  int64_t capacity; /* -1 for no limit */
  bool closed;
  int n_components;
  GPtrArray *tensors; /* of TwTensor: the components of the element at the front, then those of the next, and so on */
} TwQueueView;

/* Includes at most max_elements from the front. Acquires the store's lock. */
[[nodiscard]] TwQueueView *tw_queue_view_new (TwStore *store, const TwNode *queue, int max_elements);
void tw_queue_view_free (TwQueueView *view);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwQueueView, tw_queue_view_free)

/* Whether running any node of the graph could unblock waiter. */
bool tw_queue_can_unblock (const TwQueueWaiter *waiter);
/* Sets the deadlock error for waiter. Returns false. */
[[nodiscard]] bool tw_queue_set_deadlock_error (const TwQueueWaiter *waiter, GError **error);

/* Everything below needs the store's lock. */

bool tw_queue_is_closed (TwStore *store, const TwNode *queue);
void tw_queue_close (TwStore *store, const TwNode *queue);

/* How many elements a dequeue could take now. */
int64_t tw_queue_count_available (TwStore *store, const TwNode *queue);
/* Excludes the elements that a blocked dequeue has reserved. */
int64_t tw_queue_get_size (TwStore *store, const TwNode *queue);
bool tw_queue_has_capacity (TwStore *store, const TwNode *queue);

/* An element is an array of TwTensor. Both functions transfer ownership of it. seed is the session's seed. */
void tw_queue_push (TwStore *store, const TwNode *queue, GPtrArray *element);
GPtrArray *tw_queue_pop (TwStore *store, const TwNode *queue, uint64_t seed);
