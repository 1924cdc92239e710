/* The undo log of a traced run's changes to the resource store. Saving and undoing require the store's lock. */
#pragma once

#include "engine/graph/op-context.h"
#include "engine/resources/resource-store.h"

typedef struct TwUndoLog TwUndoLog;

[[nodiscard]] TwUndoLog *tw_undo_log_new (void);
void tw_undo_log_free (TwUndoLog *undo_log);

/* Saves the state that context is about to modify, tagged with position. Returns the previous length of the log. */
guint tw_undo_log_save (TwUndoLog *undo_log, int position, const TwOpContext *context);
/* Discards the entries beyond length, for an attempt that changed nothing. */
void tw_undo_log_truncate (TwUndoLog *undo_log, guint length);

/* Undoes all changes made at or after position. */
void tw_undo_log_undo (TwUndoLog *undo_log, int position, TwStore *store);
