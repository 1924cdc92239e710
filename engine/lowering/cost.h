/* Parameter and multiply-add counts, computed from shapes alone. Nothing is run or allocated. */
#pragma once

#include "engine/lowering/lower.h"

typedef struct
{
  int64_t parameter_count; /* elements of its trainable or frozen variables, saturating at INT64_MAX */
  double multiply_adds;    /* of its forward convolutions and matmuls; a dynamic batch counts as one sample */
} TwCost;

/* Zero for an item that was not built. */
TwCost tw_lowered_item_count_cost (const TwLowering *lowering, const TwLoweredItem *lowered);
/* The sum over the items under path; "" is the entire document. */
TwCost tw_lowering_count_cost (const TwLowering *lowering, const char *path);
