/* Workarounds for two keyboard focus states that GTK 4.8 mishandles. */
#include "ui/widgets/focus-workaround.h"

#include <gtk/gtk.h>

/* GTK references a widget that is hidden or removed while it contains the focus, and moves the focus after the next
 * frame. If a second ancestor of the focus is removed before then, the first is leaked, along with the workspace
 * that it subscribes to. So the focus is cleared immediately; GTK still moves it after the frame. */
static gboolean
release_focus (GSignalInvocationHint *hint, guint argument_count, const GValue *arguments, gpointer)
{
  GtkWidget *const widget = g_value_get_object (&arguments[0]);
  GtkRoot *const root = gtk_widget_get_root (widget);
  GtkWidget *const focus = root != NULL && GTK_WIDGET (root) != widget ? gtk_root_get_focus (root) : NULL;

  if (focus != NULL && (focus == widget || gtk_widget_is_ancestor (focus, widget)))
    gtk_root_set_focus (root, NULL);
  return TRUE;
}

/* A popover's key handling assumes that there is a focus widget, but there is none after the focused item becomes
 * insensitive. */
static gboolean
focus_popover (GSignalInvocationHint *hint, guint argument_count, const GValue *arguments, gpointer)
{
  GtkWidget *const widget = g_value_get_object (&arguments[0]);
  GtkRoot *const root = gtk_widget_get_root (widget);

  if (GTK_IS_POPOVER (widget) && root != NULL && gtk_root_get_focus (root) == NULL)
    gtk_root_set_focus (root, widget);
  return TRUE;
}

static void
add_emission_hook (GType type, const char *signal, GSignalEmissionHook function)
{
  g_type_class_unref (g_type_class_ref (type)); /* a class registers its signals on first use */
  g_signal_add_emission_hook (g_signal_lookup (signal, type), 0, function, NULL, NULL);
}

void
tw_focus_install_workarounds (void)
{
  add_emission_hook (GTK_TYPE_WIDGET, "unmap", release_focus);
  add_emission_hook (GTK_TYPE_WIDGET, "hide", release_focus); /* for widgets that were not mapped */
  add_emission_hook (GTK_TYPE_WIDGET, "map", focus_popover);
  add_emission_hook (GTK_TYPE_WIDGET, "move-focus", focus_popover);
  add_emission_hook (GTK_TYPE_POPOVER, "activate-default", focus_popover);
}
