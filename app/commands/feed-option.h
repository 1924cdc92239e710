/* Parses --feed NAME=VALUE, where VALUE is a JSON literal or @FILE. */
#pragma once

#include "engine/lowering/lower.h"
#include "engine/runtime/session.h"

/* Sets a usage error unless text has the form NAME=VALUE. */
[[nodiscard]] bool tw_feed_check_syntax (const char *text, GError **error);

/* Whether one of texts (NULL-terminated, may be NULL) feeds an image file. */
bool tw_feeds_include_image (const char *const *texts);

/* Returns an array of TwFeed that owns its values: one for each of texts (NULL-terminated, may be NULL), followed by
 * the document's stored feeds for other tensors. */
[[nodiscard]] GArray *tw_feeds_parse (const TwLowering *lowering, const char *const *texts, GError **error);

/* Reads the image at path, or a bundled digit or photo if path is NULL, and applies the document's preprocessing.
 * Returns a batch of one for the model's input. Reports adjustments to a file's image on standard error. */
[[nodiscard]] TwTensor *tw_feed_load_image (const TwLowering *lowering, const char *path, GError **error);
