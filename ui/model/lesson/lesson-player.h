/* Plays and edits the scenes of a lesson. Restoring a scene is asynchronous: the worker loads its variables, trains if
 * the scene specifies it, and runs to its step index. The worker keeps a copy of the document's variables, so viewing
 * a scene does not change what Save writes.
 *
 * Properties: "scene-index", "restoring", "presenting" (writable). */
#pragma once

#include "engine/document/lesson-scenes.h"
#include "engine/lessons/lesson-scene.h"
#include "ui/model/dataset-loader.h"
#include "ui/model/debugger.h"
#include "ui/model/editor.h"
#include "ui/model/feature-map-options.h"
#include "ui/model/input-sample.h"
#include "ui/model/notifier.h"
#include "ui/model/session-proxy.h"
#include "ui/model/training-proxy.h"
#include "ui/model/view-state.h"

constexpr int TW_NO_SCENE = -1;

/* The part of a scene's state that is stored in widgets. */
typedef struct
{
  const char *pane; /* NULL for none */
  TwRect frame;
} TwLessonViewState;

#define TW_TYPE_LESSON_PLAYER (tw_lesson_player_get_type ())
G_DECLARE_FINAL_TYPE (TwLessonPlayer, tw_lesson_player, TW, LESSON_PLAYER, GObject)

[[nodiscard]] TwLessonPlayer *tw_lesson_player_new (TwNotifier *notifier, TwEditor *editor, TwDatasetLoader *loader,
                                                    TwInputSample *input, TwDebugger *debugger, TwSessionProxy *session,
                                                    TwViewState *view, TwTrainingProxy *training,
                                                    TwFeatureMapOptions *options);

/* The scene that was shown or added last, or TW_NO_SCENE. */
int tw_lesson_player_get_scene_index (const TwLessonPlayer *self);
/* The scene as it was last shown. May be NULL. */
const TwLessonScene *tw_lesson_player_get_scene (const TwLessonPlayer *self);
/* The 1-based number of the bundled lesson that is open, or 0. */
int tw_lesson_player_get_lesson_number (const TwLessonPlayer *self);
bool tw_lesson_player_is_restoring (const TwLessonPlayer *self);
bool tw_lesson_player_is_presenting (const TwLessonPlayer *self);
/* The number of scenes that are being added or updated. */
int tw_lesson_player_get_pending_capture_count (const TwLessonPlayer *self);
bool tw_lesson_player_is_waiting_for_dataset (const TwLessonPlayer *self);

/* An invalid scene is reported, and only its caption is shown. */
void tw_lesson_player_show_scene (TwLessonPlayer *self, int index);

/* While presenting, edits and training are discarded when the next scene is shown. */
void tw_lesson_player_set_presenting (TwLessonPlayer *self, bool is_presenting);
void tw_lesson_player_set_lesson_number (TwLessonPlayer *self, int lesson_number);

/* Each of the following edits is one undo step. These two complete when the worker has sent the variables. A new scene
 * is inserted after the current one. */
void tw_lesson_player_add_scene (TwLessonPlayer *self, TwLessonViewState view_state);
void tw_lesson_player_update_scene (TwLessonPlayer *self, TwLessonViewState view_state);
void tw_lesson_player_set_caption (TwLessonPlayer *self, const char *caption);
void tw_lesson_player_set_scene_pane (TwLessonPlayer *self, const char *pane);
void tw_lesson_player_move_scene (TwLessonPlayer *self, int offset);
void tw_lesson_player_remove_scene (TwLessonPlayer *self);
