/* Finding the keys of graph.json that no reader uses. */
#include "engine/debugger/unknown-keys.h"

#include "engine/core/string-utils.h"
#include "engine/document/graph-json.h"
#include "engine/document/lesson-scenes.h"
#include "engine/lowering/layer.h"
#include "engine/lowering/network.h"
#include "engine/lowering/signature.h"
#include "engine/training/hyperparameters.h"

#include <string.h>

/* The keys that have no TwAttrSpec. A new key in docs/file-format.md needs an entry here. */
static const char *const setting_keys[] = {
  "description",   "classes",  "class_ids", "class_labels", TW_SPLIT_KEY, TW_SIGNATURE_KEY,
  "preprocessing", "training", "data",      TW_SCENES_KEY,  NULL,
};
static const char *const preprocessing_keys[] = {
  "fit", "invert", "channels", "scale", "mean", "deviation", "crop_fraction", "interpolation", "origin", NULL,
};
static const char *const data_keys[] = { "source", "columns", "label", NULL };
static const char *const signature_keys[] = { "output", "output_kind", NULL };
/* These remain in TwItem.unknown if their value is unknown. */
static const char *const node_choice_keys[] = { "role", "showing", NULL };
/* Valid on any op: see network.h and imported-tensor.h. */
static const char *const common_attr_keys[] = { TW_TRAINING_FEED, "outputs", NULL };

/* A NULL-terminated array of the names in specs, which may be NULL. It does not own them. */
static GPtrArray *
list_spec_names (const TwAttrSpec *specs)
{
  GPtrArray *names = g_ptr_array_new_null_terminated (1, NULL, TRUE);

  for (; specs != NULL && specs->name != NULL; specs++)
    g_ptr_array_add (names, (gpointer) specs->name);
  return names;
}

/* By edit distance, or else the longest known key that key contains, as "learning_rate" contains "rate". */
static const char *
find_nearest_key (const char *key, const char *const *known_keys)
{
  g_autofree char *lowercase_key = g_ascii_strdown (key, -1);
  const char *nearest = tw_find_nearest_name (key, known_keys);

  if (nearest != NULL)
    return nearest;
  for (; *known_keys != NULL; known_keys++)
    if (strlen (*known_keys) > (nearest != NULL ? strlen (nearest) : 2) && strstr (lowercase_key, *known_keys) != NULL)
      nearest = *known_keys;
  return nearest;
}

/* location is the JSON path of the object that has the key, and NULL for the top level. */
static char *
describe_key (const char *location, const char *key, const char *const *known_keys)
{
  g_autofree char *path = location != NULL ? g_strconcat (location, ".", key, NULL) : g_strdup (key);
  g_autofree char *key_list = tw_join_names (known_keys);
  const char *const nearest = find_nearest_key (key, known_keys);

  if (nearest != NULL)
    return g_strdup_printf (_ ("The unknown key “%s” is ignored. Did you mean “%s”?"), path, nearest);
  if (known_keys[0] != NULL)
    return g_strdup_printf (_ ("The unknown key “%s” is ignored. The known keys are: %s."), path, key_list);
  return g_strdup_printf (_ ("The unknown key “%s” is ignored."), path);
}

/* Takes ownership of message. */
static void
append_key (GArray *unknown_keys, const char *node_name, const char *key, char *message)
{
  const TwUnknownKey unknown_key = { node_name, key, message };

  g_array_append_val (unknown_keys, unknown_key);
}

static void
check_settings (GArray *unknown_keys, json_t *object, const char *location, const char *const *known_keys)
{
  const char *key = NULL;
  json_t *value = NULL;

  json_object_foreach (object, key, value)
    if (!g_strv_contains (known_keys, key))
      append_key (unknown_keys, NULL, key, describe_key (location, key, known_keys));
}

static char **
concatenate_keys (const char *const *keys, const char *const *more_keys)
{
  g_autoptr (GStrvBuilder) builder = g_strv_builder_new ();

  g_strv_builder_addv (builder, (const char **) keys);
  g_strv_builder_addv (builder, (const char **) more_keys);
  return g_strv_builder_end (builder);
}

static char *
describe_node_key (const TwItem *item, const char *key)
{
  g_auto (GStrv) known_keys = concatenate_keys (tw_document_node_keys, node_choice_keys);

  if (g_strv_contains (node_choice_keys, key))
    return g_strdup_printf (_ ("The key “%s.%s” has an unknown value and is ignored."), item->name, key);
  if (tw_attrs_find (tw_item_type_find (item->type).attrs, key) != NULL)
    return g_strdup_printf (_ ("The key “%s.%s” is ignored. Move it into the node’s “attrs”."), item->name, key);
  return describe_key (item->name, key, (const char *const *) known_keys);
}

static char *
describe_attr_key (const TwItem *item, const TwAttrSpec *specs, const char *key)
{
  g_autoptr (GPtrArray) known_keys = list_spec_names (specs);
  g_autofree char *location = g_strconcat (item->name, ".attrs", NULL);

  return describe_key (location, key, (const char *const *) known_keys->pdata);
}

static void
check_item (GArray *unknown_keys, const TwItem *item)
{
  const TwItemType type = tw_item_type_find (item->type);
  const char *key = NULL;
  json_t *value = NULL;

  json_object_foreach (item->unknown, key, value)
    append_key (unknown_keys, item->name, key, describe_node_key (item, key));

  /* A node of an unknown type and an imported ONNX node keep all attributes of their source file. */
  if ((type.layer == NULL && type.op == NULL) || (type.layer != NULL && type.layer->is_imported))
    return;
  json_object_foreach (item->attrs, key, value)
    if (tw_attrs_find (type.attrs, key) == NULL && (type.op == NULL || !g_strv_contains (common_attr_keys, key)))
      append_key (unknown_keys, item->name, key, describe_attr_key (item, type.attrs, key));
}

static void
clear_unknown_key (gpointer unknown_key)
{
  g_free (((TwUnknownKey *) unknown_key)->message);
}

GArray *
tw_document_list_unknown_keys (const TwDocument *document)
{
  GArray *unknown_keys = g_array_new (FALSE, FALSE, sizeof (TwUnknownKey));
  json_t *const settings = document->settings;
  g_auto (GStrv) root_keys = concatenate_keys (tw_document_root_keys, setting_keys);
  g_autoptr (GPtrArray) training_keys = list_spec_names (tw_training_settings_get_specs ());

  g_array_set_clear_func (unknown_keys, clear_unknown_key);
  check_settings (unknown_keys, settings, NULL, (const char *const *) root_keys);
  check_settings (unknown_keys, json_object_get (settings, "preprocessing"), "preprocessing", preprocessing_keys);
  check_settings (unknown_keys, json_object_get (settings, "training"), "training",
                  (const char *const *) training_keys->pdata);
  check_settings (unknown_keys, json_object_get (settings, "data"), "data", data_keys);
  check_settings (unknown_keys, json_object_get (settings, TW_SIGNATURE_KEY), TW_SIGNATURE_KEY, signature_keys);
  for (guint i = 0; i < document->items->len; i++)
    check_item (unknown_keys, tw_document_get_nth_item (document, i));
  return unknown_keys;
}
