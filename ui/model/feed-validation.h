/* Validates an item's feed against the dtype and shape of its output. */
#pragma once

#include "engine/lowering/lower.h"

/* Returns the dtype and shape that a feed must have, or NULL if item was not built or has no tensor output. */
const TwValueInfo *tw_feed_get_value_info (const TwLowering *lowering, TwId item);

/* Returns value with a shape that is compatible with info, which may be NULL. A scalar or vector is reshaped to the
 * shape of info if its size fits. */
TwTensor *tw_feed_reshape (const TwTensor *value, const TwValueInfo *info, const char *name, GError **error);

/* Checks that item's feed, if any, matches the dtype and shape of its output. */
bool tw_feed_check (const TwLowering *lowering, const TwItem *item, GError **error);
