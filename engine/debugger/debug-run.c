/* A traced run with breakpoints, break conditions and overrides. */
#include "engine/debugger/debug-run.h"

#include "engine/core/tensor-elements.h"
#include "engine/document/name-scope.h"

/* The caches of reusable records. */
enum
{
  CACHE_BASELINE,
  CACHE_PREVIOUS_BASELINE,
  CACHE_PREVIOUS_RUN,
  N_CACHES,
};

typedef struct
{
  TwOutput output;
  TwTensor *original, *overridden;
} Feed;

struct TwDebugRun
{
  TwDebugConfig *debug_config;
  TwRun *run;
  TwRun *baseline; /* the run without overrides; NULL unless overrides are active */
  bool baseline_has_ended;
  GArray *feeds;
  GHashTable *record_caches[N_CACHES]; /* TwNode → TwRecord */
  int n_computed;

  TwBreakEvent break_event;
  int break_position;
  int resume_position; /* the previous run's position; breakpoints before it are not hit again */
};

static GHashTable *
index_records (const TwRun *run)
{
  GHashTable *records = g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) tw_record_unref);

  for (int position = 0; run != NULL && position < tw_run_get_position (run); position++)
    g_hash_table_insert (records, (gpointer) tw_run_get_step (run, position)->node,
                         tw_record_ref (tw_run_get_record (run, position)));
  return records;
}

/* A tensor is immutable while a record references it, so equal pointers imply equal values. */
static bool
can_reuse_record (const TwRecord *record, const TwOpContext *context)
{
  if (record == NULL || record->kernel == NULL || record->is_overridden)
    return false;
  for (int i = 0; i < context->n_in; i++)
    if (record->context.in[i].value != tw_tensor_peek (context->in[i].value)
        || record->context.in[i].is_ref != context->in[i].is_ref)
      return false;
  return true;
}

/* Outputs of random ops are reused too, so that a difference reflects the override and not new random values. */
static const TwRecord *
find_reusable_record (const TwOpContext *context, void *data)
{
  TwDebugRun *const debug_run = data;

  if (context->node->op->flags & (TW_OP_READS_STATE | TW_OP_CHANGES_STATE))
    return NULL;
  for (int i = 0; i < N_CACHES; i++)
    {
      const TwRecord *const record = g_hash_table_lookup (debug_run->record_caches[i], context->node);

      if (can_reuse_record (record, context))
        return record;
    }
  debug_run->n_computed++;
  return NULL;
}

/* If the result equals the previous run's, that tensor is reused, so that its consumers need not run again. */
static bool
apply_overrides (TwOutput output, TwTensor **value, void *data, GError **error)
{
  const TwDebugRun *const debug_run = data;
  const TwRecord *const previous = g_hash_table_lookup (debug_run->record_caches[CACHE_PREVIOUS_RUN], output.node);
  const TwTensor *const computed = *value;

  if (!tw_debug_config_apply_overrides (debug_run->debug_config, output, value, error))
    return false;
  if (*value != computed && previous != NULL && previous->is_overridden
      && previous->context.out[output.index].value != NULL
      && tw_tensor_equal (*value, previous->context.out[output.index].value))
    tw_tensor_replace (value, previous->context.out[output.index].value);
  return true;
}

static void
feed_clear (gpointer feed)
{
  tw_tensor_unref (((Feed *) feed)->original);
  tw_tensor_unref (((Feed *) feed)->overridden);
}

static bool
start_run (TwDebugRun *debug_run, TwSession *session, const TwRequest *request, GError **error)
{
  const bool has_overrides = debug_run->baseline != NULL;
  g_autofree TwFeed *overridden_feeds = g_new (TwFeed, request->n_feeds);

  for (int i = 0; i < request->n_feeds; i++)
    {
      const TwFeed *const request_feed = &request->feeds[i];
      Feed feed = { request_feed->output, tw_tensor_ref (request_feed->value), tw_tensor_ref (request_feed->value) };
      const bool ok =
          !has_overrides
          || tw_debug_config_apply_overrides (debug_run->debug_config, feed.output, &feed.overridden, error);

      g_array_append_val (debug_run->feeds, feed);
      if (!ok)
        return false;
      overridden_feeds[i] = (TwFeed) { feed.output, feed.overridden };
    }
  debug_run->run = tw_run_new (
      session,
      &(TwRequest) { request->fetches, request->n_feeds, overridden_feeds, request->device_resident_fetch_count },
      TW_RUN_TRACED, error);
  if (debug_run->run != NULL)
    tw_run_set_hooks (debug_run->run,
                      &(TwRunHooks) { find_reusable_record, has_overrides ? apply_overrides : NULL, debug_run });
  return debug_run->run != NULL;
}

/* A breakpoint stops the run before the first step that enters its path. */
static TwBreakEvent
find_breakpoint (const TwDebugRun *debug_run)
{
  const int position = tw_run_get_position (debug_run->run);
  const GPtrArray *const paths = debug_run->debug_config->breakpoints;

  for (guint i = 0;
       i < paths->len && position >= debug_run->resume_position && position < tw_run_count_steps (debug_run->run); i++)
    {
      const TwNode *const next = tw_run_get_step (debug_run->run, position)->node;

      if (tw_path_contains (paths->pdata[i], next->name)
          && (position == 0
              || !tw_path_contains (paths->pdata[i], tw_run_get_step (debug_run->run, position - 1)->node->name)))
        return (TwBreakEvent) { TW_BREAK_BREAKPOINT, tw_node_output (next, TW_EFFECT) };
    }
  return (TwBreakEvent) {};
}

static void
update_break_event (TwDebugRun *debug_run)
{
  const int position = tw_run_get_position (debug_run->run);
  TwBreakEvent break_event = {};

  if (position > 0)
    break_event = tw_numeric_check_record (debug_run->debug_config, tw_run_get_record (debug_run->run, position - 1));
  for (guint i = 0; position == 0 && i < debug_run->feeds->len && break_event.reason == TW_BREAK_NONE; i++)
    {
      const Feed *const feed = &g_array_index (debug_run->feeds, Feed, i);

      break_event = tw_numeric_check_feed (debug_run->debug_config, feed->output, feed->overridden);
    }
  debug_run->break_event = break_event.reason != TW_BREAK_NONE ? break_event : find_breakpoint (debug_run);
  debug_run->break_position = position;
}

TwDebugRun *
tw_debug_run_new (TwSession *session, const TwRequest *request, const TwDebugConfig *debug_config,
                  const TwDebugRun *previous, GError **error)
{
  g_autoptr (TwDebugRun) debug_run = g_new0 (TwDebugRun, 1);

  debug_run->debug_config = tw_debug_config_ref (debug_config);
  debug_run->feeds = g_array_new (FALSE, FALSE, sizeof (Feed));
  g_array_set_clear_func (debug_run->feeds, feed_clear);
  debug_run->resume_position = previous != NULL ? tw_run_get_position (previous->run) : 0;
  debug_run->record_caches[CACHE_BASELINE] = index_records (NULL);
  debug_run->record_caches[CACHE_PREVIOUS_BASELINE] = index_records (previous != NULL ? previous->baseline : NULL);
  debug_run->record_caches[CACHE_PREVIOUS_RUN] = index_records (previous != NULL ? previous->run : NULL);
  if (debug_config->overrides->len > 0 && debug_config->display_mode != TW_SHOW_BEFORE)
    {
      debug_run->baseline = tw_run_new (session, request, TW_RUN_TRACED, error);
      if (debug_run->baseline == NULL)
        return NULL;
      tw_run_set_hooks (debug_run->baseline, &(TwRunHooks) { find_reusable_record, NULL, debug_run });
    }
  if (!start_run (debug_run, session, request, error))
    return NULL;
  update_break_event (debug_run);
  return g_steal_pointer (&debug_run);
}

void
tw_debug_run_free (TwDebugRun *debug_run)
{
  g_clear_pointer (&debug_run->run, tw_run_free);
  g_clear_pointer (&debug_run->baseline, tw_run_free);
  for (int i = 0; i < N_CACHES; i++)
    g_hash_table_unref (debug_run->record_caches[i]);
  g_array_unref (debug_run->feeds);
  tw_debug_config_unref (debug_run->debug_config);
  g_free (debug_run);
}

TwRun *
tw_debug_run_get_run (const TwDebugRun *debug_run)
{
  return debug_run->run;
}

void
tw_debug_run_set_config (TwDebugRun *debug_run, const TwDebugConfig *debug_config)
{
  g_autoptr (TwDebugConfig) old_config = debug_run->debug_config;

  debug_run->debug_config = tw_debug_config_ref (debug_config);
}

/* The baseline run must have no side effects, so it ends at the first op that changes state. */
static void
step_baseline (TwDebugRun *debug_run, int position)
{
  if (debug_run->baseline_has_ended || tw_run_get_position (debug_run->baseline) != position)
    return;

  const TwNode *const node = tw_run_get_step (debug_run->baseline, position)->node;
  if (!(node->op->flags & TW_OP_CHANGES_STATE))
    (void) tw_run_advance (debug_run->baseline, position + 1, NULL);
  debug_run->baseline_has_ended = tw_run_get_position (debug_run->baseline) == position;
  if (!debug_run->baseline_has_ended)
    g_hash_table_insert (debug_run->record_caches[CACHE_BASELINE], (gpointer) node,
                         tw_record_ref (tw_run_get_record (debug_run->baseline, position)));
}

static bool
check_no_state_change (const TwNode *node, GError **error)
{
  if (!(node->op->flags & TW_OP_CHANGES_STATE) || node->op->category == TW_CATEGORY_QUEUE)
    return true;
  tw_fail (error, TW_ERROR_FAILED_PRECONDITION,
           _ ("%s would change a variable while values are overridden. Remove the overrides first."), node->name);
  tw_error_set_node (error, node->name);
  return false;
}

TwRunStatus
tw_debug_run_step (TwDebugRun *debug_run, GError **error)
{
  const int position = tw_run_get_position (debug_run->run);

  debug_run->break_event = (TwBreakEvent) {};
  if (debug_run->baseline != NULL && position < tw_run_count_steps (debug_run->run))
    {
      if (!check_no_state_change (tw_run_get_step (debug_run->run, position)->node, error))
        return TW_RUN_FAILED;
      step_baseline (debug_run, position);
    }

  const TwRunStatus status = tw_run_advance (debug_run->run, position + 1, error);
  if (tw_run_get_position (debug_run->run) > position)
    update_break_event (debug_run);
  return status;
}

bool
tw_debug_run_is_stopped (const TwDebugRun *debug_run)
{
  return debug_run->break_event.reason != TW_BREAK_NONE
         && debug_run->break_position == tw_run_get_position (debug_run->run);
}

/* Returns NULL unless both are floating-point tensors of the same shape. */
static TwTensor *
compute_difference (const TwTensor *after, const TwTensor *before)
{
  if (before == NULL || !tw_dtype_in (after->dtype, TW_FLOATS) || !tw_shape_equal (&after->shape, &before->shape))
    return NULL;

  TwTensor *difference = tw_tensor_new_zeros (after->dtype, after->shape, NULL);
  for (int64_t i = 0; difference != NULL && after != before && i < after->size; i++)
    tw_tensor_set_real (difference, i, tw_tensor_get_real (after, i) - tw_tensor_get_real (before, i));
  return difference;
}

static void
store_comparison (TwDebugState *debug_state, TwOutput output, const TwTensor *after, const TwTensor *before)
{
  TwTensor *displayed = NULL;

  if (after != NULL && debug_state->debug_config->display_mode == TW_SHOW_DIFFERENCE)
    displayed = compute_difference (after, before);
  if (displayed == NULL && after != NULL && after != before)
    displayed = tw_tensor_ref (after);
  if (displayed != NULL)
    g_hash_table_insert (debug_state->displayed_values, (gpointer) tw_output_get_info (output), displayed);
  if (before != NULL)
    g_hash_table_insert (debug_state->original_values, (gpointer) tw_output_get_info (output), tw_tensor_ref (before));
}

static void
compare_runs (TwDebugState *debug_state, const TwDebugRun *debug_run)
{
  for (guint i = 0; i < debug_run->feeds->len; i++)
    {
      const Feed *const feed = &g_array_index (debug_run->feeds, Feed, i);

      store_comparison (debug_state, feed->output, feed->overridden, feed->original);
    }
  for (int position = 0; position < tw_run_get_position (debug_run->run); position++)
    {
      const TwOpContext *const after = &tw_run_get_record (debug_run->run, position)->context;
      const TwRecord *const before = g_hash_table_lookup (debug_run->record_caches[CACHE_BASELINE], after->node);

      for (int i = 0; i < after->n_out; i++)
        store_comparison (debug_state, tw_node_output (after->node, i), after->out[i].value,
                          before != NULL ? before->context.out[i].value : NULL);
    }
}

TwDebugState *
tw_debug_state_new (const TwDebugConfig *debug_config, const TwDebugRun *debug_run)
{
  TwDebugState *debug_state = g_new0 (TwDebugState, 1);

  debug_state->debug_config = tw_debug_config_ref (debug_config);
  debug_state->displayed_values = g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) tw_tensor_unref);
  debug_state->original_values = g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) tw_tensor_unref);
  if (debug_run == NULL)
    return debug_state;
  debug_state->n_computed = debug_run->n_computed;
  if (tw_debug_run_is_stopped (debug_run))
    debug_state->break_event = debug_run->break_event;
  if (debug_run->baseline != NULL)
    compare_runs (debug_state, debug_run);
  return debug_state;
}

void
tw_debug_state_free (TwDebugState *debug_state)
{
  g_hash_table_unref (debug_state->displayed_values);
  g_hash_table_unref (debug_state->original_values);
  tw_debug_config_unref (debug_state->debug_config);
  g_free (debug_state);
}

const TwTensor *
tw_debug_state_get_displayed (const TwDebugState *debug_state, TwOutput output)
{
  return output.index != TW_EFFECT ? g_hash_table_lookup (debug_state->displayed_values, tw_output_get_info (output))
                                   : NULL;
}

const TwTensor *
tw_debug_state_get_original (const TwDebugState *debug_state, TwOutput output)
{
  return output.index != TW_EFFECT ? g_hash_table_lookup (debug_state->original_values, tw_output_get_info (output))
                                   : NULL;
}
