/* Derives item names from ONNX node names. */
#include "engine/interop/onnx/import/node-names.h"

#include "engine/core/name-set.h"
#include "engine/document/name-scope.h"
#include "engine/interop/onnx/ops/op-def.h"

#include <string.h>

constexpr int MAX_SCOPES = 16;

/* PyTorch's newer exporter names a node "node_Conv_293", and lists its enclosing modules in metadata, as a Python
 * list: ['', 'layer1', 'layer1.0', 'layer1.0.conv1', 'conv2d']. The first is the model, and the last is the call. */
static char **
list_modules (const Onnx__Node *node)
{
  for (size_t i = 0; i < node->n_metadata_props; i++)
    if (g_str_equal (node->metadata_props[i]->key, "pkg.torch.onnx.name_scopes"))
      return g_strsplit (node->metadata_props[i]->value, "', '", MAX_SCOPES);
  return NULL;
}

/* "layer1.0.conv1" becomes "conv1", but a bare number is uninformative, so "layer1.0" is unchanged. */
static void
append_module (GString *path, const char *module, size_t length)
{
  g_autofree char *full_name = g_strndup (module, length);
  const char *start = strrchr (full_name, '.');

  while (start != NULL && g_ascii_isdigit (start[1]))
    start = g_strrstr_len (full_name, start - full_name, ".");
  g_string_append_printf (path, "/%s", start != NULL ? start + 1 : full_name);
}

/* A node is named after its module. A convolution fused with batch norm is listed under the batch norm module, but
 * its weights retain the convolution's name. */
static char *
build_name_from_modules (const Onnx__Node *node, char **modules)
{
  const bool has_weights =
      g_str_equal (node->op_type, "Conv") && node->n_input > 1 && g_str_has_suffix (node->input[1], ".weight");
  const int last = (int) g_strv_length (modules) - 2;
  GString *path = g_string_new (NULL);

  for (int i = 1; i <= last; i++)
    if (i == last && has_weights)
      append_module (path, node->input[1], strlen (node->input[1]) - strlen (".weight"));
    else
      append_module (path, modules[i], strlen (modules[i]));
  if (last < 1)
    g_string_append_printf (path, "/%s", node->op_type);
  return g_string_free (path, FALSE);
}

/* Many files do not name their nodes, and only number their tensors. */
char *
tw_onnx_select_name (const Onnx__Node *node, const char *previous_name)
{
  const char *const output = node->n_output > 0 ? node->output[0] : "";
  g_auto (GStrv) modules = list_modules (node);

  if (modules != NULL)
    return build_name_from_modules (node, modules);
  if (previous_name != NULL && previous_name[0] == '/'
      && g_str_has_prefix (node->name, "node_")) /* added by the exporter's optimizer */
    return g_strdup_printf ("%.*s/%s", (int) (strrchr (previous_name, '/') - previous_name), previous_name,
                            node->op_type);
  if (node->name[0] != '\0')
    return g_strdup (node->name);
  return g_strdup (output[strspn (output, "0123456789")] != '\0' ? output : node->op_type);
}

static TwItem *
get_item (const TwDocument *draft, guint index)
{
  return draft->items->pdata[index];
}

static void
rename_item (TwItem *item, char *name)
{
  g_free (item->name);
  item->name = name;
}

/* Removes empty scopes, and replaces colons, which would be parsed as an output index. */
static char *
sanitize_name (const char *name)
{
  g_autofree char *valid = g_utf8_make_valid (name, -1);
  g_auto (GStrv) parts = g_strsplit (valid, "/", MAX_SCOPES);
  GString *path = g_string_new (NULL);

  for (char **part = parts; *part != NULL; part++)
    if (**part != '\0')
      g_string_append_printf (path, "%s%s", path->len > 0 ? "/" : "", g_strdelimit (*part, "/:\t\r\n", '_'));
  if (path->len == 0)
    g_string_append (path, "node");
  return g_string_free (path, FALSE);
}

/* Returns the group of item's first input if all its inputs are in a group, else NULL. */
static const char *
find_group_of_inputs (GHashTable *groups, const TwItem *item)
{
  for (guint i = 0; i < item->inputs->len; i++)
    if (!g_hash_table_contains (groups, GUINT_TO_POINTER (tw_item_get_input (item, (int) i).source)))
      return NULL;
  return g_hash_table_lookup (groups, GUINT_TO_POINTER (tw_item_get_input (item, 0).source));
}

/* Exporters expand x.view(x.size(0), -1) to several nodes. All nodes computed from one tensor's shape are moved to a
 * group called "sizes". */
static void
group_shape_computations (TwDocument *draft)
{
  g_autoptr (GHashTable) by_tensor = g_hash_table_new_full (NULL, NULL, NULL, g_free);
  g_autoptr (GHashTable) by_member = g_hash_table_new (NULL, NULL);
  g_autoptr (TwNameSet) reserved_names = tw_name_set_new (TW_NAMES_IGNORE_CASE);

  for (guint i = 0; i < draft->items->len; i++)
    {
      TwItem *const item = get_item (draft, i);
      gpointer source = GUINT_TO_POINTER (tw_item_get_input (item, 0).source);
      const bool is_shape = g_str_equal (item->type, TW_ONNX_PREFIX "Shape");

      if (is_shape && !g_hash_table_contains (by_tensor, source))
        {
          g_autofree char *scope = tw_path_get_scope (item->name);
          g_autofree char *requested_name = tw_path_join (scope, "sizes");

          g_hash_table_insert (by_tensor, source, g_strdup (tw_name_set_add_unique (reserved_names, requested_name)));
        }

      const char *const group =
          is_shape ? g_hash_table_lookup (by_tensor, source) : find_group_of_inputs (by_member, item);
      if (group == NULL || item->fetched)
        continue;
      g_hash_table_insert (by_member, GUINT_TO_POINTER (item->id), (gpointer) group);
      rename_item (item, tw_path_join (group, tw_path_get_leaf (item->name)));
    }
}

static guint
count_items_in_scope (GHashTable *counts, const char *path)
{
  g_autofree char *key = g_ascii_strdown (path, -1);

  return GPOINTER_TO_UINT (g_hash_table_lookup (counts, key));
}

/* Maps each lowercase scope to the number of items in it. */
static GHashTable *
count_scopes (const TwDocument *draft)
{
  GHashTable *counts = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);

  for (guint i = 0; i < draft->items->len; i++)
    {
      g_autofree char *path = g_ascii_strdown (get_item (draft, i)->name, -1);

      for (char *slash = strrchr (path, '/'); slash != NULL; slash = strrchr (path, '/'))
        {
          *slash = '\0';
          g_hash_table_insert (counts, g_strdup (path), GUINT_TO_POINTER (count_items_in_scope (counts, path) + 1));
        }
    }
  return counts;
}

/* Flattens a top-level group with more than half of the items, which would hide the network. Returns false if there
 * is none. */
static bool
flatten_dominant_group (TwDocument *draft)
{
  g_autoptr (GHashTable) counts = count_scopes (draft);
  bool flattened = false;

  for (guint i = 0; i < draft->items->len; i++)
    {
      TwItem *const item = get_item (draft, i);
      const size_t length = strcspn (item->name, "/");
      g_autofree char *top = g_strndup (item->name, length);

      if (item->name[length] == '/' && 2 * count_items_in_scope (counts, top) > draft->items->len)
        {
          rename_item (item, g_strdup (item->name + length + 1));
          flattened = true;
        }
    }
  return flattened;
}

/* A layer reserves all names in its scope, so an item with the same name as a group is moved into the group. */
static void
make_names_unique (TwDocument *draft)
{
  g_autoptr (GHashTable) counts = count_scopes (draft);
  g_autoptr (TwNameSet) reserved_names = tw_name_set_new (TW_NAMES_IGNORE_CASE);

  for (guint i = 0; i < draft->items->len; i++)
    {
      TwItem *const item = get_item (draft, i);
      g_autofree char *requested_name = count_items_in_scope (counts, item->name) > 0
                                            ? tw_path_join (item->name, tw_item_type_find (item->type).title)
                                            : g_strdup (item->name);

      do
        rename_item (item, g_strdup (tw_name_set_add_unique (reserved_names, requested_name)));
      while (count_items_in_scope (counts, item->name) > 0);
    }
}

/* The only item in a group is renamed to the group's name. */
static void
flatten_singleton_groups (TwDocument *draft)
{
  g_autoptr (GHashTable) counts = count_scopes (draft);

  for (guint i = 0; i < draft->items->len; i++)
    for (TwItem *const item = get_item (draft, i); strchr (item->name, '/') != NULL;)
      {
        g_autofree char *scope = tw_path_get_scope (item->name);

        if (count_items_in_scope (counts, scope) > 1)
          break;
        rename_item (item, g_steal_pointer (&scope));
      }
}

void
tw_onnx_normalize_names (TwDocument *draft)
{
  for (guint i = 0; i < draft->items->len; i++)
    rename_item (get_item (draft, i), sanitize_name (get_item (draft, i)->name));
  while (flatten_dominant_group (draft))
    continue;
  group_shape_computations (draft);
  make_names_unique (draft);
  flatten_singleton_groups (draft);
}
