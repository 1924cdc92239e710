/* Serializes the metrics history of a lesson scene: for each run, a table of training steps and one of evaluations. */
#include "engine/lessons/serializers.h"
#include "engine/model/lesson-tensors.h"

/* Takes ownership of table, which is NULL after an error. */
static json_t *
write_table (TwTensor *table, GHashTable *attachments, GError **error)
{
  g_autoptr (TwTensor) owned = table;

  return owned != NULL ? tw_scene_tensor_write (owned, attachments, error) : NULL;
}

json_t *
tw_metrics_history_to_json (const TwMetricsHistory *history, GHashTable *attachments, GError **error)
{
  g_autoptr (json_t) runs = json_array ();

  for (guint i = 0; i < history->runs->len; i++)
    {
      const TwMetricsSeries *const run = history->runs->pdata[i];
      g_autoptr (json_t) steps = write_table (tw_metrics_series_steps_to_tensor (run, error), attachments, error);
      g_autoptr (json_t) evaluations =
          steps != NULL ? write_table (tw_metrics_series_evaluations_to_tensor (run, error), attachments, error) : NULL;

      if (evaluations == NULL)
        return NULL;
      json_array_append_new (runs, json_pack ("{ss sI sO sO}", "optimizer", tw_optimizer_names[run->optimizer], "first",
                                              (json_int_t) run->first_step, "steps", steps, "tests", evaluations));
    }
  return g_steal_pointer (&runs);
}

/* An absent table is not an error here. */
static bool
read_table (const json_t *run, const char *key, GHashTable *attachments, TwTensor **table, GError **error)
{
  const json_t *const json = json_object_get (run, key);

  return json == NULL || (*table = tw_scene_tensor_read (json, attachments, error)) != NULL;
}

static bool
read_run (const json_t *json, TwMetricsHistory *history, GHashTable *attachments, GError **error)
{
  g_autoptr (TwTensor) steps = NULL;
  g_autoptr (TwTensor) evaluations = NULL;
  TwOptimizerKind optimizer = TW_OPTIMIZER_SGD;

  if (!read_table (json, "steps", attachments, &steps, error)
      || !read_table (json, "tests", attachments, &evaluations, error))
    return false;
  for (int kind = 0; tw_optimizer_names[kind] != NULL; kind++)
    if (g_strcmp0 (tw_optimizer_names[kind], json_string_value (json_object_get (json, "optimizer"))) == 0)
      optimizer = kind;
  return tw_metrics_history_add_tensors (history, json_integer_value (json_object_get (json, "first")), optimizer,
                                         steps, evaluations)
         || tw_lesson_fail_key (error, "curves");
}

TwMetricsHistory *
tw_metrics_history_from_json (const json_t *json, GHashTable *attachments, GError **error)
{
  TwMetricsHistory *history = tw_metrics_history_new ();

  for (size_t i = 0; history != NULL && i < json_array_size (json); i++)
    if (!read_run (json_array_get (json, i), history, attachments, error))
      g_clear_pointer (&history, tw_metrics_history_free);
  return history;
}
