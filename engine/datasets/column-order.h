/* The order of a table's feature columns in a sample. A network identifies features only by index, so a table with
 * another column order would give wrong results without an error. */
#pragma once

#include "engine/datasets/csv-schema.h"
#include "engine/datasets/dataset.h"
#include "engine/document/document.h"

/* Returns the indices of the feature columns, as int, from left to right, except that columns named pixel1, pixel2
 * and so on are sorted by number. */
GArray *tw_columns_list (const TwCsvSchema *schema);

/* For each of expected_names, its index in names, compared case-insensitively. Returns NULL unless the two lists are
 * permutations of each other. Free with g_free(). */
int *tw_columns_match (char *const *names, char *const *expected_names);

/* Stores "columns" and "label" in the "data" setting of draft, a revision that is not shared yet. */
void tw_document_set_column_names (TwDocument *draft, const TwDataset *dataset);

/* dataset must be newly opened and unshared. If it has the columns stored in document, they are put into the stored
 * order. The same number of columns with other names adds a warning. */
void tw_dataset_reorder_columns (TwDataset *dataset, const TwDocument *document);
