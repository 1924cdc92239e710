/* Public API: creating sessions and running fetches. */
#include "engine/api/scope.h"
#include "engine/interop/model-import.h"
#include "engine/lowering/variable-io.h"
#include "engine/model/model.h"
#include "engine/runtime/executor.h"

char **
tw_list_devices (void)
{
  g_autoptr (GStrvBuilder) names = g_strv_builder_new ();

  for (const TwDevice *const *device = tw_devices_list (); *device != NULL; device++)
    g_strv_builder_add (names, (*device)->name);
  return g_strv_builder_end (names);
}

static bool
read_options (const char *options, TwSessionConfig *config, GError **error)
{
  static const TwAttrSpec specs[] = {
    { "timeout_ms", TW_ATTR_INT, .default_value = "0", .maximum = INT32_MAX },
    { "threads", TW_ATTR_INT, .default_value = "0", .maximum = 1024 },
    { "device", TW_ATTR_STRING, .default_value = "\"/cpu:0\"" },
    { "allow_soft_placement", TW_ATTR_BOOL, .default_value = "false" },
    { "log_device_placement", TW_ATTR_BOOL, .default_value = "false" },
    { "seed", TW_ATTR_INT, .default_value = "0" },
    { "single_caller", TW_ATTR_BOOL, .default_value = "false" },
    { NULL },
  };
  g_autoptr (json_t) parsed = tw_scope_read_keywords (options, specs, "Session");
  const TwDevice *const device = tw_check (error) ? tw_device_find (tw_attr_string (parsed, "device"), error) : NULL;

  if (device == NULL)
    return false;
  *config = (TwSessionConfig) {
    .device = device->name,
    .soft_placement = tw_attr_bool (parsed, "allow_soft_placement"),
    .log_placement = tw_attr_bool (parsed, "log_device_placement"),
    .threads = (int) tw_attr_int (parsed, "threads"),
    .timeout_ms = tw_attr_int (parsed, "timeout_ms"),
    .seed = (uint64_t) tw_attr_int (parsed, "seed"),
    .single_caller = tw_attr_bool (parsed, "single_caller"),
  };
  return true;
}

TwSession *
tw_session_new (TwGraph *graph, const char *options, GError **error)
{
  TwSessionConfig config;

  if (!read_options (options, &config, error))
    return NULL;
  return tw_session_new_with_config (graph != NULL ? graph : tw_get_default_graph (), &config, error);
}

TwSession *
tw_session_open_model (const char *path, const char *options, GError **error)
{
  TwSessionConfig config;
  g_autoptr (TwModel) model = read_options (options, &config, error) ? tw_model_open (path, error) : NULL;

  if (model == NULL)
    return NULL;

  g_autoptr (TwLowering) lowering = tw_lower (model->document);
  TwSession *session = tw_weights_open_session (lowering, model->variables, &config, error);
  if (session != NULL)
    tw_session_set_source (session, g_steal_pointer (&lowering), (GDestroyNotify) tw_lowering_unref);
  return session;
}

TwOutput
tw_find (const char *name)
{
  TwScope *const scope = tw_scope_get_current ();
  const TwLowering *const model = scope->session != NULL ? tw_session_get_source (scope->session) : NULL;
  GError **const error = &scope->builder.error;
  TwOutput found = TW_NO_OUTPUT;

  if (*error != NULL)
    return TW_NO_OUTPUT;
  /* The lowering can also report why a node of the model file is missing from the graph. */
  if (model != NULL && model->graph == scope->builder.graph)
    return tw_lowering_find_output (model, name, &found, error) ? found : TW_NO_OUTPUT;
  if (!tw_graph_find_output (scope->builder.graph, name, &found, error))
    return TW_NO_OUTPUT;
  return found.index == TW_EFFECT && found.node->n_outputs > 0 ? tw_node_output (found.node, 0) : found;
}

static void
cancel_run (GCancellable *cancellable, gpointer run)
{
  tw_run_cancel (run);
}

bool
tw_session_run_cancellable (TwSession *session, TwInputs fetches, TwFeeds feeds, TwTensor **results,
                            GCancellable *cancellable, GError **error)
{
  const TwRequest request = { fetches, feeds.count, feeds.feeds };

  for (int i = 0; results != NULL && i < fetches.count; i++)
    results[i] = NULL;

  g_autoptr (TwRun) run = tw_check (error) ? tw_run_new (session, &request, TW_RUN_NORMAL, error) : NULL;
  if (run == NULL)
    return false;

  const gulong handler =
      cancellable != NULL ? g_cancellable_connect (cancellable, G_CALLBACK (cancel_run), run, NULL) : 0;
  const bool ok = tw_run_finish (run, results, error);
  g_cancellable_disconnect (cancellable, handler);
  return ok;
}

bool
tw_session_run (TwSession *session, TwInputs fetches, TwFeeds feeds, TwTensor **results, GError **error)
{
  return tw_session_run_cancellable (session, fetches, feeds, results, NULL, error);
}

static bool
run_in_default_session (TwOutput fetch, TwFeeds feeds, TwTensor **result, GError **error)
{
  if (tw_get_default_session () != NULL)
    return tw_session_run (tw_get_default_session (), TW_FETCHES (fetch), feeds, result, error);
  return tw_check (error)
         && tw_fail (error, TW_ERROR_FAILED_PRECONDITION,
                     _ ("This thread has no default session. Enter one with tw_with_session()."));
}

TwTensor *
tw_eval (TwOutput tensor, TwFeeds feeds, GError **error)
{
  TwTensor *value = NULL;

  if (tensor.node != NULL && tensor.index == TW_EFFECT)
    tw_builder_fail (tw_scope_get_builder (), TW_ERROR_INVALID_ARGUMENT,
                     _ ("%s has only side effects and no output value. Run it with tw_run()."), tensor.node->name);
  run_in_default_session (tensor, feeds, &value, error);
  return value;
}

bool
tw_run (TwOutput effect, TwFeeds feeds, GError **error)
{
  return run_in_default_session (effect, feeds, NULL, error);
}
