/* Parses the repr() of Python dicts, lists, tuples, strings and integers. Nothing is executed. Thread-safe. */
#pragma once

#include "engine/core/json.h"

/* Returns a new JSON value, in which tuples are lists and integer keys are strings. JSON text is accepted too.
 * text is valid UTF-8. */
[[nodiscard]] json_t *tw_python_literal_parse (const char *text, GError **error);
