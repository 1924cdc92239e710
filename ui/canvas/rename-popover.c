/* A popover for renaming a node on the canvas. */
#include "ui/canvas/rename-popover.h"

#include "ui/model/workspace.h"
#include "ui/render/node-preview.h"

static void
on_activate (GtkWidget *entry, TwWorkspace *workspace)
{
  GtkWidget *const error_label = gtk_widget_get_next_sibling (entry);
  g_autoptr (GError) error = NULL;

  if (!tw_diagram_editor_has_editable (tw_workspace_get_diagram_editor (workspace))
      || tw_diagram_editor_rename_active (tw_workspace_get_diagram_editor (workspace),
                                          gtk_editable_get_text (GTK_EDITABLE (entry)), &error))
    {
      gtk_popover_popdown (GTK_POPOVER (gtk_widget_get_ancestor (entry, GTK_TYPE_POPOVER)));
      return;
    }
  gtk_widget_add_css_class (entry, "error");
  gtk_label_set_text (GTK_LABEL (error_label), error->message);
  gtk_widget_set_visible (error_label, TRUE);
}

void
tw_canvas_show_rename_popover (TwCanvas *canvas, TwWorkspace *workspace)
{
  tw_workspace_emit_change (workspace, TW_CHANGE_REVEAL);

  const TwDiagramNode *const diagram_node = tw_view_state_get_active_node (tw_workspace_get_view_state (workspace));
  const TwRect header = { diagram_node->box.x, diagram_node->box.y, diagram_node->box.width,
                          TW_DIAGRAM_NODE_HEADER_HEIGHT };
  GtkWidget *entry = g_object_new (GTK_TYPE_ENTRY, "text", diagram_node->title, NULL);
  GtkWidget *error_label =
      g_object_new (GTK_TYPE_LABEL, "visible", FALSE, "wrap", TRUE, "max-width-chars", 28, "xalign", 0.0F, NULL);
  GtkWidget *box = gtk_box_new (GTK_ORIENTATION_VERTICAL, 6);

  tw_widget_set_accessible_name (entry, _ ("New Name"));
  gtk_widget_add_css_class (error_label, "caption");
  gtk_box_append (GTK_BOX (box), entry);
  gtk_box_append (GTK_BOX (box), error_label);
  g_signal_connect_object (entry, "activate", G_CALLBACK (on_activate), workspace, 0);
  tw_canvas_show_popover (canvas, g_object_new (GTK_TYPE_POPOVER, "child", box, NULL),
                          tw_viewport_to_widget (tw_canvas_get_viewport (canvas), header));
  gtk_widget_grab_focus (entry);
}
