/* The undo log of a traced run's changes to the resource store.
 *
 * Entries are per attempt, not per step, because an EnqueueMany modifies its queue incrementally between other
 * steps. An entry only references a variable's value, which is then copied on write. */
#include "engine/runtime/undo-log.h"

typedef struct
{
  int position;
  const TwNode *node;
  TwResourceState state;
  TwQueueWaiter *waiter;
  int64_t progress;
} UndoRecord;

struct TwUndoLog
{
  GArray *entries;
};

static void
entry_clear (gpointer entry)
{
  tw_resource_state_clear (&((UndoRecord *) entry)->state);
}

TwUndoLog *
tw_undo_log_new (void)
{
  TwUndoLog *undo_log = g_new (TwUndoLog, 1);

  undo_log->entries = g_array_new (FALSE, FALSE, sizeof (UndoRecord));
  g_array_set_clear_func (undo_log->entries, entry_clear);
  return undo_log;
}

void
tw_undo_log_free (TwUndoLog *undo_log)
{
  g_array_unref (undo_log->entries);
  g_free (undo_log);
}

static void
save_state (TwUndoLog *undo_log, int position, const TwOpContext *context, const TwNode *node)
{
  UndoRecord entry = { position, node, .waiter = context->waiter, .progress = context->waiter->progress };

  tw_resource_state_copy (&entry.state, tw_store_get (context->store, node));
  g_array_append_val (undo_log->entries, entry);
}

guint
tw_undo_log_save (TwUndoLog *undo_log, int position, const TwOpContext *context)
{
  const TwOp *const op = context->node->op;
  const guint length = undo_log->entries->len;

  if (op->flags & TW_OP_RANDOM)
    save_state (undo_log, position, context, context->node);
  for (int i = 0; i < context->n_in; i++)
    if ((op->flags & TW_OP_CHANGES_STATE) && (tw_op_get_input_port (op, i, context->n_in)->flags & TW_PORT_HANDLE))
      save_state (undo_log, position, context, context->in[i].resource);
  return length;
}

void
tw_undo_log_truncate (TwUndoLog *undo_log, guint length)
{
  g_array_set_size (undo_log->entries, length);
}

void
tw_undo_log_undo (TwUndoLog *undo_log, int position, TwStore *store)
{
  guint length = undo_log->entries->len;

  for (; length > 0 && g_array_index (undo_log->entries, UndoRecord, length - 1).position >= position; length--)
    {
      const UndoRecord *const entry = &g_array_index (undo_log->entries, UndoRecord, length - 1);

      tw_resource_state_copy (tw_store_get (store, entry->node), &entry->state);
      entry->waiter->progress = entry->progress;
    }
  tw_undo_log_truncate (undo_log, length);
}
