/* Reading the inputs that give an op its axes, indices and sizes. */
#include "engine/ops/index-arguments.h"

bool
tw_indices_read (const TwOpContext *context, int input, int rank, TwIndexList *list)
{
  const TwValueInfo *const info = &context->in[input];
  const TwTensor *const values = info->value != NULL ? info->value : info->sizes;
  TwShape shape;

  *list = (TwIndexList) { .length = TW_UNKNOWN };
  if (!tw_op_context_require_rank (context, input, rank, &shape))
    return false;
  if (tw_shape_size (&shape) > TW_MAX_INDEX_LIST_LENGTH)
    return tw_op_context_fail (context, _ ("%s expects a short list of integers, but %s has shape %s."),
                               tw_op_context_get_name (context), tw_op_context_get_source_name (context, input),
                               tw_shape_format (&shape).text);

  list->length = (int) tw_shape_size (&shape);
  list->is_fully_known = info->value != NULL;
  for (int i = 0; values != NULL && i < list->length; i++)
    {
      list->values[i] = tw_tensor_get_integer (values, i);
      list->known[i] = list->is_fully_known || list->values[i] != TW_UNKNOWN_SIZE;
    }
  return true;
}

bool
tw_indices_read_per_axis (const TwOpContext *context, int input, TwShape *shape, TwIndexList *list)
{
  if (!tw_indices_read (context, input, 1, list))
    return false;
  if (shape->rank == TW_UNKNOWN && list->length <= TW_MAX_RANK)
    *shape = tw_shape_from_rank (list->length);
  return list->length == TW_UNKNOWN || list->length == shape->rank
         || tw_op_context_fail (context, _ ("%s needs one integer for each axis of the shape %s, but %s has %d."),
                                tw_op_context_get_name (context), tw_shape_format (shape).text,
                                tw_op_context_get_source_name (context, input), list->length);
}

/* TensorFlow accepts a one-element vector where it expects a scalar, and old graphs rely on that. */
static bool
require_single_element (const TwOpContext *context, int input)
{
  TwShape shape;

  return tw_shape_size (&context->in[input].shape) == 1 || tw_op_context_require_rank (context, input, 0, &shape);
}

bool
tw_indices_read_axis (const TwOpContext *context, int input, int rank, int *axis)
{
  *axis = TW_UNKNOWN;
  return require_single_element (context, input)
         && (context->in[input].value == NULL || rank == TW_UNKNOWN
             || tw_op_context_require_axis (context, tw_indices_get (context, input, 0), rank, axis));
}

bool
tw_indices_read_count (const TwOpContext *context, int input, int64_t *count)
{
  *count = TW_UNKNOWN;
  if (!require_single_element (context, input))
    return false;
  if (context->in[input].value == NULL)
    return true;
  *count = tw_indices_get (context, input, 0);
  return *count >= 0
         || tw_op_context_fail (context, _ ("%s needs a count from %s, and a count cannot be %lld."),
                                tw_op_context_get_name (context), tw_op_context_get_source_name (context, input),
                                (long long) *count);
}

bool
tw_indices_require_shape (const TwOpContext *context, int input, const TwShape *shape)
{
  return tw_shape_merge (&context->in[input].shape, shape, NULL)
         || tw_op_context_fail (context, _ ("%s expects the shape %s, but %s has %s."),
                                tw_op_context_get_name (context), tw_shape_format (shape).text,
                                tw_op_context_get_source_name (context, input),
                                tw_shape_format (&context->in[input].shape).text);
}

int
tw_indices_get_axis (const TwOpContext *context, int input, int rank)
{
  const int axis = (int) tw_indices_get (context, input, 0);

  return axis < 0 ? axis + rank : axis;
}

static bool
fail_size_overflow (const TwOpContext *context)
{
  return tw_op_context_fail (context, _ ("%s would produce an axis whose size overflows."),
                             tw_op_context_get_name (context));
}

bool
tw_indices_add (const TwOpContext *context, int64_t a, int64_t b, int64_t *sum)
{
  *sum = TW_UNKNOWN;
  return a == TW_UNKNOWN || b == TW_UNKNOWN || !__builtin_add_overflow (a, b, sum) || fail_size_overflow (context);
}

bool
tw_indices_multiply (const TwOpContext *context, int64_t a, int64_t b, int64_t *product)
{
  *product = TW_UNKNOWN;
  return a == TW_UNKNOWN || b == TW_UNKNOWN || !__builtin_mul_overflow (a, b, product) || fail_size_overflow (context);
}

bool
tw_indices_divide (const TwOpContext *context, TwShape *shape, int axis, int64_t divisor)
{
  if (shape->dims[axis] == TW_UNKNOWN)
    return true;
  if (shape->dims[axis] % divisor != 0)
    return tw_op_context_fail (context, _ ("%s cannot split axis %d of the shape %s evenly by %lld."),
                               tw_op_context_get_name (context), axis, tw_shape_format (shape).text,
                               (long long) divisor);
  shape->dims[axis] /= divisor;
  return true;
}

bool
tw_indices_insert_axis (const TwOpContext *context, TwShape *shape, int axis, int64_t size)
{
  if (shape->rank == TW_MAX_RANK)
    return tw_op_context_fail (context, _ ("%s would make a tensor with more axes than the limit of %d."),
                               tw_op_context_get_name (context), TW_MAX_RANK);
  for (int i = shape->rank++; i > axis; i--)
    shape->dims[i] = shape->dims[i - 1];
  shape->dims[axis] = size;
  return true;
}

void
tw_indices_remove_axis (TwShape *shape, int axis)
{
  shape->rank--;
  for (int i = axis; i < shape->rank; i++)
    shape->dims[i] = shape->dims[i + 1];
}
