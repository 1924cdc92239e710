/* The resource store: session state that persists across runs (variables, queues, and RNG invocation counts). */
#pragma once

#include "engine/graph/graph.h"

/* How to copy and free state that is more than a tensor, such as a queue. */
typedef struct
{
  void *(*copy) (const void *object);
  void (*free) (void *object);
} TwResourceVTable;

typedef struct
{
  TwTensor *value; /* a variable's, in the memory where it was last changed or used; NULL until it is initialized */
  uint64_t invocations;
  void *object;
  const TwResourceVTable *vtable;
} TwResourceState;

/* Each queue has two wait lists of blocked steps. */
typedef enum
{
  TW_WAIT_ENQUEUE,
  TW_WAIT_DEQUEUE,
} TwWaitQueueKind;

/* A step's entry in a wait list, owned by the run. Wait lists are not part of TwResourceState, so undo does not
 * affect them. */
struct TwQueueWaiter
{
  const TwNode *node;
  const TwNode *queue; /* NULL while it is in no wait list */
  TwWaitQueueKind kind;
  int64_t requested_count; /* the number of elements to enqueue or dequeue */
  int64_t progress;        /* the number enqueued so far */
};

typedef enum
{
  TW_WAIT_CHANGED,
  TW_WAIT_TIMEOUT,
  TW_WAIT_DEADLOCK,
} TwWaitResult;

void tw_resource_state_copy (TwResourceState *to, const TwResourceState *from);
void tw_resource_state_clear (TwResourceState *state);

[[nodiscard]] TwStore *tw_store_new (void);
void tw_store_free (TwStore *store);

void tw_store_lock (TwStore *store);
void tw_store_unlock (TwStore *store);

/* Everything below needs the lock. Ops that read or change state are called with it held. */

/* Zero-initialized on first use. The pointer is valid for the lifetime of store. */
TwResourceState *tw_store_get (TwStore *store, const TwNode *node);

/* The variable's value, borrowed, or an error if it has not been initialized. It may be in a GPU's memory. */
[[nodiscard]] const TwTensor *tw_store_peek (TwStore *store, const TwNode *variable, GError **error);
/* The same in the host's memory. */
[[nodiscard]] const TwTensor *tw_store_read (TwStore *store, const TwNode *variable, GError **error);
/* Creates a host copy of every GPU variable. The device copies remain. */
[[nodiscard]] bool tw_store_read_back (TwStore *store, GError **error);
/* Adds a reference to each value of original to store, which must not be in use yet. */
void tw_store_share_values (TwStore *store, TwStore *original);

/* Returns the change counter, which a blocked run uses to decide whether to retry. */
uint64_t tw_store_get_version (const TwStore *store);
/* Increments the version and wakes all blocked runs. The executor calls this after each state-changing step. */
void tw_store_notify_changed (TwStore *store);

/* Adds delta, +1 or -1, to the count of active runs. */
void tw_store_adjust_run_count (TwStore *store, int delta);
/* Blocks an active run until the store's version differs from version, or until deadline, in monotonic microseconds.
 * If detect_deadlock is true, returns TW_WAIT_DEADLOCK when all active runs are blocked. */
TwWaitResult tw_store_wait (TwStore *store, uint64_t version, int64_t deadline, bool detect_deadlock);

/* Both increment the version. They do nothing if waiter is already added or removed. */
void tw_store_add_waiter (TwStore *store, TwQueueWaiter *waiter, const TwNode *queue, TwWaitQueueKind kind,
                          int64_t requested_count);
void tw_store_remove_waiter (TwStore *store, TwQueueWaiter *waiter);
bool tw_store_has_waiters (const TwStore *store);
/* Returns NULL if the wait list is empty. */
const TwQueueWaiter *tw_store_get_first_waiter (const TwStore *store, const TwNode *queue, TwWaitQueueKind kind);
