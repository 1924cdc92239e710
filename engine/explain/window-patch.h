/* The two-dimensional view of a sliding-window trace: which elements of a feature map are under the window.
 *
 * A convolution multiplies a patch of the input by a patch of the kernel, once for each input channel. A kernel's
 * gradient multiplies a patch of the input by the output gradient, once for each sample. Each such pair is a slice. */
#pragma once

#include "engine/explain/value-trace.h"

/* Element k of the patch is at origin + k × step in the feature map, or in the padding if that is out of range. */
typedef struct
{
  int64_t origin, step, count;
  int64_t size;   /* of the feature map */
  int64_t stride; /* between adjacent elements of the feature map, in the tensor */
} TwPatchAxis;

typedef struct
{
  TwElementValue corner; /* the feature map's top left element */
  TwPatchAxis y, x;
} TwPatch;

/* No operand in the padding. */
TwElementValue tw_patch_get (const TwPatch *patch, int64_t row, int64_t column);
/* A patch that covers the entire feature map of patch. */
TwPatch tw_patch_expand_to_feature_map (const TwPatch *patch);

typedef struct
{
  TwPatch input, weights;
} TwPatchPair;

/* For a convolution or a kernel's gradient. */
int64_t tw_trace_count_slices (const TwValueTrace *trace);
TwPatchPair tw_trace_get_slice (const TwValueTrace *trace, int64_t slice);
double tw_patch_pair_sum (const TwPatchPair *slice);
/* The index of the slice whose sum has the largest magnitude. */
int64_t tw_trace_find_strongest_slice (const TwValueTrace *trace);
/* A convolution's slice, moved to another row and column of the output. Its sums form the partial feature map. */
TwPatchPair tw_trace_move_slice (const TwValueTrace *trace, const TwPatchPair *slice, int64_t row, int64_t column);

/* For a pool. */
TwPatch tw_trace_get_window (const TwValueTrace *trace);

/* For the gradient of a max pool: one forward window that contains the element, preferably one in which it is the
 * maximum. */
typedef struct
{
  TwPatch window;
  TwElementValue argmax_element;
  TwElementValue output_gradient;
} TwMaxPoolRouting;

/* Returns false if no window covers the element. */
bool tw_trace_get_max_pool_routing (const TwValueTrace *trace, TwMaxPoolRouting *routing);
