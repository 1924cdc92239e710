/* Interleaves eight images: element i of image p is lane p of vector i. Per-channel kernels treat the result as one
 * image with eight times the channels. */
#pragma once

#include <stdint.h>

/* The same range of count elements in each of several images. */
typedef struct
{
  int64_t images; /* eight at most */
  int64_t stride; /* in elements, between images */
  int64_t count;
} TwInterleavedBatch;

/* Lanes without an image are zeroed. */
void tw_interleaved_batch_gather (TwInterleavedBatch batch, const float *images, float *vectors);
void tw_interleaved_batch_scatter (TwInterleavedBatch batch, const float *vectors, float *images);

/* to[j · to_stride + i] = from[i · from_stride + j], for a matrix of any size. */
void tw_interleaved_batch_transpose (const float *from, int64_t from_stride, float *to, int64_t to_stride, int64_t rows,
                                     int64_t columns);
