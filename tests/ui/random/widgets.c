/* Monkey test steps on visible widgets: buttons, rows, entries, and pointer events at random positions. */
#include "tests/ui/random/monkey.h"

static bool
is_control (GtkWidget *widget)
{
  return GTK_IS_BUTTON (widget) || GTK_IS_CHECK_BUTTON (widget) || GTK_IS_SWITCH (widget) || GTK_IS_TEXT (widget)
         || GTK_IS_SPIN_BUTTON (widget) || GTK_IS_DROP_DOWN (widget) || GTK_IS_LIST_BOX_ROW (widget)
         || GTK_IS_FLOW_BOX_CHILD (widget) || GTK_IS_LIST_VIEW (widget) || GTK_IS_RANGE (widget);
}

/* An open popover grabs all input, so only its controls are listed. Returns that popover, or NULL. */
static GtkWidget *
list_controls (GtkWidget *widget, GPtrArray *controls)
{
  GtkWidget *popover = NULL;

  if (!gtk_widget_get_mapped (widget) || !gtk_widget_is_sensitive (widget) || GTK_IS_WINDOW_CONTROLS (widget))
    return NULL;
  if (GTK_IS_POPOVER (widget))
    g_ptr_array_set_size (controls, 0);
  if (is_control (widget))
    g_ptr_array_add (controls, widget);
  for (GtkWidget *child = gtk_widget_get_first_child (widget); child != NULL && popover == NULL;
       child = gtk_widget_get_next_sibling (child))
    popover = list_controls (child, controls);
  return popover == NULL && GTK_IS_POPOVER (widget) ? widget : popover;
}

static const char *
find_caption (GtkWidget *widget)
{
  const char *caption = GTK_IS_LABEL (widget) ? gtk_label_get_text (GTK_LABEL (widget)) : NULL;

  for (GtkWidget *child = gtk_widget_get_first_child (widget); child != NULL && caption == NULL;
       child = gtk_widget_get_next_sibling (child))
    caption = find_caption (child);
  return caption != NULL ? caption : gtk_widget_get_tooltip_text (widget);
}

static void
type_random_text (Monkey *monkey, GtkWidget *widget)
{
  const char *const text = pick_random_text (monkey);

  log_step (monkey, "type “%s”", text);
  gtk_widget_grab_focus (widget);
  gtk_editable_set_text (GTK_EDITABLE (widget), text);
  if (!has_chance_one_in (monkey, 4) && gtk_widget_get_mapped (widget))
    g_signal_emit_by_name (widget, "activate");
}

static guint
pick_random_row (const Monkey *monkey, gpointer model)
{
  return model != NULL && g_list_model_get_n_items (model) > 0
             ? get_random_index (monkey, g_list_model_get_n_items (model))
             : GTK_INVALID_LIST_POSITION;
}

static void
activate_control (Monkey *monkey, GtkWidget *widget)
{
  GtkAdjustment *const range = GTK_IS_RANGE (widget) ? gtk_range_get_adjustment (GTK_RANGE (widget)) : NULL;
  const char *const caption = find_caption (widget);

  log_step (monkey, "use the %s “%.40s”", G_OBJECT_TYPE_NAME (widget), caption != NULL ? caption : "");
  if (GTK_IS_TEXT (widget))
    type_random_text (monkey, widget);
  else if (GTK_IS_BUTTON (widget))
    g_signal_emit_by_name (widget, "clicked");
  else if (GTK_IS_SPIN_BUTTON (widget))
    gtk_spin_button_spin (GTK_SPIN_BUTTON (widget),
                          has_chance_one_in (monkey, 2) ? GTK_SPIN_STEP_FORWARD : GTK_SPIN_STEP_BACKWARD, 0);
  else if (GTK_IS_DROP_DOWN (widget))
    gtk_drop_down_set_selected (GTK_DROP_DOWN (widget),
                                pick_random_row (monkey, gtk_drop_down_get_model (GTK_DROP_DOWN (widget))));
  else if (GTK_IS_LIST_VIEW (widget))
    gtk_widget_activate_action (widget, "list.activate-item", "u",
                                pick_random_row (monkey, gtk_list_view_get_model (GTK_LIST_VIEW (widget))));
  else if (range != NULL)
    gtk_adjustment_set_value (range, g_rand_double (monkey->rng) * gtk_adjustment_get_upper (range));
  else
    gtk_widget_activate (widget);
}

static void
activate_random_control (Monkey *monkey, GtkWindow *window)
{
  g_autoptr (GPtrArray) controls = g_ptr_array_new ();
  GtkWidget *const popover = list_controls (GTK_WIDGET (window), controls);

  if (popover != NULL && (controls->len == 0 || has_chance_one_in (monkey, 3)))
    {
      log_step (monkey, "leave the popover");
      gtk_popover_popdown (GTK_POPOVER (popover));
    }
  else if (controls->len > 0)
    {
      g_autoptr (GtkWidget) control = g_object_ref (controls->pdata[get_random_index (monkey, controls->len)]);

      activate_control (monkey, control);
    }
}

/* Returns a visible transient of the window whose modality equals is_modal, or NULL. */
static GtkWindow *
find_dialog (const Monkey *monkey, bool is_modal)
{
  g_autoptr (GList) windows = gtk_window_list_toplevels ();

  for (const GList *link = windows; link != NULL; link = link->next)
    if (gtk_window_get_transient_for (link->data) == GTK_WINDOW (monkey->window) && gtk_widget_get_visible (link->data)
        && (bool) gtk_window_get_modal (link->data) == is_modal)
      return link->data;
  return NULL;
}

static void
interact_with_dialog (Monkey *monkey, GtkWindow *dialog, bool should_close)
{
  g_autoptr (GtkWindow) reference = g_object_ref (dialog); /* GTK also holds a reference while it dispatches an event */

  if (!should_close)
    {
      activate_random_control (monkey, reference);
      return;
    }
  log_step (monkey, "close the %s", G_OBJECT_TYPE_NAME (reference));
  gtk_window_close (reference);
}

bool
interact_with_modal_dialog (Monkey *monkey)
{
  GtkWindow *const dialog = find_dialog (monkey, true);

  if (dialog != NULL)
    interact_with_dialog (monkey, dialog, monkey->is_synchronous || has_chance_one_in (monkey, 6));
  return dialog != NULL;
}

void
activate_random_widget (Monkey *monkey)
{
  GtkWindow *const dialog = find_dialog (monkey, false);

  if (dialog != NULL && has_chance_one_in (monkey, 2))
    interact_with_dialog (monkey, dialog, has_chance_one_in (monkey, 8));
  else
    activate_random_control (monkey, GTK_WINDOW (monkey->window));
}

static TwPoint
pick_random_point (const Monkey *monkey, GtkWidget *widget)
{
  return (TwPoint) { get_random_index (monkey, gtk_widget_get_width (widget)),
                     get_random_index (monkey, gtk_widget_get_height (widget)) };
}

/* GTK 4.8's built-in context menus (title bar, text) open on press; GTK then miscounts the release and warns. So the
 * secondary button is never sent to another window, even one that the X server has not mapped yet. */
static bool
can_press_button (const Monkey *monkey, GtkWidget *widget, int button)
{
  GdkDevice *const pointer = gdk_seat_get_pointer (gdk_display_get_default_seat (gdk_display_get_default ()));
  g_autoptr (GList) windows = gtk_window_list_toplevels ();

  for (const GList *link = windows; link != NULL && button == GDK_BUTTON_SECONDARY; link = link->next)
    if (gtk_widget_get_visible (link->data) && gtk_window_get_transient_for (link->data) != NULL)
      return false;
  return (gtk_widget_get_state_flags (widget) & GTK_STATE_FLAG_PRELIGHT)
         && gdk_device_get_surface_at_position (pointer, NULL, NULL)
                == gtk_native_get_surface (GTK_NATIVE (monkey->window));
}

/* Sometimes activates an action in the middle of a drag. */
void
send_random_pointer_events (Monkey *monkey)
{
  g_autoptr (GtkWidget) widget =
      g_object_ref (has_chance_one_in (monkey, 2) ? GTK_WIDGET (tw_main_window_get_canvas (monkey->window))
                                                  : tw_main_window_get_pane_widget (monkey->window));

  if (!gtk_widget_get_mapped (widget) || gtk_widget_get_width (widget) == 0 || gtk_widget_get_height (widget) == 0)
    return;

  const TwPoint from = pick_random_point (monkey, widget);
  const TwPoint to = pick_random_point (monkey, widget);
  const int button =
      has_chance_one_in (monkey, 4) ? 2 + (int) get_random_index (monkey, 4) : 1; /* 4 and 5 are the wheel */

  move_pointer (widget, from);
  if (!can_press_button (monkey, widget, button))
    return;
  log_step (monkey, "press button %d at %g, %g of the %s", button, from.x, from.y, G_OBJECT_TYPE_NAME (widget));
  press_button (button, true);
  /* A relayout may have moved an entry under the pointer. Its menu opens on press, and GTK 4.8 then miscounts a
   * release on any other widget. */
  if (has_chance_one_in (monkey, 2) && gtk_widget_get_mapped (widget)
      && (button != GDK_BUTTON_SECONDARY || (gtk_widget_get_state_flags (widget) & GTK_STATE_FLAG_ACTIVE)))
    {
      log_step (monkey, "drag to %g, %g", to.x, to.y);
      move_pointer (widget, to);
    }
  if (has_chance_one_in (monkey, 3) && !is_closed (monkey->workspace) && find_dialog (monkey, true) == NULL)
    (has_chance_one_in (monkey, 2) ? undo_or_redo : step_session) (monkey);
  press_button (button, false);
}
