/* The explanation of one output element: the input elements that it depends on, and the operation that combines
 * them. Used to draw the arithmetic and to compute receptive fields. */
#pragma once

#include "engine/graph/op-context.h"

typedef enum
{
  TW_COMBINE_NONE, /* the value has no input elements: a constant, a feed, state or a random number */
  TW_COMBINE_COPY, /* one term, copied unchanged */
  TW_COMBINE_SUM,
  TW_COMBINE_MEAN, /* the sum divided by divisor */
  TW_COMBINE_PRODUCT,
  TW_COMBINE_MAX,
  TW_COMBINE_MIN,
  TW_COMBINE_FUNCTION, /* the op's formula, with the terms as its operands */
} TwCombineOp;

/* One element of one input. */
typedef struct
{
  int input;
  int64_t index; /* row-major */
  double value;
} TwFactor;

constexpr int TW_MAX_FACTORS = 2;

/* A weight times its factors. With no factors it is a constant, such as zero padding. */
typedef struct
{
  double weight;
  int n_factors;
  TwFactor factors[TW_MAX_FACTORS];
} TwTerm;

typedef double (*TwFormula) (const TwOpContext *context, const double *operands, int n_operands);

struct TwExplanation
{
  TwCombineOp combine;
  GArray *terms;     /* of TwTerm */
  double divisor;    /* for a mean; 0 means the number of terms */
  TwFormula formula; /* for a function; may read the context's attributes and shapes, but no values except operands */

  const TwOpContext *context; /* borrowed */
};

/* Explains the element at index of an output of a computed context, which must outlive explanation. */
void tw_explain (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation);
void tw_explanation_clear (TwExplanation *explanation);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TwExplanation, tw_explanation_clear)

/* Combines the terms. Returns NaN for TW_COMBINE_NONE. */
double tw_explanation_evaluate (const TwExplanation *explanation);
double tw_term_evaluate (const TwTerm *term);
const char *tw_combine_op_to_string (TwCombineOp combine);

/* For ops: each adds one term with the weight 1 and returns it, so that the weight can be changed. */
TwTerm *tw_explain_element (TwExplanation *explanation, int input, int64_t index);
TwTerm *tw_explain_product (TwExplanation *explanation, int input_a, int64_t index_a, int input_b, int64_t index_b);
TwTerm *tw_explain_constant (TwExplanation *explanation, double value);

/* Common choices for TwOp.explain. */
void tw_explain_nothing (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation);
/* The element is a copy of the element of input 0 at the same row-major index. */
void tw_explain_same_element (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation);

/* Adds, for each input, the element that broadcasts to index in output 0. */
void tw_explain_operands (TwExplanation *explanation, int64_t index);
