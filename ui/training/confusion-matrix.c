/* The confusion matrix. */
#include "ui/training/confusion-matrix.h"

#include "ui/training/sample-list.h"
#include "ui/widgets/cursor-keys.h"
#include "ui/widgets/printable.h"
#include "ui/widgets/workspace-property.h"

#include <math.h>

constexpr int HEADING_HEIGHT = 20;
constexpr int LABEL_SIZE = 13;

struct _TwConfusionMatrix
{
  GtkWidget parent;

  TwWorkspace *workspace;
  GtkWidget *popover;
  TwGridPosition cursor; /* keyboard cursor; the row is the true class */
};

G_DEFINE_FINAL_TYPE_WITH_CODE (TwConfusionMatrix, tw_confusion_matrix, GTK_TYPE_WIDGET,
                               G_IMPLEMENT_INTERFACE (TW_TYPE_PRINTABLE, NULL))

/* Returns NULL unless there is a confusion matrix. */
static const TwTrainingState *
get_state (const TwConfusionMatrix *self)
{
  const TwSnapshot *const snapshot = tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (self->workspace));

  return snapshot != NULL && snapshot->training.evaluation.confusion != NULL ? &snapshot->training : NULL;
}

TwRect
tw_confusion_matrix_get_cell_rect (TwConfusionMatrix *self, int64_t true_class, int64_t predicted)
{
  const TwRect area = tw_widget_get_area (GTK_WIDGET (self));
  const double cell_size = MIN (area.width - LABEL_SIZE, area.height - HEADING_HEIGHT - LABEL_SIZE)
                           / (double) get_state (self)->task->class_count;

  return (TwRect) { LABEL_SIZE + cell_size * (double) predicted, HEADING_HEIGHT + cell_size * (double) true_class,
                    cell_size, cell_size };
}

/* The color uses the square root of the fraction, so that a few errors stay visible beside many correct predictions. */
static void
paint_row (TwConfusionMatrix *self, const TwPainter *painter, const TwTrainingState *state, int64_t true_class)
{
  const TwTheme *const theme = painter->theme;
  int64_t total = 0;

  for (int64_t predicted = 0; predicted < state->task->class_count; predicted++)
    total += tw_evaluation_get_confusion_count (&state->evaluation, true_class, predicted);
  for (int64_t predicted = 0; predicted < state->task->class_count; predicted++)
    {
      const int64_t count = tw_evaluation_get_confusion_count (&state->evaluation, true_class, predicted);

      if (count == 0)
        continue;

      const TwRect cell = tw_confusion_matrix_get_cell_rect (self, true_class, predicted);
      const TwColor color = tw_color_mix (theme->empty, true_class == predicted ? theme->accent : theme->error,
                                          0.1 + 0.9 * sqrt ((double) count / (double) total));
      const TwNumberText text = tw_format_count (count);
      const TwTextStyle style = { CLAMP (cell.width * 0.5, 8.5, 13), tw_color_get_contrasting_text (color),
                                  TW_ALIGN_CENTER };

      tw_paint_box (painter, cell, 0, color);
      if (cell.width >= 11 && (true_class != predicted || cell.width >= 24)
          && tw_measure_text (text.text, style).x < cell.width)
        tw_paint_text (painter, text.text, tw_rect_get_center (cell).x, tw_rect_get_center (cell).y, style);
    }
}

/* Clamps the cursor, because the class count may have decreased since it last moved. */
static TwGridPosition
get_cursor (const TwConfusionMatrix *self, TwGridPosition delta)
{
  const int64_t last = get_state (self)->task->class_count - 1;

  return (TwGridPosition) { 0, CLAMP (self->cursor.row + delta.row, 0, last),
                            CLAMP (self->cursor.column + delta.column, 0, last) };
}

static void
draw_contents (GtkWidget *widget, const TwPainter *painter)
{
  TwConfusionMatrix *const self = TW_CONFUSION_MATRIX (widget);
  const TwTrainingState *const state = get_state (self);

  if (state == NULL)
    return;

  const int64_t class_count = state->task->class_count;
  const TwRect bounds = tw_rect_union (tw_confusion_matrix_get_cell_rect (self, 0, 0),
                                       tw_confusion_matrix_get_cell_rect (self, class_count - 1, class_count - 1));
  const TwTextStyle style = { 9.5, painter->theme->dim_text, TW_ALIGN_CENTER };
  tw_paint_text (painter, _ ("Confusion"), bounds.x, 10, (TwTextStyle) { 12, painter->theme->text, .bold = true });
  tw_paint_box (painter, bounds, 0, painter->theme->empty);
  for (int64_t i = 0; i < class_count; i++)
    {
      const TwRect cell = tw_confusion_matrix_get_cell_rect (self, i, i);
      g_autofree char *name = tw_task_get_class_name (state->task, i);
      g_autofree char *initial =
          g_utf8_substring (name, 0, MIN (g_utf8_strlen (name, -1), g_ascii_isdigit (name[0]) ? 2 : 1));

      paint_row (self, painter, state, i);
      if (cell.width < 9)
        continue;
      tw_paint_text (painter, initial, LABEL_SIZE / 2.0 - 1, tw_rect_get_center (cell).y, style);
      tw_paint_text (painter, initial, tw_rect_get_center (cell).x, bounds.y + bounds.height + LABEL_SIZE / 2.0 + 1,
                     style);
    }

  const TwGridPosition cursor = get_cursor (self, (TwGridPosition) {});
  if (gtk_widget_has_visible_focus (widget))
    tw_paint_outline (painter, tw_confusion_matrix_get_cell_rect (self, cursor.row, cursor.column), 0,
                      painter->theme->pin, 2);
}

static void
tw_confusion_matrix_snapshot (GtkWidget *widget, GtkSnapshot *snapshot)
{
  tw_widget_snapshot_with_painter (widget, snapshot, draw_contents);
}

static bool
pick_cell (TwConfusionMatrix *self, double x, double y, int64_t *true_class, int64_t *predicted)
{
  if (get_state (self) == NULL)
    return false;

  const TwRect first = tw_confusion_matrix_get_cell_rect (self, 0, 0);
  *true_class = (int64_t) floor ((y - first.y) / MAX (first.height, 1e-3));
  *predicted = (int64_t) floor ((x - first.x) / MAX (first.width, 1e-3));
  return MIN (*true_class, *predicted) >= 0 && MAX (*true_class, *predicted) < get_state (self)->task->class_count;
}

static gboolean
tw_confusion_matrix_query_tooltip (GtkWidget *widget, int x, int y, gboolean by_keyboard, GtkTooltip *tooltip)
{
  int64_t true_class = 0;
  int64_t predicted = 0;

  if (gtk_widget_get_visible (TW_CONFUSION_MATRIX (widget)->popover)
      || !pick_cell (TW_CONFUSION_MATRIX (widget), x, y, &true_class, &predicted))
    return FALSE;

  g_autofree char *text = tw_describe_confusion_cell (get_state (TW_CONFUSION_MATRIX (widget)), true_class, predicted);
  gtk_tooltip_set_text (tooltip, text);
  return TRUE;
}

static void
show_samples (TwConfusionMatrix *self, int64_t true_class, int64_t predicted)
{
  const TwTrainingState *const state = get_state (self);

  if (tw_evaluation_get_confusion_count (&state->evaluation, true_class, predicted) == 0)
    return;

  const TwRect cell = tw_confusion_matrix_get_cell_rect (self, true_class, predicted);
  gtk_popover_set_pointing_to (
      GTK_POPOVER (self->popover),
      &(GdkRectangle) { (int) cell.x, (int) cell.y, (int) cell.width + 1, (int) cell.height + 1 });
  tw_sample_list_show_cell (GTK_POPOVER (self->popover), self->workspace, state, true_class, predicted);
}

void
tw_confusion_matrix_show_misclassified (TwConfusionMatrix *self)
{
  if (get_state (self) == NULL)
    return;
  gtk_popover_set_pointing_to (GTK_POPOVER (self->popover), NULL);
  tw_sample_list_show_misclassified (GTK_POPOVER (self->popover), self->workspace, get_state (self));
}

static void
on_released (TwConfusionMatrix *self, int n_press, double x, double y)
{
  int64_t true_class = 0;
  int64_t predicted = 0;

  if (pick_cell (self, x, y, &true_class, &predicted))
    show_samples (self, true_class, predicted);
}

static void
move_cursor (gpointer data, TwGridPosition delta)
{
  TwConfusionMatrix *const self = data;

  if (get_state (self) == NULL)
    return;
  self->cursor = get_cursor (self, delta);

  g_autofree char *description = tw_describe_confusion_cell (get_state (self), self->cursor.row, self->cursor.column);
  tw_widget_set_cursor_description (GTK_WIDGET (self), description);
}

static void
activate_cursor (gpointer data)
{
  TwConfusionMatrix *const self = data;

  move_cursor (self, (TwGridPosition) {});
  if (get_state (self) != NULL)
    show_samples (self, self->cursor.row, self->cursor.column);
}

static const TwCursorKeys cursor_keys = { move_cursor, activate_cursor };

static void
on_changed (GtkWidget *widget, TwChange change)
{
  TwConfusionMatrix *const self = TW_CONFUSION_MATRIX (widget);
  const TwSnapshot *const snapshot = tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (self->workspace));

  if (!(change & TW_CHANGE_TRAINING))
    return;
  gtk_widget_set_visible (widget, snapshot != NULL && snapshot->training.task != NULL
                                      && snapshot->training.task->kind == TW_TASK_CLASSIFY);
  gtk_widget_queue_draw (widget);
}

/* The matrix is square and grows with the pane. */
static void
tw_confusion_matrix_measure (GtkWidget *widget, GtkOrientation orientation, int for_size, int *minimum, int *natural,
                             int *minimum_baseline, int *natural_baseline)
{
  *minimum = 110;
  *natural = orientation == GTK_ORIENTATION_HORIZONTAL ? CLAMP (for_size - HEADING_HEIGHT, 130, 260) : 110;
}

static GtkSizeRequestMode
tw_confusion_matrix_get_request_mode (GtkWidget *widget)
{
  return GTK_SIZE_REQUEST_WIDTH_FOR_HEIGHT;
}

static void
tw_confusion_matrix_size_allocate (GtkWidget *widget, int width, int height, int baseline)
{
  gtk_popover_present (GTK_POPOVER (TW_CONFUSION_MATRIX (widget)->popover));
}

static void
tw_confusion_matrix_dispose (GObject *object)
{
  g_clear_pointer (&TW_CONFUSION_MATRIX (object)->popover, gtk_widget_unparent);
  G_OBJECT_CLASS (tw_confusion_matrix_parent_class)->dispose (object);
}

static void
tw_confusion_matrix_class_init (TwConfusionMatrixClass *klass)
{
  GtkWidgetClass *const widget_class = GTK_WIDGET_CLASS (klass);

  G_OBJECT_CLASS (klass)->dispose = tw_confusion_matrix_dispose;
  widget_class->snapshot = tw_confusion_matrix_snapshot;
  widget_class->measure = tw_confusion_matrix_measure;
  widget_class->get_request_mode = tw_confusion_matrix_get_request_mode;
  widget_class->size_allocate = tw_confusion_matrix_size_allocate;
  widget_class->query_tooltip = tw_confusion_matrix_query_tooltip;
  gtk_widget_class_set_accessible_role (widget_class, GTK_ACCESSIBLE_ROLE_GROUP);
  tw_widget_class_install_workspace_property (widget_class, G_STRUCT_OFFSET (TwConfusionMatrix, workspace), on_changed);
}

static void
tw_confusion_matrix_init (TwConfusionMatrix *self)
{
  GtkWidget *const widget = GTK_WIDGET (self);
  GtkGesture *click = gtk_gesture_click_new ();

  self->popover = g_object_new (GTK_TYPE_POPOVER, "position", GTK_POS_TOP, NULL);
  gtk_widget_set_parent (self->popover, widget);
  g_signal_connect_swapped (click, "released", G_CALLBACK (on_released), self);
  /* An undo can unmap the matrix during a press. The release then never arrives, and the gesture would hold a
   * reference to it forever. */
  g_signal_connect_swapped (widget, "unmap", G_CALLBACK (gtk_event_controller_reset), click);
  gtk_widget_add_controller (widget, GTK_EVENT_CONTROLLER (click));
  gtk_widget_set_has_tooltip (widget, TRUE);
  tw_widget_set_accessible_name (widget, _ ("Confusion Matrix"));
  tw_widget_add_cursor_keys (widget, &cursor_keys, self);
  tw_widget_subscribe_to_theme (widget);
}
