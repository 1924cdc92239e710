/* The metrics history in a saved model, so that resumed training continues its series. */
#pragma once

#include "engine/training/metrics-history.h"

/* A new table with members, the archive's attachments, in which history replaces any stored metrics. */
[[nodiscard]] GHashTable *tw_metrics_history_attach (const TwMetricsHistory *history, GHashTable *members);

/* The result is empty unless members has valid metrics whose current series contains the global_step of variables. */
[[nodiscard]] TwMetricsHistory *tw_metrics_history_load (GHashTable *members, GHashTable *variables);
