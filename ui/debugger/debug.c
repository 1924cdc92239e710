/* Installs the debugger's actions and menus in a main window. */
#include "ui/debugger/debug.h"

#include "engine/debugger/kernel-presets.h"
#include "ui/widgets/debug-menus.h"
#include "ui/widgets/workspace-window.h"

void
tw_debug_attach (GtkWindow *window, GMenu *section)
{
  const TwAction *const action_tables[] = { tw_debug_actions, tw_override_actions };
  g_autoptr (GMenuModel) submenus = tw_debug_load_menu ("submenus");

  for (size_t i = 0; i < G_N_ELEMENTS (action_tables); i++)
    tw_actions_install (GTK_APPLICATION_WINDOW (window), tw_workspace_window_get_workspace (window), action_tables[i]);
  tw_override_add_parameterized_actions (window);
  tw_break_handler_attach (window);
  for (int i = 0; i < g_menu_model_get_n_items (submenus); i++)
    {
      g_autoptr (GMenuItem) item = g_menu_item_new_from_model (submenus, i);

      g_menu_append_item (section, item);
    }
}
