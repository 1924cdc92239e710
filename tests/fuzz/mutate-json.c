/* Mutations that preserve JSON syntax, including some specific to a document's nodes and literals. */
#include "engine/core/keyword-arguments.h"
#include "engine/core/shape.h"
#include "engine/document/item.h"
#include "engine/lowering/item-type.h"
#include "tests/fuzz/mutate.h"

constexpr int MAX_SAMPLED_ELEMENTS = 8;
constexpr int MAX_LITERAL_ELEMENTS = 300;

/* A value with its parent, and its key or index in that parent. */
typedef struct
{
  json_t *value, *parent;
  const char *key; /* NULL in a list */
  size_t index;
} JsonLocation;

/* Elements of long numeric lists, and keys that any change invalidates, are sampled less often. */
static void
list_locations (Mutator *mutator, json_t *parent, GArray *locations)
{
  JsonLocation location = { .parent = parent };

  json_array_foreach (parent, location.index, location.value)
    if (!json_is_number (location.value) || random_index (mutator, json_array_size (parent)) < MAX_SAMPLED_ELEMENTS)
      {
        g_array_append_val (locations, location);
        list_locations (mutator, location.value, locations);
      }
  json_object_foreach (parent, location.key, location.value)
    {
      if (!g_strv_contains (TW_NAMES ("format", "version", "title", "nodes", "id", "name", "attrs"), location.key)
          || random_one_in (mutator, 10))
        g_array_append_val (locations, location);
      list_locations (mutator, location.value, locations);
    }
}

static json_t *
make_sizes (Mutator *mutator)
{
  json_t *list = json_array ();

  for (guint count = random_index (mutator, random_one_in (mutator, 4) ? 10 : 5); count > 0; count--)
    json_array_append_new (
        list, json_integer (random_one_in (mutator, 3) ? random_integer (mutator, 0) : 1 + random_index (mutator, 3)));
  return list;
}

static json_t *
make_attr (Mutator *mutator, const TwAttrSpec *spec)
{
  const char *const dtype = random_similar_token (mutator, "float64");

  switch (spec->kind)
    {
    case TW_ATTR_INT:
      return json_integer (random_integer (mutator, 0));
    case TW_ATTR_FLOAT:
      return json_real (random_real (mutator));
    case TW_ATTR_BOOL:
      return json_boolean (random_one_in (mutator, 2));
    case TW_ATTR_STRING:
      return json_string (random_token (mutator));
    case TW_ATTR_CHOICE:
      return json_string (spec->choices[random_index (mutator, g_strv_length ((char **) spec->choices))]);
    case TW_ATTR_DTYPE:
      return json_string (dtype);
    case TW_ATTR_DTYPES:
      return json_pack ("[s]", dtype);
    case TW_ATTR_SHAPES:
      return json_pack ("[o]", make_sizes (mutator));
    default:
      return make_sizes (mutator);
    }
}

static void
set_attr (Mutator *mutator, json_t *node, const TwAttrSpec *specs)
{
  size_t count = 0;

  while (specs != NULL && specs[count].name != NULL)
    count++;
  if (count == 0)
    return;
  if (json_object_get (node, "attrs") == NULL)
    json_object_set_new (node, "attrs", json_object ());
  specs += random_index (mutator, count);
  json_object_set_new (json_object_get (node, "attrs"), specs->name, make_attr (mutator, specs));
}

static json_t *
random_node_name (Mutator *mutator, const json_t *nodes)
{
  return json_object_get (json_array_get (nodes, random_index (mutator, json_array_size (nodes))), "name");
}

/* A node of any type that reads some of the others. */
static void
add_node (Mutator *mutator, json_t *nodes)
{
  const char *const type = random_similar_token (mutator, random_one_in (mutator, 4) ? "dense" : "Conv2D");
  json_t *inputs = json_array ();

  for (const TwPort *port = tw_item_type_find (type).inputs; port != NULL && port->name != NULL; port++)
    json_array_append (inputs, random_node_name (mutator, nodes));
  json_array_append_new (nodes, json_pack ("{so ss so}", "name", json_sprintf ("n%u", random_index (mutator, 1000)),
                                           "type", type, "inputs", inputs));
}

static void
mutate_node (Mutator *mutator, json_t *nodes)
{
  static const char *const flags[] = { "bypassed=true", "fetched=true",   "role=weights", "role=update",
                                       "showing=aside", "showing=folded", "feed=[[1,2]]", "feed=[]" };
  json_t *const node = json_array_get (
      nodes, json_array_size (nodes) - 1 - random_index (mutator, 1 + random_index (mutator, json_array_size (nodes))));
  const char *const type = json_string_value (json_object_get (node, "type"));

  if (random_one_in (mutator, 4))
    add_node (mutator, nodes);
  else if (random_one_in (mutator, 6))
    json_object_update_new (node, tw_keywords_parse (flags[random_index (mutator, G_N_ELEMENTS (flags))], NULL));
  else if (type != NULL)
    set_attr (mutator, node, tw_item_type_find (type).attrs);
}

static json_t *
make_similar_value (Mutator *mutator, const json_t *old, const GArray *locations)
{
  const json_t *const other = g_array_index (locations, JsonLocation, random_index (mutator, locations->len)).value;
  const char *const token = json_is_string (old) ? random_similar_token (mutator, json_string_value (old)) : NULL;

  if (random_one_in (mutator, 12))
    return random_one_in (mutator, 2) ? json_null () : json_pack ("[O]", old);
  if (random_one_in (mutator, 12))
    return json_deep_copy (other);
  if (json_is_integer (old))
    return json_integer (random_integer (mutator, json_integer_value (old)));
  if (json_is_real (old))
    return random_one_in (mutator, 8) ? json_string (random_one_in (mutator, 2) ? "NaN" : "Infinity")
                                      : json_real (random_real (mutator));
  if (json_is_boolean (old))
    return json_boolean (json_is_false (old));
  if (json_is_array (old))
    return make_sizes (mutator);
  if (token != NULL)
    return json_string (token);
  if (json_is_string (old) && random_one_in (mutator, 4))
    return json_sprintf ("%s:%u", json_string_value (old), random_index (mutator, 4));
  return json_deep_copy (other);
}

static void
mutate_location (Mutator *mutator, const GArray *locations)
{
  const JsonLocation location = g_array_index (locations, JsonLocation, random_index (mutator, locations->len));

  if (location.key != NULL && random_one_in (mutator, 8))
    json_object_del (location.parent, location.key);
  else if (location.key != NULL)
    json_object_set_new (location.parent, location.key, make_similar_value (mutator, location.value, locations));
  else if (random_one_in (mutator, 8))
    json_array_remove (location.parent, location.index);
  else if (random_one_in (mutator, 8))
    json_array_insert_new (location.parent, location.index, json_deep_copy (location.value));
  else
    json_array_set_new (location.parent, location.index, make_similar_value (mutator, location.value, locations));
}

/* Resizes each literal's values to match its shape. */
static void
resize_literals (json_t *json)
{
  json_t *const values = json_object_get (json, "values");
  const char *key = NULL;
  size_t index = 0;
  json_t *member = NULL;
  TwShape shape;

  json_array_foreach (json, index, member)
    resize_literals (member);
  json_object_foreach (json, key, member)
    resize_literals (member);
  if (!json_is_array (values) || !tw_json_to_shape (json_object_get (json, "shape"), &shape)
      || !tw_shape_is_known (&shape) || tw_shape_size (&shape) > MAX_LITERAL_ELEMENTS)
    return;

  const size_t size = (size_t) tw_shape_size (&shape);
  while (json_array_size (values) > size)
    json_array_remove (values, size);
  if (size > 0 && json_array_size (values) == 0)
    json_array_append_new (values, json_integer (1));
  for (size_t i = 0; json_array_size (values) < size; i++)
    json_array_append (values, json_array_get (values, i));
}

bool
mutate_json (Mutator *mutator, GString *text)
{
  g_autoptr (json_t) json = tw_json_parse (text->str, text->len, NULL);
  g_autoptr (GArray) locations = g_array_new (FALSE, FALSE, sizeof (JsonLocation));
  json_t *const nodes = json_object_get (json, "nodes");

  list_locations (mutator, json, locations);
  if (locations->len == 0)
    return false;
  if (json_array_size (nodes) > 0 && random_one_in (mutator, 4))
    mutate_node (mutator, nodes);
  else
    mutate_location (mutator, locations);
  if (!random_one_in (mutator, 16))
    resize_literals (json);

  g_autofree char *mutated = tw_json_dump (json, JSON_COMPACT);
  g_string_assign (text, mutated);
  return true;
}
