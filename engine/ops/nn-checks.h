/* Shape checks and helpers shared by the neural network ops. */
#pragma once

#include "engine/ops/families.h"

/* clang-format off */
#define TW_DATA_FORMAT_ATTR                                                                                            \
  { "data_format", TW_ATTR_CHOICE, N_ ("Data Format"), "NHWC", .choices = TW_NAMES ("NHWC", "NCHW") }
/* clang-format on */

/* Fails unless the data_format attribute is NHWC. */
bool tw_op_context_require_channels_last (const TwOpContext *context);

/* Merges the input's shape into *shape. Fails if they are incompatible. */
bool tw_op_context_require_shape (const TwOpContext *context, int input, TwShape *shape);

/* Fails unless input is a vector with one value per channel of images_input. */
bool tw_op_context_require_per_channel (const TwOpContext *context, int input, int images_input, int64_t *channels);

/* For a sparse cross-entropy: fails unless every label is a valid class index. */
bool tw_op_context_check_labels (const TwOpContext *context, const TwTensor *labels);

/* Whether an input or the first output has no elements. A sum of products is then all zeros, as the reference kernel
 * finds its output, and the other sizes may be too large to loop over. */
bool tw_op_context_is_empty (const TwOpContext *context);

/* For TwKernel.accepts: float32, and not empty. */
bool tw_op_context_is_nonempty_float32 (const TwOpContext *context);

/* The input's row count when viewed as a matrix whose columns are the last axis. 0 for an empty tensor. */
int64_t tw_op_context_count_rows (const TwOpContext *context, int input);

/* Builds the shape vector of an input of the forward node. */
TwOutput tw_backprop_build_input_shape (TwBackprop *backprop, int input);

/* Adds a node that has the forward node's attributes. */
#define tw_backprop_build_like(backprop, op, ...)                                                                      \
  tw_build_like ((backprop)->builder, op, TW_INPUTS (__VA_ARGS__), (backprop)->node)
