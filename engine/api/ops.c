/* Public API: builds any op by name, with shorthands for arithmetic and queue ops. */
#include "engine/api/scope.h"
#include "engine/core/keyword-arguments.h"
#include "engine/core/tensor-literal.h"
#include "engine/graph/dropout.h"

static TwOutput
build_with_keywords (const char *default_name, const char *op, TwInputs inputs, const char *keywords)
{
  json_t *attrs = tw_scope_read_keywords (keywords, NULL, op);
  g_autoptr (json_t) name = json_incref (json_object_get (attrs, "name"));

  if (name != NULL && json_string_length (name) == 0)
    tw_builder_fail (tw_scope_get_builder (), TW_ERROR_INVALID_ARGUMENT, _ ("The name of a %s node must be a string."),
                     op);
  json_object_del (attrs, "name");
  return tw_build_named (tw_scope_get_builder (), name != NULL ? json_string_value (name) : default_name, op, inputs,
                         attrs);
}

TwOutput
tw_op (const char *op, TwInputs inputs, const char *keywords)
{
  return build_with_keywords (NULL, op, inputs, keywords);
}

TwOutput
tw_constant (const char *literal)
{
  TwBuilder *const builder = tw_scope_get_builder ();

  if (builder->error != NULL)
    return TW_NO_OUTPUT;

  /* Only a literal with a dtype prefix needs the keyword parser. The JSON parser's errors include the line and
   * column. */
  g_autoptr (json_t) typed = tw_keywords_parse_value (literal);
  g_autoptr (TwTensor) value = json_is_object (typed) ? tw_tensor_from_json (typed, TW_DTYPE_UNKNOWN, &builder->error)
                                                      : tw_tensor_parse (literal, TW_DTYPE_UNKNOWN, &builder->error);
  return tw_constant_tensor (value);
}

TwOutput
tw_constant_tensor (const TwTensor *value)
{
  return tw_build_constant (tw_scope_get_builder (), NULL, value);
}

TwOutput
tw_placeholder (const char *name, TwDType dtype, TwShape shape)
{
  if (!tw_scope_require_rank (shape, "Placeholder"))
    return TW_NO_OUTPUT;
  return tw_build_named (tw_scope_get_builder (), name, "Placeholder", TW_NO_INPUTS,
                         json_pack ("{ss so}", "dtype", tw_dtype_name (dtype), "shape", tw_json_from_shape (&shape)));
}

TwOutput
tw_add (TwOutput x, TwOutput y)
{
  return build_with_keywords ("add", "Add", TW_INPUTS (x, y), NULL);
}

TwOutput
tw_subtract (TwOutput x, TwOutput y)
{
  return build_with_keywords ("sub", "Sub", TW_INPUTS (x, y), NULL);
}

TwOutput
tw_multiply (TwOutput x, TwOutput y)
{
  return build_with_keywords ("mul", "Mul", TW_INPUTS (x, y), NULL);
}

TwOutput
tw_divide (TwOutput x, TwOutput y)
{
  return build_with_keywords ("truediv", "RealDiv", TW_INPUTS (x, y), NULL);
}

TwOutput
tw_matmul (TwOutput a, TwOutput b)
{
  return tw_op ("MatMul", TW_INPUTS (a, b), NULL);
}

TwOutput
tw_square (TwOutput x)
{
  return tw_op ("Square", TW_INPUTS (x), NULL);
}

TwOutput
tw_cast (TwOutput x, TwDType dtype)
{
  return tw_build_with (tw_scope_get_builder (), "Cast", TW_INPUTS (x), "DstT=%s", tw_dtype_name (dtype));
}

TwOutput
tw_reshape (TwOutput x, TwShape shape)
{
  if (!tw_scope_require_rank (shape, "Reshape"))
    return TW_NO_OUTPUT;
  if (shape.rank == TW_UNKNOWN)
    return tw_builder_fail (tw_scope_get_builder (), TW_ERROR_INVALID_ARGUMENT, _ ("Reshape needs a list of sizes."));
  return tw_op ("Reshape",
                TW_INPUTS (x, tw_build_int_vector (tw_scope_get_builder (), "Reshape/shape", shape.rank, shape.dims)),
                NULL);
}

static TwOutput
build_all_axes (TwOutput x)
{
  TwBuilder *const builder = tw_scope_get_builder ();
  const int rank = tw_output_get_shape (x).rank;
  int64_t axes[TW_MAX_RANK];

  if (rank == TW_UNKNOWN)
    {
      const TwOutput start = tw_build_scalar (builder, "range/start", TW_INT32, 0);
      const TwOutput limit = tw_build (builder, "Rank", TW_INPUTS (x));
      const TwOutput delta = tw_build_scalar (builder, "range/delta", TW_INT32, 1);

      return tw_build_named (builder, "range", "Range", TW_INPUTS (start, limit, delta), NULL);
    }
  for (int axis = 0; axis < rank; axis++)
    axes[axis] = axis;
  return tw_build_int_vector (builder, NULL, rank, axes);
}

TwOutput
tw_reduce_sum (TwOutput x, const char *axes)
{
  return tw_op ("Sum", TW_INPUTS (x, axes != NULL ? tw_constant (axes) : build_all_axes (x)), NULL);
}

TwOutput
tw_reduce_mean (TwOutput x, const char *axes)
{
  return tw_op ("Mean", TW_INPUTS (x, axes != NULL ? tw_constant (axes) : build_all_axes (x)), NULL);
}

TwOutput
tw_dropout (TwOutput x, TwOutput rate)
{
  if (!tw_scope_require_tensor (x, "dropout") || !tw_scope_require_tensor (rate, "dropout"))
    return TW_NO_OUTPUT;

  g_autoptr (TwScope) scope = tw_with_name_scope ("dropout");
  return tw_build_dropout (&scope->builder, x, rate);
}

TwOutput
tw_group (TwInputs members)
{
  g_autoptr (TwScope) scope = tw_with_control_dependencies (members);

  return tw_build_named (&scope->builder, "group_deps", "NoOp", TW_NO_INPUTS, NULL);
}

TwOutput
tw_fifo_queue (const char *keywords)
{
  return build_with_keywords ("fifo_queue", "FIFOQueueV2", TW_NO_INPUTS, keywords);
}

TwOutput
tw_random_shuffle_queue (const char *keywords)
{
  return build_with_keywords ("random_shuffle_queue", "RandomShuffleQueueV2", TW_NO_INPUTS, keywords);
}

TwOutput
tw_priority_queue (const char *keywords)
{
  return build_with_keywords ("priority_queue", "PriorityQueueV2", TW_NO_INPUTS, keywords);
}

/* TensorFlow names these after their queue: fifo_queue_enqueue. */
static TwOutput
build_queue_op (TwOutput queue, const char *suffix, const char *op, TwInputs operands, const char *keywords)
{
  if (!tw_scope_require_tensor (queue, op))
    return TW_NO_OUTPUT;

  g_autofree char *queue_name = g_path_get_basename (queue.node->name);
  g_autofree char *name = g_strconcat (queue_name, "_", suffix, NULL);
  g_autoptr (GArray) inputs = g_array_new (FALSE, FALSE, sizeof (TwOutput));

  g_array_append_val (inputs, queue);
  g_array_append_vals (inputs, operands.outputs, operands.count);
  return build_with_keywords (name, op, (TwInputs) { (int) inputs->len, (const TwOutput *) inputs->data }, keywords);
}

TwOutput
tw_enqueue (TwOutput queue, TwInputs components)
{
  return build_queue_op (queue, "enqueue", "QueueEnqueueV2", components, NULL);
}

TwOutput
tw_enqueue_many (TwOutput queue, TwInputs components)
{
  return build_queue_op (queue, "EnqueueMany", "QueueEnqueueManyV2", components, NULL);
}

TwOutput
tw_dequeue (TwOutput queue)
{
  return build_queue_op (queue, "Dequeue", "QueueDequeueV2", TW_NO_INPUTS, NULL);
}

TwOutput
tw_dequeue_many (TwOutput queue, int n)
{
  const TwOutput count = tw_build_scalar (tw_scope_get_builder (), "n", TW_INT32, n);

  return build_queue_op (queue, "DequeueMany", "QueueDequeueManyV2", TW_INPUTS (count), NULL);
}

TwOutput
tw_dequeue_up_to (TwOutput queue, int n)
{
  const TwOutput count = tw_build_scalar (tw_scope_get_builder (), "n", TW_INT32, n);

  return build_queue_op (queue, "DequeueUpTo", "QueueDequeueUpToV2", TW_INPUTS (count), NULL);
}

TwOutput
tw_queue_size (TwOutput queue)
{
  return build_queue_op (queue, "Size", "QueueSizeV2", TW_NO_INPUTS, NULL);
}

TwOutput
tw_close_queue (TwOutput queue, bool cancel_pending_enqueues)
{
  return build_queue_op (queue, "Close", "QueueCloseV2", TW_NO_INPUTS,
                         cancel_pending_enqueues ? "cancel_pending_enqueues=true" : NULL);
}
