/* The structs that the host passes to kernels. This file is both C and OpenCL C, and in both an int has 32 bits. It is
 * prepended to the .cl files, which are compiled as one program. */
#ifndef TW_OPENCL_ARGUMENTS_H
#define TW_OPENCL_ARGUMENTS_H

#define TW_STRIDED_LAYOUT_MAX_RANK 8

/* The maximum work group size. A device with a lower limit uses a smaller power of two. */
#define TW_MAX_WORK_GROUP_SIZE 128

/* Maps a flat index to a tensor offset: the index is unraveled by sizes, and each coordinate is multiplied by its
 * stride. A zero stride broadcasts. */
typedef struct
{
  int rank;
  int sizes[TW_STRIDED_LAYOUT_MAX_RANK];
  int strides[TW_STRIDED_LAYOUT_MAX_RANK];
} TwStridedLayout;

/* As in kernels/window-geometry.h. */
typedef struct
{
  int input, size, stride, dilation, before, after, output;
} TwWindowAxisArgs;

typedef struct
{
  TwWindowAxisArgs y, x;
  int channels; /* of the input */
  int depth;    /* the channels of one group */
  int count_padding;
} TwWindowArgs;

#endif
