/* The cache of variable values, keyed by item id. */
#include "engine/interactive/variable-cache.h"

#include "engine/graph/variables.h"

#include <string.h>

typedef struct
{
  TwId owner;        /* 0 for a variable that no item owns, such as global_step */
  char *type;        /* the owner's */
  char *suffix;      /* the variable name after the name of the owner: "/kernel" */
  GPtrArray *values; /* one for each type and shape that it has had, the latest last */
} CacheEntry;

struct TwVariableCache
{
  GHashTable *entries;
};

static void
free_entry (gpointer data)
{
  CacheEntry *entry = data;

  g_free (entry->type);
  g_free (entry->suffix);
  g_ptr_array_unref (entry->values);
  g_free (entry);
}

TwVariableCache *
tw_variable_cache_new (void)
{
  TwVariableCache *cache = g_new (TwVariableCache, 1);

  cache->entries = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, free_entry);
  return cache;
}

void
tw_variable_cache_free (TwVariableCache *cache)
{
  g_hash_table_unref (cache->entries);
  g_free (cache);
}

static GHashTable *
index_items_by_name (const TwDocument *document)
{
  GHashTable *items = g_hash_table_new (g_str_hash, g_str_equal);

  for (guint i = 0; i < document->items->len; i++)
    g_hash_table_insert (items, tw_document_get_nth_item (document, i)->name, document->items->pdata[i]);
  return items;
}

/* Finds or creates the entry of a variable. Its owner is the item whose name is the longest path prefix of name. */
static CacheEntry *
ensure_entry (TwVariableCache *cache, GHashTable *items, const char *name)
{
  g_autofree char *prefix = g_strdup (name);
  const TwItem *owner = g_hash_table_lookup (items, prefix);

  for (char *slash = strrchr (prefix, '/'); owner == NULL && slash != NULL; slash = strrchr (prefix, '/'))
    {
      *slash = '\0';
      owner = g_hash_table_lookup (items, prefix);
    }

  const TwId id = owner != NULL ? owner->id : 0;
  const char *const type = owner != NULL ? owner->type : "";
  const char *const suffix = owner != NULL ? name + strlen (owner->name) : name;
  g_autofree char *key = g_strdup_printf ("%u %s %s", id, type, suffix);
  CacheEntry *entry = g_hash_table_lookup (cache->entries, key);
  if (entry == NULL)
    {
      entry = g_new (CacheEntry, 1);
      *entry = (CacheEntry) { id, g_strdup (type), g_strdup (suffix),
                              g_ptr_array_new_with_free_func ((GDestroyNotify) tw_tensor_unref) };
      g_hash_table_insert (cache->entries, g_steal_pointer (&key), entry);
    }
  return entry;
}

/* The index of the latest value of this dtype and a compatible shape, or -1. */
static int
find_matching_value (const CacheEntry *entry, TwDType dtype, const TwShape *shape)
{
  int index = (int) entry->values->len - 1;

  for (; index >= 0; index--)
    {
      const TwTensor *const value = entry->values->pdata[index];

      if (value->dtype == dtype && tw_shape_merge (&value->shape, shape, NULL))
        break;
    }
  return index;
}

void
tw_variable_cache_insert (TwVariableCache *cache, const TwDocument *document, GHashTable *values,
                          const TwDocument *previous)
{
  g_autoptr (GHashTable) items = index_items_by_name (document);
  GHashTableIter iter;
  gpointer name = NULL;
  gpointer tensor = NULL;

  g_hash_table_iter_init (&iter, values);
  while (g_hash_table_iter_next (&iter, &name, &tensor))
    {
      const TwTensor *const value = tensor;
      CacheEntry *const entry = ensure_entry (cache, items, name);
      const int replaced_index = find_matching_value (entry, value->dtype, &value->shape);

      if (previous != NULL && (entry->owner == 0 || tw_document_get_item (previous, entry->owner) != NULL))
        continue;
      g_ptr_array_add (entry->values, tw_tensor_ref (value));
      if (replaced_index >= 0)
        g_ptr_array_remove_index (entry->values, replaced_index);
    }
}

void
tw_variable_cache_restore (TwVariableCache *cache, const TwDocument *document, TwSession *session)
{
  g_autoptr (GHashTable) items = index_items_by_name (document);
  g_autoptr (GPtrArray) variables = tw_graph_list_variables (tw_session_get_graph (session), false);

  for (guint i = 0; i < variables->len; i++)
    {
      const TwNode *const variable = variables->pdata[i];
      const CacheEntry *const entry = ensure_entry (cache, items, variable->name);
      const int index = find_matching_value (entry, variable->outputs[0].dtype, &variable->outputs[0].shape);

      if (index >= 0)
        tw_session_set_variable (session, variable, entry->values->pdata[index]);
    }
}

/* A value must match the variable of its name. An optimizer slot such as conv1/kernel/Adam must match conv1/kernel. */
static int
select_value (const CacheEntry *entry, const char *name, TwGraph *graph)
{
  g_autofree char *parent = g_path_get_dirname (name);
  const TwNode *node = tw_graph_find_node (graph, name);

  if (node == NULL)
    node = tw_graph_find_node (graph, parent);
  if (node == NULL || !tw_node_is (node, "Variable"))
    return (int) entry->values->len - 1;
  return find_matching_value (entry, node->outputs[0].dtype, &node->outputs[0].shape);
}

GHashTable *
tw_variable_cache_collect (TwVariableCache *cache, const TwDocument *document, TwGraph *graph)
{
  GHashTable *values = tw_tensor_table_new ();
  GHashTableIter iter;
  gpointer data = NULL;

  g_hash_table_iter_init (&iter, cache->entries);
  while (g_hash_table_iter_next (&iter, NULL, &data))
    {
      const CacheEntry *const entry = data;
      const TwItem *const owner = tw_document_get_item (document, entry->owner);

      if (entry->owner != 0 && (owner == NULL || !g_str_equal (owner->type, entry->type)))
        continue;

      g_autofree char *name = g_strconcat (owner != NULL ? owner->name : "", entry->suffix, NULL);
      const int index = select_value (entry, name, graph);
      if (index >= 0)
        g_hash_table_insert (values, g_steal_pointer (&name), tw_tensor_ref (entry->values->pdata[index]));
    }
  return values;
}

void
tw_variable_cache_remove (TwVariableCache *cache, const TwDocument *document, const GPtrArray *variables)
{
  g_autoptr (GHashTable) items = index_items_by_name (document);

  for (guint i = 0; i < variables->len; i++)
    g_ptr_array_set_size (ensure_entry (cache, items, ((const TwNode *) variables->pdata[i])->name)->values, 0);
}
