/* Parameters of frozen nodes in the form that other frameworks require. Functions with an error parameter fail if it
 * is already set, and preserve it. */
#pragma once

#include "engine/interop/frozen/frozen-graph.h"
#include "kernels/window-geometry.h"

/* Whether a Reshape preserves the batch axis and has a static per-sample shape. */
bool tw_reshape_preserves_batch (const TwNode *node);

/* Whether a ClipByValue's bounds are constant scalars with low ≤ high. */
bool tw_node_has_constant_bounds (const TwNode *node);

/* Returns the repeat count if a Gather only repeats each element along its axis, else 0. */
int64_t tw_gather_count_repeats (const TwNode *node);

/* Returns the scale factor of a resize along axis, or 0 if it is not an integer. */
int64_t tw_resize_get_factor (const TwNode *node, int axis);

#define TW_SPATIAL_AXES 0x6U
#define TW_CHANNEL_AXIS 0x8U

/* Gets the axes of a reduction, or of an op such as ConcatV2, as a bit mask of non-negative axis indices. */
[[nodiscard]] bool tw_node_get_axes (const TwNode *node, int input, int rank, unsigned int *axes, const char *target,
                                     GError **error);

/* Sliding-window parameters for a framework that supports only explicit padding. */
typedef struct
{
  TwWindowGeometry window;
  bool is_padding_known; /* before and after are known; SAME padding may need the input size */
  bool is_same;          /* equivalent to SAME padding */
} TwWindowParams;

/* Sets round_up only where it may affect the result. Fails unless the filter shape is static. */
[[nodiscard]] bool tw_node_get_window_params (const TwNode *node, TwWindowParams *params, const char *target,
                                              GError **error);

/* Returns the end padding, increased so that round_up is unnecessary, or TW_UNKNOWN if it depends on an unknown
 * input size. */
int64_t tw_window_params_get_end_padding (const TwWindowParams *window, const TwWindowAxis *axis);

/* Returns the number of trailing elements that no window covers: the output padding of a transposed convolution.
 * Negative if the last window extends past the padded input. */
static inline int64_t
tw_window_get_output_padding (const TwWindowAxis *axis)
{
  return axis->pad_before + axis->input + axis->pad_after
         - ((axis->output - 1) * axis->stride + tw_window_axis_get_extent (axis));
}

/* One subscript of x[1:3, 0, None]. */
typedef struct
{
  enum
  {
    TW_SLICE_RANGE,
    TW_SLICE_INDEX, /* selects the element at start and removes the axis */
    TW_SLICE_NEW_AXIS,
  } kind;
  bool has_start, has_end;
  int64_t start, end, step;
} TwSliceSpec;

/* Converts a Slice or StridedSlice to an array of TwSliceSpec that has an entry for each input axis. */
[[nodiscard]] GArray *tw_node_list_slices (const TwNode *node, const char *target, GError **error);

static inline bool
tw_slice_is_full_range (const TwSliceSpec *slice)
{
  return slice->kind == TW_SLICE_RANGE && !slice->has_start && !slice->has_end && slice->step == 1;
}
