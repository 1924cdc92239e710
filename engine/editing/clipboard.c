/* Copy and paste. A fragment is a separate document whose items retain their full paths. */
#include "engine/document/graph-json.h"
#include "engine/editing/edit-helpers.h"

#include <string.h>

/* The fragment setting that records the scope that the selection was copied from. */
#define SCOPE_KEY "copied_from"

void
tw_paste_result_clear (TwPasteResult *result)
{
  g_clear_pointer (&result->paths, g_strfreev);
  g_clear_pointer (&result->ids, g_hash_table_unref);
}

static TwDocument *
make_fragment (const TwDocument *document, const char *const *paths, GError **error)
{
  g_autofree char *scope = tw_require_sibling_paths (document, paths, error);

  if (scope == NULL)
    return NULL;

  g_autoptr (GPtrArray) selected = tw_paths_list_items (document, paths);
  g_autoptr (GPtrArray) unselected = g_ptr_array_new ();
  TwDocument *fragment = tw_document_copy (document);

  for (guint i = 0, next = 0; i < document->items->len; i++)
    if (next < selected->len && selected->pdata[next] == document->items->pdata[i])
      next++;
    else
      g_ptr_array_add (unselected, document->items->pdata[i]);
  tw_draft_remove_items (fragment, unselected, false);
  json_object_clear (fragment->settings);
  json_object_set_new (fragment->settings, SCOPE_KEY, json_string (scope));
  return fragment;
}

char *
tw_edit_copy_to_text (const TwDocument *document, const char *const *paths, GError **error)
{
  g_autoptr (TwDocument) fragment = make_fragment (document, paths, error);
  g_autoptr (json_t) json = fragment != NULL ? tw_document_to_json (fragment, NULL) : NULL;

  return json != NULL ? tw_document_json_to_text (json) : NULL;
}

/* The root scope, unless the fragment names a scope that contains all of its items. */
static const char *
get_fragment_scope (const TwDocument *fragment)
{
  const char *const scope = json_string_value (json_object_get (fragment->settings, SCOPE_KEY));

  for (guint i = 0; scope != NULL && i < fragment->items->len; i++)
    {
      const char *const name = tw_document_get_nth_item (fragment, i)->name;

      if (!tw_path_contains (scope, name) || g_str_equal (scope, name))
        return "";
    }
  return scope != NULL ? scope : "";
}

/* Returns a copy of fragment whose top-level nodes and groups are renamed to unused paths in scope. */
static TwDocument *
rename_fragment (const TwDocument *fragment, const TwDocument *document, const char *scope, char ***paths)
{
  g_autoptr (GHashTable) names = tw_names_new (document, scope);
  g_autoptr (GHashTable) renames = g_hash_table_new (g_str_hash, g_str_equal);
  g_auto (GStrv) children = tw_scope_list_children (fragment, get_fragment_scope (fragment));
  TwDocument *renamed = tw_document_copy (fragment);

  *paths = tw_names_reserve_paths (names, scope, (const char *const *) children);
  for (size_t i = 0; children[i] != NULL; i++)
    g_hash_table_insert (renames, children[i], (*paths)[i]);
  tw_draft_rename_paths (renamed, renames);
  return renamed;
}

static TwId
remap_id (GHashTable *new_ids, TwId id)
{
  return GPOINTER_TO_UINT (g_hash_table_lookup (new_ids, GUINT_TO_POINTER (id)));
}

/* Appends the fragment's items in order, with ids starting at draft->next_id. */
static void
add_items (TwDocument *draft, const TwDocument *fragment)
{
  g_autoptr (GHashTable) new_ids = g_hash_table_new (NULL, NULL);

  for (guint i = 0; i < fragment->items->len; i++)
    g_hash_table_insert (new_ids, GUINT_TO_POINTER (tw_document_get_nth_item (fragment, i)->id),
                         GUINT_TO_POINTER (draft->next_id + i));
  for (guint i = 0; i < fragment->items->len; i++)
    {
      TwItem *item = tw_item_copy (tw_document_get_nth_item (fragment, i));
      TwEdge *const edges = (TwEdge *) item->inputs->data;
      TwId *const controls = (TwId *) item->controls->data;

      item->id = remap_id (new_ids, item->id);
      for (guint input = 0; input < item->inputs->len; input++)
        edges[input].source = remap_id (new_ids, edges[input].source);
      for (guint control = 0; control < item->controls->len; control++)
        controls[control] = remap_id (new_ids, controls[control]);
      tw_document_add_item (draft, item);
    }
}

/* The groups that enclosed the selection were not copied, so their positions are skipped. */
static void
add_group_positions (TwDocument *draft, const TwDocument *fragment, const char *scope)
{
  GHashTableIter groups;
  gpointer path = NULL;
  gpointer position = NULL;

  g_hash_table_iter_init (&groups, fragment->groups);
  while (g_hash_table_iter_next (&groups, &path, &position))
    if (!tw_path_contains (path, scope))
      tw_document_set_group_position (draft, path, *(const TwPosition *) position);
}

static TwDocument *
paste_fragment (const TwDocument *document, const TwDocument *fragment, const char *scope, TwPosition top_left,
                TwPasteResult *result, GError **error)
{
  if (!tw_require_capacity (document, scope, fragment->items->len, error))
    return NULL;

  g_auto (GStrv) paths = NULL;
  g_autoptr (TwDocument) renamed = rename_fragment (fragment, document, scope, &paths);
  TwDocument *draft = tw_document_copy (document);

  if (top_left.is_set)
    tw_draft_translate_paths (renamed, (const char *const *) paths, top_left);
  add_items (draft, renamed);
  add_group_positions (draft, renamed, scope);
  if (result != NULL)
    {
      *result =
          (TwPasteResult) { g_steal_pointer (&paths), g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL) };
      for (guint i = 0; i < fragment->items->len; i++)
        g_hash_table_insert (result->ids, g_strdup (tw_document_get_nth_item (fragment, i)->name),
                             GUINT_TO_POINTER (document->next_id + i));
    }
  return draft;
}

TwDocument *
tw_edit_paste (const TwDocument *document, const char *text, const char *scope, TwPosition top_left,
               TwPasteResult *result, GError **error)
{
  g_autoptr (json_t) json = tw_json_parse (text, strlen (text), NULL);

  if (json_array_size (json_object_get (json, "nodes")) == 0)
    {
      tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("The clipboard contains no nodes. Copy some first."));
      return NULL;
    }

  g_autoptr (TwDocument) fragment = tw_document_from_json (json, NULL, error);
  return fragment != NULL ? paste_fragment (document, fragment, scope, top_left, result, error) : NULL;
}
