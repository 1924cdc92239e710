/* The variable store's session, its current and saved sets, and their metrics. */
#include "engine/interactive/variable-store-private.h"
#include "engine/lowering/variable-io.h"

static void
clear_event (gpointer event)
{
  g_clear_pointer (&((TwWorkerEvent *) event)->metrics, tw_metrics_history_free);
}

static GArray *
create_event_array (void)
{
  GArray *events = g_array_new (FALSE, FALSE, sizeof (TwWorkerEvent));

  g_array_set_clear_func (events, clear_event);
  return events;
}

TwVariableStore *
tw_variable_store_new (const TwSessionConfig *config)
{
  const TwVariableStore store = { .config = config, .events = create_event_array () };

  return g_memdup2 (&store, sizeof store);
}

static void
clear_set (TwVariableSetState *set)
{
  g_clear_pointer (&set->cache, tw_variable_cache_free);
  g_clear_pointer (&set->metrics, tw_metrics_history_free);
  set->version = TW_VERSION_REPRODUCIBLE;
}

static void
clear_values (TwVariableStore *store)
{
  clear_set (&store->sets[TW_VARIABLE_SET_CURRENT]);
  clear_set (&store->sets[TW_VARIABLE_SET_SAVED]);
  tw_variable_store_clear_history (store);
}

void
tw_variable_store_free (TwVariableStore *store)
{
  clear_values (store);
  g_clear_pointer (&store->session, tw_session_unref);
  g_clear_pointer (&store->lowering, tw_lowering_unref);
  g_array_unref (store->events);
  g_free (store);
}

const TwLowering *
tw_variable_store_get_lowering (const TwVariableStore *store)
{
  return store->lowering;
}

TwSession *
tw_variable_store_get_session (const TwVariableStore *store)
{
  return store->session;
}

void
tw_variable_store_sync (TwVariableStore *store)
{
  g_autoptr (GHashTable) values = tw_weights_collect (store->session);

  tw_variable_cache_insert (store->sets[TW_VARIABLE_SET_CURRENT].cache, store->lowering->document, values, NULL);
}

GHashTable *
tw_variable_store_collect (const TwVariableStore *store, TwVariableSet set)
{
  return tw_variable_cache_collect (store->sets[set].cache, store->lowering->document, store->lowering->graph);
}

const TwMetricsHistory *
tw_variable_store_get_metrics (const TwVariableStore *store, TwVariableSet set)
{
  return store->sets[set].metrics;
}

TwVariableVersion
tw_variable_store_get_version (const TwVariableStore *store, TwVariableSet set)
{
  return store->sets[set].version;
}

void
tw_variable_store_emit_event (TwVariableStore *store, TwWorkerEvent event)
{
  g_array_append_val (store->events, event);
}

GArray *
tw_variable_store_steal_events (TwVariableStore *store)
{
  GArray *events = store->events;

  store->events = create_event_array ();
  return events;
}

/* Opens a session with the values of the current set. */
static void
open_session (TwVariableStore *store, const TwLowering *lowering)
{
  g_autoptr (TwLowering) previous = store->lowering; /* which may be the same */

  g_clear_pointer (&store->session, tw_session_unref);
  store->lowering = tw_lowering_ref (lowering);
  store->session = tw_session_new_with_config (lowering->graph, store->config, NULL);
  g_assert (store->session != NULL); /* the caller has validated the device name */
  tw_variable_cache_restore (store->sets[TW_VARIABLE_SET_CURRENT].cache, lowering->document, store->session);
}

static void
load_values (TwVariableStore *store, const TwLowering *lowering, GHashTable *variables, GError **error)
{
  TwVariableSetState *const current = &store->sets[TW_VARIABLE_SET_CURRENT];

  g_clear_pointer (&current->cache, tw_variable_cache_free);
  current->cache = tw_variable_cache_new ();
  tw_variable_cache_insert (current->cache, lowering->document, variables, NULL);
  open_session (store, lowering);
  (void) tw_weights_load (store->session, variables, error);
}

static TwMetricsHistory *
copy_optional_metrics (const TwMetricsHistory *metrics)
{
  return metrics != NULL ? tw_metrics_history_copy (metrics) : tw_metrics_history_new ();
}

void
tw_variable_store_open_document (TwVariableStore *store, const TwLowering *lowering, GHashTable *variables,
                                 const TwMetricsHistory *metrics, GError **error)
{
  TwVariableSetState *const current = &store->sets[TW_VARIABLE_SET_CURRENT];

  clear_values (store);
  g_array_set_size (store->events, 0);
  tw_variable_store_end_restore (store);
  current->metrics = copy_optional_metrics (metrics);
  current->version = store->last_version = TW_VERSION_INITIAL;
  load_values (store, lowering, variables, error);
}

/* A new item takes its values from variables, or else from the previous item of the same name. */
static void
update_cache (TwVariableCache *cache, const TwLowering *previous, const TwLowering *lowering, GHashTable *variables)
{
  g_autoptr (GHashTable) previous_values = tw_variable_cache_collect (cache, previous->document, previous->graph);

  tw_variable_cache_insert (cache, lowering->document, previous_values, previous->document);
  if (variables != NULL)
    tw_variable_cache_insert (cache, lowering->document, variables, NULL);
}

void
tw_variable_store_update_document (TwVariableStore *store, const TwLowering *lowering, GHashTable *variables)
{
  if (lowering != store->lowering)
    tw_variable_store_end_restore (store);
  for (size_t set = 0; set < G_N_ELEMENTS (store->sets); set++)
    if (store->sets[set].cache != NULL)
      update_cache (store->sets[set].cache, store->lowering, lowering, variables);
  open_session (store, lowering);
}

void
tw_variable_store_remove_values (TwVariableStore *store, const GPtrArray *variables)
{
  tw_variable_cache_remove (store->sets[TW_VARIABLE_SET_CURRENT].cache, store->lowering->document, variables);
  open_session (store, store->lowering);
}

void
tw_variable_store_replace_values (TwVariableStore *store, const TwLowering *lowering, GHashTable *variables,
                                  bool saves_current, GError **error)
{
  TwVariableSetState *const current = &store->sets[TW_VARIABLE_SET_CURRENT];
  TwVariableSetState *const saved = &store->sets[TW_VARIABLE_SET_SAVED];

  if (saves_current)
    {
      clear_set (saved);
      *saved = (TwVariableSetState) { g_steal_pointer (&current->cache), tw_metrics_history_copy (current->metrics),
                                      current->version };
    }

  g_autoptr (GHashTable) values = variables != NULL
                                      ? g_hash_table_ref (variables)
                                      : tw_variable_cache_collect (saved->cache, lowering->document, lowering->graph);
  current->version = TW_VERSION_REPRODUCIBLE;
  load_values (store, lowering, values, error);
}

void
tw_variable_store_restore_saved (TwVariableStore *store, const TwLowering *lowering, GError **error)
{
  const TwVariableSetState *const saved = &store->sets[TW_VARIABLE_SET_SAVED];
  TwMetricsHistory *metrics = tw_metrics_history_copy (saved->metrics);

  tw_variable_store_replace_values (store, lowering, NULL, false, error);
  store->sets[TW_VARIABLE_SET_CURRENT].version = saved->version;
  metrics->is_resuming = tw_metrics_history_get_current (metrics) != NULL;
  tw_variable_store_replace_metrics (store, metrics);
}

void
tw_variable_store_replace_metrics (TwVariableStore *store, TwMetricsHistory *metrics)
{
  TwVariableSetState *const current = &store->sets[TW_VARIABLE_SET_CURRENT];

  g_clear_pointer (&current->metrics, tw_metrics_history_free);
  current->metrics = metrics;
  tw_variable_store_emit_event (store, (TwWorkerEvent) { .kind = TW_WORKER_EVENT_METRICS_REPLACED,
                                                         .metrics = tw_metrics_history_copy (metrics) });
}

/* Training that begins at the end of the restored series continues it. */
static bool
is_in_restored_series (const TwRestoration *restoration, const TwTrainingEvent *event)
{
  return restoration->has_series && event->kind != TW_TRAINING_EVENT_EVALUATION
         && event->step >= restoration->first_step
         && event->step < restoration->end_step + (event->kind == TW_TRAINING_EVENT_BEGIN);
}

void
tw_variable_store_record_event (TwVariableStore *store, TwTrainingEvent event)
{
  TwVariableSetState *const current = &store->sets[TW_VARIABLE_SET_CURRENT];

  if (is_in_restored_series (&store->restoration, &event))
    return;
  if (event.kind == TW_TRAINING_EVENT_STEP && !store->restoration.is_active)
    current->version = ++store->last_version;
  tw_metrics_history_add_event (current->metrics, &event);
  tw_variable_store_emit_event (store, (TwWorkerEvent) { .kind = TW_WORKER_EVENT_METRICS_ADDED,
                                                         .training_event = event,
                                                         .is_restoring = store->restoration.is_active });
}

void
tw_variable_store_begin_restore (TwVariableStore *store, const TwMetricsHistory *metrics, bool replaces_metrics)
{
  const TwMetricsSeries *const series = metrics != NULL ? tw_metrics_history_get_current (metrics) : NULL;

  store->restoration = (TwRestoration) { .is_active = true, .has_series = series != NULL };
  if (series != NULL)
    {
      store->restoration.first_step = series->first_step;
      store->restoration.end_step = tw_metrics_series_get_end (series);
    }
  if (replaces_metrics)
    tw_variable_store_replace_metrics (store, copy_optional_metrics (metrics));
}

void
tw_variable_store_end_restore (TwVariableStore *store)
{
  store->restoration = (TwRestoration) {};
}
