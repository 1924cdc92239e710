/* One scene of a lesson, parsed from JSON and validated. The keys are described in docs/file-format.md. A scene may
 * name nodes that no longer exist. */
#pragma once

#include "engine/core/rect.h"
#include "engine/interactive/step-location.h"
#include "engine/lessons/view-options.h"
#include "engine/training/metrics-history.h"

/* Reference-counted and immutable. Strings and JSON values are borrowed from json, and are NULL if absent. */
typedef struct
{
  json_t *json;

  /* The inputs of the run. */
  int64_t sample;
  TwTensor *image; /* NULL to use sample; if both are present, the sample as it was recorded */
  const char *image_name;
  json_t *feeds, *fetches, *training;
  const char *only_fetch;
  GHashTable *variables;       /* NULL to use the document's variables */
  GHashTable *queues;          /* of TwQueueView, by name */
  TwDebugConfig *debug_config; /* only its overrides are set */
  json_t *training_runs;       /* training runs to execute first */
  TwMetricsHistory *metrics;   /* the metrics of its training so far, or NULL */
  bool replays_step;
  TwStepLocation position;

  /* The view state. */
  const char *scope, *pane, *weights, *slice;
  json_t *selected;
  TwRect frame; /* width is 0 to show the entire scope */
  int64_t batch_sample;
  TwColorScaleMode scaling;
  TwFeatureMapMode feature_map_mode;
  int64_t class_index, channel;
  bool is_sorted;
  struct
  {
    const char *tensor;
    json_t *element;
    bool is_gradient;
  } pinned;
} TwLessonScene;

/* attachments is the model's table of attachments. */
[[nodiscard]] TwLessonScene *tw_lesson_scene_new (const json_t *json, GHashTable *attachments, GError **error);
TwLessonScene *tw_lesson_scene_ref (const TwLessonScene *scene);
void tw_lesson_scene_unref (TwLessonScene *scene);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwLessonScene, tw_lesson_scene_unref)

/* The JSON names of the values of TwPhase, TwColorScaleMode, TwFeatureMapMode and TwOverrideDisplayMode. */
extern const char *const tw_scene_phase_names[],
    *const tw_scene_scaling_names[], *const tw_feature_map_mode_names[], *const tw_scene_comparison_names[];

/* Returns a revision of document with the scene's feeds and fetches, and the settings of the training run at
 * run_index. */
TwDocument *tw_lesson_scene_apply_setup (const TwLessonScene *scene, const TwDocument *document, size_t run_index);
/* The inverse: returns an object with the scene keys "feeds", "fetches" and "training" for document. */
json_t *tw_lesson_describe_setup (const TwDocument *document);
