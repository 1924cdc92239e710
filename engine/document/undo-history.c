/* Undo and redo. */
#include "engine/document/undo-history.h"

typedef struct
{
  TwDocument *document;
  char *label; /* of the edit that produced it */
} UndoEntry;

struct TwHistory
{
  GArray *entries;
  guint current_index;
  char *gesture; /* of the last edit, while more may be merged into it */
  TwDocument *saved;
};

static void
undo_entry_clear (UndoEntry *entry)
{
  tw_document_unref (entry->document);
  g_free (entry->label);
}

static const UndoEntry *
get_entry (const TwHistory *history, guint index)
{
  return &g_array_index (history->entries, UndoEntry, index);
}

TwHistory *
tw_history_new (const TwDocument *document)
{
  TwHistory *history = g_new0 (TwHistory, 1);
  const UndoEntry first = { tw_document_ref (document), NULL };

  history->entries = g_array_new (FALSE, FALSE, sizeof (UndoEntry));
  g_array_set_clear_func (history->entries, (GDestroyNotify) undo_entry_clear);
  g_array_append_val (history->entries, first);
  history->saved = tw_document_ref (document);
  return history;
}

void
tw_history_free (TwHistory *history)
{
  g_clear_pointer (&history->saved, tw_document_unref);
  g_array_unref (history->entries);
  g_free (history->gesture);
  g_free (history);
}

const TwDocument *
tw_history_get_document (const TwHistory *history)
{
  return get_entry (history, history->current_index)->document;
}

void
tw_history_push (TwHistory *history, const TwDocument *document, const char *label, const char *gesture)
{
  const UndoEntry entry = { tw_document_ref (document), g_strdup (label) };

  if (gesture == NULL || g_strcmp0 (gesture, history->gesture) != 0)
    history->current_index++;
  g_array_set_size (history->entries, history->current_index);
  g_array_append_val (history->entries, entry);
  g_free (history->gesture);
  history->gesture = g_strdup (gesture);
}

void
tw_history_amend (TwHistory *history, const TwDocument *document)
{
  UndoEntry *const entry = &g_array_index (history->entries, UndoEntry, history->current_index);
  g_autoptr (TwDocument) old = entry->document;

  entry->document = tw_document_ref (document);
  if (history->saved == old)
    tw_history_mark_saved (history, document);
}

void
tw_history_end_gesture (TwHistory *history)
{
  g_clear_pointer (&history->gesture, g_free);
}

guint
tw_history_count_undo_steps (const TwHistory *history)
{
  return history->current_index;
}

bool
tw_history_undo (TwHistory *history)
{
  tw_history_end_gesture (history);
  if (history->current_index == 0)
    return false;
  history->current_index--;
  return true;
}

bool
tw_history_redo (TwHistory *history)
{
  tw_history_end_gesture (history);
  if (history->current_index + 1 == history->entries->len)
    return false;
  history->current_index++;
  return true;
}

const char *
tw_history_get_undo_label (const TwHistory *history)
{
  return get_entry (history, history->current_index)->label;
}

const char *
tw_history_get_redo_label (const TwHistory *history)
{
  return history->current_index + 1 < history->entries->len ? get_entry (history, history->current_index + 1)->label
                                                            : NULL;
}

void
tw_history_mark_saved (TwHistory *history, const TwDocument *document)
{
  TwDocument *saved = document != NULL ? tw_document_ref (document) : NULL;

  g_clear_pointer (&history->saved, tw_document_unref);
  history->saved = saved;
  tw_history_end_gesture (history);
}

bool
tw_history_is_modified (const TwHistory *history)
{
  return tw_history_get_document (history) != history->saved;
}
