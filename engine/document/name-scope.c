/* Name scopes and the paths of nodes and groups. */
#include "engine/document/name-scope.h"

#include "engine/core/memory.h"

#include <string.h>

const char *
tw_path_get_leaf (const char *path)
{
  const char *const slash = strrchr (path, '/');

  return slash != NULL ? slash + 1 : path;
}

char *
tw_path_get_scope (const char *path)
{
  const char *const slash = strrchr (path, '/');

  return g_strndup (path, slash != NULL ? slash - path : 0);
}

char *
tw_path_join (const char *scope, const char *leaf)
{
  return g_strconcat (scope, scope[0] != '\0' ? "/" : "", leaf, NULL);
}

bool
tw_path_contains (const char *path, const char *name)
{
  const size_t length = strlen (path);

  return length == 0 || (strncmp (name, path, length) == 0 && (name[length] == '\0' || name[length] == '/'));
}

static bool
is_descendant (const char *scope, const char *name)
{
  return tw_path_contains (scope, name) && !g_str_equal (scope, name);
}

char **
tw_scope_list_children (const TwDocument *document, const char *scope)
{
  g_autoptr (GHashTable) seen = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  g_autoptr (GStrvBuilder) paths = g_strv_builder_new ();
  const size_t leaf_offset = scope[0] != '\0' ? strlen (scope) + 1 : 0;

  for (guint i = 0; i < document->items->len; i++)
    {
      const char *const name = tw_document_get_nth_item (document, i)->name;

      if (!is_descendant (scope, name))
        continue;

      char *path = g_strndup (name, leaf_offset + strcspn (name + leaf_offset, "/"));
      if (g_hash_table_add (seen, path))
        g_strv_builder_add (paths, path);
    }
  return g_strv_builder_end (paths);
}

/* Whether name or one of its enclosing scopes is in paths. */
static bool
is_selected (GHashTable *paths, const char *name)
{
  g_autofree char *path = g_strdup (name);

  while (!g_hash_table_contains (paths, path))
    {
      char *const slash = strrchr (path, '/');

      if (path[0] == '\0')
        return false;
      *(slash != NULL ? slash : path) = '\0';
    }
  return true;
}

GPtrArray *
tw_paths_list_items (const TwDocument *document, const char *const *paths)
{
  g_autoptr (GHashTable) selected = g_hash_table_new (g_str_hash, g_str_equal);
  GPtrArray *items = g_ptr_array_new ();

  for (; *paths != NULL; paths++)
    g_hash_table_add (selected, (gpointer) *paths);
  for (guint i = 0; i < document->items->len; i++)
    if (is_selected (selected, tw_document_get_nth_item (document, i)->name))
      g_ptr_array_add (items, (gpointer) tw_document_get_nth_item (document, i));
  return items;
}

bool
tw_path_is_group (const TwDocument *document, const char *path)
{
  for (guint i = 0; i < document->items->len; i++)
    if (is_descendant (path, tw_document_get_nth_item (document, i)->name))
      return true;
  return false;
}

GHashTable *
tw_paths_build_index (const TwDocument *document)
{
  GHashTable *path_index = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);

  for (guint i = document->items->len; i-- > 0;)
    g_hash_table_insert (path_index, g_strdup (tw_document_get_nth_item (document, i)->name),
                         GUINT_TO_POINTER (tw_document_get_nth_item (document, i)->id));
  for (guint i = 0; i < document->items->len; i++)
    {
      const char *const name = tw_document_get_nth_item (document, i)->name;

      for (const char *slash = strchr (name, '/'); slash != NULL; slash = strchr (slash + 1, '/'))
        g_hash_table_insert (path_index, g_strndup (name, slash - name), NULL);
    }
  return path_index;
}

TwPosition *
tw_paths_get_positions (const TwDocument *document, const char *const *paths)
{
  g_autoptr (GHashTable) path_index = tw_paths_build_index (document);
  TwPosition *positions = g_new0 (TwPosition, g_strv_length ((char **) paths) + 1);

  for (size_t i = 0; paths[i] != NULL; i++)
    {
      const TwItem *const item =
          tw_document_get_item (document, GPOINTER_TO_UINT (g_hash_table_lookup (path_index, paths[i])));
      const TwPosition *const position =
          item != NULL ? &item->position : g_hash_table_lookup (document->groups, paths[i]);

      if (position != NULL)
        positions[i] = *position;
    }
  return positions;
}

TwPosition
tw_paths_get_top_left (const TwDocument *document, const char *const *paths)
{
  g_autofree TwPosition *positions = tw_paths_get_positions (document, paths);
  TwPosition corner = {};

  for (size_t i = 0; paths[i] != NULL; i++)
    if (positions[i].is_set)
      corner = corner.is_set ? (TwPosition) { true, MIN (corner.x, positions[i].x), MIN (corner.y, positions[i].y) }
                             : positions[i];
  return corner;
}

bool
tw_scope_check_nesting (const TwDocument *document, GError **error)
{
  for (guint i = 0; i < document->items->len; i++)
    {
      int depth = 0;

      for (const char *slash = tw_document_get_nth_item (document, i)->name; (slash = strchr (slash, '/')) != NULL;
           slash++)
        if (++depth > TW_MAX_NESTING)
          return tw_fail (error, TW_ERROR_RESOURCE_EXHAUSTED,
                          _ ("Groups are nested deeper than the limit of %d levels."), TW_MAX_NESTING);
    }
  return true;
}
