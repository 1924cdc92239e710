/* The instance structure of TwSessionProxy, for the files that implement it. */
#pragma once

#include "ui/model/session-proxy.h"

struct _TwSessionProxy
{
  GObject parent;

  TwNotifier *notifier;
  TwEditor *editor;
  TwInputSample *input;
  TwDebugger *debugger;

  TwWorker *worker;
  const TwDevice *device;
  bool soft_placement;
  bool is_live;
  bool is_frozen; /* see tw_session_proxy_set_frozen() */
  TwSnapshot *snapshot;
  int target_position; /* the last requested position, or TW_POSITION_END */
  bool follows_run;
  bool is_user_initiated;
  TwTrainingMode training_mode;
  int64_t replayed_step;
  TwMetricsHistory *metrics;
  TwWeightTracker *weight_tracker;
  bool has_saved_set;         /* whether the worker has a copy of the document's variables */
  uint64_t saved_set_version; /* the editor's variables version for which that copy is valid */
};
void tw_session_proxy_set_training_mode (TwSessionProxy *self, TwTrainingMode mode);
