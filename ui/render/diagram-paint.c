/* Draws a diagram's edges and legends, and dispatches the drawing of its nodes. */
#include "ui/render/diagram-paint.h"

#include "ui/render/node-preview.h"

#include <math.h>

constexpr int LEGEND_OFFSET = 12;
constexpr int NODE_MARGIN = 24; /* for ports, shadows and the label above */

static void
append_curve_path (cairo_t *cr, const TwBezier *curve)
{
  const TwPoint *const p = curve->points;

  cairo_move_to (cr, p[0].x, p[0].y);
  cairo_curve_to (cr, p[1].x, p[1].y, p[2].x, p[2].y, p[3].x, p[3].y);
}

void
tw_paint_curve (const TwPainter *painter, const TwBezier *curve, TwColor color, bool is_control)
{
  cairo_save (painter->cr);
  append_curve_path (painter->cr, curve);
  tw_paint_set_color (painter, color, 1);
  cairo_set_line_width (painter->cr, MAX (2, 1 / tw_painter_get_zoom (painter)));
  if (is_control)
    cairo_set_dash (painter->cr, (const double[]) { 5, 4 }, 2, 0);
  cairo_stroke (painter->cr);
  cairo_restore (painter->cr);
}

/* Draws an arrow at the midpoint of the edge, pointing toward its source. */
static void
paint_gradient_arrow (const TwPainter *painter, const TwBezier *curve)
{
  const TwPoint midpoint = tw_bezier_evaluate (curve, 0.5);
  const TwPoint previous_point = tw_bezier_evaluate (curve, 0.4);

  cairo_save (painter->cr);
  cairo_translate (painter->cr, midpoint.x, midpoint.y);
  cairo_rotate (painter->cr, atan2 (previous_point.y - midpoint.y, previous_point.x - midpoint.x));
  cairo_move_to (painter->cr, 5, 0);
  cairo_line_to (painter->cr, -4, 6);
  cairo_line_to (painter->cr, -4, -6);
  tw_paint_set_color (painter, painter->theme->phases[TW_PHASE_BACKWARD], 1);
  cairo_fill (painter->cr);
  cairo_restore (painter->cr);
}

bool
tw_diagram_edge_carries_gradient (const TwDiagramEdge *edge)
{
  return edge->from->has_gradient && edge->to_port != TW_CONTROL_PORT && edge->to->output.index != TW_EFFECT
         && edge->to->state != TW_DIAGRAM_NODE_PRUNED && edge->to->pending_step_counts[TW_PHASE_BACKWARD] == 0;
}

static void
paint_edges (const TwPainter *painter, const TwDiagram *diagram, const TwDiagramHighlights *highlights, TwRect visible)
{
  const TwTheme *const theme = painter->theme;

  for (guint i = 0; i < diagram->edges->len; i++)
    {
      const TwDiagramEdge *const edge = &g_array_index (diagram->edges, TwDiagramEdge, i);
      const TwBezier curve = tw_diagram_edge_get_curve (edge);
      TwColor color = edge->from->state == TW_DIAGRAM_NODE_DONE ? theme->accent : theme->edge;

      if (edge == highlights->hidden_edge || !tw_rect_intersects (tw_bezier_get_bounds (&curve), visible))
        continue;
      if (edge->to->state == TW_DIAGRAM_NODE_PRUNED)
        color = tw_color_mix (theme->edge, theme->canvas, 0.4);
      if (tw_diagram_edge_carries_gradient (edge))
        {
          color = theme->phases[TW_PHASE_BACKWARD];
          paint_gradient_arrow (painter, &curve);
        }
      tw_paint_curve (painter, &curve, edge == highlights->highlighted_edge ? theme->pin : color,
                      edge->to_port == TW_CONTROL_PORT);
    }
}

static bool
is_adjacent (const TwDiagramNode *diagram_node, const TwDiagramNode *next)
{
  const double gap = next->box.x - (diagram_node->box.x + diagram_node->box.width);

  return next->preview == TW_PREVIEW_FEATURE_MAPS && next->colormap == diagram_node->colormap && gap > 0
         && gap < TW_DIAGRAM_NODE_WIDTH && fabs (next->box.y - diagram_node->box.y) < TW_DIAGRAM_NODE_HEADER_HEIGHT;
}

/* Adjacent nodes that share a color scale share one legend. */
static void
paint_legends (const TwPainter *painter, const TwDiagram *diagram, const TwDiagramNode *scale_group_head,
               TwRect visible)
{
  for (const TwDiagramNode *diagram_node = scale_group_head; diagram_node != NULL;
       diagram_node = diagram_node->scale_group_next)
    {
      TwRect node_bounds = diagram_node->box;
      bool has_values = diagram_node->heatmap != NULL;

      if (diagram_node->preview != TW_PREVIEW_FEATURE_MAPS)
        continue;
      for (; diagram_node->scale_group_next != NULL && is_adjacent (diagram_node, diagram_node->scale_group_next);
           diagram_node = diagram_node->scale_group_next)
        {
          node_bounds = tw_rect_union (node_bounds, diagram_node->scale_group_next->box);
          has_values |= diagram_node->scale_group_next->heatmap != NULL;
        }

      const TwRect rect = { node_bounds.x, node_bounds.y + node_bounds.height + LEGEND_OFFSET, node_bounds.width,
                            TW_LEGEND_HEIGHT };
      if (tw_rect_intersects (rect, visible))
        {
          const TwColorScale scale = tw_diagram_get_scale (diagram, diagram_node);

          tw_paint_legend (painter, rect, &scale, has_values && diagram->scale_mode != TW_COLOR_SCALE_CHANNEL);
        }
    }
}

void
tw_paint_diagram (const TwPainter *painter, const TwDiagram *diagram, const TwDiagramHighlights *highlights)
{
  const TwRect visible = tw_rect_inflate (tw_painter_get_visible_rect (painter), NODE_MARGIN);

  for (guint i = 0; i < diagram->nodes->len && tw_painter_get_zoom (painter) >= TW_MIN_TEXT_ZOOM; i++)
    if (tw_diagram_get_node (diagram, i)->scale_group_head == tw_diagram_get_node (diagram, i))
      paint_legends (painter, diagram, tw_diagram_get_node (diagram, i), visible);
  paint_edges (painter, diagram, highlights, visible);
  for (guint i = 0; i < diagram->nodes->len; i++)
    if (tw_rect_intersects (tw_diagram_get_node (diagram, i)->box, visible))
      tw_paint_node (painter, diagram, tw_diagram_get_node (diagram, i), highlights);
}

void
tw_paint_element_highlight (const TwPainter *painter, const TwTiling *tiling, const TwTensorGrid *grid, int64_t index,
                            bool is_pinned)
{
  const double pixel = 1 / tw_painter_get_zoom (painter);
  const TwColor color = is_pinned ? painter->theme->pin : painter->theme->text;
  TwGridPosition position;

  if (!tw_tensor_grid_find_position (grid, index, &position) || position.plane >= tiling->count)
    return;

  const TwRect rect = tw_tiling_get_element_rect (tiling, grid, position);
  if (is_pinned && rect.width < 6 * pixel && tiling->count > 1)
    tw_paint_outline (painter, tw_rect_inflate (tw_tiling_get_tile_rect (tiling, position.plane), pixel), 0, color,
                      2 * pixel);
  tw_paint_outline (painter, tw_rect_inflate (rect, pixel), 0, painter->theme->node, (is_pinned ? 3.5 : 2.5) * pixel);
  tw_paint_outline (painter, tw_rect_inflate (rect, pixel), 0, color, (is_pinned ? 2 : 1.25) * pixel);
}
