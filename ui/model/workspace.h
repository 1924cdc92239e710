/* The model of one window. It constructs the objects below in the order of their getters, and each depends only on
 * earlier ones. Main thread only.
 *
 * Signals, forwarded from its TwNotifier:
 * - "changed" (TwChange change): emitted once all objects are up to date. A snapshot causes one emission, with
 * TW_CHANGE_VALUES, and no property notification unless the training mode changes.
 * - "message" (const char *text, gboolean is_error): text for the user. */
#pragma once

#include "ui/model/calibrator.h"
#include "ui/model/dataset-loader.h"
#include "ui/model/debugger.h"
#include "ui/model/diagram-editor.h"
#include "ui/model/editor.h"
#include "ui/model/feature-map-options.h"
#include "ui/model/input-sample.h"
#include "ui/model/lesson/lesson-player.h"
#include "ui/model/session-proxy.h"
#include "ui/model/step-controller.h"
#include "ui/model/training-proxy.h"
#include "ui/model/view-state.h"

#define TW_TYPE_WORKSPACE (tw_workspace_get_type ())
G_DECLARE_FINAL_TYPE (TwWorkspace, tw_workspace, TW, WORKSPACE, GObject)

/* Starts with an empty document. g_object_run_dispose() stops its worker and cancels its tasks. */
[[nodiscard]] TwWorkspace *tw_workspace_new (const TwSessionConfig *config);

TwEditor *tw_workspace_get_editor (const TwWorkspace *self);
TwDatasetLoader *tw_workspace_get_dataset_loader (const TwWorkspace *self);
TwInputSample *tw_workspace_get_input_sample (const TwWorkspace *self);
TwDebugger *tw_workspace_get_debugger (const TwWorkspace *self);
TwSessionProxy *tw_workspace_get_session_proxy (const TwWorkspace *self);
TwCalibrator *tw_workspace_get_calibrator (const TwWorkspace *self);
TwViewState *tw_workspace_get_view_state (const TwWorkspace *self);
TwTrainingProxy *tw_workspace_get_training_proxy (const TwWorkspace *self);
TwFeatureMapOptions *tw_workspace_get_feature_map_options (const TwWorkspace *self);
TwStepController *tw_workspace_get_step_controller (const TwWorkspace *self);
TwDiagramEditor *tw_workspace_get_diagram_editor (const TwWorkspace *self);
TwLessonPlayer *tw_workspace_get_lesson_player (const TwWorkspace *self);

/* For widgets. See the TwNotifier functions of the same names. */
GCancellable *tw_workspace_get_cancellable (const TwWorkspace *self);
void tw_workspace_emit_change (TwWorkspace *self, TwChange change);
void tw_workspace_show_message (TwWorkspace *self, const char *format, ...) G_GNUC_PRINTF (2, 3);
void tw_workspace_report_error (TwWorkspace *self, const GError *error);
