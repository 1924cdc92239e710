/* Finds the step that first produced a NaN, an infinity or a value above the threshold, as opposed to the later
 * steps that propagate it. */
#pragma once

#include "engine/debugger/debug-config.h"
#include "engine/runtime/step-record.h"

typedef enum
{
  TW_BREAK_NONE,
  TW_BREAK_BREAKPOINT,
  TW_BREAK_NAN,
  TW_BREAK_INFINITY,
  TW_BREAK_THRESHOLD,
} TwBreakReason;

/* The cause of a break. */
typedef struct
{
  TwBreakReason reason;
  TwOutput output; /* the tensor with the offending elements, or the effect of the node at a breakpoint */
  int64_t index;   /* of the first offending element */
  int64_t count;   /* of offending elements */
} TwBreakEvent;

/* Returns the most severe break condition of debug_config that an output of record meets and none of its inputs
 * does. */
TwBreakEvent tw_numeric_check_record (const TwDebugConfig *debug_config, const TwRecord *record);
/* The same for a fed value. */
TwBreakEvent tw_numeric_check_feed (const TwDebugConfig *debug_config, TwOutput output, const TwTensor *value);
