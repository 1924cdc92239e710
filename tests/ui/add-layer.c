/* Window test helpers that add nodes through the search popover. */
#include "tests/ui/add-layer.h"

void
select_search_result (Driver *driver, const char *query)
{
  const guint item_count = tw_editor_get_document (tw_workspace_get_editor (driver->workspace))->items->len;

  WAIT_FOR (GTK_IS_TEXT (gtk_root_get_focus (GTK_ROOT (driver->window))));
  type_text (query);
  press_key ("Return");
  WAIT_FOR (tw_editor_get_document (tw_workspace_get_editor (driver->workspace))->items->len == item_count + 1
            && gtk_widget_is_focus (GTK_WIDGET (driver->canvas)));
  wait_until_idle (driver);
}

void
add_by_keyboard (Driver *driver, const char *query)
{
  gtk_widget_grab_focus (GTK_WIDGET (driver->canvas));
  press_key ("<Shift>a");
  select_search_result (driver, query);
}
