/* The resource store: session state that persists across runs. */
#include "engine/resources/resource-store.h"

#include "engine/core/device-transfer.h"

#include <pthread.h>

struct TwStore
{
  pthread_mutex_t lock;
  pthread_cond_t changed_cond;
  uint64_t version;
  int active_run_count;
  int blocked_run_count; /* the runs that are blocked at this version */
  GPtrArray *waiters;    /* all wait lists, in arrival order */
  GHashTable *states;    /* TwNode → TwResourceState */
};

void
tw_resource_state_copy (TwResourceState *to, const TwResourceState *from)
{
  tw_resource_state_clear (to);
  *to = *from;
  if (from->value != NULL)
    to->value = tw_tensor_ref (from->value);
  if (from->object != NULL)
    to->object = from->vtable->copy (from->object);
}

void
tw_resource_state_clear (TwResourceState *state)
{
  tw_tensor_unref (state->value);
  if (state->object != NULL)
    state->vtable->free (state->object);
  *state = (TwResourceState) {};
}

static void
state_free (gpointer state)
{
  tw_resource_state_clear (state);
  g_free (state);
}

TwStore *
tw_store_new (void)
{
  TwStore *store = g_new0 (TwStore, 1);
  pthread_condattr_t monotonic;

  pthread_mutex_init (&store->lock, NULL);
  pthread_condattr_init (&monotonic);
  pthread_condattr_setclock (&monotonic, CLOCK_MONOTONIC);
  pthread_cond_init (&store->changed_cond, &monotonic);
  pthread_condattr_destroy (&monotonic);
  store->waiters = g_ptr_array_new ();
  store->states = g_hash_table_new_full (NULL, NULL, NULL, state_free);
  return store;
}

void
tw_store_free (TwStore *store)
{
  g_hash_table_unref (store->states);
  g_ptr_array_unref (store->waiters);
  pthread_cond_destroy (&store->changed_cond);
  pthread_mutex_destroy (&store->lock);
  g_free (store);
}

void
tw_store_lock (TwStore *store)
{
  pthread_mutex_lock (&store->lock);
}

void
tw_store_unlock (TwStore *store)
{
  pthread_mutex_unlock (&store->lock);
}

TwResourceState *
tw_store_get (TwStore *store, const TwNode *node)
{
  TwResourceState *state = g_hash_table_lookup (store->states, node);

  if (state == NULL)
    {
      state = g_new0 (TwResourceState, 1);
      g_hash_table_insert (store->states, (gpointer) node, state);
    }
  return state;
}

const TwTensor *
tw_store_peek (TwStore *store, const TwNode *variable, GError **error)
{
  const TwTensor *const value = tw_store_get (store, variable)->value;

  if (value == NULL)
    {
      tw_fail (error, TW_ERROR_FAILED_PRECONDITION,
               _ ("The variable %s is uninitialized. Run its initializer before anything that reads it."),
               variable->name);
      tw_error_set_node (error, variable->name);
    }
  return value;
}

const TwTensor *
tw_store_read (TwStore *store, const TwNode *variable, GError **error)
{
  const TwTensor *const value = tw_store_peek (store, variable, error);

  return value != NULL ? tw_tensor_read_back (value, error) : NULL;
}

bool
tw_store_read_back (TwStore *store, GError **error)
{
  GHashTableIter states;
  TwResourceState *state = NULL;

  g_hash_table_iter_init (&states, store->states);
  while (g_hash_table_iter_next (&states, NULL, (gpointer *) &state))
    if (state->value != NULL && tw_tensor_read_back (state->value, error) == NULL)
      return false;
  return true;
}

void
tw_store_share_values (TwStore *store, TwStore *original)
{
  GHashTableIter states;
  const TwNode *node = NULL;
  TwResourceState *state = NULL;

  g_hash_table_iter_init (&states, original->states);
  while (g_hash_table_iter_next (&states, (gpointer *) &node, (gpointer *) &state))
    tw_tensor_replace (&tw_store_get (store, node)->value, state->value);
}

uint64_t
tw_store_get_version (const TwStore *store)
{
  return store->version;
}

void
tw_store_notify_changed (TwStore *store)
{
  store->version++;
  store->blocked_run_count = 0;
  pthread_cond_broadcast (&store->changed_cond);
}

/* Wakes the blocked runs if no other run is active, so that they can detect the deadlock. */
static void
wake_if_all_blocked (TwStore *store)
{
  if (store->blocked_run_count == store->active_run_count)
    pthread_cond_broadcast (&store->changed_cond);
}

void
tw_store_adjust_run_count (TwStore *store, int delta)
{
  store->active_run_count += delta;
  wake_if_all_blocked (store);
}

TwWaitResult
tw_store_wait (TwStore *store, uint64_t version, int64_t deadline, bool detect_deadlock)
{
  const struct timespec until = { deadline / G_USEC_PER_SEC, deadline % G_USEC_PER_SEC * 1000 };
  bool timed_out = false;

  if (store->version != version)
    return TW_WAIT_CHANGED;
  store->blocked_run_count++;
  wake_if_all_blocked (store);
  while (store->version == version)
    {
      if (timed_out || (detect_deadlock && store->blocked_run_count == store->active_run_count))
        {
          store->blocked_run_count--;
          return timed_out ? TW_WAIT_TIMEOUT : TW_WAIT_DEADLOCK;
        }
      timed_out = pthread_cond_timedwait (&store->changed_cond, &store->lock, &until) != 0;
    }
  return TW_WAIT_CHANGED;
}

void
tw_store_add_waiter (TwStore *store, TwQueueWaiter *waiter, const TwNode *queue, TwWaitQueueKind kind,
                     int64_t requested_count)
{
  if (waiter->queue != NULL)
    return;
  waiter->queue = queue;
  waiter->kind = kind;
  waiter->requested_count = requested_count;
  g_ptr_array_add (store->waiters, waiter);
  tw_store_notify_changed (store);
}

void
tw_store_remove_waiter (TwStore *store, TwQueueWaiter *waiter)
{
  if (waiter->queue == NULL)
    return;
  waiter->queue = NULL;
  g_ptr_array_remove (store->waiters, waiter);
  tw_store_notify_changed (store);
}

bool
tw_store_has_waiters (const TwStore *store)
{
  return store->waiters->len > 0;
}

const TwQueueWaiter *
tw_store_get_first_waiter (const TwStore *store, const TwNode *queue, TwWaitQueueKind kind)
{
  for (guint i = 0; i < store->waiters->len; i++)
    {
      const TwQueueWaiter *const waiter = store->waiters->pdata[i];

      if (waiter->queue == queue && waiter->kind == kind)
        return waiter;
    }
  return NULL;
}
