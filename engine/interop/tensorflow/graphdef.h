/* Converts a GraphDef to a document. Each node, including those of called functions, becomes an item of the same
 * name. An unsupported node is imported too, and is reported when the document is lowered. */
#pragma once

#include "engine/document/document.h"
#include "engine/interop/tensorflow/graphdef.pb-c.h"

/* main_call, which may be NULL, is documented in function-inliner.h. */
[[nodiscard]] TwDocument *tw_graphdef_import (const Tf__GraphDef *graph, const char *main_call, GError **error);

/* Returns the item for the file's tensor name "node" or "node:1", or NULL. */
const TwItem *tw_graphdef_find_item (const TwDocument *document, const char *tensor);
