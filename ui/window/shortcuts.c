/* The Keyboard Shortcuts window. Action shortcuts are generated from the menu and the installed shortcut
 * controllers, so they cannot go stale. Widget-specific keys are in widget_shortcuts. */
#include "ui/window/shortcuts.h"

#include "ui/widgets/painter-widget.h"

#include <glib/gi18n-lib.h>

#define ARROW_KEYS "Left|Right|Up|Down"
#define HORIZONTAL_ARROW_KEYS "Left|Right"

/* An entry without keys starts a group. */
static const struct
{
  const char *label;
  const char *keys; /* separated by "|"; the first one's modifier applies to all */
} widget_shortcuts[] = {
  { N_ ("On the Canvas") },
  { N_ ("Go from node to node"), ARROW_KEYS },
  { N_ ("Add to the selection"), "<Shift>" ARROW_KEYS },
  { N_ ("Move the selected nodes"), "<Control>" ARROW_KEYS },
  { N_ ("Open the context menu"), "<Shift>F10" },
  { N_ ("Pan with the pointer, while held"), "space" },
  { N_ ("In Feature Maps, Why This Value and Weights") },
  { N_ ("Go from element to element"), ARROW_KEYS },
  { N_ ("Go from map to map"), "<Shift>" HORIZONTAL_ARROW_KEYS },
  { N_ ("Zoom to the element, follow it back, or pin it"), "Return" },
  { N_ ("Go back along the trace"), "BackSpace" },
  { N_ ("Turn to another input channel"), "Page_Up|Page_Down" },
  { N_ ("In Gradients and Training") },
  { N_ ("Choose a layer, or rewind the curves"), HORIZONTAL_ARROW_KEYS },
  { N_ ("Rewind ten steps at a time"), "<Shift>" HORIZONTAL_ARROW_KEYS },
  { N_ ("Move in the confusion matrix"), ARROW_KEYS },
  { N_ ("Pin the largest gradient, or list a cell’s samples"), "Return" },
  { N_ ("On the Drawing Pad") },
  { N_ ("Move the pen"), ARROW_KEYS },
  { N_ ("Draw a stroke"), "<Shift>" ARROW_KEYS },
  { N_ ("Erase along the way"), "<Control>" ARROW_KEYS },
  { N_ ("Clear the drawing"), "Delete" },
};

/* Prepends an action's shortcuts from one controller, in which the primary ones come last. */
static void
prepend_shortcut_labels (GtkBox *box, GListModel *shortcuts, const char *action_name)
{
  for (guint i = 0; i < g_list_model_get_n_items (shortcuts); i++)
    {
      g_autoptr (GtkShortcut) shortcut = g_list_model_get_item (shortcuts, i);
      GtkShortcutAction *const action = gtk_shortcut_get_action (shortcut);
      g_autofree char *keys = gtk_shortcut_trigger_to_string (gtk_shortcut_get_trigger (shortcut));

      if (!GTK_IS_NAMED_ACTION (action)
          || !g_str_equal (gtk_named_action_get_action_name (GTK_NAMED_ACTION (action)), action_name))
        continue;
      if (gtk_widget_get_first_child (GTK_WIDGET (box)) != NULL)
        gtk_box_prepend (box, gtk_label_new (_ ("or")));
      gtk_box_prepend (box, gtk_shortcut_label_new (keys));
    }
}

static GtkWidget *
create_row (const char *label, GtkWidget *keys)
{
  GtkWidget *row = g_object_new (ADW_TYPE_ACTION_ROW, "use-markup", FALSE, "title", label, NULL);

  adw_action_row_add_suffix (ADW_ACTION_ROW (row), keys);
  return row;
}

/* Returns NULL if the action has no shortcut. */
static GtkWidget *
create_action_row (GtkWindow *window, const char *label, const char *action_name)
{
  g_autoptr (GListModel) controllers = gtk_widget_observe_controllers (GTK_WIDGET (window));
  g_autoptr (GtkWidget) keys =
      g_object_ref_sink (g_object_new (GTK_TYPE_BOX, "spacing", 10, "valign", GTK_ALIGN_CENTER, NULL));

  for (guint i = 0; i < g_list_model_get_n_items (controllers); i++)
    {
      g_autoptr (GObject) controller = g_list_model_get_item (controllers, i);

      if (GTK_IS_SHORTCUT_CONTROLLER (controller))
        prepend_shortcut_labels (GTK_BOX (keys), G_LIST_MODEL (controller), action_name);
    }
  return gtk_widget_get_first_child (keys) != NULL ? create_row (label, keys) : NULL;
}

/* Returns an item's label without its mnemonic, which Chinese writes as "(_S)", and without its ellipsis. NULL if it
 * has no label. */
static char *
get_label (GMenuModel *menu, int index)
{
  g_autoptr (GRegex) decorations = g_regex_new ("\\(_.\\)|_|…", 0, 0, NULL);
  g_autofree char *label = NULL;

  if (!g_menu_model_get_item_attribute (menu, index, G_MENU_ATTRIBUTE_LABEL, "s", &label))
    return NULL;
  return g_regex_replace_literal (decorations, label, -1, 0, "", 0, NULL);
}

/* The group is hidden until it has a row. */
static AdwPreferencesGroup *
add_group (AdwPreferencesPage *page, const char *title)
{
  g_autofree char *markup = g_markup_escape_text (title, -1);
  AdwPreferencesGroup *group = g_object_new (ADW_TYPE_PREFERENCES_GROUP, "title", markup, "visible", FALSE, NULL);

  adw_preferences_page_add (page, group);
  return group;
}

static void
add_items (GtkWindow *window, GMenuModel *menu, AdwPreferencesPage *page, AdwPreferencesGroup *group)
{
  for (int i = 0; i < g_menu_model_get_n_items (menu); i++)
    {
      g_autoptr (GMenuModel) section = g_menu_model_get_item_link (menu, i, G_MENU_LINK_SECTION);
      g_autoptr (GMenuModel) submenu = g_menu_model_get_item_link (menu, i, G_MENU_LINK_SUBMENU);
      g_autofree char *label = get_label (menu, i);
      g_autofree char *action = NULL;
      GtkWidget *row = g_menu_model_get_item_attribute (menu, i, G_MENU_ATTRIBUTE_ACTION, "s", &action)
                           ? create_action_row (window, label, action)
                           : NULL;

      if (section != NULL)
        add_items (window, section, page, group);
      if (submenu != NULL)
        add_items (window, submenu, page, add_group (page, label));
      if (row != NULL)
        {
          adw_preferences_group_add (group, row);
          gtk_widget_set_visible (GTK_WIDGET (group), TRUE);
        }
    }
}

static void
add_widget_shortcuts (AdwPreferencesPage *page)
{
  AdwPreferencesGroup *group = NULL;

  for (size_t i = 0; i < G_N_ELEMENTS (widget_shortcuts); i++)
    {
      if (widget_shortcuts[i].keys == NULL)
        {
          group = add_group (page, _ (widget_shortcuts[i].label));
          gtk_widget_set_visible (GTK_WIDGET (group), TRUE);
          continue;
        }

      GtkBox *keys = g_object_new (GTK_TYPE_BOX, "spacing", 6, "valign", GTK_ALIGN_CENTER, NULL);
      g_auto (GStrv) accelerators = g_strsplit (widget_shortcuts[i].keys, "|", -1);
      for (char **key = accelerators; *key != NULL; key++)
        gtk_box_append (keys, gtk_shortcut_label_new (*key));
      adw_preferences_group_add (group, create_row (_ (widget_shortcuts[i].label), GTK_WIDGET (keys)));
    }
}

/* libadwaita 1.2 gives the search button an icon but no accessible name. It is the only toggle button in the still
 * empty window. */
static void
set_search_button_name (GtkWidget *widget)
{
  if (GTK_IS_TOGGLE_BUTTON (widget))
    tw_widget_set_accessible_name (widget, _ ("Search"));
  for (GtkWidget *child = gtk_widget_get_first_child (widget); child != NULL;
       child = gtk_widget_get_next_sibling (child))
    set_search_button_name (child);
}

void
tw_shortcuts_present (GtkWindow *window, GMenuModel *menu)
{
  AdwPreferencesPage *page = ADW_PREFERENCES_PAGE (adw_preferences_page_new ());
  AdwPreferencesWindow *shortcuts_window = g_object_new (ADW_TYPE_PREFERENCES_WINDOW, "title", _ ("Keyboard Shortcuts"),
                                                         "transient-for", window, "destroy-with-parent", TRUE, NULL);

  set_search_button_name (GTK_WIDGET (shortcuts_window));
  add_items (window, menu, page, add_group (page, _ ("General")));
  add_widget_shortcuts (page);
  adw_preferences_window_add (shortcuts_window, page);
  gtk_window_present (GTK_WINDOW (shortcuts_window));
}
