/* The palette: a heading above a search list of all layers and ops. */
#include "ui/palette/palette.h"

#include "ui/model/search-providers.h"
#include "ui/widgets/search-list.h"
#include "ui/widgets/workspace-property.h"

struct _TwPalettePane
{
  GtkBox parent;

  TwWorkspace *workspace;
  TwSearchList *search_list;
};

G_DEFINE_FINAL_TYPE (TwPalettePane, tw_palette_pane, GTK_TYPE_BOX)

/* The entry is cleared and keeps the focus, so that a network can be typed in sequence: conv, Enter, relu, Enter. */
static void
on_chosen (TwPalettePane *self, const TwSearchItem *item)
{
  tw_diagram_editor_add_node (tw_workspace_get_diagram_editor (self->workspace),
                              &(TwAddRequest) { item->target, item->attrs });
  tw_search_list_clear (self->search_list);
}

static void
on_dismissed (TwPalettePane *self)
{
  tw_search_list_clear (self->search_list);
  gtk_root_set_focus (gtk_widget_get_root (GTK_WIDGET (self)), NULL);
}

static void
on_changed (GtkWidget *widget, TwChange change)
{
  if (change & TW_CHANGE_OPENED)
    tw_search_list_clear (TW_PALETTE_PANE (widget)->search_list);
}

static void
tw_palette_pane_class_init (TwPalettePaneClass *klass)
{
  tw_widget_class_install_workspace_property (GTK_WIDGET_CLASS (klass), G_STRUCT_OFFSET (TwPalettePane, workspace),
                                              on_changed);
}

static void
tw_palette_pane_init (TwPalettePane *self)
{
  self->search_list =
      tw_search_list_new (TW_SEARCH_LIST_STYLE_PALETTE, tw_search_items_list_types (), _ ("Layers and ops"));
  g_object_set (self, "orientation", GTK_ORIENTATION_VERTICAL, "spacing", 6, NULL);
  gtk_box_append (GTK_BOX (self), g_object_new (GTK_TYPE_LABEL, "label", C_ ("palette", "Add"), "xalign", 0.0F,
                                                "css-classes", TW_NAMES ("heading"), NULL));
  gtk_box_append (GTK_BOX (self), GTK_WIDGET (self->search_list));
  g_signal_connect_swapped (self->search_list, "chosen", G_CALLBACK (on_chosen), self);
  g_signal_connect_swapped (self->search_list, "dismissed", G_CALLBACK (on_dismissed), self);
}
