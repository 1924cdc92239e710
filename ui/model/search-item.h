/* One row of a searchable list: a node type to add, a node to navigate to, or a section heading. */
#pragma once

#include "engine/core/json.h"

#include <gio/gio.h>

typedef struct
{
  GObject parent;

  char *title;       /* the display text */
  char *detail;      /* dimmed text after the title; may be NULL */
  const char *tip;   /* the tooltip; may be NULL */
  const char *color; /* the style class of its dot; may be NULL */
  char *target;      /* a layer's or an op's name, or a node's path; NULL for a heading */
  json_t *attrs;     /* of a preset; may be NULL */
  int rank_penalty;  /* added to its rank, so that the more common of two matches sorts first */

  /* private */
  GArray *keys;
} TwSearchItem;

#define TW_TYPE_SEARCH_ITEM (tw_search_item_get_type ())
GType tw_search_item_get_type (void);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwSearchItem, g_object_unref)

[[nodiscard]] TwSearchItem *tw_search_item_new (const char *title, const char *target);

/* Both add a search key. A match on a title ranks above a match on a name. */
void tw_search_item_add_title (TwSearchItem *self, const char *title);
void tw_search_item_add_name (TwSearchItem *self, const char *name);

/* Returns the items that match query, sorted by rank, or all items and headings if query is blank. Case, spaces and
 * punctuation are ignored. Both arrays hold a reference to each TwSearchItem. */
GPtrArray *tw_search_items_filter (const GPtrArray *items, const char *query);
