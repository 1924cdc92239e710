/* Builds an op's example as a small graph, for help and tests.
 *
 * TwOp.example is keyword text. A keyword that names a port sets a constant input, and a list port uses "values.0",
 * "values.1" and so on. For a variable port, the value is the initial value. For a queue port, it is the name of a
 * queue op, whose example builds the queue; "after=QueueEnqueueManyV2" first runs that op's example on the same
 * queue. Every other keyword is an attribute. */
#pragma once

#include "engine/graph/builder.h"

/* Returns the example's node, with its data and control dependencies. Float inputs are cast to float_type. */
const TwNode *tw_build_example (TwBuilder *builder, const TwOp *op, TwDType float_type);
