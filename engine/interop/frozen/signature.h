/* The inference signature of a model: its inputs and outputs, excluding training. */
#pragma once

#include "engine/interop/frozen/frozen-graph.h"

/* Whether node is a graph input: a placeholder, or the output of a TensorFlow input pipeline. */
bool tw_signature_is_input (const TwLowering *lowering, const TwNode *node);

/* Returns output with the name and layout under which the user feeds or fetches it. */
TwSignatureTensor tw_signature_describe_tensor (const TwLowering *lowering, TwOutput output);

/* Returns the tensors in names as TwSignatureTensor. If names is NULL, returns the default outputs: the item called
 * "output", the items selected as fetches, and those that are unused or used only by training. */
[[nodiscard]] GArray *tw_signature_list_outputs (const TwLowering *lowering, const char *const *names, GError **error);
