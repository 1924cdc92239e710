/* Executes an op's example, for the op's help page. */
#pragma once

#include "engine/runtime/executor.h"

typedef struct
{
  TwGraph *graph;
  TwRecord *record; /* NULL for a placeholder or a variable, which cannot be evaluated in isolation */
} TwOpExampleRun;

/* config may be NULL. */
[[nodiscard]] TwOpExampleRun *tw_op_example_run_new (const TwOp *op, const TwSessionConfig *config, GError **error);
void tw_op_example_run_free (TwOpExampleRun *example_run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwOpExampleRun, tw_op_example_run_free)

/* As tw_tensor_to_string(), but omits axes of size 1 from rank 4 on, so that a single-channel image prints as a
 * matrix. */
char *tw_op_example_run_format (const TwTensor *value);
