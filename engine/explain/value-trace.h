/* The value trace of one element: the op that computed it, and its operands.
 *
 * tw_explain() covers one op. A trace uses the surrounding run to explain at the layer level: a convolution layer
 * ends with a BiasAdd, but its trace has the products under the kernel, and then the bias. */
#pragma once

#include "engine/explain/element-ref.h"
#include "engine/graph/explanation.h"

/* Each kind has its own figure. */
typedef enum
{
  TW_TRACE_SOURCE,              /* no numeric operands: fed, constant, state or random */
  TW_TRACE_COPY,                /* another element, unchanged */
  TW_TRACE_CONVOLUTION,         /* a window times a kernel */
  TW_TRACE_POOL,                /* the maximum or the mean of a window */
  TW_TRACE_UNARY,               /* a function of one number */
  TW_TRACE_TERMS,               /* any other sum, mean, product, minimum or maximum */
  TW_TRACE_SOFTMAX,             /* softmax and cross-entropy */
  TW_TRACE_FORMULA,             /* any other function */
  TW_TRACE_LOGIT_GRADIENT,      /* a gradient through cross-entropy */
  TW_TRACE_ACTIVATION_GRADIENT, /* a gradient through an elementwise function */
  TW_TRACE_MAX_POOL_GRADIENT,   /* a gradient through a max pool */
  TW_TRACE_KERNEL_GRADIENT,     /* a weight's inputs times the output gradient */
  TW_TRACE_UPDATE,              /* an optimizer's step */
} TwValueTraceKind;

/* An element with the value that it had when it was read. */
typedef struct
{
  TwElementRef element;
  const TwTensor *tensor; /* NULL for no operand */
} TwElementValue;

/* NaN for a string element. */
static inline double
tw_element_value_get (TwElementValue operand)
{
  return tw_tensor_get_real (operand.tensor, operand.element.index);
}

/* Holds a reference to snapshot, which owns everything that the trace points to. */
typedef struct
{
  TwValueTraceKind kind;
  TwSnapshot *snapshot;
  TwElementValue subject;

  /* The op call that did the arithmetic, and its output element. context is NULL for a value that no step computed. */
  const TwOpContext *context;
  TwElementValue computed;
  bool is_overridden; /* the value comes from a user's override */
  TwExplanation explanation;
  TwElementValue bias; /* added to computed to give subject */
} TwValueTrace;

/* Returns NULL if the tensor has no value in snapshot, or the index is out of range. */
[[nodiscard]] TwValueTrace *tw_trace_new (const TwSnapshot *snapshot, TwElementRef element);
void tw_trace_free (TwValueTrace *trace);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwValueTrace, tw_trace_free)

static inline const TwTerm *
tw_trace_get_term (const TwValueTrace *trace, guint index)
{
  return &g_array_index (trace->explanation.terms, TwTerm, index);
}

/* An element of one of the call's inputs. Pass-through ops inside a layer are resolved to their source element. */
TwElementValue tw_trace_get_input (const TwValueTrace *trace, int input, int64_t index);
/* The first factor of a term, or no operand for a constant. */
TwElementValue tw_trace_get_operand (const TwValueTrace *trace, guint term);

/* Writes to ranked the indices of the most significant terms in descending order: by magnitude, or by closeness to
 * the maximum or minimum. Returns how many it wrote, at most count. */
int tw_trace_rank_terms (const TwValueTrace *trace, guint *ranked, int count);

/* For an element of a variable: the same element in the output of the step that updated it in this run. No operand
 * if there is none. */
TwElementValue tw_trace_find_update (const TwValueTrace *trace);

/* The default element to show, among first to end − 1: the first non-finite one, or else the strongest activation. */
int64_t tw_trace_select_default_element (const TwTensor *tensor, int64_t first, int64_t end);

/* numeric-errors.c */

/* Describes the error if the element is NaN or infinite, or is zero only by underflow. Otherwise returns NULL.
 * source_operand, which may be NULL, receives the operand to trace next, or none if the error originates here. Free
 * with g_free(). */
char *tw_trace_find_numeric_error (const TwValueTrace *trace, TwElementValue *source_operand);
