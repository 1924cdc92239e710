/* A copy of one tile's input with explicit zero padding. All windows then have the same layout:
 *
 *   element k of the window at output position i is at pixels + window_offsets[i] + tap_offsets[k]. */
#pragma once

#include "kernels/cpu/conv-partition.h"
#include "kernels/cpu/scratch.h"

typedef struct
{
  const TwConvPartition *partition;
  int64_t depth; /* floats per pixel, which may exceed the channel count */
  int64_t row_stride;
  float *pixels;
  float *row_buffer; /* temporary storage for one row */
  int32_t *window_offsets;
  int32_t *tap_offsets; /* in the order of the filter */

  /* A window as full vectors, which overrun the end of each of its rows. */
  int64_t n_vectors;
  int32_t *vector_offsets;
} TwPaddedInput;

/* Whether the window is at most max_size, leaves no gaps along axis, and never lies entirely in padding. */
bool tw_padded_input_supports_axis (const TwWindowAxis *axis, int64_t max_size);
bool tw_padded_input_supports (const TwWindowGeometry *window);

/* Allocates the arrays from scratch and, except in a size query, fills the tables. With align_pixels, each pixel
 * starts at a vector boundary. */
TwPaddedInput tw_padded_input_new (const TwConvPartition *partition, bool align_pixels, TwScratch *scratch);

/* The offset of the first channel of the tap at row and column, when a window's vectors are stored consecutively. */
int64_t tw_padded_input_get_tap_offset (const TwPaddedInput *padded, int64_t row, int64_t column);

void tw_padded_input_load (const TwPaddedInput *padded, const TwConvTile *tile, const float *input);

/* For the backward pass: clear pixels, accumulate gradients into them, then add them to d_input, which clobbers
 * them. */
void tw_padded_input_clear (const TwPaddedInput *padded);
void tw_padded_input_add_to (const TwPaddedInput *padded, const TwConvTile *tile, float *d_input);
