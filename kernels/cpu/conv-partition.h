/* Partitions direct convolution into cache-sized tiles.
 *
 * The batch is divided into slices. A slice is one image, vectorized over output channels. If that would leave lanes
 * unused, a slice is eight interleaved images instead (see batch-interleave.h). A slice is divided into tiles of a
 * few rows. With a fused pool, these are rows of the pool's output. */
#pragma once

#include "kernels/window-geometry.h"

typedef struct
{
  const TwWindowGeometry *window;
  const TwWindowGeometry *pool;         /* or NULL */
  const TwWindowGeometry *final_window; /* pool if it is set, otherwise window */
  int64_t lanes;                        /* images per slice: 1 or 8 */
  int64_t slice_count;
  int64_t tiles_per_slice;
  int64_t tile_rows; /* the maximum output rows per tile */
  int64_t conv_rows; /* the convolution output rows that those require */
  bool use_avx512;   /* for the dense GEMMs */
} TwConvPartition;

/* Whether interleaving eight images uses the vector lanes better than one image does. */
bool tw_conv_partition_should_interleave (const TwWindowGeometry *window, int threads);

/* Whether the single-image GEMMs should use AVX-512. */
bool tw_conv_partition_should_use_avx512 (const TwWindowGeometry *window);

TwConvPartition tw_conv_partition_new (const TwWindowGeometry *window, const TwWindowGeometry *pool, bool interleave);

/* A partition with one tile per image. */
TwConvPartition tw_conv_partition_new_single_tile (const TwWindowGeometry *window);

/* The approximate cycle count of one GEMM over a tile. */
int64_t tw_conv_partition_estimate_cost (const TwConvPartition *partition);

/* A range of output rows in the images of one slice. */
typedef struct
{
  int64_t first_row;
  int64_t row_count;
  int64_t offset;        /* of the first element in the tensor */
  int64_t packed_offset; /* the same, in a tensor stored slice by slice in the slice layout */
  int64_t count;         /* elements per image */
  int64_t stride;        /* in elements, between images */
  int64_t images;
  int64_t float_count; /* in the slice's layout */
} TwRowRange;

typedef struct
{
  int64_t image;          /* the first of the slice */
  TwRowRange conv_output; /* the rows before pooling */
  TwRowRange output;
} TwConvTile;

/* index counts tiles across the batch. The first tile is not always the largest. */
TwConvTile tw_conv_partition_get_tile (const TwConvPartition *partition, int64_t index);

/* The maximum float count of a tile's convolution or pool output. */
int64_t tw_conv_partition_get_max_floats (const TwConvPartition *partition);

/* The pool's geometry, with the tile's convolution output as its entire input. */
TwWindowGeometry tw_conv_partition_get_tile_pool (const TwConvPartition *partition, const TwConvTile *tile);

/* Returns row_range of tensor in the slice layout: in place if possible, otherwise copied to buffer. */
const float *tw_conv_partition_read (const TwConvPartition *partition, const TwRowRange *row_range, const float *tensor,
                                     float *buffer);
void tw_conv_partition_write (const TwConvPartition *partition, const TwRowRange *row_range, const float *values,
                              float *tensor);
