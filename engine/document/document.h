/* TwDocument: the editable model that a file stores. Unlike a graph it may be invalid in any way: see lower.h.
 *
 * Each revision is reference-counted and immutable once shared, so any thread may read it and the undo history is a
 * list of revisions. To edit, make a copy, which shares its items with the original (copy-on-write). */
#pragma once

#include "engine/document/item.h"

/* The setting that engine/datasets/split.h describes. */
#define TW_SPLIT_KEY "split"

typedef struct
{
  char *title;
  GPtrArray *items; /* of TwItem, sorted by id */
  TwId next_id;
  GHashTable *groups; /* name scope → TwPosition, for the groups that have an explicit position */
  json_t *settings;   /* "classes", "preprocessing", "training", "data", and keys of a later release */
} TwDocument;

[[nodiscard]] TwDocument *tw_document_new (const char *title);
[[nodiscard]] TwDocument *tw_document_copy (const TwDocument *document);
TwDocument *tw_document_ref (const TwDocument *document);
void tw_document_unref (TwDocument *document);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwDocument, tw_document_unref)

static inline const TwItem *
tw_document_get_nth_item (const TwDocument *document, guint index)
{
  return document->items->pdata[index];
}

/* NULL if there is no such item. Lookup by name is a linear search. */
const TwItem *tw_document_get_item (const TwDocument *document, TwId id);
const TwItem *tw_document_find_item (const TwDocument *document, const char *name);

/* Whether two revisions lower to the same graph: they differ only in title, positions, note text and learning rate. */
bool tw_document_has_same_graph (const TwDocument *a, const TwDocument *b);

/* The name of class index, or the index as a string if the document has no name for it. Free with g_free(). */
char *tw_document_get_class_name (const TwDocument *document, int64_t index);

/* draft must be a revision that is not shared yet. */

/* Takes ownership of item. If its id is 0, it is assigned next_id. */
TwId tw_document_add_item (TwDocument *draft, TwItem *item);
/* Replaces the item in draft with a mutable copy, and returns the copy. */
TwItem *tw_document_edit_item (TwDocument *draft, TwId id);
/* The caller must remove the edges that refer to the item. */
void tw_document_remove_item (TwDocument *draft, TwId id);
void tw_document_set_group_position (TwDocument *draft, const char *scope, TwPosition position);
