/* Helpers for edit operations: argument checks, unique names, and mutation of a draft (an unshared revision). */
#pragma once

#include "engine/editing/edit.h"
#include "engine/lowering/lower.h"

/* Each sets error on failure. */
[[nodiscard]] const TwItem *tw_require_item (const TwDocument *document, TwId id, GError **error);
/* Requires at least one path, all in the same scope, and returns that scope. Free with g_free(). */
[[nodiscard]] char *tw_require_sibling_paths (const TwDocument *document, const char *const *paths, GError **error);
/* Requires that item_count more items can be added to scope. */
[[nodiscard]] bool tw_require_capacity (const TwDocument *document, const char *scope, guint item_count,
                                        GError **error);

/* The set of names in use in scope. Case-insensitive, as in a graph. */
[[nodiscard]] GHashTable *tw_names_new (const TwDocument *document, const char *scope);
bool tw_names_reserve (GHashTable *names, const char *name);
/* Call only before any numbered name is reserved. */
void tw_names_release (GHashTable *names, const char *name);
/* These reserve and return the first unused name among stem1, stem2…, or among name and its numbered forms. */
char *tw_names_reserve_numbered (GHashTable *names, const char *stem);
char *tw_names_reserve_unique (GHashTable *names, const char *name);
/* Reserves a path in scope for each of source_paths, retaining its leaf name if that is unused. Free with
 * g_strfreev(). */
char **tw_names_reserve_paths (GHashTable *names, const char *scope, const char *const *source_paths);

/* Clamps position to the range that a file can store. */
TwPosition tw_position_clamp (TwPosition position);

/* One position per path. */
void tw_draft_set_positions (TwDocument *draft, const char *const *paths, const TwPosition *positions);
/* Translates paths together so that their top left corner is at top_left. */
void tw_draft_translate_paths (TwDocument *draft, const char *const *paths, TwPosition top_left);
/* Renames simultaneously, so a new path may equal another entry's old path. renames maps old paths to new paths. */
void tw_draft_rename_paths (TwDocument *draft, GHashTable *renames);
void tw_draft_rename_path (TwDocument *draft, const char *from, const char *to);
/* Removes the items (TwItem) and every edge from them. */
void tw_draft_remove_items (TwDocument *draft, const GPtrArray *items, bool reconnect);

/* In edit-edges.c. */
[[nodiscard]] bool tw_draft_connect (TwDocument *draft, TwEdge from, TwId to, int input, GError **error);
[[nodiscard]] bool tw_draft_insert (TwDocument *draft, TwId id, TwId before, int input, GError **error);
[[nodiscard]] bool tw_draft_add_control (TwDocument *draft, TwId source_id, TwId target_id, GError **error);
/* For these two, the edge must exist. */
void tw_draft_disconnect (TwDocument *draft, TwId id, int input);
void tw_draft_remove_control (TwDocument *draft, TwId source_id, TwId target_id);

/* In dynamic-batch.c: lets a network exported with a fixed batch size accept any. lowering must be the draft's. */
void tw_draft_make_batch_dynamic (TwDocument *draft, const TwLowering *lowering);
