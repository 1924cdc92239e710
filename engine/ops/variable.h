/* Shared by the ops that modify a variable. handle and source are input indices: the variable, and the tensor of the
 * same shape that updates it. */
#pragma once

#include "engine/graph/op-context.h"

/* Checks that the two shapes are compatible, and makes output 0 a reference to the variable. */
bool tw_infer_variable_update (TwOpContext *context, int handle, int source);

/* The variable's value, borrowed from the store and writable (copy-on-write: other references retain the old value).
 * Fails if the variable is uninitialized. */
TwTensor *tw_op_context_get_writable_variable (TwOpContext *context, int handle, int source);
