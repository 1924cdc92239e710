/* Layered diagram layout.
 *
 * A node's column is the length of the longest path to it. A node without inputs, such as a kernel, then moves to
 * the column before its first consumer. Within a column the main path comes first, so that a chain stays horizontal
 * with branches below it. The cost is linear in the number of nodes and edges. */
#include "ui/render/diagram-layout.h"

#include "engine/document/name-scope.h"
#include "ui/render/node-preview.h"

#include <math.h>

constexpr int ROW_GAP = 22;
#define LEGEND_MARGIN (TW_LEGEND_HEIGHT + 12)
constexpr int TAG_MARGIN = 10;
constexpr int LABEL_MARGIN = 20;
constexpr int HEADER_PORT_Y = 23;
constexpr int SOURCE_NODE_OFFSET = 68;
/* Edges between different rows need a wider gap for their curve. Edges that only fork to enter a group do not. */
#define WIDE_COLUMN_GAP (2.5 * TW_COLUMN_GAP)

typedef struct
{
  TwDiagramNode *node;
  const TwDiagramNode *first_producer; /* the source of its first input edge */
  const TwDiagramNode *first_consumer; /* its earliest consumer */
  int index;
  int column;
  int height; /* the length of the longest path from it */
  bool is_positioned;
} LayoutNode;

static LayoutNode *
get_layout_node (GHashTable *layout_nodes, const TwDiagramNode *diagram_node)
{
  return g_hash_table_lookup (layout_nodes, diagram_node);
}

static void
assign_columns (const TwDiagram *diagram, GHashTable *layout_nodes)
{
  /* Edges are in topological order, except where groups interleave. A fixed number of iterations handles that, and
   * terminates on cycles. */
  for (int iteration = 0; iteration < 3; iteration++)
    for (guint i = 0; i < diagram->edges->len; i++)
      {
        const TwDiagramEdge *const forward = &g_array_index (diagram->edges, TwDiagramEdge, i);
        const TwDiagramEdge *const backward =
            &g_array_index (diagram->edges, TwDiagramEdge, diagram->edges->len - 1 - i);
        LayoutNode *const to = get_layout_node (layout_nodes, forward->to);
        LayoutNode *const from = get_layout_node (layout_nodes, backward->from);

        to->column = MAX (to->column, get_layout_node (layout_nodes, forward->from)->column + 1);
        to->first_producer = to->first_producer != NULL ? to->first_producer : forward->from;
        from->height = MAX (from->height, get_layout_node (layout_nodes, backward->to)->height + 1);
      }
  for (guint i = 0; i < diagram->edges->len; i++)
    {
      const TwDiagramEdge *const edge = &g_array_index (diagram->edges, TwDiagramEdge, i);
      LayoutNode *const from = get_layout_node (layout_nodes, edge->from);
      const int previous_column = get_layout_node (layout_nodes, edge->to)->column - 1;

      if (from->first_consumer == NULL
          || previous_column < get_layout_node (layout_nodes, from->first_consumer)->column - 1)
        {
          from->first_consumer = edge->to;
          from->column = from->first_producer == NULL ? previous_column : from->column;
        }
    }
}

/* Sorts by column; within a column, the main path comes first: nodes that have an input, by descending height. */
static int
compare_layout_nodes (gconstpointer a, gconstpointer b)
{
  const LayoutNode *const x = a;
  const LayoutNode *const y = b;
  const bool x_is_source =
      x->first_producer == NULL && x->node->kind != TW_DIAGRAM_NODE_EXTERNAL && x->node->preview != TW_PREVIEW_IMAGE;
  const bool y_is_source =
      y->first_producer == NULL && y->node->kind != TW_DIAGRAM_NODE_EXTERNAL && y->node->preview != TW_PREVIEW_IMAGE;

  if (x->column != y->column)
    return x->column - y->column;
  if (x_is_source != y_is_source)
    return x_is_source - y_is_source;
  return x->height != y->height ? y->height - x->height : x->index - y->index;
}

static double
get_bottom_margin (const TwDiagramNode *diagram_node)
{
  return diagram_node->preview == TW_PREVIEW_FEATURE_MAPS ? LEGEND_MARGIN : TAG_MARGIN;
}

static void
layout_columns (GArray *layout_nodes, double gap, TwPoint origin)
{
  double x = origin.x;
  double next_x = origin.x;
  double y = origin.y;
  int column = -1;

  for (guint i = 0; i < layout_nodes->len; i++)
    {
      const LayoutNode *const layout_node = &g_array_index (layout_nodes, LayoutNode, i);
      TwRect *const box = &layout_node->node->box;

      if (layout_node->is_positioned)
        continue;
      if (layout_node->column != column)
        {
          column = layout_node->column;
          x = next_x;
          y = origin.y;
        }
      box->x = x;
      box->y = y;
      y += box->height + get_bottom_margin (layout_node->node) + ROW_GAP;
      next_x = MAX (next_x, x + box->width + gap);
    }
}

static bool
load_position (const TwDiagram *diagram, TwDiagramNode *diagram_node)
{
  TwPosition position = {};

  /* The document treats an item with folded items under its name as a group. */
  if (diagram_node->kind != TW_DIAGRAM_NODE_EXTERNAL
      && g_hash_table_contains (diagram->document->groups, diagram_node->path)
      && (diagram_node->kind == TW_DIAGRAM_NODE_GROUP || tw_path_is_group (diagram->document, diagram_node->path)))
    position = *(const TwPosition *) g_hash_table_lookup (diagram->document->groups, diagram_node->path);
  else if (diagram_node->kind == TW_DIAGRAM_NODE_ITEM)
    position = tw_document_get_item (diagram->document, diagram_node->item->id)->position;
  diagram_node->box.x = position.x;
  diagram_node->box.y = position.y;
  return position.is_set;
}

/* If the user has positioned some nodes, external nodes go to their left, and all other nodes below them. */
static void
layout_around_positioned (GArray *layout_nodes, TwRect positioned_bounds, double gap)
{
  double y = positioned_bounds.y;

  for (guint i = 0; i < layout_nodes->len; i++)
    {
      LayoutNode *const layout_node = &g_array_index (layout_nodes, LayoutNode, i);

      if (layout_node->node->kind == TW_DIAGRAM_NODE_EXTERNAL)
        {
          layout_node->node->box.x = positioned_bounds.x - layout_node->node->box.width - gap;
          layout_node->node->box.y = y;
          y += layout_node->node->box.height + get_bottom_margin (layout_node->node) + ROW_GAP;
          layout_node->is_positioned = true;
        }
    }
  layout_columns (
      layout_nodes, gap,
      (TwPoint) { positioned_bounds.x, positioned_bounds.y + positioned_bounds.height + LEGEND_MARGIN + ROW_GAP });
}

/* Lays out the ops of a layer in one row, in execution order. Ops without inputs, such as the kernel, are offset
 * downward, so that the main path's edges pass above them. */
static void
layout_row (TwDiagram *diagram)
{
  double x = 0;

  for (int pass = 0; pass < 2; pass++)
    for (guint i = 0; i < diagram->nodes->len; i++)
      {
        TwDiagramNode *const diagram_node = tw_diagram_get_node (diagram, i);

        if ((diagram_node->kind == TW_DIAGRAM_NODE_EXTERNAL) != (pass == 0))
          continue;
        diagram_node->box.x = x;
        diagram_node->box.y = diagram_node->inputs->len == 0 && x > 0 ? SOURCE_NODE_OFFSET : 0;
        x += diagram_node->box.width + 2 * TW_COLUMN_GAP;
      }
}

static void
layout_by_depth (TwDiagram *diagram)
{
  g_autoptr (GArray) layout_nodes = g_array_sized_new (FALSE, FALSE, sizeof (LayoutNode), diagram->nodes->len);
  g_autoptr (GHashTable) by_node = g_hash_table_new (NULL, NULL);
  TwRect positioned_bounds = {};
  bool has_positioned_nodes = false;
  double gap = TW_COLUMN_GAP;

  g_array_set_size (layout_nodes, diagram->nodes->len);
  for (guint i = 0; i < diagram->nodes->len; i++)
    {
      LayoutNode *const layout_node = &g_array_index (layout_nodes, LayoutNode, i);
      TwDiagramNode *const diagram_node = tw_diagram_get_node (diagram, i);

      *layout_node =
          (LayoutNode) { diagram_node, .index = (int) i, .is_positioned = load_position (diagram, diagram_node) };
      g_hash_table_insert (by_node, diagram_node, layout_node);
      if (layout_node->is_positioned)
        positioned_bounds =
            has_positioned_nodes ? tw_rect_union (positioned_bounds, diagram_node->box) : diagram_node->box;
      has_positioned_nodes |= layout_node->is_positioned;
      if (diagram_node->inputs->len > 1 && diagram_node->kind != TW_DIAGRAM_NODE_GROUP)
        gap = WIDE_COLUMN_GAP;
    }
  assign_columns (diagram, by_node);
  for (guint i = 0; i < diagram->edges->len; i++)
    {
      TwDiagramEdge *const edge = &g_array_index (diagram->edges, TwDiagramEdge, i);

      edge->is_skip_connection =
          get_layout_node (by_node, edge->to)->column > get_layout_node (by_node, edge->from)->column + 1;
      if (edge->to->inputs->len > 1 && get_layout_node (by_node, edge->to)->first_producer != edge->from)
        gap = WIDE_COLUMN_GAP;
    }
  g_array_sort (layout_nodes, compare_layout_nodes);
  if (has_positioned_nodes)
    layout_around_positioned (layout_nodes, positioned_bounds, gap);
  else
    layout_columns (layout_nodes, gap, (TwPoint) { 0, 0 });
}

void
tw_diagram_compute_layout (TwDiagram *diagram)
{
  if (diagram->is_layer)
    layout_row (diagram);
  else
    layout_by_depth (diagram);
}

TwRect
tw_diagram_node_get_bounds (const TwDiagramNode *diagram_node)
{
  return (TwRect) { diagram_node->box.x - TW_PORT_RADIUS, diagram_node->box.y - LABEL_MARGIN,
                    diagram_node->box.width + 2 * TW_PORT_RADIUS,
                    diagram_node->box.height + LABEL_MARGIN + get_bottom_margin (diagram_node) };
}

TwRect
tw_diagram_get_bounds (const TwDiagram *diagram)
{
  TwRect bounds = { 0, 0, TW_DIAGRAM_NODE_WIDTH, TW_DIAGRAM_NODE_WIDTH };

  for (guint i = 0; i < diagram->nodes->len; i++)
    {
      const TwRect box = tw_diagram_node_get_bounds (tw_diagram_get_node (diagram, i));

      bounds = i == 0 ? box : tw_rect_union (bounds, box);
    }
  for (guint i = 0; i < diagram->edges->len; i++)
    {
      const TwBezier curve = tw_diagram_edge_get_curve (&g_array_index (diagram->edges, TwDiagramEdge, i));
      const TwPoint midpoint = tw_bezier_evaluate (&curve, 0.5);

      bounds = tw_rect_union (bounds, (TwRect) { midpoint.x, midpoint.y - 4, 0, 8 });
    }
  return bounds;
}

TwPoint
tw_diagram_node_get_port_position (const TwDiagramNode *diagram_node, bool is_input, int port)
{
  const TwRect box = diagram_node->box;
  double y = HEADER_PORT_Y + port * TW_PORT_ROW_HEIGHT;

  if (port == TW_CONTROL_PORT)
    y = box.height - TW_DIAGRAM_NODE_FOOTER_HEIGHT / 2.0;
  else if (tw_diagram_node_has_port_labels (diagram_node))
    y = TW_DIAGRAM_NODE_HEADER_HEIGHT + (port + 0.5) * TW_PORT_ROW_HEIGHT - 2;
  else
    y = MIN (y, box.height - TW_DIAGRAM_NODE_FOOTER_HEIGHT);
  return (TwPoint) { is_input ? box.x : box.x + box.width, box.y + y };
}

TwBezier
tw_bezier_from_endpoints (TwPoint from, TwPoint to)
{
  const double dx = to.x - from.x;
  const double control_offset = dx > 0 ? MAX (dx / 2, MIN (fabs (to.y - from.y) / 3, 30)) : 50 - dx / 8;

  return (TwBezier) { { from, { from.x + control_offset, from.y }, { to.x - control_offset, to.y }, to } };
}

TwBezier
tw_diagram_edge_get_curve (const TwDiagramEdge *edge)
{
  const TwPoint from = tw_diagram_node_get_port_position (edge->from, false, edge->from_port);
  const TwPoint to = tw_diagram_node_get_port_position (edge->to, true, edge->to_port);
  TwBezier curve = tw_bezier_from_endpoints (from, to);

  /* A skip connection within one row would be hidden by the nodes that it skips, so it arches above them. */
  if (edge->is_skip_connection && edge->to_port != TW_CONTROL_PORT && to.x - from.x > TW_DIAGRAM_NODE_WIDTH
      && fabs (edge->from->box.y - edge->to->box.y) < TW_DIAGRAM_NODE_HEADER_HEIGHT)
    {
      const double top = MIN (edge->from->box.y, edge->to->box.y) - 60 - MIN ((to.x - from.x) / 25, 40);

      curve.points[1] = (TwPoint) { from.x + TW_COLUMN_GAP, top };
      curve.points[2] = (TwPoint) { to.x - TW_COLUMN_GAP, top };
    }
  return curve;
}

TwRect
tw_bezier_get_bounds (const TwBezier *curve)
{
  return tw_rect_union (tw_rect_from_corners (curve->points[0], curve->points[1]),
                        tw_rect_from_corners (curve->points[2], curve->points[3]));
}

TwPoint
tw_bezier_evaluate (const TwBezier *curve, double t)
{
  const double u = 1 - t;
  const double weights[4] = { u * u * u, 3 * u * u * t, 3 * u * t * t, t * t * t };
  TwPoint point = { 0, 0 };

  for (int i = 0; i < 4; i++)
    point = (TwPoint) { point.x + weights[i] * curve->points[i].x, point.y + weights[i] * curve->points[i].y };
  return point;
}
