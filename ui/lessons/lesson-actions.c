/* Actions for playing and for editing a lesson. */
#include "ui/lessons/lessons.h"
#include "ui/lessons/pdf-export.h"
#include "ui/widgets/action-table.h"
#include "ui/widgets/workspace-window.h"

static int
count_scenes (const TwWorkspace *workspace)
{
  return tw_document_count_scenes (tw_editor_get_document (tw_workspace_get_editor (workspace)));
}

static bool
has_scene (const TwWorkspace *workspace)
{
  return tw_lesson_player_get_scene_index (tw_workspace_get_lesson_player (workspace)) != TW_NO_SCENE;
}

static bool
has_previous_scene (const TwWorkspace *workspace)
{
  return tw_lesson_player_get_scene_index (tw_workspace_get_lesson_player (workspace)) > 0;
}

static bool
has_next_scene (const TwWorkspace *workspace)
{
  return tw_lesson_player_get_scene_index (tw_workspace_get_lesson_player (workspace)) + 1 < count_scenes (workspace);
}

static bool
can_move_scene_later (const TwWorkspace *workspace)
{
  return has_scene (workspace) && has_next_scene (workspace);
}

static void
show_previous_scene (TwWorkspace *workspace)
{
  tw_lesson_player_show_scene (tw_workspace_get_lesson_player (workspace),
                               tw_lesson_player_get_scene_index (tw_workspace_get_lesson_player (workspace)) - 1);
}

static void
show_next_scene (TwWorkspace *workspace)
{
  tw_lesson_player_show_scene (tw_workspace_get_lesson_player (workspace),
                               tw_lesson_player_get_scene_index (tw_workspace_get_lesson_player (workspace)) + 1);
}

static void
return_to_scene (TwWorkspace *workspace)
{
  tw_lesson_player_show_scene (tw_workspace_get_lesson_player (workspace),
                               tw_lesson_player_get_scene_index (tw_workspace_get_lesson_player (workspace)));
}

static GObject *
get_lesson_player (const TwWorkspace *workspace)
{
  return G_OBJECT (tw_workspace_get_lesson_player (workspace));
}

static void
show_lessons (GtkWindow *window, TwWorkspace *workspace)
{
  tw_workspace_window_show_lessons (window);
}

static void
play_next_lesson (GtkWindow *window, TwWorkspace *workspace)
{
  tw_lessons_play (window, tw_lessons_get_next (workspace));
}

static bool
is_before_next_lesson (const TwWorkspace *workspace)
{
  return !has_next_scene (workspace) && tw_lessons_get_next (workspace) > 0;
}

static void
export_pass (GtkWindow *window, TwWorkspace *workspace)
{
  tw_training_proxy_set_running (tw_workspace_get_training_proxy (workspace), false);
  tw_lessons_export_pass (window);
}

static bool
has_steps (const TwWorkspace *workspace)
{
  return tw_session_proxy_get_last_snapshot (tw_workspace_get_session_proxy (workspace)) != NULL
         && tw_session_proxy_get_last_snapshot (tw_workspace_get_session_proxy (workspace))->n_steps > 0;
}

static void
export_lesson (GtkWindow *window, TwWorkspace *workspace)
{
  tw_lessons_export_lesson (window);
}

static bool
is_lesson (const TwWorkspace *workspace)
{
  return count_scenes (workspace) > 0;
}

static void
remove_scene (TwWorkspace *workspace)
{
  tw_lesson_player_remove_scene (tw_workspace_get_lesson_player (workspace));
}

static void
restore_saved_variables (TwWorkspace *workspace)
{
  tw_session_proxy_restore_saved_variables (tw_workspace_get_session_proxy (workspace));
}

static bool
has_saved_variables (const TwWorkspace *workspace)
{
  return tw_session_proxy_has_saved_variables (tw_workspace_get_session_proxy (workspace));
}

const TwAction tw_lesson_actions[] = {
  { "lessons", "<Control><Shift>e", .activate_with_window = show_lessons },
  { "next-lesson", "<Control>Page_Down", .activate_with_window = play_next_lesson,
    .is_enabled = is_before_next_lesson },
  { "present", "F11", .get_object = get_lesson_player, .property = "presenting" },
  { "previous-scene", "Page_Up", show_previous_scene, .is_enabled = has_previous_scene },
  { "next-scene", "Page_Down", show_next_scene, .is_enabled = has_next_scene },
  { "return-to-scene", "r", return_to_scene, .is_enabled = has_scene },
  { "export-pass", NULL, .activate_with_window = export_pass, .is_enabled = has_steps },
  { "export-lesson", NULL, .activate_with_window = export_lesson, .is_enabled = is_lesson },
  {},
};

static TwLessonViewState
get_view_state (GtkWindow *window, bool with_pane)
{
  return (TwLessonViewState) { with_pane ? tw_workspace_window_get_pane (window) : NULL,
                               tw_workspace_window_get_canvas_frame (window) };
}

static bool
has_scene_pane (const TwWorkspace *workspace)
{
  return json_object_get (
             tw_document_get_scene (tw_editor_get_document (tw_workspace_get_editor (workspace)),
                                    tw_lesson_player_get_scene_index (tw_workspace_get_lesson_player (workspace))),
             "pane")
         != NULL;
}

static void
set_scene_pane (TwWorkspace *workspace, bool checked)
{
  tw_lesson_player_set_scene_pane (
      tw_workspace_get_lesson_player (workspace),
      get_view_state (tw_workspace_window_find (tw_workspace_get_editor (workspace)), checked).pane);
}

static void
add_scene (GtkWindow *window, TwWorkspace *workspace)
{
  tw_lesson_player_add_scene (tw_workspace_get_lesson_player (workspace), get_view_state (window, true));
}

static void
update_scene (GtkWindow *window, TwWorkspace *workspace)
{
  tw_lesson_player_update_scene (tw_workspace_get_lesson_player (workspace),
                                 get_view_state (window, has_scene_pane (workspace)));
}

static void
edit_caption (GtkWindow *window, TwWorkspace *workspace)
{
  tw_workspace_window_focus_caption (window);
}

static void
move_scene_earlier (TwWorkspace *workspace)
{
  tw_lesson_player_move_scene (tw_workspace_get_lesson_player (workspace), -1);
}

static void
move_scene_later (TwWorkspace *workspace)
{
  tw_lesson_player_move_scene (tw_workspace_get_lesson_player (workspace), 1);
}

const TwAction tw_scene_actions[] = {
  { "add-scene", "<Control>k", .activate_with_window = add_scene },
  { "update-scene", "<Control><Shift>k", .activate_with_window = update_scene, .is_enabled = has_scene },
  { "edit-caption", "<Shift>F2", .activate_with_window = edit_caption, .is_enabled = has_scene },
  { "scene-pane", NULL, .set_checked = set_scene_pane, .is_checked = has_scene_pane, .is_enabled = has_scene },
  { "move-scene-earlier", "<Alt>Page_Up", move_scene_earlier, .is_enabled = has_previous_scene },
  { "move-scene-later", "<Alt>Page_Down", move_scene_later, .is_enabled = can_move_scene_later },
  { "remove-scene", "<Alt>Delete", remove_scene, .is_enabled = has_scene },
  { "own-weights", NULL, restore_saved_variables, .is_enabled = has_saved_variables },
  {},
};
