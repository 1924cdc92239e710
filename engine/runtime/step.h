/* Executor internals, shared by executor.c, which moves the cursor, and step.c, which executes one step. */
#pragma once

#include "engine/runtime/executor.h"
#include "engine/runtime/undo-log.h"

typedef struct
{
  bool done;
  bool dead;
  TwQueueWaiter waiter;
  TwRecord *record; /* traced runs only */
} TwStepState;

struct TwRun
{
  TwSession *session;
  TwStore *store;
  const TwPlan *plan;
  TwRunMode mode;
  atomic_bool cancelled;
  int64_t deadline;
  uint64_t blocked_version; /* the store's version before the attempts that all blocked */
  bool made_progress;       /* a blocked step changed the store, so the other blocked steps must be retried */
  TwUndoLog *undo_log;      /* traced runs only */
  TwRunHooks hooks;

  int position;
  int *order; /* the step at each position */
  TwStepState *steps;
  TwValueInfo *infos;
  int *remaining_readers; /* per slot */
  TwOutput *fetches;
  GArray *inputs; /* of TwValueInfo: the inputs of the current step */
};

/* Executes the plan's step at index. Returns TW_RUN_PAUSED if it completed. */
[[nodiscard]] TwRunStatus tw_step_try_execute (TwRun *run, int index, GError **error);
/* Executes all steps of fusion. Not for traced runs. */
[[nodiscard]] TwRunStatus tw_step_try_execute_fused (TwRun *run, const TwFusion *fusion, GError **error);

/* The stages of a step. inputs receives the context's copies of the run's slots; the caller clears them. */
[[nodiscard]] TwOpContext tw_step_make_context (TwRun *run, int index, TwValueInfo *inputs, GError **error);
bool tw_step_is_dead (const TwRun *run, int index);
bool tw_step_read_inputs (TwRun *run, int index, TwValueInfo *inputs, const TwOpContext *context);
void tw_step_finish (TwRun *run, int index);
void tw_step_clear_outputs (TwRun *run, const TwStep *step);

/* Stores the variable's current value, in whichever memory it is, in info. */
[[nodiscard]] bool tw_step_read_variable (TwRun *run, TwValueInfo *info, GError **error);
