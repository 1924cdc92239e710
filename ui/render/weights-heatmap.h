/* A heatmap panel for a variable, or a tensor of its shape: the filters as images, with a title and a legend. */
#pragma once

#include "engine/graph/graph.h"
#include "ui/render/heatmap.h"

/* Zero-initialize before use. */
typedef struct
{
  TwHeatmap *heatmap; /* NULL while there is no value */
  int64_t n_units;    /* the number of dense units by which the planes are grouped, or 0 */
  TwTiling tiling;    /* the layout of the last paint */
} TwWeightsHeatmap;

void tw_weights_heatmap_clear (TwWeightsHeatmap *weights_heatmap);
/* value has the variable's shape, or is NULL. For a very large value, only the first filters or rows are shown. */
void tw_weights_heatmap_set_value (TwWeightsHeatmap *weights_heatmap, const TwNode *variable, const TwTensor *value);

/* Returns the smallest scale that contains the values. */
TwColorScale tw_weights_heatmap_get_scale (const TwWeightsHeatmap *weights_heatmap, TwColormap colormap);

/* Without a value, draws hint instead. */
void tw_paint_weights_heatmap (const TwPainter *painter, TwWeightsHeatmap *weights_heatmap, TwRect area,
                               const char *title, const TwColorScale *scale, const char *hint);
void tw_paint_weights_histogram (const TwPainter *painter, const TwWeightsHeatmap *weights_heatmap, TwRect area,
                                 const TwColorScale *scale);

/* Returns the row-major index of the element at point, or -1. */
int64_t tw_weights_heatmap_pick (const TwWeightsHeatmap *weights_heatmap, TwPoint point);
/* Returns the index of the element at offset from index, clamped to the grid. If index is not shown, returns the
 * first element. */
int64_t tw_weights_heatmap_offset_index (const TwWeightsHeatmap *weights_heatmap, int64_t index, TwGridPosition offset);
