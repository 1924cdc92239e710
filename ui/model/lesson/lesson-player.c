/* Showing the scenes of a lesson. */
#include "ui/model/lesson/lesson-player-private.h"

G_DEFINE_FINAL_TYPE (TwLessonPlayer, tw_lesson_player, G_TYPE_OBJECT)

enum
{
  PROP_SCENE_INDEX = 1,
  PROP_RESTORING,
  PROP_PRESENTING,
  PROPERTY_COUNT,
};

static GParamSpec *properties[PROPERTY_COUNT];

static void
clear_scene (TwLessonPlayer *self)
{
  g_clear_pointer (&self->scene, tw_lesson_scene_unref);
  g_clear_pointer (&self->revision, tw_document_unref);
  g_clear_pointer (&self->setup, json_decref);
  self->index = TW_NO_SCENE;
  self->lesson_number = 0;
  self->stage = 0;
  self->is_restoring = self->is_setting_up = self->is_waiting_for_dataset = false;
}

void
tw_lesson_player_set_lesson_number (TwLessonPlayer *self, int lesson_number)
{
  self->lesson_number = lesson_number;
}

static TwChange
handle_change (TwLessonPlayer *self, TwChange change)
{
  if (change & TW_CHANGE_OPENED)
    clear_scene (self);
  if ((change & TW_CHANGE_GRAPH) && !self->is_setting_up)
    self->is_restoring = self->is_waiting_for_dataset = false;
  self->index = MIN (self->index, tw_document_count_scenes (tw_editor_get_document (self->editor)) - 1);
  return change & TW_CHANGE_DOCUMENT ? TW_CHANGE_LESSON : 0;
}

static void
on_history_moved (TwLessonPlayer *self, const TwDocument *before, const TwDocument *after)
{
  const json_t *const shown = self->index != TW_NO_SCENE ? tw_document_get_scene (before, self->index) : NULL;

  for (int index = 0; index < tw_document_count_scenes (after); index++)
    if (tw_document_get_scene (after, index) == shown)
      self->index = index;
}

G_GNUC_PRINTF (2, 3)
static void
report_mismatch (TwLessonPlayer *self, const char *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  g_autoptr (GError) error = g_error_new_valist (TW_ERROR, TW_ERROR_NOT_FOUND, format, arguments);
  va_end (arguments);
  tw_notifier_report_error (self->notifier, error);
}

static void
on_state_restored (GObject *, GAsyncResult *async_result, gpointer data)
{
  g_autoptr (TwLessonPlayer) self = data;
  g_autoptr (TwRestoreResult) result = tw_worker_restore_state_finish (async_result);

  if (g_cancellable_is_cancelled (tw_notifier_get_cancellable (self->notifier)))
    return;
  g_prefix_error (&result->variables_error,
                  _ ("A layer has changed since this scene was made, so it has random weights here. Undo the "
                     "change, or train again and use Update Scene. "));
  if (result->variables_error != NULL)
    tw_notifier_report_error (self->notifier, result->variables_error);
  for (guint i = 0; i < result->rejected_queues->len; i++)
    report_mismatch (self, _ ("This scene fills %s, which is gone or takes other elements now. Update the scene."),
                     (const char *) result->rejected_queues->pdata[i]);
  if (result->missing_path != NULL)
    report_mismatch (self, _ ("This scene stopped before %s, which the run no longer reaches."), result->missing_path);
}

/* Replacing feeds that the user has typed is an undo step. Replacing those of another scene is not. */
static void
set_up_document (TwLessonPlayer *self)
{
  const TwDocument *const document = tw_history_get_document (tw_editor_get_history (self->editor));
  g_autoptr (TwDocument) revision = tw_lesson_scene_apply_setup (self->scene, document, self->stage);
  g_autoptr (json_t) before = tw_lesson_describe_setup (document);
  g_autoptr (json_t) last = self->setup;

  self->setup = tw_lesson_describe_setup (revision);

  g_clear_pointer (&self->revision, tw_document_unref);
  self->revision = tw_document_ref (revision);
  tw_editor_apply_transient_revision (
      self->editor, revision, json_equal (before, last) || json_equal (before, self->setup) ? NULL : _ ("Show Scene"));
}

/* Each training run starts from the scene's variables, in a new lowering that has its optimizer. */
static void
begin_stage (TwLessonPlayer *self, bool is_first, bool saves_variables)
{
  const TwLessonScene *const scene = self->scene;
  const json_t *const run = json_array_get (scene->training_runs, self->stage);
  g_autoptr (TwLowering) lowering = NULL;
  const TwDataset *dataset = NULL;
  TwOutput only = TW_NO_OUTPUT;

  self->is_setting_up = true;
  tw_session_proxy_set_frozen (self->session, true);
  if (is_first || run != NULL)
    {
      set_up_document (self);
      lowering = tw_lowering_ref (tw_editor_get_lowering (self->editor));
    }
  if (is_first)
    tw_lesson_player_restore_view (self, scene);
  if (scene->only_fetch != NULL
      && !tw_lowering_find_output (tw_editor_get_lowering (self->editor), scene->only_fetch, &only, NULL))
    tw_lesson_player_report_missing_node (self, scene->only_fetch);
  self->is_setting_up = false;
  tw_session_proxy_set_frozen (self->session, false);

  if (run != NULL || scene->replays_step || scene->metrics != NULL)
    dataset = tw_training_proxy_bind_dataset (self->training);

  g_autoptr (TwRunSpec) run_spec = tw_session_proxy_create_run_spec (
      self->session, only.node != NULL ? tw_node_output (only.node, TW_EFFECT) : only);
  const TwRestoreRequest request = {
    .lowering = lowering,
    .saves_variables = saves_variables,
    .variables = scene->variables,
    .queues = scene->queues,
    .metrics = scene->metrics,
    .replaces_metrics = self->stage == 0,
    .run_spec = run_spec,
    .dataset = dataset,
    .training_step_count = json_integer_value (json_object_get (run, "steps")),
    .replays_step = scene->replays_step,
    .location = &scene->position,
  };
  tw_session_proxy_restore_state_async (self->session, &request, on_state_restored, g_object_ref (self));
  if (!self->is_restoring) /* another dataset has caused a new lowering */
    tw_worker_end_restore (tw_session_proxy_get_worker (self->session));
}

static void
discard_presentation_edits (TwLessonPlayer *self)
{
  tw_session_proxy_discard_variable_changes (self->session);
  if (self->revision != NULL)
    tw_editor_undo_to_revision (self->editor, self->revision);
}

/* The number of the last scene's training runs whose metrics this scene can reuse, or 0. */
static size_t
count_reusable_runs (const TwLessonPlayer *self, const TwLessonScene *last)
{
  const size_t count = last != NULL ? json_array_size (last->training_runs) : 0;

  if (count == 0 || self->stage != count || count >= json_array_size (self->scene->training_runs)
      || tw_editor_get_document (self->editor) != self->revision
      || !tw_session_proxy_has_saved_variables (self->session)
      || !json_equal (json_object_get (last->json, "variables"), json_object_get (self->scene->json, "variables"))
      || !json_equal (last->training, self->scene->training))
    return 0;
  for (size_t run = 0; run < count; run++)
    if (!json_equal (json_array_get (last->training_runs, run), json_array_get (self->scene->training_runs, run)))
      return 0;
  return count;
}

void
tw_lesson_player_show_scene (TwLessonPlayer *self, int index)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (TwLessonScene) last = self->scene;

  self->index = index;
  self->scene = tw_lesson_scene_new (tw_document_get_scene (tw_editor_get_document (self->editor), index),
                                     tw_editor_get_attachments (self->editor), &error);
  self->is_restoring = self->scene != NULL;
  self->is_waiting_for_dataset = self->scene != NULL && tw_dataset_loader_is_loading (self->loader);
  if (self->scene == NULL)
    {
      tw_worker_end_restore (tw_session_proxy_get_worker (self->session));
      g_prefix_error (&error, _ ("Scene %d cannot be shown. "), index + 1);
      tw_notifier_emit_change (self->notifier, TW_CHANGE_LESSON);
      tw_notifier_report_error (self->notifier, error);
      return;
    }

  const size_t reusable_run_count = count_reusable_runs (self, last);
  if (self->is_presenting)
    discard_presentation_edits (self);

  const bool saves_variables = !tw_session_proxy_has_saved_variables (self->session);
  if (saves_variables && !self->is_presenting && self->scene->variables != NULL
      && tw_editor_has_modified_variables (self->editor))
    tw_notifier_show_message (self->notifier,
                              _ ("This scene has weights of its own. Yours are kept: choose Restore the "
                                 "Document’s Own Weights in the ⋮ menu."));
  tw_session_proxy_mark_variables_saved (self->session);
  self->stage = reusable_run_count;
  begin_stage (self, true, saves_variables);
  tw_notifier_emit_change (self->notifier,
                           TW_CHANGE_LESSON | TW_CHANGE_VIEW_STATE | TW_CHANGE_PROBES | TW_CHANGE_TRAINING);
}

static void
on_model_loaded (TwLessonPlayer *self)
{
  const json_t *const scenes = json_object_get (tw_editor_get_document (self->editor)->settings, TW_SCENES_KEY);

  if (json_array_size (scenes) > 0)
    tw_lesson_player_show_scene (self, 0);
  else if (scenes != NULL && !json_is_array (scenes))
    tw_notifier_show_message (self->notifier, _ ("The document’s “scenes” must be a list, so it opens without them."));
}

static void
finish_restore (TwLessonPlayer *self, const TwSnapshot *snapshot)
{
  const TwLessonScene *const scene = self->scene;

  self->is_restoring = false;
  tw_worker_end_restore (tw_session_proxy_get_worker (self->session));
  if (scene->position.before != NULL)
    tw_session_proxy_set_target_position (self->session, snapshot->position);
  tw_lesson_player_restore_pinned_element (self, scene, snapshot);
  tw_debugger_set_break_conditions (self->debugger, tw_debug_config_copy (tw_debugger_get_config (
                                                        self->debugger))); /* re-enabled after the restore */
  tw_notifier_emit_change (self->notifier, TW_CHANGE_LESSON);
}

static bool
is_evaluation_pending (const TwTrainingState *state)
{
  return state->task != NULL && state->task->kind != TW_TASK_FIXED_FEEDS
         && (state->evaluation.count == 0 || state->evaluated_step != state->step);
}

static void
on_session_settled (TwLessonPlayer *self)
{
  if (self->is_waiting_for_dataset && !tw_dataset_loader_is_loading (self->loader) && self->index != TW_NO_SCENE)
    tw_lesson_player_show_scene (self, self->index);
  if (!self->is_restoring || !tw_session_proxy_is_settled (self->session))
    return;

  g_autoptr (TwSnapshot) snapshot = tw_snapshot_ref (tw_session_proxy_get_snapshot (self->session));
  const TwTrainingState *const state = &snapshot->training;
  const bool trains = self->stage < json_array_size (self->scene->training_runs);
  const bool has_reached_end_step =
      state->task != NULL && state->mode == TW_TRAINING_PAUSED && state->step == state->end_step;

  if (trains && (state->mode == TW_TRAINING_RUNNING || (has_reached_end_step && is_evaluation_pending (state))))
    return;
  if (trains && has_reached_end_step)
    {
      self->stage++;
      begin_stage (self, false, false);
    }
  else /* the scene is restored, or the user or an error has stopped its training */
    finish_restore (self, snapshot);
}

void
tw_lesson_player_set_presenting (TwLessonPlayer *self, bool is_presenting)
{
  if (is_presenting == self->is_presenting)
    return;
  if (is_presenting && tw_document_count_scenes (tw_editor_get_document (self->editor)) > 0)
    tw_lesson_player_show_scene (self, MAX (self->index, 0));
  if (is_presenting && self->scene == NULL)
    {
      /* No scene has been shown, so the edits so far must not be discarded as presentation edits. */
      tw_session_proxy_drop_stale_saved_variables (self->session);
      g_clear_pointer (&self->revision, tw_document_unref);
    }
  self->is_presenting = is_presenting;
  g_object_notify (G_OBJECT (self), "presenting");
  tw_notifier_emit_change (self->notifier, TW_CHANGE_LESSON | TW_CHANGE_VIEW_STATE);
}

int
tw_lesson_player_get_scene_index (const TwLessonPlayer *self)
{
  return self->index;
}

const TwLessonScene *
tw_lesson_player_get_scene (const TwLessonPlayer *self)
{
  return self->scene;
}

int
tw_lesson_player_get_lesson_number (const TwLessonPlayer *self)
{
  return self->lesson_number;
}

bool
tw_lesson_player_is_restoring (const TwLessonPlayer *self)
{
  return self->is_restoring;
}

bool
tw_lesson_player_is_presenting (const TwLessonPlayer *self)
{
  return self->is_presenting;
}

int
tw_lesson_player_get_pending_capture_count (const TwLessonPlayer *self)
{
  return self->pending_capture_count;
}

bool
tw_lesson_player_is_waiting_for_dataset (const TwLessonPlayer *self)
{
  return self->is_waiting_for_dataset;
}

static void
on_propagate (TwLessonPlayer *self, TwChange *change)
{
  *change |= handle_change (self, *change);
  if (*change & TW_CHANGE_LESSON)
    {
      g_object_notify_by_pspec (G_OBJECT (self), properties[PROP_SCENE_INDEX]);
      g_object_notify_by_pspec (G_OBJECT (self), properties[PROP_RESTORING]);
    }
}

static void
tw_lesson_player_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  const TwLessonPlayer *const self = TW_LESSON_PLAYER (object);

  switch (id)
    {
    case PROP_SCENE_INDEX:
      g_value_set_int (value, (int) tw_lesson_player_get_scene_index (self));
      break;
    case PROP_RESTORING:
      g_value_set_boolean (value, tw_lesson_player_is_restoring (self));
      break;
    case PROP_PRESENTING:
      g_value_set_boolean (value, tw_lesson_player_is_presenting (self));
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
    }
}

static void
tw_lesson_player_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  TwLessonPlayer *const self = TW_LESSON_PLAYER (object);

  switch (id)
    {
    case PROP_PRESENTING:
      tw_lesson_player_set_presenting (self, g_value_get_boolean (value));
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
    }
}

static void
tw_lesson_player_finalize (GObject *object)
{
  TwLessonPlayer *const self = TW_LESSON_PLAYER (object);

  clear_scene (self);
  g_object_unref (self->options);
  g_object_unref (self->training);
  g_object_unref (self->view);
  g_object_unref (self->session);
  g_object_unref (self->debugger);
  g_object_unref (self->input);
  g_object_unref (self->loader);
  g_object_unref (self->editor);
  g_object_unref (self->notifier);
  G_OBJECT_CLASS (tw_lesson_player_parent_class)->finalize (object);
}

static void
tw_lesson_player_class_init (TwLessonPlayerClass *klass)
{
  GObjectClass *const object_class = G_OBJECT_CLASS (klass);

  object_class->get_property = tw_lesson_player_get_property;
  object_class->set_property = tw_lesson_player_set_property;
  object_class->finalize = tw_lesson_player_finalize;

  properties[PROP_SCENE_INDEX] =
      g_param_spec_int ("scene-index", NULL, NULL, TW_NO_SCENE, G_MAXINT, TW_NO_SCENE, TW_PARAM_READABLE);
  properties[PROP_RESTORING] = g_param_spec_boolean ("restoring", NULL, NULL, FALSE, TW_PARAM_READABLE);
  properties[PROP_PRESENTING] = g_param_spec_boolean ("presenting", NULL, NULL, FALSE, TW_PARAM_READWRITE);
  g_object_class_install_properties (object_class, PROPERTY_COUNT, properties);
}

static void
tw_lesson_player_init (TwLessonPlayer *self)
{
  self->index = TW_NO_SCENE;
}

TwLessonPlayer *
tw_lesson_player_new (TwNotifier *notifier, TwEditor *editor, TwDatasetLoader *loader, TwInputSample *input,
                      TwDebugger *debugger, TwSessionProxy *session, TwViewState *view, TwTrainingProxy *training,
                      TwFeatureMapOptions *options)
{
  TwLessonPlayer *self = g_object_new (TW_TYPE_LESSON_PLAYER, NULL);

  self->notifier = g_object_ref (notifier);
  self->editor = g_object_ref (editor);
  self->loader = g_object_ref (loader);
  self->input = g_object_ref (input);
  self->debugger = g_object_ref (debugger);
  self->session = g_object_ref (session);
  self->view = g_object_ref (view);
  self->training = g_object_ref (training);
  self->options = g_object_ref (options);
  g_signal_connect_object (notifier, "propagate", G_CALLBACK (on_propagate), self, G_CONNECT_SWAPPED);
  g_signal_connect_object (editor, "history-moved", G_CALLBACK (on_history_moved), self, G_CONNECT_SWAPPED);
  g_signal_connect_object (editor, "model-loaded", G_CALLBACK (on_model_loaded), self, G_CONNECT_SWAPPED);
  g_signal_connect_object (session, "settled", G_CALLBACK (on_session_settled), self, G_CONNECT_SWAPPED);
  return self;
}
