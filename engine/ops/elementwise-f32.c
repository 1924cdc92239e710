/* The float32 kernels of elementwise ops. */
#include "engine/ops/elementwise.h"

#include "kernels/cpu/thread-pool.h"

TwElementwiseKernel
tw_elementwise_get_kernel (const TwNode *node)
{
  const TwElementwise *const rule =
      node->op->rule_kind == TW_RULE_ELEMENTWISE ? tw_op_get_rule (node->op, TW_RULE_ELEMENTWISE) : NULL;

  if (rule == NULL || tw_node_get_dtype (node) != TW_FLOAT32)
    return (TwElementwiseKernel) {};
  return (TwElementwiseKernel) { rule->float32,
                                 rule->parameter != NULL ? (float) tw_attr_float (node->attrs, rule->parameter) : 0 };
}

static bool
accepts_float32 (const TwOpContext *context)
{
  const TwShape *const shape = &context->out[0].shape;

  return tw_elementwise_get_kernel (context->node).run != NULL
         && (tw_shape_is_suffix_broadcast (&context->in[0].shape, shape)
             || tw_shape_is_suffix_broadcast (&context->in[context->n_in - 1].shape, shape));
}

/* An operand whose broadcast is not a simple repetition, such as a column, is first expanded into result. */
static TwBroadcastOperand
prepare_operand (const TwTensor *operand, TwTensor *result)
{
  if (result->size == 0 || tw_shape_is_suffix_broadcast (&operand->shape, &result->shape))
    return (TwBroadcastOperand) { operand->data, operand->size };

  const int64_t length = tw_shape_dim (&result->shape, -1);
  const int64_t operand_length = tw_shape_dim (&operand->shape, -1);
  TwShape rows = result->shape;
  TwShape operand_rows = operand->shape;

  rows.rank--;
  operand_rows.rank--;
  TwBroadcastIterator iterator = tw_broadcast_iterator_begin (&operand_rows, &rows);
  for (int64_t row_start = 0; row_start < result->size; row_start += length, tw_broadcast_iterator_advance (&iterator))
    for (int64_t i = 0; i < length; i++)
      ((float *) result->data)[row_start + i] =
          ((const float *) operand->data)[iterator.element * operand_length + (operand_length > 1 ? i : 0)];
  return (TwBroadcastOperand) { result->data, result->size };
}

static bool
compute_float32 (TwOpContext *context)
{
  TwTensor *const result = context->out[0].value;

  tw_cpu_elementwise (tw_elementwise_get_kernel (context->node), prepare_operand (context->in[0].value, result),
                      prepare_operand (context->in[context->n_in - 1].value, result), result->data, result->size,
                      context->threads);
  return true;
}

static bool
accepts_elements (const TwOpContext *context)
{
  const TwElementwise *const rule = tw_op_get_rule (context->node->op, TW_RULE_ELEMENTWISE);

  for (int i = 0; i < context->n_in; i++)
    if (context->in[i].dtype != TW_FLOAT32
        || !tw_shape_is_suffix_broadcast (&context->in[i].shape, &context->out[0].shape))
      return false;
  return rule->real != NULL && rule->real_float32 == NULL;
}

static void
apply_to_elements (const void *data, TwWorkRange range)
{
  const TwOpContext *const context = data;
  const TwElementwise *const rule = tw_op_get_rule (context->node->op, TW_RULE_ELEMENTWISE);
  double x[TW_MAX_OPERANDS + 1];
  int64_t elements[TW_MAX_OPERANDS];

  for (int i = 0; i < context->n_in; i++)
    elements[i] = range.first % MAX (context->in[i].value->size, 1);
  x[context->n_in] = tw_elementwise_get_kernel (context->node).parameter;
  for (int64_t index = range.first; index < range.end; index++)
    {
      for (int i = 0; i < context->n_in; i++)
        {
          x[i] = ((const float *) tw_op_context_get_input (context, i))[elements[i]];
          elements[i] = elements[i] + 1 < context->in[i].value->size ? elements[i] + 1 : 0;
        }
      if (rule->returns_bool)
        ((uint8_t *) tw_op_context_get_output (context, 0))[index] = rule->real (x) != 0;
      else
        ((float *) tw_op_context_get_output (context, 0))[index] = (float) rule->real (x);
    }
}

/* For an op without a vector kernel: applies the reference function, without promoted copies and broadcast
 * iterators. */
static bool
compute_elements (TwOpContext *context)
{
  const int64_t size = context->out[0].value->size;

  tw_cpu_parallel_for (tw_cpu_count_ranges (context->threads, size, 8), size, apply_to_elements, context);
  return true;
}

const TwKernel tw_elementwise_kernels[] = { { "vector", accepts_float32, compute_float32 },
                                            { "cells", accepts_elements, compute_elements },
                                            { NULL } };
