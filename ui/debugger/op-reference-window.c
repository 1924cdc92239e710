/* The op reference window. */
#include "ui/debugger/op-reference-window.h"

#include "ui/debugger/op-page.h"
#include "ui/widgets/painter-widget.h"
#include "ui/widgets/workspace-property.h"

#include <string.h>

#define ITEM_KEY "tw-entry"
constexpr int MAX_SELECTED_NODE_ROWS = 200;

struct _TwOpReferenceWindow
{
  AdwWindow parent;

  TwWorkspace *workspace;
  GtkEditable *search;
  GtkListBox *list;
  GtkScrolledWindow *scroller;
  TwOpPage *page;
};

G_DEFINE_FINAL_TYPE (TwOpReferenceWindow, tw_op_reference_window, ADW_TYPE_WINDOW)

/* The data of one row. */
typedef struct
{
  const TwOp *op;
  char *node_name; /* NULL in the list of all ops */
  char *heading;
} OpListItem;

static void
op_list_item_free (gpointer data)
{
  OpListItem *item = data;

  g_free (item->node_name);
  g_free (item->heading);
  g_free (item);
}

static const OpListItem *
get_row_item (GtkListBoxRow *row)
{
  return g_object_get_data (G_OBJECT (row), ITEM_KEY);
}

static GtkListBoxRow *
append_row (TwOpReferenceWindow *self, const TwOp *op, const char *node_name, const char *heading)
{
  const OpListItem item = { op, g_strdup (node_name), g_strdup (heading) };
  GtkWidget *label = g_object_new (GTK_TYPE_LABEL, "label", node_name != NULL ? node_name : op->name, "xalign", 0.0F,
                                   "ellipsize", PANGO_ELLIPSIZE_MIDDLE, NULL);
  GtkWidget *row = g_object_new (GTK_TYPE_LIST_BOX_ROW, "child", label, "tooltip-text", _ (op->title), NULL);

  g_object_set_data_full (G_OBJECT (row), ITEM_KEY, g_memdup2 (&item, sizeof item), op_list_item_free);
  gtk_list_box_append (self->list, row);
  return GTK_LIST_BOX_ROW (row);
}

/* Returns the row of the node's main op: the first with multiply-adds, or else the last. */
static GtkListBoxRow *
append_ops_of_node (TwOpReferenceWindow *self, const TwDiagram *diagram, const TwDiagramNode *diagram_node)
{
  g_autoptr (GPtrArray) nodes = tw_graph_list_ancestors (TW_INPUTS (diagram_node->output), TW_NO_INPUTS, true);
  g_autofree char *heading = g_strdup_printf (_ ("In %s"), diagram_node->title);
  GtkListBoxRow *selected = NULL;

  for (guint i = 0, row_count = 0; i < nodes->len && row_count < MAX_SELECTED_NODE_ROWS; i++)
    {
      const TwNode *const node = nodes->pdata[i];

      if (node != diagram_node->output.node
          && (tw_diagram_find_by_graph_node (diagram, node) != diagram_node || tw_node_is (node, "Const")))
        continue;

      GtkListBoxRow *const row = append_row (self, node->op, node->name, heading);
      if (selected == NULL || get_row_item (selected)->op->count_multiply_adds == NULL)
        selected = row;
      row_count++;
    }
  return selected;
}

static void
populate_list (TwOpReferenceWindow *self, const TwViewState *view)
{
  const TwDiagramNode *const diagram_node = tw_view_state_get_active_node (view);
  GtkListBoxRow *selected = NULL;

  gtk_list_box_unselect_all (self->list);
  for (GtkListBoxRow *row = NULL; (row = gtk_list_box_get_row_at_index (self->list, 0)) != NULL;)
    gtk_list_box_remove (self->list, GTK_WIDGET (row));
  gtk_editable_set_text (self->search, "");
  if (diagram_node != NULL && diagram_node->output.node != NULL)
    selected = append_ops_of_node (self, tw_view_state_get_diagram (view), diagram_node);
  for (const TwOp *const *op = tw_ops_list (); *op != NULL; op++)
    append_row (self, *op, NULL, tw_category_get_title ((*op)->category));
  selected = selected != NULL ? selected : gtk_list_box_get_row_at_index (self->list, 0);
  gtk_list_box_select_row (self->list, selected);
  gtk_window_set_focus (GTK_WINDOW (self), GTK_WIDGET (selected));
}

static void
update_header (GtkListBoxRow *row, GtkListBoxRow *before, gpointer)
{
  const char *const heading = get_row_item (row)->heading;

  if (before != NULL && g_str_equal (get_row_item (before)->heading, heading))
    gtk_list_box_row_set_header (row, NULL);
  else if (gtk_list_box_row_get_header (row) == NULL)
    gtk_list_box_row_set_header (row, g_object_new (GTK_TYPE_LABEL, "label", heading, "xalign", 0.0F, "ellipsize",
                                                    PANGO_ELLIPSIZE_END, "margin-start", 14, "margin-top", 10,
                                                    "css-classes", TW_NAMES ("caption-heading", "dim-label"), NULL));
}

static gboolean
is_search_match (GtkListBoxRow *row, gpointer search)
{
  const TwOp *const op = get_row_item (row)->op;
  g_autofree char *text = g_strconcat (op->name, " ", _ (op->title), NULL);
  g_autofree char *folded_text = g_utf8_casefold (text, -1);
  g_autofree char *query = g_utf8_casefold (gtk_editable_get_text (search), -1);

  return strstr (folded_text, g_strstrip (query)) != NULL;
}

static void
on_search_activated (TwOpReferenceWindow *self)
{
  GtkListBoxRow *row = NULL;

  for (int i = 0;
       (row = gtk_list_box_get_row_at_index (self->list, i)) != NULL && !is_search_match (row, self->search);)
    i++;
  if (row != NULL)
    gtk_list_box_select_row (self->list, row);
}

static void
on_row_selected (TwOpReferenceWindow *self, GtkListBoxRow *row)
{
  if (row == NULL)
    return;
  tw_op_page_show (self->page, get_row_item (row)->op, get_row_item (row)->node_name);
  gtk_adjustment_set_value (gtk_scrolled_window_get_vadjustment (self->scroller), 0);
}

void
tw_op_reference_window_present (GtkWindow *parent, TwWorkspace *workspace)
{
  g_autoptr (GList) windows = gtk_window_list_toplevels ();
  TwOpReferenceWindow *self = NULL;

  for (const GList *link = windows; link != NULL; link = link->next)
    if (TW_IS_OP_REFERENCE_WINDOW (link->data) && gtk_window_get_transient_for (link->data) == parent)
      self = link->data;
  if (self == NULL)
    self = g_object_new (TW_TYPE_OP_REFERENCE_WINDOW, "transient-for", parent, "destroy-with-parent", TRUE, "workspace",
                         workspace, NULL);
  populate_list (self, tw_workspace_get_view_state (workspace));
  gtk_window_present (GTK_WINDOW (self));
}

static void
tw_op_reference_window_class_init (TwOpReferenceWindowClass *klass)
{
  GtkWidgetClass *const widget_class = GTK_WIDGET_CLASS (klass);

  g_type_ensure (TW_TYPE_OP_PAGE);
  gtk_widget_class_set_template_from_resource (widget_class, TW_UI_RESOURCE ("debugger/op-reference-window.ui"));
  gtk_widget_class_bind_template_child (widget_class, TwOpReferenceWindow, search);
  gtk_widget_class_bind_template_child (widget_class, TwOpReferenceWindow, list);
  gtk_widget_class_bind_template_child (widget_class, TwOpReferenceWindow, scroller);
  gtk_widget_class_bind_template_child (widget_class, TwOpReferenceWindow, page);
  gtk_widget_class_add_binding_action (widget_class, GDK_KEY_Escape, 0, "window.close", NULL);
  tw_widget_class_install_workspace_property (widget_class, G_STRUCT_OFFSET (TwOpReferenceWindow, workspace), NULL);
}

static void
tw_op_reference_window_init (TwOpReferenceWindow *self)
{
  gtk_widget_init_template (GTK_WIDGET (self));
  gtk_list_box_set_header_func (self->list, update_header, NULL, NULL);
  gtk_list_box_set_filter_func (self->list, is_search_match, self->search, NULL);
  gtk_search_entry_set_key_capture_widget (GTK_SEARCH_ENTRY (self->search), GTK_WIDGET (self->list));
  g_signal_connect_object (self->search, "changed", G_CALLBACK (gtk_list_box_invalidate_filter), self->list,
                           G_CONNECT_SWAPPED);
  g_signal_connect_swapped (self->search, "activate", G_CALLBACK (on_search_activated), self);
  g_signal_connect_swapped (self->search, "stop-search", G_CALLBACK (gtk_window_close), self);
  g_signal_connect_object (self->list, "row-selected", G_CALLBACK (on_row_selected), self, G_CONNECT_SWAPPED);
}
