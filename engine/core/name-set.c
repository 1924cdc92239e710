/* A set of names that generates unique ones. */
#include "engine/core/name-set.h"

typedef struct
{
  char *name;
  guint last_suffix; /* the last one that was tried for this name */
} Entry;

struct TwNameSet
{
  TwNameComparison comparison;
  GHashTable *entries; /* a name, in lower case if case is ignored → its Entry */
};

static void
free_entry (gpointer entry)
{
  g_free (((Entry *) entry)->name);
  g_free (entry);
}

TwNameSet *
tw_name_set_new (TwNameComparison comparison)
{
  TwNameSet *set = g_new (TwNameSet, 1);

  *set = (TwNameSet) { comparison, g_hash_table_new_full (g_str_hash, g_str_equal, g_free, free_entry) };
  return set;
}

void
tw_name_set_free (TwNameSet *set)
{
  g_hash_table_unref (set->entries);
  g_free (set);
}

/* Sets *entry to the new entry for name and returns true, or to the existing one and returns false. */
static bool
insert_name (TwNameSet *set, const char *name, Entry **entry)
{
  g_autofree char *key = set->comparison == TW_NAMES_IGNORE_CASE ? g_ascii_strdown (name, -1) : g_strdup (name);

  *entry = g_hash_table_lookup (set->entries, key);
  if (*entry != NULL)
    return false;
  *entry = g_new (Entry, 1);
  **entry = (Entry) { .name = g_strdup (name) };
  g_hash_table_insert (set->entries, g_steal_pointer (&key), *entry);
  return true;
}

bool
tw_name_set_add (TwNameSet *set, const char *name)
{
  Entry *entry = NULL;

  return insert_name (set, name, &entry);
}

const char *
tw_name_set_add_unique (TwNameSet *set, const char *name)
{
  Entry *base = NULL;

  if (insert_name (set, name, &base))
    return base->name;
  for (;;)
    {
      g_autofree char *numbered = g_strdup_printf ("%s_%u", name, ++base->last_suffix);
      Entry *entry = NULL;

      if (insert_name (set, numbered, &entry))
        return entry->name;
    }
}
