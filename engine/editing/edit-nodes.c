/* Editing nodes and groups by path: position, delete, rename and group. */
#include "engine/editing/edit-helpers.h"

#include <string.h>

TwDocument *
tw_edit_clear_positions (const TwDocument *document, const char *scope)
{
  TwDocument *draft = tw_document_copy (document);
  g_auto (GStrv) children = tw_scope_list_children (document, scope);
  g_autofree TwPosition *unset_positions = g_new0 (TwPosition, g_strv_length (children));

  tw_draft_set_positions (draft, (const char *const *) children, unset_positions);
  return draft;
}

TwDocument *
tw_edit_delete (const TwDocument *document, const char *const *paths, bool reconnect, GError **error)
{
  g_autofree char *scope = tw_require_sibling_paths (document, paths, error);

  if (scope == NULL)
    return NULL;

  g_autoptr (GPtrArray) items = tw_paths_list_items (document, paths);
  TwDocument *draft = tw_document_copy (document);
  tw_draft_remove_items (draft, items, reconnect);
  return draft;
}

TwDocument *
tw_edit_set_bypassed (const TwDocument *document, const char *const *paths, bool bypassed, GError **error)
{
  g_autofree char *scope = tw_require_sibling_paths (document, paths, error);
  bool applies = false;

  if (scope == NULL)
    return NULL;

  g_autoptr (GPtrArray) items = tw_paths_list_items (document, paths);
  g_autoptr (TwDocument) draft = tw_document_copy (document);
  for (guint i = 0; i < items->len; i++)
    {
      const TwItem *const item = items->pdata[i];

      if (bypassed && (tw_item_count_inputs (item) == 0 || !tw_item_has_output (item)))
        continue;
      tw_document_edit_item (draft, item->id)->bypassed = bypassed;
      applies = true;
    }
  if (applies)
    return g_steal_pointer (&draft);
  tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("%s cannot be bypassed, because no value passes through it."),
           paths[0]);
  return NULL;
}

/* Other characters are special in a path, a tensor name or a command line. */
static bool
require_valid_name (const char *name, GError **error)
{
  if (name[0] == '\0')
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("A name cannot be empty."));
  for (const char *cursor = name; *cursor != '\0'; cursor = g_utf8_next_char (cursor))
    if (!g_unichar_isalnum (g_utf8_get_char (cursor)) && !g_unichar_ismark (g_utf8_get_char (cursor))
        && strchr ("_-.", *cursor) == NULL)
      return tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
                      _ ("A name cannot contain “%.*s”. Use letters, digits, “_”, “-” and “.”."),
                      (int) (g_utf8_next_char (cursor) - cursor), cursor);
  return true;
}

TwDocument *
tw_edit_rename (const TwDocument *document, const char *path, const char *name, GError **error)
{
  g_autofree char *scope = tw_require_sibling_paths (document, TW_NAMES (path), error);
  g_autofree char *leaf = g_strstrip (g_utf8_make_valid (name, -1));

  if (scope == NULL || !require_valid_name (leaf, error))
    return NULL;

  g_autofree char *new_path = tw_path_join (scope, leaf);
  g_auto (GStrv) children = tw_scope_list_children (document, scope);
  for (char **other = children; *other != NULL; other++)
    if (!g_str_equal (*other, path) && g_ascii_strcasecmp (*other, new_path) == 0)
      {
        tw_fail (error, TW_ERROR_ALREADY_EXISTS, _ ("A node named %s already exists. Choose another name."), *other);
        return NULL;
      }

  TwDocument *draft = tw_document_copy (document);
  tw_draft_rename_path (draft, path, new_path);
  return draft;
}

TwDocument *
tw_edit_group (const TwDocument *document, const char *const *paths, char **group, GError **error)
{
  g_autofree char *scope = tw_require_sibling_paths (document, paths, error);

  if (scope == NULL)
    return NULL;

  g_autoptr (GHashTable) names = tw_names_new (document, scope);
  g_autoptr (GHashTable) renames = g_hash_table_new_full (g_str_hash, g_str_equal, NULL, g_free);
  g_autofree char *name = tw_names_reserve_numbered (names, "group");
  g_autofree char *path = tw_path_join (scope, name);
  TwDocument *draft = tw_document_copy (document);

  for (size_t i = 0; paths[i] != NULL; i++)
    g_hash_table_insert (renames, (gpointer) paths[i], tw_path_join (path, tw_path_get_leaf (paths[i])));
  tw_draft_rename_paths (draft, renames);
  tw_document_set_group_position (draft, path, tw_paths_get_top_left (document, paths));
  if (group != NULL)
    *group = g_steal_pointer (&path);
  return draft;
}

/* The paths that a group's members get in the parent scope. */
static char **
reserve_member_paths (const TwDocument *document, const char *group, const char *scope, char **members)
{
  g_autoptr (GHashTable) names = tw_names_new (document, scope);

  if (tw_document_find_item (document, group) == NULL)
    tw_names_release (names, tw_path_get_leaf (group));
  return tw_names_reserve_paths (names, scope, (const char *const *) members);
}

TwDocument *
tw_edit_ungroup (const TwDocument *document, const char *path, char ***paths, GError **error)
{
  g_autofree char *scope = tw_require_sibling_paths (document, TW_NAMES (path), error);

  if (scope == NULL)
    return NULL;
  if (!tw_path_is_group (document, path))
    {
      tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("%s is not a group."), path);
      return NULL;
    }

  g_auto (GStrv) members = tw_scope_list_children (document, path);
  g_auto (GStrv) new_paths = reserve_member_paths (document, path, scope, members);
  g_autoptr (GHashTable) renames = g_hash_table_new (g_str_hash, g_str_equal);
  TwDocument *draft = tw_document_copy (document);

  for (size_t i = 0; members[i] != NULL; i++)
    g_hash_table_insert (renames, members[i], new_paths[i]);
  tw_document_set_group_position (draft, path, (TwPosition) {});
  tw_draft_rename_paths (draft, renames);
  tw_draft_translate_paths (draft, (const char *const *) new_paths, tw_paths_get_top_left (document, TW_NAMES (path)));
  if (paths != NULL)
    *paths = g_steal_pointer (&new_paths);
  return draft;
}

TwDocument *
tw_edit_show_all (const TwDocument *document, const char *path)
{
  g_autoptr (GPtrArray) items = tw_paths_list_items (document, TW_NAMES (path));
  TwDocument *draft = tw_document_copy (document);

  for (guint i = 0; i < items->len; i++)
    {
      const TwItem *const item = items->pdata[i];

      if (item->visibility != TW_VISIBILITY_VISIBLE)
        tw_document_edit_item (draft, item->id)->visibility = TW_VISIBILITY_VISIBLE;
    }
  return draft;
}
