/* The executor. A run is a cursor over a plan. Stepping and full-speed training use the same loop with different
 * target positions. One thread drives a run at a time; any thread may cancel it. */
#pragma once

#include "engine/runtime/session.h"
#include "engine/runtime/step-record.h"

typedef struct TwRun TwRun;

typedef enum
{
  TW_RUN_NORMAL,     /* releases each value after its last use */
  TW_RUN_TRACED,     /* records every step and its state changes, so it can be rewound */
  TW_RUN_BACKGROUND, /* like TW_RUN_NORMAL, for a queue runner: blocks indefinitely, because its consumer may be built
                        later */
} TwRunMode;

typedef enum
{
  TW_RUN_DONE,
  TW_RUN_PAUSED,
  TW_RUN_BLOCKED, /* every ready step is blocked on a queue */
  TW_RUN_FAILED,
  TW_RUN_CANCELLED,
} TwRunStatus;

/* Computes nothing yet. The run retains references to session and the fed values. */
[[nodiscard]] TwRun *tw_run_new (TwSession *session, const TwRequest *request, TwRunMode mode, GError **error);
void tw_run_free (TwRun *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwRun, tw_run_free)

/* Debugger hooks for a traced run. */
typedef struct
{
  /* Returns an earlier record whose outputs are reused instead of computed, or NULL. */
  const TwRecord *(*find_cached_record) (const TwOpContext *context, void *data);
  /* May replace *value with a tensor of the same dtype and shape, which later steps then read. */
  bool (*override_output) (TwOutput output, TwTensor **value, void *data, GError **error);
  void *data;
} TwRunHooks;

/* Before the first step. Either function may be NULL. */
void tw_run_set_hooks (TwRun *run, const TwRunHooks *hooks);

/* Executes steps until position steps, or all, are done. Never blocks. On failure or cancellation, sets error and
 * leaves the cursor before the step. */
[[nodiscard]] TwRunStatus tw_run_advance (TwRun *run, int position, GError **error);

/* Advances to the end, blocking on queues as needed, and returns results as tw_session_run_request() does. A
 * deadlock is an error. */
[[nodiscard]] bool tw_run_finish (TwRun *run, TwTensor **results, GError **error);

/* The waiter of the first blocked step, or NULL. Borrowed; tw_queue_set_deadlock_error() formats its error. */
const TwQueueWaiter *tw_run_get_waiter (const TwRun *run);

/* Rewinds until position steps are done, and undoes the state changes of the later steps. Traced runs only. */
void tw_run_rewind (TwRun *run, int position);

void tw_run_cancel (TwRun *run);

/* The number of completed steps, and the total. */
int tw_run_get_position (const TwRun *run);
int tw_run_count_steps (const TwRun *run);

/* Returns the step at position. Steps after the cursor may be reordered to bypass a blocked step. */
const TwStep *tw_run_get_step (const TwRun *run, int position);
/* Whether a completed step was computed, as opposed to skipped on an untaken branch. */
bool tw_run_was_computed (const TwRun *run, int position);
/* The record of a completed step of a traced run. Borrowed. */
const TwRecord *tw_run_get_record (const TwRun *run, int position);
