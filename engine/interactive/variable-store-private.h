/* Shared by variable-store.c and weight-history.c. */
#pragma once

#include "engine/interactive/variable-cache.h"
#include "engine/interactive/variable-store.h"

typedef struct
{
  TwVariableCache *cache;
  TwMetricsHistory *metrics;
  TwVariableVersion version;
} TwVariableSetState;

typedef struct
{
  bool is_active;
  bool has_series;              /* whether the next two are set */
  int64_t first_step, end_step; /* of the restored metrics series */
} TwRestoration;

struct TwVariableStore
{
  const TwSessionConfig *config;
  TwLowering *lowering;
  TwSession *session;
  TwVariableSetState sets[2]; /* by TwVariableSet; all zeros where a set does not exist */
  GQueue history;             /* the entry to restore next is the head */
  TwVariableVersion last_version;
  TwRestoration restoration;
  GArray *events; /* of TwWorkerEvent */
};

/* Takes ownership of metrics, and emits TW_WORKER_EVENT_METRICS_REPLACED. */
void tw_variable_store_replace_metrics (TwVariableStore *store, TwMetricsHistory *metrics);
/* Takes ownership of event.metrics. */
void tw_variable_store_emit_event (TwVariableStore *store, TwWorkerEvent event);
void tw_variable_store_clear_history (TwVariableStore *store);
