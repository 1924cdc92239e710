/* Reference kernels for resizing NHWC images, and the gradient. Pixel and output indices are as in
 * window-geometry.h. */
#pragma once

#include <stdint.h>

/* How the output grid aligns with the input. Each comment shows [0, 10] resized to width 4. */
typedef enum
{
  TW_ALIGN_ORIGINS, /* 0, 5, 10, 10: the first pixels coincide */
  TW_ALIGN_CORNERS, /* 0, 3.3, 6.7, 10: so do the last */
  TW_ALIGN_EDGES,   /* 0, 2.5, 7.5, 10: pixels are squares, and the outer edges coincide */
} TwResizeAlignment;

typedef struct
{
  int64_t batch;
  int64_t in_height;
  int64_t in_width;
  int64_t out_height;
  int64_t out_width;
  int64_t channels;
  TwResizeAlignment alignment;
  bool bilinear; /* or else the nearest pixel */
} TwResize;

/* The input pixels that one output position interpolates. Their weights are positive and sum to 1. */
typedef struct
{
  int count;
  int64_t pixels[4];
  double weights[4];
} TwInterpolationWeights;

TwInterpolationWeights tw_resize_get_weights (const TwResize *resize, int64_t output_index);

void tw_reference_resize (const TwResize *resize, const double *input, double *output);
void tw_reference_resize_gradient (const TwResize *resize, const double *d_output, double *d_input);
