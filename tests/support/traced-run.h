/* Completed, traced runs of full models, for the explanation tests. Every function asserts success. */
#pragma once

#include "engine/explain/element-ref.h"
#include "engine/model/model.h"

/* An example, or a file of tests/data. */
TwModel *open_model (const char *name);

/* Initializes the variables and runs the document's fetches. A network's input gets the first bundled test digit, or
 * stripes if it has another shape. */
TwSnapshot *run_traced (const TwModel *model);

/* Finds the tensor by tw_lowering_find_output(), or else the last tensor for which tw_explain_format_name() returns
 * name. */
TwElementRef find_element_by_name (const TwLowering *lowering, const char *name, int64_t index);
