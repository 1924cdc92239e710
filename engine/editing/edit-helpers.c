/* Helpers for edit operations. */
#include "engine/editing/edit-helpers.h"

#include "engine/document/lesson-scenes.h"
#include "engine/graph/graph.h"

#include <math.h>
#include <string.h>

constexpr double MAX_COORDINATE = 1e8;

const TwItem *
tw_require_item (const TwDocument *document, TwId id, GError **error)
{
  const TwItem *const item = tw_document_get_item (document, id);

  if (item == NULL)
    tw_fail (error, TW_ERROR_NOT_FOUND, _ ("That node is no longer in the document."));
  return item;
}

char *
tw_require_sibling_paths (const TwDocument *document, const char *const *paths, GError **error)
{
  if (paths[0] == NULL)
    {
      tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("Nothing is selected."));
      return NULL;
    }

  g_autofree char *scope = tw_path_get_scope (paths[0]);
  g_auto (GStrv) children = tw_scope_list_children (document, scope);
  g_autoptr (GHashTable) existing = g_hash_table_new (g_str_hash, g_str_equal);

  for (char **child = children; *child != NULL; child++)
    g_hash_table_add (existing, *child);
  for (; *paths != NULL; paths++)
    if (!g_hash_table_contains (existing, *paths))
      {
        tw_fail (error, TW_ERROR_NOT_FOUND, _ ("There is no “%s” in this scope of the document."), *paths);
        return NULL;
      }
  return g_steal_pointer (&scope);
}

bool
tw_require_capacity (const TwDocument *document, const char *scope, guint item_count, GError **error)
{
  for (guint i = 0; i < document->items->len; i++)
    {
      const TwItem *const item = tw_document_get_nth_item (document, i);

      if (tw_path_contains (item->name, scope) && tw_item_type_find (item->type).layer != NULL)
        return tw_fail (error, TW_ERROR_FAILED_PRECONDITION,
                        _ ("%s is a layer, which generates its own ops. Ungroup it to change them."), item->name);
    }
  return document->items->len + item_count <= TW_MAX_NODES
         || tw_fail (error, TW_ERROR_RESOURCE_EXHAUSTED, _ ("The graph has more nodes than the limit of %d."),
                     TW_MAX_NODES);
}

GHashTable *
tw_names_new (const TwDocument *document, const char *scope)
{
  GHashTable *names = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  g_auto (GStrv) children = tw_scope_list_children (document, scope);

  for (char **path = children; *path != NULL; path++)
    tw_names_reserve (names, tw_path_get_leaf (*path));
  return names;
}

bool
tw_names_reserve (GHashTable *names, const char *name)
{
  return g_hash_table_add (names, g_ascii_strdown (name, -1));
}

void
tw_names_release (GHashTable *names, const char *name)
{
  g_autofree char *key = g_ascii_strdown (name, -1);

  g_hash_table_remove (names, key);
}

/* The search resumes from the last number used for stem, so that pasting many nodes does not retry every number for
 * each. That number is stored under "stem/", which is not a valid name. */
char *
tw_names_reserve_numbered (GHashTable *names, const char *stem)
{
  g_autofree char *key = g_strconcat (stem, "/", NULL);

  for (guint number = GPOINTER_TO_UINT (g_hash_table_lookup (names, key)) + 1;; number++)
    {
      g_autofree char *name = g_strdup_printf ("%s%u", stem, number);

      if (tw_names_reserve (names, name))
        {
          g_hash_table_insert (names, g_steal_pointer (&key), GUINT_TO_POINTER (number));
          return g_steal_pointer (&name);
        }
    }
}

char *
tw_names_reserve_unique (GHashTable *names, const char *name)
{
  size_t length = strlen (name);

  if (tw_names_reserve (names, name))
    return g_strdup (name);

  /* The digit in Relu6 or ConcatV2 is not a numeric suffix. */
  while (length > 0 && g_ascii_isdigit (name[length - 1]) && tw_op_find (name) == NULL)
    length--;

  g_autofree char *stem = name[length] != '\0' ? g_strndup (name, length) : g_strconcat (name, "_", NULL);
  return tw_names_reserve_numbered (names, stem);
}

char **
tw_names_reserve_paths (GHashTable *names, const char *scope, const char *const *source_paths)
{
  char **paths = g_new0 (char *, g_strv_length ((char **) source_paths) + 1);

  for (size_t i = 0; source_paths[i] != NULL; i++)
    if (tw_names_reserve (names, tw_path_get_leaf (source_paths[i])))
      paths[i] = tw_path_join (scope, tw_path_get_leaf (source_paths[i]));
  for (size_t i = 0; source_paths[i] != NULL; i++)
    if (paths[i] == NULL)
      {
        g_autofree char *name = tw_names_reserve_unique (names, tw_path_get_leaf (source_paths[i]));

        paths[i] = tw_path_join (scope, name);
      }
  return paths;
}

TwPosition
tw_position_clamp (TwPosition position)
{
  if (!position.is_set || isnan (position.x) || isnan (position.y))
    return (TwPosition) {};
  return (TwPosition) { true, CLAMP (position.x, -MAX_COORDINATE, MAX_COORDINATE),
                        CLAMP (position.y, -MAX_COORDINATE, MAX_COORDINATE) };
}

void
tw_draft_set_positions (TwDocument *draft, const char *const *paths, const TwPosition *positions)
{
  g_autoptr (GHashTable) path_index = tw_paths_build_index (draft);

  for (size_t i = 0; paths[i] != NULL; i++)
    {
      const TwId id = GPOINTER_TO_UINT (g_hash_table_lookup (path_index, paths[i]));

      if (id != 0)
        tw_document_edit_item (draft, id)->position = tw_position_clamp (positions[i]);
      else
        tw_document_set_group_position (draft, paths[i], tw_position_clamp (positions[i]));
    }
}

void
tw_draft_translate_paths (TwDocument *draft, const char *const *paths, TwPosition top_left)
{
  const TwPosition old_top_left = tw_paths_get_top_left (draft, paths);
  const bool is_single = paths[0] != NULL && paths[1] == NULL;
  g_autofree TwPosition *positions = tw_paths_get_positions (draft, paths);

  for (size_t i = 0; paths[i] != NULL; i++)
    positions[i] = (TwPosition) { positions[i].is_set && top_left.is_set, positions[i].x - old_top_left.x + top_left.x,
                                  positions[i].y - old_top_left.y + top_left.y };
  tw_draft_set_positions (draft, paths, is_single ? &top_left : positions);
}

/* Removes the positions of groups that no longer exist. */
static void
prune_groups (TwDocument *draft)
{
  g_autoptr (GHashTable) path_index = tw_paths_build_index (draft);
  GHashTableIter groups;
  gpointer path = NULL;

  g_hash_table_iter_init (&groups, draft->groups);
  while (g_hash_table_iter_next (&groups, &path, NULL))
    if (!g_hash_table_contains (path_index, path) || g_hash_table_lookup (path_index, path) != NULL)
      g_hash_table_iter_remove (&groups);
}

/* The new name if name is at or under a key of renames, otherwise NULL. */
static char *
get_renamed_path (GHashTable *renames, const char *name)
{
  g_autofree char *path = g_strdup (name);

  for (char *end = path + strlen (path); end != NULL; end = strrchr (path, '/'))
    {
      *end = '\0';
      if (g_hash_table_contains (renames, path))
        return g_strconcat (g_hash_table_lookup (renames, path), name + (end - path), NULL);
    }
  return NULL;
}

void
tw_draft_rename_paths (TwDocument *draft, GHashTable *renames)
{
  g_autoptr (GHashTable) old_groups = draft->groups;
  GHashTableIter groups;
  gpointer path = NULL;
  gpointer position = NULL;

  for (guint i = 0; i < draft->items->len; i++)
    {
      char *name = get_renamed_path (renames, tw_document_get_nth_item (draft, i)->name);

      if (name != NULL)
        {
          TwItem *const item = tw_document_edit_item (draft, tw_document_get_nth_item (draft, i)->id);

          g_free (item->name);
          item->name = name;
        }
    }
  draft->groups = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
  g_hash_table_iter_init (&groups, old_groups);
  while (g_hash_table_iter_next (&groups, &path, &position))
    {
      g_autofree char *new_path = get_renamed_path (renames, path);

      tw_document_set_group_position (draft, new_path != NULL ? new_path : path, *(const TwPosition *) position);
    }
  prune_groups (draft);
  tw_draft_rename_in_scenes (draft, get_renamed_path, renames);

  json_t *const signature = json_object_get (draft->settings, TW_SIGNATURE_KEY);
  const char *const output = json_string_value (json_object_get (signature, "output"));
  g_autofree char *new_output = output != NULL ? get_renamed_path (renames, output) : NULL;
  if (new_output != NULL)
    {
      json_t *renamed = json_copy (signature);

      json_object_set_new (renamed, "output", json_string (new_output));
      json_object_set_new (draft->settings, TW_SIGNATURE_KEY, renamed);
    }
}

void
tw_draft_rename_path (TwDocument *draft, const char *from, const char *to)
{
  g_autoptr (GHashTable) renames = g_hash_table_new (g_str_hash, g_str_equal);

  g_hash_table_insert (renames, (gpointer) from, (gpointer) to);
  tw_draft_rename_paths (draft, renames);
}

/* Follows first inputs back to an item that is not removed. The step limit terminates a cycle loaded from a file. */
static TwEdge
find_surviving_source (GHashTable *removed, TwEdge edge)
{
  for (guint steps = 0; steps <= g_hash_table_size (removed); steps++)
    {
      const TwItem *const item = g_hash_table_lookup (removed, GUINT_TO_POINTER (edge.source));

      if (item == NULL)
        return edge;
      edge = tw_item_get_input (item, 0);
    }
  return (TwEdge) {};
}

static void
remove_dangling_edges (TwDocument *draft, TwId id, GHashTable *removed, bool reconnect)
{
  g_autoptr (TwItem) item = tw_item_ref (tw_document_get_item (draft, id));

  /* In reverse, because disconnecting a list input shifts the following ones. */
  for (int i = (int) item->inputs->len - 1; i >= 0; i--)
    {
      const TwEdge edge = tw_item_get_input (item, i);

      if (!g_hash_table_contains (removed, GUINT_TO_POINTER (edge.source)))
        continue;

      const TwEdge replacement = reconnect ? find_surviving_source (removed, edge) : (TwEdge) {};
      if (replacement.source != 0)
        g_array_index (tw_document_edit_item (draft, id)->inputs, TwEdge, i) = replacement;
      else
        tw_draft_disconnect (draft, id, i);
    }
  for (int i = (int) item->controls->len - 1; i >= 0; i--)
    if (g_hash_table_contains (removed, GUINT_TO_POINTER (g_array_index (item->controls, TwId, i))))
      g_array_remove_index (tw_document_edit_item (draft, id)->controls, i);
}

void
tw_draft_remove_items (TwDocument *draft, const GPtrArray *items, bool reconnect)
{
  g_autoptr (GHashTable) removed = g_hash_table_new (NULL, NULL);
  g_autoptr (GPtrArray) old_items = draft->items;

  for (guint i = 0; i < items->len; i++)
    g_hash_table_insert (removed, GUINT_TO_POINTER (((const TwItem *) items->pdata[i])->id), items->pdata[i]);
  draft->items = g_ptr_array_new_with_free_func ((GDestroyNotify) tw_item_unref);
  for (guint i = 0; i < old_items->len; i++)
    if (!g_hash_table_contains (removed, GUINT_TO_POINTER (((const TwItem *) old_items->pdata[i])->id)))
      g_ptr_array_add (draft->items, tw_item_ref (old_items->pdata[i]));
  for (guint i = 0; i < draft->items->len; i++)
    remove_dangling_edges (draft, tw_document_get_nth_item (draft, i)->id, removed, reconnect);
  prune_groups (draft);
}
