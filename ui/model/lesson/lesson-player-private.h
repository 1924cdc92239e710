/* The instance structure of TwLessonPlayer, for the files that implement it. */
#pragma once

#include "ui/model/lesson/lesson-player.h"

struct _TwLessonPlayer
{
  GObject parent;

  TwNotifier *notifier;
  TwEditor *editor;
  TwDatasetLoader *loader;
  TwInputSample *input;
  TwDebugger *debugger;
  TwSessionProxy *session;
  TwViewState *view;
  TwTrainingProxy *training;
  TwFeatureMapOptions *options;

  int index;
  TwLessonScene *scene;
  int lesson_number;
  bool is_restoring;
  bool is_presenting;
  int pending_capture_count;
  bool is_setting_up; /* the player itself is changing the other objects */
  bool is_waiting_for_dataset;
  size_t stage;         /* one for each training run of the scene, and one more for its position */
  json_t *setup;        /* the feeds and fetches that a scene last set or captured */
  TwDocument *revision; /* the revision that the last scene produced */
};

/* Restores the input, the view and the overrides, and reports what the graph no longer has. */
void tw_lesson_player_restore_view (TwLessonPlayer *self, const TwLessonScene *scene);

/* Call once the run has reached its position: only then do the gradient nodes exist, with known shapes. */
void tw_lesson_player_restore_pinned_element (TwLessonPlayer *self, const TwLessonScene *scene,
                                              const TwSnapshot *snapshot);

/* Does nothing if name is NULL. */
void tw_lesson_player_report_missing_node (TwLessonPlayer *self, const char *name);
