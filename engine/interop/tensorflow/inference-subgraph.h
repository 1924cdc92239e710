/* Finds the inference subgraph of a TensorFlow graph, which usually also contains a saver, summaries, initializers,
 * the loss and its gradients. Nothing is removed or renamed, so every tensor can still be fed and fetched. */
#pragma once

#include "engine/document/document.h"

/* Returns a new revision in which:
 *   - items that the outputs do not need are hidden, and weights and constants are folded (see TwItemVisibility),
 *   - inputs such as keep_prob and is_training are fed their inference values, and
 *   - only the network's weights are trainable.
 *
 * outputs are the TwItem that the file declares as outputs; if it is empty, they are inferred. trainable, which may
 * be NULL, is the file's set of trainable variable names. A graph without layers is shown in full. */
TwDocument *tw_inference_subgraph_annotate (const TwDocument *document, const GPtrArray *outputs,
                                            GHashTable *trainable);
