/* The batch of the training step being stepped through. */
#include "ui/training/batch-pane.h"

#include "engine/core/tensor-elements.h"
#include "engine/lowering/prediction.h"
#include "ui/widgets/cursor-keys.h"
#include "ui/widgets/pane-utils.h"
#include "ui/widgets/workspace-property.h"

/* A larger batch is paged, and the page with the selected sample is shown. */
constexpr int PAGE_SAMPLE_COUNT = 64;

struct _TwBatchPane
{
  GtkBox parent;

  TwWorkspace *workspace;
  GtkLabel *title, *loss, *caption;
  GtkWidget *samples, *images, *hardest_button;
};

G_DEFINE_FINAL_TYPE (TwBatchPane, tw_batch_pane, GTK_TYPE_BOX)

/* Returns NULL unless a training step with a batch is being stepped through. */
static const TwSnapshot *
get_batch_snapshot (const TwBatchPane *self)
{
  const TwSnapshot *const snapshot =
      tw_training_proxy_get_replay_snapshot (tw_workspace_get_training_proxy (self->workspace));

  return snapshot != NULL && snapshot->training.labels != NULL
                 && tw_snapshot_get_value (snapshot, snapshot->training.task->input) != NULL
             ? snapshot
             : NULL;
}

static int64_t
get_sample (const TwBatchPane *self)
{
  return tw_view_state_get_diagram (tw_workspace_get_view_state (self->workspace))->sample;
}

/* Returns the logits or probabilities of the batch, or NULL until the forward pass has computed them. */
static const TwTensor *
get_class_outputs (const TwSnapshot *snapshot)
{
  const TwTask *const task = snapshot->training.task;
  const TwTensor *const outputs =
      task->kind == TW_TASK_CLASSIFY ? tw_snapshot_get_value (snapshot, task->output) : NULL;

  return outputs != NULL
                 && tw_prediction_count_samples (&task->lowering->signature, outputs) == snapshot->training.labels->size
             ? outputs
             : NULL;
}

static TwTiling
get_tiling (const TwBatchPane *self, const TwSnapshot *snapshot)
{
  const int64_t count = MIN (
      snapshot->training.labels->size - get_sample (self) / PAGE_SAMPLE_COUNT * PAGE_SAMPLE_COUNT, PAGE_SAMPLE_COUNT);

  return tw_tiling_fit (&(TwTensorGrid) { 1, 1, 1 }, count, tw_rect_inflate (tw_widget_get_area (self->images), -2), 2,
                        0, 200);
}

static void
draw_batch (GtkDrawingArea *area, cairo_t *cr, int width, int height, gpointer data)
{
  const TwBatchPane *const self = data;
  const TwSnapshot *const snapshot = get_batch_snapshot (self);
  const TwPainter painter = tw_painter_from_cairo (cr);

  if (snapshot == NULL)
    return;

  const TwTiling tiling = get_tiling (self, snapshot);
  const TwTensor *const outputs = get_class_outputs (snapshot);
  const int64_t first = get_sample (self) / PAGE_SAMPLE_COUNT * PAGE_SAMPLE_COUNT;
  for (int64_t i = 0; i < tiling.count; i++)
    {
      tw_paint_batch_image (&painter, tw_snapshot_get_value (snapshot, snapshot->training.task->input), first + i,
                            tw_tiling_get_tile_rect (&tiling, i));
      if (outputs != NULL
          && tw_prediction_find_class (&snapshot->training.task->lowering->signature, outputs, first + i)
                 != tw_tensor_get_integer (snapshot->training.labels, first + i))
        tw_paint_outline (&painter, tw_rect_inflate (tw_tiling_get_tile_rect (&tiling, i), -0.5), 0,
                          painter.theme->error, 2);
    }
  tw_paint_outline (&painter, tw_rect_inflate (tw_tiling_get_tile_rect (&tiling, get_sample (self) - first), 0.5), 1,
                    painter.theme->accent, 3);
}

static void
on_pressed (TwBatchPane *self, int n_press, double x, double y)
{
  const TwSnapshot *const snapshot = get_batch_snapshot (self);
  const TwTiling tiling = snapshot != NULL ? get_tiling (self, snapshot) : (TwTiling) {};

  for (int64_t i = 0; i < tiling.count; i++)
    if (tw_rect_contains (tw_rect_inflate (tw_tiling_get_tile_rect (&tiling, i), 1), (TwPoint) { x, y }))
      tw_view_state_set_batch_sample (tw_workspace_get_view_state (self->workspace),
                                      get_sample (self) / PAGE_SAMPLE_COUNT * PAGE_SAMPLE_COUNT + i);
}

static void
move_in_batch (gpointer data, TwGridPosition delta)
{
  TwBatchPane *const self = data;
  const TwSnapshot *const snapshot = get_batch_snapshot (self);

  if (snapshot == NULL)
    return;

  const int64_t sample = get_sample (self) + delta.column + delta.row * get_tiling (self, snapshot).columns
                         + delta.plane * PAGE_SAMPLE_COUNT;
  tw_view_state_set_batch_sample (tw_workspace_get_view_state (self->workspace),
                                  CLAMP (sample, 0, snapshot->training.labels->size - 1));
}

static const TwCursorKeys cursor_keys = { move_in_batch };

/* The probability of the true class minus the highest of the others. */
static double
compute_margin (const TwSignature *signature, const TwTensor *outputs, int64_t row, int64_t label)
{
  g_autofree double *probabilities = g_new (double, signature->class_count);
  double max_other_output = 0;

  tw_prediction_compute_probabilities (signature, outputs, row, probabilities);
  for (int64_t i = 0; i < signature->class_count; i++)
    if (i != label)
      max_other_output = MAX (max_other_output, probabilities[i]);
  return probabilities[label] - max_other_output;
}

static void
on_hardest_clicked (TwBatchPane *self)
{
  const TwSnapshot *const snapshot = get_batch_snapshot (self);
  const TwTensor *const outputs = get_class_outputs (snapshot);
  const TwTensor *const labels = snapshot->training.labels;
  const TwSignature *const signature = &snapshot->training.task->lowering->signature;
  int64_t hardest = 0;

  for (int64_t i = 1; i < labels->size; i++)
    if (compute_margin (signature, outputs, i, tw_tensor_get_integer (labels, i))
        < compute_margin (signature, outputs, hardest, tw_tensor_get_integer (labels, hardest)))
      hardest = i;
  tw_view_state_set_batch_sample (tw_workspace_get_view_state (self->workspace), hardest);
}

static void
show_batch (TwBatchPane *self, const TwSnapshot *snapshot)
{
  const TwTensor *const labels = snapshot->training.labels;
  g_autofree char *caption = g_strdup_printf (
      _ ("Sample %s of %s · label %s"), tw_format_count (get_sample (self) + 1).text,
      tw_format_count (labels->size).text,
      snapshot->training.task->dataset->class_names[tw_tensor_get_integer (labels, get_sample (self))]);

  gtk_label_set_text (self->caption, caption);
  gtk_widget_queue_draw (self->images);
}

static void
on_changed (GtkWidget *widget, TwChange change)
{
  TwBatchPane *const self = TW_BATCH_PANE (widget);
  const TwSnapshot *const snapshot =
      tw_training_proxy_get_replay_snapshot (tw_workspace_get_training_proxy (self->workspace));

  if (!(change & TW_CHANGE_TRAINING))
    return;
  gtk_widget_set_visible (widget, snapshot != NULL);
  if (snapshot == NULL)
    return;

  const TwTensor *const loss = tw_snapshot_get_value (snapshot, snapshot->training.task->loss);
  g_autofree char *title = g_strdup_printf (_ ("Training Step %s"), tw_format_count (snapshot->training.step + 1).text);
  g_autofree char *loss_text =
      g_strdup_printf (_ ("Loss: %s"), loss != NULL ? tw_format_number (tw_tensor_get_real (loss, 0), 4).text : "…");
  gtk_label_set_text (self->title, title);
  gtk_label_set_text (self->loss, loss_text);
  gtk_widget_set_visible (self->samples, snapshot->training.task->kind != TW_TASK_FIXED_FEEDS);
  gtk_widget_set_sensitive (self->hardest_button,
                            get_batch_snapshot (self) != NULL && get_class_outputs (snapshot) != NULL);
  if (get_batch_snapshot (self) != NULL)
    show_batch (self, snapshot);
}

static void
tw_batch_pane_class_init (TwBatchPaneClass *klass)
{
  GtkWidgetClass *const widget_class = GTK_WIDGET_CLASS (klass);

  gtk_widget_class_set_template_from_resource (widget_class, TW_UI_RESOURCE ("training/batch-pane.ui"));
  gtk_widget_class_bind_template_child (widget_class, TwBatchPane, title);
  gtk_widget_class_bind_template_child (widget_class, TwBatchPane, loss);
  gtk_widget_class_bind_template_child (widget_class, TwBatchPane, caption);
  gtk_widget_class_bind_template_child (widget_class, TwBatchPane, samples);
  gtk_widget_class_bind_template_child (widget_class, TwBatchPane, images);
  gtk_widget_class_bind_template_child (widget_class, TwBatchPane, hardest_button);
  gtk_widget_class_bind_template_callback (widget_class, on_pressed);
  gtk_widget_class_bind_template_callback (widget_class, on_hardest_clicked);
  tw_widget_class_install_workspace_property (widget_class, G_STRUCT_OFFSET (TwBatchPane, workspace), on_changed);
}

static void
tw_batch_pane_init (TwBatchPane *self)
{
  gtk_widget_init_template (GTK_WIDGET (self));
  gtk_drawing_area_set_draw_func (GTK_DRAWING_AREA (self->images), draw_batch, self, NULL);
  tw_widget_subscribe_to_theme (self->images);
  tw_widget_add_cursor_keys (GTK_WIDGET (self->images), &cursor_keys, self);
}
