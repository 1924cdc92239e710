/* Helpers shared by the training widgets. */
#include "ui/widgets/pane-utils.h"

#include "ui/render/heatmap.h"

void
tw_pane_set_visible_child (GtkWidget *pane)
{
  gtk_stack_set_visible_child (GTK_STACK (gtk_widget_get_parent (pane)), pane);
}

void
tw_paint_batch_image (const TwPainter *painter, const TwTensor *batch, int64_t index, TwRect area)
{
  const TwTensorGrid grid =
      tw_tensor_grid_from_shape (&batch->shape, batch->shape.rank == 2 ? TW_LAYOUT_ROWS : TW_LAYOUT_SAMPLES, index);
  g_autoptr (TwHeatmap) heatmap = tw_heatmap_new (batch, &grid);

  tw_paint_image (painter, heatmap, tw_tiling_fit (&grid, 1, area, 0, 0, area.width).first_tile);
}

void
tw_paint_empty_state (const TwPainter *painter, GtkWidget *widget, const char *text)
{
  const TwRect area = tw_widget_get_area (widget);

  tw_paint_text (painter, text, area.width / 2, area.height / 2 - 16,
                 (TwTextStyle) { 14, painter->theme->dim_text, TW_ALIGN_CENTER, .width = area.width - 60, .lines = 4 });
}
