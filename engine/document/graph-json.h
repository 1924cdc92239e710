/* Serialization of a document to and from graph.json. docs/file-format.md describes the format. */
#pragma once

#include "engine/document/document.h"

constexpr int TW_FORMAT_VERSION = 1;

/* tensors (nullable) maps names to the large constants; the entries that the document uses are removed from it. */
[[nodiscard]] TwDocument *tw_document_from_json (const json_t *json, GHashTable *tensors, GError **error);

/* Large constants are inserted into tensors or, if tensors is NULL, written inline in the JSON. */
json_t *tw_document_to_json (const TwDocument *document, GHashTable *tensors);

/* Formats json with one line per node, so that edits produce small diffs. */
char *tw_document_json_to_text (const json_t *json);

/* The keys that are parsed into fields of TwItem and of TwDocument. Other keys are preserved in TwItem.unknown and
 * TwDocument.settings. Both arrays are NULL-terminated. */
extern const char *const tw_document_node_keys[];
extern const char *const tw_document_root_keys[];
