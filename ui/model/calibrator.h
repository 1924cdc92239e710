/* Calibrates the preprocessing and class order of an imported model on its dataset (see engine/training/calibration.h).
 *
 * Properties: "running". */
#pragma once

#include "ui/model/dataset-loader.h"
#include "ui/model/editor.h"
#include "ui/model/notifier.h"
#include "ui/model/session-proxy.h"

#define TW_TYPE_CALIBRATOR (tw_calibrator_get_type ())
G_DECLARE_FINAL_TYPE (TwCalibrator, tw_calibrator, TW, CALIBRATOR, GObject)

[[nodiscard]] TwCalibrator *tw_calibrator_new (TwNotifier *notifier, TwEditor *editor, TwDatasetLoader *loader,
                                               TwSessionProxy *session);

bool tw_calibrator_is_running (const TwCalibrator *self);
