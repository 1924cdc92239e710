/* Constant folding of shape vectors during graph construction.
 *
 * Graphs often derive one shape from another: Shape, a slice, Pack, then Reshape. To infer the output of such a
 * Reshape, short integer vectors are propagated through ops that only rearrange them. A run does not use the folded
 * values. */
#pragma once

#include "engine/graph/op-context.h"

/* For Shape's infer: stores shape in info->value if it is fully known, otherwise in info->sizes. */
void tw_fold_set_shape (TwValueInfo *info, const TwShape *shape);

/* Sets value or sizes on the outputs of a newly inferred context, if its inputs can be folded. */
void tw_fold_sizes (TwOpContext *context);
