/* Window test helpers that add and show the scenes of a lesson. */
#include "tests/ui/scenes.h"

#include "ui/model/workspace.h"

void
wait_for_scene (Driver *driver, int index)
{
  WAIT_FOR (tw_lesson_player_get_scene_index (tw_workspace_get_lesson_player (driver->workspace)) == index
            && !tw_lesson_player_is_restoring (tw_workspace_get_lesson_player (driver->workspace)));
  wait_until_idle (driver);
}

void
show_scene (Driver *driver, int index)
{
  tw_lesson_player_show_scene (tw_workspace_get_lesson_player (driver->workspace), index);
  wait_for_scene (driver, index);
}

void
add_scene (Driver *driver, const char *caption)
{
  const int count = tw_document_count_scenes (tw_editor_get_document (tw_workspace_get_editor (driver->workspace)));

  wait_until_idle (driver);
  press_key ("<Control>k");
  WAIT_FOR (tw_document_count_scenes (tw_editor_get_document (tw_workspace_get_editor (driver->workspace)))
            == count + 1);
  type_text (caption);
  press_key ("Return");
}

void
save_document (Driver *driver, const char *path)
{
  tw_session_proxy_save_async (tw_workspace_get_session_proxy (driver->workspace), path, NULL, NULL);
  WAIT_FOR (g_strcmp0 (tw_editor_get_path (tw_workspace_get_editor (driver->workspace)), path) == 0
            && !tw_editor_is_modified (tw_workspace_get_editor (driver->workspace)));
}
