/* The Why This Value pane. The Slide animation pins the elements of a feature map in sequence, so the canvas also shows
 * the kernel window moving. */
#include "ui/explanation/explanation-pane.h"

#include "ui/widgets/painter-widget.h"
#include "ui/widgets/workspace-property.h"

#include <math.h>

struct _TwExplanationPane
{
  GtkBox parent;

  TwWorkspace *workspace;

  /* State of the Slide animation. */
  guint tick_callback_id;
  TwElementRef slide_element;
  int64_t last_frame_time;
  double fractional_advance; /* the fraction of an element carried over to the next frame */

  TwExplanationView *explanation_view;
  TwExplanationBreadcrumbs *breadcrumbs;
  GtkWidget *slide_controls;
  GtkToggleButton *slide_button;
  GtkAdjustment *speed; /* log2 of the elements per second */
};

G_DEFINE_FINAL_TYPE (TwExplanationPane, tw_explanation_pane, GTK_TYPE_BOX)

/* Advances by element_count in row-major order. Returns whether more elements remain. */
static bool
advance_slide (TwExplanationPane *self, int64_t element_count)
{
  const TwExplanationFigure *const figure = tw_explanation_view_get_figure (self->explanation_view);
  const TwTensorGrid grid = tw_figure_get_tensor_grid (figure);
  const int64_t last_index = grid.rows * grid.columns - 1;
  TwGridPosition position = {};

  tw_tensor_grid_find_position (&grid, figure->trace->subject.element.index, &position);

  const int64_t flat_index = CLAMP (position.row * grid.columns + position.column + element_count, 0, last_index);
  self->slide_element =
      (TwElementRef) { figure->trace->subject.element.output,
                       tw_tensor_grid_get_index (&grid, (TwGridPosition) { position.plane, flat_index / grid.columns,
                                                                           flat_index % grid.columns }) };
  tw_view_state_pin_element (tw_workspace_get_view_state (self->workspace), self->slide_element);
  return flat_index < last_index;
}

static gboolean
on_tick (GtkWidget *widget, GdkFrameClock *clock, gpointer)
{
  TwExplanationPane *const self = TW_EXPLANATION_PANE (widget);
  const int64_t now = gdk_frame_clock_get_frame_time (clock);

  self->fractional_advance +=
      (double) MAX (now - self->last_frame_time, 0) / G_USEC_PER_SEC * exp2 (gtk_adjustment_get_value (self->speed));
  self->last_frame_time = now;

  const double element_count = floor (self->fractional_advance);
  self->fractional_advance -= element_count;
  if (element_count > 0 && !advance_slide (self, (int64_t) element_count))
    gtk_toggle_button_set_active (self->slide_button, FALSE);
  return G_SOURCE_CONTINUE;
}

static void
on_slide_toggled (TwExplanationPane *self)
{
  const bool is_active = gtk_toggle_button_get_active (self->slide_button);

  if (self->tick_callback_id != 0)
    gtk_widget_remove_tick_callback (GTK_WIDGET (self), self->tick_callback_id);
  self->tick_callback_id = 0;
  if (is_active
      && (tw_explanation_view_get_figure (self->explanation_view) == NULL
          || tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (self->workspace)) == NULL))
    {
      gtk_toggle_button_set_active (self->slide_button, FALSE);
      return;
    }
  tw_explanation_view_set_sliding (self->explanation_view, is_active);
  if (!is_active)
    return;

  /* Resumes where the animation was stopped, or else starts at the top left. */
  if (!tw_element_ref_equal (self->slide_element,
                             tw_explanation_view_get_figure (self->explanation_view)->trace->subject.element)
      || !advance_slide (self, 0))
    advance_slide (self, INT32_MIN);
  self->last_frame_time = g_get_monotonic_time ();
  self->fractional_advance = 0;
  self->tick_callback_id = gtk_widget_add_tick_callback (GTK_WIDGET (self), on_tick, NULL, NULL);
}

static void
on_figure_changed (TwExplanationPane *self)
{
  const TwExplanationFigure *const figure = tw_explanation_view_get_figure (self->explanation_view);
  const bool can_slide =
      figure != NULL && (figure->trace->kind == TW_TRACE_CONVOLUTION || figure->trace->kind == TW_TRACE_POOL);

  if (!can_slide || !tw_element_ref_equal (figure->trace->subject.element, self->slide_element))
    gtk_toggle_button_set_active (self->slide_button, FALSE);
  gtk_widget_set_visible (self->slide_controls, can_slide);
}

static void
on_unmap (TwExplanationPane *self)
{
  gtk_toggle_button_set_active (self->slide_button, FALSE);
}

static void
on_changed (GtkWidget *widget, TwChange change)
{
  if (change & TW_CHANGE_GRAPH)
    on_unmap (TW_EXPLANATION_PANE (widget));
}

static void
tw_explanation_pane_class_init (TwExplanationPaneClass *klass)
{
  GtkWidgetClass *const widget_class = GTK_WIDGET_CLASS (klass);

  g_type_ensure (TW_TYPE_EXPLANATION_BREADCRUMBS);
  g_type_ensure (TW_TYPE_EXPLANATION_VIEW);
  gtk_widget_class_set_template_from_resource (widget_class, TW_UI_RESOURCE ("explanation/explanation-pane.ui"));
  gtk_widget_class_bind_template_child (widget_class, TwExplanationPane, explanation_view);
  gtk_widget_class_bind_template_child (widget_class, TwExplanationPane, breadcrumbs);
  gtk_widget_class_bind_template_child (widget_class, TwExplanationPane, slide_controls);
  gtk_widget_class_bind_template_child (widget_class, TwExplanationPane, slide_button);
  gtk_widget_class_bind_template_child (widget_class, TwExplanationPane, speed);
  gtk_widget_class_bind_template_callback (widget_class, on_figure_changed);
  gtk_widget_class_bind_template_callback (widget_class, on_slide_toggled);
  gtk_widget_class_bind_template_callback (widget_class, on_unmap);
  tw_widget_class_install_workspace_property (widget_class, G_STRUCT_OFFSET (TwExplanationPane, workspace), on_changed);
}

static void
tw_explanation_pane_init (TwExplanationPane *self)
{
  gtk_widget_init_template (GTK_WIDGET (self));
  tw_explanation_view_set_breadcrumbs (self->explanation_view, self->breadcrumbs);
}
