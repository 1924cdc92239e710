/* Everything that the worker thread owns, and the commands that involve more than one of its parts. Private to this
 * directory; worker.h describes the commands. Each layer calls only those after it:
 *
 *   TwSessionController → TwTrainingController → TwRunScheduler → TwVariableStore
 */
#pragma once

#include "engine/interactive/training-controller.h"

typedef struct
{
  TwSessionConfig config;
  GQueue errors; /* see error-queue.h */
  TwVariableStore *store;
  TwRunScheduler *scheduler;
  TwTrainingController *training;
} TwSessionController;

[[nodiscard]] TwSessionController *tw_session_controller_new (const TwSessionConfig *config);
void tw_session_controller_free (TwSessionController *controller);

/* Executes one step of each run that can proceed, or one unit of training. Returns the ready time: the monotonic time
 * at which there is more to do, 0 for immediately, or INT64_MAX if only a command can create more work. */
[[nodiscard]] int64_t tw_session_controller_advance (TwSessionController *controller);

/* NULL until a document is open. */
[[nodiscard]] TwSnapshot *tw_session_controller_take_snapshot (const TwSessionController *controller);
/* NULL if no error is queued. */
[[nodiscard]] GError *tw_session_controller_pop_error (TwSessionController *controller);

void tw_session_controller_open_document (TwSessionController *controller, const TwLowering *lowering,
                                          GHashTable *variables, const TwMetricsHistory *metrics);
void tw_session_controller_update_document (TwSessionController *controller, const TwLowering *lowering,
                                            GHashTable *variables);
void tw_session_controller_set_placement (TwSessionController *controller, const TwDevice *device, bool soft_placement);
void tw_session_controller_initialize_variables (TwSessionController *controller);
void tw_session_controller_close_session (TwSessionController *controller);
void tw_session_controller_reset_session (TwSessionController *controller);

void tw_session_controller_start_run (TwSessionController *controller, const TwRunSpec *run_spec, int position,
                                      bool forward_only);
void tw_session_controller_start_inference (TwSessionController *controller, const TwTensor *image);
[[nodiscard]] GPtrArray *tw_session_controller_record_run (TwSessionController *controller, const GArray *positions);

[[nodiscard]] TwSessionState *tw_session_controller_capture_state (TwSessionController *controller,
                                                                   int max_queue_elements);
[[nodiscard]] TwRestoreResult *tw_session_controller_restore_state (TwSessionController *controller,
                                                                    const TwRestoreRequest *request);
void tw_session_controller_restore_saved_variables (TwSessionController *controller, const TwLowering *lowering);
