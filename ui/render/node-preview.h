/* Node previews: how a diagram node shows its value, and the resulting node size. */
#pragma once

#include "ui/render/diagram.h"

constexpr int TW_DIAGRAM_NODE_WIDTH = 88;
constexpr int TW_DIAGRAM_NODE_HEADER_HEIGHT = 44;
constexpr int TW_DIAGRAM_NODE_FOOTER_HEIGHT = 26;
constexpr int TW_DIAGRAM_NODE_PADDING = 8;
constexpr int TW_PORT_ROW_HEIGHT = 17;
constexpr int TW_MAX_BARS = 10;
constexpr int TW_NOTE_WIDTH = 200;
constexpr int TW_NOTE_TEXT_SIZE = 13;
constexpr int TW_NOTE_LINES = 40;

/* For a new diagram: sets each node's colormap, scale group, preview kind and size. */
void tw_diagram_init_previews (TwDiagram *diagram);
/* Returns the colormap for the tensor that the node currently shows. */
TwColormap tw_diagram_node_select_colormap (const TwDiagram *diagram, const TwDiagramNode *diagram_node);
/* Call this after the node's shape has changed. */
void tw_diagram_node_update_preview (const TwDiagram *diagram, TwDiagramNode *diagram_node);

/* Whether the ports are drawn in labeled rows below the header. */
bool tw_diagram_node_has_port_labels (const TwDiagramNode *diagram_node);

/* Whether the node has a value whose elements are laid out by its grid and tiling. */
bool tw_diagram_node_shows_elements (const TwDiagramNode *diagram_node);

/* Returns the tiling in diagram coordinates. */
TwTiling tw_diagram_node_get_tiling (const TwDiagramNode *diagram_node);
TwTensorGridLayout tw_diagram_node_get_layout (const TwDiagramNode *diagram_node);

/* Returns text such as "28×28×6", without the batch axis. The dtype is included unless it is float32 and the shape
 * is informative. Free with g_free(). */
char *tw_diagram_node_describe_shape (const TwDiagramNode *diagram_node);

/* Returns the text of a note, or placeholder text if it is empty. */
const char *tw_diagram_node_get_note (const TwDiagram *diagram, const TwDiagramNode *diagram_node);

/* node-preview-paint.c */
void tw_paint_node_preview (const TwPainter *painter, const TwDiagram *diagram, const TwDiagramNode *diagram_node);
