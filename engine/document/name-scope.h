/* Name scopes and paths. Each child of a name scope ("" is the root) is either one item or a group: all items under
 * "scope/name/", plus the item named "scope/name" if it exists. A child is identified by its path, and a selection
 * is a NULL-terminated array of paths. */
#pragma once

#include "engine/document/document.h"

/* Path components. Free the non-const results with g_free(). */
const char *tw_path_get_leaf (const char *path);
char *tw_path_get_scope (const char *path);
char *tw_path_join (const char *scope, const char *leaf);
/* Whether name is path itself or a descendant of it. "" contains every name. */
bool tw_path_contains (const char *path, const char *name);

/* The paths of the scope's children, in the order of their first items. Free with g_strfreev(). */
char **tw_scope_list_children (const TwDocument *document, const char *scope);

/* The TwItems at or under paths, borrowed and sorted by id. */
GPtrArray *tw_paths_list_items (const TwDocument *document, const char *const *paths);

/* Linear in the item count. To query many paths, use tw_paths_build_index(). */
bool tw_path_is_group (const TwDocument *document, const char *path);
/* A new table of the paths in all scopes: path → item id as GUINT_TO_POINTER(), or NULL for a group. */
GHashTable *tw_paths_build_index (const TwDocument *document);

/* One position per path. Free with g_free(). */
TwPosition *tw_paths_get_positions (const TwDocument *document, const char *const *paths);

/* The minimum x and y over the paths that have an explicit position. */
TwPosition tw_paths_get_top_left (const TwDocument *document, const char *const *paths);

/* Fails if groups are nested deeper than TW_MAX_NESTING, the limit for a file. */
[[nodiscard]] bool tw_scope_check_nesting (const TwDocument *document, GError **error);
