/* The tensors of a lesson's scenes. */
#include "engine/model/lesson-tensors.h"

#include "engine/document/lesson-scenes.h"
#include "engine/io/safetensors.h"

#define DIRECTORY "scenes/"
#define TENSOR_NAME "value"
constexpr int MAX_LITERAL_ELEMENTS = 32;

json_t *
tw_scene_tensor_write (const TwTensor *tensor, GHashTable *members, GError **error)
{
  if (tensor->size <= MAX_LITERAL_ELEMENTS)
    return tw_tensor_to_json (tensor);

  g_autoptr (GHashTable) table = tw_tensor_table_new ();
  g_hash_table_insert (table, g_strdup (TENSOR_NAME), tw_tensor_ref (tensor));

  GBytes *bytes = tw_safetensors_serialize (table, error);
  if (bytes == NULL)
    return NULL;

  g_autofree char *digest = g_compute_checksum_for_bytes (G_CHECKSUM_SHA256, bytes);
  char *member = g_strdup_printf (DIRECTORY "%.24s.safetensors", digest);
  json_t *json = json_pack ("{ss}", "stored", member);
  g_hash_table_insert (members, member, bytes);
  return json;
}

TwTensor *
tw_scene_tensor_read (const json_t *json, GHashTable *members, GError **error)
{
  const char *const member = json_string_value (json_object_get (json, "stored"));

  if (member == NULL)
    return tw_tensor_from_json (json, TW_DTYPE_UNKNOWN, error);

  GBytes *const bytes = g_hash_table_lookup (members, member);
  if (bytes == NULL)
    {
      tw_fail (error, TW_ERROR_DATA_LOSS,
               _ ("The file lacks %s. A .json file cannot store a scene’s weights and images; a .twalk file can."),
               member);
      return NULL;
    }

  g_autoptr (GHashTable) table = tw_safetensors_parse (bytes, member, error);
  const TwTensor *const tensor = table != NULL ? g_hash_table_lookup (table, TENSOR_NAME) : NULL;
  if (table != NULL && tensor == NULL)
    tw_fail (error, TW_ERROR_DATA_LOSS, _ ("%s has no tensor called “value”."), member);
  return tensor != NULL ? tw_tensor_ref (tensor) : NULL;
}

json_t *
tw_scene_variables_write (GHashTable *variables, GHashTable *members, GError **error)
{
  g_autoptr (GList) names = g_list_sort (g_hash_table_get_keys (variables), (GCompareFunc) g_strcmp0);
  g_autoptr (json_t) json = json_object ();

  for (const GList *name = names; name != NULL; name = name->next)
    {
      json_t *value = tw_scene_tensor_write (g_hash_table_lookup (variables, name->data), members, error);

      if (value == NULL)
        return NULL;
      json_object_set_new (json, name->data, value);
    }
  return g_steal_pointer (&json);
}

GHashTable *
tw_scene_variables_read (const json_t *json, GHashTable *members, GError **error)
{
  g_autoptr (GHashTable) variables = tw_tensor_table_new ();
  const char *name = NULL;
  json_t *value = NULL;

  json_object_foreach ((json_t *) json, name, value)
    {
      TwTensor *tensor = tw_scene_tensor_read (value, members, error);

      if (tensor == NULL)
        return NULL;
      g_hash_table_insert (variables, g_strdup (name), tensor);
    }
  return g_steal_pointer (&variables);
}

/* Collects strings under any key, since a later release may add keys. */
static void
collect_names (json_t *json, GHashTable *names)
{
  const char *key = NULL;
  json_t *value = NULL;

  if (json_is_string (json))
    g_hash_table_add (names, (gpointer) json_string_value (json));
  for (size_t i = 0; i < json_array_size (json); i++)
    collect_names (json_array_get (json, i), names);
  json_object_foreach (json, key, value)
    collect_names (value, names);
}

static gboolean
is_unused (gpointer member, gpointer bytes, gpointer names)
{
  return g_str_has_prefix (member, DIRECTORY) && !g_hash_table_contains (names, member);
}

void
tw_scene_tensors_prune (const TwDocument *document, GHashTable *members)
{
  g_autoptr (GHashTable) names = g_hash_table_new (g_str_hash, g_str_equal);

  collect_names (json_object_get (document->settings, TW_SCENES_KEY), names);
  g_hash_table_foreach_remove (members, is_unused, names);
}
