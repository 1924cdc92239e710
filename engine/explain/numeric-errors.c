/* Diagnoses why an element is NaN or infinite, or has underflowed to zero. */
#include "engine/explain/value-trace.h"

#include <float.h>
#include <math.h>

typedef bool (*ValuePredicate) (double value);

static bool
is_not_finite (double value)
{
  return !isfinite (value);
}

static bool
is_nan (double value)
{
  return isnan (value);
}

static bool
is_zero (double value)
{
  return value == 0;
}

static TwElementValue
find_operand (const TwValueTrace *trace, ValuePredicate predicate)
{
  for (guint i = 0; i < trace->explanation.terms->len; i++)
    for (int k = 0; k < tw_trace_get_term (trace, i)->n_factors; k++)
      {
        const TwFactor factor = tw_trace_get_term (trace, i)->factors[k];

        if (predicate (factor.value))
          return tw_trace_get_input (trace, factor.input, factor.index);
      }
  return trace->bias.tensor != NULL && predicate (tw_element_value_get (trace->bias)) ? trace->bias
                                                                                      : (TwElementValue) {};
}

/* An explanation is evaluated in float64, so it retains values that underflow in float32. */
static bool
has_underflowed (const TwValueTrace *trace)
{
  const TwCombineOp combine = trace->explanation.combine;

  if (tw_element_value_get (trace->subject) != 0 || trace->bias.tensor != NULL
      || (combine != TW_COMBINE_FUNCTION && combine != TW_COMBINE_PRODUCT)
      || find_operand (trace, is_not_finite).tensor != NULL)
    return false;

  const double exact = fabs (tw_explanation_evaluate (&trace->explanation));
  return exact > 0 ? exact < FLT_MIN : tw_node_has_trait (trace->context->node, TW_TRAIT_POSITIVE);
}

static char *
describe_underflow (const TwValueTrace *trace)
{
  const char *const op = trace->context->node->op->name;
  const char *const type = tw_dtype_name (trace->subject.tensor->dtype);
  const double exact = tw_explanation_evaluate (&trace->explanation);

  if (exact == 0)
    return g_strdup_printf (_ ("Underflow in %s: the true value is above 0, but too small for %s, so it became 0."), op,
                            type);
  return g_strdup_printf (_ ("Underflow in %s: the true value, %.2g, is too small for %s, so it became 0."), op, exact,
                          type);
}

static char *
describe_zero (const TwValueTrace *trace, TwElementValue zero)
{
  const bool is_log = tw_node_is (trace->context->node, "Log");
  g_autoptr (TwValueTrace) zero_trace = tw_trace_new (trace->snapshot, zero.element);

  if (zero_trace == NULL || !has_underflowed (zero_trace))
    return g_strdup (is_log ? _ ("The logarithm of 0 is −∞.") : _ ("This is a division by 0."));
  return g_strdup_printf (is_log ? _ ("The logarithm of 0 is −∞, and that 0 is an underflow in %s.")
                                 : _ ("This is a division by 0, and that 0 is an underflow in %s."),
                          zero_trace->context->node->op->name);
}

/* All operands are finite, so this op produced the non-finite value. */
static char *
describe_origin (const TwValueTrace *trace, TwElementValue *source_operand)
{
  const guint count = trace->explanation.terms->len;
  const TwElementValue last = count > 0 ? tw_trace_get_operand (trace, count - 1) : (TwElementValue) {};
  const double x = last.tensor != NULL ? tw_element_value_get (last) : 1;
  const bool has_pole = tw_node_has_trait (trace->context->node, TW_TRAIT_POLE_AT_ZERO);

  if (x == 0 && has_pole)
    {
      *source_operand = last;
      return describe_zero (trace, last);
    }
  if (x < 0 && tw_node_has_trait (trace->context->node, TW_TRAIT_NONNEGATIVE_DOMAIN))
    {
      *source_operand = last;
      return g_strdup_printf (_ ("%s is undefined for a negative number, so the result is NaN: not a number."),
                              trace->context->node->op->name);
    }

  const double exact = tw_explanation_evaluate (&trace->explanation);
  if (isfinite (exact) ? fabs (exact) > FLT_MAX
                       : isinf (exact) && find_operand (trace, is_zero).tensor == NULL
                             && !tw_node_is (trace->context->node, "Log1p") && count > 0)
    return g_strdup_printf (_ ("Overflow in %s: the true value is too large for %s."), trace->context->node->op->name,
                            tw_dtype_name (trace->subject.tensor->dtype));
  return g_strdup_printf (_ ("It originates here: every operand is finite, but %s has no finite result for them."),
                          trace->context->node->op->name);
}

char *
tw_trace_find_numeric_error (const TwValueTrace *trace, TwElementValue *source_operand)
{
  TwElementValue unused;

  source_operand = source_operand != NULL ? source_operand : &unused;
  *source_operand = (TwElementValue) {};
  if (!tw_dtype_in (trace->subject.tensor->dtype, TW_FLOATS))
    return NULL;
  if (isfinite (tw_element_value_get (trace->subject)))
    return has_underflowed (trace) ? describe_underflow (trace) : NULL;
  if (trace->kind == TW_TRACE_SOURCE)
    return g_strdup (_ ("It originates here: this value was not finite when it entered the run."));

  const TwElementValue nan = find_operand (trace, is_nan);
  *source_operand = nan.tensor != NULL ? nan : find_operand (trace, is_not_finite);
  if (source_operand->tensor == NULL)
    return describe_origin (trace, source_operand);

  g_autofree char *name = tw_explain_format_name (trace->snapshot->lowering, source_operand->element.output);
  if (nan.tensor == NULL && is_nan (tw_element_value_get (trace->subject)))
    return g_strdup_printf (_ ("The NaN originates here, from an infinity produced by %s."), name);
  return g_strdup_printf (_ ("It originates upstream: the operand from %s was already not finite."), name);
}
