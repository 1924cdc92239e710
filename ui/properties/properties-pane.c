/* The Properties pane. Its rows are rebuilt only when another node becomes active, so that an edit preserves the
 * focus. */
#include "ui/properties/properties-pane.h"

#include "engine/document/name-scope.h"
#include "engine/lowering/cost.h"
#include "engine/lowering/network.h"
#include "ui/properties/row-factories.h"
#include "ui/widgets/workspace-property.h"

struct _TwPropertiesPane
{
  GtkBox parent;

  TwWorkspace *workspace;
  char *rows_key;          /* identifies what the rows were built for */
  TwPropertyRow *feed_row; /* may be NULL */

  AdwBin *name, *rows;
  GtkLabel *summary, *problem, *cost_label;
};

G_DEFINE_FINAL_TYPE (TwPropertiesPane, tw_properties_pane, GTK_TYPE_BOX)

/* Returns NULL unless exactly one node is selected. */
static const TwDiagramNode *
get_node (const TwPropertiesPane *self)
{
  return tw_view_state_get_selection (tw_workspace_get_view_state (self->workspace))->len == 1
             ? tw_view_state_get_active_node (tw_workspace_get_view_state (self->workspace))
             : NULL;
}

static bool
is_showing_document (const TwPropertiesPane *self)
{
  return tw_view_state_get_active_node (tw_workspace_get_view_state (self->workspace)) == NULL;
}

static char *
format_rows_key (const TwPropertiesPane *self)
{
  const TwDiagramNode *const diagram_node = get_node (self);

  if (diagram_node == NULL)
    return g_strdup_printf ("%u nodes",
                            is_showing_document (self)
                                ? 0
                                : tw_view_state_get_selection (tw_workspace_get_view_state (self->workspace))->len);
  if (diagram_node->kind == TW_DIAGRAM_NODE_ITEM)
    return g_strdup_printf ("item %u %s", diagram_node->item->id, diagram_node->item->type);
  return g_strdup_printf ("%d %s", diagram_node->kind, diagram_node->path);
}

static void
add_item_rows (TwPropertiesPane *self, GtkBox *box, const TwItem *item)
{
  const TwPropertyTarget target = { self->workspace, item->id };
  const TwOp *const op = tw_op_find (item->type);
  const bool is_placeholder = tw_op_has_trait (op, TW_TRAIT_PLACEHOLDER);
  const bool is_queue = op != NULL && op->category == TW_CATEGORY_QUEUE && tw_op_count_ports (op) == 0;

  if (is_placeholder)
    self->feed_row = tw_add_tensor_rows (box, target, _ ("Feed"), TW_ROW_BELOW);
  if (tw_attr_is_set (item->attrs, TW_TRAINING_FEED))
    tw_add_training_feed_row (box, target);
  tw_add_attr_rows (box, target);
  if (tw_item_is_note (item))
    return;
  tw_add_device_rows (box, target);
  tw_add_fetch_row (box, target);
  if (!is_placeholder && !is_queue && tw_item_has_output (item))
    self->feed_row = tw_add_tensor_rows (box, target, _ ("Feed"), TW_ROW_BESIDE);
}

static GtkWidget *
create_name_widget (TwPropertiesPane *self, const TwDiagramNode *diagram_node)
{
  const guint selected_count = tw_view_state_get_selection (tw_workspace_get_view_state (self->workspace))->len;
  g_autofree char *selection_text = g_strdup_printf (
      g_dngettext (GETTEXT_PACKAGE, "%u node selected", "%u nodes selected", selected_count), selected_count);

  if (is_showing_document (self))
    return GTK_WIDGET (tw_title_row_new ((TwPropertyTarget) { self->workspace }));
  if (diagram_node != NULL
      && (diagram_node->kind == TW_DIAGRAM_NODE_ITEM || diagram_node->kind == TW_DIAGRAM_NODE_GROUP))
    return GTK_WIDGET (tw_name_row_new ((TwPropertyTarget) {
        self->workspace, diagram_node->kind == TW_DIAGRAM_NODE_ITEM ? diagram_node->item->id : 0 }));
  return g_object_new (GTK_TYPE_LABEL, "label", diagram_node != NULL ? diagram_node->title : selection_text, "xalign",
                       0.0F, "ellipsize", PANGO_ELLIPSIZE_END, "max-width-chars", 1, NULL);
}

static void
rebuild_rows (TwPropertiesPane *self, bool commit_pending_text)
{
  const TwDiagramNode *const diagram_node = get_node (self);
  GtkWidget *box = gtk_box_new (GTK_ORIENTATION_VERTICAL, 0);

  tw_property_rows_detach (GTK_WIDGET (self), commit_pending_text);
  self->feed_row = NULL;
  if (diagram_node != NULL && diagram_node->kind == TW_DIAGRAM_NODE_ITEM)
    add_item_rows (self, GTK_BOX (box), diagram_node->item);
  else if (diagram_node != NULL && diagram_node->kind == TW_DIAGRAM_NODE_OP)
    tw_add_read_only_attr_rows (GTK_BOX (box), diagram_node->output.node);
  adw_bin_set_child (self->name, create_name_widget (self, diagram_node));
  adw_bin_set_child (self->rows, box);
  gtk_widget_set_visible (GTK_WIDGET (self->rows), gtk_widget_get_first_child (box) != NULL);
}

static char *
format_summary (const TwPropertiesPane *self, const TwDiagramNode *diagram_node)
{
  const TwDocument *const document = tw_editor_get_document (tw_workspace_get_editor (self->workspace));
  const char *const description = json_string_value (json_object_get (document->settings, "description"));

  if (is_showing_document (self))
    return g_strdup (description != NULL ? description : _ ("Select a node to see and change its settings."));
  if (diagram_node == NULL)
    return NULL;
  switch (diagram_node->kind)
    {
    case TW_DIAGRAM_NODE_ITEM:
      return g_strdup (tw_item_type_find (diagram_node->item->type).summary);
    case TW_DIAGRAM_NODE_OP:
      return g_strdup_printf (_ ("%s\n\nIt is part of %s. Change that layer, or ungroup it to edit its ops."),
                              _ (diagram_node->output.node->op->summary), diagram_node->item->name);
    case TW_DIAGRAM_NODE_GROUP:
      {
        g_autoptr (GPtrArray) items = tw_paths_list_items (document, TW_NAMES (diagram_node->path));

        return g_strdup_printf (g_dngettext (GETTEXT_PACKAGE, "A group of %u node. Double-click it to see inside.",
                                             "A group of %u nodes. Double-click it to see inside.", items->len),
                                items->len);
      }
    default:
      return g_strdup (_ ("This node is in another scope. Go up to edit it."));
    }
}

/* Describes the cost of one node or of the document. Returns NULL if there is none. */
static char *
describe_cost (const TwPropertiesPane *self, const TwDiagramNode *diagram_node)
{
  if (!is_showing_document (self)
      && (diagram_node == NULL || diagram_node->kind == TW_DIAGRAM_NODE_OP
          || diagram_node->kind == TW_DIAGRAM_NODE_EXTERNAL))
    return NULL;

  const TwCost cost = tw_lowering_count_cost (tw_editor_get_lowering (tw_workspace_get_editor (self->workspace)),
                                              diagram_node != NULL ? diagram_node->path : "");
  if (cost.parameter_count == 0 && cost.multiply_adds == 0)
    return NULL;
  return tw_format_cost (cost, "\n");
}

static char *
describe_problem (const TwPropertiesPane *self, const TwDiagramNode *diagram_node)
{
  const TwLoweredItem *const lowered =
      diagram_node != NULL && diagram_node->kind == TW_DIAGRAM_NODE_ITEM
          ? tw_lowering_get_item (tw_editor_get_lowering (tw_workspace_get_editor (self->workspace)),
                                  diagram_node->item->id)
          : NULL;

  if (diagram_node != NULL && diagram_node->problem != NULL)
    return g_strdup (diagram_node->problem->message);
  if (lowered != NULL && lowered->cause != NULL)
    return g_strdup_printf (_ ("It cannot be built until the problem in %s is fixed."), lowered->cause->item->name);
  return NULL;
}

/* Takes ownership of owned_text. NULL hides the label. */
static void
set_label_text (GtkLabel *label, char *owned_text)
{
  g_autofree char *text = owned_text;
  g_autofree char *valid = g_utf8_make_valid (text != NULL ? text : "", -1);

  gtk_label_set_text (label, valid);
  gtk_widget_set_visible (GTK_WIDGET (label), text != NULL);
}

static void
on_changed (GtkWidget *widget, TwChange change)
{
  TwPropertiesPane *const self = TW_PROPERTIES_PANE (widget);

  if (!(change & (TW_CHANGE_SELECTION | TW_CHANGE_DOCUMENT)))
    return;

  const TwDiagramNode *const diagram_node = get_node (self);
  g_autofree char *old_rows_key = self->rows_key;
  self->rows_key = format_rows_key (self);
  if ((change & TW_CHANGE_OPENED) || g_strcmp0 (old_rows_key, self->rows_key) != 0
      || (diagram_node != NULL && diagram_node->kind == TW_DIAGRAM_NODE_OP))
    rebuild_rows (self, !(change & TW_CHANGE_OPENED));
  tw_property_rows_refresh (widget);
  set_label_text (self->summary, format_summary (self, diagram_node));
  set_label_text (self->problem, describe_problem (self, diagram_node));
  set_label_text (self->cost_label, describe_cost (self, diagram_node));
}

/* Commits pending text before a press elsewhere is handled, because a later edit would cancel the drag that the
 * press starts. */
static void
on_window_pressed (TwPropertiesPane *self, int n_press, double x, double y, GtkEventController *click)
{
  GtkWidget *const window = gtk_event_controller_get_widget (click);
  GtkWidget *const focus = gtk_root_get_focus (GTK_ROOT (window));
  GtkWidget *const row = focus != NULL ? gtk_widget_get_ancestor (focus, TW_TYPE_PROPERTY_ROW) : NULL;
  GtkWidget *const pressed = gtk_widget_pick (window, x, y, GTK_PICK_DEFAULT);

  if (row != NULL && pressed != NULL && !gtk_widget_is_ancestor (pressed, GTK_WIDGET (self)))
    tw_property_row_apply ((TwPropertyRow *) row);
}

static void
on_realize (GtkWidget *widget)
{
  GtkEventController *click = GTK_EVENT_CONTROLLER (gtk_gesture_click_new ());

  gtk_event_controller_set_propagation_phase (click, GTK_PHASE_CAPTURE);
  g_signal_connect_object (click, "pressed", G_CALLBACK (on_window_pressed), widget, G_CONNECT_SWAPPED);
  gtk_widget_add_controller (GTK_WIDGET (gtk_widget_get_root (widget)), click);
}

void
tw_properties_pane_focus_feed (TwPropertiesPane *self)
{
  if (self->feed_row != NULL)
    gtk_widget_grab_focus (self->feed_row->control);
}

static void
tw_properties_pane_finalize (GObject *object)
{
  g_free (TW_PROPERTIES_PANE (object)->rows_key);
  G_OBJECT_CLASS (tw_properties_pane_parent_class)->finalize (object);
}

static void
tw_properties_pane_class_init (TwPropertiesPaneClass *klass)
{
  GtkWidgetClass *const widget_class = GTK_WIDGET_CLASS (klass);

  G_OBJECT_CLASS (klass)->finalize = tw_properties_pane_finalize;
  gtk_widget_class_set_template_from_resource (widget_class, TW_UI_RESOURCE ("properties/properties-pane.ui"));
  gtk_widget_class_bind_template_child (widget_class, TwPropertiesPane, name);
  gtk_widget_class_bind_template_child (widget_class, TwPropertiesPane, summary);
  gtk_widget_class_bind_template_child (widget_class, TwPropertiesPane, problem);
  gtk_widget_class_bind_template_child (widget_class, TwPropertiesPane, rows);
  gtk_widget_class_bind_template_child (widget_class, TwPropertiesPane, cost_label);
  tw_widget_class_install_workspace_property (widget_class, G_STRUCT_OFFSET (TwPropertiesPane, workspace), on_changed);
}

static void
tw_properties_pane_init (TwPropertiesPane *self)
{
  gtk_widget_init_template (GTK_WIDGET (self));
  g_signal_connect (self, "realize", G_CALLBACK (on_realize), NULL);
}
