/* The folded inputs of an imported graph's ops: their weights, and the visible node that each folded item is drawn
 * in. */
#pragma once

#include "engine/lowering/lower.h"

/* Whether any item came from an ONNX file, or is folded or hidden. */
bool tw_document_is_import (const TwDocument *document);

constexpr int TW_MAX_WEIGHTS = 2;

/* The variables and constants that are the weights of an item that is a single op. Returns how many there are. */
int tw_lowering_find_weights (const TwLowering *lowering, const TwItem *item,
                              const TwLoweredItem *weights[TW_MAX_WEIGHTS]);

/* The producer of an edge's value, skipping Identity ops and variable reads. */
TwEdge tw_document_trace_source (const TwDocument *document, TwEdge edge);

/* A new table from each folded TwItem to its first visible consumer. A folded item with no visible consumer has no
 * entry, and is displayed itself. */
GHashTable *tw_lowering_find_fold_owners (const TwLowering *lowering);
