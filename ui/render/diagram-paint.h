/* Draws a diagram's edges, nodes and legends, with viewport culling and a zoom-dependent level of detail. */
#pragma once

#include "engine/explain/receptive-field.h"
#include "ui/render/diagram-layout.h"

/* Hover and selection highlights. A zero-initialized struct draws none. */
typedef struct
{
  GHashTable *selected; /* a set of paths */
  const TwDiagramNode *hovered;
  const TwDiagramEdge *highlighted_edge;
  const TwDiagramEdge *hidden_edge;
  bool shows_control_ports; /* on all nodes */
  TwElementRef pinned, hovered_element;
  const TwReceptiveField *receptive_field; /* outlined on the nodes */
} TwDiagramHighlights;

void tw_paint_diagram (const TwPainter *painter, const TwDiagram *diagram, const TwDiagramHighlights *highlights);

/* Whether the backward pass has propagated a gradient along edge. */
bool tw_diagram_edge_carries_gradient (const TwDiagramEdge *edge);

void tw_paint_curve (const TwPainter *painter, const TwBezier *curve, TwColor color, bool is_control);

/* Outlines the element at index, and also its plane if the element is too small to see. */
void tw_paint_element_highlight (const TwPainter *painter, const TwTiling *tiling, const TwTensorGrid *grid,
                                 int64_t index, bool is_pinned);

/* node-paint.c */
void tw_paint_node (const TwPainter *painter, const TwDiagram *diagram, const TwDiagramNode *diagram_node,
                    const TwDiagramHighlights *highlights);

/* node-debug-markers.c */
void tw_paint_node_debug_markers (const TwPainter *painter, const TwDiagram *diagram,
                                  const TwDiagramNode *diagram_node);

/* The zoom factors below which text and values are not drawn. */
constexpr double TW_MIN_TEXT_ZOOM = 0.4;
constexpr double TW_MIN_VALUE_ZOOM = 0.2;
