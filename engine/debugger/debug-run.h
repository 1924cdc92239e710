/* A traced run with a TwDebugConfig, which determines where it breaks and which values are overridden.
 *
 * With overrides, a baseline run without them advances in lockstep, to provide the "before" values. Both runs reuse
 * results: a step whose input tensors are identical to those of an earlier record takes that record's outputs. So
 * after a change of overrides, only the downstream steps run again. */
#pragma once

#include "engine/debugger/numeric-checks.h"
#include "engine/runtime/executor.h"

typedef struct TwDebugRun TwDebugRun;

/* Also creates the TwRun. previous, which may be NULL, is a debug run of the same request whose results may be
 * reused. */
[[nodiscard]] TwDebugRun *tw_debug_run_new (TwSession *session, const TwRequest *request,
                                            const TwDebugConfig *debug_config, const TwDebugRun *previous,
                                            GError **error);
void tw_debug_run_free (TwDebugRun *debug_run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwDebugRun, tw_debug_run_free)

/* Borrowed. Advance with tw_debug_run_step(), and rewind with tw_run_rewind(). */
TwRun *tw_debug_run_get_run (const TwDebugRun *debug_run);

/* Updates breakpoints and break conditions. Different overrides require a new debug run. */
void tw_debug_run_set_config (TwDebugRun *debug_run, const TwDebugConfig *debug_config);

/* Executes one step, as tw_run_advance() does. A step that would write overridden values to a variable fails. */
[[nodiscard]] TwRunStatus tw_debug_run_step (TwDebugRun *debug_run, GError **error);

/* Whether a breakpoint or break condition applies at the current position. This can be true before the first step. */
bool tw_debug_run_is_stopped (const TwDebugRun *debug_run);

/* A snapshot of a debug run for display. It is immutable, so any thread may read it. */
typedef struct
{
  TwDebugConfig *debug_config;
  TwBreakEvent break_event;
  int n_computed; /* steps that could not reuse a result */

  /* private */
  GHashTable *displayed_values, *original_values;
} TwDebugState;

/* debug_run is NULL if there is no run. */
[[nodiscard]] TwDebugState *tw_debug_state_new (const TwDebugConfig *debug_config, const TwDebugRun *debug_run);
void tw_debug_state_free (TwDebugState *debug_state);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwDebugState, tw_debug_state_free)

/* The value to display instead of the tensor's own: the overridden value or the difference. NULL if there is none. */
const TwTensor *tw_debug_state_get_displayed (const TwDebugState *debug_state, TwOutput output);
/* The tensor's value without overrides. NULL if there are no overrides. */
const TwTensor *tw_debug_state_get_original (const TwDebugState *debug_state, TwOutput output);
