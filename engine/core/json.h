/* Jansson helpers: GError reporting, short number formatting, and shapes. */
#pragma once

#include "engine/core/error.h"

#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC (json_t, json_decref)

/* Parses any JSON value, nested at most TW_MAX_NESTING levels. The error includes the line and column. */
[[nodiscard]] json_t *tw_json_parse (const char *text, size_t length, GError **error);

/* Serializes json so that it round-trips exactly, with 0.3 written as 0.3 where possible. Free with g_free(). */
char *tw_json_dump (const json_t *json, size_t jansson_flags);

/* Creates a JSON string. Invalid UTF-8 bytes in text become U+FFFD. */
json_t *tw_json_from_text (const char *text);

/* JSON has no NaN or infinities, so they are the strings "NaN", "Infinity" and "-Infinity". */
json_t *tw_json_from_real (double value);
bool tw_json_to_real (const json_t *json, double *value);

/* A list of sizes with -1 for an unknown one (null is read too), or null when the rank is unknown. */
json_t *tw_json_from_shape (const TwShape *shape);
bool tw_json_to_shape (const json_t *json, TwShape *shape);
