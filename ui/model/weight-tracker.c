/* Tracking which weights exist only in memory. */
#include "ui/model/weight-tracker.h"

#include <string.h>

/* One shape of one variable that has had a trained or loaded value. */
typedef struct
{
  char *variable_key;
  bool is_replaced;          /* the variable has another shape now */
  TwVariableVersion version; /* when it was replaced */
} TrainedValue;

struct TwSavedWeights
{
  TwVariableVersion version;
  GHashTable *replaced_keys; /* the set of value keys that were replaced at the time, and so are not in the file */
  char *path;
  TwFileStamp stamp;
};

struct TwWeightTracker
{
  bool is_initial_reproducible; /* the initial weights are those of an example or an import, and need no saving */
  GHashTable *trained_values;   /* value key → TrainedValue */
  GPtrArray *files;             /* of TwSavedWeights */
  GPtrArray *reset_layers;
  bool is_lowering_trained; /* all weights of the current lowering are in trained_values */
};

static void
free_trained_value (gpointer value)
{
  g_free (((TrainedValue *) value)->variable_key);
  g_free (value);
}

TwSavedWeights *
tw_saved_weights_new (const TwWeightTracker *tracker)
{
  const TwSavedWeights saved = { .replaced_keys = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL) };
  GHashTableIter iter;
  gpointer key = NULL;
  gpointer value = NULL;

  g_hash_table_iter_init (&iter, tracker->trained_values);
  while (g_hash_table_iter_next (&iter, &key, &value))
    if (((const TrainedValue *) value)->is_replaced)
      g_hash_table_add (saved.replaced_keys, g_strdup (key));
  return g_memdup2 (&saved, sizeof saved);
}

void
tw_saved_weights_free (TwSavedWeights *saved)
{
  g_hash_table_unref (saved->replaced_keys);
  g_free (saved->path);
  g_free (saved);
}

void
tw_weight_tracker_add_file (TwWeightTracker *tracker, TwSavedWeights *saved, const char *path, TwSaveResult result)
{
  for (guint i = tracker->files->len; i-- > 0;)
    if (g_str_equal (((const TwSavedWeights *) tracker->files->pdata[i])->path, path))
      g_ptr_array_remove_index (tracker->files, i);
  saved->path = g_strdup (path);
  saved->stamp = result.stamp;
  saved->version = result.version;
  g_ptr_array_add (tracker->files, saved);
}

void
tw_weight_tracker_mark_unsaved (TwWeightTracker *tracker)
{
  tracker->is_initial_reproducible = false;
  g_ptr_array_set_size (tracker->files, 0);
}

TwWeightTracker *
tw_weight_tracker_new (const char *path, TwFileStamp stamp)
{
  TwWeightTracker *tracker = g_new0 (TwWeightTracker, 1);

  tracker->trained_values = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, free_trained_value);
  tracker->files = g_ptr_array_new_with_free_func ((GDestroyNotify) tw_saved_weights_free);
  tracker->reset_layers = g_ptr_array_new_with_free_func (g_free);
  tracker->is_initial_reproducible = path == NULL;
  if (path != NULL)
    tw_weight_tracker_add_file (tracker, tw_saved_weights_new (tracker), path,
                                (TwSaveResult) { stamp, TW_VERSION_INITIAL });
  return tracker;
}

void
tw_weight_tracker_free (TwWeightTracker *tracker)
{
  g_hash_table_unref (tracker->trained_values);
  g_ptr_array_unref (tracker->files);
  g_ptr_array_unref (tracker->reset_layers);
  g_free (tracker);
}

/* As in the variable cache, a variable is identified by its item's id and the rest of its name, which survives
 * renaming. */
static char *
format_variable_key (const TwLowering *lowering, const TwNode *variable)
{
  const TwItem *const owner = tw_lowering_get_owner (lowering, variable)->item;
  const size_t prefix_length = g_str_has_prefix (variable->name, owner->name) ? strlen (owner->name) : 0;

  return g_strdup_printf ("%u %s", owner->id, variable->name + prefix_length);
}

static char *
format_value_key (const char *variable_key, const TwNode *variable)
{
  return g_strdup_printf ("%s %d %s", variable_key, (int) variable->outputs[0].dtype,
                          tw_shape_format (&variable->outputs[0].shape).text);
}

/* Marks the weights that are named in values, or all of them if values is NULL. */
static void
mark_trained (TwWeightTracker *tracker, const TwLowering *lowering, GHashTable *values)
{
  for (guint i = 0; i < lowering->weights->len; i++)
    {
      const TwNode *const variable = lowering->weights->pdata[i];

      if (values != NULL && !g_hash_table_contains (values, variable->name))
        continue;

      const TrainedValue value = { format_variable_key (lowering, variable) };
      g_hash_table_insert (tracker->trained_values, format_value_key (value.variable_key, variable),
                           g_memdup2 (&value, sizeof value));
    }
}

/* Updates is_replaced. Returns the set of variables (TwNode) that have just lost a trained value. A variable that is
 * not built has no shape, so its values keep their state. */
static GHashTable *
compare_shapes (TwWeightTracker *tracker, const TwLowering *lowering, TwVariableVersion current_version)
{
  g_autoptr (GHashTable) variables = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  GHashTable *reset_variables = g_hash_table_new (NULL, NULL);
  GHashTableIter iter;
  gpointer key = NULL;
  gpointer data = NULL;

  for (guint i = 0; i < lowering->weights->len; i++)
    g_hash_table_insert (variables, format_variable_key (lowering, lowering->weights->pdata[i]),
                         lowering->weights->pdata[i]);
  g_hash_table_iter_init (&iter, tracker->trained_values);
  while (g_hash_table_iter_next (&iter, &key, &data))
    {
      TrainedValue *const value = data;
      TwNode *const variable = g_hash_table_lookup (variables, value->variable_key);

      if (variable == NULL)
        continue;

      g_autofree char *current_key = format_value_key (value->variable_key, variable);
      const bool was_replaced = value->is_replaced;
      value->is_replaced = !g_str_equal (key, current_key);
      if (was_replaced || !value->is_replaced)
        continue;
      value->version = current_version;
      if (!g_hash_table_contains (tracker->trained_values, current_key))
        g_hash_table_add (reset_variables, variable);
    }
  return reset_variables;
}

void
tw_weight_tracker_update_lowering (TwWeightTracker *tracker, const TwLowering *lowering, GHashTable *loaded_variables,
                                   TwVariableVersion current_version)
{
  const TwItem *last_owner = NULL;

  tracker->is_lowering_trained = false;
  if (loaded_variables != NULL)
    mark_trained (tracker, lowering, loaded_variables);

  g_autoptr (GHashTable) reset_variables = compare_shapes (tracker, lowering, current_version);
  g_ptr_array_set_size (tracker->reset_layers, 0);
  for (guint i = 0; i < lowering->weights->len; i++)
    {
      const TwItem *const owner = tw_lowering_get_owner (lowering, lowering->weights->pdata[i])->item;

      if (owner == last_owner || !g_hash_table_contains (reset_variables, lowering->weights->pdata[i]))
        continue;
      g_ptr_array_add (tracker->reset_layers, g_strdup (owner->name));
      last_owner = owner;
    }
}

const GPtrArray *
tw_weight_tracker_get_reset_layers (const TwWeightTracker *tracker)
{
  return tracker->reset_layers;
}

bool
tw_weight_tracker_record_training_step (TwWeightTracker *tracker, const TwLowering *lowering)
{
  if (tracker->is_lowering_trained)
    return false;
  tracker->is_lowering_trained = true;
  mark_trained (tracker, lowering, NULL);
  return true;
}

/* value_key is NULL to ask about all weights of the version. A file that has changed since no longer counts. */
static bool
is_saved (const TwWeightTracker *tracker, TwVariableVersion version, const char *value_key)
{
  for (guint i = 0; i < tracker->files->len; i++)
    {
      const TwSavedWeights *const saved = tracker->files->pdata[i];

      if (saved->version == version && (value_key == NULL || !g_hash_table_contains (saved->replaced_keys, value_key))
          && tw_file_stamp_equal (saved->stamp, tw_file_get_stamp (saved->path)))
        return true;
    }
  return version == TW_VERSION_REPRODUCIBLE || (version == TW_VERSION_INITIAL && tracker->is_initial_reproducible);
}

bool
tw_weight_tracker_has_unsaved_old_weights (const TwWeightTracker *tracker, const TwWorker *worker)
{
  if (worker == NULL) /* the workspace is disposed, and its history is gone */
    return false;

  const TwVariableVersions *const versions = tw_worker_get_variable_versions (worker);
  for (int i = 0; i < versions->history_length; i++)
    if (!is_saved (tracker, versions->history[i], NULL))
      return true;
  return false;
}

bool
tw_weight_tracker_has_unsaved_replaced_weights (const TwWeightTracker *tracker)
{
  GHashTableIter iter;
  gpointer key = NULL;
  gpointer data = NULL;

  g_hash_table_iter_init (&iter, tracker->trained_values);
  while (g_hash_table_iter_next (&iter, &key, &data))
    {
      const TrainedValue *const value = data;

      if (value->is_replaced && !is_saved (tracker, value->version, key))
        return true;
    }
  return false;
}
