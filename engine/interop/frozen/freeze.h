/* Converts a model to a frozen graph. */
#pragma once

#include "engine/interop/frozen/frozen-graph.h"
#include "engine/model/model.h"

/* fetches names the outputs, or is NULL for the default outputs. A variable with no stored value gets its initial
 * value, as in a new session. Messages about such choices are appended to warnings. */
[[nodiscard]] TwFrozenGraph *tw_freeze (const TwModel *model, const char *const *fetches, GPtrArray *warnings,
                                        GError **error);
