/* The options of the Feature Maps pane, and the analysis jobs that they need. A job takes many runs, so it has its own
 * thread and session, with the latest snapshot's weights and no overrides.
 *
 * Properties: "mode" (writable), "slice" (writable), "sorted" (writable), "class-index" (writable), "channel"
 * (writable). */
#pragma once

#include "engine/debugger/attribution.h"
#include "engine/explain/activation-statistics.h"
#include "engine/lessons/lesson-scene.h"
#include "engine/lessons/view-options.h"
#include "ui/model/dataset-loader.h"
#include "ui/model/editor.h"
#include "ui/model/input-sample.h"
#include "ui/model/notifier.h"
#include "ui/model/session-proxy.h"
#include "ui/model/view-state.h"

typedef struct
{
  /* Inputs: image and class_index for attribution, or output and dataset for statistics. */
  TwLowering *lowering;
  GHashTable *weights;
  TwTensor *image;
  int64_t class_index;
  TwOutput output;
  TwDataset *dataset;
  json_t *preprocessing;

  /* Result: exactly one of these is set. */
  TwAttribution *attribution;
  TwActivationStatistics *statistics;
  GError *error;
} TwAnalysisJob;

/* A finished job is immutable, so any thread that holds a reference may read it. */
[[nodiscard]] TwAnalysisJob *tw_analysis_job_ref (const TwAnalysisJob *analysis);
void tw_analysis_job_unref (TwAnalysisJob *analysis);

#define TW_TYPE_FEATURE_MAP_OPTIONS (tw_feature_map_options_get_type ())
G_DECLARE_FINAL_TYPE (TwFeatureMapOptions, tw_feature_map_options, TW, FEATURE_MAP_OPTIONS, GObject)

[[nodiscard]] TwFeatureMapOptions *tw_feature_map_options_new (TwNotifier *notifier, TwEditor *editor,
                                                               TwDatasetLoader *loader, TwInputSample *input,
                                                               TwSessionProxy *session, TwViewState *view);

TwFeatureMapMode tw_feature_map_options_get_mode (const TwFeatureMapOptions *self);
/* The slice expression as typed; never NULL. */
const char *tw_feature_map_options_get_slice (const TwFeatureMapOptions *self);
/* Whether channels are sorted by activation. */
bool tw_feature_map_options_get_sorted (const TwFeatureMapOptions *self);
/* The class for attribution, or TW_PREDICTED_CLASS. */
int64_t tw_feature_map_options_get_class_index (const TwFeatureMapOptions *self);
/* The channel for top activations. */
int64_t tw_feature_map_options_get_channel (const TwFeatureMapOptions *self);
/* The last finished job of each kind, or NULL. */
const TwAnalysisJob *tw_feature_map_options_get_attribution_job (const TwFeatureMapOptions *self);
const TwAnalysisJob *tw_feature_map_options_get_statistics_job (const TwFeatureMapOptions *self);
bool tw_feature_map_options_is_analyzing (const TwFeatureMapOptions *self);

void tw_feature_map_options_set_mode (TwFeatureMapOptions *self, TwFeatureMapMode mode);
void tw_feature_map_options_set_slice (TwFeatureMapOptions *self, const char *slice);
void tw_feature_map_options_set_sorted (TwFeatureMapOptions *self, bool is_sorted);
void tw_feature_map_options_set_class_index (TwFeatureMapOptions *self, int64_t class_index);
void tw_feature_map_options_set_channel (TwFeatureMapOptions *self, int64_t channel);

/* These four notify their properties but emit no change, for callers that are handling or about to emit one. */
void tw_feature_map_options_adjust_channel (TwFeatureMapOptions *self, int64_t channel);
void tw_feature_map_options_reset_class_index (TwFeatureMapOptions *self);
void tw_feature_map_options_reset_slice (TwFeatureMapOptions *self);
void tw_feature_map_options_restore_scene (TwFeatureMapOptions *self, const TwLessonScene *scene);

/* Starts the job that the options need, unless its result exists or another is running. Cancels an obsolete statistics
 * job. */
void tw_feature_map_options_update_analysis (TwFeatureMapOptions *self);

/* Whether the active node's activations can be computed over the dataset. */
bool tw_feature_map_options_can_compute_statistics (const TwFeatureMapOptions *self);

/* Whether channels are sorted by dataset statistics. For the user's own image, they are sorted by that image. */
bool tw_feature_map_options_sorts_by_statistics (const TwFeatureMapOptions *self);

/* The finished statistics job of the active node, possibly with earlier weights, or NULL. */
const TwAnalysisJob *tw_feature_map_options_get_active_statistics (const TwFeatureMapOptions *self);
