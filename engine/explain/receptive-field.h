/* The receptive field of an element: the region of each upstream tensor that it depends on, through strides, padding
 * and branches. Each region is a bounding box, so the cost grows with the number of nodes and not with the size of
 * their tensors. */
#pragma once

#include "engine/explain/element-ref.h"

/* The elements from first to last, inclusive, along each axis of shape. */
typedef struct
{
  TwShape shape;
  int64_t first[TW_MAX_RANK];
  int64_t last[TW_MAX_RANK];
} TwIndexBox;

typedef struct TwReceptiveField TwReceptiveField;

/* Returns NULL unless element was computed by a forward step. The field holds no reference to snapshot. */
[[nodiscard]] TwReceptiveField *tw_receptive_field_new (const TwSnapshot *snapshot, TwElementRef element);
void tw_receptive_field_free (TwReceptiveField *field);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwReceptiveField, tw_receptive_field_free)

/* Borrowed. NULL for the tensor that contains the element, and for those that it does not depend on. */
const TwIndexBox *tw_receptive_field_get (const TwReceptiveField *field, TwOutput output);

bool tw_index_box_contains (const TwIndexBox *region, int64_t index);
