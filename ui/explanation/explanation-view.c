/* The drawing area of the Why This Value pane. */
#include "ui/explanation/explanation-view.h"

#include "engine/core/tensor-literal.h"
#include "ui/widgets/painter-widget.h"
#include "ui/widgets/printable.h"
#include "ui/widgets/workspace-property.h"

struct _TwExplanationView
{
  GtkWidget parent;

  TwWorkspace *workspace;
  TwExplanationBreadcrumbs *breadcrumbs;
  TwExplanationFigure *figure;
  bool is_sliding;
  bool has_user_slice; /* the user has selected the slice */

  /* Whichever of these changed last determines the element shown. They are only compared, never dereferenced. */
  TwElementRef pinned;
  TwOutput active;
  bool shows_pinned;
};

static void init_printable (TwPrintableInterface *iface);

G_DEFINE_FINAL_TYPE_WITH_CODE (TwExplanationView, tw_explanation_view, GTK_TYPE_WIDGET,
                               G_IMPLEMENT_INTERFACE (TW_TYPE_PRINTABLE, init_printable))

static guint changed_signal;

const TwExplanationFigure *
tw_explanation_view_get_figure (TwExplanationView *self)
{
  return self->figure;
}

void
tw_explanation_view_set_breadcrumbs (TwExplanationView *self, TwExplanationBreadcrumbs *breadcrumbs)
{
  self->breadcrumbs = breadcrumbs;
}

/* After an edit, the old figure remains until new values arrive, but its elements refer to the previous graph. */
static bool
is_figure_current (const TwExplanationView *self)
{
  return self->figure != NULL
         && self->figure->trace->snapshot->lowering
                == tw_editor_get_lowering (tw_workspace_get_editor (self->workspace));
}

static bool
has_value (const TwSnapshot *snapshot, TwElementRef element)
{
  const TwTensor *const value = tw_explain_find_value (snapshot, element.output);

  return value != NULL && element.index < value->size;
}

/* Preserves the pinned index between tensors of equal shape, such as a convolution and its ReLU, so that one value
 * can be tracked. */
static TwElementRef
select_active_node_element (const TwExplanationView *self, const TwSnapshot *snapshot)
{
  const TwViewState *const view = tw_workspace_get_view_state (self->workspace);
  const TwDiagramNode *const diagram_node = tw_view_state_get_active_node (view);
  const TwTensor *const value = diagram_node != NULL ? tw_explain_find_value (snapshot, diagram_node->output) : NULL;
  const TwTensor *const pinned = tw_explain_find_value (snapshot, tw_view_state_get_pinned_element (view).output);

  if (value == NULL || value->size == 0)
    return (TwElementRef) {};
  if (pinned != NULL && tw_shape_equal (&pinned->shape, &value->shape))
    return (TwElementRef) { diagram_node->output, tw_view_state_get_pinned_element (view).index };

  const bool is_shown = diagram_node->grid.count > 0 && diagram_node->grid.end <= value->size;
  return (TwElementRef) { diagram_node->output,
                          tw_trace_select_default_element (value, is_shown ? diagram_node->grid.first : 0,
                                                           is_shown ? diagram_node->grid.end : value->size) };
}

static TwElementRef
select_element (const TwExplanationView *self, const TwSnapshot *snapshot)
{
  const TwViewState *const view = tw_workspace_get_view_state (self->workspace);

  if (!self->is_sliding && has_value (snapshot, tw_view_state_get_hovered_element (view)))
    return tw_view_state_get_hovered_element (view);
  return self->shows_pinned && has_value (snapshot, tw_view_state_get_pinned_element (view))
             ? tw_view_state_get_pinned_element (view)
             : select_active_node_element (self, snapshot);
}

static void
update_accessible_description (TwExplanationView *self)
{
  const TwDerivation *const derivation = self->figure != NULL ? &self->figure->derivation : NULL;
  g_autofree char *lines = derivation != NULL ? tw_derivation_to_string (derivation) : NULL;
  g_autofree char *text = derivation != NULL
                              ? g_strjoin ("\n", lines, derivation->description, derivation->numeric_error, NULL)
                              : g_strdup ("");

  gtk_accessible_update_property (GTK_ACCESSIBLE (self), GTK_ACCESSIBLE_PROPERTY_DESCRIPTION, text, -1);
}

static void
update_figure (TwExplanationView *self)
{
  const TwSnapshot *const snapshot =
      self->workspace != NULL ? tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (self->workspace)) : NULL;

  if (snapshot == NULL || !gtk_widget_get_mapped (GTK_WIDGET (self)))
    return;

  const TwElementRef element = select_element (self, snapshot);
  if (self->figure != NULL && self->figure->trace->snapshot == snapshot
      && tw_element_ref_equal (self->figure->trace->subject.element, element))
    return;

  g_autoptr (TwExplanationFigure) old_figure = self->figure;
  self->figure = tw_figure_new (snapshot, element);
  if (old_figure == NULL || self->figure == NULL
      || !tw_output_equal (old_figure->trace->subject.element.output, element.output))
    self->has_user_slice = false;
  else if ((self->has_user_slice || self->is_sliding) && old_figure->slice < self->figure->n_slices)
    self->figure->slice = old_figure->slice;
  update_accessible_description (self);
  gtk_widget_queue_draw (GTK_WIDGET (self));
  g_signal_emit (self, changed_signal, 0);
}

void
tw_explanation_view_set_sliding (TwExplanationView *self, bool is_sliding)
{
  self->is_sliding = is_sliding;
  gtk_widget_queue_draw (GTK_WIDGET (self));
}

static void
on_changed (GtkWidget *widget, TwChange change)
{
  TwExplanationView *const self = TW_EXPLANATION_VIEW (widget);
  const TwViewState *const view = tw_workspace_get_view_state (self->workspace);
  const TwDiagramNode *const diagram_node = tw_view_state_get_active_node (view);
  const TwOutput active = diagram_node != NULL ? diagram_node->output : TW_NO_OUTPUT;

  if (change & TW_CHANGE_GRAPH)
    self->shows_pinned &= tw_view_state_get_pinned_element (view).output.node != NULL;
  else if (!tw_element_ref_equal (self->pinned, tw_view_state_get_pinned_element (view)))
    self->shows_pinned = true;
  else if (!tw_output_equal (self->active, active) && diagram_node != NULL
           && tw_view_state_get_pinned_element (view).output.node != NULL)
    {
      self->shows_pinned =
          tw_output_equal (active, tw_view_state_get_pinned_element (view).output)
          || (active.node != NULL && active.node->phase == tw_view_state_get_pinned_element (view).output.node->phase
              && tw_diagram_find_by_graph_node (tw_view_state_get_diagram (view),
                                                tw_view_state_get_pinned_element (view).output.node)
                     == diagram_node);
      if (!self->shows_pinned)
        tw_explanation_breadcrumbs_clear (self->breadcrumbs);
    }
  self->pinned = tw_view_state_get_pinned_element (view);
  self->active = active;
  update_figure (self);
}

static void
draw_figure (GtkWidget *widget, const TwPainter *painter)
{
  TwExplanationView *const self = TW_EXPLANATION_VIEW (widget);
  const TwRect area = tw_widget_get_area (widget);
  const TwDiagramNode *const diagram_node =
      tw_view_state_get_active_node (tw_workspace_get_view_state (self->workspace));
  const bool will_have_value = diagram_node != NULL && diagram_node->output.node != NULL
                               && diagram_node->output.index != TW_EFFECT && diagram_node->preview != TW_PREVIEW_QUEUE
                               && diagram_node->heatmap == NULL;

  if (self->figure != NULL)
    {
      self->figure->is_sliding = self->is_sliding;
      tw_paint_figure (painter, self->figure, area);
      return;
    }
  tw_paint_text (painter,
                 will_have_value ? _ ("It has not run yet. Press Step or Run.")
                                 : _ ("Point at any element of a node to see how it was computed."),
                 area.width / 2, area.height / 2,
                 (TwTextStyle) { 14, painter->theme->dim_text, TW_ALIGN_CENTER, .width = area.width });
}

static void
tw_explanation_view_snapshot (GtkWidget *widget, GtkSnapshot *snapshot)
{
  tw_widget_snapshot_with_painter (widget, snapshot, draw_figure);
}

static void
tw_explanation_view_map (GtkWidget *widget)
{
  GTK_WIDGET_CLASS (tw_explanation_view_parent_class)->map (widget);
  update_figure (TW_EXPLANATION_VIEW (widget));
}

static TwFigureHit
hit_test (const TwExplanationView *self, double x, double y)
{
  return is_figure_current (self) ? tw_figure_pick (self->figure, (TwPoint) { x, y }) : (TwFigureHit) { TW_HIT_NONE };
}

static void
on_motion (TwExplanationView *self, double x, double y)
{
  const TwFigureHit hit = hit_test (self, x, y);

  gtk_widget_set_cursor_from_name (GTK_WIDGET (self), hit.kind != TW_HIT_NONE ? "pointer" : NULL);
  if (self->figure != NULL
      && (hit.rect.x != self->figure->hovered.rect.x || hit.rect.y != self->figure->hovered.rect.y))
    {
      self->figure->hovered = hit;
      gtk_widget_queue_draw (GTK_WIDGET (self));
    }
}

static void
on_leave (TwExplanationView *self)
{
  on_motion (self, -1, -1);
}

static gboolean
on_query_tooltip (TwExplanationView *self, int x, int y, gboolean keyboard_mode, GtkTooltip *tooltip)
{
  const TwElementValue operand = is_figure_current (self) ? self->figure->hovered.operand : (TwElementValue) {};

  if (operand.tensor == NULL)
    return FALSE;

  g_autofree char *value = tw_tensor_element_to_string (operand.tensor, operand.element.index);
  g_autofree char *text =
      g_strdup_printf ("%s = %s", tw_derivation_format_element (&self->figure->derivation, operand), value);
  g_autofree char *valid_text = g_utf8_make_valid (text, -1);
  gtk_tooltip_set_text (tooltip, valid_text);
  return TRUE;
}

static void
activate_hit (TwExplanationView *self, TwFigureHit hit)
{
  const TwElementRef from = self->figure->trace->subject.element;

  if (hit.kind == TW_HIT_SLICE)
    {
      self->figure->slice = hit.slice;
      self->has_user_slice = true;
      gtk_widget_queue_draw (GTK_WIDGET (self));
      return;
    }
  self->shows_pinned = true;
  tw_view_state_hover_element (tw_workspace_get_view_state (self->workspace), (TwElementRef) {});
  if (hit.kind == TW_HIT_OPERAND)
    tw_explanation_breadcrumbs_push (self->breadcrumbs, from, hit.operand.element);
  else
    tw_view_state_pin_element (tw_workspace_get_view_state (self->workspace), hit.operand.element);
  update_figure (self);
}

static void
on_released (TwExplanationView *self, int n_press, double x, double y)
{
  const TwFigureHit hit = hit_test (self, x, y);

  gtk_widget_grab_focus (GTK_WIDGET (self));
  if (hit.kind != TW_HIT_NONE)
    activate_hit (self, hit);
}

static void
move_element (TwExplanationView *self, TwGridPosition offset)
{
  const TwTensorGrid grid = tw_figure_get_tensor_grid (self->figure);
  TwElementValue next = self->figure->trace->subject;
  TwGridPosition position = {};

  tw_tensor_grid_find_position (&grid, next.element.index, &position);
  next.element.index = tw_tensor_grid_get_index (
      &grid, (TwGridPosition) { CLAMP (position.plane + offset.plane, 0, grid.count - 1),
                                CLAMP (position.row + offset.row, 0, grid.rows - 1),
                                CLAMP (position.column + offset.column, 0, grid.columns - 1) });
  if (next.element.index >= 0)
    activate_hit (self, (TwFigureHit) { TW_HIT_NEIGHBOR, next });
}

static gboolean
on_key_pressed (TwExplanationView *self, guint keyval, guint keycode, GdkModifierType modifiers)
{
  const int column_delta = (keyval == GDK_KEY_Right) - (keyval == GDK_KEY_Left);
  const int row_delta = (keyval == GDK_KEY_Down) - (keyval == GDK_KEY_Up);
  const int slice_delta = (keyval == GDK_KEY_Page_Down) - (keyval == GDK_KEY_Page_Up);

  if (!is_figure_current (self) || (modifiers & (GDK_ALT_MASK | GDK_CONTROL_MASK)))
    return FALSE;
  if (column_delta != 0 || row_delta != 0)
    move_element (self, modifiers & GDK_SHIFT_MASK ? (TwGridPosition) { column_delta + row_delta }
                                                   : (TwGridPosition) { 0, row_delta, column_delta });
  else if (slice_delta != 0 && self->figure->n_slices > 1)
    activate_hit (self,
                  (TwFigureHit) { TW_HIT_SLICE, .slice = (self->figure->slice + slice_delta + self->figure->n_slices)
                                                         % self->figure->n_slices });
  else if (keyval == GDK_KEY_Return)
    {
      if (tw_figure_get_dominant_operand (self->figure).tensor != NULL)
        activate_hit (self, (TwFigureHit) { TW_HIT_OPERAND, tw_figure_get_dominant_operand (self->figure) });
    }
  else if (keyval == GDK_KEY_BackSpace)
    tw_explanation_breadcrumbs_go_back (
        self->breadcrumbs); /* always consumed, so that an extra press does not delete the selected node */
  else
    return keyval == GDK_KEY_Escape && tw_explanation_breadcrumbs_go_back (self->breadcrumbs);
  return TRUE;
}

static void
tw_explanation_view_finalize (GObject *object)
{
  g_clear_pointer (&TW_EXPLANATION_VIEW (object)->figure, tw_figure_free);
  G_OBJECT_CLASS (tw_explanation_view_parent_class)->finalize (object);
}

static void
tw_explanation_view_class_init (TwExplanationViewClass *klass)
{
  GtkWidgetClass *const widget_class = GTK_WIDGET_CLASS (klass);

  G_OBJECT_CLASS (klass)->finalize = tw_explanation_view_finalize;
  widget_class->snapshot = tw_explanation_view_snapshot;
  widget_class->map = tw_explanation_view_map;
  changed_signal =
      g_signal_new ("changed", TW_TYPE_EXPLANATION_VIEW, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 0);
  gtk_widget_class_set_css_name (widget_class, "maps");
  gtk_widget_class_set_accessible_role (widget_class, GTK_ACCESSIBLE_ROLE_GROUP);
  tw_widget_class_install_workspace_property (widget_class, G_STRUCT_OFFSET (TwExplanationView, workspace), on_changed);
}

static void
tw_explanation_view_init (TwExplanationView *self)
{
  GtkWidget *const widget = GTK_WIDGET (self);
  GtkEventController *motion = gtk_event_controller_motion_new ();
  GtkEventController *key_controller = gtk_event_controller_key_new ();
  GtkGesture *click = gtk_gesture_click_new ();

  g_signal_connect_swapped (motion, "motion", G_CALLBACK (on_motion), self);
  g_signal_connect_swapped (motion, "leave", G_CALLBACK (on_leave), self);
  g_signal_connect_swapped (key_controller, "key-pressed", G_CALLBACK (on_key_pressed), self);
  g_signal_connect_swapped (click, "released", G_CALLBACK (on_released), self);
  g_signal_connect (self, "query-tooltip", G_CALLBACK (on_query_tooltip), NULL);
  gtk_widget_add_controller (widget, motion);
  gtk_widget_add_controller (widget, key_controller);
  gtk_widget_add_controller (widget, GTK_EVENT_CONTROLLER (click));
  gtk_widget_set_size_request (widget, -1, 124);
  gtk_widget_set_focusable (widget, TRUE);
  gtk_widget_set_has_tooltip (widget, TRUE);
  tw_widget_set_accessible_name (widget, _ ("Explanation"));
  tw_widget_subscribe_to_theme (widget);
}

static bool
has_printable_figure (GtkWidget *widget)
{
  return tw_explanation_view_get_figure (TW_EXPLANATION_VIEW (widget)) != NULL;
}

static void
init_printable (TwPrintableInterface *iface)
{
  iface->has_figure = has_printable_figure;
}
