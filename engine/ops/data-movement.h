/* The shared implementation of data movement ops, which copy elements unchanged: slice, concat, pad, transpose and
 * so on.
 *
 * Such an op only maps an output element to its source element. Computing is then a copy, for any dtype, and
 * explaining refers to the source element. The gradient inverts the same mapping: each element of dy is accumulated
 * into its source element. */
#pragma once

#include "engine/core/tensor-elements.h"
#include "engine/ops/families.h"

/* TwSourceRange.input of an element that is constant zero. */
constexpr int TW_FROM_ZERO = -1;

/* The source of an output element: element index of the given input. So that entire rows can be copied at once, it
 * also states that length consecutive output elements come from input elements that are step apart. */
typedef struct
{
  int input;
  int64_t index;
  int64_t length;
  int64_t step;
} TwSourceRange;

/* The state for one output of one op call. Both shapes are fully known. */
typedef struct
{
  const TwOpContext *context;
  int output;
  int input; /* the input whose elements are copied; the first, if there are several */
  TwShape input_shape;
  TwShape output_shape;

  /* Set by the rule's prepare callback. */
  int axis;
  int64_t start_index;
  int64_t strides[TW_MAX_RANK];
} TwCopyContext;

typedef struct
{
  TwSourceRange (*find_source) (const TwCopyContext *copy, int64_t index);
  void (*prepare) (TwCopyContext *copy); /* may be NULL; it is not called for an empty output */

  /* Required only by the shared functions below that use them. */
  bool (*infer_shape) (const TwOpContext *context, const TwShape *from, TwShape *to); /* checks the inputs too */
  const char *gradient_op;                                                            /* the name of the gradient op */
} TwDataMovementRule;

/* A find_source callback for strided access: the first output element is input element copy->start_index, and the
 * input stride of each output axis is copy->strides[axis]. */
TwSourceRange tw_copy_context_find_strided_source (const TwCopyContext *copy, int64_t index);

/* Copies the elements of source to "to", starting at index. */
void tw_copy_context_copy_row (TwTensor *to, int64_t index, const TwTensor *from, TwSourceRange source);

/* A prepare callback that sets strides to the input's row-major strides. Other prepare callbacks build on it. */
void tw_copy_context_init_strides (TwCopyContext *copy);

/* The row-major stride of axis: the product of all later dimensions. */
int64_t tw_copy_context_get_stride (const TwShape *shape, int axis);

/* For TwOp.infer and TwOp.gradient of an op that copies from input 0. The gradient op's inputs are the shape of
 * input 0, the forward op's other inputs, and dy. */
bool tw_copy_context_infer (TwOpContext *context);
void tw_copy_context_gradient (TwBackprop *backprop);
bool tw_copy_context_grad_infer (TwOpContext *context);

/* TwOp field initializers; the argument is a pointer to the rule. */
#define TW_DATA_MOVEMENT(move_rule)                                                                                    \
  .flags = TW_OP_ALLOCATES_OUTPUTS | TW_OP_FOLDS_SHAPES, .compute = tw_copy_context_compute,                           \
  .explain = tw_copy_context_explain, .rule_kind = TW_RULE_MOVE, .rule = (move_rule)
/* For the gradient op. Its input of type T has the forward output's shape, its output has the forward input's shape,
 * and the inputs that the rule reads have the same indices as in the forward op. */
#define TW_DATA_MOVEMENT_GRADIENT(move_rule)                                                                           \
  .compute = tw_copy_context_grad_compute, .explain = tw_copy_context_grad_explain, .rule_kind = TW_RULE_MOVE,         \
  .rule = (move_rule)

bool tw_copy_context_compute (TwOpContext *context);
void tw_copy_context_explain (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation);
bool tw_copy_context_grad_compute (TwOpContext *context);
void tw_copy_context_grad_explain (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation);
