/* Shared by the kernels of random ops. */
#pragma once

#include "engine/graph/op-context.h"
#include "kernels/random.h"

/* The random stream for this invocation of the node, seeded by the node's seed if it has one, and otherwise by the
 * session's. */
TwRandom tw_op_context_start_random (const TwOpContext *context);
