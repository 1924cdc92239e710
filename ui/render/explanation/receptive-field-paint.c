/* Outlines a receptive field on a diagram node. */
#include "ui/render/explanation/receptive-field-paint.h"

#include "ui/render/node-preview.h"

static void
paint_highlight (const TwPainter *painter, TwRect rect)
{
  const double pixel = 1 / tw_painter_get_zoom (painter);

  if (rect.width < 4 * pixel)
    rect = tw_rect_inflate (rect, 1.5 * pixel); /* enlarged to remain visible */
  tw_paint_outline (painter, rect, 0, painter->theme->node, 2.5 * pixel);
  tw_paint_outline (painter, rect, 0, painter->theme->pin, 1.5 * pixel);
}

static TwGridPosition
find_corner (const TwIndexBox *region, const TwTensorGrid *grid, const int64_t *corner, bool is_last)
{
  const int64_t index = tw_shape_ravel (&region->shape, corner);
  TwGridPosition position = {};

  tw_tensor_grid_find_position (grid, is_last ? MIN (index, grid->end - 1) : MAX (index, grid->first), &position);
  return position;
}

void
tw_paint_receptive_field (const TwPainter *painter, const TwDiagramNode *diagram_node, const TwReceptiveField *field)
{
  const TwIndexBox *const region = tw_receptive_field_get (field, diagram_node->output);
  const TwTensorGrid *const grid = &diagram_node->grid;

  if (region == NULL || !tw_diagram_node_shows_elements (diagram_node)
      || !tw_shape_equal (&region->shape, &diagram_node->heatmap->tensor->shape)
      || tw_shape_ravel (&region->shape, region->last) < grid->first
      || tw_shape_ravel (&region->shape, region->first) >= grid->end)
    return;

  const TwTiling tiling = tw_diagram_node_get_tiling (diagram_node);
  TwGridPosition from = find_corner (region, grid, region->first, false);
  TwGridPosition to = find_corner (region, grid, region->last, true);

  /* A range of a vector that wraps across rows is outlined at full width. */
  if (grid->count == 1 && from.row < to.row && grid->rows * grid->columns < 2 * tw_shape_dim (&region->shape, -1))
    {
      from.column = 0;
      to.column = grid->columns - 1;
    }
  for (int64_t plane = 0; plane < tiling.count; plane++)
    if (diagram_node->preview == TW_PREVIEW_IMAGE
        || tw_index_box_contains (region,
                                  tw_tensor_grid_get_index (grid, (TwGridPosition) { plane, from.row, from.column }))
        || grid->count == 1)
      paint_highlight (
          painter,
          tw_rect_union (tw_tiling_get_element_rect (&tiling, grid, (TwGridPosition) { plane, from.row, from.column }),
                         tw_tiling_get_element_rect (&tiling, grid, (TwGridPosition) { plane, to.row, to.column })));
}
