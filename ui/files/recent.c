/* Recently opened or saved models, stored with GtkRecentManager. */
#include "ui/files/recent.h"

#include "ui/files/open.h"

#define APPLICATION_NAME "Tensorwalk"
constexpr int MAX_ITEMS = 10;

void
tw_recent_add (const char *path)
{
  g_autofree char *uri = g_filename_to_uri (path, NULL, NULL);
  g_autofree char *type = g_content_type_guess (path, NULL, 0, NULL);
  const GtkRecentData data = {
    .mime_type = type,
    .app_name = (char *) APPLICATION_NAME,
    .app_exec = (char *) "tensorwalk %f",
  };

  gtk_recent_manager_add_full (gtk_recent_manager_get_default (), uri, &data);
}

static int
compare_newest_first (gconstpointer a, gconstpointer b)
{
  return g_date_time_compare (gtk_recent_info_get_modified ((GtkRecentInfo *) b),
                              gtk_recent_info_get_modified ((GtkRecentInfo *) a));
}

static void
append_item (GMenu *menu, const char *uri, const char *path)
{
  g_autofree char *directory = g_path_get_dirname (path);
  g_autofree char *directory_name = g_filename_display_basename (directory);
  g_autofree char *name = g_filename_display_basename (path);
  g_autoptr (GString) label = g_string_new (NULL);

  g_string_printf (label, "%s — %s", name, directory_name);
  g_string_replace (label, "_", "__", 0); /* a single underscore would mark a mnemonic */

  g_autoptr (GMenuItem) item = g_menu_item_new (label->str, NULL);
  g_menu_item_set_action_and_target (item, "win.open-recent", "s", uri);
  g_menu_append_item (menu, item);
}

/* Does not check that the files exist: a network file system could block the main loop. */
static void
populate_menu (GMenu *menu)
{
  GList *items = g_list_sort (gtk_recent_manager_get_items (gtk_recent_manager_get_default ()), compare_newest_first);
  int count = 0;

  g_menu_remove_all (menu);
  for (const GList *link = items; link != NULL && count < MAX_ITEMS; link = link->next)
    {
      const char *const uri = gtk_recent_info_get_uri (link->data);
      g_autofree char *path = g_filename_from_uri (uri, NULL, NULL);

      if (path != NULL && gtk_recent_info_has_application (link->data, APPLICATION_NAME))
        {
          append_item (menu, uri, path);
          count++;
        }
    }
  if (count == 0)
    g_menu_append (menu, _ ("No Recent Files"), "win.none"); /* an unknown action makes the item insensitive */
  g_list_free_full (items, (GDestroyNotify) gtk_recent_info_unref);
}

static void
on_open_recent (GSimpleAction *action, GVariant *uri, gpointer window)
{
  g_autofree char *path = g_filename_from_uri (g_variant_get_string (uri, NULL), NULL, NULL);

  if (path != NULL)
    tw_files_open (window, path);
}

void
tw_recent_install (GtkWindow *window, GMenu *menu)
{
  const GActionEntry entry = { "open-recent", on_open_recent, "s" };

  g_action_map_add_action_entries (G_ACTION_MAP (window), &entry, 1, window);
  g_signal_connect_object (gtk_recent_manager_get_default (), "changed", G_CALLBACK (populate_menu), menu,
                           G_CONNECT_SWAPPED);
  populate_menu (menu);
}
