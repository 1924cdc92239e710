/* tensorwalk run: one or more runs in one session. */
#include "app/commands/feed-option.h"
#include "app/commands/preprocessing-options.h"
#include "app/commands/registry.h"
#include "engine/core/tensor-literal.h"
#include "engine/graph/backprop.h"
#include "engine/io/file.h"
#include "engine/io/npy.h"
#include "engine/lowering/imported-tensor.h"
#include "engine/lowering/network.h"
#include "engine/lowering/variable-io.h"
#include "engine/runtime/executor.h"

#include <math.h>
#include <string.h>

constexpr double MAX_TIMEOUT_SECONDS = 1e9;

/* The command-line arguments of one run. */
typedef struct
{
  GPtrArray *feeds, *fetches, *gradients; /* of strings */
  char *save_path;
} RunArguments;

/* A run's fetched outputs and their display names. */
typedef struct
{
  GArray *outputs; /* of TwOutput */
  GPtrArray *names;
} Fetches;

static GPtrArray *runs;
static gboolean log_placement;
static double timeout_seconds;
static bool has_reported_random_weights;

static void
run_arguments_free (gpointer data)
{
  RunArguments *run_arguments = data;

  g_ptr_array_unref (run_arguments->feeds);
  g_ptr_array_unref (run_arguments->fetches);
  g_ptr_array_unref (run_arguments->gradients);
  g_free (run_arguments->save_path);
  g_free (run_arguments);
}

static void
append_run (void)
{
  RunArguments *run_arguments = g_new (RunArguments, 1);

  *run_arguments = (RunArguments) { g_ptr_array_new_null_terminated (0, g_free, TRUE),
                                    g_ptr_array_new_with_free_func (g_free), g_ptr_array_new_with_free_func (g_free) };
  g_ptr_array_add (runs, run_arguments);
}

static RunArguments *
get_last_run (void)
{
  if (runs == NULL)
    {
      runs = g_ptr_array_new_with_free_func (run_arguments_free);
      append_run ();
    }
  return runs->pdata[runs->len - 1];
}

static gboolean
parse_run_option (const char *option, const char *value, gpointer data, GError **error)
{
  RunArguments *const run_arguments = get_last_run ();

  if (g_str_equal (option, "--then"))
    append_run ();
  else if (g_str_equal (option, "--fetch"))
    g_ptr_array_add (run_arguments->fetches, g_strdup (value));
  else if (g_str_equal (option, "--feed"))
    {
      g_ptr_array_add (run_arguments->feeds, g_strdup (value));
      return tw_feed_check_syntax (value, error);
    }
  else if (g_str_equal (option, "--grad"))
    {
      g_ptr_array_add (run_arguments->gradients, g_strdup (value));
      return strchr (value, ',') != NULL
             || tw_fail_usage (error, _ ("--grad expects two names with a comma, such as loss,W, not “%s”."), value);
    }
  else if (run_arguments->save_path == NULL)
    run_arguments->save_path = g_strdup (value);
  else
    return tw_fail_usage (error, _ ("A run is saved to one file. Put --then between two runs."));
  return TRUE;
}

static void
fetches_clear (Fetches *fetches)
{
  g_array_unref (fetches->outputs);
  g_ptr_array_unref (fetches->names);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Fetches, fetches_clear)

static void
fetches_add (Fetches *fetches, TwOutput output, const char *name)
{
  g_array_append_val (fetches->outputs, output);
  g_ptr_array_add (fetches->names, g_strdup (name));
}

/* output is the tensor called source, or a gradient with respect to it. It is fetched in the axis order of the model
 * file. */
static bool
add_fetch_in_file_layout (Fetches *fetches, const TwLowering *lowering, TwOutput output, const char *source,
                          const char *name, GError **error)
{
  g_auto (TwBuilder) builder = { .graph = lowering->graph };

  fetches_add (fetches, tw_build_to_file_layout (&builder, output, tw_lowering_get_data_layout (lowering, source)),
               name);
  return tw_builder_finish (&builder, error);
}

static bool
add_gradient (Fetches *fetches, const TwLowering *lowering, const char *pair, GError **error)
{
  g_auto (GStrv) names = g_strsplit (pair, ",", 2);
  g_auto (TwBuilder) builder = { .graph = lowering->graph };
  TwOutput endpoints[2];
  TwOutput gradient = TW_NO_OUTPUT;

  for (int i = 0; i < 2; i++)
    {
      if (!tw_lowering_find_output (lowering, names[i], &endpoints[i], error))
        return false;
      if (endpoints[i].index == TW_EFFECT)
        return tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("%s has no value, so it has no gradient."), names[i]);
    }
  tw_build_gradients (&builder, endpoints[0], TW_INPUTS (endpoints[1]), &gradient);
  if (!tw_builder_finish (&builder, error))
    return false;
  if (gradient.node == NULL)
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("No gradient flows from %s to %s."), names[0], names[1]);

  g_autofree char *name = g_strdup_printf ("d(%s)/d(%s)", names[0], names[1]);
  return add_fetch_in_file_layout (fetches, lowering, gradient, names[1], name, error);
}

static bool
add_default_fetches (Fetches *fetches, const TwLowering *lowering, GError **error)
{
  g_autoptr (GArray) default_outputs = tw_network_list_fetches (lowering);

  /* In a broken graph, the outputs of the remaining nodes would be mistaken for the model's outputs. */
  if (!tw_lowering_check (lowering, error))
    return false;
  for (guint i = 0; i < default_outputs->len; i++)
    {
      const TwOutput output = g_array_index (default_outputs, TwOutput, i);
      const char *const name = tw_item_get_value_name (tw_lowering_get_owner (lowering, output.node)->item);

      if (!add_fetch_in_file_layout (fetches, lowering, output, name, name, error))
        return false;
    }
  return default_outputs->len > 0
         || tw_fail_usage (error, _ ("Missing required option --fetch NAME (the tensor or node to run)."));
}

static bool
resolve_fetches (Fetches *fetches, const TwModel *model, const TwLowering *lowering, const RunArguments *run_arguments,
                 GError **error)
{
  for (guint i = 0; i < run_arguments->fetches->len; i++)
    {
      const char *const name = run_arguments->fetches->pdata[i];
      TwOutput output = TW_NO_OUTPUT;

      if (!tw_lowering_find_output (lowering, name, &output, error))
        return false;
      if (model->is_graphdef && strchr (name, ':') == NULL)
        output.index = TW_EFFECT;
      if (!add_fetch_in_file_layout (fetches, lowering, output, name, name, error))
        return false;
    }
  for (guint i = 0; i < run_arguments->gradients->len; i++)
    if (!add_gradient (fetches, lowering, run_arguments->gradients->pdata[i], error))
      return false;
  return fetches->outputs->len > 0 || add_default_fetches (fetches, lowering, error);
}

static bool
save_results (const char *path, const GPtrArray *names, TwTensor *const *results, GError **error)
{
  g_autoptr (GHashTable) arrays = tw_tensor_table_new ();

  for (guint i = 0; i < names->len; i++)
    if (results[i] != NULL)
      g_hash_table_insert (arrays, g_strdup (names->pdata[i]), tw_tensor_ref (results[i]));

  g_autoptr (GBytes) bytes = tw_npz_serialize (arrays, error);
  return bytes != NULL && tw_file_write (path, bytes, error);
}

static json_t *
placement_to_json (const TwRun *run)
{
  json_t *placement = json_array ();

  for (int i = 0; i < tw_run_count_steps (run); i++)
    {
      const TwStep *const step = tw_run_get_step (run, i);

      if (tw_run_was_computed (run, i))
        json_array_append_new (placement, json_pack ("{so ss ss}", "node", tw_json_from_text (step->node->name), "op",
                                                     step->node->op->name, "device", step->device->name));
    }
  return placement;
}

static void
print_json (const TwRun *run, const GPtrArray *names, TwTensor *const *results)
{
  json_t *list = json_array ();

  for (guint i = 0; i < names->len; i++)
    {
      json_t *result = json_pack ("{so}", "name", tw_json_from_text (names->pdata[i]));

      if (results[i] != NULL)
        json_object_update_new (result, tw_tensor_to_json (results[i]));
      json_array_append_new (list, result);
    }
  tw_print_json (json_pack ("{so so*}", "results", list, "placement", log_placement ? placement_to_json (run) : NULL));
}

static void
print_text (const TwRun *run, const GPtrArray *names, TwTensor *const *results)
{
  g_autoptr (TwTextTable) placement = tw_text_table_new ("lll");

  for (int i = 0; log_placement && i < tw_run_count_steps (run); i++)
    if (tw_run_was_computed (run, i))
      {
        tw_text_table_add (placement, "%s", tw_run_get_step (run, i)->node->name);
        tw_text_table_add (placement, "%s", tw_run_get_step (run, i)->node->op->name);
        tw_text_table_add (placement, "%s", tw_run_get_step (run, i)->device->name);
      }
  tw_text_table_print (placement, 0);

  for (guint i = 0; i < names->len; i++)
    {
      const char *const name = names->pdata[i];
      g_autofree char *values = results[i] != NULL ? tw_tensor_to_string (results[i]) : NULL;

      if (values == NULL)
        g_print (_ ("%s ran.\n"), name);
      else
        g_print ("%s  %s %s%s%s\n", name, tw_dtype_name (results[i]->dtype), tw_shape_format (&results[i]->shape).text,
                 strchr (values, '\n') != NULL ? "\n" : "  ", values);
    }
}

/* Checks only layer weights: a user-defined Variable has a value only after the user has run its initializer. */
static void
report_random_weights (const TwRun *run, const TwLowering *lowering, const TwModel *model)
{
  g_autoptr (GHashTable) used_nodes = g_hash_table_new (NULL, NULL);
  g_autoptr (GPtrArray) used_weights = g_ptr_array_new ();

  for (int i = 0; i < tw_run_count_steps (run); i++)
    g_hash_table_add (used_nodes, (gpointer) tw_run_get_step (run, i)->node);
  for (guint i = 0; i < lowering->weights->len; i++)
    if (g_hash_table_contains (used_nodes, lowering->weights->pdata[i]))
      g_ptr_array_add (used_weights, lowering->weights->pdata[i]);
  has_reported_random_weights = tw_command_report_random_weights (used_weights, model);
}

static bool
execute_run (const RunArguments *run_arguments, const TwModel *model, const TwLowering *lowering, TwSession *session,
             bool json, GError **error)
{
  g_auto (Fetches) fetches = { g_array_new (FALSE, FALSE, sizeof (TwOutput)), g_ptr_array_new_with_free_func (g_free) };
  g_autoptr (GArray) feeds = tw_feeds_parse (lowering, (const char *const *) run_arguments->feeds->pdata, error);

  if (feeds == NULL || !resolve_fetches (&fetches, model, lowering, run_arguments, error))
    return false;

  const int fetch_count = (int) fetches.outputs->len;
  const TwRequest request = { { fetch_count, (TwOutput *) fetches.outputs->data },
                              (int) feeds->len,
                              (TwFeed *) feeds->data };
  g_autoptr (TwRun) run = tw_run_new (session, &request, TW_RUN_NORMAL, error);
  g_autofree TwTensor **results = g_new0 (TwTensor *, fetch_count);
  const bool succeeded =
      run != NULL && tw_run_finish (run, results, error)
      && (run_arguments->save_path == NULL || save_results (run_arguments->save_path, fetches.names, results, error));

  if (succeeded && !has_reported_random_weights)
    report_random_weights (run, lowering, model);
  if (succeeded)
    (json ? print_json : print_text) (run, fetches.names, results);
  for (int i = 0; i < fetch_count; i++)
    tw_tensor_replace (&results[i], NULL);
  return succeeded;
}

static bool
has_image_feed (void)
{
  for (guint i = 0; runs != NULL && i < runs->len; i++)
    if (tw_feeds_include_image ((const char *const *) ((const RunArguments *) runs->pdata[i])->feeds->pdata))
      return true;
  return false;
}

static bool
run_all (const char *const *arguments, const TwOptions *options, GError **error)
{
  TwSessionConfig config = options->session;

  if (!(timeout_seconds >= 0 && timeout_seconds <= MAX_TIMEOUT_SECONDS))
    return tw_fail_usage (error, _ ("--timeout expects a number of seconds, such as 0.5."));
  config.timeout_ms = (int64_t) ceil (timeout_seconds * 1000);

  g_autoptr (TwModel) model = tw_command_open_model_with_devices (arguments[0], error);
  if (model == NULL
      || !tw_image_options_apply (model, arguments[0], has_image_feed () ? TW_EVIDENCE_PREPROCESSING : TW_EVIDENCE_NONE,
                                  error))
    return false;

  g_autoptr (TwLowering) lowering = tw_lower (model->document);
  g_autoptr (TwSession) session = tw_weights_open_session (lowering, model->variables, &config, error);
  if (session == NULL)
    return false;

  get_last_run (); /* creates one run even without options */
  for (guint i = 0; i < runs->len; i++)
    if (!execute_run (runs->pdata[i], model, lowering, session, options->json, error))
      return false;
  return true;
}

static const GOptionEntry run_options[] = {
  { "feed", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, parse_run_option,
    N_ ("Feed a tensor: JSON, @FILE.npy or @IMAGE"), N_ ("NAME=VALUE") },
  { "fetch", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, parse_run_option,
    N_ ("Compute a tensor or run a node (default: the graph’s outputs)"), N_ ("NAME") },
  { "grad", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, parse_run_option,
    N_ ("Compute the gradient of Y’s sum with respect to X"), "Y,X" },
  { "save", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, parse_run_option,
    N_ ("Also write this run’s results to a file"), N_ ("FILE.npz") },
  { "then", 0, G_OPTION_FLAG_NO_ARG, G_OPTION_ARG_CALLBACK, parse_run_option,
    N_ ("Begin another run in the same session") },
  { "log-placement", 0, 0, G_OPTION_ARG_NONE, &log_placement, N_ ("List the nodes that ran, with their devices") },
  { "timeout", 0, 0, G_OPTION_ARG_DOUBLE, &timeout_seconds, N_ ("Timeout for each run"), N_ ("SECONDS") },
  TW_IMAGE_OPTIONS,
  G_OPTION_ENTRY_NULL,
};

const TwCommand tw_command_run = {
  .name = "run",
  .synopsis = N_ ("MODEL"),
  .summary = N_ ("Feed tensors and fetch others, in one session"),
  .min_arguments = 1,
  .max_arguments = 1,
  .options = run_options,
  .run = run_all,
};
