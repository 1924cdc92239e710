/* Reading and validating the inputs that give an op its axes, indices and sizes. Before a run, any element of such
 * an input may be unknown. */
#pragma once

#include "engine/core/tensor-elements.h"
#include "engine/graph/op-context.h"

/* A strided slice has the longest list: it can drop every axis, add as many, and have an ellipsis too. */
#define TW_MAX_INDEX_LIST_LENGTH (2 * TW_MAX_RANK + 1)

typedef struct
{
  int length;          /* may be TW_UNKNOWN */
  bool is_fully_known; /* the length and all values are known */
  bool known[TW_MAX_INDEX_LIST_LENGTH];
  int64_t values[TW_MAX_INDEX_LIST_LENGTH];
} TwIndexList;

/* An input's integers, in row-major order. It is an error if the input does not have this rank. */
bool tw_indices_read (const TwOpContext *context, int input, int rank, TwIndexList *list);

/* A list with one integer for each axis of *shape, whose rank is known afterwards if the list's length is. */
bool tw_indices_read_per_axis (const TwOpContext *context, int input, TwShape *shape, TwIndexList *list);

/* An input that holds one axis of a tensor of this rank. *axis is TW_UNKNOWN if the input or the rank is. */
bool tw_indices_read_axis (const TwOpContext *context, int input, int rank, int *axis);

/* An input that holds one count, which cannot be negative. *count is TW_UNKNOWN if the input is. */
bool tw_indices_read_count (const TwOpContext *context, int input, int64_t *count);

/* It is an error if the input cannot have this shape. */
bool tw_indices_require_shape (const TwOpContext *context, int input, const TwShape *shape);

/* One integer of an input, in a run. */
static inline int64_t
tw_indices_get (const TwOpContext *context, int input, int64_t index)
{
  return tw_tensor_get_integer (context->in[input].value, index);
}

/* The axis that an input holds, in a run, after infer has checked it. */
int tw_indices_get_axis (const TwOpContext *context, int input, int rank);

/* Arithmetic on sizes that may be TW_UNKNOWN. Overflow is an error. */
bool tw_indices_add (const TwOpContext *context, int64_t a, int64_t b, int64_t *sum);
bool tw_indices_multiply (const TwOpContext *context, int64_t a, int64_t b, int64_t *product);
/* Divides the size of one axis. A remainder is an error. */
bool tw_indices_divide (const TwOpContext *context, TwShape *shape, int axis, int64_t divisor);

/* Inserts an axis of this size into a shape of known rank. Exceeding TW_MAX_RANK is an error. */
bool tw_indices_insert_axis (const TwOpContext *context, TwShape *shape, int axis, int64_t size);
void tw_indices_remove_axis (TwShape *shape, int axis);
