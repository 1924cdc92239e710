/* The shared implementation of elementwise ops. */
#include "engine/ops/elementwise.h"

#include "engine/core/memory.h"

#include <string.h>

TwBroadcastIterator
tw_broadcast_iterator_begin (const TwShape *operand_shape, const TwShape *shape)
{
  TwBroadcastIterator iterator = { .shape = shape };
  uint64_t stride = 1; /* unsigned, because the other dimensions of an empty tensor can overflow it */

  for (int axis_from_end = 1; axis_from_end <= operand_shape->rank; axis_from_end++)
    {
      const int64_t size = operand_shape->dims[operand_shape->rank - axis_from_end];

      iterator.strides[shape->rank - axis_from_end] = size == 1 ? 0 : (int64_t) stride;
      stride *= size;
    }
  return iterator;
}

/* Increments the last coordinate, and carries into the previous axis when it wraps. */
void
tw_broadcast_iterator_advance (TwBroadcastIterator *iterator)
{
  for (int axis = iterator->shape->rank - 1; axis >= 0; axis--)
    {
      iterator->element += iterator->strides[axis];
      if (++iterator->coordinates[axis] < iterator->shape->dims[axis])
        return;
      iterator->element -= iterator->strides[axis] * iterator->coordinates[axis];
      iterator->coordinates[axis] = 0;
    }
}

bool
tw_elementwise_infer (TwOpContext *context)
{
  const TwElementwise *const rule = tw_op_get_rule (context->node->op, TW_RULE_ELEMENTWISE);

  if (rule->returns_bool)
    context->out[0].dtype = TW_BOOL;
  return tw_infer_broadcast (context);
}

static double
get_parameter (const TwOpContext *context)
{
  const TwElementwise *const rule = tw_op_get_rule (context->node->op, TW_RULE_ELEMENTWISE);

  return rule->parameter != NULL ? tw_attr_float (context->attrs, rule->parameter) : 0;
}

static double
apply_real (const TwElementwise *rule, TwDType dtype, const double *x)
{
  return dtype == TW_FLOAT32 && rule->real_float32 != NULL ? rule->real_float32 (x) : rule->real (x);
}

/* One application of a rule: the tensor and element index of each operand. */
typedef struct
{
  const TwElementwise *rule;
  const TwOpContext *context; /* only for the rule's check */
  TwDType dtype;
  int count;
  const TwTensor *tensors[TW_MAX_OPERANDS];
  int64_t elements[TW_MAX_OPERANDS];
  double parameter;
  GError **error;
} Operands;

static bool
apply_rule (const Operands *operands, TwTensor *result, int64_t index)
{
  const TwElementwise *const rule = operands->rule;
  const TwTensor *const *const tensors = operands->tensors;
  const int64_t *const elements = operands->elements;

  if (tw_dtype_in (operands->dtype, TW_FLOATS))
    {
      double x[TW_MAX_OPERANDS + 1];

      for (int i = 0; i < operands->count; i++)
        x[i] = tw_tensor_get_real (tensors[i], elements[i]);
      x[operands->count] = operands->parameter;
      tw_tensor_set_real (result, index, apply_real (rule, operands->dtype, x));
    }
  else if (tw_dtype_in (operands->dtype, TW_INTEGERS | TW_BOOLS))
    {
      int64_t x[TW_MAX_OPERANDS];

      for (int i = 0; i < operands->count; i++)
        x[i] = tw_tensor_get_integer (tensors[i], elements[i]);
      if (rule->check_integers != NULL && !rule->check_integers (operands->context, x))
        return false;
      tw_tensor_set_integer (result, index, rule->integer (x));
    }
  else if (tw_dtype_in (operands->dtype, TW_COMPLEXES))
    {
      TwComplex x[TW_MAX_OPERANDS];

      for (int i = 0; i < operands->count; i++)
        x[i] = tw_tensor_get_complex (tensors[i], elements[i]);
      tw_tensor_set_complex (result, index, rule->complex_number (x));
    }
  else if (operands->count == 2)
    {
      const char *const a = tw_tensor_get_string (tensors[0], elements[0]);
      const char *const b = tw_tensor_get_string (tensors[1], elements[1]);

      /* A string that is concatenated with itself doubles in length at every node. */
      if (result->dtype == TW_STRING && !tw_memory_check_budget (strlen (a) + strlen (b), operands->error))
        return false;
      rule->string (a, b, result, index);
    }
  return true;
}

bool
tw_elementwise_compute (TwOpContext *context)
{
  TwTensor *const result = context->out[0].value;
  Operands operands = { tw_op_get_rule (context->node->op, TW_RULE_ELEMENTWISE),
                        context,
                        context->dtype,
                        context->n_in,
                        .parameter = get_parameter (context),
                        .error = context->error };
  TwBroadcastIterator iterators[TW_MAX_OPERANDS];

  for (int i = 0; i < operands.count; i++)
    {
      operands.tensors[i] = context->in[i].value;
      iterators[i] = tw_broadcast_iterator_begin (&context->in[i].shape, &result->shape);
    }
  for (int64_t index = 0; index < result->size; index++)
    {
      for (int i = 0; i < operands.count; i++)
        {
          operands.elements[i] = iterators[i].element;
          tw_broadcast_iterator_advance (&iterators[i]);
        }
      if (!apply_rule (&operands, result, index))
        return false;
    }
  return true;
}

void
tw_elementwise_reduce (const char *op, const TwTensor *values, TwTensor *totals, const TwShape *shape)
{
  Operands operands = {
    tw_op_get_rule (tw_op_find (op), TW_RULE_ELEMENTWISE), NULL, values->dtype, 2, { totals, values }
  };
  TwBroadcastIterator iterator = tw_broadcast_iterator_begin (shape, &values->shape);

  for (int64_t index = 0; index < values->size; index++, tw_broadcast_iterator_advance (&iterator))
    {
      operands.elements[0] = iterator.element;
      operands.elements[1] = index;
      apply_rule (&operands, totals, iterator.element);
    }
}

void
tw_elementwise_gradient (TwBackprop *backprop)
{
  const TwNode *const node = backprop->node;
  const TwElementwise *const rule = tw_op_get_rule (node->op, TW_RULE_ELEMENTWISE);

  for (int input = 0; input < node->n_inputs; input++)
    if (tw_backprop_needs_gradient (backprop, input))
      {
        const TwPartialDerivativeContext partial = {
          .builder = backprop->builder,
          .node = node,
          .input = input,
          .x = node->inputs[input],
          .other = node->n_inputs == 2 ? node->inputs[1 - input] : TW_NO_OUTPUT,
          .y = tw_backprop_get_output (backprop, 0),
          .dy = tw_backprop_get_output_gradient (backprop, 0),
        };

        tw_backprop_accumulate_unbroadcast (backprop, input, rule->partial (&partial));
      }
}

TwOutput
tw_partial_build_scalar (const TwPartialDerivativeContext *p, double value)
{
  return tw_build_scalar (p->builder, NULL, p->node->outputs[0].dtype, value);
}

TwOutput
tw_partial_build_masked_dy (const TwPartialDerivativeContext *p, TwOutput condition)
{
  return tw_backprop_build (p, "SelectV2", condition, p->dy, tw_partial_build_scalar (p, 0));
}

TwOutput
tw_partial_build_grad_op (const TwPartialDerivativeContext *p)
{
  g_autofree char *name = g_strconcat (p->node->op->name, "Grad", NULL);
  const char *const second_port = tw_op_find (name)->inputs[1].name;

  if (g_str_equal (second_port, "dy"))
    return tw_backprop_build (p, name, p->y, p->dy);
  return tw_build_like (p->builder, name, TW_INPUTS (p->dy, g_str_equal (second_port, "features") ? p->x : p->y),
                        p->node);
}

static double
elementwise_formula (const TwOpContext *context, const double *operands, int n_operands)
{
  const TwElementwise *const rule = tw_op_get_rule (context->node->op, TW_RULE_ELEMENTWISE);
  double reals[TW_MAX_OPERANDS + 1] = {};
  int64_t integers[TW_MAX_OPERANDS] = {};

  if (tw_dtype_promote (context->dtype) == TW_INT64)
    {
      for (int i = 0; i < n_operands; i++)
        integers[i] = operands[i] < 0x1p63 ? (int64_t) operands[i] : INT64_MAX;
      return (double) rule->integer (integers);
    }
  for (int i = 0; i < n_operands; i++)
    reals[i] = operands[i];
  reals[n_operands] = get_parameter (context);
  return apply_real (rule, context->dtype, reals);
}

void
tw_elementwise_explain (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  const TwElementwise *const rule = tw_op_get_rule (context->node->op, TW_RULE_ELEMENTWISE);

  if (!tw_dtype_in (context->dtype, TW_REALS | TW_BOOLS))
    return; /* terms are real numbers */
  explanation->combine = rule->combine != TW_COMBINE_NONE ? rule->combine : TW_COMBINE_FUNCTION;
  explanation->formula = elementwise_formula;
  tw_explain_operands (explanation, index);
}

bool
tw_shape_is_suffix_broadcast (const TwShape *operand_shape, const TwShape *shape)
{
  int axis = 0;

  while (axis < operand_shape->rank && operand_shape->dims[axis] == 1)
    axis++;
  for (; axis < operand_shape->rank; axis++)
    if (operand_shape->dims[axis] != tw_shape_dim (shape, axis - operand_shape->rank))
      return false;
  return true;
}
