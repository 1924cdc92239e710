/* Opening a model without the window's confirmation dialogs. */
#include "tests/ui/open-model.h"

static void
on_model_loaded (GObject *editor, GAsyncResult *result, gpointer)
{
  g_autoptr (TwLoadedModel) loaded = tw_editor_load_finish (TW_EDITOR (editor), result);

  if (loaded != NULL)
    tw_editor_show_loaded_model (TW_EDITOR (editor), loaded);
}

void
start_opening_model (TwWorkspace *workspace, const char *path)
{
  tw_editor_load_async (tw_workspace_get_editor (workspace), path, on_model_loaded, NULL);
}
