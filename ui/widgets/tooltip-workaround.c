/* Workarounds for two tooltip positioning bugs of GTK 4.8. */
#include "ui/widgets/tooltip-workaround.h"

#include <gtk/gtk.h>

/* A menu button's tooltip would cover the first item of its open menu. */
static gboolean
set_menu_button_tooltip_enabled (GSignalInvocationHint *hint, guint argument_count, const GValue *arguments,
                                 gpointer is_enabled)
{
  GtkWidget *const widget = g_value_get_object (&arguments[0]);
  GtkWidget *const button = gtk_widget_get_parent (widget);

  if (GTK_IS_POPOVER (widget) && GTK_IS_MENU_BUTTON (button) && gtk_widget_get_tooltip_text (button) != NULL)
    gtk_widget_set_has_tooltip (button, GPOINTER_TO_INT (is_enabled));
  return TRUE;
}

/* On a key press in another window, GTK reparents the tooltip with its old coordinates, which may be outside all
 * monitors. */
static gboolean
hide_tooltip_on_reparent (GSignalInvocationHint *hint, guint argument_count, const GValue *arguments, gpointer)
{
  GtkWidget *const widget = g_value_get_object (&arguments[0]);

  if (g_str_equal (gtk_widget_get_css_name (widget), "tooltip"))
    {
      g_signal_handlers_disconnect_by_func (widget, gtk_widget_hide, NULL);
      g_signal_connect (widget, "notify::parent", G_CALLBACK (gtk_widget_hide), NULL);
    }
  return TRUE;
}

void
tw_tooltips_install_workarounds (void)
{
  g_signal_add_emission_hook (g_signal_lookup ("show", GTK_TYPE_WIDGET), 0, hide_tooltip_on_reparent, NULL, NULL);
  g_signal_add_emission_hook (g_signal_lookup ("map", GTK_TYPE_WIDGET), 0, set_menu_button_tooltip_enabled,
                              GINT_TO_POINTER (FALSE), NULL);
  g_signal_add_emission_hook (g_signal_lookup ("unmap", GTK_TYPE_WIDGET), 0, set_menu_button_tooltip_enabled,
                              GINT_TO_POINTER (TRUE), NULL);
}
