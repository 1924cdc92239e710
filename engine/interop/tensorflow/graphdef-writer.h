/* Serializes graphs as a TensorFlow GraphDef, node for node. Callable from any thread.
 *
 * Nothing is validated or legalized here: Unbroadcast is written as Unbroadcast, which TensorBoard can draw and
 * TensorFlow cannot run. engine/interop/export.h writes a runnable file. */
#pragma once

#include "engine/graph/graph.h"

/* The node attribute that holds the metadata TW_SETTINGS_METADATA_KEY. TensorFlow ignores an unknown attribute if its
 * name begins with an underscore. */
#define TW_GRAPHDEF_SETTINGS_ATTR "_tensorwalk"

/* Serializes nodes (of TwNode) with their constant values. nodes must include all their ancestors. settings, which
 * may be NULL, becomes TW_GRAPHDEF_SETTINGS_ATTR of the first Placeholder. */
[[nodiscard]] GBytes *tw_graphdef_write_nodes (const GPtrArray *nodes, const char *settings, GError **error);

/* Serializes the full graph for visualization, with its variables, gradients and updates. Nodes include their output
 * shapes, and large constants have no values. */
[[nodiscard]] GBytes *tw_graphdef_write_structure (TwGraph *graph, GError **error);
