/* Capturing the current state as a scene, and editing the scene list. */
#include "ui/model/lesson/lesson-player-private.h"

#include "engine/io/archive.h"
#include "engine/lessons/serializers.h"
#include "engine/lowering/network.h"
#include "engine/model/lesson-tensors.h"

#include <math.h>

/* A layer's output is identified by the layer name, which stays valid when its ops change. */
static json_t *
describe_tensor (const TwLowering *lowering, TwOutput output)
{
  const TwLoweredItem *const owner = tw_lowering_get_owner (lowering, output.node);

  if (owner != NULL && owner->imported_tensors == NULL && tw_output_equal (owner->result, output))
    return json_string (owner->item->name);
  return json_sprintf ("%s:%d", output.node->name, MAX (output.index, 0));
}

static json_t *
describe_pin (const TwSnapshot *snapshot, TwElementRef pinned)
{
  const TwTensor *const value = pinned.output.node != NULL ? tw_explain_find_value (snapshot, pinned.output) : NULL;
  int64_t coordinates[TW_MAX_RANK];

  if (value == NULL || pinned.index >= value->size)
    return NULL;

  const TwOutput forward = tw_explain_find_forward (pinned.output);
  const bool is_gradient =
      forward.node != NULL && tw_output_equal (tw_snapshot_find_gradient (snapshot, forward), pinned.output);
  json_t *element = json_array ();
  tw_shape_unravel (&value->shape, pinned.index, coordinates);
  for (int axis = 0; axis < value->shape.rank; axis++)
    json_array_append_new (element, json_integer (coordinates[axis]));
  return json_pack ("{so so so*}", "tensor",
                    describe_tensor (snapshot->lowering, is_gradient ? forward : pinned.output), "cell", element,
                    "gradient", is_gradient ? json_true () : NULL);
}

static json_t *
describe_position (const TwSnapshot *snapshot)
{
  const TwStepLocation position = tw_step_location_from_snapshot (snapshot);

  if (position.before == NULL)
    return NULL;
  return json_pack ("{ss ss si}", "before", position.before, "phase", tw_scene_phase_names[position.phase], "skip",
                    position.skip);
}

/* The node name if the traced run has one fetch that is not the document's own, or else NULL. */
static json_t *
describe_single_fetch (const TwSnapshot *snapshot)
{
  g_autoptr (GArray) document_fetches = tw_network_list_fetches (snapshot->lowering);

  if (snapshot->training.mode == TW_TRAINING_REPLAYING || snapshot->run_spec == NULL
      || snapshot->run_spec->fetches->len != 1)
    return NULL;

  const TwOutput fetch = g_array_index (snapshot->run_spec->fetches, TwOutput, 0);
  return document_fetches->len == 1 && g_array_index (document_fetches, TwOutput, 0).node == fetch.node
             ? NULL
             : json_string (fetch.node->name);
}

static json_t *
describe_feature_map_options (const TwFeatureMapOptions *feature_map_options)
{
  if (tw_feature_map_options_get_mode (feature_map_options) == TW_FEATURE_MAP_MODE_MAPS
      && tw_feature_map_options_get_slice (feature_map_options)[0] == '\0'
      && !tw_feature_map_options_get_sorted (feature_map_options))
    return NULL;
  return json_pack ("{ss so sb sI so*}", "show",
                    tw_feature_map_mode_names[tw_feature_map_options_get_mode (feature_map_options)], "slice",
                    tw_json_from_text (tw_feature_map_options_get_slice (feature_map_options)), "sorted",
                    tw_feature_map_options_get_sorted (feature_map_options), "channel",
                    (json_int_t) tw_feature_map_options_get_channel (feature_map_options), "class",
                    tw_feature_map_options_get_class_index (feature_map_options) != TW_PREDICTED_CLASS
                        ? json_integer (tw_feature_map_options_get_class_index (feature_map_options))
                        : NULL);
}

static json_t *
describe_view (const TwLessonPlayer *self, TwLessonViewState view_state)
{
  const TwViewState *const view = self->view;
  const TwRect frame = view_state.frame;
  json_t *selected = json_array ();

  for (guint i = 0; i < tw_view_state_get_selection (view)->len; i++)
    json_array_append_new (selected, json_string (tw_view_state_get_selection (view)->pdata[i]));
  return json_pack (
      "{ss ss so so* ss* ss* ss so*}", "caption", "", "level", tw_view_state_get_diagram (view)->scope, "selected",
      selected, "frame",
      frame.width > 0 ? json_pack ("[ffff]", round (frame.x), round (frame.y), ceil (frame.width), ceil (frame.height))
                      : NULL,
      "pane", view_state.pane, "weights", tw_view_state_get_selected_variable_name (self->view), "scaling",
      tw_scene_scaling_names[tw_view_state_get_scaling (view)], "maps", describe_feature_map_options (self->options));
}

static json_t *
describe_run (const TwLessonPlayer *self)
{
  const TwSnapshot *const snapshot = tw_session_proxy_get_snapshot (self->session);
  const bool walks = snapshot->training.mode == TW_TRAINING_REPLAYING;

  return json_pack (
      "{so* so* so* so* so*}", "only", describe_single_fetch (snapshot), "walk", walks ? json_true () : NULL,
      "batch_sample", walks ? json_integer (tw_view_state_get_diagram (self->view)->sample) : NULL, "position",
      describe_position (snapshot), "pinned", describe_pin (snapshot, tw_view_state_get_pinned_element (self->view)));
}

/* If the dataset is not bundled, the sample's image is stored in the scene too. */
static bool
add_input (json_t *scene, const TwLessonPlayer *self, GHashTable *members, GError **error)
{
  const TwInputSample *const input = self->input;
  g_autofree char *name = tw_input_sample_describe (input);

  if (tw_input_sample_get_image_name (input) == NULL)
    json_object_set_new (scene, "sample", json_integer (tw_input_sample_get_index (input)));
  if (tw_input_sample_get_image_name (input) == NULL
      && !tw_lesson_needs_data (tw_editor_get_lowering (self->editor), tw_dataset_loader_get_dataset (self->loader)))
    return true;
  json_object_set_new (scene, "picture_name", tw_json_from_text (name));
  return tw_lesson_scene_set_key (scene, "picture",
                                  tw_scene_tensor_write (tw_input_sample_get_image (input), members, error));
}

/* The scene keys that do not need the worker. */
static json_t *
describe_state (const TwLessonPlayer *self, TwLessonViewState view_state, GHashTable *members, GError **error)
{
  const TwDebugConfig *const debug_config = tw_debugger_get_config (self->debugger);
  const TwMetricsHistory *const curves = tw_session_proxy_get_metrics (self->session);
  g_autoptr (json_t) scene = describe_view (self, view_state);

  json_object_update_new (scene, tw_lesson_describe_setup (tw_editor_get_document (self->editor)));
  json_object_update_new (scene, describe_run (self));
  if (debug_config->display_mode != TW_SHOW_AFTER)
    json_object_set_new (scene, "comparison", json_string (tw_scene_comparison_names[debug_config->display_mode]));
  if (!add_input (scene, self, members, error)
      || !tw_lesson_scene_set_key (scene, "overrides", tw_overrides_write (debug_config, members, error))
      || !tw_lesson_scene_set_key (scene, "curves", tw_metrics_history_to_json (curves, members, error)))
    return NULL;
  return g_steal_pointer (&scene);
}

/* A scene that is waiting for its variables, its queues and its copy of the dataset. */
typedef struct
{
  TwLessonPlayer *player;
  uint64_t generation;
  bool replaces;
  int index; /* the current scene's */
  json_t *scene;
  GHashTable *members;
  TwDataset *dataset; /* to copy, or NULL */
} SceneCapture;

static void
insert_scene (TwLessonPlayer *self, const SceneCapture *capture)
{
  TwEditor *const editor = self->editor;
  const int count = tw_document_count_scenes (tw_editor_get_document (editor));
  const bool replaces = capture->replaces && capture->index < count;
  const int after = capture->index != TW_NO_SCENE ? MIN (capture->index + 1, count) : count;
  const int index = replaces ? capture->index : after;
  const json_t *const data = json_object_get (capture->scene, "data");
  g_autofree char *message = data != NULL && tw_lesson_data_find (tw_editor_get_document (editor)) == NULL
                                 ? tw_lesson_data_describe (data)
                                 : NULL;

  tw_editor_add_attachments (editor, capture->members);

  json_decref (self->setup);
  self->setup = tw_lesson_describe_setup (tw_editor_get_document (editor));
  self->index = index;
  if (replaces)
    {
      json_object_set_new (capture->scene, "caption",
                           json_string (tw_document_get_caption (tw_editor_get_document (editor), index)));
      tw_editor_apply_edit (self->editor, _ ("Update Scene"), NULL,
                            tw_edit_replace_scene (tw_editor_get_document (editor), index, capture->scene), NULL);
      tw_notifier_show_message (self->notifier, _ ("Scene %d now shows the current state."), index + 1);
    }
  else
    {
      tw_editor_apply_edit (self->editor, _ ("Add Scene"), NULL,
                            tw_edit_insert_scene (tw_editor_get_document (editor), index, capture->scene), NULL);
      tw_notifier_emit_change (self->notifier, TW_CHANGE_NEW_SCENE);
    }
  if (message != NULL)
    tw_notifier_show_message (self->notifier, "%s", message);
}

static void
on_state_written (GObject *, GAsyncResult *result, gpointer data)
{
  g_autofree SceneCapture *capture = data;
  g_autoptr (TwLessonPlayer) self = capture->player;
  g_autoptr (GError) error = NULL;

  self->pending_capture_count--;
  if (!tw_lesson_scene_write_state_finish (result, &error))
    tw_notifier_report_error (self->notifier, error);
  else if (capture->generation == tw_editor_get_generation (self->editor)
           && !g_cancellable_is_cancelled (tw_notifier_get_cancellable (self->notifier)))
    insert_scene (self, capture);
  json_decref (capture->scene);
  g_hash_table_unref (capture->members);
  tw_dataset_unref (capture->dataset);
}

static void
on_state_captured (GObject *, GAsyncResult *result, gpointer data)
{
  SceneCapture *const capture = data;

  tw_lesson_scene_write_state_async (capture->scene, capture->members, tw_worker_capture_state_finish (result),
                                     capture->dataset, on_state_written, capture);
}

static void
capture_scene (TwLessonPlayer *self, TwLessonViewState view_state, bool replaces)
{
  g_autoptr (GHashTable) members = tw_member_table_new ();
  g_autoptr (GError) error = NULL;

  if (tw_session_proxy_get_snapshot (self->session) == NULL)
    {
      tw_notifier_show_message (self->notifier, _ ("The last edit has not been run yet. Try again in a moment."));
      return;
    }

  json_t *scene = describe_state (self, view_state, members, &error);
  if (scene == NULL)
    {
      tw_notifier_report_error (self->notifier, error);
      return;
    }

  SceneCapture capture = {
    g_object_ref (self),       tw_editor_get_generation (self->editor), replaces, self->index, scene,
    g_steal_pointer (&members)
  };
  const json_t *const copy_in_use = tw_dataset_loader_uses_embedded_copy (self->loader)
                                        ? tw_lesson_data_find (tw_editor_get_document (self->editor))
                                        : NULL;
  if (copy_in_use != NULL)
    json_object_set (scene, "data", (json_t *) copy_in_use);
  else if (tw_lesson_needs_data (tw_editor_get_lowering (self->editor), tw_dataset_loader_get_dataset (self->loader)))
    capture.dataset = tw_dataset_ref (tw_dataset_loader_get_dataset (self->loader));
  self->pending_capture_count++;
  tw_worker_capture_state_async (tw_session_proxy_get_worker (self->session), TW_LESSON_MAX_QUEUE_ELEMENTS,
                                 on_state_captured, g_memdup2 (&capture, sizeof capture));
}

void
tw_lesson_player_add_scene (TwLessonPlayer *self, TwLessonViewState view_state)
{
  capture_scene (self, view_state, false);
}

void
tw_lesson_player_update_scene (TwLessonPlayer *self, TwLessonViewState view_state)
{
  capture_scene (self, view_state, true);
}

void
tw_lesson_player_set_caption (TwLessonPlayer *self, const char *caption)
{
  g_autofree char *gesture = g_strdup_printf ("caption %d", self->index);

  tw_editor_apply_edit (self->editor, _ ("Edit Caption"), gesture,
                        tw_edit_set_scene_text (tw_editor_get_document (self->editor), self->index, "caption", caption),
                        NULL);
}

void
tw_lesson_player_set_scene_pane (TwLessonPlayer *self, const char *pane)
{
  tw_editor_apply_edit (self->editor, _ ("Update Scene"), NULL,
                        tw_edit_set_scene_text (tw_editor_get_document (self->editor), self->index, "pane", pane),
                        NULL);
}

void
tw_lesson_player_move_scene (TwLessonPlayer *self, int offset)
{
  const int from = self->index;

  self->index += offset;
  tw_editor_apply_edit (self->editor, _ ("Move Scene"), NULL,
                        tw_edit_move_scene (tw_editor_get_document (self->editor), from, from + offset), NULL);
}

void
tw_lesson_player_remove_scene (TwLessonPlayer *self)
{
  tw_editor_apply_edit (self->editor, _ ("Remove Scene"), NULL,
                        tw_edit_remove_scene (tw_editor_get_document (self->editor), self->index), NULL);
  if (self->index != TW_NO_SCENE)
    tw_lesson_player_show_scene (self, self->index);
}
