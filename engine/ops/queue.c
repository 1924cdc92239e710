/* Queues and their ops. The elements are in the session's resource store; the node only identifies the queue.
 *
 * An op that blocks joins the queue's enqueue or dequeue wait queue and is retried later. Only the first waiter may
 * proceed, so the order is FIFO. */
#include "engine/resources/queue.h"
#include "engine/core/memory.h"
#include "engine/core/tensor-elements.h"
#include "engine/ops/families.h"

#include <string.h>

/* How many elements an op enqueues or dequeues. */
typedef enum
{
  ONE,
  MANY,
  UP_TO,
} QueueBatchMode;

static QueueBatchMode
get_batch_mode (const TwOpContext *context)
{
  return *(const QueueBatchMode *) tw_op_get_rule (context->node->op, TW_RULE_QUEUE);
}

static const TwNode *
get_queue (const TwOpContext *context)
{
  return context->in[0].resource;
}

static bool
is_first_waiter (const TwOpContext *context, TwWaitQueueKind wait_queue)
{
  const TwQueueWaiter *const first = tw_store_get_first_waiter (context->store, get_queue (context), wait_queue);

  return first == NULL || first == context->waiter;
}

static bool
block_in_wait_queue (TwOpContext *context, TwWaitQueueKind wait_queue, int64_t requested)
{
  tw_store_add_waiter (context->store, context->waiter, get_queue (context), wait_queue, requested);
  return tw_op_context_block (context);
}

static bool
queue_infer (TwOpContext *context)
{
  const int n_types = tw_attr_length (context->attrs, "component_types");
  const int n_shapes = tw_attr_length (context->attrs, "shapes");
  const int64_t capacity = tw_attr_int (context->attrs, "capacity");

  context->out[0] = (TwValueInfo) { .dtype = TW_RESOURCE, .shape = TW_SHAPE_SCALAR, .resource = context->node };
  if (tw_queue_count_components (context->node) == 0)
    return tw_op_context_fail (context, _ ("%s needs at least one component type, such as float32."),
                               tw_op_context_get_name (context));
  if (n_shapes != 0 && n_shapes != n_types)
    return tw_op_context_fail (context, _ ("%s needs one shape for each component type, or no shapes at all."),
                               tw_op_context_get_name (context));
  for (int i = 0; i < n_shapes; i++)
    {
      const TwShape shape = tw_attr_shape_at (context->attrs, "shapes", i);

      if (!tw_shape_is_known (&shape) || shape.rank == TW_MAX_RANK)
        return tw_op_context_fail (context, _ ("%s needs fully known shapes of rank %d at most, not %s."),
                                   tw_op_context_get_name (context), TW_MAX_RANK - 1, tw_shape_format (&shape).text);
    }
  if (capacity >= 0 && capacity <= json_integer_value (json_object_get (context->attrs, "min_after_dequeue")))
    return tw_op_context_fail (context, _ ("%s could never dequeue an element with a capacity of %lld. Raise it."),
                               tw_op_context_get_name (context), (long long) capacity);
  return true;
}

/* The queue is created in the store on first use. */
static bool
queue_compute (TwOpContext *context)
{
  return true;
}

/* The shape of one element in an enqueue's input. */
static TwShape
get_element_shape (const TwOpContext *context, int input)
{
  TwShape shape = context->in[input].shape;

  if (get_batch_mode (context) == MANY && shape.rank > 0)
    memmove (shape.dims, shape.dims + 1, --shape.rank * sizeof (int64_t));
  return shape;
}

static bool
check_component (const TwOpContext *context, int input, int64_t *rows)
{
  const TwNode *const queue = get_queue (context);
  const TwValueInfo *const info = &context->in[input];
  const TwDType dtype = tw_queue_get_component_dtype (queue, input - 1);
  const TwShape declared = tw_queue_get_component_shape (queue, input - 1);
  const TwShape actual = get_element_shape (context, input);

  if (info->dtype != dtype)
    return tw_op_context_fail (context, _ ("The queue %s holds %s, but %s outputs %s. Insert a Cast between them."),
                               queue->name, tw_dtype_name (dtype), tw_op_context_get_source_name (context, input),
                               tw_dtype_name (info->dtype));
  if (get_batch_mode (context) == MANY
      && (info->shape.rank == 0 || !tw_dim_merge (*rows, tw_shape_dim (&info->shape, 0), rows)))
    return tw_op_context_fail (context, _ ("%s needs inputs with one row for each element, but %s has shape %s."),
                               tw_op_context_get_name (context), tw_op_context_get_source_name (context, input),
                               tw_shape_format (&info->shape).text);
  return tw_shape_merge (&declared, &actual, NULL)
         || tw_op_context_fail (context,
                                _ ("The queue %s holds elements of shape %s, but those from %s have the shape %s."),
                                queue->name, tw_shape_format (&declared).text,
                                tw_op_context_get_source_name (context, input), tw_shape_format (&actual).text);
}

static bool
enqueue_infer (TwOpContext *context)
{
  const int component_count = tw_queue_count_components (get_queue (context));
  int64_t rows = TW_UNKNOWN;

  if (context->n_in - 1 != component_count)
    return tw_op_context_fail (
        context,
        g_dngettext (GETTEXT_PACKAGE, "An element of the queue %s has %d component, but %s has %d.",
                     "An element of the queue %s has %d components, but %s has %d.", component_count),
        get_queue (context)->name, component_count, tw_op_context_get_name (context), context->n_in - 1);
  for (int i = 1; i < context->n_in; i++)
    if (!check_component (context, i, &rows))
      return false;
  return true;
}

static GPtrArray *
make_element (const TwOpContext *context, int64_t row)
{
  GPtrArray *element = g_ptr_array_new_full (context->n_in - 1, (GDestroyNotify) tw_tensor_unref);

  for (int i = 1; i < context->n_in; i++)
    {
      const TwShape shape = get_element_shape (context, i);

      g_ptr_array_add (element, tw_tensor_new_view (context->in[i].value, row * tw_shape_size (&shape), shape));
    }
  return element;
}

/* An element may be a view or empty, and then the memory limit does not account for its TwTensor headers. */
static int
compute_max_queue_size (const TwNode *queue)
{
  const size_t element_bytes = sizeof (TwTensor) * tw_queue_count_components (queue);

  return (int) MIN (tw_memory_get_budget () / element_bytes, TW_MAX_QUEUE_SIZE);
}

static bool
enqueue_compute (TwOpContext *context)
{
  const TwNode *const queue = get_queue (context);
  const int64_t rows = get_batch_mode (context) == MANY ? context->in[1].shape.dims[0] : 1;
  const int64_t capacity = tw_attr_int (queue->attrs, "capacity");
  const int limit = compute_max_queue_size (queue);
  int64_t *const enqueued_count = &context->waiter->progress;

  if (rows > 0 && tw_queue_is_closed (context->store, queue))
    return tw_fail (context->error, TW_ERROR_CANCELLED, _ ("%s was canceled, because the queue %s is closed."),
                    tw_op_context_get_name (context), queue->name);
  if ((capacity < 0 || capacity > limit) && rows > limit - tw_queue_get_size (context->store, queue))
    return tw_fail (context->error, TW_ERROR_RESOURCE_EXHAUSTED,
                    _ ("The queue %s would exceed the limit of %d elements. Give it a smaller capacity."), queue->name,
                    limit);
  while (*enqueued_count < rows && is_first_waiter (context, TW_WAIT_ENQUEUE)
         && tw_queue_has_capacity (context->store, queue))
    tw_queue_push (context->store, queue, make_element (context, (*enqueued_count)++));
  return *enqueued_count == rows || block_in_wait_queue (context, TW_WAIT_ENQUEUE, rows);
}

static int
count_components (const TwOpContext *context)
{
  return tw_queue_count_components (get_queue (context));
}

static TwShape
make_batch_shape (int64_t rows, TwShape element)
{
  TwShape shape = { element.rank + 1, { rows } };

  if (element.rank == TW_UNKNOWN)
    return TW_SHAPE_UNKNOWN;
  memcpy (shape.dims + 1, element.dims, element.rank * sizeof (int64_t));
  return shape;
}

static bool
dequeue_infer (TwOpContext *context)
{
  const TwNode *const queue = get_queue (context);
  const bool batched = get_batch_mode (context) != ONE;
  int64_t rows = TW_UNKNOWN;
  TwShape scalar;

  if (batched && !tw_op_context_require_rank (context, 1, 0, &scalar))
    return false;
  if (batched && context->in[1].value != NULL && (rows = tw_tensor_get_integer (context->in[1].value, 0)) < 0)
    return tw_op_context_fail (context, _ ("%s cannot dequeue %lld elements."), tw_op_context_get_name (context),
                               (long long) rows);

  for (int i = 0; i < context->n_out; i++)
    {
      const TwShape shape = tw_queue_get_component_shape (queue, i);

      if (batched && context->running && shape.rank == TW_UNKNOWN)
        return tw_op_context_fail (context,
                                   _ ("%s needs the queue %s to declare its shapes, such as [[]] for scalars."),
                                   tw_op_context_get_name (context), queue->name);
      context->out[i].dtype = tw_queue_get_component_dtype (queue, i);
      context->out[i].shape =
          batched ? make_batch_shape (get_batch_mode (context) == MANY ? rows : TW_UNKNOWN, shape) : shape;
    }
  return true;
}

static bool
dequeue_one (TwOpContext *context)
{
  g_autoptr (GPtrArray) element = tw_queue_pop (context->store, get_queue (context), context->seed);

  for (int i = 0; i < context->n_out; i++)
    tw_value_info_set (&context->out[i], element->pdata[i]);
  return true;
}

static bool
dequeue_batch (TwOpContext *context, int64_t rows)
{
  for (int i = 0; i < context->n_out; i++)
    {
      TwValueInfo *const info = &context->out[i];

      info->shape.dims[0] = rows;
      if ((info->value = tw_tensor_new (info->dtype, info->shape, context->error)) == NULL)
        return false;
    }
  for (int64_t row = 0; row < rows; row++)
    {
      g_autoptr (GPtrArray) element = tw_queue_pop (context->store, get_queue (context), context->seed);

      for (int i = 0; i < context->n_out; i++)
        {
          const TwTensor *const component = element->pdata[i];

          tw_tensor_copy_elements (context->out[i].value, row * component->size, component, 0, component->size);
        }
    }
  return true;
}

static bool
dequeue_compute (TwOpContext *context)
{
  const TwNode *const queue = get_queue (context);
  const int64_t requested = get_batch_mode (context) == ONE ? 1 : tw_tensor_get_integer (context->in[1].value, 0);
  const int64_t available = tw_queue_count_available (context->store, queue);
  const bool must_wait = available < requested && !tw_queue_is_closed (context->store, queue);

  if (requested > 0 && (must_wait || !is_first_waiter (context, TW_WAIT_DEQUEUE)))
    return block_in_wait_queue (context, TW_WAIT_DEQUEUE, requested);
  if (available < requested && (get_batch_mode (context) != UP_TO || available == 0))
    return tw_fail (context->error, TW_ERROR_OUT_OF_RANGE,
                    _ ("The queue %s is closed and has too few elements: %s asks for %lld, and it has %lld."),
                    queue->name, tw_op_context_get_name (context), (long long) requested, (long long) available);
  return get_batch_mode (context) == ONE ? dequeue_one (context) : dequeue_batch (context, MIN (requested, available));
}

static bool
close_compute (TwOpContext *context)
{
  const bool cancel_pending = tw_attr_bool (context->attrs, "cancel_pending_enqueues");

  if (!cancel_pending && tw_queue_is_closed (context->store, get_queue (context)))
    return tw_fail (context->error, TW_ERROR_CANCELLED, _ ("The queue %s is already closed."),
                    get_queue (context)->name);
  if (!cancel_pending && !is_first_waiter (context, TW_WAIT_ENQUEUE))
    return block_in_wait_queue (context, TW_WAIT_ENQUEUE, 0);
  tw_queue_close (context->store, get_queue (context));
  return true;
}

static bool
size_infer (TwOpContext *context)
{
  context->out[0].dtype = TW_INT32;
  context->out[0].shape = TW_SHAPE_SCALAR;
  return true;
}

static bool
size_compute (TwOpContext *context)
{
  tw_tensor_set_integer (context->out[0].value, 0, tw_queue_get_size (context->store, get_queue (context)));
  return true;
}

static bool
is_closed_infer (TwOpContext *context)
{
  context->out[0].dtype = TW_BOOL;
  context->out[0].shape = TW_SHAPE_SCALAR;
  return true;
}

static bool
is_closed_compute (TwOpContext *context)
{
  tw_tensor_set_integer (context->out[0].value, 0, tw_queue_is_closed (context->store, get_queue (context)));
  return true;
}

/* clang-format off */
#define HANDLE { "handle", TW_TYPE_SET (TW_RESOURCE), TW_PORT_HANDLE }
#define QUEUE_ATTRS \
  { "component_types", TW_ATTR_DTYPES, N_ ("Component Types"), "[\"float32\"]" }, \
  { "shapes", TW_ATTR_SHAPES, N_ ("Component Shapes"), "[]" }, \
  { "capacity", TW_ATTR_INT, N_ ("Capacity"), "-1", .minimum = -1, .maximum = INT32_MAX }
/* clang-format on */

#define QUEUE                                                                                                          \
  .category = TW_CATEGORY_QUEUE, .outputs = TW_NAMES ("handle"), .flags = TW_OP_ALLOCATES_OUTPUTS,                     \
  .infer = queue_infer, .compute = queue_compute, .explain = tw_explain_nothing
#define ENQUEUE(amount)                                                                                                \
  .category = TW_CATEGORY_QUEUE, .inputs = TW_PORTS (HANDLE, { "components", TW_ANY_TYPE, TW_PORT_LIST }),             \
  .outputs = TW_NO_OUTPUTS, .flags = TW_OP_ALLOCATES_OUTPUTS | TW_OP_CHANGES_STATE, .infer = enqueue_infer,            \
  .compute = enqueue_compute, .explain = tw_explain_nothing, .rule_kind = TW_RULE_QUEUE,                               \
  .rule = &(const QueueBatchMode)                                                                                      \
  {                                                                                                                    \
    amount                                                                                                             \
  }
#define DEQUEUE(amount)                                                                                                \
  .category = TW_CATEGORY_QUEUE, .outputs = TW_NAMES ("components"),                                                   \
  .flags = TW_OP_ALLOCATES_OUTPUTS | TW_OP_CHANGES_STATE, .count_outputs = count_components, .infer = dequeue_infer,   \
  .compute = dequeue_compute, .explain = tw_explain_nothing, .rule_kind = TW_RULE_QUEUE,                               \
  .rule = &(const QueueBatchMode)                                                                                      \
  {                                                                                                                    \
    amount                                                                                                             \
  }

const TwOp tw_ops_queue[] = {
  {
      .name = "FIFOQueueV2",
      .aliases = TW_NAMES ("FIFOQueue"),
      .title = N_ ("FIFO Queue"),
      .summary = N_ ("Holds elements from run to run, and dequeues them in the order in which they were enqueued."),
      .formula = N_ ("first in, first out"),
      .example = "component_types=[\"int32\"] shapes=[[]] capacity=4",
      .attrs = TW_ATTRS (QUEUE_ATTRS),
      QUEUE,
  },
  {
      .name = "RandomShuffleQueueV2",
      .aliases = TW_NAMES ("RandomShuffleQueue"),
      .title = N_ ("Shuffle Queue"),
      .summary = N_ ("Dequeues its elements in random order. Until it is closed, it keeps a minimum number of them "
                     "to shuffle with."),
      .formula = N_ ("any element, while size > min_after_dequeue"),
      .example = "component_types=[\"int32\"] shapes=[[]] capacity=4 min_after_dequeue=1",
      .attrs = TW_ATTRS (QUEUE_ATTRS,
                         { "min_after_dequeue", TW_ATTR_INT, N_ ("Min After Dequeue"), "0", .maximum = INT32_MAX },
                         { "seed", TW_ATTR_INT, N_ ("Seed"), "0" }, { "seed2", TW_ATTR_INT, N_ ("Second Seed"), "0" }),
      QUEUE,
  },
  {
      .name = "PriorityQueueV2",
      .aliases = TW_NAMES ("PriorityQueue"),
      .title = N_ ("Priority Queue"),
      .summary = N_ ("Each element starts with an extra int64, its priority. The smallest one leaves first."),
      .formula = N_ ("smallest priority first"),
      .example = "component_types=[\"string\"] shapes=[[]] capacity=4",
      .attrs = TW_ATTRS (QUEUE_ATTRS),
      QUEUE,
  },
  {
      .name = "QueueEnqueueV2",
      .aliases = TW_NAMES ("QueueEnqueue"),
      .traits = TW_TRAIT_ENQUEUE,
      .title = N_ ("Enqueue"),
      .summary = N_ ("Puts one element into a queue, and waits while the queue is full."),
      .formula = "queue ← x",
      .example = "handle=FIFOQueueV2 components.0=7",
      ENQUEUE (ONE),
  },
  {
      .name = "QueueEnqueueManyV2",
      .aliases = TW_NAMES ("QueueEnqueueMany"),
      .traits = TW_TRAIT_ENQUEUE,
      .title = N_ ("Enqueue Many"),
      .summary = N_ ("Puts each row into a queue as one element, and waits whenever the queue is full."),
      .formula = "queue ← x[0], x[1], …",
      .example = "handle=FIFOQueueV2 components.0=[1,2,3]",
      ENQUEUE (MANY),
  },
  {
      .name = "QueueDequeueV2",
      .aliases = TW_NAMES ("QueueDequeue"),
      .traits = TW_TRAIT_DEQUEUE,
      .title = N_ ("Dequeue"),
      .summary = N_ ("Takes one element out of a queue, and waits while the queue is empty."),
      .formula = "y ← queue",
      .example = "handle=FIFOQueueV2 after=QueueEnqueueManyV2",
      .inputs = TW_PORTS (HANDLE),
      DEQUEUE (ONE),
  },
  {
      .name = "QueueDequeueManyV2",
      .aliases = TW_NAMES ("QueueDequeueMany"),
      .traits = TW_TRAIT_DEQUEUE | TW_TRAIT_BATCH_DEQUEUE,
      .title = N_ ("Dequeue Many"),
      .summary = N_ ("Waits for n elements of a queue, and stacks them into a batch."),
      .formula = "y[0], …, y[n − 1] ← queue",
      .example = "handle=FIFOQueueV2 n=2 after=QueueEnqueueManyV2",
      .inputs = TW_PORTS (HANDLE, { "n", TW_TYPE_SET (TW_INT32) }),
      DEQUEUE (MANY),
  },
  {
      .name = "QueueDequeueUpToV2",
      .aliases = TW_NAMES ("QueueDequeueUpTo"),
      .traits = TW_TRAIT_DEQUEUE | TW_TRAIT_BATCH_DEQUEUE,
      .title = N_ ("Dequeue Up To"),
      .summary = N_ ("Waits for a batch of n elements, but takes a smaller last one from a queue that is closed."),
      .formula = "y[0], …, y[min(n, size) − 1] ← queue",
      .example = "handle=FIFOQueueV2 n=2 after=QueueEnqueueManyV2",
      .inputs = TW_PORTS (HANDLE, { "n", TW_TYPE_SET (TW_INT32) }),
      DEQUEUE (UP_TO),
  },
  {
      .name = "QueueSizeV2",
      .aliases = TW_NAMES ("QueueSize"),
      .category = TW_CATEGORY_QUEUE,
      .title = N_ ("Queue Size"),
      .summary = N_ ("The number of elements that a queue holds."),
      .formula = "y = size",
      .example = "handle=FIFOQueueV2 after=QueueEnqueueManyV2",
      .inputs = TW_PORTS (HANDLE),
      .outputs = TW_NAMES ("size"),
      .flags = TW_OP_PRESERVES_DTYPES | TW_OP_READS_STATE,
      .infer = size_infer,
      .compute = size_compute,
      .explain = tw_explain_nothing,
  },
  {
      .name = "QueueCloseV2",
      .aliases = TW_NAMES ("QueueClose"),
      .category = TW_CATEGORY_QUEUE,
      .title = N_ ("Close Queue"),
      .summary = N_ ("Ends a queue's input. Later enqueues fail, and so do dequeues once too few elements are left."),
      .formula = "closed ← true",
      .example = "handle=FIFOQueueV2",
      .inputs = TW_PORTS (HANDLE),
      .outputs = TW_NO_OUTPUTS,
      .attrs = TW_ATTRS ({ "cancel_pending_enqueues", TW_ATTR_BOOL, N_ ("Cancel Pending Enqueues"), "false" }),
      .flags = TW_OP_ALLOCATES_OUTPUTS | TW_OP_CHANGES_STATE,
      .compute = close_compute,
      .explain = tw_explain_nothing,
  },
  {
      .name = "QueueIsClosedV2",
      .aliases = TW_NAMES ("QueueIsClosed"),
      .category = TW_CATEGORY_QUEUE,
      .title = N_ ("Queue Is Closed"),
      .summary = N_ ("Whether a queue has been closed."),
      .formula = "y = closed",
      .example = "handle=FIFOQueueV2 after=QueueCloseV2",
      .inputs = TW_PORTS (HANDLE),
      .outputs = TW_NAMES ("is_closed"),
      .flags = TW_OP_PRESERVES_DTYPES | TW_OP_READS_STATE,
      .infer = is_closed_infer,
      .compute = is_closed_compute,
      .explain = tw_explain_nothing,
  },
  {},
};
