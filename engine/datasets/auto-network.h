/* The "auto" model: a small network generated for a dataset. */
#pragma once

#include "engine/datasets/dataset.h"
#include "engine/document/document.h"

#define TW_AUTO_NETWORK "auto"

/* Returns a document without weights that records the dataset's source and classes, with preprocessing and training
 * settings derived from it. Image data gets convolutions and tabular data gets dense layers. */
[[nodiscard]] TwDocument *tw_auto_network_new (const TwDataset *dataset, GError **error);

/* Like tw_auto_network_new(), as the next revision of document. Its items get new ids, distinct from the old items'
 * ids. */
[[nodiscard]] TwDocument *tw_auto_network_replace (const TwDocument *document, const TwDataset *dataset,
                                                   GError **error);
