/* The record of one step of a traced run. It is reference-counted and immutable, so any thread may read it during
 * the lifetime of its graph. */
#pragma once

#include "engine/devices/device.h"
#include "engine/graph/op-context.h"

typedef struct
{
  TwOpContext context; /* the node with its input and output values, for tw_explain() */
  const TwDevice *device;
  const char *kernel; /* NULL if the step was on an untaken branch */
  int64_t microseconds;
  bool is_overridden; /* a hook replaced an output: see TwRunHooks */
} TwRecord;

/* GPU tensors must have been read back: a record references only their host copies. */
[[nodiscard]] TwRecord *tw_record_new (const TwOpContext *context, const TwDevice *device, const char *kernel,
                                       int64_t microseconds);
TwRecord *tw_record_ref (const TwRecord *record);
void tw_record_unref (TwRecord *record);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwRecord, tw_record_unref)
