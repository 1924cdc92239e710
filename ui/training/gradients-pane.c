/* The Gradients pane. */
#include "ui/training/gradients-pane.h"

#include "engine/core/tensor-elements.h"
#include "ui/render/weights-heatmap.h"
#include "ui/widgets/cursor-keys.h"
#include "ui/widgets/pane-utils.h"
#include "ui/widgets/workspace-property.h"

#include <math.h>
#include <string.h>

constexpr int MARGIN = 14;
constexpr int GAP = 22;
constexpr int AXIS_WIDTH = 40;
constexpr int MAX_BAR_WIDTH = 56;
constexpr int MAX_DECADES = 12;

typedef struct
{
  const TwNode *variable;
  double rms; /* NaN while it has no gradient */
  TwRect column;
} Bar;

struct _TwGradientsPane
{
  GtkDrawingArea parent;

  TwWorkspace *workspace;
  GArray *bars; /* as last drawn */
  TwWeightsHeatmap heatmap;
};

G_DEFINE_FINAL_TYPE (TwGradientsPane, tw_gradients_pane, GTK_TYPE_DRAWING_AREA)

double
tw_compute_gradient_rms (const TwTensor *gradient)
{
  double sum = 0;

  for (int64_t i = 0; i < gradient->size; i++)
    {
      const double value =
          gradient->dtype == TW_FLOAT32 ? ((const float *) gradient->data)[i] : tw_tensor_get_real (gradient, i);

      sum += value * value;
    }
  return sqrt (sum / (double) MAX (gradient->size, 1));
}

/* A layer is represented by its kernel; its biases would only double the number of bars. */
static void
update_bars (TwGradientsPane *self, const TwSnapshot *snapshot)
{
  g_autoptr (GPtrArray) variables = tw_view_state_list_variables (tw_workspace_get_view_state (self->workspace));

  g_array_set_size (self->bars, 0);
  for (guint i = 0; i < variables->len; i++)
    {
      const TwNode *const variable = variables->pdata[i];
      const TwTensor *const gradient = tw_snapshot_get_variable_gradient (snapshot, variable);

      if (tw_snapshot_find_gradient (snapshot, tw_node_output (variable, 0)).node != NULL
          && (variable->outputs[0].shape.rank > 1
              || g_str_equal (tw_lowering_get_owner (snapshot->lowering, variable)->item->name, variable->name)))
        g_array_append_vals (self->bars,
                             &(Bar) { variable, gradient != NULL ? tw_compute_gradient_rms (gradient) : NAN }, 1);
    }
}

/* Finds the powers of ten that bound the bars. */
static void
find_decades (const GArray *bars, int *low, int *high)
{
  double min_rms = INFINITY;
  double max_rms = 0;

  for (guint i = 0; i < bars->len; i++)
    {
      const double rms = g_array_index (bars, Bar, i).rms;

      min_rms = rms > 0 && rms < min_rms ? rms : min_rms;
      max_rms = isfinite (rms) && rms > max_rms ? rms : max_rms;
    }
  *high = max_rms > 0 ? (int) ceil (log10 (max_rms)) : 0;
  *low = max_rms > 0 ? CLAMP ((int) floor (log10 (min_rms) - 0.15), *high - MAX_DECADES, *high - 2) : -3;
}

static void
paint_bar (TwGradientsPane *self, const TwPainter *painter, const Bar *bar, double fraction, const TwNode *selected)
{
  const TwTheme *const theme = painter->theme;
  const TwRect column = bar->column;
  const TwLowering *const lowering = tw_editor_get_lowering (tw_workspace_get_editor (self->workspace));
  const TwLoweredItem *const owner = tw_lowering_get_owner (lowering, bar->variable);
  const bool is_selected = owner == tw_lowering_get_owner (lowering, selected);
  const TwColor color = theme->colormaps[TW_COLORMAP_GRADIENTS][TW_COLORMAP_STOPS - 2];
  const char *const slash = strrchr (owner->item->name, '/');
  const double width = MIN (column.width * 0.7, MAX_BAR_WIDTH);
  const double height = MAX (column.height * fraction, 1);
  const double x = tw_rect_get_center (column).x;
  const double bottom = column.y + column.height;

  if (!isnan (bar->rms))
    tw_paint_box (painter, (TwRect) { x - width / 2, bottom - height, width, height }, MIN (width / 4, 3),
                  is_selected ? color : tw_color_mix (color, theme->page, 0.45));
  if (column.width >= 42 && !isnan (bar->rms))
    tw_paint_text (painter, tw_format_number (bar->rms, 2).text, x, bottom - height - 8,
                   (TwTextStyle) { 10.5, theme->text, TW_ALIGN_CENTER });
  if (column.width >= 36 || is_selected)
    tw_paint_text (painter, slash != NULL ? slash + 1 : owner->item->name, x, bottom + 12,
                   (TwTextStyle) { 11.5, is_selected ? theme->text : theme->dim_text, TW_ALIGN_CENTER, is_selected,
                                   column.width >= 36 ? column.width : 0 });
}

static void
paint_bars (TwGradientsPane *self, const TwPainter *painter, TwRect area)
{
  const TwRect plot = { area.x + AXIS_WIDTH, area.y + 34, area.width - AXIS_WIDTH, area.height - 56 };
  const double width = plot.width / self->bars->len;
  const TwNode *const selected = tw_view_state_get_selected_variable (tw_workspace_get_view_state (self->workspace));
  int low = 0;
  int high = 0;

  find_decades (self->bars, &low, &high);
  tw_paint_text (painter, _ ("gradient RMS by layer (root mean square)"), tw_rect_get_center (area).x, area.y + 8,
                 (TwTextStyle) { 12, painter->theme->dim_text, TW_ALIGN_CENTER, .width = area.width });
  for (int decade = low; decade <= high; decade += (high - low) / 6 + 1)
    {
      const double y = round (plot.y + plot.height * (high - decade) / (high - low));

      tw_paint_box (painter, (TwRect) { plot.x, y, plot.width, 1 }, 0,
                    decade == low ? painter->theme->edge : painter->theme->empty);
      tw_paint_text (painter, tw_format_number (pow (10, decade), 1).text, plot.x - 5, y,
                     (TwTextStyle) { 10.5, painter->theme->dim_text, TW_ALIGN_END });
    }
  for (guint i = 0; i < self->bars->len; i++)
    {
      Bar *const bar = &g_array_index (self->bars, Bar, i);

      bar->column = (TwRect) { plot.x + i * width, plot.y, width, plot.height };
      paint_bar (self, painter, bar, bar->rms > 0 ? CLAMP ((log10 (bar->rms) - low) / (high - low), 0, 1) : 0,
                 selected);
    }
}

static void
draw_contents (GtkDrawingArea *widget, cairo_t *cr, int width, int height, gpointer)
{
  TwGradientsPane *const self = TW_GRADIENTS_PANE (widget);
  const TwSnapshot *const snapshot = tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (self->workspace));
  const TwPainter painter = tw_painter_from_cairo (cr);
  const double available_width = width - 2 * MARGIN - 2 * GAP;

  if (snapshot != NULL)
    update_bars (self, snapshot);
  if (self->bars->len == 0 || snapshot == NULL)
    {
      tw_paint_empty_state (&painter, GTK_WIDGET (self),
                            _ ("Press Train, or Walk a Step, to see each layer’s gradient magnitude, and whether "
                               "gradients vanish or explode."));
      return;
    }

  const TwNode *const variable = tw_view_state_get_selected_variable (tw_workspace_get_view_state (self->workspace));
  g_autofree char *title = g_strdup_printf (_ ("gradient of %s"), variable->name);
  tw_weights_heatmap_set_value (&self->heatmap, variable, tw_snapshot_get_variable_gradient (snapshot, variable));

  const TwColorScale scale = tw_weights_heatmap_get_scale (&self->heatmap, TW_COLORMAP_GRADIENTS);
  paint_bars (self, &painter, (TwRect) { MARGIN, 6, available_width * 0.43, height - 12 });
  tw_paint_weights_heatmap (
      &painter, &self->heatmap,
      (TwRect) { MARGIN + GAP + available_width * 0.43, 6,
                 self->heatmap.heatmap != NULL ? available_width * 0.35 : available_width * 0.57 + GAP, height - 12 },
      title, &scale, _ ("The backward pass has not reached this layer yet."));
  tw_paint_weights_histogram (
      &painter, &self->heatmap,
      (TwRect) { width - MARGIN - available_width * 0.22, 6, available_width * 0.22, height - 12 }, &scale);
}

static void
on_released (TwGradientsPane *self, int n_press, double x, double y)
{
  const TwSnapshot *const snapshot = tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (self->workspace));
  const TwNode *const selected = tw_view_state_get_selected_variable (tw_workspace_get_view_state (self->workspace));
  const int64_t index = tw_weights_heatmap_pick (&self->heatmap, (TwPoint) { x, y });

  if (index >= 0 && snapshot != NULL)
    tw_view_state_pin_element (
        tw_workspace_get_view_state (self->workspace),
        (TwElementRef) { tw_snapshot_find_gradient (snapshot, tw_node_output (selected, 0)), index });
  for (guint i = 0; i < self->bars->len; i++)
    {
      const Bar *const bar = &g_array_index (self->bars, Bar, i);

      if (x >= bar->column.x && x < bar->column.x + bar->column.width)
        tw_view_state_select_variable (tw_workspace_get_view_state (self->workspace), bar->variable);
    }
}

static void
move_bar_selection (gpointer data, TwGridPosition delta)
{
  TwGradientsPane *const self = data;
  const TwNode *const selected = tw_view_state_get_selected_variable (tw_workspace_get_view_state (self->workspace));
  int64_t next = 0;

  if (self->bars->len == 0)
    return;
  for (guint i = 0; i < self->bars->len; i++)
    if (g_array_index (self->bars, Bar, i).variable == selected)
      next = CLAMP (i + delta.column, 0, self->bars->len - 1);

  const Bar bar = g_array_index (self->bars, Bar, next);
  g_autofree char *description = g_strdup_printf ("%s: %s", bar.variable->name, tw_format_number (bar.rms, 2).text);
  tw_widget_set_cursor_description (GTK_WIDGET (self), description);
  tw_view_state_select_variable (tw_workspace_get_view_state (self->workspace), bar.variable);
}

/* Pins the gradient element with the largest magnitude. The Why This Value pane can navigate from it to any other. */
static void
pin_max_element (gpointer data)
{
  const TwGradientsPane *const self = data;
  const TwSnapshot *const snapshot = tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (self->workspace));
  const TwNode *const selected = tw_view_state_get_selected_variable (tw_workspace_get_view_state (self->workspace));
  const TwTensor *const gradient =
      snapshot != NULL && selected != NULL ? tw_snapshot_get_variable_gradient (snapshot, selected) : NULL;
  int64_t max_index = 0;

  if (gradient == NULL || gradient->size == 0)
    return;
  for (int64_t i = 1; i < gradient->size; i++)
    if (fabs (tw_tensor_get_real (gradient, i)) > fabs (tw_tensor_get_real (gradient, max_index)))
      max_index = i;
  tw_view_state_pin_element (
      tw_workspace_get_view_state (self->workspace),
      (TwElementRef) { tw_snapshot_find_gradient (snapshot, tw_node_output (selected, 0)), max_index });
}

static const TwCursorKeys cursor_keys = { move_bar_selection, pin_max_element };

static void
on_changed (GtkWidget *widget, TwChange change)
{
  TwGradientsPane *const self = TW_GRADIENTS_PANE (widget);

  if (change & TW_CHANGE_GRAPH)
    {
      g_array_set_size (self->bars, 0);
      tw_weights_heatmap_clear (&self->heatmap);
    }
  if (change & TW_CHANGE_TRAINING)
    gtk_widget_queue_draw (widget);
}

static void
tw_gradients_pane_finalize (GObject *object)
{
  g_array_unref (TW_GRADIENTS_PANE (object)->bars);
  tw_weights_heatmap_clear (&TW_GRADIENTS_PANE (object)->heatmap);
  G_OBJECT_CLASS (tw_gradients_pane_parent_class)->finalize (object);
}

static void
tw_gradients_pane_class_init (TwGradientsPaneClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = tw_gradients_pane_finalize;
  tw_widget_class_install_workspace_property (GTK_WIDGET_CLASS (klass), G_STRUCT_OFFSET (TwGradientsPane, workspace),
                                              on_changed);
}

static void
tw_gradients_pane_init (TwGradientsPane *self)
{
  GtkWidget *const widget = GTK_WIDGET (self);
  GtkGesture *click = gtk_gesture_click_new ();

  self->bars = g_array_new (FALSE, FALSE, sizeof (Bar));
  g_signal_connect_swapped (click, "released", G_CALLBACK (on_released), self);
  gtk_widget_add_controller (widget, GTK_EVENT_CONTROLLER (click));
  gtk_drawing_area_set_draw_func (GTK_DRAWING_AREA (self), draw_contents, NULL, NULL);
  gtk_widget_set_size_request (widget, -1, 150);
  tw_widget_set_accessible_name (widget, _ ("Gradient RMS"));
  tw_widget_add_cursor_keys (widget, &cursor_keys, self);
  tw_widget_subscribe_to_theme (widget);
}
