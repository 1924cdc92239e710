/* Converts one GraphDef node to a document item, without its edges. */
#pragma once

#include "engine/document/item.h"
#include "engine/interop/tensorflow/graphdef.pb-c.h"

/* Returns the node's attributes as a JSON object, excluding TensorFlow's internal ones. */
[[nodiscard]] json_t *tw_graphdef_read_attrs (const Tf__NodeDef *node, GError **error);

/* attrs is the result of tw_graphdef_read_attrs(), and producer is the GraphDef's version. A node with an
 * unsupported attribute gets a type that no op has, such as "Cast(Truncate=true)", so it never runs with other
 * semantics, even after the document is saved. */
[[nodiscard]] TwItem *tw_graphdef_read_node (const Tf__NodeDef *node, const char *name, const json_t *attrs,
                                             int producer, GError **error);
