/* Dropout, composed of primitive ops as in TensorFlow. */
#pragma once

#include "engine/graph/builder.h"

/* In each run, zeroes every element of x with probability dropout_rate, and scales the others by 1 / (1 −
 * dropout_rate). dropout_rate is a scalar of x's dtype; 0 leaves x unchanged. The nodes are added to the current
 * scope. */
TwOutput tw_build_dropout (TwBuilder *builder, TwOutput x, TwOutput dropout_rate);
