/* Restoring a scene's input, view and overrides, skipping nodes that are no longer in the graph. */
#include "ui/model/lesson/lesson-player-private.h"

void
tw_lesson_player_report_missing_node (TwLessonPlayer *self, const char *name)
{
  if (name != NULL)
    tw_notifier_show_message (self->notifier,
                              _ ("This scene shows %s, which the graph no longer has. Update the scene."), name);
}

/* If the scene's image equals the dataset sample, it is shown as that sample. */
static void
restore_input (TwLessonPlayer *self, const TwLessonScene *scene)
{
  tw_input_sample_stop_drawing (self->input);
  tw_input_sample_show_sample (self->input, scene->sample);
  if (scene->image != NULL && !tw_tensor_equal (scene->image, tw_input_sample_get_image (self->input)))
    tw_input_sample_show_image (self->input, scene->image, scene->image_name);
}

/* Returns a name that is no longer in the graph, or NULL. */
static const char *
restore_selection (TwLessonPlayer *self, const TwLessonScene *scene)
{
  const char *const level = scene->scope != NULL ? scene->scope : "";
  g_autoptr (GPtrArray) paths = g_ptr_array_new_null_terminated (1, NULL, TRUE);

  tw_view_state_pin_element (self->view, (TwElementRef) {});
  tw_view_state_enter_scope (self->view, level);

  const char *missing_path = g_str_equal (tw_view_state_get_diagram (self->view)->scope, level) ? NULL : level;
  for (size_t i = 0; i < json_array_size (scene->selected); i++)
    {
      const char *const path = json_string_value (json_array_get (scene->selected, i));

      if (tw_diagram_find_node (tw_view_state_get_diagram (self->view), path) != NULL)
        g_ptr_array_add (paths, (gpointer) path);
      else if (missing_path == NULL)
        missing_path = path;
    }
  tw_view_state_select_paths (self->view, (const char *const *) paths->pdata);
  tw_view_state_set_batch_sample (self->view, scene->batch_sample);
  tw_view_state_set_scales_locked (self->view, false);
  tw_view_state_set_scaling (self->view, scene->scaling);

  tw_feature_map_options_restore_scene (self->options, scene);
  if (scene->weights != NULL)
    tw_view_state_set_selected_variable_name (self->view, scene->weights);
  return missing_path;
}

/* The nodes of a training step join the graph only once it is replayed. */
static bool
is_override_valid (const TwOverride *override, TwGraph *graph, bool walks)
{
  const TwNode *const node = tw_graph_find_node (graph, override->node);

  if (node == NULL)
    return walks;
  return override->output < node->n_outputs && node->outputs[override->output].dtype == override->values->dtype
         && tw_shape_equal (&node->outputs[override->output].shape, &override->shape);
}

/* Keeps the user's breakpoints and break conditions. */
static void
restore_overrides (TwLessonPlayer *self, const TwLessonScene *scene)
{
  const TwDebugConfig *const current_config = tw_debugger_get_config (self->debugger);
  TwDebugConfig *debug_config = tw_debug_config_copy (scene->debug_config);

  debug_config->breaks_on_non_finite = current_config->breaks_on_non_finite;
  debug_config->threshold = current_config->threshold;
  for (guint i = 0; i < current_config->breakpoints->len; i++)
    g_ptr_array_add (debug_config->breakpoints, g_strdup (current_config->breakpoints->pdata[i]));
  for (guint i = debug_config->overrides->len; i-- > 0;)
    if (!is_override_valid (tw_debug_config_get_override (debug_config, i),
                            tw_editor_get_lowering (self->editor)->graph, scene->replays_step))
      {
        tw_notifier_show_message (self->notifier,
                                  _ ("This scene overrides %s, which is gone or has another shape. Update the scene."),
                                  tw_debug_config_get_override (debug_config, i)->node);
        g_array_remove_index (debug_config->overrides, i);
      }
  tw_debugger_set_break_conditions (self->debugger, debug_config);
}

void
tw_lesson_player_restore_view (TwLessonPlayer *self, const TwLessonScene *scene)
{
  restore_input (self, scene);
  tw_lesson_player_report_missing_node (self, restore_selection (self, scene));
  restore_overrides (self, scene);
}

static bool
pin_element (TwLessonPlayer *self, const TwLessonScene *scene, const TwSnapshot *snapshot)
{
  TwOutput output = TW_NO_OUTPUT;
  int64_t coordinates[TW_MAX_RANK];

  if (tw_lowering_find_output (snapshot->lowering, scene->pinned.tensor, &output, NULL) && scene->pinned.is_gradient)
    output = tw_snapshot_find_gradient (snapshot, output);
  if (output.node == NULL || output.index == TW_EFFECT)
    return false;

  const TwTensor *const value = tw_explain_find_value (snapshot, output);
  if (value == NULL)
    return true;
  if (value->shape.rank != (int) json_array_size (scene->pinned.element))
    return false;
  for (int axis = 0; axis < value->shape.rank; axis++)
    {
      coordinates[axis] = json_integer_value (json_array_get (scene->pinned.element, axis));
      if (coordinates[axis] < 0 || coordinates[axis] >= value->shape.dims[axis])
        return false;
    }
  tw_view_state_pin_element (self->view, (TwElementRef) { output, tw_shape_ravel (&value->shape, coordinates) });
  return true;
}

void
tw_lesson_player_restore_pinned_element (TwLessonPlayer *self, const TwLessonScene *scene, const TwSnapshot *snapshot)
{
  if (scene->pinned.tensor != NULL && !pin_element (self, scene, snapshot))
    tw_notifier_show_message (self->notifier,
                              _ ("This scene pins an element of %s, which the graph no longer has. Update the scene."),
                              scene->pinned.tensor);
}
