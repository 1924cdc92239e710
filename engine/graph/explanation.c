/* Builds and evaluates explanations of output elements. */
#include "engine/graph/explanation.h"

#include <math.h>

void
tw_explain (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  *explanation = (TwExplanation) { .terms = g_array_new (FALSE, FALSE, sizeof (TwTerm)), .context = context };
  context->node->op->explain (context, output, index, explanation);
}

void
tw_explanation_clear (TwExplanation *explanation)
{
  g_clear_pointer (&explanation->terms, g_array_unref);
}

double
tw_term_evaluate (const TwTerm *term)
{
  double value = term->weight;

  for (int i = 0; i < term->n_factors; i++)
    value *= term->factors[i].value;
  return value;
}

static double
reduce_values (TwCombineOp combine, const double *values, int count)
{
  double result = combine == TW_COMBINE_PRODUCT ? 1 : 0;

  if (combine == TW_COMBINE_MAX || combine == TW_COMBINE_MIN)
    result = combine == TW_COMBINE_MAX ? -INFINITY : INFINITY;
  for (int i = 0; i < count; i++)
    if (combine == TW_COMBINE_PRODUCT)
      result *= values[i];
    else if (combine != TW_COMBINE_MAX && combine != TW_COMBINE_MIN)
      result += values[i];
    else if (isnan (values[i]) || (combine == TW_COMBINE_MAX ? values[i] > result : values[i] < result))
      result = values[i];
  return result;
}

double
tw_explanation_evaluate (const TwExplanation *explanation)
{
  const int count = (int) explanation->terms->len;
  g_autofree double *values = g_new (double, count + 1); /* never NULL, because formulas do pointer arithmetic on it */

  for (int i = 0; i < count; i++)
    values[i] = tw_term_evaluate (&g_array_index (explanation->terms, TwTerm, i));
  if (explanation->combine == TW_COMBINE_NONE)
    return NAN;
  if (explanation->combine == TW_COMBINE_FUNCTION)
    return explanation->formula (explanation->context, values, count);
  if (explanation->combine == TW_COMBINE_MEAN)
    return reduce_values (TW_COMBINE_SUM, values, count) / (explanation->divisor != 0 ? explanation->divisor : count);
  return reduce_values (explanation->combine, values, count);
}

const char *
tw_combine_op_to_string (TwCombineOp combine)
{
  static const char *const names[] = {
    [TW_COMBINE_NONE] = "nothing", [TW_COMBINE_COPY] = "copy",         [TW_COMBINE_SUM] = "sum",
    [TW_COMBINE_MEAN] = "mean",    [TW_COMBINE_PRODUCT] = "product",   [TW_COMBINE_MAX] = "max",
    [TW_COMBINE_MIN] = "min",      [TW_COMBINE_FUNCTION] = "function",
  };

  return names[combine];
}

TwTerm *
tw_explain_constant (TwExplanation *explanation, double value)
{
  const TwTerm term = { .weight = value };

  g_array_append_val (explanation->terms, term);
  return &g_array_index (explanation->terms, TwTerm, explanation->terms->len - 1);
}

static TwTerm *
add_factor (const TwExplanation *explanation, TwTerm *term, int input, int64_t index)
{
  const TwTensor *const tensor = explanation->context->in[input].value;

  g_assert (index >= 0 && index < tensor->size);
  term->factors[term->n_factors++] = (TwFactor) { input, index, tw_tensor_get_real (tensor, index) };
  return term;
}

TwTerm *
tw_explain_element (TwExplanation *explanation, int input, int64_t index)
{
  return add_factor (explanation, tw_explain_constant (explanation, 1), input, index);
}

TwTerm *
tw_explain_product (TwExplanation *explanation, int input_a, int64_t index_a, int input_b, int64_t index_b)
{
  return add_factor (explanation, tw_explain_element (explanation, input_a, index_a), input_b, index_b);
}

void
tw_explain_nothing (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  explanation->combine = TW_COMBINE_NONE;
}

void
tw_explain_same_element (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  explanation->combine = TW_COMBINE_COPY;
  tw_explain_element (explanation, 0, index);
}

void
tw_explain_operands (TwExplanation *explanation, int64_t index)
{
  const TwOpContext *const context = explanation->context;

  for (int i = 0; i < context->n_in; i++)
    tw_explain_element (explanation, i,
                        tw_shape_broadcast_index (&context->in[i].shape, &context->out[0].shape, index));
}
