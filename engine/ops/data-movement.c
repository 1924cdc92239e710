/* The shared implementation of data movement ops. */
#include "engine/ops/data-movement.h"

#include "engine/ops/index-arguments.h"

int64_t
tw_copy_context_get_stride (const TwShape *shape, int axis)
{
  int64_t stride = 1;

  for (int inner_axis = axis + 1; inner_axis < shape->rank; inner_axis++)
    stride *= shape->dims[inner_axis];
  return stride;
}

void
tw_copy_context_init_strides (TwCopyContext *copy)
{
  for (int axis = 0; axis < copy->input_shape.rank; axis++)
    copy->strides[axis] = tw_copy_context_get_stride (&copy->input_shape, axis);
}

TwSourceRange
tw_copy_context_find_strided_source (const TwCopyContext *copy, int64_t index)
{
  const TwShape *const to = &copy->output_shape;
  TwSourceRange source = { copy->input, copy->start_index, 1, to->rank > 0 ? copy->strides[to->rank - 1] : 0 };
  int64_t coordinates[TW_MAX_RANK];

  tw_shape_unravel (to, index, coordinates);
  for (int axis = 0; axis < to->rank; axis++)
    source.index += coordinates[axis] * copy->strides[axis];

  /* Extends the run across every outer axis that is contiguous with the inner ones. */
  for (int axis = to->rank - 1; axis >= 0 && copy->strides[axis] == source.step * source.length; axis--)
    source.length *= to->dims[axis];
  source.length -= index % source.length;
  return source;
}

bool
tw_copy_context_infer (TwOpContext *context)
{
  const TwDataMovementRule *const rule = tw_op_get_rule (context->node->op, TW_RULE_MOVE);

  return rule->infer_shape (context, &context->in[0].shape, &context->out[0].shape);
}

void
tw_copy_context_gradient (TwBackprop *backprop)
{
  const TwNode *const node = backprop->node;
  const TwDataMovementRule *const rule = tw_op_get_rule (node->op, TW_RULE_MOVE);
  g_autofree TwOutput *inputs = g_new (TwOutput, node->n_inputs + 1);

  inputs[0] = tw_backprop_build (backprop, "Shape", node->inputs[0]);
  for (int i = 1; i < node->n_inputs; i++)
    inputs[i] = node->inputs[i];
  inputs[node->n_inputs] = tw_backprop_get_output_gradient (backprop, 0);
  tw_backprop_accumulate (
      backprop, 0,
      tw_build_like (backprop->builder, rule->gradient_op, (TwInputs) { node->n_inputs + 1, inputs }, node));
}

bool
tw_copy_context_grad_infer (TwOpContext *context)
{
  const TwDataMovementRule *const rule = tw_op_get_rule (context->node->op, TW_RULE_MOVE);
  TwShape output_shape = TW_SHAPE_UNKNOWN;

  return tw_op_context_read_shape_input (context, 0, &context->out[0].shape, NULL)
         && rule->infer_shape (context, &context->out[0].shape, &output_shape)
         && tw_indices_require_shape (context, context->n_in - 1, &output_shape);
}

/* The first input of type T. */
static int
find_data_input (const TwOpContext *context)
{
  int input = 0;

  while (tw_op_get_input_port (context->node->op, input, context->n_in)->types != 0)
    input++;
  return input;
}

static TwCopyContext
make_copy_context (const TwOpContext *context, int output, bool backward)
{
  const TwDataMovementRule *const rule = tw_op_get_rule (context->node->op, TW_RULE_MOVE);
  const int input = find_data_input (context);
  TwCopyContext copy = {
    .context = context,
    .output = output,
    .input = input,
    .input_shape = backward ? context->out[output].shape : context->in[input].shape,
    .output_shape = backward ? context->in[input].shape : context->out[output].shape,
  };

  if (rule->prepare != NULL && tw_shape_size (&copy.output_shape) > 0)
    rule->prepare (&copy);
  return copy;
}

static TwSourceRange
find_source_range (const TwCopyContext *copy, int64_t index)
{
  const TwDataMovementRule *const rule = tw_op_get_rule (copy->context->node->op, TW_RULE_MOVE);

  return rule->find_source (copy, index);
}

void
tw_copy_context_copy_row (TwTensor *to, int64_t index, const TwTensor *from, TwSourceRange source)
{
  if (source.step == 1)
    tw_tensor_copy_elements (to, index, from, source.index, source.length);
  else if (to->dtype == TW_FLOAT32)
    for (int64_t i = 0; i < source.length; i++)
      ((float *) to->data)[index + i] = ((const float *) from->data)[source.index + i * source.step];
  else
    for (int64_t i = 0; i < source.length; i++)
      tw_tensor_copy_elements (to, index + i, from, source.index + i * source.step, 1);
}

bool
tw_copy_context_compute (TwOpContext *context)
{
  for (int output = 0; output < context->n_out; output++)
    {
      TwValueInfo *const info = &context->out[output];
      g_autoptr (TwTensor) result = tw_tensor_new_zeros (info->dtype, info->shape, context->error);

      if (result == NULL)
        return false;

      const TwCopyContext copy = make_copy_context (context, output, false);
      for (int64_t index = 0; index < result->size;)
        {
          const TwSourceRange source = find_source_range (&copy, index);

          if (source.input != TW_FROM_ZERO)
            tw_copy_context_copy_row (result, index, context->in[source.input].value, source);
          index += source.length;
        }
      tw_value_info_set (info, result);
    }
  return true;
}

void
tw_copy_context_explain (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  const TwCopyContext copy = make_copy_context (context, output, false);
  const TwSourceRange source = find_source_range (&copy, index);

  explanation->combine = TW_COMBINE_COPY;
  if (source.input == TW_FROM_ZERO)
    tw_explain_constant (explanation, 0);
  else
    tw_explain_element (explanation, source.input, source.index);
}

/* Both tensors have the same promoted dtype. */
static void
add_element (TwTensor *sum, int64_t to, const TwTensor *terms, int64_t from)
{
  if (sum->dtype == TW_FLOAT64)
    ((double *) sum->data)[to] += ((const double *) terms->data)[from];
  else if (sum->dtype == TW_INT64)
    ((uint64_t *) sum->data)[to] += ((const uint64_t *) terms->data)[from]; /* unsigned, so that it may wrap */
  else
    ((TwComplex *) sum->data)[to] += ((const TwComplex *) terms->data)[from];
}

bool
tw_copy_context_grad_compute (TwOpContext *context)
{
  const TwCopyContext copy = make_copy_context (context, 0, true);
  const TwTensor *const dy = context->in[copy.input].value;

  for (int64_t index = 0; index < dy->size;)
    {
      const TwSourceRange source = find_source_range (&copy, index);

      for (int64_t i = 0; source.input != TW_FROM_ZERO && i < source.length; i++)
        add_element (context->out[0].value, source.index + i * source.step, dy, index + i);
      index += source.length;
    }
  return true;
}

void
tw_copy_context_grad_explain (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  const TwCopyContext copy = make_copy_context (context, output, true);

  explanation->combine = TW_COMBINE_SUM;
  for (int64_t dy_index = 0; dy_index < context->in[copy.input].value->size; dy_index++)
    {
      const TwSourceRange source = find_source_range (&copy, dy_index);

      if (source.input != TW_FROM_ZERO && source.index == index)
        tw_explain_element (explanation, copy.input, dy_index);
    }
}
