/* The first-run hint: a banner under the header bar. An empty marker file records that it has been shown. */
#include "ui/lessons/first-run-hint.h"

#include "ui/lessons/lessons.h"
#include "ui/widgets/painter-widget.h"
#include "ui/widgets/workspace-window.h"

/* The document generation of the first example: the window opens with an empty document first. */
constexpr int FIRST_EXAMPLE_GENERATION = 2;

static void
start_lessons (GtkWidget *banner)
{
  tw_lessons_play (GTK_WINDOW (gtk_widget_get_root (banner)), 1);
}

static void
hide_banner (GtkWidget *banner)
{
  tw_workspace_window_focus_canvas (GTK_WINDOW (gtk_widget_get_root (banner)));
  gtk_widget_set_visible (banner, FALSE);
}

static void
on_changed (GtkWidget *banner, TwChange change, const TwWorkspace *workspace)
{
  const bool is_outdated =
      tw_editor_get_generation (tw_workspace_get_editor (workspace)) > FIRST_EXAMPLE_GENERATION
      || tw_dataset_loader_is_loading (tw_workspace_get_dataset_loader (workspace))
      || tw_session_proxy_get_training_mode (tw_workspace_get_session_proxy (workspace)) == TW_TRAINING_RUNNING;

  if (is_outdated || tw_lesson_player_is_presenting (tw_workspace_get_lesson_player (workspace))
      || tw_lesson_player_get_scene_index (tw_workspace_get_lesson_player (workspace)) != TW_NO_SCENE)
    gtk_widget_set_visible (banner, FALSE);
}

static GtkWidget *
create_banner (void)
{
  GtkWidget *banner = g_object_new (GTK_TYPE_BOX, "spacing", 8, "css-classes", TW_NAMES ("lesson-bar"), NULL);
  GtkWidget *start_button = gtk_button_new_with_label (_ ("Start the Lessons"));
  GtkWidget *close_button = g_object_new (GTK_TYPE_BUTTON, "icon-name", "window-close-symbolic", "has-frame", FALSE,
                                          "tooltip-text", _ ("Close the Hint"), NULL);

  gtk_box_append (GTK_BOX (banner), gtk_image_new_from_icon_name ("dialog-information-symbolic"));
  gtk_box_append (GTK_BOX (banner),
                  g_object_new (GTK_TYPE_LABEL, "label",
                                _ ("This network has learned to read digits. Press Step to follow this one through it "
                                   "layer by layer, or Draw to write your own."),
                                "xalign", 0.0F, "hexpand", TRUE, "ellipsize", PANGO_ELLIPSIZE_END, NULL));
  gtk_box_append (GTK_BOX (banner), start_button);
  gtk_box_append (GTK_BOX (banner), close_button);
  tw_widget_set_accessible_name (close_button, _ ("Close the Hint"));
  g_signal_connect_swapped (start_button, "clicked", G_CALLBACK (start_lessons), banner);
  g_signal_connect_swapped (close_button, "clicked", G_CALLBACK (hide_banner), banner);
  return banner;
}

/* If the marker file cannot be written, the hint is shown again on the next run. */
void
tw_first_run_hint_show (GtkWindow *window)
{
  g_autofree char *directory = g_build_filename (g_get_user_state_dir (), "tensorwalk", NULL);
  g_autofree char *marker_path = g_build_filename (directory, "welcomed", NULL);
  GtkWidget *const content = adw_application_window_get_content (ADW_APPLICATION_WINDOW (window));

  if (g_file_test (marker_path, G_FILE_TEST_EXISTS))
    return;
  g_mkdir_with_parents (directory, 0700);
  g_file_set_contents_full (marker_path, "", 0, G_FILE_SET_CONTENTS_NONE, 0600, NULL);

  GtkWidget *banner = create_banner ();
  gtk_box_insert_child_after (GTK_BOX (content), banner, gtk_widget_get_first_child (content));
  g_signal_connect_object (tw_workspace_window_get_workspace (window), "changed", G_CALLBACK (on_changed), banner,
                           G_CONNECT_SWAPPED);
}
