/* Undo history: a list of revisions and the index of the current one. Not thread-safe. */
#pragma once

#include "engine/document/document.h"

typedef struct TwHistory TwHistory;

/* The initial revision is marked as saved. All functions here take their own reference to document. */
[[nodiscard]] TwHistory *tw_history_new (const TwDocument *document);
void tw_history_free (TwHistory *history);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwHistory, tw_history_free)

const TwDocument *tw_history_get_document (const TwHistory *history);

/* Makes document the current revision and discards the redo steps. label is translated, such as "Move". Consecutive
 * edits with the same non-NULL gesture are merged into one step. */
void tw_history_push (TwHistory *history, const TwDocument *document, const char *label, const char *gesture);
/* Replaces the current revision without adding an undo step. If that revision was marked as saved, document is too. */
void tw_history_amend (TwHistory *history, const TwDocument *document);
/* Prevents the next edit from merging with the previous one. Undo, redo and save do this too. */
void tw_history_end_gesture (TwHistory *history);

/* The number of steps that can be undone. */
[[nodiscard]] guint tw_history_count_undo_steps (const TwHistory *history);

/* False if there is no such step. */
bool tw_history_undo (TwHistory *history);
bool tw_history_redo (TwHistory *history);
/* NULL if there is no such step. */
const char *tw_history_get_undo_label (const TwHistory *history);
const char *tw_history_get_redo_label (const TwHistory *history);

/* Records the revision that the file contains, which after a slow save may not be the current one. NULL if no
 * revision is saved. */
void tw_history_mark_saved (TwHistory *history, const TwDocument *document);
bool tw_history_is_modified (const TwHistory *history);
