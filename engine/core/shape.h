/* Shape arithmetic. The rank and any dimension may be unknown. */
#pragma once

#include "tensorwalk/values.h"

/* Returned by value for use as a format argument: tw_shape_format (&shape).text */
typedef struct
{
  char text[TW_MAX_RANK * 22 + 8];
} TwShapeText;

/* TensorFlow's notation: "(?, 28, 28, 1)", "(2,)", "()" or "<unknown>". */
TwShapeText tw_shape_format (const TwShape *shape);
/* The notation of node labels, starting at first_axis: "28×28×1". Empty for a scalar. */
TwShapeText tw_shape_format_label (const TwShape *shape, int first_axis);

/* The given rank, with every size unknown. */
TwShape tw_shape_from_rank (int rank);

bool tw_shape_is_known (const TwShape *shape);
bool tw_shape_equal (const TwShape *a, const TwShape *b);

/* The size along axis, which counts from the end if negative. TW_UNKNOWN if the rank is unknown. */
int64_t tw_shape_dim (const TwShape *shape, int axis);

/* The number of elements: TW_UNKNOWN if a size is unknown, and INT64_MAX if it overflows. */
int64_t tw_shape_size (const TwShape *shape);
/* Like tw_shape_size(), with each unknown dimension counted as 1. */
double tw_shape_estimate_size (const TwShape *shape);

/* Merges two partially known dimensions or shapes. Returns false if they are incompatible. merged may be NULL. */
bool tw_dim_merge (int64_t a, int64_t b, int64_t *merged);
bool tw_shape_merge (const TwShape *a, const TwShape *b, TwShape *merged);

/* The result shape under NumPy broadcasting. Returns false if a and b are not broadcastable. */
bool tw_shape_broadcast (const TwShape *a, const TwShape *b, TwShape *result);

/* Convert between a row-major flat index and per-axis coordinates. */
void tw_shape_unravel (const TwShape *shape, int64_t index, int64_t *coordinates);
int64_t tw_shape_ravel (const TwShape *shape, const int64_t *coordinates);

/* Maps a flat index in result to the flat index of the broadcast element of operand. */
int64_t tw_shape_broadcast_index (const TwShape *operand, const TwShape *result, int64_t index);
