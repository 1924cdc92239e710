/* Serialization of a document to and from graph.json. */
#include "engine/document/graph-json.h"

#include "engine/core/tensor-literal.h"
#include "engine/document/lesson-scenes.h"
#include "engine/document/name-scope.h"
#include "engine/graph/graph.h"

#include <math.h>
#include <string.h>

#define FORMAT_NAME "tensorwalk"
#define MAX_ID 1000000000
constexpr double MAX_COORDINATE = 1e9;

const char *const tw_document_node_keys[] = {
  "id", "name", "type", "attrs", "stored", "inputs", "after", "device", "bypassed", "fetched", "feed", "position", NULL,
};
const char *const tw_document_root_keys[] = { "format", "version", "title", "groups", "nodes", NULL };

static const char *const role_names[] = {
  [TW_ROLE_WEIGHTS] = "weights",
  [TW_ROLE_INITIALIZER] = "initializer",
  [TW_ROLE_SWITCH] = "switch",
  [TW_ROLE_UPDATE] = "update",
};

static const char *const visibility_names[] = {
  [TW_VISIBILITY_FOLDED] = "folded",
  [TW_VISIBILITY_HIDDEN] = "aside",
};

/* Returns the index in names of the key's value and removes the key from item->unknown. Returns 0 for any other
 * value, so that a value from a later release is preserved. */
static size_t
pop_enum_value (TwItem *item, const char *key, const char *const *names, size_t count)
{
  for (size_t value = 1; value < count; value++)
    if (g_strcmp0 (json_string_value (json_object_get (item->unknown, key)), names[value]) == 0)
      {
        json_object_del (item->unknown, key);
        return value;
      }
  return 0;
}

static bool
read_position (const json_t *json, TwPosition *position)
{
  *position = (TwPosition) { .is_set = json != NULL };
  return json == NULL
         || (json_unpack ((json_t *) json, "[FF!]", &position->x, &position->y) == 0
             && fabs (position->x) < MAX_COORDINATE && fabs (position->y) < MAX_COORDINATE);
}

static void
copy_unknown_keys (json_t *to, const json_t *from, const char *const *known_keys)
{
  json_object_update (to, (json_t *) from);
  for (; *known_keys != NULL; known_keys++)
    json_object_del (to, *known_keys);
}

/* Reads a node except for its edges, which may refer to nodes later in the file. */
static TwItem *
read_item (const json_t *json, size_t index, GHashTable *tensors, GError **error)
{
  const char *name = NULL;
  const char *type = NULL;
  const char *device = NULL;
  json_int_t id = 0;
  int bypassed = false;
  int fetched = false;
  int stored = false;
  const json_t *const attrs = json_object_get (json, "attrs");
  json_error_t json_error;
  TwPosition position;

  if (json_unpack_ex ((json_t *) json, &json_error, 0, "{ss ss s?I s?s s?b s?b s?b}", "name", &name, "type", &type,
                      "id", &id, "device", &device, "bypassed", &bypassed, "fetched", &fetched, "stored", &stored)
      != 0)
    tw_fail (error, TW_ERROR_DATA_LOSS, _ ("Node %zu is invalid: %s."), index + 1, json_error.text);
  else if (name[0] == '\0' || name[0] == '/' || g_str_has_suffix (name, "/") || strstr (name, "//") != NULL)
    tw_fail (error, TW_ERROR_DATA_LOSS, _ ("Node %zu has the invalid name “%s”."), index + 1, name);
  else if (id < 0 || id > MAX_ID || (attrs != NULL && !json_is_object (attrs))
           || !read_position (json_object_get (json, "position"), &position))
    tw_fail (error, TW_ERROR_DATA_LOSS, _ ("The “id”, “attrs” or “position” of %s is invalid."), name);
  else
    {
      TwItem *item = tw_item_new (type, name);

      item->id = (TwId) id;
      json_object_update (item->attrs, (json_t *) attrs);
      item->device = g_strdup (device);
      item->bypassed = bypassed;
      item->fetched = fetched;
      item->feed = json_incref (json_object_get (json, "feed"));
      item->position = position;
      copy_unknown_keys (item->unknown, json, tw_document_node_keys);
      item->role = pop_enum_value (item, "role", role_names, G_N_ELEMENTS (role_names));
      item->visibility = pop_enum_value (item, "showing", visibility_names, G_N_ELEMENTS (visibility_names));
      if (stored && tensors != NULL)
        {
          tw_tensor_replace (&item->constant, g_hash_table_lookup (tensors, name));
          g_hash_table_remove (tensors, name);
        }
      return item;
    }
  return NULL;
}

/* json is "conv1", "split:1", or null for an unconnected input. */
static bool
read_edge (const json_t *json, GHashTable *by_name, const TwItem *consumer, TwEdge *edge, GError **error)
{
  const char *const text = json_is_string (json) ? json_string_value (json) : "";
  const char *const colon = strrchr (text, ':');
  const TwItem *source = g_hash_table_lookup (by_name, text);
  guint64 output = 0;

  if (source == NULL && colon != NULL && g_ascii_string_to_unsigned (colon + 1, 10, 0, G_MAXINT, &output, NULL))
    {
      g_autofree char *name = g_strndup (text, colon - text);

      source = g_hash_table_lookup (by_name, name);
    }
  *edge = (TwEdge) { source != NULL ? source->id : 0, (int) output };
  return source != NULL || json_is_null (json)
         || tw_fail (error, TW_ERROR_DATA_LOSS, _ ("%s is connected to “%s”, but the file has no such node."),
                     consumer->name, text);
}

static bool
read_edges (const json_t *json, GHashTable *by_name, TwItem *item, GError **error)
{
  const json_t *const inputs = json_object_get (json, "inputs");
  const json_t *const controls = json_object_get (json, "after");
  TwEdge edge;

  if ((inputs != NULL && !json_is_array (inputs)) || (controls != NULL && !json_is_array (controls)))
    return tw_fail (error, TW_ERROR_DATA_LOSS, _ ("The “inputs” and “after” of %s must be lists of names."),
                    item->name);
  for (size_t i = 0; i < json_array_size (inputs); i++)
    {
      if (!read_edge (json_array_get (inputs, i), by_name, item, &edge, error))
        return false;
      g_array_append_val (item->inputs, edge);
    }
  for (size_t i = 0; i < json_array_size (controls); i++)
    {
      if (!read_edge (json_array_get (controls, i), by_name, item, &edge, error))
        return false;
      if (edge.source != 0)
        g_array_append_val (item->controls, edge.source);
    }
  return true;
}

static bool
read_items (const json_t *nodes, GHashTable *tensors, TwDocument *document, GError **error)
{
  g_autoptr (GHashTable) by_name = g_hash_table_new (g_str_hash, g_str_equal);
  g_autoptr (GPtrArray) ordered_items = g_ptr_array_new ();

  if (json_array_size (nodes) > TW_MAX_NODES)
    return tw_fail (error, TW_ERROR_RESOURCE_EXHAUSTED, _ ("The graph has more nodes than the limit of %d."),
                    TW_MAX_NODES);
  for (size_t i = 0; i < json_array_size (nodes); i++)
    {
      TwItem *item = read_item (json_array_get (nodes, i), i, tensors, error);

      if (item == NULL)
        return false;
      if (tw_document_get_item (document, item->id) != NULL)
        item->id = 0; /* edges refer to names, so a manually duplicated node can be assigned a new id */
      tw_document_add_item (document, item);
      g_ptr_array_add (ordered_items, item);
      if (!g_hash_table_insert (by_name, item->name, item))
        return tw_fail (error, TW_ERROR_DATA_LOSS, _ ("Two nodes are called %s. Rename one of them."), item->name);
    }
  for (size_t i = 0; i < json_array_size (nodes); i++)
    if (!read_edges (json_array_get (nodes, i), by_name, ordered_items->pdata[i], error))
      return false;
  return true;
}

static bool
read_groups (const json_t *groups, TwDocument *document, GError **error)
{
  const char *scope = NULL;
  json_t *position_json = NULL;
  TwPosition position;

  if (groups != NULL && !json_is_object (groups))
    return tw_fail (error, TW_ERROR_DATA_LOSS, _ ("The document’s “groups” must be a JSON object."));
  json_object_foreach ((json_t *) groups, scope, position_json)
    {
      if (!read_position (position_json, &position))
        return tw_fail (error, TW_ERROR_DATA_LOSS, _ ("The position of the group %s is invalid."), scope);
      tw_document_set_group_position (document, scope, position);
    }
  return true;
}

static bool
check_header (const json_t *json, GError **error)
{
  /* Some programs write every number as 1.0. */
  const double version = MIN (json_number_value (json_object_get (json, "version")), G_MAXINT);

  if (g_strcmp0 (json_string_value (json_object_get (json, "format")), FORMAT_NAME) != 0)
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
                    _ ("This JSON is not a Tensorwalk document: it lacks \"format\": \"tensorwalk\"."));
  if (version > TW_FORMAT_VERSION)
    return tw_fail (error, TW_ERROR_UNIMPLEMENTED,
                    _ ("This document has format version %lld, and this Tensorwalk reads up to version %d. "
                       "Open it with a newer Tensorwalk."),
                    (long long) version, TW_FORMAT_VERSION);
  if (version < 1 || !json_is_array (json_object_get (json, "nodes")))
    return tw_fail (error, TW_ERROR_DATA_LOSS, _ ("The document lacks its “version” or its list of “nodes”."));
  return true;
}

TwDocument *
tw_document_from_json (const json_t *json, GHashTable *tensors, GError **error)
{
  const char *const title = json_string_value (json_object_get (json, "title"));
  g_autoptr (TwDocument) document = tw_document_new (title != NULL ? title : "");

  if (!check_header (json, error) || !read_items (json_object_get (json, "nodes"), tensors, document, error)
      || !tw_scope_check_nesting (document, error) || !read_groups (json_object_get (json, "groups"), document, error))
    return NULL;
  copy_unknown_keys (document->settings, json, tw_document_root_keys);
  return g_steal_pointer (&document);
}

static json_t *
write_position (const TwPosition *position)
{
  return position->is_set ? json_pack ("[ff]", position->x, position->y) : NULL;
}

static json_t *
write_edge (const TwDocument *document, TwEdge edge)
{
  const TwItem *const source = tw_document_get_item (document, edge.source);

  if (source == NULL)
    return json_null ();
  return edge.output == 0 ? json_string (source->name) : json_sprintf ("%s:%d", source->name, edge.output);
}

/* For the "o*" format of json_pack(), which omits a key whose value is NULL. */
static json_t *
drop_if_empty (json_t *json)
{
  if (json_array_size (json) > 0 || json_object_size (json) > 0)
    return json;
  json_decref (json);
  return NULL;
}

static json_t *
make_optional_true (bool flag)
{
  return flag ? json_true () : NULL;
}

static json_t *
write_item (const TwDocument *document, const TwItem *item, GHashTable *tensors)
{
  json_t *attrs = json_copy (item->attrs);
  json_t *inputs = json_array ();
  json_t *controls = json_array ();

  if (item->constant != NULL && tensors != NULL)
    g_hash_table_insert (tensors, g_strdup (item->name), tw_tensor_ref (item->constant));
  else if (item->constant != NULL)
    json_object_set_new (attrs, "value", tw_tensor_to_json (item->constant));
  for (guint i = 0; i < item->inputs->len; i++)
    json_array_append_new (inputs, write_edge (document, tw_item_get_input (item, (int) i)));
  for (guint i = 0; i < item->controls->len; i++)
    json_array_append_new (controls, write_edge (document, (TwEdge) { g_array_index (item->controls, TwId, i) }));

  json_t *json = json_pack (
      "{si ss ss so* so* so* so* ss* so* so* sO* so*}", "id", (int) item->id, "name", item->name, "type", item->type,
      "attrs", drop_if_empty (attrs), "stored", make_optional_true (item->constant != NULL && tensors != NULL),
      "inputs", drop_if_empty (inputs), "after", drop_if_empty (controls), "device", item->device, "bypassed",
      make_optional_true (item->bypassed), "fetched", make_optional_true (item->fetched), "feed", item->feed,
      "position", write_position (&item->position));
  if (item->role != TW_ROLE_NONE)
    json_object_set_new (json, "role", json_string (role_names[item->role]));
  if (item->visibility != TW_VISIBILITY_VISIBLE)
    json_object_set_new (json, "showing", json_string (visibility_names[item->visibility]));
  json_object_update_missing (json, item->unknown);
  return json;
}

json_t *
tw_document_to_json (const TwDocument *document, GHashTable *tensors)
{
  json_t *json = json_pack ("{ss si so}", "format", FORMAT_NAME, "version", TW_FORMAT_VERSION, "title",
                            tw_json_from_text (document->title));
  g_autoptr (GList) scopes = g_list_sort (g_hash_table_get_keys (document->groups), (GCompareFunc) strcmp);
  json_t *groups = json_object ();
  json_t *nodes = json_array ();

  for (const GList *scope = scopes; scope != NULL; scope = scope->next)
    json_object_set_new (groups, scope->data, write_position (g_hash_table_lookup (document->groups, scope->data)));
  for (guint i = 0; i < document->items->len; i++)
    json_array_append_new (nodes, write_item (document, tw_document_get_nth_item (document, i), tensors));

  json_object_update_missing (json, document->settings);
  json_object_set_new (json, "groups", drop_if_empty (groups));
  json_object_set_new (json, "nodes", nodes);
  return json;
}

static void
append_json (GString *text, const char *prefix, const json_t *json)
{
  g_autofree char *dumped = tw_json_dump (json, 0);

  g_string_append (text, prefix);
  g_string_append (text, dumped);
}

char *
tw_document_json_to_text (const json_t *json)
{
  GString *text = g_string_new ("{");
  const char *key = NULL;
  json_t *value = NULL;

  json_object_foreach ((json_t *) json, key, value)
    {
      g_autoptr (json_t) quoted = json_string (key);

      append_json (text, text->len > 1 ? ",\n  " : "\n  ", quoted);
      if (!json_is_array (value) || !g_strv_contains (TW_NAMES ("nodes", TW_SCENES_KEY), key))
        {
          append_json (text, ": ", value);
          continue;
        }
      g_string_append (text, ": [");
      for (size_t i = 0; i < json_array_size (value); i++)
        append_json (text, i > 0 ? ",\n    " : "\n    ", json_array_get (value, i));
      g_string_append (text, "\n  ]");
    }
  g_string_append (text, "\n}\n");
  return g_string_free (text, FALSE);
}
