/* The train/test split of a dataset whose files define none. Any thread may call these functions.
 *
 * A sample's split follows from its ID, a hash of its content, so duplicates share a split and neither the seed nor
 * the other samples affect it. The document's "split" setting records the IDs that training has assigned:
 *
 *   {"train": BASE64, "test": BASE64, "seeded": {"name": BASENAME, "seed": N}}
 *
 * BASE64 holds ascending little-endian 64-bit IDs. "seeded" migrates a document that has a data source and no "split":
 * the first release split that source by the training seed. */
#pragma once

#include "engine/datasets/dataset.h"
#include "engine/document/document.h"

/* Holds out about a fifth of the samples. Returns dataset itself if it has a test split or is too small for one.
 * document may be NULL. */
[[nodiscard]] TwDataset *tw_dataset_split (const TwDataset *dataset, const TwDocument *document, GError **error);

typedef enum
{
  TW_EVALUATED_TEST,  /* the files' test split, or the samples that training held out */
  TW_EVALUATED_ALL,   /* the document was trained on none of the samples */
  TW_EVALUATED_TRAIN, /* the document was trained on all of the samples */
} TwEvaluatedSplit;

/* Returns a dataset whose test split has the samples that document was not trained on, if there are any. */
[[nodiscard]] TwDataset *tw_dataset_split_for_evaluation (const TwDataset *dataset, const TwDocument *document,
                                                          TwEvaluatedSplit *evaluated_split, GError **error);

/* Both require a revision that is not shared yet. */

/* Gives draft a "split" setting if it has none. Call this before its data source or its seed changes. */
void tw_document_migrate_split (TwDocument *draft);
/* Adds the assignments of tw_dataset_split() to the "split" setting. */
void tw_document_record_split (TwDocument *draft, const TwDataset *dataset);
