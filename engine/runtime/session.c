/* A session: a graph, its resource store and its plan cache. */
#include "engine/runtime/session.h"

#include "engine/core/mutex-locker.h"
#include "engine/runtime/executor.h"

#include "kernels/cpu/thread-pool.h"

struct TwSession
{
  TwGraph *graph;
  TwStore *store;
  TwSessionConfig config;
  TwPlacement placement;
  atomic_bool closed;
  void *source;
  GDestroyNotify destroy_source;

  pthread_mutex_t plans_lock;
  GHashTable *plans; /* the request's fetches and feeds, as GBytes → TwPlan */
};

TwSession *
tw_session_new_with_config (TwGraph *graph, const TwSessionConfig *config, GError **error)
{
  const TwSessionConfig requested = config != NULL ? *config : (TwSessionConfig) {};
  const TwDevice *const device = tw_device_find (requested.device != NULL ? requested.device : "", error);

  if (device == NULL)
    return NULL;

  TwSession *session = g_atomic_rc_box_new0 (TwSession);
  session->graph = tw_graph_ref (graph);
  session->store = tw_store_new ();
  session->config = requested;
  session->config.device = device->name;
  session->config.threads = requested.threads > 0 ? requested.threads : tw_cpu_count_cores ();
  session->placement = (TwPlacement) { device, requested.soft_placement };
  pthread_mutex_init (&session->plans_lock, NULL);
  session->plans = g_hash_table_new_full (g_bytes_hash, g_bytes_equal, (GDestroyNotify) g_bytes_unref,
                                          (GDestroyNotify) tw_plan_free);
  return session;
}

TwSession *
tw_session_ref (TwSession *session)
{
  return g_atomic_rc_box_acquire (session);
}

static void
session_clear (TwSession *session)
{
  g_hash_table_unref (session->plans);
  pthread_mutex_destroy (&session->plans_lock);
  tw_store_free (session->store);
  tw_graph_unref (session->graph);
  if (session->source != NULL)
    session->destroy_source (session->source);
}

void
tw_session_unref (TwSession *session)
{
  g_atomic_rc_box_release_full (session, (GDestroyNotify) session_clear);
}

void
tw_session_close (TwSession *session)
{
  tw_store_lock (session->store);
  session->closed = true;
  tw_store_notify_changed (session->store);
  tw_store_unlock (session->store);
}

bool
tw_session_is_closed (const TwSession *session)
{
  return session->closed;
}

static bool
check_output (const TwSession *session, TwOutput output, int lowest_index, GError **error)
{
  if (output.node == NULL || output.node->graph != session->graph)
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("A fetch or feed does not belong to the session's graph."));
  if (output.index < lowest_index || output.index >= output.node->n_outputs)
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("%s has no such output."), output.node->name);
  return true;
}

static bool
check_feed (const TwFeed *feed, GError **error)
{
  const TwValueInfo *const info = tw_output_get_info (feed->output);
  const char *const name = feed->output.node->name;

  if (feed->value == NULL)
    tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("The feed for %s has no value."), name);
  else if (feed->value->dtype != info->dtype)
    tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("%s is %s, but it was fed %s."), name, tw_dtype_name (info->dtype),
             tw_dtype_name (feed->value->dtype));
  else if (!tw_shape_merge (&info->shape, &feed->value->shape, NULL))
    tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("%s has the shape %s, but it was fed a value of shape %s."), name,
             tw_shape_format (&info->shape).text, tw_shape_format (&feed->value->shape).text);
  else
    return true;
  tw_error_set_node (error, name);
  return false;
}

static bool
check_request (const TwSession *session, const TwRequest *request, GError **error)
{
  if (session->closed)
    return tw_fail (error, TW_ERROR_FAILED_PRECONDITION, _ ("The session is closed. Open a new one to run again."));
  for (int i = 0; i < request->fetches.count; i++)
    if (!check_output (session, request->fetches.outputs[i], TW_EFFECT, error))
      return false;

  g_autoptr (GHashTable) fed = g_hash_table_new (NULL, NULL);
  for (int i = 0; i < request->n_feeds; i++)
    {
      const TwFeed *const feed = &request->feeds[i];

      if (!check_output (session, feed->output, 0, error) || !check_feed (feed, error))
        return false;
      if (!g_hash_table_add (fed, (gpointer) tw_output_get_info (feed->output)))
        return tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("%s is fed twice in one run."), feed->output.node->name);
    }
  return true;
}

static void
append_outputs (GByteArray *key, TwInputs outputs)
{
  g_byte_array_append (key, (const guint8 *) &outputs.count, sizeof outputs.count);
  for (int i = 0; i < outputs.count; i++)
    {
      const int numbers[] = { outputs.outputs[i].node->id, outputs.outputs[i].index };

      g_byte_array_append (key, (const guint8 *) numbers, sizeof numbers);
    }
}

static GBytes *
make_plan_key (TwInputs fetches, int device_resident_fetch_count, TwInputs feeds)
{
  GByteArray *key = g_byte_array_new ();

  append_outputs (key, fetches);
  append_outputs (key, feeds);
  g_byte_array_append (key, (const guint8 *) &device_resident_fetch_count, sizeof device_resident_fetch_count);
  return g_byte_array_free_to_bytes (key);
}

static void
log_placement (const TwPlan *plan)
{
  for (int i = 0; i < plan->n_steps; i++)
    g_printerr ("%s: (%s): %s\n", plan->steps[i].node->name, plan->steps[i].node->op->name,
                plan->steps[i].device->name);
}

const TwPlan *
tw_session_get_plan (TwSession *session, const TwRequest *request, GError **error)
{
  if (!check_request (session, request, error))
    return NULL;

  g_autofree TwOutput *fed = g_new (TwOutput, request->n_feeds);
  for (int i = 0; i < request->n_feeds; i++)
    fed[i] = request->feeds[i].output;

  const TwInputs feeds = { request->n_feeds, fed };
  g_autoptr (GBytes) key = make_plan_key (request->fetches, request->device_resident_fetch_count, feeds);
  g_autoptr (TwLocker) locker = tw_locker_new (&session->plans_lock);
  TwPlan *plan = g_hash_table_lookup (session->plans, key);
  if (plan == NULL)
    {
      plan = tw_plan_new (request->fetches, request->device_resident_fetch_count, feeds, &session->placement, error);
      if (plan != NULL)
        g_hash_table_insert (session->plans, g_steal_pointer (&key), plan);
      if (plan != NULL && session->config.log_placement)
        log_placement (plan);
    }
  return plan;
}

bool
tw_session_run_request (TwSession *session, const TwRequest *request, TwTensor **results, GError **error)
{
  g_autoptr (TwRun) run = tw_run_new (session, request, TW_RUN_NORMAL, error);

  return run != NULL && tw_run_finish (run, results, error);
}

bool
tw_session_read_back (TwSession *session, GError **error)
{
  tw_store_lock (session->store);
  const bool ok = tw_store_read_back (session->store, error);
  tw_store_unlock (session->store);
  return ok;
}

bool
tw_session_has_variable (TwSession *session, const TwNode *variable)
{
  tw_store_lock (session->store);
  const bool has_value = tw_store_get (session->store, variable)->value != NULL;
  tw_store_unlock (session->store);
  return has_value;
}

TwTensor *
tw_session_get_variable (TwSession *session, const TwNode *variable)
{
  TwTensor *value = NULL;

  tw_store_lock (session->store);
  const TwTensor *const stored = tw_store_get (session->store, variable)->value;
  tw_tensor_replace (&value, stored != NULL ? tw_tensor_read_back (stored, NULL) : NULL);
  tw_store_unlock (session->store);
  return value;
}

bool
tw_session_set_variable (TwSession *session, const TwNode *variable, const TwTensor *value)
{
  if (!check_feed (&(TwFeed) { tw_node_output (variable, 0), value }, NULL))
    return false;
  tw_store_lock (session->store);
  tw_tensor_replace (&tw_store_get (session->store, variable)->value, value);
  tw_store_unlock (session->store);
  return true;
}

void
tw_session_share_variables (TwSession *session, TwSession *original)
{
  tw_store_lock (original->store);
  tw_store_share_values (session->store, original->store);
  tw_store_unlock (original->store);
}

void
tw_session_set_source (TwSession *session, void *source, GDestroyNotify destroy)
{
  session->source = source;
  session->destroy_source = destroy;
}

const void *
tw_session_get_source (const TwSession *session)
{
  return session->source;
}

TwGraph *
tw_session_get_graph (const TwSession *session)
{
  return session->graph;
}

TwStore *
tw_session_get_store (const TwSession *session)
{
  return session->store;
}

const TwSessionConfig *
tw_session_get_config (const TwSession *session)
{
  return &session->config;
}
