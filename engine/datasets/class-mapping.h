/* Mapping a dataset's classes to a model's output indices. Any thread may call these functions.
 *
 * Three settings of the document are lists with an entry for each output: "classes" has the names, "class_ids" has
 * identifiers such as n01440764, and "class_labels" has the numeric labels of a mapping that was chosen earlier. */
#pragma once

#include "engine/datasets/dataset.h"
#include "engine/document/document.h"

typedef enum
{
  TW_MAPPING_BY_NAME,
  TW_MAPPING_BY_INDEX,      /* label N is output N */
  TW_MAPPING_FROM_ONE,      /* label N is output N - 1 */
  TW_MAPPING_NUMERIC_ORDER, /* 1, 2, 10 */
  TW_MAPPING_STRING_ORDER,  /* 1, 10, 2, as torchvision and Keras sort directories */
} TwClassMappingKind;

typedef struct
{
  TwClassMappingKind kind;
  int32_t *output_indices; /* for each class of the dataset; -1 for a numeric label that no sample has */
  char **labels;           /* the class name for each output index, up to the highest one that is known */
} TwClassMapping;

/* Arrays labeled 1 to 4 have 5 classes, of which class 0 is a gap in the numbering. This does not count gaps. */
int tw_dataset_count_present_classes (const TwDataset *dataset);

/* Returns the distinct TwClassMapping candidates, the most conventional first. There are none if the dataset has more
 * classes than class_count, and several only for numeric labels on an imported model. document may be NULL. */
[[nodiscard]] GPtrArray *tw_class_mappings_list (const TwDataset *dataset, const TwDocument *document,
                                                 int64_t class_count);

/* The first labels in the order of the outputs, such as "0, 1, 10, 11, 2, …". Free with g_free(). */
[[nodiscard]] char *tw_class_mapping_describe (const TwClassMapping *mapping);

/* Returns dataset with the model's output indices as labels. Fails with TW_ERROR_FAILED_PRECONDITION if there are
 * several candidate mappings. */
[[nodiscard]] TwDataset *tw_dataset_match_classes (const TwDataset *dataset, const TwDocument *document,
                                                   int64_t class_count, GError **error);

/* These require a revision that is not shared yet. */

/* Makes mapping the only candidate. It also names the classes of a document that has no names. */
void tw_document_set_class_mapping (TwDocument *draft, const TwClassMapping *mapping);
/* Replaces the names by those of dataset. If they differ, the lists that were parallel to them are removed. */
void tw_document_set_class_names (TwDocument *draft, const TwDataset *dataset);
/* Removes the three lists, and returns those that were there as an object. */
json_t *tw_document_steal_class_names (TwDocument *draft);

/* Whether the names belong to an output of another size than class_count. Names that came from the document's data may
 * be fewer than the outputs. */
bool tw_document_has_stale_class_names (const TwDocument *document, int64_t class_count);
