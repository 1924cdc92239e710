/* The variable store's weight history, which makes resetting the weights reversible. */
#include "engine/interactive/variable-store-private.h"

typedef struct
{
  TwDocument *document; /* the revision whose names key the variables; it maps them to items after any edit */
  GHashTable *variables;
  TwMetricsHistory *metrics;
  TwVariableVersion version;
} WeightHistoryEntry;

/* Takes ownership of variables. */
static WeightHistoryEntry *
create_entry (const TwVariableStore *store, GHashTable *variables, TwVariableVersion version)
{
  const WeightHistoryEntry entry = { tw_document_ref (store->lowering->document), variables,
                                     tw_metrics_history_copy (store->sets[TW_VARIABLE_SET_CURRENT].metrics), version };

  return g_memdup2 (&entry, sizeof entry);
}

static void
free_entry (gpointer data)
{
  WeightHistoryEntry *entry = data;

  tw_document_unref (entry->document);
  g_hash_table_unref (entry->variables);
  g_clear_pointer (&entry->metrics, tw_metrics_history_free);
  g_free (entry);
}

static void
push_entry (TwVariableStore *store, GHashTable *variables, TwVariableVersion version)
{
  g_queue_push_head (&store->history, create_entry (store, variables, version));
  if (store->history.length > TW_MAX_WEIGHT_HISTORY)
    free_entry (g_queue_pop_tail (&store->history));
}

void
tw_variable_store_push_history (TwVariableStore *store, GHashTable *values)
{
  TwVariableSetState *const current = &store->sets[TW_VARIABLE_SET_CURRENT];

  push_entry (store, values, current->version);
  current->version = TW_VERSION_REPRODUCIBLE;
}

void
tw_variable_store_push_checkpoint (TwVariableStore *store, GHashTable *values)
{
  push_entry (store, values, ++store->last_version);
  tw_variable_store_emit_event (store, (TwWorkerEvent) { .kind = TW_WORKER_EVENT_CHECKPOINT_PUSHED });
}

void
tw_variable_store_rotate_history (TwVariableStore *store, GHashTable *values)
{
  TwVariableSetState *const current = &store->sets[TW_VARIABLE_SET_CURRENT];
  WeightHistoryEntry *entry = g_queue_pop_head (&store->history);

  g_queue_push_tail (&store->history, create_entry (store, values, current->version));
  tw_variable_cache_insert (current->cache, entry->document, entry->variables, NULL);
  current->version = entry->version;
  entry->metrics->is_resuming = true;
  tw_variable_store_replace_metrics (store, g_steal_pointer (&entry->metrics));
  free_entry (entry);
}

void
tw_variable_store_clear_history (TwVariableStore *store)
{
  g_queue_clear_full (&store->history, free_entry);
}

TwVariableVersions
tw_variable_store_get_versions (const TwVariableStore *store)
{
  TwVariableVersions versions = { .current = store->sets[TW_VARIABLE_SET_CURRENT].version };

  for (const GList *link = store->history.head; link != NULL; link = link->next)
    versions.history[versions.history_length++] = ((const WeightHistoryEntry *) link->data)->version;
  return versions;
}
