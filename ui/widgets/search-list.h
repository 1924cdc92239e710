/* A search entry above a list of results. The focus stays in the entry, where Up and Down move the selection.
 *
 * It emits "chosen" (TwSearchItem *item) on a click or Enter, and "dismissed" on Escape. */
#pragma once

#include "ui/model/search-item.h"

#include <gtk/gtk.h>

#define TW_TYPE_SEARCH_LIST (tw_search_list_get_type ())
G_DECLARE_FINAL_TYPE (TwSearchList, tw_search_list, TW, SEARCH_LIST, GtkBox)

typedef enum
{
  TW_SEARCH_LIST_STYLE_PALETTE, /* rows can be dragged, and have no details until there is a query */
  TW_SEARCH_LIST_STYLE_POPOVER, /* the first row is preselected */
} TwSearchListStyle;

/* Takes ownership of items, an array of TwSearchItem. placeholder is shown in the empty entry. */
[[nodiscard]] TwSearchList *tw_search_list_new (TwSearchListStyle style, GPtrArray *items, const char *placeholder);

void tw_search_list_clear (TwSearchList *self);
