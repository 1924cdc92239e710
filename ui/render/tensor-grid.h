/* Views any tensor as a stack of 2-D planes: the feature maps of an image, the kernels of a filter, a matrix, or a
 * long vector wrapped into rows. All element drawing and hit testing uses this view. */
#pragma once

#include "ui/render/color-scale.h"

typedef enum
{
  TW_LAYOUT_SAMPLES, /* rank 4 is a batch of images, of which one is shown */
  TW_LAYOUT_ROWS,    /* a matrix is a batch of vectors, of which one is shown */
  TW_LAYOUT_FILTERS, /* rank 4 is height, width, inputs and outputs */
} TwTensorGridLayout;

typedef struct
{
  int64_t count, rows, columns;
  int64_t first, end; /* of the row-major indices that are shown */
  int64_t plane_stride, row_stride, column_stride;
} TwTensorGrid;

typedef struct
{
  int64_t plane, row, column;
} TwGridPosition;

/* shape must be known, except for the batch axis. sample is ignored without a batch axis. */
TwTensorGrid tw_tensor_grid_from_shape (const TwShape *shape, TwTensorGridLayout layout, int64_t sample);

/* Returns the row-major index of the element at position, or -1 for the unused cells at the end of a wrapped vector. */
int64_t tw_tensor_grid_get_index (const TwTensorGrid *grid, TwGridPosition position);
/* Returns false if index is outside the range shown. */
bool tw_tensor_grid_find_position (const TwTensorGrid *grid, int64_t index, TwGridPosition *position);

/* Equal tiles in rows and columns, one for each plane. */
typedef struct
{
  int64_t count;
  int64_t columns;
  TwRect first_tile;
  TwPoint step;

  /* With groups, planes are assigned to them round-robin, and the fields above describe the first group. */
  int64_t n_groups, group_columns;
  TwPoint group_step;
} TwTiling;

/* Returns the largest tiles that fit into area, centered, each with caption_height above it. The cell size is
 * limited to max_cell_size. */
TwTiling tw_tiling_fit (const TwTensorGrid *grid, int64_t count, TwRect area, double gap, double caption_height,
                        double max_cell_size);
/* The same for all planes, in n_groups groups with one caption each. The plane count must be a multiple of n_groups. */
TwTiling tw_tiling_fit_groups (const TwTensorGrid *grid, int64_t n_groups, TwRect area, double caption_height,
                               double max_cell_size);
TwRect tw_tiling_get_group_rect (const TwTiling *tiling, int64_t group);
TwRect tw_tiling_get_tile_rect (const TwTiling *tiling, int64_t plane);
TwRect tw_tiling_get_bounds (const TwTiling *tiling);
TwRect tw_tiling_get_element_rect (const TwTiling *tiling, const TwTensorGrid *grid, TwGridPosition position);
bool tw_tiling_pick (const TwTiling *tiling, const TwTensorGrid *grid, TwPoint point, TwGridPosition *position);
