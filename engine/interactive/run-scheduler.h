/* The runs in the variable store's session: one traced run, and any number of background runs. They are interleaved
 * one step at a time, and nothing here blocks. Private to this directory; worker.h describes the commands. */
#pragma once

#include "engine/interactive/variable-store.h"

typedef struct TwRunScheduler TwRunScheduler;

/* store and errors are borrowed. */
[[nodiscard]] TwRunScheduler *tw_run_scheduler_new (TwVariableStore *store, GQueue *errors);
void tw_run_scheduler_free (TwRunScheduler *scheduler);

void tw_run_scheduler_set_probes (TwRunScheduler *scheduler, const TwDebugConfig *debug_config);

/* The traced run */

/* session is another session of the same graph, whose variables the snapshots then show; or NULL for the store's. */
void tw_run_scheduler_start (TwRunScheduler *scheduler, TwSession *session, const TwRunSpec *run_spec, int position,
                             bool forward_only);
void tw_run_scheduler_restart (TwRunScheduler *scheduler, int position);
/* Repeats it at once in the store's session, forward only, to show the same feeds with the current weights. */
void tw_run_scheduler_refresh (TwRunScheduler *scheduler);
/* Seeks backward immediately, or sets the target of tw_run_scheduler_step_traced(). */
void tw_run_scheduler_seek (TwRunScheduler *scheduler, int position);
/* Reaches position before it returns, ignoring breakpoints and stop conditions, unless a step fails or blocks. */
void tw_run_scheduler_seek_now (TwRunScheduler *scheduler, int position);
/* Executes one step if the run is before its target. Returns false if there was none, or if it blocked. */
bool tw_run_scheduler_step_traced (TwRunScheduler *scheduler);
[[nodiscard]] bool tw_run_scheduler_is_at_end (const TwRunScheduler *scheduler);
/* The variables before its first step, by name. NULL if there is no traced run. */
[[nodiscard]] GHashTable *tw_run_scheduler_get_initial_variables (const TwRunScheduler *scheduler);
void tw_run_scheduler_clear_traced (TwRunScheduler *scheduler);

/* Background runs */

void tw_run_scheduler_add_background_run (TwRunScheduler *scheduler, const TwRunSpec *run_spec, bool is_queue_runner);
void tw_run_scheduler_stop_queue_runners (TwRunScheduler *scheduler);
/* Executes one step of each. Returns their ready time, as tw_session_controller_advance() does. */
[[nodiscard]] int64_t tw_run_scheduler_step_background (TwRunScheduler *scheduler);

/* All runs */

void tw_run_scheduler_cancel (TwRunScheduler *scheduler);
void tw_run_scheduler_clear (TwRunScheduler *scheduler);
/* Its training state is not set. A document must be open. */
[[nodiscard]] TwSnapshot *tw_run_scheduler_take_snapshot (const TwRunScheduler *scheduler);
