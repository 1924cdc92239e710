/* The Weights pane. */
#include "ui/training/weights-pane.h"

#include "engine/core/tensor-elements.h"
#include "ui/render/diagram-paint.h"
#include "ui/render/weights-heatmap.h"
#include "ui/widgets/cursor-keys.h"
#include "ui/widgets/pane-utils.h"
#include "ui/widgets/printable.h"
#include "ui/widgets/workspace-property.h"

constexpr int MARGIN = 14;
constexpr int GAP = 26;

enum
{
  PANEL_OLD,
  PANEL_GRADIENT,
  PANEL_CHANGE,
  PANEL_NEW,
  N_PANELS,
};

static const char *const titles[] = { N_ ("old value"), N_ ("gradient"), N_ ("change"), N_ ("new value") };

struct _TwWeightsPane
{
  GtkBox parent;

  TwWorkspace *workspace;
  bool is_syncing, was_updating;
  TwWeightsHeatmap panels[N_PANELS]; /* only PANEL_NEW is used outside an update */
  TwOutput outputs[N_PANELS];
  int64_t hovered_index; /* an element index, or -1 */

  GtkDropDown *variable_drop_down;
  GtkStringList *names;
  GtkLabel *shape_label, *readout;
  GtkWidget *drawing_area;
};

static void init_printable (TwPrintableInterface *iface);

G_DEFINE_FINAL_TYPE_WITH_CODE (TwWeightsPane, tw_weights_pane, GTK_TYPE_BOX,
                               G_IMPLEMENT_INTERFACE (TW_TYPE_PRINTABLE, init_printable))

/* Returns the variable's update op in the traced run, if the run has reached the update phase. */
static const TwNode *
find_update (const TwSnapshot *snapshot, const TwNode *variable)
{
  for (int position = 0; tw_snapshot_get_phase (snapshot) == TW_PHASE_UPDATE && position < snapshot->n_steps;
       position++)
    if (tw_node_is_update (snapshot->steps[position]) && snapshot->steps[position]->origin == variable)
      return snapshot->steps[position];
  return NULL;
}

static TwTensor *
subtract_tensors (const TwTensor *after, const TwTensor *before)
{
  TwTensor *change = tw_tensor_new (after->dtype, after->shape, NULL);

  for (int64_t i = 0; change != NULL && i < change->size; i++)
    tw_tensor_set_real (change, i, tw_tensor_get_real (after, i) - tw_tensor_get_real (before, i));
  return change;
}

static const TwTensor *
get_value (const TwWeightsPane *self, int panel)
{
  return self->panels[panel].heatmap != NULL ? self->panels[panel].heatmap->tensor : NULL;
}

static void
update_values (TwWeightsPane *self, const TwSnapshot *snapshot, const TwNode *variable)
{
  const TwNode *const update = variable != NULL ? find_update (snapshot, variable) : NULL;
  const TwRecord *const record = update != NULL ? tw_snapshot_get_record (snapshot, update) : NULL;
  const TwTensor *const current = variable != NULL ? tw_snapshot_get_variable (snapshot, variable) : NULL;

  if (record == NULL || get_value (self, PANEL_NEW) != current || get_value (self, PANEL_CHANGE) == NULL)
    {
      g_autoptr (TwTensor) change =
          record != NULL && current != NULL ? subtract_tensors (current, record->context.in[0].value) : NULL;

      tw_weights_heatmap_set_value (&self->panels[PANEL_CHANGE], variable, change);
    }
  if (record != NULL)
    tw_weights_heatmap_set_value (&self->panels[PANEL_OLD], variable, record->context.in[0].value);
  else
    tw_weights_heatmap_set_value (&self->panels[PANEL_OLD], variable, update != NULL ? current : NULL);
  tw_weights_heatmap_set_value (&self->panels[PANEL_GRADIENT], variable,
                                update != NULL ? tw_snapshot_get_variable_gradient (snapshot, variable) : NULL);
  tw_weights_heatmap_set_value (&self->panels[PANEL_NEW], variable, update == NULL || record != NULL ? current : NULL);

  self->outputs[PANEL_OLD] = tw_node_output (variable, 0);
  self->outputs[PANEL_GRADIENT] =
      update != NULL ? tw_snapshot_find_gradient (snapshot, self->outputs[PANEL_OLD]) : TW_NO_OUTPUT;
  self->outputs[PANEL_CHANGE] = self->outputs[PANEL_NEW] = tw_node_output (update != NULL ? update : variable, 0);
}

static void
draw_update (TwWeightsPane *self, const TwPainter *painter, TwRect area)
{
  const TwColormap colormaps[] = { TW_COLORMAP_WEIGHTS, TW_COLORMAP_GRADIENTS, TW_COLORMAP_WEIGHTS,
                                   TW_COLORMAP_WEIGHTS };
  const double width = (area.width - GAP * (N_PANELS - 1)) / N_PANELS;

  for (int i = 0; i < N_PANELS; i++)
    {
      const TwRect rect = { area.x + i * (width + GAP), area.y, width, area.height };
      const TwColorScale scale = tw_weights_heatmap_get_scale (&self->panels[i], colormaps[i]);

      tw_paint_weights_heatmap (painter, &self->panels[i], rect, _ (titles[i]), &scale, _ ("not updated yet"));
      if (i > PANEL_GRADIENT)
        tw_paint_text (painter, "→", rect.x - GAP / 2.0, tw_rect_get_center (rect).y - 6,
                       (TwTextStyle) { 15, painter->theme->dim_text, TW_ALIGN_CENTER });
    }
}

static const char *
get_panel_title (const TwWeightsHeatmap *panel)
{
  if (panel->heatmap != NULL && panel->n_units > 0)
    return _ ("the weights of each unit");
  return panel->heatmap != NULL && panel->heatmap->tensor->shape.rank == 4 ? _ ("filters") : _ ("values");
}

static void
draw_variable (TwWeightsPane *self, const TwPainter *painter, TwRect area)
{
  TwWeightsHeatmap *const panel = &self->panels[PANEL_NEW];
  const TwColorScale scale = tw_weights_heatmap_get_scale (panel, TW_COLORMAP_WEIGHTS);
  const double histogram_width = panel->heatmap != NULL ? MIN (area.width / 3, 260) : -GAP;

  tw_paint_weights_heatmap (
      painter, panel, (TwRect) { area.x, area.y, area.width - histogram_width - GAP, area.height },
      get_panel_title (panel), &scale, _ ("It gets its initial value when it is run or initialized."));
  tw_paint_weights_histogram (
      painter, panel, (TwRect) { area.x + area.width - histogram_width, area.y, histogram_width, area.height }, &scale);
}

static const char *
get_placeholder_text (const TwLowering *lowering)
{
  for (guint i = 0; i < lowering->items->len; i++)
    if (tw_lowering_get_nth_item (lowering, i)->error != NULL
        && tw_lowering_get_nth_item (lowering, i)->result.node == NULL)
      return _ ("Part of the graph cannot be built, so there are no weights to show. The Problems pane says why.");
  return _ ("This graph has no weights. Add a Convolution, a Dense layer or a Variable.");
}

static void
draw_contents (GtkDrawingArea *drawing_area, cairo_t *cr, int width, int height, gpointer data)
{
  TwWeightsPane *const self = data;
  const TwPainter painter = tw_painter_from_cairo (cr);
  const TwRect area = { MARGIN, 6, width - 2 * MARGIN, height - 12 };

  if (tw_view_state_get_selected_variable (tw_workspace_get_view_state (self->workspace)) == NULL)
    tw_paint_empty_state (&painter, self->drawing_area,
                          get_placeholder_text (tw_editor_get_lowering (tw_workspace_get_editor (self->workspace))));
  else if (self->panels[PANEL_OLD].heatmap != NULL)
    draw_update (self, &painter, area);
  else
    draw_variable (self, &painter, area);
  for (int i = 0; i < N_PANELS; i++)
    if (self->panels[i].heatmap != NULL)
      tw_paint_element_highlight (&painter, &self->panels[i].tiling, &self->panels[i].heatmap->grid,
                                  self->hovered_index, true);
}

static void
show_readout (TwWeightsPane *self)
{
  const TwTensor *const reference = get_value (self, get_value (self, PANEL_OLD) != NULL ? PANEL_OLD : PANEL_NEW);
  g_autoptr (GString) text = g_string_new (NULL);

  for (int i = 0;
       i < N_PANELS && reference != NULL && self->hovered_index >= 0 && self->hovered_index < reference->size; i++)
    {
      g_autofree char *index_text = tw_format_index ("", &reference->shape, self->hovered_index);

      if (i == 0)
        g_string_append (text, index_text);
      if (get_value (self, i) != NULL)
        g_string_append_printf (
            text, "\n%s = %s", get_value (self, PANEL_OLD) != NULL ? _ (titles[i]) : _ ("value"),
            tw_format_number (tw_tensor_get_real (get_value (self, i), self->hovered_index), 5).text);
    }
  gtk_label_set_text (self->readout, text->str);
  gtk_widget_queue_draw (self->drawing_area);
}

const char *
tw_weights_pane_get_readout (TwWeightsPane *self)
{
  return gtk_label_get_text (self->readout);
}

static TwElementRef
pick_element (const TwWeightsPane *self, double x, double y)
{
  for (int i = 0; i < N_PANELS; i++)
    if (tw_weights_heatmap_pick (&self->panels[i], (TwPoint) { x, y }) >= 0)
      return (TwElementRef) { self->outputs[i], tw_weights_heatmap_pick (&self->panels[i], (TwPoint) { x, y }) };
  return (TwElementRef) { .index = -1 };
}

static void
on_motion (TwWeightsPane *self, double x, double y)
{
  self->hovered_index = pick_element (self, x, y).index;
  show_readout (self);
}

static void
on_released (TwWeightsPane *self, int n_press, double x, double y)
{
  tw_view_state_pin_element (tw_workspace_get_view_state (self->workspace), pick_element (self, x, y));
}

/* Until an update has run there is only the old value. */
static int
find_newest_panel (const TwWeightsPane *self)
{
  return get_value (self, PANEL_NEW) != NULL ? PANEL_NEW : PANEL_OLD;
}

static void
move_cursor (gpointer data, TwGridPosition delta)
{
  TwWeightsPane *const self = data;

  self->hovered_index =
      tw_weights_heatmap_offset_index (&self->panels[find_newest_panel (self)], self->hovered_index, delta);
  show_readout (self);
  tw_widget_set_cursor_description (self->drawing_area, tw_weights_pane_get_readout (self));
}

static void
pin_cursor (gpointer data)
{
  const TwWeightsPane *const self = data;
  const TwTensor *const value = get_value (self, find_newest_panel (self));

  if (value != NULL && self->hovered_index >= 0 && self->hovered_index < value->size)
    tw_view_state_pin_element (tw_workspace_get_view_state (self->workspace),
                               (TwElementRef) { self->outputs[find_newest_panel (self)], self->hovered_index });
}

static const TwCursorKeys cursor_keys = { move_cursor, pin_cursor };

static void
on_variable_selected (TwWeightsPane *self)
{
  const char *const name =
      gtk_string_list_get_string (self->names, gtk_drop_down_get_selected (self->variable_drop_down));

  if (!self->is_syncing && name != NULL)
    tw_view_state_select_variable (
        tw_workspace_get_view_state (self->workspace),
        tw_graph_find_node (tw_editor_get_lowering (tw_workspace_get_editor (self->workspace))->graph, name));
}

static void
update_variable_drop_down (TwWeightsPane *self, const TwNode *selected, bool is_new_graph)
{
  g_autoptr (GPtrArray) variables = tw_view_state_list_variables (tw_workspace_get_view_state (self->workspace));
  g_autofree const char **names = g_new0 (const char *, variables->len + 1);
  guint index = 0;

  for (guint i = 0; i < variables->len; i++)
    names[i] = ((const TwNode *) variables->pdata[i])->name;
  self->is_syncing = true;
  if (is_new_graph)
    gtk_string_list_splice (self->names, 0, g_list_model_get_n_items (G_LIST_MODEL (self->names)), names);
  if (g_ptr_array_find (variables, selected, &index))
    gtk_drop_down_set_selected (self->variable_drop_down, index);
  self->is_syncing = false;
  gtk_widget_set_visible (gtk_widget_get_parent (GTK_WIDGET (self->variable_drop_down)), selected != NULL);
}

/* A bare number would be ambiguous, so a vector is labeled "N values". */
static void
show_shape (TwWeightsPane *self, const TwNode *variable)
{
  if (variable == NULL)
    {
      gtk_label_set_text (self->shape_label, "");
      return;
    }

  const TwShape *const shape = &variable->outputs[0].shape;
  g_autofree char *text =
      g_strdup_printf (shape->rank == 1 ? g_dngettext (GETTEXT_PACKAGE, "%s value", "%s values", shape->dims[0]) : "%s",
                       tw_shape_format_label (shape, 0).text);
  gtk_label_set_text (self->shape_label, text);
}

static void
on_changed (GtkWidget *widget, TwChange change)
{
  TwWeightsPane *const self = TW_WEIGHTS_PANE (widget);
  const TwSnapshot *const snapshot = tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (self->workspace));

  if (!(change & TW_CHANGE_TRAINING))
    return;

  const TwNode *const variable = tw_view_state_get_selected_variable (tw_workspace_get_view_state (self->workspace));
  const bool is_updating = snapshot != NULL && tw_snapshot_get_phase (snapshot) == TW_PHASE_UPDATE;
  update_variable_drop_down (self, variable, change & TW_CHANGE_GRAPH);
  update_values (self, snapshot, snapshot != NULL ? variable : NULL);
  show_readout (self);
  show_shape (self, variable);
  if (is_updating && !self->was_updating
      && tw_session_proxy_get_follows_run (tw_workspace_get_session_proxy (self->workspace)))
    tw_pane_set_visible_child (widget);
  self->was_updating = is_updating;
}

static void
tw_weights_pane_finalize (GObject *object)
{
  for (int i = 0; i < N_PANELS; i++)
    tw_weights_heatmap_clear (&TW_WEIGHTS_PANE (object)->panels[i]);
  G_OBJECT_CLASS (tw_weights_pane_parent_class)->finalize (object);
}

static void
tw_weights_pane_class_init (TwWeightsPaneClass *klass)
{
  GtkWidgetClass *const widget_class = GTK_WIDGET_CLASS (klass);

  G_OBJECT_CLASS (klass)->finalize = tw_weights_pane_finalize;
  gtk_widget_class_set_template_from_resource (widget_class, TW_UI_RESOURCE ("training/weights-pane.ui"));
  gtk_widget_class_bind_template_child (widget_class, TwWeightsPane, variable_drop_down);
  gtk_widget_class_bind_template_child (widget_class, TwWeightsPane, names);
  gtk_widget_class_bind_template_child (widget_class, TwWeightsPane, shape_label);
  gtk_widget_class_bind_template_child (widget_class, TwWeightsPane, readout);
  gtk_widget_class_bind_template_child (widget_class, TwWeightsPane, drawing_area);
  gtk_widget_class_bind_template_callback (widget_class, on_variable_selected);
  gtk_widget_class_bind_template_callback (widget_class, on_motion);
  gtk_widget_class_bind_template_callback (widget_class, on_released);
  tw_widget_class_install_workspace_property (widget_class, G_STRUCT_OFFSET (TwWeightsPane, workspace), on_changed);
}

static void
tw_weights_pane_init (TwWeightsPane *self)
{
  self->hovered_index = -1;
  gtk_widget_init_template (GTK_WIDGET (self));
  gtk_drawing_area_set_draw_func (GTK_DRAWING_AREA (self->drawing_area), draw_contents, self, NULL);
  tw_widget_add_cursor_keys (self->drawing_area, &cursor_keys, self);
  tw_widget_subscribe_to_theme (self->drawing_area);
}

static bool
has_printable_figure (GtkWidget *widget)
{
  return false; /* its drawing areas are the figure */
}

static char *
describe_printable_subject (GtkWidget *widget)
{
  const TwNode *const variable =
      tw_view_state_get_selected_variable (tw_workspace_get_view_state (TW_WEIGHTS_PANE (widget)->workspace));

  return variable != NULL ? g_strdup (variable->name) : NULL;
}

static void
init_printable (TwPrintableInterface *iface)
{
  iface->has_figure = has_printable_figure;
  iface->describe_subject = describe_printable_subject;
}
