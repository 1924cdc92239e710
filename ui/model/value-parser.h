/* Parsing values typed by the user: JSON, but also 1 2 3, (2, 3), [1 2; 3 4], .5 and an input method's full-width
 * commas. */
#pragma once

#include "engine/core/tensor.h"
#include "engine/graph/attrs.h"

/* Several values without brackets are parsed as a list. A semicolon or a newline ends a row. */
json_t *tw_value_parse (const char *text, GError **error);

/* The same for one kind of attribute: a scalar becomes a one-element list where a list is expected, and a shape may be
 * written as 28×28×1 or (?, 10). The value is not validated against the attribute's spec. */
json_t *tw_value_parse_attr (TwAttrKind kind, const char *text, GError **error);
/* Formats value as one line that parses back to the same value. Free with g_free(). */
char *tw_value_format_attr (TwAttrKind kind, const json_t *value);

/* For the dtype string, text that is not JSON is parsed as a scalar. */
TwTensor *tw_value_parse_tensor (const char *text, TwDType dtype, GError **error);

/* Returns nested lists if they parse back to the same tensor with dtype, which may be unknown. Otherwise returns an
 * object. */
json_t *tw_value_create_literal (const TwTensor *tensor, TwDType dtype);
