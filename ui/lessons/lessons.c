/* Integrates lessons into a main window. */
#include "ui/lessons/lessons.h"

#include "ui/files/save.h"
#include "ui/widgets/painter-widget.h"
#include "ui/widgets/workspace-window.h"

GMenuModel *
tw_lessons_load_menu (const char *name)
{
  g_autoptr (GtkBuilder) builder = gtk_builder_new_from_resource (TW_UI_RESOURCE ("lessons/menus.ui"));

  return G_MENU_MODEL (g_object_ref (gtk_builder_get_object (builder, name)));
}

static int
count_lessons (void)
{
  g_auto (GStrv) names = tw_model_list_lessons ();

  return (int) g_strv_length (names);
}

static TwModel *
open_lesson (int number, GError **error)
{
  g_auto (GStrv) names = tw_model_list_lessons ();

  return tw_model_open_example (names[number - 1], error);
}

static void
start_lesson (GtkWindow *window, gpointer number)
{
  TwWorkspace *const workspace = tw_workspace_window_get_workspace (window);
  g_autoptr (GError) error = NULL;
  g_autoptr (TwModel) model = open_lesson (GPOINTER_TO_INT (number), &error);

  if (model == NULL)
    {
      tw_workspace_report_error (workspace, error);
      return;
    }
  tw_editor_show_loaded_model (tw_workspace_get_editor (workspace), &(TwLoadedModel) { model });
  tw_lesson_player_set_lesson_number (tw_workspace_get_lesson_player (workspace), GPOINTER_TO_INT (number));
  tw_lesson_player_set_presenting (tw_workspace_get_lesson_player (workspace), true);
  tw_workspace_emit_change (workspace, TW_CHANGE_LESSON);
}

void
tw_lessons_play (GtkWindow *window, int number)
{
  tw_files_confirm_unsaved_changes (window,
                                    tw_continuation_new ((TwContinuation) { start_lesson, GINT_TO_POINTER (number) }));
}

int
tw_lessons_get_next (const TwWorkspace *workspace)
{
  const int number = tw_lesson_player_get_lesson_number (tw_workspace_get_lesson_player (workspace));

  return number > 0 && number < count_lessons () ? number + 1 : 0;
}

static GtkWidget *
create_label (const char *text, const char *style)
{
  return g_object_new (GTK_TYPE_LABEL, "label", text, "xalign", 0.0F, "css-classes", TW_NAMES (style), NULL);
}

static GtkWidget *
create_row (int number, const TwDocument *document)
{
  const char *const description = json_string_value (json_object_get (document->settings, "description"));
  g_autofree char *number_text = g_strdup_printf ("%d", number);
  GtkGrid *grid = g_object_new (GTK_TYPE_GRID, "column-spacing", 12, NULL);
  GtkWidget *row = g_object_new (GTK_TYPE_LIST_BOX_ROW, "child", grid, NULL);
  GtkWidget *badge = g_object_new (GTK_TYPE_LABEL, "label", number_text, "valign", GTK_ALIGN_CENTER, "css-classes",
                                   TW_NAMES ("number"), NULL);

  gtk_grid_attach (grid, badge, 0, 0, 1, 2);
  gtk_grid_attach (grid, create_label (_ (document->title), "heading"), 1, 0, 1, 1);
  gtk_grid_attach (grid, create_label (_ (description), "facts"), 1, 1, 1, 1);
  tw_widget_set_accessible_name (row, _ (document->title));
  return row;
}

static void
on_row_activated (GtkMenuButton *button, GtkListBoxRow *row)
{
  gtk_menu_button_popdown (button);
  tw_lessons_play (GTK_WINDOW (gtk_widget_get_root (GTK_WIDGET (button))), gtk_list_box_row_get_index (row) + 1);
}

/* Created on first use, so that startup does not read every lesson. */
static void
create_lesson_list (GtkMenuButton *button, gpointer)
{
  if (gtk_menu_button_get_popover (button) != NULL)
    return;

  GtkListBox *list = g_object_new (GTK_TYPE_LIST_BOX, "selection-mode", GTK_SELECTION_NONE, "css-classes",
                                   TW_NAMES ("lessons", "navigation-sidebar"), NULL);
  for (int number = 1; number <= count_lessons (); number++)
    {
      g_autoptr (TwModel) model = open_lesson (number, NULL);

      gtk_list_box_append (list, create_row (number, model->document));
    }
  g_signal_connect_swapped (list, "row-activated", G_CALLBACK (on_row_activated), button);
  gtk_menu_button_set_popover (button, g_object_new (GTK_TYPE_POPOVER, "child", list, NULL));
}

/* Handled in the capture phase, so that a presentation remote works wherever the focus is. */
static gboolean
on_key_pressed (GtkWindow *window, guint key, guint keycode, GdkModifierType modifiers)
{
  const char *action = NULL;

  if (key == GDK_KEY_Page_Down || key == GDK_KEY_KP_Page_Down)
    action = "next-scene";
  else if (key == GDK_KEY_Page_Up || key == GDK_KEY_KP_Page_Up)
    action = "previous-scene";
  else if (key == GDK_KEY_Escape)
    action = "present";
  if (action == NULL || (modifiers & GDK_CONTROL_MASK)
      || !tw_lesson_player_is_presenting (tw_workspace_get_lesson_player (tw_workspace_window_get_workspace (window))))
    return FALSE;
  g_action_group_activate_action (G_ACTION_GROUP (window), action, NULL);
  return TRUE;
}

void
tw_lessons_attach (GtkWindow *window, GMenu *section, GtkMenuButton *button)
{
  g_autoptr (GMenuModel) menu = tw_lessons_load_menu ("lesson");
  GtkEventController *key_controller = gtk_event_controller_key_new ();

  g_menu_append_submenu (section, _ ("_Lesson"), menu);
  gtk_menu_button_set_create_popup_func (button, create_lesson_list, NULL, NULL);
  gtk_event_controller_set_propagation_phase (key_controller, GTK_PHASE_CAPTURE);
  g_signal_connect_swapped (key_controller, "key-pressed", G_CALLBACK (on_key_pressed), window);
  gtk_widget_add_controller (GTK_WIDGET (window), key_controller);
}
