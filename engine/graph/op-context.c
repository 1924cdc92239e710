/* Op execution: dtype checks, shape inference and kernel dispatch. */
#include "engine/graph/op-context.h"

#include "engine/core/shape-limits.h"
#include "engine/core/tensor-elements.h"

#include <string.h>

/* Bounds the output count of Split and Unpack, which comes from the model file. */
constexpr int MAX_OUTPUTS = 4096;

bool
tw_op_context_fail (const TwOpContext *context, const char *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  g_propagate_error (context->error, g_error_new_valist (TW_ERROR, TW_ERROR_INVALID_ARGUMENT, format, arguments));
  va_end (arguments);
  return false;
}

bool
tw_op_context_block (TwOpContext *context)
{
  context->blocked = true;
  return false;
}

const char *
tw_op_context_get_name (const TwOpContext *context)
{
  return context->node->name;
}

const char *
tw_op_context_get_source_name (const TwOpContext *context, int input)
{
  return context->node->inputs[input].node->name;
}

static const TwPort *
get_port (const TwOpContext *context, int input)
{
  return tw_op_get_input_port (context->node->op, input, context->n_in);
}

bool
tw_op_context_require_rank (const TwOpContext *context, int input, int rank, TwShape *shape)
{
  const TwShape expected = tw_shape_from_rank (rank);

  if (tw_shape_merge (&context->in[input].shape, &expected, shape))
    return true;
  return tw_op_context_fail (context, _ ("%s expects a tensor of rank %d as its “%s”, but %s has shape %s."),
                             tw_op_context_get_name (context), rank, get_port (context, input)->name,
                             tw_op_context_get_source_name (context, input),
                             tw_shape_format (&context->in[input].shape).text);
}

bool
tw_op_context_require_axis (const TwOpContext *context, int64_t axis, int rank, int *result)
{
  if (axis < -rank || axis >= rank)
    return tw_op_context_fail (context, _ ("%s uses axis %lld, which is out of range for a tensor of rank %d."),
                               tw_op_context_get_name (context), (long long) axis, rank);
  *result = (int) (axis < 0 ? axis + rank : axis);
  return true;
}

static bool
require_size_within_limit (const TwOpContext *context, const TwShape *shape)
{
  return tw_shape_is_within_limit (shape)
         || tw_fail (context->error, TW_ERROR_RESOURCE_EXHAUSTED,
                     _ ("%s needs a tensor of shape %s, which exceeds the maximum tensor size."),
                     tw_op_context_get_name (context), tw_shape_format (shape).text);
}

bool
tw_op_context_read_shape_input (const TwOpContext *context, int input, TwShape *shape, int *wildcard)
{
  const TwValueInfo *const info = &context->in[input];
  const TwTensor *const sizes = info->value != NULL ? info->value : info->sizes;
  const int64_t rank = tw_shape_size (&info->shape);

  if (wildcard != NULL)
    *wildcard = -1;
  if (info->shape.rank > 1 || rank > TW_MAX_RANK)
    return tw_op_context_fail (context, _ ("%s expects a list of at most %d sizes, but %s has shape %s."),
                               tw_op_context_get_name (context), TW_MAX_RANK,
                               tw_op_context_get_source_name (context, input), tw_shape_format (&info->shape).text);

  *shape = tw_shape_from_rank ((int) rank);
  for (int axis = 0; sizes != NULL && axis < rank; axis++)
    {
      const int64_t size = tw_tensor_get_integer (sizes, axis);

      if (size >= 0)
        shape->dims[axis] = size;
      else if (size == -1 && wildcard != NULL && *wildcard < 0)
        *wildcard = axis;
      else if (size != TW_UNKNOWN_SIZE || sizes == info->value)
        return tw_op_context_fail (context, _ ("%s cannot use %lld as the size of axis %d."),
                                   tw_op_context_get_name (context), (long long) size, axis);
    }
  return require_size_within_limit (context, shape);
}

bool
tw_op_context_is_float32 (const TwOpContext *context)
{
  return context->dtype == TW_FLOAT32;
}

bool
tw_infer_same_shape (TwOpContext *context)
{
  context->out[0].shape = context->in[0].shape;
  return true;
}

bool
tw_infer_broadcast (TwOpContext *context)
{
  TwShape *const shape = &context->out[0].shape;

  *shape = context->in[0].shape;
  for (int i = 1; i < context->n_in; i++)
    if (!tw_shape_broadcast (shape, &context->in[i].shape, shape))
      return tw_op_context_fail (context,
                                 _ ("%s cannot broadcast the shape %s of %s with the shape %s of %s. Counting from the "
                                    "last axis, sizes must be equal or 1."),
                                 tw_op_context_get_name (context), tw_shape_format (shape).text,
                                 tw_op_context_get_source_name (context, i - 1),
                                 tw_shape_format (&context->in[i].shape).text,
                                 tw_op_context_get_source_name (context, i));
  return true;
}

static bool
check_port (const TwOpContext *context, int input)
{
  const TwPort *const port = get_port (context, input);
  const TwTypeSet types = port->types != 0 ? port->types : context->node->op->types;
  const TwValueInfo *const info = &context->in[input];
  const bool expects_queue = types == TW_TYPE_SET (TW_RESOURCE);

  if ((port->flags & TW_PORT_HANDLE) && (info->resource == NULL || expects_queue != (info->dtype == TW_RESOURCE)))
    return tw_op_context_fail (context,
                               expects_queue ? _ ("%s needs a queue as its “%s”, but %s is not one.")
                                             : _ ("%s needs a variable as its “%s”, but %s is not one."),
                               tw_op_context_get_name (context), port->name,
                               tw_op_context_get_source_name (context, input));
  if (tw_dtype_in (info->dtype, types) || (port->flags & TW_PORT_UNREAD))
    return true;

  g_autofree char *accepted = tw_type_set_to_string (types);
  return tw_op_context_fail (context, _ ("%s expects %s as its “%s”, but %s outputs %s. Insert a Cast between them."),
                             tw_op_context_get_name (context), accepted, port->name,
                             tw_op_context_get_source_name (context, input), tw_dtype_name (info->dtype));
}

bool
tw_op_context_check_types (TwOpContext *context)
{
  int first = -1;

  for (int i = 0; i < context->n_in; i++)
    {
      if (get_port (context, i)->types != 0)
        continue;
      if (first < 0)
        first = i;
      if (context->in[i].dtype != context->in[first].dtype)
        return tw_op_context_fail (context,
                                   _ ("%s needs inputs of one type, but %s is %s and %s is %s. "
                                      "Convert one of them with Cast."),
                                   tw_op_context_get_name (context), tw_op_context_get_source_name (context, first),
                                   tw_dtype_name (context->in[first].dtype), tw_op_context_get_source_name (context, i),
                                   tw_dtype_name (context->in[i].dtype));
    }
  for (int i = 0; i < context->n_in; i++)
    if (!check_port (context, i))
      return false;
  context->dtype = tw_node_get_dtype (context->node);
  return true;
}

TwDType
tw_node_get_dtype (const TwNode *node)
{
  for (int i = 0; i < node->n_inputs; i++)
    if (tw_op_get_input_port (node->op, i, node->n_inputs)->types == 0)
      return tw_output_get_info (node->inputs[i])->dtype;
  return TW_DTYPE_UNKNOWN;
}

bool
tw_op_context_count_outputs (TwOpContext *context)
{
  const TwOp *const op = context->node->op;

  if (op->count_outputs != NULL)
    context->n_out = op->count_outputs (context);
  else
    context->n_out = op->outputs != NULL ? (int) g_strv_length ((char **) op->outputs) : 1;
  return (context->n_out >= 0 && context->n_out <= MAX_OUTPUTS)
         || tw_op_context_fail (context, _ ("%s needs a known number of outputs, %d at most."),
                                tw_op_context_get_name (context), MAX_OUTPUTS);
}

bool
tw_op_context_infer (TwOpContext *context)
{
  for (int i = 0; i < context->n_out; i++)
    {
      context->out[i].dtype = context->dtype;
      context->out[i].shape = TW_SHAPE_UNKNOWN;
    }
  if (context->node->op->infer != NULL && !context->node->op->infer (context))
    return false;
  for (int i = 0; i < context->n_out; i++)
    if (!require_size_within_limit (context, &context->out[i].shape))
      return false;
  return true;
}

const TwKernel *
tw_op_context_select_kernel (const TwOpContext *context)
{
  for (const TwKernel *kernel = context->node->op->kernels; kernel != NULL && kernel->name != NULL; kernel++)
    if (kernel->accepts (context))
      return kernel;
  return NULL;
}

static bool
allocate_outputs (TwOpContext *context, bool promote, bool clear)
{
  for (int i = 0; i < context->n_out; i++)
    {
      TwValueInfo *const info = &context->out[i];
      const TwDType dtype = promote ? tw_dtype_promote (info->dtype) : info->dtype;

      tw_tensor_unref (info->value);
      info->value = (clear ? tw_tensor_new_zeros : tw_tensor_new) (dtype, info->shape, context->error);
      if (info->value == NULL)
        return false;
    }
  return true;
}

static bool
cast_value (TwTensor **value, TwDType dtype, GError **error)
{
  g_autoptr (TwTensor) converted = tw_tensor_cast (*value, dtype, error);

  tw_tensor_replace (value, converted);
  return converted != NULL;
}

/* Promotion lets a reference kernel handle three dtypes instead of ten. It loses no accuracy: a float64 result
 * rounds to the correct float32, and an int64 result wraps to the correct int8. */
static bool
compute_promoted (TwOpContext *context)
{
  const TwValueInfo *const original = context->in;
  g_autofree TwValueInfo *promoted = g_new0 (TwValueInfo, context->n_in);
  bool ok = allocate_outputs (context, true, true);

  for (int i = 0; ok && i < context->n_in; i++)
    {
      tw_value_info_copy (&promoted[i], &original[i]);
      ok = promoted[i].value == NULL
           || cast_value (&promoted[i].value, tw_dtype_promote (promoted[i].dtype), context->error);
    }
  context->in = promoted;
  ok = ok && context->node->op->compute (context);
  context->in = original;

  for (int i = 0; i < context->n_in; i++)
    tw_value_info_clear (&promoted[i]);
  for (int i = 0; ok && i < context->n_out; i++)
    ok = cast_value (&context->out[i].value, context->out[i].dtype, context->error);
  return ok;
}

/* The other axes of an empty tensor can be arbitrarily long, so even an empty loop over them might not terminate. */
static bool
has_only_empty_outputs (const TwOpContext *context)
{
  for (int i = 0; i < context->n_out; i++)
    if (tw_shape_size (&context->out[i].shape) != 0)
      return false;
  return context->n_out > 0;
}

bool
tw_op_context_compute (TwOpContext *context, const TwKernel *kernel)
{
  const TwOp *const op = context->node->op;

  if (op->flags & TW_OP_ALLOCATES_OUTPUTS)
    return (kernel != NULL ? kernel->compute : op->compute) (context);
  if (has_only_empty_outputs (context))
    return allocate_outputs (context, false, false);
  if (kernel != NULL)
    return allocate_outputs (context, false, false) && kernel->compute (context);
  if (op->flags & TW_OP_PRESERVES_DTYPES)
    return allocate_outputs (context, false, true) && op->compute (context);
  return compute_promoted (context);
}
