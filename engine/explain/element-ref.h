/* References to elements of a run's tensors, with lookup of their values and display names. */
#pragma once

#include "engine/debugger/snapshot.h"

/* One element of one tensor. */
typedef struct
{
  TwOutput output; /* output.node is NULL for a null reference */
  int64_t index;   /* row-major */
} TwElementRef;

static inline bool
tw_element_ref_equal (TwElementRef a, TwElementRef b)
{
  return tw_output_equal (a.output, b.output) && a.index == b.index;
}

/* The value that the run's steps read; for a variable, its value before any update. Borrowed, and NULL if there is
 * none yet. */
const TwTensor *tw_explain_find_value (const TwSnapshot *snapshot, TwOutput output);

/* The forward tensor whose gradient is gradient. TW_NO_OUTPUT for any other tensor, including an intermediate result
 * of a gradient. */
TwOutput tw_explain_find_forward (TwOutput gradient);

/* The display name: the layer's name for its result, "conv1", and "d(conv1)" for that gradient. Free with g_free(). */
char *tw_explain_format_name (const TwLowering *lowering, TwOutput output);

/* Whether node is the last step of a cross-entropy's gradient with respect to its logits. */
bool tw_explain_is_logit_gradient (const TwNode *node);
