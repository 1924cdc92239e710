/* The record of one step of a traced run. */
#include "engine/runtime/step-record.h"

static TwValueInfo *
copy_slots (const TwValueInfo *infos, int count)
{
  TwValueInfo *copies = g_new0 (TwValueInfo, count);

  for (int i = 0; i < count; i++)
    {
      tw_value_info_copy (&copies[i], &infos[i]);
      tw_tensor_replace (&copies[i].value, tw_tensor_peek (infos[i].value));
    }
  return copies;
}

static void
free_slots (TwValueInfo *infos, int count)
{
  for (int i = 0; i < count; i++)
    tw_value_info_clear (&infos[i]);
  g_free (infos);
}

TwRecord *
tw_record_new (const TwOpContext *context, const TwDevice *device, const char *kernel, int64_t microseconds)
{
  TwRecord *record = g_atomic_rc_box_new (TwRecord);

  *record = (TwRecord) { *context, device, kernel, microseconds };
  record->context.in = copy_slots (context->in, context->n_in);
  record->context.out = copy_slots (context->out, context->n_out);
  record->context.error = NULL;
  record->context.store = NULL;
  record->context.waiter = NULL;
  return record;
}

TwRecord *
tw_record_ref (const TwRecord *record)
{
  return g_atomic_rc_box_acquire ((TwRecord *) record);
}

static void
record_clear (TwRecord *record)
{
  free_slots ((TwValueInfo *) record->context.in, record->context.n_in);
  free_slots (record->context.out, record->context.n_out);
}

void
tw_record_unref (TwRecord *record)
{
  if (record != NULL)
    g_atomic_rc_box_release_full (record, (GDestroyNotify) record_clear);
}
