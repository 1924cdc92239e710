/* Items with an unsupported op, which files from other programs and later releases may contain.
 *
 * If the item's output dtypes are known, it is lowered to a stub node. Running the stub fails, but its consumers can
 * be built, and they run if the stub's outputs are fed: for example, a speech model without its audio decoder. */
#pragma once

#include "engine/document/item.h"
#include "engine/graph/graph.h"

bool tw_item_is_unsupported (const TwItem *item);

/* Records in the item's attributes that output is used, and its dtype. The dtype defaults to float32 until one other
 * than TW_DTYPE_UNKNOWN is recorded. */
void tw_unsupported_op_set_output_type (TwItem *item, int output, TwDType dtype);

/* Always sets error. Returns the stub node, or NULL if no output has been recorded, if an input is TW_NO_OUTPUT, or
 * if the item is a loop op. */
[[nodiscard]] const TwNode *tw_unsupported_op_lower (const TwItem *item, TwInputs inputs, TwGraph *graph,
                                                     GError **error);
