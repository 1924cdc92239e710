/* Exports drawings as PNG, SVG or PDF, selected by the file extension. */
#pragma once

#include "ui/render/diagram.h"

typedef void (*TwDrawFunc) (const TwPainter *painter, gconstpointer data);

/* Calls draw on a page of this size, with the light theme. */
[[nodiscard]] bool tw_export_drawing (const char *path, TwPoint size, TwDrawFunc draw, gconstpointer data,
                                      GError **error);

/* Exports the entire diagram on one page, below a heading. title and subtitle may be NULL. */
[[nodiscard]] bool tw_export_diagram (const char *path, const TwDiagram *diagram, const char *title,
                                      const char *subtitle, GError **error);

/* Exports all feature maps of a node that has a value, as a slide. image, which may be NULL, is the network's input. */
[[nodiscard]] bool tw_export_feature_map_grid (const char *path, const TwDiagram *diagram,
                                               const TwDiagramNode *diagram_node, const TwTensor *image,
                                               GError **error);

/* Returns a copy that shares no mutable state, so that another thread can export it. */
[[nodiscard]] TwDiagram *tw_diagram_copy (TwDiagram *diagram);
