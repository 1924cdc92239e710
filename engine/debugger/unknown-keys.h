/* Keys of graph.json that no reader uses. They are misspelled or from a later release, so they are reported and saved
 * again, and never stop a document from opening or running. */
#pragma once

#include "engine/document/document.h"

typedef struct
{
  const char *node_name; /* borrowed from the document; NULL for a key outside "nodes" */
  const char *key;       /* borrowed from the document */
  char *message;         /* translated; names the nearest known key */
} TwUnknownKey;

/* An array of TwUnknownKey, in document order. */
[[nodiscard]] GArray *tw_document_list_unknown_keys (const TwDocument *document);
