/* The value trace of one element. */
#include "engine/explain/value-trace.h"

#include "engine/ops/sliding-window.h"

#include <math.h>
#include <string.h>

/* NULL if the value was fed, or its step has not run. */
static const TwOpContext *
find_call (const TwSnapshot *snapshot, TwOutput output)
{
  const TwRecord *const record = tw_snapshot_get_record (snapshot, output.node);

  if (record == NULL || record->kernel == NULL || record->context.out[output.index].value == NULL
      || tw_run_spec_get_feed (snapshot->run_spec, output) != NULL)
    return NULL;
  return &record->context;
}

static TwElementValue
get_context_input (const TwOpContext *context, int input, int64_t index)
{
  return (TwElementValue) { { context->node->inputs[input], index }, context->in[input].value };
}

/* The index of the input that the op passes through unchanged, or -1. */
static int
find_passthrough_input (const TwOpContext *context)
{
  const TwNode *const node = context->node;
  const bool is_passthrough =
      tw_node_is (node, "Identity") || tw_node_has_trait (node, TW_TRAIT_ROUTING) || tw_node_is (node, "Unbroadcast");

  for (int i = 0; is_passthrough && i < context->n_in; i++)
    if (!context->in[i].dead && context->in[i].value != NULL)
      return !tw_node_is (node, "Unbroadcast") || tw_shape_equal (&context->in[i].shape, &context->out[0].shape) ? i
                                                                                                                 : -1;
  return -1;
}

static bool
is_item_result (const TwLowering *lowering, TwOutput output)
{
  const TwLoweredItem *const owner = tw_lowering_get_owner (lowering, output.node);

  return owner != NULL && tw_output_equal (owner->result, output);
}

TwElementValue
tw_trace_get_input (const TwValueTrace *trace, int input, int64_t index)
{
  TwElementValue operand = get_context_input (trace->context, input, index);

  while (!is_item_result (trace->snapshot->lowering, operand.element.output)
         && tw_explain_find_forward (operand.element.output).node == NULL)
    {
      const TwOpContext *const context = find_call (trace->snapshot, operand.element.output);
      const int passthrough_index = context != NULL ? find_passthrough_input (context) : -1;

      if (passthrough_index < 0 || context->in[passthrough_index].value->size != operand.tensor->size
          || context->in[passthrough_index].dtype != operand.tensor->dtype)
        break;
      operand = get_context_input (context, passthrough_index, index);
    }
  return operand;
}

TwElementValue
tw_trace_get_operand (const TwValueTrace *trace, guint term)
{
  const TwTerm *const found = tw_trace_get_term (trace, term);

  return found->n_factors > 0 ? tw_trace_get_input (trace, found->factors[0].input, found->factors[0].index)
                              : (TwElementValue) {};
}

static void
retarget_trace (TwValueTrace *trace, TwElementValue operand)
{
  const TwRecord *const record = tw_snapshot_get_record (trace->snapshot, operand.element.output.node);

  trace->computed = operand;
  trace->is_overridden = record != NULL && record->is_overridden
                         && tw_debug_config_is_element_overridden (trace->snapshot->debug_state->debug_config,
                                                                   operand.element.output, operand.element.index);
  trace->context = trace->is_overridden ? NULL : find_call (trace->snapshot, operand.element.output);
  tw_explanation_clear (&trace->explanation);
  if (trace->context != NULL)
    tw_explain (trace->context, operand.element.output.index, operand.element.index, &trace->explanation);
  else
    trace->explanation = (TwExplanation) { .terms = g_array_new (FALSE, FALSE, sizeof (TwTerm)) };
}

static bool
is_copy (const TwExplanation *explanation)
{
  const TwTerm *const terms = (const TwTerm *) explanation->terms->data;

  return explanation->terms->len == 1 && terms[0].weight == 1
         && (explanation->combine == TW_COMBINE_COPY
             || (terms[0].n_factors == 1 && explanation->combine != TW_COMBINE_FUNCTION));
}

/* Whether both belong to one layer, or to the gradient of one op. */
static bool
are_in_same_layer (const TwLowering *lowering, const TwNode *a, const TwNode *b)
{
  if (a->phase != TW_PHASE_FORWARD || b->phase != TW_PHASE_FORWARD)
    return a->phase == b->phase && a->origin == b->origin;
  return tw_lowering_get_owner (lowering, a) != NULL
         && tw_lowering_get_owner (lowering, a) == tw_lowering_get_owner (lowering, b);
}

/* Skips a layer's final Merge or Reshape, which is not the layer's computation. */
static bool
skip_copy (TwValueTrace *trace)
{
  if (trace->context == NULL || !is_copy (&trace->explanation) || tw_op_has_window (trace->context->node->op))
    return false;

  const TwElementValue source = tw_trace_get_operand (trace, 0);
  if (source.tensor == NULL || find_call (trace->snapshot, source.element.output) == NULL
      || source.element.output.node->op->explain == tw_explain_nothing
      || !are_in_same_layer (trace->snapshot->lowering, trace->context->node, source.element.output.node))
    return false;
  retarget_trace (trace, source);
  return true;
}

static bool
is_parameter (TwOutput output)
{
  while (tw_node_is (output.node, "Identity"))
    output = output.node->inputs[0];
  return tw_node_is (output.node, "Variable") || tw_node_is (output.node, "Const");
}

static void
skip_bias (TwValueTrace *trace)
{
  if (trace->context == NULL || trace->explanation.terms->len != 2
      || !(tw_node_is (trace->context->node, "BiasAdd")
           || (tw_node_is (trace->context->node, "Add") && is_parameter (trace->context->node->inputs[1]))))
    return;

  const TwElementValue sum = tw_trace_get_operand (trace, 0);
  if (sum.tensor == NULL || sum.element.output.node->op->count_multiply_adds == NULL
      || find_call (trace->snapshot, sum.element.output) == NULL)
    return;
  trace->bias = tw_trace_get_operand (trace, 1);
  retarget_trace (trace, sum);
}

static TwValueTraceKind
classify_window (const TwOp *op)
{
  const TwWindowRule *const rule = tw_op_get_rule (op, TW_RULE_WINDOW);

  if (rule->pass == TW_PASS_FORWARD)
    return rule->kind == TW_WINDOW_POOL ? TW_TRACE_POOL : TW_TRACE_CONVOLUTION;
  if (rule->pass == TW_PASS_FILTER_GRADIENT)
    return TW_TRACE_KERNEL_GRADIENT;
  return rule->needs_input ? TW_TRACE_MAX_POOL_GRADIENT : TW_TRACE_TERMS;
}

static TwValueTraceKind
classify_function (const TwOpContext *context, guint n_terms)
{
  const TwOp *const op = context->node->op;

  if (tw_op_has_trait (op, TW_TRAIT_OPTIMIZER_UPDATE))
    return TW_TRACE_UPDATE;
  if (tw_op_has_trait (op, TW_TRAIT_SOFTMAX | TW_TRAIT_CROSS_ENTROPY))
    return TW_TRACE_SOFTMAX;
  if (!tw_dtype_in (context->dtype, TW_FLOATS) || context->out[0].dtype != context->dtype
      || (int) n_terms != context->n_in)
    return TW_TRACE_FORMULA;
  if (n_terms == 1 && (op->category == TW_CATEGORY_ACTIVATION || op->category == TW_CATEGORY_MATH))
    return TW_TRACE_UNARY;
  return n_terms == 2 && op->gradient_of != NULL ? TW_TRACE_ACTIVATION_GRADIENT : TW_TRACE_FORMULA;
}

static TwValueTraceKind
classify_trace (const TwValueTrace *trace)
{
  const TwExplanation *const explanation = &trace->explanation;

  if (explanation->combine == TW_COMBINE_NONE)
    return TW_TRACE_SOURCE;
  if (tw_explain_is_logit_gradient (trace->context->node))
    return TW_TRACE_LOGIT_GRADIENT;
  if (tw_op_has_window (trace->context->node->op))
    return classify_window (trace->context->node->op);
  if (explanation->combine == TW_COMBINE_FUNCTION)
    return classify_function (trace->context, explanation->terms->len);
  if (explanation->terms->len == 1 && explanation->combine == TW_COMBINE_COPY
      && tw_trace_get_term (trace, 0)->n_factors == 0)
    return TW_TRACE_COPY;
  return is_copy (explanation) ? TW_TRACE_COPY : TW_TRACE_TERMS;
}

TwValueTrace *
tw_trace_new (const TwSnapshot *snapshot, TwElementRef element)
{
  const TwTensor *const tensor = tw_explain_find_value (snapshot, element.output);

  if (tensor == NULL || element.index < 0 || element.index >= tensor->size)
    return NULL;

  TwValueTrace *trace = g_new0 (TwValueTrace, 1);
  trace->snapshot = tw_snapshot_ref (snapshot);
  trace->subject = (TwElementValue) { element, tensor };
  retarget_trace (trace, trace->subject);
  while (skip_copy (trace))
    continue;
  skip_bias (trace);
  trace->kind = classify_trace (trace);
  return trace;
}

void
tw_trace_free (TwValueTrace *trace)
{
  tw_explanation_clear (&trace->explanation);
  tw_snapshot_unref (trace->snapshot);
  g_free (trace);
}

static double
compute_term_importance (const TwValueTrace *trace, guint term)
{
  const double value = tw_term_evaluate (tw_trace_get_term (trace, term));

  if (isnan (value))
    return INFINITY;
  if (trace->explanation.combine == TW_COMBINE_MAX)
    return value;
  return trace->explanation.combine == TW_COMBINE_MIN ? -value : fabs (value);
}

int
tw_trace_rank_terms (const TwValueTrace *trace, guint *ranked, int count)
{
  int ranked_count = 0;

  for (guint term = 0; term < trace->explanation.terms->len; term++)
    {
      const double importance = compute_term_importance (trace, term);
      int index = ranked_count;

      for (; index > 0 && importance > compute_term_importance (trace, ranked[index - 1]); index--)
        if (index < count)
          ranked[index] = ranked[index - 1];
      if (index < count)
        ranked[index] = term;
      ranked_count = MIN (ranked_count + 1, count);
    }
  return ranked_count;
}

TwElementValue
tw_trace_find_update (const TwValueTrace *trace)
{
  const TwSnapshot *const snapshot = trace->snapshot;
  const TwElementRef element = trace->subject.element;

  for (int position = 0; position < snapshot->position; position++)
    {
      const TwOpContext *const context = &snapshot->records[position]->context;

      if ((context->node->op->flags & TW_OP_CHANGES_STATE) && context->n_out > 0
          && context->out[0].resource == element.output.node && context->out[0].value != NULL
          && element.index < context->out[0].value->size)
        return (TwElementValue) { { tw_node_output (context->node, 0), element.index }, context->out[0].value };
    }
  return (TwElementValue) {};
}

int64_t
tw_trace_select_default_element (const TwTensor *tensor, int64_t first, int64_t end)
{
  int64_t best = first;
  double max_strength = 0;

  for (int64_t i = first; i < end; i++)
    {
      const double value = tw_tensor_get_real (tensor, i);
      const double strength = value > 0 ? value : -value / 4; /* favors positive values, which pass a ReLU */

      if (!isfinite (value))
        return i;
      if (strength > max_strength)
        {
          max_strength = strength;
          best = i;
        }
    }
  return best;
}
