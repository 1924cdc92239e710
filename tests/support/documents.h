/* Small documents for tests. Every function asserts success. */
#pragma once

#include "engine/editing/edit.h"
#include "engine/lowering/variable-io.h"
#include "tests/support/graph-runner.h"

TwDocument *open_example (const char *name);

/* Replaces *document by the result of an edit. */
void apply_edit (TwDocument **document, TwDocument *edited);
/* Returns a revision in which each of paths has the corresponding position. */
TwDocument *move_nodes (const TwDocument *document, const char *const *paths, const TwPosition *positions);

/* Adds an item with attributes in keyword syntax, connected to the item after unless that is 0. */
TwId add_item (TwDocument **document, const char *type, const char *keywords, TwId after);
TwId get_item_id (const TwDocument *document, const char *name);

/* Returns the document's graph.json text. */
char *serialize_document (const TwDocument *document);
