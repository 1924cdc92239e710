/* Key, focus and scroll handling for a row's control: when to apply its text, and when to revert it. */
#include "ui/properties/property-row-private.h"

static gboolean
apply_after_focus_leave (gpointer data)
{
  TwPropertyRow *const self = data;

  self->is_focus_leaving = false;
  tw_property_row_apply (self);
  return G_SOURCE_REMOVE;
}

/* Deferred: the code that took the focus may still use diagram nodes, which an edit would free. */
static void
on_focus_leave (TwPropertyRow *self)
{
  self->is_focus_leaving = true;
  g_idle_add_full (G_PRIORITY_HIGH, apply_after_focus_leave, g_object_ref (self), g_object_unref);
  tw_editor_end_gesture (tw_workspace_get_editor (self->target.workspace));
}

static gboolean
on_key_pressed (TwPropertyRow *self, guint key, guint keycode, GdkModifierType modifiers)
{
  if (key != GDK_KEY_Escape)
    return FALSE;
  if (!tw_property_row_revert (self))
    gtk_root_set_focus (gtk_widget_get_root (GTK_WIDGET (self)), NULL);
  return TRUE;
}

/* Undo reverts pending text, and otherwise undoes a document edit. A text widget would consume the key. */
static gboolean
on_undo_key (TwPropertyRow *self, guint key, guint keycode, GdkModifierType modifiers)
{
  const guint letter = gdk_keyval_to_lower (key);
  const bool is_redo = letter == GDK_KEY_y || (modifiers & GDK_SHIFT_MASK);

  if (!(modifiers & GDK_CONTROL_MASK) || (letter != GDK_KEY_z && letter != GDK_KEY_y))
    return FALSE;
  if (is_redo || !tw_property_row_revert (self))
    gtk_widget_activate_action (GTK_WIDGET (self), is_redo ? "win.redo" : "win.undo", NULL);
  return TRUE;
}

/* A spin button would silently convert invalid text to a number. Here the row manages the text, and the button only
 * steps the value. */
static int
on_spin_input (TwPropertyRow *self, double *value)
{
  GtkAdjustment *const adjustment = gtk_spin_button_get_adjustment (GTK_SPIN_BUTTON (self->control));

  if (!self->is_focus_leaving)
    tw_property_row_apply (self);
  *value = gtk_adjustment_get_value (adjustment);
  return TRUE;
}

static gboolean
on_spin_output (TwPropertyRow *self)
{
  return TRUE;
}

static void
on_spin_value_changed (TwPropertyRow *self, GtkAdjustment *adjustment)
{
  const double value = gtk_adjustment_get_value (adjustment);
  const bool is_unset = self->target.spec->optional && value == gtk_adjustment_get_lower (adjustment);
  g_autofree char *text = is_unset ? g_strdup ("") : g_strdup_printf ("%.0f", value);

  if (self->is_updating)
    return;
  tw_control_set_text (self->control, text);
  tw_property_row_apply_merging_undo (self);
}

/* The wheel scrolls the pane instead of changing whichever number is under the pointer. */
static void
disable_scroll_controllers (GtkWidget *widget)
{
  g_autoptr (GListModel) controllers = gtk_widget_observe_controllers (widget);

  for (guint i = 0; i < g_list_model_get_n_items (controllers); i++)
    {
      g_autoptr (GObject) controller = g_list_model_get_item (controllers, i);

      if (GTK_IS_EVENT_CONTROLLER_SCROLL (controller))
        gtk_event_controller_set_propagation_phase (GTK_EVENT_CONTROLLER (controller), GTK_PHASE_NONE);
    }
}

static void
connect_signal (TwPropertyRow *self, gpointer object, const char *signal, GCallback callback)
{
  g_signal_connect_object (object, signal, callback, self, G_CONNECT_SWAPPED);
}

static void
connect_text_controllers (TwPropertyRow *self, GtkWidget *control)
{
  GtkEventController *focus = gtk_event_controller_focus_new ();
  GtkEventController *key_controller = gtk_event_controller_key_new ();
  GtkEventController *undo_controller = gtk_event_controller_key_new ();

  gtk_event_controller_set_propagation_phase (undo_controller, GTK_PHASE_CAPTURE);
  connect_signal (self, undo_controller, "key-pressed", G_CALLBACK (on_undo_key));
  gtk_widget_add_controller (GTK_WIDGET (self), undo_controller);
  connect_signal (self, focus, "leave", G_CALLBACK (on_focus_leave));
  connect_signal (self, key_controller, "key-pressed", G_CALLBACK (on_key_pressed));
  gtk_widget_add_controller (control, focus);
  gtk_widget_add_controller (control, key_controller);
}

void
tw_property_row_connect_signals (TwPropertyRow *self)
{
  GtkWidget *const control = self->control;

  if (GTK_IS_EDITABLE (control) || GTK_IS_TEXT_VIEW (control))
    connect_text_controllers (self, control);
  if (GTK_IS_EDITABLE (control))
    connect_signal (self, control, "changed", G_CALLBACK (tw_property_row_schedule_validation));

  if (GTK_IS_SWITCH (control))
    connect_signal (self, control, "notify::active", G_CALLBACK (tw_property_row_apply));
  else if (GTK_IS_DROP_DOWN (control))
    connect_signal (self, control, "notify::selected", G_CALLBACK (tw_property_row_apply));
  else if (GTK_IS_ENTRY (control))
    connect_signal (self, control, "activate", G_CALLBACK (tw_property_row_apply));
  else if (GTK_IS_TEXT_VIEW (control))
    connect_signal (self, gtk_text_view_get_buffer (GTK_TEXT_VIEW (control)), "end-user-action",
                    G_CALLBACK (tw_property_row_apply_merging_undo));
  else if (GTK_IS_SPIN_BUTTON (control))
    {
      connect_signal (self, control, "input", G_CALLBACK (on_spin_input));
      connect_signal (self, control, "output", G_CALLBACK (on_spin_output));
      connect_signal (self, gtk_spin_button_get_adjustment (GTK_SPIN_BUTTON (control)), "value-changed",
                      G_CALLBACK (on_spin_value_changed));
      disable_scroll_controllers (control);
    }
}
