/* Keyword text: the syntax for attributes and examples in C string literals, where JSON would need escaped quotes.
 *
 *   strides=[1,2,2,1] padding=SAME keep_dims=true   values are JSON, and a bare word is a string
 *   x=float64[2,2]:[1,2,3,4]  labels=int64:[0,2]    a tensor with its dtype and an optional shape */
#pragma once

#include "engine/core/json.h"

/* A JSON object. A tensor becomes {"dtype", "shape", "values"}, which tw_tensor_from_json() reads. */
[[nodiscard]] json_t *tw_keywords_parse (const char *text, GError **error);

/* Parses one value, without "name=". Returns NULL unless text is exactly one value. */
json_t *tw_keywords_parse_value (const char *text);
