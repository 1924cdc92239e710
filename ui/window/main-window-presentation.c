/* Applies a lesson scene's view state to the window, and handles layout and keys during a presentation. */
#include "ui/window/main-window-private.h"

constexpr int MIN_HEIGHT_ABOVE_PANE = 470;

/* A third of the screen during a presentation, if that leaves MIN_HEIGHT_ABOVE_PANE. The Problems pane needs less.
 * -1 is the natural height. */
static int
compute_pane_height (TwMainWindow *self)
{
  GdkSurface *const surface = gtk_native_get_surface (GTK_NATIVE (self));
  GdkMonitor *const monitor =
      surface != NULL ? gdk_display_get_monitor_at_surface (gdk_surface_get_display (surface), surface) : NULL;
  GdkRectangle screen;

  if (!tw_lesson_player_is_presenting (tw_workspace_get_lesson_player (self->workspace)) || monitor == NULL
      || g_str_equal (tw_main_window_get_pane (self), "problems"))
    return -1;
  gdk_monitor_get_geometry (monitor, &screen);
  return MAX (MIN (screen.height / 3, screen.height - MIN_HEIGHT_ABOVE_PANE), -1);
}

/* The window moves before its next layout, and GTK 4.8 cannot position a popover whose button is then off screen. */
static void
close_popovers (GtkWidget *widget)
{
  if (GTK_IS_POPOVER (widget))
    gtk_popover_popdown (GTK_POPOVER (widget));
  for (GtkWidget *child = gtk_widget_get_first_child (widget); child != NULL;
       child = gtk_widget_get_next_sibling (child))
    if (gtk_widget_get_mapped (child))
      close_popovers (child);
}

/* A presentation is fullscreen, and shows a lower pane only for scenes that specify one. */
static void
apply_scene_view_state (TwMainWindow *self)
{
  const TwLessonPlayer *const lesson = tw_workspace_get_lesson_player (self->workspace);
  const TwLessonScene *const pending_scene =
      tw_lesson_player_is_restoring (lesson) ? tw_lesson_player_get_scene (lesson) : NULL;

  if (tw_lesson_player_is_presenting (lesson) == gtk_widget_get_visible (self->header))
    {
      close_popovers (GTK_WIDGET (self));
      gtk_widget_set_visible (self->header, !tw_lesson_player_is_presenting (lesson));
      g_object_set (self, "fullscreened", (gboolean) tw_lesson_player_is_presenting (lesson), NULL);
      gtk_widget_grab_focus (GTK_WIDGET (self->canvas));
    }
  if (pending_scene != NULL && pending_scene->pane != NULL
      && gtk_stack_get_child_by_name (self->panes, pending_scene->pane) != NULL)
    gtk_stack_set_visible_child_name (self->panes, pending_scene->pane);
  if (pending_scene != NULL)
    tw_canvas_set_visible_rect (self->canvas, pending_scene->frame);
  gtk_widget_set_visible (self->bottom_panel, !tw_lesson_player_is_presenting (lesson)
                                                  || tw_lesson_player_get_scene (lesson) == NULL
                                                  || tw_lesson_player_get_scene (lesson)->pane != NULL);
  gtk_widget_set_size_request (self->bottom_panel, -1, compute_pane_height (self));
}

static void
on_changed (TwMainWindow *self, TwChange change)
{
  if (tw_session_proxy_get_training_mode (tw_workspace_get_session_proxy (self->workspace)) == TW_TRAINING_RUNNING
      && !tw_lesson_player_is_restoring (tw_workspace_get_lesson_player (self->workspace)))
    gtk_widget_set_visible (self->bottom_panel, TRUE); /* for the curves */
  if (change & TW_CHANGE_VIEW_STATE)
    apply_scene_view_state (self);
  if (change & (TW_CHANGE_LESSON | TW_CHANGE_INPUT))
    gtk_widget_set_visible (self->sidebar,
                            !tw_lesson_player_is_presenting (tw_workspace_get_lesson_player (self->workspace))
                                || tw_input_sample_is_image_fed (tw_workspace_get_input_sample (self->workspace)));
}

/* A presentation remote must change scenes wherever the focus is, although sliders, spin buttons and figures also
 * handle its keys. */
static gboolean
on_key_pressed (TwMainWindow *self, guint key, guint keycode, GdkModifierType modifiers)
{
  if (!tw_lesson_player_is_presenting (tw_workspace_get_lesson_player (self->workspace))
      || (modifiers & gtk_accelerator_get_default_mod_mask ()) || (key != GDK_KEY_Page_Up && key != GDK_KEY_Page_Down))
    return FALSE;
  gtk_widget_activate_action (GTK_WIDGET (self), key == GDK_KEY_Page_Up ? "win.previous-scene" : "win.next-scene",
                              NULL);
  return TRUE;
}

void
tw_main_window_init_presentation (TwMainWindow *self)
{
  GtkEventController *key_controller = gtk_event_controller_key_new ();

  gtk_event_controller_set_propagation_phase (key_controller, GTK_PHASE_CAPTURE);
  g_signal_connect_swapped (key_controller, "key-pressed", G_CALLBACK (on_key_pressed), self);
  gtk_widget_add_controller (GTK_WIDGET (self), key_controller);
  g_signal_connect_object (self->workspace, "changed", G_CALLBACK (on_changed), self, G_CONNECT_SWAPPED);
  on_changed (self, TW_CHANGE_EVERYTHING);
}
