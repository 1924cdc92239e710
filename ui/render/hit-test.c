/* Hit testing for a diagram's nodes, ports, edges and tensor elements. */
#include "ui/render/diagram-layout.h"
#include "ui/render/node-preview.h"

#include <math.h>

constexpr double CURVE_STEP = 4.0;

TwDiagramNode *
tw_diagram_pick_node (const TwDiagram *diagram, TwPoint point)
{
  for (guint i = diagram->nodes->len; i-- > 0;)
    if (tw_rect_contains (tw_diagram_get_node (diagram, i)->box, point))
      return tw_diagram_get_node (diagram, i);
  return NULL;
}

static void
update_nearest_port (TwDiagramNode *diagram_node, bool is_input, TwPoint point, double *tolerance, TwPortHit *nearest)
{
  const int port_count = (int) (is_input ? diagram_node->inputs : diagram_node->outputs)->len;

  for (int port = diagram_node->kind == TW_DIAGRAM_NODE_ITEM ? TW_CONTROL_PORT : 0; port < port_count; port++)
    {
      const TwPoint position = tw_diagram_node_get_port_position (diagram_node, is_input, port);
      const double distance = hypot (position.x - point.x, position.y - point.y);

      if (distance <= *tolerance)
        {
          *tolerance = distance;
          *nearest = (TwPortHit) { diagram_node, is_input, port };
        }
    }
}

TwPortHit
tw_diagram_pick_port (const TwDiagram *diagram, TwPoint point, double tolerance, TwPortDirections directions)
{
  TwPortHit nearest = {};

  for (guint i = 0; i < diagram->nodes->len; i++)
    {
      TwDiagramNode *const diagram_node = tw_diagram_get_node (diagram, i);

      if (diagram_node->preview == TW_PREVIEW_NOTE
          || !tw_rect_contains (tw_rect_inflate (diagram_node->box, tolerance), point))
        continue;
      if (directions & TW_PORT_DIRECTION_INPUT)
        update_nearest_port (diagram_node, true, point, &tolerance, &nearest);
      if (directions & TW_PORT_DIRECTION_OUTPUT)
        update_nearest_port (diagram_node, false, point, &tolerance, &nearest);
    }
  return nearest;
}

const TwDiagramEdge *
tw_diagram_pick_edge (const TwDiagram *diagram, TwRect area, const TwDiagramNode *excluded_node)
{
  const TwPoint center = tw_rect_get_center (area);
  const TwDiagramEdge *nearest = NULL;
  double best_distance = INFINITY;

  for (guint i = 0; i < diagram->edges->len; i++)
    {
      const TwDiagramEdge *const edge = &g_array_index (diagram->edges, TwDiagramEdge, i);
      const TwBezier curve = tw_diagram_edge_get_curve (edge);
      const TwRect bounds = tw_bezier_get_bounds (&curve);
      const int step_count = (int) MIN ((bounds.width + bounds.height) / CURVE_STEP, 1000) + 1;

      if (edge->from == excluded_node || edge->to == excluded_node || !tw_rect_intersects (bounds, area))
        continue;
      for (int step = 0; step <= step_count; step++)
        {
          const TwPoint point = tw_bezier_evaluate (&curve, (double) step / step_count);
          const double distance = hypot (point.x - center.x, point.y - center.y);

          if (tw_rect_contains (area, point) && distance < best_distance)
            {
              best_distance = distance;
              nearest = edge;
            }
        }
    }
  return nearest;
}

int64_t
tw_diagram_node_pick_element (const TwDiagramNode *diagram_node, TwPoint point)
{
  const TwTiling tiling = tw_diagram_node_get_tiling (diagram_node);
  TwGridPosition position;

  if (!tw_diagram_node_shows_elements (diagram_node)
      || !tw_tiling_pick (&tiling, &diagram_node->grid, point, &position))
    return -1;
  return tw_tensor_grid_get_index (&diagram_node->grid, position);
}
