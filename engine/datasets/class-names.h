/* Reads the names of a model's classes from the file formats in common use. Thread-safe.
 *
 * A class table is a JSON object with the document settings "classes", a list of names in output order, and optionally
 * "class_ids", a parallel list of identifiers such as WordNet synset ids. */
#pragma once

#include "engine/core/json.h"
#include "engine/document/document.h"

constexpr size_t TW_MAX_CLASS_FILE_SIZE = 16 << 20;

/* Return a new class table. The formats are listed in docs/preprocessing.md. */
[[nodiscard]] json_t *tw_class_names_read (const char *path, GError **error);
[[nodiscard]] json_t *tw_class_names_parse (const char *text, size_t length, GError **error);
[[nodiscard]] json_t *tw_class_names_from_json (const json_t *json, GError **error);

static inline size_t
tw_class_names_get_count (const json_t *class_table)
{
  return json_array_size (json_object_get (class_table, "classes"));
}

/* Replaces both settings of draft, a revision that is not shared yet. */
void tw_class_names_apply (const json_t *class_table, TwDocument *draft);

/* A translated warning if output_count is known and differs from the number of names, or else NULL. Free with
 * g_free(). */
char *tw_class_names_check_count (const json_t *class_table, int64_t output_count);
