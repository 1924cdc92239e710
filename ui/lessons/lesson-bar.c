/* The lesson bar: an editable caption while a lesson is edited, and a large label while it is presented. */
#include "ui/lessons/lesson-bar.h"

#include "ui/lessons/lessons.h"
#include "ui/widgets/painter-widget.h"
#include "ui/widgets/workspace-property.h"
#include "ui/widgets/workspace-window.h"

/* A presented caption reserves PRESENTED_LINES lines, so that the canvas does not move between scenes. Its font size
 * is FONT_SIZE_RATIO times the window width. */
constexpr int PRESENTED_LINES = 3;
constexpr double LINE_HEIGHT = 1.36;
#define FONT_SIZE_RATIO (1.0 / 60)

struct _TwLessonBar
{
  GtkBox parent;

  TwWorkspace *workspace;
  bool is_updating;  /* the text is being set from the document, not by the user */
  int surface_width; /* the width that large_caption is sized for */

  GtkLabel *large_caption, *position_text, *title, *placeholder;
  GtkTextView *caption;
  GtkMenuButton *menu_button;
  GtkWidget *editor, *slide, *editing_buttons, *presenting_buttons, *train_button, *next_lesson_button;
};

G_DEFINE_FINAL_TYPE (TwLessonBar, tw_lesson_bar, GTK_TYPE_BOX)

void
tw_lesson_bar_focus_caption (TwLessonBar *self)
{
  gtk_widget_grab_focus (GTK_WIDGET (self->caption));
}

static char *
get_caption_text (TwLessonBar *self)
{
  char *text = NULL;

  g_object_get (gtk_text_view_get_buffer (self->caption), "text", &text, NULL);
  return text;
}

static void
on_caption_changed (TwLessonBar *self)
{
  g_autofree char *text = get_caption_text (self);

  if (!self->is_updating
      && tw_lesson_player_get_scene_index (tw_workspace_get_lesson_player (self->workspace)) != TW_NO_SCENE)
    tw_lesson_player_set_caption (tw_workspace_get_lesson_player (self->workspace), text);
}

/* Enter and Esc finish editing the caption, and Shift+Enter inserts a line break. */
static gboolean
on_key_pressed (TwLessonBar *self, guint key, guint keycode, GdkModifierType modifiers,
                GtkEventController *key_controller)
{
  if ((key != GDK_KEY_Return && key != GDK_KEY_KP_Enter && key != GDK_KEY_Escape) || (modifiers & GDK_SHIFT_MASK))
    return FALSE;
  if (gtk_text_view_im_context_filter_keypress (self->caption, gtk_event_controller_get_current_event (key_controller)))
    return TRUE;
  tw_editor_end_gesture (tw_workspace_get_editor (self->workspace));
  tw_workspace_window_focus_canvas (tw_workspace_window_find (tw_workspace_get_editor (self->workspace)));
  return TRUE;
}

static void
resize_large_caption (TwLessonBar *self)
{
  GdkSurface *const surface = gtk_native_get_surface (gtk_widget_get_native (GTK_WIDGET (self)));
  const double size = gdk_surface_get_width (surface) * FONT_SIZE_RATIO;
  g_autoptr (PangoAttrList) attributes = pango_attr_list_new ();

  if (gdk_surface_get_width (surface) == self->surface_width)
    return;
  self->surface_width = gdk_surface_get_width (surface);
  pango_attr_list_insert (attributes, pango_attr_size_new_absolute ((int) (size * PANGO_SCALE)));
  pango_attr_list_insert (attributes, pango_attr_line_height_new_absolute ((int) (size * LINE_HEIGHT) * PANGO_SCALE));
  gtk_label_set_attributes (self->large_caption, attributes);
  gtk_widget_set_size_request (self->slide, -1, (int) (size * LINE_HEIGHT) * PRESENTED_LINES + 2);
}

static void
on_realize (TwLessonBar *self)
{
  g_signal_connect_object (gtk_native_get_surface (gtk_widget_get_native (GTK_WIDGET (self))), "notify::width",
                           G_CALLBACK (resize_large_caption), self, G_CONNECT_SWAPPED);
  resize_large_caption (self);
}

static void
show_caption (TwLessonBar *self)
{
  const int index = tw_lesson_player_get_scene_index (tw_workspace_get_lesson_player (self->workspace));
  const char *const caption =
      tw_document_get_caption (tw_editor_get_document (tw_workspace_get_editor (self->workspace)), index);
  g_autofree char *current_text = get_caption_text (self);

  self->is_updating = true;
  if (!g_str_equal (current_text, caption))
    gtk_text_buffer_set_text (gtk_text_view_get_buffer (self->caption), caption, -1);
  self->is_updating = false;
  gtk_text_view_set_editable (self->caption, index != TW_NO_SCENE);
  gtk_label_set_text (self->large_caption, caption);
  gtk_label_set_text (self->placeholder, index != TW_NO_SCENE ? _ ("Write what this scene shows.")
                                                              : _ ("Press Page Down for the first scene."));
  gtk_widget_set_visible (GTK_WIDGET (self->placeholder), caption[0] == '\0');
}

static void
show_lesson (TwLessonBar *self)
{
  const TwLessonPlayer *const lesson = tw_workspace_get_lesson_player (self->workspace);
  const int scene_count = tw_document_count_scenes (tw_editor_get_document (tw_workspace_get_editor (self->workspace)));
  g_autofree char *position_text =
      g_strdup_printf ("%d / %d", tw_lesson_player_get_scene_index (lesson) + 1, scene_count);
  const char *const document_title = tw_editor_get_document (tw_workspace_get_editor (self->workspace))->title;
  g_autofree char *title = document_title[0] != '\0' ? g_strdup (document_title)
                                                     : tw_editor_get_name (tw_workspace_get_editor (self->workspace));
  GActionGroup *const actions = G_ACTION_GROUP (gtk_widget_get_root (GTK_WIDGET (self)));
  const bool has_next_lesson = g_action_group_get_action_enabled (actions, "next-lesson");

  gtk_widget_set_visible (GTK_WIDGET (self), scene_count > 0 || tw_lesson_player_is_presenting (lesson));
  gtk_widget_set_css_classes (
      GTK_WIDGET (self),
      (const char *[]) { "lesson-bar", tw_lesson_player_is_presenting (lesson) ? "presenting" : NULL, NULL });
  gtk_widget_set_visible (self->editor, !tw_lesson_player_is_presenting (lesson));
  gtk_widget_set_visible (self->editing_buttons, !tw_lesson_player_is_presenting (lesson));
  gtk_widget_set_visible (self->slide, tw_lesson_player_is_presenting (lesson) && scene_count > 0);
  gtk_widget_set_visible (self->presenting_buttons, tw_lesson_player_is_presenting (lesson));
  gtk_widget_set_visible (GTK_WIDGET (self->title), tw_lesson_player_is_presenting (lesson));
  gtk_widget_set_visible (self->next_lesson_button, has_next_lesson);
  gtk_widget_set_visible (self->train_button, g_action_group_get_action_enabled (actions, "train"));
  gtk_widget_set_visible (gtk_widget_get_parent (GTK_WIDGET (self->position_text)), scene_count > 0);
  gtk_label_set_text (self->position_text, position_text);
  gtk_label_set_text (self->title, title);
  show_caption (self);
}

static void
on_changed (GtkWidget *widget, TwChange change)
{
  if (change & TW_CHANGE_LESSON)
    show_lesson (TW_LESSON_BAR (widget));
  if (change & TW_CHANGE_NEW_SCENE)
    tw_lesson_bar_focus_caption (TW_LESSON_BAR (widget));
}

static void
tw_lesson_bar_class_init (TwLessonBarClass *klass)
{
  GtkWidgetClass *const widget_class = GTK_WIDGET_CLASS (klass);

  gtk_widget_class_set_template_from_resource (widget_class, TW_UI_RESOURCE ("lessons/lesson-bar.ui"));
  gtk_widget_class_bind_template_child (widget_class, TwLessonBar, large_caption);
  gtk_widget_class_bind_template_child (widget_class, TwLessonBar, position_text);
  gtk_widget_class_bind_template_child (widget_class, TwLessonBar, title);
  gtk_widget_class_bind_template_child (widget_class, TwLessonBar, placeholder);
  gtk_widget_class_bind_template_child (widget_class, TwLessonBar, caption);
  gtk_widget_class_bind_template_child (widget_class, TwLessonBar, menu_button);
  gtk_widget_class_bind_template_child (widget_class, TwLessonBar, editor);
  gtk_widget_class_bind_template_child (widget_class, TwLessonBar, slide);
  gtk_widget_class_bind_template_child (widget_class, TwLessonBar, editing_buttons);
  gtk_widget_class_bind_template_child (widget_class, TwLessonBar, presenting_buttons);
  gtk_widget_class_bind_template_child (widget_class, TwLessonBar, train_button);
  gtk_widget_class_bind_template_child (widget_class, TwLessonBar, next_lesson_button);
  gtk_widget_class_bind_template_callback (widget_class, on_key_pressed);
  gtk_widget_class_bind_template_callback (widget_class, on_realize);
  tw_widget_class_install_workspace_property (widget_class, G_STRUCT_OFFSET (TwLessonBar, workspace), on_changed);
}

static void
tw_lesson_bar_init (TwLessonBar *self)
{
  g_autoptr (GMenuModel) menu = tw_lessons_load_menu ("lesson");

  gtk_widget_init_template (GTK_WIDGET (self));
  gtk_menu_button_set_menu_model (self->menu_button, menu);
  g_signal_connect_object (gtk_text_view_get_buffer (self->caption), "changed", G_CALLBACK (on_caption_changed), self,
                           G_CONNECT_SWAPPED);
}
