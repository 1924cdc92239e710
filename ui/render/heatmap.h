/* Draws a tensor's planes as heatmaps of unsmoothed cells, with their values once the cells are large enough. */
#pragma once

#include "ui/render/tensor-grid.h"

/* A tensor prepared for drawing. It caches its statistics, and an image of each plane that has been drawn. */
typedef struct
{
  TwTensor *tensor;
  TwTensorGrid grid;

  /* private */
  TwStatistics statistics;
  bool has_statistics;
  double max_abs; /* computed lazily; 0 until then */
  GHashTable *cached_images;
  TwColorScale cached_scale;
  bool cached_per_plane;
  const TwTheme *cached_theme;
} TwHeatmap;

[[nodiscard]] TwHeatmap *tw_heatmap_new (const TwTensor *tensor, const TwTensorGrid *grid);
void tw_heatmap_free (TwHeatmap *heatmap);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwHeatmap, tw_heatmap_free)

/* Covers only the elements shown, which are one sample of a batch. */
const TwStatistics *tw_heatmap_get_statistics (TwHeatmap *heatmap);

/* Returns the largest absolute value that a color scale should cover. Among the many feature maps of a deep network,
 * a few outliers can make all other elements look blank, so those are clipped. */
double tw_heatmap_get_scale_limit (TwHeatmap *heatmap);

/* With per_plane, each plane gets a separate scale with the same colormap. Tiles outside the visible area are
 * skipped. */
void tw_paint_heatmap (const TwPainter *painter, TwHeatmap *heatmap, const TwTiling *tiling, const TwColorScale *scale,
                       bool per_plane);

/* Draws one or three planes as a grayscale or RGB image. */
void tw_paint_image (const TwPainter *painter, TwHeatmap *heatmap, TwRect rect);

/* Draws placeholder tiles for a value that has not been computed yet. */
void tw_paint_empty_tiles (const TwPainter *painter, const TwTiling *tiling);

/* Formats one element compactly, for a grid cell. Free with g_free(). */
char *tw_format_element (const TwTensor *tensor, int64_t index, int digits);

/* "conv1[0, 24, 11, 4]". Free with g_free(). */
char *tw_format_index (const char *name, const TwShape *shape, int64_t index);
