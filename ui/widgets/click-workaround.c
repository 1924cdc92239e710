/* Workarounds for two GTK 4.8 bugs that drop clicks. */
#include "ui/widgets/click-workaround.h"

/* After each layout change, GTK synthesizes a motion event with the current button state. If a button release is
 * still queued, GTK 4.8 sees motion without the button, and cancels the click. During training, the layout changes
 * in most frames. */
static gboolean
block_synthetic_motion (GtkEventControllerLegacy *controller, GdkEvent *event)
{
  const GdkModifierType buttons = GDK_BUTTON1_MASK | GDK_BUTTON2_MASK | GDK_BUTTON3_MASK;

  return gdk_event_get_event_type (event) == GDK_MOTION_NOTIFY && gdk_event_get_time (event) == GDK_CURRENT_TIME
         && (gdk_event_get_modifier_state (event) & buttons) == 0;
}

/* A popover releases its grab only when it is hidden. If it is removed from the window while open, as a drop-down's
 * list is when its row is replaced, it would permanently capture that window's input. */
static gboolean
hide_unmapped_popover (GSignalInvocationHint *hint, guint argument_count, const GValue *arguments, gpointer)
{
  GtkWidget *const widget = g_value_get_object (&arguments[0]);

  if (GTK_IS_POPOVER (widget) && gtk_widget_get_visible (widget) && gtk_popover_get_autohide (GTK_POPOVER (widget)))
    gtk_widget_hide (widget);
  return TRUE;
}

void
tw_window_install_click_workaround (GtkWindow *window)
{
  GtkEventController *controller = gtk_event_controller_legacy_new ();
  static gulong hook_id;

  if (hook_id == 0)
    hook_id =
        g_signal_add_emission_hook (g_signal_lookup ("unmap", GTK_TYPE_WIDGET), 0, hide_unmapped_popover, NULL, NULL);
  gtk_event_controller_set_propagation_phase (controller, GTK_PHASE_CAPTURE);
  g_signal_connect (controller, "event", G_CALLBACK (block_synthetic_motion), NULL);
  gtk_widget_add_controller (GTK_WIDGET (window), controller);
}
