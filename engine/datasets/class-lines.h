/* Parses class names from text with one class on each line. Thread-safe. */
#pragma once

#include "engine/core/json.h"

/* Returns a new JSON list of names, or an object from index to name if the lines have indices in any order from 0.
 * Blank lines are ignored. text is valid UTF-8. */
[[nodiscard]] json_t *tw_class_lines_parse (const char *text, GError **error);
