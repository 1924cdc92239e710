/* Breadcrumb buttons for the path from the root scope to the scope in view. */
#include "ui/canvas/breadcrumb-bar.h"

#include "engine/document/name-scope.h"
#include "ui/widgets/workspace-property.h"

#define PATH_KEY "tw-path"

struct _TwBreadcrumbBar
{
  GtkBox parent;

  TwWorkspace *workspace;
};

G_DEFINE_FINAL_TYPE (TwBreadcrumbBar, tw_breadcrumb_bar, GTK_TYPE_BOX)

static void
on_clicked (GtkButton *button, TwBreadcrumbBar *self)
{
  g_autofree char *path = g_strdup (g_object_get_data (G_OBJECT (button), PATH_KEY));

  while (!g_str_equal (tw_view_state_get_diagram (tw_workspace_get_view_state (self->workspace))->scope, path)
         && tw_view_state_get_diagram (tw_workspace_get_view_state (self->workspace))->scope[0] != '\0')
    tw_view_state_leave_scope (tw_workspace_get_view_state (self->workspace));
}

static void
prepend_button (TwBreadcrumbBar *self, const char *path)
{
  GtkWidget *button = gtk_button_new_with_label (path[0] != '\0' ? tw_path_get_leaf (path) : _ ("Whole Graph"));
  GtkLabel *const label = GTK_LABEL (gtk_button_get_child (GTK_BUTTON (button)));

  gtk_label_set_ellipsize (label, PANGO_ELLIPSIZE_MIDDLE);
  gtk_label_set_max_width_chars (label, 24);
  gtk_widget_add_css_class (button, "flat");
  gtk_widget_set_focus_on_click (button, FALSE);
  g_object_set_data_full (G_OBJECT (button), PATH_KEY, g_strdup (path), g_free);
  g_signal_connect (button, "clicked", G_CALLBACK (on_clicked), self);
  gtk_box_prepend (GTK_BOX (self), button);
}

static void
on_changed (GtkWidget *widget, TwChange change)
{
  TwBreadcrumbBar *const self = TW_BREADCRUMB_BAR (widget);
  g_autofree char *path = g_strdup (tw_view_state_get_diagram (tw_workspace_get_view_state (self->workspace))->scope);

  if (!(change & TW_CHANGE_SCOPE))
    return;
  while (gtk_widget_get_first_child (widget) != NULL)
    gtk_box_remove (GTK_BOX (self), gtk_widget_get_first_child (widget));
  gtk_widget_set_visible (widget, path[0] != '\0');
  if (path[0] == '\0')
    return;

  gtk_box_prepend (GTK_BOX (self), g_object_new (GTK_TYPE_LABEL, "label", tw_path_get_leaf (path), "margin-start", 8,
                                                 "margin-end", 10, "ellipsize", PANGO_ELLIPSIZE_MIDDLE,
                                                 "accessible-role", GTK_ACCESSIBLE_ROLE_PRESENTATION, NULL));
  while (path[0] != '\0')
    {
      g_autofree char *child_path = path;

      path = tw_path_get_scope (child_path);
      gtk_box_prepend (GTK_BOX (self), gtk_image_new_from_icon_name ("pan-end-symbolic"));
      prepend_button (self, path);
    }
}

static void
tw_breadcrumb_bar_class_init (TwBreadcrumbBarClass *klass)
{
  tw_widget_class_install_workspace_property (GTK_WIDGET_CLASS (klass), G_STRUCT_OFFSET (TwBreadcrumbBar, workspace),
                                              on_changed);
}

static void
tw_breadcrumb_bar_init (TwBreadcrumbBar *self)
{
  gtk_widget_add_css_class (GTK_WIDGET (self), "floating");
}
