/* The step commands. The executor counts ops, whereas a step here is one diagram node of the scope in view. */
#pragma once

#include "ui/model/editor.h"
#include "ui/model/session-proxy.h"
#include "ui/model/training-proxy.h"
#include "ui/model/view-state.h"

#define TW_TYPE_STEP_CONTROLLER (tw_step_controller_get_type ())
G_DECLARE_FINAL_TYPE (TwStepController, tw_step_controller, TW, STEP_CONTROLLER, GObject)

[[nodiscard]] TwStepController *tw_step_controller_new (TwEditor *editor, TwSessionProxy *session, TwViewState *view,
                                                        TwTrainingProxy *training);

void tw_step_controller_step (TwStepController *self);
void tw_step_controller_step_into (TwStepController *self);
void tw_step_controller_step_back (TwStepController *self);
void tw_step_controller_run (TwStepController *self);

/* Starts a new run up to position, keeping the session's state. During a replay, starts the next training step. */
void tw_step_controller_start_run (TwStepController *self, int position);
