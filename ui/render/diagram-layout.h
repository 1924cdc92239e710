/* Layout and hit testing of a diagram's nodes, ports and edges. */
#pragma once

#include "ui/render/diagram.h"

constexpr int TW_COLUMN_GAP = 20;
constexpr double TW_PORT_RADIUS = 4.5;

/* Positions each node as stored in the document, and lays out the others in columns from left to right. */
void tw_diagram_compute_layout (TwDiagram *diagram);

/* The bounds of one node, or of all nodes, including ports, legend and the label above. */
TwRect tw_diagram_node_get_bounds (const TwDiagramNode *diagram_node);
TwRect tw_diagram_get_bounds (const TwDiagram *diagram);

/* port may be TW_CONTROL_PORT. */
TwPoint tw_diagram_node_get_port_position (const TwDiagramNode *diagram_node, bool is_input, int port);

/* The four control points of an edge's cubic Bézier curve. */
typedef struct
{
  TwPoint points[4];
} TwBezier;

TwBezier tw_bezier_from_endpoints (TwPoint from, TwPoint to);
TwBezier tw_diagram_edge_get_curve (const TwDiagramEdge *edge);
TwRect tw_bezier_get_bounds (const TwBezier *curve);
TwPoint tw_bezier_evaluate (const TwBezier *curve, double t);

typedef struct
{
  TwDiagramNode *node; /* NULL for no port */
  bool is_input;
  int port;
} TwPortHit;

typedef enum
{
  TW_PORT_DIRECTION_INPUT = 1 << 0,
  TW_PORT_DIRECTION_OUTPUT = 1 << 1,
} TwPortDirections;

/* Hit testing (hit-test.c). Each function returns the nearest or topmost match. */
TwDiagramNode *tw_diagram_pick_node (const TwDiagram *diagram, TwPoint point);
TwPortHit tw_diagram_pick_port (const TwDiagram *diagram, TwPoint point, double tolerance, TwPortDirections directions);
const TwDiagramEdge *tw_diagram_pick_edge (const TwDiagram *diagram, TwRect area, const TwDiagramNode *excluded_node);
/* Returns the row-major index of the element of the node's value at point, or -1. */
int64_t tw_diagram_node_pick_element (const TwDiagramNode *diagram_node, TwPoint point);
