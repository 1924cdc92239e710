/* The menus that the debugger and the Feature Maps pane share. */
#include "ui/widgets/debug-menus.h"

#include "engine/debugger/kernel-presets.h"
#include "ui/widgets/painter-widget.h"

GMenuModel *
tw_debug_load_menu (const char *name)
{
  g_autoptr (GtkBuilder) builder = gtk_builder_new_from_resource (TW_UI_RESOURCE ("widgets/debug-menus.ui"));
  GMenu *const presets = G_MENU (gtk_builder_get_object (builder, "presets"));

  for (const TwFilterPreset *preset = tw_filter_presets; preset->name != NULL; preset++)
    {
      g_autofree char *action = g_strconcat ("win.preset::", preset->name, NULL);

      g_menu_append (presets, _ (preset->title), action);
    }
  return G_MENU_MODEL (g_object_ref (gtk_builder_get_object (builder, name)));
}
