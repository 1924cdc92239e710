/* A feature map grid: all planes of one tensor as tiles, each captioned with its index. */
#pragma once

#include "ui/render/diagram.h"

/* Returns the tiling that fills area. */
TwTiling tw_feature_map_grid_layout (const TwTensorGrid *grid, TwRect area, double caption_size);

/* heatmap is NULL for a value that has not been computed yet. */
void tw_paint_feature_map_grid (const TwPainter *painter, const TwDiagram *diagram, const TwDiagramNode *diagram_node,
                                TwHeatmap *heatmap, const TwTiling *tiling, double caption_size);

/* Draws caption above one tile, if the tiling has captions. */
void tw_paint_feature_map_caption (const TwPainter *painter, const TwTiling *tiling, int64_t plane, const char *caption,
                                   double size);

/* "6 maps of 28×28". Free with g_free(). */
char *tw_feature_map_grid_describe (const TwDiagramNode *diagram_node);
